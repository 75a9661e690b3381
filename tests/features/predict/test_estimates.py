"""The estimates of `predict`, for partitions that are being written."""

import pytest

from logparse.sources.host import Host
from tests.support.cli import ask, run
from tests.support.disks import BrokersDisk
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir

SIZE = 6000
RATE = 100  # bytes a second, at a segment a minute


def filler(timestamp, size=SIZE):
    """A batch of exactly `size` bytes, from 200 to 8,000."""
    return batch(timestamp=timestamp, value=b"." * (size - 70))


def steady(logs, segments=4, config=None, last_write=T0, topic="events"):
    """A segment a minute, in files that would hold two such."""
    config = {"segment.bytes": 2 * SIZE, "retention.ms": -1} | (config or {})
    partition = logs.partition(topic, config=config)
    for minutes_ago in reversed(range(segments)):
        written = last_write - minutes_ago * MINUTE
        assert partition.segment(filler(written), mtime=written).size == SIZE
    return partition


def answer(logs, *args):
    return ask("predict", logs.write(), "--now", T0, *args)


def estimate(logs):
    (row,) = answer(logs)["estimates"]
    return row


def text(logs, *args):
    return " ".join(run("predict", logs.write(), "--now", T0, *args).stdout.split())


def test_the_rate_gives_the_next_roll(logs):
    steady(logs)
    row = estimate(logs)
    assert (row["bytes_per_second"], row["next_roll_at_ms"]) == (RATE, T0 + MINUTE)
    assert (row["size_deletion_at_ms"], row["steady_bytes"]) == (None, None)


def test_segment_ms_can_roll_it_sooner(logs):
    steady(logs, config={"segment.ms": 10 * SECOND})
    assert estimate(logs)["next_roll_at_ms"] == T0 + 10 * SECOND


def test_the_oldest_segment_goes_once_the_rest_reach_the_limit(logs):
    steady(logs, config={"retention.bytes": 5 * SIZE})
    row = estimate(logs)
    assert (row["size_deletion_base_offset"], row["size_deletion_at_ms"]) == (0, T0 + 2 * MINUTE)
    assert answer(logs)["deletions"] == []  # the exact schedule stays apart


