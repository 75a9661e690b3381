"""The Arrow type that holds the values of several schemas, and how a value goes into it."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa

from logparse.schemas.model import FieldMisfit, Unfit, brief
from logparse.schemas.values import json_text

JSON = pa.json_()
"""Marks a value that no other type can hold. `stored_type` makes it a string."""

_MOST_LEVELS = 20
_MOST_FIELDS = 5000
_WIDER = {
    frozenset((pa.int32(), pa.int64())): pa.int64(),
    frozenset((pa.int32(), pa.float32())): pa.float64(),
    frozenset((pa.int32(), pa.float64())): pa.float64(),
    frozenset((pa.float32(), pa.float64())): pa.float64(),
    frozenset((pa.string(), pa.binary())): pa.binary(),
    frozenset((pa.timestamp("ms"), pa.timestamp("us"))): pa.timestamp("us"),
    frozenset((pa.timestamp("ms", "UTC"), pa.timestamp("us", "UTC"))): pa.timestamp("us", "UTC"),
}
_MOST_DIGITS = 38
"""DuckDB reads a longer decimal as a float."""


def decimal_type(precision: int, scale: int) -> pa.DataType:
    """Kafka Connect declares 64 digits where it knows no better, so only a longer value is unfit."""
    return pa.decimal128(min(precision, _MOST_DIGITS), scale) if scale <= _MOST_DIGITS else JSON


class Nesting:
    """Builds the structs of one schema. Parquet has no recursive types, so JSON takes over at a cycle."""

    def __init__(self) -> None:
        self._open: list[Hashable] = []
        self._fields = 0

    def of(self, identity: Hashable, build: Callable[[], pa.DataType]) -> pa.DataType:
        if identity in self._open or len(self._open) >= _MOST_LEVELS or self._fields > _MOST_FIELDS:
            return JSON
        self._open.append(identity)
        built = build()
        self._open.pop()
        self._fields += max(1, built.num_fields)
        return built

    def struct(self, identity: Hashable, fields: Iterable[tuple[str, pa.DataType]]) -> pa.DataType:
        """`fields` must be lazy, as it is not read at a cycle."""
        return self.of(identity, lambda: pa.struct(list(fields)))


def merge(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """A type that holds every value of both without loss."""
    if first == second or pa.types.is_null(second):
        return first
    if pa.types.is_null(first):
        return second
    if pa.types.is_struct(first) and pa.types.is_struct(second):
        fields = {field.name: field.type for field in first}
        for field in second:
            fields[field.name] = merge(fields.get(field.name, pa.null()), field.type)
        return pa.struct(fields)
    if pa.types.is_list(first) and pa.types.is_list(second):
        return pa.list_(merge(first.value_type, second.value_type))
    if pa.types.is_map(first) and pa.types.is_map(second):
        return pa.map_(pa.string(), merge(first.item_type, second.item_type))
    if pa.types.is_decimal(first) and pa.types.is_decimal(second):
        scale = max(first.scale, second.scale)
        digits = max(first.precision - first.scale, second.precision - second.scale) + scale
        return decimal_type(digits, scale)
    return _WIDER.get(frozenset((first, second)), JSON)


def merge_all(types: Sequence[pa.DataType]) -> pa.DataType:
    """By halves, because a merge takes as long as its result is wide."""
    if len(types) < 2:
        return types[0] if types else pa.null()
    return merge(merge_all(types[: len(types) // 2]), merge_all(types[len(types) // 2 :]))


def is_json(kind: pa.DataType) -> bool:
    """Parquet cannot store a struct without fields."""
    return bool(kind == JSON or (pa.types.is_struct(kind) and not kind.num_fields))


def _replaced(kind: pa.DataType, replace: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Applies `replace` to a type, and to all the types within it."""
    kind = replace(kind)
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _replaced(field.type, replace)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_replaced(kind.value_type, replace))
    if pa.types.is_map(kind):
        return pa.map_(pa.string(), _replaced(kind.item_type, replace))
    return kind


def stored_type(kind: pa.DataType) -> pa.DataType:
    return _replaced(kind, lambda part: pa.string() if is_json(part) or pa.types.is_null(part) else part)


