"""Reads Avro's binary encoding onto a tape, which has three numbers for each value.

The first is the step of the program that read the value. Then come its number, or where its bytes begin,
and their size. A union's number is its branch, and an array's is how many items follow on the tape.
"""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import cython

from logparse.loops.tables import numbers

if cython.compiled:
    from cython.cimports.logparse.loops.primitives import Bits, Buffer, Bytes, Constants, Int, Numbers, item
    from cython.cimports.logparse.loops.text import is_utf8
else:
    from logparse.loops.primitives import Bits, Buffer, Bytes, Constants, Int, Numbers, item
    from logparse.loops.text import is_utf8

if TYPE_CHECKING:
    from collections.abc import Callable

Kind = IntEnum("Kind", "RECORD NUMBER BOOLEAN FIXED BYTES STRING ARRAY UNION REST", start=0)
Fault = IntEnum("Fault", "ENDS_EARLY NEGATIVE TOO_WIDE NOT_UTF8 OUT_OF_RANGE TOO_MANY TOO_DEEP LEFT_OVER")

_RECORD = cython.declare(Int, Kind.RECORD)
_NUMBER = cython.declare(Int, Kind.NUMBER)
_BOOLEAN = cython.declare(Int, Kind.BOOLEAN)
_FIXED = cython.declare(Int, Kind.FIXED)
_STRING = cython.declare(Int, Kind.STRING)
_ARRAY = cython.declare(Int, Kind.ARRAY)
_UNION = cython.declare(Int, Kind.UNION)
_REST = cython.declare(Int, Kind.REST)

_MOST_LEVELS = cython.declare(Int, 300)
# A null takes no bytes, so a few bytes could otherwise ask for any number of values.
_SPARE_VALUES = cython.declare(Int, 256)
_VALUES_A_BYTE = cython.declare(Int, 16)
_MOST_VALUES = cython.declare(Int, 10_000_000)


class Program(NamedTuple):
    """Each list but the last has an item for each step. The first step reads a whole record."""

    kinds: memoryview
    least: memoryview
    most: memoryview
    """The range of a number, and the size of a fixed."""
    first_children: memoryview
    child_counts: memoryview
    children: memoryview


class Failure(Exception):
    """Where and why the reading of a record stopped."""

    def __init__(self, fault: Fault, step: int, number: int = 0, size: int = 0) -> None:
        super().__init__()
        self.fault, self.step, self.number, self.size = fault, step, number, size
        self.fields: list[tuple[int, int]] = []
        """From the inside out, the step of each record around it, and the place of the field."""


