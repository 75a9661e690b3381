"""One record's life: why it is still here, and when it goes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from logparse.advice import actions
from logparse.broker.model import Broker, Inspection, Partition
from logparse.features.predict.forecast import Deletion, deletions_of
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.rules.retention import Schedule, age_basis_ms, expires_at_ms
from logparse.rules.rolling import Roll, next_roll, roll_limit_ms
from logparse.rules.timetable import Timetable, timetables_of
from logparse.units import DAY, HOUR, MINUTE

if TYPE_CHECKING:
    from logparse.broker_log.events import LoggedDeletion

RecordState = Literal[
    "live",
    # It is still on disk, but no consumer can read it.
    "below-log-start",
    "deleted",
    "set-aside",  # in a -delete or -stray folder
    # It is not on this disk.
    "gone",
    "remote",
    "missing",  # compacted away, or inside damage
    "not-written",
]


@dataclass(frozen=True)
class RecordFate:
    """Where one record is, and when it goes."""

    partition: Partition
    plan: Schedule
    state: RecordState
    offset: int | None
    timestamp_ms: int | None = None
    segment: Segment | None = None
    deletion: Deletion | None = None
    waits_for: Segment | None = None
    """An earlier segment that is newer than its own."""
    roll: Roll | None = None
    earlier_are_gone: bool = False
    """For a question about a time: whether a deleted record may have been the answer."""
    logged: "LoggedDeletion | None" = None
    """What the broker's log says of its deletion."""

    @property
    def expires_at_ms(self) -> int | None:
        """When it would go, if records expired one by one."""
        if self.timestamp_ms is None or self.plan.policy.retention_ms < 0:
            return None
        return expires_at_ms(self.timestamp_ms, self.plan.policy.retention_ms)

    @property
    def worst_case_ms(self) -> int | None:
        """The greatest age that a record with an honest timestamp can reach in this topic."""
        policy = self.plan.policy
        if policy.retention_ms < 0 or self.partition.config.uploads or self.partition.config.compacts:
            return None  # each merge by the cleaner renews a record
        return roll_limit_ms(self.partition.config) + policy.retention_ms + policy.period_ms

    @property
    def fix(self) -> actions.AlterTopic | None:
        """A segment.ms that lets later records go soon after they expire."""
        if self.state != "live" or self.waits_for:
            return None
        for roll_ms in (DAY, HOUR, 10 * MINUTE, MINUTE):
            if 6 * roll_ms <= self.plan.policy.retention_ms:
                is_sooner = roll_ms < roll_limit_ms(self.partition.config)
                return actions.AlterTopic(self.partition.topic, "segment.ms", roll_ms) if is_sooner else None
        return None


def find_fates(inspection: Inspection, offset: int | None, timestamp_ms: int | None) -> list[RecordFate]:
    """For each partition, but Kafka's own only if there is no other."""
    partitions = [p for p in inspection.partitions if p.is_retained or p.state in ("delete", "stray")]
    partitions = [p for p in partitions if not p.topic.startswith("__")] or partitions
    timetables = timetables_of(inspection.brokers, inspection.clock)
    fates = (_find_fate(p, timetables[p.log_dir], offset, timestamp_ms) for p in partitions)
    fates = (_with_logged(fate, timetables[fate.partition.log_dir].broker) for fate in fates)
    found = (fate for fate in fates if fate.partition.is_retained or fate.state == "set-aside")
    return sorted(found, key=lambda fate: fate.state == "not-written")


def _with_logged(fate: RecordFate, broker: Broker) -> RecordFate:
    if not broker.log or fate.offset is None or fate.state not in ("gone", "deleted"):
        return fate
    return replace(fate, logged=broker.log.deletion_of(fate.partition.name, fate.offset))


def _find_fate(
    partition: Partition, timetable: Timetable, offset: int | None, timestamp_ms: int | None
) -> RecordFate:
    """Of the record at `offset`, or else the first one stamped `timestamp_ms` or later."""
    plan, live = timetable.schedule(partition), partition.live_segments
    found = required(
        partition.evidence.find_record(partition.log_start_offset if offset is None else offset, timestamp_ms)
    )
    if offset is not None and offset < partition.log_start_offset:
        holders = [
            s for s in partition.segments if s.base_offset <= offset < s.end_offset and s.state != "cleaned"
        ]
        if not holders:
            return RecordFate(partition, plan, "gone", offset)
        state: RecordState = "below-log-start" if holders[-1].is_live else "deleted"
        return RecordFate(partition, plan, state, offset, segment=holders[-1])
    if offset is not None:
        is_remote = partition.is_remote(offset)
    else:  # for a time, the first local record is no answer while older ones may match too
        is_remote = partition.is_remote((found.record.offset if found else partition.log_end_offset) - 1)
    if is_remote:
        return RecordFate(partition, plan, "remote", offset)
    if not found or offset not in (None, found.record.offset):
        is_hole = offset is not None and offset < partition.log_end_offset
        is_emptied = offset is None and partition.log_start_offset >= partition.log_end_offset > 0
        state = "missing" if is_hole else "not-written"
        return RecordFate(
            partition, plan, "gone" if is_emptied else state, offset, earlier_are_gone=is_emptied
        )

    segment, _, record = found
    if not partition.is_retained:
        return RecordFate(partition, plan, "set-aside", record.offset, segment=segment)
    newest = max(live[: live.index(segment) + 1], key=lambda s: (age_basis_ms(partition, s), s.base_offset))
    return RecordFate(
        partition=partition,
        plan=plan,
        state="live",
        offset=record.offset,
        timestamp_ms=record.timestamp_ms if record.timestamp_ms >= 0 else None,
        segment=segment,
        deletion=next((d for d in deletions_of(partition, plan, timetable) if d.segment == segment), None),
        waits_for=None if newest == segment or plan.policy.retention_ms < 0 else newest,
        roll=next_roll(partition, segment) if segment.state == "active" else None,
        earlier_are_gone=timestamp_ms is not None and _follows_deleted(partition, record.offset),
    )


def _follows_deleted(partition: Partition, offset: int) -> bool:
    """Whether this is the oldest record that is left, and older ones have been deleted or compacted away."""
    oldest = required(partition.evidence.find_record(partition.log_start_offset))
    return offset > 0 and oldest is not None and oldest.record.offset == offset
