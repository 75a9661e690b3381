"""Estimates for partitions that are being written. None of this enters the exact schedule."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import NamedTuple

from logparse.broker.model import Broker, Inspection, Partition
from logparse.broker.volumes import volumes_of
from logparse.cluster.disk_use import is_full
from logparse.features.predict.forecast import Deletion, Forecast
from logparse.logdir.evidence import if_available
from logparse.logdir.lazy import LazySequence
from logparse.logdir.segment_list import Segment, Segments
from logparse.logdir.volumes import Space
from logparse.rules.retention import Policy, Schedule, iter_size_headroom
from logparse.rules.rolling import next_roll, roll_limit_ms, segment_limit_bytes
from logparse.units import DAY, HOUR, LAST_DATE_MS, MINUTE, SECOND

_RECENT_SEGMENTS = 10
_IDLE_AFTER_MS = 5 * MINUTE
_HORIZON_MS = 366 * DAY


class EstimatedDeletion(NamedTuple):
    """A segment that retention.bytes deletes before its scheduled date, if writes go on as they do now."""

    partition: Partition
    segment: Segment
    at_ms: int
    bytes_per_second: float


@dataclass(frozen=True, eq=False, slots=True)
class _SizeDeletions(LazySequence[EstimatedDeletion]):
    partition: Partition
    bytes_per_second: float
    indexes: Sequence[int]
    """Among the live segments."""
    dates_ms: Sequence[int]

    def __len__(self) -> int:
        return len(self.indexes)

    def _item(self, index: int) -> EstimatedDeletion:
        segment = self.partition.live_segments[self.indexes[index]]
        return EstimatedDeletion(self.partition, segment, self.dates_ms[index], self.bytes_per_second)


def next_deletion(
    scheduled: Deletion | None, estimated: Iterable[EstimatedDeletion]
) -> Deletion | EstimatedDeletion | None:
    """The one that comes first. If they tie, the schedule is preferred, because it is exact."""
    first = min(estimated, key=lambda deletion: deletion.at_ms, default=None)
    if first and (scheduled is None or first.at_ms < scheduled.due_at_ms):
        return first
    return scheduled


def date_of(deletion: Deletion | EstimatedDeletion | None) -> int | None:
    if deletion is None:
        return None
    return deletion.due_at_ms if isinstance(deletion, Deletion) else deletion.at_ms


@dataclass(frozen=True)
class Growth:
    """A partition that is being written."""

    partition: Partition
    bytes_per_second: float
    size_deletions: Sequence[EstimatedDeletion]
    """Oldest first."""
    steady_bytes: int | None
    """The size at which it levels off, just before a deletion; None if it never does."""


@dataclass(frozen=True)
class Volume:
    """The file system of some log dirs, and how fast it fills."""

    log_dirs: list[str]
    broker_id: int | None
    free_bytes: int
    bytes_per_second: float
    full_at_ms: int | None
    """It is now for a volume that is already all but full, and None if retention keeps up for a year."""


@dataclass(frozen=True)
class Estimates:
    """What happens if writes go on at their recent rate."""

    partitions: list[Growth]
    volumes: list[Volume]
    next: Deletion | EstimatedDeletion | None
    """The next deletion of all, whether it is scheduled or estimated."""

    def full_by(self, instant_ms: int) -> list[Volume]:
        """Soonest first. Of those that are already all but full, the one with the least room comes first."""
        filling = (v for v in self.volumes if v.full_at_ms is not None and v.full_at_ms <= instant_ms)
        return sorted(filling, key=lambda volume: (volume.full_at_ms, volume.free_bytes))

    @property
    def first_to_fill(self) -> Volume | None:
        """Among all brokers. It is None if no volume is full within a year."""
        return next(iter(self.full_by(LAST_DATE_MS)), None)


def estimate(inspection: Inspection, forecast: Forecast, disk_bytes: int | None = None) -> Estimates:
    """`disk_bytes` is the size of each log dir's volume; by default the file system is asked."""
    brokers = {log_dir.path: broker for broker in inspection.brokers for log_dir in broker.log_dirs}
    found = (
        grow(brokers[partition.log_dir], partition, plan, inspection.now_ms)
        for partition, plan in forecast.schedules
    )
    growths = [growth for growth in found if growth]
    volumes = []
    for broker in inspection.brokers:
        for space in measured_volumes(broker, disk_bytes):
            paths, free_bytes = space.log_dirs, space.free_bytes
            own = [growth for growth in growths if growth.partition.log_dir in paths]
            schedules = [entry for entry in forecast.schedules if entry[0].log_dir in paths]
            full_at_ms: int | None = inspection.now_ms
            if not is_full(space):
                full_at_ms = _full_at_ms(forecast, schedules, own, free_bytes, inspection.now_ms)
            rate = sum(growth.bytes_per_second for growth in own)
            volumes.append(Volume(paths, broker.id, free_bytes, rate, full_at_ms))
    firsts = (deletion for growth in growths for deletion in growth.size_deletions[:1])
    return Estimates(growths, volumes, next_deletion(forecast.next, firsts))


