"""Reads the headers of batches into columns, and adds them up. The layouts are those of formats/.

Nothing here judges damage. At anything unusual a loop stops, and `segment/walk.py` decides.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

if cython.compiled:
    from cython.cimports.logparse.loops.primitives import (
        Bits,
        Buffer,
        Bytes,
        Int,
        Numbers,
        copy,
        read_ahead,
    )
else:
    from logparse.loops.primitives import Bits, Buffer, Bytes, Int, Numbers, copy, read_ahead

if TYPE_CHECKING:
    from collections.abc import Callable

    from logparse.loops.tables import Batches

_FRAME_BYTES = cython.declare(Int, 12)
_HEADER_BYTES = cython.declare(Int, 61)
_AHEAD_BYTES = cython.declare(Int, 4096)
_CACHE_LINE_BYTES = cython.declare(Int, 64)
_TRANSACTIONAL = cython.declare(Int, 0x10)
_CONTROL = cython.declare(Int, 0x20)
_LOW_HALF = cython.declare(Int, 0xFFFFFFFF)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.boundscheck(False)
@cython.exceptval(check=False)
def _signed(data: Bytes, at: Int, size: Int) -> Int:
    """A big-endian number of 2, 4 or 8 bytes. It checks its range once, and is 0 outside `data`."""
    if not cython.compiled:
        return int.from_bytes(data[at : at + size], signed=True)
    if not 0 <= at <= len(data) - size:
        return 0
    field: cython.p_const_uchar = cython.address(data[at])
    bits: Bits = field[0]  # the compiler makes one load of these, which it would not do for a loop
    bits = bits << 8 | field[1]
    if size > 2:
        bits = (bits << 8 | field[2]) << 8 | field[3]
    if size > 4:
        bits = (((bits << 8 | field[4]) << 8 | field[5]) << 8 | field[6]) << 8 | field[7]
    number: Int = bits << (64 - 8 * size)
    return number >> (64 - 8 * size)


def frame(
    data: Bytes, position: Int, next_offset: Int, end_offset: Int, max_batch_bytes: Int, batches: Batches
) -> int:
    """Fills `batches` with those that follow each other from the start of `data`, which is at `position`.

    They are whole, in order, in one format, and no old compressed wrapper. Their CRCs are not
    checked. If only the end of `data` stopped it, it returns how many bytes the next needs; otherwise 0.
    """
    positions: Numbers = batches.positions
    sizes: Numbers = batches.sizes
    magics: Numbers = batches.magics
    base_offsets: Numbers = batches.base_offsets
    last_offsets: Numbers = batches.last_offsets
    leader_epochs: Numbers = batches.leader_epochs
    crcs: Numbers = batches.crcs
    attributes: Numbers = batches.attributes
    base_timestamps: Numbers = batches.base_timestamps
    max_timestamps: Numbers = batches.max_timestamps
    producer_ids: Numbers = batches.producer_ids
    producer_epochs: Numbers = batches.producer_epochs
    base_sequences: Numbers = batches.base_sequences
    record_counts: Numbers = batches.record_counts
    row: Int = 0
    at: Int = 0
    needed_bytes: Int = 0
    with cython.nogil:
        while True:
            left: Int = len(data) - at
            if left <= 17 or row == len(sizes):
                needed_bytes = _HEADER_BYTES
                break
            size: Int = _FRAME_BYTES + _signed(data, at + 8, 4)
            magic: Int = data[at + 16]
            least_size: Int = _HEADER_BYTES if magic == 2 else 26 + 8 * magic
            if magic > 2 or not least_size <= size <= max_batch_bytes:
                break
            if (magic < 2 and data[at + 17] & 0x07) or (row and magic != magics[0]):
                break
            if size > left:
                needed_bytes = size + 8
                break
            read_ahead(data, at + _AHEAD_BYTES)  # or each header would wait for the memory in turn
            read_ahead(data, at + _AHEAD_BYTES + _CACHE_LINE_BYTES)
            span: Int = 0
            if magic == 2:
                leader_epochs[row] = _signed(data, at + 12, 4)
                crcs[row] = _signed(data, at + 17, 4) & _LOW_HALF
                attributes[row] = _signed(data, at + 21, 2) & 0xFFFF
                span = _signed(data, at + 23, 4)
                base_timestamps[row] = _signed(data, at + 27, 8)
                max_timestamps[row] = _signed(data, at + 35, 8)
                producer_ids[row] = _signed(data, at + 43, 8)
                producer_epochs[row] = _signed(data, at + 51, 2)
                base_sequences[row] = _signed(data, at + 53, 4)
                record_counts[row] = _signed(data, at + 57, 4)
            else:
                crcs[row] = _signed(data, at + 12, 4) & _LOW_HALF
                attributes[row] = data[at + 17]
                base_timestamps[row] = max_timestamps[row] = _signed(data, at + 18, 8) if magic else -1
                leader_epochs[row] = producer_ids[row] = producer_epochs[row] = base_sequences[row] = -1
                record_counts[row] = 1
            base_offset: Int = _signed(data, at, 8)
            if span < 0 or record_counts[row] < 0 or not next_offset <= base_offset < end_offset - span:
                break
            # After a gap, only the next batch can show that this offset, which no CRC covers, is sound.
            if base_offset > next_offset and left < size + 8:
                needed_bytes = size + 8
                break
            if base_offset > next_offset and _signed(data, at + size, 8) <= base_offset + span:
                break
            positions[row], sizes[row], magics[row] = position + at, size, magic
            base_offsets[row], last_offsets[row] = base_offset, base_offset + span
            next_offset = base_offset + span + 1
            at += size
            row += 1
    batches.count = row
    return needed_bytes


def chain(
    data: Bytes, position: Int, batches: Batches, first: Int, skip: Int, restart: Bits, links: Buffer
) -> tuple[int, int]:
    """Joins batches from the row `first` on, so that one call checks all their CRCs.

    A CRC covers all but the first `skip` bytes of a batch. After those bytes come four that depend on the
    stored CRC. If that is right, they return the register to its first state, so the CRC of the whole is 0.
    It returns the first row for which `links` had no room, and how many bytes it has filled.
    """
    positions: Numbers = batches.positions
    sizes: Numbers = batches.sizes
    crcs: Numbers = batches.crcs
    row: Int = first
    at: Int = 0
    with cython.nogil:
        while row < len(sizes) and sizes[row] <= len(links) - at:
            at = copy(links, at, data, positions[row] - position + skip, sizes[row] - skip)
            link: Bits = crcs[row] ^ restart
            links[at], links[at + 1] = link & 0xFF, link >> 8 & 0xFF
            links[at + 2], links[at + 3] = link >> 16 & 0xFF, link >> 24 & 0xFF
            at += 4
            row += 1
    return row, at


def check_each(
    data: memoryview, position: Int, batches: Batches, skip: Int, crc: Callable[[memoryview], int]
) -> bytes:
    """A byte for each batch, which is 1 if its CRC holds."""
    columns = batches.positions, batches.sizes, batches.crcs
    return bytes(
        [
            crc(data[at - position + skip : at - position + size]) == stored
            for at, size, stored in zip(*columns, strict=True)
        ]
    )


def add_up(batches: Batches, newest_ms: Int) -> tuple[int, int, bool]:
    """The number of their records, the greatest timestamp so far, and whether any is in a transaction."""
    record_counts: Numbers = batches.record_counts
    max_timestamps: Numbers = batches.max_timestamps
    attributes: Numbers = batches.attributes
    records: Int = 0
    any_attributes: Int = 0
    row: Int
    for row in range(len(record_counts)):
        records += record_counts[row]
        newest_ms = max(newest_ms, max_timestamps[row])
        any_attributes |= attributes[row]
    return records, newest_ms, any_attributes & _TRANSACTIONAL != 0


def confirm_offsets(index: Bytes, base_offset: Int, next_offset: Int, batches: Batches) -> tuple[int, bool]:
    """How many bytes of an offset index these batches bear out, and whether the next entry is wrong.

    These rules, and those for times, hold for the index styles of every Kafka version; see formats/.
    """
    positions: Numbers = batches.positions
    sizes: Numbers = batches.sizes
    last_offsets: Numbers = batches.last_offsets
    at: Int = 0
    row: Int = 0
    while row < len(positions) and at + 8 <= len(index):
        indexed: Int = _signed(index, at + 4, 4)
        while row < len(positions) and indexed >= positions[row] + sizes[row]:
            next_offset = last_offsets[row] + 1
            row += 1
        if row < len(positions):
            if indexed != positions[row] or _signed(index, at, 4) < next_offset - base_offset:
                return at, True
            at += 8
    return at, False


def confirm_times(index: Bytes, base_offset: Int, newest_ms: Int, batches: Batches) -> tuple[int, bool]:
    """How many bytes of a time index these batches bear out, and whether the next entry is wrong."""
    last_offsets: Numbers = batches.last_offsets
    max_timestamps: Numbers = batches.max_timestamps
    at: Int = 0
    row: Int
    for row in range(len(last_offsets) if len(index) else 0):
        newest_ms = max(newest_ms, max_timestamps[row])
        while at + 12 <= len(index) and _signed(index, at + 8, 4) <= last_offsets[row] - base_offset:
            if _signed(index, at, 8) != newest_ms:
                return at, True
            at += 12
    return at, False


def follow_transactions(batches: Batches) -> tuple[set[int], dict[int, int]]:
    """The producers that end a transaction, and the first row of each transaction that is left open."""
    attributes: Numbers = batches.attributes
    producer_ids: Numbers = batches.producer_ids
    ended: set[int] = set()
    opened: dict[int, int] = {}
    row: Int
    for row in range(len(attributes)):
        if attributes[row] & _TRANSACTIONAL and attributes[row] & _CONTROL:
            ended.add(producer_ids[row])
            opened.pop(producer_ids[row], None)
        elif attributes[row] & _TRANSACTIONAL:
            opened.setdefault(producer_ids[row], row)
    return ended, opened


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def _could_begin_batch(data: Bytes, at: Int, room: Int) -> cython.bint:
    """It may say yes too often, but it must never miss a batch. Any offset will do: no CRC covers it."""
    if data[at + 16] > 2 or not 14 <= _signed(data, at + 8, 4) <= room - _FRAME_BYTES:
        return False
    if data[at + 16] < 2:
        return data[at + 17] & 0xF4 == 0
    return at + 24 <= len(data) and data[at + 21] == 0 and data[at + 22] < 0x80 and data[at + 23] < 0x80


def candidates(data: Bytes, count: Int, room: Int) -> list[int]:
    """Those of the first `count` positions at which a batch could begin that ends by position `room`."""
    found = []
    at: Int
    for at in range(min(count, len(data) - 17)):
        if _could_begin_batch(data, at, room - at):
            found.append(at)
    return found


def count_lone_faults(data: Bytes, position: Int, batches: Batches, are_sound: Bytes) -> int:
    """Up to which row every bad batch has a sound one after it, and nothing like a batch inside it."""
    positions: Numbers = batches.positions
    sizes: Numbers = batches.sizes
    row: Int
    at: Int
    for row in range(len(sizes)):
        if not are_sound[row]:
            if row + 1 == len(sizes) or not are_sound[row + 1]:
                return row
            end: Int = positions[row] - position + sizes[row]
            for at in range(end - sizes[row] + 1, end - 17):
                if _could_begin_batch(data, at, end - at):
                    return row
    return len(sizes)


def mark(batches: Batches, flags: Bytes, attribute: Int) -> None:
    """Gives each flagged batch one more attribute."""
    attributes: Numbers = batches.attributes
    row: Int
    for row in range(len(attributes)):
        attributes[row] |= attribute if flags[row] else 0


def settle_inner_transactions(batches: Batches, markers: Bytes) -> tuple[bytearray, bytearray]:
    """Flags the batches of the transactions that need no judgement, and those of them that were aborted.

    Such a transaction lies between two others of its producer, in these batches. `markers` has a byte for
    each control batch: 0 for an abort, and 1 for a commit.
    """
    attributes: Numbers = batches.attributes
    producer_ids: Numbers = batches.producer_ids
    settled, aborted = bytearray(len(attributes)), bytearray(len(attributes))
    first_markers: dict[int, int] = {}
    row: Int
    for row in range(len(attributes)):
        if attributes[row] & _CONTROL:
            first_markers.setdefault(producer_ids[row], row)
    outcomes: dict[int, int] = {}  # by producer; -1 while its last whole transaction is being passed
    marker: Int = len(markers)
    for row in range(len(attributes) - 1, -1, -1):
        producer_id = producer_ids[row]
        if attributes[row] & _CONTROL:
            marker -= 1
            is_inner = producer_id in outcomes and row != first_markers[producer_id]
            outcomes[producer_id] = markers[marker] if is_inner else -1
        if attributes[row] & _TRANSACTIONAL and outcomes.get(producer_id, -1) >= 0:
            settled[row], aborted[row] = True, outcomes[producer_id] == 0
    return settled, aborted
