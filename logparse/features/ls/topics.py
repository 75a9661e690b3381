"""The partitions of each topic, added up, and the orders in which they can be listed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, assert_never, get_args

from logparse.broker.model import Partition
from logparse.logdir.model import Segment
from logparse.logdir.names import PartitionState, is_internal

Order = Literal["name", "size", "segments"]
ORDERS: tuple[Order, ...] = get_args(Order)

_LARGE_BYTES = 1 << 30


@dataclass(frozen=True)
class Topic:
    """The folders of one topic in one cluster. Those set aside, as -delete or -stray, are counted apart."""

    name: str
    cluster_id: str | None
    state: PartitionState
    copies: tuple[Partition, ...]
    """Every broker's copy of every partition."""

    @property
    def partition_count(self) -> int:
        return len({copy.partition for copy in self.copies})

    @property
    def size_bytes(self) -> int:
        return sum(copy.size_bytes for copy in self.copies)

    @property
    def segments(self) -> Iterator[Segment]:
        """In every state."""
        return (segment for copy in self.copies for segment in copy.segments)

    @property
    def segment_count(self) -> int:
        return sum(len(copy.segments) for copy in self.copies)

    @property
    def live_count(self) -> int:
        return sum(len(copy.live_segments) for copy in self.copies)

    @property
    def is_internal(self) -> bool:
        return is_internal(self.name)

    @property
    def can_be_folded(self) -> bool:
        """Kafka's own topics are of no interest, unless they are set aside, large or damaged."""
        if not self.is_internal or self.state != "live" or self.size_bytes >= _LARGE_BYTES:
            return False
        if any(segment.totals and not segment.totals.crc_ok for segment in self.segments):
            return False
        return not any(finding.severity == "error" for copy in self.copies for finding in copy.findings)


def roll_up(partitions: Iterable[Partition], order: Order) -> list[Topic]:
    found: defaultdict[tuple[str, str | None, PartitionState], list[Partition]] = defaultdict(list)
    for partition in partitions:
        found[partition.topic, partition.cluster_id, partition.state].append(partition)
    topics = (Topic(*key, tuple(copies)) for key, copies in found.items())
    return sorted(topics, key=lambda t: (-_weight(t.copies, order), t.is_internal, t.name, t.state != "live"))


def in_order(partitions: Iterable[Partition], order: Order) -> list[Partition]:
    return sorted(
        partitions,
        key=lambda p: (-_weight([p], order), is_internal(p.topic), p.topic, p.partition, p.broker_id or 0),
    )


def _weight(copies: Sequence[Partition], order: Order) -> int:
    """The heaviest comes first. Equal ones go by name, with Kafka's own topics last."""
    match order:
        case "name":
            return 0
        case "size":
            return sum(copy.size_bytes for copy in copies)
        case "segments":
            return sum(len(copy.live_segments) for copy in copies)
        case _:
            assert_never(order)
