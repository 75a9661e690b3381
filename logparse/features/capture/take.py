"""Takes a capture of an inspection, one partition at a time."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import islice
from typing import Any

from logparse import __version__
from logparse.broker.check_signs import gather_check_signs
from logparse.broker.model import Broker, Inspection, Partition
from logparse.broker.volumes import is_on_own_volume
from logparse.capture import format as saved
from logparse.capture.encoding import make_converter
from logparse.errors import InputError
from logparse.features.capture.digests import save_digests
from logparse.features.capture.evidence import Allowance, save_evidence
from logparse.features.capture.files import files_of_log_dir, files_of_partition
from logparse.features.verify.captured import save_verification
from logparse.features.verify.faults import find_faults
from logparse.features.verify.verification import verify
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import required
from logparse.logdir.model import LogDir, PartitionDir, Segment, map_reading
from logparse.sources.base import Moment
from logparse.sources.capture import Member, pack

_ROWS_IN_A_LINE = 1000
_WITHOUT_REMOTE_FILES = "A capture leaves out the files of tiered storage. Run `ls` or `verify` on them."


class CaptureWriter:
    """Iterate over it for the bytes of the capture. Afterwards, `findings` says what could not be read."""

    def __init__(self, inspection: Inspection, began_at_ms: int, boot_id: str | None) -> None:
        """`began_at_ms` is the real time just before the inspection."""
        if captures := inspection.origin.captures:
            raise InputError(
                f"{captures[0].path} is a capture already; give it to the other commands as PATH"
            )
        self._inspection, self._began_at_ms = inspection, began_at_ms
        self._machine = boot_id or os.urandom(16).hex()  # if it is unknown, no other capture shares a volume
        self._converter = make_converter()
        self._allowance = Allowance.among(sum(len(log_dir.partitions) for log_dir in inspection.log_dirs))
        self._whole_logs: list[Member] = []
        self.findings = [
            replace(finding, severity="warning", message=_WITHOUT_REMOTE_FILES)
            for finding in inspection.findings
            if finding.code == Code.REMOTE_LEFT_OUT
        ]
        self.size_bytes = 0

    def __iter__(self) -> Iterator[bytes]:
        for piece in pack(self._iter_members()):
            self.size_bytes += len(piece)
            yield piece

    def _iter_members(self) -> Iterator[Member]:
        yield saved.PARTITIONS, map(self._converter.unstructure, self._iter_partitions())
        yield from self._whole_logs
        yield saved.OVERVIEW, [self._converter.unstructure(self._overview())]

    def _iter_partitions(self) -> Iterator[saved.SavedPartition]:
        places = []
        for broker in self._inspection.brokers:
            by_folder = {(partition.path, partition.focus): partition for partition in broker.partitions}
            for log_dir in broker.log_dirs:
                places += [
                    (broker, log_dir, p, by_folder[p.folder.path, p.focus]) for p in log_dir.partitions
                ]

        def save(
            place: tuple[Broker, LogDir, PartitionDir, Partition],
        ) -> tuple[saved.SavedPartition, list[Finding]]:
            findings: list[Finding] = []
            return self._partition(*place, findings), findings

        for number, (line, findings) in enumerate(map_reading(self._inspection.log_dirs, save, places)):
            self.findings += findings
            self._add_whole_log(places[number][-1], line.evidence, number)
            yield line

    def _add_whole_log(self, partition: Partition, evidence: saved.SavedEvidence, number: int) -> None:
        end = partition.log_end_offset
        if evidence.has_all_batches:
            batches = (mark for mark in required(partition.evidence.batch_marks(0)) if mark.base_offset < end)
            self._whole_logs.append((saved.batches_member(number), _in_lines(batches)))
        if evidence.has_all_records:
            records = (mark for mark in required(partition.evidence.record_marks(0)) if mark.offset < end)
            self._whole_logs.append((saved.records_member(number), _in_lines(records)))

    def _partition(
        self,
        broker: Broker,
        log_dir: LogDir,
        files: PartitionDir,
        partition: Partition,
        findings: list[Finding],
    ) -> saved.SavedPartition:
        inspection = self._inspection
        other_files, folders = files_of_partition(files, findings)
        return saved.SavedPartition(
            log_dir=log_dir.path,
            folder=os.path.basename(files.folder.path),
            topic=files.topic,
            partition=files.partition,
            state=files.state,
            topic_id=files.topic_id,
            is_selected=files.is_selected,
            focus=files.focus,
            segments=list(map(_segment, files.segments)),
            totals={
                s.file: saved.SavedTotals(
                    s.totals.batches, s.totals.records, s.totals.next_offset, s.totals.crc_ok
                )
                for s in files.segments
                if s.totals
            },
            files=other_files,
            folders=folders,
            leader_epochs=files.leader_epochs,
            has_confluent_tier_state=files.has_confluent_tier_state,
            open_transactions=files.open_transactions,
            findings=files.findings,
            evidence=save_evidence(
                partition,
                log_dir,
                self._allowance,
                now_ms=inspection.now_ms,
                is_deep=inspection.is_deep,
            ),
            digests=save_digests(broker, partition),
        )

    def _overview(self) -> saved.Overview:
        inspection = self._inspection
        counted = {p.folder.path for d in inspection.log_dirs for p in d.partitions}
        counted |= {log_dir.path for log_dir in inspection.log_dirs}
        log_dirs = [
            self._log_dir(broker, log_dir, counted)
            for broker in inspection.brokers
            for log_dir in broker.log_dirs
        ]
        is_of_disks = all(log_dir.is_local for log_dir in inspection.log_dirs)
        return saved.Overview(
            made_by=f"kafka-segments {__version__}",
            moment=Moment(inspection.now_ms, self._began_at_ms if is_of_disks else None),
            log_dirs=log_dirs,
            findings=[*inspection.origin.findings, *self.findings],
            topic_file=inspection.origin.topic_file,
            kafka_version=inspection.given_release,
            verification=self._verification(),
            faults=tuple(find_faults(inspection)),
        )

    def _verification(self) -> saved.SavedVerification | None:
        """Replicas are compared when the capture is read, because other brokers' captures may join it."""
        if not self._inspection.is_deep:
            return None
        return save_verification(verify(self._inspection, about_replicas=[]))

    def _log_dir(self, broker: Broker, log_dir: LogDir, counted: set[str]) -> saved.SavedLogDir:
        files, folders = files_of_log_dir(log_dir, counted, self.findings)
        volume = None
        if is_on_own_volume(broker, log_dir) and (found := log_dir.folder.source.volume(log_dir.path)):
            identity = sha256(f"{self._machine} {found.identity}".encode()).hexdigest()[:16]
            volume = saved.SavedVolume(identity, found.used_bytes, found.free_bytes)
        return saved.SavedLogDir(
            path=log_dir.path,
            identity=log_dir.identity,
            is_whole=log_dir.is_whole,
            is_locked=log_dir.is_locked,
            volume=volume,
            files=files,
            folders=folders,
            checkpoints=log_dir.checkpoints,
            findings=log_dir.findings,
            broker_file=broker.config_file,
            last_record_ms=log_dir.last_record_ms,
            check_signs=gather_check_signs(broker),
            pulse=broker.pulse,
            copying=log_dir.copying,
        )


def _in_lines(rows: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(rows)
    while line := list(islice(remaining, _ROWS_IN_A_LINE)):
        yield line


def _segment(segment: Segment) -> saved.SavedSegment:
    aged_from_ms = segment.largest_timestamp_ms
    has_usual_name = len(segment.file) == 24 and segment.file == f"{segment.base_offset:020}.log"
    return saved.SavedSegment(
        segment.base_offset,
        segment.end_offset - segment.base_offset,
        segment.state,
        None if has_usual_name else segment.file,
        segment.size_bytes,
        segment.allocated_bytes,
        segment.mtime_ms,
        segment.max_timestamp_ms,
        None if aged_from_ms == segment.max_timestamp_ms else aged_from_ms,
        segment.age_source,
    )