def grow(broker: Broker, partition: Partition, plan: Schedule, now_ms: int) -> Growth | None:
    """None unless the partition is being written."""
    live = partition.live_segments
    rate = write_rate(partition, live, now_ms) if live and broker.is_running else 0
    if not rate:
        return None
    size_deletions = _size_deletions(partition, plan, rate, now_ms)
    return Growth(partition, rate * SECOND, size_deletions, _steady_bytes(partition, plan, rate))


def next_rolls(growths: Iterable[Growth], now_ms: int) -> dict[str, int]:
    """By the partition's path. They are apart from the other estimates, because each costs a read."""
    waits_ms = {
        g.partition.path: _until_roll_ms(g.partition, g.bytes_per_second / SECOND, now_ms) for g in growths
    }
    return {path: min(now_ms + int(wait_ms), LAST_DATE_MS) for path, wait_ms in waits_ms.items()}


def _until_roll_ms(partition: Partition, bytes_per_ms: float, now_ms: int) -> float:
    roll = next_roll(partition, partition.live_segments[-1])
    after_ms = roll.after_ms or now_ms + roll_limit_ms(partition.config)
    return max(0, min(roll.bytes_left / bytes_per_ms, after_ms - now_ms))


def _size_deletions(
    partition: Partition, plan: Schedule, bytes_per_ms: float, now_ms: int
) -> Sequence[EstimatedDeletion]:
    live, policy, scheduled_ms = partition.live_segments, plan.policy, plan.taken.dates_ms
    if policy.retention_bytes < 0 or not policy.is_checked:
        return ()
    indexes, dates_ms = array("q"), array("q")
    active = len(live) - 1 if live[-1].state == "active" else None
    for index, headroom in enumerate(iter_size_headroom(live, policy)):
        at_ms = now_ms + max(0, headroom) / bytes_per_ms
        if at_ms < (scheduled_ms[index] if index < len(scheduled_ms) else LAST_DATE_MS):
            if index == active:  # it fills first, and its date moves with it
                at_ms += _until_roll_ms(partition, bytes_per_ms, now_ms)
            indexes.append(index)
            dates_ms.append(int(at_ms))
    return _SizeDeletions(partition, bytes_per_ms * SECOND, indexes, dates_ms) if indexes else ()


def _steady_bytes(partition: Partition, plan: Schedule, bytes_per_ms: float) -> int | None:
    config, policy = partition.config, plan.policy
    levels = [
        policy.retention_bytes,
        bytes_per_ms * policy.retention_ms if plan.cause != "future-timestamp" else -1,
    ]
    cleaned = compacted_bytes(partition, bytes_per_ms) if config.compacts and not config.deletes else None
    if cleaned is not None:
        levels.append(cleaned)
    floor = min((level for level in levels if level >= 0), default=None)
    if floor is None or not policy.is_checked:
        return None
    return int(floor + overshoot_bytes(partition, policy, bytes_per_ms))


def compacted_bytes(partition: Partition, bytes_per_ms: float) -> float | None:
    """Where cleaning begins. If writes go to keys that exist, the cleaner brings it back to today's size."""
    config = partition.config
    ratio = float(config["min.cleanable.dirty.ratio"].value)
    if ratio >= 1:
        return None
    return partition.size_bytes / (1 - ratio) + bytes_per_ms * config.number("min.compaction.lag.ms")


def overshoot_bytes(partition: Partition, policy: Policy, bytes_per_ms: float) -> float:
    """How far a log passes its limit: by a whole segment, and by what is written until the next check."""
    segment_bytes = min(segment_limit_bytes(partition), bytes_per_ms * roll_limit_ms(partition.config))
    return segment_bytes + bytes_per_ms * policy.period_ms


