"""Decodes a column of Avro records with no Python object for a record.

The tape gives each type of the schema its own values, with no gaps. This joins them into Arrow arrays.
"""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from logparse.loops.avro import Tape, widen
from logparse.loops.columns import gather, positions_of
from logparse.schemas.avro_reader import FLOAT_BYTES, MAP_KEY, AvroReader
from logparse.schemas.avro_schema import UUID_PATTERN, AvroNode
from logparse.schemas.avro_types import avro_type
from logparse.schemas.column_types import is_json
from logparse.schemas.model import FRAME_BYTES, FieldMisfit, Unfit
from logparse.schemas.value_columns import struct_of, with_gaps


class _Column(NamedTuple):
    data: memoryview
    numbers: memoryview
    sizes: memoryview
    unfit: Counter[str]
    """All the columns of a tape count in the same."""

    @property
    def length(self) -> int:
        return len(self.numbers)


class Taken(NamedTuple):
    values: pa.Array
    """One for each record that fits the schema."""
    misfits: dict[int, FieldMisfit]
    unfit: Counter[str]
    """By field, how many values do not fit its logical type."""


def _suits(node: AvroNode, target: pa.DataType) -> bool:
    """JSON text is made from Python values. Every recursive schema has some, so this ends."""
    if node.kind == "null":
        return True
    if is_json(target) or (node.kind, node.logical) == ("fixed", "uuid"):
        return False
    if node.kind == "union" and len(node.choices) < 2:
        return bool(node.choices) and all(_suits(child, target) for child in node.choices.values())
    if node.kind in ("record", "union"):
        fields = node.children if node.kind == "record" else node.choices
        return all(_suits(child, target.field(name).type) for name, child in fields.items())
    if node.kind in ("array", "map"):
        return _suits(node.item, target.value_type if node.kind == "array" else target.item_type)
    return True


def _numbers(data: memoryview) -> pa.Int64Array:
    return pa.Array.from_buffers(pa.int64(), len(data), [None, pa.py_buffer(data)])


def _join(node: AvroNode, target: pa.DataType, columns: Iterator[_Column]) -> pa.Array:
    """Takes the columns in the order of their steps."""
    column = next(columns)
    if node.kind == "null":
        return pa.nulls(column.length, target)
    if node.kind == "record":
        fields = {name: _join(c, target.field(name).type, columns) for name, c in node.children.items()}
        return struct_of(target, fields, column.length)
    if node.kind == "union":
        return _join_union(node, target, column, columns)
    if node.kind == "array":
        items = _join(node.item, target.value_type, columns)
        return pa.ListArray.from_arrays(
            _numbers(positions_of(column.numbers)).cast(pa.int32()), items, target
        )
    if node.kind == "map":
        next(columns)  # the entries
        keys, items = _join(MAP_KEY, pa.string(), columns), _join(node.item, target.item_type, columns)
        offsets = _numbers(positions_of(column.numbers)).cast(pa.int32())
        _require_distinct(pa.ListArray.from_arrays(offsets, keys))
        return pa.MapArray.from_arrays(offsets, keys, items, target)
    values = _scalars(node, column)
    if node.logical == "uuid":
        column.unfit[node.owner] += pc.match_substring_regex(values, UUID_PATTERN).false_count
    return values.cast(target)


def _require_distinct(keys: pa.ListArray) -> None:
    """DuckDB refuses a file in which a map repeats a key. A dict keeps the key's last value."""
    names = keys.values.dictionary_encode()
    pairs = pc.add(pc.multiply(pc.list_parent_indices(keys), len(names.dictionary)), names.indices)
    if len(pc.unique(pairs)) < len(pairs):
        raise pa.ArrowInvalid("a map repeats a key")


def _join_union(node: AvroNode, target: pa.DataType, column: _Column, columns: Iterator[_Column]) -> pa.Array:
    """A branch that all the values take, or none, is common, and needs no call to Arrow's kernels."""
    has_one_choice = len(node.choices) == 1
    fields, is_null = {}, None
    for index, (name, child) in enumerate(node.children.items()):
        if child.kind == "null":
            if next(columns).length and not has_one_choice:
                is_null = _is_chosen(column, index)
            continue
        values = _join(child, target if has_one_choice else target.field(name).type, columns)
        if not len(values):
            values = pa.nulls(column.length, values.type)
        elif len(values) < column.length:
            values = with_gaps(values, _is_chosen(column, index))
        fields[name] = values
    return (
        next(iter(fields.values())) if has_one_choice else struct_of(target, fields, column.length, is_null)
    )


