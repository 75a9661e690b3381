"""Splits the records of format 2 into columns. The layout is that of formats/record.ksy."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING

import cython

if cython.compiled:
    from cython.cimports.logparse.loops.primitives import Bits, Buffer, Bytes, Int, Numbers, copy, find
else:
    from logparse.loops.primitives import Bits, Buffer, Bytes, Int, Numbers, copy, find

if TYPE_CHECKING:
    from logparse.limits import Limits
    from logparse.loops.tables import Batches, Headers, Records, Spans

_HEADER_BYTES = cython.declare(Int, 61)
_CODEC = cython.declare(Int, 0x07)
_LZ4 = cython.declare(Int, 3)
_LOG_APPEND_TIME = cython.declare(Int, 0x08)
_GREATEST = cython.declare(Int, 2**63 - 1)


class Stop(Enum):
    """Why `split` could not take a batch."""

    MALFORMED = auto()
    MISCOUNTED = auto()
    OVERFLOW = auto()
    TOO_LARGE = auto()
    TOO_MANY_HEADERS = auto()
    NO_ROOM_FOR_HEADERS = auto()


def locate(position: Int, batches: Batches, spans: Spans) -> int:
    """Finds each payload in data that begins at `position`. Returns their codecs, as a bit for each."""
    positions: Numbers = batches.positions
    sizes: Numbers = batches.sizes
    attributes: Numbers = batches.attributes
    starts: Numbers = spans.starts
    ends: Numbers = spans.ends
    codecs: Int = 0
    row: Int
    for row in range(len(sizes)):
        starts[row] = positions[row] - position + _HEADER_BYTES
        ends[row] = positions[row] - position + sizes[row]
        codecs |= 1 << (attributes[row] & _CODEC)
    return codecs


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _is_one_lz4_frame(data: Bytes, start: Int, end: Int) -> cython.bint:
    """Kafka refuses linked blocks, and stops at the first block of no bytes. The library reads on."""
    if end - start < 7 or data[start] != 0x04 or data[start + 4] & 0xE3 != 0x60:
        return False
    flags: Int = data[start + 4]
    at: Int = start + (15 if flags & 0x08 else 7)
    while at + 4 <= end:
        length: Int = data[at] | data[at + 1] << 8 | data[at + 2] << 16 | (data[at + 3] & 0x7F) << 24
        if not length:
            return data[at + 3] == 0 and at + 4 + (flags & 0x04) == end
        at += 4 + length + (4 if flags & 0x10 else 0)
    return False


def join_frames(data: Bytes, batches: Batches, spans: Spans, marker: Bytes, joined: Buffer) -> int:
    """Joins the compressed payloads, with `marker` after each, and returns their size.

    It returns 0 at a payload that might be read otherwise there than alone.
    """
    attributes: Numbers = batches.attributes
    starts: Numbers = spans.starts
    ends: Numbers = spans.ends
    at: Int = 0
    row: Int
    with cython.nogil:
        for row in range(len(starts)):
            codec: Int = attributes[row] & _CODEC
            if (codec and starts[row] == ends[row]) or (
                codec == _LZ4 and not _is_one_lz4_frame(data, starts[row], ends[row])
            ):
                at = 0
                break
            if codec:
                at = copy(joined, at, data, starts[row], ends[row] - starts[row])
                at = copy(joined, at, marker, 0, len(marker))
    return at


def separate(
    payload: Buffer, size: Int, marker: Bytes, data: Bytes, batches: Batches, packed: Spans, spans: Spans
) -> bool:
    """Finds each batch in the first `size` bytes of `payload`, to which the joined frames were decompressed.

    The payloads that were not compressed are copied after them. It returns False if a marker is missing.
    """
    attributes: Numbers = batches.attributes
    packed_starts: Numbers = packed.starts
    packed_ends: Numbers = packed.ends
    starts: Numbers = spans.starts
    ends: Numbers = spans.ends
    at: Int = 0
    free: Int = size
    row: Int
    with cython.nogil:
        for row in range(len(starts)):
            if attributes[row] & _CODEC:
                starts[row], ends[row] = at, find(payload, at, size - at, marker)
                if ends[row] < 0:
                    at = -1
                    break
                at = ends[row] + len(marker)
            else:
                starts[row] = free
                free = copy(payload, free, data, packed_starts[row], packed_ends[row] - packed_starts[row])
                ends[row] = free
    return at == size


@cython.final
@cython.cclass
class _Fields:
    """Reads the fields between `at` and `end`. After a fault, what it returns means nothing."""

    data: Bytes
    at: Int
    end: Int
    is_malformed: cython.bint

    def __init__(self, data: Bytes) -> None:
        self.data, self.at, self.end, self.is_malformed = data, 0, 0, False

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-0x7EADBEEF, check=True)
    def number(self) -> Int:
        folded: Bits = 0
        shift: Int = 0
        at: Int = self.at
        while at < self.end:
            byte: Bits = self.data[at]
            at += 1
            if shift == 63 and byte > 1:
                break
            folded |= (byte & 0x7F) << shift
            if byte < 0x80:
                self.at = at
                half: Int = folded >> 1
                return ~half if folded & 1 else half
            shift += 7
        self.is_malformed = True
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-2)
    def size(self) -> Int:
        """The length of the bytes that follow, or -1 for null."""
        size: Int = self.number()
        if size > self.end - self.at:
            self.is_malformed = True
            return 0
        return -1 if size < 0 else size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _overflows(base: Int, delta: Int) -> cython.bint:
    return base > _GREATEST - delta if delta >= 0 else base < -_GREATEST - 1 - delta


def split(
    payload: Bytes, batches: Batches, spans: Spans, limits: Limits, records: Records, headers: Headers
) -> tuple[int, Stop | None]:
    """Fills `records` and `headers`. Returns how many batches they hold, and why that is not all."""
    base_offsets: Numbers = batches.base_offsets
    base_timestamps: Numbers = batches.base_timestamps
    max_timestamps: Numbers = batches.max_timestamps
    attributes: Numbers = batches.attributes
    record_counts: Numbers = batches.record_counts
    starts: Numbers = spans.starts
    ends: Numbers = spans.ends
    owners: Numbers = records.batches
    offsets: Numbers = records.offsets
    timestamps: Numbers = records.timestamps
    sizes: Numbers = records.sizes
    key_starts: Numbers = records.key_starts
    key_sizes: Numbers = records.key_sizes
    value_starts: Numbers = records.value_starts
    value_sizes: Numbers = records.value_sizes
    first_headers: Numbers = records.first_headers
    header_counts: Numbers = records.header_counts
    crcs: Numbers = records.crcs
    name_starts: Numbers = headers.key_starts
    name_sizes: Numbers = headers.key_sizes
    content_starts: Numbers = headers.value_starts
    content_sizes: Numbers = headers.value_sizes
    most_bytes: Int = limits.max_batch_bytes
    most_headers: Int = limits.max_batch_headers
    fields: _Fields = _Fields(payload)
    batch: Int = 0
    row: Int = 0
    header: Int = 0
    whole_rows: Int = 0
    whole_headers: Int = 0
    header_count: Int = 0
    has_overflowed: cython.bint = False
    with cython.nogil:
        while batch < len(starts) and ends[batch] - starts[batch] <= most_bytes:
            fields.at = starts[batch]
            while row - whole_rows < record_counts[batch]:
                start: Int = fields.at
                fields.end = ends[batch]
                size: Int = fields.size()
                if size < 6:
                    fields.is_malformed = True
                    break
                fields.end = fields.at + size
                fields.at += 1  # the attributes, which Kafka does not use
                time_delta: Int = fields.number()
                offset_delta: Int = fields.number()
                key_sizes[row] = size = fields.size()
                key_starts[row] = fields.at
                fields.at += size if size > 0 else 0
                value_sizes[row] = size = fields.size()
                value_starts[row] = fields.at
                fields.at += size if size > 0 else 0
                header_count = fields.size()
                fields.is_malformed |= header_count < 0
                if fields.is_malformed or header + header_count > len(name_starts):
                    break
                if header + header_count - whole_headers > most_headers:
                    break
                first_headers[row], header_counts[row] = header, header_count
                while header_count and not fields.is_malformed:
                    name_sizes[header] = size = fields.size()
                    name_starts[header] = fields.at
                    fields.is_malformed |= size < 0
                    fields.at += size if size > 0 else 0
                    content_sizes[header] = size = fields.size()
                    content_starts[header] = fields.at
                    fields.at += size if size > 0 else 0
                    header += 1
                    header_count -= 1
                fields.is_malformed |= fields.at != fields.end
                has_overflowed = _overflows(base_offsets[batch], offset_delta)
                has_overflowed |= _overflows(base_timestamps[batch], time_delta)
                if fields.is_malformed or has_overflowed:
                    break
                offsets[row] = base_offsets[batch] + offset_delta
                is_stamped: cython.bint = attributes[batch] & _LOG_APPEND_TIME != 0
                timestamps[row] = max_timestamps[batch] if is_stamped else base_timestamps[batch] + time_delta
                owners[row], sizes[row], crcs[row] = batch, fields.at - start, -1
                row += 1
            if row - whole_rows != record_counts[batch] or fields.at != ends[batch]:
                break
            whole_rows, whole_headers = row, header
            batch += 1
    records.count, headers.count = whole_rows, whole_headers
    if batch == len(starts):
        return batch, None
    if ends[batch] - starts[batch] > most_bytes:
        return batch, Stop.TOO_LARGE
    if fields.is_malformed or has_overflowed:
        return batch, Stop.MALFORMED if fields.is_malformed else Stop.OVERFLOW
    if header + header_count - whole_headers > most_headers:
        return batch, Stop.TOO_MANY_HEADERS
    return batch, Stop.NO_ROOM_FOR_HEADERS if header_count else Stop.MISCOUNTED
