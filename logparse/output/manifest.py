"""A merged log in the manifest that `export` and `repair` write."""

from collections import Counter

from logparse.output.rows import Row
from logparse.records.model import Gap, HarmedTransaction, MergedLog


def partition_row(merged: MergedLog) -> Row:
    log = merged.log
    taken: Counter[int] = Counter()
    for stretch in merged.stretches:
        taken[stretch.copy] += stretch.records
    return {
        "topic": log.topic,
        "partition": log.partition if log.partition >= 0 else None,
        "topic_id": log.topic_id,
        "cluster_id": log.cluster_id,
        "current": log.is_current,
        "complete": merged.is_complete,
        "start_offset": merged.start_offset,
        "end_offset": merged.end_offset,
        "records": merged.records,
        "copies": [
            {"broker_id": copy.partition.broker_id, "path": copy.partition.path, "records": taken[number]}
            for number, copy in enumerate(log.copies)
        ],
        "gaps": list(map(gap_row, merged.gaps)),
        "doubts": list(merged.doubts),
        "transactions": list(map(_transaction_row, merged.transactions)),
        "diverged_tails": [
            {
                "broker_id": log.copies[tail.copy].partition.broker_id,
                "path": log.copies[tail.copy].partition.path,
                "from_offset": tail.from_offset,
                "to_offset": tail.to_offset,
            }
            for tail in merged.diverged_tails
        ],
    }


def gap_row(gap: Gap) -> Row:
    return gap._asdict()


def _transaction_row(transaction: HarmedTransaction) -> Row:
    return {
        "producer_id": transaction.producer_id,
        "first_offset": transaction.first_offset,
        "last_offset": transaction.last_offset,
        "records": transaction.records,
        "harm": transaction.harm,
        "outcome": transaction.outcome,
    }
