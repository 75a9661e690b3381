"""The schedule, on both sides of each edge. tests/broker holds the same rules against Kafka itself."""

import re

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, Producer, batch, marker, metadata
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir

SIZE = batch(5).size


def three_segments(logs, stamps=(T0, T0 + SECOND, T0 + 2 * SECOND), **options):
    partition = logs.partition("t", **options)
    for stamp in stamps:
        partition.segment(batch(5, timestamp=stamp))
    return partition


def predict(logs, *args, now=T0):
    return ask("predict", logs.write(), "--now", now, *args)


def brief(answer, *fields):
    return [tuple(deletion[field] for field in fields) for deletion in answer["deletions"]]


def kept(answer):
    return [(entry["base_offset"], entry["cause"]) for entry in answer["kept"]]


def screen(logs, *args, now=T0):
    return " ".join(run("predict", logs.write(), "--now", now, *args).stdout.split())


def test_a_segment_goes_one_millisecond_after_its_retention(logs):
    three_segments(logs, config={"retention.ms": MINUTE})
    answer = predict(logs)
    assert brief(
        answer, "base_offset", "due_at_ms", "rolls_active", "log_start_offset_after", "with_writes"
    ) == [
        (0, T0 + 60_001, False, 5, "same"),
        (5, T0 + 61_001, False, 10, "same"),
        (10, T0 + 62_001, True, 15, "later"),
    ]
    assert (answer["next"]["latest_at_ms"], answer["next"]["removed_by_ms"]) == (T0 + 360_001, T0 + 420_001)


def test_a_newer_segment_holds_back_those_after_it(logs):
    three_segments(logs, (T0, T0 - DAY, T0 + 5), config={"retention.ms": MINUTE})
    assert brief(predict(logs), "due_at_ms") == [(T0 + 60_001,), (T0 + 60_001,), (T0 + 60_006,)]


@pytest.mark.parametrize(
    ("limit", "taken"), [(2 * SIZE + 1, []), (2 * SIZE, [0]), (1, [0, 5]), (0, [0, 5, 10])]
)
def test_retention_bytes_is_a_floor(logs, limit, taken):
    three_segments(logs, config={"retention.ms": -1, "retention.bytes": limit})
    assert brief(predict(logs), "base_offset", "reason", "with_writes") == [
        (base, "retention.bytes", "sooner") for base in taken
    ]


def test_a_size_limit_is_never_an_all_clear(logs):
    three_segments(logs, config={"retention.ms": -1, "retention.bytes": 10**9})
    assert screen(logs).startswith("No deletion is scheduled, but more writes would cause one")


@pytest.mark.parametrize(("start", "taken"), [(4, []), (5, [0]), (15, [0, 5])])
def test_the_log_start_takes_only_closed_segments_even_when_compacted(logs, start, taken):
    three_segments(logs, config={"cleanup.policy": "compact"}, log_start=start)
    assert brief(predict(logs), "base_offset", "reason") == [(base, "log-start-offset") for base in taken]


def test_without_timestamps_the_mtime_counts(logs):
    logs.partition("t", config={"retention.ms": MINUTE}).segment(batch(magic=0), mtime=T0 - SECOND)
    assert brief(predict(logs), "due_at_ms") == [(T0 + 59_001,)]


@pytest.mark.parametrize(("written", "held"), [(T0 - 11 * SECOND, [5, 10]), (T0 - 9 * SECOND, [])])
def test_a_high_watermark_holds_only_when_it_is_stuck(logs, written, held):
    partition = three_segments(logs, [T0 - 30 * DAY] * 3, high_watermark=9)
    for segment in partition.segments:
        segment.mtime = written
    assert kept(predict(logs)) == [(base, "high-watermark") for base in held]


def test_a_date_after_year_9999_is_kept(logs):
    three_segments(logs, (T0, T0 * 1000, T0))
    assert kept(predict(logs)) == [(5, "future-timestamp"), (10, "future-timestamp")]
    assert "year 55,840" in run("ls", logs.path, "--topic", "t").stdout


def test_compact_and_delete_runs_on_the_cleaners_period_or_not_at_all(logs):
    three_segments(logs, config={"cleanup.policy": "delete,compact"})
    answer = predict(logs)
    assert answer["next"]["latest_at_ms"] - answer["next"]["due_at_ms"] == 15 * SECOND
    assert [finding["code"] for finding in answer["findings"]] == ["compaction-pending"]
    assert {cause for _, cause in kept(predict(logs, "--set", "log.cleaner.enable=false"))} == {
        "cleaner-disabled"
    }


def test_a_tiered_topic_loses_only_its_local_copy(logs):
    three_segments(logs, config={"remote.storage.enable": "true", "local.retention.ms": HOUR})
    assert brief(predict(logs), "due_at_ms", "local_only", "log_start_offset_after")[0] == (
        T0 + HOUR + 1,
        True,
        0,
    )
    assert "deletes the local copy of segment 0" in screen(logs)
    assert "not before" in screen(logs)


