"""`segments history` as JSON and CSV."""

from logparse.features.history.model import Event, History
from logparse.output.rows import Row


def event_row(event: Event) -> Row:
    return {
        "at_ms": event.at_ms,
        "kind": event.kind,
        "topic": event.topic,
        "partition": event.partition,
        "broker_id": event.broker_id,
        "message": event.message,
        "group": event.group,
        "key": event.key,
        "old": event.old,
        "new": event.new,
        "first_offset": None if event.offsets is None else event.offsets.start,
        "end_offset": None if event.offsets is None else event.offsets.stop,
        "exact": event.is_exact,
        "loss": event.is_loss,
        "cause_at_ms": event.cause_at_ms,
        "source": event.source,
    }


def body(history: History) -> Row:
    return {
        "since_ms": history.since_ms,
        "metadata_since_ms": history.metadata_since_ms,
        "commits_since_ms": history.commits_since_ms,
        "events": map(event_row, history.events),
    }
