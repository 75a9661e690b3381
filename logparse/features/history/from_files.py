"""Deletions and skipped offsets, and the links from their causes to the groups that they hurt."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from logparse.cluster.model import Replica
from logparse.features.groups.positions import Position
from logparse.features.history.from_metadata import describe_setting
from logparse.features.history.model import Event, EventKind
from logparse.logdir.names import LEADER_EPOCHS
from logparse.system_topics.commit_jumps import CommitJump
from logparse.units import counted, format_instant

_LIMITS = "retention.ms", "retention.bytes", "log.retention.ms", "log.retention.bytes"


def raised_by_ms(replica: Replica) -> int:
    """Raising the log start rewrites leader-epoch-checkpoint. So does a later election."""
    broker, partition = replica
    is_dated = (
        partition.leader_epochs.first_offset == partition.log_start_offset and not partition.mtimes_were_reset
    )
    if is_dated and (written_ms := partition.evidence.mtime_ms(LEADER_EPOCHS)):
        return written_ms
    return broker.last_checkpoint_ms or max(segment.mtime_ms for segment in partition.live_segments)


def latest_deletion(
    best: Replica, copies: Sequence[Replica], readers: Sequence[Position], settings: Sequence[Event]
) -> Event | None:
    """The files show only where the log starts now. `settings` are the changes that may have led to that."""
    partition, start = best.partition, best.partition.log_start_offset
    if (
        not start
        or not partition.is_start_known
        or (partition.config.compacts and not partition.config.deletes)
    ):
        return None
    raised = [copy for copy in copies if copy.partition.log_start_offset >= start]
    at_ms = min(map(raised_by_ms, raised))
    # Retention stops at a boundary of the leader's segments, which may lie inside a segment of a follower.
    is_at_boundary = any(copy.partition.live_segments[0].base_offset >= start for copy in raised)
    kind: EventKind = "segment-deleted" if is_at_boundary else "records-deleted"
    offsets = "offset 0" if start == 1 else f"offsets 0 to {start - 1}"
    if is_at_boundary:
        text = f"The broker deleted {offsets} of {partition.name}."
    elif partition.assignment and len(raised) >= len(partition.assignment.replicas):
        text = f"DeleteRecords deleted {offsets} of {partition.name}."
    else:
        text = f"DeleteRecords, or retention on another replica, deleted {offsets} of {partition.name}."
    cause = None if kind == "records-deleted" else lowering_before(settings, at_ms, partition.size_bytes)
    victims = [position for position in readers if position.lost]
    for position in victims[:3]:
        text += f" Group {position.group} had not read {position.lost:,} of them."
    if len(victims) > 3:
        text += f" {counted(len(victims) - 3, 'more group')} lost some too."
    if cause and cause.key:
        change = describe_setting(cause.key, cause.old, cause.new)
        text += f" The likely cause: {cause.key} {change} at {format_instant(cause.at_ms)}."
    if any(segment.state == "deleted" and segment.base_offset < start for segment in partition.segments):
        text += " Some of the deleted records are still in .deleted files."
    return Event(
        at_ms,
        kind,
        text,
        partition.topic,
        partition.partition,
        offsets=range(start),
        is_exact=False,
        is_loss=bool(victims),
        cause_at_ms=cause.at_ms if cause else None,
    )


def lowering_before(settings: Iterable[Event], at_ms: int, size_bytes: int) -> Event | None:
    """The last change that made a retention limit stricter, or set one, and that was still in force."""

    def is_stricter(event: Event) -> bool:
        if not event.new or not event.new.isdecimal():
            return False
        if event.key and event.key.endswith(".bytes") and size_bytes < int(event.new):
            return False  # a size limit never takes a log below that size
        return not event.old or not event.old.isdecimal() or int(event.new) < int(event.old)

    earlier = (event for event in settings if event.key in _LIMITS and event.at_ms <= at_ms)
    in_force = {(event.key, event.broker_id): event for event in sorted(earlier, key=attrgetter("at_ms"))}
    return max(filter(is_stricter, in_force.values()), key=attrgetter("at_ms"), default=None)


def commit_skip(jump: CommitJump, deletion: Event | None) -> Event | None:
    """None unless the files show that the group cannot have read what its commit passed over."""
    name = f"{jump.topic}-{jump.partition}"
    text = f"The commit of group {jump.group} in {name} jumped from {jump.from_offset} to {jump.to_offset}"
    start = deletion.offsets.stop if deletion and deletion.offsets else 0
    was_overtaken = (
        deletion is not None and deletion.at_ms <= jump.at_ms and jump.from_offset < start <= jump.to_offset
    )
    if was_overtaken:
        text += f", after {start - jump.from_offset:,} of those offsets had been deleted."
    elif jump.had_no_members:
        text += (
            ", while the group had no members. That is a reset, unless a consumer assigns itself this"
            " partition."
        )
    else:
        return None
    return Event(
        jump.at_ms,
        "commit-skip",
        text,
        jump.topic,
        jump.partition,
        group=jump.group,
        offsets=range(jump.from_offset, jump.to_offset),
        is_loss=True,
        cause_at_ms=deletion.at_ms if deletion and was_overtaken else None,
    )
