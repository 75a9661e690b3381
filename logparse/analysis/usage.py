"""Sorts every byte under a log dir into one class."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from logparse.analysis.causes import Diagnosis
from logparse.broker.model import Broker, Partition
from logparse.findings import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir, Segment
from logparse.logdir.tree import Status, add_sizes, unreadable

CLASSES = (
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
)
_USUAL_FILES = {"indexes": {".index", ".timeindex"}, "metadata": {".snapshot"}}
_OWN_FILES = {
    *(names.META_PROPERTIES, names.CLEAN_SHUTDOWN, names.LOCK, names.BOOTSTRAP, *names.CHECKPOINTS),
    *(names.LEADER_EPOCHS, names.PARTITION_METADATA),
}


class Tally:
    """Bytes by class. Apparent sizes count the holes in sparse files; allocated ones are what `du` shows."""

    def __init__(self) -> None:
        self.apparent = Counter[str]()
        self.allocated = Counter[str]()

    def add(self, kind: str, apparent: int, allocated: int) -> None:
        self.apparent[kind] += apparent
        self.allocated[kind] += allocated

    def add_files(self, kind: str, statuses: Iterable[Status]) -> None:
        self.add(kind, *add_sizes(statuses))

    def include(self, other: "Tally") -> None:
        self.apparent.update(other.apparent)
        self.allocated.update(other.allocated)


class Usage(NamedTuple):
    broker: Broker
    total: Tally
    topics: dict[str, Tally]
    folders: list[tuple[Partition, Tally]]


def measure(
    broker: Broker, diagnoses: dict[str, Diagnosis], other_roots: set[str], findings: list[Finding]
) -> Usage:
    """`diagnoses` are by path. Whatever lies under `other_roots` is counted there."""
    usage = Usage(broker, Tally(), defaultdict(Tally), [])
    for partition in broker.partitions:
        if partition.files.is_selected:
            tally = _measure_partition(partition, diagnoses.get(partition.path), findings)
            usage.folders.append((partition, tally))
            usage.topics[partition.topic].include(tally)
            usage.total.include(tally)
    for log_dir in broker.log_dirs:
        if log_dir.is_whole:
            _measure_root(log_dir, usage.total, other_roots, findings)
    return usage


def _measure_root(log_dir: LogDir, tally: Tally, other_roots: set[str], findings: list[Finding]) -> None:
    tree, path = log_dir.tree, log_dir.path
    for file in log_dir.files:
        tally.add_files(_class_of_file(file), tree.stat_all(path, [file], findings))
    counted = {partition.folder.path for partition in log_dir.partitions} | other_roots
    for folder in log_dir.folders:
        if f"{path}/{folder}" not in counted:
            files = tree.iter_files(f"{path}/{folder}", findings if folder != "lost+found" else [], counted)
            tally.add_files("indexes" if folder == names.REMOTE_CACHE else "foreign", files)


def _class_of_file(file: str) -> str:
    if parsed := names.parse_file_name(file):
        if parsed.state:
            return "deleted" if parsed.state == "deleted" else "cleaner-files"
        return {"log": "live", "snapshot": "metadata"}.get(parsed.kind, "indexes")
    return "metadata" if file.removesuffix(".tmp") in _OWN_FILES else "foreign"


def _measure_partition(partition: Partition, diagnosis: Diagnosis | None, findings: list[Finding]) -> Tally:
    tally, (tree, path, _) = Tally(), partition.files.folder
    if partition.files.focus:
        for file in partition.files.focus:
            tally.add_files(_class_of_file(file), tree.stat_all(path, [file], findings))
        return tally
    if not diagnosis:
        kind = "metadata" if partition.state == "live" else f"{partition.state}-dirs"
        tally.add_files(kind, tree.iter_files(path, findings))
        return tally
    try:
        listing = tree.listing(path)
    except OSError as error:
        findings += unreadable(path, error)
        return tally

    live = partition.live_segments
    kinds = dict.fromkeys(
        (segment.file for segment in _awaiting_compaction(diagnosis)), "awaiting-compaction"
    )
    kinds |= {segment.file: "held" for segment in diagnosis.held} | {
        segment.file: "due" for segment in diagnosis.due
    }
    for kind, run in groupby(live[:-1], key=lambda segment: kinds.get(segment.file, "live")):
        alike = list(run)
        tally.add(kind, sum(s.size_bytes for s in alike), sum(s.allocated_bytes for s in alike))
    for active in live[-1:]:
        for status in tree.stat_all(path, [active.file], findings):
            data = min(active.size_bytes, status.st_size)
            allocated = 512 * status.st_blocks
            used = min(allocated, -(-data // 4096) * 4096) if data < status.st_size else allocated
            tally.add(kinds.get(active.file, "live"), data, used)
            tally.add("preallocation", status.st_size - data, allocated - used)

    rest = set(listing.files).difference([segment.file for segment in live])
    for kind, suffixes in _USUAL_FILES.items():  # spares most names the regex
        usual = [file for file in rest if file[20:] in suffixes and file[:20].isdecimal()]
        tally.add(kind, *tree.weigh(path, usual, findings))
        rest.difference_update(usual)
    for file in rest:
        tally.add(_class_of_file(file), *tree.weigh(path, [file], findings))
    for folder in listing.folders:
        tally.add_files("foreign", tree.iter_files(f"{path}/{folder}", findings))
    return tally


def _awaiting_compaction(diagnosis: Diagnosis) -> list[Segment]:
    if not diagnosis.cleaning:
        return []
    first_dirty = diagnosis.cleaning.first_dirty_offset
    return [segment for segment in diagnosis.partition.live_segments[:-1] if segment.end_offset > first_dirty]
