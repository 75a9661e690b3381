"""Which segment goes next, when and why, across every partition."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import nsmallest
from itertools import accumulate, chain, starmap
from typing import Literal, NamedTuple, TypeVar

from logparse.broker.model import Broker, Inspection, Partition
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity, worst_first
from logparse.logdir.evidence import NotAvailable
from logparse.logdir.lazy import LazySequence
from logparse.logdir.segment_list import Column, Segment
from logparse.rules.assumptions import assumption
from logparse.rules.overdue import find_overdue
from logparse.rules.retention import BY_TIME, KeptCause, Policy, Reason, RemoteReason, Schedule
from logparse.rules.timetable import Timetable, timetables_of
from logparse.units import HOUR

WithWrites = Literal["same", "later", "sooner"]
"""What further writes would do to a date."""
_Item = TypeVar("_Item")
_FEW = 32
"""More deletions than a terminal shows."""


@dataclass(frozen=True, slots=True)
class Deletion:
    """A segment that retention will delete."""

    partition: Partition
    segment: Segment
    reason: Reason
    due_at_ms: int
    """The first instant at which a check would take it."""
    policy: Policy
    timetable: Timetable | None = field(default=None, repr=False, compare=False)

    @property
    def expected_at_ms(self) -> int | None:
        """The check that will take it. None where the evidence does not show when checks run."""
        return self.timetable.expected_at_ms(self.partition, self.due_at_ms) if self.timetable else None

    @property
    def latest_at_ms(self) -> int:
        return self.due_at_ms + self.policy.period_ms

    @property
    def removed_by_ms(self) -> int:
        """When its bytes have left the disk."""
        return self.latest_at_ms + self.policy.delete_delay_ms

    @property
    def rolls_active(self) -> bool:
        return self.segment.state == "active"

    @property
    def is_local_only(self) -> bool:
        """On a tiered topic. The log start stays, and the date is "not before": the upload comes first."""
        return self.partition.config.uploads

    @property
    def log_start_offset_after(self) -> int:
        return log_starts_after(self.partition, [self.segment.end_offset])[0]

    @property
    def with_writes(self) -> WithWrites:
        if self.policy.retention_bytes >= 0:
            return "sooner"
        return "later" if self.rolls_active else "same"

    @property
    def settled_by(self) -> str | None:
        """If this rests on an assumed setting, the flag that would settle it."""
        return assumption(self.partition, self.reason)

    @property
    def rests_on_reset_mtime(self) -> bool:
        return (
            self.reason == BY_TIME and self.segment.age_source == "mtime" and self.partition.mtimes_were_reset
        )


def log_starts_after(partition: Partition, end_offsets: Sequence[int]) -> list[int]:
    """After the deletion of each segment that ends there."""
    start, stays = partition.log_start_offset, partition.config.uploads
    return [start if stays or end < start else end for end in end_offsets]


@dataclass(frozen=True, slots=True)
class Kept:
    """A segment that retention will not delete."""

    partition: Partition
    segment: Segment
    cause: KeptCause
    policy: Policy

    @property
    def with_writes(self) -> WithWrites:
        return "sooner" if self.policy.retention_bytes >= 0 else "same"


class Share(NamedTuple):
    """Some live segments of one partition."""

    partition: Partition
    plan: Schedule
    indexes: Sequence[int]
    timetable: Timetable | None = None

    @property
    def size_bytes(self) -> int:
        return sum(self.column("size_bytes"))

    @property
    def dates_ms(self) -> Sequence[int]:
        return self._chosen(self.plan.taken.dates_ms)

    def column(self, name: Column) -> Sequence[int]:
        return self._chosen(self.partition.live_segments.column(name))

    def _chosen(self, numbers: Sequence[int]) -> Sequence[int]:
        if isinstance(self.indexes, range):
            return numbers[self.indexes.start : self.indexes.stop]
        return [numbers[index] for index in self.indexes]

    def likes(self) -> list[Deletion]:
        """For each of its deletions, one that differs only in its offsets, its size and its date."""
        live, reasons = self.partition.live_segments, self.plan.taken.reasons
        plain = len(live) - len(live.others)
        kinds = [reasons[index] if index < plain else index for index in self.indexes]
        indexes = dict(zip(kinds, self.indexes, strict=True))
        examples = {kind: _deletion(self, index) for kind, index in indexes.items()}
        return [examples[kind] for kind in kinds]


class _Shares(LazySequence[_Item]):
    def __init__(self, shares: Sequence[Share]) -> None:
        self.shares = [share for share in shares if share.indexes]
        self._starts = [0, *accumulate(len(share.indexes) for share in self.shares)]

    @property
    def size_bytes(self) -> int:
        return sum(share.size_bytes for share in self.shares)

    def __len__(self) -> int:
        return self._starts[-1]

    def _locate(self, position: int) -> tuple[Share, int]:
        """`position` counts through the shares, one after the other."""
        number = bisect_right(self._starts, position) - 1
        share = self.shares[number]
        return share, share.indexes[position - self._starts[number]]


class Deletions(_Shares[Deletion]):
    """Soonest first. Those that are due together stay in the order of their partitions and offsets."""

    @cached_property
    def _positions(self) -> Sequence[int]:
        if len(self.shares) == 1:
            return range(len(self))
        dates_ms = [*chain.from_iterable(share.dates_ms for share in self.shares)]
        return array("Q", sorted(range(len(self)), key=dates_ms.__getitem__))

    @cached_property
    def _first_few(self) -> list[tuple[Share, int]]:
        """A terminal needs no more than these and the last, so it is spared the sorting of all."""
        starts = [_date_at((share, share.indexes[0])) for share in self.shares]
        early = map(self.shares.__getitem__, sorted(nsmallest(_FEW, range(len(starts)), starts.__getitem__)))
        places = [(share, index) for share in early for index in share.indexes[:_FEW]]
        return sorted(places, key=_date_at)[:_FEW]

    @cached_property
    def _last(self) -> Deletion:
        return _deletion(*max(((share, share.indexes[-1]) for share in reversed(self.shares)), key=_date_at))

    def _item(self, index: int) -> Deletion:
        if index == len(self) - 1:
            return self._last
        return _deletion(*(self._first_few[index] if index < _FEW else self._locate(self._positions[index])))

    def __iter__(self) -> Iterator[Deletion]:
        return starmap(_deletion, map(self._locate, self._positions))

    def soonest_first(self, values: Iterable[_Item]) -> list[_Item]:
        """`values` has one for each deletion, and goes through the shares one after the other."""
        return [*map([*values].__getitem__, self._positions)]


def _date_at(place: tuple[Share, int]) -> int:
    share, index = place
    return share.plan.taken.dates_ms[index]


def _deletion(share: Share, index: int) -> Deletion:
    partition, plan, _, timetable = share
    segment, taken = partition.live_segments[index], plan.taken
    return Deletion(partition, segment, taken.reasons[index], taken.dates_ms[index], plan.policy, timetable)


class KeptSegments(_Shares[Kept]):
    def _item(self, index: int) -> Kept:
        (partition, plan, _, _), at = self._locate(index)
        return Kept(partition, partition.live_segments[at], plan.cause, plan.policy)


@dataclass(frozen=True, slots=True)
class RemoteDeletion:
    """A segment that the leader will delete from remote storage. Consumers then lose its offsets."""

    partition: Partition
    """The leader's copy, or else the one that has got furthest."""
    base_offset: int
    end_offset: int
    size_bytes: int
    max_timestamp_ms: int
    reason: RemoteReason
    due_at_ms: int
    """The first instant at which a remote check would take it."""
    latest_at_ms: int | None
    """None if the segment has to be uploaded first."""
    log_start_offset_after: int
    log_size_bytes: int
    """Of the whole partition, remote and local, as retention.bytes counts it now."""

    @property
    def is_uploaded(self) -> bool:
        return self.latest_at_ms is not None

    @property
    def with_writes(self) -> WithWrites:
        if self.partition.config.number("retention.bytes") >= 0:
            return "sooner"
        is_active = not self.is_uploaded and self.base_offset == self.partition.live_segments[-1].base_offset
        return "later" if is_active else "same"

    @property
    def settled_by(self) -> str | None:
        """If this rests on an assumed setting, the flag that would settle it."""
        config = self.partition.config
        return config[self.reason].settled_by if self.reason in config else None


