"""Copies of a broker that ran on meanwhile, beside the same files after a power cut."""

import os
import subprocess
import time
from dataclasses import replace

import pytest

from tests.support.captures import take
from tests.support.cli import ask
from tests.support.damage import set_checkpoint
from tests.support.encoder import batch
from tests.support.logdir import HOUR, MINUTE, SECOND, LogDir, set_mtime, write_file

WATERMARKS = "replication-offset-checkpoint"
LOSS = {"checkpoint-ahead", "group-at-risk"}


def now_ms():
    return time.time_ns() // 1_000_000


def alarms(path):
    findings = ask("summary", path, "--disk-size", "1TiB")["findings"]
    return {finding["code"] for finding in findings if finding["severity"] != "info"}


def overtaken(path, at_ms, committed_ms):
    """The log ends at 5, and both the checkpoint and a group are at 6."""
    logs = LogDir(path / "logs", kraft=False, written_at=at_ms)
    partition = logs.partition("t")
    partition.segment(batch(5, timestamp=at_ms))
    logs.partition("idle").segment(batch(5, timestamp=at_ms - HOUR))
    logs.commit("g", "t", 0, 6, timestamp=committed_ms)
    logs.write()
    set_checkpoint(partition.path, WATERMARKS, 6)
    set_mtime(logs.path / WATERMARKS, at_ms)
    return logs.path


def tar(log_dir):
    archive = log_dir.with_suffix(".tar")
    subprocess.run(["tar", "-C", log_dir.parent, "-Scf", archive, log_dir.name], check=True)
    return archive


def cp(option):
    def copy(log_dir):
        subprocess.run(["cp", option, log_dir, log_dir.with_name("copy")], check=True)
        return log_dir.with_name("copy")

    return copy


@pytest.mark.parametrize("copy", [tar, cp("-a"), lambda log_dir: take(tar(log_dir), log_dir.with_name("c"))])
@pytest.mark.parametrize(("later_ms", "expected"), [(20 * SECOND, set()), (-SECOND, LOSS)])
def test_what_was_written_after_the_copy_began_is_no_loss(tmp_path, copy, later_ms, expected):
    began_ms = (now_ms() - 2 * MINUTE) // SECOND * SECOND
    log_dir = overtaken(tmp_path, began_ms - 2 * SECOND, began_ms + later_ms)
    set_mtime(log_dir / WATERMARKS, began_ms + later_ms)
    set_mtime(log_dir, began_ms)
    assert alarms(copy(log_dir)) == expected


@pytest.mark.parametrize(("packed_after_ms", "is_loss"), [(SECOND, False), (MINUTE, True)])
def test_within_one_second_the_time_of_the_archive_tells(tmp_path, packed_after_ms, is_loss):
    at_ms = now_ms() - 2 * MINUTE
    set_mtime(archive := tar(overtaken(tmp_path, at_ms, at_ms)), at_ms + packed_after_ms)
    assert ("checkpoint-ahead" in alarms(archive)) == is_loss


def test_a_log_that_was_cut_after_the_checkpoint_is_a_loss_in_any_copy(tmp_path):
    log_dir = overtaken(tmp_path, now_ms() - 3 * SECOND, now_ms() - MINUTE)
    os.utime(log_dir / "t-0" / f"{0:020}.log")
    assert alarms(tar(log_dir)) == LOSS


@pytest.mark.parametrize(("idle_ms", "expected"), [(SECOND, set()), (MINUTE, LOSS)])
def test_without_file_times_the_records_show_that_the_broker_ran(tmp_path, idle_ms, expected):
    at_ms = now_ms() - idle_ms
    copy = cp("-r")(overtaken(tmp_path, at_ms, at_ms + 10 * SECOND))
    set_mtime(copy / WATERMARKS, now_ms() + SECOND)
    assert alarms(copy) == expected


@pytest.mark.parametrize(("age_ms", "expected"), [(0, set()), (HOUR, LOSS | {"broker-silent"})])
def test_on_its_own_disk_a_folder_is_older_than_its_last_write(tmp_path, monkeypatch, age_ms, expected):
    """No test can set a ctime. After `cp -r`, as on a broker's own disk, it equals the mtime."""
    monkeypatch.setattr("logparse.sources.local.LocalDisk.arrival_delay_ms", lambda *_: 0)
    at_ms = now_ms() - 2 * MINUTE
    log_dir = overtaken(tmp_path, at_ms, at_ms + SECOND)
    set_mtime(log_dir / WATERMARKS, at_ms + SECOND)
    set_mtime(log_dir / "t-0" / "partition.metadata", at_ms - age_ms)
    set_mtime(log_dir / "meta.properties", at_ms - age_ms - 2 * SECOND)
    assert alarms(log_dir) == expected


def aging(path, at_ms, config, ages_in_minutes=(63, 62, 1)):
    logs = LogDir(path / "logs", written_at=at_ms)
    partition = logs.partition("t", leader_epochs=[(0, 0)], config=config)
    for age in ages_in_minutes:
        partition.segment(batch(5, timestamp=at_ms - age * MINUTE))
    logs.metadata = [replace(record, timestamp=at_ms) for record in logs.metadata]
    logs.write()
    return partition.path


@pytest.mark.parametrize(
    ("gone", "code"), [("*", "segment-gap"), ("log", "logs-left-out"), ("timeindex", "missing-time-index")]
)
@pytest.mark.parametrize(
    ("config", "began_before_ms", "is_told"),
    [
        ({"retention.ms": HOUR}, 20 * SECOND, False),
        ({"retention.bytes": 200}, 20 * SECOND, False),
        ({"retention.ms": 2 * HOUR, "retention.bytes": 9000}, 20 * SECOND, True),
        ({"retention.ms": HOUR}, 0, True),
    ],
)
def test_files_that_retention_took_under_a_copy(tmp_path, gone, code, config, began_before_ms, is_told):
    at_ms = now_ms() - 2 * MINUTE
    folder = aging(tmp_path, at_ms, config)
    for file in folder.glob(f"{0:020}.{gone}"):
        file.unlink()
    set_mtime(folder.parent, at_ms - began_before_ms)
    found = alarms(tar(folder.parent)) - {"expired-data-held"}  # nothing dates a missing log
    assert code in found if is_told else not found


@pytest.mark.parametrize(("began_before_ms", "expected"), [(20 * SECOND, set()), (0, {"start-truncates"})])
def test_a_log_start_that_has_passed_the_copied_log(tmp_path, began_before_ms, expected):
    at_ms = now_ms() - 2 * MINUTE
    log_dir = aging(tmp_path, at_ms, {}, [1]).parent
    write_file(log_dir / "log-start-offset-checkpoint", "0\n1\nt 0 25\n", at_ms)
    set_mtime(log_dir, at_ms - began_before_ms)
    assert alarms(tar(log_dir)) == expected
