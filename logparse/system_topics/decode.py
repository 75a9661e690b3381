"""Decodes one record of an internal log."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from logparse.errors import FormatError, LaterVersionError
from logparse.logdir.names import (
    METADATA_TOPIC,
    OFFSETS_TOPIC,
    REMOTE_LOG_TOPIC,
    SHARE_STATE_TOPIC,
    TRANSACTIONS_TOPIC,
)
from logparse.system_topics import layouts
from logparse.system_topics.layouts import Keyed
from logparse.system_topics.wire import Message, WireReader


class DecodedRecord(NamedTuple):
    type: str
    type_id: int
    version: int | None
    """None for a tombstone."""
    key: Message | None
    value: Message | None


Decoder = Callable[[bytes | None, bytes | None], DecodedRecord]
"""Decodes a key and a value. It raises `FormatError` if they do not have the expected layout."""

UNKNOWN = "unknown"


def _frame(value: bytes | None) -> tuple[WireReader, int, int]:
    """Returns a reader at the start of the message, the record's type ID, and its version."""
    reader = WireReader(value or b"")
    if (frame_version := reader.varint()) != 1:
        raise FormatError(f"its frame version is {frame_version}, not 1")
    return reader, reader.varint(), reader.varint()


def _read_value(reader: WireReader, record: Keyed, version: int) -> Message:
    """A later version may have a new field anywhere, so none of it is read."""
    if version > record.newest_version:
        raise LaterVersionError(
            f"it is a {record.name} record of version {version}, and the newest one known is"
            f" {record.newest_version}"
        )
    if version < 0:
        raise FormatError(f"its version is {version}")
    message = reader.message(record.value or "", version, flexible=version >= record.flexible_since)
    if not reader.is_at_end:
        raise FormatError(f"it is longer than a {record.name} record of version {version}")
    return message


def is_later_metadata(type_id: int, version: int) -> bool:
    return version > layouts.NEWEST_METADATA_VERSIONS.get(type_id, 0)


def decode_metadata(_key: bytes | None, value: bytes | None) -> DecodedRecord:
    reader, type_id, version = _frame(value)
    if type_id not in layouts.METADATA:
        return DecodedRecord(UNKNOWN, type_id, version, None, None)
    name, layout = layouts.METADATA[type_id]
    record = Keyed(name, "", layout, newest_version=layouts.NEWEST_METADATA_VERSIONS.get(type_id, 0))
    return DecodedRecord(f"{name}_RECORD", type_id, version, None, _read_value(reader, record, version))


def decode_remote_log(_key: bytes | None, value: bytes | None) -> DecodedRecord:
    reader, type_id, version = _frame(value)
    if type_id not in layouts.REMOTE_LOG_RECORDS:
        return DecodedRecord(UNKNOWN, type_id, version, None, None)
    name, layout = layouts.REMOTE_LOG_RECORDS[type_id]
    return DecodedRecord(name, type_id, version, None, _read_value(reader, Keyed(name, "", layout), version))


def _decode_keyed(records: dict[int, Keyed], key: bytes | None, value: bytes | None) -> DecodedRecord:
    keys, values = WireReader(key or b""), WireReader(value or b"")
    type_id = keys.number("i16")
    version = None if value is None else values.number("i16")
    if not (record := records.get(type_id)):
        return DecodedRecord(UNKNOWN, type_id, version, None, None)
    message = None
    if version is not None and record.value is not None:
        message = _read_value(values, record, version)
    return DecodedRecord(record.name, type_id, version, keys.message(record.key, 0, flexible=False), message)


def decode_group(key: bytes | None, value: bytes | None) -> DecodedRecord:
    decoded = _decode_keyed(layouts.GROUP_RECORDS, key, value)
    if decoded.type == "GroupMetadata" and decoded.value and decoded.value["protocolType"] == "consumer":
        for member in decoded.value["members"] or ():
            for field, layout in (("subscription", layouts.SUBSCRIPTION), ("assignment", layouts.ASSIGNMENT)):
                with suppress(FormatError):  # a client may put anything here
                    reader = WireReader(member[field] or b"")
                    member[field] = reader.message(layout, reader.number("i16"), flexible=False)
    return decoded


def decode_transaction(key: bytes | None, value: bytes | None) -> DecodedRecord:
    return _decode_keyed(layouts.TRANSACTION_RECORDS, key, value)


def decode_share_state(key: bytes | None, value: bytes | None) -> DecodedRecord:
    return _decode_keyed(layouts.SHARE_RECORDS, key, value)


def control_type(key: bytes | None) -> str:
    record = layouts.CONTROL_RECORDS.get(int.from_bytes(key[2:4])) if key and len(key) >= 4 else None
    return record.name if record else UNKNOWN


def decode_control(key: bytes | None, value: bytes | None) -> DecodedRecord:
    type_id = WireReader(key or b"", 2).number("i16")
    version = WireReader(value or b"").number("i16")
    record = layouts.CONTROL_RECORDS.get(type_id)
    if not record or not record.value:
        return DecodedRecord(UNKNOWN, type_id, version, None, None)
    message = _read_value(WireReader(value or b""), record, version)
    return DecodedRecord(record.name, type_id, version, None, message)


DECODERS: dict[str, Decoder] = {
    METADATA_TOPIC: decode_metadata,
    OFFSETS_TOPIC: decode_group,
    TRANSACTIONS_TOPIC: decode_transaction,
    SHARE_STATE_TOPIC: decode_share_state,
    REMOTE_LOG_TOPIC: decode_remote_log,
}
