"""Makes the program that reads an Avro schema's records, words its failures, and gives Python values.

fastavro does not serve here. It takes a negative index for a branch of a union or a symbol of an enum, so
a damaged record gives a wrong value, and a deeply nested record crashes the interpreter.
"""

import re
import struct
import threading
from array import array
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from logparse.loops.avro import Failure, Fault, Kind, Program, Tape
from logparse.schemas.avro_schema import UUID_PATTERN, AvroNode
from logparse.schemas.model import FieldMisfit, Unfit, brief

FLOAT_BYTES = {"float": 4, "double": 8}
MAP_KEY = AvroNode("string")
_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class _OfThread(threading.local):
    def __init__(self, program: Program) -> None:
        self.tape, self.bounds = Tape(program), memoryview(array("q", (0, 0)))


class AvroReader:
    def __init__(self, root: AvroNode, *, shares_steps: bool = True) -> None:
        """Without `shares_steps`, each use of a type gets new steps, so it must not be recursive."""
        self.nodes: list[AvroNode] = []
        """The type that each step reads."""
        self._children: list[list[int]] = []
        self._steps: dict[AvroNode, int] | None = {} if shares_steps else None
        self._add(root)
        rows, first_child = [], 0
        for node, children in zip(self.nodes, self._children, strict=True):
            rows.append((*_step_of(node, is_root=node is root), first_child, len(children)))
            first_child += len(children)
        columns = *zip(*rows, strict=True), [child for children in self._children for child in children]
        self.program = Program(*(memoryview(array("q", column)) for column in columns))
        self._of_thread = _OfThread(self.program)

    def _add(self, node: AvroNode) -> int:
        if self._steps is not None and node in self._steps:
            return self._steps[node]
        step, children = len(self.nodes), list(node.children.values())
        if self._steps is not None:
            self._steps[node] = step
        if node.kind == "map":
            children = [AvroNode("entry", children={"key": MAP_KEY, "value": node.item})]
        self.nodes.append(node)
        self._children.append([])
        self._children[step] = list(map(self._add, children))
        return step

    def read(self, payload: bytes) -> Any:
        """A union with several branches other than null gives a dict of one entry, named after the branch."""
        tape, bounds = self._of_thread.tape, self._of_thread.bounds
        bounds[1] = len(payload)
        if failures := tape.read(payload, bounds, 0):
            raise self.misfit(failures[0], payload)
        return tape.first_value(self._finishers, self._field_names)

    def misfit(self, failure: Failure, data: bytes | memoryview) -> FieldMisfit:
        """`data` is what the tape was read from."""
        misfit = FieldMisfit(_describe(failure, self.nodes[failure.step], data))
        for step, place in failure.fields if failure.fault != Fault.TOO_DEEP else ():
            if self.nodes[step].kind == "record":
                misfit = misfit.inside(self.nodes[step].branches[place][0])
        return misfit

    @cached_property
    def _finishers(self) -> list[Callable[[Any], Any] | None]:
        return list(map(_finisher, self.nodes))

    @cached_property
    def _field_names(self) -> list[list[str] | None]:
        return [list(node.children) if node.kind == "record" else None for node in self.nodes]


def _step_of(node: AvroNode, *, is_root: bool) -> tuple[Kind, int, int]:
    match node.kind:
        case "int" | "long" | "enum":
            return Kind.NUMBER, node.allowed.start, node.allowed.stop - 1
        case "boolean":
            return Kind.BOOLEAN, 0, 1
        case "union":
            return Kind.UNION, 0, len(node.children) - 1
        case "fixed" | "float" | "double":
            return Kind.FIXED, 0, FLOAT_BYTES.get(node.kind, node.size)
        case "bytes":  # Confluent's serializers leave out the length when the bytes are all there is
            return Kind.REST if is_root else Kind.BYTES, 0, 0
        case "string":
            return Kind.STRING, 0, 0
    return Kind.ARRAY if node.kind in ("array", "map") else Kind.RECORD, 0, 0


def _describe(failure: Failure, node: AvroNode, data: bytes | memoryview) -> str:
    number = failure.number
    match failure.fault:
        case Fault.OUT_OF_RANGE if node.kind == "union":
            return f"the union has no branch {number}"
        case Fault.OUT_OF_RANGE if node.kind == "boolean":
            return f"{number} is not a boolean"
        case Fault.OUT_OF_RANGE:
            return f"{number} is out of range for {node.logical or node.name or node.kind}"
        case Fault.NOT_UTF8:
            return f"{brief(bytes(data[number : number + failure.size]))} is not UTF-8"
        case Fault.LEFT_OVER:
            return f"the schema accounts for only {number:,} of {failure.size:,} bytes"
        case Fault.NEGATIVE:
            return "a length is negative"
        case Fault.TOO_WIDE:
            return "a number needs more than 64 bits"
        case Fault.TOO_MANY:
            return "it has far more values than bytes"
        case Fault.TOO_DEEP:
            return "it is nested too deeply"
    return "the bytes end too soon"


def _finisher(node: AvroNode) -> Callable[[Any], Any] | None:
    match node.kind:
        case "null":
            return lambda _: None
        case "union":
            return partial(_branch, node)
        case "map":
            return dict
        case "boolean":
            return bool
        case "enum":
            return node.symbols.__getitem__
        case "float" | "double":
            unpack = struct.Struct("<f" if node.kind == "float" else "<d").unpack
            return lambda data: unpack(data)[0]
        case "int" | "long" if node.logical and not node.logical.endswith("nanos"):
            return partial(_as_time, node)  # a datetime would lose the last three digits of nanos
        case "string" if node.logical:
            return lambda text: text if re.fullmatch(UUID_PATTERN, text) else Unfit(node.owner, text)
        case "bytes" | "fixed" if node.logical:
            return (
                partial(_as_decimal, node)
                if node.logical == "decimal"
                else lambda data: str(UUID(bytes=data))
            )
    return None


def _branch(union: AvroNode, chosen: list[Any]) -> Any:
    index, value = chosen
    name, branch = union.branches[index]
    return {name: value} if branch.kind != "null" and len(union.choices) > 1 else value


def _as_time(node: AvroNode, number: int) -> Any:
    logical = node.logical
    if number not in node.fitting:
        return Unfit(node.owner, number)
    if logical == "date":
        return date.fromordinal(_EPOCH.toordinal() + number)
    elapsed = number * (_MILLISECOND if logical.endswith("millis") else timedelta.resolution)
    if logical.startswith("timestamp"):
        return _UTC_EPOCH + elapsed
    return _EPOCH + elapsed if logical.startswith("local-") else (_EPOCH + elapsed).time()


def _as_decimal(node: AvroNode, data: bytes) -> Decimal | Unfit:
    unscaled = int.from_bytes(data, signed=True)
    if abs(unscaled) >= 10**node.precision:
        return Unfit(node.owner, data)
    return Decimal(f"{unscaled}e-{node.scale}")
