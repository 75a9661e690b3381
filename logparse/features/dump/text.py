"""`segments dump` for people. It streams, so its columns have fixed widths."""

from collections.abc import Iterator
from contextvars import copy_context
from functools import cache, lru_cache

from logparse.features.dump.entries import Chunk, Entry
from logparse.features.dump.index_files import IndexEntry
from logparse.features.dump.rows import compact_json, spelled
from logparse.findings.codes import Code
from logparse.loops.cells import Instant, RightAligned
from logparse.loops.lines import EachHeader, Number, OwnText, Part, Spelled, Template, line
from logparse.loops.spelling import Spelling
from logparse.loops.tables import Batches, Column, Headers, Records
from logparse.output.blocks import Tone
from logparse.output.lines import write_lines
from logparse.output.rows import Row
from logparse.output.screen import Screen, escape
from logparse.segment.batch import ABORTED, CONTROL
from logparse.system_topics.secrets import REDACTED
from logparse.units import format_instant

_SHOWN_CHARACTERS = 200
_OFFSET_WIDTH, _TIME_WIDTH = 10, 24
_INDENT = " " * 12
_USUAL_DIGITS = {"count": 5, "producer_epoch": 5, "partition_leader_epoch": 5, "max_timestamp_ms": 13}
"""A batch's lines break where they would with so many digits, or else ten, so a field keeps its place."""
_BYTE_ESCAPES = {
    byte: chr(byte).encode("unicode_escape")
    for byte in range(0x100)
    if not 32 <= byte < 127 or byte == ord("\\")
}


def file_heading(screen: Screen, where: Row, *, is_first: bool) -> str:
    broker = f" in {where['log_dir']}" if where["broker_id"] is None else f" on broker {where['broker_id']}"
    heading = screen.paint(escape(f"{where['file']}{broker}"), "strong")
    return f"{heading}\n" if is_first else f"\n{heading}\n"


def _printable(text: bytes) -> str:
    return escape(text.replace(b"\\", b"\\\\").decode(errors="backslashreplace"))


def _needs_a_look(first_byte: int) -> bool:
    """Whether a character that begins so in UTF-8 may need an escape. Most of two bytes are letters."""
    if first_byte >= 0xE0:
        return True
    first = (first_byte & 0x1F) << 6
    return not "".join(map(chr, range(first, first + 64))).isprintable()


def _text(data: bytes | None, show_all: bool) -> str:
    """The text is quoted, so that empty and null differ. Unless it is UTF-8, only ASCII is shown as such."""
    if data is None:
        return "null"
    shown = data if show_all else data[:_SHOWN_CHARACTERS]
    if data.decode(errors="ignore").encode() == data:
        text = _printable(shown)
    else:
        text = shown.decode("latin-1").encode("unicode_escape").decode()
    return f'"{text}"' if len(shown) == len(data) else f'"{text}"… ({len(data):,} bytes; see --all)'


_WHOLE = Spelling(
    null=b"null",
    text=(b'"', b'"'),
    escapes=(
        *((byte, text) for byte, text in _BYTE_ESCAPES.items() if byte < 0x80),
        *((byte, None) for byte in range(0xC2, 0x100) if _needs_a_look(byte)),
    ),
    binary=(b'"', b'"'),
    rare=lambda data: f'"{_printable(data)}"'.encode(),
    binary_escapes=tuple(_BYTE_ESCAPES.items()),
)
_SHORTENED = Spelling(b"null", None, (), None, lambda data: _text(data, False).encode())


def _json(whole: str, show_all: bool) -> str:
    text = whole.encode(errors="backslashreplace").decode()
    if show_all or len(text) <= _SHOWN_CHARACTERS:
        return escape(text)
    return f"{escape(text[:_SHOWN_CHARACTERS])}… ({len(text):,} characters; see --all)"


def _minute_of(time_ms: int) -> tuple[int, bytes, bytes]:
    """What `Instant` asks for."""
    text = format_instant(time_ms, zone=False) if time_ms >= 0 else "no timestamp"
    if not text[0].isdigit():
        return -1, text.ljust(_TIME_WIDTH).encode(), b""
    zone = format_instant(time_ms).removeprefix(text).replace(" UTC", "Z")
    return time_ms - time_ms % 1000 - 1000 * int(text[-2:]), text[:-2].encode(), zone.encode()


