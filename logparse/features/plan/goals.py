"""What a plan has to achieve, what it may not touch, and how far it has got."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from logparse.broker.model import Broker, Inspection
from logparse.broker.volumes import volumes_of
from logparse.errors import InputError
from logparse.logdir.model import Segment
from logparse.logdir.volumes import Space
from logparse.units import listing

_EQUALLY_FULL = 0.05
"""Between volumes whose used shares are this close, the worth of the data decides."""


@dataclass(frozen=True)
class PlanOptions:
    """What the operator asks of a plan."""

    free_bytes: int = 0
    """To free on each broker."""
    free_share: float | None = None
    """If given, it replaces `free_bytes`: this share of each volume is to be free afterwards."""
    protect: tuple[str, ...] = ()
    """Globs of topics that no step may touch."""
    keep_ms: int | None = None
    """No record that is younger may be deleted."""
    broker_ids: tuple[int, ...] = ()
    """The brokers that need space. If it is empty, all do."""
    stopped: bool = False
    """Whether the broker is down, so that no step may need it."""

    def __post_init__(self) -> None:
        if self.free_share is not None and not 0 < self.free_share < 1:
            raise InputError(f"free_share must be between 0 and 1, not {self.free_share}")
        for name, value in (("free_bytes", self.free_bytes), ("keep_ms", self.keep_ms or 0)):
            if value < 0:
                raise InputError(f"{name} must not be negative, and is {value}")

    def protects(self, topic: str) -> bool:
        return any(fnmatchcase(topic, glob) for glob in self.protect)

    def keeps(self, segment: Segment, now_ms: int) -> bool:
        if self.keep_ms is None or not segment.size_bytes:
            return False
        return segment.age_source == "unknown" or now_ms - segment.largest_timestamp_ms < self.keep_ms


class Goal(NamedTuple):
    """So many allocated bytes are to be freed in these log dirs, taken together."""

    log_dirs: tuple[str, ...]
    wanted_bytes: int


class Ledger:
    """The bytes that the steps so far free in each log dir."""

    def __init__(self, inspection: Inspection, options: PlanOptions, disk_bytes: int | None) -> None:
        self.brokers = _choose_brokers(inspection, options)
        self.volumes = {path: v for v in volumes_of(inspection.brokers, disk_bytes) for path in v.log_dirs}
        if options.free_share is None:
            goals = [Goal(tuple(d.path for d in b.log_dirs), options.free_bytes) for b in self.brokers]
        else:
            goals = [_goal_for(volume, options.free_share) for volume in self._volumes_of(self.brokers)]
        self.goals = {path: goal for goal in goals for path in goal.log_dirs}
        self._freed = Counter[str]()
        self._received = Counter[str]()

    def _volumes_of(self, brokers: Iterable[Broker]) -> Iterable[Space]:
        for log_dir in (log_dir for broker in brokers for log_dir in broker.log_dirs):
            if log_dir.path not in self.volumes:
                raise InputError(
                    f"{log_dir.path} is a copy, so the size of the broker's volume is not known; "
                    "give --disk-size, or give --free a size such as 100GiB"
                )
            yield self.volumes[log_dir.path]

    def copy(self) -> Self:
        """For steps that are only tried."""
        other = copy.copy(self)
        other._freed, other._received = self._freed.copy(), self._received.copy()
        return other

    def add(self, freed: Mapping[str, int]) -> None:
        self._freed.update(freed)

    def receive(self, log_dir: str, size_bytes: int) -> None:
        self._received[log_dir] += size_bytes

    def missing_bytes(self, log_dir: str) -> int:
        """Of the goal that this log dir counts for. It is negative if more than enough is freed."""
        goal = self.goals.get(log_dir)
        return goal.wanted_bytes - sum(self._freed[path] for path in goal.log_dirs) if goal else 0

    def used_share(self, log_dir: str, adding_bytes: int = 0) -> float:
        """Of its volume, after the steps so far. It is 0 if the volume is not known."""
        if not (volume := self.volumes.get(log_dir)):
            return 0
        change = adding_bytes + sum(self._received[path] - self._freed[path] for path in volume.log_dirs)
        return (volume.used_bytes + change) / max(1, volume.used_bytes + volume.free_bytes)

    def neediest(self, log_dirs: Iterable[str]) -> list[str]:
        """Of those that still need space, the ones on the fullest volumes."""
        shares = {path: self.used_share(path) for path in log_dirs if self.missing_bytes(path) > 0}
        fullest = max(shares.values(), default=0)
        return [path for path, share in shares.items() if share >= fullest - _EQUALLY_FULL]


def _goal_for(volume: Space, free_share: float) -> Goal:
    wanted_free_bytes = math.ceil(free_share * (volume.used_bytes + volume.free_bytes))
    return Goal(tuple(volume.log_dirs), max(0, wanted_free_bytes - volume.free_bytes))


def _choose_brokers(inspection: Inspection, options: PlanOptions) -> list[Broker]:
    found = [broker.id for broker in inspection.brokers if broker.id is not None]
    for broker_id in options.broker_ids:
        if broker_id not in found:
            others = f"only those of {listing([f'broker {n}' for n in found])}" if found else "no node id"
            raise InputError(f"--broker {broker_id}: its log dirs were not found; PATH has {others}")
    return [
        broker for broker in inspection.brokers if not options.broker_ids or broker.id in options.broker_ids
    ]
