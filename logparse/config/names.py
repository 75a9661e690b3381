"""Which names mean a broker's setting, and which were only meant to."""

import re

from logparse.config.keys import SYNONYMS, TOPIC_KEYS

NODE_NAMES = (
    "node.id",
    "broker.id",
    "cluster.id",
    "log.dirs",
    "log.dir",
    "metadata.log.dir",
    "cordoned.log.dirs",
    "process.roles",
    "zookeeper.connect",
)
"""What a node is, and where it keeps its data."""

USED_NAMES = frozenset({*SYNONYMS, *NODE_NAMES})
CLUSTER_ID_VARIABLES = ("CLUSTER_ID", "KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID")

_KAFKA_LIKE = re.compile(
    r"(log|num|node|broker|process|controller|zookeeper|offsets|transaction|group|socket|advertised|listener"
    r"|inter|auto|default|min|replica|metadata|remote|ssl|sasl|delete|message|unclean|producer)\.[\w.-]+|listeners"
)
_UNIT = re.compile(
    r"\.(ms|millis|milliseconds|secs?|seconds?|mins?|minutes?|hrs?|hours?|days?|time|period|bytes?|size|[kmg]b)$"
)
_SIZE_UNITS = ("byte", "bytes", "size", "kb", "mb", "gb")
_MAX_NAME_LENGTH = 100


def squashed(name: str) -> str:
    """The same for log.retention.ms, logRetentionMs and KAFKA_CFG_LOG_RETENTION_MS."""
    return re.sub(r"[\W_]", "", name).lower().removeprefix("kafka").removeprefix("cfg")


_USED_BY_SQUASHED = {squashed(name): name for name in sorted(USED_NAMES)} | {"logsdirs": "log.dirs"}
_TOPIC_BY_SQUASHED = {squashed(name): name for name in TOPIC_KEYS}


def is_kafka_like(name: str) -> bool:
    return name in USED_NAMES or _KAFKA_LIKE.fullmatch(name) is not None


def of_variable(variable: str) -> str:
    """The name that the images make of a variable. One without their prefix is only put in lower case."""
    if variable in CLUSTER_ID_VARIABLES:
        return "cluster.id"
    name = variable.removeprefix("KAFKA_").removeprefix("CFG_").lower()
    return name.replace("___", "-").replace("__", "\0").replace("_", ".").replace("\0", "_")


def respelled(name: str) -> str | None:
    """The setting that has the same letters, whatever their case and separators."""
    return _USED_BY_SQUASHED.get(squashed(name))


def why_not_a_setting(name: str) -> str | None:
    """For a name that the broker does not know: what is wrong, if it was meant as a setting that we use."""
    if len(name) > _MAX_NAME_LENGTH:
        return None
    if topic_name := _TOPIC_BY_SQUASHED.get(squashed(name)):
        synonyms = TOPIC_KEYS[topic_name].synonyms
        if not synonyms:
            return f"{topic_name} can be set only on a topic"
        if synonyms[0][0] != topic_name:
            return f"{topic_name} is a topic's setting, and the broker's name for it is {synonyms[0][0]}"
    if meant := respelled(name) or _with_other_unit(name) or _with_typing_mistake(name):
        return f"the broker has no setting of that name; the nearest is {meant}"
    return None


def _with_other_unit(name: str) -> str | None:
    """As log.retention.days, retention.hours or log.segment.ms."""
    dotted = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", ".", name).lower().removeprefix("kafka.")
    topic_key = TOPIC_KEYS.get(dotted.removeprefix("log."))
    if topic_key and topic_key.synonyms:
        return topic_key.synonyms[0][0]
    unit = _UNIT.search(dotted)
    stem = _UNIT.sub("", dotted)
    is_size = unit is not None and unit[1] in _SIZE_UNITS
    for known, (key, _) in SYNONYMS.items():
        stems = (stem, f"log.{stem}") if unit else (stem,)
        if _UNIT.sub("", known) in stems and (key.kind == "bytes") == is_size:
            return known
    return None


def _with_typing_mistake(name: str) -> str | None:
    letters = squashed(name)
    for known_letters, known in _USED_BY_SQUASHED.items():
        # Short names lie close to unrelated ones.
        allowed = 2 if len(known_letters) > 12 else 0
        if _is_within(letters, known_letters, allowed):
            return known
    return "log.cleanup.policy" if letters == "logcleanerpolicy" else None


def _is_within(first: str, second: str, edits: int) -> bool:
    """Whether so many letters added, dropped or replaced turn one text into the other."""
    if abs(len(first) - len(second)) > edits:
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    if first == second:
        return True
    rests = (first[1:], second), (first, second[1:]), (first[1:], second[1:])
    return edits > 0 and any(_is_within(one, other, edits - 1) for one, other in rests)