def test_a_lone_active_segment_must_fill_before_the_limit_counts(logs):
    partition = logs.partition("events", config={"segment.bytes": 2 * SIZE, "retention.bytes": 3 * SIZE})
    partition.segment(filler(T0 - MINUTE, SIZE // 2), filler(T0, SIZE // 2))
    assert estimate(logs)["size_deletion_at_ms"] == T0 + MINUTE + 3 * MINUTE


def test_no_deletion_by_size_is_estimated_where_time_comes_first(logs):
    steady(logs, config={"retention.bytes": 100 * SIZE, "retention.ms": 10 * MINUTE})
    assert estimate(logs)["size_deletion_at_ms"] is None


@pytest.mark.parametrize(
    ("config", "floor"),
    [
        ({"retention.bytes": 50_000}, 50_000),
        ({"retention.ms": HOUR}, 3600 * RATE),
        ({"retention.ms": HOUR, "retention.bytes": 10**9}, 3600 * RATE),
    ],
)
def test_it_levels_off_a_segment_and_a_check_above_the_lower_limit(logs, config, floor):
    steady(logs, config=config)
    assert estimate(logs)["steady_bytes"] == floor + 2 * SIZE + 300 * RATE


def test_only_recent_segments_set_the_rate(logs):
    partition = steady(logs, segments=15)
    for segment in partition.segments[:4]:
        segment.mtime -= DAY
    assert estimate(logs)["bytes_per_second"] == RATE


def test_cleaned_segments_do_not_set_the_rate(logs):
    partition = steady(logs, config={"cleanup.policy": "compact"})
    partition.segments[1].batches.clear()
    assert estimate(logs)["bytes_per_second"] == RATE


def test_an_idle_partition_has_no_estimate(logs):
    steady(logs, segments=10, last_write=T0 - 6 * MINUTE)
    assert answer(logs)["estimates"] == []


def test_a_burst_is_no_rate(logs):
    partition = logs.partition("events")
    for written in (T0 - MINUTE - 2 * SECOND, T0 - MINUTE):
        partition.segment(filler(written), mtime=written)
    assert answer(logs)["estimates"] == []


def test_a_stopped_broker_has_no_estimate(logs):
    logs.running = False
    steady(logs)
    assert answer(logs)["estimates"] == []


def test_the_headline_names_the_deletion_that_writes_will_bring(logs):
    steady(logs, config={"retention.bytes": 5 * SIZE, "retention.ms": 7 * DAY})
    assert text(logs).startswith(
        "Next deletion (an estimate): if writes continue at 100 B/s, retention.bytes"
    )
    assert "deletes segment 0 of events-0" in text(logs)


def test_the_headline_is_no_all_clear_for_an_idle_partition_with_a_size_limit(logs):
    steady(logs, config={"retention.bytes": 5 * SIZE}, last_write=T0 - HOUR)
    assert text(logs).startswith("No deletion is scheduled, but more writes would cause one")


def test_a_group_gets_the_estimate_for_its_first_unread_segment(logs):
    steady(logs, config={"retention.bytes": 5 * SIZE})
    logs.commit("billing", "events", 0, 1)
    (row,) = ask("groups", logs.write(), "--now", T0)["positions"]
    assert (row["loses_at_ms"], row["estimated_loss_at_ms"]) == (None, T0 + 3 * MINUTE)


def disk_with_room(logs, free_bytes):
    return free_bytes + sum(512 * path.stat().st_blocks for path in logs.write().rglob("*") if path.is_file())


def test_the_volume_fills_at_the_sum_of_the_rates(logs):
    steady(logs)
    steady(logs, topic="clicks")
    (volume,) = answer(logs, "--disk-size", disk_with_room(logs, 7200 * RATE))["volumes"]
    assert (volume["free_bytes"], volume["bytes_per_second"]) == (7200 * RATE, 2 * RATE)
    assert volume["full_at_ms"] - T0 == pytest.approx(HOUR, rel=0.01)


def test_the_headline_names_the_broker_that_fills_first(tmp_path):
    brokers = [LogDir(tmp_path / str(number) / "logs", broker_id=number, kraft=False) for number in (1, 2, 3)]
    for logs, writing in zip(brokers, (1, 3, 2), strict=True):
        for number in range(3):
            steady(logs, topic=f"t{number}", last_write=T0 if number < writing else T0 - HOUR)
        logs.write()
    size = disk_with_room(brokers[0], 10_800 * RATE)
    screen = " ".join(run("predict", tmp_path, "--now", T0, "--disk-size", size).stdout.split())
    assert screen.startswith("At the recent write rate, the volume of logs on broker 2 will be full in 1h")
    assert "Also full now or within a week: logs on broker 3 and logs on broker 1." in screen
    assert "logs on broker 2 is full in 1h" in screen


def test_of_several_full_volumes_the_one_with_the_least_room_is_named(tmp_path):
    brokers = [LogDir(tmp_path / str(number) / "logs", broker_id=number, kraft=False) for number in (1, 2)]
    for logs in brokers:
        steady(logs, segments=100)
    brokers[0].write()
    (brokers[1].write() / "core").write_bytes(b"x" * 4096)
    size = disk_with_room(brokers[1], 1024)
    screen = run("predict", tmp_path, "--now", T0, "--disk-size", size).stdout
    assert screen.startswith("The volume of logs on broker 2 is full: only 1.0 KiB is free.")


def test_a_volume_with_room_for_the_steady_size_never_fills(logs):
    steady(logs, config={"retention.bytes": 5 * SIZE})
    size = disk_with_room(logs, 100_000)
    assert answer(logs, "--disk-size", size)["volumes"][0]["full_at_ms"] is None
    assert "no volume is full within a year" in text(logs, "--disk-size", size)


def test_scheduled_deletions_elsewhere_put_off_the_day(logs):
    steady(logs)
    steady(logs, segments=6, topic="idle", last_write=T0 - HOUR, config={"retention.ms": HOUR})
    (volume,) = answer(logs, "--disk-size", disk_with_room(logs, 3600 * RATE))["volumes"]
    assert volume["full_at_ms"] - T0 == pytest.approx(HOUR + 6 * MINUTE, rel=0.01)


@pytest.mark.parametrize(("within", "exit_code"), [("full:50m", 0), ("full:70m", 1)])
def test_a_filling_volume_can_fail_the_command(logs, known_defaults, within, exit_code):
    steady(logs)
    size = disk_with_room(logs, 3600 * RATE)
    assert (
        run(
            "predict", logs.path, "--now", T0, "--disk-size", size, *known_defaults, "--fail-on", within
        ).exit_code
        == exit_code
    )


def test_without_disk_size_the_file_system_is_asked(logs):
    steady(logs)
    (volume,) = ask("predict", logs.write(), "--now", T0, host=Host(disk=BrokersDisk()))["volumes"]
    assert volume["log_dirs"] == [str(logs.path)]
    assert volume["free_bytes"] > 0


def test_a_compacted_partition_levels_off(logs):
    steady(logs, config={"cleanup.policy": "compact"})
    # Twice today's four segments, by the ratio of 0.5; a full segment; and the cleaner's 15 seconds.
    assert estimate(logs)["steady_bytes"] == 8 * SIZE + 2 * SIZE + 15 * RATE
