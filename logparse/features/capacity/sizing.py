"""Adds up the partitions' steady sizes by topic and by volume, and finds the longest retention that fits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from logparse.broker.model import Inspection, Partition
from logparse.cluster.disk_use import NEARLY_FULL
from logparse.config.keys import LONG_MAX
from logparse.features.capacity.levels import BASES, GROWING, SteadyLevel, find_levels, measured_at_ms
from logparse.features.capacity.model import (
    ANY_RETENTION,
    Capacity,
    Fit,
    SteadyTopicSize,
    TopicCapacity,
    VolumeCapacity,
    VolumeSize,
)
from logparse.features.predict.estimates import measured_volumes
from logparse.logdir.segment_list import as_segments
from logparse.logdir.volumes import Space, find_volumes
from logparse.rules.assumptions import unsettled
from logparse.segment.batch import HEADER_BYTES
from logparse.segment.index import OFFSET_ENTRY_BYTES, TIME_ENTRY_BYTES
from logparse.units import SECOND, YEAR

_PRECISION = 1.002


class _Pair(NamedTuple):
    today: SteadyLevel
    supposed: SteadyLevel


class _Volume(NamedTuple):
    capacity: VolumeCapacity
    spare_bytes: float
    """What is left of its usable share after --set. It can be negative."""


def estimate_capacity(inspection: Inspection, disk_bytes: int | None = None) -> Capacity:
    """`disk_bytes` is the size of each log dir's volume; by default the file system is asked."""
    by_topic: defaultdict[tuple[int, str], list[_Pair]] = defaultdict(list)
    by_log_dir: defaultdict[str, list[_Pair]] = defaultdict(list)
    instants = [measured_at_ms(broker, inspection.now_ms) for broker in inspection.brokers]
    for number, (broker, at_ms) in enumerate(zip(inspection.brokers, instants, strict=True)):
        for partition in broker.partitions:
            if partition.is_selected and partition.is_retained:
                pair = _Pair(*find_levels(partition, at_ms))
                by_topic[number, partition.topic].append(pair)
                by_log_dir[partition.log_dir].append(pair)

    volumes = [
        _volume(space, disk_bytes, [pair for path in space.log_dirs for pair in by_log_dir[path]])
        for space in _find_spaces(inspection, disk_bytes)
    ]
    volume_of = {path: volume for volume in volumes for path in volume.capacity.log_dirs}
    topics = [_topic(pairs, volume_of) for pairs in by_topic.values()]
    return Capacity(
        topics=sorted(topics, key=_topic_rank),
        volumes=sorted((volume.capacity for volume in volumes), key=_volume_rank),
        unmeasured_log_dirs=[d.path for d in inspection.log_dirs if d.path not in volume_of],
        earliest_rate_ms=min((ms for ms in instants if ms and ms < inspection.now_ms), default=None),
        settled_by=unsettled(pair.today.partition for pairs in by_topic.values() for pair in pairs),
    )


def _find_spaces(inspection: Inspection, disk_bytes: int | None) -> list[Space]:
    """Only whole log dirs can be held against a volume. Brokers that share a file system share its space."""
    whole = {log_dir.path: log_dir for log_dir in inspection.log_dirs if log_dir.is_whole}
    spaces = [
        space
        for broker in inspection.brokers
        for space in measured_volumes(broker, disk_bytes)
        if all(path in whole for path in space.log_dirs)
    ]
    if disk_bytes is not None:
        return spaces
    return find_volumes(whole[path] for space in spaces for path in space.log_dirs)


def _topic_rank(topic: TopicCapacity) -> tuple[float, float, str]:
    size = topic.outcome.steady_bytes
    return -math.inf if size is None else -size, -topic.bytes_per_second, topic.topic


def _volume_rank(volume: VolumeCapacity) -> tuple[int, float]:
    return get_args(Fit).index(volume.outcome.fit), -volume.outcome.least_bytes / max(1, volume.size_bytes)


def _with_indexes(partition: Partition, size: float) -> float:
    """Today's indexes are among a volume's other bytes. Data beyond today's brings more of them."""
    if size <= partition.size_bytes:
        return size
    interval_bytes = max(HEADER_BYTES, partition.config.number("index.interval.bytes"))
    return size + (size - partition.size_bytes) * (OFFSET_ENTRY_BYTES + TIME_ENTRY_BYTES) / interval_bytes


def _least_bytes(level: SteadyLevel) -> float:
    size = level.partition.size_bytes if level.steady_bytes is None else level.steady_bytes
    return _with_indexes(level.partition, size)


def _reserved_bytes(levels: Iterable[SteadyLevel]) -> float:
    """What others must leave to these partitions. One that never levels off gets a year of writes."""
    return sum(
        _least_bytes(level) + (level.bytes_per_ms * YEAR if level.steady_bytes is None else 0)
        for level in levels
    )


def _longest_retention_ms(levels: Sequence[SteadyLevel], spare_bytes: float) -> int | None:
    """The longest time limit for all of `levels`, which may use `spare_bytes` more than they have now."""
    room_bytes = spare_bytes + _reserved_bytes(levels)
    curves = [(level.partition, level.curve) for level in levels if level.curve]

    def fits(retention_ms: int) -> bool:
        return sum(_with_indexes(p, curve.size_at(retention_ms)) for p, curve in curves) <= room_bytes

    if fits(LONG_MAX):
        return ANY_RETENTION
    if not fits(SECOND):
        return None
    short, long = SECOND, LONG_MAX
    while long > short * _PRECISION:
        middle = math.isqrt(short * long)
        short, long = (middle, long) if fits(middle) else (short, middle)
    return short


