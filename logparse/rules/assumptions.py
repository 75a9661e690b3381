"""Which answers rest on an assumed setting, which option would settle it, and when the files refute it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from logparse.broker.model import Broker, Partition
from logparse.rules.overdue import passed_over, patience_ms
from logparse.rules.retention import BY_SIZE, BY_TIME

BROKER_CONFIG = "--broker-config"
POLICY = "cleanup.policy"


def assumption(partition: Partition, key: str) -> str | None:
    config = partition.config
    if key in (BY_TIME, BY_SIZE):
        key = config.local_limit(key)
    return config[key].settled_by if key in config else None


def assumed_limits(partition: Partition) -> str | None:
    """If a limit that applies to this partition is assumed, the flag that would settle it."""
    if not partition.config.deletes:
        return None
    return assumption(partition, BY_TIME) or assumption(partition, BY_SIZE)


def assumed_of_broker(broker: Broker, key: str) -> str | None:
    """For what a topic would inherit there. A file that names another node is no evidence of that."""
    setting = broker.config.actual[key]
    is_borrowed = broker.configured_id not in (None, broker.id)
    if is_borrowed and setting.source in ("broker-config-file", "default"):
        return BROKER_CONFIG
    return setting.settled_by


def unsettled(partitions: Iterable[Partition]) -> list[str]:
    """The flags that would settle whatever is assumed about these partitions' retention, local or remote."""
    flags = set()
    for config in {id(partition.config): partition.config for partition in partitions}.values():
        keys = [BY_TIME, BY_SIZE, *map(config.local_limit, (BY_TIME, BY_SIZE))]
        flags |= {config[key].settled_by for key in (keys if config.deletes else [POLICY])}
    return sorted(filter(None, flags))


def describe_assumed(flags: Sequence[str]) -> list[str]:
    """The sentence that says so, if anything is assumed."""
    return [f"Some retention settings are assumed. Give {' and '.join(flags)}."] if flags else []


def refuted_topics(brokers: Iterable[Broker], now_ms: int) -> set[str]:
    """The topics of one cluster whose assumed retention.ms cannot be right, because data has outlived it."""
    return {partition.topic for broker in brokers for partition in _iter_refuted(broker, now_ms)}


def without_assumed_age_limit(partition: Partition) -> Partition:
    """All that a refuted limit leaves known is that the real one is longer, and perhaps for ever."""
    if not partition.config[BY_TIME].settled_by:
        return partition
    return replace(partition, config=partition.config.supposing({BY_TIME: -1}))


def _iter_refuted(broker: Broker, now_ms: int) -> Iterator[Partition]:
    """Topics that are known to inherit the broker's limit share it, so one refutes it for them all."""
    assumed = [p for p in broker.partitions if p.is_retained and p.config[BY_TIME].settled_by]
    witnesses = [partition for partition in assumed if _has_outlived_its_limit(broker, partition, now_ms)]
    yield from witnesses
    if any(witness.config[BY_TIME].settled_by == BROKER_CONFIG for witness in witnesses):
        yield from (p for p in assumed if p.config[BY_TIME].settled_by == BROKER_CONFIG)


def _has_outlived_its_limit(broker: Broker, partition: Partition, now_ms: int) -> bool:
    """A dead cleaner or a stuck upload would also keep old data, so such topics show nothing."""
    if partition.config.compacts or partition.config.uploads or not partition.live_segments:
        return False
    live, waited_ms = partition.live_segments, patience_ms(partition)
    running_ms, changed_ms = broker.seen_running_at_ms(now_ms), broker.unchanged_since_ms(partition.topic)
    if broker.mtimes_were_reset:  # the copy may be far younger than the broker's last run
        running_ms = min(running_ms, max(segment.max_timestamp_ms or 0 for segment in live))
    elif changed_ms > running_ms - waited_ms:  # it has just started, so only earlier writes show it running
        running_ms = max((segment.mtime_ms for segment in live if segment.mtime_ms < changed_ms), default=0)
    verdict = passed_over(partition, running_ms - waited_ms)
    return verdict is not None and verdict.reason == BY_TIME
