"""A block as the lists that Kafka's client takes, and gives back."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from logparse.loops.columns import are_between, positions_of, total
from logparse.segment.blocks import Block

Headers = list[tuple[str, bytes | None]]


class Columns(NamedTuple):
    keys: list[bytes | None]
    values: list[bytes | None]
    timestamps: list[int]
    headers: list[Headers | None]


@lru_cache(maxsize=1024)
def header_name(stored: bytes | None) -> str:
    """The client writes only text, and reads a name only up to a NUL."""
    return (stored or b"").decode(errors="replace").replace("\0", "\ufffd")


def columns_of(block: Block) -> Columns:
    timestamps = block.records.timestamps.tolist()
    if 1 in are_between(block.records.timestamps, 0, 0):  # for 0 the client would write the present time
        timestamps = [timestamp or 1 for timestamp in timestamps]
    return Columns(block.keys.to_list(), block.values.to_list(), timestamps, _headers_of(block))


def _headers_of(block: Block) -> list[Headers | None]:
    if not block.headers:
        return [None] * len(block)
    own = block.with_own_headers()
    pairs = list(zip(map(header_name, own.header_keys.to_list()), own.header_values.to_list(), strict=True))
    ends = positions_of(block.records.header_counts)
    return [pairs[start:end] or None for start, end in pairwise(ends)]


def content_bytes(block: Block) -> int:
    """Of its keys, values and headers."""
    own = block.with_own_headers()
    return sum(total(items.sizes) for items in (own.keys, own.values, own.header_keys, own.header_values))
