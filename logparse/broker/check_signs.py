"""Gathers what a broker's files show of its timers. `rules/check_clock.py` judges it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from logparse.broker.model import Broker, Partition
from logparse.logdir import names
from logparse.logdir.check_signs import CheckSigns, Start
from logparse.logdir.model import LogDir
from logparse.logdir.segment_list import as_segments
from logparse.system_topics.registrations import find_start
from logparse.units import SECOND

if TYPE_CHECKING:
    from logparse.broker_log.events import BrokerLog

_MOST_PARTITIONS = 500
_SAME_MOMENT_MS = SECOND
_CHECKPOINTING_MS = 5 * SECOND
"""A broker renames all the folders of one request, and then writes its checkpoints."""
_LOAD_TO_REGISTRATION_MS = 20 * SECOND
"""Under ZooKeeper, the most that a broker takes between the two. It reads no log in that time."""


def gather_check_signs(broker: Broker) -> CheckSigns:
    if broker.captured_signs:
        return broker.captured_signs
    log = broker.log if broker.log and broker.log.is_zone_known else None
    if broker.mtimes_were_reset:
        start = _logged_start(log)
        logged_ms = _logged_checks_ms(broker, log, start.earliest_ms if start else 0)
        return CheckSigns(start=start, deletions_ms=tuple(logged_ms), are_deletions_logged=True)
    ticks_ms, watermarks_ms = (
        _written_ms(broker, names.LOG_STARTS),
        _written_ms(broker, names.HIGH_WATERMARKS),
    )
    has_whole_seconds = not any(at_ms % SECOND for at_ms in (*ticks_ms, *watermarks_ms))
    blur_ms = SECOND // 2 if has_whole_seconds else 0
    starts = list(filter(None, [*_iter_starts(broker, blur_ms), _logged_start(log)]))
    # A crash leaves the old .lock, so it tells only that the last start was no earlier.
    since_ms = max([broker.started_ms or 0, *(start.earliest_ms for start in starts)])
    current = [
        start._replace(earliest_ms=min(start.latest_ms, max(start.earliest_ms, broker.started_ms or 0)))
        for start in starts
        if start.latest_ms + _SAME_MOMENT_MS >= since_ms
    ]
    current.sort(key=lambda start: start.latest_ms - start.earliest_ms)
    logged_ms = _logged_checks_ms(broker, log, since_ms)
    deleted_ms = [at_ms + blur_ms for at_ms in _iter_deletions(broker) if at_ms > since_ms]
    return CheckSigns(
        start=current[0] if current else None,
        start_witness=current[1].source if current[1:] else None,
        log_starts_written_ms=tuple(at_ms + blur_ms for at_ms in ticks_ms),
        was_folder_deleted=any(map(_was_folder_deleted, broker.log_dirs)),
        watermarks_written_ms=min(watermarks_ms) + blur_ms if watermarks_ms and broker.is_kraft else None,
        deletions_ms=tuple(sorted([*deleted_ms, *logged_ms])),
        are_deletions_logged=bool(logged_ms),
        blur_ms=blur_ms,
    )


def _logged_start(log: "BrokerLog | None") -> Start | None:
    loaded_ms = log.last_ms("logs-loaded") if log else 0
    return Start(loaded_ms, loaded_ms, "broker-log") if loaded_ms else None


def _logged_checks_ms(broker: Broker, log: "BrokerLog | None", since_ms: int) -> list[int]:
    """The last few. The cleaner deletes from a compacted log, at times of its own."""
    if not log:
        return []
    checked = {p.name for p in broker.partitions if p.is_retained and not p.config.compacts}
    deletions = [e for e in log.of_kind("segment-deleted")[-_MOST_PARTITIONS:] if e.partition in checked]
    instants = {event.at_ms for event in (*deletions, *log.of_kind("check")[-2:])}
    # A log may have been saved later than the files were copied.
    until_ms = (broker.last_checkpoint_ms or 0) + _CHECKPOINTING_MS
    return sorted(at_ms for at_ms in instants if since_ms < at_ms <= until_ms)


def _written_ms(broker: Broker, file: str) -> list[int]:
    return [log_dir.checkpoints[file].mtime_ms for log_dir in broker.log_dirs if file in log_dir.checkpoints]


def _renamed_ms(log_dir: LogDir, path: str, mtime_ms: int | None) -> int | None:
    """Renaming sets the ctime, which only the broker's own disk has."""
    delay_ms = log_dir.folder.source.arrival_delay_ms(path)
    return mtime_ms + delay_ms if mtime_ms and delay_ms and log_dir.was_written_here else None


