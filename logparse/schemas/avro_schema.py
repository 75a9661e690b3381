"""Parses an Avro schema into a graph of types. See https://avro.apache.org/docs/1.12.0/specification/."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from logparse.schemas.model import Misfit, Schema, brief

_PRIMITIVES = "null", "boolean", "int", "long", "float", "double", "bytes", "string"
_NAMED = ("record", "error", "enum", "fixed")
_TIMESTAMPS = [
    f"{kind}-{unit}" for kind in ("timestamp", "local-timestamp") for unit in ("millis", "micros", "nanos")
]
_LOGICAL = {"int": ["date", "time-millis"], "long": ["time-micros", *_TIMESTAMPS], "string": ["uuid"]}
_DAYS = range(-719_162, 2_932_897)
"""The years 1 to 9999. Python, and so pandas and pyarrow, cannot show a date outside them."""
_UNITS_A_DAY = {"date": 1, "millis": 86_400_000, "micros": 86_400_000_000}
_MOST_PRECISION = 1000
UUID_PATTERN = "^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}$"


@dataclass(eq=False)
class AvroNode:
    kind: str
    """A primitive's name, or record, enum, fixed, array, map or union."""
    name: str = ""
    logical: str = ""
    """It is empty unless the logical type is known and valid. Avro says to ignore any other."""
    children: dict[str, "AvroNode"] = field(default_factory=dict)
    """A record's fields, a union's branches, or the one type that an array or a map holds."""
    symbols: tuple[str, ...] = ()
    size: int = 0
    precision: int = 0
    scale: int = 0
    owner: str = "the record"
    """The field that it is the type of, as Record.field."""

    @cached_property
    def item(self) -> "AvroNode":
        return self.children["item"]

    @cached_property
    def branches(self) -> list[tuple[str, "AvroNode"]]:
        return list(self.children.items())

    @cached_property
    def choices(self) -> dict[str, "AvroNode"]:
        """A union's branches other than null."""
        return {name: child for name, child in self.children.items() if child.kind != "null"}

    @cached_property
    def allowed(self) -> range:
        """The numbers that an int, a long or an enum can hold."""
        if self.kind == "enum":
            return range(len(self.symbols))
        return range(-(2**31), 2**31) if self.kind == "int" else range(-(2**63), 2**63)

    @cached_property
    def fitting(self) -> range:
        """The numbers that have a meaning in its logical type."""
        if units := _UNITS_A_DAY.get(self.logical.rpartition("-")[2]):
            is_time_of_day = self.logical.startswith("time-")
            return range(units) if is_time_of_day else range(_DAYS.start * units, _DAYS.stop * units)
        return self.allowed

    def belong_to(self, owner: str) -> None:
        if self.kind != "record":
            self.owner = owner
            for child in self.children.values():
                child.belong_to(owner)


def _full_name(name: str, namespace: str) -> str:
    return name.removeprefix(".") if "." in name or not namespace else f"{namespace}.{name}"


def _own_name(definition: dict[str, Any], namespace: str) -> str:
    return _full_name(definition["name"], definition.get("namespace", namespace) or "")


