"""Reads what a partition's files still show of offsets that they do not hold. `absences.py` judges it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.errors import FormatError, InputError
from logparse.logdir import names
from logparse.logdir.evidence import IndexEntries, if_available
from logparse.logdir.model import Segment
from logparse.logdir.segment_files import open_sibling, walk_log
from logparse.segment.batch import Batch
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.producers import Producer, iter_aborted, read_producers
from logparse.segment.scan import Totals, scan

_UNREADABLE = OSError, FormatError, InputError  # with the last, the input is a capture
_INDEXES: dict[names.FileKind, type[OffsetIndex | TimeIndex]] = {"timeindex": TimeIndex, "index": OffsetIndex}


class Indexed(NamedTuple):
    kind: names.FileKind
    offset: int


def is_placeholder(batch: Batch) -> bool:
    """`repair` ends a log with such a batch if the last records are lost. So may a cleaner end its work."""
    return not batch.num_records and batch.producer_id < 0 and not batch.is_wrapper


class Traces:
    """A file that cannot be read shows nothing. Whoever reads it for its own sake reports that."""

    def __init__(self, partition: Partition) -> None:
        self._partition, self._evidence = partition, partition.evidence
        self._scanned: dict[str, Totals] = {}

    @cached_property
    def files(self) -> list[names.FileName]:
        with suppress(*_UNREADABLE):
            return list(filter(None, map(names.parse_file_name, self._evidence.folder.listing().files)))
        return []

    @cached_property
    def missing_bases(self) -> tuple[int, ...]:
        """The base offsets of the segments that have an index but no log."""
        indexed = {f.base_offset for f in self.files if f.kind not in ("log", "snapshot") and not f.state}
        return tuple(sorted(indexed - {file.base_offset for file in self.files if file.kind == "log"}))

    def indexed_among(self, segment: Segment, offsets: range) -> Indexed | None:
        """One of these offsets, if an index of the segment ends in it."""
        return next((last for last in self._iter_last_indexed(segment) if last.offset in offsets), None)

    def _iter_last_indexed(self, segment: Segment) -> Iterator[Indexed]:
        for kind, index in _INDEXES.items():
            with suppress(*_UNREADABLE), open_sibling(self._evidence.folder, segment, kind) as blob:
                if entries := index(blob, segment.base_offset):
                    yield Indexed(kind, entries[-1].offset)
        with suppress(*_UNREADABLE), open_sibling(self._evidence.folder, segment, "txnindex") as blob:
            if markers := [entry.last_offset for entry in iter_aborted(blob)]:
                yield Indexed("txnindex", markers[-1])

    def listed_aborts(self, segment: Segment) -> set[int] | None:
        """The abort markers of the segment that the broker knows of, which are those in its .txnindex.

        None if that file cannot be read, or if a start rebuilds it because the .index is missing.
        """
        try:
            if self._evidence.folder.mtime_ms(names.sibling(segment.file, "index")) is None:
                return None
            with open_sibling(self._evidence.folder, segment, "txnindex") as blob:
                return {entry.last_offset for entry in iter_aborted(blob)}
        except FileNotFoundError:
            return set()
        except _UNREADABLE:
            return None

    def are_within_an_abort(self, offsets: range) -> bool:
        """Whether a .txnindex lists a transaction that begins by these offsets, and ends after them."""
        for segment in (s for s in self._partition.loaded_segments if s.base_offset >= offsets.stop):
            with suppress(*_UNREADABLE), open_sibling(self._evidence.folder, segment, "txnindex") as blob:
                if any(entry.first_offset <= offsets.start for entry in iter_aborted(blob)):
                    return True
        return False

    def last_stable_offset(self, segment: Segment) -> int | None:
        """As it was after the segment's last abort."""
        with suppress(*_UNREADABLE), open_sibling(self._evidence.folder, segment, "txnindex") as blob:
            return max((entry.last_stable_offset for entry in iter_aborted(blob)), default=None)
        return None

    def last_writers(self, offsets: range) -> list[Producer]:
        """The producers that last wrote among these offsets, from the snapshot of the roll at their end."""
        with suppress(*_UNREADABLE), self._evidence.folder.open(f"{offsets.stop:020}.snapshot") as blob:
            return [
                each
                for each in read_producers(blob, self._evidence.folder.limits)
                if each.last_offset in offsets
            ]
        return []

    def was_replaced(self, segment: Segment) -> bool:
        """Whether a live broker has deleted or cleaned the segment since the inspection."""
        try:
            return self._evidence.folder.stat(segment.file).inode != segment.inode
        except _UNREADABLE as error:
            return isinstance(error, FileNotFoundError)

    def was_written_empty(self, segment: Segment) -> bool:
        return not segment.size_bytes and self._evidence.index_entries(segment) == IndexEntries(0, 0)

    def is_thinned(self, segment: Segment) -> bool:
        """Whether it is sound, and has fewer records than offsets."""
        totals = self._totals_of(segment)
        return bool(totals and not totals.damage) and not self._is_dense(segment)

    def _is_dense(self, segment: Segment) -> bool:
        totals = self._totals_of(segment)
        return bool(totals and totals.records >= totals.next_offset - segment.base_offset)

    def _totals_of(self, segment: Segment) -> Totals | None:
        """Those that the inspection has of an active segment may cover only its tail."""
        totals = segment.totals
        if totals and (
            segment.state == "closed" or totals.records >= totals.next_offset - segment.base_offset
        ):
            return totals
        if segment.file not in self._scanned:
            with suppress(*_UNREADABLE), walk_log(self._evidence.folder, segment, trust_padding=True) as walk:
                self._scanned[segment.file] = scan(walk)
        return self._scanned.get(segment.file)

    @cached_property
    def thinned_batches_end(self) -> int:
        """Where the last batch ends that has lost some of its records. Its CRC shows that Kafka did that."""
        for segment in reversed(self._partition.loaded_segments):
            for batch in () if self._is_dense(segment) else self._iter_batches(segment):
                if (
                    0 < batch.num_records <= batch.last_offset - batch.base_offset
                ):  # `repair` writes empty ones
                    return batch.last_offset + 1
        return 0

    def iter_gaps(self, segment: Segment) -> Iterator[range]:
        """The offsets that the batches of a sound segment skip, or only keep from being used again."""
        next_offset = end_offset = segment.base_offset
        for batch in self._iter_batches(segment):
            end_offset = batch.last_offset + 1
            if not is_placeholder(batch):
                if next_offset < batch.base_offset and not batch.is_wrapper:
                    yield range(next_offset, batch.base_offset)
                next_offset = end_offset
        if next_offset < end_offset:
            yield range(next_offset, end_offset)

    def _iter_batches(self, segment: Segment) -> Iterator[Batch]:
        return (batch for _, batch in if_available(self._evidence.batches([], among=[segment])) or ())
