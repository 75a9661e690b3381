"""Puts Protobuf messages into Arrow one field at a time, with no dict for a message."""

from collections.abc import Sequence
from itertools import chain, compress
from operator import attrgetter, methodcaller
from typing import Any

import pyarrow as pa

from logparse.schemas.column_types import is_json, stored_type
from logparse.schemas.model import FieldMisfit, Misfit, unfit_fields_in
from logparse.schemas.protobuf import Protobuf, is_record, map_value
from logparse.schemas.protobuf_text import unmarked
from logparse.schemas.value_columns import column_of, lists_of, struct_of, with_gaps


def message_column(schema: Protobuf, target: pa.DataType, messages: Sequence[Any]) -> pa.Array | None:
    """The messages are of one type, which `target` covers. None means that each needs a look of its own."""
    descriptor = messages[0].DESCRIPTOR
    try:
        return _struct(schema, descriptor, target, messages) if _is_struct(descriptor, target) else None
    except (Misfit, RecursionError):
        return None


def _is_struct(descriptor: Any, target: pa.DataType) -> bool:
    return is_record(descriptor) and pa.types.is_struct(target) and not is_json(target)


def _struct(schema: Protobuf, descriptor: Any, target: pa.StructType, messages: Sequence[Any]) -> pa.Array:
    fields = {}
    for field in descriptor.fields:
        name, value_in = unmarked(field.name), attrgetter(field.name)
        kind = target.field(name).type
        if field.has_presence:
            is_present = list(map(methodcaller("HasField", field.name), messages))
            present = _field(schema, field, kind, list(map(value_in, compress(messages, is_present))))
            fields[name] = with_gaps(present, pa.array(is_present, pa.bool_()))
        else:
            fields[name] = _field(schema, field, kind, list(map(value_in, messages)))
    return struct_of(stored_type(target), fields, len(messages))


def _field(schema: Protobuf, field: Any, target: pa.DataType, values: Sequence[Any]) -> pa.Array:
    if not field.is_repeated:
        return _items(schema, field, target, values)
    if map_value(field) or not pa.types.is_list(target):
        return _of_decoded(schema, target, list(map(schema.field_reader(field), values)))
    lists = [each[:] for each in values]  # far quicker than iterating over Protobuf's containers
    return lists_of(lists, _items(schema, field, target.value_type, list(chain.from_iterable(lists))))


def _items(schema: Protobuf, field: Any, target: pa.DataType, items: Sequence[Any]) -> pa.Array:
    if field.message_type and _is_struct(field.message_type, target):
        return _struct(schema, field.message_type, target, items)
    is_bad_text = field.type == field.TYPE_STRING and bytes in map(type, items)
    if field.message_type or field.enum_type or is_bad_text:
        return _of_decoded(schema, target, list(map(schema.item_reader(field), items)))
    return column_of(target, items)


def _of_decoded(schema: Protobuf, target: pa.DataType, values: list[Any]) -> pa.Array:
    if schema.has_timestamps and unfit_fields_in(values):
        raise FieldMisfit("a timestamp is out of range")
    return column_of(target, values)
