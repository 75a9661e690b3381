"""A `Blob` over a file descriptor: a whole file, or a member inside an archive."""

import errno
import mmap
import os
import stat
import weakref
from typing import Self

from logparse.sources.page_cache import BorrowedPages


class FileBlob:
    """`size` bytes of a descriptor, from `start` on. Leaving the `with` block closes the descriptor."""

    __slots__ = ("_borrowed", "_descriptor", "_last_map", "_start", "inode", "size")

    def __init__(
        self, descriptor: int, start: int, size: int, inode: int = 0, *, releases_cache: bool = False
    ) -> None:
        self._borrowed = BorrowedPages(descriptor, start, start + size) if releases_cache else None
        self._last_map: weakref.ref[mmap.mmap] | None = None
        self._descriptor = descriptor
        self._start = start
        self.size = size
        self.inode = inode

    @classmethod
    def open(cls, path: str, *, releases_cache: bool = False) -> Self:
        # Without O_NONBLOCK, opening a FIFO would wait for a writer.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "not a regular file", path)
        return cls(descriptor, 0, status.st_size, status.st_ino, releases_cache=releases_cache)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._borrowed:
            mapping = self._last_map() if self._last_map else None
            if mapping is not None:
                mapping.madvise(mmap.MADV_DONTNEED)  # the kernel keeps a page for as long as it is mapped
            self._borrowed.release()
        os.close(self._descriptor)

    @property
    def has_been_cached(self) -> bool:
        return not self._borrowed or self._borrowed.is_mostly_cached

    def read(self, position: int, length: int) -> bytes:
        length = min(length, self.size - position)
        if length <= 0:
            return b""
        if self._borrowed:
            self._borrowed.before_reading(self._start + position, length)
        return os.pread(self._descriptor, length, self._start + position)

    def map(self, position: int, length: int) -> memoryview:
        """The pages are unmapped when the last view of them is released."""
        lead = (self._start + position) % mmap.ALLOCATIONGRANULARITY
        length = min(length, self.size - position)
        try:
            mapping = mmap.mmap(
                self._descriptor, lead + length, access=mmap.ACCESS_READ, offset=self._start + position - lead
            )
        except (OSError, ValueError):  # the file has shrunk, or its file system has no mmap
            return memoryview(self.read(position, length))
        if self._borrowed:
            self._borrowed.before_reading(self._start + position, length, is_scan=True)
            self._last_map = weakref.ref(mapping)
        mapping.madvise(mmap.MADV_SEQUENTIAL)  # read ahead, and let these pages be evicted first
        return memoryview(mapping)[lead:]

    def notice_truncation(self) -> None:
        self.size = max(0, min(self.size, os.fstat(self._descriptor).st_size - self._start))
