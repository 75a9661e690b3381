"""This machine's file system as a `Source`."""

import copy
import os
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from operator import attrgetter

from logparse.segment.blob import Blob
from logparse.sources import page_cache
from logparse.sources.base import Description, FileFields, FileInfo, Listing, Permissions, Source, VolumeInfo
from logparse.sources.file_blob import FileBlob

_FILE_TIME_TICK_NS = 50_000_000
_CHANGE_FIELDS = attrgetter("st_ino", "st_size", "st_ctime_ns")
_READ_ONLY = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY  # without O_NONBLOCK, a FIFO would wait for a writer


class LocalDisk(Source):
    def __init__(self, statvfs: Callable[[str], os.statvfs_result] = os.statvfs) -> None:
        self.is_snapshot = False
        self.has_payloads = True
        self.findings = ()
        self.releases_cache = False
        self._statvfs = statvfs

    def for_scanning(self) -> "LocalDisk":
        """The same disk, for a question that reads whole logs. It releases the page cache that it takes."""
        disk = copy.copy(self)
        disk.releases_cache = page_cache.IS_SUPPORTED
        return disk

    def listing(self, path: str) -> Listing:
        listing = Listing([], [], [])
        add_file = listing.files.append
        with os.scandir(path) as entries:
            for entry in entries:
                try:
                    if entry.is_file():
                        add_file(entry.name)
                    elif entry.is_dir():
                        listing.folders.append(entry.name)
                    else:
                        listing.others.append(entry.name)
                except OSError:  # a loop of symbolic links
                    listing.others.append(entry.name)
        return listing

    def stat(self, path: str) -> FileInfo:
        return FileInfo(*_measure(os.stat(path)))

    def folder_mtime_ms(self, path: str) -> int | None:
        try:
            return self.stat(path).mtime_ms
        except OSError:
            return None

    def open(self, path: str) -> Blob:
        return FileBlob.open(path, releases_cache=self.releases_cache)

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def identity(self, path: str) -> Hashable:
        status = os.stat(path)
        return status.st_dev, status.st_ino

    def local_path(self, path: str) -> str:
        return path

    def link_target(self, path: str) -> str | None:
        return os.path.realpath(path) if os.path.islink(path) else None

    def ancestors(self, path: str) -> set[Hashable]:
        """Both above the path as it is written, and above the folder that it really leads to."""
        found = set()
        for folder in (path, os.path.realpath(path)):
            while (parent := os.path.dirname(folder)) != folder:
                folder = parent
                with suppress(OSError):
                    found.add(self.identity(folder))
        return found

    def volume(self, path: str) -> VolumeInfo | None:
        """Some network file systems report no size, and a mounted read-only image is always full."""
        try:
            status, device = self._statvfs(path), os.stat(path).st_dev
        except OSError:
            return None
        used_blocks, free_blocks = status.f_blocks - status.f_bfree, status.f_bavail
        is_image = status.f_flag & os.ST_RDONLY and not status.f_bfree
        if is_image or used_blocks + free_blocks <= 0:
            return None
        return VolumeInfo(device, used_blocks * status.f_frsize, free_blocks * status.f_frsize)

    def arrival_delay_ms(self, path: str) -> int:
        """A copy can keep the mtime, but no program can set the ctime."""
        try:
            status = os.stat(path)
        except OSError:
            return 0
        return abs(status.st_ctime_ns - status.st_mtime_ns) // 1_000_000

    def permissions(self, path: str) -> Permissions | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return Permissions(status.st_uid, status.st_gid, status.st_mode)

    def is_locked(self, path: str) -> bool:
        """Linux lists the locks of the processes that this one can see. Other systems do not."""
        try:
            status = os.stat(path)
            with open("/proc/locks", encoding="ascii") as locks:
                listed = locks.read().split()
        except OSError:
            return False
        return f"{os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino}" in listed

    def describe(
        self, folder: str, measured: Sequence[str] = (), read: Sequence[str] = (), length: int = 0
    ) -> Description:
        """There can be a million files, so the folder is looked up only once."""
        try:
            opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            return super().describe(folder, measured, read, length)
        try:
            return Description(_measure_all(opened, measured), self._read_ends(opened, read, length))
        finally:
            os.close(opened)

    def _read_ends(self, folder: int, names: Sequence[str], length: int) -> list[tuple[int, bytes] | None]:
        ends: list[tuple[int, bytes] | None] = []
        for name in names:
            try:
                file = os.open(name, _READ_ONLY, dir_fd=folder)
                try:
                    size = os.lseek(file, 0, os.SEEK_END)
                    if size > length:
                        data = os.pread(file, length, size - length)
                    elif self.releases_cache and size:
                        data = _read_and_release(file, size)
                    else:
                        data = os.pread(file, size, 0)
                finally:
                    os.close(file)
                ends.append((size, data))
            except OSError:
                ends.append(None)
        return ends

    def change_mark(self, paths: Sequence[str]) -> Hashable | None:
        try:
            marks = tuple(map(_CHANGE_FIELDS, map(os.stat, paths)))
        except OSError:
            return None
        # File times are coarse. A second change within the same tick would leave them as they are.
        now_ns = time.time_ns()
        earliest_ns, latest_ns = now_ns - _FILE_TIME_TICK_NS, now_ns + _FILE_TIME_TICK_NS
        return None if any(earliest_ns < ctime_ns < latest_ns for _, _, ctime_ns in marks) else marks


def _measure(status: os.stat_result) -> FileFields:
    return status.st_size, 512 * status.st_blocks, status.st_mtime_ns // 1_000_000, status.st_ino


def _measure_all(folder: int, names: Sequence[str]) -> list[FileFields | None]:
    found: list[FileFields | None] = []
    for name in names:
        try:
            found.append(_measure(os.stat(name, dir_fd=folder)))
        except OSError:
            found.append(None)
    return found


def _read_and_release(file: int, size: int) -> bytes:
    """A small file. A read that refuses to wait shows what is cached, for less than asking about pages."""
    data = bytearray(size)
    try:
        cached_bytes = os.preadv(file, [data], 0, os.RWF_NOWAIT)
    except BlockingIOError:
        cached_bytes = 0
    except OSError:  # this file system has no such read
        with FileBlob(os.dup(file), 0, size, releases_cache=True) as blob:
            return blob.read(0, size)
    if cached_bytes < size:
        data[cached_bytes:] = os.pread(file, size - cached_bytes, cached_bytes)
        os.posix_fadvise(file, cached_bytes, 0, os.POSIX_FADV_DONTNEED)
    return bytes(data)
