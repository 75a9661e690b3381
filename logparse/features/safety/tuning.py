"""Advice that frees space by a topic's settings, and deletes no record that the topic is meant to keep."""

from collections.abc import Sequence

from logparse.advice import actions, guards
from logparse.advice.model import Advice, Loss
from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.features.safety.guarding import own_value, same_topic
from logparse.rules.assumptions import POLICY, assumed_of_broker
from logparse.rules.limits import keeping_keys
from logparse.rules.rolling import INDEX_BYTES
from logparse.units import format_duration

_ROLL = "segment.ms"


def shrink_indexes(cluster: Cluster, partition: Partition, index_bytes: int) -> Advice:
    """A start fails on a segment whose entries do not fit, so the settings that bound them are guarded."""
    topic, config = partition.topic, partition.config.actual
    bounds = (
        guards.InForce(topic, key, config[key].value)
        for key in ("segment.bytes", "index.interval.bytes", INDEX_BYTES)
    )
    tests: tuple[guards.Guard, ...] = same_topic(cluster, partition), *bounds
    summary = "No record is lost, and no segment rolls sooner. Raise it again before you raise segment.bytes."
    return Advice(
        actions.TuneTopic(topic, ((INDEX_BYTES, str(index_bytes)),), guards=tests), loss=Loss(summary)
    )


def roll_for_cleaner(cluster: Cluster, partition: Partition, segment_ms: int) -> Advice:
    summary = (
        f"With a {_ROLL} of {format_duration(segment_ms)}, the next write rolls the active segment, and"
        " the cleaner then keeps only the last value of each key. It needs room for those values, and frees"
        " nothing if no key is repeated."
    )
    return _for_a_while(cluster, partition, "compact", (_ROLL, segment_ms), summary)


def roll_sooner(cluster: Cluster, partition: Partition, segment_ms: int) -> Advice:
    summary = (
        f"A write then rolls any segment of the topic that is older than {format_duration(segment_ms)}."
        " Expired records go sooner, and no others. Ask again after the roll."
    )
    return _for_a_while(cluster, partition, "delete", (_ROLL, segment_ms), summary)


def clean_sooner(cluster: Cluster, partition: Partition, lag_ms: int) -> Advice:
    summary = (
        f"Every replaced value of the topic can then go after {format_duration(lag_ms)}, so a consumer that"
        " lags more misses some. The active segment still needs a write to roll."
    )
    policy = partition.config.actual[POLICY].value
    return _for_a_while(cluster, partition, policy, ("max.compaction.lag.ms", lag_ms), summary)


def _for_a_while(
    cluster: Cluster, partition: Partition, policy: str, setting: tuple[str, int], summary: str
) -> Advice:
    key, value = setting[0], str(setting[1])
    topic, same, own = partition.topic, same_topic(cluster, partition), own_value(partition, key)
    before = same, guards.InForce(topic, POLICY, policy), guards.OwnSetting(topic, key, own)
    after = same, guards.OwnSetting(topic, key, value)
    return Advice(
        actions.TuneTopic(topic, ((key, value),), guards=before),
        loss=Loss(summary),
        afterwards=actions.RestoreSetting(topic, key, own, guards=after),
    )


def pin_retention(cluster: Cluster, partition: Partition) -> actions.TuneTopic | None:
    """Makes the retention that a topic inherits its own. None if its brokers are known to differ.

    The values may be assumed, so the command asks every broker that holds a part of the topic.
    """
    topic, config = partition.topic, partition.config.actual
    keys = [key for key in keeping_keys(config) if own_value(partition, key) is None]
    settings = tuple((key, config[key].value) for key in keys)
    holders = _brokers_of(cluster, partition)
    for broker in (broker for broker in cluster.brokers if broker.id in holders):
        if any(
            not assumed_of_broker(broker, key) and broker.config.actual[key].value != value
            for key, value in settings
        ):
            return None
    tests: tuple[guards.Guard, ...] = (
        *(guards.OwnSetting(topic, key, own_value(partition, key)) for key in keeping_keys(config)),
        *(guards.BrokerGives(broker_id, *setting) for broker_id in holders for setting in settings),
    )
    return actions.TuneTopic(topic, settings, guards=tests) if settings else None


def _brokers_of(cluster: Cluster, partition: Partition) -> Sequence[int]:
    topic, image, file = partition.topic, cluster.metadata, cluster.broker_of(partition).topic_file
    if image:
        placed = (image.assignment(topic, number) for number in image.partition_numbers(topic))
        return sorted({broker_id for assignment in placed if assignment for broker_id in assignment.replicas})
    listed = (found for (name, _), found in (file.assignments if file else {}).items() if name == topic)
    return sorted({broker_id for assignment in listed for broker_id in assignment.replicas})