@dataclass(frozen=True)
class RemoteGap:
    """A tiered partition whose remote segments were not seen."""

    partition: Partition
    reason: str


@dataclass(frozen=True)
class Forecast:
    """What retention will do if nothing more is written."""

    deletions: Deletions
    kept: KeptSegments
    findings: list[Finding]
    schedules: list[tuple[Partition, Schedule]]
    timetables: dict[str, Timetable]
    """By log dir."""
    remote_deletions: list[RemoteDeletion] = field(default_factory=list)
    """Soonest first, and each once, however many replicas were read."""
    remote_gaps: list[RemoteGap] = field(default_factory=list)
    tiered_partitions: int = 0

    @property
    def next(self) -> Deletion | None:
        return self.deletions[0] if self.deletions else None


def deletions_of(partition: Partition, plan: Schedule, timetable: Timetable | None = None) -> Deletions:
    return Deletions([Share(partition, plan, range(len(plan.taken)), timetable)])


def _focused(partition: Partition, plan: Schedule, indexes: Sequence[int], timetable: Timetable) -> Share:
    if partition.focus:
        wanted = {segment.file for segment in partition.focused_segments}
        indexes = [index for index in indexes if partition.live_segments[index].file in wanted]
    return Share(partition, plan, indexes, timetable)


