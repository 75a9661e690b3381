"""What a start does with one partition's folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from logparse.broker.model import Partition
from logparse.features.verify import start_blockers
from logparse.features.verify.leftovers import find_leftovers
from logparse.features.verify.nodes import Node
from logparse.features.verify.partition_files import is_fatal_txn_index
from logparse.features.verify.recovery import Load, Loading
from logparse.features.verify.start_effects import describe_removals, describe_truncation
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.system_topics.metadata import snapshot_files

_FAULTS = Code.BAD_INDEX, Code.BAD_TXN_INDEX, Code.BAD_PRODUCER_SNAPSHOT


@dataclass(frozen=True)
class PartitionStart:
    """The outcome of loading one partition."""

    partition: Partition
    leftovers: list[str]
    load: Load
    findings: list[Finding]
    obstacles: list[Finding]
    """Blockers and doubts."""


def start_partition(
    node: Node,
    log_dir: LogDir,
    partition: Partition,
    present: set[str],
    unusual: set[str],
    found: Sequence[Finding],
) -> PartitionStart:
    """`present` are the names of its files, and `found` is what is wrong with them."""
    leftovers = find_leftovers(partition, present, unusual)
    kept = present.difference(leftovers) if leftovers else present
    faults = {os.path.basename(finding.file or ""): finding for finding in found if finding.code in _FAULTS}
    loading = Loading(log_dir, partition, kept, set(faults))
    load = loading.run(least_end=_snapshot_end(partition, present))

    findings = list(describe_removals(partition, leftovers))
    findings += (describe_truncation(truncation, load.log_end_offset) for truncation in load.truncations)
    if load.kept_tail:
        findings.append(load.kept_tail)
    obstacles = list(_obstacles_in_this_release(partition, found, load.obstacle))
    if log_dir.was_used_by_broker or node.entry_for(log_dir):
        obstacles += start_blockers.find_foreign_files(partition, unusual)
        obstacles += (
            finding
            for file, finding in faults.items()
            if file in kept and is_fatal_txn_index(partition.evidence.folder, file, kept)
        )
        findings += _check_topic_id(node, partition, present)
    return PartitionStart(partition, leftovers, load, findings, obstacles)


def _snapshot_end(partition: Partition, present: set[str]) -> int:
    """A metadata log that ends below its newest snapshot is discarded."""
    if partition.topic != names.METADATA_TOPIC or _has_grown(partition, present):
        return 0
    return max((end_offset for end_offset, _ in snapshot_files(partition.evidence.folder)), default=0)


def _has_grown(log: Partition, present: set[str]) -> bool:
    """If it has, a running node may have taken a snapshot beyond what was read."""
    if not log.live_segments:
        return False
    last = log.live_segments[-1]
    has_rolled = any(file.endswith(".log") and file > last.file for file in present)
    is_touched = log.has_file_times and log.evidence.folder.mtime_ms(last.file) != last.mtime_ms
    return has_rolled or is_touched


def _obstacles_in_this_release(
    partition: Partition, found: Sequence[Finding], obstacle: Finding | None
) -> Iterator[Finding]:
    """An old release does not load a log as `Loading` does, so its outcome is only a doubt."""
    release = partition.release
    if obstacle and not release.loads_damaged_segments_as_today:
        message = f"{obstacle.message} A release before Kafka 0.10 may start in spite of that."
        yield Finding(Code.START_UNCERTAIN, "warning", message, obstacle.file)
    elif obstacle:
        yield obstacle
    if not release.checks_every_index_at_start:
        return
    fate = "refuse to start"
    if release.rebuilds_damaged_indexes:
        fate = "rebuild this one, and truncate its log at any damage"
    for finding in found:
        if finding.code in (Code.BAD_INDEX, Code.BAD_TIME_INDEX):
            message = f"This release checks each index when it starts, and may {fate}."
            yield Finding(Code.START_UNCERTAIN, "warning", message, finding.file)


def _check_topic_id(node: Node, partition: Partition, present: set[str]) -> Iterator[Finding]:
    """A new partition gets the file just before its first write."""
    if names.PARTITION_METADATA in present or not partition.is_retained or not partition.size_bytes:
        return
    if node.is_kraft and partition.release.sets_aside_folders_without_topic_id:
        message = (
            "This file is missing, so a start renames the folder to -stray and begins the replica empty."
        )
        yield Finding(Code.MISSING_TOPIC_ID, "error", message, f"{partition.path}/{names.PARTITION_METADATA}")
