"""The parts of a line that only a table has. They join those of lines.py."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cython

from logparse.loops.lines import line
from logparse.loops.tables import Batches, Column

if cython.compiled:
    from cython.cimports.logparse.loops.lines import Part, Place
    from cython.cimports.logparse.loops.primitives import Bytes, Int
else:
    from logparse.loops.lines import Part, Place
    from logparse.loops.primitives import Bytes, Int

if TYPE_CHECKING:
    from collections.abc import Callable


@cython.final
@cython.cclass
class RightAligned(Part):
    spaces: Bytes
    content: Part

    def __init__(self, width: int, *content: Part | str) -> None:
        super().__init__()
        self.spaces, self.content = b" " * width, line(*content)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        start: Int = place.text.size
        self.content.write_chain(place)
        missing: Int = len(self.spaces) - (place.text.size - start)
        if missing > 0:
            place.text.size = start
            place.text.put(self.spaces, 0, missing)
            self.content.write_chain(place)
        return 0


@cython.final
@cython.cclass
class Instant(Part):
    """A time of the batch or of the record, to the millisecond.

    For a time, `minute_of` gives the start of its minute, and the texts before and after the seconds.
    If the start is -1, there are no seconds.
    """

    is_of_batch: cython.bint
    column: Int
    minute_of: Callable[[int], tuple[int, bytes, bytes]]

    def __init__(self, column: Column, minute_of: Callable[[int], tuple[int, bytes, bytes]]) -> None:
        super().__init__()
        self.is_of_batch, self.column, self.minute_of = column.owner is Batches, column.number, minute_of

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        time_ms: Int = place.batch.cell(self.column) if self.is_of_batch else place.record.cell(self.column)
        if not 0 <= place.minute_ms <= time_ms < place.minute_ms + 60_000:
            with cython.gil:
                self._move_to(place, time_ms)
        place.text.put(place.before_seconds, 0, len(place.before_seconds))
        if place.minute_ms >= 0:
            # The leading 1 keeps the zeros after it, and gives way to the seconds and the point.
            at: Int = place.text.size
            place.text.put_number(100_000 + time_ms - place.minute_ms)
            place.text.data[at], place.text.data[at + 1] = place.text.data[at + 1], place.text.data[at + 2]
            place.text.data[at + 2] = ord(".")
        return place.text.put(place.after_seconds, 0, len(place.after_seconds))

    @cython.cfunc
    def _move_to(self, place: Place, time_ms: Int) -> cython.void:
        place.minute_ms, place.before_seconds, place.after_seconds = self.minute_of(time_ms)
