"""`verify --records`: finds the batches whose CRC holds, but whose records no consumer can read."""

from collections.abc import Callable, Iterator

from logparse.broker.model import Inspection
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.damage import describe_holes
from logparse.logdir.deep import Progress
from logparse.logdir.segment_files import walk_log
from logparse.segment.holes import Holes
from logparse.segment.pipeline import Pipeline
from logparse.segment.runs import Run
from logparse.segment.walk import Walk
from logparse.sources.failures import unreadable


def check_records(
    inspection: Inspection, jobs: int | None, on_progress: Progress | None
) -> Iterator[Finding]:
    """`inspection` must be deep. It has reported all other damage, and the files that it could not read."""
    scanned = [
        (partition.evidence.folder, segment)
        for partition in (*inspection.partitions, *inspection.remote_partitions)
        for segment in partition.focused_segments
        if segment.totals and segment.totals.batches
    ]
    total_bytes = sum(segment.size_bytes for _, segment in scanned)
    advance = (lambda done: on_progress(done, total_bytes)) if on_progress else None
    for folder, segment in scanned:
        path = f"{folder.path}/{segment.file}"
        try:
            with walk_log(folder, segment) as walk:
                yield from describe_holes(_find_unreadable(walk, jobs, advance), path, may_be_writing=False)
        except OSError as error:
            yield from unreadable(path, error)


def _not_wrappers(run: Run) -> Run:
    """The scan has had to unpack those, to count their records."""
    return run.part(0, 0) if run.magic < 2 and run.batch(0).is_wrapper else run


def _find_unreadable(walk: Walk, jobs: int | None, advance: Callable[[int], object] | None) -> Holes:
    holes, reported = Holes(), 0
    for item in Pipeline(walk, lambda _: [None], _not_wrappers, jobs).results():
        if item and item.code in (Code.BAD_RECORDS, Code.BATCH_OVER_LIMIT) and item.batch and item.batch.data:
            holes.add(item)
        if advance:
            advance(walk.position - reported)
            reported = walk.position
    return holes
