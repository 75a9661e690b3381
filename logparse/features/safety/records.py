"""Advice that takes records off the front of a live partition."""

from collections.abc import Callable, Iterator
from functools import cached_property

from logparse.advice import actions, guards
from logparse.advice.model import Advice, Loss, Precondition, Victim
from logparse.broker.model import Broker, Partition
from logparse.broker.placement import why_maybe_unserved
from logparse.cluster.model import Cluster, cluster_of
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import Position, PositionsByPartition, by_partition, victims_of
from logparse.features.safety.guarding import same_records, same_topic, still_stopped, unchanged
from logparse.features.safety.preconditions import broker_is_stopped
from logparse.rules.assumptions import assumed_limits, describe_assumed
from logparse.rules.retention import freed_by_log_start
from logparse.units import counted, listing

_DECISIVE_SETTINGS = (
    "cleanup.policy",
    "retention.ms",
    "retention.bytes",
    "remote.storage.enable",
    "remote.log.copy.disable",
    "confluent.tier.enable",
)


def is_expendable(partition: Partition) -> bool:
    """Whether cutting off its oldest data is worth considering at all.

    DeleteRecords goes by name, so for an earlier topic's folder it would hit the new topic. On a tiered
    topic it would destroy the remote data too. Kafka's own topics hold state, and not just history.
    """
    is_ordinary = partition.is_current and partition.partition >= 0 and not partition.topic.startswith("__")
    return is_ordinary and partition.config.deletes and not partition.config.is_tiered


class RecordAdvisor:
    """`find_groups` is called only if some advice needs the groups, because reading them is slow."""

    def __init__(self, clusters: list[Cluster], find_groups: Callable[[], Groups], now_ms: int) -> None:
        self._clusters, self._find_groups, self._now_ms = clusters, find_groups, now_ms

    @cached_property
    def _readers(self) -> PositionsByPartition:
        return by_partition(self._find_groups().positions)

    @property
    def unseen_groups(self) -> list[str]:
        return self._find_groups().unseen_groups

    def readers_of(self, partition: Partition) -> list[Position]:
        return self._readers[partition.cluster_id, partition.topic, partition.partition]

    def victims(self, partition: Partition, offsets: range) -> tuple[Victim, ...]:
        unread = victims_of(self.readers_of(partition), offsets.start, offsets.stop)
        return tuple(Victim(group, count) for group, count in unread.most_common())

    def oldest_offset(self, partition: Partition) -> int:
        """Each replica applies retention by itself, so another one may still hold what this one has lost."""
        copies = cluster_of(self._clusters, partition).copies_of(partition)
        return min([partition.log_start_offset, *(copy.partition.log_start_offset for copy in copies)])

    def delete_records(self, partition: Partition, offset: int, lost: range) -> Advice:
        """The stated loss is `lost`, and any expired segments that the cut lets retention reach."""
        lost = range(lost.start, max(lost.stop, self._reach_of_retention(partition, offset)))
        summary = f"It deletes {describe_offsets(lost)} of {partition.name} from every replica, for ever."
        summary += _describe_consequences(partition, offset, lost)
        same = same_records(cluster_of(self._clusters, partition), partition, offset, self._now_ms)
        tests = *same, guards.Deletable(partition.topic)
        return Advice(
            actions.DeleteRecords(partition.topic, partition.partition, offset, guards=tests),
            (*topic_preconditions(partition), self._offsets_are_the_leaders(partition)),
            self._loss(summary, partition, lost),
            (
                *self._unseen(partition, "Any older offsets that remain there are deleted too."),
                *self._unseen_expiry(partition, offset),
            ),
        )

    def remove_segments(self, broker: Broker, partition: Partition, lost: range) -> Advice:
        """For a broker that cannot start. It removes every segment below the end of `lost`."""
        offset = lost.stop
        lost = range(lost.start, self._reach_of_retention(partition, offset))
        summary = f"It removes {describe_offsets(lost)} of {partition.name} from this broker, for ever."
        summary += _describe_consequences(partition, offset, lost)
        if not partition.assignment or len(partition.assignment.replicas) > 1:
            summary += " Once this replica leads the partition, the others delete them too, and any older."
        policy_doubt = None
        if flag := partition.config["cleanup.policy"].settled_by:
            policy_doubt = f"The topic's cleanup.policy is assumed. Give {flag}."
        tests = still_stopped(broker.log_dir_of(partition)), unchanged(partition)
        passed = tuple(entry.epoch for entry in partition.leader_epochs.below(offset + 1))
        later = len(partition.leader_epochs) - len(passed)
        return Advice(
            actions.RemoveSegments(partition.path, offset, passed, later, guards=tests),
            (
                broker_is_stopped(broker),
                Precondition("the topic's cleanup.policy is known to include delete", policy_doubt),
                *topic_preconditions(partition),
            ),
            self._loss(summary, partition, lost),
            tuple(self._unseen(partition, "Do not count on finding these offsets there.")),
        )

    def lower_local_retention(self, partition: Partition, size_bytes: int) -> Advice:
        """A broker deletes the local copy of a segment only after it has uploaded it."""
        summary = (
            f"It lowers local.retention.bytes for all of {partition.topic}. No record is lost: a local"
            " segment is deleted only after its upload, and is then read from remote storage."
        )
        is_known = partition.config.actual.uploads
        doubt = None if is_known else "Only --set says that the topic uploads its segments."
        check = actions.DescribeSettings(partition.topic)
        tests = (
            same_topic(cluster_of(self._clusters, partition), partition),
            guards.Uploading(partition.topic),
        )
        return Advice(
            actions.LowerRetention(partition.topic, "local.retention.bytes", size_bytes, guards=tests),
            (Precondition("the topic uploads its segments to remote storage", doubt, check),),
            Loss(summary),
        )

    def _reach_of_retention(self, partition: Partition, offset: int) -> int:
        """Where the log starts after a cut at `offset` has let retention get at the segments behind it.

        Each replica rolls at its own offsets. A --now in the past does not make a segment any younger.
        """
        cluster = cluster_of(self._clusters, partition)
        now_ms = max(self._now_ms, cluster.broker_of(partition).last_checkpoint_ms or 0)
        end = offset
        for _, copy in cluster.copies_of(partition):
            anyway = freed_by_log_start(copy, copy.log_start_offset, now_ms)
            freed = freed_by_log_start(copy, max(offset, copy.log_start_offset), now_ms)
            if len(freed) > len(anyway) and not copy.is_out_of_sync:
                end = max(end, freed[-1].end_offset)
        return end

    def _unseen_expiry(self, partition: Partition, offset: int) -> Iterator[str]:
        """A future timestamp has kept retention from whatever lies behind it, seen or not."""
        cut = (segment for segment in partition.live_segments if segment.base_offset < offset)
        if not any((segment.max_timestamp_ms or 0) > self._now_ms for segment in cut):
            return
        if partition.mtimes_were_reset or not partition.evidence.is_local:
            yield "Segments that have expired since this copy was made are deleted too."
        leader = partition.assignment.leader if partition.assignment else None
        if leader in (cluster_of(self._clusters, partition).unseen_brokers(partition) or ()):
            yield "The leader rolls its segments at other offsets, so it may delete more expired records."

    def _loss(self, summary: str, partition: Partition, lost: range) -> Loss:
        victims = self.victims(partition, lost)
        return Loss(f"{summary} {describe_victims(victims)}".strip(), lost, victims)

    def _offsets_are_the_leaders(self, partition: Partition) -> Precondition:
        """DeleteRecords goes by name, so it hits whichever log the cluster now serves under that name."""
        cluster = cluster_of(self._clusters, partition)
        broker = cluster.broker_of(partition)
        cause = why_maybe_unserved(broker, partition)
        if partition.is_out_of_sync:
            cause = "This replica is out of sync."
        elif sum(copy.broker is broker for copy in cluster.copies_of(partition)) > 1:
            cause = "The broker has two folders for this partition, and serves only one."
        doubt = f"{cause} The leader may hold other records at these offsets." if cause else None
        check = actions.DescribeReplicas(partition.topic)
        return Precondition("this replica holds the same records as the leader", doubt, check)

    def _unseen(self, partition: Partition, about_replicas: str) -> Iterator[str]:
        yield from self.unseen_groups
        brokers = cluster_of(self._clusters, partition).unseen_brokers(partition)
        if brokers is None:
            yield f"The partition may have replicas that were not seen. {about_replicas}"
        elif brokers:
            yield f"{describe_unseen_replicas(brokers)} {about_replicas}"
        if flag := assumed_limits(partition):
            yield from ("Lower retention limits would delete more.", *describe_assumed([flag]))


