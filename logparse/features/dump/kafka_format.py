"""`segments dump --format kafka`: the lines of Kafka 4.3's kafka-dump-log."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from logparse.buckets.urls import is_url
from logparse.features.dump.entries import Entry
from logparse.features.dump.index_files import IndexEntry
from logparse.features.dump.query import DumpFile
from logparse.features.dump.reader import Chunk
from logparse.features.dump.rows import compact_json
from logparse.findings.codes import Code
from logparse.logdir.names import BOOTSTRAP, METADATA_TOPIC, parse_file_name, parse_snapshot_name
from logparse.segment.batch import Batch
from logparse.segment.index import OffsetEntry, TimeEntry
from logparse.segment.job import Layout
from logparse.segment.producers import AbortedTransaction
from logparse.system_topics.decode import UNKNOWN, DecodedRecord


class Detail(NamedTuple):
    """How much the flags of kafka-dump-log ask to be printed."""

    records: bool = False
    data: bool = False
    record_metadata: bool = True
    decode_as: str | None = None

    @property
    def layout(self) -> Layout | None:
        """The native reader's name for this, if it can write it."""
        if not self.records:
            return Layout.KAFKA_BATCHES
        if self.data:
            return Layout.KAFKA_METADATA_AND_DATA if self.record_metadata else Layout.KAFKA_DATA
        return Layout.KAFKA_METADATA if self.record_metadata else None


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


def chunk_lines(chunk: Chunk, detail: Detail) -> Iterator[str]:
    batch = chunk.batch
    if batch.magic == 2:
        start = (
            f"baseOffset: {batch.base_offset} lastOffset: {batch.last_offset} count: {batch.num_records}"
            f" baseSequence: {batch.base_sequence} lastSequence: {batch.sequence_at(batch.last_offset)}"
            f" producerId: {batch.producer_id} producerEpoch: {batch.producer_epoch}"
            f" partitionLeaderEpoch: {batch.leader_epoch} isTransactional: {_boolean(batch.is_transactional)}"
            f" isControl: {_boolean(batch.is_control)} deleteHorizonMs: {_optional(batch.delete_horizon_ms)}"
        )
    else:
        start = f"offset: {batch.last_offset}"
    is_valid = _boolean(not chunk.damage or chunk.damage.code != Code.BAD_CRC)
    yield (
        f"{start} position: {batch.position} {batch.timestamp_type}: {batch.max_timestamp_ms}"
        f" size: {batch.size_bytes} magic: {batch.magic} compresscodec: {batch.codec} crc: {batch.crc}"
        f" isvalid: {is_valid}\n"
    )
    for entry in chunk.entries if detail.records else ():
        metadata = _record_metadata(batch, entry, is_valid) if detail.record_metadata else ""
        contents = _contents(entry, detail.decode_as) if detail.data and not batch.is_control else []
        parts = [metadata, *contents] if metadata else contents
        yield f"| {' '.join(parts)}\n" if parts else "\n"


def _size(data: bytes | None) -> int:
    return -1 if data is None else len(data)


def _record_metadata(batch: Batch, entry: Entry, is_valid: str) -> str:
    record = entry.record
    value_size = _size(record.value) if entry.redacted_bytes is None else entry.redacted_bytes
    text = (
        f"offset: {record.offset} {batch.timestamp_type}: {record.timestamp_ms}"
        f" keySize: {_size(record.key)} valueSize: {value_size}"
    )
    if batch.magic < 2:
        return f"{text} isValid: {is_valid} crc: {record.crc}"
    keys = ",".join(_java_string(key) for key, _ in record.headers)
    text += f" sequence: {batch.sequence_at(record.offset)} headerKeys: [{keys}]"
    return f"{text} {_control(entry.decoded)}" if batch.is_control and entry.decoded else text


def _control(record: DecodedRecord) -> str:
    if record.value is None:
        return f"controlType: UNKNOWN({record.type_id})"
    if record.type in ("COMMIT", "ABORT"):
        return f"endTxnMarker: {record.type} coordinatorEpoch: {record.value['coordinatorEpoch']}"
    label = "LeaderChange:" if record.type == "LeaderChange" else record.type
    return f"{label} {compact_json(record.value)}"


def _java_string(data: bytes) -> str:
    """Java replaces a whole or partial encoded surrogate by one character. Python would replace each byte."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return re.sub(rb"\xed[\xa0-\xbf][\x80-\xbf]?", b"\xff", data).decode(errors="replace")


def _contents(entry: Entry, decode_as: str | None) -> list[str]:
    record, decoded = entry.record, entry.decoded
    if not decode_as:
        fields = ("key", record.key), ("payload", record.value)
        return [f"{label}: {_java_string(data)}" for label, data in fields if data is not None]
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
