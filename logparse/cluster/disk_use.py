"""The one account of disk use: the class of every byte under a log dir, and when a volume is full."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from logparse.broker.model import Broker, Partition
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir, Sizes, Survey, map_reading
from logparse.logdir.volumes import Space

UsageClass = Literal[
    "live",
    "due",
    "held",
    "awaiting-compaction",
    "deleted",
    "delete-dirs",
    "stray-dirs",
    "future-dirs",
    "cleaner-files",
    "indexes",
    "preallocation",
    "metadata",
    "foreign",
]
CLASSES: tuple[UsageClass, ...] = get_args(UsageClass)
LEFTOVERS: tuple[UsageClass, ...] = "deleted", "delete-dirs", "stray-dirs"
SegmentClasses = Mapping[str, UsageClass]
"""By file, the segments of a partition that are more than just `live`."""

NEARLY_FULL = 0.9
"""From this share on, a volume needs attention, because rates vary and the cleaner needs room."""
FULL = 0.98
"""From this share on, a volume counts as full, however slowly it is written."""

_BLOCK_BYTES = 4096
_CLASSES_OF_KINDS: dict[names.FileKind, UsageClass] = {"log": "live", "snapshot": "metadata"}
_CLASSES_OF_FOLDERS: dict[names.PartitionState, UsageClass] = {
    "live": "metadata",  # only the metadata log is live, and is not under retention
    "delete": "delete-dirs",
    "future": "future-dirs",
    "stray": "stray-dirs",
}
_OWN_FILES = {
    *(names.META_PROPERTIES, names.CLEAN_SHUTDOWN, names.LOCK, names.BOOTSTRAP, *names.CHECKPOINTS),
    *(names.LEADER_EPOCHS, names.PARTITION_METADATA),
}


def is_nearly_full(space: Space) -> bool:
    return space.used_share >= NEARLY_FULL


def is_full(space: Space) -> bool:
    return space.used_share >= FULL


class Tally:
    """Bytes by class. Apparent sizes count the holes in sparse files; allocated ones are what `du` shows."""

    def __init__(self) -> None:
        self.apparent = Counter[UsageClass]()
        self.allocated = Counter[UsageClass]()

    @property
    def leftover_bytes(self) -> int:
        """Allocated."""
        return sum(self.allocated[kind] for kind in LEFTOVERS)

    def add(self, kind: UsageClass, apparent: int, allocated: int) -> None:
        self.apparent[kind] += apparent
        self.allocated[kind] += allocated

    def include(self, other: "Tally") -> None:
        self.apparent.update(other.apparent)
        self.allocated.update(other.allocated)


class Foreign(NamedTuple):
    path: str
    bytes: int
    allocated_bytes: int


@dataclass(frozen=True)
class Usage:
    """The bytes of one broker."""

    broker: Broker
    total: Tally
    topics: dict[str, Tally]
    folders: list[tuple[Partition, Tally]]
    log_dirs: Counter[str]
    """Allocated bytes, by path."""
    foreign: list[Foreign]
    """The files and folders that Kafka did not put there."""

    @classmethod
    def empty(cls, broker: Broker) -> "Usage":
        return cls(broker, Tally(), defaultdict(Tally), [], Counter(), [])

    @property
    def largest_topics(self) -> list[tuple[str, Tally]]:
        return sorted(self.topics.items(), key=lambda item: (-item[1].allocated.total(), item[0]))

    def include(self, log_dir: str, tally: Tally) -> None:
        self.total.include(tally)
        self.log_dirs[log_dir] += tally.allocated.total()

    def include_folder(self, partition: Partition, tally: Tally) -> None:
        self.folders.append((partition, tally))
        self.topics[partition.topic].include(tally)
        self.include(partition.log_dir, tally)

    def add(self, tally: Tally, kind: UsageClass, path: str, sizes: Sizes) -> None:
        tally.add(kind, *sizes)
        if kind == "foreign":
            self.foreign.append(Foreign(path, *sizes))


def measure(
    broker: Broker, classes: Mapping[str, SegmentClasses], other_roots: set[str], findings: list[Finding]
) -> Usage:
    """`classes` are by the partition's path. Whatever lies under `other_roots` is counted there."""

    usage = Usage.empty(broker)

    def survey_of(partition: Partition) -> tuple[Survey | None, list[Finding]]:
        found: list[Finding] = []
        is_needed = partition.is_retained and not partition.focus
        return partition.evidence.sizes(found).survey() if is_needed else None, found

    partitions = [partition for partition in broker.partitions if partition.is_selected]
    surveys = map_reading(broker.log_dirs, survey_of, partitions)
    for partition, (survey, found) in zip(partitions, surveys, strict=True):
        findings += found
        kinds = classes.get(partition.path, {})
        usage.include_folder(partition, _measure_partition(usage, partition, kinds, survey, findings))
    for log_dir in broker.log_dirs:
        if log_dir.is_whole:
            usage.include(log_dir.path, _measure_root(usage, log_dir, other_roots, findings))
    return usage


