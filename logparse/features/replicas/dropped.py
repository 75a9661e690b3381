"""Measures the records that a copy drops when it rejoins."""

from logparse.broker.model import Partition
from logparse.cluster.rejoining import iter_marks
from logparse.features.replicas.model import Dropped
from logparse.logdir.evidence import if_available


def measure_dropped(copy: Partition, offset: int) -> Dropped:
    """The records from `offset` to the log end, and the span of their times by their batch headers."""
    offsets = range(offset, copy.log_end_offset)
    if if_available(copy.evidence.batch_marks(offset)) is None:
        return Dropped(offsets, None, None, None)
    records = 0
    span: list[int] = []
    for mark in iter_marks(copy, offset, offsets.stop):
        count, times = mark.records, [mark.first_timestamp_ms, mark.max_timestamp_ms]
        if count and mark.base_offset < offset:  # the log starts inside this batch
            batches = if_available(copy.evidence.records([], offset, offset + 1))
            if batches is None:
                return Dropped(offsets, None, None, None)
            times = [r.timestamp_ms for _, _, found in batches for r in found if r.offset >= offset]
            count = len(times)
        records += count
        if count and (known := [*span, *(time for time in times if time >= 0)]):
            span = [min(known), max(known)]
    return Dropped(offsets, records, min(span, default=None), max(span, default=None))
