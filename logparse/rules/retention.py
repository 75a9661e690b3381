"""The broker's retention, as a pure function: UnifiedLog.deleteOldSegments in Kafka 4.4.

A check runs three passes. Each walks from the oldest segment, and stops at the first survivor.
With no more writes, only time can change a pass's answer, so the whole future is one check now
and then the time pass alone.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import Final, Literal, NamedTuple

from logparse.broker.model import Partition
from logparse.config.layers import Config
from logparse.logdir.lazy import LazySequence
from logparse.logdir.segment_list import Column, Segment, Segments, as_segments
from logparse.units import LAST_DATE_MS

Reason = Literal["log-start-offset", "retention.bytes", "retention.ms"]
RemoteReason = Reason | Literal["leader-epochs", "remote.storage.enable"]
BY_LOG_START: Final = "log-start-offset"
BY_SIZE: Final = "retention.bytes"
BY_TIME: Final = "retention.ms"

KeptCause = Literal[
    "orphan",
    "partition-moving",
    "compact-only",
    "empty",
    "cleaner-disabled",
    "unreadable",
    "high-watermark",
    "unlimited-retention",
    "future-timestamp",
]


class Policy(NamedTuple):
    """The limits on one partition's local segments. A negative one is no limit."""

    retention_ms: int
    retention_bytes: int
    period_ms: int
    """Of whoever checks: the retention task, or for a compacted log the cleaner."""
    delete_delay_ms: int
    is_checked: bool


class Verdict(NamedTuple):
    segment: Segment
    reason: Reason
    due_at_ms: int


class Verdicts(LazySequence[Verdict]):
    """On the oldest live segments of a partition, in their order. Their dates never fall."""

    __slots__ = ("_live", "dates_ms", "reasons")

    def __init__(self, live: Segments) -> None:
        self._live = live
        self.reasons: list[Reason] = []
        self.dates_ms = array("q")

    def segment(self, index: int) -> Segment:
        return self._live[index]

    def column(self, name: Column) -> list[int]:
        return self._live.column(name)[: len(self)]

    def __len__(self) -> int:
        return len(self.reasons)

    def _item(self, index: int) -> Verdict:
        return Verdict(self._live[index], self.reasons[index], self.dates_ms[index])


class Schedule(NamedTuple):
    policy: Policy
    taken: Verdicts
    kept: Segments
    cause: KeptCause
    """Why the first of `kept` stays, and with it all that follow."""

    def due_by(self, instant_ms: int) -> list[Segment]:
        return [self.taken.segment(at) for at in range(bisect_right(self.taken.dates_ms, instant_ms))]


def policy_of(config: Config) -> Policy:
    def limit(name: str) -> int:
        return config.number(config.local_limit(name)) if config.deletes or config.uploads else -1

    period = "log.cleaner.backoff.ms" if config.compacts else "log.retention.check.interval.ms"
    return Policy(
        retention_ms=limit(BY_TIME),
        retention_bytes=limit(BY_SIZE),
        period_ms=config.number(period),
        delete_delay_ms=config.number("file.delete.delay.ms"),
        is_checked=not config.compacts or config.has_cleaner,
    )


def _age_basis(partition: Partition) -> Column:
    return "largest_timestamp_ms" if partition.release.has_time_indexes else "mtime_ms"


def age_basis_ms(partition: Partition, segment: Segment) -> int:
    return segment.largest_timestamp_ms if partition.release.has_time_indexes else segment.mtime_ms


def expires_at_ms(basis_ms: int, retention_ms: int) -> int:
    """The first instant at which `now - basis > retention`."""
    return basis_ms + retention_ms + 1


def expired_among(
    partition: Partition, segments: Sequence[Segment], policy: Policy, now_ms: int
) -> list[Segment]:
    """By their own ages, whatever stands before them."""
    if policy.retention_ms < 0:
        return []
    ages = enumerate(as_segments(segments).column(_age_basis(partition)))
    expired = (
        segments[at] for at, basis_ms in ages if expires_at_ms(basis_ms, policy.retention_ms) <= now_ms
    )
    return [segment for segment in expired if segment.age_source != "unknown"]


def dated_after(partition: Partition, segments: Segments, instant_ms: int) -> Iterator[Segment]:
    ages = enumerate(segments.column(_age_basis(partition)))
    return (segments[at] for at, basis_ms in ages if basis_ms > instant_ms)


def has_expired(partition: Partition, segment: Segment, policy: Policy, now_ms: int) -> bool:
    return bool(expired_among(partition, [segment], policy, now_ms))


def iter_size_headroom(segments: Sequence[Segment], policy: Policy) -> Iterator[int]:
    """For each segment, the bytes still to be written after it before the size pass takes it.

    The limit is a floor: a segment goes only if what follows it reaches retention.bytes alone.
    """
    sizes = as_segments(segments).column("size_bytes")
    excess = sum(sizes) - policy.retention_bytes
    return (passed - excess for passed in accumulate(sizes))