def topic_preconditions(partition: Partition) -> Iterator[Precondition]:
    config, check = partition.config, actions.DescribeSettings(partition.topic)
    tiering_doubt = None
    if partition.tiering_doubt:
        tiering_doubt = f"{partition.tiering_doubt} A tiered topic would lose its remote data too."
    yield Precondition("the topic is not tiered", tiering_doubt, check)

    state_doubt = None
    if partition.was_compacted and config["cleanup.policy"].settled_by:
        state_doubt = "The cleaner has compacted this topic, so its oldest records may be current values."
    yield Precondition("the topic's cleanup.policy lets old records be deleted", state_doubt, check)

    # --set may supply a value that the files do not show. It cannot change one that they do.
    actual = config.actual
    supposed = [
        key
        for key in _DECISIVE_SETTINGS
        if not actual[key].settled_by and config[key].value != actual[key].value
    ]
    supposed_doubt = (
        f"The loss was worked out with a {listing(supposed)} that is not in force." if supposed else None
    )
    if disputed := [key for key in _DECISIVE_SETTINGS if key in config.disputed]:
        supposed_doubt = f"--topic-config and the metadata log disagree about {listing(disputed)}."
    yield Precondition("the loss was worked out with the settings that are in force", supposed_doubt, check)


def _describe_consequences(partition: Partition, offset: int, lost: range) -> str:
    text = ""
    if lost.stop > offset:
        text += f" Those from {offset} on have expired, and retention deletes them at its next check."
    if partition.config.compacts:
        text += " The topic is compacted, so a key that has no later record loses its current value."
    return text


def describe_offsets(offsets: range) -> str:
    count = offsets.stop - offsets.start  # len() overflows on the offsets of a damaged file
    if count <= 0:
        return "no readable offset"
    if count == 1:
        return f"offset {offsets.start}"
    return f"offsets {offsets.start} to {offsets.stop - 1} ({counted(count, 'offset')})"


def describe_unseen_replicas(brokers: list[int]) -> str:
    if len(brokers) == 1:
        return f"The replica on broker {brokers[0]} was not seen."
    return f"The replicas on brokers {listing(list(map(str, brokers)))} were not seen."


def describe_victims(victims: tuple[Victim, ...]) -> str:
    if not victims:
        return ""
    worst, *others = victims
    text = f"Group {worst.group} has not read {worst.offsets:,} of them"
    if not others:
        return f"{text}."
    verb = "loses" if len(others) == 1 else "lose"
    return f"{text}, and {listing([victim.group for victim in others])} also {verb} some."
