"""Puts the changes in the metadata log into words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import assert_never

from logparse.config.keys import LONG_MAX, lookup
from logparse.features.history.model import Event, EventKind
from logparse.system_topics.assignments import NO_LEADER
from logparse.system_topics.metadata import BROKER, TOPIC
from logparse.system_topics.metadata_events import (
    BrokerChange,
    Change,
    ConfigChange,
    PartitionAdded,
    PartitionChange,
    TopicChange,
)
from logparse.units import counted, format_duration, format_size

_OTHER_RESOURCES = {8: "the loggers of broker", 16: "client metrics", 32: "group"}


def describe_changes(changes: Sequence[Change], names: Mapping[str, str]) -> Iterator[Event]:
    """The controller gives one time to all the records of a request, so those are told together."""

    def name(topic_id: str) -> str:
        return names.get(topic_id, f"with id {topic_id}")

    for at_ms, together in groupby(changes, key=lambda change: change.at_ms):
        batch = list(together)
        created = {name(c.topic_id) for c in batch if isinstance(c, TopicChange) and c.what == "created"}
        added: dict[str, int] = {}
        settings = defaultdict[str, list[ConfigChange]](list)
        for change in batch:
            if isinstance(change, PartitionAdded):
                added[name(change.topic_id)] = added.get(name(change.topic_id), 0) + 1
            elif isinstance(change, ConfigChange) and change.resource_type == TOPIC:
                settings[change.resource].append(change)
        for change in batch:
            match change:
                case TopicChange(what="created"):
                    topic = name(change.topic_id)
                    yield _creation(at_ms, topic, added.pop(topic, 0), settings[topic])
                case TopicChange():
                    topic = name(change.topic_id)
                    yield Event(
                        at_ms,
                        "topic-deleted",
                        f"Topic {topic} was deleted.",
                        names.get(change.topic_id),
                        is_loss=True,
                    )
                case ConfigChange():
                    if change.resource_type != TOPIC or change.resource not in created:
                        yield _setting(change)
                case PartitionChange():
                    yield from _partition_events(change, name(change.topic_id))
                case BrokerChange():
                    yield _broker_event(change)
                case PartitionAdded():
                    pass
                case _:
                    assert_never(change)
        for topic, count in added.items():
            yield Event(
                at_ms, "partitions-added", f"Topic {topic} got {counted(count, 'more partition')}.", topic
            )


def readable_value(key: str, value: str) -> str:
    """`7d` or `1.0 GiB` for what Kafka prints as a bare number."""
    known, is_number = lookup(key), value.removeprefix("-").isdecimal() and len(value) <= 20
    if not known or not is_number or known[0].kind not in ("ms", "bytes"):
        return value
    if int(value) in (-1, LONG_MAX):
        return "unlimited"
    if int(value) < 0:
        return value
    return format_duration(int(value) * known[1]) if known[0].kind == "ms" else format_size(int(value))


def _creation(at_ms: int, topic: str, partitions: int, settings: list[ConfigChange]) -> Event:
    parts = [
        counted(partitions, "partition"),
        *(f"{c.key}={readable_value(c.key, c.new or '')}" for c in settings),
    ]
    return Event(at_ms, "topic-created", f"Topic {topic} was created with {', '.join(parts)}.", topic)


def describe_setting(key: str, old: str | None, new: str | None) -> str:
    """What follows the name of a setting and its owner."""
    if new is None:
        return "was removed" + (f". It had been {readable_value(key, old)}" if old is not None else "")
    if old is None:
        return f"was set to {readable_value(key, new)}"
    return f"went from {readable_value(key, old)} to {readable_value(key, new)}"


def _setting(change: ConfigChange) -> Event:
    topic = change.resource if change.resource_type == TOPIC else None
    broker_id = (
        int(change.resource) if change.resource_type == BROKER and change.resource.isdecimal() else None
    )
    if change.resource_type == BROKER:
        owner = "all brokers" if broker_id is None else f"broker {broker_id}"
    else:
        owner = topic or f"{_OTHER_RESOURCES.get(change.resource_type, 'resource')} {change.resource}"
    message = f"{change.key} of {owner} {describe_setting(change.key, change.old, change.new)}."
    if not change.is_old_known:
        message += " The log no longer shows its earlier value."
    return Event(
        change.at_ms,
        "config",
        message,
        topic,
        broker_id=broker_id,
        key=change.key,
        old=change.old,
        new=change.new,
    )


def _brokers(ids: Sequence[int]) -> str:
    return ",".join(map(str, ids)) or "none"


def _partition_events(change: PartitionChange, topic: str) -> Iterator[Event]:
    def event(kind: EventKind, message: str, broker_id: int | None = None) -> Event:
        is_loss = kind == "unclean-election"
        return Event(change.at_ms, kind, message, topic, change.partition, broker_id, is_loss=is_loss)

    name, before, fields, leader = f"{topic}-{change.partition}", change.before, change.fields, change.leader
    adding, removing, replicas = (
        fields.get(key) for key in ("addingReplicas", "removingReplicas", "replicas")
    )
    if adding or removing:
        moves = (f"{verb} {_brokers(ids)}" for verb, ids in (("adds", adding), ("removes", removing)) if ids)
        yield event("reassignment", f"A reassignment of {name} began. It {' and '.join(moves)}.")
    elif replicas is not None or adding is not None or removing is not None:
        now = replicas or (before.replicas if before else None)
        yield event(
            "reassignment",
            f"A reassignment of {name} ended" + (f", with replicas {_brokers(now)}." if now else "."),
        )

    if change.is_unclean and before and tuple(before.replicas) == (leader,):
        message = (
            f"Broker {leader}, the only replica of {name}, became its leader in an unclean election. Records"
            " that it had not flushed may be lost."
        )
        yield event("unclean-election", message, leader)
    elif change.is_unclean:
        message = (
            f"Broker {leader} became the leader of {name} in an unclean election. Records that only other"
            " replicas hold are dropped when those rejoin."
        )
        yield event("unclean-election", message, leader)
    elif leader == NO_LEADER:
        yield event("leader", f"{name} went offline, with no leader.")
    elif leader is not None and (before is None or leader != before.leader):
        yield event("leader", f"Broker {leader} became the leader of {name}.", leader)
    elif fields.get("isr") is not None and replicas is None:
        yield event("isr", f"The ISR of {name} became {_brokers(fields['isr'])}.")


def _broker_event(change: BrokerChange) -> Event:
    kind: EventKind
    match change.what:
        case "started":
            kind, what = "broker-started", "started"
        case "unfenced":
            kind, what = "broker-unfenced", "was unfenced, and began to serve"
        case "shutting-down":
            kind, what = "broker-shutting-down", "began a controlled shutdown"
        case "fenced":
            kind, what = "broker-fenced", "was fenced: it stopped, or lost contact"
        case "unregistered":
            kind, what = "broker-unregistered", "was unregistered"
        case _:
            assert_never(change.what)
    return Event(change.at_ms, kind, f"Broker {change.broker_id} {what}.", broker_id=change.broker_id)
