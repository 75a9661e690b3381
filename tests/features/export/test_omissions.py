"""What `export` says about the partitions, topics and records that it leaves out."""

import json

import pytest

from tests.support.cli import run
from tests.support.cluster import Cluster
from tests.support.encoder import batch, metadata
from tests.support.exports import export
from tests.support.logdir import LogDir


def said(path, output, *options, exit_code=0):
    result = run("export", path, "--output", output, "--format", "jsonl", *options)
    assert result.exit_code == exit_code
    return " ".join((result.stdout + result.stderr).split())


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path / "in", (1, 2))
    cluster.topic("here", [0], on=[1])
    cluster.topic("elsewhere", [0], on=[2], partitions=2)
    cluster.write()
    return cluster


def test_a_topic_that_is_only_on_another_broker_is_named(cluster, tmp_path):
    text = said(cluster.brokers[1].path, tmp_path / "out", exit_code=1)
    assert "The PATHs have no copy of 2 other partitions." in text
    assert "No copy was given of 2 partitions: elsewhere-0 and elsewhere-1." in text
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    assert manifest["absent_partitions"] == ["elsewhere-0", "elsewhere-1"]


def test_what_was_not_asked_for_is_not_absent(cluster, tmp_path):
    one = cluster.brokers[1].path
    questions = [(one, "--topic", "here"), (one / "here-0",), (cluster.path, "--broker", 1), (cluster.path,)]
    for number, (path, *options) in enumerate(questions):
        assert "copy" not in said(path, tmp_path / str(number), *options)


def test_a_topic_option_that_chose_nothing_is_named(orders, tmp_path):
    text = said(orders.log_dir, tmp_path / "out", "--topic", "ord*", "--topic", "typo", exit_code=1)
    assert text.count("Nothing was exported") == text.count("Nothing was exported for --topic typo.") == 1


@pytest.mark.parametrize(("kraft", "state"), [(True, "delete"), (False, None)])
def test_a_topic_that_no_metadata_lists_may_have_more_partitions(tmp_path, kraft, state):
    logs = LogDir(tmp_path / "in", kraft=kraft)
    partitions = [logs.partition("t", number, state=state) for number in (0, 2)]
    for partition in partitions:
        partition.segment(batch())
    text = said(logs.write(), tmp_path / "out", "--include-deleted", exit_code=1)
    assert "No copy was given of 1 partition: t-1." in text
    assert "The files do not show the number of partitions of t." in text
    assert export(partitions[1].path, tmp_path / "one", exit_code=int(kraft))["absent_partitions"] == []


def test_deleted_records_that_are_still_on_disk_are_pointed_out(logs, tmp_path):
    logs.partition("gone", state="delete").segment(batch())
    logs.partition("trimmed", log_start=2).segment(batch(3))
    for topic, old_id in (("moved", metadata.id_for("moved")), ("remade", metadata.id_for("old"))):
        logs.partition(topic).segment(batch())
        logs.partition(topic, state="delete", topic_id=old_id).segment(batch())
    assert (
        "hold deleted or stray folders of gone and remade, and records below the log start of trimmed."
        in said(logs.write(), tmp_path / "out")
    )
    assert "also hold" not in said(logs.path, tmp_path / "all", "--include-deleted", exit_code=1)
    assert "also hold" not in said(logs.path, tmp_path / "late", "--topic", "trimmed", "--from-offset", 2)


def test_the_metadata_log_is_not_called_a_deleted_topic(orders, tmp_path):
    text = said(orders.log_dir, tmp_path / "out", "--topic", "__cluster_metadata", exit_code=2)
    assert text.endswith("For the metadata log, use `segments dump`")


def test_under_zookeeper_a_saved_description_gives_the_partitions(tmp_path):
    logs = LogDir(tmp_path / "in", kraft=False)
    logs.partition("t").segment(batch())
    lines = [f"\tTopic: t\tPartition: {n}\tLeader: {n + 1}\tReplicas: {n + 1}\tIsr: {n + 1}" for n in (0, 1)]
    described = tmp_path / "topics.txt"
    described.write_text(
        "\n".join(["Topic: t\tPartitionCount: 2\tReplicationFactor: 1\tConfigs: ", *lines, ""])
    )
    manifest = export(logs.write(), tmp_path / "out", "--topic-config", described, exit_code=1)
    assert (manifest["absent_partitions"], manifest["uncounted_topics"]) == (["t-1"], [])
