"""Writes batches and records as lines of text. A format is a chain of the parts below, which `line` links.

lines.pxd has the C types of the first three classes.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import cython

from logparse.loops.tables import Batches, Column, Headers, Records

if cython.compiled:
    from cython.cimports.logparse.loops.primitives import Bytes, Int, Numbers, item
    from cython.cimports.logparse.loops.text import Escapes, Text, is_utf8
else:
    from logparse.loops.primitives import Bytes, Int, Numbers, item
    from logparse.loops.text import Escapes, Text, is_utf8

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from logparse.loops.spelling import Spelling

_KNOWN_ATTRIBUTES = cython.declare(Int, 0x1007F)
_PIECE_BYTES = cython.declare(Int, 512 << 10)


class Row:
    """The row of a table that is being written."""

    cells: Numbers
    stride: Int
    number: Int

    def __init__(self, table: Batches | Records | Headers) -> None:
        self.cells, self.stride, self.number = table.cells, table.stride, 0

    def cell(self, column: Int) -> Int:
        return self.cells[column * self.stride + self.number]


class Place:
    """What is being written, and the text that it goes into."""

    text: Text
    payload: Bytes
    batch: Row
    record: Row
    header: Row
    own_texts: Mapping[int, Mapping[str, str]]
    has_own_text: Bytes
    minute_ms: Int
    """With the next two, what `Instant` has learned last."""
    before_seconds: Bytes
    after_seconds: Bytes


class Part:
    """A fixed text. Each kind of part adds something after it."""

    before: Bytes
    following: Part | None

    def __init__(self) -> None:
        self.before, self.following = b"", None

    def write(self, place: Place) -> Int:
        return 0

    def write_chain(self, place: Place) -> Int:
        if len(self.before):
            place.text.put(self.before, 0, len(self.before))
        self.write(place)
        return 0 if self.following is None else self.following.write_chain(place)


def line(*pieces: Part | str | bytes) -> Part:
    """Links texts and parts. A part belongs to one line only."""
    parts: list[Part] = []
    before = b""
    for piece in (*pieces, Part()):
        if isinstance(piece, Part):
            part: Part = piece
            part.before, before = before, b""
            if parts:
                previous: Part = parts[len(parts) - 1]
                previous.following = part
            parts.append(part)
        else:
            before += piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece
    return parts[0]


@cython.final
@cython.cclass
class Number(Part):
    """A number of the batch or of the record. `absent` is written in place of -1."""

    is_of_batch: cython.bint
    column: Int
    absent: Bytes

    def __init__(self, column: Column, absent: str = "-1") -> None:
        super().__init__()
        self.is_of_batch, self.column, self.absent = column.owner is Batches, column.number, absent.encode()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        number: Int = place.batch.cell(self.column) if self.is_of_batch else place.record.cell(self.column)
        return (
            place.text.put(self.absent, 0, len(self.absent))
            if number == -1
            else place.text.put_number(number)
        )


_BASE_OFFSET = cython.declare(Int, Batches.base_offsets.number)
_BASE_SEQUENCE = cython.declare(Int, Batches.base_sequences.number)
_FIRST_HEADER = cython.declare(Int, Records.first_headers.number)
_HEADER_COUNT = cython.declare(Int, Records.header_counts.number)


@cython.final
@cython.cclass
class SequenceAt(Part):
    """The producer's sequence number at an offset of the batch or of the record."""

    is_of_batch: cython.bint
    column: Int

    def __init__(self, column: Column) -> None:
        super().__init__()
        self.is_of_batch, self.column = column.owner is Batches, column.number

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        offset: Int = place.batch.cell(self.column) if self.is_of_batch else place.record.cell(self.column)
        first: Int = place.batch.cell(_BASE_SEQUENCE)
        return place.text.put_number(
            -1 if first < 0 else (first + offset - place.batch.cell(_BASE_OFFSET)) & 0x7FFFFFFF
        )


