"""The messages of formats 0 and 1. They are rare, so the generated parser reads them."""

import gc
import zlib
from typing import Any

from logparse._kaitai.legacy_message import LegacyMessage
from logparse.errors import FormatError, LimitError
from logparse.limits import Limits, over_limit
from logparse.segment.batch import (
    CODEC,
    FRAME_BYTES,
    KAITAI_ERRORS,
    MAGIC_POSITION,
    NO_END,
    NO_TIMESTAMP,
    Batch,
    Record,
    parse,
    take_apart,
)


def read_messages(batch: Batch, limits: Limits) -> list[Record]:
    """Returns at least one, or raises a `FormatError` whose message calls the batch "it"."""
    try:
        return _legacy_records(batch, limits)
    except KAITAI_ERRORS:
        pass
    gc.collect(0)  # a parser that failed halfway could not be taken apart, and holds a copy of the batch
    raise FormatError("its records are malformed")


def _nullable(field: Any) -> bytes | None:
    return getattr(field, "data", None)


def _legacy_record(entry: bytes | memoryview) -> Record:
    message = parse(LegacyMessage, entry)
    timestamp_ms = message.timestamp if message.magic else NO_TIMESTAMP
    key, value = _nullable(message.body.key), _nullable(message.body.value)
    record = Record(message.offset, timestamp_ms, key, value, (), len(entry), message.crc)
    take_apart(message)
    return record


def _legacy_records(batch: Batch, limits: Limits) -> list[Record]:
    wrapper = _legacy_record(batch.data)
    if not batch.is_wrapper:
        return [wrapper]
    from logparse.segment.codecs import decompress  # many commands never need the codecs

    rest = decompress(batch.codec, memoryview(wrapper.value or b""), batch.magic, limits)
    records = []
    while rest:
        size = FRAME_BYTES + int.from_bytes(rest[8:FRAME_BYTES])
        records.append(_legacy_record(rest[:size]))
        if zlib.crc32(rest[MAGIC_POSITION:size]) != records[-1].crc:
            raise FormatError("the CRC of a message inside it does not hold")
        if rest[MAGIC_POSITION + 1] & CODEC:
            raise FormatError("a message inside it is compressed too")
        if len(records) > limits.max_batch_records:
            raise LimitError(over_limit("its record count", "max_batch_records", limits))
        rest = rest[size:]
    if not records:
        raise FormatError("it wraps no message")
    if batch.magic == 0:
        return records
    # AbstractLegacyRecordBatch.DeepRecordsIterator: some old clients left the wrapper's offset at 0.
    shift = wrapper.offset - records[-1].offset if wrapper.offset else 0
    if shift < 0:
        raise FormatError("its offset is below that of the last message inside it")
    if any(record.offset + shift > NO_END for record in records):
        raise FormatError("a record's offset or timestamp overflows")
    return [
        record._replace(
            offset=record.offset + shift,
            timestamp_ms=wrapper.timestamp_ms if batch.has_log_append_time else record.timestamp_ms,
        )
        for record in records
    ]
