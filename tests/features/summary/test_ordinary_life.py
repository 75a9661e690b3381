"""What drills on real clusters have found, on forged files."""

import time

import pytest

from tests.support.captures import assert_same_answers
from tests.support.cli import ask, run
from tests.support.damage import set_checkpoint
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR, MINUTE, LogDir, set_mtime


def severities(path, *options):
    findings = ask("summary", path, "--disk-size", "1TiB", *options)["findings"]
    return {finding["code"]: finding["severity"] for finding in findings}


@pytest.mark.parametrize(("checkpointed_in", "severity"), [(HOUR, "info"), (-MINUTE, "warning")])
def test_a_checkpoint_from_after_the_log_was_copied_is_no_loss(tmp_path, checkpointed_in, severity):
    now_ms = time.time_ns() // 1_000_000
    logs = LogDir(tmp_path / "logs", written_at=now_ms - 2 * MINUTE)
    partition = logs.partition("t")
    partition.segment(batch(5, timestamp=now_ms - 2 * MINUTE))
    logs.write()
    set_checkpoint(partition.path, "replication-offset-checkpoint", 6)
    for renewed in logs.path / "replication-offset-checkpoint", logs.path:
        set_mtime(renewed, now_ms + checkpointed_in)
    assert severities(logs.path)["checkpoint-ahead"] == severity


def test_a_compacted_topic_under_zookeeper_is_no_fault(tmp_path):
    logs = LogDir(tmp_path / "logs", kraft=False)
    partition = logs.partition("t")
    partition.segment(batch(5))
    partition.segment(batch(5))
    (logs.write() / "cleaner-offset-checkpoint").write_text("0\n1\nt 0 5\n")
    assert severities(logs.path, "--now", T0)["seems-compacted"] == "info"


def test_under_zookeeper_the_screen_names_the_command_that_shows_refused_writes(tmp_path):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("t").segment(batch(5))
    assert "kafka-topics.sh --describe" in " ".join(run(logs.write(), "--now", T0).stdout.split())
    (described := tmp_path / "topics.txt").write_text(
        "Topic: t\tPartitionCount: 1\tReplicationFactor: 1\tConfigs: min.insync.replicas=2\n"
        "\tTopic: t\tPartition: 0\tLeader: 1\tReplicas: 1\tIsr: 1\n"
    )
    found = severities(logs.path, "--now", T0, "--topic-config", described)
    assert (found.get("below-min-isr"), found.get("leaders-unseen")) == ("error", None)


def test_of_many_deleted_topics_the_latest_is_named_first(tmp_path):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("t").segment(batch(5))
    for number in range(6):
        logs.partition(f"gone{number}", state="delete").segment(batch(5), mtime=T0 - 6 + number)
    first = ask("summary", logs.write(), "--now", T0)["findings"][0]
    assert first["message"].startswith("Topics gone5, gone4, gone3 and 3 more were deleted")


@pytest.mark.parametrize(("first_ms", "is_told"), [(T0, True), (None, True), (T0 - HOUR, False)])
def test_a_topic_that_was_made_anew_is_told_without_topic_ids(tmp_path, first_ms, is_told):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("t", state="delete").segment(batch(5, timestamp=T0 - HOUR))
    live = logs.partition("t")
    for stamp in (first_ms, T0):
        live.segment(*([batch(5, timestamp=stamp)] if first_ms else []))
    for file in logs.write().glob("*/partition.metadata"):
        file.unlink()
    assert ("topic-deleted" in severities(logs.path, "--now", T0)) == is_told
    assert_same_answers([logs.path], tmp_path, T0)


HEARD = "10:00:00,000] INFO [GroupCoordinator 1]: Startup complete."
RESTARTED = "10:01:00,000] INFO Starting log cleanup with a period of 300000 ms."
REMOVED = "10:05:00,000] INFO [GroupCoordinator 1]: Removed 0 offsets associated with deleted partitions: {}."
DROPPED = "10:05:00,200] INFO Log for partition gone-0 is renamed to {} and is scheduled for deletion"


@pytest.mark.parametrize(
    ("lines", "is_told"),
    [
        ([HEARD, DROPPED], False),
        ([HEARD, REMOVED.format("long-gone-0, gone-01"), DROPPED], False),
        ([HEARD, REMOVED.format("other-0, gone-0"), DROPPED], True),
        ([HEARD, DROPPED, REMOVED.format("gone-0").replace("10:05:00", "10:05:30")], True),
        ([DROPPED], True),
        ([HEARD, RESTARTED, DROPPED], True),
        ([HEARD], True),
    ],
)
def test_the_log_of_a_zookeeper_broker_tells_a_move_from_a_deletion(tmp_path, lines, is_told):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("t").segment(batch(5))
    logs.partition("gone", state="delete").segment(batch(5))
    (folder,) = logs.write().glob("*-delete")
    (log := tmp_path / "server.log").write_text("".join(f"[2023-11-14 {x}\n".format(folder) for x in lines))
    assert ("topic-deleted" in severities(logs.path, "--now", T0, "--broker-log", log)) == is_told


def test_a_log_that_corrects_an_assumed_setting_shows_no_fault(tmp_path):
    logs = LogDir(tmp_path / "logs")
    logs.partition("t").segment(batch(5))
    (log := tmp_path / "server.log").write_text(
        "[2023-11-14T22:13:20.000Z] INFO Starting log cleanup with a period of 3000 ms.\n"
    )
    (config := tmp_path / "server.properties").write_text("log.retention.check.interval.ms=9000\n")
    options = logs.write(), "--now", T0, "--broker-log", log
    assert severities(*options)["setting-not-applied"] == "info"
    assert severities(*options, "--broker-config", config)["setting-not-applied"] == "warning"
