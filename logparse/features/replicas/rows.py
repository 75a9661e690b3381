"""`segments replicas` as JSON and CSV."""

from logparse.features.replicas.model import ComparedCopy, Replicas, ReplicaSet
from logparse.output.rows import Row


def _copy_row(copy: ComparedCopy) -> Row:
    partition, dropped = copy.partition, copy.dropped
    return {
        "broker_id": copy.broker_id,
        "log_dir": partition.log_dir,
        "log_start_offset": copy.log_start_offset,
        "log_end_offset": copy.log_end_offset,
        "last_epoch": partition.leader_epochs[-1].epoch if partition.leader_epochs else None,
        "size_bytes": partition.size_bytes,
        "differs_at_offset": copy.differs_at_offset,
        "restarts_at_offset": copy.restarts_at_offset,
        "would_lose": copy.would_lose,
        "would_lose_committed": copy.would_lose_committed,
        "would_lose_records": dropped.records if dropped else 0,
        "would_lose_from_ms": dropped.from_ms if dropped else None,
        "would_lose_to_ms": dropped.to_ms if dropped else None,
    }


def partition_row(replica_set: ReplicaSet) -> Row:
    return {
        "topic": replica_set.topic,
        "partition": replica_set.partition,
        "cluster_id": replica_set.best.cluster_id,
        "leader_id": replica_set.leader_id,
        "isr": replica_set.isr,
        "status": replica_set.status,
        "best_broker_id": replica_set.best_broker_id,
        "diverges_at_offset": replica_set.diverges_at_offset,
        "unseen_brokers": replica_set.unseen_brokers,
        "copies": [_copy_row(copy) for copy in replica_set.copies],
    }


def body(answer: Replicas) -> Row:
    return {
        "partitions": map(partition_row, answer.partitions),
        "balance": [share._asdict() for share in answer.balance],
    }
