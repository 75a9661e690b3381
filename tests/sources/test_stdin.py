import os
import subprocess
import tempfile

import pytest

from tests.support.archives import tar_of, zip_of
from tests.support.cli import run
from tests.support.encoder import T0
from tests.support.process import COMMAND, in_shell

PACKERS = {"tar": tar_of, "tar.gz": lambda folder, target: tar_of(folder, target, "w:gz"), "zip": zip_of}


@pytest.fixture
def archive(logs, orders, tmp_path):
    return tar_of(logs.path, tmp_path / "archive")


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_on_standard_input(logs, orders, tmp_path, kind):
    data = PACKERS[kind](logs.path, tmp_path / "archive").read_bytes()
    rows = run("predict", "-", "--format", "jsonl", stdin=data).rows
    assert [(row["base_offset"], row["due_at_ms"]) for row in rows] == [(0, T0 + 60_001), (3, T0 + 60_001)]
    [row, *_] = run("ls", "-", "--topic=orders", "--format", "jsonl", stdin=data).rows
    assert row["log_dir"] == "<stdin>"


def test_a_real_pipe_and_a_redirected_file(archive):
    question = "dump", "-", "--topic=orders", "--format=jsonl"
    piped = subprocess.run([*COMMAND, *question], input=archive.read_bytes(), capture_output=True, timeout=60)
    assert (piped.returncode, piped.stdout.count(b'"old"'), piped.stdout.count(b'"new"')) == (0, 3, 2)
    assert in_shell(f"< {archive}", *question).stdout == piped.stdout.decode()


@pytest.mark.parametrize(
    ("args", "data", "message"),
    [
        (["ls", "-"], b"", "standard input is empty"),
        (["ls", "-"], b"Welcome to broker-1\n", "not a tar or zip archive: it begins with b'Welcome"),
        (["ls", "-", "-"], b"", "- is given more than once"),
        (["watch", "-"], b"", "does not change"),
    ],
)
def test_mistakes(args, data, message):
    result = run(*args, stdin=data)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_terminal_is_not_waited_for():
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb"), open(terminal, "rb") as stdin:
        done = subprocess.run([*COMMAND, "ls", "-"], stdin=stdin, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "standard input, which is a terminal" in done.stderr


def test_closed_standard_input():
    done = in_shell("<&-", "ls", "-")
    assert done.returncode == 2
    assert "standard input" in done.stderr


def test_a_pipe_needs_a_temporary_folder(archive, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(archive.with_name("absent")))
        result = run("ls", "-", stdin=archive.read_bytes())
    assert result.exit_code == 2
    assert f"standard input needs temporary space ({archive.with_name('absent')} cannot be" in result.stderr


def test_the_working_directory_never_serves_as_temporary_space(archive, tmp_path, monkeypatch):
    (log_dir := tmp_path / "working").mkdir()
    os.utime(log_dir, (0, 0))
    monkeypatch.chdir(log_dir)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    # This is what `tempfile` has left on a machine whose temporary folders are all read-only.
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", lambda: [os.getcwd()])
    monkeypatch.setattr(tempfile, "tempdir", None)
    result = run("ls", "-", stdin=archive.read_bytes())
    monkeypatch.undo()
    assert (result.exit_code, log_dir.stat().st_mtime) == (2, 0)
