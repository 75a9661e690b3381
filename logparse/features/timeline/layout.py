"""Partitions along time: where things go, in the terminal and in the report alike.

One topic keeps a minute and the next a year, so each partition has its own scale. A *place* on it
is from 0 to 1 before the retention horizon, from 1 to 2 up to now, and from 2 to 3 in the future.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from logparse.features.explain.causes import CAUSES, Diagnosis
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import Position
from logparse.features.predict.estimates import EstimatedDeletion, Estimates, date_of, next_deletion
from logparse.features.predict.forecast import Deletion, Forecast
from logparse.logdir.evidence import if_available
from logparse.logdir.model import Segment
from logparse.rules.retention import age_basis_ms
from logparse.units import LAST_DATE_MS, MINUTE

SpanState = Literal["closed", "active", "due", "held", "unreadable", "blocker"]

LEAST_SHARE = 0.5
"""Recent data is stretched to fill at least this share of the room between the horizon and now."""
_JUST = 1e-6


class Axis:
    """Maps time to places. Each zone has its own scale, so an extreme timestamp affects only its zone."""

    def __init__(self, oldest_ms: int, newest_ms: int, now_ms: int, retention_ms: int) -> None:
        self.has_horizon = retention_ms >= 0
        age_ms = max(1, now_ms - oldest_ms)
        self.is_cut = self.has_horizon and age_ms < retention_ms * LEAST_SHARE
        reach_ms = retention_ms if self.has_horizon and not self.is_cut else age_ms
        knots = [(now_ms - reach_ms, 2 - LEAST_SHARE if self.is_cut else 1.0), (now_ms, 2 - _JUST)]
        if self.has_horizon and age_ms > retention_ms:
            horizon_ms = now_ms - retention_ms
            knots[:0] = (min(oldest_ms, horizon_ms - reach_ms // 3 - 2), 0.0), (horizon_ms - 1, 1 - _JUST)
        knots += (now_ms + 1, 2.0), (max(newest_ms, now_ms + MINUTE, now_ms + reach_ms // 10), 3 - _JUST)
        self._instants, self._places = [at for at, _ in knots], [place for _, place in knots]

    def place(self, instant_ms: int) -> float:
        after = bisect_right(self._instants, instant_ms)
        if not 0 < after < len(self._instants):
            return self._places[max(0, after - 1)]
        (start_ms, end_ms), (start, end) = (
            self._instants[after - 1 : after + 1],
            self._places[after - 1 : after + 1],
        )
        return start + (end - start) * (instant_ms - start_ms) / (end_ms - start_ms)


class Span(NamedTuple):
    segment: Segment
    state: SpanState
    stamp_ms: int
    start: float
    end: float


@dataclass(frozen=True)
class Lane:
    """One partition's row."""

    diagnosis: Diagnosis
    positions: list[Position]
    """Worst first."""
    next: Deletion | EstimatedDeletion | None
    first_timestamp_ms: int | None
    """The first timestamp in the oldest segment that is drawn."""
    now_ms: int

    @property
    def is_troubled(self) -> bool:
        return bool(self.diagnosis.blocker) or any(p.status in ("lost", "ahead") for p in self.positions)

    @cached_property
    def layout(self) -> "Timeline":
        """It is worked out only for the rows that are shown."""
        return _lay_out(self)


class Timeline(NamedTuple):
    axis: Axis
    spans: list[Span]
    oldest_ms: int | None

    def place_of(self, position: Position) -> float:
        """Offsets are taken to be spread evenly over their segment."""
        offset = position.first_unread
        index = bisect_right(self.spans, offset, key=lambda span: span.segment.base_offset)
        if not index:
            return self.spans[0].start if self.spans else 2 - _JUST
        span = self.spans[index - 1]
        segment = span.segment
        share = (offset - segment.base_offset) / max(1, segment.end_offset - segment.base_offset)
        return span.start + (span.end - span.start) * min(1, share)


def make_lanes(
    diagnoses: Iterable[Diagnosis], forecast: Forecast, estimates: Estimates, answer: Groups, now_ms: int
) -> list[Lane]:
    """Worst first."""
    readers = defaultdict(list)
    for position in answer.positions:
        if position.replica:
            readers[position.replica.path].append(position)
    scheduled = {deletion.partition.path: deletion for deletion in reversed(forecast.deletions)}
    estimated = {growth.partition.path: growth.size_deletions[:1] for growth in estimates.partitions}

    def lane(diagnosis: Diagnosis) -> Lane:
        partition = diagnosis.partition
        first = next_deletion(scheduled.get(partition.path), estimated.get(partition.path, ()))
        oldest = next(filter(_is_drawn, partition.live_segments), None)
        first_ms = if_available(partition.evidence.first_timestamp_ms(oldest)) if oldest else None
        return Lane(diagnosis, readers[partition.path], first, first_ms, now_ms)

    def rank(lane: Lane) -> tuple[int, ...]:
        lost = sum(position.lost or 0 for position in lane.positions)
        cause = CAUSES.index(lane.diagnosis.cause)
        return (
            not lane.is_troubled,
            -lost,
            -lane.diagnosis.held_bytes,
            date_of(lane.next) or LAST_DATE_MS,
            cause,
        )

    return sorted(map(lane, diagnoses), key=rank)


def _is_drawn(segment: Segment) -> bool:
    return segment.size_bytes > 0 or segment.age_source == "unknown"


def _lay_out(lane: Lane) -> Timeline:
    """A segment ends at the timestamp that retention uses, and starts where the previous one ends."""
    diagnosis, first_ms, now_ms = lane.diagnosis, lane.first_timestamp_ms, lane.now_ms
    partition, blocker = diagnosis.partition, diagnosis.blocker
    segments = list(filter(_is_drawn, partition.live_segments))
    stamps = [s.mtime_ms if s.age_source == "unknown" else age_basis_ms(partition, s) for s in segments]
    starts = [stamps[0] if first_ms is None else first_ms, *stamps[:-1]] if segments else []
    oldest_ms = min(starts + stamps, default=now_ms)
    axis = Axis(oldest_ms, max(stamps, default=now_ms), now_ms, diagnosis.plan.policy.retention_ms)

    states: dict[str, SpanState] = {segment.file: "due" for segment in diagnosis.due}
    states.update((segment.file, "held") for segment in diagnosis.held)
    if blocker:
        states[blocker.segment.file] = "blocker"
    spans = []
    for segment, start_ms, stamp_ms, next_ms in zip(
        segments, starts, stamps, stamps[1:] + stamps[-1:], strict=True
    ):
        state = states.get(segment.file, "active" if segment.state == "active" else "closed")
        if segment.age_source == "unknown":
            state = "unreadable"
        # A timestamp that is out of order says nothing of when the rest of its segment was written.
        is_point = not start_ms <= stamp_ms <= next_ms or stamp_ms > now_ms + MINUTE
        end = axis.place(stamp_ms)
        spans.append(Span(segment, state, stamp_ms, end if is_point else axis.place(start_ms), end))
    return Timeline(axis, spans, oldest_ms if segments else None)
