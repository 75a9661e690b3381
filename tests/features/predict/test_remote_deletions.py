"""Remote deletions in every command that shows them."""

import csv
import json
import subprocess
import sys

import pytest

from logparse.system_topics.remote_log import covering_partition
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, encode_log, metadata, remote_log
from tests.support.logdir import DAY, HOUR, MINUTE, LogDir
from tests.support.tiered import Tiered

#: It belongs to partition 0, so that one partition is the whole of __consumer_offsets.
GROUP = "billing-6"
FIRST_DUE, SECOND_DUE = T0 + 10 * MINUTE + 1, T0 + 20 * MINUTE + 1


def two_remote_segments(path, config=None, commit=14, **options):
    """Segments 0 and 10 are only remote, and 20 is active."""
    tiered = Tiered(path, config, **options)
    tiered.upload(0, T0 - 50 * MINUTE)
    tiered.upload(10, T0 - 40 * MINUTE)
    tiered.local(20)
    tiered.logs.commit(GROUP, "t", 0, commit)
    return tiered


def answer(command, tiered, *args):
    return ask(command, tiered.write(), "--now", T0, *args)


def outcome(command, tiered, *args):
    return run(command, tiered.write(), "--now", T0, *args)


def said(command, tiered, *args):
    return " ".join(outcome(command, tiered, *args).stdout.split())


def codes(found):
    return [finding["code"] for finding in found["findings"]]


def test_the_covering_partition_is_kafkas():
    assert [covering_partition("q8fK3xTzRk2mB7nW0aYc1g", number, 50) for number in range(3)] == [13, 21, 28]


@pytest.mark.parametrize(("commit", "due_ms"), [(9, FIRST_DUE), (10, SECOND_DUE), (20, T0 + HOUR + 1)])
def test_a_group_loses_data_when_the_remote_segment_goes(tmp_path, commit, due_ms):
    tiered = two_remote_segments(tmp_path, {"local.retention.ms": 0}, commit)
    found = answer("groups", tiered, "--topic", "t")
    (row,) = found["positions"]
    assert (row["status"], row["loses_at_ms"], row["remote_loss_at_ms"]) == ("at-risk", due_ms, due_ms)
    assert not {"remote-backlog", "remote-unseen"} & set(codes(found))
    for margin_ms, status in ((-1, 0), (0, 1)):
        assert outcome("groups", tiered, "--fail-on", f"loss:{due_ms - T0 + margin_ms}ms").exit_code == status
    assert outcome("groups", tiered, "--fail-on", "partial").exit_code == 0


def test_a_group_is_safe_if_remote_retention_is_unlimited(tmp_path):
    tiered = two_remote_segments(tmp_path, {"retention.ms": -1, "local.retention.ms": 0})
    assert answer("groups", tiered)["positions"][0]["status"] == "safe"


def test_a_commit_in_a_segment_that_has_just_gone_gets_no_date(tmp_path):
    tiered = Tiered(tmp_path)
    tiered.upload(10)
    tiered.local(20)
    tiered.logs.commit(GROUP, "t", 0, 9)
    (row,) = answer("groups", tiered)["positions"]
    assert (row["status"], row["loses_at_ms"]) == ("unknown", None)


@pytest.mark.parametrize(("duration", "status"), [("600000ms", 0), ("600001ms", 1)])
def test_a_remote_deletion_meets_fail_on_deletion(tmp_path, duration, status):
    tiered = two_remote_segments(tmp_path)
    assert outcome("predict", tiered, "--topic", "t", "--fail-on", f"deletion:{duration}").exit_code == status


def test_each_view_shows_the_remote_deletions(tmp_path):
    tiered = two_remote_segments(tmp_path / "logs")
    headline = "Next remote deletion: retention.ms=1h deletes segment 0 of t-0"
    assert headline in said("predict", tiered)
    assert [row["base_offset"] for row in answer("predict", tiered, "--topic", "t")["deletions"]] == [20]
    assert "retention.ms=1h deletes segment 10 from remote storage in 20m" in said("groups", tiered)
    assert headline in said("report", tiered, "-o", "-")
    labels = f'cluster_id="{metadata.id_for("cluster")}",topic="t"'
    assert f"next_remote_deletion_timestamp_seconds{{{labels}}} {FIRST_DUE / 1000}" in said("metrics", tiered)
    dumped = run("dump", tiered.metadata.path, "--format", "jsonl").stdout.splitlines()[0]
    assert '"startOffset": 0, "endOffset": 9' in json.dumps(json.loads(dumped))