def _adjustable(pairs: Iterable[_Pair]) -> list[SteadyLevel]:
    """The partitions of written topics whose size follows a time limit. Kafka's own topics are left alone."""
    levels = [level for _, level in pairs if level.curve and not level.partition.topic.startswith("__")]
    written = {level.partition.topic for level in levels if level.bytes_per_ms}
    return [level for level in levels if level.partition.topic in written]


def _is_supposed(pairs: Iterable[_Pair]) -> bool:
    return any(pair.supposed.partition.config.is_supposed for pair in pairs)


def _log_bytes_on_disk(partition: Partition) -> int:
    """Preallocated space and the unused end of a block stay among the other bytes."""
    live = partition.live_segments
    deleted = (segment for segment in as_segments(partition.segments).others if segment.state == "deleted")
    live_bytes = sum(map(min, live.column("size_bytes"), live.column("allocated_bytes")))
    return live_bytes + sum(min(segment.size_bytes, segment.allocated_bytes) for segment in deleted)


def _volume(space: Space, disk_bytes: int | None, pairs: Sequence[_Pair]) -> _Volume:
    size_bytes = disk_bytes or space.used_bytes + space.free_bytes
    partitions = [pair.today.partition for pair in pairs]
    other_bytes = max(0, space.used_bytes - sum(map(_log_bytes_on_disk, partitions)))
    supposed = [pair.supposed for pair in pairs]
    spare_bytes = size_bytes * NEARLY_FULL - other_bytes - _reserved_bytes(supposed)
    sized = [level for level in _adjustable(pairs) if not level.partition.config.uploads]
    capacity = VolumeCapacity(
        log_dirs=space.log_dirs,
        broker_ids=sorted({p.broker_id for p in partitions if p.broker_id is not None}),
        size_bytes=size_bytes,
        used_bytes=space.used_bytes,
        other_bytes=other_bytes,
        bytes_per_second=sum(level.bytes_per_ms for level in supposed) * SECOND,
        today=_volume_size([pair.today for pair in pairs], other_bytes, size_bytes),
        with_set=_volume_size(supposed, other_bytes, size_bytes) if _is_supposed(pairs) else None,
        sized_topics=sorted({level.partition.topic for level in sized}),
        longest_retention_ms=_longest_retention_ms(sized, spare_bytes) if sized else None,
    )
    return _Volume(capacity, spare_bytes)


def _volume_size(levels: Sequence[SteadyLevel], other_bytes: int, size_bytes: int) -> VolumeSize:
    least_bytes = other_bytes + round(sum(map(_least_bytes, levels)))
    growth = sum(level.bytes_per_ms for level in levels if level.basis in GROWING) * SECOND
    is_steady = all(level.steady_bytes is not None for level in levels)
    fit: Fit
    if least_bytes > size_bytes:
        fit = "too-large"
    elif growth:
        fit = "grows"
    elif not is_steady:
        fit = "unknown"
    elif least_bytes > size_bytes * NEARLY_FULL:
        fit = "tight"
    else:
        fit = "fits"
    return VolumeSize(fit, least_bytes, growth, is_steady)


def _topic(pairs: Sequence[_Pair], volume_of: dict[str, _Volume]) -> TopicCapacity:
    today = [pair.today for pair in pairs]
    sized = _adjustable(pairs)
    is_sized = bool(sized) and all(level.partition.log_dir in volume_of for level in sized)
    return TopicCapacity(
        topic=today[0].partition.topic,
        broker_id=today[0].partition.broker_id,
        bytes_per_second=sum(level.bytes_per_ms for level in today) * SECOND,
        size_bytes=sum(level.partition.size_bytes for level in today),
        idle_bytes=sum(level.partition.size_bytes for level in today if level.basis == "idle"),
        today=_topic_size(today),
        with_set=_topic_size([pair.supposed for pair in pairs]) if _is_supposed(pairs) else None,
        is_sized=is_sized,
        longest_retention_ms=_longest_on_every_volume(sized, volume_of) if is_sized else None,
    )


def _topic_size(levels: Sequence[SteadyLevel]) -> SteadyTopicSize:
    sizes = [level.steady_bytes for level in levels if level.steady_bytes is not None]
    basis = min((level.basis for level in levels), key=BASES.index)
    return SteadyTopicSize(basis, sum(sizes) if len(sizes) == len(levels) else None)


def _longest_on_every_volume(levels: Sequence[SteadyLevel], volume_of: dict[str, _Volume]) -> int | None:
    by_volume: defaultdict[str, list[SteadyLevel]] = defaultdict(list)
    for level in levels:
        by_volume[volume_of[level.partition.log_dir].capacity.log_dirs[0]].append(level)
    limits = []
    for path, own in by_volume.items():
        longest_ms = _longest_retention_ms(own, volume_of[path].spare_bytes)
        if longest_ms is None:
            return None
        if longest_ms != ANY_RETENTION:
            limits.append(longest_ms)
    return min(limits, default=ANY_RETENTION)
