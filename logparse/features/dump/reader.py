"""Streams the batches and records that a query asks for, and keeps a list of the holes."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.features.dump.decoding_when_needed import DecodingWhenNeeded
from logparse.features.dump.entries import Entry, Presenter
from logparse.features.dump.omissions import find_missing_input
from logparse.features.dump.query import DumpFile, Query
from logparse.features.dump.read_committed import ReadCommitted
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.batches import seek
from logparse.logdir.damage import describe_holes
from logparse.logdir.names import parse_file_name
from logparse.logdir.segment_files import walk_log
from logparse.records.absences import Absences
from logparse.segment.batch import CONTROL, TRANSACTIONAL, Batch
from logparse.segment.holes import Holes
from logparse.segment.job import Job, Layout
from logparse.segment.pipeline import Item, Lines, run_pipeline
from logparse.segment.scan import try_records
from logparse.segment.walk import NO_END, Damage, Walk
from logparse.sources.failures import unreadable
from logparse.system_topics.credentials import TELLTALES

_SECONDS_AFTER_CLOSING = 2


class Chunk(NamedTuple):
    """A batch, with those of its records that the query asks for."""

    batch: Batch
    entries: list[Entry]
    damage: Damage | None = None


class Shortcut(NamedTuple):
    """How the native reader may write ordinary records, so that none becomes a Python object."""

    layout: Layout
    prefix: bytes = b""
    """The start of each line of JSON or CSV, up to the batch's position."""


Piece = Chunk | memoryview


