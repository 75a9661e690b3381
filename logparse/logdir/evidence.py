"""Everything that an answer may read from a partition's files after the inspection has been made.

Rules and features read through this class alone, so its methods are the list of what a capture has to keep.
"""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from logparse.errors import InputError
from logparse.findings.model import Finding
from logparse.logdir.cursor import Cursor, FoundRecord
from logparse.logdir.folder import Folder, FolderSizes
from logparse.logdir.model import PartitionDir, Segment
from logparse.logdir.names import PartitionName, is_remote_segment
from logparse.logdir.partitions import read_partition
from logparse.logdir.segment_files import open_sibling
from logparse.logdir.transactions import TransactionExtent as TransactionExtent
from logparse.logdir.transactions import find_extents, find_open_transactions
from logparse.segment.batch import HEADER_BYTES, NO_END, Batch, Record, parse_header
from logparse.segment.blocks import Block
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.runs import Run
from logparse.segment.scan import OpenTransaction
from logparse.sources.failures import describe_error

_Value = TypeVar("_Value")

DigestName = Literal[
    "commits",
    "commit_jumps",
    "metadata_past",
    "removed_topic_ids",
    "share_states",
    "transactions",
    "remote_log",
]


class NotAvailable(NamedTuple):
    """The files cannot answer. That is not the same as the answer being "none"."""

    reason: str


def required(value: _Value | NotAvailable) -> _Value:
    """For a question that has no answer without this value."""
    if isinstance(value, NotAvailable):
        raise InputError(value.reason)
    return value


def if_available(value: _Value | NotAvailable | None) -> _Value | None:
    """For a detail that an answer can leave out."""
    return None if isinstance(value, NotAvailable) else value


class IndexEntries(NamedTuple):
    offsets: int
    times: int


class BatchMark(NamedTuple):
    """Enough of a batch's header to tell whether two replicas hold the same batch."""

    base_offset: int
    last_offset: int
    leader_epoch: int
    crc: int
    records: int
    """A transaction marker counts as none."""
    first_timestamp_ms: int
    max_timestamp_ms: int
    magic: int


class RecordMark(NamedTuple):
    """Enough to tell whether two replicas hold the same record."""

    offset: int
    checksum: int


class NewestRecord(NamedTuple):
    offset: int
    timestamp_ms: int
    producer_id: int


def _mark(batch: Batch) -> BatchMark:
    is_first_known = batch.delete_horizon_ms is None and not batch.has_log_append_time
    return BatchMark(
        base_offset=batch.base_offset,
        last_offset=batch.last_offset,
        leader_epoch=batch.leader_epoch,
        crc=batch.crc,
        records=0 if batch.is_control else batch.num_records,
        first_timestamp_ms=batch.base_timestamp_ms if is_first_known else batch.max_timestamp_ms,
        max_timestamp_ms=batch.max_timestamp_ms,
        magic=batch.magic,
    )


def _record_mark(record: Record) -> RecordMark:
    content = record.timestamp_ms, record.key, record.value, [tuple(header) for header in record.headers]
    return RecordMark(record.offset, zlib.crc32(ascii(content).encode()))


