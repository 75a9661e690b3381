"""A start against the voters, the other nodes, the files' owners and the image."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from tests.features.verify.bench import registration
from tests.support import damage
from tests.support.captures import take
from tests.support.cli import ask
from tests.support.encoder import T0, metadata
from tests.support.logdir import DAY, HOUR, LogDir

CLUSTER = metadata.id_for("cluster")


def voted(log_dir, *voters):
    state = {"leaderId": 1, "leaderEpoch": 3, "data_version": 0}
    state["currentVoters"] = [{"voterId": voter} for voter in voters]
    (log_dir / "__cluster_metadata-0/quorum-state").write_text(json.dumps(state))


def container(bench, image, cluster_id=CLUSTER):
    file = bench.home / "compose.yaml"
    variables = f"      KAFKA_NODE_ID: 1\n      CLUSTER_ID: '{cluster_id}'\n"
    file.write_text(f"services:\n  kafka:\n    image: {image}\n    environment:\n{variables}")
    return bench.verify(bench.first, "--broker-config", file)


@pytest.mark.parametrize(
    ("image", "will_start"),
    [
        ("apache/kafka:3.8.1", False),
        ("mirror.invalid/apache/kafka-native:3.8.0@sha256:00", False),
        ("bitnami/kafka:3.6.2-debian-12-r3", False),
        ("confluentinc/cp-kafka:7.8.0", False),
        ("confluentinc/cp-kafka:7.9.0", True),
        ("confluentinc/cp-kafka:8.0.0", True),
        ("apache/kafka:latest", True),
        ("debezium/kafka:2.7", True),
    ],
)
def test_the_image_must_know_the_metadata_version(stopped, image, will_start):
    stopped.add_metadata(metadata.feature_level("metadata.version", 21))
    assert container(stopped, image)["will_start"] is will_start


@pytest.mark.parametrize(
    ("image", "stored", "configured", "severity"),
    [
        ("confluentinc/cp-kafka:7.6.1", "Teststore012345678901w", "Teststore0123456789012", None),
        ("confluentinc/cp-kafka:7.7.0", "Teststore012345678901w", "Teststore0123456789012", "error"),
        ("confluentinc/cp-kafka:7.6.1", "Teststore012345678901w", CLUSTER, "warning"),
        ("apache/kafka:3.7.0", f"Some({CLUSTER})", CLUSTER, None),
        ("apache/kafka:3.7.0", f"Some({CLUSTER})", f"Some({CLUSTER})", "error"),
        ("apache/kafka:3.7.1", f"Some({CLUSTER})", CLUSTER, "error"),
        ("apache/kafka:3.7.1", f"Some({CLUSTER})", f"Some({CLUSTER})", None),
    ],
)
def test_the_cluster_id_is_compared_as_the_image_does(stopped, image, stored, configured, severity):
    damage.set_property(stopped.first, "cluster.id", stored)
    findings = container(stopped, image, configured)["findings"]
    assert [f["severity"] for f in findings if f["code"] == "cluster-id-differs"] == [severity] * bool(
        severity
    )


@pytest.mark.parametrize(
    ("newest", "voters", "severity"),
    [
        (14, "1@a:1", None),
        (14, "1@a:1,2@b:1", "error"),
        (14, "1@a:1,${MORE}", None),
        (21, "1@a:1,2@b:1,3@c:1", "warning"),
        (21, "2@b:1", "error"),
    ],
)
def test_other_voters(stopped, newest, voters, severity):
    stopped.add_metadata(registration(newest=newest))
    voted(stopped.first, 1)
    answer = stopped.verify(*stopped.configure(stopped.first, more=f"controller.quorum.voters={voters}\n"))
    assert next((f["severity"] for f in answer["findings"] if f["code"] == "wrong-voters"), None) == severity
    assert answer["will_start"] is (severity != "error")


def test_one_voter_of_two_elects_no_leader(stopped):
    stopped.add_metadata(registration(newest=21))
    voted(stopped.first, 1)
    answer = stopped.verify(*stopped.configure(stopped.first, more="controller.quorum.voters=1@a:1,2@b:1\n"))
    assert answer["will_start"] is None
    assert answer.files("start-uncertain", "warning") == [stopped.metadata / "quorum-state"]


@pytest.mark.parametrize(
    ("release", "leader", "will_start"),
    [("2.8", -1, True), ("3.6", -1, None), ("3.9", -1, None), ("3.9", 1, True), ("4.0", -1, True)],
)
def test_the_only_voter_may_exit_once_after_an_unfinished_election(stopped, release, leader, will_start):
    state = {"leaderId": leader, "leaderEpoch": 50, "votedId": 1, "data_version": 0}
    (stopped.metadata / "quorum-state").write_text(json.dumps(state))
    more = "process.roles=broker,controller\ncontroller.quorum.voters=1@a:1\n"
    answer = stopped.verify(*stopped.configure(stopped.first, more=more), "--kafka-version", release)
    assert answer["will_start"] is will_start


def test_a_blank_voter_can_begin_the_cluster_again(stopped):
    voted(stopped.first, 9)
    (controller := stopped.home / "controller").mkdir()
    (controller / "meta.properties").write_text(f"version=1\nnode.id=9\ncluster.id={CLUSTER}\n")
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("metadata-reset", "warning")) == (None, [stopped.metadata])


@pytest.mark.parametrize("is_captured", [False, True])
@pytest.mark.parametrize("began_again", [False, True])
def test_a_controller_whose_log_began_again(stopped, tmp_path, began_again, is_captured):
    """One that is only behind has the same first record."""
    controller = LogDir(tmp_path / "controller", broker_id=9)
    controller.metadata = [replace(metadata.no_op(), timestamp=T0 + 1000 * began_again)]
    paths = [stopped.first, controller.write()]
    if is_captured:
        paths = [take(path, tmp_path / f"{path.name}.capture", "--deep") for path in paths]
    assert [code for code, _ in stopped.verify(*paths).blockers] == ["metadata-reset"] * began_again
    codes = [finding["code"] for finding in ask("summary", *paths, "--now", T0 + HOUR)["findings"]]
    assert codes.count("metadata-reset") == began_again


def test_a_new_node_with_another_cluster_id_is_named(stopped):
    (new := stopped.home / "new").mkdir()
    (new / "meta.properties").write_text("version=1\nnode.id=9\ncluster.id=other\n")
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("start-uncertain", "warning")) == (
        None,
        [new / "meta.properties"],
    )


@pytest.mark.parametrize("name", [".lock", "events-0", "events-0/00000000000000000024.log"])
def test_a_file_that_the_brokers_user_cannot_write(stopped, name):
    (stopped.first / ".lock").touch()
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "4321:4321", stopped.first], check=True)
    assert stopped.verify()["will_start"] is True
    (stopped.first / name).chmod(0o555)
    answer = stopped.verify()
    assert (answer["will_start"], answer.files("wrong-owner", "warning")) == (None, [stopped.first / name])
    subprocess.run(["bash", "-c", answer.remedy("wrong-owner")["command"]], check=True)
    assert stopped.verify()["will_start"] is True


def test_a_folder_that_was_moved_without_its_log_start(stopped):
    second = stopped.add_second()
    (stopped.first / "log-start-offset-checkpoint").write_text("0\n1\nevents 0 6\n")
    assert not stopped.verify().files("checkpoint-left-behind", "warning")
    shutil.move(stopped.folder, second)
    assert stopped.verify().files("checkpoint-left-behind", "warning") == [second / "events-0"]


@pytest.mark.parametrize(
    ("newest", "dynamic", "days", "warns"),
    [
        (14, "log.segment.bytes", 7, True),
        (14, "min.insync.replicas", 7, True),
        (14, "log.cleaner.threads", 30, False),
        (19, "log.segment.bytes", 30, True),
        (21, "log.segment.bytes", 30, False),
    ],
)
def test_an_older_broker_forgets_its_hours(stopped, newest, dynamic, days, warns):
    stopped.add_metadata(registration(newest=newest), metadata.broker_config(dynamic, "20"))
    config = stopped.configure(stopped.first, more="log.retention.hours=720\n")
    answer = ask("ls", *config, "--topic", "events", "--now", T0 + HOUR)
    assert answer["partitions"][0]["config"]["retention.ms"]["value"] == str(days * DAY)
    assert any(finding["code"] == "setting-forgotten" for finding in answer["findings"]) is warns
