"""A segment, and the segments of a partition."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import chain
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

    def __reduce__(self) -> tuple[type["Segment"], tuple[object, ...]]:
        """Several times as fast as what a dataclass does by itself."""
        return Segment, _FIELDS(self)


_FIELDS = attrgetter(*(field.name for field in fields(Segment)))


Column = Literal[
    "base_offset", "end_offset", "largest_timestamp_ms", "size_bytes", "allocated_bytes", "mtime_ms", "inode"
]
_COLUMNS: tuple[Column, ...] = get_args(Column)
_WIDTH = len(_COLUMNS)


def _log_name(base_offset: int) -> str:
    return str(base_offset).zfill(20) + ".log"


def plain_segment(numbers: Sequence[int], totals: Totals | None = None) -> Segment:
    """A closed segment that is named as a broker names it, and dated by its index. It has each `Column`."""
    base, end, newest_ms, size, allocated, mtime_ms, inode = numbers
    file = _log_name(base)
    return Segment(
        base, end, "closed", file, size, newest_ms, newest_ms, "index", mtime_ms, allocated, inode, totals
    )


class PlainRows:
    """The numbers of plain segments, one after the other."""

    __slots__ = ("_made", "_numbers")

    def __init__(self, numbers: Sequence[int] = ()) -> None:
        """Raises `OverflowError` for a number that is negative or needs more than 64 bits."""
        self._numbers = array("Q", numbers)
        self._made: list[Segment] = []

    def __len__(self) -> int:
        return len(self._numbers) // _WIDTH

    def column(self, name: Column, rows: range) -> list[int]:
        first = rows.start * _WIDTH + _COLUMNS.index(name)
        return self._numbers[first : rows.stop * _WIDTH : _WIDTH].tolist()

    def number(self, name: Column, row: int) -> int:
        return self._numbers[row * _WIDTH + _COLUMNS.index(name)]

    def segment(self, row: int) -> Segment:
        return (
            self._made[row] if self._made else plain_segment(self._numbers[row * _WIDTH : (row + 1) * _WIDTH])
        )

    def every_segment(self) -> list[Segment]:
        """They are kept, because what goes through them once will usually do so again."""
        self._made = self._made or [*map(self.segment, range(len(self)))]
        return self._made


_NO_ROWS = PlainRows()


class Segments(LazySequence[Segment]):
    """In the order of offsets. Nearly all are plain, and those at the front are kept as rows of numbers.

    Iterating makes every object of the partition. What concerns all partitions should ask for a `column`.
    """

    __slots__ = ("_length", "_plain", "_rows", "others")

    def __init__(
        self, others: Iterable[Segment] = (), plain: PlainRows = _NO_ROWS, rows: range | None = None
    ) -> None:
        self.others = tuple(others)
        """Those after the plain ones at the front. Any that is active, left over or scanned is among them."""
        self._plain = plain
        self._rows = range(len(plain)) if rows is None else rows
        self._length = len(self._rows) + len(self.others)

    def column(self, name: Column) -> list[int]:
        numbers = self._plain.column(name, self._rows)
        for segment in self.others:
            numbers.append(getattr(segment, name))
        return numbers

    def number(self, name: Column, index: int) -> int:
        """One number of a `column`."""
        if index < len(self._rows):
            return self._plain.number(name, self._rows[index])
        number: int = getattr(self.others[index - self._length], name)
        return number

    def files(self) -> list[str]:
        bases = self._plain.column("base_offset", self._rows)
        return [*map(_log_name, bases), *(segment.file for segment in self.others)]

    @property
    def are_all_scanned(self) -> bool:
        return not self._rows and all(segment.totals for segment in self.others)

    def only_live(self) -> "Segments":
        for segment in self.others:
            if not segment.is_live:
                return Segments([each for each in self.others if each.is_live], self._plain, self._rows)
        return self

    def next_undated(self, start: int) -> int:
        """The index of the first from `start` on whose age is unknown, or else the length."""
        for index, segment in enumerate(self.others, len(self._rows)):
            if index >= start and segment.age_source == "unknown":
                return index
        return self._length

    def __len__(self) -> int:
        return self._length

    def _item(self, index: int) -> Segment:
        if index < len(self._rows):
            return self._plain.segment(self._rows[index])
        return self.others[index - self._length]

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> "Segments": ...
    def __getitem__(self, index: int | slice) -> "Segment | Segments":
        if index == -1 and self.others:  # the active segment, which is asked for far more than any other
            return self.others[-1]
        chosen = range(self._length)[index]
        if isinstance(chosen, int):
            return self._item(chosen)
        if chosen.step != 1 or not chosen:
            return Segments(map(self._item, chosen))
        plain = len(self._rows)
        others = self.others[max(0, chosen.start - plain) : max(0, chosen.stop - plain)]
        return Segments(others, self._plain, self._rows[chosen.start : chosen.stop])

    def __iter__(self) -> Iterator[Segment]:
        if not self._rows:
            return iter(self.others)
        return chain(self._plain.every_segment()[self._rows.start : self._rows.stop], self.others)


def as_segments(segments: Sequence[Segment]) -> Segments:
    return segments if isinstance(segments, Segments) else Segments(segments)
