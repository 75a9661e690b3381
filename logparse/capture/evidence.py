"""Answers from a capture what is otherwise read from a partition's files."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import dropwhile
from typing import Any, TypeVar

from logparse.capture.format import (
    Digests,
    SavedEvidence,
    SavedImage,
    SavedTotals,
    batches_member,
    records_member,
)
from logparse.errors import InputError
from logparse.logdir.evidence import (
    BatchMark,
    DigestName,
    IndexEntries,
    NewestRecord,
    NotAvailable,
    PartitionEvidence,
    RecordMark,
    TransactionExtent,
)
from logparse.logdir.model import PartitionDir, Segment
from logparse.segment.holes import Holes
from logparse.segment.scan import OpenTransaction, Totals
from logparse.system_topics.assignments import Assignment
from logparse.system_topics.metadata import Image

_Value = TypeVar("_Value")

RowReader = Callable[[str, Any], Iterator[Any]]
"""Takes the name of a member and the type of its rows."""


class CapturedEvidence(PartitionEvidence):
    def __init__(
        self, files: PartitionDir, saved: SavedEvidence, digests: Digests | None, number: int, rows: RowReader
    ) -> None:
        """`number` is the partition's line in the capture, counted from 0."""
        super().__init__(files)
        self._saved, self._saved_digests, self._number, self._rows = saved, digests, number, rows
        self._not_kept = NotAvailable(f"the capture holds too little about {files.folder.path}")
        self.marked_from_offset = 0 if saved.has_all_batches else saved.tail_from_offset

    def first_timestamp_ms(self, segment: Segment) -> int | NotAvailable | None:
        return self._saved.first_timestamps_ms.get(segment.file, self._not_kept)

    def index_entries(self, segment: Segment) -> IndexEntries | NotAvailable:
        return self._saved.index_entries.get(segment.file, self._not_kept)

    def newest_record(self, segment: Segment) -> NewestRecord | None:
        return self._saved.newest_records.get(segment.file)

    @cached_property
    def all_open_transactions(self) -> list[OpenTransaction] | NotAvailable:
        found = self._saved.all_open_transactions
        return self._not_kept if found is None else found

    def transaction_extent(self, transaction: OpenTransaction) -> TransactionExtent | NotAvailable:
        if extent := self._saved.transaction_extents.get(transaction.first_offset):
            for segment in self._files.segments:
                if segment.file == extent.last_file:
                    return TransactionExtent(extent.records, extent.last_offset, segment)
        return self._not_kept

    def batch_at(self, offset: int) -> BatchMark | NotAvailable | None:
        known = self._saved.batches_at
        return known[offset] if offset in known else super().batch_at(offset)

    def batch_marks(self, start: int) -> Iterator[BatchMark] | NotAvailable:
        if start < self.marked_from_offset:
            return self._not_kept
        is_in_tail = start >= self._saved.tail_from_offset
        marks = self._saved.tail if is_in_tail else self._rows(batches_member(self._number), BatchMark)
        return dropwhile(lambda mark: mark.last_offset < start, marks)

    def record_marks(self, start: int) -> Iterator[RecordMark] | NotAvailable:
        if not self._saved.has_all_records:
            return self._not_kept
        return dropwhile(
            lambda mark: mark.offset < start, self._rows(records_member(self._number), RecordMark)
        )

    def written_at_ms(self, offset: int) -> int | None:
        if not isinstance(batch := self.batch_at(offset), NotAvailable):
            return batch.first_timestamp_ms if batch else None
        earlier = (mark for at, mark in self._saved.batches_at.items() if mark and at <= offset)
        nearest = max(earlier, default=None)
        return nearest.first_timestamp_ms if nearest else None

    def digest(self, name: DigestName, compute: Callable[[], _Value]) -> _Value:
        digests = self._saved_digests
        if digests and name in digests.unavailable:
            found: Any = NotAvailable(digests.unavailable[name])
        elif (found := getattr(digests, name, None)) is None:
            raise InputError(self._not_kept.reason)
        value: _Value = found
        return value


class CapturedTotals(Totals):
    """As much of a scan as the answers show."""

    def __init__(self, saved: SavedTotals) -> None:
        self.batches, self.records, self.next_offset, self._crc_ok = saved
        self.start, self.damage = 0, Holes()

    @property
    def crc_ok(self) -> bool:
        return self._crc_ok


class CapturedImage(Image):
    def __init__(self, saved: SavedImage) -> None:
        super().__init__()
        self._saved_assignments = saved.assignments
        self.topic_ids = saved.topic_ids
        self.topic_names = {topic_id: name for name, topic_id in saved.topic_ids.items()}
        self.configs = saved.configs
        self.config_changed_ms = saved.config_changed_ms
        self.metadata_version = saved.metadata_version
        self.newest_supported = saved.newest_supported
        self.zk_migration_state = saved.zk_migration_state
        self.migrating_brokers = saved.migrating_brokers
        self.cordoned_dirs = saved.cordoned_dirs or {}
        self.fenced_at_ms = saved.fenced_at_ms or {}
        self.racks = saved.racks or {}
        self.has_secured_listener = saved.has_secured_listener
        self.next_offset = saved.next_offset
        self.last_change_offset = saved.last_change_offset
        self.last_epoch = saved.last_epoch
        self.last_written_ms = saved.last_written_ms
        self.is_complete = saved.is_complete

    def partition_numbers(self, topic: str) -> Collection[int]:
        return self._saved_assignments.get(topic, {}).keys()

    def assignment(self, topic: str, partition: int) -> Assignment | None:
        return self._saved_assignments.get(topic, {}).get(partition)
