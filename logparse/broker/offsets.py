"""The log start and the high watermark, which a broker keeps in memory and writes down late."""

from logparse.config.layers import Config
from logparse.logdir import names
from logparse.logdir.batches import batch_from
from logparse.logdir.model import LogDir, PartitionDir, Segment

_CLOCK_SLACK_MS = 1000


def find_log_start(
    log_dir: LogDir, partition: PartitionDir, live: list[Segment], config: Config, *, trust_mtimes: bool
) -> tuple[int, str]:
    checkpointed = _checkpointed(log_dir, names.LOG_STARTS, partition)
    start, source = live[0].base_offset if live else 0, "first-segment"
    # A tiered log starts in remote storage, below its first local segment (LogLoader.load).
    if checkpointed is not None and (checkpointed > start or config.uploads):
        start, source = checkpointed, "checkpoint"
    entry = partition.first_epoch_offset
    if entry is None or not live or entry == start:
        return start, source
    if entry < start:
        return (entry, "leader-epochs") if config.uploads and checkpointed is None else (start, source)
    if entry <= live[-1].end_offset and _shows_deleted_records(
        log_dir, partition, start, entry, trust_mtimes
    ):
        return entry, "leader-epochs"
    return start, source


def _shows_deleted_records(
    log_dir: LogDir, partition: PartitionDir, start: int, entry: int, trust_mtimes: bool
) -> bool:
    """DeleteRecords raises the first epoch entry at once, and the checkpoint up to a minute later.

    So the entry is news only until the checkpoint is next written. It also lies above the log start
    where the data is older than epochs, or where compaction left nothing below it.
    """
    checkpoint = log_dir.checkpoints.get(names.LOG_STARTS)
    if log_dir.was_stopped_cleanly and checkpoint:
        return False
    if checkpoint and trust_mtimes and partition.state == "live":
        written_ms = partition.folder.mtime_ms(names.LEADER_EPOCHS)
        if written_ms is None or checkpoint.mtime_ms > written_ms + _CLOCK_SLACK_MS:
            return False
    below = batch_from(partition, entry - 1)
    if below and below.leader_epoch < 0:
        return False
    if checkpoint and trust_mtimes:
        return True
    first = batch_from(partition, start)
    return first is not None and first.base_offset < entry


def find_high_watermark(
    log_dir: LogDir,
    partition: PartitionDir,
    live: list[Segment],
    config: Config,
    start: int,
    copied_at_ms: int | None,
) -> tuple[int, str]:
    """`copied_at_ms` is the broker's last known time, for a copy whose mtimes say nothing."""
    end = live[-1].end_offset if live else start
    checkpointed = _checkpointed(log_dir, names.HIGH_WATERMARKS, partition)
    if checkpointed is None:
        return end, "no-checkpoint"
    watermark = min(max(checkpointed, start), end)
    if watermark == end:
        return end, "checkpoint"
    period_ms = config.number("replica.high.watermark.checkpoint.interval.ms")
    recent_ms = (copied_at_ms or log_dir.checkpoints[names.HIGH_WATERMARKS].mtime_ms) - 2 * period_ms
    if _was_written_before(partition, live, watermark, recent_ms, trust_mtimes=copied_at_ms is None):
        return watermark, "checkpoint"
    return end, "busy-broker"


def _was_written_before(
    partition: PartitionDir, live: list[Segment], offset: int, instant_ms: int, *, trust_mtimes: bool
) -> bool:
    index = next(index for index, segment in enumerate(live) if segment.end_offset > offset)
    segment = live[index]
    if trust_mtimes and segment.mtime_ms < instant_ms:
        return True
    batch = batch_from(partition, offset)
    if not batch or not 0 <= batch.max_timestamp_ms < instant_ms:
        return False
    if not trust_mtimes:
        return True
    # The segment is still being written, so only the record's own stamp can date it. A backfill's
    # stamps cannot: they predate the segment, and its newest is far from the file's mtime.
    opened_ms = live[index - 1].mtime_ms if index else partition.folder.mtime_ms(names.PARTITION_METADATA)
    follows_clock = abs(segment.largest_timestamp_ms - segment.mtime_ms) < 60_000
    lag_ms = max(0, segment.mtime_ms - segment.largest_timestamp_ms)
    if not segment.size_bytes or batch.max_timestamp_ms + lag_ms >= instant_ms:
        return False
    return follows_clock and batch.max_timestamp_ms + _CLOCK_SLACK_MS >= (opened_ms or 0)


def _checkpointed(log_dir: LogDir, file: str, partition: PartitionDir) -> int | None:
    """Entries go by name, so they are about the live folder, not an earlier topic's leftover."""
    is_current = partition.state in ("live", "future")
    return log_dir.checkpointed(file, partition.topic, partition.partition) if is_current else None
