"""`segments dump` as JSON Lines and CSV. Both keep every byte, and both tell null from empty."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from logparse.buckets.urls import parent_and_name
from logparse.features.dump.entries import Chunk, Entry
from logparse.features.dump.index_files import IndexEntry
from logparse.features.dump.query import DumpFile
from logparse.findings.codes import Code
from logparse.loops.lines import EachHeader, Number, OwnText, Part, SequenceAt, Spelled, Template, line
from logparse.loops.tables import Batches, Headers, Records
from logparse.loops.text import as_ascii
from logparse.output.lines import CSV_CELLS, JSON_BYTES, JSON_IN_CSV, write_lines
from logparse.output.rows import Row, about, csv_cell, csv_quoted, to_base64
from logparse.segment.batch import ABORTED, batch_of_kind

if TYPE_CHECKING:
    from logparse.schemas.records import Datum

compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=to_base64).encode
"""Bytes inside a decoded message become base64, as in Kafka's JSON."""


def place(file: DumpFile) -> Row:
    """The fields that say where a row comes from. The field `file` is relative to `log_dir`."""
    partition = file.partition
    if not partition:
        return {
            "topic": None,
            "partition": None,
            "broker_id": None,
            "log_dir": file.folder.path,
            "file": file.name,
        }
    log_dir, folder = parent_and_name(file.path.removesuffix(f"/{file.name}"))  # a remote one's is its own
    return {**about(partition), "log_dir": log_dir, "file": f"{folder}/{file.name}"}


def json_line(row: Row) -> bytes:
    return (compact_json(row) + "\n").encode(errors="backslashreplace")


class JsonLines:
    """The lines of one file's records."""

    def __init__(self, file: DumpFile) -> None:
        self._start = compact_json(place(file)).removesuffix("}")
        self._template_for = cache(self._template)

    def __call__(self, chunk: Chunk) -> Iterator[memoryview]:
        own_texts = {
            row: {"more": _as_fields(_more(chunk, entry)) + _schema_fields(entry)}
            for row, entry in _noted(chunk)
        }
        return write_lines(
            chunk.block, lambda attributes: self._template_for(attributes & ABORTED), own_texts
        )

    def _template(self, is_aborted: int) -> Template:
        key, value = (Spelled(starts, JSON_BYTES) for starts in (Headers.key_starts, Headers.value_starts))
        record = line(
            *(self._start, ',"position":', Number(Batches.positions), ',"offset":', Number(Records.offsets)),
            *(',"timestamp_ms":', Number(Records.timestamps, "null")),
            *(
                ',"key":',
                Spelled(Records.key_starts, JSON_BYTES),
                ',"value":',
                Spelled(Records.value_starts, JSON_BYTES),
            ),
            *(',"headers":', EachHeader(line('{"key":', key, ',"value":', value, "}"), "[", ",", "]")),
            *(',"aborted":true' if is_aborted else "", OwnText("more"), "}\n"),
        )
        return Template(line(), record)


def _noted(chunk: Chunk) -> Iterable[tuple[int, Entry]]:
    """Each record of a damaged batch says so."""
    return enumerate(chunk.every_entry()) if chunk.damage else chunk.entries.items()


def _as_fields(row: Row) -> str:
    return f",{compact_json(row)[1:-1]}" if row else ""


def _more(chunk: Chunk, entry: Entry) -> Row:
    """The fields that only some records have."""
    more: Row = {}
    if entry.is_control:
        more["control"] = True
    if entry.decoded:
        more["decoded"] = entry.decoded._asdict()
    if entry.fault:
        more["decode_error"] = entry.fault
    if entry.redacted_bytes is not None:
        more["redacted"] = True
    if chunk.damage:
        more["damage"] = chunk.damage.code
    return more


def _data(entry: Entry) -> "Iterator[tuple[str, Datum]]":
    """The parts that a schema has decoded."""
    if entry.decoded_key:
        yield "key", entry.decoded_key
    if entry.decoded_value:
        yield "value", entry.decoded_value


def _schema_fields(entry: Entry) -> str:
    fields = ""
    for part, datum in _data(entry):
        number = "null" if datum.schema_id is None else datum.schema_id
        fields += f',"{part}_schema_id":{number},"decoded_{part}":{datum.text}'
    return fields


