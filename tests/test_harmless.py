"""No command changes, creates or locks anything under PATH."""

import fcntl
import os
import sys
import tarfile

import pytest

from logparse.cli import COMMANDS
from tests.support.capped import EVERY_COMMAND, run_once
from tests.support.cli import run
from tests.support.encoder import batch

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_listeners = []
sys.addaudithook(lambda event, args: [listen(event, args) for listen in _listeners])  # cannot be removed


@pytest.fixture
def volume(logs):
    """With much that a broker would repair or remove, and an archive of it all."""
    orders = logs.partition("orders", config={"retention.ms": 1, "cleanup.policy": "compact,delete"})
    orders.segment(batch(2), state="deleted")
    orders.segment(batch(2, key=b"k", codec="gzip"), indexes=())
    orders.segment(batch(2, key=b"k"), tail=batch().encoded[:40])
    logs.partition("gone", state="delete").segment(batch())
    logs.commit("billing", "orders", 0, 3)
    logs.running = False
    with tarfile.open(logs.path.parent / "logs.tgz", "w:gz") as archive:
        archive.add(logs.write(), "logs")
    (logs.path / ".lock").touch()
    return logs.path.parent


def state(root):
    """A file that came and went shows in its folder's times, and a change of mode in ctime."""
    return {
        path: (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, path.is_file() and path.read_bytes())
        for path in (root, *root.rglob("*"))
        if (status := path.lstat())
    }


@pytest.fixture
def attempts(volume):
    """Each try to open something in the volume for writing, or to lock anything."""
    seen = []

    def listen(event, args):
        opens_to_write = event == "open" and args[2] & WRITING and str(volume) in str(args[0])
        if opens_to_write or event in ("fcntl.flock", "fcntl.lockf", "fcntl.fcntl", "os.lockf"):
            seen.append((event, args))

    _listeners.append(listen)
    yield seen
    _listeners.remove(listen)


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "restore"])  # it needs a cluster
@pytest.mark.parametrize("path", [".", "logs/orders-0", "logs/orders-0/00000000000000000004.log", "logs.tgz"])
def test_everything_is_left_as_it_was(volume, attempts, name, path):
    before = state(volume)
    result = run_once(*EVERY_COMMAND[name], volume / path)
    assert (result.exit_code == 2) == ((name, path) == ("watch", "logs.tgz")), result.stderr
    assert state(volume) == before
    assert attempts == []


@pytest.mark.parametrize("name", ["report", "metrics", "repair"])
def test_an_output_file_under_path_is_refused(volume, name):
    before = state(volume)
    assert run(name, volume / "logs", "-o", volume / "logs/orders-0/out").exit_code == 2
    assert state(volume) == before


def test_a_write_or_a_lock_would_be_noticed(volume, attempts):
    with open(volume / "logs/.lock", "a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
    assert [event for event, _ in attempts] == ["open", "fcntl.lockf"]