class PartitionEvidence:
    marked_from_offset = 0
    """The lowest offset for which `batch_marks` is available."""

    def __init__(self, files: PartitionDir) -> None:
        self._files, self._folder = files, files.folder
        self._first_timestamps: dict[str, int | NotAvailable | None] = {}
        self._extents: dict[OpenTransaction, TransactionExtent | str] = {}
        self._digests: dict[DigestName, Any] = {}
        self._no_payloads = None
        if not files.folder.source.has_payloads:
            self._no_payloads = NotAvailable(
                "this question needs records, and a capture holds none. Ask it on the broker, or of a copy"
                f" of {files.folder.source.input_path(os.path.dirname(files.folder.path))}"
            )

    @property
    def is_local(self) -> bool:
        """Whether a shell command on this machine could reach the files."""
        return self._folder.source.local_path(self._folder.path) is not None

    @property
    def remote_copy(self) -> PartitionDir | None:
        """What remote storage holds of this log, if that was read with it."""
        return self._files.remote_copy

    @property
    def deleted_files(self) -> tuple[str, ...]:
        return self._files.deleted_files

    @property
    def ends_in_remote_storage(self) -> bool:
        return any(is_remote_segment(segment.file) for segment in self._files.live_segments[-1:])

    @property
    def input_path(self) -> str:
        """A PATH that leads to these files: their folder, or the archive that holds it."""
        return self._folder.source.input_path(self._folder.path)

    @property
    def link_target(self) -> str | None:
        """Where the files really are, if the partition's folder is a symbolic link."""
        return self._folder.source.link_target(self._folder.path)

    @property
    def folder(self) -> Folder:
        """The files themselves, for a question about every byte. Raises `InputError` if there are none."""
        return required(self._no_payloads or self._folder)

    @property
    def _log(self) -> Sequence[Segment]:
        return self._files.loaded_segments

    def sizes(self, findings: list[Finding]) -> FolderSizes:
        return FolderSizes(self._folder, findings)

    def first_timestamp_ms(self, segment: Segment) -> int | NotAvailable | None:
        """The greatest timestamp in the segment's first batch, or None if that batch has none."""
        if segment.file not in self._first_timestamps:
            self._first_timestamps[segment.file] = self._no_payloads or self._read_first_timestamp(segment)
        return self._first_timestamps[segment.file]

    def _read_first_timestamp(self, segment: Segment) -> int | NotAvailable | None:
        path = f"{self._folder.path}/{segment.file}"
        try:
            with self._folder.open(segment.file) as blob:
                first = parse_header(blob.read(0, HEADER_BYTES), 0)
        except OSError as error:
            return NotAvailable(f"{path} cannot be read: {describe_error(path, error)}")
        return first.max_timestamp_ms if first and first.max_timestamp_ms >= 0 else None

    @cached_property
    def all_open_transactions(self) -> list[OpenTransaction] | NotAvailable:
        """Reads all that was written since the newest producer snapshot, so that none is missed."""
        return self._no_payloads or list(find_open_transactions(self._files, thorough=True))

    def transaction_extent(self, transaction: OpenTransaction) -> TransactionExtent | NotAvailable:
        """What the producer of an open transaction has written in it. This may read many segments."""
        if self._no_payloads:
            return self._no_payloads
        if transaction not in self._extents:
            self._extents |= find_extents(self._files, {transaction, *self._files.open_transactions})
        extent = self._extents[transaction]
        return NotAvailable(extent) if isinstance(extent, str) else extent

    def batch_at(self, offset: int) -> BatchMark | NotAvailable | None:
        """The batch that holds this offset, or else the first one after it."""
        marks = self.batch_marks(offset)
        return marks if isinstance(marks, NotAvailable) else next(marks, None)

    def batch_marks(self, start: int) -> Iterator[BatchMark] | NotAvailable:
        """The headers of the valid batches, from the one that holds `start` to the end of the log."""
        return self._no_payloads or (
            _mark(batch) for _, batch in Cursor(self._folder, [], start).batches(self._log)
        )

    def runs(self, start: int, end: int) -> Iterator[Run] | NotAvailable:
        """The valid batches that overlap this range of offsets, with their headers as columns."""
        return self._no_payloads or (run for _, run in Cursor(self._folder, [], start, end).runs(self._log))

    def record_marks(self, start: int) -> Iterator[RecordMark] | NotAvailable:
        return self._no_payloads or (
            _record_mark(record)
            for _, _, records in Cursor(self._folder, [], start).records(self._log)
            for record in records
            if record.offset >= start
        )

    def first_batch_since(self, timestamp_ms: int) -> BatchMark | NotAvailable | None:
        found = Cursor(self._folder, [], since_ms=timestamp_ms).batches(self._log)
        return self._no_payloads or next((_mark(batch) for _, batch in found), None)

    def written_at_ms(self, offset: int) -> int | None:
        """The first timestamp of the batch at this offset. A capture may give that of an earlier batch."""
        batch = if_available(self.batch_at(offset))
        return batch.first_timestamp_ms if batch else None

    def newest_record(self, segment: Segment) -> NewestRecord | None:
        """The record that gives a segment its age, if it can be found."""
        if segment.max_timestamp_ms is None:
            return None
        found = if_available(self.find_record(segment.base_offset, segment.max_timestamp_ms))
        if not found or found.segment != segment:
            return None
        return NewestRecord(found.record.offset, found.record.timestamp_ms, found.batch.producer_id)

    def digest(self, name: DigestName, compute: Callable[[], _Value]) -> _Value:
        """What the records of a system topic come to. It is computed once, and a capture holds it ready."""
        if name not in self._digests:
            self._digests[name] = compute()
        value: _Value = self._digests[name]
        return value

    def mtime_ms(self, name: str) -> int | None:
        return self._folder.mtime_ms(name)

    def index_entries(self, segment: Segment) -> IndexEntries | NotAvailable:
        try:
            with (
                open_sibling(self._folder, segment, "index") as offsets,
                open_sibling(self._folder, segment, "timeindex") as times,
            ):
                return IndexEntries(len(OffsetIndex(offsets, 0)), len(TimeIndex(times, 0)))
        except OSError:
            return NotAvailable(f"the indexes of {self._folder.path}/{segment.file} cannot be read")

    def current_log_end_offset(self) -> int | NotAvailable:
        """Reads the end of the log again, because a live broker may have appended since the inspection."""
        if self._no_payloads:
            return self._no_payloads
        name = PartitionName(self._files.topic, self._files.partition, self._files.state)
        fresh = read_partition(self._folder, name, was_stopped_cleanly=False)
        if not fresh or not fresh.live_segments:
            return NotAvailable(f"{self._folder.path} no longer holds a log")
        return fresh.live_segments[-1].end_offset

    def find_record(self, start: int, since_ms: int | None = None) -> FoundRecord | NotAvailable | None:
        """The record that a consumer would get first if it sought this offset and this time."""
        return self._no_payloads or Cursor(self._folder, [], start, since_ms=since_ms).find_record(self._log)

    def batches(
        self, findings: list[Finding], start: int = 0, among: Sequence[Segment] | None = None
    ) -> Iterator[tuple[Segment, Batch]] | NotAvailable:
        """The valid batches from `start` on, in the live segments or in those of `among`."""
        return self._no_payloads or Cursor(self._folder, findings, start).batches(among or self._log)

    def blocks(
        self, findings: list[Finding], start: int = 0, end: int = NO_END
    ) -> Iterator[tuple[Segment, Block]] | NotAvailable:
        """The valid batches that overlap this range of offsets, with all their records."""
        return self._no_payloads or Cursor(self._folder, findings, start, end).blocks(self._log)

    def records(
        self, findings: list[Finding], start: int = 0, end: int = NO_END
    ) -> Iterator[tuple[Segment, Batch, list[Record]]] | NotAvailable:
        """Like `blocks`, a batch at a time."""
        return self._no_payloads or Cursor(self._folder, findings, start, end).records(self._log)


EvidenceOf = Callable[[PartitionDir], PartitionEvidence]
