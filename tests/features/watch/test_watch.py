"""`segments watch` on a pretended clock, while the test plays the broker."""

import shutil
import time

import pytest

from tests.support.cli import run
from tests.support.encoder import T0, batch, batch_of, remote_log
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, set_mtime, write_file
from tests.support.tiered import Tiered

PERIOD, DELAY = 20 * SECOND, 5 * SECOND


@pytest.fixture
def watch(logs, tmp_path, monkeypatch):
    """Runs it from T0, with a poll each second. `script` maps a second to what precedes its poll."""
    properties = tmp_path / "server.properties"
    properties.write_text(f"log.retention.check.interval.ms={PERIOD}\nlog.segment.delete.delay.ms={DELAY}\n")

    def play(script, seconds, output="jsonl"):
        elapsed = 0

        def sleep(_):
            nonlocal elapsed
            elapsed += 1
            script.get(elapsed, lambda: None)()

        logs.write()
        with monkeypatch.context() as patch:
            patch.setattr(time, "sleep", sleep)
            patch.setattr(time, "time_ns", lambda: (T0 + elapsed * SECOND) * 1_000_000)
            result = run(
                "watch", logs.path, "--broker-config", properties, "--for", f"{seconds}s", "--format", output
            )
        assert result.exit_code == 0, result.stderr
        return result.rows if output == "jsonl" else result.stdout

    return play


def due_at(logs, *seconds, config=None):
    """A segment that falls due at each of these seconds, and an active one that stays."""
    partition = logs.partition("events", config={"retention.ms": MINUTE} | (config or {}))
    for second in seconds:
        partition.segment(batch(timestamp=T0 + second * SECOND - MINUTE - 1))
    partition.segment(batch(timestamp=T0 + DAY))
    return partition


def files_of(segment):
    return list(segment.directory.glob(f"{segment.base_offset:020}.*"))


def rename(segment):
    return lambda: [file.rename(f"{file}.deleted") for file in files_of(segment)]


def remove(segment):
    return lambda: [file.unlink() for file in files_of(segment)]


def roll(partition):
    return lambda: partition.segment(batch(timestamp=T0 + DAY)).write(is_open=True)


def story(rows):
    return [(row["event"], row["base_offset"], row["outcome"]) for row in rows[:-1]]


def window(row):
    return (row["due_at_ms"] - T0) / SECOND, (row["latest_at_ms"] - T0) / SECOND


def tally(hits=0, misses=0, unforeseen=0):
    return {"event": "tally", "hits": hits, "misses": misses, "unforeseen": unforeseen}


def test_a_roll_a_deletion_and_a_removal_are_each_reported_once(logs, watch):
    partition = due_at(logs, 3)
    first = partition.segments[0]
    rows = watch({2: roll(partition), 10: rename(first), 15: remove(first)}, 18)
    assert story(rows) == [("roll", 2, None), ("deleted", 0, "hit"), ("removed", 0, "hit")]
    assert (window(rows[1]), window(rows[2])) == ((3, 23), (14, 15))
    assert (rows[1]["observed_after_ms"], rows[1]["observed_at_ms"]) == (T0 + 9 * SECOND, T0 + 10 * SECOND)
    assert rows[-1] == tally(hits=1)


def test_a_segment_that_vanishes_between_two_polls_was_deleted_and_removed(logs, watch):
    first = due_at(logs, 1, config={"file.delete.delay.ms": 0}).segments[0]
    assert story(watch({3: remove(first)}, 4)) == [("deleted", 0, "hit"), ("removed", 0, "hit")]


def test_the_first_deletion_narrows_later_windows(logs, watch):
    first, second, _ = due_at(logs, 3, 37).segments
    rows = watch({10: rename(first), 50: rename(second)}, 51)
    assert [window(row) for row in rows[:-1]] == [(3, 23), (49, 50)]
    assert rows[-1] == tally(hits=2)


def test_a_window_stays_wide_when_a_check_may_come_just_too_early(logs, watch):
    first, second, _ = due_at(logs, 3, 30).segments
    rows = watch({10: rename(first), 50: rename(second)}, 51)
    assert (window(rows[1]), rows[1]["outcome"]) == ((30, 50), "hit")


def test_the_cleaners_deletions_narrow_nothing(logs, watch):
    first, second, _ = due_at(logs, 3, 37, config={"cleanup.policy": "compact,delete"}).segments
    rows = watch({10: rename(first), 40: rename(second)}, 41)
    assert [window(row) for row in rows[:-1]] == [(3, 18), (37, 52)]


def test_a_restart_forgets_the_phase(logs, watch):
    first, second, _ = due_at(logs, 3, 37).segments
    script = {
        10: rename(first),
        20: lambda: set_mtime(logs.path / ".lock", T0 + 20 * SECOND),
        42: rename(second),
    }
    rows = watch(script, 43)
    assert (window(rows[1]), rows[1]["outcome"]) == ((37, 57), "hit")


