"""Makes closed segments from the ends of their time indexes."""

from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.logdir.names import sibling
from logparse.segment.index import TIME_ENTRY_BYTES, parse_time_entries


def is_plausible(timestamp_ms: int, relative_offset: int, offset_count: int) -> bool:
    """Whether this could be the last time index entry of a segment that spans so many offsets."""
    return timestamp_ms > 0 and 0 <= relative_offset < offset_count


def read_closed(folder: Folder, logs: list[str], bases: list[int]) -> list[Segment | None]:
    """It gives None for each log that needs a closer look. `bases` also has the end of the last."""
    files, ends = folder.describe(logs, [sibling(log, "timeindex") for log in logs], TIME_ENTRY_BYTES)
    segments: list[Segment | None] = [None] * len(logs)
    for at, (file, end) in enumerate(zip(files, ends, strict=True)):
        if not file or not end or end[0] % TIME_ENTRY_BYTES:
            continue
        for newest_ms, relative_offset in parse_time_entries(end[1], 0):
            if is_plausible(newest_ms, relative_offset, bases[at + 1] - bases[at]):
                segments[at] = Segment(
                    base_offset=bases[at],
                    end_offset=bases[at + 1],
                    state="closed",
                    file=logs[at],
                    size_bytes=file.size_bytes,
                    max_timestamp_ms=newest_ms,
                    largest_timestamp_ms=newest_ms,
                    age_source="index",
                    mtime_ms=file.mtime_ms,
                    allocated_bytes=file.allocated_bytes,
                    inode=file.inode,
                )
    return segments