def batch_fields(magic: int, attributes: int, damage: Code | None) -> Row:
    """What every format says of such a batch. A value is a `Part`, or the same for all of them."""
    kind = batch_of_kind(magic, attributes)

    def current(part: Part) -> Part | None:
        return part if magic == 2 else None

    return {
        "position": Number(Batches.positions),
        "base_offset": None if kind.is_wrapper else Number(Batches.base_offsets),
        "last_offset": Number(Batches.last_offsets),
        "count": current(Number(Batches.record_counts)),
        "base_sequence": current(Number(Batches.base_sequences)),
        "last_sequence": current(SequenceAt(Batches.last_offsets)),
        "producer_id": current(Number(Batches.producer_ids)),
        "producer_epoch": current(Number(Batches.producer_epochs)),
        "partition_leader_epoch": current(Number(Batches.leader_epochs)),
        "is_transactional": kind.is_transactional,
        "is_control": kind.is_control,
        "delete_horizon_ms": None if kind.delete_horizon_ms is None else Number(Batches.base_timestamps),
        "timestamp_type": kind.timestamp_type,
        "max_timestamp_ms": Number(Batches.max_timestamps, "null"),
        "size_bytes": Number(Batches.sizes),
        "magic": magic,
        "codec": kind.codec,
        "crc": Number(Batches.crcs),
        "crc_ok": damage != Code.BAD_CRC,
        "damage": damage,
    }


class BatchLines:
    """`layout` makes the line of a batch from the fields of `where`, and then its `batch_fields`."""

    def __init__(self, where: Row, layout: Callable[[Row], Part]) -> None:
        self._template_for = cache(lambda *kind: Template(layout(where | batch_fields(*kind)), line()))

    def __call__(self, chunk: Chunk) -> Iterator[memoryview]:
        block, damage = chunk.block, chunk.damage.code if chunk.damage else None
        return write_lines(
            block,
            lambda attributes: self._template_for(block.run.magic, attributes, damage),
            {},
            with_empty_batches=True,
        )


def batch_as_json(fields: Row) -> Part:
    pieces: list[Part | str] = []
    for name, value in fields.items():
        pieces += f',"{name}":' if pieces else f'{{"{name}":', spelled(value, compact_json)
    return line(*pieces, "}\n")


def batch_as_csv(fields: Row) -> Part:
    cells = (fields | {"max_timestamp_ms": Number(Batches.max_timestamps, "")}).values()
    pieces = [piece for value in cells for piece in (spelled(value, csv_cell), ",")]
    return line(*pieces[:-1], "\n")


def spelled(value: object, spell: Callable[[object], str]) -> Part | str:
    return value if isinstance(value, Part) else spell(value)


def entry_row(where: Row, entry: IndexEntry) -> Row:
    return {**where, **entry._asdict()}


_PLACE_COLUMNS = "topic,partition,broker_id,log_dir,file"
RECORD_COLUMNS = (
    f"{_PLACE_COLUMNS},position,offset,timestamp_ms,"
    "key,key_encoding,value,value_encoding,headers,decoded,flags\n"
)
BATCH_COLUMNS = ",".join([_PLACE_COLUMNS, *batch_fields(2, 0, None)]) + "\n"


class CsvLines:
    """The lines of one file's records, under `RECORD_COLUMNS`."""

    def __init__(self, file: DumpFile) -> None:
        self._start = "".join(f"{csv_cell(value)}," for value in place(file).values())
        self._template_for = cache(self._template)

    def __call__(self, chunk: Chunk) -> Iterator[memoryview]:
        own_texts = {row: _last_cells(entry, _more(chunk, entry)) for row, entry in _noted(chunk)}
        return write_lines(
            chunk.block, lambda attributes: self._template_for(attributes & ABORTED), own_texts
        )

    def _template(self, is_aborted: int) -> Template:
        key, value = (Spelled(starts, JSON_IN_CSV) for starts in (Headers.key_starts, Headers.value_starts))
        header = line('{""key"": ', key, ', ""value"": ', value, "}")
        record = line(
            *(
                self._start,
                Number(Batches.positions),
                ",",
                Number(Records.offsets),
                ",",
                Number(Records.timestamps, ""),
            ),
            *(",", Spelled(Records.key_starts, CSV_CELLS), ",", Spelled(Records.value_starts, CSV_CELLS)),
            *(",", EachHeader(header, '"[', ", ", ']"', empty="[]"), ",", OwnText("decoded"), ","),
            *(("aborted", OwnText("later flags")) if is_aborted else (OwnText("flags"),)),
            "\n",
        )
        return Template(line(), record)


def _last_cells(entry: Entry, more: Row) -> dict[str, str]:
    parts = ",".join([f'"{part}":{datum.text}' for part, datum in _data(entry)])
    decoded = compact_json(more["decoded"]) if "decoded" in more else parts and f"{{{parts}}}"
    cells = {"decoded": decoded and csv_quoted(as_ascii(decoded))}
    if more:
        flags = " ".join(
            [*(name for name in ("control", "redacted") if name in more), *filter(None, [more.get("damage")])]
        )
        cells |= {"flags": flags, "later flags": flags and f" {flags}"}
    return cells
