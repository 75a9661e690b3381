"""When the active segment rolls (LogSegment.shouldRoll). It is tested only just before an append."""

from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.config.layers import Config
from logparse.logdir.evidence import if_available
from logparse.logdir.model import Segment
from logparse.segment.batch import HEADER_BYTES
from logparse.segment.index import OFFSET_ENTRY_BYTES, TIME_ENTRY_BYTES

INDEX_BYTES = "segment.index.bytes"
_PAGE_BYTES = 4096


class Roll(NamedTuple):
    after_ms: int | None
    """An append stamped later than this rolls it. None if the segment's first timestamp is not known."""
    bytes_left: int
    """So does an append larger than this. If an index fills first, this is an estimate."""
    jitter_ms: int
    """The broker drew, and did not store, a head start of less than this."""


def roll_limit_ms(config: Config) -> int:
    """LogConfig.maxSegmentMs."""
    lag_ms = config.number("max.compaction.lag.ms")
    return (
        min(config.number("segment.ms"), lag_ms)
        if config.compacts and lag_ms > 0
        else config.number("segment.ms")
    )


def may_fill_an_index(config: Config) -> bool:
    """Whether an index can be full before its segment is."""
    time_slots = config.number("segment.index.bytes") // TIME_ENTRY_BYTES - 1
    return time_slots * config.number("index.interval.bytes") < config.segment_bytes


def sufficient_index_bytes(config: Config, largest_segment_bytes: int = 0) -> int:
    """A segment.index.bytes, in whole pages, under which no index is full before its segment is."""
    segment_bytes = max(config.segment_bytes, largest_segment_bytes)
    entries = segment_bytes // max(HEADER_BYTES, config.number("index.interval.bytes")) + 3
    return -(-entries * TIME_ENTRY_BYTES // _PAGE_BYTES) * _PAGE_BYTES


def segment_limit_bytes(partition: Partition) -> int:
    """The size at which a segment rolls: segment.bytes, unless one of its indexes is full before that."""
    config = partition.config
    index_bytes, interval_bytes = config.number("segment.index.bytes"), config.number("index.interval.bytes")
    offset_slots, time_slots = index_bytes // OFFSET_ENTRY_BYTES, index_bytes // TIME_ENTRY_BYTES - 1
    if not may_fill_an_index(config) or not partition.live_segments:
        return config.segment_bytes
    # An entry is added for a batch, so batches larger than the interval make the entries rarer.
    sample = max(partition.live_segments[-2:], key=lambda segment: segment.size_bytes)
    entries = if_available(partition.evidence.index_entries(sample))
    if not entries or not entries.offsets:
        return min(
            config.segment_bytes, max(sample.size_bytes, time_slots * max(interval_bytes, HEADER_BYTES))
        )
    fullest = max(entries.offsets / max(1, offset_slots), entries.times / max(1, time_slots))
    return min(config.segment_bytes, int(sample.size_bytes / fullest))


def next_roll(partition: Partition, active: Segment) -> Roll:
    config = partition.config
    first_ms = if_available(partition.evidence.first_timestamp_ms(active)) if active.size_bytes else None
    return Roll(
        after_ms=None if first_ms is None else first_ms + roll_limit_ms(config),
        bytes_left=max(0, segment_limit_bytes(partition) - active.size_bytes),
        jitter_ms=min(config.number("segment.jitter.ms"), config.number("segment.ms")),
    )
