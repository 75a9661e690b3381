"""Reads every byte of every selected segment, several files at a time."""

import threading
from collections.abc import Callable, Iterator, Sequence

from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.model import LogDir, PartitionDir, Segment
from logparse.logdir.segments import SegmentReader
from logparse.logdir.small import is_small, read_small
from logparse.logdir.transactions import find_open_transactions
from logparse.segment.threads import default_jobs, ordered_map

Progress = Callable[[int, int], object]
"""It is called with the number of bytes that have just been read, and the total number of bytes."""

_Task = tuple[LogDir, PartitionDir, list[Segment]]
_Result = tuple[Segment | None, Sequence[Finding]]
_SMALL_AT_ONCE = 64


class _AbandonedError(Exception):
    """Ends a scan whose result nobody waits for, so that Ctrl-C need not wait for it either."""


def deepen(
    log_dirs: Sequence[LogDir], jobs: int | None, on_progress: Progress | None, *, check_indexes: bool
) -> list[LogDir]:
    tasks = [
        (log_dir, partition, segments)
        for log_dir in log_dirs
        for partition in log_dir.partitions
        if _is_scanned(partition)
        for segments in _iter_groups(partition.focused_segments)
    ]
    jobs = jobs or default_jobs()
    total_bytes = sum(segment.size_bytes for *_, segments in tasks for segment in segments)
    stop = threading.Event()

    def advance(done_bytes: int) -> None:
        if stop.is_set():
            raise _AbandonedError
        if on_progress:
            on_progress(done_bytes, total_bytes)

    def read(task: _Task) -> list[_Result]:
        log_dir, partition, segments = task
        if len(segments) == 1:
            return [read_one(log_dir, partition, segments[0])]
        quick = read_small(partition.folder, segments, check_indexes=check_indexes)
        advance(sum(segment.size_bytes for segment in quick if segment))
        return [
            (scanned, ()) if scanned else read_one(log_dir, partition, segment)
            for segment, scanned in zip(segments, quick, strict=True)
        ]

    def read_one(log_dir: LogDir, partition: PartitionDir, segment: Segment) -> _Result:
        reader = SegmentReader(partition.folder, was_stopped_cleanly=log_dir.was_stopped_cleanly)
        own_jobs = round(jobs * segment.size_bytes / max(1, total_bytes))  # its share of the work
        try:
            scanned: Segment | None = reader.deep(
                segment, advance, check_indexes=check_indexes, jobs=own_jobs
            )
        except FileNotFoundError:
            scanned = None  # the broker removed it meanwhile
        return scanned, reader.findings

    results = {
        (partition.folder.path, segment.file): result
        for (_, partition, segments), found in zip(tasks, ordered_map(read, tasks, jobs, stop), strict=True)
        for segment, result in zip(segments, found, strict=True)
    }
    return [
        log_dir._replace(partitions=tuple(_updated(partition, results) for partition in log_dir.partitions))
        for log_dir in log_dirs
    ]


def _iter_groups(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    """A large segment is a task of its own."""
    small = [segment for segment in segments if is_small(segment)]
    yield from ([segment] for segment in segments if not is_small(segment))
    yield from (small[at : at + _SMALL_AT_ONCE] for at in range(0, len(small), _SMALL_AT_ONCE))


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
