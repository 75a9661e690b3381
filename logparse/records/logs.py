"""Sorts the folders into logs, so that replicas come together and incarnations of a topic stay apart."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import Cluster, Replica, find_clusters
from logparse.cluster.ranking import rank, with_latest_first
from logparse.logdir.evidence import if_available
from logparse.logdir.names import METADATA_TOPIC
from logparse.records.copies import read_copy, remote_copy_of
from logparse.records.currency import has_unseen_brokers, last_assignment
from logparse.records.model import Log, LogCopy

_MOST_MISSED_CHECKPOINTS = 3


def find_logs(
    inspection: Inspection, *, include_deleted: bool = False, named: Collection[str] = ()
) -> list[Log]:
    """The selected logs, by topic and partition. Raises `InputError` if the input holds no records.

    A -delete, -stray or kept folder counts with `include_deleted`, or if its absolute path is in `named`.
    """
    logs = []
    for cluster in find_clusters(inspection):
        folders: defaultdict[tuple[str, int], list[Replica]] = defaultdict(list)
        for broker in cluster.brokers:
            for partition in broker.partitions:
                is_wanted = include_deleted or partition.path in named or not _is_wanted_as_deleted(partition)
                if is_wanted and partition.is_selected and partition.topic != METADATA_TOPIC:
                    folders[partition.topic, partition.partition].append(Replica(broker, partition))
        is_partial = not cluster.metadata and has_unseen_brokers(cluster)
        for replicas in folders.values():
            incarnations = _iter_incarnations(cluster, replicas, include_deleted, inspection.now_ms)
            found = [replace(log, has_unseen_brokers=is_partial) for log in incarnations]
            current = [log for log in found if log.is_current or log.best.partition.path in named]
            logs += found if include_deleted or not current else current
    return sorted(logs, key=lambda log: (log.topic, log.partition, not log.is_current))


def alone(replica: Replica, *, include_deleted: bool = False) -> Log:
    """One folder as a log of its own."""
    partition = replica.partition
    name = partition.cluster_id, partition.topic, partition.partition, partition.topic_id
    return Log(*name, partition.is_current, include_deleted, (read_copy(replica, include_deleted),))


def _is_set_aside(partition: Partition) -> bool:
    return partition.state == "delete" or partition.is_stray


def _is_wanted_as_deleted(partition: Partition) -> bool:
    return _is_set_aside(partition) or partition.is_kept


def _iter_incarnations(
    cluster: Cluster, replicas: list[Replica], include_deleted: bool, now_ms: int
) -> Iterator[Log]:
    topic, number = replicas[0].partition.topic, replicas[0].partition.partition
    current_id = _current_id(cluster, topic, [replica.partition for replica in replicas])
    incarnations: defaultdict[tuple[str | None, str], list[Replica]] = defaultdict(list)
    for replica in replicas:
        partition = replica.partition
        if partition.topic_id:
            incarnations[partition.topic_id, ""].append(replica)
        elif partition.state in ("live", "future"):
            incarnations[current_id, ""].append(replica)
        else:  # only its records can show which topic of this name it belonged to
            earlier = (held[0].partition for (_, path), held in incarnations.items() if path)
            twin = next((other for other in earlier if _share_a_batch(partition, other)), partition)
            incarnations[None, twin.path].append(replica)
    image = cluster.metadata
    for (topic_id, _), held in incarnations.items():
        exists = image is None or (topic_id is not None and topic_id == current_id)
        is_current = exists and not all(_is_set_aside(replica.partition) for replica in held)
        copies = [read_copy(replica, include_deleted) for replica in _best_first(held)]
        yield Log(
            cluster_id=cluster.id,
            topic=topic,
            partition=number,
            topic_id=topic_id,
            is_current=is_current,
            include_deleted=include_deleted,
            copies=(*copies, *filter(None, [remote_copy_of(copies[0])])),
            may_grow=_may_grow(copies[0], now_ms),
            at_deletion=None if is_current else last_assignment(cluster, topic, number, topic_id),
        )


def _may_grow(copy: LogCopy, now_ms: int) -> bool:
    broker, partition = copy.broker, copy.partition
    period_ms = partition.config.number("replica.high.watermark.checkpoint.interval.ms")
    is_fresh = now_ms - (broker.last_checkpoint_ms or 0) <= _MOST_MISSED_CHECKPOINTS * period_ms
    is_written = is_fresh or broker.log_dir_of(partition).is_locked
    return (
        broker.is_running and partition.evidence.is_local and not partition.mtimes_were_reset and is_written
    )


def _share_a_batch(one: Partition, other: Partition) -> bool:
    """It asks for the last offset that both have. A batch's CRC covers its timestamps."""
    offset = min(one.log_end_offset, other.log_end_offset) - 1
    ours, theirs = (if_available(partition.evidence.batch_at(offset)) for partition in (one, other))
    return bool(ours and theirs and (ours.last_offset, ours.crc) == (theirs.last_offset, theirs.crc))


def _current_id(cluster: Cluster, topic: str, folders: list[Partition]) -> str | None:
    if cluster.metadata:
        return cluster.metadata.topic_ids.get(topic)
    ids = {folder.topic_id for folder in folders if folder.state == "live"} - {None}
    return ids.pop() if len(ids) == 1 else None


def _best_first(replicas: list[Replica]) -> list[Replica]:
    by_folder = {id(replica.partition): replica for replica in replicas}
    return [by_folder[id(copy)] for copy in with_latest_first(rank(copy for _, copy in replicas))]
