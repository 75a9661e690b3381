"""Gives every result of the library a `repr` of a line or two.

A result refers to its partition, and that to every segment, so the generated `repr` runs to pages.
"""

import dataclasses
import inspect
import reprlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, get_args, get_origin

_MOST_CHARACTERS = 160
"""For all the fields of one result."""
_PLAIN = reprlib.Repr()
_PLAIN.maxstring = _PLAIN.maxother = 60


def shorten_reprs(public: Iterable[object]) -> None:
    """For our dataclasses and named tuples among these, and all that their annotations lead to."""
    waiting, seen = list(public), set[int]()
    while waiting:
        each = waiting.pop()
        if id(each) not in seen:
            seen.add(id(each))
            waiting += _iter_mentioned(each)
            if _is_result_type(each):
                setattr(each, "__repr__", _describe)  # noqa: B010 - mypy refuses to assign a method


def _is_ours(value: object) -> bool:
    return str(getattr(value, "__module__", "")).startswith("logparse.")


def _is_result_type(value: object) -> bool:
    has_fields = dataclasses.is_dataclass(value) or hasattr(value, "_fields")
    return isinstance(value, type) and _is_ours(value) and has_fields


def _iter_mentioned(annotated: object) -> Iterator[object]:
    if origin := get_origin(annotated):
        yield from (origin, *get_args(annotated))
    elif inspect.isfunction(annotated):
        yield inspect.get_annotations(annotated).get("return")
    elif isinstance(annotated, type) and _is_ours(annotated):
        yield from inspect.get_annotations(annotated).values()
        yield from (*annotated.__bases__, *getattr(annotated, "__orig_bases__", ()))
        yield from (member.fget for member in vars(annotated).values() if isinstance(member, property))


def _describe(result: Any) -> str:
    """The first fields, as many as fit."""
    if dataclasses.is_dataclass(result):
        names = [field.name for field in dataclasses.fields(result) if field.repr]
    else:
        names = result._fields
    parts: list[str] = []
    for name in names:
        parts.append(f"{name}={_mention(getattr(result, name))}")
        if len(", ".join(parts)) > _MOST_CHARACTERS:
            parts[-1] = "..."
            break
    return f"{type(result).__name__}({', '.join(parts)})"


def _mention(value: object) -> str:
    """Another result is only named, and a collection only counted."""
    if _is_result_type(type(value)):
        name = getattr(value, "name", None) or getattr(value, "file", None)
        return f"<{type(value).__name__}{f' {_PLAIN.repr(name)}' if name else ''}>"
    if isinstance(value, Collection) and not isinstance(value, str | bytes | range):
        return f"<{len(value):,} item{'' if len(value) == 1 else 's'}>"
    return _PLAIN.repr(value)
