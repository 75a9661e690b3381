"""The files beside a .log: both indexes, the transaction index and the producer snapshot."""

from typing import NamedTuple

from crc32c import crc32c

from .batches import NO_TIMESTAMP, T0
from .wire import i16, i32, i64, u32

INDEX_INTERVAL = 4096


class AbortedTxn(NamedTuple):
    producer_id: int
    first_offset: int
    last_offset: int
    last_stable_offset: int


class Producer(NamedTuple):
    producer_id: int
    epoch: int = 0
    last_sequence: int = 0
    last_offset: int = 0
    offset_delta: int = 0
    timestamp: int = T0
    coordinator_epoch: int = -1
    txn_first_offset: int = -1


def offset_index(batches, base_offset, *, interval=INDEX_INTERVAL):
    """The entries, without padding, of a broker that appended these batches."""
    return b"".join(
        i32(batch.last_offset - base_offset) + i32(position)
        for batch, position, indexed in _appends(batches, interval)
        if indexed
    )


def time_index(batches, base_offset, *, interval=INDEX_INTERVAL, closed=True):
    """The entries, without padding. Only closing the segment makes sure that the last holds the maximum."""
    entries = {}  # By timestamp: a maximum that has not grown is not written again.
    newest, newest_offset = NO_TIMESTAMP, base_offset
    for batch, _, indexed in _appends(batches, interval):
        if batch.max_timestamp > newest:
            newest, newest_offset = batch.max_timestamp, batch.last_offset
        if indexed:
            entries[newest] = newest_offset
    if closed:
        entries[newest] = newest_offset
    entries.pop(NO_TIMESTAMP, None)
    return b"".join(i64(timestamp) + i32(offset - base_offset) for timestamp, offset in entries.items())


def txn_index(aborted):
    return b"".join(i16(0) + b"".join(map(i64, transaction)) for transaction in aborted)


def producer_snapshot(producers=()):
    widths = (i64, i16, i32, i64, i32, i64, i32, i64)
    checked = i32(len(producers)) + b"".join(
        encode(field) for producer in producers for encode, field in zip(widths, producer, strict=True)
    )
    return i16(1) + u32(crc32c(checked)) + checked


def _appends(batches, interval):
    """Each batch, its position, and whether it earns an index entry."""
    position = last_indexed = 0
    for batch in batches:
        indexed = position - last_indexed > interval
        if indexed:
            last_indexed = position
        yield batch, position, indexed
        position += batch.size
