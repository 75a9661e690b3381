"""Works out what loading one partition would destroy, or fail on (LogLoader.load)."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from logparse.broker.model import Partition
from logparse.errors import FormatError
from logparse.features.verify.broker_read import Header, TrustedIndex, has_only_a_strange_magic, iter_headers
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir, Segment
from logparse.logdir.segment_files import open_sibling
from logparse.logdir.segment_list import as_segments
from logparse.segment.batch import HEADER_BYTES
from logparse.segment.blob import Blob
from logparse.segment.holes import Holes
from logparse.segment.producers import iter_aborted
from logparse.segment.salvage import is_zeros
from logparse.segment.walk import Damage

_ENDS_RECOVERY = Code.BAD_CRC, Code.BAD_FRAMING, Code.TORN_TAIL
_MAX_RELATIVE_OFFSET = 2**31 - 1


@dataclass(frozen=True)
class Truncation:
    """What recovery cuts off a log."""

    partition: Partition
    segment: Segment
    position: int
    offset: int
    """The first offset that is lost."""
    end_offset: int
    removed: list[Segment]
    """The segments that are removed completely: those after this one, or all of them."""

    @property
    def loses_offsets(self) -> bool:
        return self.end_offset > self.offset

    @property
    def size_bytes(self) -> int:
        others = sum(segment.size_bytes for segment in self.removed if segment is not self.segment)
        return max(self.segment.size_bytes, _end_of_damage(self.segment)) - self.position + others


@dataclass(frozen=True)
class Load:
    """The outcome of loading a log."""

    truncations: Sequence[Truncation] = ()
    log_end_offset: int | None = None
    """The log end offset afterwards. It is None if the log is sound, or if loading fails."""
    obstacle: Finding | None = None
    """An `unloadable-segment` or `start-uncertain` finding."""
    kept_tail: Finding | None = None
    """Damage at the end of the log that the broker would append to."""


class _Obstacle(Exception):
    def __init__(self, segment: Segment, message: str, *, is_certain: bool = True) -> None:
        self.segment, self.message, self.is_certain = segment, message, is_certain


def _damage(segment: Segment) -> Holes:
    return segment.totals.damage if segment.totals else Holes()


def _end_of_damage(segment: Segment) -> int:
    last = _damage(segment).last
    return last.position + last.size_bytes if last else 0


def recovered_from(log_dir: LogDir, partition: Partition) -> int | None:
    """A start recovers the last segment, and each that reaches beyond this offset. None means no recovery."""
    if partition.topic == names.METADATA_TOPIC:  # it has no recovery point, and is never marked clean
        return 0
    if log_dir.was_stopped_cleanly:
        return None
    return log_dir.checkpointed(names.RECOVERY_POINTS, partition.topic, partition.partition) or 0


class Loading:
    """Follows the broker through loading one log. `faulty` names its damaged indexes and snapshots."""

    def __init__(self, log_dir: LogDir, partition: Partition, present: set[str], faulty: set[str]) -> None:
        self._partition, self._folder = partition, partition.evidence.folder
        self._present, self._faulty = present, faulty
        self._segments: list[Segment] = []
        self._recovery_point = recovered_from(log_dir, partition)
        self._log_start = log_dir.checkpointed(names.LOG_STARTS, partition.topic, partition.partition) or 0
        self._snapshots: list[int] = []
        self._recovered: set[str] = set()
        self._cuts: dict[str, Truncation] = {}
        self._kept_tail: Finding | None = None

    def run(self, least_end: int = 0) -> Load:
        """A log that ends below `least_end`, or below its checkpointed start, is discarded whole."""
        loaded = as_segments(self._partition.loaded_segments)
        if not loaded or not loaded.are_all_scanned:
            return Load()
        self._segments = list(loaded)
        least_end = max(least_end, self._log_start)
        try:
            if self._is_sound() and self._segments[-1].end_offset >= least_end:
                return Load()
            return self._load(least_end)
        except _Obstacle as obstacle:
            path = f"{self._partition.path}/{obstacle.segment.file}"
            if obstacle.is_certain:
                finding = Finding(Code.UNLOADABLE_SEGMENT, "error", obstacle.message, path)
            else:
                finding = Finding(Code.START_UNCERTAIN, "warning", obstacle.message, path)
            return Load(list(self._cuts.values()), obstacle=finding)
        except OSError:
            return Load()  # a live broker has removed the file, or it was reported as unreadable

    def _is_sound(self) -> bool:
        return not self._faulty and not any(_damage(s) or self._is_padded(s) for s in self._segments)

    def _is_padded(self, segment: Segment) -> bool:
        position = _data_bytes(segment)
        if segment.state != "active" and position >= segment.size_bytes:
            return False
        status = self._folder.stat(segment.file)
        if status.size_bytes <= position or status.inode != segment.inode:  # the cleaner has replaced it
            return False
        with self._folder.open(segment.file) as blob:  # or a live broker has appended since
            return is_zeros(blob.read(position, HEADER_BYTES))

    def _load(self, least_end: int) -> Load:
        everything = list(self._segments)
        snapshots = (file for file in self._present - self._faulty if file.endswith(".snapshot"))
        self._snapshots = sorted(n.base_offset for n in map(names.parse_file_name, snapshots) if n)
        for segment in filter(self._needs_new_indexes, everything):
            if not self._recover(segment):
                raise _Obstacle(
                    segment, "A start fails to rebuild its indexes, because its offsets go backwards."
                )
        if self._partition.state == "delete":
            return Load()
        if self._recovery_point is not None:
            self._recover_unflushed(self._recovery_point)
        end = self._read_log_end()
        if end < least_end:
            first, old_end = everything[0], self._partition.log_end_offset
            return Load(
                [Truncation(self._partition, first, 0, first.base_offset, old_end, everything)], least_end
            )
        if self._recovery_point is not None or any(file.endswith(".snapshot") for file in self._present):
            self._replay_producers(end)
        kept = {segment.file for segment in self._segments}
        return Load([cut for file, cut in self._cuts.items() if file in kept], end, kept_tail=self._kept_tail)

    def _needs_new_indexes(self, segment: Segment) -> bool:
        """LogSegment.sanityCheck, which looks into neither the offset index nor the time index."""
        if segment.state == "swap" and self._partition.release.recovers_swap_files:
            return True
        if names.sibling(segment.file, "index") not in self._present:
            return segment.state != "swap"
        if names.sibling(segment.file, "txnindex") not in self._faulty:
            return False
        try:
            with open_sibling(self._folder, segment, "txnindex") as blob:
                return any(aborted.last_offset < segment.base_offset for aborted in iter_aborted(blob))
        except FormatError:
            return False

    def _floor(self, offset: int) -> int:
        return max(0, bisect_right(self._segments, offset, key=lambda segment: segment.base_offset) - 1)

    def _recover_unflushed(self, recovery_point: int) -> None:
        for index in range(self._floor(recovery_point), len(self._segments)):
            segment = self._segments[index]
            if segment.file in self._recovered:
                continue  # a cut made while rebuilding an index spares the later segments
            if not self._recover(segment):
                self._cut(segment, 0, segment.base_offset)
            if cut := self._cuts.get(segment.file):
                removed = self._segments[index + 1 :]
                del self._segments[index + 1 :]
                end = (removed or [segment])[-1].end_offset
                self._cuts[segment.file] = replace(cut, end_offset=end, removed=removed)
                return

    def _cut(self, segment: Segment, position: int, offset: int) -> None:
        self._cuts[segment.file] = Truncation(
            self._partition, segment, position, offset, segment.end_offset, []
        )

    def _recover(self, segment: Segment) -> bool:
        """Follows LogSegment.recover. Returns False where that throws InvalidOffsetException."""
        self._replay_producers(segment.base_offset)
        self._recovered.add(segment.file)
        stop, offset = _data_bytes(segment), segment.totals.next_offset if segment.totals else 0
        is_cut = self._is_padded(segment)
        if _damage(segment):
            with self._folder.open(segment.file) as blob:
                if fault := next((d for d in _damage(segment) if _ends_recovery(blob, d)), None):
                    stop, offset, is_cut = fault.position, fault.first_offset, True
                interval_bytes = self._partition.config.number("index.interval.bytes")
                has_strays = any(d.position < stop for d in _damage(segment).of_kind(Code.BAD_OFFSET))
                if has_strays and not _can_be_indexed(blob, segment, stop, interval_bytes):
                    return False
        if is_cut:
            self._cut(segment, stop, offset)
        self._snapshots.append(offset)
        return True

    def _replay_producers(self, end_offset: int) -> None:
        """UnifiedLog.rebuildProducerState: drops the later snapshots, and reads on from the newest left."""
        del self._snapshots[bisect_right(self._snapshots, end_offset) :]
        start = max([self._log_start, *self._snapshots[-1:]])
        for segment in self._segments[self._floor(start) :] if start < end_offset else ():
            if segment.base_offset >= end_offset:
                break
            has_bad_index = names.sibling(segment.file, "index") in self._faulty
            is_suspect = has_bad_index or _damage(segment) or self._is_padded(segment)
            if is_suspect and segment.file not in self._recovered:
                self._read(segment, max(start, segment.base_offset), "To rebuild the producers' state")
        self._snapshots.append(end_offset)

    def _read_log_end(self) -> int:
        last = self._segments[-1]
        if last.file in self._recovered:
            cut = self._cuts.get(last.file)
            if Code.BAD_OFFSET not in _damage(last).extents:
                return cut.offset if cut else last.end_offset
            with self._folder.open(last.file) as blob:
                end = last.base_offset
                for header in iter_headers(blob, 0, cut.position if cut else _data_bytes(last)):
                    end = header.last_offset + 1
                return end
        end, position = self._read(last, None, "To find the log end")
        if end < last.end_offset or position < _end_of_damage(last):
            message = (
                f"A start recovers nothing after a clean stop, and writes offset {end} after the damage."
            )
            self._kept_tail = Finding(
                Code.START_KEEPS_DAMAGE, "error", message, f"{self._partition.path}/{last.file}"
            )
        return end

    def _read(self, segment: Segment, offset: int | None, purpose: str) -> tuple[int, int]:
        """Follows LogSegment.read from `offset` or the last indexed one. Returns the next offset and byte."""
        offset, position = self._look_up(segment, offset)
        damage, end = _damage(segment).first, segment.base_offset
        bad_crcs = cache(lambda: {d.position for d in _damage(segment).of_kind(Code.BAD_CRC) if d.batch})
        sound_bytes = damage.position if damage else _data_bytes(segment)
        is_aligned = position == 0 or names.sibling(segment.file, "index") not in self._faulty
        if is_aligned and 0 <= position < sound_bytes:  # the scan has already been over this stretch
            position, end = sound_bytes, damage.first_offset if damage else segment.end_offset
        is_found = end > offset
        with self._folder.open(segment.file) as blob:
            try:
                for header in iter_headers(blob, position, blob.size):
                    if _is_unpredictable(header, bad_crcs):
                        message = f"{purpose}, a start reads the damage at byte {header.position} unchecked."
                        raise _Obstacle(segment, message, is_certain=False)
                    end, position = header.last_offset + 1, header.position + header.size_bytes
                    is_found |= end > offset
            except FormatError as error:
                message = f"{purpose}, a start reads this segment without recovery, and fails on {error}."
                raise _Obstacle(segment, message) from None
        return end if is_found else segment.base_offset, position

    def _look_up(self, segment: Segment, offset: int | None) -> tuple[int, int]:
        if names.sibling(segment.file, "index") not in self._present:
            return segment.base_offset if offset is None else offset, 0
        with open_sibling(self._folder, segment, "index") as blob:
            index = TrustedIndex(blob, segment.base_offset)
            offset = index.last_offset if offset is None else offset
            return offset, index.position_for(offset)


def _data_bytes(segment: Segment) -> int:
    return segment.totals.data_bytes if segment.totals else segment.size_bytes


def _ends_recovery(blob: Blob, damage: Damage) -> bool:
    return damage.code in _ENDS_RECOVERY and not has_only_a_strange_magic(
        blob, damage.position, damage.size_bytes
    )


def _is_unpredictable(header: Header, bad_crcs: Callable[[], set[int]]) -> bool:
    """Whether the broker would parse more of a damaged batch than a whole header."""
    if header.magic >= 2 and header.size_bytes < HEADER_BYTES:
        return True
    return header.is_control and header.position in bad_crcs()


def _can_be_indexed(blob: Blob, segment: Segment, end: int, interval_bytes: int) -> bool:
    """Recovery checks no order of offsets, but the indexes that it builds refuse one that falls."""
    indexed_position, indexed_offset = 0, -1
    newest = stamped = -1, -1  # a timestamp, and its offset
    for header in iter_headers(blob, 0, end):
        if not 0 <= header.last_offset - segment.base_offset <= _MAX_RELATIVE_OFFSET:
            raise _overflow(segment, header, end)
        if header.max_timestamp_ms > newest[0]:
            newest = header.max_timestamp_ms, header.last_offset
        if header.position - indexed_position > interval_bytes:
            if header.last_offset <= indexed_offset or newest[1] < stamped[1]:
                return False
            indexed_position, indexed_offset, stamped = header.position, header.last_offset, newest
    return newest[1] >= stamped[1]


def _overflow(segment: Segment, header: Header, end: int) -> _Obstacle:
    """The broker tries to split the segment, and refuses unless its last offset is too great."""
    claim = f"The batch at byte {header.position} claims offset {header.base_offset}"
    is_last = header.position + header.size_bytes == end
    if is_last and header.last_offset > segment.base_offset:
        return _Obstacle(segment, f"{claim}, so recovery tries to split the segment.", is_certain=False)
    return _Obstacle(segment, f"{claim}, which is outside this segment, so recovery fails.")