class Reader:
    def __init__(
        self, inspection: Inspection, query: Query, findings: list[Finding], jobs: int | None = None
    ) -> None:
        self.query, self._jobs = query, jobs
        self.findings = findings
        findings += find_missing_input(inspection)
        self._deadline: float | None = None
        self._has_given_up = False
        self.torn_bytes = 0
        """The size of the incomplete batch at the end of the file that was read last."""
        self._committed: ReadCommitted | None = None
        self._absences: Absences | None = None
        self._decoding = DecodingWhenNeeded(inspection, query, findings)
        self._stopped_cleanly = {
            log_dir.path for log_dir in inspection.log_dirs if log_dir.was_stopped_cleanly
        }

    def finish_soon(self) -> None:
        """Nobody reads the output any more. Damage still decides the exit status, so read a little on."""
        if self._deadline is None:
            self._deadline = time.monotonic() + _SECONDS_AFTER_CLOSING

    def _must_stop(self) -> bool:
        if not self._has_given_up and self._deadline is not None and time.monotonic() > self._deadline:
            self._has_given_up = True
            message = "the output was closed early, so the rest of the input was not checked for damage"
            self.findings.append(Finding(Code.NOT_CHECKED, "warning", message))
        return self._has_given_up

    def chunks(self, file: DumpFile, *, with_records: bool = True) -> Iterator[Chunk]:
        """The batches that the query asks for, each with its matching records."""
        return (piece for piece in self.pieces(file, with_records, None) if isinstance(piece, Chunk))

    def pieces(self, file: DumpFile, with_records: bool, shortcut: Shortcut | None) -> Iterator[Piece]:
        """Like `chunks`, but with a shortcut, ordinary batches may come as finished lines."""
        self.torn_bytes = 0
        if self._must_stop():
            return
        self._note_what_is_withheld(file)
        reader = _FileReader(file, self.query, self._committed_view(file), with_records, self._decoding)
        if not reader.may_match():
            return
        try:
            with _open(file) as walk:
                yield from reader.read(walk, shortcut, self._must_stop, self._jobs)
                if (
                    reader.reached_the_end
                    and not reader.holes
                    and file.segment
                    and walk.blob.inode == file.segment.inode
                ):
                    self._note_gap(file, walk.next_offset)
        except OSError as error:
            gone = Finding(Code.UNREADABLE, "error", "the broker removed it before it was read", file.path)
            self.findings += unreadable(file.path, error) or [gone]
        finally:
            self._report(file, reader.holes)

    def _committed_view(self, file: DumpFile) -> ReadCommitted | None:
        if not self.query.committed or not file.partition or file.kind != "log":
            return None
        if not self._committed or self._committed.partition is not file.partition:
            self._committed = ReadCommitted(file.partition, self.query, self.findings)
        return self._committed

    def _note_what_is_withheld(self, file: DumpFile) -> None:
        partition = file.partition
        if partition and file.segment and file.segment.state == "active" and not file.is_named:
            first = max(self.query.from_offset, partition.log_start_offset)
            if first <= self.query.to_offset and partition.is_remote(first):
                end = partition.live_segments[0].base_offset
                message = f"left out offsets {first} to {end - 1}, which are only in remote storage"
                self.findings.append(Finding(Code.ONLY_REMOTE, "warning", message, partition.path))
            loss = self._judge(partition).before_start()
            if (
                loss
                and self.query.from_offset < loss.end_offset
                and loss.first_offset <= self.query.to_offset
            ):
                self.findings.append(loss.finding())
        is_cut = file.end_offset < NO_END and file.end_offset <= self.query.to_offset
        if partition and is_cut and not self.query.committed:  # with --committed, ReadCommitted says it
            message = (
                f"left out offsets {file.end_offset} to {partition.log_end_offset - 1}, which are above the"
                " high watermark; --include-deleted gives them"
            )
            self.findings.append(Finding(Code.ABOVE_HIGH_WATERMARK, "warning", message, partition.path))

    def _note_gap(self, file: DumpFile, offset: int) -> None:
        """Reports a closed segment that ends before the next begins. It was cut, or a segment is missing."""
        segment, partition = file.segment, file.partition
        if not segment or not partition or segment.state != "closed":
            return
        first_wanted = max(offset, file.log_start_offset, self.query.from_offset)
        end = segment.end_offset
        is_wanted = first_wanted < end and offset <= self.query.to_offset
        if is_wanted and not file.is_named and (loss := self._judge(partition).after(segment, offset, end)):
            self.findings.append(loss.finding())

    def _judge(self, partition: Partition) -> Absences:
        if not self._absences or self._absences.partition is not partition:
            self._absences = Absences(partition)
        return self._absences

    def _report(self, file: DumpFile, holes: Holes) -> None:
        segment, partition = file.segment, file.partition
        is_active = segment is not None and segment.state == "active" and bool(parse_file_name(file.name))
        may_be_writing = (
            is_active and partition is not None and partition.log_dir not in self._stopped_cleanly
        )
        if holes.last and holes.last.code == Code.TORN_TAIL:
            self.torn_bytes = holes.last.size_bytes
        self.findings += describe_holes(holes, file.path, may_be_writing)


