"""Compares values of retention.ms, retention.bytes or cleanup.policy by how much they let a broker delete."""

from collections.abc import Sequence

from logparse.config.keys import KEYS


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
