"""Tests the guards that are about this machine: its files and its clock."""

import os
import time
from pathlib import Path

from logparse.advice.guards import Before, LocalGuard, Stopped, Unchanged, Unused
from logparse.logdir.marks import files_mark, run_mark
from logparse.logdir.names import LOCK
from logparse.sources.local import LocalDisk
from logparse.units import format_instant


def why_false(guard: LocalGuard) -> str | None:
    """A sentence, or None if the guard holds."""
    try:
        return _why_false(guard)
    except OSError as error:
        return f"{error.filename or 'A file'} cannot be read: {error.strerror}."


def _why_false(guard: LocalGuard) -> str | None:
    match guard:
        case Stopped(log_dir, _) if _is_held(f"{log_dir}/{LOCK}"):
            return f"The broker of {log_dir} is running."
        case Stopped(log_dir, mark) if run_mark(log_dir) != mark:
            return f"The broker of {log_dir} has run since it was read, or this is another machine."
        case Unchanged(folder, pattern, mark) if files_mark(folder, pattern) != mark:
            return f"{folder}/{pattern} has changed since it was read, or this command has run already."
        case Unused(path) if os.path.islink(path) or (os.path.exists(path) and not _is_empty_file(path)):
            return f"{path} exists, and may hold the only copy of some records. Move it away first."
        case Before(time_ms) if 1000 * time.time() > time_ms:
            return f"The stated loss held until {format_instant(time_ms)}. More records are old enough now."
    return None


def _is_held(lock: str) -> bool:
    """The list of locks leaves out those of other containers, so this also asks, without locking."""
    try:
        with Path(lock).open("rb") as file:
            os.lockf(file.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError) as error:
        if error.filename:  # it could not be opened
            raise
        return True
    return LocalDisk().is_locked(lock)


def _is_empty_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.getsize(path)
