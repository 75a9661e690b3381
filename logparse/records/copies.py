"""What one folder holds, and what its other files say that it should hold."""

from dataclasses import replace

from logparse.buckets.urls import parent_and_name
from logparse.cluster.model import Replica
from logparse.logdir import names
from logparse.logdir.evidence import PartitionEvidence, if_available
from logparse.records.model import LogCopy
from logparse.records.traces import Traces
from logparse.segment.walk import NO_END


def read_copy(replica: Replica, include_deleted: bool) -> LogCopy:
    partition = replica.partition
    log_dir = replica.broker.log_dir_of(partition)
    traces = Traces(partition)

    def checkpointed(file: str) -> int | None:
        """Entries go by name, so they say nothing of any other folder than the live one."""
        is_live = partition.state == "live"
        return log_dir.checkpointed(file, partition.topic, partition.partition) if is_live else None

    segments = list(partition.loaded_segments)
    if include_deleted:
        first_base = segments[0].base_offset if segments else NO_END
        segments[:0] = (s for s in partition.segments if s.state == "deleted" and s.base_offset < first_base)
    watermark = checkpointed(names.HIGH_WATERMARKS) or 0
    promises = [watermark, checkpointed(names.RECOVERY_POINTS) or 0]
    promises += (entry.start_offset for entry in partition.leader_epochs)
    promises += (file.base_offset for file in traces.files if not file.state)
    if partition.open_transactions and partition.evidence.ends_in_remote_storage:
        promises.append(
            partition.log_end_offset + 1
        )  # no segment is uploaded until its transactions have ended
    is_checkpointed = partition.high_watermark_source == "checkpoint" and not _trails_last_writes(replica)
    return LogCopy(
        broker=replica.broker,
        partition=partition,
        segments=tuple(segments),
        missing_bases=traces.missing_bases,
        promised_end=min(max(promises), NO_END),
        committed_end=max(watermark, partition.high_watermark) if is_checkpointed else NO_END,
        cleaned_below=checkpointed(names.CLEANER_OFFSETS),
        may_be_written=not log_dir.was_stopped_cleanly,
    )


def _trails_last_writes(replica: Replica) -> bool:
    """Whether the high watermark lacks only what came in the broker's last two checkpoint periods.

    In a ZooKeeper broker's files that were copied without mtimes, only the newest record dates that end.
    """
    broker, partition = replica.broker, replica.partition
    if (
        broker.is_kraft
        or not broker.mtimes_were_reset
        or partition.high_watermark >= partition.log_end_offset
    ):
        return False
    batch = if_available(partition.evidence.batch_at(partition.high_watermark))
    newest_ms = max(s.max_timestamp_ms or 0 for other in broker.partitions for s in other.live_segments)
    period_ms = partition.config.number("replica.high.watermark.checkpoint.interval.ms")
    return batch is not None and batch.max_timestamp_ms >= newest_ms - 2 * period_ms


def remote_copy_of(copy: LogCopy) -> LogCopy | None:
    """Uploads that only repeat local segments are no part of `copy`, but can fill its holes."""
    files = copy.partition.evidence.remote_copy
    if not files or not files.segments:
        return None
    partition = replace(
        copy.partition,
        path=files.folder.path,
        log_dir=parent_and_name(files.folder.path)[0],
        broker_id=None,
        segments=files.segments,
        log_start_offset=files.segments[0].base_offset,
        log_end_offset=files.remote_end_offset,
        high_watermark=files.remote_end_offset,
        leader_epochs=files.leader_epochs,
        cleaned_below=None,
        findings=(),
        evidence=PartitionEvidence(files),
    )
    return LogCopy(
        copy.broker, partition, tuple(files.segments), (), files.remote_end_offset, NO_END, None, False
    )
