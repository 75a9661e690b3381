"""Reads an export back: its manifest, and its files as the blocks that they were written from."""

import io
import json
import os
from binascii import a2b_base64
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import lt
from typing import Any, NamedTuple

from logparse.errors import InputError, PathError
from logparse.extras import require
from logparse.features.export.model import ExportedFile
from logparse.features.export.resuming import MANIFEST
from logparse.loops.tables import Batches
from logparse.output.destinations import Destination, open_destination
from logparse.records.model import Gap
from logparse.segment.batch import Record
from logparse.segment.blocks import Block
from logparse.segment.runs import Run

BLOCK_RECORDS = 2000
_MALFORMED = ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError


class SavedLog(NamedTuple):
    """A partition's row in a manifest."""

    topic: str
    partition: int
    topic_id: str | None
    cluster_id: str | None
    is_current: bool
    directory: str
    is_complete: bool
    gaps: list[Gap]
    doubts: list[str]
    files: list[ExportedFile]


class SavedExport(NamedTuple):
    folder: Destination
    logs: list[SavedLog]
    absent_partitions: list[str]


def no_batches() -> Run:
    """An export does not keep batches, so its records all belong to one whose header is blank."""
    return Run(memoryview(b""), 0, Batches.of([[2 * (name == "magics") for name in Batches.columns]]))


def find_export(path: str) -> SavedExport | None:
    """None unless the path is an export, or one of its directories."""
    given = open_destination(path)
    for folder in given, open_destination(os.path.dirname(given.location)) if given.local_path else given:
        if _read_if_possible(folder, "unfinished.json"):
            raise InputError(f"{folder.location} holds an unfinished export. Run that export again first")
        if not (text := _read_if_possible(folder, MANIFEST)):
            continue
        try:
            manifest = json.loads(text)
            if "directories" not in manifest:  # `repair` writes a manifest too
                return None
            logs = [_log_of(row) for row in manifest["partitions"]]
            absent = list(map(str, manifest.get("absent_partitions", ())))
        except _MALFORMED:
            raise InputError(f"{folder.location}/{MANIFEST} is not the manifest of an export") from None
        if folder is not given:
            logs = [log for log in logs if log.directory == os.path.basename(given.location)]
        return SavedExport(folder, logs, absent) if logs else None
    return None


def _read_if_possible(folder: Destination, name: str) -> bytes | None:
    with suppress(PathError):  # it is a file, or the inspection will say why it cannot be read
        return folder.read(name)
    return None


def _log_of(row: dict[str, Any]) -> SavedLog:
    files = sorted(filter(None, map(ExportedFile.named, row["files"])))
    if sum(file.records for file in files) != row["records"]:
        raise ValueError("the files do not add up")
    return SavedLog(
        topic=str(row["topic"]),
        partition=-1 if row["partition"] is None else int(row["partition"]),
        topic_id=row["topic_id"],
        cluster_id=row["cluster_id"],
        is_current=bool(row["current"]),
        directory=str(row["directory"]),
        is_complete=bool(row["complete"]),
        gaps=[Gap(**gap) for gap in row["gaps"]],
        doubts=list(map(str, row["doubts"])),
        files=files,
    )


def iter_saved_blocks(folder: Destination, file: ExportedFile) -> Iterator[Block]:
    """Raises `InputError`, perhaps only at the end, unless the file holds what its name says."""
    path, content = f"{folder.location}/{file.name}", folder.read(file.name)
    if content is None:
        raise InputError(f"{path} is in the manifest, and is not there")
    if file.format == "parquet":
        require("export", "reading Parquet")
        from logparse.features.export.parquet_blocks import iter_parquet_blocks

        blocks = iter_parquet_blocks(content, no_batches(), BLOCK_RECORDS)
    else:
        blocks = _iter_line_blocks(content)
    records, last_offset = 0, file.first_offset - 1
    try:
        for block in blocks:
            offsets = block.records.offsets
            if not (last_offset < offsets[0] and all(map(lt, offsets, offsets[1:]))):
                raise ValueError("its offsets do not ascend")
            records, last_offset = records + len(block), offsets[-1]
            yield block
    except _MALFORMED as error:
        raise InputError(f"{path} is not as `export` wrote it: {error}") from None
    if records != file.records or last_offset > file.last_offset:
        raise InputError(f"{path} is not as `export` wrote it: it holds other records than its name says")


def _iter_line_blocks(content: bytes) -> Iterator[Block]:
    lines = io.BytesIO(content)
    while records := [_record_of(json.loads(line)) for line in islice(lines, BLOCK_RECORDS)]:
        yield Block.of(no_batches(), [0] * len(records), records)


def _record_of(row: dict[str, Any]) -> Record:
    key, value = _bytes_of(row["key_base64"]), _bytes_of(row["value_base64"])
    headers = tuple((each["key"].encode(), _bytes_of(each["value_base64"])) for each in row["headers"])
    timestamp_ms = -1 if row["timestamp_ms"] is None else row["timestamp_ms"]
    return Record(row["offset"], timestamp_ms, key, value, headers, 0, None)


def _bytes_of(text: str | None) -> bytes | None:
    return None if text is None else a2b_base64(text, strict_mode=True)
