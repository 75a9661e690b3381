"""`segments dump` as JSON Lines and CSV. Both keep every byte, and both tell null from empty."""

import json
import re
from collections.abc import Iterator
from typing import Any

from logparse.buckets.urls import parent_and_name
from logparse.features.dump.entries import Entry
from logparse.features.dump.index_files import IndexEntry
from logparse.features.dump.query import DumpFile
from logparse.features.dump.reader import Chunk
from logparse.findings.codes import Code
from logparse.output.rows import Row, about, could_be_formula, csv_cell, csv_quoted, json_bytes, to_base64
from logparse.segment.batch import NO_TIMESTAMP

compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=to_base64).encode
"""Bytes inside a decoded message become base64, as in Kafka's JSON."""

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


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


def line(row: Row) -> bytes:
    return (compact_json(row) + "\n").encode(errors="backslashreplace")


def line_prefix(file: DumpFile) -> bytes:
    return line({**place(file), "position": 0})[: -len("0}\n")]


def record_rows(where: Row, chunk: Chunk) -> Iterator[Row]:
    batch = chunk.batch
    for entry in chunk.entries:
        record = entry.record
        row = {
            **where,
            "position": batch.position,
            "offset": record.offset,
            "timestamp_ms": None if record.timestamp_ms == NO_TIMESTAMP else record.timestamp_ms,
            "key": json_bytes(record.key),
            "value": json_bytes(record.value),
            "headers": [
                {"key": json_bytes(key), "value": json_bytes(value)} for key, value in record.headers
            ],
        }
        if entry.decoded or entry.fault or chunk.damage or entry.redacted_bytes is not None:
            row |= {name: value for name, value in _extras(chunk, entry).items() if value}
        if entry.decoded_key:
            row |= {"key_schema_id": entry.decoded_key.schema_id, "decoded_key": entry.decoded_key.json}
        if entry.decoded_value:
            row |= {
                "value_schema_id": entry.decoded_value.schema_id,
                "decoded_value": entry.decoded_value.json,
            }
        yield row


def _extras(chunk: Chunk, entry: Entry) -> Row:
    return {
        "control": chunk.batch.is_control,
        "decoded": json.loads(compact_json(entry.decoded._asdict())) if entry.decoded else None,
        "decode_error": entry.fault,
        "redacted": entry.redacted_bytes is not None,
        "damage": chunk.damage.code if chunk.damage else None,
    }


def batch_row(where: Row, chunk: Chunk) -> Row:
    batch, is_current = chunk.batch, chunk.batch.magic == 2

    def current(value: Any) -> Any:
        return value if is_current else None

    return {
        **where,
        "position": batch.position,
        "base_offset": batch.base_offset if is_current or batch.codec == "none" else None,
        "last_offset": batch.last_offset,
        "count": current(batch.num_records),
        "base_sequence": current(batch.base_sequence),
        "last_sequence": current(batch.sequence_at(batch.last_offset)),
        "producer_id": current(batch.producer_id),
        "producer_epoch": current(batch.producer_epoch),
        "partition_leader_epoch": current(batch.leader_epoch),
        "is_transactional": batch.is_transactional,
        "is_control": batch.is_control,
        "delete_horizon_ms": batch.delete_horizon_ms,
        "timestamp_type": batch.timestamp_type,
        "max_timestamp_ms": None if batch.max_timestamp_ms == NO_TIMESTAMP else batch.max_timestamp_ms,
        "size_bytes": batch.size_bytes,
        "magic": batch.magic,
        "codec": batch.codec,
        "crc": batch.crc,
        "crc_ok": not chunk.damage or chunk.damage.code != Code.BAD_CRC,
        "damage": chunk.damage.code if chunk.damage else None,
    }


def entry_row(where: Row, entry: IndexEntry) -> Row:
    return {**where, **entry._asdict()}


RECORD_COLUMNS = (
    "topic,partition,broker_id,log_dir,file,position,offset,timestamp_ms,"
    "key,key_encoding,value,value_encoding,headers,decoded,flags\n"
)


def _csv_bytes(data: bytes | None) -> str:
    """Text is encoded if a spreadsheet would run it as a formula, or if a CSV reader would change it."""
    if data is None:
        return ",null"
    text = json_bytes(data)
    if isinstance(text, str) and not could_be_formula(text) and not _CONTROL_CHARACTER.search(text):
        return f"{csv_quoted(text)},utf-8"
    encoded = to_base64(data)
    return f"{data.hex()},hex" if encoded.startswith("+") else f"{encoded},base64"


def csv_prefix(where: Row) -> str:
    return "".join(f"{csv_cell(value)}," for value in where.values())


def _decoded_parts(row: Row) -> Row | None:
    return {part: row[f"decoded_{part}"] for part in ("key", "value") if f"decoded_{part}" in row} or None


def csv_lines(where: Row, chunk: Chunk) -> Iterator[str]:
    prefix = csv_prefix(where)
    for entry, row in zip(chunk.entries, record_rows({}, chunk), strict=True):
        flags = ["control"] if chunk.batch.is_control else []
        if "redacted" in row:
            flags.append("redacted")
        if chunk.damage:
            flags.append(chunk.damage.code)
        cells = [
            *(csv_cell(row[name]) for name in ("position", "offset", "timestamp_ms")),
            _csv_bytes(entry.record.key),
            _csv_bytes(entry.record.value),
            csv_cell(row["headers"]),
            csv_cell(row.get("decoded") or _decoded_parts(row)),
            " ".join(flags),
        ]
        yield prefix + ",".join(cells) + "\n"
