"""Each key's last offset, as the log cleaner maps it. There can be millions of keys.

The table holds a hash and an offset for each key, in one array: a fifth of the memory of a dict.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

if cython.compiled:
    from cython.cimports.logparse.loops.primitives import Buffer, Bytes, Int, Numbers
else:
    from logparse.loops.primitives import Buffer, Bytes, Int, Numbers

if TYPE_CHECKING:
    from logparse.loops.tables import Records


@cython.final
@cython.cclass
class KeyMap:
    _table: Numbers
    _room: Int

    def __init__(self, capacity: int) -> None:
        self._table = memoryview(bytearray(16 * (capacity * 4 // 3 + 2))).cast("q")
        self._room = capacity

    @cython.cfunc
    def _place(self, code: Int) -> Int:
        """The place that has this hash, or is free for it."""
        place: Int = 2 * (code % (len(self._table) // 2))
        while self._table[place] != code and self._table[place]:
            place = (place or len(self._table)) - 2
        return place

    def put(self, keys: list[bytes | None], offsets: Numbers) -> int:
        """Returns how many of these records it took before it was full. It passes over a null key."""
        row: Int
        for row in range(len(keys)):
            if keys[row] is not None:
                if not self._room:
                    return row
                code: Int = hash(keys[row]) or 1
                place: Int = self._place(code)
                self._room -= self._table[place] == 0
                self._table[place], self._table[place + 1] = code, offsets[row]
        return len(keys)

    def are_superseded(self, keys: list[bytes | None], offsets: Numbers) -> bytearray:
        """A flag for each record: whether its key has a later one."""
        result = bytearray(len(keys))
        flags: Buffer = result
        row: Int
        for row in range(len(keys)):
            if keys[row] is not None:
                flags[row] = self._table[self._place(hash(keys[row]) or 1) + 1] > offsets[row]
        return result


def join_neighbours(flags: Bytes, records: Records, shares: list[float]) -> dict[int, tuple[int, int, int]]:
    """Joins the flagged records at consecutive offsets of a batch. `shares` scales the sizes in each batch.

    By its first row, it gives the first offset, the last offset and the size of each such range.
    """
    owners: Numbers = records.batches
    offsets: Numbers = records.offsets
    sizes: Numbers = records.sizes
    ranges = {}
    row: Int = 0
    while row < len(flags):
        first: Int = row
        size: Int = 0
        while row < len(flags) and flags[row] and owners[row] == owners[first]:
            if offsets[row] - offsets[first] != row - first:
                break
            size += round(sizes[row] * shares[owners[row]])
            row += 1
        if row > first:
            ranges[first] = offsets[first], offsets[row - 1], size
        else:
            row += 1
    return ranges