def _is_in_nanoseconds(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


def python_values(array: pa.Array) -> list[Any]:
    """The decoded values again. A datetime cannot hold nanoseconds, so such a time is a number."""
    kind = _replaced(array.type, lambda part: pa.int64() if _is_in_nanoseconds(part) else part)
    return _listed(array.cast(kind))


def _listed(array: pa.Array) -> list[Any]:
    """A field at a time, because most fields of a type that many versions share hold only nulls."""
    if array.null_count == len(array):
        return [None] * len(array)
    if not pa.types.is_struct(array.type):
        return list(array.to_pylist(maps_as_pydicts="lossy"))
    names, rows = array.type.names, zip(*map(_listed, array.flatten()), strict=True)
    return [
        dict(zip(names, row, strict=True)) if is_valid else None
        for row, is_valid in zip(rows, array.is_valid().to_pylist(), strict=True)
    ]


Fitter = Callable[[Any], Any]

_OTHERS = {
    pa.types.is_boolean: (bool, "true or false"),
    pa.types.is_null: (type(None), "null"),
    pa.types.is_date: (date, "a date"),
    pa.types.is_time: (time, "a time"),
    pa.types.is_timestamp: (datetime, "a timestamp"),
}


def fitter(kind: pa.DataType) -> Fitter:
    """Makes a function that readies a decoded value for `pyarrow.array`, or raises `FieldMisfit`."""
    fit = _fitter(kind)
    holds_underlying = is_json(kind) or pa.types.is_string(kind) or pa.types.is_binary(kind)

    def fit_any(value: Any) -> Any:
        if type(value) is Unfit:
            return fit(value.underlying) if holds_underlying else None
        return None if value is None else fit(value)

    return fit_any


def _fitter(kind: pa.DataType) -> Fitter:
    if is_json(kind):
        # Half of a surrogate pair, which JSON allows, becomes an escape again.
        return lambda value: json_text(value).encode(errors="backslashreplace")
    if pa.types.is_struct(kind):
        return _struct_fitter({field.name: fitter(field.type) for field in kind})
    if pa.types.is_list(kind):
        fit_item = fitter(kind.value_type)
        return lambda value: [fit_item(item) for item in _expect(value, list, "an array")]
    if pa.types.is_map(kind):
        fit_item = fitter(kind.item_type)
        return lambda value: [
            (_text(key), fit_item(item)) for key, item in _expect(value, dict, "an object").items()
        ]
    if pa.types.is_string(kind):
        return _text
    if pa.types.is_binary(kind):
        return lambda value: value if type(value) is bytes else _text(value)
    if pa.types.is_integer(kind) or _is_in_nanoseconds(kind):
        least = 0 if pa.types.is_unsigned_integer(kind) else -(2 ** (kind.bit_width - 1))
        return partial(_integer, range(least, least + 2**kind.bit_width))
    if pa.types.is_floating(kind):
        return _number
    if pa.types.is_decimal(kind):
        return lambda value: _expect(value, Decimal, "a decimal")
    python_type, words = next(expected for applies, expected in _OTHERS.items() if applies(kind))
    return lambda value: _expect(value, python_type, words)


def _struct_fitter(fields: dict[str, Fitter]) -> Fitter:
    def fit(value: Any) -> Any:
        fitted = {}
        for name, item in _expect(value, dict, "an object").items():
            if fit_item := fields.get(name):
                try:
                    fitted[name] = fit_item(item)
                except FieldMisfit as misfit:
                    raise misfit.inside(name) from None
        return fitted

    return fit


def _expect(value: Any, kind: type, words: str) -> Any:
    if type(value) is not kind:
        raise FieldMisfit(f"{brief(value)} is not {words}")
    return value


def _text(value: Any) -> Any:
    try:
        return _expect(value, str, "a string").encode()
    except UnicodeEncodeError:
        raise FieldMisfit(f"{brief(value)} is not valid Unicode") from None


def _integer(allowed: range, value: Any) -> Any:
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # JSON Schema counts 1.0 as an integer
    if _expect(value, int, "an integer") not in allowed:
        raise FieldMisfit(f"{brief(value)} is out of range for its column")
    return value


def _number(value: Any) -> Any:
    if type(value) is int and (abs(value) >= 2**1023 or float(value) != value):
        raise FieldMisfit(f"{brief(value)} has too many digits for a double")
    return float(value) if type(value) is int else _expect(value, float, "a number")
