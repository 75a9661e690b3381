"""Advice that gives a topic a lower retention.bytes, for good."""

from collections import Counter
from dataclasses import replace

from logparse.advice import actions, guards
from logparse.advice.model import Advice, Loss, Victim
from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.features.safety.guarding import own_value, same_topic
from logparse.features.safety.lower_retention import restored_by_ms
from logparse.features.safety.records import (
    RecordAdvisor,
    describe_unseen_replicas,
    describe_victims,
    topic_preconditions,
)
from logparse.features.safety.whole_topic import WholeTopic
from logparse.rules.retention import BY_SIZE, schedule
from logparse.system_topics.metadata import TOPIC
from logparse.units import counted, format_size


def limit_size(
    advisor: RecordAdvisor, cluster: Cluster, example: Partition, limit_bytes: int, now_ms: int
) -> Advice:
    """`example` is any partition of the topic. The loss is counted as of now, so the command soon expires."""
    topic, metadata = example.topic, cluster.metadata
    whole = WholeTopic(cluster, example)
    partitions = list(filter(None, whole.partitions))
    offsets, unread = 0, Counter[str]()
    for copies in partitions:
        start = advisor.oldest_offset(copies[0])
        lost = range(start, max(start, *(_start_after(copy, limit_bytes, now_ms) for copy in copies)))
        offsets += lost.stop - lost.start
        unread.update({victim.group: victim.offsets for victim in advisor.victims(copies[0], lost)})
    victims = tuple(Victim(group, number) for group, number in unread.most_common())
    summary = (
        f"It deletes {counted(offsets, 'offset')} of {topic} from every replica at once, for ever. From then"
        f" on, all but the newest {format_size(limit_bytes)} of each partition can go, read or not."
    )
    present = (
        metadata.configs.get((TOPIC, topic), {}).get(BY_SIZE) if metadata else own_value(example, BY_SIZE)
    )
    tests = (
        same_topic(cluster, example),
        *whole.as_listed,
        guards.Deletable(topic),
        guards.OwnSetting(topic, BY_SIZE, present),
        guards.Before(restored_by_ms(cluster, example, now_ms)),
    )
    unseen = {broker for copies in partitions for broker in cluster.unseen_brokers(copies[0]) or ()}
    about_replicas = [f"{describe_unseen_replicas(sorted(unseen))} More may go there."] if unseen else []
    return Advice(
        actions.LowerRetention(topic, BY_SIZE, limit_bytes, guards=tests),
        (*topic_preconditions(example), whole.all_partitions_were_seen(BY_SIZE)),
        Loss(f"{summary} {describe_victims(victims)}".strip(), None, victims),
        (*advisor.unseen_groups, *about_replicas),
    )


def _start_after(copy: Partition, limit_bytes: int, now_ms: int) -> int:
    """A move can end, and the high watermark can rise."""
    config = copy.config.supposing({BY_SIZE: limit_bytes})
    unhindered = replace(copy, config=config, high_watermark=copy.log_end_offset, is_moving=False)
    return max((segment.end_offset for segment in schedule(unhindered, now_ms).due_by(now_ms)), default=0)
