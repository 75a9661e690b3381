"""Tests, picks and copies the items of columns.

A test gives flags: a byte for each row, which is 1 or 0.
Items are ranges of a payload. The size of a null is -1.
"""

from __future__ import annotations

from typing import TypeVar

import cython

from logparse.loops.memory import unfilled
from logparse.loops.tables import Table, numbers

if cython.compiled:
    from cython.cimports.logparse.loops.primitives import Buffer, Bytes, Int, Numbers, copy, find, item
else:
    from logparse.loops.primitives import Buffer, Bytes, Int, Numbers, copy, find, item

_Table = TypeVar("_Table", bound=Table)


def are_between(column: Numbers, least: Int, most: Int) -> bytearray:
    result = bytearray(len(column))
    flags: Buffer = result
    row: Int
    for row in range(len(column)):
        flags[row] = least <= column[row] <= most
    return result


def have_bits(column: Numbers, mask: Int, bits: Int) -> bytearray:
    """Whether, of the bits in `mask`, a number has exactly `bits`."""
    result = bytearray(len(column))
    flags: Buffer = result
    row: Int
    for row in range(len(column)):
        flags[row] = column[row] & mask == bits
    return result


def contain(payload: Bytes, starts: Numbers, sizes: Numbers, wanted: Bytes) -> bytearray:
    result = bytearray(len(sizes))
    flags: Buffer = result
    row: Int
    with cython.nogil:
        for row in range(len(sizes)):
            flags[row] = sizes[row] >= 0 and find(payload, starts[row], sizes[row], wanted) >= 0
    return result


def begin_with(
    payload: Bytes, starts: Numbers, sizes: Numbers, wanted: Bytes, is_all: cython.bint
) -> bytearray:
    """With `is_all`, nothing may follow."""
    result = bytearray(len(sizes))
    flags: Buffer = result
    size: Int = len(wanted)
    row: Int
    for row in range(len(sizes)):
        if sizes[row] == size or (sizes[row] > size and not is_all):
            left: Int = size  # keys tend to differ at their ends
            while left and payload[starts[row] + left - 1] == wanted[left - 1]:
                left -= 1
            flags[row] = left == 0
    return result


def bytes_at(payload: Bytes, starts: Numbers, sizes: Numbers, place: Int, absent: Int) -> bytearray:
    """One byte of each item, or `absent` if the item is too short."""
    result = bytearray(len(sizes))
    found: Buffer = result
    row: Int
    for row in range(len(sizes)):
        found[row] = payload[starts[row] + place] if sizes[row] > place else absent
    return result


def any_in_ranges(flags: Bytes, firsts: Numbers, counts: Numbers) -> bytearray:
    result = bytearray(len(firsts))
    found: Buffer = result
    row: Int
    inner: Int
    for row in range(len(firsts)):
        for inner in range(firsts[row], firsts[row] + counts[row]):
            found[row] |= flags[inner]
    return result


def flags_at(flags: Bytes, rows: Numbers) -> bytearray:
    """Turns the flags of batches into those of their records."""
    result = bytearray(len(rows))
    found: Buffer = result
    row: Int
    for row in range(len(rows)):
        found[row] = flags[rows[row]]
    return result


def total(column: Numbers) -> int:
    """A null counts as nothing."""
    result: Int = 0
    row: Int
    for row in range(len(column)):
        result += max(0, column[row])
    return result


def flagged_rows(flags: Bytes) -> memoryview:
    result = numbers(len(flags))
    rows: Numbers = result
    count: Int = 0
    row: Int
    for row in range(len(flags)):
        if flags[row]:
            rows[count] = row
            count += 1
    return result[:count]


def rows_in_ranges(firsts: Numbers, counts: Numbers) -> memoryview:
    result = numbers(total(counts))
    rows: Numbers = result
    count: Int = 0
    row: Int
    inner: Int
    for row in range(len(firsts)):
        for inner in range(firsts[row], firsts[row] + counts[row]):
            rows[count] = inner
            count += 1
    return result


def take(table: _Table, rows: Numbers) -> _Table:
    """A table of these rows."""
    result = type(table)(len(rows))
    source: Numbers = table.cells
    target: Numbers = result.cells
    stride: Int = table.stride
    column: Int
    row: Int
    for column in range(len(table.columns)):
        for row in range(len(rows)):
            target[column * len(rows) + row] = source[column * stride + rows[row]]
    return result


def items(payload: Bytes, starts: Numbers, sizes: Numbers) -> list[bytes | None]:
    found: list[bytes | None] = [None] * len(sizes)
    row: Int
    for row in range(len(sizes)):
        if sizes[row] >= 0:
            found[row] = item(payload, starts[row], sizes[row])
    return found


def positions_of(sizes: Numbers) -> memoryview:
    """Where each item would begin if they stood end to end, and where the last would end."""
    result = numbers(len(sizes) + 1)
    positions: Numbers = result
    positions[0] = 0
    row: Int
    for row in range(len(sizes)):
        positions[row + 1] = positions[row] + max(0, sizes[row])
    return result


def gather(payload: Bytes, starts: Numbers, sizes: Numbers) -> memoryview:
    """The items, end to end."""
    result = unfilled(total(sizes))
    target: Buffer = result
    at: Int = 0
    row: Int
    with cython.nogil:
        for row in range(len(sizes)):
            at = copy(target, at, payload, starts[row], max(0, sizes[row]))
    return result
