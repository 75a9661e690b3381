"""After the frame, a JSON Schema record is plain JSON. Its schema gives only the types of the columns."""

import json
from collections.abc import Iterator
from functools import reduce
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from logparse.schemas.column_types import JSON, Nesting, merge
from logparse.schemas.model import FieldMisfit, Schema

_SCALARS = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "string": pa.string(),
}
_LITERALS = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}
_DECODER = json.JSONDecoder()


def read_json(payload: bytes) -> Any:
    """Looking for white space around a small document takes a fifth of the time, so that comes second."""
    try:
        value, end = _DECODER.raw_decode(text := payload.decode())
        if end == len(text):
            return value
    except ValueError:
        pass
    try:
        return json.loads(payload.decode())
    except ValueError as error:
        raise FieldMisfit(f"it is not JSON: {error}") from None


def _either(kinds: list[pa.DataType]) -> pa.DataType:
    if set(kinds) - {pa.null()} == {pa.int64(), pa.float64()}:
        return pa.float64()
    return reduce(merge, kinds, pa.null())


class _Types:
    """Where a schema does not settle a type, the value is kept as JSON."""

    def __init__(self, schema: Schema) -> None:
        self._nesting = Nesting()
        self._references = schema.all_references()
        self._documents: dict[str, Any] = {}

    def of(self, definition: Any, document: Any) -> pa.DataType:
        if not isinstance(definition, dict):
            return JSON
        # All the parts apply at once, so one that settles nothing does not undo the others.
        parts = [kind for kind in self._iter_parts(definition, document) if kind != JSON]
        return reduce(merge, parts) if parts else JSON

    def _iter_parts(self, definition: dict[str, Any], document: Any) -> Iterator[pa.DataType]:
        if "$ref" in definition:
            target, its_document = self._follow(definition["$ref"], document)
            yield self._nesting.of(id(target), lambda: self.of(target, its_document))
        for part in definition.get("allOf", ()):
            yield self.of(part, document)
        for keyword in filter(definition.__contains__, ("oneOf", "anyOf")):
            yield _either([self.of(option, document) for option in definition[keyword]])
        literals = [definition["const"]] if "const" in definition else definition.get("enum", ())
        names = definition.get("type") or [_LITERALS.get(type(literal), "") for literal in literals]
        if not names and "properties" in definition:
            names = "object"
        if names:
            names = [names] if isinstance(names, str) else names
            yield self._nesting.of(
                ("type", id(definition)),
                lambda: _either([self._named(n, definition, document) for n in names]),
            )

    def _named(self, name: str, definition: dict[str, Any], document: Any) -> pa.DataType:
        if name == "array" and "prefixItems" not in definition:
            return pa.list_(self.of(definition.get("items"), document))
        if name == "object" and definition.get("properties"):
            return pa.struct({key: self.of(part, document) for key, part in definition["properties"].items()})
        values = definition.get("additionalProperties")
        if name == "object" and isinstance(values, dict) and "patternProperties" not in definition:
            return pa.map_(pa.string(), self.of(values, document))
        return _SCALARS.get(name, JSON)

    def _follow(self, reference: str, document: Any) -> tuple[Any, Any]:
        """Nothing is ever fetched. A reference that leads nowhere gives None."""
        name, _, pointer = reference.partition("#")
        if name:
            name = name.removeprefix("./")
            ends = (
                known
                for known in self._references
                if known.endswith(f"/{name}") or name.endswith(f"/{known}")
            )
            name = name if name in self._references else next(ends, "")
            if name not in self._documents:
                self._documents[name] = (
                    json.loads(self._references[name].text) if name in self._references else None
                )
            document = self._documents[name]
        if pointer and not pointer.startswith("/"):
            return None, document
        target = document
        for token in unquote(pointer).split("/")[1:]:
            key = token.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        return target, document


def json_type(schema: Schema) -> pa.DataType:
    document = json.loads(schema.text)
    return _Types(schema).of(document, document)
