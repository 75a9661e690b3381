"""`verify --records`: finds the batches whose CRC holds, but whose records no consumer can read."""

from collections.abc import Callable, Iterator

from logparse.broker.model import Inspection
from logparse.findings.model import Finding
from logparse.logdir.damage import describe_holes
from logparse.logdir.deep import Progress
from logparse.logdir.segment_files import walk_log
from logparse.segment.batch import Batch
from logparse.segment.holes import Holes
from logparse.segment.job import Job, Layout
from logparse.segment.pipeline import run_pipeline
from logparse.segment.scan import try_records
from logparse.segment.walk import Damage, Walk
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


def _find_unreadable(walk: Walk, jobs: int | None, advance: Callable[[int], object] | None) -> Holes:
    holes, reported = Holes(), 0
    for item in run_pipeline(walk, Job(Layout.DISCARD), jobs=jobs):
        # The scan has had to unpack the compressed batches of the old formats, to count their records.
        if isinstance(item, Batch) and (item.magic == 2 or item.codec == "none"):
            records = try_records(item, walk.limits)
            if isinstance(records, Damage):
                holes.add(records)
        if advance:
            advance(walk.position - reported)
            reported = walk.position
    return holes
