"""Printed commands that act on files, pasted into bash after the files have changed."""

import fcntl
import os
import shutil
import stat
import subprocess

import pytest

from logparse.advice.actions import SaveRecords
from logparse.advice.shell import command_line
from tests.support.cli import ask
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR


def paste(command, **options):
    return subprocess.run([shutil.which("bash"), "-c", command], capture_output=True, text=True, **options)


@pytest.fixture
def removal(logs):
    logs.running = False
    partition = logs.partition("t", config={"cleanup.policy": "delete"})
    for _ in range(2):
        partition.segment(batch(10, timestamp=T0 - HOUR, value=bytes(1000)))
    [row] = ask("plan", logs.write(), "--now", T0 + HOUR, "--free", 1, "--stopped")["commands"]
    return row["advice"]


def logs_left(logs):
    return sorted(int(file.stem) for file in logs.path.glob("t-0/*.log"))


def test_a_removal_runs_once(logs, removal):
    assert (paste(removal["check"]).returncode, logs_left(logs)) == (0, [0, 10])
    assert (paste(removal["command"]).returncode, logs_left(logs)) == (0, [10])
    assert "this command has run already" in paste(removal["command"]).stderr


def test_nothing_is_removed_under_a_running_broker(logs, removal):
    with open(logs.path / ".lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "is running" in paste(removal["command"]).stderr
    assert logs_left(logs) == [0, 10]


@pytest.mark.parametrize(
    ("file", "reason"),
    [("replication-offset-checkpoint", "has run since"), (f"t-0/{10:020}.log", "has changed")],
)
def test_nothing_is_removed_after_a_write(logs, removal, file, reason):
    os.utime(logs.path / file)
    done = paste(removal["command"])
    assert (done.returncode, reason in done.stderr, logs_left(logs)) == (1, True, [0, 10])


def test_nothing_is_removed_where_segments_is_not_installed(logs, removal, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in ("ls", "grep", "awk", "xargs", "rm"):
        (tools / name).symlink_to(shutil.which(name))
    assert (paste(removal["command"], env={"PATH": str(tools)}).returncode, logs_left(logs)) == (127, [0, 10])


def test_saved_records_are_private_and_are_never_overwritten(logs, removal, tmp_path):
    saved = tmp_path / "saved.jsonl"

    def save(path, from_offset):
        return paste(command_line(SaveRecords(str(path), "t", 0, from_offset, str(saved))), umask=0o022)

    assert save(tmp_path / "not-mounted", 0).returncode == 2
    assert save(logs.path, 0).returncode == 0
    assert "may hold the only copy" in save(logs.path, 15).stderr
    assert (len(saved.read_text().splitlines()), stat.S_IMODE(saved.stat().st_mode)) == (20, 0o600)
