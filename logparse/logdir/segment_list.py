"""A segment, and the segments of a partition."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, get_args, overload

from logparse.logdir.lazy import LazySequence
from logparse.logdir.names import LeftoverState
from logparse.segment.scan import Totals

SegmentState = Literal["active", "closed", LeftoverState]
AgeSource = Literal["index", "records", "mtime", "unknown"]
"""Where a segment's age came from. It is `unknown` if the log cannot be read."""


@dataclass(frozen=True, slots=True)
class Segment:
    """One log file."""

    base_offset: int
    end_offset: int
    """The next segment's base offset. For the last segment, it is the offset that is written next."""
    state: SegmentState
    file: str
    size_bytes: int
    """The data alone, without preallocated space."""
    max_timestamp_ms: int | None
    largest_timestamp_ms: int
    """What retention counts from (LogSegment.largestTimestamp)."""
    age_source: AgeSource
    mtime_ms: int
    allocated_bytes: int
    inode: int
    totals: Totals | None = None
    """After a deep read these cover the whole file. Otherwise they cover the part that had to be read."""

    @property
    def is_live(self) -> bool:
        return self.state in ("active", "closed")


Column = Literal[
    "base_offset", "end_offset", "largest_timestamp_ms", "size_bytes", "allocated_bytes", "mtime_ms", "inode"
]
_COLUMNS: tuple[Column, ...] = get_args(Column)
_WIDTH = len(_COLUMNS)


def plain_segment(numbers: Sequence[int], totals: Totals | None = None) -> Segment:
    """A closed segment that is named as a broker names it, and dated by its index. It has each `Column`."""
    base, end, newest_ms, size, allocated, mtime_ms, inode = numbers
    file = f"{base:020}.log"
    return Segment(
        base, end, "closed", file, size, newest_ms, newest_ms, "index", mtime_ms, allocated, inode, totals
    )


class Segments(LazySequence[Segment]):
    """In the order of offsets. Nearly all are plain, and those at the front are kept as rows of numbers.

    Iterating makes every object, and keeps it. What concerns all partitions should ask for a `column`.
    """

    __slots__ = ("_every", "_rows", "others")

    def __init__(self, others: Iterable[Segment] = (), rows: "array[int] | None" = None) -> None:
        self.others = tuple(others)
        """Those after the plain ones at the front. Any that is active, left over or scanned is among them."""
        self._rows = rows or array("Q")
        self._every = None if rows else self.others

    def column(self, name: Column) -> list[int]:
        return [*self._rows[_COLUMNS.index(name) :: _WIDTH], *map(attrgetter(name), self.others)]

    def only_live(self) -> "Segments":
        live = [segment for segment in self.others if segment.is_live]
        return self if len(live) == len(self.others) else Segments(live, self._rows)

    def next_undated(self, start: int) -> int:
        """The index of the first from `start` on whose age is unknown, or else the length."""
        numbered = enumerate(self.others, len(self._rows) // _WIDTH)
        return next((at for at, s in numbered if at >= start and s.age_source == "unknown"), len(self))

    def __len__(self) -> int:
        return len(self._rows) // _WIDTH + len(self.others)

    def _item(self, index: int) -> Segment:
        if self._every:
            return self._every[index]
        row = self._rows[index * _WIDTH : (index + 1) * _WIDTH]
        return plain_segment(row) if row else self.others[index - len(self)]

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> "Segments": ...
    def __getitem__(self, index: int | slice) -> "Segment | Segments":
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self._item(chosen)
        if chosen.step != 1:
            return Segments(map(self._item, chosen))
        plain = len(self._rows) // _WIDTH
        others = self.others[max(0, chosen.start - plain) : max(0, chosen.stop - plain)]
        part = Segments(others, self._rows[chosen.start * _WIDTH : chosen.stop * _WIDTH])
        if self._every:
            part._every = self._every[chosen.start : chosen.stop]
        return part

    def __iter__(self) -> Iterator[Segment]:
        if self._every is None:
            rows = (self._rows[at : at + _WIDTH] for at in range(0, len(self._rows), _WIDTH))
            self._every = (*map(plain_segment, rows), *self.others)
        return iter(self._every)


def as_segments(segments: Sequence[Segment]) -> Segments:
    return segments if isinstance(segments, Segments) else Segments(segments)
