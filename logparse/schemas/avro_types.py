"""The Arrow type of an Avro schema."""

import pyarrow as pa

from logparse.schemas.avro_schema import AvroNode
from logparse.schemas.column_types import Nesting, decimal_type

_PRIMITIVES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.binary(),
    "string": pa.string(),
}
_LOGICAL = {
    "date": pa.date32(),
    "time-millis": pa.time32("ms"),
    "time-micros": pa.time64("us"),
    "timestamp-millis": pa.timestamp("ms", "UTC"),
    "timestamp-micros": pa.timestamp("us", "UTC"),
    "timestamp-nanos": pa.timestamp("ns", "UTC"),
    "local-timestamp-millis": pa.timestamp("ms"),
    "local-timestamp-micros": pa.timestamp("us"),
    "local-timestamp-nanos": pa.timestamp("ns"),
}


def avro_type(root: AvroNode) -> pa.DataType:
    return _type_of(root, Nesting())


def _type_of(node: AvroNode, nesting: Nesting) -> pa.DataType:
    if node.logical == "decimal":
        return decimal_type(node.precision, node.scale)
    if node.kind == "enum" or node.logical == "uuid":
        return pa.string()
    if node.logical:
        return _LOGICAL[node.logical]
    if node.kind == "array":
        return nesting.of(node, lambda: pa.list_(_type_of(node.item, nesting)))
    if node.kind == "map":
        return nesting.of(node, lambda: pa.map_(pa.string(), _type_of(node.item, nesting)))
    if node.kind == "union" and len(node.choices) < 2:
        return _type_of(next(iter(node.choices.values()), AvroNode("null")), nesting)
    if node.kind in ("record", "union"):
        fields = node.children if node.kind == "record" else node.choices
        return nesting.struct(node, ((name, _type_of(child, nesting)) for name, child in fields.items()))
    return _PRIMITIVES.get(node.kind, pa.binary())
