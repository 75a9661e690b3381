"""What to look for, and in which files."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.buckets.urls import absolute
from logparse.errors import InputError
from logparse.logdir import names
from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.segment.batch import Record
from logparse.segment.record_filter import RecordFilter, has_header
from logparse.segment.walk import NO_END


class Query(NamedTuple):
    """Which records to read. A range of offsets or times includes both of its ends."""

    from_offset: int = 0
    to_offset: int = NO_END
    since_ms: int | None = None
    until_ms: int | None = None
    key: bytes | None = None
    text: bytes | None = None
    committed: bool = False
    include_deleted: bool = False
    to_log_end: bool = False
    broker_id: int | None = None
    include_control: bool = False
    include_damaged: bool = False
    show_secrets: bool = False
    decode_as: str | None = None
    """The internal topic whose decoder to use, whatever the folder is called."""
    max_bytes: int | None = None
    """How much of each file to read."""
    headers: tuple[tuple[bytes, bytes | None], ...] = ()
    """A record must have all of these. A value of None stands for any value."""
    is_key_text: bool = False
    """Whether `key` was given as text. Then it also matches a key that decodes to that text."""
    decode: bool = False
    """Whether to decode keys and values with their schemas. `text` is then searched for in both."""
    schemas: str | None = None
    """A folder or a registry's URL, to use instead of the topic _schemas."""

    @property
    def has_times(self) -> bool:
        return self.since_ms is not None or self.until_ms is not None

    @property
    def filters_records(self) -> bool:
        return self.has_times or self.key is not None or self.text is not None or bool(self.headers)

    @property
    def time_range(self) -> tuple[int, int]:
        """A record without a timestamp is in no range of times."""
        if not self.has_times:
            return -NO_END - 1, NO_END
        since_ms = max(0, min(self.since_ms or 0, NO_END))
        until_ms = NO_END if self.until_ms is None else max(-1, min(self.until_ms, NO_END))
        return since_ms, until_ms

    def record_filter(self, from_offset: int) -> RecordFilter:
        """What the native reader tests. With `decode` or several headers, it lets more through."""
        offsets = min(from_offset, NO_END), min(self.to_offset, NO_END)
        text, header = None if self.decode else self.text, self.headers[0] if self.headers else (None, None)
        return RecordFilter(*offsets, *self.time_range, self.key, text, *header)

    def matches(self, record: Record) -> bool:
        since_ms, until_ms = self.time_range
        return (
            since_ms <= record.timestamp_ms <= until_ms
            and self.key in (None, record.key)
            and (self.text is None or (record.value is not None and self.text in record.value))
            and all(has_header(record, name, value) for name, value in self.headers)
        )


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
            files += _iter_segments(partition, query, whole_files)
    return files


def _iter_segments(partition: Partition, query: Query, whole_files: bool) -> Iterator[DumpFile]:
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
