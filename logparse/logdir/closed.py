"""Reads closed segments from the ends of their time indexes. There can be a million."""

import struct
from collections.abc import Sequence
from itertools import chain, takewhile

from logparse.logdir.folder import Folder
from logparse.logdir.segment_list import PlainRows

_TIME_ENTRY = struct.Struct(">qi")


def is_plausible(timestamp_ms: int, relative_offset: int, offset_count: int) -> bool:
    """Whether this could be the last time index entry of a segment that spans so many offsets."""
    return timestamp_ms > 0 and 0 <= relative_offset < offset_count


def read_plain(folder: Folder, logs: list[str], bases: list[int]) -> list[tuple[int, ...] | None]:
    """The numbers of each `plain_segment`, and None for any other. `bases` also has the end of the last."""
    files, ends = folder.describe(logs, [log[:-3] + "timeindex" for log in logs], _TIME_ENTRY.size)
    rows: list[tuple[int, ...] | None] = []
    for log, base, end, file, index in zip(logs, bases, bases[1:], files, ends, strict=False):
        row = None
        if file and index and not index[0] % _TIME_ENTRY.size and len(index[1]) == _TIME_ENTRY.size:
            newest_ms, relative_offset = _TIME_ENTRY.unpack(index[1])
            if is_plausible(newest_ms, relative_offset, end - base) and len(log) == 24 and log.isascii():
                row = base, end, newest_ms, *file
        rows.append(row)
    return rows


def pack_front(rows: Sequence[tuple[int, ...] | None]) -> PlainRows:
    """The rows before the first that is missing."""
    try:
        return PlainRows([*chain.from_iterable(filter(None, takewhile(bool, rows)))])
    except OverflowError:  # a file from before 1970, or an offset that no broker could reach
        return PlainRows()
