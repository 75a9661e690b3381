"""The two kinds of batch that `repair` makes itself. Neither holds a record that a consumer gets."""

import struct

from logparse.features.repair.model import NewMarker
from logparse.segment.batch import NO_TIMESTAMP
from logparse.segment.fast import crc32c

_UNCHECKED = struct.Struct(">qiibI")  # base offset, length, leader epoch, magic, CRC
_CHECKED = struct.Struct(">hiqqqhii")  # from the attributes to the record count; see formats/record_batch.ksy
_TRANSACTION_MARKER = 0x30


def marker_batch(marker: NewMarker, leader_epoch: int, timestamp_ms: int) -> bytes:
    """The lowest coordinator epoch fences nobody."""
    key, value = struct.pack(">hh", 0, marker.outcome == "committed"), struct.pack(">hi", 0, 0)
    # No attributes, no deltas and no headers. A varint below 64 is one byte, of twice its value.
    body = bytes([0, 0, 0, 2 * len(key), *key, 2 * len(value), *value, 0])
    producer = marker.transaction.producer_id, marker.transaction.producer_epoch
    header = _CHECKED.pack(_TRANSACTION_MARKER, 0, timestamp_ms, timestamp_ms, *producer, -1, 1)
    return _sealed(marker.offset, leader_epoch, header + bytes([2 * len(body)]) + body)


def empty_batch(offsets: range, leader_epoch: int, timestamp_ms: int) -> bytes:
    """Keeps offsets from being used again, as the cleaner does (DefaultRecordBatch.writeEmptyHeader)."""
    header = _CHECKED.pack(0, len(offsets) - 1, NO_TIMESTAMP, timestamp_ms, -1, -1, -1, 0)
    return _sealed(offsets.start, leader_epoch, header)


def _sealed(base_offset: int, leader_epoch: int, checked: bytes) -> bytes:
    return _UNCHECKED.pack(base_offset, 9 + len(checked), leader_epoch, 2, crc32c(checked)) + checked