def predict(inspection: Inspection) -> Forecast:
    taken: list[Share] = []
    kept: list[Share] = []
    findings: list[Finding] = []
    timetables = timetables_of(inspection.brokers, inspection.clock)
    for broker in inspection.brokers:
        timetable = timetables[broker.log_dirs[0].path]
        overdue: set[str] = set()
        compacted: set[str] = set()
        for partition in broker.partitions:
            if not partition.is_retained or not partition.is_selected:
                continue
            plan = timetable.schedule(partition)
            taken.append(_focused(partition, plan, range(len(plan.taken)), timetable))
            if plan.kept:
                rest = range(len(plan.taken), len(partition.live_segments))
                kept.append(_focused(partition, plan, rest, timetable))
            if plan.cause == "partition-moving":
                message = (
                    "This partition is being moved to another log dir. Retention deletes nothing from it"
                    " until the move ends."
                )
                findings.append(Finding(Code.PARTITION_MOVING, "warning", message, partition.path))
            if taken[-1].indexes:
                findings.extend(_caveats(broker, taken[-1], inspection.now_ms))
                if partition.topic not in overdue and (
                    late := find_overdue(broker, partition, plan, inspection.now_ms)
                ):
                    overdue.add(partition.topic)  # once is enough for a topic
                    findings.append(late)
                is_said = partition.topic in compacted and not broker.cleaner_faults.stopping(partition)
                if partition.config.compacts and not is_said:
                    found = cleaning_caveat(broker, partition, Deletions(taken[-1:]), inspection.now_ms)
                    compacted.update(partition.topic for f in found if f.code == Code.COMPACTION_PENDING)
                    findings += found
    schedules = [(share.partition, share.plan) for share in taken]
    return Forecast(Deletions(taken), KeptSegments(kept), worst_first(findings), schedules, timetables)


def _caveats(broker: Broker, share: Share, now_ms: int) -> list[Finding]:
    findings, partition, last = [], share.partition, share.indexes[-1]
    live = partition.live_segments
    rolls_active = last == len(live) - 1 and live[-1].state == "active"
    is_imminent = rolls_active and _date_at((share, last)) < now_ms + HOUR  # then it is worth reading it
    found = partition.evidence.all_open_transactions if is_imminent else partition.open_transactions
    opened = partition.open_transactions if isinstance(found, NotAvailable) else found
    if opened and rolls_active:
        message = (
            f"Producer {opened[0].producer_id} has had a transaction open since offset"
            f" {opened[0].first_offset}. Its marker would delay the deletion of the active segment."
        )
        is_young = now_ms - opened[0].timestamp_ms <= partition.config.number("transaction.max.timeout.ms")
        severity: Severity = "info" if is_young and broker.is_running else "warning"
        findings.append(Finding(Code.OPEN_TRANSACTION, severity, message, partition.path))
    return findings


def cleaning_caveat(
    broker: Broker, partition: Partition, deletions: Sequence[Deletion], now_ms: int
) -> list[Finding]:
    if not partition.config.compacts or not deletions:
        return []
    from logparse.rules.cleaner import next_cleaning  # only compact,delete topics pay for the import

    cleaning = next_cleaning(broker, partition, now_ms)
    if broker.cleaner_faults.stopping(partition):
        message = f"The cleaner makes the deletions of {partition.name}, so they wait until it works again."
        return [Finding(Code.OVERDUE, "warning", message, partition.path)]
    touched = bisect_left(deletions, cleaning.end_offset, key=lambda deletion: deletion.segment.base_offset)
    if cleaning.due_at_ms is None or not touched or deletions[touched - 1].latest_at_ms < cleaning.due_at_ms:
        return []
    message = (
        f"The cleaner will first compact {partition.topic}, which may change the dates of its deletions."
    )
    return [Finding(Code.COMPACTION_PENDING, "info", message)]