def is_oversize(segments: Sequence[Segment], policy: Policy) -> bool:
    """Whether retention.bytes calls for the first of them."""
    return policy.retention_bytes >= 0 and next(iter_size_headroom(segments, policy)) <= 0


def schedule(partition: Partition, now_ms: int) -> Schedule:
    policy, segments = policy_of(partition.config), partition.live_segments
    if partition.config.deletes and not partition.release.has_unlimited_retention:
        policy = policy._replace(retention_ms=max(0, policy.retention_ms))
    stops_at_watermark = partition.release.retention_stops_at_high_watermark
    watermark = partition.high_watermark if stops_at_watermark else partition.log_end_offset
    if _why_skipped(partition):
        policy = policy._replace(is_checked=False)
    end_offsets = segments.column("end_offset")
    takeable = _count_takeable(segments, end_offsets, watermark) if policy.is_checked else 0
    taken = Verdicts(segments)

    def take(reason: Reason, dates_ms: list[int]) -> None:
        del dates_ms[takeable - len(taken) :]
        taken.reasons += [reason] * len(dates_ms)
        taken.dates_ms.extend(dates_ms)

    def take_while(reason: Reason, are_breached: Iterable[bool]) -> None:
        take(reason, [now_ms for _ in takewhile(bool, are_breached)])

    def by_log_start() -> None:
        ends = end_offsets[len(taken) : -1]
        if ends and ends[0] <= partition.log_start_offset:
            take_while(BY_LOG_START, (end <= partition.log_start_offset for end in ends))

    def by_size() -> None:
        if policy.retention_bytes >= 0:
            take_while(BY_SIZE, (room <= 0 for room in iter_size_headroom(segments[len(taken) :], policy)))

    def by_time(earliest_ms: int, horizon_ms: int) -> None:
        if policy.retention_ms < 0:
            return
        ages = segments.column(_age_basis(partition))[len(taken) : segments.next_undated(len(taken))]
        due_at_ms, dates_ms, life_ms = earliest_ms, [], expires_at_ms(0, policy.retention_ms)
        for basis_ms in ages:
            if basis_ms + life_ms > due_at_ms:
                due_at_ms = basis_ms + life_ms
            dates_ms.append(due_at_ms)
        take(BY_TIME, dates_ms[: bisect_right(dates_ms, horizon_ms)])

    if partition.release.retention_checks_time_last:
        by_log_start()
        by_size()
        by_time(now_ms, max(now_ms, LAST_DATE_MS))
    else:
        by_time(now_ms, now_ms)
        expired = len(taken)
        by_size()
        by_log_start()
        # If those two removed what stopped the time pass, it gets on only at the following check.
        was_blocked = len(taken) > expired
        by_time(now_ms + policy.period_ms if was_blocked else now_ms, LAST_DATE_MS)
    kept = segments[len(taken) :]
    return Schedule(policy, taken, kept, _cause(partition, policy, kept, len(taken) >= takeable))


def freed_by_log_start(partition: Partition, offset: int, now_ms: int) -> list[Segment]:
    """What goes once DeleteRecords has moved the log start, those due anyway too.

    Before 3.0, expired segments behind the cut go only at the check after the next.
    """
    after = schedule(replace(partition, log_start_offset=offset), now_ms)
    soon = takewhile(
        lambda v: v.due_at_ms <= now_ms or has_expired(partition, v.segment, after.policy, now_ms),
        after.taken,
    )
    return [verdict.segment for verdict in soon]


def _why_skipped(partition: Partition) -> KeptCause | None:
    """A check passes over a log that the broker does not serve, and one whose cleaning a move has paused."""
    if partition.state == "live" and not partition.is_current:
        return "orphan"
    if partition.is_moving and partition.config.is_on("log.cleaner.enable"):
        return "partition-moving"
    return None


def _count_takeable(segments: Segments, end_offsets: list[int], high_watermark: int) -> int:
    """UnifiedLog.deletableSegments. The active segment is not exempt, unless it is empty."""
    count = len(end_offsets)
    if count and ((last := segments[-1]).size_bytes == 0 or last.age_source == "unknown"):
        count -= 1
    while count and end_offsets[count - 1] > high_watermark:
        count -= 1
    return count


def _cause(partition: Partition, policy: Policy, kept: Sequence[Segment], is_out_of_reach: bool) -> KeptCause:
    config, skipped = partition.config, _why_skipped(partition)
    if skipped != "orphan" and config.compacts and not config.deletes:
        return "compact-only"
    if not kept or (len(kept) == 1 and not kept[0].size_bytes and kept[0].age_source != "unknown"):
        return "empty"
    if not policy.is_checked:
        return skipped or "cleaner-disabled"
    if kept[0].age_source == "unknown":
        return "unreadable"
    if is_out_of_reach and (policy.retention_ms >= 0 or is_oversize(kept, policy)):
        return "high-watermark"
    return "unlimited-retention" if policy.retention_ms < 0 else "future-timestamp"
