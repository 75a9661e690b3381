"""Streams the batches and records that a query asks for, and says what it could not read."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import Replica
from logparse.features.dump.entries import Chunk
from logparse.features.dump.file_reader import FileReader, Render
from logparse.features.dump.omissions import find_missing_input
from logparse.features.dump.query import DumpFile, Query
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.cursor import Cursor
from logparse.loops import columns
from logparse.records.absences import Absences
from logparse.segment.batch import NO_END, TRANSACTIONAL
from logparse.segment.blocks import Flags
from logparse.segment.runs import Run

if TYPE_CHECKING:
    from logparse.features.dump.committed import CommittedView
    from logparse.features.dump.decoding import Decoding
    from logparse.records.outcomes import Outcomes, TransactionState

_SECONDS_AFTER_CLOSING = 2
_REDACTED = "its records may hold credentials, which were redacted. Add --show-secrets to see them"


class Reader:
    def __init__(
        self, inspection: Inspection, query: Query, findings: list[Finding], jobs: int | None = None
    ) -> None:
        self._inspection, self.query, self.findings = inspection, query, findings
        self.jobs = 1 if query.decode else jobs  # decoding holds the GIL, so threads would only fight over it
        findings += find_missing_input(inspection)
        self.torn_bytes = 0
        """The size of the incomplete batch at the end of the file that was read last."""
        self.committed: CommittedView | None = None
        self._outcomes: tuple[Partition, Outcomes] | None = None
        self._absences: Absences | None = None
        self._deadline: float | None = None
        self._has_given_up = False
        self._brokers = {log_dir.path: broker for broker in inspection.brokers for log_dir in broker.log_dirs}
        self._stopped_cleanly = {d.path for d in inspection.log_dirs if d.was_stopped_cleanly}
        self._redacted_folders: set[str] = set()
        if query.decode:
            _ = self.decoding  # a bad --schemas is refused before anything is printed

    @cached_property
    def decoding(self) -> "Decoding":
        from logparse.features.dump.decoding import Decoding  # most dumps need no schemas

        return Decoding(self._inspection, self.query, self.findings)

    def finish_soon(self) -> None:
        """Nobody reads the output any more. Damage still decides the exit status, so read a little on."""
        if self._deadline is None:
            self._deadline = time.monotonic() + _SECONDS_AFTER_CLOSING

    def must_stop(self) -> bool:
        if not self._has_given_up and self._deadline is not None and time.monotonic() > self._deadline:
            self._has_given_up = True
            message = "the output was closed early, so the rest of the input was not checked for damage"
            self.findings.append(Finding(Code.NOT_CHECKED, "warning", message))
        return self._has_given_up

    def each(self, files: Iterable[DumpFile]) -> Iterator[DumpFile]:
        """Take the files from this, so that it knows when the reader leaves a partition."""
        for file in files:
            if self.query.committed:
                self._move_view_to(file)
            yield file
        self._move_view_to(None)

    def _move_view_to(self, file: DumpFile | None) -> None:
        view, (partition, segment) = self.committed, (file.partition, file.segment) if file else (None, None)
        if view and view.partition is partition and segment and view.outcomes.covers(segment):
            return
        if view:
            view.report()
        self.committed = None
        if partition and segment:
            from logparse.features.dump.committed import CommittedView

            self.committed = CommittedView(
                self._replica(partition), segment, self.query.records, self.findings
            )

    def _replica(self, partition: Partition) -> Replica:
        return Replica(self._brokers[partition.log_dir], partition)

    def find_aborted(self, file: DumpFile, run: Run) -> Flags:
        """It is empty if no batch is in a transaction."""
        outcomes = self._outcomes_for(file, run)
        return outcomes.judge(run)[0] if outcomes else b""

    def transaction_states(self, file: DumpFile, run: Run) -> "Sequence[TransactionState | None]":
        """For each batch. Do not combine it with `marks_aborted`, which asks about later runs first."""
        outcomes = self._outcomes_for(file, run)
        return outcomes.states(run) if outcomes else [None] * len(run)

    def _outcomes_for(self, file: DumpFile, run: Run) -> "Outcomes | None":
        partition, segment = file.partition, file.segment
        has_any = run.magic == 2 and 1 in columns.have_bits(
            run.batches.attributes, TRANSACTIONAL, TRANSACTIONAL
        )
        if not (has_any and partition and segment):
            return None
        if not self._outcomes or self._outcomes[0] is not partition or not self._outcomes[1].covers(segment):
            from logparse.records.outcomes import Outcomes

            self._outcomes = partition, Outcomes(self._replica(partition), segment, is_to_log_end=True)
        return self._outcomes[1]

    def note_redaction(self, file: DumpFile) -> None:
        if file.folder.path not in self._redacted_folders:
            self._redacted_folders.add(file.folder.path)
            self.findings.append(Finding(Code.HOLDS_SECRETS, "warning", _REDACTED, file.folder.path))

    def chunks(
        self, file: DumpFile, *, with_records: bool = True, render: Render | None = None
    ) -> Iterator[Chunk]:
        self.torn_bytes = 0
        if self.must_stop():
            return
        self._note_what_is_withheld(file)
        wanted = self.query.records.within(file.log_start_offset, file.end_offset)
        end = min(wanted.to_offset + 1, self.committed.end_offset if self.committed else NO_END)
        may_be_writing = file.partition is not None and file.partition.log_dir not in self._stopped_cleanly
        cursor = Cursor(
            file.folder, self.findings, wanted.from_offset, end, wanted.since_ms, is_thorough=True
        )
        if file.segment and not file.is_named and not cursor.may_reach(file.segment):
            return
        yield from cursor.read(
            file.segment or file.name,
            lambda walk: FileReader(self, file, walk, with_records, render),
            may_be_writing=may_be_writing,
        )
        self.torn_bytes = cursor.torn_bytes
        if cursor.ended_at is not None and not self.query.max_bytes:
            self._note_early_end(file, cursor.ended_at)

    def _note_what_is_withheld(self, file: DumpFile) -> None:
        partition, wanted = file.partition, self.query.records
        if partition and file.segment and file.segment.state == "active" and not file.is_named:
            first = max(wanted.from_offset, partition.log_start_offset)
            if first <= wanted.to_offset and partition.is_remote(first):
                end = partition.live_segments[0].base_offset
                message = f"left out offsets {first} to {end - 1}, which are only in remote storage"
                self.findings.append(Finding(Code.ONLY_REMOTE, "warning", message, partition.path))
            loss = self._judge(partition).before_start()
            if loss and wanted.from_offset < loss.end_offset and loss.first_offset <= wanted.to_offset:
                self.findings.append(loss.finding())
        is_cut = file.end_offset < NO_END and file.end_offset <= wanted.to_offset
        if partition and is_cut and not self.query.committed:  # with --committed, the view says it
            message = (
                f"left out offsets {file.end_offset} to {partition.log_end_offset - 1}, which are above the"
                " high watermark; --include-deleted gives them"
            )
            self.findings.append(Finding(Code.ABOVE_HIGH_WATERMARK, "warning", message, partition.path))

    def _note_early_end(self, file: DumpFile, offset: int) -> None:
        """The batches of the file have ended at this offset, without any damage."""
        segment, partition, wanted = file.segment, file.partition, self.query.records
        if (
            not segment
            or not partition
            or max(offset, file.log_start_offset, wanted.from_offset) >= segment.end_offset
        ):
            return
        if segment.state == "active" or (segment.state == "closed" and self._has_shrunk(file)):
            message = (
                f"it shrank while it was read, so offsets {offset} to {segment.end_offset - 1} are missing."
                " A replica cuts its log like this when it follows a new leader"
            )
            self.findings.append(Finding(Code.UNREADABLE, "error", message, file.path))
        elif segment.state == "closed" and not file.is_named:
            loss = self._judge(partition).after(segment, offset, segment.end_offset)
            self.findings += [loss.finding()] if loss else []

    @staticmethod
    def _has_shrunk(file: DumpFile) -> bool:
        try:
            now = file.folder.stat(file.name)
        except OSError:
            return False
        return (
            file.segment is not None
            and now.inode == file.segment.inode
            and now.size_bytes < file.segment.size_bytes
        )

    def _judge(self, partition: Partition) -> Absences:
        if not self._absences or self._absences.partition is not partition:
            self._absences = Absences(partition)
        return self._absences
