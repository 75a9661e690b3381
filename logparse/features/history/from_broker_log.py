"""The events that only a broker's own log tells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from logparse.broker.model import Broker
from logparse.cluster.model import Cluster
from logparse.features.history.model import Event, EventKind
from logparse.features.history.truncations import Truncations
from logparse.units import counted, format_size

if TYPE_CHECKING:
    from logparse.broker_log.events import BrokerLog, Kind, LoggedEvent

_DELETIONS = "segment-deleted", "records-deleted"
_KINDS: "dict[Kind, EventKind]" = {
    "started": "broker-started",
    "records-deleted": "records-deleted",
    "truncated": "truncated",
    "cleaner-died": "cleaner-died",
    "uncleanable": "uncleanable",
    "log-dir-failed": "log-dir-failed",
    "failed": "broker-failed",
}
_SAME_FAILURE_MS = 10_000


def join_broker_logs(cluster: Cluster, known: list[Event], metadata_since_ms: int | None) -> list[Event]:
    """Each event stays once: the files' guess at a deletion gives way, unless it names a loss or a cause."""
    logged = [
        event
        for broker in cluster.brokers
        if broker.log
        for event in _iter_events(
            broker, broker.log, Truncations(broker, broker.log, known, metadata_since_ms)
        )
    ]
    first_start_ms = min((event.at_ms for event in known if event.kind == "broker-started"), default=None)
    ends = {(e.topic, e.partition, e.offsets.stop) for e in logged if e.kind in _DELETIONS and e.offsets}

    def is_told_better(event: Event) -> bool:
        is_bare = event.kind in _DELETIONS and not event.is_loss and event.cause_at_ms is None
        return is_bare and (event.topic, event.partition, len(event.offsets or ())) in ends

    def is_in_metadata(event: Event) -> bool:
        return event.kind == "broker-started" and first_start_ms is not None and event.at_ms >= first_start_ms

    return [*(e for e in known if not is_told_better(e)), *(e for e in logged if not is_in_metadata(e))]


def _iter_events(broker: Broker, log: "BrokerLog", truncations: Truncations) -> Iterator[Event]:
    who = "The broker" if broker.id is None else f"Broker {broker.id}"
    for deletion in log.deletions:
        what = f"{counted(len(deletion.base_offsets), 'segment')} ({format_size(deletion.size_bytes)})"
        message = (
            f"{who} deleted {what} of {deletion.partition}, from offset {deletion.base_offsets[0]},"
            f" because of {deletion.reason}."
        )
        offsets = range(deletion.base_offsets[0], deletion.end_offset)
        yield _event(broker, deletion.at_ms, "segment-deleted", message, deletion.partition, offsets)
    failed_ms = 0
    for each in (each for each in log.events if each.kind in _KINDS):
        if each.kind == "failed":  # it is logged several times on its way up
            is_repeated, failed_ms = each.at_ms - failed_ms < _SAME_FAILURE_MS, each.at_ms
            if is_repeated:
                continue
        below = range(each.offset) if each.kind == "records-deleted" else None
        event = _event(broker, each.at_ms, _KINDS[each.kind], _describe(who, each), each.partition, below)
        if each.kind == "truncated":
            sentence, is_loss, offsets_cut, cause_at_ms = truncations.cost_of(each)
            message = f"{event.message} {sentence}"
            event = replace(
                event, message=message, is_loss=is_loss, offsets=offsets_cut, cause_at_ms=cause_at_ms
            )
        yield event


def _describe(who: str, event: "LoggedEvent") -> str:
    cause = f": {event.reason}." if event.reason else "."
    match event.kind:
        case "started":
            return f"{who} started."
        case "records-deleted":
            return f"DeleteRecords moved the log start of {event.partition} to {event.offset}."
        case "truncated":
            why = ", because it was damaged" if event.reason else ""
            return f"{who} truncated {event.partition} to offset {event.offset}{why}."
        case "cleaner-died":
            return f"{who} lost a thread of its cleaner{cause}"
        case "uncleanable":
            return f"{who} gave up cleaning {event.partition}{cause}"
        case "log-dir-failed":
            return f"{who} stopped serving a failed log dir{cause}"
        case _:
            return f"{who} stopped with an error{cause}"


def _event(
    broker: Broker, at_ms: int, kind: EventKind, message: str, name: str, offsets: range | None
) -> Event:
    topic, _, number = name.rpartition("-")
    return Event(
        at_ms,
        kind,
        message,
        topic or None,
        int(number) if topic and number.isdecimal() else None,
        broker.id,
        offsets=offsets,
        source="broker-log",
    )
