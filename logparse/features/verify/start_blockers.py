"""Finds what stops a node when it loads its log dirs (LogManager.loadLogs)."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from logparse.advice.actions import AWAITS_REPAIR, UNFINISHED_REPAIR
from logparse.broker.model import Partition
from logparse.broker.volumes import is_on_own_volume
from logparse.features.verify.nodes import METADATA_FOLDER, Node
from logparse.features.verify.replicas import becomes_stray
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.logdir.volumes import find_volumes
from logparse.units import format_size

_NUMBERED_SUFFIXES = ".log", ".index", ".timeindex", ".txnindex", ".snapshot", ".cleaned", ".swap"
_CUT_SHORT = re.compile(r"(version: 0(\n(topic_id: .{1,21})?)?)?")


def find_foreign_directories(node: Node) -> Iterator[Finding]:
    """Only the folders in log.dirs are searched for partitions, so others may hold anything."""
    for log_dir in (log_dir for log_dir in node.started_dirs if log_dir.is_whole):
        for folder in sorted(log_dir.folders):
            if names.parse_partition_name(folder) or folder == names.REMOTE_CACHE:
                continue
            path = os.path.join(log_dir.path, folder)
            if folder == UNFINISHED_REPAIR or folder.endswith(AWAITS_REPAIR):
                message = "A repair has left this folder, so that no broker starts before it is finished."
                yield Finding(Code.UNFINISHED_REPAIR, "error", message, path)
            elif node.takes_partitions(log_dir):
                message = "This folder is not named like a partition, and a broker refuses it in a log dir."
                yield Finding(Code.FOREIGN_DIRECTORY, "error", message, path)
            elif not node.entry_for(log_dir) and not any(p.live_segments for p in log_dir.partitions):
                message = "This folder stops a broker if log.dirs names its parent. Give --broker-config."
                yield Finding(Code.START_UNCERTAIN, "warning", message, path)


def find_foreign_files(partition: Partition, present: set[str]) -> Iterator[Finding]:
    odd = (file for file in present if not file.partition(".")[0].isdecimal())
    suffixes = _NUMBERED_SUFFIXES if partition.release.parses_all_segment_file_names else ".log"
    for file in sorted(file for file in odd if file.endswith(suffixes)):
        message = "This file has the suffix of a segment's file, but its name does not begin with an offset."
        yield Finding(Code.FOREIGN_FILE, "error", message, f"{partition.path}/{file}")


def find_full_volumes(node: Node) -> Iterator[Finding]:
    """A start writes indexes, snapshots and checkpoints before retention can free anything."""
    own = (d for d in node.started_dirs if d.is_whole and is_on_own_volume(node.broker, d))
    for space in find_volumes(own):
        if space.has_no_room:
            message = (
                f"This volume has only {format_size(space.free_bytes)} free, and a start has to write files."
            )
            yield Finding(Code.VOLUME_FULL, "warning", message, space.log_dirs[0])


def find_duplicates(node: Node) -> Iterator[Finding]:
    places: defaultdict[tuple[str, int, str], list[Partition]] = defaultdict(list)
    log_dirs = {log_dir.path: log_dir for log_dir in node.log_dirs}
    for partition in (partition for partition in node.partitions if partition.is_selected):
        if partition.state in ("live", "future") and node.loads(log_dirs[partition.log_dir], partition):
            places[partition.topic, partition.partition, partition.state].append(partition)
    for copies in (copies for copies in places.values() if len(copies) > 1):
        loaded = [copy for copy in copies if _is_still_there(copy) and not becomes_stray(node, copy)]
        for other in (other for other in loaded[1:] if other.path != loaded[0].path):
            ends = f"{other.log_end_offset} here, and at {loaded[0].log_end_offset} there"
            message = f"This partition is also in {loaded[0].log_dir}. The log ends at {ends}."
            yield Finding(Code.DUPLICATE_PARTITION, "error", message, other.path)


def _is_still_there(partition: Partition) -> bool:
    """A live broker may have moved it from one log dir to the other while they were read."""
    return partition.evidence.folder.source.exists(partition.path)


def judge_checkpoints(node: Node, known: Sequence[Finding]) -> Iterator[Finding]:
    """A file that cannot be parsed takes its log dir offline, and some log dirs take the broker with them.

    Yields the blockers among `known`, `log-dir-offline` and `start-uncertain`.
    """
    log_dirs = node.started_dirs
    bad = [finding for finding in known if finding.code == Code.BAD_CHECKPOINT]
    failed: dict[str, list[Finding]] = {}
    for log_dir in log_dirs:
        if causes := [finding for finding in bad if _is_read(node, log_dir, finding.file or "")]:
            failed[log_dir.path] = causes
    metadata_dir = node.metadata_log.log_dir if node.metadata_log else None
    has_other_dir = any(entry.holds_partitions and not entry.log_dir for entry in node.configured_dirs)
    survives = has_other_dir or any(d.path not in failed and node.takes_partitions(d) for d in log_dirs)
    # A KRaft node whose metadata log is not here has at least one more log dir.
    has_all_dirs = metadata_dir is not None or not node.is_kraft or node.knows_its_dirs
    is_fatal = metadata_dir in failed or (has_all_dirs and not survives)
    for log_dir in log_dirs:
        for cause in failed.get(log_dir.path, ()):
            is_identity = cause.file == f"{log_dir.path}/{names.META_PROPERTIES}"
            if not node.is_kraft and (is_identity or not node.broker.release.takes_failed_log_dirs_offline):
                message = "Whether this stops a ZooKeeper broker depends on its release and its settings."
                yield Finding(Code.START_UNCERTAIN, "warning", message, cause.file)
            elif is_fatal or _throws_past_the_handler(log_dir, cause.file or ""):
                yield cause
            else:
                name = os.path.relpath(cause.file or "", log_dir.path)
                message = f"{name} is damaged, so the broker takes this log dir and its partitions offline."
                yield Finding(Code.LOG_DIR_OFFLINE, "error", message, log_dir.path)


def _is_read(node: Node, log_dir: LogDir, file: str) -> bool:
    folder, name = os.path.split(file)
    if folder == f"{log_dir.path}/{METADATA_FOLDER}":
        return node.is_kraft
    if name != names.META_PROPERTIES and not node.takes_partitions(log_dir):
        return False
    if folder != log_dir.path:
        return os.path.dirname(folder) == log_dir.path
    if name == names.CLEANER_OFFSETS:
        return node.broker.config.has_cleaner
    if name == names.HIGH_WATERMARKS and log_dir.is_whole:
        return any(p.state == "live" and p.topic != names.METADATA_TOPIC for p in log_dir.partitions)
    return True


def _throws_past_the_handler(log_dir: LogDir, file: str) -> bool:
    """Whether reading it ends in something other than an IOException, which is fatal in any log dir."""
    try:
        text = log_dir.folder.read_text(os.path.relpath(file, log_dir.path))
    except OSError:
        return False
    if file.endswith(names.META_PROPERTIES):  # it passes for version 0, and then lacks a node id
        return not re.search(r"(?m)^[ \t]*version[ \t]*[=:]", text)
    # A line that is not there, or an id that is none (PartitionMetadataReadBuffer).
    return file.endswith(names.PARTITION_METADATA) and bool(_CUT_SHORT.fullmatch(text))
