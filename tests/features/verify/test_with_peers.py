"""A node's own fault is found also when the other nodes and their settings are given."""

import json
import shutil

import pytest

from tests.features.verify.bench import Answer
from tests.support.cli import ask, run
from tests.support.damage import set_property
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import LogDir


@pytest.fixture
def nodes(tmp_path):
    both = [LogDir(tmp_path / f"logs-{number}", broker_id=number, running=False) for number in (1, 2)]
    for logs in both:
        logs.partition("t").segment(batch(5))
        replicas = metadata.partition(metadata.id_for("t"), 0, replicas=[1, 2], isr=[1, 2])
        logs.metadata = [metadata.topic("t"), replicas]
    return [logs.write() for logs in both]


def verify(nodes, configured_ids):
    options = []
    for path, node_id in zip(nodes, configured_ids, strict=True):
        roles = "broker,controller" if node_id == 1 else "broker"
        (file := path.with_suffix(".properties")).write_text(
            f"process.roles={roles}\nnode.id={node_id}\nlog.dirs={path}\n"
            "controller.quorum.voters=1@127.0.0.1:9093\n"
        )
        options += ["--broker-config", file]
    return Answer(ask("verify", *nodes, *options, "--now", T0, exit_code=1))


def test_a_file_with_another_id_is_matched_by_its_log_dirs(nodes):
    assert [code for code, _ in verify(nodes, [1, 9]).blockers] == ["id-mismatch"]


def test_the_metadata_of_a_broker_does_not_save_a_wiped_controller(nodes):
    shutil.rmtree(nodes[0] / "__cluster_metadata-0")
    answer = verify(nodes, [1, 2])
    assert answer.files("start-sets-aside", "error") == [nodes[0]]
    assert [(row["topic"], row["broker_id"]) for row in answer["set_aside"]] == [("t", 1)]


@pytest.mark.parametrize(("release", "may_delete"), [("3.5", True), ("3.7", False)])
def test_an_old_release_may_delete_what_its_wiped_controller_does_not_know(nodes, release, may_delete):
    shutil.rmtree(nodes[0] / "__cluster_metadata-0")
    verify(nodes, [1, 2])
    options = "--broker-config", nodes[0].with_suffix(".properties"), "--kafka-version", release, "--now", T0
    screen = " ".join(run("verify", nodes[0], *options).stdout.split())
    assert ("may delete 1 folder" in screen, "may be deleted" in screen) == (may_delete, may_delete)
    assert ("renames 1 folder" in screen) != may_delete


@pytest.mark.parametrize(("kraft", "has_ids"), [(True, True), (False, True), (False, False)])
@pytest.mark.parametrize("is_same_topic", [True, False])
def test_a_node_with_the_topics_of_another_cluster_may_be_turned_away(
    tmp_path, kraft, has_ids, is_same_topic
):
    paths = []
    for number in 1, 2, 3:
        logs = LogDir(tmp_path / f"logs-{number}", broker_id=number, kraft=kraft, running=False)
        age = int(number == 2 and not is_same_topic)
        topic_id = metadata.id_for(f"t{age}") if has_ids else None
        logs.partition("t", topic_id=topic_id).segment(batch(5, timestamp=T0 - age))
        paths.append(logs.write())
    set_property(paths[1], "cluster.id", metadata.id_for("other"))
    answer = Answer(json.loads(run("verify", *paths, "--now", T0, "--json").stdout))
    doubted = [paths[1] / "meta.properties"] if is_same_topic else []
    assert answer.files("start-uncertain", "warning") == doubted
    assert answer["will_start"] is (None if is_same_topic else True)
