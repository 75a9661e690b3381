"""Reads many small closed segments in depth at once. Opening them one by one is most of the work."""

from collections.abc import Sequence

from logparse.logdir.folder import Folder
from logparse.logdir.model import Segment
from logparse.logdir.names import sibling
from logparse.segment.index import OFFSET_ENTRY_BYTES, TIME_ENTRY_BYTES
from logparse.segment.scan import Totals, scan_healthy

MAX_BYTES = 64 << 10


def is_small(segment: Segment) -> bool:
    return segment.size_bytes <= MAX_BYTES and segment.state == "closed" and segment.age_source == "index"


def scan_small(folder: Folder, segments: Sequence[Segment], *, check_indexes: bool) -> list[Totals | None]:
    """What `SegmentReader.deep` would find in each segment with nothing wrong in it, and else None."""
    logs = folder.small_files([segment.file for segment in segments], MAX_BYTES)
    offsets: Sequence[bytes | None] = [b""] * len(segments)
    times = offsets
    if check_indexes:
        offsets = folder.small_files([sibling(segment.file, "index") for segment in segments], MAX_BYTES)
        times = folder.small_files([sibling(segment.file, "timeindex") for segment in segments], MAX_BYTES)
    return [
        _scanned(folder, *files, check_indexes) for files in zip(segments, logs, offsets, times, strict=True)
    ]


def _scanned(
    folder: Folder,
    segment: Segment,
    log: bytes | None,
    offsets: bytes | None,
    times: bytes | None,
    has_indexes: bool,
) -> Totals | None:
    if log is None or offsets is None or times is None or len(log) != segment.size_bytes:
        return None
    if not _is_trimmed(offsets, OFFSET_ENTRY_BYTES) or not _is_trimmed(times, TIME_ENTRY_BYTES):
        return None
    totals = scan_healthy(log, segment.base_offset, segment.end_offset, folder.limits, offsets, times)
    if not totals or totals.max_timestamp_ms != segment.max_timestamp_ms:
        return None
    # A scan holds an entry's position against the log, and only a lower bound against its offset.
    last_indexed = segment.base_offset + int.from_bytes(offsets[-OFFSET_ENTRY_BYTES:][:4])
    totals.are_indexes_sound = has_indexes and last_indexed < totals.next_offset
    return totals


def _is_trimmed(index: bytes, entry_bytes: int) -> bool:
    return not index or (len(index) % entry_bytes == 0 and any(index[-entry_bytes:]))