def measure_set_aside(broker: Broker) -> Usage:
    """The part of `measure` that needs no look at a live file: the leftovers, and any misnamed folders."""
    usage = Usage.empty(broker)
    for partition in (partition for partition in broker.partitions if partition.is_selected):
        if partition.state in ("delete", "stray") or partition.focus:
            usage.include_folder(partition, _measure_partition(usage, partition, {}, None, []))
        elif partition.is_retained and (files := partition.evidence.deleted_files):
            tally = Tally()
            tally.add("deleted", *partition.evidence.sizes([]).of_files(*files))
            usage.include_folder(partition, tally)
    return usage


def _measure_root(usage: Usage, log_dir: LogDir, other_roots: set[str], findings: list[Finding]) -> Tally:
    tally, sizes, path = Tally(), log_dir.sizes(findings), log_dir.path
    for file in sorted(log_dir.files):
        usage.add(tally, _class_of_file(file), f"{path}/{file}", sizes.of_files(file))
    counted = {partition.folder.path for partition in log_dir.partitions} | other_roots
    for name in sorted(log_dir.folders):
        if (folder := f"{path}/{name}") not in counted:
            # Only root may read lost+found, so failing to read it is no finding.
            total = (log_dir.sizes([]) if name == "lost+found" else sizes).of_tree(name, skip=counted)
            usage.add(tally, "indexes" if name == names.REMOTE_CACHE else "foreign", folder, total)
    return tally


def _class_of_file(file: str) -> UsageClass:
    if parsed := names.parse_file_name(file):
        if parsed.state:
            return "deleted" if parsed.state == "deleted" else "cleaner-files"
        return _CLASSES_OF_KINDS.get(parsed.kind, "indexes")
    return "metadata" if file.removesuffix(".tmp") in _OWN_FILES else "foreign"


def _measure_partition(
    usage: Usage,
    partition: Partition,
    kinds: SegmentClasses,
    survey: Survey | None,
    findings: list[Finding],
) -> Tally:
    tally, sizes, path = Tally(), partition.evidence.sizes(findings), partition.path
    if partition.focus:
        logs = partition.live_segments.files()
        for file in partition.focus:
            kind = kinds.get(file, "live") if file in logs else _class_of_file(file)
            tally.add(kind, *sizes.of_files(file))
        return tally
    if not partition.is_retained:
        kind = _CLASSES_OF_FOLDERS[partition.state]
        is_misnamed = partition.state == "stray" and not partition.is_stray  # such as a copy by hand
        usage.add(tally, "foreign" if is_misnamed else kind, path, sizes.of_tree())
        return tally
    if not survey:
        return tally

    live = partition.live_segments
    logs, data_sizes, allocations = live.files(), live.column("size_bytes"), live.column("allocated_bytes")
    start = 0
    for kind, run in groupby([kinds.get(log, "live") for log in logs[:-1]]):
        end = start + len(list(run))
        tally.add(kind, sum(data_sizes[start:end]), sum(allocations[start:end]))
        start = end
    for active in live[-1:]:
        apparent, allocated = sizes.of_files(active.file)
        data = min(active.size_bytes, apparent)
        used = min(allocated, math.ceil(data / _BLOCK_BYTES) * _BLOCK_BYTES) if data < apparent else allocated
        tally.add(kinds.get(active.file, "live"), data, used)
        tally.add("preallocation", apparent - data, allocated - used)

    tally.add("indexes", *survey.indexes)
    tally.add("metadata", *survey.snapshots)
    for file in sorted(set(survey.rest.files).difference(logs)):
        usage.add(tally, _class_of_file(file), f"{path}/{file}", sizes.of_files(file))
    for name in survey.rest.folders:
        usage.add(tally, "foreign", f"{path}/{name}", sizes.of_tree(name))
    return tally
