"""A record's story, and each copy of it on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from logparse.advice import actions
from logparse.advice.model import Advice
from logparse.broker.model import Partition
from logparse.features.history.model import Event
from logparse.features.predict.forecast import Deletion
from logparse.findings.model import Finding
from logparse.logdir.model import Segment
from logparse.records.outcomes import TransactionState
from logparse.rules.retention import KeptCause, Schedule, expires_at_ms
from logparse.rules.rolling import Roll, roll_limit_ms
from logparse.segment.record_filter import RecordFilter
from logparse.units import DAY, HOUR, MINUTE

Cause = Literal[
    # It goes, and has a date.
    "cleaning",
    "retention",
    "deleted-file",
    "deleted-folder",
    # In a compacted log, it stays at least until there are more writes.
    "current-value",
    "no-cleaning-due",
    "needs-roll",
    "later-cleaning",
    "tombstone",
    "behind-cleaner",
    # It would have a date, but nothing can be promised.
    "cleaning-first",
    "cleaner-stuck",
    "damaged-batch",
    "damaged-log",
    "unused-log-dir",
    # It is in a file or a folder that neither retention nor the cleaner looks at.
    "cleaner-file",
    "future-folder",
    "stray-folder",
    "kept-folder",
    KeptCause,
]
CopyState = Literal[
    "live",
    # It is still on disk, but no consumer can read it.
    "below-log-start",
    "deleted",
    "cleaner-file",
    "set-aside",  # in a -delete, -stray or -future folder
]
GroupStatus = Literal["read", "unread", "skipped", "lost"]


class Sighting(NamedTuple):
    """One record in one file, as it was read. Its value is never kept, so it cannot be shown."""

    partition: Partition
    segment: Segment
    offset: int
    timestamp_ms: int | None
    key: bytes | None
    checksum: int | None
    """Of its value. None for a tombstone."""
    producer_id: int | None
    transaction: TransactionState | None
    """As far as this folder shows."""

    @property
    def is_tombstone(self) -> bool:
        return self.checksum is None


class Fate(NamedTuple):
    cause: Cause
    removed_by_ms: int | None = None
    """When it is off the disk at the latest, if its broker runs and nothing more is written."""
    removable_at_ms: int | None = None
    """For a tombstone, the instant from which a cleaning drops it."""
    settled_by: str | None = None
    """If this rests on an assumed setting, the flag that would settle it."""


class Outlook(NamedTuple):
    """What retention alone does to a live segment."""

    deletion: Deletion | None = None
    waits_for: Segment | None = None
    """An earlier segment that is newer."""
    roll: Roll | None = None


@dataclass(frozen=True, slots=True)
class RecordCopy:
    """Where one copy of a record is, and when it goes."""

    partition: Partition
    segment: Segment
    offset: int
    timestamp_ms: int | None
    state: CopyState
    fate: Fate
    plan: Schedule
    outlook: Outlook
    is_diverged: bool
    """Whether its replica drops it on rejoining the leader."""

    @property
    def path(self) -> str:
        return f"{self.partition.path}/{self.segment.file}"

    @property
    def cause(self) -> Cause:
        return self.fate.cause

    @property
    def removed_by_ms(self) -> int | None:
        return self.fate.removed_by_ms

    @property
    def is_leftover(self) -> bool:
        return self.partition.state != "live" or not self.segment.is_live

    @property
    def expires_at_ms(self) -> int | None:
        """When it would go, if records expired one by one."""
        if self.state != "live" or self.timestamp_ms is None or self.plan.policy.retention_ms < 0:
            return None
        return expires_at_ms(self.timestamp_ms, self.plan.policy.retention_ms)

    @property
    def fix(self) -> actions.AlterTopic | None:
        """A segment.ms that lets later records go soon after they expire."""
        if self.state != "live" or self.outlook.waits_for:
            return None
        for roll_ms in (DAY, HOUR, 10 * MINUTE, MINUTE):
            if 6 * roll_ms <= self.plan.policy.retention_ms:
                is_sooner = roll_ms < roll_limit_ms(self.partition.config)
                return actions.AlterTopic(self.partition.topic, "segment.ms", roll_ms) if is_sooner else None
        return None


def worst_case_ms(partition: Partition, plan: Schedule) -> int | None:
    """The greatest age that a record with an honest timestamp can reach in this topic."""
    if plan.policy.retention_ms < 0 or partition.config.uploads or partition.config.compacts:
        return None  # each merge by the cleaner renews a record
    return roll_limit_ms(partition.config) + plan.policy.retention_ms + plan.policy.period_ms


def gone_by_ms(copies: Iterable[RecordCopy]) -> int | None:
    """When the last of these goes. None if there is none, or if one has no date."""
    dates = [copy.removed_by_ms for copy in copies]
    return None if None in dates else max(filter(None, dates), default=None)


class Successor(NamedTuple):
    """The next record of the same key, in a compacted topic."""

    offset: int
    timestamp_ms: int | None
    is_tombstone: bool


class Reading(NamedTuple):
    """What one group has done about one record."""

    group: str
    status: GroupStatus
    at_ms: int | None = None
    """When its commit passed the record. For a loss, by when the record had been deleted."""
    is_certain: bool = True
    """False if the commits that are left do not tell a read from a skip."""


@dataclass(frozen=True, slots=True)
class Story:
    """One record, however many files hold it."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int | None
    key: bytes | None
    is_tombstone: bool
    producer_id: int | None
    transactional_id: str | None
    transaction: TransactionState | None
    replaced_by: Successor | None
    is_in_log: bool
    """False if only diverged replicas or an earlier topic's folders hold it. Then no commit speaks of it."""
    groups: Sequence[Reading]
    copies: Sequence[RecordCopy]
    """That of the replica which speaks for the partition comes first."""

    @property
    def gone_by_ms(self) -> int | None:
        return gone_by_ms(self.copies)

    @property
    def kind(self) -> Literal["value", "tombstone", "aborted"]:
        if self.transaction == "aborted":
            return "aborted"
        return "tombstone" if self.is_tombstone else "value"


class Coverage(NamedTuple):
    """What a search has looked at, and what it has not."""

    topics: int
    partition_folders: int
    files: int
    size_bytes: int
    unsearched: list[str]
    """A sentence for each part or form of the input in which a match cannot be ruled out."""
    beyond: list[str]
    """A sentence for each kind of place outside the input that may hold more."""


@dataclass(frozen=True)
class Search:
    """Every record that matches."""

    wanted: RecordFilter
    stories: list[Story]
    """By topic, partition and offset."""
    coverage: Coverage
    findings: list[Finding]

    @cached_property
    def copies(self) -> list[RecordCopy]:
        return [copy for story in self.stories for copy in story.copies]

    @property
    def unseen(self) -> list[str]:
        """Each of these sentences rules out an all-clear."""
        return [*self.coverage.unsearched, *self.coverage.beyond]

    @property
    def gone_by_ms(self) -> int | None:
        return gone_by_ms(self.copies)


class Erasure(NamedTuple):
    """What makes some copies leave the disk sooner."""

    goal: Literal["cut-log", "roll-sooner", "clean-sooner", "remove-stray"]
    partition: Partition
    advice: Advice


@dataclass(frozen=True)
class Account(Search):
    """A search, with what else bears on it."""

    deleted: list[Event]
    """The deletions that may have taken a match, newest first."""
    unseen_groups: list[str]
    erasures: list[Erasure]
