"""The copies of a log, and the one log that can be put together from them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from logparse.broker.model import Broker, Partition, partition_name
from logparse.logdir.model import Segment
from logparse.segment.walk import NO_END
from logparse.system_topics.assignments import Assignment

Cause = Literal["lost", "remote", "deleted", "compacted", "aborted", "marker", "withheld"]
Outcome = Literal["committed", "aborted", "unknown"]


@dataclass(frozen=True)
class LogCopy:
    """One folder that holds the log, or a part of it."""

    broker: Broker
    partition: Partition
    segments: tuple[Segment, ...]
    """Those to read, in order: what a starting broker would load, after any .deleted that were asked for."""
    missing_bases: tuple[int, ...]
    """The base offsets of the segments that have an index but no log."""
    promised_end: int
    """Its checkpoints and snapshots show that the log once reached this offset."""
    committed_end: int
    """The high watermark, even if the log now ends below it. `NO_END` if the log end is assumed."""
    cleaned_below: int | None
    """The cleaner's checkpoint."""
    may_be_written: bool
    """Whether an incomplete last batch may be a write in progress, or one that a crash cut short."""

    @property
    def owner(self) -> str:
        partition = self.partition
        is_replica = partition.broker_id is not None and partition.state == "live"
        return f"broker {partition.broker_id}" if is_replica else partition.path


@dataclass(frozen=True)
class Log:
    """One partition of one incarnation of a topic."""

    cluster_id: str | None
    topic: str
    partition: int
    topic_id: str | None
    is_current: bool
    """False if the topic was deleted, or if only folders that a broker has set aside hold it."""
    include_deleted: bool
    """Whether the records below the log start are wanted too."""
    copies: tuple[LogCopy, ...]
    """The best comes first."""
    may_grow: bool = False
    """Whether a broker is writing the very files of the best copy, so that a later read gets more."""
    at_deletion: Assignment | None = None
    """Its replicas when its topic was deleted, as far as anything shows them."""
    has_unseen_brokers: bool = False
    """Whether the files show that its cluster has brokers that were not given. Only for `is_unvouched`."""

    @property
    def name(self) -> str:
        return partition_name(self.topic, self.partition)

    @property
    def best(self) -> LogCopy:
        return self.copies[0]

    @property
    def is_unvouched(self) -> bool:
        """Whether it is in use, and nothing shows its replicas or its ISR. That is usual under ZooKeeper."""
        return self.is_current and self.partition >= 0 and self.best.partition.assignment is None


class MergeOptions(NamedTuple):
    """By default, a merged log holds what a read_committed consumer would get."""

    include_uncommitted: bool = False
    """Adds what lies above the high watermark, and the transactions whose outcome is not known."""
    every_batch: bool = False
    """Leaves nothing out, not even markers and aborted records."""
    from_offset: int = 0
    to_offset: int = NO_END - 1


class Stretch(NamedTuple):
    """Whole batches with good CRCs, which follow each other in one file. `stretches.py` reads them."""

    copy: int
    """An index into `Log.copies`."""
    file: str
    inode: int
    start_position: int
    end_position: int
    first_offset: int
    """The first batch may begin below this offset. Such records are not a part of the log."""
    last_offset: int
    """With `MergeOptions.to_offset`, the last batch may reach beyond this offset."""
    records: int
    """The data records from `first_offset` to `last_offset`, without those that are left out."""
    has_transactions: bool = False
    drops_markers: bool = False
    left_out: bytes = b""
    """The base offsets of the aborted and withheld batches, as an `array("q")`."""

    @property
    def size_bytes(self) -> int:
        return self.end_position - self.start_position


class Gap(NamedTuple):
    """Offsets that the merged log has no record for. Both ends are included."""

    from_offset: int
    to_offset: int
    cause: Cause
    offsets: int
    """How many have this cause. If many gaps were folded into one, this is less than the whole range."""
    reason: str | None = None
    file: str | None = None
    position: int | None = None


class HarmedTransaction(NamedTuple):
    """A transaction that has lost its marker or some records, or may have."""

    producer_id: int
    producer_epoch: int
    first_offset: int
    last_offset: int
    records: int
    """Those that are left."""
    harm: Literal["marker-lost", "records-lost"]
    outcome: Outcome
    marker_offsets: range = range(0)
    """Where its lost marker was, or may have been."""
    next_marker: Outcome = "unknown"
    """What the producer's next marker says. A broker applies that one in place of a lost marker."""


class DivergedTail(NamedTuple):
    """The end of a copy, which holds other records than the best copy does."""

    copy: int
    from_offset: int
    to_offset: int


@dataclass(frozen=True)
class MergedLog:
    """Each offset from `start_offset` to below `end_offset` is in a stretch or in a gap."""

    log: Log
    start_offset: int
    end_offset: int
    stretches: list[Stretch]
    gaps: list[Gap]
    """In the order of their first offsets."""
    transactions: list[HarmedTransaction]
    diverged_tails: list[DivergedTail]
    doubts: tuple[str, ...] = ()
    """Each is a reason, in sentences, why records may be missing that no gap shows as lost."""

    @property
    def records(self) -> int:
        return sum(stretch.records for stretch in self.stretches)

    def count(self, cause: Cause) -> int:
        return sum(gap.offsets for gap in self.gaps if gap.cause == cause)

    @property
    def is_complete(self) -> bool:
        """Whether it is proven to have every record that it should."""
        is_in_doubt = any(transaction.outcome == "unknown" for transaction in self.transactions)
        return not (is_in_doubt or self.doubts or self.count("lost") or self.count("remote"))
