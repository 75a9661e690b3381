"""A copy takes time. What a broker wrote after it began may be in one of its files, and not in another."""

from collections.abc import Sequence
from typing import NamedTuple

from logparse.logdir import names
from logparse.logdir.checkpoints import Copying
from logparse.logdir.model import LogDir, PartitionDir
from logparse.units import SECOND

_SOONER_THAN_A_REBOOT_MS = 10 * SECOND
_STALL_MS = 5 * SECOND
_SLOWEST_COPY_BYTES_PER_MS = 5000


def find_copying(log_dir: LogDir) -> Copying | None:
    """None for a broker's own log dir, and for one in which nothing could change."""
    source = log_dir.folder.source
    if log_dir.was_stopped_cleanly or not log_dir.checkpoints or not source.has_file_times():
        return None
    if source.is_snapshot or not log_dir.has_own_file_times:
        return _with_old_times(log_dir)
    return None if log_dir.is_locked else _with_new_times(log_dir)


def was_copied_before(log_dir: LogDir, partition: PartitionDir, checkpoint: str) -> bool:
    """Whether a running broker wrote this checkpoint after the partition's last segment had been read."""
    if log_dir.was_stopped_cleanly or not partition.live_segments:
        return False
    last, written_ms = partition.live_segments[-1], log_dir.checkpoints[checkpoint].mtime_ms
    delay_ms = partition.folder.source.arrival_delay_ms(partition.folder.path_of(last.file))
    if 0 < delay_ms <= written_ms + SECOND - last.mtime_ms:
        return True
    copying = log_dir.copying
    return bool(copying and copying.overlaps(written_ms) and last.mtime_ms <= written_ms)


def _with_old_times(log_dir: LogDir) -> Copying | None:
    """`tar` and `cp -a` note a folder's mtime before they read its files. Each checkpoint renews it."""
    source = log_dir.folder.source
    if (began_ms := source.folder_mtime_ms(log_dir.path)) is None:
        return None
    newest = max(log_dir.checkpoints, key=lambda name: log_dir.checkpoints[name].mtime_ms)
    written_ms = log_dir.checkpoints[newest].mtime_ms
    if (packed_ms := source.packed_at_ms()) is not None:
        if abs(packed_ms - written_ms) <= _SOONER_THAN_A_REBOOT_MS:
            return Copying(began_ms - 1, was_running=True)  # tar's whole seconds cannot order the two
        return Copying(began_ms, was_running=written_ms > began_ms)
    if not (delay_ms := source.arrival_delay_ms(f"{log_dir.path}/{newest}")):
        return None  # somebody has written this one here
    return Copying(began_ms, was_running=written_ms > began_ms or delay_ms <= _SOONER_THAN_A_REBOOT_MS)


class _Arrival(NamedTuple):
    first_file_ms: int
    last_record_ms: int


def _with_new_times(log_dir: LogDir) -> Copying | None:
    """After `cp -r`, every folder was filled at once. Some records are older than that, and some are new."""
    arrivals = []
    for partition in log_dir.partitions:
        if not (live := partition.live_segments):
            continue
        first_ms = _first_file_ms(partition)
        size_bytes = sum(live.column("size_bytes"))
        if live[-1].mtime_ms - first_ms > _STALL_MS + size_bytes // _SLOWEST_COPY_BYTES_PER_MS:
            return None
        if stamps := [segment.max_timestamp_ms for segment in live[-2:] if segment.max_timestamp_ms]:
            arrivals.append(_Arrival(first_ms, max(stamps)))
    return _of_a_busy_broker(arrivals) if arrivals else None


def _first_file_ms(partition: PartitionDir) -> int:
    """A broker writes these when it makes the folder, or when the leader changes."""
    written = map(partition.folder.mtime_ms, (names.PARTITION_METADATA, names.LEADER_EPOCHS))
    return min(filter(None, [*written, partition.live_segments[0].mtime_ms]), default=0)


def _of_a_busy_broker(arrivals: Sequence[_Arrival]) -> Copying | None:
    began_ms = min(arrival.first_file_ms for arrival in arrivals)
    has_older = any(each.last_record_ms < each.first_file_ms for each in arrivals)
    has_new = any(abs(each.first_file_ms - each.last_record_ms) <= _STALL_MS for each in arrivals)
    return Copying(began_ms, was_running=True) if has_older and has_new else None
