"""Advice that removes what a broker has set aside: .deleted files, and -delete and -stray folders."""

from collections.abc import Iterator

from logparse.advice import actions, guards
from logparse.advice.model import Advice, Loss, Precondition
from logparse.broker.model import Broker, Partition
from logparse.broker.placement import why_maybe_unserved
from logparse.cluster.model import Cluster
from logparse.features.safety.guarding import same_topic, still_stopped, unchanged
from logparse.features.safety.preconditions import broker_is_stopped
from logparse.features.safety.records import describe_offsets, describe_unseen_replicas
from logparse.logdir.evidence import BatchMark
from logparse.system_topics.assignments import NO_LEADER
from logparse.units import counted

_NOT_NEEDED = "the cluster does not need this copy"


def remove_deleted_files(broker: Broker, partition: Partition) -> Advice:
    logs = [segment for segment in partition.segments if segment.state == "deleted"]
    summary = (
        f"It removes the files of {counted(len(logs), 'segment')} that the broker has already deleted, as its"
        " next start would. After that, `segments dump --include-deleted` cannot rescue them."
    )
    # The cleaner leaves such files too, and those lie within the log.
    start = partition.log_start_offset
    if gone := [segment for segment in logs if segment.base_offset < start and segment.size_bytes]:
        offsets = range(gone[0].base_offset, min(start, max(segment.end_offset for segment in gone)))
        loss = Loss(f"{summary} They hold {describe_offsets(offsets)}.", offsets)
    else:
        loss = Loss(summary)
    tests = still_stopped(broker.log_dir_of(partition)), unchanged(partition, "*.deleted")
    action = actions.RemoveDeletedFiles(partition.path, guards=tests)
    return Advice(action, (broker_is_stopped(broker), _is_reachable(partition)), loss)


def remove_folder(cluster: Cluster, broker: Broker, folder: Partition) -> Advice:
    """For a -delete or -stray folder. The broker removes the first kind itself, and never the second."""
    held = _offsets_in(folder)
    is_replica = _is_of_current_topic(cluster, folder)
    doubt: str | None
    if _is_partly_read(folder):
        doubt, fate = f"Some files in this copy of {folder.name} could not be read.", ""
    elif not any(segment.size_bytes for segment in folder.segments):
        doubt, fate = None, ""
    elif is_replica:
        doubt, fate = _doubt_about_other_copies(cluster, broker, folder), _fate_of_replica(cluster, folder)
    elif folder.state == "delete" or _topic_was_deleted(cluster, folder):
        doubt, fate = (
            None,
            " The topic was deleted or moved away, and this may be the last copy of its records.",
        )
    else:
        doubt, fate = _doubt_about_topic(cluster, folder), ""
    check = actions.DescribeReplicas(folder.topic)
    preconditions = [Precondition(_NOT_NEEDED, doubt, check), _is_reachable(folder)]
    tests: list[guards.Guard] = [unchanged(folder, "*")]
    if folder.state == "delete":
        preconditions.append(broker_is_stopped(broker))
        tests.insert(0, still_stopped(broker.log_dir_of(folder)))
    if is_replica and held:
        tests += _still_held_elsewhere(cluster, broker, folder)
    summary = f"It removes this copy of {describe_offsets(held)} of {folder.name}, for ever.{fate}"
    unseen = tuple(_unseen_replicas(cluster, folder)) if is_replica else ()
    action = actions.RemoveFolder(folder.path, folder.evidence.link_target, guards=tuple(tests))
    return Advice(action, tuple(preconditions), Loss(summary, held), unseen)


def why_needed(removal: Advice) -> str | None:
    """If the cluster may still need the folder, a sentence that says why."""
    return next((unmet.doubt for unmet in removal.unmet if unmet.statement == _NOT_NEEDED), None)


def _offsets_in(folder: Partition) -> range:
    """All that `rm -r` takes: also what lies below the log start, or in .deleted and .swap files."""
    filled = [segment for segment in folder.segments if segment.size_bytes]
    return range(filled[0].base_offset, max(segment.end_offset for segment in filled)) if filled else range(0)


def _is_partly_read(folder: Partition) -> bool:
    """A folder that could not be listed looks empty."""
    if any(segment.age_source == "unknown" and not segment.size_bytes for segment in folder.segments):
        return True
    return folder.is_partly_read