def _is_chosen(union: _Column, index: int) -> pa.Array:
    return pc.equal(_numbers(union.numbers), pa.scalar(index, pa.int64()))


def _scalars(node: AvroNode, column: _Column) -> pa.Array:
    """Raises `ArrowInvalid` at a date, a time or a decimal that does not fit its logical type."""
    own = avro_type(node)
    if node.kind == "enum":
        return pa.array(node.symbols, pa.string()).take(_numbers(column.numbers))
    if node.kind in ("int", "long") and node.logical and column.length:
        extremes = pc.min_max(_numbers(column.numbers)).as_py().values()
        if not all(number in node.fitting for number in extremes):
            raise pa.ArrowInvalid("a date or a time is out of range")
    if node.kind in ("int", "long", "boolean"):
        return _numbers(column.numbers).cast(pa.int32() if node.kind == "int" else pa.int64()).cast(own)
    if node.logical == "decimal":
        if (wide := widen(column.data, column.numbers, column.sizes)) is None:
            raise pa.ArrowInvalid("a decimal is too long")
        values = pa.Array.from_buffers(own, column.length, [None, pa.py_buffer(wide)])
        values.validate(full=True)
        return values
    data = pa.py_buffer(gather(column.data, column.numbers, column.sizes))
    if node.kind in ("fixed", *FLOAT_BYTES):
        kind = pa.binary(node.size) if node.kind == "fixed" else own
        return pa.Array.from_buffers(kind, column.length, [None, data])
    kind = pa.large_string() if node.kind == "string" else pa.large_binary()
    return pa.Array.from_buffers(
        kind, column.length, [None, pa.py_buffer(positions_of(column.sizes)), data]
    ).cast(own)


def with_long_decimals_unfit(node: AvroNode, kind: pa.DataType, value: Any) -> Any:
    """A decimal can fit its precision and still have more digits than its column, of the type `kind`."""
    if value is None or isinstance(value, Unfit) or is_json(kind):
        return value
    if node.kind == "union" and len(node.choices) == 1:
        return with_long_decimals_unfit(next(iter(node.choices.values())), kind, value)
    if node.kind in ("record", "union") and pa.types.is_struct(kind):
        return value | {
            each.name: with_long_decimals_unfit(node.children[each.name], each.type, value[each.name])
            for each in kind
            if each.name in value
        }
    if node.kind == "array":
        return [with_long_decimals_unfit(node.item, kind.value_type, item) for item in value]
    if node.kind == "map":
        return {key: with_long_decimals_unfit(node.item, kind.item_type, item) for key, item in value.items()}
    is_long = isinstance(value, Decimal) and value and value.adjusted() >= kind.precision - kind.scale
    return Unfit(node.owner, value) if is_long else value


class AvroColumns:
    def __init__(self, root: AvroNode, target: pa.DataType, stored: pa.DataType) -> None:
        """`target` is a merged type that covers `root`, and `stored` is its `stored_type`."""
        self._root, self._stored = root, stored
        self._reader = AvroReader(root, shares_steps=False) if _suits(root, target) else None

    def decode(self, records: pa.LargeBinaryArray) -> Taken | None:
        """None means that it takes Python values to fill the type."""
        if not (reader := self._reader):
            return None
        _, positions, buffer = records.buffers()
        bounds = memoryview(positions).cast("B").cast("q")[records.offset : records.offset + len(records) + 1]
        data, tape = memoryview(buffer).cast("B"), Tape(reader.program)
        failures, unfit = tape.read(data, bounds, FRAME_BYTES), Counter[str]()
        try:
            values = _join(self._root, self._stored, (_Column(data, *each, unfit) for each in tape.by_step()))
        except pa.ArrowInvalid:
            return None
        return Taken(values, {row: reader.misfit(failure, data) for row, failure in failures.items()}, +unfit)
