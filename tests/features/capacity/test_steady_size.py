"""The steady size in `explain` and what-if. The expected sizes are worked out from the settings."""

import pytest

import logparse
from logparse.sources.local import LocalDisk
from tests.support.cli import ask, run
from tests.support.disks import BrokersDisk
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir

SIZE = 6000
RATE = 100  # bytes a second, at a segment a minute
#: A whole segment, then five minutes until the check, then a minute as .deleted.
EXTRA = 2 * SIZE + 300 * RATE + 60 * RATE
INDEX_SHARE = 20 / 4096
MIB = 1 << 20


def written(logs, topic="events", config=None, index=0, last_write=T0, first_stamp=None, **options):
    config = {"segment.bytes": 2 * SIZE, "retention.ms": HOUR} | (config or {})
    partition = logs.partition(topic, index, config=config, **options)
    for minutes_ago in (3, 2, 1, 0):
        at_ms = last_write - minutes_ago * MINUTE
        stamp = first_stamp if first_stamp and minutes_ago == 3 else at_ms
        assert partition.segment(batch(timestamp=stamp, value=b"." * (SIZE - 70)), mtime=at_ms).size == SIZE


def capacity(logs, *args, command="explain", now=T0):
    return ask(command, logs.write(), "--now", now, *args)["capacity"]


def screen(logs, *args, command="explain", now=T0):
    return " ".join(run(command, logs.write(), "--now", now, *args).stdout.split())


def volume(logs, *args, size=10 * MIB):
    [row] = capacity(logs, "--disk-size", size, *args)["volumes"]
    return row


TIERED = {"remote.storage.enable": "true", "retention.ms": DAY, "local.retention.ms": HOUR}
COMPACTED = 8 * SIZE + 2 * SIZE + 15 * RATE + 60 * RATE  # half is dirty, and the cleaner looks every 15 s


@pytest.mark.parametrize(
    ("config", "basis", "steady"),
    [
        ({}, "retention", 3600 * RATE + EXTRA),
        ({"retention.bytes": 50_000}, "retention", 50_000 + EXTRA),
        ({"retention.bytes": 50_000, "retention.ms": -1}, "retention", 50_000 + EXTRA),
        ({"segment.ms": 10 * SECOND, "file.delete.delay.ms": 0}, "retention", (3600 + 10 + 300) * RATE),
        (TIERED, "tiered", 3600 * RATE + EXTRA),
        (TIERED | {"local.retention.ms": 1}, "tiered", 30 * RATE + EXTRA),
        ({"cleanup.policy": "compact"}, "compacted", COMPACTED),
        ({"cleanup.policy": "compact,delete", "retention.ms": -1}, "compacted", COMPACTED),
        ({"cleanup.policy": "compact,delete"}, "compacted-and-deleted", (3600 + 15 + 60) * RATE + 2 * SIZE),
        ({"retention.ms": -1}, "unlimited", None),
        ({"retention.ms": 2**63 - 1}, "unlimited", None),
    ],
)
def test_the_settings_give_the_steady_size(logs, config, basis, steady):
    written(logs, config=config)
    [row] = capacity(logs)["topics"]
    assert (row["bytes_per_second"], row["size_bytes"]) == (RATE, 4 * SIZE)
    assert row["today"] == {"basis": basis, "steady_bytes": steady}


def test_blocked_retention_has_no_steady_size(logs):
    written(logs, "future", first_stamp=T0 + 400 * DAY)
    written(logs, "capped", {"retention.bytes": MIB}, first_stamp=T0 + 400 * DAY)
    sizes = {row["topic"]: row["today"]["steady_bytes"] for row in capacity(logs)["topics"]}
    assert sizes == {"future": None, "capped": MIB + EXTRA}
    assert "future: there is no steady size while retention is blocked." in screen(logs)


def test_the_volume_holds_every_partition_and_every_other_file(logs):
    written(logs)
    written(logs, index=1)
    written(logs, "nightly", {"retention.ms": DAY}, last_write=T0 - 10 * HOUR)
    before = volume(logs)
    steady, today = 2 * (3600 * RATE + EXTRA), 8 * SIZE
    expected = before["other_bytes"] + steady + (steady - today) * INDEX_SHARE + 4 * SIZE
    assert before["other_bytes"] == before["used_bytes"] - 12 * SIZE
    assert before["today"]["steady_bytes"] == pytest.approx(expected, abs=1)
    assert (before["today"]["fit"], before["sized_topics"]) == ("fits", ["events"])

    (logs.path / "heap.hprof").write_bytes(b"x" * MIB)
    assert volume(logs)["today"]["steady_bytes"] == before["today"]["steady_bytes"] + MIB


@pytest.mark.parametrize(("share", "fit"), [(0.85, "fits"), (0.95, "tight"), (1.05, "too-large")])
def test_the_verdict_follows_the_share_of_the_volume(logs, share, fit):
    written(logs)
    needed = volume(logs)["today"]["steady_bytes"]
    assert volume(logs, size=int(needed / share))["today"]["fit"] == fit


