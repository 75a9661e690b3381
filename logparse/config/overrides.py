"""`--set [TOPIC:]KEY=VALUE`."""

from typing import NamedTuple

from logparse.config.keys import BROKER_KEYS, KEYS, SYNONYMS, lookup, normalise
from logparse.errors import InputError


class Override(NamedTuple):
    topic: str
    """A glob, or empty for every topic."""
    key: str
    value: str
    is_broker_level: bool
    """Given under a broker's name, such as log.retention.hours: a topic's own value beats it."""


def parse_override(text: str) -> Override:
    target, equals, value = text.partition("=")
    topic, _, name = target.strip().rpartition(":")
    if not equals or not name:
        raise InputError(f"--set {text}: expected [TOPIC:]KEY=VALUE, such as orders:retention.ms=6h")
    if not (found := lookup(name)):
        from difflib import get_close_matches

        close = get_close_matches(name.lower().replace("_", "."), [*KEYS, *SYNONYMS], n=1)
        hint = f"did you mean {close[0]}?" if close else "`segments ls --format json` lists those that do"
        raise InputError(f"--set {text}: {name} is no setting that bears on a log's life; {hint}")
    key, _ = found
    if topic and key.name in BROKER_KEYS:
        raise InputError(f"--set {text}: {name} belongs to the broker, not to a topic")
    try:
        return Override(topic, key.name, normalise(name, value, with_units=True), name != key.name)
    except InputError as error:
        raise InputError(f"--set {text}: {error}") from None
