"""Why a partition's data is still on disk, with the evidence."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from logparse.broker.model import Broker, Partition
from logparse.features.safety.records import is_expendable
from logparse.findings.model import Finding
from logparse.logdir.segment_list import Segment, Segments
from logparse.rules.cleaner import Cleaning
from logparse.rules.overdue import find_overdue
from logparse.rules.retention import (
    Policy,
    Schedule,
    age_basis_ms,
    dated_after,
    expired_among,
    freed_by_log_start,
    has_expired,
    is_oversize,
    schedule,
)
from logparse.units import HOUR, MINUTE, YEAR

if TYPE_CHECKING:
    from logparse.rules.tiering import Uploads

Cause = Literal[
    "future-timestamp",
    "high-watermark",
    "orphan",
    "partition-moving",
    "cleaner-disabled",
    "unreadable",
    "newer-segment-first",
    "awaiting-upload",
    "due",
    "unlimited-retention",
    "compact-only",
    "not-yet-due",
    "empty",
]
CAUSES: tuple[Cause, ...] = get_args(Cause)
"""Worst first."""

_CLOCK_SKEW_MS = MINUTE


@dataclass(frozen=True)
class Blocker:
    """The segment at which retention stops."""

    segment: Segment
    offset: int | None
    """Its newest record; or the high watermark."""
    timestamp_ms: int | None = None
    producer_id: int | None = None


@dataclass(frozen=True)
class Unblocking:
    """A DeleteRecords request that gets the time pass past future timestamps."""

    offset: int
    freed: list[Segment]

    @property
    def log_start_offset_after(self) -> int:
        return max([self.offset, *(segment.end_offset for segment in self.freed)])


@dataclass(frozen=True)
class Diagnosis:
    """Why one partition's oldest data is still on disk."""

    partition: Partition
    plan: Schedule
    cause: Cause
    due: list[Segment]
    held: list[Segment]
    """Expired by their own timestamps, and still unable to go."""
    blocker: Blocker | None
    unblocking: Unblocking | None
    cleaning: Cleaning | None
    overdue: Finding | None
    uploads: "Uploads | None"
    """None unless the topic uploads its segments, and the remote ones were seen."""

    @property
    def held_bytes(self) -> int:
        return sum(segment.size_bytes for segment in self.held)


def guess_unit(timestamp: int, now_ms: int) -> str | None:
    """The unit in which a stamp would be a date between 2001 and ten years from now, unless it is ms."""
    for unit, as_ms in (
        ("seconds", timestamp * 1000),
        ("microseconds", timestamp // 1000),
        ("nanoseconds", timestamp // 10**6),
    ):
        if 10**12 <= as_ms <= now_ms + 10 * YEAR:
            return unit
    return None


def diagnose(
    broker: Broker,
    partition: Partition,
    cleaning: Cleaning | None,
    now_ms: int,
    uploads: "Uploads | None" = None,
) -> Diagnosis:
    plan, live = schedule(partition, now_ms), partition.live_segments
    due = plan.due_by(now_ms)
    waiting = live[len(due) :]
    held = [s for s in expired_among(partition, waiting, plan.policy, now_ms) if s.size_bytes]
    cause, blocker = _obstacle(partition, plan, waiting, held, now_ms) or (_plain_cause(plan, due), None)
    if partition.config.uploads and due:
        from logparse.rules.tiering import freeable

        uploaded = freeable(partition, due, uploads)
        due, not_uploaded = uploaded, due[len(uploaded) :]
        if not_uploaded and uploads and uploads.stalled_since_ms is not None:
            cause, blocker, held = "awaiting-upload", Blocker(not_uploaded[0], None), not_uploaded + held
        elif cause == "due" and not due:
            cause = "awaiting-upload"
    future = blocker.segment if blocker and cause == "future-timestamp" else None
    return Diagnosis(
        partition=partition,
        plan=plan,
        cause=cause,
        due=due,
        held=held,
        blocker=blocker,
        unblocking=_unblocking(partition, plan, future, now_ms) if future else None,
        cleaning=cleaning,
        overdue=find_overdue(broker, partition, plan, now_ms),
        uploads=uploads,
    )


def _obstacle(
    partition: Partition, plan: Schedule, waiting: Segments, held: list[Segment], now_ms: int
) -> tuple[Cause, Blocker] | None:
    """The first thing in retention's way, among the segments that are not due now."""
    if plan.cause in ("orphan", "partition-moving"):
        return plan.cause, Blocker(plan.kept[0], None)
    stop = None
    if plan.cause in ("cleaner-disabled", "unreadable"):
        stop = Blocker(plan.kept[0], None)
    elif plan.cause == "high-watermark" and (held or is_oversize(plan.kept, plan.policy)):
        stop = Blocker(plan.kept[0], partition.high_watermark)

    is_making_progress = not held and len(waiting) < len(partition.live_segments)
    if waiting and plan.policy.retention_ms >= 0 and not is_making_progress:
        in_the_way = (held or waiting[:1])[-1].base_offset
        for segment in dated_after(partition, waiting, now_ms):
            if stop and segment.base_offset > stop.segment.base_offset:
                break
            # Further on, a stamp matters only if no clock skew explains it.
            if _is_future(partition, segment, now_ms + (HOUR if segment.base_offset > in_the_way else 0)):
                return "future-timestamp", _newest_record(partition, segment)
    if stop:
        return plan.cause, stop
    if held:
        ahead = (segment for segment in waiting if segment.base_offset <= held[-1].base_offset)
        newest = max(ahead, key=lambda segment: age_basis_ms(partition, segment))
        return "newer-segment-first", _newest_record(partition, newest)
    return None


def _plain_cause(plan: Schedule, due: list[Segment]) -> Cause:
    if plan.cause == "compact-only":
        return plan.cause
    if due:
        return "due"
    if plan.taken or plan.cause == "high-watermark":
        return "not-yet-due"
    # If the stamps are sound, it is retention.ms that reaches past year 9999.
    return "unlimited-retention" if plan.cause == "future-timestamp" else plan.cause


def _is_future(partition: Partition, segment: Segment, now_ms: int) -> bool:
    return segment.age_source != "mtime" and age_basis_ms(partition, segment) > now_ms + _CLOCK_SKEW_MS


def _newest_record(partition: Partition, segment: Segment) -> Blocker:
    if not (newest := partition.evidence.newest_record(segment)):
        return Blocker(segment, None, segment.max_timestamp_ms)
    producer_id = newest.producer_id if newest.producer_id >= 0 else None
    return Blocker(segment, newest.offset, newest.timestamp_ms, producer_id)


def can_delete_records(partition: Partition, policy: Policy) -> bool:
    """Whether the request exists, and a check would then free the space."""
    return is_expendable(partition) and policy.is_checked and partition.release.has_delete_records


def _unblocking(partition: Partition, plan: Schedule, blocker: Segment, now_ms: int) -> Unblocking | None:
    """Passes a whole run of future-stamped segments: a producer's clock is rarely wrong only once."""
    if not can_delete_records(partition, plan.policy):
        return None
    start, offset = partition.log_start_offset, None
    for segment in partition.live_segments:
        if segment.base_offset < blocker.base_offset:
            continue
        if segment.state == "active" or segment.end_offset > partition.high_watermark:
            break  # the log start pass never takes these
        if _is_future(partition, segment, now_ms):
            offset = max(start, segment.end_offset)
        elif not has_expired(partition, segment, plan.policy, now_ms):
            break
    if offset is None:
        return None
    freed = freed_by_log_start(partition, offset, now_ms)[len(plan.due_by(now_ms)) :]
    return Unblocking(offset, freed)
