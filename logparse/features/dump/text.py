"""`segments dump` for people. It streams, so its columns have fixed widths."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from logparse.features.dump.entries import Chunk, Entry
from logparse.features.dump.index_files import IndexEntry
from logparse.features.dump.rows import compact_json
from logparse.output.blocks import Tone
from logparse.output.rows import Row
from logparse.output.screen import Screen, escape
from logparse.segment.batch import ABORTED
from logparse.system_topics.secrets import REDACTED
from logparse.units import format_instant

_SHOWN_CHARACTERS = 200
_INDENT = " " * 12


def file_heading(screen: Screen, where: Row, *, is_first: bool) -> str:
    broker = f" in {where['log_dir']}" if where["broker_id"] is None else f" on broker {where['broker_id']}"
    heading = screen.paint(escape(f"{where['file']}{broker}"), "strong")
    return f"{heading}\n" if is_first else f"\n{heading}\n"


def _text(data: bytes | None, show_all: bool) -> str:
    """The text is quoted, so that empty and null differ. A byte that is not UTF-8 is shown as \\xNN."""
    if data is None:
        return "null"
    shown = data if show_all else data[:_SHOWN_CHARACTERS]
    text = escape(shown.replace(b"\\", b"\\\\").decode(errors="backslashreplace"))
    return f'"{text}"' if len(shown) == len(data) else f'"{text}"… ({len(data):,} bytes; see --all)'


def _json(whole: str, show_all: bool) -> str:
    text = whole.encode(errors="backslashreplace").decode()
    if show_all or len(text) <= _SHOWN_CHARACTERS:
        return escape(text)
    return f"{escape(text[:_SHOWN_CHARACTERS])}… ({len(text):,} characters; see --all)"


def _time(timestamp_ms: int, second: Callable[[int], tuple[str, str]]) -> str:
    if timestamp_ms < 0:
        return "no timestamp".ljust(24)
    text, zone = second(timestamp_ms // 1000)
    return text.ljust(24) if text.startswith("year") else f"{text}.{timestamp_ms % 1000:03}{zone}"


def _second(seconds: int) -> tuple[str, str]:
    text = format_instant(1000 * seconds, zone=False)
    return text, format_instant(1000 * seconds).removeprefix(text).replace(" UTC", "Z")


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


def record_lines(screen: Screen, chunk: Chunk, *, with_metadata: bool, with_position: bool) -> Iterator[str]:
    block, second = chunk.block, lru_cache(1)(_second)
    positions, attributes = block.batches.positions.tolist(), block.batches.attributes.tolist()
    damage = f"  [{chunk.damage.code}]" if chunk.damage else ""
    for batch, entry in zip(block.records.batches, chunk.every_entry(), strict=True):
        record, text = entry.record, _contents(entry, screen.show_all)
        aborted = "  [aborted]" if attributes[batch] & ABORTED else ""
        if not with_metadata:
            yield f"{text}{aborted}\n"
            continue
        style: Tone = "bad" if damage else "note" if entry.is_control or aborted else ""
        position = f"  at byte {positions[batch]}" if with_position else ""
        line = f"{record.offset:>10}  {_time(record.timestamp_ms, second)}  {text}{position}{aborted}{damage}"
        yield screen.paint(line, style) + "\n"
        for key, value in record.headers:
            line = f"{_INDENT}header {_text(key, screen.show_all)} = {_text(value, screen.show_all)}"
            yield screen.paint(line, "note") + "\n"


def batch_lines(screen: Screen, row: Row) -> Iterator[str]:
    first, last, timestamp_ms = row.pop("base_offset"), row["last_offset"], row["max_timestamp_ms"]
    offsets = f"to {last}" if first is None else f"{first}-{last}"
    heading = f"{offsets:>10}  {_time(-1 if timestamp_ms is None else timestamp_ms, _second)}"
    yield screen.paint(heading, "bad" if row["damage"] else "strong").rstrip() + "\n"
    fields = (f"{name}=" + compact_json(value).strip('"') for name, value in row.items() if value is not None)
    yield from (f"{line}\n" for line in screen.wrap(" ".join(fields), "    "))


def entry_line(entry: IndexEntry) -> str:
    fields = entry._asdict()
    dates = [f"({format_instant(value)})" for name, value in fields.items() if name.startswith("timestamp")]
    return " ".join(["   ", *(f"{name}={value}" for name, value in fields.items()), *dates]) + "\n"
