"""All the damage that was found in one file. There can be millions of places, so most are kept compressed."""

import marshal
import struct
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from logparse.findings.codes import Code
from logparse.segment.batch import HEADER_BYTES, Batch, parse_header
from logparse.segment.walk import BAD_CRC_REASON, Damage

_PAGE_LENGTH = 128
_NOTE = struct.Struct("=qqq64s")  # BadBatch in native/scan.h
NOTE_BYTES = _NOTE.size


class Extent(NamedTuple):
    """The damage of one kind in a file."""

    first: Damage
    last: Damage
    places: int
    size_bytes: int


class _Page(NamedTuple):
    codes: set[Code]
    data: bytes
    unpack: Callable[[bytes], Iterator[Damage]]


class Holes:
    """Damage in the order in which it was added. Each place costs a few dozen bytes."""

    __slots__ = ("_pages", "_recent", "extents", "last")

    def __init__(self) -> None:
        self.extents: dict[Code, Extent] = {}
        self.last: Damage | None = None
        self._pages: list[_Page] = []
        self._recent: list[Damage] = []

    def add(self, damage: Damage) -> None:
        if damage.batch:
            damage = damage._replace(batch=damage.batch._replace(data=b""))
        self._extend(Extent(damage, damage, 1, damage.size_bytes))
        if len(self._recent) == _PAGE_LENGTH:
            self._turn_page()
        self._recent.append(damage)

    def add_notes(self, notes: bytes | bytearray, size_bytes: int) -> None:
        """Adds the bad batches that the native scan has noted, which are `size_bytes` long in all."""
        [first], [last] = _read_notes(notes[:NOTE_BYTES]), _read_notes(notes[-NOTE_BYTES:])
        self._extend(Extent(first, last, len(notes) // NOTE_BYTES, size_bytes))
        if self._recent:
            self._turn_page()
        self._pages.append(_Page({Code.BAD_CRC}, zlib.compress(notes, 1), _read_notes))

    def _extend(self, added: Extent) -> None:
        code, self.last = added.first.code, added.last
        if known := self.extents.get(code):
            added = Extent(
                known.first, added.last, known.places + added.places, known.size_bytes + added.size_bytes
            )
        self.extents[code] = added

    def _turn_page(self) -> None:
        rows = [
            (code.value, *fields, tuple(batch) if batch else None) for code, *fields, batch in self._recent
        ]
        codes = {damage.code for damage in self._recent}
        self._pages.append(_Page(codes, zlib.compress(marshal.dumps(rows)), _read_rows))
        self._recent = []

    @property
    def first(self) -> Damage | None:
        return next((extent.first for extent in self.extents.values()), None)

    def of_kind(self, *codes: Code) -> Iterator[Damage]:
        """This passes quickly over any number of other places."""
        pages = (page for page in self._pages if not page.codes.isdisjoint(codes))
        unpacked = chain.from_iterable(page.unpack(zlib.decompress(page.data)) for page in pages)
        return (damage for damage in chain(unpacked, self._recent) if damage.code in codes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Holes) and self.extents == other.extents and list(self) == list(other)

    def __len__(self) -> int:
        return sum(extent.places for extent in self.extents.values())

    def __bool__(self) -> bool:
        return self.last is not None

    def __iter__(self) -> Iterator[Damage]:
        return self.of_kind(*self.extents)


def _read_rows(data: bytes) -> Iterator[Damage]:
    for code, *fields, batch in marshal.loads(data):
        yield Damage._make([Code(code), *fields, Batch._make(batch) if batch else None])


def _read_notes(data: bytes | bytearray) -> Iterator[Damage]:
    for position, first_offset, end_offset, header in _NOTE.iter_unpack(data):
        batch = parse_header(header, position)  # None only if a live broker was rewriting it
        size_bytes = batch.size_bytes if batch else HEADER_BYTES
        yield Damage(Code.BAD_CRC, position, size_bytes, BAD_CRC_REASON, first_offset, end_offset, batch)
