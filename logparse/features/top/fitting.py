"""The largest retention.bytes with which a topic fits the volumes that are too small for it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from math import inf

from logparse.broker.model import Partition
from logparse.cluster.disk_use import NEARLY_FULL
from logparse.cluster.model import Cluster
from logparse.features.capacity.levels import SteadyLevel, find_levels, measured_at_ms
from logparse.features.capacity.model import VolumeCapacity
from logparse.features.predict.estimates import overshoot_bytes
from logparse.features.safety.records import is_expendable
from logparse.rules.retention import policy_of

_ROOM_TO_SPARE = 0.05
_STEP_BYTES = 1 << 10


def fitting_limit(
    cluster: Cluster, example: Partition, volumes: Sequence[VolumeCapacity], now_ms: int
) -> int | None:
    """None if no limit is needed, if none would be enough, or if the topic holds state and not history."""
    if not is_expendable(example) or example.config.compacts:
        return None
    limits = [_limit_on(cluster, example.topic, volume, now_ms) for volume in volumes]
    limit, present = min(limits, default=inf), policy_of(example.config.actual).retention_bytes
    return int(limit) if 0 < limit < (inf if present < 0 else present) else None


def _iter_levels(cluster: Cluster, volume: VolumeCapacity, now_ms: int) -> Iterator[SteadyLevel]:
    for broker in cluster.brokers:
        for partition in broker.partitions:
            if partition.log_dir in volume.log_dirs and partition.is_selected and partition.is_retained:
                yield find_levels(partition, measured_at_ms(broker, now_ms))[0]


def _most_bytes(level: SteadyLevel, limit: float) -> float:
    """What a partition takes, today or later, under this limit."""
    partition, rate = level.partition, level.bytes_per_ms
    policy, sizes = policy_of(partition.config), partition.live_segments.column("size_bytes")
    excess = max(overshoot_bytes(partition, policy, rate) + rate * policy.delete_delay_ms, *sizes, 0)
    unlimited = inf if level.steady_bytes is None and rate else level.steady_bytes or 0
    return min(max(partition.size_bytes, unlimited), limit + excess)


def _limit_on(cluster: Cluster, topic: str, volume: VolumeCapacity, now_ms: int) -> float:
    """Other topics keep what they have, or get what they level off at. It is 0 if nothing is enough."""
    levels = list(_iter_levels(cluster, volume, now_ms))
    own = [level for level in levels if level.partition.topic == topic]
    others = (level for level in levels if level.partition.topic != topic)
    taken = volume.other_bytes + sum(max(o.partition.size_bytes, o.steady_bytes or 0) for o in others)
    if not own or taken + sum(_most_bytes(level, inf) for level in own) <= volume.size_bytes * NEARLY_FULL:
        return inf
    room = volume.size_bytes * (NEARLY_FULL - _ROOM_TO_SPARE) - taken
    limits = range(0, volume.size_bytes + _STEP_BYTES, _STEP_BYTES)
    too_large = bisect_left(limits, True, key=lambda limit: sum(_most_bytes(o, limit) for o in own) > room)
    limit = limits[max(0, too_large - 1)]
    unit = 1 << max(0, limit.bit_length() - 5)  # so that it is a round number
    return limit - limit % unit