@cache
def _escapes(changes: tuple[tuple[int, bytes | None], ...]) -> Escapes:
    return Escapes(dict(changes))


@cython.final
@cython.cclass
class Spelled(Part):
    """The key or the value of the record, or of a header. `starts` names the column of its positions."""

    is_of_header: cython.bint
    column: Int
    null: Bytes
    has_text: cython.bint
    text_opening: Bytes
    text_closing: Bytes
    escapes: Escapes
    has_binary: cython.bint
    has_base64: cython.bint
    binary_opening: Bytes
    binary_closing: Bytes
    binary_escapes: Escapes | None
    rare: Callable[[bytes], bytes]
    is_rare_start: Bytes

    def __init__(self, starts: Column, spelling: Spelling) -> None:
        super().__init__()
        self.is_of_header, self.column, self.null = starts.owner is Headers, starts.number, spelling.null
        self.has_text, self.escapes = spelling.text is not None, _escapes(spelling.escapes)
        self.text_opening, self.text_closing = spelling.text or (b"", b"")
        binary = spelling.binary
        self.has_binary, self.has_base64 = binary is not None, isinstance(binary, tuple)
        self.binary_opening, self.binary_closing = (
            binary if isinstance(binary, tuple) else (binary or b"", b"")
        )
        self.binary_escapes = _escapes(spelling.binary_escapes) if spelling.binary_escapes else None
        self.rare = spelling.rare
        self.is_rare_start = starts_flags = bytearray(256)
        for byte in spelling.rare_starts:
            starts_flags[byte] = True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        start: Int = place.header.cell(self.column) if self.is_of_header else place.record.cell(self.column)
        size: Int = (
            place.header.cell(self.column + 1) if self.is_of_header else place.record.cell(self.column + 1)
        )
        if size < 0:
            return place.text.put(self.null, 0, len(self.null))
        if not (size and self.is_rare_start[place.payload[start]]):
            if self.has_text and is_utf8(place.payload, start, size):
                place.text.put(self.text_opening, 0, len(self.text_opening))
                if place.text.put_escaped(place.payload, start, size, self.escapes):
                    return place.text.put(self.text_closing, 0, len(self.text_closing))
                place.text.size -= len(self.text_opening)
            elif self.has_binary:
                place.text.put(self.binary_opening, 0, len(self.binary_opening))
                if self.binary_escapes is None:
                    place.text.put_base64(place.payload, start, size if self.has_base64 else 0)
                else:
                    place.text.put_escaped(place.payload, start, size, self.binary_escapes)
                return place.text.put(self.binary_closing, 0, len(self.binary_closing))
        with cython.gil:
            _put_whole(place.text, self.rare(item(place.payload, start, size)))
        return 0


@cython.cfunc
def _put_whole(text: Text, whole: Bytes) -> Int:
    return text.put(whole, 0, len(whole))


@cython.final
@cython.cclass
class EachHeader(Part):
    """Writes `each` for every header of the record."""

    each: Part
    opening: Bytes
    between: Bytes
    closing: Bytes
    empty: Bytes

    def __init__(
        self, each: Part, opening: str, between: str, closing: str, empty: str | None = None
    ) -> None:
        super().__init__()
        self.each, self.opening, self.between = each, opening.encode(), between.encode()
        self.closing, self.empty = closing.encode(), (opening + closing if empty is None else empty).encode()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        count: Int = place.record.cell(_HEADER_COUNT)
        if not count:
            return place.text.put(self.empty, 0, len(self.empty))
        place.text.put(self.opening, 0, len(self.opening))
        number: Int
        for number in range(count):
            place.text.put(self.between, 0, len(self.between) if number else 0)
            place.header.number = place.record.cell(_FIRST_HEADER) + number
            self.each.write_chain(place)
        return place.text.put(self.closing, 0, len(self.closing))


