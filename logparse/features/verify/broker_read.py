"""Reads a segment as a loading broker does: by its lengths and its index, checking no CRC."""

from collections.abc import Iterator
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.segment.batch import CONTROL, FRAME_BYTES, HEADER_BYTES
from logparse.segment.blob import Blob
from logparse.segment.crc32c import crc32c
from logparse.segment.header import CHECKED, UNCHECKED
from logparse.segment.index import OFFSET_ENTRY_BYTES, OffsetEntry

_UP_TO_MAGIC_BYTES = 17
_LEAST_LENGTH = 14
_WARM_ENTRIES = 1024


class Header(NamedTuple):
    position: int
    size_bytes: int
    magic: int
    base_offset: int
    last_offset: int
    max_timestamp_ms: int
    is_control: bool


def iter_headers(blob: Blob, position: int, end: int) -> Iterator[Header]:
    """FileLogInputStream.nextBatch: a length that is too great ends the log, one too small is an error."""
    if position < 0:
        raise FormatError(f"an index entry that points to byte {position}")
    while position < end - _UP_TO_MAGIC_BYTES:
        data = blob.read(position, HEADER_BYTES).ljust(HEADER_BYTES, b"\0")
        offset, length, _, magic, _ = UNCHECKED.unpack_from(data)
        attributes, delta, _, timestamp_ms, *_ = CHECKED.unpack_from(data, UNCHECKED.size)
        if length < _LEAST_LENGTH:
            raise FormatError(f"a batch length of {length} at byte {position}")
        if position + (size_bytes := FRAME_BYTES + length) > end:
            return
        if magic < 2:
            attributes, delta, timestamp_ms = 0, 0, int.from_bytes(data[18:26], signed=True) if magic else -1
        yield Header(
            position, size_bytes, magic, offset, offset + delta, timestamp_ms, bool(attributes & CONTROL)
        )
        position += size_bytes


def has_only_a_strange_magic(blob: Blob, position: int, size_bytes: int) -> bool:
    """The CRC does not cover the magic byte, and a broker takes any above 2 for 2."""
    if size_bytes < HEADER_BYTES or len(data := blob.read(position, size_bytes)) < size_bytes:
        return False
    _, length, _, magic, crc = UNCHECKED.unpack_from(data)
    is_framed = magic > 2 and FRAME_BYTES + length == size_bytes
    return bool(is_framed and crc32c(memoryview(data)[UNCHECKED.size :]) == crc)


class TrustedIndex:
    """An offset index with every slot taken at face value, padding too (AbstractIndex)."""

    def __init__(self, blob: Blob, base_offset: int) -> None:
        self._blob, self._base_offset = blob, base_offset
        self._last = blob.size // OFFSET_ENTRY_BYTES - 1

    def _entry(self, slot: int) -> OffsetEntry:
        data = self._blob.read(slot * OFFSET_ENTRY_BYTES, OFFSET_ENTRY_BYTES)
        relative, position = (int.from_bytes(half, signed=True) for half in (data[:4], data[4:]))
        return OffsetEntry(self._base_offset + relative, position)

    @property
    def last_offset(self) -> int:
        return self._entry(self._last).offset if self._last >= 0 else self._base_offset

    def position_for(self, offset: int) -> int:
        """This is Kafka's own search. If the entries are out of order, any other would end elsewhere."""
        if self._last < 0:
            return 0
        warm = max(0, self._last - _WARM_ENTRIES)
        low, high = (warm, self._last) if self._entry(warm).offset < offset else (0, warm)
        if self._entry(low).offset > offset:
            return 0
        while low < high:
            middle = (low + high + 1) // 2
            found = self._entry(middle)
            if found.offset == offset:
                return found.position
            low, high = (low, middle - 1) if found.offset > offset else (middle, high)
        return self._entry(low).position
