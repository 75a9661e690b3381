"""Sums up one segment, reading as little as the broker does."""

from collections.abc import Callable
from dataclasses import replace

from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.logdir.checkpoints import is_lfs_pointer
from logparse.logdir.closed import is_plausible
from logparse.logdir.damage import describe_holes
from logparse.logdir.folder import Folder
from logparse.logdir.names import FileKind, sibling
from logparse.logdir.segment_files import open_sibling, walk_log
from logparse.logdir.segment_list import AgeSource, Segment, SegmentState
from logparse.segment.index import TIME_ENTRY_BYTES, OffsetIndex, TimeIndex, parse_time_entries
from logparse.segment.scan import Totals, scan
from logparse.sources.base import FileInfo
from logparse.sources.failures import unreadable
from logparse.units import format_instant

_TAIL_BYTES = 64 << 10


class SegmentReader:
    """Reads the segments of one partition. `FileNotFoundError` means that the folder has changed."""

    def __init__(self, folder: Folder, *, was_stopped_cleanly: bool) -> None:
        self.findings: list[Finding] = []
        self._folder = folder
        self._was_stopped_cleanly = was_stopped_cleanly

    def finished(
        self, name: str, base_offset: int, end_offset: int, state: SegmentState, *, has_index: bool
    ) -> Segment:
        """A segment that takes no more writes costs a stat and its last time index entry."""
        segment = _unread(name, base_offset, end_offset, state, self._folder.stat(name))
        if state == "swap" and segment.size_bytes:  # only its batches show which segments it replaces
            return self._from_tail(segment) or self._from_records(segment)
        fault = "is missing"
        if has_index:
            try:
                index_size, last = self._folder.read_end(sibling(name, "timeindex"), TIME_ENTRY_BYTES)
            except PermissionError:
                fault = "cannot be read"
            else:
                if not index_size:  # no record has a timestamp
                    return segment
                is_whole = index_size % TIME_ENTRY_BYTES == 0
                for stamp, offset in parse_time_entries(last, base_offset) if is_whole else ():
                    if is_plausible(stamp, offset - base_offset, end_offset - base_offset):
                        return replace(
                            segment, max_timestamp_ms=stamp, largest_timestamp_ms=stamp, age_source="index"
                        )
                fault = "does not end in a plausible entry"
        if not segment.size_bytes:
            return segment
        segment = self._from_records(segment)
        if state == "closed" and segment.max_timestamp_ms:
            if not has_index and self._gets_empty_time_index(segment):
                message = "its time index is missing, so a start takes its age from the file's time"
                self._report(Code.TIME_INDEX_UNUSABLE, "info", message, segment)
                return replace(segment, largest_timestamp_ms=segment.mtime_ms, age_source="mtime")
            message = f"its time index {fault}, so its age was taken from its records"
            self._report(Code.TIME_INDEX_UNUSABLE, "info", message, segment)
        return segment

    def _gets_empty_time_index(self, segment: Segment) -> bool:
        """After a clean stop, only a missing offset index makes a start rebuild the indexes."""
        if not self._was_stopped_cleanly or not self._folder.source.has_file_times():
            return False
        return self._folder.mtime_ms(sibling(segment.file, "index")) is not None

    def active(self, name: str, base_offset: int) -> Segment:
        """The active segment costs the last real entries of its indexes, and the tail of its log."""
        segment = _unread(name, base_offset, base_offset, "active", self._folder.stat(name))
        if not segment.size_bytes:
            return segment
        is_long = segment.size_bytes > 8 * _TAIL_BYTES and not self._known_totals(segment)
        from_tail = self._from_tail(segment) if is_long else None
        return from_tail or self._from_records(segment, trust_padding=True)

    def deep(
        self,
        segment: Segment,
        on_progress: Callable[[int], object] | None,
        *,
        check_indexes: bool,
        jobs: int = 1,
    ) -> Segment:
        """Reads every batch. The age of a closed segment still follows its index, as the broker's does."""
        scanned = self._from_records(segment, on_progress=on_progress, check_indexes=check_indexes, jobs=jobs)
        is_dated_by_records = segment.totals and segment.age_source != "mtime"
        if segment.state == "active" or not scanned.totals or is_dated_by_records:
            return scanned
        indexed, found = segment.max_timestamp_ms, scanned.max_timestamp_ms
        if (
            indexed != found
            and segment.state == "closed"
            and not scanned.totals.damage
            and self._is_unchanged(segment)
        ):
            said, newest = (
                f"{format_instant(t)} ({t})" if t is not None else "no timestamp" for t in (indexed, found)
            )
            message = f"its time index ends at {said}, its records at {newest}; retention goes by the index"
            self._report(Code.TIME_INDEX_DISAGREES, "warning", message, segment)
        return replace(
            scanned, largest_timestamp_ms=segment.largest_timestamp_ms, age_source=segment.age_source
        )

    def _is_unchanged(self, segment: Segment) -> bool:
        """The cleaner swaps a log and its index one after the other, under the same names."""
        if not self._folder.source.has_file_times():  # a bucket, which fails any read of a changed object
            return True
        fresh = SegmentReader(self._folder, was_stopped_cleanly=False)
        try:
            return (
                fresh.finished(
                    segment.file, segment.base_offset, segment.end_offset, segment.state, has_index=True
                )
                == segment
            )
        except FileNotFoundError:
            return False

    def _known_totals(self, segment: Segment) -> Totals | None:
        return self._folder.source.known_totals(f"{self._folder.path}/{segment.file}")

    def _from_tail(self, segment: Segment) -> Segment | None:
        """Reads only the end of the log. Returns None if the indexes and the log do not agree."""
        try:
            # In this order, so that under a live writer each is at least as new as the one before.
            with open_sibling(self._folder, segment, "index") as blob:
                offsets = OffsetIndex(blob, segment.base_offset)
                if not offsets:
                    return None
                # Going back a little covers the latest transactions, and a time entry still to come.
                entry = offsets.at_position(offsets[-1].position - _TAIL_BYTES)
                if not entry:
                    return None
            with open_sibling(self._folder, segment, "timeindex") as blob:
                times = TimeIndex(blob, segment.base_offset)
                newest = times[-1] if times else None
            with walk_log(self._folder, segment, max(0, entry.position), trust_padding=True) as walk:
                totals = scan(walk)
        except OSError:
            return None
        if totals.first_offset is None or not totals.first_offset <= entry.offset < totals.next_offset:
            return None
        if any(code != Code.TORN_TAIL for code in totals.damage.extents):
            return None
        if newest is None:
            return self._with_totals(segment, totals) if totals.max_timestamp_ms < 0 else None
        if not segment.base_offset <= newest.offset < totals.next_offset:
            return None
        return self._with_totals(segment, totals, newest.timestamp_ms)

    def _from_records(
        self,
        segment: Segment,
        *,
        trust_padding: bool = False,
        check_indexes: bool = False,
        jobs: int = 1,
        on_progress: Callable[[int], object] | None = None,
    ) -> Segment:
        try:
            totals = self._known_totals(segment)
            if not totals:
                offsets, times = self._raw_indexes(segment) if check_indexes else (b"", b"")
                with walk_log(self._folder, segment, trust_padding=trust_padding) as walk:
                    totals = scan(
                        walk, offset_index=offsets, time_index=times, on_progress=on_progress, jobs=jobs
                    )
                    if totals.damage and is_lfs_pointer(walk.blob.read(0, 64).decode(errors="replace")):
                        self._report(
                            Code.GIT_LFS_POINTER, "error", "it is a Git LFS pointer, not a segment", segment
                        )
                        return replace(segment, age_source="unknown")
        except FileNotFoundError:
            raise
        except OSError as error:
            self.findings += unreadable(f"{self._folder.path}/{segment.file}", error)
            return replace(segment, age_source="unknown")
        return self._with_totals(segment, totals)

    def _raw_indexes(self, segment: Segment) -> tuple[bytes, bytes]:
        def raw(kind: FileKind, index: type[OffsetIndex | TimeIndex]) -> bytes:
            try:
                with open_sibling(self._folder, segment, kind) as blob:
                    is_too_large = blob.size > 128 << 20  # a broker limits an index to 10 MiB by default
                    return b"" if is_too_large else index(blob, segment.base_offset).raw()
            except OSError:
                return b""

        return raw("index", OffsetIndex), raw("timeindex", TimeIndex)

    def _with_totals(self, segment: Segment, totals: Totals, indexed_ms: int = -1) -> Segment:
        if totals.damage:
            is_active = segment.state == "active" and segment.file[:20].isdecimal()
            may_be_writing = (is_active and not self._was_stopped_cleanly) or segment.state == "cleaned"
            path = f"{self._folder.path}/{segment.file}"
            self.findings += describe_holes(totals.damage, path, may_be_writing)
        is_active, newest = segment.state == "active", max(totals.max_timestamp_ms, indexed_ms)
        source: AgeSource = "records" if newest >= 0 else "mtime"
        if newest < 0 and not totals.batches and not totals.crc_ok:
            source = "unknown"
        return replace(
            segment,
            end_offset=totals.next_offset if is_active else segment.end_offset,
            size_bytes=totals.data_bytes if is_active else segment.size_bytes,
            max_timestamp_ms=newest if newest >= 0 else None,
            largest_timestamp_ms=newest if newest >= 0 else segment.mtime_ms,
            age_source=source,
            totals=totals,
        )

    def _report(self, code: Code, severity: Severity, message: str, segment: Segment) -> None:
        self.findings.append(Finding(code, severity, message, f"{self._folder.path}/{segment.file}"))


def _unread(name: str, base_offset: int, end_offset: int, state: SegmentState, file: FileInfo) -> Segment:
    """What is known of a segment before any of it is read."""
    return Segment(
        base_offset=base_offset,
        end_offset=end_offset,
        state=state,
        file=name,
        size_bytes=file.size_bytes,
        max_timestamp_ms=None,
        largest_timestamp_ms=file.mtime_ms,
        age_source="mtime",
        mtime_ms=file.mtime_ms,
        allocated_bytes=file.allocated_bytes,
        inode=file.inode,
    )


def unreadable_segment(name: str, base_offset: int, end_offset: int, state: SegmentState) -> Segment:
    nothing = FileInfo(size_bytes=0, allocated_bytes=0, mtime_ms=0, inode=0)
    return replace(_unread(name, base_offset, end_offset, state, nothing), age_source="unknown")
