"""Batches and records of every message format, as one pair of types."""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from kaitaistruct import KaitaiStruct, KaitaiStructError

from logparse._kaitai.legacy_message import LegacyMessage
from logparse._kaitai.record_batch import RecordBatch

NO_TIMESTAMP = -1
NO_END = 2**63 - 1
"""An offset that no log reaches."""
FRAME_BYTES = 12  # the offset and length that open every entry
MAGIC_POSITION = 16
HEADER_BYTES = 61
CODEC, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL, DELETE_HORIZON = (
    0x07,
    0x08,
    0x10,
    0x20,
    0x40,
)  # the attributes
ABORTED = 0x10000
"""No batch on disk has this attribute. A reader adds it to a run, once it knows."""
CODECS = ("none", "gzip", "snappy", "lz4", "zstd")

KAITAI_ERRORS = (KaitaiStructError, EOFError, struct.error)


def parse(layout: Any, data: bytes | memoryview) -> Any:
    """Runs a generated parser. They have no types, and go no further than this package."""
    from_bytes: Callable[[bytes | memoryview], Any] = layout.from_bytes
    return from_bytes(data)


def take_apart(parsed: Any) -> None:
    """Frees a parser's result now. Its objects refer to each other, and hold copies of the bytes.

    Python's collector of cycles counts objects and not bytes, so it would let gigabytes pile up.
    """
    pending = [parsed]
    while pending:
        fields = vars(pending.pop())
        for value in fields.values():
            if isinstance(value, KaitaiStruct):
                pending.append(value)
            elif isinstance(value, list):
                pending += value
        fields.clear()


def codec_name(attributes: int) -> str:
    number = attributes & CODEC
    return CODECS[number] if number < len(CODECS) else f"unknown ({number})"


class Batch(NamedTuple):
    """One entry of a log. In formats 0 and 1 both offsets are the last record's, and `num_records` is 1."""

    position: int
    size_bytes: int
    magic: int
    base_offset: int
    last_offset: int
    leader_epoch: int
    crc: int
    attributes: int
    base_timestamp_ms: int
    max_timestamp_ms: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    num_records: int
    data: bytes
    """The whole entry, header included."""

    @property
    def codec(self) -> str:
        return codec_name(self.attributes)

    @property
    def is_wrapper(self) -> bool:
        """An old compressed message. Its header has only the last offset of the messages inside it."""
        return self.magic < 2 and bool(self.attributes & CODEC)

    @property
    def has_log_append_time(self) -> bool:
        return self.magic > 0 and bool(self.attributes & LOG_APPEND_TIME)

    @property
    def timestamp_type(self) -> str:
        if self.magic == 0:
            return "NoTimestampType"
        return "LogAppendTime" if self.has_log_append_time else "CreateTime"

    @property
    def is_transactional(self) -> bool:
        return self.magic == 2 and bool(self.attributes & TRANSACTIONAL)

    @property
    def is_control(self) -> bool:
        return self.magic == 2 and bool(self.attributes & CONTROL)

    @property
    def delete_horizon_ms(self) -> int | None:
        return self.base_timestamp_ms if self.magic == 2 and self.attributes & DELETE_HORIZON else None

    def sequence_at(self, offset: int) -> int:
        return -1 if self.base_sequence < 0 else (self.base_sequence + offset - self.base_offset) % 2**31


def batch_of_kind(magic: int, attributes: int) -> Batch:
    """For asking what these attributes mean. Its other fields are 0."""
    return Batch(0, 0, magic, 0, 0, 0, 0, attributes, 0, 0, 0, 0, 0, 0, b"")


Header = tuple[bytes, bytes | None]


class Record(NamedTuple):
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes | None
    headers: tuple[Header, ...]
    size_bytes: int
    """The record's size before compression."""
    crc: int | None
    """Only a record in format 0 or 1 has its own CRC."""


def parse_header(head: bytes, position: int) -> Batch | None:
    """The batch that starts with these bytes, without its `data`. Returns None if they start no batch."""
    is_legacy = head[MAGIC_POSITION : MAGIC_POSITION + 1] != b"\x02"
    try:
        header = parse(LegacyMessage if is_legacy else RecordBatch, head)
        batch = _from_legacy_message(header, position) if is_legacy else _from_record_batch(header, position)
    except KAITAI_ERRORS:
        return None
    vars(header).clear()  # it refers only to itself, so this does what `take_apart` does
    return batch


def _from_record_batch(header: Any, position: int) -> Batch:
    return Batch(
        position=position,
        size_bytes=FRAME_BYTES + header.len_batch,
        magic=2,
        base_offset=header.base_offset,
        last_offset=header.base_offset + header.last_offset_delta,
        leader_epoch=header.partition_leader_epoch,
        crc=header.crc,
        attributes=header.attributes,
        base_timestamp_ms=header.base_timestamp,
        max_timestamp_ms=header.max_timestamp,
        producer_id=header.producer_id,
        producer_epoch=header.producer_epoch,
        base_sequence=header.base_sequence,
        num_records=header.num_records,
        data=b"",
    )


def _from_legacy_message(message: Any, position: int) -> Batch:
    timestamp_ms = message.timestamp if message.magic else NO_TIMESTAMP
    return Batch(
        position=position,
        size_bytes=FRAME_BYTES + message.len_message,
        magic=message.magic,
        base_offset=message.offset,
        last_offset=message.offset,
        leader_epoch=-1,
        crc=message.crc,
        attributes=message.attributes,
        base_timestamp_ms=timestamp_ms,
        max_timestamp_ms=timestamp_ms,
        producer_id=-1,
        producer_epoch=-1,
        base_sequence=-1,
        num_records=1,
        data=b"",
    )
