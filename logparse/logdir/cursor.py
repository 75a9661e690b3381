"""The one way through the segments of a partition. Damage becomes findings, and the rest is read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.damage import describe_holes
from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.logdir.names import parse_file_name
from logparse.logdir.segment_files import open_sibling, walk_log
from logparse.loops import columns
from logparse.segment.batch import NO_END, Batch, Record
from logparse.segment.blocks import Block
from logparse.segment.holes import Holes
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.pipeline import Pipeline, the_block
from logparse.segment.record_filter import RecordFilter
from logparse.segment.runs import Run
from logparse.segment.walk import Damage, Walk
from logparse.sources.failures import unreadable

_Item = TypeVar("_Item")


class FoundRecord(NamedTuple):
    segment: Segment
    batch: Batch
    record: Record


def seek(walk: Walk, folder: Folder, segment: Segment, offset: int, timestamp_ms: int | None = None) -> None:
    """Uses the indexes to skip records below `offset` or older than `timestamp_ms`. Some may remain."""
    try:
        if timestamp_ms is not None:
            with open_sibling(folder, segment, "timeindex") as blob:
                older = TimeIndex(blob, segment.base_offset).before(timestamp_ms)
            offset = max(offset, older.offset) if older else offset
        if offset <= segment.base_offset:
            return
        with open_sibling(folder, segment, "index") as blob:
            entry = OffsetIndex(blob, segment.base_offset).before(offset)
    except OSError:
        return
    # An index is only a hint: it may be damaged, or belong to a log that has since been replaced.
    landing = walk.sound_batch(entry.position) if entry and entry.position >= 0 else None
    if entry and landing and segment.base_offset <= landing.base_offset <= entry.offset <= offset:
        walk.position = entry.position


class Cursor:
    """Reads the batches that reach `start` and `since_ms`, and begin before `end`.

    If it `is_thorough`, it looks behind the padding of a file, and a file that has gone is an error.
    """

    def __init__(
        self,
        folder: Folder,
        findings: list[Finding],
        start: int = 0,
        end: int = NO_END,
        since_ms: int | None = None,
        *,
        is_thorough: bool = False,
    ) -> None:
        self._folder, self._findings, self._is_thorough = folder, findings, is_thorough
        self._start, self._end, self._since_ms = start, min(end, NO_END), since_ms
        self.ended_at: int | None = None
        """The offset after the last file, if that was read to its end, below `end` and without a hole."""
        self.torn_bytes = 0
        """The size of the incomplete batch at the end of the last file."""

    def may_reach(self, segment: Segment) -> bool:
        """Only a closed segment is known to end where it did."""
        if segment.base_offset >= self._end or segment.state != "closed":
            return segment.base_offset < self._end
        is_too_old = segment.max_timestamp_ms is not None and segment.max_timestamp_ms < (self._since_ms or 0)
        return self._start < segment.end_offset and not is_too_old

    def read(
        self,
        file: Segment | str,
        items_of: Callable[[Walk], Iterable[_Item | Damage]],
        *,
        may_be_writing: bool = True,
    ) -> Iterator[_Item]:
        """What `items_of` makes of one file. Its damage is added to the findings when the iteration ends."""
        name = file if isinstance(file, str) else file.file
        path, holes = self._folder.path_of(name), Holes()
        self.ended_at = None
        try:
            with self._open(file) as walk:
                for item in items_of(walk):
                    if isinstance(item, Damage):
                        holes.add(item)
                    else:
                        yield item
                is_same = not isinstance(file, str) and walk.blob.inode == file.inode
                is_whole = all(code == Code.TORN_TAIL and may_be_writing for code in holes.extents)
                if is_same and is_whole and walk.has_ended and walk.next_offset < self._end:
                    self.ended_at = walk.next_offset
        except OSError as error:
            gone = Finding(Code.UNREADABLE, "error", "the broker removed it before it was read", path)
            self._findings += unreadable(path, error) or ([gone] if self._is_thorough else [])
        finally:
            self.torn_bytes = holes.last.size_bytes if holes.last and holes.last.code == Code.TORN_TAIL else 0
            is_active = not isinstance(file, str) and file.state == "active" and bool(parse_file_name(name))
            self._findings += describe_holes(holes, path, is_active and may_be_writing)
            self.ended_at = self.ended_at if is_active or not holes else None

    @contextmanager
    def _open(self, file: Segment | str) -> Iterator[Walk]:
        if isinstance(file, str):
            with self._folder.open(file) as blob:
                yield Walk(blob, limits=self._folder.limits)
            return
        trust_padding = file.state == "active" and not self._is_thorough
        with walk_log(self._folder, file, trust_padding=trust_padding) as walk:
            seek(walk, self._folder, file, self._start, self._since_ms)
            yield walk

    def _each(
        self, segments: Iterable[Segment], items_of: Callable[[Walk], Iterable[_Item | Damage]]
    ) -> Iterator[tuple[Segment, _Item]]:
        for segment in segments:
            if segment.size_bytes and self.may_reach(segment):
                for item in self.read(segment, items_of):
                    yield segment, item

    def _wanted(self, run: Run) -> Run:
        run = RecordFilter(self._start, self._end - 1).batches_of(run)
        if self._since_ms is None:
            return run
        return run.only(columns.are_between(run.batches.max_timestamps, min(self._since_ms, NO_END), NO_END))

    def runs(self, segments: Iterable[Segment]) -> Iterator[tuple[Segment, Run]]:
        def runs_of(walk: Walk) -> Iterator[Run | Damage]:
            while walk.next_offset < self._end and (item := walk.next_run(self._end)):
                if wanted := item if isinstance(item, Damage) else self._wanted(item):
                    yield wanted

        return self._each(segments, runs_of)

    def batches(self, segments: Iterable[Segment]) -> Iterator[tuple[Segment, Batch]]:
        return ((segment, batch) for segment, run in self.runs(segments) for batch in run)

    def blocks(self, segments: Iterable[Segment]) -> Iterator[tuple[Segment, Block]]:
        """Each has all the records of its batches, also those outside the range."""
        return self._each(
            segments, lambda walk: Pipeline(walk, the_block, self._wanted).results(lambda: self._end)
        )

    def records(self, segments: Iterable[Segment]) -> Iterator[tuple[Segment, Batch, list[Record]]]:
        return ((segment, *pair) for segment, block in self.blocks(segments) for pair in block.iter_batches())

    def find_record(self, segments: Iterable[Segment]) -> FoundRecord | None:
        """The record that a consumer gets first if it seeks this offset and this time."""
        wanted = RecordFilter(self._start, since_ms=self._since_ms)
        for segment, block in self.blocks(segments):
            if (row := wanted.matches(block).find(1)) >= 0:
                [record] = block.part(row, row + 1).record_list()
                return FoundRecord(segment, block.run.batch(block.records.batches[row]), record)
        return None
