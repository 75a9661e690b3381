"""Kafka's protocol encoding, driven by the one-line layouts of `layouts.py`.

A layout lists `name:type` fields in wire order. `[type]` is an array, `type?` a struct that may be
null, `@2+` or `@1` the versions that have the field, and `#3` makes it tagged. A decoded message
has the shape of Kafka's own JSON: tagged fields appear only when they were written.
"""

import re
import struct
from binascii import b2a_base64
from functools import cache
from typing import Any, NamedTuple

from logparse.errors import FormatError
from logparse.system_topics.layouts import STRUCTS

Message = dict[str, Any]

_FIXED = {"bool": "?", "i8": "b", "i16": "h", "u16": "H", "i32": "i", "i64": "q", "f64": "d"}
_PACKERS = {name: struct.Struct(f">{code}") for name, code in _FIXED.items()}


class _Field(NamedTuple):
    name: str
    kind: str
    tag: int | None


@cache
def _fields(layout: str, version: int) -> list[_Field]:
    found = re.findall(r"(\w+):([\w\[\]?]+)(?:@(\d+)(\+?))?(?:#(\d+))?", layout)
    return [
        _Field(name, kind, int(tag) if tag else None)
        for name, kind, since, onwards, tag in found
        if not since or version == int(since) or (onwards and version > int(since))
    ]


def format_uuid(raw: bytes) -> str:
    return b2a_base64(raw).decode()[:22].replace("+", "-").replace("/", "_")


class WireReader:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data = data
        self.position = position

    @property
    def is_at_end(self) -> bool:
        return self.position == len(self._data)

    def take(self, length: int) -> bytes:
        if not 0 <= length <= len(self._data) - self.position:
            raise FormatError("it ends in the middle of a field")
        self.position += length
        return self._data[self.position - length : self.position]

    def number(self, kind: str) -> Any:
        packer = _PACKERS[kind]
        return packer.unpack(self.take(packer.size))[0]

    def varint(self) -> int:
        value = 0
        for shift in range(0, 35, 7):
            [byte] = self.take(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise FormatError("a varint is too long")

    def message(self, layout: str, version: int, *, flexible: bool) -> Message:
        fields = _fields(layout, version)
        values = {
            field.name: self._value(field.kind, version, flexible) for field in fields if field.tag is None
        }
        tagged = {}
        for _ in range(self.varint() if flexible else 0):
            tag = self.varint()
            tagged[tag] = WireReader(self.take(self.varint()))
        if not tagged:
            return values
        for field in fields:
            if field.tag in tagged:
                values[field.name] = tagged[field.tag]._value(field.kind, version, flexible)
        return {field.name: values[field.name] for field in fields if field.name in values}

    def _value(self, kind: str, version: int, flexible: bool) -> Any:
        if kind in _PACKERS:
            return self.number(kind)
        if kind == "uuid":
            return format_uuid(self.take(16))
        if kind.endswith("?"):
            return self._value(kind[:-1], version, flexible) if self.number("i8") > 0 else None
        if kind in STRUCTS:
            return self.message(STRUCTS[kind], version, flexible=flexible)
        length = self.varint() - 1 if flexible else self.number("i16" if kind == "string" else "i32")
        if length < 0:
            return None
        if kind == "string":
            return self.take(length).decode(errors="replace")
        if kind == "bytes":
            return self.take(length)
        return [self._value(kind[1:-1], version, flexible) for _ in range(length)]
