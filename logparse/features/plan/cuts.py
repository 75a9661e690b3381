"""How far each partition is cut, and what that frees on each of its replicas."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, takewhile
from operator import itemgetter

from logparse.broker.model import Broker, Partition
from logparse.features.explain.causes import Diagnosis
from logparse.features.safety.records import is_expendable
from logparse.logdir.model import Segment
from logparse.logdir.names import HIGH_WATERMARKS
from logparse.rules.assumptions import unsettled
from logparse.rules.overdue import find_overdue
from logparse.rules.retention import Policy, age_basis_ms, has_expired, policy_of


@dataclass(eq=False)
class DeletableSegments:
    """The oldest segments of one replica, which are the only ones that can go."""

    partition: Partition
    segments: list[Segment]
    """Those that are wholly below the high watermark, oldest first."""
    policy: Policy | None
    """What retention goes on to delete behind a cut. None if the plan must not count on it."""
    already_gone: int = 0
    """How many segments an earlier step has counted."""
    due_count: int = 0
    """How many segments retention would take, if the broker were running."""
    is_counted: bool = True
    """False for a replica that is moved away, so that its bytes are not freed twice."""
    is_being_written: bool = False

    @cached_property
    def _closed_ends(self) -> list[int]:
        return [segment.end_offset for segment in self.segments if segment.state == "closed"]

    @cached_property
    def _running_bytes(self) -> list[int]:
        return [0, *accumulate(segment.allocated_bytes for segment in self.segments)]

    @cached_property
    def _youngest_so_far(self) -> list[Segment]:
        """For each segment, the last to expire among it and those before it."""

        def youth(segment: Segment) -> tuple[bool, int]:
            return segment.age_source == "unknown", age_basis_ms(self.partition, segment)

        return [*accumulate(self.segments, partial(max, key=youth))]

    def count_gone(self, offset: int | None, retention_ms: int | None, now_ms: int) -> int:
        """How many segments are gone after a cut at `offset`, under a retention.ms that may be lowered."""
        count = max(self.already_gone, 0 if offset is None else bisect_right(self._closed_ends, offset))
        if not self.policy:
            return count
        policy = self.policy if retention_ms is None else self.policy._replace(retention_ms=retention_ms)

        def stays(segment: Segment) -> bool:
            return not has_expired(self.partition, segment, policy, now_ms)

        count = max(count, bisect_left(self._youngest_so_far, True, key=stays))
        while count < len(self.segments) and not stays(self.segments[count]):  # the cut took a young one
            count += 1
        return count

    def freed_bytes(self, count: int) -> int:
        return self._running_bytes[count] - self._running_bytes[self.already_gone] if self.is_counted else 0


def deletable_for_broker(in_force: Partition, diagnosis: Diagnosis) -> DeletableSegments:
    """For DeleteRecords or a lower retention.ms, after what retention takes anyway."""
    live, due = in_force.live_segments, diagnosis.due

    def can_go(segment: Segment) -> bool:
        is_kept_active = segment.state == "active" and not segment.size_bytes
        return segment.end_offset <= in_force.high_watermark and not is_kept_active

    segments = [*due, *takewhile(can_go, live[len(due) :])]
    return DeletableSegments(
        in_force, segments, None if diagnosis.overdue else diagnosis.plan.policy, len(due)
    )


def deletable_by_hand(broker: Broker, diagnosis: Diagnosis, now_ms: int) -> DeletableSegments:
    """For `rm`, on a broker that a full disk keeps from starting. It relies on no retention limit."""
    partition = diagnosis.partition
    # A start would raise the high watermark to the new log start, so only the one on disk counts.
    log_dir = broker.log_dir_of(partition)
    watermark = log_dir.checkpointed(HIGH_WATERMARKS, partition.topic, partition.partition) or 0
    # A start would finish an interrupted cleaning or move, and so bring removed offsets back.
    is_cleaning = any(segment.state in ("swap", "cleaned") for segment in partition.segments)
    if partition.is_moving or is_cleaning or not is_expendable(partition):
        return DeletableSegments(partition, [], None)
    closed = takewhile(lambda s: s.state == "closed" and s.end_offset <= watermark, partition.live_segments)
    # What the first check takes anyway goes first, unless the broker had been ignoring that limit.
    was_ignored = find_overdue(broker.supposing("running"), partition, diagnosis.plan, now_ms)
    due = [] if was_ignored or unsettled([partition]) else diagnosis.due
    due_count = len(list(takewhile(lambda segment: segment.age_source != "records", due)))
    return DeletableSegments(partition, list(closed), None, due_count=due_count)


@dataclass(eq=False)
class TopicCut:
    """A lower retention.ms applies to every partition of a topic."""

    cuts: list["Cut"] = field(default_factory=list)
    retention_ms: int | None = None

    @property
    def deletables(self) -> list[tuple["Cut", DeletableSegments]]:
        return [(cut, deletable) for cut in self.cuts for deletable in cut.deletables]

    @cached_property
    def log_dirs(self) -> set[str]:
        return {deletable.partition.log_dir for _, deletable in self.deletables}

    def changed_by(self, retention_ms: int | None) -> Iterable["Cut"]:
        """The partitions with a segment that this retention.ms judges otherwise than the present one."""
        if retention_ms is None or self.retention_ms is None:
            return self.cuts
        ages, (shorter, longer) = self._by_age, sorted((retention_ms, self.retention_ms))
        first, end = (
            bisect_left(ages, shorter, key=itemgetter(0)),
            bisect_right(ages, longer + 1, key=itemgetter(0)),
        )
        return {cut for _, cut in ages[first:end]}

    @cached_property
    def _by_age(self) -> list[tuple[int, "Cut"]]:
        """Retention goes by one of the two times of a segment."""
        ages = (
            (cut.now_ms - at_ms, cut)
            for cut, deletable in self.deletables
            for segment in deletable.segments
            for at_ms in {segment.largest_timestamp_ms, segment.mtime_ms}
        )
        return sorted(ages, key=itemgetter(0))


@dataclass(eq=False)
class Cut:
    """One partition. A cut at an offset applies to every replica, though each rolls its own segments."""

    topic: TopicCut
    best: Partition
    """The copy that speaks for the others."""
    deletables: list[DeletableSegments]
    now_ms: int
    offset: int | None = None

    @property
    def log_dirs(self) -> set[str]:
        return {deletable.partition.log_dir for deletable in self.deletables}

    def count_gone(self, deletable: DeletableSegments) -> int:
        return deletable.count_gone(self.offset, self.topic.retention_ms, self.now_ms)

    def next_segment(self, deletable: DeletableSegments) -> Segment | None:
        count = self.count_gone(deletable)
        return deletable.segments[count] if count < len(deletable.segments) else None

    def also_gone_at(self, offset: int) -> Iterator[Segment]:
        """What a deeper cut would add on any replica, with the expired segments that it uncovers."""
        for deletable in self.deletables:
            partition, policy = deletable.partition, policy_of(deletable.partition.config)
            before, after = self.count_gone(deletable), deletable.count_gone(offset, None, self.now_ms)
            yield from deletable.segments[before:after]
            behind = partition.live_segments[after:]
            yield from takewhile(partial(has_expired, partition, policy=policy, now_ms=self.now_ms), behind)

    def freed_bytes(self) -> Counter[str]:
        """By log dir."""
        freed = Counter[str]()
        for deletable in self.deletables:
            freed[deletable.partition.log_dir] += deletable.freed_bytes(self.count_gone(deletable))
        return freed
