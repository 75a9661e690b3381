"""Records and batches in message formats 0, 1 and 2."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

from crc32c import crc32c

from .compression import CODECS, compress
from .wire import i8, i16, i32, i64, sized, u32, zigzag

#: 2023-11-14T22:13:20Z, the time of everything whose time a test does not choose.
T0 = 1_700_000_000_000
NO_TIMESTAMP = -1

LOG_APPEND_TIME = 0x08
TRANSACTIONAL = 0x10
CONTROL = 0x20
DELETE_HORIZON = 0x40


@dataclass(frozen=True)
class Record:
    key: bytes | None = None
    value: bytes | None = b"value"
    timestamp: int = T0
    headers: tuple[tuple[str, bytes | None], ...] = ()
    offset: int = 0


@dataclass(frozen=True)
class Batch:
    """One entry of a log. `batch`, `batch_of` and `marker` make one without spelling out the offsets.

    Compaction keeps `base_offset` and `last_offset`, so neither need belong to a record, and there may be no
    record at all. Such an empty batch keeps its maximum timestamp too: give it as `empty_timestamp`.
    """

    records: tuple[Record, ...]
    base_offset: int
    last_offset: int
    magic: int = 2
    codec: str = "none"
    log_append_time: int | None = None
    leader_epoch: int = 0
    producer_id: int = -1
    producer_epoch: int = -1
    base_sequence: int = -1
    transactional: bool = False
    control: bool = False
    delete_horizon: int | None = None
    empty_timestamp: int = NO_TIMESTAMP

    def __post_init__(self):
        if self.magic < 2 and not (len(self.records) == 1 or (self.records and self.codec != "none")):
            raise ValueError("an entry of format 0 or 1 holds one record, or several if it is compressed")

    @property
    def max_timestamp(self):
        if self.magic == 0:
            return NO_TIMESTAMP
        if self.log_append_time is not None:
            return self.log_append_time
        return max((record.timestamp for record in self.records), default=self.empty_timestamp)

    @property
    def size(self):
        return len(self.encoded)

    @property
    def delivered(self):
        """The records as a reader gets them back: format 0 has no timestamps, and append time overrides."""
        if self.magic == 0 or self.log_append_time is not None:
            return tuple(replace(record, timestamp=self.max_timestamp) for record in self.records)
        return self.records

    @cached_property
    def encoded(self):
        return _record_batch(self) if self.magic == 2 else _legacy_entry(self)

    def shifted(self, distance):
        """The same batch, `distance` offsets further on."""
        return replace(
            self,
            records=tuple(replace(record, offset=record.offset + distance) for record in self.records),
            base_offset=self.base_offset + distance,
            last_offset=self.last_offset + distance,
        )

    def compacted(self, *kept_offsets):
        """What the cleaner leaves of a format 2 batch when it keeps only these records, or none."""
        kept = tuple(record for record in self.records if record.offset in kept_offsets)
        if kept:
            return replace(self, records=kept)
        return replace(
            self, records=(), codec="none", delete_horizon=None, empty_timestamp=self.max_timestamp
        )


def batch_of(*records, offset=0, **fields):
    """A batch of these records, numbered from `offset`. `fields` are those of `Batch`."""
    numbered = tuple(replace(record, offset=offset + index) for index, record in enumerate(records))
    return Batch(numbered, offset, offset + len(records) - 1, **fields)


def batch(count=1, *, timestamp=T0, key=None, value=b"value", headers=(), **fields):
    """A batch of `count` records that are all alike."""
    return batch_of(*[Record(key, value, timestamp, tuple(headers))] * count, **fields)


def marker(producer_id, *, commit=True, timestamp=T0, producer_epoch=0, coordinator_epoch=0, **fields):
    """The control batch that ends a transaction."""
    return batch(
        key=i16(0) + i16(1 if commit else 0),
        value=i16(0) + i32(coordinator_epoch),
        timestamp=timestamp,
        producer_id=producer_id,
        producer_epoch=producer_epoch,
        transactional=True,
        control=True,
        **fields,
    )


def encode_log(batches):
    return b"".join(batch.encoded for batch in batches)


def seal(batch, checked):
    """A format 2 entry with a good length and CRC around any bytes, which start at the attributes."""
    entry = i32(batch.leader_epoch) + i8(2) + u32(crc32c(checked)) + checked
    return i64(batch.base_offset) + sized(entry, i32)


def _record_batch(batch):
    attributes = (
        CODECS[batch.codec]
        | LOG_APPEND_TIME * (batch.log_append_time is not None)
        | TRANSACTIONAL * batch.transactional
        | CONTROL * batch.control
        | DELETE_HORIZON * (batch.delete_horizon is not None)
    )
    if batch.delete_horizon is not None:
        base_timestamp = batch.delete_horizon
    else:
        base_timestamp = batch.records[0].timestamp if batch.records else NO_TIMESTAMP
    records = b"".join(_record(record, batch.base_offset, base_timestamp) for record in batch.records)
    checked = b"".join(
        [
            i16(attributes),
            i32(batch.last_offset - batch.base_offset),
            i64(base_timestamp),
            i64(batch.max_timestamp),
            i64(batch.producer_id),
            i16(batch.producer_epoch),
            i32(batch.base_sequence),
            i32(len(batch.records)),
            compress(batch.codec, records),
        ]
    )
    return seal(batch, checked)


def _record(record, base_offset, base_timestamp):
    parts = [
        i8(0),
        zigzag(record.timestamp - base_timestamp),
        zigzag(record.offset - base_offset),
        sized(record.key, zigzag),
        sized(record.value, zigzag),
        zigzag(len(record.headers)),
    ]
    parts += [sized(name.encode(), zigzag) + sized(value, zigzag) for name, value in record.headers]
    return sized(b"".join(parts), zigzag)


def _legacy_entry(batch):
    attributes = CODECS[batch.codec] | LOG_APPEND_TIME * (
        batch.magic == 1 and batch.log_append_time is not None
    )
    last = batch.records[-1]
    outer = replace(last, timestamp=batch.max_timestamp)
    if batch.codec != "none":
        # Inside a wrapper, format 0 has absolute offsets and format 1 counts from the first record.
        origin = batch.records[0].offset if batch.magic == 1 else 0
        inner = b"".join(_message(record.offset - origin, batch.magic, 0, record) for record in batch.records)
        outer = replace(outer, key=None, value=compress(batch.codec, inner, batch.magic))
    return _message(last.offset, batch.magic, attributes, outer)


def _message(offset, magic, attributes, record):
    timestamp = i64(record.timestamp) if magic == 1 else b""
    checked = i8(magic) + i8(attributes) + timestamp + sized(record.key, i32) + sized(record.value, i32)
    return i64(offset) + sized(u32(zlib.crc32(checked)) + checked, i32)
