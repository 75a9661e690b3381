"""The brokers of one cluster, and the copy of each partition that speaks for the others."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from logparse.broker.model import Broker, Inspection, Partition
from logparse.cluster.ranking import rank
from logparse.logdir.names import METADATA_TOPIC, TRANSACTIONS_TOPIC
from logparse.system_topics.assignments import Assignment
from logparse.system_topics.metadata import Image, find_removed_topic_ids, newest_image

if TYPE_CHECKING:
    from logparse.cluster.remote import RemoteState
    from logparse.system_topics.metadata_events import ConfigChange
    from logparse.system_topics.metadata_past import MetadataPast


class Replica(NamedTuple):
    broker: Broker
    partition: Partition


class Cluster:
    def __init__(self, brokers: list[Broker]) -> None:
        self.brokers = brokers
        self.id = next((broker.cluster_id for broker in brokers if broker.cluster_id), None)
        newest = newest_image(broker.metadata for broker in brokers)
        self.metadata: Image | None = newest if newest and newest.is_authoritative else None

    @cached_property
    def copies(self) -> dict[tuple[str, int], list[Replica]]:
        """By topic and partition, the replicas of the topic as it exists now, if their ends are known."""
        return self._replicas_where(lambda copy: copy.is_end_known)

    @cached_property
    def setting_changes(self) -> "dict[tuple[str, str], list[ConfigChange]]":
        """By topic and key. This reads every copy of the metadata log again."""
        from logparse.system_topics.setting_changes import changes_by_setting

        return changes_by_setting(self._metadata_pasts())

    def _metadata_pasts(self) -> "list[MetadataPast]":
        from logparse.system_topics.metadata_past import read_metadata_past  # few commands need it

        logs = (p for broker in self.brokers for p in broker.partitions if p.topic == METADATA_TOPIC)
        return [read_metadata_past(log.evidence) for log in logs]

    @cached_property
    def comparable_copies(self) -> dict[tuple[str, int], list[Replica]]:
        """With those whose last segment is ruined. Their epochs still tell which of the others diverge."""
        return self._replicas_where(
            lambda copy: copy.is_end_known or (copy.is_readable and not copy.is_partly_read)
        )

    def _replicas_where(self, counts: Callable[[Partition], bool]) -> dict[tuple[str, int], list[Replica]]:
        copies: defaultdict[tuple[str, int], list[Replica]] = defaultdict(list)
        for broker in self.brokers:
            for partition in filter(counts, filter(self._is_replica, broker.partitions)):
                copies[partition.topic, partition.partition].append(Replica(broker, partition))
        return dict(copies)

    def ranked(self, topic: str, partition: int) -> list[Replica]:
        """The copies of a partition, with the one that speaks for it first."""
        held = self.copies.get((topic, partition), [])
        if len(held) < 2:
            return held
        by_folder = {id(replica.partition): replica for replica in held}
        return [by_folder[id(copy)] for copy in rank(replica.partition for replica in held)]

    @cached_property
    def best_replicas(self) -> dict[tuple[str, int], Replica]:
        return {name: self.ranked(*name)[0] for name in self.copies}

    def best_logs_of(self, name: str) -> list[Partition]:
        return [best.partition for (topic, _), best in self.best_replicas.items() if topic == name]

    @cached_property
    def transactional_ids(self) -> dict[int, str]:
        """By producer id."""
        from logparse.system_topics.transaction_state import read_transactional_ids  # few commands need it

        logs = self.best_logs_of(TRANSACTIONS_TOPIC)
        return {number: name for log in logs for number, name in read_transactional_ids(log.evidence).items()}

    @cached_property
    def removed_topic_ids(self) -> set[str]:
        """The topics whose deletion any metadata log still shows, also below its newest snapshot."""
        logs = (p for broker in self.brokers for p in broker.partitions if p.topic == METADATA_TOPIC)
        removed = {topic_id for log in logs for topic_id in find_removed_topic_ids(log.evidence)}
        return removed.difference(self.metadata.topic_names if self.metadata else ())

    @cached_property
    def deleted_assignments(self) -> dict[tuple[str, int], Assignment]:
        """By topic id and partition. A snapshot drops them, but the segments below it may still be there."""
        from logparse.system_topics.topic_life import find_deleted_assignments

        found = map(find_deleted_assignments, self._metadata_pasts())
        return {key: each for assignments in found for key, each in assignments.items()}

    @cached_property
    def is_stopped(self) -> bool:
        """Whether every broker that was read was stopped cleanly. A mere controller leaves no such mark."""
        serving = [b for b in self.brokers if any(partition.is_retained for partition in b.partitions)]
        return bool(serving) and all(any(d.was_stopped_cleanly for d in b.log_dirs) for b in serving)

    @cached_property
    def remote(self) -> "RemoteState":
        from logparse.cluster.remote import RemoteState  # only tiered topics pay for the import

        return RemoteState(self)

    def copies_of(self, partition: Partition) -> list[Replica]:
        return self.copies.get((partition.topic, partition.partition), [])

    def broker_of(self, partition: Partition) -> Broker:
        return next(b for b in self.brokers if any(d.path == partition.log_dir for d in b.log_dirs))

    def unseen_brokers(self, partition: Partition) -> list[int] | None:
        """The brokers that hold a replica which was not read. None if the assignment is unknown."""
        if partition.assignment is None:
            return None
        seen = {replica.broker.id for replica in self.copies_of(partition)}
        return [broker_id for broker_id in partition.assignment.replicas if broker_id not in seen]

    def _is_replica(self, partition: Partition) -> bool:
        if self.metadata and partition.topic_id not in (None, self.metadata.topic_ids.get(partition.topic)):
            return False
        return partition.is_retained and partition.is_current


def cluster_of(clusters: list[Cluster], partition: Partition) -> Cluster:
    return next((c for c in clusters if c.id == partition.cluster_id), clusters[0])


def find_clusters(inspection: Inspection) -> list[Cluster]:
    """If only one cluster is named, a directory that names none is taken to belong to it."""
    brokers_by_id: defaultdict[str | None, list[Broker]] = defaultdict(list)
    named = {broker.cluster_id for broker in inspection.brokers} - {None}
    for broker in inspection.brokers:
        brokers_by_id[broker.cluster_id if len(named) > 1 else None].append(broker)
    return [Cluster(brokers) for brokers in brokers_by_id.values()]
