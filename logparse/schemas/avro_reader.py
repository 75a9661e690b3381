"""Reads Avro's binary encoding, one record at a time, and says what is wrong with a record that is bad.

fastavro does not serve here. It takes a negative index for a branch of a union or a symbol of an enum, so
a damaged record gives a wrong value, and a deeply nested record crashes the interpreter.
"""

import struct
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from logparse.schemas.avro_schema import AvroNode
from logparse.schemas.model import FieldMisfit, brief

_EPOCH = datetime(1970, 1, 1)
_FLOAT, _DOUBLE = struct.Struct("<f"), struct.Struct("<d")
_LONGEST_NUMBER_BYTES = 10
_SPARE_VALUES = 100_000
_VALUES_A_BYTE = 64


def read_avro(node: AvroNode, payload: bytes) -> Any:
    """A union with several branches other than null gives a dict of one entry, named after the branch."""
    if node.kind == "bytes":  # Confluent's serializers leave out the length when the bytes are all there is
        return _from_bytes(node, payload)
    reader = _Reader(payload)
    value = reader.value(node)
    if reader.position < len(payload):
        raise FieldMisfit(f"the schema accounts for only {reader.position:,} of {len(payload):,} bytes")
    return value


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.position = 0
        # A null takes no bytes, so a few bytes could otherwise ask for any number of values.
        self._values_left = _SPARE_VALUES + _VALUES_A_BYTE * len(data)

    def _take(self, size: int) -> bytes:
        start = self.position
        self.position += size
        if size < 0:
            raise FieldMisfit("a length is negative")
        if self.position > len(self._data):
            raise FieldMisfit("the bytes end too soon")
        return self._data[start : self.position]

    def _long(self) -> int:
        number = shift = 0
        for byte in self._data[self.position : self.position + _LONGEST_NUMBER_BYTES]:
            number |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80 and number < 2**64:
                self.position += shift // 7
                return (number >> 1) ^ -(number & 1)
        raise FieldMisfit("a number needs more than 64 bits" if shift > 64 else "the bytes end too soon")

    def _string(self) -> str:
        data = self._take(self._long())
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise FieldMisfit(f"{brief(data)} is not UTF-8") from None

    def _iter_items(self) -> Iterator[None]:
        """Arrays and maps come in blocks. A negative count is followed by the block's size in bytes."""
        while count := self._long():
            if count < 0:
                self._long()
            for _ in range(abs(count)):
                yield None

    def value(self, node: AvroNode) -> Any:
        self._values_left -= 1
        if self._values_left < 0:
            raise FieldMisfit("it has far more values than bytes")
        match node.kind:
            case "string":
                return _checked_uuid(self._string()) if node.logical else self._string()
            case "int" | "long" | "enum":
                return _from_number(node, self._long())
            case "union":
                return self._union(node)
            case "record":
                return self._record(node)
            case "null":
                return None
            case "double":
                return _DOUBLE.unpack(self._take(8))[0]
            case "float":
                return _FLOAT.unpack(self._take(4))[0]
            case "boolean":
                if (byte := self._take(1)[0]) > 1:
                    raise FieldMisfit(f"{byte} is not a boolean")
                return byte == 1
            case "array":
                return [self.value(node.item) for _ in self._iter_items()]
            case "map":
                return {self._string(): self.value(node.item) for _ in self._iter_items()}
            case _:
                return _from_bytes(node, self._take(node.size if node.kind == "fixed" else self._long()))

    def _record(self, node: AvroNode) -> dict[str, Any]:
        record = {}
        for name, child in node.children.items():
            try:
                record[name] = self.value(child)
            except FieldMisfit as misfit:
                raise misfit.inside(name) from None
        return record

    def _union(self, node: AvroNode) -> Any:
        index = self._long()
        if not 0 <= index < len(node.children):
            raise FieldMisfit(f"the union has no branch {index}")
        name, branch = node.branches[index]
        value = self.value(branch)
        return {name: value} if branch.kind != "null" and len(node.choices) > 1 else value


def _checked_uuid(text: str) -> str:
    try:
        UUID(text)
    except ValueError:
        raise FieldMisfit(f"{brief(text)} is not a UUID") from None
    return text


def _from_number(node: AvroNode, number: int) -> Any:
    if number not in node.allowed:
        raise FieldMisfit(f"{number} is out of range for {node.logical or node.name or node.kind}")
    if node.kind == "enum":
        return node.symbols[number]
    if not node.logical or node.logical.endswith("nanos"):  # a datetime would lose the last three digits
        return number
    if node.logical == "date":
        return date.fromordinal(_EPOCH.toordinal() + number)
    instant = _EPOCH + timedelta(microseconds=number * 1000 if node.logical.endswith("millis") else number)
    if node.logical.startswith("time-"):
        return instant.time()
    return instant if node.logical.startswith("local-") else instant.replace(tzinfo=UTC)


def _from_bytes(node: AvroNode, data: bytes) -> Any:
    if node.logical == "uuid":
        return str(UUID(bytes=data))
    if node.logical != "decimal":
        return data
    unscaled = int.from_bytes(data, signed=True)
    if abs(unscaled) >= 10**node.precision:
        raise FieldMisfit(f"the decimal has more than {node.precision} digits")
    return Decimal(f"{unscaled}e-{node.scale}")
