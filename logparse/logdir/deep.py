"""Reads every byte of every selected segment, several files at a time."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.model import LogDir, PartitionDir, Segment
from logparse.logdir.segments import SegmentReader
from logparse.logdir.small import is_small, scan_small
from logparse.logdir.transactions import find_open_transactions
from logparse.segment.scan import Totals
from logparse.segment.threads import default_jobs, ordered_map
from logparse.sources.forks import map_in_processes

Progress = Callable[[int, int], object]
"""It is called with the number of bytes that have just been read, and the total number of bytes."""

_Task = tuple[LogDir, PartitionDir, Segment]
_Result = tuple[Segment | None, Sequence[Finding]]
_SMALL_AT_ONCE = 64


class _AbandonedError(Exception):
    """Ends a scan whose result nobody waits for, so that Ctrl-C need not wait for it either."""


def deepen(
    log_dirs: Sequence[LogDir], jobs: int | None, on_progress: Progress | None, *, check_indexes: bool
) -> list[LogDir]:
    scanned = [(d, partition) for d in log_dirs for partition in d.partitions if _is_scanned(partition)]
    jobs = jobs or default_jobs()
    total_bytes = sum(
        segment.size_bytes for _, partition in scanned for segment in partition.focused_segments
    )
    stop = threading.Event()

    def advance(done_bytes: int) -> None:
        if stop.is_set():
            raise _AbandonedError
        if on_progress:
            on_progress(done_bytes, total_bytes)

    def read(task: _Task) -> _Result:
        log_dir, partition, segment = task
        reader = SegmentReader(partition.folder, was_stopped_cleanly=log_dir.was_stopped_cleanly)
        own_jobs = round(jobs * segment.size_bytes / max(1, total_bytes))  # its share of the work
        try:
            found: Segment | None = reader.deep(segment, advance, check_indexes=check_indexes, jobs=own_jobs)
        except FileNotFoundError:
            found = None  # the broker removed it meanwhile
        return found, reader.findings

    results: dict[tuple[str, str], _Result] = {}
    for partition, sound in _iter_small(
        [p for log_dir, p in scanned if log_dir.is_local], jobs, check_indexes
    ):
        results |= {(partition.folder.path, segment.file): (segment, ()) for segment in sound}
        advance(sum(segment.size_bytes for segment in sound))
    tasks = [
        (log_dir, partition, segment)
        for log_dir, partition in scanned
        for segment in partition.focused_segments
        if (partition.folder.path, segment.file) not in results
    ]
    for (_, partition, segment), result in zip(tasks, ordered_map(read, tasks, jobs, stop), strict=True):
        results[partition.folder.path, segment.file] = result
    return [
        log_dir._replace(partitions=tuple(_updated(partition, results) for partition in log_dir.partitions))
        for log_dir in log_dirs
    ]


def _iter_small(
    partitions: Sequence[PartitionDir], jobs: int, check_indexes: bool
) -> Iterator[tuple[PartitionDir, list[Segment]]]:
    """The small segments that are sound, with their totals."""
    groups = []
    for partition in partitions:
        small = list(filter(is_small, partition.focused_segments))
        groups += [
            (partition, small[at : at + _SMALL_AT_ONCE]) for at in range(0, len(small), _SMALL_AT_ONCE)
        ]

    def scan(group: tuple[PartitionDir, list[Segment]]) -> list[Totals | None]:
        return scan_small(group[0].folder, group[1], check_indexes=check_indexes)

    for (partition, segments), found in zip(groups, map_in_processes(scan, groups, jobs), strict=True):
        pairs = zip(segments, found, strict=True)
        yield partition, [replace(segment, totals=totals) for segment, totals in pairs if totals]


def _is_scanned(partition: PartitionDir) -> bool:
    """A capture has the results already."""
    return partition.is_selected and partition.folder.source.has_payloads


def _updated(partition: PartitionDir, results: dict[tuple[str, str], _Result]) -> PartitionDir:
    if not _is_scanned(partition):
        return partition
    path = partition.folder.path
    outcomes = [results.get((path, segment.file), (segment, [])) for segment in partition.segments]
    reread = {f"{path}/{segment.file}" for segment in partition.focused_segments}
    findings = [f for f in partition.findings if f.file not in reread or f.code == Code.TIME_INDEX_UNUSABLE]
    findings += [finding for _, found in outcomes for finding in found]
    partition = partition._replace(
        segments=tuple(segment for segment, _ in outcomes if segment), findings=tuple(findings)
    )
    return partition._replace(open_transactions=find_open_transactions(partition))
