"""Compares the values of a setting by how much they let a broker delete."""

from collections.abc import Sequence

from logparse.config.keys import KEYS
from logparse.config.layers import Config

_OF_RETENTION = "cleanup.policy", "retention.ms", "retention.bytes"
_OF_COMPACTION = "min.compaction.lag.ms", "max.compaction.lag.ms", "delete.retention.ms"
KEEPING_KEYS = *_OF_RETENTION, *_OF_COMPACTION


def keeping_keys(config: Config) -> tuple[str, ...]:
    """The settings that decide how long a topic keeps a record, as long as its policy stays."""
    retention = _OF_RETENTION if config.deletes else _OF_RETENTION[:1]
    return (*retention, *_OF_COMPACTION) if config.compacts else retention


def deletes_more(key: str, value: str, other: str) -> bool:
    """Whether `value` can delete a record that `other` keeps."""
    if KEYS[key].kind == "policy":
        return not set(value.split(",")) <= set(other.split(","))
    return _reach(value) < _reach(other)


def harshest(key: str, values: Sequence[str]) -> str:
    """The value that deletes whatever any of these does."""
    if KEYS[key].kind == "policy":
        return ",".join(sorted({part.strip() for value in values for part in value.split(",")}))
    return min(values, key=_reach)


def _reach(limit: str) -> float:
    return int(limit) if int(limit) >= 0 else float("inf")
