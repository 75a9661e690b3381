"""Streams the batches and records of a partition."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from logparse.findings.model import Finding
from logparse.limits import Limits
from logparse.logdir.damage import describe_holes
from logparse.logdir.folder import Folder
from logparse.logdir.model import PartitionDir, Segment
from logparse.logdir.segment_files import open_sibling, walk_log
from logparse.segment.batch import Batch, Record
from logparse.segment.holes import Holes
from logparse.segment.index import OffsetIndex, TimeIndex
from logparse.segment.scan import try_records
from logparse.segment.walk import Damage, Walk
from logparse.sources.failures import unreadable

_Content = TypeVar("_Content")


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


def iter_batches(
    partition: PartitionDir,
    findings: list[Finding],
    start: int = 0,
    end: int | None = None,
    since_ms: int | None = None,
    among: Sequence[Segment] | None = None,
    shortcut: Callable[[Walk], object] | None = None,
) -> Iterator[tuple[Segment, Batch]]:
    """The sound batches of live segments that reach `start` and `since_ms`, and begin before `end`.

    A file's damage is added to `findings` when the iteration leaves that file.
    """
    for segment in among or partition.loaded_segments:
        if end is not None and segment.base_offset >= end:
            return
        if segment.end_offset <= start or not segment.size_bytes:
            continue
        if since_ms is not None and (segment.max_timestamp_ms or 0) < since_ms:
            continue
        path, holes = partition.folder.path_of(segment.file), Holes()
        try:
            with walk_log(partition.folder, segment, trust_padding=segment.state == "active") as walk:
                seek(walk, partition.folder, segment, start, since_ms)
                for item in walk.iter_left_by(shortcut) if shortcut else walk:
                    if isinstance(item, Damage):
                        holes.add(item)
                    elif end is not None and item.base_offset >= end and item.magic == 2:
                        return
                    elif item.last_offset >= start and (
                        since_ms is None or item.max_timestamp_ms >= since_ms
                    ):
                        yield segment, item
        except OSError as error:
            findings += unreadable(path, error)
        finally:
            findings += describe_holes(holes, path, segment.state == "active")


def iter_records(
    partition: PartitionDir,
    findings: list[Finding],
    start: int = 0,
    end: int | None = None,
    since_ms: int | None = None,
    among: Sequence[Segment] | None = None,
    shortcut: Callable[[Walk], object] | None = None,
) -> Iterator[tuple[Segment, Batch, list[Record]]]:
    """Like `iter_batches`, with each batch's records: all of them, also those outside the range."""
    found = iter_batches(partition, findings, start, end, since_ms, among, shortcut)
    return iter_opened(partition, findings, found, try_records)


def iter_opened(
    partition: PartitionDir,
    findings: list[Finding],
    found: Iterator[tuple[Segment, Batch]],
    open_batch: Callable[[Batch, Limits], _Content | Damage],
) -> Iterator[tuple[Segment, Batch, _Content]]:
    """Each batch with what `open_batch` makes of it. Its damage is added to `findings` at the end."""
    holes: defaultdict[str, Holes] = defaultdict(Holes)
    try:
        for segment, batch in found:
            content = open_batch(batch, partition.folder.limits)
            if isinstance(content, Damage):
                holes[segment.file].add(content)
            else:
                yield segment, batch, content
    finally:
        for file, in_file in holes.items():
            findings += describe_holes(in_file, partition.folder.path_of(file), False)


def find_record(partition: PartitionDir, start: int, since_ms: int | None = None) -> FoundRecord | None:
    """The first record at or after this offset and this time. A consumer that seeks them gets it first."""
    for segment, batch, records in iter_records(partition, [], start, since_ms=since_ms):
        for record in records:
            if record.offset >= start and (since_ms is None or record.timestamp_ms >= since_ms):
                return FoundRecord(segment, batch, record)
    return None
