"""The offset index and the time index."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from logparse._kaitai import offset_index, time_index
from logparse.segment.batch import parse
from logparse.segment.blob import Blob
from logparse.segment.salvage import is_zeros

OFFSET_ENTRY_BYTES = 8
TIME_ENTRY_BYTES = 12
_PAGE_ENTRIES = 4096


class OffsetEntry(NamedTuple):
    offset: int
    position: int


class TimeEntry(NamedTuple):
    timestamp_ms: int
    offset: int


def parse_offset_entries(data: bytes | memoryview, base_offset: int) -> list[OffsetEntry]:
    entries = parse(offset_index.OffsetIndex, data).entries
    return [OffsetEntry(base_offset + entry.relative_offset, entry.ofs_batch) for entry in entries]


def parse_time_entries(data: bytes | memoryview, base_offset: int) -> list[TimeEntry]:
    entries = parse(time_index.TimeIndex, data).entries
    return [TimeEntry(entry.timestamp, base_offset + entry.relative_offset) for entry in entries]


_Entry = TypeVar("_Entry", OffsetEntry, TimeEntry)


class _Index(Generic[_Entry]):
    """The real entries of an index file, without its padding; read on demand."""

    entry_bytes: int
    _parse: Callable[[bytes, int], list[_Entry]]

    def __init__(self, blob: Blob, base_offset: int) -> None:
        self._blob = blob
        self._base_offset = base_offset
        self.slots = blob.size // self.entry_bytes
        self._length = self.slots
        if self.slots and self._is_padding(self.slots - 1):
            # Gallop first: touching the middle of a sparse file pulls zero pages into the cache.
            bound = 1
            while bound < self.slots and not self._is_padding(bound):
                bound *= 8
            self._length = bisect_left(range(min(bound, self.slots)), True, key=self._is_padding)

    def _is_padding(self, slot: int) -> bool:
        return is_zeros(self._blob.read(slot * self.entry_bytes, self.entry_bytes))

    def _entries(self, slot: int, count: int) -> list[_Entry]:
        length = count * self.entry_bytes
        return self._parse(
            self._blob.read(slot * self.entry_bytes, length).ljust(length, b"\0"), self._base_offset
        )

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, slot: int) -> _Entry:
        return self._entries(range(self._length)[slot], 1)[0]

    def __iter__(self) -> Iterator[_Entry]:
        for slot in range(0, self._length, _PAGE_ENTRIES):
            yield from self._entries(slot, min(_PAGE_ENTRIES, self._length - slot))

    def raw(self) -> bytes:
        data = self._blob.read(0, self._length * self.entry_bytes)
        return data[: len(data) - len(data) % self.entry_bytes]


class OffsetIndex(_Index[OffsetEntry]):
    entry_bytes = OFFSET_ENTRY_BYTES
    _parse = staticmethod(parse_offset_entries)

    def before(self, offset: int) -> OffsetEntry | None:
        """The last entry whose batch starts at or before `offset`."""
        slot = bisect_right(self, offset, key=lambda entry: entry.offset)
        return self[slot - 1] if slot else None

    def at_position(self, position: int) -> OffsetEntry | None:
        """The last entry at or before `position`."""
        slot = bisect_right(self, position, key=lambda entry: entry.position)
        return self[slot - 1] if slot else None


class TimeIndex(_Index[TimeEntry]):
    entry_bytes = TIME_ENTRY_BYTES
    _parse = staticmethod(parse_time_entries)

    def before(self, timestamp_ms: int) -> TimeEntry | None:
        """The last entry up to which every record is older than `timestamp_ms`."""
        slot = bisect_left(self, timestamp_ms, key=lambda entry: entry.timestamp_ms)
        return self[slot - 1] if slot else None
