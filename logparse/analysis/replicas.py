"""Joins the copies of a partition that several brokers hold."""

from collections import defaultdict

from logparse.broker.model import Broker, Inspection, Partition

Held = tuple[Broker, Partition]


def split_by_cluster(inspection: Inspection) -> list[list[Broker]]:
    """A directory that names no cluster is taken to belong to the only one that is named."""
    clusters: defaultdict[str | None, list[Broker]] = defaultdict(list)
    named = {broker.cluster_id for broker in inspection.brokers} - {None}
    for broker in inspection.brokers:
        clusters[broker.cluster_id if len(named) > 1 else None].append(broker)
    return list(clusters.values())


def current_topic_ids(brokers: list[Broker]) -> dict[str, str] | None:
    images = [broker.metadata for broker in brokers if broker.metadata and broker.metadata.is_complete]
    return max(images, key=lambda image: image.next_offset).topic_ids if images else None


def best_replicas(brokers: list[Broker]) -> dict[tuple[str, int], Held]:
    """Consumers read from the leader. Failing that, the copy that has got furthest stands for it."""
    topic_ids = current_topic_ids(brokers)
    copies: defaultdict[tuple[str, int], list[Held]] = defaultdict(list)
    for broker in brokers:
        for partition in broker.partitions:
            is_current = topic_ids is None or partition.topic_id in (None, topic_ids.get(partition.topic))
            if partition.is_retained and partition.is_end_known and is_current:
                copies[partition.topic, partition.partition].append((broker, partition))
    return {
        name: max(held, key=lambda h: (h[1].role == "leader", h[1].log_end_offset, h[1].log_start_offset))
        for name, held in copies.items()
    }
