"""Decodes Protobuf. After the frame come indexes that say which message of the schema was written."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache, partial
from typing import Any

import pyarrow as pa
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError

from logparse.schemas.column_types import JSON, Nesting
from logparse.schemas.model import FieldMisfit, Misfit, Schema, Unfit
from logparse.schemas.protobuf_compiler import compile_schema
from logparse.schemas.protobuf_text import unmarked

MessagePath = tuple[int, ...]

_FIRST_MESSAGE = b"\0"
_MOST_INDEX_BYTES = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_DECIMAL_DIGITS = 1000
_SCALARS = {
    FieldDescriptor.CPPTYPE_BOOL: pa.bool_(),
    FieldDescriptor.CPPTYPE_INT32: pa.int32(),
    FieldDescriptor.CPPTYPE_INT64: pa.int64(),
    FieldDescriptor.CPPTYPE_UINT32: pa.int64(),
    FieldDescriptor.CPPTYPE_UINT64: pa.uint64(),
    FieldDescriptor.CPPTYPE_FLOAT: pa.float32(),
    FieldDescriptor.CPPTYPE_DOUBLE: pa.float64(),
    FieldDescriptor.CPPTYPE_ENUM: pa.string(),
    FieldDescriptor.CPPTYPE_STRING: pa.string(),
}


def split_indexes(payload: bytes) -> tuple[MessagePath, bytes]:
    """A count and that many indexes, as zigzag varints. A count of 0 is short for the first message."""
    if payload.startswith(_FIRST_MESSAGE):
        return (0,), payload[1:]
    numbers, number, shift = list[int](), 0, 0
    for position, byte in enumerate(payload[:_MOST_INDEX_BYTES], 1):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append((number >> 1) ^ -(number & 1))
            number = shift = 0
            if len(numbers) > numbers[0] > 0:
                return tuple(numbers[1:]), payload[position:]
    raise FieldMisfit("the message indexes are malformed")


def _timestamp(message: Any, owner: str = "the record") -> datetime | Unfit:
    try:
        return _EPOCH + timedelta(seconds=message.seconds, microseconds=message.nanos // 1000)
    except OverflowError:
        return Unfit(owner, {"seconds": message.seconds, "nanos": message.nanos})


def _decimal(message: Any) -> str:
    """It is text, because each value has a scale of its own."""
    if max(len(message.value), abs(message.scale)) > _MOST_DECIMAL_DIGITS:
        raise FieldMisfit("the decimal has too many digits")
    return f"{Decimal(f'{int.from_bytes(message.value, signed=True)}e{-message.scale}'):f}"


def _json(message: Any) -> Any:
    try:
        return json_format.MessageToDict(message)
    except (ValueError, json_format.Error):
        raise FieldMisfit("it holds a number that JSON does not have") from None


_WELL_KNOWN: dict[str, tuple[pa.DataType, Callable[[Any], Any]]] = {
    "google.protobuf.Timestamp": (pa.timestamp("us", "UTC"), _timestamp),
    "google.protobuf.Struct": (JSON, _json),
    "google.protobuf.Value": (JSON, _json),
    "google.protobuf.ListValue": (JSON, _json),
    "confluent.type.Decimal": (pa.string(), _decimal),
}


def _is_wrapper(descriptor: Any) -> bool:
    return bool(descriptor.file.name == "google/protobuf/wrappers.proto")


def is_record(descriptor: Any) -> bool:
    """Whether such a message is shown field by field, and not as one value."""
    return descriptor.full_name not in _WELL_KNOWN and not _is_wrapper(descriptor)


def map_value(field: Any) -> Any:
    """The field that describes a map's values, or None if this is no map."""
    is_map = field.message_type and field.message_type.GetOptions().map_entry
    return field.message_type.fields_by_name["value"] if is_map else None


def _message_type(descriptor: Any, nesting: Nesting) -> pa.DataType:
    if descriptor.full_name in _WELL_KNOWN:
        return _WELL_KNOWN[descriptor.full_name][0]
    if _is_wrapper(descriptor):
        return _item_type(descriptor.fields[0], nesting)
    return nesting.struct(
        descriptor, ((unmarked(f.name), _field_type(f, nesting)) for f in descriptor.fields)
    )


def _field_type(field: Any, nesting: Nesting) -> pa.DataType:
    if value := map_value(field):
        return pa.map_(pa.string(), _item_type(value, nesting))
    return pa.list_(_item_type(field, nesting)) if field.is_repeated else _item_type(field, nesting)


