"""What to look for, and in which files."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.buckets.urls import absolute
from logparse.errors import InputError
from logparse.logdir import names
from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.segment.record_filter import EVERY_RECORD, RecordFilter
from logparse.segment.walk import NO_END


class Query(NamedTuple):
    """Which records to read."""

    records: RecordFilter = EVERY_RECORD
    committed: bool = False
    include_deleted: bool = False
    to_log_end: bool = False
    broker_id: int | None = None
    include_control: bool = False
    include_damaged: bool = False
    show_secrets: bool = False
    redacts_credentials: bool = True
    """Those of Kafka Connect and ksqlDB. A program gets the stored bytes."""
    decode_as: str | None = None
    """The internal topic whose decoder to use, whatever the folder is called."""
    max_bytes: int | None = None
    """How much of each file to read."""
    marks_aborted: bool = False
    """Whether the batches of aborted transactions get the attribute `ABORTED`."""
    decode: bool = False
    """Whether to decode keys and values with their schemas. The text is then searched for in both."""
    schemas: str | None = None
    """A folder or a registry's URL, to use instead of the topic _schemas."""


DumpKind = Literal[names.FileKind, "checkpoint"]
"""A `checkpoint` is a snapshot of the KRaft metadata, and a `snapshot` holds the producers' state."""


class DumpFile(NamedTuple):
    """One file to dump."""

    folder: Folder
    name: str
    kind: DumpKind
    shown_as: str
    partition: Partition | None
    segment: Segment | None = None
    log_start_offset: int = 0
    is_named: bool = True
    """Whether the file itself was given as PATH. Then all of it is read."""
    end_offset: int = NO_END
    """The high watermark, if it is below the end of the log. No consumer reads beyond it."""

    @property
    def path(self) -> str:
        return self.folder.path_of(self.name)

    @property
    def holds_records(self) -> bool:
        return self.kind in ("log", "checkpoint")


def find_files(
    inspection: Inspection, paths: Sequence[str], query: Query, *, whole_files: bool
) -> list[DumpFile]:
    """Files named in `paths` come first, in that order."""
    given = {absolute(path): path for path in paths}
    named = {file.path: file for file in _iter_named(inspection)}
    files = [named[path]._replace(shown_as=typed) for path, typed in given.items() if path in named]
    files += (file for path, file in named.items() if path not in given)
    for partition in inspection.partitions:
        is_wanted = partition.state == "live" or partition.path in given or query.include_deleted
        if is_wanted and not partition.focus and query.broker_id in (None, partition.broker_id):
            files += iter_segment_files(partition, query, whole_files=whole_files)
    return files


def iter_segment_files(partition: Partition, query: Query, *, whole_files: bool) -> Iterator[DumpFile]:
    start, end = (0, NO_END) if query.include_deleted or whole_files else _readable_range(partition)
    if query.to_log_end:
        end = NO_END
    for segment in partition.segments if query.include_deleted else partition.loaded_segments:
        path = partition.evidence.folder.path_of(segment.file)
        yield DumpFile(
            partition.evidence.folder, segment.file, "log", path, partition, segment, start, False, end
        )


def _readable_range(partition: Partition) -> tuple[int, int]:
    is_stuck = partition.high_watermark < partition.log_end_offset and not partition.mtimes_were_reset
    return partition.log_start_offset, partition.high_watermark if is_stuck else NO_END


def _iter_named(inspection: Inspection) -> Iterator[DumpFile]:
    for partition in inspection.partitions:
        segments = {segment.file: segment for segment in partition.focused_segments}
        for file in partition.focus:
            parsed = names.parse_file_name(file)
            kind: DumpKind = "log"
            if file not in segments:
                kind = parsed.kind if parsed else _snapshot_kind(partition.path, file)
            yield DumpFile(
                partition.evidence.folder,
                file,
                kind,
                f"{partition.path}/{file}",
                partition,
                segments.get(file),
            )
    for log_dir in inspection.log_dirs:
        for file in log_dir.focus:
            yield DumpFile(
                log_dir.folder, file, _snapshot_kind(log_dir.path, file), f"{log_dir.path}/{file}", None
            )


def _snapshot_kind(folder: str, file: str) -> DumpKind:
    if file == names.BOOTSTRAP or names.parse_snapshot_name(file):
        return "checkpoint"
    raise InputError(
        f"{folder}/{file} is a text file. Show it with `cat`, or check it with `segments verify`"
    )
