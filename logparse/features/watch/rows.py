"""`segments watch` as JSON Lines."""

from logparse.features.watch.events import SegmentEvent
from logparse.features.watch.watcher import Watcher
from logparse.output.rows import Row, about


def event_row(event: SegmentEvent) -> Row:
    predicted = event.predicted
    return {
        "event": event.kind,
        **about(event.partition),
        "base_offset": event.segment.base_offset,
        "size_bytes": event.segment.size_bytes,
        "reason": event.reason,
        "observed_after_ms": event.observed.start_ms,
        "observed_at_ms": event.observed.end_ms,
        "due_at_ms": predicted.start_ms if predicted else None,
        "latest_at_ms": predicted.end_ms if predicted else None,
        "outcome": event.outcome,
    }


def tally_row(watcher: Watcher) -> Row:
    tally = watcher.tally
    return {
        "event": "tally",
        "hits": tally["hit"],
        "misses": tally["miss"],
        "unforeseen": tally["unforeseen"],
    }
