"""The settings that bear on a log's life, and their broker-level synonyms (LogConfig, ServerLogConfigs)."""

from typing import NamedTuple

from logparse.errors import InputError
from logparse.units import DAY, HOUR, MINUTE, parse_duration, parse_size

LONG_MAX = 2**63 - 1


class Key(NamedTuple):
    name: str
    kind: str
    """`ms`, `bytes`, `count`, `ratio`, `bool`, `policy` or `timestamp-type`."""
    default: object
    synonyms: tuple[tuple[str, int], ...] = ()
    """Broker names, strongest first, each with the factor to this key's unit."""
    least: int = 0


def _topic(name: str, kind: str, default: object, synonym: str = "", least: int = 0) -> Key:
    return Key(name, kind, default, ((synonym or f"log.{name}", 1),), least)


def _broker(name: str, kind: str, default: object, least: int = 0) -> Key:
    return Key(name, kind, default, ((name, 1),), least)


_RETENTION = ("log.retention.ms", 1), ("log.retention.minutes", MINUTE), ("log.retention.hours", HOUR)

TOPIC_KEYS = {
    key.name: key
    for key in (
        _topic("cleanup.policy", "policy", "delete"),
        Key("retention.ms", "ms", 7 * DAY, _RETENTION, -1),
        _topic("retention.bytes", "bytes", -1, least=-LONG_MAX),
        Key("segment.ms", "ms", 7 * DAY, (("log.roll.ms", 1), ("log.roll.hours", HOUR)), 1),
        Key("segment.jitter.ms", "ms", 0, (("log.roll.jitter.ms", 1), ("log.roll.jitter.hours", HOUR))),
        _topic("segment.bytes", "bytes", 1 << 30, least=14),
        _topic("internal.segment.bytes", "bytes", "", "internal.log.segment.bytes"),
        _topic("segment.index.bytes", "bytes", 10 << 20, "log.index.size.max.bytes"),
        _topic("index.interval.bytes", "bytes", 4096),
        _topic("file.delete.delay.ms", "ms", MINUTE, "log.segment.delete.delay.ms"),
        _topic("delete.retention.ms", "ms", DAY, "log.cleaner.delete.retention.ms"),
        _topic("min.compaction.lag.ms", "ms", 0, "log.cleaner.min.compaction.lag.ms"),
        _topic("max.compaction.lag.ms", "ms", LONG_MAX, "log.cleaner.max.compaction.lag.ms"),
        _topic("min.cleanable.dirty.ratio", "ratio", 0.5, "log.cleaner.min.cleanable.ratio"),
        _topic("min.insync.replicas", "count", 1, "min.insync.replicas", least=1),
        _topic("message.timestamp.type", "timestamp-type", "CreateTime"),
        _topic("preallocate", "bool", "false"),
        _topic("local.retention.ms", "ms", -2, least=-2),
        _topic("local.retention.bytes", "bytes", -2, least=-2),
        _topic("remote.copy.lag.ms", "ms", 0, least=-1),
        _topic("remote.copy.lag.bytes", "bytes", -1, least=-1),
        Key("remote.storage.enable", "bool", "false"),
        Key("remote.log.copy.disable", "bool", "false"),
        _topic("confluent.tier.enable", "bool", "false", "confluent.tier.enable"),
    )
}

BROKER_KEYS = {
    key.name: key
    for key in (
        _broker("log.retention.check.interval.ms", "ms", 5 * MINUTE, 1),
        _broker("log.initial.task.delay.ms", "ms", 30_000),
        _broker("log.flush.start.offset.checkpoint.interval.ms", "ms", MINUTE),
        _broker("replica.high.watermark.checkpoint.interval.ms", "ms", 5000),
        _broker("log.cleaner.enable", "bool", "true"),
        _broker("log.cleaner.backoff.ms", "ms", 15_000),
        _broker("log.cleaner.threads", "count", 1),
        _broker("log.cleaner.dedupe.buffer.size", "bytes", 128 << 20),
        _broker("log.cleaner.io.buffer.load.factor", "ratio", 0.9),
        _broker("offsets.retention.minutes", "count", 10_080, 1),
        _broker("offsets.topic.num.partitions", "count", 50, 1),
        _broker("share.coordinator.state.topic.num.partitions", "count", 50, 1),
        _broker("producer.id.expiration.ms", "ms", DAY),
        _broker("transaction.max.timeout.ms", "ms", 15 * MINUTE),
        _broker("remote.log.storage.system.enable", "bool", "false"),
        _broker("remote.log.manager.task.interval.ms", "ms", 30_000, 1),
        _broker("confluent.tier.feature", "bool", "false"),
    )
}

KEYS = TOPIC_KEYS | BROKER_KEYS
SYNONYMS = {name: (key, factor) for key in KEYS.values() for name, factor in key.synonyms}

DYNAMIC_NAMES = {key.synonyms[0][0] for key in TOPIC_KEYS.values() if key.synonyms} | {
    "log.cleaner.backoff.ms",
    "log.cleaner.threads",
    "log.cleaner.dedupe.buffer.size",
    "log.cleaner.io.buffer.load.factor",
    "producer.id.expiration.ms",
}
"""A broker ignores any other name that the metadata log has for it (DynamicBrokerConfig)."""

_COMPACTED = {"cleanup.policy": "compact", "segment.bytes": str(100 << 20)}
INTERNAL_TOPICS = {
    "__consumer_offsets": _COMPACTED,
    "__transaction_state": _COMPACTED,
    "__share_group_state": {"cleanup.policy": "delete", "retention.ms": "-1"},
    "__remote_log_metadata": {"cleanup.policy": "delete", "retention.ms": "-1"},
}
"""The overrides that a broker gives these when it creates them."""

DEFAULTS = {key.name: str(key.default) for key in KEYS.values()}
"""Those of the newest release."""


def lookup(name: str) -> tuple[Key, int] | None:
    return (KEYS[name], 1) if name in KEYS else SYNONYMS.get(name)


def normalise(name: str, text: str, *, with_units: bool = False) -> str:
    """The value of a known key or synonym, in the key's unit and as Kafka prints it."""
    key, factor = lookup(name) or (KEYS[name], 1)
    text = text.strip()
    if key.kind == "policy":
        parts = [part.strip() for part in text.strip("[]").split(",") if part.strip()]
        _require(set(parts) <= {"compact", "delete"}, name, text, "delete, compact or both")
        return ",".join(dict.fromkeys(parts))
    if key.kind == "bool":
        _require(text.lower() in ("true", "false"), name, text, "true or false")
        return text.lower()
    if key.kind == "timestamp-type":
        _require(text in ("CreateTime", "LogAppendTime"), name, text, "CreateTime or LogAppendTime")
        return text
    if key.kind == "ratio":
        try:
            ratio = float(text)
        except ValueError:
            ratio = -1
        _require(0 <= ratio <= 1, name, text, "a number from 0 to 1")
        return str(ratio)
    if text.isascii() and len(text) <= 20 and (text[1:] if text[:1] in "+-" else text).isdigit():
        number = int(text) * factor
    else:
        _require(with_units and key.kind != "count", name, text, "a whole number")
        number = parse_duration(text) if key.kind == "ms" else parse_size(text)
    if key.name == "retention.ms" and name != key.name:
        number = max(number, -1)  # at the broker, any negative time is unlimited
    _require(key.least <= number <= LONG_MAX, name, text, f"from {key.least} to 2^63-1")
    return str(number)


def _require(holds: bool, name: str, text: str, expected: str) -> None:
    if not holds:
        raise InputError(f"{name} must be {expected}, not {text[:60]!r}")
