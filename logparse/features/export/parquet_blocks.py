"""Reads one of an export's Parquet files as blocks. This needs the export extra."""

from array import array
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from logparse.loops.columns import positions_of
from logparse.loops.tables import Headers, Records
from logparse.segment.blocks import Block
from logparse.segment.runs import Run

_OUT_OF_RANGE = "out_of_range_timestamp_ms"
_COLUMNS = ["offset", "timestamp", _OUT_OF_RANGE, "key", "value", "headers"]


def iter_parquet_blocks(content: bytes, run: Run, most_records: int) -> Iterator[Block]:
    """Raises `ValueError` or `KeyError` if it is no such file."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        for batch in file.iter_batches(most_records, columns=_COLUMNS, use_threads=False):
            yield _block_of(batch, run)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(error) from None


def _numbers(column: pa.Array) -> memoryview:
    """A null becomes -1."""
    filled = pc.fill_null(column.cast(pa.int64()), -1)
    return memoryview(filled.buffers()[1]).cast("B").cast("q")[filled.offset : filled.offset + len(filled)]


def _block_of(batch: pa.RecordBatch, run: Run) -> Block:
    payload = bytearray()

    def placed(column: pa.Array) -> tuple[memoryview, memoryview]:
        """Adds the items to the payload, and returns their starts and sizes."""
        if not len(column):
            return memoryview(b""), memoryview(b"")
        _, ends, data = column.buffers()
        starts = pa.Array.from_buffers(pa.int32(), len(column), [None, ends], offset=column.offset)
        moved = pc.add(starts.cast(pa.int64()), len(payload))
        payload.extend(data or b"")
        return _numbers(moved), _numbers(pc.binary_length(column))

    count, every_header = len(batch), batch["headers"].flatten()
    header_counts = _numbers(pc.list_value_length(batch["headers"]))
    times = _numbers(pc.coalesce(batch["timestamp"].cast(pa.int64()), batch[_OUT_OF_RANGE]))
    zeros, no_crcs = array("q", [0]) * count, array("q", [-1]) * count
    records = (
        *(zeros, _numbers(batch["offset"]), times, zeros),
        *(*placed(batch["key"]), *placed(batch["value"])),
        *(positions_of(header_counts)[:count], header_counts, no_crcs),
    )
    headers = *placed(every_header.field("key")), *placed(every_header.field("value"))
    return Block(
        run,
        memoryview(payload),
        Records(count, memoryview(bytearray().join(records)).cast("q"), count),
        Headers(len(every_header), memoryview(bytearray().join(headers)).cast("q"), len(every_header)),
    )