def _iter_definitions(definition: Any, namespace: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(definition, list):
        for part in definition:
            yield from _iter_definitions(part, namespace)
    elif isinstance(definition, dict):
        if definition.get("type") in _NAMED and "name" in definition:
            name = _own_name(definition, namespace)
            yield name, definition
            namespace = name.rpartition(".")[0]
        inner = [definition.get(key) for key in ("type", "items", "values")]
        yield from _iter_definitions(inner + [f["type"] for f in definition.get("fields", ())], namespace)


@lru_cache(maxsize=16)
def _referenced_types(schema: Schema) -> dict[str, dict[str, Any]]:
    """By the name of a type, its definition in each reference that has one."""
    types: dict[str, dict[str, Any]] = {}
    for file, referenced in schema.all_references().items():
        try:
            definitions = dict(_iter_definitions(json.loads(referenced.text)))
        except (ValueError, LookupError, TypeError, AttributeError):
            continue  # a folder can hold a broken file that this schema has no need of
        for name, definition in definitions.items():
            types.setdefault(name, {})[file] = definition
    return types


class _Parser:
    def __init__(self, schema: Schema) -> None:
        self._named: dict[str, AvroNode] = {}
        self._schema = schema

    def _referenced(self, name: str) -> Any:
        """The definition of a type that the schema uses and does not define."""
        by_file = _referenced_types(self._schema.folder or self._schema).get(name, {})
        found = [by_file[name]] if name in by_file else list(by_file.values())
        if any(definition != found[0] for definition in found):
            raise Misfit(f"its references define the type {name} in different ways")
        return found[0] if found else None

    def _by_name(self, name: str, namespace: str) -> AvroNode:
        if name in _PRIMITIVES:
            return AvroNode(name)
        candidates = _full_name(name, namespace), name
        for full in candidates:
            if full in self._named:
                return self._named[full]
            if definition := self._referenced(full):
                return self.parse(definition, full.rpartition(".")[0])
        raise Misfit(f"it uses the type {brief(candidates[0])}, which is not defined in it or a reference")

    def parse(self, definition: Any, namespace: str) -> AvroNode:
        if isinstance(definition, str):
            return self._by_name(definition, namespace)
        if isinstance(definition, list):
            return _union([self.parse(branch, namespace) for branch in definition])
        kind = definition["type"]
        if kind in ("array", "map"):
            item = self.parse(definition["items" if kind == "array" else "values"], namespace)
            return AvroNode(kind, children={"item": item})
        if kind in _NAMED:
            return self._define(definition, _own_name(definition, namespace))
        if isinstance(kind, str) and kind in _PRIMITIVES:
            return _with_logical_type(AvroNode(kind), definition)
        return self.parse(kind, namespace)

    def _define(self, definition: dict[str, Any], name: str) -> AvroNode:
        node = self._named[name] = AvroNode(definition["type"].replace("error", "record"), name)
        if node.kind == "enum":
            node.symbols = tuple(
                symbol.encode().decode() for symbol in definition["symbols"]
            )  # text, or an error
        elif node.kind == "fixed":
            node.size = int(definition["size"])
            if not 0 <= node.size < 2**31:
                raise Misfit(f"{brief(name)} has the size {node.size}")
            _with_logical_type(node, definition)
        else:
            for entry in definition["fields"]:
                if entry["name"] in node.children:
                    raise Misfit(f"{brief(name)} has two fields named {brief(entry['name'])}")
                namespace, _, short_name = name.rpartition(".")
                child = node.children[str(entry["name"])] = self.parse(entry["type"], namespace)
                child.belong_to(f"{short_name}.{entry['name']}")
        return node


def _union(branches: list[AvroNode]) -> AvroNode:
    """A branch is called by its type's name, without the namespace if that is enough."""
    short = [branch.name.rpartition(".")[2] or branch.kind for branch in branches]
    children = {
        name if short.count(name) == 1 else branch.name or name: branch
        for name, branch in zip(short, branches, strict=True)
    }
    if len(children) < len(branches):
        raise Misfit("a union has two branches of one type")
    return AvroNode("union", children=children)


def _with_logical_type(node: AvroNode, definition: dict[str, Any]) -> AvroNode:
    logical = str(definition.get("logicalType"))
    if logical == "decimal" and node.kind in ("bytes", "fixed"):
        precision, scale = definition.get("precision"), definition.get("scale", 0)
        are_numbers = type(precision) is int and type(scale) is int
        if are_numbers and precision and 0 <= scale <= precision <= _MOST_PRECISION:
            node.logical, node.precision, node.scale = logical, precision, scale
    elif logical in _LOGICAL.get(node.kind, ()) or (logical, node.size) == ("uuid", 16):
        node.logical = logical
    return node


def parse_avro_schema(schema: Schema) -> AvroNode:
    return _Parser(schema).parse(json.loads(schema.text), "")
