"""The files of a repaired partition.

There are no indexes and no producer snapshots. A broker that finds a log without its index reads every batch,
and so rebuilds the aborted transactions and the producers' state too (LogLoader.loadSegmentFiles). It would
trust stale ones.

A tiered log keeps the snapshot at its first local offset. Without that, a transaction that began in remote
storage would be missing from the rebuilt index of aborted ones, and consumers would get its records.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from logparse.features.repair.epochs import Epochs
from logparse.features.repair.model import NewFile, NewMarker
from logparse.features.repair.new_batches import empty_batch, marker_batch
from logparse.features.repair.snapshots import snapshot_at, snapshot_name
from logparse.logdir import names
from logparse.records.model import MergedLog, Stretch
from logparse.records.stretches import folder_of, iter_batches, read_stretch
from logparse.segment.scan import try_records
from logparse.segment.walk import Damage

_MOST_OFFSETS = 2**31 - 1
"""An index holds offsets and positions in 31 bits."""


class _Part(NamedTuple):
    first_offset: int
    last_offset: int
    content: Stretch | NewMarker | None
    """None for an empty batch."""


class _Segment(NamedTuple):
    base_offset: int
    parts: list[_Part]


def _stretches(parts: list[_Part]) -> Iterator[Stretch]:
    return (part.content for part in parts if isinstance(part.content, Stretch))


class Files:
    def __init__(
        self, merged: MergedLog, markers: list[NewMarker], is_tiered: bool, on_copied: Callable[[int], object]
    ) -> None:
        self._merged, self._markers, self._on_copied = merged, markers, on_copied
        self.epochs = Epochs(merged)
        self.size_bytes = 0
        """Of all the pieces that have been taken."""
        copies = merged.log.copies
        self._mtimes = {(n, s.file): s.mtime_ms for n, copy in enumerate(copies) for s in copy.segments}
        self._segments = self._lay_out()
        first_base = self._segments[0].base_offset
        follows_remote = is_tiered and first_base > 0
        self._snapshot = snapshot_at(merged, first_base) if follows_remote else None
        has_transactions = any(stretch.has_transactions for stretch in merged.stretches)
        self.lacks_producer_state = follows_remote and has_transactions and not self._snapshot

    def __iter__(self) -> Iterator[NewFile]:
        return (file._replace(pieces=self._counted(file.pieces)) for file in self._iter_files())

    def _counted(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self.size_bytes += len(piece)
            yield piece

    def _iter_files(self) -> Iterator[NewFile]:
        merged = self._merged
        for base_offset, parts in self._segments:
            yield NewFile(f"{base_offset:020}.log", map(self._encode, parts), self._mtime_ms(parts))
        if self._snapshot:
            yield NewFile(snapshot_name(self._segments[0].base_offset), [self._snapshot])
        if not self.epochs.has_format_2 and self._lost_end():  # an empty batch needs format 2
            yield NewFile(f"{merged.end_offset:020}.log", [])
        if self.epochs.entries:
            yield NewFile(names.LEADER_EPOCHS, [self.epochs.checkpoint()])
        if merged.log.topic_id:
            yield NewFile(names.PARTITION_METADATA, [f"version: 0\ntopic_id: {merged.log.topic_id}".encode()])

    def older_than(self, limit_ms: int) -> range:
        """The offsets of the first segments, up to one that is not this old.

        A segment that has lost its newest records is older than it was, and may not hold the others back.
        """
        start = end = self._merged.start_offset
        for _, parts in self._segments:
            if not self._is_older(parts, limit_ms):
                break
            end = parts[-1].last_offset + 1
        return range(start, end)

    def _is_older(self, parts: list[_Part], limit_ms: int) -> bool:
        has_timestamps = False
        for stretch in _stretches(parts):
            for batch in iter_batches(folder_of(self._merged.log, stretch), stretch):
                if batch.max_timestamp_ms >= limit_ms:
                    return False
                has_timestamps |= batch.max_timestamp_ms >= 0
        return has_timestamps or (self._mtime_ms(parts) or limit_ms) < limit_ms

    def _mtime_ms(self, parts: list[_Part]) -> int | None:
        """Retention counts from the file's time where the records have none."""
        return max((self._mtimes[s.copy, s.file] for s in _stretches(parts)), default=None)

    def _encode(self, part: _Part) -> bytes:
        epochs = self.epochs
        if isinstance(part.content, Stretch):
            data = read_stretch(folder_of(self._merged.log, part.content), part.content)
            self._on_copied(len(data))
            return epochs.take(data)
        epoch, timestamp_ms = epochs.at(part.first_offset), epochs.last_timestamp_ms
        if part.content:
            return marker_batch(part.content, epoch, timestamp_ms)
        offsets = range(part.first_offset, part.last_offset + 1)
        return empty_batch(offsets, epoch, timestamp_ms) if epochs.has_format_2 else b""

    def _lost_end(self) -> range:
        merged = self._merged
        ends = [s.last_offset + 1 for s in merged.stretches[-1:]] + [m.offset + 1 for m in self._markers[-1:]]
        return range(max([merged.start_offset, *ends]), merged.end_offset)

    def _parts(self) -> list[_Part]:
        parts = [_Part(s.first_offset, s.last_offset, s) for s in self._merged.stretches]
        parts += (_Part(marker.offset, marker.offset, marker) for marker in self._markers)
        # The log must end where it did, or new records would get offsets that consumers have passed.
        lost = self._lost_end()
        starts = {entry.start_offset for entry in self.epochs.entries if entry.start_offset in lost}
        for first, end in pairwise(sorted({lost.start, *starts, lost.stop})) if lost else ():
            parts.append(_Part(max(first, end - _MOST_OFFSETS), end - 1, None))
        return sorted(parts, key=lambda part: part.first_offset)

    def _lay_out(self) -> list[_Segment]:
        """Segments begin where those of the best copy did, so that retention goes on as before."""
        best = self._merged.log.best
        bases = sorted({*(segment.base_offset for segment in best.segments), *best.missing_bases})
        sizes = [segment.size_bytes for segment in best.segments]
        most_bytes = min(max([best.partition.config.segment_bytes, *sizes]), _MOST_OFFSETS - (1 << 20))
        segments = [_Segment(self._first_base(), [])]
        size_bytes, next_offset = 0, segments[0].base_offset
        for part in self._parts():
            current = segments[-1]
            added = part.content.size_bytes if isinstance(part.content, Stretch) else 0
            passes_a_base = bisect_right(bases, part.first_offset) > bisect_right(bases, next_offset - 1)
            is_out_of_range = part.last_offset - current.base_offset > _MOST_OFFSETS
            if is_out_of_range or (
                size_bytes and added and (passes_a_base or size_bytes + added > most_bytes)
            ):
                fits = part.last_offset - next_offset <= _MOST_OFFSETS
                segments.append(_Segment(next_offset if fits else part.first_offset, []))
                size_bytes = 0
            segments[-1].parts.append(part)
            size_bytes, next_offset = size_bytes + added, part.last_offset + 1
        if bases and bases[-1] == self._merged.end_offset and size_bytes:  # the active segment was empty
            segments.append(_Segment(bases[-1], []))
        return segments

    def _first_base(self) -> int:
        """The log start, even if its first records are lost: a group that is there must not be reset."""
        merged = self._merged
        for stretch in merged.stretches[:1]:
            folder = folder_of(merged.log, stretch)
            batch = next(iter_batches(folder, stretch))
            inner = try_records(batch, folder.limits) if batch.magic < 2 else []
            offsets = [] if isinstance(inner, Damage) else [record.offset for record in inner[:1]]
            return min(merged.start_offset, batch.base_offset, *offsets)
        return merged.start_offset
