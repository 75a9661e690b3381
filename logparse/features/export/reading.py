"""Reads the wanted records of a slice, a block at a time."""

import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from logparse.errors import InputError
from logparse.features.export.model import Selection
from logparse.features.export.slices import Slice
from logparse.logdir.folder import Folder
from logparse.records.model import Gap, Stretch
from logparse.records.stretches import read_stretch
from logparse.schemas.catalog import Catalog
from logparse.schemas.keys import TypedKey
from logparse.schemas.model import FRAME_BYTES as SCHEMA_FRAME_BYTES
from logparse.schemas.model import schema_id_of
from logparse.schemas.records import RecordDecoder
from logparse.segment.batch import FRAME_BYTES, HEADER_BYTES, parse_header
from logparse.segment.columns import Binaries, BlockTooLargeError, Columns, UnreadableBatchError, read_columns
from logparse.segment.record_filter import RecordFilter
from logparse.sources.failures import describe_error
from logparse.system_topics.credentials import KEY_PREFIXES, without_credentials

_FIRST_BLOCK_BYTES, _MOST_BLOCK_BYTES = 128 << 10, 1 << 20
_WANTED_RECORD_BYTES, _MOST_RECORD_BYTES = 8 << 20, 32 << 20
"""What the records of a block should take once they are decompressed, and what they may take."""
_LIKELY_SCHEMA_IDS = 1 << 24
"""Binary data can look as if it named a huge id."""
_LONG_BYTES = 8
_SHORTEST_PREFIXES = [p for p in KEY_PREFIXES if not any(other in p for other in KEY_PREFIXES if other != p)]
"""Keys that hold none of these hold none of the others."""
_LENGTH = struct.Struct(">8xi")

Headers = list[tuple[bytes, bytes | None]]


class Block(NamedTuple):
    columns: Columns
    rows: Sequence[int] | None = None
    """Those that are wanted. None stands for all."""

    @property
    def records(self) -> int:
        return self.columns.count if self.rows is None else len(self.rows)

    @property
    def last_offset(self) -> int:
        return self.columns.offsets.cast("q")[-1]

    def first_schema_id(self, items: Binaries) -> int | None:
        """The schema that the first of its keys or values seems to name, passing over tombstones."""
        starts = items.starts.cast("i")
        if not starts[self.columns.count]:
            return None
        rows = range(self.columns.count) if self.rows is None else self.rows
        start, end = next(((starts[n], starts[n + 1]) for n in rows if starts[n] < starts[n + 1]), (0, 0))
        if end - start == _LONG_BYTES:  # a time or a large count begins like a frame
            return None
        schema_id = schema_id_of(bytes(items.data[start : min(start + SCHEMA_FRAME_BYTES, end)]))
        return schema_id if schema_id and schema_id < _LIKELY_SCHEMA_IDS else None

    @property
    def holds_credentials(self) -> bool:
        """Those of Kafka Connect or ksqlDB."""
        all_keys = bytes(self.columns.keys.data)
        if not any(prefix in all_keys for prefix in _SHORTEST_PREFIXES):
            return False
        keys, values = items_of(self.columns.keys), items_of(self.columns.values)
        rows = range(len(keys)) if self.rows is None else self.rows
        return any(without_credentials(keys[row], values[row]) is not None for row in rows)


