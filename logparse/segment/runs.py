"""Batches that follow each other in a file, with their headers as columns."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple, Self

from logparse.limits import Limits
from logparse.loops import frames
from logparse.loops.memory import unfilled
from logparse.loops.tables import Batches
from logparse.segment.batch import HEADER_BYTES, NO_END, Batch
from logparse.segment.checksum import scheme_of

RUN_BYTES = 256 << 10
"""So much stays in a core's cache from one loop to the next."""
_MOST_BATCHES, _LINK_BYTES = 12_000, 2 << 20
"""With less than this for each call, the threads of a scan spend their time handing each other the GIL."""


class Run:
    """`data` holds them all, and begins at `position` in the file."""

    __slots__ = ("batches", "data", "position")

    def __init__(self, data: memoryview, position: int, batches: Batches) -> None:
        self.data, self.position, self.batches = data, position, batches

    @classmethod
    def of(cls, batch: Batch) -> Self:
        """A damaged batch may claim any last offset."""
        header = batch._replace(last_offset=max(-NO_END, min(batch.last_offset, NO_END)))
        return cls(memoryview(batch.data), batch.position, Batches.of([header[:-1]]))

    def __len__(self) -> int:
        return self.batches.count

    def __iter__(self) -> Iterator[Batch]:
        return map(self.batch, range(len(self)))

    def batch(self, row: int) -> Batch:
        header = self.batches.row(row)
        start = header[0] - self.position
        return Batch._make([*header, bytes(self.data[start : start + header[1]])])

    @property
    def magic(self) -> int:
        return self.batches.magics[0]

    @property
    def end_position(self) -> int:
        return self.batches.positions[-1] + self.batches.sizes[-1]

    @property
    def next_offset(self) -> int:
        return self.batches.last_offsets[-1] + 1

    def part(self, start: int, stop: int | None = None) -> "Run":
        return Run(self.data, self.position, self.batches.part(start, stop))

    def before(self, position: int) -> "Run":
        return self.part(0, bisect_left(self.batches.positions, position))

    def only(self, flags: bytes | bytearray) -> "Run":
        """`flags` has a byte for each batch, which is 0 for one to leave out."""
        from logparse.loops.columns import flagged_rows, take  # a scan has no need of these

        return Run(self.data, self.position, take(self.batches, flagged_rows(flags))) if 0 in flags else self

    def check_each(self) -> bytes:
        """A byte for each batch, which is 1 if its CRC holds."""
        scheme = scheme_of(self.magic)
        return frames.check_each(self.data, self.position, self.batches, scheme.skip, scheme.crc)

    def sound_part(self) -> "Run":
        """The batches before the first whose CRC does not hold. A call for each would be slow."""
        if not self:
            return self
        scheme, row = scheme_of(self.magic), 0
        links = unfilled(min(len(self.data), _LINK_BYTES))
        while row < len(self):
            end, size = frames.chain(
                self.data, self.position, self.batches, row, scheme.skip, scheme.link, links
            )
            if end == row or scheme.crc(links[:size]):
                end = max(end, row + 1)
                if (bad := self.part(row, end).check_each().find(0)) >= 0:
                    return self.part(0, row + bad)
            row = end
        return self


class Window(NamedTuple):
    """Some bytes of a log from `position` on, and the range in which their offsets must rise."""

    data: memoryview
    position: int
    next_offset: int
    end_offset: int
    limits: Limits

    def frame(self, most_bytes: int = NO_END, most_batches: int = NO_END) -> tuple[Run, int]:
        """The batches at its start, whose CRCs are not checked yet.

        With them comes the number of bytes that the next one needs, or 0 if that one is unusual.
        """
        data = self.data[:most_bytes]
        batches = Batches(min(len(data) // HEADER_BYTES + 1, most_batches))
        offsets = self.next_offset, self.end_offset
        needed_bytes = frames.frame(data, self.position, *offsets, self.limits.max_batch_bytes, batches)
        return Run(data, self.position, batches), needed_bytes

    def after(self, run: Run) -> "Window":
        end = run.end_position
        return Window(self.data[end - self.position :], end, run.next_offset, self.end_offset, self.limits)

    def iter_sound_runs(self) -> Iterator[Run]:
        """It ends at the first batch that is unusual, or not whole."""
        window, run_bytes = self, RUN_BYTES
        while window.data:
            run, needed_bytes = window.frame(run_bytes, _MOST_BATCHES)
            if not run and needed_bytes:
                run, _ = window.frame(needed_bytes, 1)
            if not (run := run.sound_part()):
                return
            yield run
            window = window.after(run)
            run_bytes = max(RUN_BYTES, _MOST_BATCHES * (run.end_position - run.position) // len(run))