@pytest.mark.parametrize(
    ("setting", "counts", "victims", "hurried"),
    [
        ("retention.ms=45m", (1, 2, 0), [], [GROUP]),
        ("retention.ms=30m", (2, 1, 0), [{"group": GROUP, "offsets": 6}], []),
        ("retention.ms=2h", (0, 0, 3), [], []),
        ("local.retention.ms=0", (0, 0, 0), [], []),
        ("remote.storage.enable=false", (2, 0, 1), [{"group": GROUP, "offsets": 6}], []),
    ],
)
def test_what_a_changed_setting_costs(tmp_path, setting, counts, victims, hurried):
    change = answer("predict", two_remote_segments(tmp_path), "--set", f"t:{setting}")["what_if"]
    assert tuple(change["remote"][f"{kind}_segments"] for kind in ("deleted", "earlier", "spared")) == counts
    assert change["remote"]["deleted_bytes"] == 1000 * counts[0]
    assert (change["victims"], change["hurried_groups"]) == (victims, hurried)


def on_another_broker(tiered):
    tiered.logs.partitions.remove(tiered.metadata)


def out_of_sync(tiered):
    topic_id = metadata.id_for(remote_log.TOPIC)
    tiered.logs.metadata.append(metadata.partition_change(topic_id, 0, leader=2, replicas=[1, 2], isr=[2]))


def undecodable(tiered):
    tiered.metadata.append(batch(value=b"\x01\x00\x00\x02t"))


def corrupt(tiered):
    segment = tiered.metadata.segments[0]
    segment.tail = encode_log([batch(5, offset=4)])[:-1] + b"\xff"


def trimmed(tiered):
    tiered.metadata.log_start = 1


def without_records(tiered):
    tiered.metadata.segments.clear()


def without_epochs(tiered):
    tiered.partition.leader_epochs = []


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (on_another_broker, "__remote_log_metadata-0 is on a broker that was not read"),
        (out_of_sync, "no copy of __remote_log_metadata-0 that was read is in sync"),
        (undecodable, "the record at offset 4 cannot be decoded"),
        (corrupt, "__remote_log_metadata-0 cannot be read"),
        (trimmed, "the oldest records of __remote_log_metadata-0 have been deleted"),
        (without_records, "has no record of the uploads"),
        (without_epochs, "leader-epoch-checkpoint is missing or empty"),
    ],
)
def test_unseen_remote_segments_give_no_all_clear(tmp_path, spoil, reason):
    tiered = two_remote_segments(tmp_path)
    spoil(tiered)
    found = answer("predict", tiered)
    coverage = found["remote_coverage"]
    assert (found["remote_deletions"], coverage["seen"], coverage["total"]) == ([], 0, 1)
    assert reason in coverage["unseen"][0]["reason"]
    assert "a loss is possible" in said("predict", tiered)
    assert "remote data of 1 partition is unknown" in said("predict", tiered, "--set", "t:retention.ms=1m")
    assert outcome("groups", tiered, "--fail-on", "partial").exit_code == 1
    for command in ("predict", "groups", "explain", "verify"):
        assert "remote-unseen" in codes(json.loads(outcome(command, tiered, "--format", "json").stdout))


def test_another_broker_supplies_the_remote_segments_and_each_is_listed_once(tmp_path):
    brokers = [two_remote_segments(tmp_path / str(number), broker_id=number) for number in (1, 2)]
    on_another_broker(brokers[0])
    for tiered in brokers:
        tiered.logs.metadata += [
            metadata.partition_change(metadata.id_for("t"), 0, leader=1, replicas=[1, 2], isr=[1, 2]),
            metadata.partition_change(metadata.id_for(remote_log.TOPIC), 0, leader=2, replicas=[2], isr=[2]),
        ]
        tiered.write()
    rows = ask("predict", tmp_path, "--now", T0, "--topic", "t")["remote_deletions"]
    assert [(row["broker_id"], row["base_offset"]) for row in rows] == [(1, 0), (1, 10), (1, 20)]


