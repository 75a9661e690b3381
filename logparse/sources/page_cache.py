"""Gives back the page cache that our reading took. A live broker depends on that cache for its speed.

Before a part of a file is read, the kernel is asked which of its pages are not cached. Only those are
released afterwards. Where the kernel will not tell, it reports every page as cached, so none is released.
"""

import mmap
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from logparse.loops.memory import cached_pages

IS_SUPPORTED = sys.platform == "linux"

_BLOCK_BYTES = 16 << 20
_READ_AHEAD_BYTES = 64 << 20  # more than the kernel reads ahead on any usual device
_SCAN_BYTES = 512 << 10  # whoever has read this much is scanning, and needs the kernel to read ahead
_READ_AHEAD_SECONDS = 0.05
_FEW_UNCACHED = 0.05

_Range = tuple[int, int]
"""A position in the file, and a length."""


class BorrowedPages:
    """The pages between the positions `start` and `end` of an open file that we bring into the cache."""

    def __init__(self, descriptor: int, start: int, end: int) -> None:
        self._descriptor, self._start, self._end = descriptor, start, end
        self._uncached: dict[int, list[_Range]] = {}  # by block, as it was before we read near it
        self._blocks_in_use = range(0)
        self._uncached_bytes = 0
        self._bytes_read = 0
        self._read_up_to = start
        self._sequels = range(0)  # where a read begins if it follows the last one

    @property
    def is_mostly_cached(self) -> bool:
        """Of what lies near the reads so far."""
        return self._uncached_bytes <= _FEW_UNCACHED * _BLOCK_BYTES * len(self._uncached)

    def before_reading(self, position: int, length: int, *, is_scan: bool = False) -> None:
        end = position + length
        last_block = min(end + _READ_AHEAD_BYTES, self._end - 1) // _BLOCK_BYTES
        blocks = range(position // _BLOCK_BYTES, last_block + 1)
        if blocks != self._blocks_in_use:
            self._move_to(blocks)
        if not self._uncached_bytes:
            return
        self._read_up_to = max(self._read_up_to, end)
        if self._bytes_read < _SCAN_BYTES:
            if position not in self._sequels:  # reads that jump about are no scan, however many they are
                self._bytes_read = 0
            self._sequels = range(position, end + mmap.PAGESIZE)
            self._bytes_read += _SCAN_BYTES if is_scan else min(max(length, mmap.PAGESIZE), _SCAN_BYTES // 2)
            # A page that is still on its way from the disk cannot be released, so short reads fetch no more.
            is_short = self._bytes_read < _SCAN_BYTES
            self._advise([(0, 0)], os.POSIX_FADV_RANDOM if is_short else os.POSIX_FADV_NORMAL)

    def _move_to(self, blocks: range) -> None:
        for block in self._blocks_in_use:
            if block < blocks.start:
                self._advise(self._uncached[block], os.POSIX_FADV_DONTNEED)
        for block in blocks:
            if block not in self._uncached:
                self._uncached[block] = self._find_uncached(block)
                self._uncached_bytes += sum(length for _, length in self._uncached[block])
        self._blocks_in_use = blocks

    def _find_uncached(self, block: int) -> list[_Range]:
        start = max(block * _BLOCK_BYTES, self._start - self._start % mmap.PAGESIZE)
        length = min((block + 1) * _BLOCK_BYTES, self._end) - start
        if length <= 0:
            return []
        pages = _cached_pages(self._descriptor, start, length)
        ranges, end = [], 0
        while (first := pages.find(0, end)) >= 0:
            end = pages.find(1, first)
            end = len(pages) if end < 0 else end
            ranges.append((start + first * mmap.PAGESIZE, (end - first) * mmap.PAGESIZE))
        return ranges

    def release(self) -> None:
        if not self._uncached_bytes:
            return
        ranges = [found for in_block in self._uncached.values() for found in in_block]
        has_stopped_early = any(self._read_up_to + mmap.PAGESIZE < start + length for start, length in ranges)
        if self._bytes_read >= _SCAN_BYTES and has_stopped_early:
            time.sleep(_READ_AHEAD_SECONDS)  # the kernel may still be reading ahead
        self._advise(ranges, os.POSIX_FADV_DONTNEED)
        self._advise([(0, 0)], os.POSIX_FADV_NORMAL)

    def _advise(self, ranges: Iterable[_Range], advice: int) -> None:
        with suppress(OSError):  # some file systems take no advice
            for position, length in ranges:
                os.posix_fadvise(self._descriptor, position, length, advice)


def _cached_pages(descriptor: int, position: int, length: int) -> bytes:
    """A byte for each page, which is 0 if the page is not cached. It is empty if that is unknown."""
    try:
        with mmap.mmap(descriptor, length, access=mmap.ACCESS_COPY, offset=position) as mapping:
            return cached_pages(mapping)
    except (OSError, ValueError):  # the file has shrunk, or its file system has no mmap
        return b""
