"""The types of the loops, and their few calls to C. primitives.pxd has their compiled form."""

import re
from typing import Any

Int = int
"""Signed, in 64 bits."""
Bits = int
"""Unsigned, in 64 bits."""
Bytes = bytes | bytearray | memoryview
Buffer = bytearray | memoryview
Numbers = memoryview
"""A column of `Int`."""
Constants = memoryview
"""One that may be read-only."""

ONLY_COMPILED: Any = None
"""Stands for a name from C, in a part of a function that only the compiled form runs."""


def copy(target: Buffer, at: Int, source: Bytes, start: Int, size: Int) -> Int:
    """Returns where the copy ends in `target`."""
    target[at : at + size] = source[start : start + size]
    return at + size


def read_ahead(data: Bytes, at: Int) -> None:
    """Compiled, it asks the processor to fetch this byte into its cache."""


def find(data: Bytes, start: Int, size: Int, wanted: Bytes) -> Int:
    """Where `wanted` first begins in this range of `data`, or -1."""
    found = re.compile(re.escape(bytes(wanted))).search(data, start, start + size)
    return found.start() if found else -1


def item(data: Bytes, start: Int, size: Int) -> bytes:
    return bytes(data[start : start + size])
