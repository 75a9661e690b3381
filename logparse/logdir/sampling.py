"""Reads chosen stretches of a partition's files. The offset index tells where a batch begins."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from logparse.findings.model import Finding
from logparse.logdir.cursor import Cursor, seek
from logparse.logdir.evidence import PartitionEvidence
from logparse.logdir.model import Segment
from logparse.logdir.segment_files import open_sibling, walk_log
from logparse.loops import columns
from logparse.segment.batch import HEADER_BYTES
from logparse.segment.blocks import Block
from logparse.segment.index import OffsetIndex
from logparse.segment.pipeline import Pipeline, the_block
from logparse.segment.record_filter import RecordFilter
from logparse.segment.runs import RUN_BYTES, Run
from logparse.segment.salvage import iter_candidates
from logparse.segment.splitting import Splitter
from logparse.segment.walk import Damage, Walk

_FARTHEST_ENTRY_BYTES = 4 << 20
"""An index entry that lies further before a stretch is of no use, and a batch is searched for instead."""


class Stretch(NamedTuple):
    """The positions from `start` to below `end` in a log file. Neither need be that of a batch."""

    start: int
    end: int


class StretchReader:
    """It gives the batches that overlap a stretch, and whose newest record is within `times`."""

    def __init__(self, log: PartitionEvidence, times: RecordFilter, findings: list[Finding]) -> None:
        self._folder, self._times = log.folder, times
        self._cursor = Cursor(self._folder, findings, since_ms=times.since_ms)
        self._splitter = Splitter(self._folder.limits)
        self.read_bytes = 0

    def within_times(self, segments: Sequence[Segment]) -> list[tuple[Segment, Stretch]]:
        """The segments, without those, and that part of the first, which the indexes show to be too old."""
        reached = (s for s in segments if s.size_bytes and self._cursor.may_reach(s))
        found = [(segment, Stretch(0, segment.size_bytes)) for segment in reached]
        if found and self._times.since_ms is not None:
            first = found[0][0]
            with suppress(OSError), walk_log(self._folder, first) as walk:  # reading it will report the error
                seek(walk, self._folder, first, 0, self._times.since_ms)
                found[0] = first, Stretch(min(walk.position, first.size_bytes), first.size_bytes)
        return found

    def read_all(self, segment: Segment, jobs: int | None) -> Iterator[Block]:
        def blocks_of(walk: Walk) -> Iterator[Block | Damage]:
            start = walk.position
            walk.expect_health()
            pipeline = Pipeline(walk, the_block, self._wanted, jobs, self._splitter)
            yield from pipeline.results(may_gather_damage=True)
            self.read_bytes += walk.position - start

        return self._cursor.read(segment, blocks_of)

    def read(self, segment: Segment, stretches: Sequence[Stretch]) -> Iterator[tuple[Stretch, Block]]:
        def blocks_of(walk: Walk) -> Iterator[tuple[Stretch, Block] | Damage]:
            with ExitStack() as files:
                index = None
                with suppress(OSError):
                    blob = files.enter_context(open_sibling(self._folder, segment, "index"))
                    index = OffsetIndex(blob, segment.base_offset)
                for stretch in stretches:
                    yield from self._blocks(walk, index, stretch)

        return self._cursor.read(segment, blocks_of)

    def _blocks(
        self, walk: Walk, index: OffsetIndex | None, stretch: Stretch
    ) -> Iterator[tuple[Stretch, Block] | Damage]:
        entry = index.at_position(stretch.start) if index else None
        walk.position, walk.next_offset = max(0, entry.position) if entry else 0, walk.base_offset
        is_near = stretch.start - walk.position <= (_FARTHEST_ENTRY_BYTES if index else RUN_BYTES)
        item = self._sound_run(walk, stretch) if is_near else None
        if item is None and (not is_near or (entry and not walk.sound_batch(walk.position))):
            stretch = _land_by_search(walk, stretch)
        while item or (walk.position < stretch.end and (item := self._next(walk, stretch))):
            if isinstance(item, Damage):
                yield item
            else:
                for block in self._splitter.iter_blocks(self._wanted(item.before(stretch.end))):
                    yield block if isinstance(block, Damage) else (stretch, block)
            item = None

    def _next(self, walk: Walk, stretch: Stretch) -> Run | Damage | None:
        return self._sound_run(walk, stretch) or walk.next_run()

    def _sound_run(self, walk: Walk, stretch: Stretch) -> Run | Damage | None:
        """Unlike the walk's own, it reads no further than it must."""
        size = min(stretch.end - walk.position + HEADER_BYTES, RUN_BYTES)
        run = next(walk.iter_unchecked_runs(lambda: size), None)
        if not run or not (run := run.sound_part()):
            return None
        self.read_bytes += len(run.data) + (size if len(run.data) > size else 0)
        walk.pass_over(run)
        return run

    def _wanted(self, run: Run) -> Run:
        if not self._times.has_times:
            return run
        return run.only(columns.are_between(run.batches.max_timestamps, *self._times.time_range))


def _land_by_search(walk: Walk, stretch: Stretch) -> Stretch:
    """Moves the walk, and the stretch, to the next sound batch. With none, the stretch is left unread."""
    found = map(walk.sound_batch, iter_candidates(walk.blob, stretch.start, walk.blob.size))
    batch = next((b for b in found if b and walk.base_offset <= b.base_offset < walk.end_offset), None)
    walk.position = batch.position if batch else stretch.end
    return Stretch(walk.position, walk.position + stretch.end - stretch.start) if batch else stretch
