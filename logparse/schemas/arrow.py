"""Decodes columns of keys or values into one Arrow type. Importing this needs the export extra."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from logparse.schemas.avro_columns import AvroColumns
from logparse.schemas.catalog import Catalog
from logparse.schemas.codecs import Codec, Codecs, Decoded
from logparse.schemas.column_types import fitter, is_json, merge_all, stored_type
from logparse.schemas.json_columns import json_column
from logparse.schemas.model import FRAME_BYTES, GUID_FRAME_BYTES, Misfit, schema_id_of, spelled, split_header
from logparse.schemas.value_columns import column_of

SchemaUse = int | tuple[int, ...]
"""A schema's id. For Protobuf, it can be followed by the indexes of the one message that is used."""

_INDEX_BYTES = 16
_FROM_HEADER = b"h"
_TO_THE_END = 1 << 30


class RowFailure(NamedTuple):
    row: int
    reason: str


@dataclass
class UnfitValues:
    """Those of a column that do not fit their logical types."""

    counts: Counter[str] = field(default_factory=Counter)
    """By field."""
    rows: dict[int, Any] = field(default_factory=dict)
    """The decoded value of each row in which the column may have null for one."""


class DecodedColumn(NamedTuple):
    array: pa.StructArray
    """It is null where a record has no frame, has no schema, or does not fit."""
    misfits: list[RowFailure]
    """The rows that have a frame and were not decoded, in order."""


class _Framed(NamedTuple):
    frames: pa.Array
    """For each record, bytes that `_id_in` reads. It is null where a record names no schema."""
    records: pa.Array
    """What a codec reads begins five bytes into each."""


def _framed(column: pa.Array, headers: pa.Array | None) -> _Framed:
    """`headers` has the value of each record's header that names its schema, or null."""
    heads = pc.binary_slice(column, 0, FRAME_BYTES)
    frames = pc.if_else(pc.starts_with(heads, "\0"), heads, None)
    if headers is None:
        return _Framed(frames, column)

    def joined(*parts: pa.Array | bytes) -> pa.Array:
        typed = (pa.scalar(p, column.type) if isinstance(p, bytes) else p for p in (*parts, b""))
        return pc.binary_join_element_wise(*typed)

    headers = pc.if_else(column.is_valid(), headers.cast(column.type), None)
    indexes = pc.if_else(
        pc.starts_with(headers, "\1"),
        pc.binary_slice(headers, GUID_FRAME_BYTES, _TO_THE_END),
        pc.binary_slice(headers, FRAME_BYTES, _TO_THE_END),
    )
    records = joined(bytes(FRAME_BYTES), indexes, column)
    return _Framed(pc.coalesce(joined(_FROM_HEADER, headers), frames), pc.coalesce(records, column))


def _id_in(frame: bytes | None) -> int | None:
    return split_header(frame[1:])[0] if frame and frame.startswith(_FROM_HEADER) else schema_id_of(frame)


def schema_ids_in(column: pa.Array) -> set[int]:
    """The ids in the frames of a binary column. Binary data can look like a frame, with any id."""
    return set(filter(None, map(_id_in, pc.unique(_framed(column, None).frames).to_pylist())))


def schema_uses_in(
    column: pa.Array, catalog: Catalog, headers: pa.Array | None = None
) -> set[tuple[int, ...]]:
    """Like `schema_ids_in`, but only known schemas, and for Protobuf each message that is used."""
    uses: set[tuple[int, ...]] = set()
    frames, records = _framed(column, headers)
    for frame in pc.unique(frames).to_pylist():
        with suppress(Misfit):
            if (schema_id := _id_in(frame)) and catalog.schema(schema_id).kind == "PROTOBUF":
                uses.update(
                    (schema_id, *path) for path in _iter_messages_in(records.filter(pc.equal(frames, frame)))
                )
            elif schema_id:
                uses.add((schema_id,))
    return uses


