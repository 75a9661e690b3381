"""Adds up batches and records, and finds the heaviest among any number of keys in bounded memory.

Each batch has a weight, by which all that it holds is multiplied. That is how a sample counts part of one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from logparse.loops.memory import unfilled

if cython.compiled:
    from cython.cimports.logparse.loops.primitives import Bits, Buffer, Bytes, Int, Numbers, copy, item
else:
    from logparse.loops.primitives import Bits, Buffer, Bytes, Int, Numbers, copy, item

if TYPE_CHECKING:
    from logparse.loops.tables import Batches, Headers, Records

LABEL_BYTES = 512
"""A sketch tells longer items apart, but keeps only this much of each."""
NULL, EMPTY, JSON, TEXT, BINARY = range(0, -5, -1)
"""The forms of a value. One that begins with a schema's frame has that schema's id as its form."""

_CODEC = cython.declare(Int, 0x07)
_CONTROL = cython.declare(Int, 0x20)
_HAS_NO_FIRST_TIME = cython.declare(Int, 0x48)  # the attributes for log append time and a delete horizon
_GREATEST = cython.declare(Int, 2**63 - 1)
_MULTIPLIER = cython.declare(Bits, 0x9E3779B97F4A7C15)
_ALL_BITS = cython.declare(Bits, 2**64 - 1)
_WIDTH = cython.declare(Int, 8)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mixed(bits: Bits) -> Bits:
    bits = bits * _MULTIPLIER & _ALL_BITS
    return bits ^ bits >> 32


@cython.final
@cython.cclass
class Sketch:
    """Counts by code, exactly while there is room. When it is full, it forgets the lighter half.

    A row holds a code, its count, the most that was forgotten of that count, its bytes, its first and last
    time, and the start and size of its label. No count that was forgotten is above `floor()`.
    """

    _slots: Numbers
    _rows: Numbers
    _labels: Buffer
    _used: Int
    _label_end: Int
    _label_bytes: Int
    _floor: Int
    _size: Int

    def __init__(self, capacity_bits: int, has_labels: bool = False) -> None:
        self._slots = memoryview(bytearray(32 << capacity_bits)).cast("q")
        self._rows = unfilled(8 * _WIDTH << capacity_bits).cast("q")
        self._label_bytes = LABEL_BYTES if has_labels else 0
        self._labels = unfilled(1 + (2 * self._label_bytes << capacity_bits))
        self._used = self._label_end = self._floor = self._size = 0

    def floor(self) -> int:
        return self._floor

    def rows(self) -> list[tuple[int, ...]]:
        cells = iter(memoryview(self._rows)[: self._used].tolist())
        return list(zip(*[cells] * _WIDTH, strict=True))

    def label(self, start: Int, size: Int) -> bytes:
        return item(self._labels, start, min(size, self._label_bytes))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _slot(self, code: Int) -> Int:
        """The slot that leads to this code's row, or is free for it."""
        mask: Int = len(self._slots) - 1
        slot: Int = _mixed(code & _GREATEST) & mask
        while self._slots[slot] and self._rows[self._slots[slot] - _WIDTH] != code:
            slot = (slot + 1) & mask
        return slot

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def add(self, code: Int, count: Int, size: Int, first_ms: Int, last_ms: Int) -> Int:
        """Returns where its row begins. A negative time is none."""
        slot: Int = self._slot(code)
        if not self._slots[slot]:
            while self._used == len(self._rows):
                self._forget()
                slot = self._slot(code)
            at: Int = self._used
            self._rows[at], self._rows[at + 1], self._rows[at + 2] = code, 0, self._floor
            self._rows[at + 3], self._rows[at + 4], self._rows[at + 5] = 0, _GREATEST, -1
            self._rows[at + 6], self._rows[at + 7] = -1, 0
            self._slots[slot] = self._used = at + _WIDTH
        at = self._slots[slot] - _WIDTH
        self._rows[at + 1] += count
        self._rows[at + 3] += size
        self._size += size
        if last_ms >= 0:
            self._rows[at + 4] = min(self._rows[at + 4], first_ms if first_ms >= 0 else last_ms)
            self._rows[at + 5] = max(self._rows[at + 5], last_ms)
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def add_item(self, data: Bytes, start: Int, length: Int, count: Int, size: Int) -> Int:
        """Its code is a hash of 63 bits."""
        bits: Bits = _mixed(length)
        word: Bits = 0
        place: Int
        for place in range(length):
            word = word << 8 | data[start + place]
            if place & 7 == 7:
                bits, word = _mixed(bits ^ word), 0
        at: Int = self.add(_mixed(bits ^ word) >> 1, count, size, -1, -1)
        if self._rows[at + 6] < 0:
            self._rows[at + 6], self._rows[at + 7] = self._label_end, length
            self._label_end = copy(self._labels, self._label_end, data, start, min(length, self._label_bytes))
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _median(self) -> Int:
        """Of the greatest possible counts in 16 rows."""
        step: Int = len(self._rows) // 16
        median: Int = _GREATEST
        one: Int
        other: Int
        for one in range(16):
            most: Int = self._rows[one * step + 1] + self._rows[one * step + 2]
            lighter: Int = 0
            for other in range(16):
                lighter += self._rows[other * step + 1] + self._rows[other * step + 2] <= most
            if lighter >= 8:
                median = min(median, most)
        return median

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _forget(self) -> Int:
        """A row with a rare code stays if it has many bytes. The labels move to the other half of theirs."""
        self._floor = max(self._floor + 1, self._median())
        half: Int = len(self._labels) // 2
        many_bytes: Int = self._size // (len(self._rows) // _WIDTH // 32)
        self._label_end = 0 if self._label_end > half else half + 1
        self._used = 0
        row: Int
        cell: Int
        for cell in range(len(self._slots)):
            self._slots[cell] = 0
        for row in range(len(self._rows) // _WIDTH):
            at: Int = row * _WIDTH
            if self._rows[at + 1] + self._rows[at + 2] > self._floor or self._rows[at + 3] > many_bytes:
                start: Int = max(0, self._rows[at + 6])
                size: Int = min(self._rows[at + 7], self._label_bytes)
                self._rows[at + 6] = self._label_end
                self._label_end = copy(self._labels, self._label_end, self._labels, start, size)
                for cell in range(_WIDTH):
                    self._rows[self._used + cell] = self._rows[at + cell]
                self._slots[self._slot(self._rows[self._used])] = self._used + _WIDTH
                self._used += _WIDTH
        return 0


def weigh(batches: Batches, start: Int, end: Int, whole: Int, weights: Numbers) -> None:
    """A batch weighs `whole` if it lies between these positions, and a share of that if a part of it does."""
    positions: Numbers = batches.positions
    sizes: Numbers = batches.sizes
    row: Int
    for row in range(len(sizes)):
        inside: Int = max(0, min(end, positions[row] + sizes[row]) - max(start, positions[row]))
        weights[row] = whole if inside == sizes[row] else (inside * whole + sizes[row] // 2) // sizes[row]


def add_batches(
    batches: Batches,
    weights: Numbers,
    codecs: Numbers,
    producers: Sketch,
    step_ms: Int,
    times: dict[int, int],
) -> tuple[int, int, int]:
    """Adds their bytes by codec, by producer and by step of time, in which -1 stands for no time.

    Returns the bytes, the data batches and the markers. A marker's weight is then 0: it holds no data.
    """
    sizes: Numbers = batches.sizes
    attributes: Numbers = batches.attributes
    base_timestamps: Numbers = batches.base_timestamps
    max_timestamps: Numbers = batches.max_timestamps
    producer_ids: Numbers = batches.producer_ids
    total: Int = 0
    told: Int = 0
    count: Int = 0
    markers: Int = 0
    step_start: Int = -1
    row: Int
    for row in range(len(sizes)):
        if not weights[row]:
            continue
        size: Int = sizes[row] * weights[row]
        last_ms: Int = max_timestamps[row]
        if last_ms < 0 or step_start < 0 or not 0 <= last_ms - step_start < step_ms:
            times[step_start] = times.get(step_start, 0) + total - told
            step_start, told = -1 if last_ms < 0 else last_ms - last_ms % step_ms, total
        total += size
        codecs[attributes[row] & _CODEC] += size
        first_ms: Int = last_ms if attributes[row] & _HAS_NO_FIRST_TIME else base_timestamps[row]
        producers.add(max(-1, producer_ids[row]), size, 0, first_ms, last_ms)
        if attributes[row] & _CONTROL:
            markers += weights[row]
            weights[row] = 0
        count += weights[row]
    times[step_start] = times.get(step_start, 0) + total - told
    return total, count, markers


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-9)
def _form(data: Bytes, start: Int, size: Int) -> Int:
    """By its first bytes alone. The frame is the one that `schemas/model.py` reads."""
    if size <= 0:
        return 0 if size < 0 else -1
    first: Int = data[start]
    place: Int
    if first == 0 and size >= 5:
        for place in range(1, 5):
            first = first << 8 | data[start + place]
        return first if first else -4
    for place in range(min(size, 8)):
        if data[start + place] < 0x20 and not 0x09 <= data[start + place] <= 0x0D:
            return -4
    return -2 if first == 0x7B or first == 0x5B else -3


def least_size(size_class: int) -> int:
    """Each size below 64 has a class of its own. From there on, each doubling has 32."""
    shift = max(0, size_class // 32 - 1)
    return size_class - 32 * shift << shift


def add_records(
    payload: Bytes,
    records: Records,
    headers: Headers,
    weights: Numbers,
    size_classes: Numbers,
    keys: Sketch,
    names: Sketch,
    forms: Sketch,
) -> tuple[int, int, int, int, int, int]:
    """Returns the records, their bytes, the bytes of keys, values and headers, and the largest size.

    A record's size class, and its bytes in `keys`, are those of its key, value and headers together.
    """
    owners: Numbers = records.batches
    timestamps: Numbers = records.timestamps
    sizes: Numbers = records.sizes
    key_starts: Numbers = records.key_starts
    key_sizes: Numbers = records.key_sizes
    value_starts: Numbers = records.value_starts
    value_sizes: Numbers = records.value_sizes
    first_headers: Numbers = records.first_headers
    header_counts: Numbers = records.header_counts
    name_starts: Numbers = headers.key_starts
    name_sizes: Numbers = headers.key_sizes
    content_sizes: Numbers = headers.value_sizes
    count: Int = 0
    total: Int = 0
    key_bytes: Int = 0
    value_bytes: Int = 0
    header_bytes: Int = 0
    largest: Int = 0
    last_form: Int = 0
    alike: Int = 0  # the weight of the latest records, which all have that form
    first_ms: Int = _GREATEST
    last_ms: Int = -1
    row: Int
    header: Int
    with cython.nogil:
        for row in range(len(owners)):
            weight: Int = weights[owners[row]]
            if not weight:
                continue
            size: Int = max(0, key_sizes[row]) + max(0, value_sizes[row])
            for header in range(first_headers[row], first_headers[row] + header_counts[row]):
                length: Int = name_sizes[header] + max(0, content_sizes[header])
                names.add_item(payload, name_starts[header], name_sizes[header], length * weight, 0)
                header_bytes += length * weight
                size += length
            if key_sizes[row] >= 0:
                keys.add_item(payload, key_starts[row], key_sizes[row], weight, size * weight)
                key_bytes += key_sizes[row] * weight
            form: Int = _form(payload, value_starts[row], value_sizes[row])
            if form != last_form and alike:
                forms.add(last_form, alike, 0, first_ms, last_ms)
                alike, first_ms, last_ms = 0, _GREATEST, -1
            last_form, alike = form, alike + weight
            if timestamps[row] >= 0:
                first_ms, last_ms = min(first_ms, timestamps[row]), max(last_ms, timestamps[row])
            count += weight
            total += sizes[row] * weight
            value_bytes += max(0, value_sizes[row]) * weight
            largest = max(largest, size)
            shift: Int = 0
            while size >> shift >= 64:
                shift += 1
            size_classes[32 * shift + (size >> shift)] += weight
    if alike:
        forms.add(last_form, alike, 0, first_ms, last_ms)
    return count, total, key_bytes, value_bytes, header_bytes, largest


def add_groups(payload: Bytes, records: Records, weights: Numbers, groups: Sketch) -> None:
    """In __consumer_offsets, each key has two bytes for its type, two for a length, and then its group."""
    owners: Numbers = records.batches
    starts: Numbers = records.key_starts
    sizes: Numbers = records.key_sizes
    row: Int
    with cython.nogil:
        for row in range(len(owners)):
            if sizes[row] >= 4 and weights[owners[row]]:
                length: Int = payload[starts[row] + 2] << 8 | payload[starts[row] + 3]
                if length <= sizes[row] - 4:
                    groups.add_item(payload, starts[row] + 4, length, weights[owners[row]], 0)


@cython.cfunc
@cython.inline
@cython.exceptval(-1)
def _put_number(target: Buffer, at: Int, number: Int) -> Int:
    folded: Bits = (number << 1 ^ number >> 63) & _ALL_BITS
    while folded >= 0x80:
        target[at] = folded & 0x7F | 0x80
        at, folded = at + 1, folded >> 7
    target[at] = folded
    return at + 1


@cython.cfunc
@cython.inline
@cython.exceptval(-1)
def _put_item(target: Buffer, at: Int, source: Bytes, start: Int, size: Int) -> Int:
    return copy(target, _put_number(target, at, size), source, start, max(0, size))


def rebatch(
    payload: Bytes, records: Records, headers: Headers, weights: Numbers, first_delta: Int, room: Int
) -> tuple[bytes, int]:
    """Encodes records anew, as if sent at once in one batch, until they fill `room`. It counts them too."""
    owners: Numbers = records.batches
    sizes: Numbers = records.sizes
    key_starts: Numbers = records.key_starts
    key_sizes: Numbers = records.key_sizes
    value_starts: Numbers = records.value_starts
    value_sizes: Numbers = records.value_sizes
    first_headers: Numbers = records.first_headers
    header_counts: Numbers = records.header_counts
    name_starts: Numbers = headers.key_starts
    name_sizes: Numbers = headers.key_sizes
    content_starts: Numbers = headers.value_starts
    content_sizes: Numbers = headers.value_sizes
    target: Buffer = unfilled(room + len(payload) + 64)
    at: Int = 0
    count: Int = 0
    row: Int
    header: Int
    for row in range(len(owners)):
        if at < room and weights[owners[row]]:
            at = _put_number(target, _put_number(target, at, sizes[row]), 0)
            at = _put_number(target, _put_number(target, at, 0), first_delta + count)
            at = _put_item(target, at, payload, key_starts[row], key_sizes[row])
            at = _put_item(target, at, payload, value_starts[row], value_sizes[row])
            at = _put_number(target, at, header_counts[row])
            for header in range(first_headers[row], first_headers[row] + header_counts[row]):
                at = _put_item(target, at, payload, name_starts[header], name_sizes[header])
                at = _put_item(target, at, payload, content_starts[header], content_sizes[header])
            count += 1
    return item(target, 0, at), count
