"""Cuts a merged log into slices, each of which one thread or one machine can export by itself."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from logparse.features.export.model import ExportedFile, OutputLog
from logparse.logdir.folder import Folder
from logparse.records.model import Stretch
from logparse.records.stretches import folder_of

_LEAST_BYTES, _MOST_BYTES = 4 << 20, 64 << 20
_WANTED_SLICES = 16
_MAY_BE_FILLED_LATER = "lost", "remote", "withheld", "deleted"
"""No file spans a gap of these causes, so that a later run, with another replica, can still fill it."""


class Slice(NamedTuple):
    directory: str
    partition: int
    stretches: list[tuple[Folder, Stretch]]

    @property
    def size_bytes(self) -> int:
        return sum(stretch.size_bytes for _, stretch in self.stretches)


def slice_bytes(outputs: Sequence[OutputLog]) -> int:
    """Small enough to keep several workers busy, and large enough to make few files."""
    total = sum(stretch.size_bytes for output in outputs for stretch in output.merged.stretches)
    return min(_MOST_BYTES, max(_LEAST_BYTES, total // _WANTED_SLICES))


class Ranges:
    """Ranges of offsets, which may overlap."""

    def __init__(self, ranges: list[range]) -> None:
        self._ranges = sorted(ranges, key=lambda offsets: offsets.start)
        self._reaches = list(accumulate((offsets.stop - 1 for offsets in self._ranges), max))

    def iter_outside(self, offsets: range) -> Iterator[range]:
        start = offsets.start
        for index in range(bisect_left(self._reaches, start), len(self._ranges)):
            inside = self._ranges[index]
            if inside.start >= offsets.stop:
                break
            if inside.start > start:
                yield range(start, inside.start)
            start = max(start, inside.stop)
        if start < offsets.stop:
            yield range(start, offsets.stop)

    def touches(self, offsets: range) -> bool:
        return bool(offsets) and list(self.iter_outside(offsets)) != [offsets]


def iter_slices(output: OutputLog, written: Sequence[ExportedFile], most_bytes: int) -> Iterator[Slice]:
    """Leaves out the offsets of the files that are `written` already."""
    merged = output.merged
    done = [range(part.first_offset, part.last_offset + 1) for part in written]
    holes = [range(g.from_offset, g.to_offset + 1) for g in merged.gaps if g.cause in _MAY_BE_FILLED_LATER]
    covered, breaks = Ranges(done), Ranges(done + holes)
    held: list[tuple[Folder, Stretch]] = []
    size_bytes = 0
    for whole in (stretch for stretch in merged.stretches if stretch.records):
        for offsets in covered.iter_outside(range(whole.first_offset, whole.last_offset + 1)):
            if held and (
                size_bytes + whole.size_bytes > most_bytes
                or breaks.touches(range(held[-1][1].last_offset + 1, offsets.start))
            ):
                yield Slice(output.directory, merged.log.partition, held)
                held, size_bytes = [], 0
            stretch = whole._replace(first_offset=offsets.start, last_offset=offsets.stop - 1)
            held.append((folder_of(merged.log, whole), stretch))
            size_bytes += whole.size_bytes
    if held:
        yield Slice(output.directory, merged.log.partition, held)