@pytest.mark.parametrize(("version", "expected"), [("3.0", T0), ("2.8", T0 + 5 * MINUTE)])
def test_before_3_0_time_goes_first_and_so_waits_a_check(tmp_path, version, expected):
    logs = LogDir(tmp_path, kraft=False)
    three_segments(logs, (T0 + DAY, T0 - 30 * DAY, T0))
    answer = predict(logs, "--kafka-version", version, "--set", f"retention.bytes={2 * SIZE}")
    assert brief(answer, "reason", "due_at_ms")[:2] == [("retention.bytes", T0), ("retention.ms", expected)]
    assert answer["brokers"][0]["kafka_version_source"] == "flag"


@pytest.mark.parametrize("is_ended", [False, True])
def test_a_transaction_from_an_earlier_segment_is_open_until_its_marker(logs, is_ended):
    partition = logs.partition("t")
    partition.segment(batch(producer_id=7, producer_epoch=0, transactional=True))
    filler = [batch(100)] * 600  # more than the tail that is read anyway
    partition.segment(*[marker(7)] * is_ended, *filler, producers=(Producer(7, txn_first_offset=0),))
    assert [finding["code"] for finding in predict(logs)["findings"]] == ["open-transaction"] * (not is_ended)


@pytest.mark.parametrize(
    ("age", "running", "status"), [(SECOND, True, 0), (HOUR, True, 1), (SECOND, False, 1)]
)
def test_a_young_transaction_on_a_running_broker_is_no_warning(
    tmp_path, known_defaults, age, running, status
):
    logs = LogDir(tmp_path / "logs", running=running)
    logs.partition("t").segment(
        batch(producer_id=7, producer_epoch=0, transactional=True, timestamp=T0 - age)
    )
    result = run("predict", logs.write(), "--now", T0, *known_defaults, "--fail-on", "warning", "--json")
    assert (result.exit_code, "open-transaction" in result.stdout) == (status, True)


def test_a_pending_cleaning_is_shown_but_is_no_warning(logs, known_defaults):
    three_segments(logs, config={"cleanup.policy": "delete,compact"})
    result = run("predict", logs.write(), "--now", T0, *known_defaults, "--fail-on", "warning")
    assert (result.exit_code, "info: The cleaner will first compact t" in result.stderr) == (0, True)


def test_a_follower_is_said_to_be_one(logs):
    three_segments(logs)
    logs.metadata.append(metadata.partition_change(metadata.id_for("t"), 0, leader=2, replicas=[2, 1]))
    assert "A follower may delete a segment earlier" in screen(logs)


def test_an_unreadable_segment_gets_no_date_and_the_others_are_answered(logs):
    broken = three_segments(logs).segments[1]
    logs.partition("u").segment(batch())
    logs.write()
    broken.file().write_bytes(b"\xa5" * 300)
    broken.file(".timeindex").unlink()
    answer = ask("predict", logs.path, "--now", T0)
    assert brief(answer, "topic", "base_offset") == [("t", 0), ("u", 0)]
    assert kept(answer) == [(5, "unreadable"), (10, "unreadable")]
    assert [(f["code"], f["file"]) for f in answer["findings"]] == [("bad-framing", str(broken.file()))]


def test_the_schedule_follows_a_time_index_that_disagrees_with_its_records(logs):
    segment = three_segments(logs, config={"retention.ms": MINUTE}).segments[0]
    logs.write()
    segment.file(".timeindex").write_bytes((T0 - SECOND).to_bytes(8) + (4).to_bytes(4))
    answer = ask("predict", logs.path, "--now", T0, "--deep")
    assert answer["next"]["due_at_ms"] == T0 + 59_001
    assert [finding["code"] for finding in answer["findings"]] == ["time-index-disagrees"]


def test_an_old_copy_is_said_to_be_one(logs):
    three_segments(logs)
    assert "a copy or its broker is stopped. For a copy, try --now capture" in " ".join(
        run("predict", logs.write()).stderr.split()
    )
    assert run("predict", logs.path, "--now", "capture").stderr == ""


def test_thousands_of_partitions_fit_one_screen(logs):
    for number in range(300):
        config = {"retention.bytes": 10**9, "cleanup.policy": "compact" if number % 7 == 0 else "delete"}
        partition = logs.partition(f"{'a-very-long-name.' * 12}{number}", config=config)
        opened = batch(producer_id=7, producer_epoch=0, transactional=True)
        partition.segment(opened, base_offset=10**15)
    result = run("predict", logs.write(), "--now", T0, env={"COLUMNS": "80"})
    lines = (result.stdout + result.stderr).splitlines()
    assert len(lines) <= 24
    for line in lines:
        assert len(line) <= 80 or re.fullmatch(r" *(logs/)?(a-very-long-name\.){12}\d+-0:?", line)
    assert len(run("predict", logs.path, "--now", T0, "--all").stdout.splitlines()) > 300


