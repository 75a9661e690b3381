"""Avro that is decoded as a column must give what it gives as Python values."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any
from unittest import mock

_DECIMAL = {"logicalType": "decimal", "precision": 20, "scale": 2}
#: A type for each kind of step, with one value as Avro writes it.
_TYPES: list[tuple[Any, bytes]] = [
    ({"type": "array", "items": ["null", "int", "string", "boolean"]}, b"\6\0\2\x54\4\2a\0"),
    ({"type": "map", "values": {"type": "array", "items": "long"}}, b"\1\x0a\2k\2\x7f\0\0"),
    ({"type": "string", "logicalType": "uuid"}, b"\x48" + b"12345678-1234-1234-1234-123456789abc"),
    ({"type": "bytes", **_DECIMAL}, b"\4\xfe\1"),
    ({"type": "fixed", "name": "Price", "size": 9, **_DECIMAL}, bytes(range(9))),
    ({"type": "fixed", "name": "Pair", "size": 2}, b"ab"),
    ({"type": "enum", "name": "Colour", "symbols": ["RED", "GREEN"]}, b"\2"),
]


@cache
def _decoder(number: int) -> Any:
    from logparse.schemas.arrow import ColumnDecoder
    from logparse.schemas.catalog import Catalog, Listed
    from logparse.schemas.model import Schema

    record = {"type": "record", "name": "Fuzzed", "fields": [{"name": "field", "type": _TYPES[number][0]}]}
    return ColumnDecoder(Catalog("the fuzzer", {1: [Listed(Schema("AVRO", json.dumps(record)))]}), [1])


def check_avro(data: bytes) -> None:
    """The first byte chooses the type."""
    import pyarrow

    decoder = _decoder(int.from_bytes(data[:1]) % len(_TYPES))
    column = pyarrow.array([b"\0\0\0\0\1" + data[1:200]], pyarrow.binary())
    array, misfits = decoder.decode(column)
    array.validate(full=True)
    with mock.patch("logparse.schemas.avro_columns._suits", return_value=False):
        plain = decoder.decode(column)
    assert (array.to_pylist(), misfits) == (plain.array.to_pylist(), plain.misfits)


def avro_seeds() -> Iterator[bytes]:
    return (bytes([number]) + value for number, (_, value) in enumerate(_TYPES))
