"""Whether a folder is a replica that its broker serves. Retention never touches any other folder."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from logparse.broker.clock import STALE_AFTER_MS, last_checkpoint_ms
from logparse.broker.configured_dirs import match_configured_dirs
from logparse.broker.model import Broker, Partition
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.model import LogDir, PartitionDir
from logparse.logdir.names import HIGH_WATERMARKS, METADATA_TOPIC
from logparse.system_topics.assignments import NO_LEADER, Assignment
from logparse.system_topics.metadata import Image
from logparse.units import format_duration

if TYPE_CHECKING:
    from logparse.config.broker_file import BrokerFile
    from logparse.config.topic_file import TopicFile

_NEVER_DELETED = "Retention never deletes from this folder."


def is_in_metadata(files: PartitionDir, image: Image | None) -> bool:
    current_id = image.topic_ids.get(files.topic) if image and not image.is_abandoned else None
    return current_id is not None and files.topic_id in (current_id, None)


def find_assignment(
    files: PartitionDir, image: Image | None, topic_file: "TopicFile | None"
) -> Assignment | None:
    """From the metadata log or, for a topic that it does not have, from --topic-config."""
    if image and is_in_metadata(files, image):
        return image.assignment(files.topic, files.partition)
    listed = topic_file.assignments.get((files.topic, files.partition)) if topic_file else None
    if not listed or (image and image.is_authoritative):
        return None
    leader = NO_LEADER if listed.leader is None else listed.leader
    return Assignment(listed.replicas, leader, listed.isr, adding=listed.adding, observers=listed.observers)


def doubt_about_topic_id(
    files: PartitionDir, image: Image | None, topic_file: "TopicFile | None"
) -> Finding | None:
    """A ZooKeeper broker keeps the folder of an earlier topic in place, and from 3.0 on does not serve it."""
    listed_id = topic_file.ids.get(files.topic) if topic_file else None
    if not listed_id or files.topic_id in (None, listed_id) or (image and image.is_authoritative):
        return None
    message = (
        f"Topic {files.topic} has id {listed_id} in --topic-config, but {files.topic_id} on disk."
        " A broker may refuse to serve such a partition."
    )
    return Finding(Code.TOPIC_ID_DIFFERS, "warning", message, files.folder.path)


def why_orphaned(
    log_dir: LogDir, files: PartitionDir, image: Image | None, assignment: Assignment | None
) -> Finding | None:
    """A finding if this is an earlier topic's folder, or a partition that only other brokers hold."""
    if files.state != "live" or files.topic == METADATA_TOPIC or files.partition < 0:
        return None
    is_certain, path = image is not None and image.is_authoritative, files.folder.path
    if image and is_certain and not is_in_metadata(files, image):
        current_id = image.topic_ids.get(files.topic)
        fact = (
            f"now has id {current_id}, not {files.topic_id}" if current_id else "is not in the metadata log"
        )
        return Finding(Code.UNKNOWN_TOPIC, "warning", f"Topic {files.topic} {fact}. {_NEVER_DELETED}", path)
    node_id = log_dir.identity.node_id
    if node_id is None:
        return None
    # A saved description may be out of date. Only a replica has its high watermark checkpointed.
    has_watermark = log_dir.checkpointed(HIGH_WATERMARKS, files.topic, files.partition) is not None
    if assignment and node_id not in assignment.replicas and (is_certain or not has_watermark):
        brokers = ", ".join(map(str, assignment.replicas))
        message = f"This partition is assigned to brokers {brokers}, and not to {node_id}. {_NEVER_DELETED}"
        return Finding(Code.NOT_A_REPLICA, "warning", message, path)
    return None


def _is_left_out_of_checkpoint(
    log_dir: LogDir, files: PartitionDir | Partition, assignment: Assignment | None
) -> bool:
    """With no assignment to go by, a folder that the checkpoint has long left out may be an orphan."""
    checkpoint = log_dir.checkpoints.get(HIGH_WATERMARKS)
    if assignment or not checkpoint or not checkpoint.offsets or files.topic == METADATA_TOPIC:
        return False
    if (files.topic, files.partition) in checkpoint.offsets:
        return False
    written = [segment.mtime_ms for segment in files.live_segments if segment.size_bytes]
    return bool(written) and max(written) <= checkpoint.mtime_ms - STALE_AFTER_MS


def doubt_about_replica(
    log_dir: LogDir, files: PartitionDir, assignment: Assignment | None
) -> Finding | None:
    if not _is_left_out_of_checkpoint(log_dir, files, assignment):
        return None
    message = (
        "The broker does not checkpoint this partition's high watermark, so it may no longer be a replica."
        " If it is not, retention never deletes from this folder."
    )
    return Finding(Code.MAY_BE_ORPHAN, "warning", message, files.folder.path)


def find_unloaded(log_dirs: Sequence[LogDir], config_file: "BrokerFile | None") -> set[str]:
    """The paths of the log dirs that log.dirs leaves out. It is empty unless the paths can be matched."""
    configured = match_configured_dirs(config_file, log_dirs, missing=())
    if not configured or any(entry.holds_partitions and entry.log_dir is None for entry in configured):
        return set()
    return {log_dir.path for log_dir in log_dirs} - {
        entry.log_dir.path for entry in configured if entry.log_dir
    }


def silent_for_ms(log_dirs: Sequence[LogDir], log_dir: LogDir) -> int:
    """How long the broker went on writing checkpoints elsewhere after its last one in this log dir."""
    newest_ms = last_checkpoint_ms(log_dirs) or 0
    return newest_ms - (last_checkpoint_ms([log_dir]) or newest_ms)


def why_maybe_unserved(broker: Broker, partition: Partition) -> str | None:
    """For a folder that passes for a replica, a sentence that says why its broker may not serve it."""
    log_dir = broker.log_dir_of(partition)
    if silent_for_ms(broker.log_dirs, log_dir) > STALE_AFTER_MS:
        return "The broker has stopped writing to this log dir."
    if _is_left_out_of_checkpoint(log_dir, partition, partition.assignment):
        return "The broker does not checkpoint this partition's high watermark."
    return None


def describe_unloaded(
    log_dirs: Sequence[LogDir], unloaded: set[str], config_file: "BrokerFile | None"
) -> Iterator[Finding]:
    """Names each log dir that the broker does not load, or may not."""
    with_data = [d for d in log_dirs if any(p.topic != METADATA_TOPIC for p in d.partitions)]
    is_surplus = config_file is not None and 0 < len(config_file.log_dirs) < len(with_data) and not unloaded
    for log_dir in with_data:
        silence_ms = silent_for_ms(log_dirs, log_dir)
        if log_dir.path in unloaded:
            message = f"This log dir is not in log.dirs, so the broker does not load it. {_NEVER_DELETED}"
        elif silence_ms > STALE_AFTER_MS:
            message = (
                f"The broker wrote to its other log dirs for {format_duration(silence_ms)} after it last"
                " wrote here. If this log dir is offline or unused, retention never deletes from it."
            )
        elif is_surplus:
            message = (
                "More log dirs were found than log.dirs names, and their paths do not show which are in use."
                " Retention never deletes from one that the broker does not load."
            )
        else:
            continue
        yield Finding(Code.UNUSED_LOG_DIR, "warning", message, log_dir.path)
