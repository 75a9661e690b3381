"""How full each volume is, and what uses it. Sizes come from the inspection, so no file is read again."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from logparse.broker.model import Broker, Inspection
from logparse.broker.volumes import volumes_of
from logparse.cluster import disk_use
from logparse.features.predict.estimates import Estimates
from logparse.logdir.volumes import Space
from logparse.units import DAY


class TopicSize(NamedTuple):
    topic: str
    allocated_bytes: int
    """Of the live segments of all the replicas that were read."""


class VolumeState(NamedTuple):
    space: Space
    brokers: list[Broker]
    full_at_ms: int | None
    """At the recent write rate. None if that is not within a year, or not known."""
    bytes_per_second: float
    topics: list[TopicSize]
    """Largest first."""
    other_bytes: int | None
    """What is used by anything but the live segments of topics. None unless whole log dirs were read."""

    @property
    def is_nearly_full(self) -> bool:
        return disk_use.is_nearly_full(self.space)

    @property
    def is_full(self) -> bool:
        return disk_use.is_full(self.space)

    def is_critical(self, now_ms: int) -> bool:
        return self.is_full or self._fills_by(now_ms + DAY)

    def is_worrying(self, now_ms: int) -> bool:
        return self.is_nearly_full or self._fills_by(now_ms + 7 * DAY)

    def _fills_by(self, instant_ms: int) -> bool:
        return self.full_at_ms is not None and self.full_at_ms <= instant_ms


@dataclass(frozen=True)
class DiskOverview:
    """What is on the disks."""

    volumes: list[VolumeState]
    """Fullest first. A copy has none, unless its size was given."""
    topics: list[TopicSize]
    """Largest first."""
    partition_count: int

    @property
    def allocated_bytes(self) -> int:
        return sum(topic.allocated_bytes for topic in self.topics)


def make_overview(inspection: Inspection, estimates: Estimates, disk_bytes: int | None) -> DiskOverview:
    served = [partition for partition in inspection.partitions if partition.state == "live"]
    sizes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for partition in served:
        sizes[partition.log_dir][partition.topic] += sum(partition.live_segments.column("allocated_bytes"))
    whole = {log_dir.path for log_dir in inspection.log_dirs if log_dir.is_whole}

    volumes = []
    for space in volumes_of(inspection.brokers, disk_bytes):
        paths = set(space.log_dirs)
        brokers = [broker for broker in inspection.brokers if any(d.path in paths for d in broker.log_dirs)]
        estimated = [volume for volume in estimates.volumes if paths.issuperset(volume.log_dirs)]
        full_at_ms = min(filter(None, (volume.full_at_ms for volume in estimated)), default=None)
        rate = sum(volume.bytes_per_second for volume in estimated)
        topics = _add_up(sizes[path] for path in space.log_dirs)
        other_bytes = None
        if paths <= whole and not inspection.is_partly_read:
            other_bytes = space.used_bytes - sum(topic.allocated_bytes for topic in topics)
        volumes.append(VolumeState(space, brokers, full_at_ms, rate, topics, other_bytes))
    volumes.sort(key=lambda volume: -volume.space.used_share)
    names = {(partition.cluster_id, partition.name) for partition in served if partition.is_retained}
    return DiskOverview(volumes, _add_up(sizes.values()), len(names))


def _add_up(sizes: Iterable[Counter[str]]) -> list[TopicSize]:
    """Topics that use no space are left out."""
    return [TopicSize(*entry) for entry in sum(sizes, Counter[str]()).most_common()]