@cython.final
@cython.cclass
class Tape:
    _kinds: Numbers
    _least: Numbers
    _most: Numbers
    _first_children: Numbers
    _child_counts: Numbers
    _children: Numbers
    _data: Bytes
    _at: Int
    _end: Int
    _cells: Numbers
    _size: Int
    _size_limit: Int
    _failure: Failure | None
    _has_failed: cython.bint

    def __init__(self, program: Program) -> None:
        self._kinds, self._least, self._most, self._first_children, self._child_counts, self._children = (
            program
        )
        self._cells, self._size = numbers(3 * 256), 0

    def read(self, data: Bytes, bounds: Constants, skip: Int) -> dict[int, Failure]:
        """Skips so many bytes of each record. It returns those that fail, which are not on the tape."""
        failures: dict[int, Failure] = {}
        self._data, self._size = data, 0
        row: Int
        with cython.nogil:
            for row in range(len(bounds) - 1):
                start: Int = self._size
                self._at, self._end, self._has_failed = bounds[row] + skip, bounds[row + 1], False
                most_values: Int = _SPARE_VALUES + len(self._kinds) + _VALUES_A_BYTE * (self._end - self._at)
                self._size_limit = start + 3 * min(most_values, _MOST_VALUES)
                self._value(0, 0)
                if self._has_failed or self._at < self._end:
                    with cython.gil:
                        self._fail(
                            Fault.LEFT_OVER, 0, self._at - bounds[row] - skip, self._end - bounds[row] - skip
                        )
                        failures[row] = self._failure  # type: ignore[assignment]
                    self._size = start
        return failures

    @cython.cfunc
    def _fail(self, fault: Fault, step: Int, number: Int, size: Int) -> Int:
        """The first fault of a record stands. After it, what the other methods return means nothing."""
        if not self._has_failed:
            self._has_failed, self._failure = True, Failure(fault, step, number, size)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-0x7EADBEEF, check=True)
    def _long(self, step: Int) -> Int:
        folded: Bits = 0
        shift: Int = 0
        while self._at < self._end:
            byte: Bits = self._data[self._at]
            self._at += 1
            if shift == 63 and byte > 1:
                with cython.gil:
                    return self._fail(Fault.TOO_WIDE, step, 0, 0)
            folded |= (byte & 0x7F) << shift
            if byte < 0x80:
                half: Int = folded >> 1
                return ~half if folded & 1 else half
            shift += 7
        with cython.gil:
            return self._fail(Fault.ENDS_EARLY, step, 0, 0)

    @cython.cfunc
    def _grow(self) -> Int:
        larger = numbers(4 * len(self._cells))
        larger[: self._size] = memoryview(self._cells).cast("B").cast("q")[: self._size]
        self._cells = larger
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _value(self, step: Int, level: Int) -> Int:
        place: Int = self._size
        if place >= self._size_limit or level > _MOST_LEVELS:
            with cython.gil:
                return self._fail(Fault.TOO_DEEP if level > _MOST_LEVELS else Fault.TOO_MANY, step, 0, 0)
        if place == len(self._cells):
            with cython.gil:
                self._grow()
        self._size += 3
        kind: Int = self._kinds[step]
        first_child: Int = self._first_children[step]
        number: Int = 0
        size: Int = 0
        child: Int
        if kind == _RECORD:
            for child in range(self._child_counts[step]):
                self._value(self._children[first_child + child], level + 1)
                if self._has_failed:
                    with cython.gil:
                        self._failure.fields.append((step, child))  # type: ignore[union-attr]
                    break
        elif kind == _ARRAY:
            number = self._items(step, level)
        elif kind in (_NUMBER, _UNION, _BOOLEAN):
            if kind == _BOOLEAN and self._at < self._end:
                number = self._data[self._at]
                self._at += 1
            else:
                number = self._long(step)
            if not self._least[step] <= number <= self._most[step]:
                with cython.gil:
                    self._fail(Fault.OUT_OF_RANGE, step, number, 0)
            elif kind == _UNION and not self._has_failed:
                self._value(self._children[first_child + number], level + 1)
        else:
            size = (
                self._most[step]
                if kind == _FIXED
                else self._end - self._at
                if kind == _REST
                else self._long(step)
            )
            number = self._at
            if not 0 <= size <= self._end - self._at:
                with cython.gil:
                    return self._fail(Fault.NEGATIVE if size < 0 else Fault.ENDS_EARLY, step, 0, 0)
            if kind == _STRING and not is_utf8(self._data, number, size):
                with cython.gil:
                    return self._fail(Fault.NOT_UTF8, step, number, size)
            self._at += size
        self._cells[place], self._cells[place + 1], self._cells[place + 2] = step, number, size
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _items(self, step: Int, level: Int) -> Int:
        """Arrays and maps come in blocks. A negative count is followed by the block's size in bytes."""
        total: Int = 0
        count: Int = self._long(step)
        while count and not self._has_failed:
            if count < 0:
                self._long(step)
            while count and not self._has_failed:
                self._value(self._children[self._first_children[step]], level + 1)
                count += 1 if count < 0 else -1
                total += 1
            count = self._long(step)
        return total

    def by_step(self) -> list[tuple[memoryview, memoryview]]:
        """For each step, the numbers and the sizes of its values, in order."""
        ends = numbers(len(self._kinds))
        next_rows: Numbers = ends
        at: Int
        for at in range(len(next_rows)):
            next_rows[at] = 0
        for at in range(0, self._size, 3):
            next_rows[self._cells[at]] += 1
        start: Int = 0
        for at in range(len(next_rows)):
            next_rows[at], start = start, start + next_rows[at]
        all_numbers, all_sizes = numbers(start), numbers(start)
        firsts: Numbers = all_numbers
        seconds: Numbers = all_sizes
        with cython.nogil:
            for at in range(0, self._size, 3):
                row: Int = next_rows[self._cells[at]]
                firsts[row], seconds[row] = self._cells[at + 1], self._cells[at + 2]
                next_rows[self._cells[at]] = row + 1
        spans = zip([0, *ends], ends, strict=False)
        return [(all_numbers[first:end], all_sizes[first:end]) for first, end in spans]

    def first_value(self, finishers: list[Callable[[Any], Any] | None], names: list[list[str] | None]) -> Any:
        """The first record on the tape. A step's finisher is given a number, bytes, text or a list.

        For a union, that list has the branch and its value. A step that has field names gives a dict.
        """
        self._at = 0
        return self._built(finishers, names)

    @cython.cfunc
    def _built(self, finishers: list[Callable[[Any], Any] | None], names: list[list[str] | None]) -> Any:
        step: Int = self._cells[self._at]
        number: Int = self._cells[self._at + 1]
        size: Int = self._cells[self._at + 2]
        kind: Int = self._kinds[step]
        self._at += 3
        value: Any
        if (fields := names[step]) is not None:
            value = {}
            for name in fields:
                value[name] = self._built(finishers, names)
        elif kind in (_RECORD, _ARRAY, _UNION):
            value = [number] if kind == _UNION else []
            for _ in range(self._child_counts[step] if kind == _RECORD else number if kind == _ARRAY else 1):
                value.append(self._built(finishers, names))
        elif kind in (_NUMBER, _BOOLEAN):
            value = number
        else:
            value = item(self._data, number, size)
            value = value.decode() if kind == _STRING else value
        finish = finishers[step]
        return value if finish is None else finish(value)


def widen(data: Bytes, starts: Numbers, sizes: Numbers) -> bytearray | None:
    """Big-endian integers as Arrow's decimals have them. None if one has over 16 bytes."""
    result = bytearray(16 * len(sizes))
    wide: Buffer = result
    row: Int
    place: Int
    for row in range(len(sizes)):
        if sizes[row] > 16:
            return None
        sign: Int = 0xFF if sizes[row] and data[starts[row]] >= 0x80 else 0
        for place in range(16):
            wide[16 * row + place] = (
                data[starts[row] + sizes[row] - 1 - place] if place < sizes[row] else sign
            )
    return result