def _in_sync_copies(cluster: Cluster, folder: Partition) -> list[Partition]:
    """A replica that is out of sync drops whatever the leader lacks as soon as it catches up."""
    return [
        copy
        for broker, copy in cluster.copies_of(folder)
        if not copy.is_out_of_sync and not why_maybe_unserved(broker, copy)
    ]


def _is_reachable(partition: Partition) -> Precondition:
    doubt = (
        None if partition.evidence.is_local else "The files were read from a copy that no shell can reach."
    )
    return Precondition("the files are on this machine", doubt)


def _is_of_current_topic(cluster: Cluster, folder: Partition) -> bool:
    """By its id, because a topic can be deleted and made again under the same name."""
    if cluster.metadata is None or folder.topic_id is None:
        return False
    return folder.topic_id in cluster.metadata.topic_names


def _topic_was_deleted(cluster: Cluster, folder: Partition) -> bool:
    return folder.topic_id is not None and folder.topic_id in cluster.removed_topic_ids


def _doubt_about_topic(cluster: Cluster, folder: Partition) -> str:
    """A start sets aside every folder whose id the metadata lacks (LogManager.isStrayReplica)."""
    if folder.topic_id is None:
        cause = "The folder has no topic id, and a start sets a folder aside for that alone"
    elif cluster.metadata is None:
        cause = "No complete metadata log was read"
    else:
        cause = (
            "The metadata log does not show that this topic was deleted. A start also sets folders aside"
            " after the metadata has been lost or formatted again"
        )
    return f"{cause}, so this may be the only copy of {folder.name}."


def _doubt_about_other_copies(cluster: Cluster, broker: Broker, folder: Partition) -> str | None:
    """The partition still exists, so its replicas must have what this folder has."""
    assignment, only_copy = folder.assignment, f"so this may be the only copy of some of {folder.name}."
    copies = _in_sync_copies(cluster, folder)
    if any(_continues(copy, folder) for copy in copies):
        return None
    if copies:
        return f"The live replica does not hold the records of this folder, {only_copy}"
    if assignment is None or assignment.leader == NO_LEADER:
        return f"The partition has no leader, {only_copy}"
    if set(assignment.isr) <= {broker.id}:
        return f"No other broker has a replica that is in sync, {only_copy}"
    return None


def _still_held_elsewhere(cluster: Cluster, broker: Broker, folder: Partition) -> list[guards.Guard]:
    """A stopped broker cannot be asked, so its own replica answers by its files."""
    holders = [copy for copy in _in_sync_copies(cluster, folder) if _continues(copy, folder)]
    for copy in holders:
        if cluster.broker_of(copy) is broker and not broker.is_running:
            return [unchanged(copy)]
    in_sync = folder.assignment.isr if folder.assignment else ()
    has_own = any(copy.broker_id == broker.id for copy in holders)
    leaders = tuple(node for node in in_sync if has_own or node != broker.id)
    return [same_topic(cluster, folder), guards.LedBy(folder.topic, folder.partition, leaders)]


def _continues(copy: Partition, folder: Partition) -> bool:
    """A replica that began empty uses the same offsets again, so reaching as far does not prove enough."""
    if copy.log_end_offset < folder.log_end_offset:
        return False
    if copy.log_start_offset >= folder.log_end_offset:
        return True  # the partition has moved past these offsets, so its own retention has let them go
    last = folder.evidence.batch_at(folder.log_end_offset - 1)
    return isinstance(last, BatchMark) and last == copy.evidence.batch_at(folder.log_end_offset - 1)


def _fate_of_replica(cluster: Cluster, folder: Partition) -> str:
    starts = [copy.log_start_offset for copy in _in_sync_copies(cluster, folder) if _continues(copy, folder)]
    if not starts:
        return " The partition has replicas that are in sync."
    if min(starts) > _offsets_in(folder).start:
        return f" The live replicas start at offset {min(starts)}, so no other copy has the earlier ones."
    return " The partition's replicas keep their own copies."


def _unseen_replicas(cluster: Cluster, folder: Partition) -> Iterator[str]:
    if brokers := cluster.unseen_brokers(folder):
        yield f"{describe_unseen_replicas(brokers)} It is not known which of these offsets remain there."
