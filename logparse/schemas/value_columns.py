"""Puts decoded values into Arrow one field at a time, so that no Python code runs for an ordinary value."""

from collections.abc import Iterable, Sequence, Sized
from contextlib import suppress
from itertools import accumulate, chain, compress, repeat
from operator import is_not
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from logparse.schemas.column_types import fitter, is_json, stored_type

_TAKEN_AS_THEY_ARE = {
    pa.bool_(): bool,
    pa.int32(): int,
    pa.int64(): int,
    pa.uint64(): int,
    pa.float32(): float,
    pa.float64(): float,
    pa.string(): str,
    pa.binary(): bytes,
}


def struct_of(
    target: pa.StructType, fields: dict[str, pa.Array], length: int, is_null: pa.Array | None = None
) -> pa.Array:
    """A field that only other versions of the schema have is null."""
    fields = fields or {target[0].name: pa.nulls(length, target[0].type)}  # which gives it its length
    return pa.StructArray.from_arrays([*fields.values()], [*fields], mask=is_null).cast(target)


def lists_of(lists: Iterable[Sized], items: pa.Array) -> pa.Array:
    """`items` are those of all the lists, in order."""
    return pa.ListArray.from_arrays(pa.array([0, *accumulate(map(len, lists))], pa.int32()), items)


def with_gaps(values: pa.Array, is_present: pa.Array) -> pa.Array:
    """Spreads the values over the places that have one. The others are null."""
    if len(values) == len(is_present):
        return values
    places = pc.subtract(pc.cumulative_sum(is_present.cast(pa.int64())), 1)
    return values.take(pc.if_else(is_present, places, None))


def column_of(kind: pa.DataType, values: Sequence[Any]) -> pa.Array:
    """`kind` is a merged type. A value that does not fit raises a `FieldMisfit` that names no field."""
    types = set(map(type, values))
    if type(None) in types:
        is_present = list(map(is_not, values, repeat(None)))
        present = column_of(kind, list(compress(values, is_present)))
        return with_gaps(present, pa.array(is_present, pa.bool_()))
    if types == {dict} and pa.types.is_struct(kind) and not is_json(kind):
        names = set(chain.from_iterable(values))
        fields = {
            field.name: column_of(field.type, list(map(dict.get, values, repeat(field.name))))
            for field in kind
            if field.name in names
        }
        return struct_of(stored_type(kind), fields, len(values))
    if types == {list} and pa.types.is_list(kind):
        return lists_of(values, column_of(kind.value_type, list(chain.from_iterable(values))))
    if types == {_TAKEN_AS_THEY_ARE.get(kind)}:
        with suppress(ValueError, OverflowError):
            return pa.array(values, kind)
    return pa.array(list(map(fitter(kind), values)), stored_type(kind))
