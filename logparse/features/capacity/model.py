"""The results of the capacity estimate."""

from dataclasses import dataclass
from typing import Literal

from logparse.features.capacity.levels import Basis

ANY_RETENTION = -1
"""As a longest retention: other limits keep the size down, whatever the time limit."""

Fit = Literal["too-large", "grows", "tight", "unknown", "fits"]
"""The worst comes first."""


@dataclass(frozen=True)
class SteadyTopicSize:
    """One topic on one broker, under one set of settings."""

    basis: Basis
    steady_bytes: int | None
    """None if it never levels off, or if that is not known."""


@dataclass(frozen=True)
class TopicCapacity:
    """The partitions of one topic on one broker."""

    topic: str
    broker_id: int | None
    bytes_per_second: float
    size_bytes: int
    idle_bytes: int
    """The part of `size_bytes` that is in partitions without steady writes."""
    today: SteadyTopicSize
    with_set: SteadyTopicSize | None
    """None unless --set applies to this topic."""
    is_sized: bool
    """Whether a longest retention was looked for. That needs writes, a time limit that acts, and a volume."""
    longest_retention_ms: int | None
    """If the other topics keep their settings, after --set. None if none fits, or if it is not sized."""

    @property
    def outcome(self) -> SteadyTopicSize:
        return self.with_set or self.today


@dataclass(frozen=True)
class VolumeSize:
    """One volume, under one set of settings."""

    fit: Fit
    least_bytes: int
    """The steady size, in which a partition that has none counts at its size today."""
    growth_bytes_per_second: float
    """The write rate of the partitions that never level off."""
    is_steady: bool
    """Whether every partition has a steady size."""

    @property
    def steady_bytes(self) -> int | None:
        return self.least_bytes if self.is_steady else None


@dataclass(frozen=True)
class VolumeCapacity:
    log_dirs: list[str]
    broker_ids: list[int]
    size_bytes: int
    used_bytes: int
    other_bytes: int
    """All that is not a topic's log file: indexes, the metadata log, leftovers and other programs' files."""
    bytes_per_second: float
    today: VolumeSize
    with_set: VolumeSize | None
    """None unless --set applies to a topic on it."""
    sized_topics: list[str]
    """The topics that `longest_retention_ms` is for: written, deleted by age, not tiered and not internal."""
    longest_retention_ms: int | None
    """The longest retention.ms that fits, if all of `sized_topics` get it. None if none does."""

    @property
    def outcome(self) -> VolumeSize:
        return self.with_set or self.today


@dataclass(frozen=True)
class Capacity:
    """Where disk use levels off, if writes go on at their recent rate."""

    topics: list[TopicCapacity]
    """The largest steady size first. One that has none comes before those."""
    volumes: list[VolumeCapacity]
    """The worst first. A volume whose size is not known is left out."""
    unmeasured_log_dirs: list[str]
    """Those that are on none of `volumes`."""
    earliest_rate_ms: int | None
    """If some rates are not those of now, because a broker had stopped, the earliest time they are from."""
    settled_by: list[str]
    """If retention settings are assumed, the flags that would settle them."""
