"""What frees space besides a cut, and when a plan comes too late. tests/broker runs the commands."""

import shutil

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, MINUTE, LogDir

MIB = 1 << 20
LARGE = b"x" * 10_000


def plan(path, *options, free="1GiB"):
    return ask("plan", path, "--now", T0, "--free", free, *options)


@pytest.mark.parametrize(
    ("config", "index_bytes"), [({}, 3_149_824), ({"segment.bytes": 100 * MIB}, 311_296)]
)
def test_dense_indexes_shrink_only_as_far_as_a_whole_segment_allows(logs, config, index_bytes):
    partition = logs.partition("t", config=config)
    partition.segment(batch())
    logs.write()
    assert "indexes" not in [step["kind"] for step in plan(logs.path)["steps"]]
    for kind, size in (".index", 10 * MIB), (".timeindex", 10 * MIB - 4):
        partition.segments[0].file(kind).write_bytes(bytes(size))
    answer = plan(logs.path, free="10MiB")
    (step,) = answer["steps"]
    assert answer["reached"] and step["command"].endswith(f"segment.index.bytes={index_bytes}")
    assert step["allocated_bytes"] == pytest.approx(20 * MIB - 2 * index_bytes, abs=16_384)
    assert "--in-force t:segment.bytes=" in step["command"]
    assert not plan(logs.path, "--protect", "t")["steps"]
    assert "dense-indexes" in [finding["code"] for finding in ask("explain", logs.path)["findings"]]


@pytest.mark.parametrize(
    ("config", "age_ms", "segment_ms"),
    [
        ({}, DAY, HOUR),
        ({}, HOUR, 10 * MINUTE),
        ({}, 1000, None),
        ({"segment.ms": HOUR}, DAY, None),
        ({"min.compaction.lag.ms": 2 * DAY}, DAY, None),
    ],
)
def test_a_compacted_active_segment_is_offered_if_a_roll_would_have_it_cleaned(
    logs, config, age_ms, segment_ms
):
    partition = logs.partition("t", config={"cleanup.policy": "compact", **config})
    partition.segment(batch(10, key=b"k", value=LARGE, timestamp=T0 - age_ms))
    answer = plan(logs.write(), free="50KiB")
    assert not answer["reached"]
    offered = [offer["command"].rpartition(" ")[2] for offer in answer["offers"]]
    assert offered == ([f"segment.ms={segment_ms}"] if segment_ms else [])


def test_a_move_that_pins_the_retention_comes_before_a_deletion(tmp_path):
    LogDir(tmp_path / "second", broker_id=2).write()
    full = LogDir(tmp_path / "full")
    partition = full.partition("t", config={"retention.bytes": 10**9})
    for _ in range(2):
        partition.segment(batch(10, value=LARGE))
    question = full.write().parent, "--now", T0, "--free", "50KiB", "--broker", 1, "--disk-size", "9MiB"
    (offer,) = ask("plan", *question)["offers"]
    words = (
        "--own t:retention.ms=none",
        "--broker-gives 1:retention.ms=604800000",
        "--add-config cleanup.policy=delete,retention.ms=604800000 ",
        "kafka-reassign-partitions",
    )
    assert sorted(words, key=offer["command"].index) == list(words)
    text = run("plan", *question).stdout
    assert text.index("kafka-reassign-partitions") < text.index("kafka-delete-records")


@pytest.mark.parametrize(("count", "is_reached"), [(1, True), (2, False), (None, False)])
def test_under_zookeeper_every_partition_must_be_listed_and_seen(tmp_path, count, is_reached):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("t", topic_id=None).segment(batch(10, value=LARGE, timestamp=T0 - DAY), mtime=T0 - DAY)
    listed = f"Topic: t\tTopicId: {'b' * 22}\tPartitionCount: {count}\tConfigs: retention.ms=999999999\n"
    (file := tmp_path / "topics").write_text(listed if count else "Dynamic configs for topic t are:\n")
    answer = plan(logs.write(), "--topic-config", file, free="50KiB")
    assert answer["reached"] is is_reached
    for step in answer["steps"]:
        assert f"--id t={'b' * 22} --partitions t=1" in step["command"]
        assert step["advice"]["afterwards"].endswith("retention.ms=999999999")


def test_an_old_archive_does_not_count_on_a_lowering(logs, tmp_path):
    logs.partition("t").segment(batch(10, value=LARGE, timestamp=T0 - DAY), mtime=T0 - DAY)
    assert plan(logs.write(), free="50KiB")["reached"]
    answer = plan(shutil.make_archive(tmp_path / "old", "tar", logs.path), free="50KiB")
    assert (answer["reached"], answer["commands"], len(answer["withheld"])) == (False, [], 1)


@pytest.mark.parametrize(("disk_size", "warns"), [("1200KiB", True), ("100MiB", False)])
def test_it_warns_if_the_volume_fills_before_the_next_check(logs, disk_size, warns):
    partition = logs.partition("t")
    for minutes in range(9, -1, -1):
        written_ms = T0 - minutes * MINUTE
        partition.segment(batch(10, value=LARGE, timestamp=written_ms), mtime=written_ms)
    text = run("plan", logs.write(), "--now", T0, "--free", "200KiB", "--disk-size", disk_size).stdout
    assert ("the steps can take 6m to free anything" in " ".join(text.split())) is warns