@cython.final
@cython.cclass
class IfPresent(Part):
    """Writes `absent` if this size of the record is that of a null, and otherwise `present`."""

    column: Int
    present: Part
    absent: Part

    def __init__(self, sizes: Column, present: Part, absent: Part | None = None) -> None:
        super().__init__()
        self.column, self.present, self.absent = sizes.number, present, absent or Part()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        if place.record.cell(self.column) < 0:
            return self.absent.write_chain(place)
        return self.present.write_chain(place)


@cython.final
@cython.cclass
class OwnText(Part):
    """What was given under this name for the record, such as what it decodes to, or else `usual`."""

    name: str
    usual: Part

    def __init__(self, name: str, *usual: Part | str) -> None:
        super().__init__()
        self.name, self.usual = name, line(*usual)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place) -> Int:
        is_written: cython.bint = False
        if place.has_own_text[place.record.number]:
            with cython.gil:
                is_written = self._write_own(place)
        return 0 if is_written else self.usual.write_chain(place)

    @cython.cfunc
    def _write_own(self, place: Place) -> cython.bint:
        text = place.own_texts[place.record.number].get(self.name)
        if text is not None:
            _put_whole(place.text, text.encode(errors="backslashreplace"))
        return text is not None


class Template(NamedTuple):
    batch: Part
    """It is written before the batch's records."""
    record: Part


@cython.final
@cython.cclass
class _Choice:
    """The template for the batches with these attributes, and the choices for the others."""

    attributes: Int
    batch: Part
    record: Part
    others: _Choice | None

    def __init__(self, attributes: int, template: Template, others: _Choice | None) -> None:
        self.attributes, self.others = attributes, others
        self.batch, self.record = template

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def write(self, place: Place, attributes: Int, is_batch: cython.bint) -> Int:
        if attributes & _KNOWN_ATTRIBUTES != self.attributes and self.others is not None:
            return self.others.write(place, attributes, is_batch)
        return self.batch.write_chain(place) if is_batch else self.record.write_chain(place)


def write(
    payload: Bytes,
    tables: tuple[Batches, Records, Headers],
    template_for: Callable[[int], Template],
    own_texts: Mapping[int, Mapping[str, str]],
    with_empty_batches: cython.bint,
) -> Iterator[memoryview]:
    """Gives the lines, about half a MiB at a time. `template_for` is given the attributes of a batch."""
    batches, records, headers = tables
    choice = None
    for attributes in {each & _KNOWN_ATTRIBUTES for each in set(batches.attributes)}:
        choice = _Choice(attributes, template_for(attributes), choice)
    place: Place = Place()
    place.payload, place.own_texts = payload, own_texts
    place.batch, place.record, place.header = Row(batches), Row(records), Row(headers)
    place.has_own_text = flags = bytearray(len(records))
    for row in own_texts:
        flags[row] = True
    place.batch.number = place.minute_ms = -1
    capacity = min(2 * len(payload) + 256 * (len(records) + with_empty_batches * len(batches)), _PIECE_BYTES)
    has_more: cython.bint = True
    while choice and has_more:
        place.text = Text(capacity + (32 << 10))
        has_more = _write_piece(place, choice, batches.attributes, records.batches, with_empty_batches)
        if place.text.size:
            yield place.text.written()


@cython.cfunc
def _write_piece(
    place: Place, choice: _Choice, attributes: Numbers, owners: Numbers, with_empty_batches: cython.bint
) -> cython.bint:
    """Returns whether there is more to write."""
    with cython.nogil:
        while place.text.size < _PIECE_BYTES:
            has_record: cython.bint = place.record.number < len(owners)
            owner: Int = owners[place.record.number] if has_record else len(attributes)
            if place.batch.number == owner:
                choice.write(place, attributes[owner], False)
                place.record.number += 1
                continue
            place.batch.number = place.batch.number + 1 if with_empty_batches else owner
            if place.batch.number == len(attributes):
                return False
            choice.write(place, attributes[place.batch.number], True)
    return True
