"""Is anything damaged? Will the broker start, and what would starting destroy?"""

from collections.abc import Iterator
from typing import NamedTuple

from logparse.analysis.retention import schedule
from logparse.broker.model import Broker, Inspection, Partition
from logparse.checks.blockers import check_snapshots, find_blockers, is_brokers
from logparse.checks.files import check_files
from logparse.checks.recovery import Truncation, find_leftovers, find_truncations
from logparse.findings import Finding, worst_first
from logparse.logdir import names
from logparse.logdir.model import Folder, LogDir
from logparse.logdir.tree import unreadable
from logparse.units import counted, format_size


class Verification(NamedTuple):
    will_start: bool | None
    """None if nothing in the way was found, but no whole log dir could be read."""
    blockers: list[Finding]
    truncations: list[Truncation]
    removals: list[tuple[Partition, list[str]]]
    """Leftover files that a start removes."""
    findings: list[Finding]
    """All of them, worst first."""


def verify(inspection: Inspection) -> Verification:
    """`inspection` must be deep, with its indexes checked."""
    result = Verification(None, [], [], [], list(inspection.findings))
    for broker in inspection.brokers:
        for log_dir in broker.log_dirs:
            partitions = [p for p in broker.partitions if p.log_dir == log_dir.path and p.files.is_selected]
            for partition in partitions:
                _verify_partition(result, log_dir, partition)
            result.findings.extend(_check_log_dir(inspection, broker, log_dir, partitions))
        others = [other for other in inspection.brokers if other is not broker]
        result.blockers.extend(find_blockers(broker, others, inspection.findings))

    log_dirs = [log_dir for broker in inspection.brokers for log_dir in broker.log_dirs]
    is_whole = all(log_dir.is_whole for log_dir in log_dirs)
    is_blind = any(f.code in ("unreadable", "bad-archive", "archive-over-limit") for f in result.findings)
    will_start = False if result.blockers else True if is_whole and not is_blind else None
    return result._replace(will_start=will_start, findings=worst_first([*result.blockers, *result.findings]))


def _verify_partition(result: Verification, log_dir: LogDir, partition: Partition) -> None:
    folder, focus = partition.files.folder, partition.files.focus
    try:
        present = set(folder.tree.listing(folder.path).files)
    except OSError as error:
        result.findings.extend(unreadable(folder.path, error))
        return
    result.findings.extend(check_files(log_dir, partition, present))
    if partition.topic == names.METADATA_TOPIC or focus:
        named = [file for file in focus if names.parse_snapshot_name(file)]
        result.findings.extend(check_snapshots(folder, named if focus else None))
    if focus:
        return
    for truncation in find_truncations(log_dir, partition, present):
        result.truncations.append(truncation)
        result.findings.append(_describe_truncation(truncation))
    if leftovers := find_leftovers(partition, present):
        result.removals.append((partition, leftovers))
        logs = sum(".log" in file for file in leftovers)
        message = (
            f"a start removes {counted(len(leftovers), 'leftover file')}, {counted(logs, 'log')} among them"
        )
        result.findings.append(Finding("start-removes", "info", message, partition.path))
    if partition.state == "delete":
        result.findings.append(
            Finding(
                "start-removes", "info", "the broker removes this folder soon after it starts", partition.path
            )
        )


def _describe_truncation(truncation: Truncation) -> Finding:
    partition, segment, position, offset, end_offset, removed = truncation
    is_only_a_tail = end_offset <= offset and not removed
    later = f", and removes {counted(len(removed), 'later segment')}" if removed else ""
    lost = "no whole batch" if is_only_a_tail else f"offsets {offset} to {end_offset - 1}"
    message = f"a start cuts it at byte {position}{later}: {format_size(truncation.size_bytes)}, {lost}"
    return Finding(
        "start-truncates",
        "info" if is_only_a_tail else "error",
        message,
        f"{partition.path}/{segment.file}",
        position,
    )


def _check_log_dir(
    inspection: Inspection, broker: Broker, log_dir: LogDir, partitions: list[Partition]
) -> Iterator[Finding]:
    if names.BOOTSTRAP in (log_dir.files if log_dir.is_whole else log_dir.focus):
        yield from check_snapshots(Folder(log_dir.tree, log_dir.path, inspection.limits), [names.BOOTSTRAP])
    if not is_brokers(log_dir):
        return
    for partition in partitions:
        flushed = log_dir.checkpointed(names.RECOVERY_POINTS, partition.topic, partition.partition) or 0
        if partition.state == "live" and partition.segments and flushed > partition.log_end_offset:
            message = f"offsets below {flushed} were flushed, but the log ends at {partition.log_end_offset}"
            yield Finding("checkpoint-ahead", "warning", message, partition.path)
    if not log_dir.is_whole:
        return
    if not log_dir.was_stopped_cleanly:
        message = "has no clean-shutdown marker: the broker is running, or it crashed"
        yield Finding("unclean-shutdown", "info", message, log_dir.path)
    if not broker.is_running:
        due = [
            s
            for p in partitions
            if p.is_retained
            for s in schedule(p, inspection.now_ms).due_by(inspection.now_ms)
        ]
        if size := sum(segment.size_bytes for segment in due):
            message = f"the first retention check after a start deletes {counted(len(due), 'segment')} ({format_size(size)})"
            yield Finding("start-deletes", "warning", message, log_dir.path)
