"""Blocks of records as Arrow record batches, with what their schemas decode. This needs the export extra."""

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from logparse.features.export.model import Remarks
from logparse.loops.columns import gather, positions_of
from logparse.schemas.arrow import ColumnDecoder, UnfitValues, schema_uses_in
from logparse.schemas.catalog import Catalog
from logparse.segment.blocks import Block, Items
from logparse.segment.record_filter import SCHEMA_HEADERS

_HEADER = pa.struct({"key": pa.string(), "value": pa.binary()})
_PLAIN_FIELDS = {
    "partition": pa.int32(),
    "offset": pa.int64(),
    "timestamp": pa.timestamp("ms", "UTC"),
    "key": pa.binary(),
    "value": pa.binary(),
    "headers": pa.list_(_HEADER),
    "out_of_range_timestamp_ms": pa.int64(),
}
_FIRST_MS, _LAST_MS = -62_135_596_800_000, 253_402_300_799_999
"""The years 1 to 9999. Outside them, one timestamp makes DuckDB, pandas or pyarrow fail on a whole file."""
_DECODED_NAMES = {"value": "decoded", "key": "decoded_key"}

SchemaUses = dict[str, set[tuple[int, ...]]]
"""For `key` and for `value`, the schemas that records name."""


def _binary(items: Items) -> pa.Array:
    sizes = _integers(items.sizes, pa.int64())
    _, validity = pc.greater_equal(sizes, _scalar(0)).buffers()
    buffers = [validity, _starts(items.sizes).buffers()[1], pa.py_buffer(gather(*items))]
    return pa.Array.from_buffers(pa.binary(), len(sizes), buffers)


def _starts(sizes: memoryview) -> pa.Array:
    return _integers(positions_of(sizes), pa.int64()).cast(pa.int32())


def _integers(numbers: memoryview, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, numbers.nbytes // kind.byte_width, [None, pa.py_buffer(numbers)])


def _scalar(number: int | None) -> pa.Scalar:
    """Given a Python value, pyarrow would import pandas, which takes longer than a small export."""
    if number is None:
        return pa.nulls(1, pa.int64())[0]
    return _integers(memoryview(struct.pack("q", number)), pa.int64())[0]


def _unless_negative(numbers: memoryview) -> pa.Array:
    """Kafka writes -1 for no timestamp, and for no producer."""
    array = _integers(numbers, pa.int64())
    return pc.if_else(pc.equal(array, _scalar(-1)), _scalar(None), array)


def _headers(block: Block) -> pa.Array:
    own = block.with_own_headers()
    try:
        names = _binary(own.header_keys).cast(pa.string())
    except pa.ArrowInvalid:  # Kafka's own clients replace what is not UTF-8
        names = pa.array([(name or b"").decode(errors="replace") for name in own.header_keys.to_list()])
    every = pa.StructArray.from_arrays([names, _binary(own.header_values)], fields=list(_HEADER))
    return pa.ListArray.from_arrays(_starts(block.records.header_counts), every)


def _schema_headers(block: Block, part: str) -> pa.Array | None:
    headers = block.last_headers(SCHEMA_HEADERS[part])
    return None if headers is None else pa.array(headers, pa.binary())


def producer_ids(block: Block) -> pa.Array:
    return _unless_negative(block.batches.producer_ids).take(_integers(block.records.batches, pa.int64()))


def find_schema_uses(blocks: Iterable[Block], catalog: Catalog) -> SchemaUses:
    uses: SchemaUses = {"key": set(), "value": set()}
    for block in blocks:
        uses["key"] |= schema_uses_in(_binary(block.keys), catalog, _schema_headers(block, "key"))
        uses["value"] |= schema_uses_in(_binary(block.values), catalog, _schema_headers(block, "value"))
    return uses


class Converted(NamedTuple):
    batch: pa.RecordBatch
    remarks: Remarks
    unfit_rows: dict[str, dict[int, Any]]
    """For each decoded column, the values in which a field does not fit its logical type."""


class TopicColumns:
    """The columns of one topic. All its files have the same, whichever schemas each of them meets."""

    def __init__(self, catalog: Catalog, uses: SchemaUses) -> None:
        self._decoders = {part: ColumnDecoder(catalog, uses.get(part, ())) for part in _DECODED_NAMES}
        types = {_DECODED_NAMES[part]: d.type for part, d in self._decoders.items() if d.has_schemas}
        self.decoded_names = list(types)
        self.schema = pa.schema(_PLAIN_FIELDS | types)

    def convert(self, block: Block, partition: int) -> Converted:
        times = _unless_negative(block.records.timestamps)
        is_date = pc.and_(
            pc.greater_equal(times, _scalar(_FIRST_MS)), pc.less_equal(times, _scalar(_LAST_MS))
        )
        arrays = {
            "offset": _integers(memoryview(bytes(block.records.offsets)), pa.int64()),
            "timestamp": pc.if_else(is_date, times, _scalar(None)).cast(_PLAIN_FIELDS["timestamp"]),
            "out_of_range_timestamp_ms": pc.if_else(is_date, _scalar(None), times),
            "key": _binary(block.keys),
            "value": _binary(block.values),
            "headers": _headers(block),
        }
        numbers = pa.repeat(_scalar(partition if partition >= 0 else None), len(block))
        arrays["partition"] = numbers.cast(pa.int32())
        remarks, unfit_rows = Remarks(), {}
        for part, decoder in self._decoders.items():
            if decoder.has_schemas:
                name, unfit = _DECODED_NAMES[part], UnfitValues()
                arrays[name], misfits = decoder.decode(arrays[part], _schema_headers(block, part), unfit)
                remarks, unfit_rows[name] = remarks.joined(Remarks(unfit=unfit.counts)), unfit.rows
                if misfits:
                    first = f"the {part} at offset {arrays['offset'][misfits[0].row]}: {misfits[0].reason}"
                    remarks = remarks.joined(Remarks(len(misfits), first))
        return Converted(
            pa.record_batch([arrays[name] for name in self.schema.names], schema=self.schema),
            remarks,
            unfit_rows,
        )
