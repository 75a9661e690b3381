"""The results of `segments top`. In a topic that `is_sampled`, whatever was counted is an estimate."""

from dataclasses import dataclass, field
from typing import NamedTuple

from logparse.advice.model import Advice
from logparse.findings.model import Finding
from logparse.units import DAY

DEFAULT_SAMPLE_BYTES = 1 << 30
QUIET_MS = 7 * DAY
"""A topic that nobody has written for this long may have been forgotten."""


class TopOptions(NamedTuple):
    sample_bytes: int | None = DEFAULT_SAMPLE_BYTES
    """None reads everything."""
    since_ms: int | None = None
    until_ms: int | None = None
    jobs: int | None = None


class PartitionShare(NamedTuple):
    partition: int
    size_bytes: int


class ProducerShare(NamedTuple):
    producer_id: int
    """It is -1 for all the producers that are not idempotent."""
    size_bytes: int
    first_ms: int | None
    last_ms: int | None
    transactional_id: str | None = None


class KeyShare(NamedTuple):
    key: bytes
    """At most its first 512 bytes."""
    key_size: int
    records: int
    content_bytes: int
    """Of the keys, values and headers of its records, uncompressed."""


class HeaderShare(NamedTuple):
    key: bytes
    size_bytes: int
    """Of its names and its values, uncompressed."""


class GroupShare(NamedTuple):
    group: str
    records: int


class FormatShare(NamedTuple):
    format: str
    """`null`, `empty`, `json`, `text`, `binary` or `schema`, by the first bytes of the value."""
    schema_id: int | None
    records: int
    first_ms: int | None
    last_ms: int | None


class Period(NamedTuple):
    at_ms: int
    size_bytes: int


class RateChange(NamedTuple):
    at_ms: int
    bytes_per_second_before: float
    bytes_per_second_after: float


class RecordSizes(NamedTuple):
    """Of a record's key, value and headers. A percentile is rounded down, by at most 3%."""

    p50: int
    p90: int
    p99: int
    largest: int


class Undercounts(NamedTuple):
    """The most that a count in each list can lack, because there were too many to keep. Usually 0."""

    key_records: int
    producer_bytes: int
    header_bytes: int
    group_records: int


@dataclass(frozen=True)
class Makeup:
    """What the batches of one topic hold. Each list has the largest first, and is cut short."""

    records: int
    """Transaction markers are neither records nor batches here."""
    batches: int
    markers: int
    key_bytes: int
    value_bytes: int
    header_bytes: int
    overhead_bytes: int
    """The headers of batches, the framing of records, and markers."""
    zstd_bytes: int
    record_sizes: RecordSizes | None
    codecs: dict[str, int]
    producers: list[ProducerShare] = field(repr=False)
    producer_count: int | None
    """Of the ids that were seen. None if there were too many to count."""
    keys: list[KeyShare] = field(repr=False)
    headers: list[HeaderShare] = field(repr=False)
    groups: list[GroupShare] = field(repr=False)
    formats: list[FormatShare] = field(repr=False)
    undercounts: Undercounts
    step_ms: int
    periods: list[Period] = field(repr=False)
    """By `step_ms`, which is an hour or less, in order of time. One without bytes is left out."""

    @property
    def content_bytes(self) -> int:
        return self.key_bytes + self.value_bytes + self.header_bytes

    @property
    def uncompressed_bytes(self) -> int:
        return self.content_bytes + self.overhead_bytes


class Readers(NamedTuple):
    """The groups that have a position in a topic."""

    groups: list[str]
    last_commit_ms: int | None
    is_read: bool
    """Whether one has members, or may have committed of late."""


class SizeLimit(NamedTuple):
    retention_bytes: int
    advice: Advice


@dataclass(frozen=True)
class TopicTop:
    """One copy of each partition of a topic."""

    topic: str
    cluster_id: str | None = field(repr=False)
    size_bytes: int
    bytes_per_second: float
    last_write_ms: int | None = field(repr=False)
    is_sampled: bool
    read_bytes: int = field(repr=False)
    margin: float = field(repr=False)
    """19 times out of 20, a share of its bytes is within this much of the exact one."""
    partitions: list[PartitionShare] = field(repr=False)
    makeup: Makeup = field(repr=False)
    hours: list[Period] = field(repr=False)
    rate_change: RateChange | None = field(repr=False)
    is_quiet: bool = field(repr=False)
    readers: Readers | None = field(default=None, repr=False)
    """They are looked for only if the topic `is_quiet`."""
    size_limit: SizeLimit | None = field(default=None, repr=False)
    """Only for a culprit on a volume that is too small for it."""


@dataclass(frozen=True)
class Top:
    """Who fills the disks."""

    topics: list[TopicTop] = field(repr=False)
    """Largest first."""
    options: TopOptions
    unseen_groups: list[str] = field(repr=False)
    """A sentence for each reason why a quiet topic may have readers that were not seen."""
    findings: list[Finding] = field(repr=False)

    @property
    def size_bytes(self) -> int:
        return sum(topic.size_bytes for topic in self.topics)

    @property
    def bytes_per_second(self) -> float:
        return sum(topic.bytes_per_second for topic in self.topics)

    @property
    def culprits(self) -> list[TopicTop]:
        """The largest topic, and the one that takes most of the steady writes, if that is another."""
        largest = [topic for topic in self.topics[:1] if topic.size_bytes]
        return largest + [t for t in self.topics[1:] if 2 * t.bytes_per_second > self.bytes_per_second]