@pytest.mark.parametrize("uploads", [0, 1, 2])
def test_only_uploaded_segments_count_as_freeable(tmp_path, uploads):
    tiered = Tiered(tmp_path, {"segment.bytes": 100})
    size, *_ = [tiered.local(first, T0 - MINUTE).size for first in (0, 10, 20)]
    for first in (0, 10)[:uploads]:
        tiered.upload(first)
    steps = answer("plan", tiered, "--free", "1GiB")["steps"]
    assert sum(step["bytes"] for step in steps) == uploads * size
    found = answer("explain", tiered, "--topic", "t", "--set", "t:local.retention.ms=0")
    assert found["bytes"]["due"] == uploads * size
    assert found["partitions"][0]["cause"] == ("due" if uploads else "awaiting-upload")


def test_a_stalled_upload_holds_data(tmp_path):
    tiered = Tiered(tmp_path, written_at=T0 + DAY)
    size = sum(tiered.local(first, mtime=T0).size for first in (0, 10))
    found = ask("explain", tiered.write(), "--topic", "t", "--now", T0 + DAY)
    assert (found["partitions"][0]["cause"], found["partitions"][0]["held_bytes"]) == (
        "awaiting-upload",
        size,
    )
    assert "upload-stalled" in codes(found)


@pytest.mark.parametrize(
    ("now", "running", "epochs", "loss"),
    [
        (FIRST_DUE - 1, False, None, None),
        (FIRST_DUE, False, None, "because of retention.ms. Offsets 0 to 9 are then lost"),
        (FIRST_DUE, True, None, None),
        (T0, False, [], "lacks their epochs. Offsets 0 to 19 are then lost"),
    ],
)
def test_verify_warns_of_what_a_start_deletes_from_remote_storage(tmp_path, now, running, epochs, loss):
    tiered = two_remote_segments(tmp_path, running=running, leader_epochs=epochs, written_at=now)
    findings = ask("verify", tiered.write(), "--now", now)["findings"]
    messages = [finding["message"] for finding in findings if finding["code"] == "start-deletes-remote"]
    assert [loss in message for message in messages] == ([True] if loss else [])


def test_verify_warns_even_if_the_log_start_checkpoint_is_lost_too(tmp_path):
    tiered = two_remote_segments(tmp_path, running=False, leader_epochs=[], log_start=None)
    assert "Offsets 0 to 19 are then lost" in said("verify", tiered)


@pytest.mark.parametrize("is_described", [True, False])
def test_without_a_metadata_log_the_covering_partition_is_found_by_its_records(tmp_path, is_described):
    """Under ZooKeeper the release is at most 3.9, which deletes a millisecond sooner."""
    tiered = two_remote_segments(tmp_path, kraft=False)
    if not is_described:
        without_records(tiered)
    settings = "--set", "t:remote.storage.enable=true", "--set", "t:retention.ms=1h"
    found = answer("predict", tiered, *settings)
    assert [row["due_at_ms"] for row in found["remote_deletions"][:1]] == (
        [FIRST_DUE - 1] if is_described else []
    )
    assert ("remote-unseen" in codes(found)) != is_described


def test_a_run_without_tiered_topics_imports_none_of_this(tmp_path):
    logs = LogDir(tmp_path)
    logs.partition("t").segment(batch(5))
    logs.commit(GROUP, "t", 0, 1)
    script = (
        "import sys, logparse; found = logparse.inspect(sys.argv[1], deep=True); logparse.plan(found, 1)\n"
        "logparse.predict(found); logparse.verify(found); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, logs.write()], capture_output=True, text=True, check=True
    )
    lazy = "system_topics.remote_log", "rules.tiering", "cluster.remote", "features.predict.remote"
    assert not {f"logparse.{name}" for name in lazy} & set(done.stdout.split())


def test_rows_hold_local_and_remote_deletions_in_one_order(tmp_path):
    tiered = Tiered(tmp_path, {"local.retention.ms": HOUR // 2})
    tiered.upload(0, T0 - HOUR + 1000)
    tiered.upload(10)
    tiered.local(10)
    question = "predict", tiered.write(), "--now", T0, "--topic", "t", "--format"
    expected = [("remote", 0, T0 + 1001), ("local", 10, T0 + HOUR // 2 + 1), ("remote", 10, T0 + HOUR + 1)]
    for rows in run(*question, "jsonl").rows, csv.DictReader(run(*question, "csv").stdout.splitlines()):
        assert [(row["tier"], int(row["base_offset"]), int(row["due_at_ms"])) for row in rows] == expected