def _iter_messages_in(records: pa.Array) -> Iterator[tuple[int, ...]]:
    from logparse.schemas.protobuf import split_indexes  # slow to import

    starts = pc.binary_slice(records, FRAME_BYTES, FRAME_BYTES + _INDEX_BYTES)
    for start in pc.unique(pc.if_else(pc.starts_with(starts, "\0"), b"\0", starts)).to_pylist():
        with suppress(Misfit):
            yield split_indexes(start)[0]


class ColumnDecoder:
    """Decodes the records of some schemas into one struct type. It can be pickled.

    A plain id stands for all the messages of a Protobuf schema. Unknown ids do no harm.
    """

    def __init__(self, catalog: Catalog, schema_ids: Iterable[SchemaUse]) -> None:
        self._catalog, self._codecs = catalog, Codecs(catalog)
        self._uses = sorted({(use,) if isinstance(use, int) else tuple(use) for use in schema_ids})
        self._ids = {use[0] for use in self._uses}
        self._avro_columns: dict[int, AvroColumns] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnDecoder, (self._catalog, self._uses)

    @cached_property
    def _types(self) -> list[pa.DataType]:
        types = []
        for schema_id, *path in self._uses:
            with suppress(Misfit):
                codec = self._codecs.of(schema_id)
                every_message = codec.protobuf.names if codec.protobuf else ()
                types.append(codec.arrow_type([tuple(path)] if path else every_message))
        return types

    @cached_property
    def _merged(self) -> pa.DataType:
        return merge_all(self._types)

    @cached_property
    def _stored(self) -> pa.DataType:
        return stored_type(self._merged)

    @property
    def has_schemas(self) -> bool:
        """Whether any of the schemas can be used. If not, every row will be null."""
        return bool(self._types)

    @property
    def _is_wrapped(self) -> bool:
        return is_json(self._merged) or not pa.types.is_struct(self._merged)

    @cached_property
    def type(self) -> pa.StructType:
        """What is not a record, such as a key that is one string, becomes the field `value`."""
        return pa.struct({"value": self._stored}) if self._is_wrapped else self._stored

    def decode(
        self, column: pa.Array, headers: pa.Array | None = None, unfit: UnfitValues | None = None
    ) -> DecodedColumn:
        """`column` is a binary array. Bad records never make this raise. It adds to `unfit`."""
        framed, unfit = _framed(column.cast(pa.large_binary()), headers), unfit or UnfitValues()
        column, frames = framed.records, framed.frames.dictionary_encode()
        order = pc.sort_indices(frames.indices)  # stable, with the nulls last
        counts = {c["values"]: c["counts"] for c in pc.value_counts(frames.indices).to_pylist()}
        pieces: list[tuple[pa.Array, pa.Array]] = []
        misfits: list[RowFailure] = []
        start = 0
        for index, frame in enumerate(frames.dictionary.to_pylist()):
            rows, start = order.slice(start, counts[index]), start + counts[index]
            if schema_id := _id_in(frame):
                pieces += self._decode_rows(schema_id, column, rows, misfits, unfit)
        return DecodedColumn(self._in_order(pieces, len(column)), sorted(misfits))

    def _decode_rows(
        self, schema_id: int, column: pa.Array, rows: pa.Array, misfits: list[RowFailure], unfit: UnfitValues
    ) -> Iterator[tuple[pa.Array, pa.Array]]:
        """Yields row numbers with their values."""
        try:
            codec = self._codecs.of(schema_id)
            if schema_id not in self._ids:
                raise Misfit(f"{spelled(schema_id)} was not in use when the column's type was chosen")
        except Misfit as misfit:
            misfits += (RowFailure(row, str(misfit)) for row in rows.to_pylist())
            return
        records = column if len(rows) == len(column) else column.take(rows)
        if codec.protobuf:
            yield from self._decode_messages(codec, rows, records, misfits, unfit)
            return
        if codec.is_json and (values := json_column(self._merged, records)) is not None:
            yield rows, values
            return
        if codec.avro and schema_id not in self._avro_columns:
            self._avro_columns[schema_id] = AvroColumns(codec.avro, self._merged, self._stored)
        if not codec.avro or not (taken := self._avro_columns[schema_id].decode(records)):
            yield self._decode_one_by_one(codec, rows, records, misfits, unfit)
            return
        unfit.counts += taken.unfit
        if taken.misfits:
            misfits += (
                RowFailure(rows[n].as_py(), codec.why_not(misfit)) for n, misfit in taken.misfits.items()
            )
            rows = rows.filter([n not in taken.misfits for n in range(len(rows))])
        yield rows, taken.values

    def _decode_messages(
        self, codec: Codec, rows: pa.Array, records: pa.Array, misfits: list[RowFailure], unfit: UnfitValues
    ) -> Iterator[tuple[pa.Array, pa.Array]]:
        from logparse.schemas.protobuf_columns import message_column  # slow to import

        assert codec.protobuf
        payloads = pc.binary_slice(records, FRAME_BYTES, _TO_THE_END).to_pylist()
        by_type, others = codec.protobuf.parse_all(payloads)
        for path, messages in by_type.items():
            is_covered = (codec.id,) in self._uses or (codec.id, *path) in self._uses
            values = (
                message_column(codec.protobuf, self._merged, [*messages.values()]) if is_covered else None
            )
            if values is None:
                others += messages
            else:
                yield rows.take(list(messages)), values
        if others := sorted(others):
            yield self._decode_one_by_one(codec, rows.take(others), records.take(others), misfits, unfit)

    def _decode_one_by_one(
        self, codec: Codec, rows: pa.Array, records: pa.Array, misfits: list[RowFailure], unfit: UnfitValues
    ) -> tuple[pa.Array, pa.Array]:
        decoded, failures = self._decode_each(codec, rows, records, lambda value: value)
        try:
            values = column_of(self._merged, [each.value for each in decoded.values()])
        except (Misfit, RecursionError):  # some value does not fit the column, and this finds which
            decoded, failures = self._decode_each(codec, rows, records, fitter(self._merged))
            values = pa.array([each.finished for each in decoded.values()], self._stored)
        misfits += failures
        for row, (_, value, unfit_fields) in decoded.items():
            if unfit_fields:
                unfit.counts.update(unfit_fields)
                unfit.rows[row] = {"value": value} if self._is_wrapped else value
        return pa.array(list(decoded), rows.type), values

    def _decode_each(
        self, codec: Codec, rows: pa.Array, records: pa.Array, finish: Callable[[Any], Any]
    ) -> tuple[dict[int, Decoded], list[RowFailure]]:
        decoded, failures = {}, []
        for row, record in zip(rows.to_pylist(), records.to_pylist(), strict=True):
            try:
                if codec.protobuf and (codec.id,) not in self._uses:
                    self._require_covered(codec, record)
                decoded[row] = codec.decode(record, finish, self._merged)
            except Misfit as misfit:
                failures.append(RowFailure(row, str(misfit)))
        return decoded, failures

    def _require_covered(self, codec: Codec, record: bytes) -> None:
        """A message that the type does not cover would lose fields without a word."""
        assert codec.protobuf
        path = codec.protobuf.known_path(record[FRAME_BYTES:])
        if path and (codec.id, *path) not in self._uses:
            raise Misfit(f"{codec.protobuf.names[path]} was not in use when the column's type was chosen")

    def _in_order(self, pieces: list[tuple[pa.Array, pa.Array]], length: int) -> pa.StructArray:
        if not pieces:
            return pa.nulls(length, self.type)
        if self._is_wrapped:
            pieces = [(rows, pa.StructArray.from_arrays([values], ["value"])) for rows, values in pieces]
        if len(pieces[0][0]) == length:
            return pieces[0][1]
        rows, values = (pa.concat_arrays(arrays) for arrays in zip(*pieces, strict=True))
        return values.take(pc.inverse_permutation(rows.cast(pa.int64()), max_index=length - 1))
