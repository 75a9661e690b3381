"""How the copies of each partition compare."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from logparse.broker.model import Partition
from logparse.findings.model import Finding
from logparse.logdir.losses import LostOffsets
from logparse.system_topics.assignments import NO_LEADER

Status = Literal["diverged", "behind", "same", "single"]
STATUSES: tuple[Status, ...] = get_args(Status)
"""Worst first."""


@dataclass(frozen=True)
class Dropped:
    """What a copy drops when it rejoins. The figures after `offsets` are None if they cannot be read."""

    offsets: range
    records: int | None
    from_ms: int | None
    to_ms: int | None


@dataclass(frozen=True)
class ComparedCopy:
    """One broker's replica."""

    partition: Partition
    dropped: Dropped | None = None
    restarts_at_offset: int | None = None
    """Set if it is so far behind that it drops its whole log, and begins again at this offset."""
    differs_at_offset: int | None = None
    """From here on it holds other records than the best copy, or lacks some."""
    uncompared: range = range(0)
    """The offsets that should have been compared with the best copy, and could not be."""
    losses: tuple[LostOffsets, ...] = ()
    """The holes that a deep read shows in it."""
    was_in_flight: bool = False
    """Whether all that it drops was still uncommitted when its broker shut down, moments later."""
    is_handing_over: bool = False
    """Whether it led until a moment ago, and is about to drop the writes that it had not committed."""
    is_lagging: bool = False
    """Whether it ends earlier than the best copy, and not just because it was read at another instant."""

    @property
    def broker_id(self) -> int | None:
        return self.partition.broker_id

    @property
    def log_start_offset(self) -> int:
        return self.partition.log_start_offset

    @property
    def log_end_offset(self) -> int:
        return self.partition.log_end_offset

    @property
    def would_lose(self) -> int:
        """How many offsets it drops on rejoining."""
        return self.dropped.offsets.stop - self.dropped.offsets.start if self.dropped else 0

    @property
    def would_lose_committed(self) -> int:
        """How many of those lie below its own high watermark, so that consumers may have read them."""
        if not self.dropped or self.partition.high_watermark_source == "no-checkpoint":
            return 0
        return max(
            0, min(self.partition.high_watermark, self.dropped.offsets.stop) - self.dropped.offsets.start
        )


@dataclass(frozen=True)
class ReplicaSet:
    """All the copies of one partition that were read."""

    best: Partition
    copies: list[ComparedCopy]
    unseen_brokers: list[int]
    """Those that hold a replica which was not read."""

    @property
    def topic(self) -> str:
        return self.best.topic

    @property
    def partition(self) -> int:
        return self.best.partition

    @property
    def best_broker_id(self) -> int | None:
        return self.best.broker_id

    @property
    def leader_id(self) -> int | None:
        assignment = self.best.assignment
        return None if assignment is None or assignment.leader == NO_LEADER else assignment.leader

    @property
    def isr(self) -> list[int] | None:
        return list(self.best.assignment.isr) if self.best.assignment else None

    @property
    def diverges_at_offset(self) -> int | None:
        offsets = (copy.differs_at_offset for copy in self.copies)
        return min((offset for offset in offsets if offset is not None), default=None)

    @property
    def status(self) -> Status:
        if len(self.copies) == 1:
            return "single"
        if self.diverges_at_offset is not None:
            return "diverged"
        return (
            "behind"
            if any(copy.log_end_offset < self.best.log_end_offset for copy in self.copies)
            else "same"
        )

    @property
    def is_lagging(self) -> bool:
        return any(copy.is_lagging for copy in self.copies)

    @property
    def has_lasting_difference(self) -> bool:
        return any(copy.differs_at_offset is not None and not copy.is_handing_over for copy in self.copies)

    @property
    def is_offline(self) -> bool:
        return self.best.assignment is not None and self.best.assignment.leader == NO_LEADER

    @property
    def is_under_replicated(self) -> bool:
        assignment = self.best.assignment
        return assignment is not None and bool(assignment.fallen_behind)


class LogDirLoad(NamedTuple):
    """What one log dir holds."""

    broker_id: int | None
    log_dir: str
    replicas: int
    leaders: int
    size_bytes: int


@dataclass(frozen=True)
class Replicas:
    """How the copies of every partition compare."""

    partitions: list[ReplicaSet]
    """Worst first."""
    balance: list[LogDirLoad]
    findings: list[Finding]
