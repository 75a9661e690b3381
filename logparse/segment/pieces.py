"""Cuts one large log into pieces that can be scanned at the same time.

Each piece is scanned on a guess at how the pieces before it will end. `scan.py` checks that guess.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from logparse.segment.batch import Batch
from logparse.segment.blob import KnowsCache
from logparse.segment.index import OFFSET_ENTRY_BYTES, TIME_ENTRY_BYTES
from logparse.segment.runs import Window
from logparse.segment.salvage import iter_candidates
from logparse.segment.walk import Walk

PIECE_BYTES = 8 << 20
MOST_JOBS = 4  # more would only wait for memory, and each keeps a piece mapped
_MOST_CANDIDATES = 64
_OFFSET_BYTES = 8  # after a gap in the offsets, a scan looks at the offset of the next batch


class Piece(NamedTuple):
    window: Window
    offset_index: memoryview
    """The entries from the start of the piece to the end of the log."""
    time_index: memoryview


def iter_pieces(walk: Walk, offset_index: memoryview, time_index: memoryview, jobs: int) -> Iterator[Piece]:
    """In order, from the walk's position on. It may end anywhere, and does not move the walk."""
    blob, position, next_offset = walk.blob, walk.position, walk.next_offset
    piece_bytes = PIECE_BYTES * MOST_JOBS // jobs  # fewer jobs can have larger pieces in the same memory
    while isinstance(blob, KnowsCache) and position + piece_bytes < blob.size:
        last = _batch_near(walk, position + piece_bytes)
        if not last or not next_offset <= last.last_offset < walk.end_offset:
            return
        end = last.position + last.size_bytes
        data = blob.map(position, end - position + _OFFSET_BYTES)
        if not blob.has_been_cached:  # a disk is fastest when it is read from one place
            return
        yield Piece(
            walk.window_of(data)._replace(position=position, next_offset=next_offset),
            _entries_from(offset_index, OFFSET_ENTRY_BYTES, position),
            _entries_from(time_index, TIME_ENTRY_BYTES, next_offset - walk.base_offset),
        )
        position, next_offset = end, last.last_offset + 1


def _batch_near(walk: Walk, position: int) -> Batch | None:
    """It looks for small batches first, because a false header costs a CRC of all that it claims."""
    for reach in 4 << 10, 128 << 10, PIECE_BYTES:
        candidates = iter_candidates(walk.blob, position, min(walk.blob.size, position + reach))
        if found := next(filter(None, map(walk.sound_batch, islice(candidates, _MOST_CANDIDATES))), None):
            return found
    return None


def _entries_from(index: memoryview, entry_bytes: int, least: int) -> memoryview:
    """An entry of either index ends in four bytes that rise: a position, or a relative offset."""
    ends = range(entry_bytes, len(index) + 1, entry_bytes)
    slot = bisect_left(ends, least, key=lambda end: int.from_bytes(index[end - 4 : end]))
    return index[slot * entry_bytes :]
