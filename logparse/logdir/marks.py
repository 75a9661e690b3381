"""Short marks that tell, later, whether a broker has run or files on this machine have changed."""

import hashlib
from fnmatch import fnmatchcase

from logparse.logdir import names
from logparse.sources.local import LocalDisk

_DISK = LocalDisk()
_SIGNS_OF_A_RUN = names.LOCK, names.CLEAN_SHUTDOWN, names.HIGH_WATERMARKS, names.META_PROPERTIES
"""A start changes one of the first two at once, or else the third within seconds."""


def run_mark(log_dir: str) -> str:
    """Raises `OSError` if the log dir cannot be read."""
    return _mark(log_dir, [name for name in _DISK.listing(log_dir).files if name in _SIGNS_OF_A_RUN], [])


def files_mark(folder: str, pattern: str) -> str:
    """Of the entries whose names match a glob. A folder that does not exist is like an empty one."""
    try:
        listing = _DISK.listing(folder)
    except FileNotFoundError:
        return _mark(folder, [], [])
    files = [name for name in listing.files if fnmatchcase(name, pattern)]
    others = [name for name in (*listing.folders, *listing.others) if fnmatchcase(name, pattern)]
    return _mark(folder, files, others)


def _mark(folder: str, files: list[str], others: list[str]) -> str:
    """The inodes tell a folder from a copy of it, and from its namesake on another machine."""
    states = ((name, _DISK.stat(f"{folder}/{name}")) for name in sorted(files))
    described = [(name, file.inode, file.size_bytes, file.mtime_ms) for name, file in states]
    return hashlib.sha256(ascii([described, sorted(others)]).encode()).hexdigest()[:10]
