"""`expected_at_ms`, against what recorded brokers then did, and against files whose times are set by hand."""

import gzip
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

import logparse
from logparse.features.plan.timing import find_late_steps
from logparse.rules.timetable import timetables_of
from tests.broker.broker_log import parse_line
from tests.support import FIXTURES
from tests.support.captures import take
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import LogDir, set_mtime

TUTORIAL = FIXTURES / "tutorial"
LOADED = T0 + 250
FIRST = LOADED + 30_000
NOW = FIRST + 130_000


def test_the_recorded_broker_deleted_when_we_said():
    lines = gzip.decompress((TUTORIAL / "broker-deletions.log.gz").read_bytes()).decode().splitlines()
    truth = {
        (e.directory, e.offset): e.at_ms for line in lines for e in parse_line(line) if e.kind == "deletion"
    }
    rows = ask("predict", TUTORIAL / "snapshot.tar.gz", "--broker-config", TUTORIAL / "server.properties")
    said = {
        (f"{r['topic']}-{r['partition']}", r["base_offset"]): r["expected_at_ms"] for r in rows["deletions"]
    }
    errors_ms = [abs(at_ms - truth[key]) for key, at_ms in said.items() if at_ms and key in truth]
    assert len(errors_ms) >= 3
    assert max(errors_ms) < 100


def write(path, due_ms=(NOW + 1000,), settings=""):
    """A broker under ZooKeeper, with a partition for each due time."""
    log_dir = LogDir(path / "logs", kraft=False, written_at=NOW)
    for number, at_ms in enumerate(due_ms):
        log_dir.partition(f"t{number}").segment(batch(value=b"v", timestamp=at_ms - 3_600_001), mtime=LOADED)
    root = log_dir.write()
    (root / ".lock").touch()
    times = {
        ".lock": LOADED - 2000,
        "meta.properties": LOADED + 1500,
        "log-start-offset-checkpoint": FIRST + 120_000,
    }
    for name, at_ms in times.items():
        set_mtime(root / name, at_ms)
    (path / "server.properties").write_text(f"broker.id=1\nlog.retention.ms=3600000\n{settings}")
    return root, "--broker-config", path / "server.properties", "--now", NOW


def expected(*arguments):
    return [row["expected_at_ms"] for row in ask("predict", *arguments)["deletions"]]


def test_each_deletion_gets_the_first_check_after_it_is_due(tmp_path):
    inputs = write(tmp_path, [NOW - 5000, FIRST + 299_000, FIRST + 302_000])
    assert expected(*inputs) == [FIRST + 300_000, FIRST + 300_000, FIRST + 600_000]
    screen = " ".join(run("predict", *inputs).stdout.split())
    assert "in 2m50s" in screen
    assert "dated by a checkpoint and meta.properties" in screen


def test_a_segment_that_falls_due_during_a_check_gets_no_time(tmp_path):
    assert expected(*write(tmp_path, [FIRST + 299_900, FIRST + 300_100])) == [None, None]


def test_a_check_that_deletes_from_very_many_partitions_gets_no_time(tmp_path):
    inputs = write(tmp_path, [NOW + 1000] * 101 + [FIRST + 400_000])
    assert expected(*inputs) == [None] * 101 + [FIRST + 600_000]
    assert expected(*inputs, "--topic", "t0") == [None]


def test_the_cleaner_does_not_follow_the_clock(tmp_path):
    assert expected(*write(tmp_path, settings="log.cleanup.policy=compact,delete")) == [None]


def test_another_interval_would_need_a_restart(tmp_path):
    assert expected(*write(tmp_path), "--set", "log.retention.check.interval.ms=1m") == [None]


def test_a_copy_without_file_times_gives_no_time(tmp_path):
    root, *options = write(tmp_path)
    assert expected(shutil.copytree(root, tmp_path / "copy", copy_function=shutil.copy), *options) == [None]


def test_a_capture_keeps_the_evidence(tmp_path):
    root, *options = write(tmp_path)
    assert expected(take(root, tmp_path / "capture", *options)) == [FIRST + 300_000]


@pytest.mark.parametrize(("removed_after_ms", "check_ms"), [(60_000, FIRST + 300_000), (0, None)])
def test_rewritten_epochs_date_a_check_only_if_files_were_removed_after_them(
    tmp_path, removed_after_ms, check_ms
):
    log_dir = LogDir(tmp_path / "logs", kraft=False, written_at=NOW)
    partition = log_dir.partition("t")
    partition.segment(batch(value=b"v", timestamp=NOW - 604_790_000), base_offset=7, mtime=LOADED)
    root = log_dir.write()
    set_mtime(root / "meta.properties", T0 - 10**9)
    set_mtime(root / "log-start-offset-checkpoint", FIRST + 120_000)
    (root / ".lock").unlink(missing_ok=True)
    (partition.path / "leader-epoch-checkpoint").write_text("0\n1\n0 7\n")
    set_mtime(partition.path / "leader-epoch-checkpoint", FIRST)
    set_mtime(partition.path, FIRST + removed_after_ms)
    assert expected(root, "--now", NOW) == [check_ms]


@pytest.mark.parametrize(
    ("seconds_left", "said"),
    [(200, "free nothing for 3m50s"), (300, "must be run before the check at"), (600, None)],
)
def test_a_plan_races_a_filling_disk_to_the_next_check(tmp_path, seconds_left, said):
    """The check is in 2m50s, and the files go a minute later."""
    root, _, properties, *_ = write(tmp_path)
    inspection = logparse.inspect(root, broker_config=properties, now=NOW)
    steps = [SimpleNamespace(partition=inspection.partitions[0], needs_broker=True, waits_for_check=True)]
    volume = SimpleNamespace(
        log_dirs=[str(root)], bytes_per_second=1, free_bytes=seconds_left, full_at_ms=NOW
    )
    late = list(find_late_steps(steps, [volume], timetables_of(inspection.brokers, inspection.clock), NOW))
    assert [said in finding.message for finding in late] == ([True] if said else [])


@pytest.mark.parametrize(("has_checkpointed", "check_ms"), [(True, FIRST + 300_000), (False, None)])
def test_after_a_crash_the_logs_are_loaded_before_the_registration(tmp_path, has_checkpointed, check_ms):
    log_dir = LogDir(tmp_path / "logs", written_at=LOADED + 160_000)
    records = (
        metadata.broker_fencing(1, fenced=True),
        metadata.broker_start(1),
        metadata.broker_fencing(1, fenced=False),
    )
    log_dir.metadata = [replace(record, timestamp=LOADED + 10_000) for record in records]
    log_dir.partition("t").segment(batch(timestamp=NOW - 604_790_000), mtime=LOADED)
    root = log_dir.write()
    (root / ".lock").touch()
    for name in (".lock", "meta.properties", "log-start-offset-checkpoint"):
        set_mtime(root / name, T0 - 10**9)
    if has_checkpointed:
        set_mtime(root / "log-start-offset-checkpoint", FIRST + 120_000)
    assert expected(root, "--now", NOW) == [check_ms]