def _item_type(field: Any, nesting: Nesting) -> pa.DataType:
    if field.message_type:
        return _message_type(field.message_type, nesting)
    return pa.binary() if field.type == FieldDescriptor.TYPE_BYTES else _SCALARS[field.cpp_type]


def _text(value: str | bytes) -> str:
    """proto2 does not check its strings, and gives bytes for one that is bad."""
    if isinstance(value, bytes):
        raise FieldMisfit("the string is not UTF-8")
    return value


def _map_key(key: Any) -> str:
    return str(key).lower() if isinstance(key, int) else _text(key)


class Protobuf:
    def __init__(self, schema: Schema) -> None:
        compiled, self.names = compile_schema(schema)
        self._pool: Any = descriptor_pool.DescriptorPool()
        for file in compiled:
            self._pool.Add(file)
        self.has_timestamps = any(file.name == "google/protobuf/timestamp.proto" for file in compiled)
        self._class_of = cache(self._find_class)
        self._readers_of = cache(self._make_readers)

    def _find_class(self, path: MessagePath) -> Any:
        if path not in self.names:
            raise FieldMisfit(f"the schema has no message at the indexes {list(path)}")
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(self.names[path]))

    def arrow_type(self, path: MessagePath) -> pa.DataType:
        return _message_type(self._class_of(path).DESCRIPTOR, Nesting())

    def known_path(self, payload: bytes) -> MessagePath | None:
        """The indexes at the start of a payload, if they name a message."""
        try:
            path = split_indexes(payload)[0]
        except FieldMisfit:
            return None
        return path if path in self.names else None

    def parse(self, payload: bytes) -> tuple[MessagePath, Any]:
        path, body = split_indexes(payload)
        try:
            return path, self._class_of(path).FromString(body)
        except DecodeError:
            raise FieldMisfit(f"the bytes are not a valid {self.names[path]}") from None

    def parse_all(self, payloads: Sequence[bytes]) -> tuple[dict[MessagePath, dict[int, Any]], list[int]]:
        """The messages of each type by their places, and the places of those that cannot be parsed."""
        bodies = [payload[1:] for payload in payloads if payload.startswith(_FIRST_MESSAGE)]
        if len(bodies) == len(payloads):  # as nearly always
            with suppress(DecodeError, Misfit):
                return {(0,): dict(enumerate(map(self._class_of((0,)).FromString, bodies)))}, []
        by_type, failed = defaultdict[MessagePath, dict[int, Any]](dict), []
        for place, payload in enumerate(payloads):
            try:
                path, message = self.parse(payload)
                by_type[path][place] = message
            except Misfit:
                failed.append(place)
        return by_type, failed

    def read(self, payload: bytes) -> Any:
        return self._message(self.parse(payload)[1])

    def _message(self, message: Any) -> Any:
        descriptor = message.DESCRIPTOR
        if descriptor.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[descriptor.full_name][1](message)
        if _is_wrapper(descriptor):
            return message.value
        value = {}
        for name, attribute, can_be_absent, read in self._readers_of(descriptor):
            try:
                is_absent = can_be_absent and not message.HasField(attribute)
                value[name] = None if is_absent else read(getattr(message, attribute))
            except FieldMisfit as misfit:
                raise misfit.inside(name) from None
        return value

    def _make_readers(self, descriptor: Any) -> list[tuple[str, str, bool, Callable[[Any], Any]]]:
        return [
            (unmarked(field.name), field.name, field.has_presence, self.field_reader(field))
            for field in descriptor.fields
        ]

    def field_reader(self, field: Any) -> Callable[[Any], Any]:
        value = map_value(field)
        read = self.item_reader(value or field)
        if value:
            return lambda items: {_map_key(key): read(items[key]) for key in sorted(items, key=_map_key)}
        return (lambda items: list(map(read, items))) if field.is_repeated else read

    def item_reader(self, field: Any) -> Callable[[Any], Any]:
        if field.message_type and field.message_type.full_name == "google.protobuf.Timestamp":
            return partial(_timestamp, owner=f"{field.containing_type.name}.{unmarked(field.name)}")
        if field.message_type:
            return self._message
        if field.enum_type:
            names = {value.number: unmarked(value.name) for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number) or str(number)
        return _text if field.type == FieldDescriptor.TYPE_STRING else lambda value: value
