"""What a command or a program asks to have inspected."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from logparse.broker.purposes import Purpose
from logparse.limits import DEFAULT_LIMITS, Limits
from logparse.logdir.names import (
    METADATA_TOPIC,
    OFFSETS_TOPIC,
    REMOTE_LOG_TOPIC,
    SCHEMAS_TOPIC,
    SHARE_STATE_TOPIC,
    TRANSACTIONS_TOPIC,
    PartitionName,
)
from logparse.sources.host import Host

_CONTEXT_TOPICS = METADATA_TOPIC, OFFSETS_TOPIC, TRANSACTIONS_TOPIC, SHARE_STATE_TOPIC, REMOTE_LOG_TOPIC


class Request(NamedTuple):
    paths: Sequence[str] = ()
    topics: Sequence[str] = ()
    partitions: Sequence[int] = ()
    now: int | str | None = None
    broker_configs: Sequence[str] = ()
    topic_configs: Sequence[str] = ()
    overrides: Sequence[str] = ()
    kafka_version: str | None = None
    deep: bool = False
    jobs: int | None = None
    limits: Limits = DEFAULT_LIMITS
    host: Host = Host()
    private_keys: Sequence[str] = ()
    purpose: Purpose = Purpose.STATE
    broker_logs: Sequence[str] = ()

    @property
    def is_deep(self) -> bool:
        return self.deep if self.purpose.depth == "as-asked" else self.purpose.depth == "deep"

    @property
    def reads_records(self) -> bool:
        return self.purpose.reads == "records"

    @property
    def includes_unformatted(self) -> bool:
        """Whether a folder that --broker-config names counts as a log dir even if it is empty or missing."""
        return self.purpose.accepts == "unformatted" and self.is_deep

    @property
    def needs_match(self) -> bool:
        """A question about the past can name a topic that has been deleted."""
        return bool(self.filters) and self.purpose.accepts != "no-match"

    @property
    def accepts_empty(self) -> bool:
        """Whether a log dir without partitions is an answer."""
        return (
            bool(self.filters) if self.purpose.accepts == "no-match" else self.purpose.accepts != "segments"
        )

    @property
    def filters(self) -> list[str]:
        """The options that narrow the question, as typed."""
        return [*(f"--topic {glob}" for glob in self.topics), *(f"--partition {n}" for n in self.partitions)]

    @property
    def context_topics(self) -> tuple[str, ...]:
        """These are read even if they were not asked for."""
        return _CONTEXT_TOPICS if self.purpose.reads == "state" else (*_CONTEXT_TOPICS, SCHEMAS_TOPIC)

    def selects_topic(self, topic: str) -> bool:
        return not self.topics or any(fnmatchcase(topic, glob) for glob in self.topics)

    def selects(self, name: PartitionName) -> bool:
        return self.selects_topic(name.topic) and (not self.partitions or name.partition in self.partitions)
