"""What a broker's log says that the broker did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from logparse.units import SECOND

Kind = Literal[
    "logs-loaded",
    "started",
    "time-told",
    "check",
    "segment-deleted",
    "start-raised",
    "records-deleted",
    "truncated",
    "watermark-lowered",
    "partition-deleted",
    "folder-dropped",
    "coordinator-heard",
    "cleaner-started",
    "cleaner-died",
    "uncleanable",
    "log-dir-failed",
    "failed",
]

_ONE_VISIT_MS = 2 * SECOND
"""A check logs all that it does to one partition within this time."""
_NOTICE_MS = 10 * SECOND
"""A broker drops the folders of a deleted topic within this time after it has heard of the deletion."""


class LoggedEvent(NamedTuple):
    at_ms: int
    kind: Kind
    partition: str = ""
    """Its folder's name, such as `orders-0`."""
    offset: int = 0
    """A segment's base offset, or the new start, end or high watermark of the log."""
    amount: int = 0
    """A size, the interval of the checks, the time in UTC, a thread's number, or the old high watermark."""
    reason: str = ""
    """The rule that deleted a segment, or the cause of a fault."""


class LoggedDeletion(NamedTuple):
    """What one check deleted from one partition, for one reason."""

    at_ms: int
    partition: str
    reason: str
    base_offsets: list[int]
    end_offset: int
    """At least the offsets below this went. The log does not always say where the last segment ended."""
    size_bytes: int


@dataclass(frozen=True)
class BrokerLog:
    events: Sequence[LoggedEvent]
    """Oldest first."""
    is_zone_known: bool
    """If not, every time may be off by hours."""

    @cached_property
    def _by_kind(self) -> dict[Kind, list[LoggedEvent]]:
        by_kind = defaultdict(list)
        for event in self.events:
            by_kind[event.kind].append(event)
        return by_kind

    def of_kind(self, kind: Kind) -> list[LoggedEvent]:
        return self._by_kind.get(kind, [])

    def last(self, kind: Kind) -> LoggedEvent | None:
        return next(reversed(self.of_kind(kind)), None)

    def last_ms(self, kind: Kind) -> int:
        return event.at_ms if (event := self.last(kind)) else 0

    @cached_property
    def deletions(self) -> list[LoggedDeletion]:
        """Oldest first."""
        by_partition = defaultdict(list)
        for event in self.events:
            if event.kind in ("segment-deleted", "start-raised"):
                by_partition[event.partition].append(event)
        visits = (visit for events in by_partition.values() for visit in _iter_visits(events))
        return sorted(deletion for visit in visits for deletion in _iter_deletions(visit))

    @cached_property
    def _lowerings(self) -> dict[LoggedEvent, LoggedEvent]:
        """For a truncation, the next fall of its partition's high watermark, unless another comes first."""
        truncations, lowerings = {}, {}
        for event in self.events:
            if event.kind == "truncated":
                truncations[event.partition] = event
            elif event.kind == "watermark-lowered" and event.partition in truncations:
                lowerings[truncations.pop(event.partition)] = event
        return lowerings

    def committed_offsets_cut_by(self, truncation: LoggedEvent) -> range:
        """A truncation takes the high watermark down with it. A new leader's can lower it too, but less."""
        lowering = self._lowerings.get(truncation)
        if lowering and lowering.offset <= truncation.offset:
            return range(lowering.offset, lowering.amount if lowering.amount > truncation.offset else 0)
        return range(0)

    def shows_move(self, partition: str, folder: str) -> bool:
        """Under ZooKeeper, each broker's group coordinator logs a deleted partition, and never a moved one.

        Its silence counts only if it was heard earlier in the same run, as its logger may be turned off.
        """
        dropped = next((event for event in self.of_kind("folder-dropped") if event.partition == folder), None)
        if not dropped or any(event.partition == partition for event in self.of_kind("partition-deleted")):
            return False
        starts = (event.at_ms for event in self.of_kind("logs-loaded") if event.at_ms <= dropped.at_ms)
        began_ms = max(starts, default=0)
        heard = self.of_kind("coordinator-heard")
        return any(began_ms <= event.at_ms <= dropped.at_ms - _NOTICE_MS for event in heard)

    def deletion_of(self, partition: str, offset: int) -> LoggedDeletion | None:
        own = (deletion for deletion in reversed(self.deletions) if deletion.partition == partition)
        return next((each for each in own if each.base_offsets[0] <= offset < each.end_offset), None)


def _iter_visits(events: list[LoggedEvent]) -> Iterator[list[LoggedEvent]]:
    visit: list[LoggedEvent] = []
    for event in events:
        if visit and event.at_ms - visit[0].at_ms > _ONE_VISIT_MS:
            yield visit
            visit = []
        visit.append(event)
    yield visit


def _iter_deletions(visit: list[LoggedEvent]) -> Iterator[LoggedDeletion]:
    by_reason = defaultdict(list)
    for event in visit:
        if event.kind == "segment-deleted":
            by_reason[event.reason].append(event)
    for reason, segments in by_reason.items():
        bases = sorted(segment.offset for segment in segments)
        end = min((event.offset for event in visit if event.offset > bases[-1]), default=bases[-1] + 1)
        size_bytes = sum(segment.amount for segment in segments)
        yield LoggedDeletion(segments[0].at_ms, segments[0].partition, reason, bases, end, size_bytes)
