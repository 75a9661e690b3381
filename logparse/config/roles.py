"""What a topic is for, as far as its name shows, and the settings that its tool then gives it."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from logparse.config.keys import INTERNAL_TOPICS

TopicRole = Literal["repartition", "changelog", "state"]
"""
- A `repartition` topic holds records in transit. Its application deletes those that it has read.
- A `changelog` backs a store of Kafka Streams, which expires the windowed ones on purpose.
- From any other `state`, a tool rebuilds all that it knows at each start.
"""


class ToolTopic(NamedTuple):
    pattern: str
    role: TopicRole
    contents: str
    settings: dict[str, str]


_COMPACT, _FOR_EVER = {"cleanup.policy": "compact"}, {"retention.ms": "-1"}
_SCHEMAS, _CONNECT, _MIRROR = "a registry's schemas", "Kafka Connect's state", "MirrorMaker's state"
_BEFORE, _AFTER, _BREAK = r"(.*[-_.])?", r"([-_.].*)?", "[-_.]"
_WORKERS = r"((kafka)?connect|debezium|dbz|mirror-?maker2?)"
_STORES = r"(configs?|offsets?|status(es)?)"
_HISTORY = "Debezium's history"
_OF_A_JOIN = (
    r"(.+-subscription-(registration|response)"
    r"|KTABLE-FK-JOIN-SUBSCRIPTION-(REGISTRATION|RESPONSE)-[0-9]+)-topic"
)
_STREAMS_TOPICS = (
    ToolTopic(r".+-changelog", "changelog", "a store of Kafka Streams", _COMPACT),
    ToolTopic(rf".+-(repartition|{_OF_A_JOIN})", "repartition", "records in transit", _FOR_EVER),
)
"""Streams makes these names itself, in this case. They begin with the application's id, which may be any."""
_OF_A_TABLE = re.compile(
    rf"([^.]+\.){{2,}}(?!_|{_WORKERS}_|(schema|db|database)_history)\w+_\w+", re.IGNORECASE
)
"""Debezium writes a table's changes to PREFIX.SCHEMA.TABLE, so dbz.shop.order_status is no tool's state."""
_OTHER_TOPICS = (
    ToolTopic(
        rf"_+schemas{_AFTER}|_.*{_BREAK}schemas|.+{_BREAK}_schemas|schemas", "state", _SCHEMAS, _COMPACT
    ),
    ToolTopic(rf"{_BEFORE}(registry|karapace){_BREAK}schemas{_AFTER}", "state", _SCHEMAS, _COMPACT),
    ToolTopic(r"_schema_encoders|_dek_registry_keys", "state", _SCHEMAS, _COMPACT),
    ToolTopic(r"kafkasql-(journal|snapshots)", "state", _SCHEMAS, _FOR_EVER),
    ToolTopic(rf"{_BEFORE}{_WORKERS}{_AFTER}{_BREAK}{_STORES}", "state", _CONNECT, _COMPACT),
    ToolTopic(rf"_*(kafka{_BREAK})?connect{_BREAK}{_STORES}{_AFTER}", "state", _CONNECT, _COMPACT),
    ToolTopic(rf"{_BEFORE}{_STORES}{_BREAK}storage({_BREAK}topic)?", "state", _CONNECT, _COMPACT),
    ToolTopic(r"__amazon_msk_connect_.*", "state", _CONNECT, _COMPACT),
    ToolTopic(r"mm2-(configs|offsets|status|offset-syncs)\..*\.internal", "state", _MIRROR, _COMPACT),
    ToolTopic(r".*\.checkpoints\.internal", "state", _MIRROR, _COMPACT),
    ToolTopic(
        rf"{_BEFORE}(schema|db|database|debezium){_BREAK}?history{_AFTER}", "state", _HISTORY, _FOR_EVER
    ),
    ToolTopic(rf"schema{_BREAK}changes{_AFTER}", "state", _HISTORY, _FOR_EVER),
    ToolTopic(r"_confluent-ksql-.*_command_topic", "state", "ksqlDB's queries", _FOR_EVER),
    ToolTopic(r"_confluent-(command|license|metadata-auth)", "state", "Confluent's state", _COMPACT),
    ToolTopic(r"_confluent-tier-state", "state", "Confluent's state", _FOR_EVER),
    ToolTopic(r"__strimzi_store_topic", "state", "Strimzi's state", _COMPACT),
)


@lru_cache(maxsize=4096)
def tool_topic(topic: str) -> ToolTopic | None:
    if of_streams := next((known for known in _STREAMS_TOPICS if re.fullmatch(known.pattern, topic)), None):
        return of_streams
    if _OF_A_TABLE.fullmatch(topic):
        return None
    return next((known for known in _OTHER_TOPICS if re.fullmatch(known.pattern, topic, re.IGNORECASE)), None)


def is_repartition(topic: str) -> bool:
    known = tool_topic(topic)
    return known is not None and known.role == "repartition"


def usual_settings(topic: str) -> dict[str, str]:
    """The overrides that Kafka, or a well-known tool, gives a topic of this name when it creates it."""
    if topic in INTERNAL_TOPICS:
        return INTERNAL_TOPICS[topic]
    known = tool_topic(topic)
    return known.settings if known else {}
