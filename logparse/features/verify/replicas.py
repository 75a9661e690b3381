"""Compares a node's folders with the replicas that the metadata assigns to it (LogManager.isStrayReplica)."""

from collections.abc import Iterator
from dataclasses import dataclass

from logparse.broker.model import Partition
from logparse.features.verify.nodes import Node
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.logdir import names
from logparse.units import counted, format_size


@dataclass(frozen=True)
class SetAside:
    """A folder whose records a start takes offline."""

    partition: Partition
    is_certain: bool
    """False if the node has no metadata log, so that what the controllers know decides."""


def becomes_stray(node: Node, partition: Partition) -> bool:
    image = node.image
    if not image or partition.topic == names.METADATA_TOPIC:
        return False
    assignment = image.assignment(partition.topic, partition.partition)
    if not assignment or partition.topic_id != image.topic_ids.get(partition.topic):
        return True
    return node.broker.id is not None and node.broker.id not in assignment.replicas


def absent_replicas(node: Node) -> list[tuple[str, int]]:
    """The partitions that the metadata assigns to this node, and that have no folder in its log dirs."""
    image = node.image
    if not image:
        return []
    folders = {folder for log_dir in node.started_dirs for folder in log_dir.folders}
    return [
        (topic, number)
        for topic in image.topic_ids
        for number in range(image.partition_count(topic))
        if f"{topic}-{number}" not in folders
        and (assignment := image.assignment(topic, number))
        and node.broker.id in assignment.replicas
    ]


def _folders_with_data(node: Node) -> list[Partition]:
    searched = {log_dir.path for log_dir in node.started_dirs if node.takes_partitions(log_dir)}
    return [
        partition
        for partition in node.partitions
        if partition.is_retained and partition.is_selected and partition.size_bytes
        if partition.log_dir in searched
    ]


def find_set_aside(node: Node) -> list[SetAside]:
    if not node.is_kraft:
        return []
    folders = _folders_with_data(node)
    if not node.image or node.begins_a_new_cluster:
        has_no_metadata = node.knows_its_dirs and not node.has_metadata_records
        return [SetAside(partition, is_certain=False) for partition in folders if has_no_metadata]
    return [SetAside(partition, is_certain=True) for partition in folders if _is_set_aside(node, partition)]


def _is_set_aside(node: Node, partition: Partition) -> bool:
    if partition.topic_id is not None:
        return becomes_stray(node, partition)
    # A damaged partition.metadata takes the log dir offline instead.
    is_missing = partition.evidence.folder.mtime_ms(names.PARTITION_METADATA) is None
    return is_missing and partition.release.sets_aside_folders_without_topic_id


def check_replicas(node: Node, set_aside: list[SetAside]) -> Iterator[Finding]:
    """Says what goes offline, and whether that cannot be known because there is no metadata log."""
    first = (node.started_dirs or node.log_dirs)[0]
    is_whole = all(log_dir.is_whole for log_dir in node.log_dirs)
    if set_aside:
        is_everything = is_whole and len(set_aside) == len(_folders_with_data(node))
        yield _describe(node, set_aside, "error" if is_everything else "warning", first.path)
    has_data = any(partition.topic != names.METADATA_TOPIC for partition in node.partitions)
    if not (node.is_kraft and has_data and is_whole) or node.has_metadata_records:
        return
    if node.knows_its_dirs:
        message = "The node has partitions but no metadata records, so its start depends on the controllers."
    else:
        message = (
            "No metadata records are here. Give the node's other log dirs too, and its metadata.log.dir. If "
            "the cluster's metadata is lost, a start sets every partition aside as -stray."
        )
    yield Finding(Code.START_UNCERTAIN, "warning", message, first.path)


def _describe(node: Node, set_aside: list[SetAside], severity: Severity, path: str) -> Finding:
    partitions = [item.partition for item in set_aside]
    size = format_size(sum(partition.size_bytes for partition in partitions))
    folders = f"{counted(len(partitions), 'folder')} ({size}), such as {partitions[0].name},"
    if node.broker.release.sets_aside_folders_without_topic_id:
        effect = f"renames {folders} to -stray, and those records go offline"
    else:
        effect = f"may delete {folders} or rename them to -stray"
    if set_aside[0].is_certain:
        cause = "The metadata does not assign those topic ids to this broker."
        message = f"A start {effect}. {cause}"
    elif node.begins_a_new_cluster:
        message = f"The only controller has no metadata records, so it knows no topic. A start {effect}."
    else:
        message = (
            f"The node has no metadata records. Unless other controllers know these topics, a start {effect}."
        )
    return Finding(Code.START_SETS_ASIDE, severity, message, path)