def _was_folder_deleted(log_dir: LogDir) -> bool:
    checkpoint = log_dir.checkpoints.get(names.LOG_STARTS)
    for folder in log_dir.folders:
        if checkpoint and folder.endswith(("-delete", "-stray")):
            path = f"{log_dir.path}/{folder}"
            renamed_ms = _renamed_ms(log_dir, path, log_dir.folder.source.folder_mtime_ms(path))
            if renamed_ms is None or renamed_ms + _CHECKPOINTING_MS > checkpoint.mtime_ms:
                return True
    return False


def _iter_starts(broker: Broker, blur_ms: int) -> Iterator[Start]:
    log_dir, own = broker.log_dirs[0], broker.own_metadata
    if broker.is_kraft and own and broker.id in own.image.broker_epochs:
        log = next(partition for partition in broker.partitions if partition.path == own.path)
        if start := find_start(log.evidence, broker.id, own.image.broker_epochs[broker.id]):
            yield start
    # Until directories had ids, a broker under ZooKeeper wrote meta.properties each time it had registered.
    if log_dir.identity.version == 0 and not log_dir.identity.directory_id and broker.started_ms:
        written_ms = log_dir.folder.mtime_ms(names.META_PROPERTIES) or 0
        if written_ms >= broker.started_ms:
            yield Start(written_ms - _LOAD_TO_REGISTRATION_MS, written_ms + 2 * blur_ms, "meta.properties")


def _iter_deletions(broker: Broker) -> Iterator[int]:
    trimmed = [
        partition
        for partition in broker.partitions
        if partition.is_current and partition.is_retained and partition.log_start_offset
        if not partition.config.compacts and partition.live_segments
    ]
    sample = trimmed[:: len(trimmed) // _MOST_PARTITIONS + 1]
    return filter(None, (_last_deletion_ms(broker.log_dir_of(partition), partition) for partition in sample))


def _last_deletion_ms(log_dir: LogDir, partition: Partition) -> int | None:
    """A deletion rewrites the leader epochs, but so do an election, DeleteRecords and a leader's deletion.

    It was this broker's check only if segments were renamed at that moment.
    """
    epochs_ms = partition.evidence.mtime_ms(names.LEADER_EPOCHS)
    if epochs_ms is None or partition.log_start_offset != partition.live_segments[0].base_offset:
        return None
    folder_ms = log_dir.folder.source.folder_mtime_ms(partition.path)
    delay_ms = partition.config.actual.number("file.delete.delay.ms")
    leftovers = (segment for segment in as_segments(partition.segments).others if segment.state == "deleted")
    if deleted := [segment for segment in leftovers if segment.base_offset < partition.log_start_offset]:
        path = f"{partition.path}/{deleted[-1].file}"
        renamed_ms = _renamed_ms(log_dir, path, deleted[-1].mtime_ms) or folder_ms
    else:  # the folder last changed when the files were removed
        renamed_ms = folder_ms - delay_ms if folder_ms and delay_ms > 2 * _SAME_MOMENT_MS else None
    return epochs_ms if renamed_ms and abs(renamed_ms - epochs_ms) <= _SAME_MOMENT_MS else None
