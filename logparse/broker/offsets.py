"""The log start and the high watermark, which a broker keeps in memory and writes down late."""

from logparse.broker.model import HighWatermarkSource, LogStartSource
from logparse.config.layers import Config
from logparse.logdir import names
from logparse.logdir.evidence import PartitionEvidence, if_available
from logparse.logdir.model import LogDir, PartitionDir
from logparse.logdir.segment_list import as_segments

_CLOCK_SLACK_MS = 1000


def find_log_start(
    log_dir: LogDir,
    partition: PartitionDir,
    evidence: PartitionEvidence,
    config: Config,
    *,
    trust_mtimes: bool,
    is_replicated: bool,
) -> tuple[int, LogStartSource]:
    segments = as_segments(partition.loaded_segments)
    first_base = segments.number("base_offset", 0) if segments else 0
    checkpointed = _checkpointed(log_dir, names.LOG_STARTS, partition)
    start = first_base
    source: LogStartSource = "first-segment"
    # A tiered log starts in remote storage, below its first local segment (LogLoader.load).
    if checkpointed is not None and (checkpointed > start or config.may_have_remote_data):
        start, source = checkpointed, "checkpoint"

    entry = partition.leader_epochs.first_offset
    if entry is None or not segments or entry == start:
        return start, source
    if entry <= first_base or entry < start:
        is_raised = checkpointed is None or (entry > start and _is_news(log_dir, partition, trust_mtimes))
        is_trusted = config.may_have_remote_data and is_raised
    elif entry > segments[-1].end_offset or not _is_news(log_dir, partition, trust_mtimes):
        is_trusted = False
    else:
        # Epochs also begin above the log start where the data is older than they are, and on a
        # replica that was filled from a compacted log. Then no record lies below the entry.
        below, first = if_available(evidence.batch_at(entry - 1)), if_available(evidence.batch_at(start))
        is_dated = trust_mtimes and names.LOG_STARTS in log_dir.checkpoints and not is_replicated
        has_records_below = first is not None and first.base_offset < entry
        is_trusted = not (below and below.leader_epoch < 0) and (has_records_below or is_dated)
    return (entry, "leader-epochs") if is_trusted else (start, source)


def _is_news(log_dir: LogDir, partition: PartitionDir, trust_mtimes: bool) -> bool:
    """DeleteRecords raises the first epoch entry at once, and the checkpoint when that is next written."""
    checkpoint = log_dir.checkpoints.get(names.LOG_STARTS)
    if not checkpoint or log_dir.was_stopped_cleanly:
        return not checkpoint
    if not trust_mtimes or partition.state != "live":
        return True
    return (partition.folder.mtime_ms(names.LEADER_EPOCHS) or 0) + _CLOCK_SLACK_MS >= checkpoint.mtime_ms


def find_high_watermark(
    log_dir: LogDir,
    partition: PartitionDir,
    evidence: PartitionEvidence,
    config: Config,
    start: int,
    copied_at_ms: int | None,
    *,
    is_alone: bool,
) -> tuple[int, HighWatermarkSource]:
    """`copied_at_ms` is the broker's last known time, for a copy whose mtimes say nothing.

    A replica that `is_alone` waits for no follower, so old stamps there mean a late producer.
    """
    live = partition.live_segments
    end = live[-1].end_offset if live else start
    checkpointed = _checkpointed(log_dir, names.HIGH_WATERMARKS, partition)
    if checkpointed is None:
        return end, "no-checkpoint"
    watermark = min(max(checkpointed, start, partition.remote_end_offset), end)
    if watermark == end:
        return end, "checkpoint"
    period_ms = config.number("replica.high.watermark.checkpoint.interval.ms")
    recent_ms = (copied_at_ms or log_dir.checkpoints[names.HIGH_WATERMARKS].mtime_ms) - 2 * period_ms
    index = next(index for index, segment in enumerate(live) if segment.end_offset > watermark)
    trust_mtimes = copied_at_ms is None
    is_stuck = (trust_mtimes and live[index].mtime_ms < recent_ms) or (
        not is_alone
        and _is_stamped_before(partition, evidence, index, watermark, recent_ms, trust_mtimes=trust_mtimes)
    )
    return (watermark, "checkpoint") if is_stuck else (end, "busy-broker")


def _is_stamped_before(
    partition: PartitionDir,
    evidence: PartitionEvidence,
    index: int,
    offset: int,
    instant_ms: int,
    *,
    trust_mtimes: bool,
) -> bool:
    """Whether its stamp shows `offset`, in the live segment at `index`, to have been written by then."""
    live = partition.live_segments
    segment = live[index]
    batch = if_available(evidence.batch_at(offset))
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
