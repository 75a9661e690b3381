"""The two kinds of batch that `repair` makes itself. Neither holds a record that a consumer gets."""

import struct

from logparse.features.repair.model import NewMarker
from logparse.segment.batch import CONTROL, NO_TIMESTAMP, TRANSACTIONAL
from logparse.segment.header import CHECKED, sealed


def marker_batch(marker: NewMarker, leader_epoch: int, timestamp_ms: int) -> bytes:
    """The lowest coordinator epoch fences nobody."""
    key, value = struct.pack(">hh", 0, marker.outcome == "committed"), struct.pack(">hi", 0, 0)
    # No attributes, no deltas and no headers. A varint below 64 is one byte, of twice its value.
    body = bytes([0, 0, 0, 2 * len(key), *key, 2 * len(value), *value, 0])
    producer = marker.transaction.producer_id, marker.transaction.producer_epoch
    header = CHECKED.pack(TRANSACTIONAL | CONTROL, 0, timestamp_ms, timestamp_ms, *producer, -1, 1)
    return sealed(marker.offset, leader_epoch, header + bytes([2 * len(body)]) + body)


def empty_batch(offsets: range, leader_epoch: int, timestamp_ms: int) -> bytes:
    """Keeps offsets from being used again, as the cleaner does (DefaultRecordBatch.writeEmptyHeader)."""
    header = CHECKED.pack(0, len(offsets) - 1, NO_TIMESTAMP, timestamp_ms, -1, -1, -1, 0)
    return sealed(offsets.start, leader_epoch, header)