def test_the_longest_retention_leaves_a_tenth_free(logs):
    written(logs)
    written(logs, "orders")
    answer = capacity(logs, "--disk-size", 10 * MIB)
    [shared], [events, _] = answer["volumes"], answer["topics"]
    for setting, longest_ms in (
        ("retention.ms", shared["longest_retention_ms"]),
        ("events:retention.ms", events["longest_retention_ms"]),
    ):
        after = volume(logs, "--set", f"{setting}={longest_ms}")["with_set"]
        assert 0.995 * 9 * MIB < after["steady_bytes"] <= 9 * MIB
    room = (9 * MIB - shared["other_bytes"]) / (1 + INDEX_SHARE) / 2 - EXTRA
    assert shared["longest_retention_ms"] == pytest.approx(room / RATE * SECOND, rel=0.005)


def test_a_size_limit_allows_any_retention_and_a_small_volume_none(logs):
    written(logs, config={"retention.bytes": 50_000})
    assert volume(logs)["longest_retention_ms"] == -1
    size = volume(logs)["other_bytes"] + EXTRA
    assert volume(logs, size=size)["longest_retention_ms"] is None
    assert "No retention.ms for events is short enough" in screen(logs, "--disk-size", size)


def test_a_topic_without_a_limit_never_fits_and_kafkas_own_get_no_retention(logs):
    written(logs, "audit", {"retention.ms": -1})
    row = volume(logs)
    assert (row["today"]["fit"], row["today"]["steady_bytes"]) == ("grows", None)
    assert row["today"]["growth_bytes_per_second"] == RATE
    assert "never levels off" in screen(logs, "--disk-size", 10 * MIB)
    written(logs, "__remote_log_metadata", {"retention.ms": -1})
    row = volume(logs)
    assert (row["sized_topics"], row["longest_retention_ms"]) == (["audit"], None)


def test_what_if_shows_both_sizes(logs):
    written(logs)
    written(logs, "orders")
    args = ("--set", "events:retention.ms=2d", "--disk-size", 10 * MIB)
    answer = capacity(logs, *args, command="predict")
    events, orders = answer["topics"]
    assert events["today"]["steady_bytes"] == 3600 * RATE + EXTRA
    assert (events["with_set"]["steady_bytes"], orders["with_set"]) == (48 * 3600 * RATE + EXTRA, None)
    text = screen(logs, *args, command="predict")
    assert "an estimate" in text
    assert "which fits. With --set it is too small" in text
    assert "events 100 B/s 23.4 KiB 398 KiB 16.5 MiB" in text
    assert len(run("predict", logs.path, "--now", T0, *args).stdout.splitlines()) <= 24


@pytest.mark.parametrize(("retention", "steady"), [("2d", 8 * SIZE), ("6h", SIZE)])
def test_an_idle_partition_is_taken_to_be_filled_again(logs, retention, steady):
    written(logs, "nightly", {"retention.ms": DAY}, last_write=T0 - 10 * HOUR)
    [row] = capacity(logs, "--set", f"retention.ms={retention}")["topics"]
    assert row["today"] == {"basis": "idle", "steady_bytes": 4 * SIZE}
    assert row["with_set"]["steady_bytes"] == steady
    assert "no steady writes were seen" in screen(logs)


def test_a_broker_that_has_stopped_is_sized_by_its_last_rate(logs):
    written(logs)
    answer = capacity(logs, now=T0 + 2 * HOUR)
    assert answer["topics"][0]["today"]["steady_bytes"] == 3600 * RATE + EXTRA
    assert answer["earliest_rate_ms"] == T0
    assert "at the rate last seen 2h ago" in screen(logs, now=T0 + 2 * HOUR)


def test_the_given_size_also_tells_explain_how_full_the_volume_is(logs):
    written(logs)
    used = sum(512 * path.stat().st_blocks for path in logs.write().rglob("*") if path.is_file())
    assert "is 95% full" in screen(logs, "--disk-size", int(used / 0.95))


def test_a_part_of_a_log_dir_gets_no_verdict(logs):
    written(logs)
    written(logs, "orders")
    args = ("--topic", "events", "--disk-size", 10 * MIB)
    assert capacity(logs, *args)["volumes"] == []
    assert "read whole log dirs" in screen(logs, *args)


def test_each_broker_is_sized_and_the_worst_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(LocalDisk, "arrival_delay_ms", BrokersDisk.arrival_delay_ms)
    for broker_id, partitions in ((1, 1), (2, 3)):
        logs = LogDir(tmp_path / str(broker_id), broker_id=broker_id, kraft=False)
        for index in range(partitions):
            written(logs, index=index)
        logs.write()
    inspection = logparse.inspect(tmp_path, now=T0, overrides=["retention.ms=1h", f"segment.ms={2 * MINUTE}"])
    answer = logparse.capacity(inspection, disk_bytes=MIB)
    one = 3600 * RATE + EXTRA
    assert [(t.broker_id, t.with_set.steady_bytes) for t in answer.topics] == [(2, 3 * one), (1, one)]
    assert [(v.broker_ids, v.with_set.fit) for v in answer.volumes] == [([2], "too-large"), ([1], "fits")]
    assert [volume.broker_ids for volume in logparse.capacity(inspection).volumes] == [[1, 2]]
