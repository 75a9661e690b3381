"""What `repair` wrote, and how to put it in place."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from logparse.advice.model import Advice
from logparse.advice.shell import command_line
from logparse.broker.model import Partition
from logparse.records.model import Gap, HarmedTransaction, MergedLog

MANIFEST = "manifest.json"

Decision = Literal["committed", "aborted"]
Verdict = Literal[Decision, "continued"]
"""With the last, the hole held no marker of the transaction."""
Decisions = dict[tuple[str, int] | None, Verdict]
"""By a partition's name and a transaction's first offset. None stands for all other transactions."""


class RepairOptions(NamedTuple):
    lost_markers: Decisions
    """How to end the transactions whose outcome no file shows."""
    is_stopped: bool = False
    """The user vouches that a broker which wrote recently is down."""
    is_last_copy: bool = False
    """The user vouches that the replicas which were not given can neither help nor cut the copy."""
    allows_expiry: bool = False
    """The user accepts that retention takes some records sooner than it would have."""


class Expiry(NamedTuple):
    """What retention.ms does to a copy."""

    due: range = range(0)
    """The offsets that go as soon as a broker runs on it."""
    hastened: range = range(0)
    """Those that go sooner than they would have."""
    hastened_to_ms: int | None = None


class Rival(NamedTuple):
    """A damaged replica that would cut the repaired ones if it were started as it is, and led."""

    partition: Partition
    keeps_below: int


class NewFile(NamedTuple):
    """Take all its pieces before asking for the next file."""

    name: str
    pieces: Iterable[bytes]
    mtime_ms: int | None = None


class NewMarker(NamedTuple):
    """It takes the place of a marker that was lost."""

    offset: int
    transaction: HarmedTransaction
    outcome: Decision


@dataclass(frozen=True)
class RepairedPartition:
    """One folder that was written."""

    merged: MergedLog
    path: str
    size_bytes: int
    markers: list[NewMarker]
    mended_epochs: int
    """How many batches had a false leader epoch, which no CRC covers."""
    damaged: list[Partition]
    """The replicas that this copy should replace."""
    rivals: list[Rival]
    recovery_cuts: int
    """The most offsets that a start would cut off one of them, if it were left as it is."""
    lacks_producer_state: bool
    """Whether a transaction may have begun in remote storage, with no snapshot to tell the broker so."""
    unsettled: frozenset[HarmedTransaction]
    """Those that a broker on this copy might end otherwise than they did end."""
    expiry: Expiry

    @property
    def topic(self) -> str:
        return self.merged.log.topic

    @property
    def partition(self) -> int:
        return self.merged.log.partition

    @property
    def records(self) -> int:
        return self.merged.records

    @property
    def gaps(self) -> list[Gap]:
        return self.merged.gaps

    @cached_property
    def marked(self) -> dict[HarmedTransaction, Decision]:
        return {marker.transaction: marker.outcome for marker in self.markers}

    def served_as(self, transaction: HarmedTransaction) -> Literal[Decision, "open"]:
        """How a broker treats what is left of a transaction in this copy."""
        if transaction.harm == "records-lost":
            return "committed"
        if transaction in self.marked:
            return self.marked[transaction]
        return "open" if transaction.next_marker == "unknown" else transaction.next_marker


class Replacement(NamedTuple):
    """Replaces one damaged replica."""

    partition: Partition
    advice: Advice

    @property
    def command(self) -> str | None:
        return command_line(self.advice.action)


@dataclass(frozen=True)
class Repair:
    """What `repair` has written."""

    output: str
    partitions: list[RepairedPartition]
    steps: list[Replacement]

    @property
    def is_complete(self) -> bool:
        return all(partition.merged.is_complete for partition in self.partitions)
