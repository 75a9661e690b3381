"""A schema, the frame that names it in a record, and the ways in which decoding fails."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from logparse.errors import FormatError

FRAME_BYTES = 5
"""A zero byte, and the schema's id as a big-endian number. Confluent's serializers put this first."""
GUID_FRAME_BYTES = 17
"""A one, and the schema's GUID. Read as a number, the whole frame serves as the schema's id."""
BAD_HEADER = -1
"""The id of a record whose header should name its schema, and does not."""
PROTOBUF_TOKEN = re.compile(r"""(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S""")


class Misfit(FormatError):
    """A record does not fit its schema, or the schema cannot be had. The message is the reason."""


class FieldMisfit(Misfit):
    """Gathers the names of the enclosing fields on its way out."""

    def __init__(self, cause: str, *path: str) -> None:
        super().__init__(f"{'.'.join(path)}: {cause}" if path else cause)
        self._cause, self._path = cause, path

    def inside(self, name: str) -> "FieldMisfit":
        return FieldMisfit(self._cause, name, *self._path[:7])


@dataclass(frozen=True)
class Unfit:
    """Stands for a value that does not fit its logical type."""

    field: str
    underlying: Any


def unfit_fields_in(value: Any) -> list[str]:
    fields, pending = [], [value]
    for item in pending:  # which grows
        if (kind := type(item)) is dict:
            pending += item.values()
        elif kind is list:
            pending += item
        elif kind is Unfit:
            fields.append(item.field)
    return fields


def describe_unfit(field: str, count: int) -> str:
    values = "1 value of {} does" if count == 1 else f"{count:,} values of {{}} do"
    return f"{values.format(field)} not fit the field's logical type"


class SchemaReference(NamedTuple):
    name: str
    """An Avro type's name, a Protobuf import's path, or a JSON Schema's URL."""
    schema: "Schema"


@dataclass(frozen=True, eq=False)
class Schema:
    kind: str
    """AVRO, PROTOBUF or JSON. A registry's plug-ins can add others."""
    text: str = field(repr=False)
    references: tuple[SchemaReference, ...] = field(default=(), repr=False)
    folder: "Schema | None" = field(default=None, repr=False)
    """A file names no references. All the files of its kind share this, which refers to each of them."""

    def all_references(self) -> dict[str, "Schema"]:
        """The direct and the indirect ones, by name. Of two with one name, the nearer is taken."""
        return (self.folder or self)._reachable

    @cached_property
    def _reachable(self) -> dict[str, "Schema"]:
        found: dict[str, Schema] = {}
        queue = [self]
        for schema in queue:
            for name, referenced in schema.references:
                if name not in found:
                    found[name] = referenced
                    queue.append(referenced)
        return found


def is_same_text(kind: str, first: str, second: str) -> bool:
    """Registries differ in their spacing, and Karapace sorts the keys of JSON."""

    def tokens(text: str) -> list[str]:
        return [token for token in PROTOBUF_TOKEN.findall(text) if not token.startswith(("//", "/*"))]

    read = tokens if kind == "PROTOBUF" else json.loads
    try:
        return first == second or bool(read(first) == read(second))
    except (ValueError, RecursionError):
        return False


def id_of_guid(guid: bytes) -> int:
    return int.from_bytes(b"\1" + guid)


def guid_of(schema_id: int) -> UUID | None:
    return UUID(int=schema_id - (1 << 128)) if schema_id >> 128 == 1 else None


def spelled(schema_id: int) -> str:
    return f"schema {guid_of(schema_id) or schema_id}"


def split_header(header: bytes) -> tuple[int, bytes]:
    """A header holds what would otherwise begin the record: a frame, and any indexes of Protobuf."""
    if header.startswith(b"\1") and len(header) >= GUID_FRAME_BYTES:
        return int.from_bytes(header[:GUID_FRAME_BYTES]), header[GUID_FRAME_BYTES:]
    return schema_id_of(header) or BAD_HEADER, header[FRAME_BYTES:]


def schema_id_of(data: bytes | None) -> int | None:
    """None unless the bytes begin with a frame. Ids start at 1, so a small integer is not taken for one."""
    if not data or data[0] != 0 or len(data) < FRAME_BYTES:
        return None
    return int.from_bytes(data[1:FRAME_BYTES]) or None


def brief(value: object) -> str:
    """For a reason, which has to stay short whatever the record holds."""
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:40]}…"
