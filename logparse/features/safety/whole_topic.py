"""The partitions that a change to a topic's setting reaches, and whether they were all seen."""

from dataclasses import dataclass
from functools import cached_property

from logparse.advice import actions, guards
from logparse.advice.model import Precondition
from logparse.broker.model import Partition
from logparse.broker.placement import why_maybe_unserved
from logparse.cluster.model import Cluster
from logparse.units import counted


@dataclass(frozen=True)
class WholeTopic:
    cluster: Cluster
    example: Partition
    """Any partition of the topic."""

    @cached_property
    def partitions(self) -> list[list[Partition]]:
        """The copies of each partition that the topic has."""
        topic, metadata = self.example.topic, self.cluster.metadata
        numbers = range(metadata.partition_count(topic) if metadata else self._listed_count)
        return [[copy for _, copy in self.cluster.copies.get((topic, number), [])] for number in numbers]

    @property
    def _listed_count(self) -> int:
        """Of the topic's partitions in --topic-config. It is 0 if a folder shows that to be out of date."""
        topic, file = self.example.topic, self.cluster.broker_of(self.example).topic_file
        count = file.partition_counts.get(topic, 0) if file else 0
        return 0 if any(name == topic and number >= count for name, number in self.cluster.copies) else count

    @property
    def as_listed(self) -> tuple[guards.Guard, ...]:
        """Without the metadata log, a command has to test that the topic has no other partitions."""
        same = guards.SamePartitions(self.example.topic, len(self.partitions))
        return () if self.cluster.metadata else (same,)

    def all_partitions_were_seen(self, key: str) -> Precondition:
        """The setting reaches every partition, so the loss is known only if each has a trusted copy."""

        def is_trusted(copy: Partition) -> bool:
            is_served = not why_maybe_unserved(self.cluster.broker_of(copy), copy)
            return copy.is_selected and is_served and not copy.is_out_of_sync

        topic, doubt = self.example.topic, None
        if not self.partitions:
            doubt = (
                f"The partitions and the present {key} of {topic} are not known. Give --topic-config what"
                " `kafka-topics --describe` prints now."
            )
        elif unseen := sum(not any(map(is_trusted, copies)) for copies in self.partitions):
            doubt = (
                f"A lower {key} would also delete records in {counted(unseen, 'partition')} of {topic}"
                " of which no replica in sync was read. Give the log dirs of all brokers."
            )
        return Precondition("every partition of the topic was seen", doubt, actions.DescribeReplicas(topic))
