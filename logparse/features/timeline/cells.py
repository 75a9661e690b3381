"""The words about one partition that the terminal's timeline and the report's have in common."""

from collections.abc import Hashable, Iterable

from logparse.features.explain.causes import Diagnosis
from logparse.features.groups.positions import Position
from logparse.features.predict.estimates import EstimatedDeletion, date_of
from logparse.features.timeline.layout import Lane, SpanState, Timeline
from logparse.output import phrases
from logparse.rules.assumptions import assumption
from logparse.rules.retention import BY_TIME
from logparse.units import LAST_DATE_MS, MINUTE, format_duration

STATE_LABELS: dict[SpanState, str] = {
    "closed": "closed",
    "active": "active",
    "due": "due",
    "held": "expired but held",
    "unreadable": "unreadable",
    "blocker": "blocker",
}
"""Where two states share a cell, the one that is listed later is drawn."""


def oldest_cell(layout: Timeline, now_ms: int) -> str:
    if layout.oldest_ms is None or layout.oldest_ms > now_ms + MINUTE:
        return "-"
    return format_duration(max(0, now_ms - layout.oldest_ms))


def keeps_cell(diagnosis: Diagnosis) -> str:
    retention_ms = diagnosis.plan.policy.retention_ms
    if not 0 <= retention_ms <= LAST_DATE_MS:
        return "-"
    return phrases.starred(format_duration(retention_ms), assumption(diagnosis.partition, BY_TIME))


def next_cell(say: phrases.Phrases, lane: Lane) -> str:
    distance = say.distance_cell(date_of(lane.next))
    return f"~{distance}" if isinstance(lane.next, EstimatedDeletion) else distance


def describe_position(say: phrases.Phrases, position: Position) -> str:
    """What follows the group's name."""
    if position.is_start_unstored:
        return "has acknowledged nothing yet"
    if position.lost:
        return f"has lost {position.lost:,}"
    if position.state == "keeping-up":
        return "is keeping up"
    if position.deadline_ms is not None:
        text = f"loses data {say.relative(position.deadline_ms)}"
        return f"{text} (estimate)" if position.estimated_loss_at_ms else text
    if position.status == "ahead":
        return "is beyond the log end"
    if position.status == "caught-up":
        return "is caught up"
    return f"is {position.lag:,} behind"


def once(say: phrases.Phrases, lanes: Iterable[Lane]) -> list[tuple[str, Lane]]:
    """Each name with its lane. Replicas that look the same share the lane that has the groups."""

    def facts(lane: Lane) -> Hashable:
        partition = lane.diagnosis.partition
        return (
            partition.log_start_offset,
            partition.log_end_offset,
            lane.diagnosis.cause,
            next_cell(say, lane),
        )

    merged = say.once(lanes, lambda lane: lane.diagnosis.partition, facts)
    return [(copies.name, max(copies.items, key=lambda lane: len(lane.positions))) for copies in merged]
