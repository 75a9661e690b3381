"""Which batches go into which segment of a repaired copy."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from logparse.features.repair.model import NewMarker
from logparse.records.model import MergedLog, Stretch
from logparse.records.stretches import folder_of, iter_batches
from logparse.segment.splitting import try_records
from logparse.segment.walk import Damage

MOST_IN_A_SEGMENT = 2**31 - 1
"""An index holds offsets and positions in 31 bits."""


class OffsetSpan(NamedTuple):
    first_offset: int
    last_offset: int
    content: Stretch | NewMarker | None
    """None for an empty batch."""
    timestamp_ms: int | None = None
    """Only for a new batch that has to keep the age of its segment."""


class NewSegment(NamedTuple):
    base_offset: int
    parts: list[OffsetSpan]

    @property
    def stretches(self) -> list[Stretch]:
        return [part.content for part in self.parts if isinstance(part.content, Stretch)]

    @property
    def size_bytes(self) -> int:
        """Without the few bytes of new batches."""
        return sum(stretch.size_bytes for stretch in self.stretches)

    @property
    def end_offset(self) -> int:
        return self.parts[-1].last_offset + 1 if self.parts else self.base_offset


def lost_end(merged: MergedLog, markers: list[NewMarker]) -> range:
    ends = [s.last_offset + 1 for s in merged.stretches[-1:]] + [m.offset + 1 for m in markers[-1:]]
    return range(max([merged.start_offset, *ends]), merged.end_offset)


def lay_out(merged: MergedLog, markers: list[NewMarker]) -> list[NewSegment]:
    """Segments begin where those of the best copy did, so that retention goes on as before."""
    best = merged.log.best
    bases = sorted({*(segment.base_offset for segment in best.segments), *best.missing_bases})
    sizes = [segment.size_bytes for segment in best.segments]
    most_bytes = min(max([best.partition.config.segment_bytes, *sizes]), MOST_IN_A_SEGMENT - (1 << 20))
    segments = [NewSegment(_first_base(merged), [])]
    size_bytes, next_offset = 0, segments[0].base_offset
    for part in sorted(_iter_parts(merged, markers), key=lambda part: part.first_offset):
        added = part.content.size_bytes if isinstance(part.content, Stretch) else 0
        passes_a_base = bisect_right(bases, part.first_offset) > bisect_right(bases, next_offset - 1)
        is_out_of_range = part.last_offset - segments[-1].base_offset > MOST_IN_A_SEGMENT
        if is_out_of_range or (size_bytes and added and (passes_a_base or size_bytes + added > most_bytes)):
            fits = part.last_offset - next_offset <= MOST_IN_A_SEGMENT
            segments.append(NewSegment(next_offset if fits else part.first_offset, []))
            size_bytes = 0
        segments[-1].parts.append(part)
        size_bytes, next_offset = size_bytes + added, part.last_offset + 1
    if bases and bases[-1] == merged.end_offset and size_bytes:  # the active segment was empty
        segments.append(NewSegment(bases[-1], []))
    return segments


def _iter_parts(merged: MergedLog, markers: list[NewMarker]) -> Iterator[OffsetSpan]:
    yield from (
        OffsetSpan(stretch.first_offset, stretch.last_offset, stretch) for stretch in merged.stretches
    )
    yield from (OffsetSpan(marker.offset, marker.offset, marker) for marker in markers)
    # The log must end where it did, or new records would get offsets that consumers have passed.
    if lost := lost_end(merged, markers):
        epochs = merged.log.best.partition.leader_epochs
        starts = {entry.start_offset for entry in epochs if entry.start_offset in lost}
        for first, end in pairwise(sorted({lost.start, *starts, lost.stop})):
            yield OffsetSpan(max(first, end - MOST_IN_A_SEGMENT), end - 1, None)


def _first_base(merged: MergedLog) -> int:
    """The log start, even if its first records are lost: a group that is there must not be reset."""
    for stretch in merged.stretches[:1]:
        folder = folder_of(merged.log, stretch)
        batch = next(iter_batches(folder, stretch))
        inner = try_records(batch, folder.limits) if batch.magic < 2 else []
        offsets = [] if isinstance(inner, Damage) else [record.offset for record in inner[:1]]
        return min(merged.start_offset, batch.base_offset, *offsets)
    return merged.start_offset
