"""The size at which one partition levels off, if writes go on at their recent rate."""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

from logparse.broker.model import Broker, Partition
from logparse.config.keys import LONG_MAX
from logparse.features.predict.estimates import compacted_bytes, overshoot_bytes, write_rate
from logparse.rules.retention import BY_TIME, has_expired, is_oversize, policy_of, schedule
from logparse.units import HOUR, MINUTE

Basis = Literal[
    "unknown", "blocked", "unlimited", "compacted", "compacted-and-deleted", "tiered", "retention", "idle"
]
BASES: tuple[Basis, ...] = get_args(Basis)
"""What a steady size rests on, the least certain first."""
GROWING: tuple[Basis, ...] = "blocked", "unlimited"

_CLOCK_SKEW_MS = HOUR
"""A timestamp further ahead than this blocks retention by time. Kafka 4 accepts this much by default."""


@dataclass(frozen=True, slots=True)
class Curve:
    """How a partition's steady size depends on its time limit."""

    bytes_per_ms: float
    least_bytes: float
    most_bytes: float
    extra_bytes: float

    def size_at(self, retention_ms: int) -> float:
        by_time = self.bytes_per_ms * (LONG_MAX if retention_ms < 0 else retention_ms)
        return max(self.least_bytes, min(by_time, self.most_bytes)) + self.extra_bytes


@dataclass(frozen=True, slots=True)
class SteadyLevel:
    partition: Partition
    bytes_per_ms: float
    basis: Basis
    steady_bytes: int | None
    """Its log files just before a deletion, with those that wait as .deleted. None if it has none."""
    curve: Curve | None = None
    """None if a time limit does not decide its size."""


def measured_at_ms(broker: Broker, now_ms: int) -> int | None:
    """When write rates are taken: now, or else when the broker was last seen running. None if not known."""
    if broker.mtimes_were_reset:
        return now_ms if broker.is_running else None
    seen_ms = broker.seen_running_at_ms(now_ms)
    if broker.is_running and now_ms - seen_ms <= MINUTE:
        return now_ms
    return seen_ms or None


def find_levels(partition: Partition, at_ms: int | None) -> tuple[SteadyLevel, SteadyLevel]:
    """Under the settings in force, and under --set."""
    is_supposed = partition.config.is_supposed
    actual = replace(partition, config=partition.config.actual) if is_supposed else partition
    if at_ms is None:
        return SteadyLevel(actual, 0, "unknown", None), SteadyLevel(partition, 0, "unknown", None)
    rate = write_rate(actual, actual.live_segments, at_ms) if actual.live_segments else 0

    def level_of(copy: Partition) -> SteadyLevel:
        return _written(copy, rate, at_ms) if rate else _idle(copy, at_ms)

    today = level_of(actual)
    return today, level_of(partition) if is_supposed else today


def _idle(partition: Partition, at_ms: int) -> SteadyLevel:
    """A nightly job looks idle by day. So the partition is taken to be filled again as it has been."""
    config, size = partition.config, partition.size_bytes
    if not size:
        return SteadyLevel(partition, 0, "idle", 0)
    policy, kept = policy_of(config), size
    actual_ms = policy_of(config.actual).retention_ms
    if config.is_supposed and policy != policy_of(config.actual):
        kept -= sum(segment.size_bytes for segment in schedule(partition, at_ms).due_by(at_ms))
    if actual_ms <= 0 or policy.retention_ms < 0:
        return SteadyLevel(partition, 0, "idle", kept)
    curve = Curve(size / actual_ms, kept, _size_limit(policy.retention_bytes), 0)
    return SteadyLevel(partition, 0, "idle", round(curve.size_at(policy.retention_ms)), curve)


def _size_limit(retention_bytes: int) -> float:
    return retention_bytes if 0 <= retention_bytes < LONG_MAX else math.inf


def _is_stuck(partition: Partition, at_ms: int) -> bool:
    """Whether a segment that has to go stays. The high watermark of a busy log is always a little behind."""
    plan = schedule(partition, at_ms)
    if plan.cause != "high-watermark":
        return plan.cause in ("cleaner-disabled", "orphan", "unreadable")
    return has_expired(partition, plan.kept[0], plan.policy, at_ms) or is_oversize(plan.kept, plan.policy)


def _written(partition: Partition, rate: float, at_ms: int) -> SteadyLevel:
    config, policy = partition.config, policy_of(partition.config)
    if partition.tiering_sign:  # tiered by settings that were not seen
        return SteadyLevel(partition, rate, "unknown", None)
    if not policy.is_checked or _is_stuck(partition, at_ms):
        return SteadyLevel(partition, rate, "blocked", None)

    extra = overshoot_bytes(partition, policy, rate) + rate * policy.delete_delay_ms
    most, least = _size_limit(policy.retention_bytes), 0.0
    has_time_limit = 0 <= policy.retention_ms < LONG_MAX
    if config.compacts and not has_time_limit and most == math.inf:
        cleaned = compacted_bytes(partition, rate)
        if cleaned is None:
            return SteadyLevel(partition, rate, "unlimited", None)
        return SteadyLevel(partition, rate, "compacted", round(cleaned + extra))

    basis: Basis = "compacted-and-deleted" if config.compacts else "retention"
    if config.uploads:  # a segment waits for its upload, and the local limit cannot exceed the total one
        basis, least = "tiered", rate * config.number("remote.log.manager.task.interval.ms")
        if config.number(BY_TIME) >= 0:
            most = min(most, rate * config.number(BY_TIME))
    if max(partition.live_segments.column("largest_timestamp_ms")) > at_ms + _CLOCK_SKEW_MS:
        size_limit = _size_limit(policy.retention_bytes)
        if size_limit < math.inf:
            return SteadyLevel(partition, rate, basis, round(size_limit + extra))
        return SteadyLevel(partition, rate, "blocked" if has_time_limit else "unlimited", None)

    curve = Curve(rate, least, most, extra) if config.deletes or config.uploads else None
    if curve is None or (not has_time_limit and most == math.inf):
        return SteadyLevel(partition, rate, "unlimited", None, curve)
    return SteadyLevel(partition, rate, basis, round(curve.size_at(policy.retention_ms)), curve)
