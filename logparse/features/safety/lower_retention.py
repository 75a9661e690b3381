"""Advice that lowers a topic's retention.ms for a while. Nothing else frees an active segment."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from logparse.advice import actions, guards
from logparse.advice.model import Advice, Loss, Precondition, Victim
from logparse.broker.model import Clock, Partition
from logparse.cluster.model import Cluster
from logparse.features.safety.guarding import own_value, same_topic
from logparse.features.safety.lasting import Lasting, lasting_retention
from logparse.features.safety.records import (
    RecordAdvisor,
    describe_unseen_replicas,
    describe_victims,
    topic_preconditions,
)
from logparse.features.safety.whole_topic import WholeTopic
from logparse.logdir.model import Segment
from logparse.rules.retention import policy_of, schedule
from logparse.units import HOUR, counted, format_duration, format_instant

_KEY = "retention.ms"
_TIME_TO_RESTORE_MS = HOUR
"""The stated loss allows the operator this long, after the first check, to restore the setting."""
_TOO_LATE = (
    "This plan is for a time over an hour ago. More records have reached that age since, so a command that"
    " lowers retention.ms would refuse to run. Make a new plan from the brokers' own files."
)


def restored_by_ms(cluster: Cluster, partition: Partition, now_ms: int) -> int:
    """Until then, more segments reach the lower limit. A --now in the past makes none of them younger."""
    start_ms = max(now_ms, cluster.broker_of(partition).last_checkpoint_ms or 0)
    return start_ms + policy_of(partition.config).period_ms + _TIME_TO_RESTORE_MS


@dataclass(frozen=True)
class Lowering:
    """A lower retention.ms for one topic, and the most that it deletes before it is restored."""

    advisor: RecordAdvisor
    cluster: Cluster
    example: Partition
    """Any partition of the topic."""
    retention_ms: int
    clock: Clock
    cuts: Mapping[int, int] = field(default_factory=dict)
    """By partition, the offsets of the DeleteRecords requests that are run with it."""

    @cached_property
    def _topic(self) -> WholeTopic:
        return WholeTopic(self.cluster, self.example)

    @cached_property
    def _copies(self) -> list[Partition]:
        return [copy for copies in self._topic.partitions for copy in copies]

    def segments_lost(self, copy: Partition) -> list[Segment]:
        """A cut can remove what holds retention up, a move can end, and the high watermark can rise."""
        unhindered = replace(
            copy,
            config=copy.config.supposing({_KEY: self.retention_ms}),
            log_start_offset=max(copy.log_start_offset, self.cuts.get(copy.partition, 0)),
            high_watermark=copy.log_end_offset,
            is_moving=False,
        )
        until_ms = restored_by_ms(self.cluster, copy, self.clock.now_ms)
        return schedule(unhindered, self.clock.now_ms).due_by(until_ms)

    def offsets_lost(self, partition: Partition) -> range:
        """On any replica, because any of them can come to lead."""
        start = self.advisor.oldest_offset(partition)
        lost = (s for _, copy in self.cluster.copies_of(partition) for s in self.segments_lost(copy))
        return range(start, max([start, *(segment.end_offset for segment in lost)]))

    def advice(self) -> Advice:
        topic, same = self.example.topic, same_topic(self.cluster, self.example)
        lasting = self._lasting()
        in_time = guards.Before(restored_by_ms(self.cluster, self.example, self.clock.now_ms))
        before = (
            same,
            *self._topic.as_listed,
            guards.Deletable(topic),
            guards.OwnSetting(topic, _KEY, lasting.present),
            in_time,
        )
        after = same, guards.OwnSetting(topic, _KEY, str(self.retention_ms))
        unseen = *self.advisor.unseen_groups, *self._unseen_replicas(), *self._unseen_writes(), lasting.note
        return Advice(
            actions.LowerRetention(topic, _KEY, self.retention_ms, guards=before),
            (
                *topic_preconditions(self.example),
                self._topic.all_partitions_were_seen(_KEY),
                self._ages_are_known(),
                self._is_in_time(),
                Precondition("the value to restore is known", lasting.doubt, actions.DescribeSettings(topic)),
            ),
            self._loss(),
            tuple(filter(None, unseen)),
            afterwards=actions.RestoreSetting(topic, _KEY, lasting.value, guards=after),
        )

    def _lasting(self) -> Lasting:
        """ZooKeeper keeps no earlier values. The guard tests that a listed one is the topic's own."""
        if self.cluster.metadata or (own := own_value(self.example, _KEY)) is None:
            return lasting_retention(self.cluster, self.example, self.clock.now_ms)
        return Lasting(
            own, own, f"The second command restores {own}: check that no earlier plan left that value."
        )

    def _loss(self) -> Loss:
        offsets, unread = 0, Counter[str]()
        for partition, *_ in filter(None, self._topic.partitions):
            lost = self.offsets_lost(partition)
            offsets += lost.stop - lost.start
            unread.update({victim.group: victim.offsets for victim in self.advisor.victims(partition, lost)})
        victims = tuple(Victim(group, number) for group, number in unread.most_common())
        by = format_instant(restored_by_ms(self.cluster, self.example, self.clock.now_ms))
        summary = (
            f"Until you restore the setting, every segment of {self.example.topic} that is older than"
            f" {format_duration(self.retention_ms)} is deleted from every replica, for ever. If you restore"
            f" it by {by}, that is up to {counted(offsets, 'offset')} of those now on disk."
        )
        if self.example.config.compacts:
            summary += " The topic is compacted, so a key that has no later record loses its current value."
        return Loss(f"{summary} {describe_victims(victims)}".strip(), None, victims)

    def _unseen_replicas(self) -> Iterator[str]:
        if brokers := {broker for copy in self._copies for broker in self.cluster.unseen_brokers(copy) or ()}:
            yield (
                f"{describe_unseen_replicas(sorted(brokers))} Each replica rolls its segments at other"
                " offsets, so more of the records of that age may be deleted."
            )

    def _unseen_writes(self) -> Iterator[str]:
        """An offset means the same records whenever the command is run, but an age does not."""
        if self._is_too_late:
            yield _TOO_LATE

    @property
    def _is_too_late(self) -> bool:
        return self.clock.wall_ms > restored_by_ms(self.cluster, self.example, self.clock.now_ms)

    def _is_in_time(self) -> Precondition:
        """A --now on the broker's own files, or a capture of them, asks what the plan was at that time."""
        source = self.cluster.broker_of(self.example).log_dir_of(self.example).folder.source
        is_copy = source.moment.read_at_ms is None if source.moment else source.is_snapshot
        return Precondition(
            "the files are less than an hour old", _TOO_LATE if is_copy and self._is_too_late else None
        )

    def _ages_are_known(self) -> Precondition:
        """The stated loss ends at a segment that is too young. The broker may know it to be older."""
        doubt = None
        for copy in self._copies:
            for kept in copy.live_segments[len(self.segments_lost(copy)) :][:1]:
                is_redated = copy.mtimes_were_reset and kept.size_bytes and kept.max_timestamp_ms is None
                if kept.age_source == "unknown" or is_redated:
                    doubt = f"The age of {copy.name}/{kept.file} is not known, so it may be deleted too."
        return Precondition("the age of each segment is known", doubt)
