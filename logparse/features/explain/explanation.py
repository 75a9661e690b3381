"""What uses the disk, and why each partition's data is still there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from logparse.advice.model import Advice
from logparse.broker.model import Inspection, Partition
from logparse.broker.volumes import is_on_own_volume
from logparse.cluster.disk_use import SegmentClasses, Tally, Usage, UsageClass, measure
from logparse.cluster.model import Cluster, cluster_of
from logparse.features.explain.causes import CAUSES, Diagnosis
from logparse.features.explain.dense_indexes import describe_dense
from logparse.features.explain.warnings import find_warnings
from logparse.features.safety import leftovers
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.volumes import Space, find_volumes
from logparse.rules.rolling import Roll, next_roll

FEW_PARTITIONS = 3
"""Up to so many partitions are each explained in full."""


class Stray(NamedTuple):
    partition: Partition
    size_bytes: int
    allocated_bytes: int
    removal: Advice


class VolumeUsage(NamedTuple):
    space: Space
    elsewhere_bytes: int
    """What `df` counts and the log dirs do not: other files, and deleted ones that a process holds open."""


@dataclass(frozen=True)
class Explanation:
    """What uses the disk, and why."""

    total: Tally
    brokers: list[Usage]
    diagnoses: list[Diagnosis]
    """Worst first."""
    volumes: list[VolumeUsage]
    strays: list[Stray]
    findings: list[Finding]
    rolls: dict[str, Roll]
    """When the active segment rolls, by the partition's path. It is filled only for `FEW_PARTITIONS`."""


def explain(
    inspection: Inspection, clusters: list[Cluster], diagnoses: list[Diagnosis], disk_bytes: int | None = None
) -> Explanation:
    """`disk_bytes` is the size of each log dir's volume; by default the file system is asked."""
    result = Explanation(Tally(), [], sorted(diagnoses, key=_rank), [], [], [], {})
    roots = {log_dir.path for log_dir in inspection.log_dirs}
    for broker in inspection.brokers:
        paths = {log_dir.path for log_dir in broker.log_dirs}
        own = [diagnosis for diagnosis in diagnoses if diagnosis.partition.log_dir in paths]
        classes = {diagnosis.partition.path: _classes_of_segments(diagnosis) for diagnosis in own}
        usage = measure(broker, classes, roots, result.findings)
        result.total.include(usage.total)
        result.brokers.append(usage)
        _add_strays(result, usage, clusters)
        result.findings.extend(describe_dense(usage))
        warnings = find_warnings(broker, own, inspection.now_ms)
        result.findings.extend(replace(finding, broker_id=broker.id) for finding in warnings)
    result.volumes.extend(_iter_volumes(result.brokers, disk_bytes))
    if len(result.diagnoses) <= FEW_PARTITIONS:
        for diagnosis in result.diagnoses:
            if diagnosis.cause != "empty" and (partition := diagnosis.partition).is_end_known:
                result.rolls[partition.path] = next_roll(partition, partition.live_segments[-1])
    return result


def _classes_of_segments(diagnosis: Diagnosis) -> SegmentClasses:
    kinds: dict[str, UsageClass] = {}
    if cleaning := diagnosis.cleaning:
        closed = diagnosis.partition.live_segments[:-1]
        ends = zip(closed.files(), closed.column("end_offset"), strict=True)
        kinds = {file: "awaiting-compaction" for file, end in ends if end > cleaning.first_dirty_offset}
    kinds.update((segment.file, "held") for segment in diagnosis.held)
    kinds.update((segment.file, "due") for segment in diagnosis.due)
    return kinds


def _add_strays(result: Explanation, usage: Usage, clusters: list[Cluster]) -> None:
    for partition, tally in usage.folders:
        if not partition.is_stray:
            continue
        removal = leftovers.remove_folder(cluster_of(clusters, partition), usage.broker, partition)
        result.strays.append(Stray(partition, tally.apparent.total(), tally.allocated.total(), removal))
        if doubt := leftovers.why_needed(removal):
            result.findings.append(Finding(Code.STRAY_MAY_BE_NEEDED, "warning", doubt, partition.path))


def _rank(diagnosis: Diagnosis) -> tuple[int, int, int]:
    """Trouble first. Where there is none, what matters is size."""
    trouble = CAUSES.index(diagnosis.cause) if diagnosis.blocker or diagnosis.overdue else len(CAUSES)
    return -diagnosis.held_bytes, trouble, -diagnosis.partition.size_bytes


def _iter_volumes(usages: list[Usage], disk_bytes: int | None) -> Iterator[VolumeUsage]:
    """Part of a log dir cannot be held against its volume, and a copy's is not the broker's."""
    sizes = {path: size for usage in usages for path, size in usage.log_dirs.items()}
    if disk_bytes is not None:
        for path in (d.path for usage in usages for d in usage.broker.log_dirs if d.is_whole):
            yield VolumeUsage(Space([path], sizes[path], max(0, disk_bytes - sizes[path])), 0)
        return
    own = (d for usage in usages for d in usage.broker.log_dirs if is_on_own_volume(usage.broker, d))
    for space in find_volumes(log_dir for log_dir in own if log_dir.is_whole):
        yield VolumeUsage(space, max(0, space.used_bytes - sum(sizes[path] for path in space.log_dirs)))