class _FileReader:
    def __init__(
        self,
        file: DumpFile,
        query: Query,
        committed: ReadCommitted | None,
        with_records: bool,
        decoding: DecodingWhenNeeded,
    ) -> None:
        self._decoding = decoding
        self.holes = Holes()
        self.reached_the_end = False
        self._file, self._query, self._committed = file, query, committed
        self._start = max(query.from_offset, file.log_start_offset)
        self._needs_records = with_records or query.filters_records

    @property
    def _end(self) -> int:
        stable = self._committed.end_offset if self._committed else NO_END
        return min(self._query.to_offset + 1, self._file.end_offset, stable)

    def may_match(self) -> bool:
        segment = self._file.segment
        if not segment or self._file.is_named:
            return True
        if segment.state != "closed":
            return segment.base_offset < self._end
        since_ms = self._query.since_ms or 0
        is_too_old = segment.max_timestamp_ms is not None and segment.max_timestamp_ms < since_ms
        return self._start < segment.end_offset and segment.base_offset < self._end and not is_too_old

    def read(
        self, walk: Walk, shortcut: Shortcut | None, must_stop: Callable[[], bool], jobs: int | None
    ) -> Iterator[Piece]:
        file, query = self._file, self._query
        presenter = Presenter(file, walk, query)
        walk.blob.size = min(walk.blob.size, query.max_bytes or NO_END)
        if file.segment:
            seek(walk, file.folder, file.segment, self._start, query.since_ms)
        job = self._job(presenter, shortcut)
        items = run_pipeline(walk, job, stop_offset=self._end - 1, jobs=jobs) if job else (i for i in walk)
        with closing(items):
            is_exhausted = yield from self._pieces(items, presenter, must_stop)
        self.reached_the_end = is_exhausted and walk.next_offset < self._end and not query.max_bytes

    def _job(self, presenter: Presenter, shortcut: Shortcut | None) -> Job | None:
        """Without a shortcut, the native reader can still pass over the batches that hold no match."""
        query = self._query
        needs_python = (
            query.decode or len(query.headers) > 1 or (self._needs_records and not presenter.is_plain)
        )
        if not shortcut or needs_python:
            if presenter.has_secrets or not query.filters_records:
                return None
            shortcut = Shortcut(Layout.HAND_BACK)
        return Job(
            shortcut.layout,
            shortcut.prefix,
            query.record_filter(self._start),
            skipped_attributes=0 if query.include_control and not self._committed else CONTROL,
            handed_back_attributes=CONTROL,
            noted_attributes=TRANSACTIONAL if self._committed else 0,
            suspects=() if query.show_secrets else TELLTALES,
            hands_back_framed_keys=query.is_key_text and presenter.is_plain,
        )

    def _pieces(
        self, items: Iterable[Item], presenter: Presenter, must_stop: Callable[[], bool]
    ) -> Generator[Piece, None, bool]:
        """Returns whether it took all the items."""
        query = self._query
        for item in items:
            if must_stop():
                return False
            if isinstance(item, Lines):
                if not item.batch or self._is_shown(item.batch):
                    yield item.text
                elif item.batch.base_offset >= self._end:
                    return False
            elif _least_offset(item) >= self._end:
                return False
            elif isinstance(item, Damage):
                is_cut_by_us = (
                    item.code == Code.TORN_TAIL and item.position + item.size_bytes == query.max_bytes
                )
                if (item.end_offset or NO_END) > self._start and not is_cut_by_us:
                    self.holes.add(item)
                    if item.batch and item.batch.data and query.include_damaged:
                        yield from self._chunk(item.batch, presenter, item)
            else:
                if item.last_offset >= self._start:
                    yield from self._chunk(item, presenter, None)
                if item.last_offset + 1 >= self._end:
                    return False
        return True

    def _is_shown(self, batch: Batch) -> bool:
        if batch.is_control:
            return self._query.include_control and not self._committed
        return not self._committed or self._committed.shows(self._file.segment, batch)

    def _chunk(self, batch: Batch, presenter: Presenter, damage: Damage | None) -> Iterator[Chunk]:
        query = self._query
        if not self._is_shown(batch):
            return
        records = try_records(batch, self._file.folder.limits) if self._needs_records else []
        if isinstance(records, Damage):
            if not damage:
                self.holes.add(records)
            return
        start, end = self._start, self._end
        wanted = records if damage else [record for record in records if start <= record.offset < end]
        entries = presenter.entries(batch, wanted, is_damaged=damage is not None)
        is_users = presenter.is_plain and not batch.is_control
        if is_users and self._file.partition and (decoding := self._decoding.of(wanted)):
            entries = decoding.select(self._file.partition, entries)
        elif query.filters_records:
            entries = [entry for entry in entries if query.matches(entry.record)]
        if entries or not (records or query.filters_records):
            yield Chunk(batch, entries, damage)


def _least_offset(item: Batch | Damage) -> int:
    if isinstance(item, Damage):
        return item.first_offset
    is_wrapper = item.magic < 2 and item.codec != "none"
    return 0 if is_wrapper else item.base_offset  # a wrapper's header holds only its last offset


@contextmanager
def _open(file: DumpFile) -> Iterator[Walk]:
    if file.segment:
        with walk_log(file.folder, file.segment) as walk:
            yield walk
    else:
        with file.folder.open(file.name) as blob:
            yield Walk(blob, limits=file.folder.limits)