def write_rate(partition: Partition, live: Segments, now_ms: int) -> float:
    """Over the last hour or ten segments, and over one segment at least."""
    written = live.column("largest_timestamp_ms" if partition.mtimes_were_reset else "mtime_ms")
    sizes, active = live.column("size_bytes"), live[-1]
    last_write_ms = max(compress(written[-2:], sizes[-2:]), default=0)
    if now_ms - last_write_ms > _IDLE_AFTER_MS or now_ms < last_write_ms - MINUTE:
        return 0
    # The cleaner shrinks closed segments, so theirs are not the bytes that were written.
    first = max(0, len(live) - 1 - (1 if partition.config.compacts else _RECENT_SEGMENTS))
    while first < len(live) - 2 and now_ms - written[first + 1] > HOUR:
        first += 1
    if len(live) > 1:
        since_ms, size = written[first], sum(sizes[first + 1 :])
    elif abs(active.largest_timestamp_ms - last_write_ms) < MINUTE:
        since_ms = if_available(partition.evidence.first_timestamp_ms(active)) or last_write_ms
        size = active.size_bytes
    else:
        return 0
    # A burst is no rate: writing must have gone on for longer than it has since paused.
    is_steady = last_write_ms - since_ms >= max(SECOND, now_ms - last_write_ms)
    return size / (max(now_ms, last_write_ms) - since_ms) if is_steady else 0


def projection(
    forecast: Forecast,
    schedules: Sequence[tuple[Partition, Schedule]],
    growths: Sequence[Growth],
    now_ms: int,
) -> Callable[[int], int]:
    """The bytes of live segments at a later instant: the schedule, plus whatever `growths` add."""
    growing = {growth.partition.path: growth for growth in growths}
    still = _remaining(forecast, [entry for entry in schedules if entry[0].path not in growing])
    moving = [
        (growing[p.path], _remaining(forecast, [(p, plan)])) for p, plan in schedules if p.path in growing
    ]

    def used(instant_ms: int) -> int:
        total = float(still(instant_ms))
        for growth, remaining in moving:
            size = remaining(instant_ms) + growth.bytes_per_second * (instant_ms - now_ms) / SECOND
            ceiling = size if growth.steady_bytes is None else max(growth.steady_bytes, remaining(instant_ms))
            total += min(size, ceiling)
        return int(total)

    return used


def _remaining(forecast: Forecast, schedules: Sequence[tuple[Partition, Schedule]]) -> Callable[[int], int]:
    total = sum(partition.size_bytes for partition, _ in schedules)
    removals = sorted(
        (forecast.timetables[partition.log_dir].freed_at_ms(partition, plan.policy, due_at_ms), size)
        for partition, plan in schedules
        for due_at_ms, size in zip(plan.taken.dates_ms, plan.taken.column("size_bytes"), strict=True)
    )
    instants = [instant for instant, _ in removals]
    freed = [0, *accumulate(size for _, size in removals)]
    return lambda instant_ms: total - freed[bisect_right(instants, instant_ms)]


def _full_at_ms(
    forecast: Forecast,
    schedules: list[tuple[Partition, Schedule]],
    growths: list[Growth],
    free_bytes: int,
    now_ms: int,
) -> int | None:
    """Use can fall as well as rise, so step forward before bisecting."""
    unlimited = (growth.bytes_per_second * _HORIZON_MS / SECOND for growth in growths)
    most = sum(
        min(size, growth.steady_bytes or size) for growth, size in zip(growths, unlimited, strict=True)
    )
    if not growths or most < free_bytes:
        return None
    used = projection(forecast, schedules, growths, now_ms)
    capacity = used(now_ms) + free_bytes
    before, ahead = 0, SECOND
    while used(now_ms + ahead) < capacity:
        before, ahead = ahead, ahead * 3 // 2
        if ahead > _HORIZON_MS:
            return None
    while ahead - before > max(SECOND, ahead // 200):
        middle = (before + ahead) // 2
        before, ahead = (before, middle) if used(now_ms + middle) >= capacity else (middle, ahead)
    return now_ms + ahead


def measured_volumes(broker: Broker, disk_bytes: int | None) -> list[Space]:
    """A growth rate needs whole log dirs of a running broker. A volume that is already full needs neither."""
    found = volumes_of([broker], disk_bytes)
    is_measured = broker.is_running or disk_bytes is not None
    whole = {log_dir.path for log_dir in broker.log_dirs if log_dir.is_whole}
    return [space for space in found if is_full(space) or (is_measured and whole.issuperset(space.log_dirs))]