def test_nothing_is_overdue_while_the_broker_is_stopped(logs, watch):
    first, marker = due_at(logs, 3).segments[0], logs.path / ".kafka_cleanshutdown"
    rows = watch({2: lambda: write_file(marker, "", T0), 40: marker.unlink, 45: rename(first)}, 46)
    assert story(rows) == [("deleted", 0, "hit")]


def test_an_early_deletion_is_a_miss(logs, watch):
    rows = watch({2: rename(due_at(logs, 30).segments[0])}, 3)
    assert (story(rows), rows[-1]) == ([("deleted", 0, "miss")], tally(misses=1))


def test_a_late_deletion_is_one_miss(logs, watch):
    rows = watch({30: rename(due_at(logs, 3).segments[0])}, 31)
    assert (story(rows), rows[-1]) == ([("overdue", 0, "miss"), ("deleted", 0, None)], tally(misses=1))


def test_a_deletion_that_a_write_brought_on_is_no_miss(logs, watch):
    partition = due_at(logs, 600, config={"retention.bytes": 2 * batch().size})
    rows = watch({2: lambda: (roll(partition)(), rename(partition.segments[0])())}, 3)
    assert rows[-1] == tally(unforeseen=1)


def test_a_segment_that_the_cleaner_replaces_is_not_a_deletion(logs, watch):
    first, second, _ = due_at(logs, 1, 1, config={"cleanup.policy": "compact"}).segments
    rows = watch({2: lambda: (rename(first)(), rename(second)(), first.write())}, 3)
    assert (story(rows), rows[-1]) == ([("compacted", 0, None), ("compacted", 1, None)], tally())


def test_a_deleted_topic_is_no_miss(logs, watch):
    partition = due_at(logs, 3)
    assert watch({2: lambda: shutil.rmtree(partition.path)}, 30) == [tally()]


def test_ctrl_c_ends_it_with_the_tally(logs, watch):
    def interrupt():
        raise KeyboardInterrupt

    assert watch({4: rename(due_at(logs, 3).segments[0]), 5: interrupt}, 600)[-1] == tally(hits=1)


def test_in_a_pipe_the_table_has_one_countdown_and_a_line_for_each_event(logs, watch):
    text = watch({10: rename(due_at(logs, 3).segments[0])}, 11, output="table")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[1].startswith("3s 22:13:23-22:13:43 events-0 0 ")
    assert lines[-2:] == [
        "22:13:30 deleted events-0 0 predicted 22:13:23-22:13:43 hit",
        "Deletions: 1 hit, 0 misses.",
    ]


@pytest.mark.parametrize("option", [("--now", T0), ("--set", "retention.ms=1"), ("--deep",)])
def test_it_refuses_to_pretend(logs, option):
    result = run("watch", logs.write(), *option)
    assert result.exit_code == 2
    assert "real clock" in result.stderr


def test_it_refuses_an_archive(logs, tmp_path):
    result = run("watch", shutil.make_archive(tmp_path / "copy", "tar", logs.write()))
    assert result.exit_code == 2
    assert "an archive does not change" in result.stderr


@pytest.mark.parametrize(("second", "outcome"), [(3, "miss"), (50, "hit")])
def test_a_local_copy_may_go_late_but_not_early(logs, watch, tmp_path, second, outcome):
    with (tmp_path / "server.properties").open("a") as properties:
        properties.write("remote.log.storage.system.enable=true\n")
    partition = due_at(logs, 10, config={"remote.storage.enable": "true"})
    rows = watch({second: rename(partition.segments[0])}, 55)
    assert story(rows) == [("deleted", 0, outcome)]


@pytest.fixture
def tiered(logs):
    """Offsets 0 to 9 are only in remote storage, and fall due in the second second. Checks are 30 s apart."""
    tiered = Tiered(logs.path)
    logs.partitions, logs.metadata = tiered.logs.partitions, tiered.logs.metadata
    tiered.upload(0, T0 + 2 * SECOND - HOUR - 1)
    tiered.local(10)
    return tiered


def delete_remotely(tiered):
    def delete():
        tiered.metadata.append(batch_of(remote_log.update("t", "upload 1", remote_log.DELETE_STARTED, at=T0)))
        tiered.metadata.write(mtime=T0 + 1)

    return delete


@pytest.mark.parametrize(
    ("second", "expected"),
    [(20, [("remote-deleted", "hit")]), (40, [("remote-overdue", "miss"), ("remote-deleted", None)])],
)
def test_a_remote_deletion_is_held_against_its_window(watch, tiered, second, expected):
    *events, _ = watch({second: delete_remotely(tiered)}, second + 1)
    assert [(event["event"], event["outcome"]) for event in events] == expected
    assert {(e["base_offset"], e["due_at_ms"], e["latest_at_ms"]) for e in events} == {
        (0, T0 + 2 * SECOND, T0 + 32 * SECOND)
    }


def test_the_countdown_begins_with_a_remote_deletion(watch, tiered):
    first = watch({}, 1, "table").splitlines()[1].split()
    assert (first[0], first[2:4], first[-2:]) == ("2s", ["t-0", "0"], ["remote", "retention.ms"])
