"""A schema, the frame that names it in a record, and the ways in which decoding fails."""

from dataclasses import dataclass, field
from typing import NamedTuple

from logparse.errors import FormatError

FRAME_BYTES = 5
"""A zero byte, and the schema's id as a big-endian number. Confluent's serializers put this first."""


class Misfit(FormatError):
    """A record does not fit its schema, or the schema cannot be had. The message is the reason."""


class FieldMisfit(Misfit):
    """Gathers the names of the enclosing fields on its way out."""

    def __init__(self, cause: str, *path: str) -> None:
        super().__init__(f"{'.'.join(path)}: {cause}" if path else cause)
        self._cause, self._path = cause, path

    def inside(self, name: str) -> "FieldMisfit":
        return FieldMisfit(self._cause, name, *self._path[:7])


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

    def all_references(self) -> dict[str, "Schema"]:
        """The direct and the indirect ones, by name. Of two with one name, the nearer is taken."""
        found: dict[str, Schema] = {}
        queue = [self]
        for schema in queue:
            for name, referenced in schema.references:
                if name not in found:
                    found[name] = referenced
                    queue.append(referenced)
        return found


def schema_id_of(data: bytes | None) -> int | None:
    """None unless the bytes begin with a frame. Ids start at 1, so a small integer is not taken for one."""
    if not data or data[0] != 0 or len(data) < FRAME_BYTES:
        return None
    return int.from_bytes(data[1:FRAME_BYTES]) or None


def brief(value: object) -> str:
    """For a reason, which has to stay short whatever the record holds."""
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:40]}…"
