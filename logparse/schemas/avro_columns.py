"""Decodes a column of Avro records with no Python object for a record. It alone calls the C extension.

The extension gives each type of the schema its own values, with no gaps. This joins them into Arrow arrays.
"""

from array import array
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from logparse.schemas.avro_schema import AvroNode, arrow_type
from logparse.schemas.column_types import Nesting, is_json, stored_type
from logparse.segment import fast

try:
    from logparse.schemas._avro import split
except ImportError:
    _is_built = False
else:
    _is_built = True

_Step = IntEnum("_Step", "RECORD NUMBER BOOLEAN FIXED BYTES UUID DECIMAL ARRAY UNION", start=0)
_STEP_NUMBERS = 4
_FLOAT_BYTES = {"float": 4, "double": 8}
_MAP_KEY = AvroNode("string")


class _Column(NamedTuple):
    length: int
    numbers: bytes
    data: bytes


class Taken(NamedTuple):
    mask: pa.BooleanArray
    """Which records were decoded. The others are left to the portable reader."""
    values: pa.Array


def _suits(node: AvroNode, target: pa.DataType) -> bool:
    """JSON text needs the portable reader. Every recursive schema has some, so this ends."""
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


def _compile(node: AvroNode, program: "array[int]") -> None:
    start, children = len(program), list(node.children.values())
    least = most = 0
    if node.kind in ("int", "long", "enum"):
        step, least, most = _Step.NUMBER, node.allowed.start, node.allowed.stop - 1
    elif node.logical == "decimal":
        step, most = _Step.DECIMAL, node.size if node.kind == "fixed" else -1
    elif node.kind in ("fixed", *_FLOAT_BYTES):
        step, most = _Step.FIXED, _FLOAT_BYTES.get(node.kind, node.size)
    elif node.kind in ("string", "bytes"):
        step = _Step.UUID if node.logical else _Step.BYTES
    elif node.kind == "map":
        step, children = _Step.ARRAY, [AvroNode("record", children={"key": _MAP_KEY, "value": node.item})]
    else:
        step = _Step.RECORD if node.kind == "null" else _Step[node.kind.upper()]
    program.extend((step, 0, least, most))
    for child in children:
        _compile(child, program)
    program[start + 1] = len(program) // _STEP_NUMBERS


def _numbers(data: bytes) -> pa.Int64Array:
    return pa.Array.from_buffers(pa.int64(), len(data) // 8, [None, pa.py_buffer(data)])


def _struct(
    target: pa.StructType, fields: dict[str, pa.Array], length: int, is_null: pa.Array | None = None
) -> pa.Array:
    """A field that only other versions of the schema have is null."""
    arrays = [fields[f.name] if f.name in fields else pa.nulls(length, f.type) for f in target]
    return pa.StructArray.from_arrays(arrays, fields=list(target), mask=is_null)


def _join(node: AvroNode, target: pa.DataType, columns: Iterator[_Column]) -> pa.Array:
    """Takes the columns in the order in which `_compile` made their steps."""
    column = next(columns)
    if node.kind == "null":
        return pa.nulls(column.length, target)
    if node.kind == "record":
        fields = {name: _join(c, target.field(name).type, columns) for name, c in node.children.items()}
        return _struct(target, fields, column.length)
    if node.kind == "union":
        return _join_union(node, target, column, columns)
    if node.kind == "array":
        items = _join(node.item, target.value_type, columns)
        return pa.ListArray.from_arrays(_numbers(column.numbers).cast(pa.int32()), items, target)
    if node.kind == "map":
        next(columns)  # the entries
        keys, items = _join(_MAP_KEY, pa.string(), columns), _join(node.item, target.item_type, columns)
        offsets = _numbers(column.numbers).cast(pa.int32())
        _require_distinct(pa.ListArray.from_arrays(offsets, keys))
        return pa.MapArray.from_arrays(offsets, keys, items, target)
    return _scalars(node, column).cast(target)


def _require_distinct(keys: pa.ListArray) -> None:
    """DuckDB refuses a file in which a map repeats a key. The portable reader keeps the key's last value."""
    names = keys.values.dictionary_encode()
    pairs = pc.add(pc.multiply(pc.list_parent_indices(keys), len(names.dictionary)), names.indices)
    if len(pc.unique(pairs)) < len(pairs):
        raise pa.ArrowInvalid("a map repeats a key")


def _join_union(node: AvroNode, target: pa.DataType, column: _Column, columns: Iterator[_Column]) -> pa.Array:
    branches, places = _numbers(column.numbers), _numbers(column.data)
    has_one_choice = len(node.choices) == 1
    fields, is_null = {}, None
    for index, (name, child) in enumerate(node.children.items()):
        is_chosen = pc.equal(branches, index)
        if child.kind == "null":
            next(columns)
            is_null = is_chosen
        else:
            values = _join(child, target if has_one_choice else target.field(name).type, columns)
            is_whole = len(values) == column.length
            fields[name] = values if is_whole else values.take(pc.if_else(is_chosen, places, None))
    return next(iter(fields.values())) if has_one_choice else _struct(target, fields, column.length, is_null)


def _scalars(node: AvroNode, column: _Column) -> pa.Array:
    """Raises `ArrowInvalid` at text that is not UTF-8, or a decimal with too many digits."""
    own, data = arrow_type(node, Nesting()), pa.py_buffer(column.data)
    if node.kind == "enum":
        return pa.array(node.symbols, pa.string()).take(_numbers(column.numbers))
    if node.kind in ("int", "long", "boolean"):
        return _numbers(column.numbers).cast(pa.int32() if node.kind == "int" else pa.int64()).cast(own)
    if node.logical == "decimal" or node.kind in _FLOAT_BYTES:
        values = pa.Array.from_buffers(own, column.length, [None, data])
        values.validate(full=True)
        return values
    if node.kind == "fixed":
        return pa.Array.from_buffers(pa.binary(node.size), column.length, [None, data])
    buffers = [None, pa.py_buffer(column.numbers), data]
    return pa.Array.from_buffers(pa.large_binary(), column.length, buffers).cast(own)


def decode_natively(root: AvroNode, target: pa.DataType, records: pa.LargeBinaryArray) -> Taken | None:
    """`target` is a merged type that covers `root`. None means that the portable reader must do it all."""
    if not (_is_built and fast.use_native) or root.kind == "bytes" or not _suits(root, target):
        return None
    program = array("q")
    _compile(root, program)
    _, positions, data = records.buffers()
    bounds = positions.slice(8 * records.offset, 8 * (len(records) + 1))
    flags, columns = split(program, memoryview(bounds), memoryview(data))
    try:
        values = _join(root, stored_type(target), map(_Column._make, columns))
    except pa.ArrowInvalid:
        return None
    mask = pa.Array.from_buffers(pa.uint8(), len(flags), [None, pa.py_buffer(flags)]).cast(pa.bool_())
    return Taken(mask, values)
