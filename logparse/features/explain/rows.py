"""`segments explain` as JSON and CSV."""

from collections.abc import Iterator, Sequence

from logparse.advice import actions
from logparse.advice.model import Advice
from logparse.advice.shell import delete_records_request
from logparse.cluster.disk_use import CLASSES, Tally
from logparse.features.explain.advice import DiskAdvice
from logparse.features.explain.causes import Diagnosis
from logparse.features.explain.explanation import Explanation
from logparse.output.advice import advice_fields, advice_row
from logparse.output.rows import Row, about
from logparse.rules.assumptions import assumption
from logparse.rules.retention import BY_TIME


def partition_rows(explanation: Explanation, advice: Sequence[DiskAdvice]) -> Iterator[Row]:
    by_path = {entry.partition.path: entry.advice for entry in advice if entry.goal != "check-settings"}
    return (_partition_row(d, by_path.get(d.partition.path)) for d in explanation.diagnoses)


def _partition_row(diagnosis: Diagnosis, advice: Advice | None) -> Row:
    partition, plan, blocker = diagnosis.partition, diagnosis.plan, diagnosis.blocker
    fix = advice.action if advice else None
    unblocking = diagnosis.unblocking if isinstance(fix, actions.DeleteRecords) else None
    evidence = None
    if blocker:
        evidence = {
            "base_offset": blocker.segment.base_offset,
            "offset": blocker.offset,
            "timestamp_ms": blocker.timestamp_ms,
            "producer_id": blocker.producer_id,
        }
    request = delete_records_request(fix) if isinstance(fix, actions.DeleteRecords) else None
    return {
        **about(partition),
        "cause": diagnosis.cause,
        "size_bytes": partition.size_bytes,
        "held_bytes": diagnosis.held_bytes,
        "due_bytes": sum(segment.size_bytes for segment in diagnosis.due),
        "due_at_ms": plan.taken[0].due_at_ms if plan.taken else None,
        "overdue": diagnosis.overdue is not None,
        "blocker": evidence,
        "compaction_cause": diagnosis.cleaning.cause if diagnosis.cleaning else None,
        "delete_records": request,
        "delete_records_frees_bytes": sum(segment.size_bytes for segment in unblocking.freed)
        if unblocking
        else None,
        "settled_by": assumption(partition, BY_TIME),
        **advice_fields(advice),
    }


def body(explanation: Explanation, advice: Sequence[DiskAdvice]) -> Row:
    return {**_usage_fields(explanation), "partitions": partition_rows(explanation, advice)}


def _tally_fields(tally: Tally) -> Row:
    return {
        "bytes": {kind: tally.apparent[kind] for kind in CLASSES},
        "allocated_bytes": {kind: tally.allocated[kind] for kind in CLASSES},
    }


def _usage_fields(explanation: Explanation) -> Row:
    removals = {stray.partition.path: stray.removal for stray in explanation.strays}
    topics = (
        {
            "topic": topic,
            "broker_id": usage.broker.id,
            "bytes": tally.apparent.total(),
            "allocated_bytes": tally.allocated.total(),
        }
        for usage in explanation.brokers
        for topic, tally in usage.largest_topics
    )
    leftovers = (
        {
            **about(folder),
            "path": folder.path,
            "state": folder.state,
            "advice": advice_row(removals.get(folder.path)),
            "bytes": tally.apparent.total(),
            "allocated_bytes": tally.allocated.total(),
        }
        for usage in explanation.brokers
        for folder, tally in usage.folders
        if folder.state != "live"
    )
    return {
        **_tally_fields(explanation.total),
        "by_broker": [
            {"broker_id": usage.broker.id, **_tally_fields(usage.total)} for usage in explanation.brokers
        ],
        "volumes": [
            {**space._asdict(), "elsewhere_bytes": elsewhere} for space, elsewhere in explanation.volumes
        ],
        "topics": topics,
        "leftovers": leftovers,
        "foreign": (entry._asdict() for usage in explanation.brokers for entry in usage.foreign),
    }
