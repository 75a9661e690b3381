"""`segments dump --format kafka`: the lines of Kafka 4.3's kafka-dump-log."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from logparse.buckets.urls import is_url
from logparse.features.dump.entries import Chunk, Entry
from logparse.features.dump.index_files import IndexEntry
from logparse.features.dump.query import DumpFile
from logparse.features.dump.rows import compact_json
from logparse.findings.codes import Code
from logparse.logdir.names import BOOTSTRAP, METADATA_TOPIC, parse_file_name, parse_snapshot_name
from logparse.loops.lines import (
    EachHeader,
    IfPresent,
    Number,
    OwnText,
    Part,
    SequenceAt,
    Spelled,
    Template,
    line,
)
from logparse.loops.spelling import Spelling
from logparse.loops.tables import Batches, Headers, Records
from logparse.output.lines import write_lines
from logparse.output.screen import escape
from logparse.segment.batch import Batch, batch_of_kind
from logparse.segment.index import OffsetEntry, TimeEntry
from logparse.segment.producers import AbortedTransaction
from logparse.system_topics.decode import UNKNOWN, DecodedRecord

_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")


class Detail(NamedTuple):
    """How much the flags of kafka-dump-log ask to be printed."""

    records: bool = False
    data: bool = False
    record_metadata: bool = True
    decode_as: str | None = None


def heading(file: DumpFile) -> Iterator[str]:
    has_spare_slash = "//" in file.shown_as and not is_url(file.shown_as)
    yield f"Dumping {os.path.normpath(file.shown_as) if has_spare_slash else file.shown_as}\n"
    if file.kind == "log":
        name = parse_file_name(file.name) or file.segment
        yield f"Log starting offset: {name.base_offset if name else 0}\n"
    elif file.name == BOOTSTRAP:
        yield "KRaft bootstrap snapshot\n"
    elif snapshot := parse_snapshot_name(file.name):
        yield f"Snapshot end offset: {snapshot.end_offset}, epoch: {snapshot.epoch}\n"


def torn_tail(file: DumpFile, size_bytes: int) -> str:
    return f"Found {size_bytes} invalid bytes at the end of {file.name}\n"


def _boolean(value: bool) -> str:
    return "true" if value else "false"


def _optional(value: int | None) -> str:
    return "OptionalLong.empty" if value is None else f"OptionalLong[{value}]"


class KafkaLines:
    """On a terminal, control characters are escaped."""

    def __init__(self, detail: Detail, *, is_for_terminal: bool, is_search: bool) -> None:
        self._detail, self._is_search = detail, is_search
        self._shown: Callable[[str], str] = escape if is_for_terminal else str
        odd = [b for b in range(0x100) if b >= 0x80 or escape(chr(b)) != chr(b)] if is_for_terminal else []
        self._text = Spelling(
            b"",
            (b"", b""),
            tuple((byte, None) for byte in odd),
            None,
            lambda data: self._shown(_java_string(data)).encode(),
        )
        self._template_for = cache(self._template)

    def __call__(self, chunk: Chunk) -> Iterator[memoryview]:
        block, is_valid = chunk.block, not chunk.damage or chunk.damage.code != Code.BAD_CRC
        own_texts = {row: self._own_texts(entry) for row, entry in chunk.entries.items()}
        return write_lines(
            block,
            lambda attributes: self._template_for(block.run.magic, attributes, is_valid),
            own_texts,
            with_empty_batches=not (self._is_search and self._detail.records),
        )

    def _template(self, magic: int, attributes: int, is_valid: bool) -> Template:
        kind = batch_of_kind(magic, attributes)
        parts = self._metadata(kind, is_valid) if self._detail.record_metadata else []
        if self._detail.data and not kind.is_control:
            parts.append(OwnText("contents", self._contents("" if parts else "|")))
        return Template(_batch_line(kind, is_valid), line(*parts, "\n"))

    def _metadata(self, kind: Batch, is_valid: bool) -> list[str | Part]:
        parts: list[str | Part] = [
            *("| offset: ", Number(Records.offsets), f" {kind.timestamp_type}: ", Number(Records.timestamps)),
            *(
                " keySize: ",
                Number(Records.key_sizes),
                " valueSize: ",
                OwnText("size", Number(Records.value_sizes)),
            ),
        ]
        if kind.magic < 2:
            return [*parts, f" isValid: {_boolean(is_valid)} crc: ", Number(Records.crcs)]
        keys = EachHeader(line(Spelled(Headers.key_starts, self._text)), "[", ",", "]")
        return [*parts, " sequence: ", SequenceAt(Records.offsets), " headerKeys: ", keys, OwnText("control")]

    def _contents(self, start: str) -> Part:
        def value(before: str) -> Part:
            return IfPresent(
                Records.value_sizes, line(f"{before} payload: ", Spelled(Records.value_starts, self._text))
            )

        with_key = line(f"{start} key: ", Spelled(Records.key_starts, self._text), value(""))
        return IfPresent(Records.key_sizes, with_key, absent=value(start))

    def _own_texts(self, entry: Entry) -> dict[str, str]:
        texts, detail = {}, self._detail
        if entry.redacted_bytes is not None:
            texts["size"] = str(entry.redacted_bytes)
        if entry.is_control and entry.decoded:
            texts["control"] = f" {_control(entry.decoded)}"
        if detail.decode_as:
            texts["contents"] = " ".join(
                ["" if detail.record_metadata else "|", *_decoded(entry, detail.decode_as)]
            )
        return {name: self._shown(text) for name, text in texts.items()}


def _batch_line(kind: Batch, is_valid: bool) -> Part:
    """`kind` has the format and the attributes of the batches that the line is for."""
    start: list[str | Part] = ["offset: ", Number(Batches.last_offsets)]
    if kind.magic == 2:
        has_horizon = kind.delete_horizon_ms is not None
        start = [
            *("baseOffset: ", Number(Batches.base_offsets), " lastOffset: ", Number(Batches.last_offsets)),
            *(" count: ", Number(Batches.record_counts), " baseSequence: ", Number(Batches.base_sequences)),
            *(
                " lastSequence: ",
                SequenceAt(Batches.last_offsets),
                " producerId: ",
                Number(Batches.producer_ids),
            ),
            *(" producerEpoch: ", Number(Batches.producer_epochs)),
            *(" partitionLeaderEpoch: ", Number(Batches.leader_epochs)),
            f" isTransactional: {_boolean(kind.is_transactional)} isControl: {_boolean(kind.is_control)}",
            " deleteHorizonMs: OptionalLong",
            *(("[", Number(Batches.base_timestamps), "]") if has_horizon else (".empty",)),
        ]
    return line(
        *(*start, " position: ", Number(Batches.positions)),
        *(f" {kind.timestamp_type}: ", Number(Batches.max_timestamps), " size: ", Number(Batches.sizes)),
        *(f" magic: {kind.magic} compresscodec: {kind.codec} crc: ", Number(Batches.crcs)),
        f" isvalid: {_boolean(is_valid)}\n",
    )


def _control(record: DecodedRecord) -> str:
    if record.value is None:
        return f"controlType: UNKNOWN({record.type_id})"
    if record.type in ("COMMIT", "ABORT"):
        return f"endTxnMarker: {record.type} coordinatorEpoch: {record.value['coordinatorEpoch']}"
    label = "LeaderChange:" if record.type == "LeaderChange" else record.type
    return f"{label} {compact_json(record.value)}"


def _java_string(data: bytes) -> str:
    """Java replaces a whole or partial encoded surrogate by one character. Python would replace each byte."""
    return _SURROGATE.sub(b"\xff", data).decode(errors="replace")


def _decoded(entry: Entry, decode_as: str) -> list[str]:
    record, decoded = entry.record, entry.decoded
    if not decoded:
        return [f"payload: Error at {record.offset}, skipping. {entry.fault}"]
    data = decoded.value if decoded.value is not None else "(not decoded)"
    if decode_as == METADATA_TOPIC or (decoded.key is None and decoded.type != UNKNOWN):
        return ["payload: " + compact_json({"type": decoded.type, "version": decoded.version, "data": data})]
    if decoded.type == UNKNOWN:
        return [f"key: Unknown record type {decoded.type_id} at offset {record.offset}, skipping."]
    value = compact_json({"version": str(decoded.version), "data": data})
    key = compact_json({"type": str(decoded.type_id), "data": decoded.key})
    return [f"key: {key}", f"payload: {'<DELETE>' if decoded.version is None else value}"]


def entry_line(entry: IndexEntry) -> str:
    if isinstance(entry, OffsetEntry):
        return f"offset: {entry.offset} position: {entry.position}\n"
    if isinstance(entry, TimeEntry):
        return f"timestamp: {entry.timestamp_ms} offset: {entry.offset}\n"
    if isinstance(entry, AbortedTransaction):
        return (
            f"version: 0 producerId: {entry.producer_id} firstOffset: {entry.first_offset}"
            f" lastOffset: {entry.last_offset} lastStableOffset: {entry.last_stable_offset}\n"
        )
    opened = entry.current_txn_first_offset
    text = (
        f"producerId: {entry.producer_id} producerEpoch: {entry.epoch}"
        f" coordinatorEpoch: {entry.coordinator_epoch}"
        f" currentTxnFirstOffset: {_optional(opened if opened >= 0 else None)}"
        f" lastTimestamp: {entry.timestamp}"
    )
    if entry.last_offset < 0:
        return f"{text}\n"
    return (
        f"{text} firstSequence: {(entry.last_sequence - entry.offset_delta) % 2**31}"
        f" lastSequence: {entry.last_sequence} lastOffset: {entry.last_offset}"
        f" offsetDelta: {entry.offset_delta} timestamp: {entry.timestamp}\n"
    )
