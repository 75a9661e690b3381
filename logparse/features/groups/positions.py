"""Where one group stands in one partition."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from logparse.broker.model import Partition
from logparse.features.predict.forecast import Deletion, RemoteDeletion, WithWrites

Status = Literal["lost", "ahead", "at-risk", "unknown", "safe", "caught-up"]
STATUSES: tuple[Status, ...] = get_args(Status)
"""Worst first."""
State = Literal["lost", "ahead", "at-risk", "unknown", "keeping-up", "safe", "caught-up"]
"""What a screen shows: the status, except that a group that is keeping up is not called at risk."""
STATES: tuple[State, ...] = get_args(State)
"""Worst first."""

CommitSource = Literal["offsets-log", "offsets-file", "no-commit", "share-state"]
GroupType = Literal["consumer", "share"]
OffsetRanges = tuple[tuple[int, int], ...]
"""Pairs of a first offset and an exclusive end. They are in order, and do not touch each other."""


def first_unfinished(offset: int, finished: OffsetRanges) -> int:
    for first, end in finished:
        if first <= offset < end:
            return end
    return offset


@dataclass(frozen=True)
class Position:
    """One group's commit in one partition, and what retention will do to the records after it."""

    group: str
    topic: str
    partition: int
    committed_offset: int | None
    """None if the group has no commit here. For a share group, it is the lowest unfinished offset."""
    replica: Partition | None
    """None if no copy of the partition was read."""
    deletion: Deletion | None
    """The first that takes an unread offset, if that is a local deletion."""
    remote_deletion: RemoteDeletion | None
    """The first that takes an unread offset, if that is a remote deletion."""
    remote_gap: str | None
    """On a tiered topic: why the remote segments cannot date the loss."""
    estimated_loss_at_ms: int | None
    """An earlier date, if writes go on at their recent rate."""
    remote_loss_at_ms: int | None
    """When remote retention reaches an unread offset. With a `remote_gap`, it comes from local segments."""
    latest_loss_at_ms: int | None
    """For one that `reads_remotely` and has a `remote_gap`: by when it will have lost data."""
    with_writes: WithWrites
    commit_expires_at_ms: int | None
    members: int | None
    source: CommitSource
    group_type: GroupType = "consumer"
    finished: OffsetRanges = ()
    """The later offsets that a share group has acknowledged, rejected or given up on."""
    is_keeping_up: bool = False
    """Whether a consumer of the group is at work on the topic, and its next record is new."""
    is_purged: bool = False
    """Whether only Kafka Streams moves the log start, past what it has read. That is no loss."""

    def count_unread(self, start: int, end: int) -> int:
        """The offsets from `start` up to `end`, without those that are `finished`."""
        unread = max(0, end - start)
        for first, stop in self.finished:
            unread -= max(0, min(end, stop) - max(start, first))
        return unread

    @property
    def is_start_unstored(self) -> bool:
        """A share group's start offset is only in its broker's memory until the first acknowledgement."""
        was_written_to = self.replica is None or self.replica.log_end_offset > 0
        return self.group_type == "share" and self.committed_offset is None and was_written_to

    @cached_property
    def first_unread(self) -> int:
        """The first offset that it has not read and still can."""
        start = max(self.committed_offset or 0, self.replica.log_start_offset if self.replica else 0)
        return first_unfinished(start, self.finished)

    @property
    def reads_remotely(self) -> bool:
        """Whether its next record is only in remote storage."""
        return self.replica is not None and self.replica.is_remote(self.first_unread)

    @cached_property
    def lost(self) -> int | None:
        if not self.replica:
            return None
        if self.committed_offset is None:
            return None if self.is_start_unstored and self.replica.log_start_offset > 0 else 0
        lost = 0 if self.is_purged else self.count_unread(self.committed_offset, self.first_unread)
        return None if lost and not self.replica.is_start_known else lost

    @property
    def rescuable(self) -> int:
        """Of the lost offsets, those in files that are still on disk."""
        if not self.replica or not self.lost:
            return 0
        start, end = self.committed_offset or 0, self.first_unread
        ranges = {(s.base_offset, s.end_offset) for s in self.replica.segments if s.state != "cleaned"}
        on_disk = sum(self.count_unread(max(start, base), min(end, stop)) for base, stop in ranges)
        return min(self.lost, on_disk)

    @property
    def readable(self) -> int | None:
        return self.count_unread(self.first_unread, self.replica.high_watermark) if self.replica else None

    @property
    def lag(self) -> int | None:
        if not self.replica or self.committed_offset is None:
            return self.readable
        return self.count_unread(self.committed_offset, self.replica.high_watermark)

    @property
    def skips(self) -> dict[str, int] | None:
        """Offsets never processed, by `auto.offset.reset`. Under `none` the consumer fails instead."""
        if self.lost is None:
            return None
        if self.group_type == "share":  # it moves to the log start offset, whatever its settings
            return {"earliest": self.lost, "latest": self.lost}
        must_reset = self.lost or self.committed_offset is None
        return {"earliest": self.lost, "latest": self.lag or 0 if must_reset else 0}

    @property
    def first_loss(self) -> Deletion | RemoteDeletion | None:
        """The first scheduled deletion that takes an unread offset."""
        return self.deletion or self.remote_deletion

    @property
    def loses_at_ms(self) -> int | None:
        return self.first_loss.due_at_ms if self.first_loss else None

    @property
    def expected_loss_at_ms(self) -> int | None:
        """The check that makes that deletion. Only the leader's takes records from a consumer."""
        deletion = self.deletion
        return deletion.expected_at_ms if deletion and deletion.partition.role == "leader" else None

    @property
    def scheduled_loss_at_ms(self) -> int | None:
        return self.expected_loss_at_ms or self.loses_at_ms

    @property
    def deadline_ms(self) -> int | None:
        """The earliest of the dates."""
        return self.estimated_loss_at_ms or self.scheduled_loss_at_ms or self.remote_loss_at_ms

    @property
    def proven_loss_at_ms(self) -> int | None:
        """The earliest date of a loss that rests on no assumed setting. An estimate goes by a known size."""
        if self.estimated_loss_at_ms or not self.replica:
            return self.estimated_loss_at_ms
        if self.first_loss:
            return None if self.first_loss.settled_by else self.first_loss.due_at_ms
        is_assumed = self.replica.config["retention.ms"].settled_by
        return None if is_assumed else self.remote_loss_at_ms or self.latest_loss_at_ms

    @cached_property
    def status(self) -> Status:
        if not self.replica or self.is_start_unstored:
            return "unknown"
        if self.lost:
            return "lost"
        if self.first_unread > self.replica.log_end_offset:
            return "unknown" if self.replica.role == "follower" else "ahead"  # a follower may just trail
        if self.deadline_ms is not None:
            return "at-risk"
        if self.replica.is_out_of_sync:
            return "unknown"  # the leader may hold more
        if not self.lag:
            return "caught-up"
        has_unseen_tier = self.remote_gap is not None or self.replica.tiering_sign is not None
        is_unreadable = any(segment.age_source == "unknown" for segment in self.replica.segments)
        is_blind = has_unseen_tier or is_unreadable or self.replica.is_moving
        return "unknown" if is_blind else "safe"

    @property
    def state(self) -> State:
        status = self.status
        return "keeping-up" if status == "at-risk" and self.is_keeping_up else status


def victims_of(positions: Sequence[Position], from_offset: int, to_offset: int) -> Counter[str]:
    """The unread offsets, by group, among those of one partition in a range."""
    unread = Counter[str]()
    for position in positions:
        if position.status == "ahead":  # a commit beyond the log end shows nothing to have been read
            unread[position.group] = to_offset - from_offset
        else:
            unread[position.group] = position.count_unread(max(from_offset, position.first_unread), to_offset)
    return +unread  # drops the groups that are past it


PositionsByPartition = defaultdict[tuple[str | None, str, int], list[Position]]
"""By cluster id, topic and partition."""


def by_partition(positions: Sequence[Position]) -> PositionsByPartition:
    found: PositionsByPartition = defaultdict(list)
    for position in positions:
        if position.replica:
            found[position.replica.cluster_id, position.topic, position.partition].append(position)
    return found