def items_of(binaries: Binaries) -> list[bytes | None]:
    data, starts, validity = bytes(binaries.data), binaries.starts.cast("i").tolist(), binaries.validity
    return [
        data[start:end] if start < end or validity[row // 8] >> row % 8 & 1 else None
        for row, (start, end) in enumerate(pairwise(starts))
    ]


def headers_of(columns: Columns) -> list[Headers]:
    names = (name or b"" for name in items_of(columns.header_keys))
    every = list(zip(names, items_of(columns.header_values), strict=True))
    return [every[start:end] for start, end in pairwise(columns.header_starts.cast("i").tolist())]


def iter_blocks(
    piece: Slice, selection: Selection, catalog: Catalog, key_failures: list[str] | None = None
) -> Iterator[Block | Gap]:
    """A gap stands for a batch whose records cannot be read. Raises `InputError` if a file has changed.

    If --key meets a key that it cannot decode, the first reason is added to `key_failures`.
    """
    key_decoder = RecordDecoder(catalog) if selection.is_key_text else None
    typed = TypedKey(selection.records.key or b"")
    wanted = selection.records._replace(key=None) if key_decoder else selection.records
    for folder, stretch in piece.stretches:
        try:
            data = memoryview(read_stretch(folder, stretch))
        except OSError as error:
            path = folder.path_of(stretch.file)
            raise InputError(f"{path} cannot be read: {describe_error(path, error)}") from None
        own = wanted._replace(from_offset=stretch.first_offset, to_offset=stretch.last_offset)
        for found in _StretchReader(folder, stretch, own).read(data):
            if isinstance(found, Gap):
                yield found
            elif not key_decoder and len(selection.headers) < 2:
                yield Block(found)
            elif rows := _matching_rows(found, selection, typed, key_decoder):
                yield Block(found, rows)
    if typed.first_failure and key_failures is not None:
        key_failures.append(typed.first_failure)


def _matching_rows(
    columns: Columns, selection: Selection, typed: TypedKey, key_decoder: RecordDecoder | None
) -> list[int]:
    """Applies the filters that the native reader does not know."""
    rows = list(range(columns.count))
    for name, value in selection.headers[1:]:
        headers = headers_of(columns)
        rows = [row for row in rows if any(name == n and value in (None, v) for n, v in headers[row])]
    if key_decoder:
        keys = items_of(columns.keys)
        rows = [row for row in rows if typed.matches(keys[row], key_decoder)]
    return rows


class _StretchReader:
    def __init__(self, folder: Folder, stretch: Stretch, wanted: RecordFilter) -> None:
        self._path, self._limits, self._wanted = folder.path_of(stretch.file), folder.limits, wanted
        self._next_offset = stretch.first_offset

    def read(self, data: memoryview) -> Iterator[Columns | Gap]:
        """Each block's size follows from how well the one before was compressed."""
        block_bytes = _FIRST_BLOCK_BYTES
        while data:
            block = _first_batches(data, block_bytes)
            try:
                columns = read_columns(block, self._wanted, self._limits, most_bytes=_MOST_RECORD_BYTES)
            except (BlockTooLargeError, UnreadableBatchError) as error:
                if error.position:
                    block_bytes = error.position // 2
                    continue
                block = _first_batches(block, 1)
                yield self._gap(block, str(error))
            else:
                parts = columns.keys.data, columns.values.data, columns.header_values.data, columns.offsets
                record_bytes = max(1, sum(part.nbytes for part in parts))
                block_bytes = min(_MOST_BLOCK_BYTES, len(block) * _WANTED_RECORD_BYTES // record_bytes)
                if columns.count:
                    self._next_offset = columns.offsets.cast("q")[-1] + 1
                    yield columns
            data = data[len(block) :]

    def _gap(self, block: memoryview, cause: str) -> Gap:
        """Before format 2, a header has only the last offset of its batch."""
        header = parse_header(bytes(block[:HEADER_BYTES]), 0)
        last = min(header.last_offset, self._wanted.to_offset) if header else self._next_offset
        first = (
            max(header.base_offset, self._next_offset) if header and header.magic == 2 else self._next_offset
        )
        self._next_offset = last + 1
        return Gap(first, last, "lost", last + 1 - first, f"the batch cannot be read: {cause}", self._path)


def _first_batches(data: memoryview, least_bytes: int) -> memoryview:
    """At least one batch, and as many as it takes to reach this size."""
    position = 0
    while position + FRAME_BYTES <= len(data):
        position += FRAME_BYTES + max(0, _LENGTH.unpack_from(data, position)[0])
        if position >= least_bytes:
            return data[:position]
    return data
