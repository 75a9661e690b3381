"""The lists on the screen of `explain`: the partitions in a chosen order, and what clutters a full volume."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Literal, assert_never, get_args

from logparse.broker.model import Partition
from logparse.cluster.disk_use import LEFTOVERS, Usage, UsageClass, is_nearly_full
from logparse.features.explain.causes import Diagnosis
from logparse.features.explain.explanation import Explanation, VolumeUsage
from logparse.logdir.names import is_internal

Order = Literal["held", "size", "name", "deletion"]
ORDERS: tuple[Order, ...] = get_args(Order)

_LEFT_BEHIND: tuple[UsageClass, ...] = (*LEFTOVERS, "future-dirs", "cleaner-files")


@dataclass(frozen=True)
class Clutter:
    """A file or folder that is not Kafka's, or the leftovers of one class in a partition's folder."""

    path: str
    kind: UsageClass
    allocated_bytes: int


def in_order(diagnoses: Iterable[Diagnosis], order: Order) -> list[Diagnosis]:
    """Equal ones keep their order."""
    match order:
        case "held":
            return sorted(diagnoses, key=lambda d: -d.held_bytes)
        case "size":
            return sorted(diagnoses, key=lambda d: -d.partition.size_bytes)
        case "name":
            return sorted(diagnoses, key=lambda d: _by_name(d.partition))
        case "deletion":
            return sorted(diagnoses, key=lambda d: d.plan.taken[0].due_at_ms if d.plan.taken else inf)
        case _:
            assert_never(order)


def _by_name(partition: Partition) -> tuple[bool, str, int, int]:
    return is_internal(partition.topic), partition.topic, partition.partition, partition.broker_id or 0


def nearly_full(explanation: Explanation) -> list[VolumeUsage]:
    """The fullest comes first."""
    found = (volume for volume in explanation.volumes if is_nearly_full(volume.space))
    return sorted(found, key=lambda volume: -volume.space.used_share)


def find_clutter(explanation: Explanation) -> list[Clutter]:
    """All of it on the nearly full volumes, however small, with the largest first."""
    log_dirs = tuple(f"{path}/" for volume in nearly_full(explanation) for path in volume.space.log_dirs)
    if not log_dirs:
        return []
    found = (entry for usage in explanation.brokers for entry in _iter_clutter(usage))
    return sorted(
        (entry for entry in found if entry.path.startswith(log_dirs)),
        key=lambda entry: (-entry.allocated_bytes, entry.path),
    )


def _iter_clutter(usage: Usage) -> Iterator[Clutter]:
    for entry in usage.foreign:
        yield Clutter(entry.path, "foreign", entry.allocated_bytes)
    for partition, tally in usage.folders:
        for kind in _LEFT_BEHIND:
            if kind in tally.allocated:
                yield Clutter(partition.path, kind, tally.allocated[kind])
