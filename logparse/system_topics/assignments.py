"""Which brokers hold each partition, according to the metadata log."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.system_topics.decode import decode_metadata
from logparse.system_topics.wire import Message, format_uuid

PARTITION, PARTITION_CHANGE = 3, 5  # the types of their records
NO_LEADER, _LEADER_UNCHANGED = -1, -2

_History = dict[bytes, int]
"""A partition's records, each with how often it was written, in the order in which they last were."""


class Assignment(NamedTuple):
    """Which brokers hold a partition (PartitionRegistration)."""

    replicas: tuple[int, ...]
    leader: int
    isr: tuple[int, ...]
    leader_epoch: int = -1
    eligible_leaders: tuple[int, ...] = ()
    """Replicas that left the ISR while it was too small, and may still lead without a loss."""
    adding: tuple[int, ...] = ()
    """Replicas that a reassignment is still filling."""
    observers: tuple[int, ...] = ()
    """Confluent's replicas that stay outside the ISR on purpose."""

    @property
    def fallen_behind(self) -> list[int]:
        """The replicas that should be in the ISR, and are not."""
        return [node for node in self.replicas if node not in (*self.isr, *self.adding, *self.observers)]

    @classmethod
    def from_record(cls, fields: Message) -> "Assignment":
        return cls(
            replicas=tuple(fields["replicas"] or ()),
            leader=fields["leader"],
            isr=tuple(fields["isr"] or ()),
            leader_epoch=fields["leaderEpoch"],
            eligible_leaders=tuple(fields.get("eligibleLeaderReplicas") or ()),
            adding=tuple(fields.get("addingReplicas") or ()),
        )

    def changed_by(self, fields: Message, times: int = 1) -> "Assignment":
        """A change holds no epoch. Naming a leader, even the same one, begins a new epoch."""

        def brokers(name: str, before: tuple[int, ...]) -> tuple[int, ...]:
            return before if fields.get(name) is None else tuple(fields[name])

        names_leader = fields.get("leader", _LEADER_UNCHANGED) != _LEADER_UNCHANGED
        return Assignment(
            replicas=brokers("replicas", self.replicas),
            leader=fields["leader"] if names_leader else self.leader,
            isr=brokers("isr", self.isr),
            leader_epoch=self.leader_epoch + times if names_leader else self.leader_epoch,
            eligible_leaders=brokers("eligibleLeaderReplicas", self.eligible_leaders),
            adding=brokers("addingReplicas", self.adding),
        )


class Assignments:
    """Keeps the records as they are, and decodes them on demand: most partitions are on other brokers.

    A deleted topic's records stay. No topic gets its id again.
    """

    def __init__(self) -> None:
        self._topics: dict[str, dict[int, _History]] = {}
        self._changing: dict[bytes, _History] = {}  # some of the same, by the bytes that name them

    def add_partition(self, value: bytes) -> None:
        history = self._history_of(value)
        history.clear()
        history[value] = 1

    def add_changes(self, values: list[bytes]) -> None:
        changing = self._changing
        for value in values:
            if (history := changing.get(value[3:23])) is None:
                history = changing[value[3:23]] = self._history_of(value)
            history[value] = history.pop(value, 0) + 1

    def _history_of(self, value: bytes) -> _History:
        """Both types of record start with the partition and the topic id."""
        partitions = self._topics.setdefault(format_uuid(value[7:23]), {})
        return partitions.setdefault(int.from_bytes(value[3:7]), {})

    def partition_numbers(self, topic_id: str) -> Collection[int]:
        return self._topics.get(topic_id, {}).keys()

    def find(self, topic_id: str, partition: int) -> Assignment | None:
        assignment = None
        try:
            for value, times in self._topics.get(topic_id, {}).get(partition, {}).items():
                fields = _decode_anonymous(value[:3] + bytes(20) + value[23:])
                if value[1] == PARTITION:
                    assignment = Assignment.from_record(fields)
                elif assignment:
                    assignment = assignment.changed_by(fields, times)
        except FormatError:
            return None
        return assignment if assignment and assignment.replicas else None


@lru_cache(maxsize=4096)
def _decode_anonymous(value: bytes) -> Message:
    """Without their partition and topic id, most of a cluster's partition records are alike."""
    return decode_metadata(None, value).value or {}
