"""The files of a repaired partition.

There are no indexes and no producer snapshots. A broker that finds a log without its index reads every batch,
and so rebuilds the aborted transactions and the producers' state too (LogLoader.loadSegmentFiles). It would
trust stale ones.

A tiered log keeps the snapshot at its first local offset. Without that, a transaction that began in remote
storage would be missing from the rebuilt index of aborted ones, and consumers would get its records.
"""

from collections.abc import Callable, Iterable, Iterator

from logparse.features.repair.ages import Ages
from logparse.features.repair.epochs import Epochs
from logparse.features.repair.layout import OffsetSpan, lay_out, lost_end
from logparse.features.repair.model import Expiry, NewFile, NewMarker
from logparse.features.repair.new_batches import empty_batch, marker_batch
from logparse.logdir import names
from logparse.records.model import MergedLog, Stretch
from logparse.records.snapshots import find_snapshot
from logparse.records.stretches import folder_of, iter_runs


class Files:
    def __init__(
        self, merged: MergedLog, markers: list[NewMarker], is_tiered: bool, on_copied: Callable[[int], object]
    ) -> None:
        self._merged, self._markers, self._on_copied = merged, markers, on_copied
        self.epochs = Epochs(merged)
        self.size_bytes = 0
        """Of all the pieces that have been taken."""
        self._ages = Ages(merged)
        self._segments = self._ages.keep(lay_out(merged, markers))
        first_base = self._segments[0].base_offset
        follows_remote = is_tiered and first_base > 0
        self._snapshot = find_snapshot(merged.log, first_base) if follows_remote else None
        may_have_markers = any(s.has_transactions for s in merged.stretches) or merged.count("lost") > 0
        self.lacks_producer_state = follows_remote and may_have_markers and not self._snapshot

    def __iter__(self) -> Iterator[NewFile]:
        return (file._replace(pieces=self._counted(file.pieces)) for file in self._iter_files())

    def _counted(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self.size_bytes += len(piece)
            yield piece

    def _iter_files(self) -> Iterator[NewFile]:
        merged = self._merged
        for segment in self._segments:
            pieces = map(self._encode, segment.parts)
            yield NewFile(f"{segment.base_offset:020}.log", pieces, self._ages.mtime_ms(segment))
        if self._snapshot:
            yield NewFile(self._snapshot.name, [self._snapshot.data])
        if not self.epochs.has_format_2 and lost_end(merged, self._markers):  # an empty batch needs format 2
            yield NewFile(f"{merged.end_offset:020}.log", [])
        if self.epochs.entries:
            yield NewFile(names.LEADER_EPOCHS, [self.epochs.checkpoint()])
        if merged.log.topic_id:
            yield NewFile(names.PARTITION_METADATA, [f"version: 0\ntopic_id: {merged.log.topic_id}".encode()])

    def expiry(self, now_ms: int) -> Expiry:
        return self._ages.expiry(self._segments, now_ms)

    def _encode(self, part: OffsetSpan) -> bytes:
        epochs = self.epochs
        if isinstance(part.content, Stretch):
            data = b"".join(
                map(epochs.take, iter_runs(folder_of(self._merged.log, part.content), part.content))
            )
            self._on_copied(len(data))
            return data
        epoch, timestamp_ms = epochs.at(part.first_offset), part.timestamp_ms or epochs.last_timestamp_ms
        if part.content:
            return marker_batch(part.content, epoch, timestamp_ms)
        offsets = range(part.first_offset, part.last_offset + 1)
        return empty_batch(offsets, epoch, timestamp_ms) if epochs.has_format_2 or part.timestamp_ms else b""