def _contents(entry: Entry, show_all: bool) -> str:
    record, decoded = entry.record, entry.decoded
    if not decoded:
        key = _json(entry.decoded_key.text, show_all) if entry.decoded_key else _text(record.key, show_all)
        is_all_hidden = entry.redacted_bytes is not None and record.value == REDACTED.encode()
        value = REDACTED if is_all_hidden else _text(record.value, show_all)
        if entry.decoded_value:
            value = _json(entry.decoded_value.text, show_all)
        fault = f"  (not decoded: {escape(entry.fault)})" if entry.fault else ""
        return f"{key} = {value}{fault}"
    name = f"unknown type {decoded.type_id}" if decoded.type == "unknown" else decoded.type
    state = "deleted" if decoded.version is None else f"v{decoded.version}"
    return escape(
        " ".join([name, state, *(compact_json(part) for part in (decoded.key, decoded.value) if part)])
    )


class Table:
    def __init__(self, screen: Screen, *, with_metadata: bool, with_position: bool) -> None:
        self._screen, self._with_metadata, self._with_position = screen, with_metadata, with_position
        self._template_for = cache(self._record)
        context = copy_context()  # it holds the time zone, which other threads need too
        self._minute_at = lru_cache(4096)(lambda time_ms: context.copy().run(_minute_of, time_ms))

    def _time(self, column: Column) -> Part:
        return Instant(column, lambda time_ms: self._minute_at(time_ms - time_ms % 1000))

    def _painted(self, tone: Tone, *parts: Part | str) -> list[Part | str]:
        opening, closing = self._screen.paint("|", tone).split("|")
        return [opening, *parts, closing, "\n"]

    def records(self, chunk: Chunk) -> Iterator[memoryview]:
        show_all, damage = self._screen.show_all, chunk.damage.code if chunk.damage else None
        own_texts = {row: {"contents": _contents(entry, show_all)} for row, entry in chunk.entries.items()}
        return write_lines(chunk.block, lambda attributes: self._template_for(attributes, damage), own_texts)

    def _record(self, attributes: int, damage: Code | None) -> Template:
        def pair(table: type[Records | Headers]) -> tuple[Part, str, Part]:
            spelling = _WHOLE if self._screen.show_all else _SHORTENED
            return Spelled(table.key_starts, spelling), " = ", Spelled(table.value_starts, spelling)

        contents, aborted = OwnText("contents", *pair(Records)), "  [aborted]" if attributes & ABORTED else ""
        if not self._with_metadata:
            return Template(line(), line(contents, aborted, "\n"))
        position: list[Part | str] = ["  at byte ", Number(Batches.positions)] if self._with_position else []
        record = self._painted(
            "bad" if damage else "note" if attributes & (CONTROL | ABORTED) else "",
            *(RightAligned(_OFFSET_WIDTH, Number(Records.offsets)), "  ", self._time(Records.timestamps)),
            *("  ", contents, *position, aborted, f"  [{damage}]" if damage else ""),
        )
        header = self._painted("note", f"{_INDENT}header ", *pair(Headers))
        return Template(line(), line(*record, EachHeader(line(*header), "", "", "")))

    def batch(self, fields: Row) -> Part:
        first = fields.pop("base_offset")
        offsets = RightAligned(
            _OFFSET_WIDTH, *((first, "-") if first else ["to "]), Number(Batches.last_offsets)
        )
        tone: Tone = "bad" if fields["damage"] else "strong"
        pieces = self._painted(tone, offsets, "  ", self._time(Batches.max_timestamps))
        values = {
            name: spelled(value, lambda constant: compact_json(constant).strip('"'))
            for name, value in fields.items()
            if value is not None
        }
        sample = " ".join(
            f"{name}={value if isinstance(value, str) else '0' * _USUAL_DIGITS.get(name, 10)}"
            for name, value in values.items()
        )
        for wrapped in self._screen.wrap(sample, "    "):
            names = (word.partition("=")[0] for word in wrapped.split())
            pieces += ["   ", *(piece for name in names for piece in (f" {name}=", values[name])), "\n"]
        return line(*pieces)


def entry_line(entry: IndexEntry) -> str:
    fields = entry._asdict()
    dates = [f"({format_instant(value)})" for name, value in fields.items() if name.startswith("timestamp")]
    return " ".join(["   ", *(f"{name}={value}" for name, value in fields.items()), *dates]) + "\n"