def test_what_if_names_the_bytes_and_the_victims(logs):
    three_segments(logs, (T0 - 3 * HOUR, T0 - 2 * HOUR, T0))
    logs.commit("slow", "t", 0, 3)
    logs.commit("nearly", "t", 0, 12)
    logs.commit("done", "t", 0, 15)
    change = predict(logs, "--set", "t:retention.ms=1h")["what_if"]
    assert (change["freed_bytes"], change["freed_by_ms"], change["earlier_bytes"]) == (
        2 * SIZE,
        T0 + 6 * MINUTE,
        SIZE,
    )
    assert (change["victims"], change["hurried_groups"]) == ([{"group": "slow", "offsets": 7}], ["nearly"])
    assert predict(logs, "--set", "t:retention.ms=-1")["what_if"]["spared_bytes"] == 3 * SIZE


@pytest.mark.parametrize(
    ("condition", "status"),
    [("deletion:1m", 0), ("deletion:61s", 1), ("loss=2m", 1), ("error", 0), ("nonsense", 2)],
)
def test_fail_on(logs, known_defaults, condition, status):
    three_segments(logs, config={"retention.ms": MINUTE})
    logs.commit("g", "t", 0, 0)
    assert (
        run("predict", logs.write(), "--now", T0, *known_defaults, "--fail-on", condition).exit_code == status
    )


def test_a_transaction_far_from_the_tail_is_found_when_the_date_is_near(logs):
    opened = batch(producer_id=7, producer_epoch=0, transactional=True)
    logs.partition("t", config={"retention.ms": MINUTE}).segment(opened, *[batch(100)] * 600)
    assert [finding["code"] for finding in predict(logs)["findings"]] == ["open-transaction"]
    assert (
        run("dump", logs.path, "--topic", "t", "--committed", "--offset", 2, "--format", "jsonl").rows == []
    )


def test_before_time_indexes_retention_went_by_mtime(tmp_path):
    logs = LogDir(tmp_path, kraft=False)
    partition = logs.partition("t", topic_id=None, leader_epochs=[])
    partition.segment(batch(timestamp=T0 - 30 * DAY, magic=1), indexes=(".index",))
    (logs.write() / "log-start-offset-checkpoint").unlink()
    assert ask("predict", logs.path, "--now", T0)["next"]["due_at_ms"] == T0 + 7 * DAY + 1


def test_a_broker_level_what_if_leaves_a_topics_own_value_alone(logs):
    logs.partition("own", config={"retention.ms": MINUTE}).segment(batch())
    logs.partition("inherits").segment(batch())
    assert brief(predict(logs, "--set", "log.retention.hours=1"), "due_at_ms") == [
        (T0 + MINUTE + 1,),
        (T0 + HOUR + 1,),
    ]
    assert brief(predict(logs, "--set", "retention.ms=1h"), "due_at_ms") == [(T0 + HOUR + 1,)] * 2


def test_a_cleaned_partition_casts_doubt_on_an_assumed_policy(tmp_path):
    logs = LogDir(tmp_path, kraft=False)
    three_segments(logs, cleaner_offset=5)
    assert "seems-compacted" in [finding["code"] for finding in predict(logs)["findings"]]


def test_a_stopped_broker_deletes_nothing_until_it_starts(tmp_path):
    logs = LogDir(tmp_path, running=False)
    three_segments(logs, [T0 - 30 * DAY] * 3)
    assert "at the first retention check after the broker is started" in screen(logs)


@pytest.mark.parametrize(("replicas", "held"), [([1], []), ([1, 2], [(5, "high-watermark")])])
def test_a_late_producer_does_not_make_a_lone_replicas_watermark_stuck(logs, replicas, held):
    partition = logs.partition("t", high_watermark=5)
    partition.segment(batch(5, timestamp=T0 - 100 * SECOND), mtime=T0 - 100 * SECOND)
    partition.segment(batch(5, timestamp=T0 - 30 * SECOND), batch(5))
    logs.metadata.append(metadata.partition_change(metadata.id_for("t"), 0, replicas=replicas))
    assert kept(predict(logs)) == held


def test_a_move_to_another_log_dir_is_warned_of(logs):
    partition = three_segments(logs)
    logs.partition("t", state="future").segment(batch())
    assert [(f["code"], f["file"]) for f in predict(logs)["findings"]] == [
        ("partition-moving", str(partition.path))
    ]


@pytest.mark.parametrize("options", [[], ["--deep"]])
@pytest.mark.parametrize(
    ("is_running", "indexes", "basis_ms"),
    [(False, (".index",), T0 - MINUTE), (False, (), T0 - DAY), (True, (".index",), T0 - DAY)],
)
def test_a_start_dates_a_segment_without_time_index_by_its_file(logs, is_running, indexes, basis_ms, options):
    logs.running = is_running
    partition = logs.partition("t")
    partition.segment(batch(timestamp=T0 - DAY), mtime=T0 - MINUTE, indexes=indexes)
    partition.segment(batch())
    assert ask("predict", logs.write(), "--now", T0, *options)["next"]["due_at_ms"] == basis_ms + 7 * DAY + 1
