"""Describes what a start would remove, truncate or find missing."""

import os
from collections.abc import Iterator, Sequence

from logparse.broker.model import Broker, Partition
from logparse.features.verify.recovery import Truncation
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.copying import was_copied_before
from logparse.logdir.model import LogDir
from logparse.rules.retention import schedule
from logparse.units import counted, format_size


def describe_removals(partition: Partition, leftovers: list[str]) -> Iterator[Finding]:
    if partition.is_kept:
        return
    if partition.state == "delete":
        message = "The broker removes this folder soon after it starts."
    elif leftovers:
        logs = counted(sum(".log" in file for file in leftovers), "log")
        message = f"A start removes {counted(len(leftovers), 'leftover file')}, with {logs} among them."
    else:
        return
    yield Finding(Code.START_REMOVES, "info", message, partition.path)


def describe_truncation(truncation: Truncation, log_end_offset: int | None) -> Finding:
    partition, segment, removed = truncation.partition, truncation.segment, truncation.removed
    path, position = f"{partition.path}/{segment.file}", truncation.position
    if not truncation.size_bytes and not truncation.loses_offsets:
        message = "A start frees only space that holds no records."
        return Finding(Code.START_TRIMS, "info", message, path, position)
    if removed and removed[0] is segment:
        is_metadata = partition.topic == names.METADATA_TOPIC
        limit = "its newest snapshot" if is_metadata else "its checkpointed log start offset"
        action = f"removes every segment, because the log ends below {limit}, {log_end_offset}"
    else:
        later = f" and removes {counted(len(removed), 'later segment')}" if removed else ""
        action = f"truncates this segment at byte {position}{later}"
    size = format_size(truncation.size_bytes)
    if not truncation.loses_offsets:
        message = f"A start {action}. This removes {size}, but no whole batch."
        return Finding(Code.START_TRUNCATES, "info", message, path, position)
    message = (
        f"A start {action}. Offsets {truncation.offset} to {truncation.end_offset - 1} ({size}) are lost."
    )
    return Finding(Code.START_TRUNCATES, "error", message, path, position)


def check_recovery_points(log_dir: LogDir, partitions: Sequence[Partition]) -> Iterator[Finding]:
    """Where the high watermark is beyond the log too, the inspection has already said so."""
    folders = {files.folder.path: files for files in log_dir.partitions}
    for partition in (p for p in partitions if p.state == "live" and p.segments):
        flushed = log_dir.checkpointed(names.RECOVERY_POINTS, partition.topic, partition.partition) or 0
        watermark = log_dir.checkpointed(names.HIGH_WATERMARKS, partition.topic, partition.partition) or 0
        if flushed > partition.log_end_offset >= watermark:
            message = f"Offsets below {flushed} were flushed, but the log ends at {partition.log_end_offset}."
            is_late = was_copied_before(log_dir, folders[partition.path], names.RECOVERY_POINTS)
            yield Finding(Code.CHECKPOINT_AHEAD, "info" if is_late else "warning", message, partition.path)


def find_missing_partitions(broker: Broker, log_dir: LogDir) -> Iterator[Finding]:
    """A checkpoint outlives a deleted or moved partition by some seconds, so the metadata must agree."""
    checkpoint = log_dir.checkpoints.get(names.HIGH_WATERMARKS)
    if not checkpoint or not broker.metadata:
        return
    present = {(partition.topic, partition.partition) for partition in broker.partitions}
    for (topic, number), watermark in checkpoint.offsets.items():
        if not watermark or (topic, number) in present:
            continue
        assignment = broker.metadata.assignment(topic, number)
        if assignment and broker.id in assignment.replicas:
            message = f"This folder is missing, but the checkpoint has its high watermark at {watermark}."
            yield Finding(Code.MISSING_PARTITION, "warning", message, f"{log_dir.path}/{topic}-{number}")


def find_checkpoints_left_behind(broker: Broker, log_dir: LogDir) -> Iterator[Finding]:
    """A start reads a partition's log start offset only from the log dir in which it finds the folder."""
    others = [
        other for other in broker.log_dirs if other is not log_dir and names.LOG_STARTS in other.checkpoints
    ]
    for partition in log_dir.partitions if others else ():
        name = partition.topic, partition.partition
        if partition.state != "live" or not partition.live_segments:
            continue
        start = max(
            partition.live_segments[0].base_offset, log_dir.checkpointed(names.LOG_STARTS, *name) or 0
        )
        for other in (
            other for other in others if os.path.basename(partition.folder.path) not in other.folders
        ):
            if (left := other.checkpointed(names.LOG_STARTS, *name) or 0) > start:
                message = (
                    f"This folder was moved from {other.path} without its log start offset, {left}."
                    f" A start serves the deleted offsets {start} to {left - 1} again."
                )
                yield Finding(Code.CHECKPOINT_LEFT_BEHIND, "warning", message, partition.folder.path)


def describe_first_check(log_dir: LogDir, partitions: Sequence[Partition], now_ms: int) -> Iterator[Finding]:
    retained = (partition for partition in partitions if partition.is_retained)
    due = [segment for partition in retained for segment in schedule(partition, now_ms).due_by(now_ms)]
    if size_bytes := sum(segment.size_bytes for segment in due):
        amount = f"{counted(len(due), 'segment')} ({format_size(size_bytes)})"
        message = f"The first retention check after a start deletes {amount}. `segments predict` lists them."
        yield Finding(Code.START_DELETES, "warning", message, log_dir.path)
