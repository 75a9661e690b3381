"""Writes one Parquet file, in memory. This needs the export extra."""

import pyarrow as pa
import pyarrow.parquet as pq

from logparse.features.export.arrow import TopicColumns
from logparse.features.export.model import Remarks
from logparse.segment.blocks import Block

_ROW_GROUP_BYTES = 32 << 20
_SEARCHED_COLUMNS = ["partition", "offset", "timestamp"]


class ParquetFile:
    def __init__(self, layout: TopicColumns, partition: int) -> None:
        self._layout, self._partition = layout, partition
        # Arrow's default pool would keep the memory that this buffer frees each time it grows.
        self._sink = pa.BufferOutputStream(pa.system_memory_pool())
        self._batches: list[pa.RecordBatch] = []
        self._waiting_bytes = 0
        self._writer = pq.ParquetWriter(
            self._sink,
            layout.schema,
            compression="snappy",
            use_dictionary=["partition", "headers.list.element.key"],
            write_statistics=_SEARCHED_COLUMNS,
        )

    @property
    def size_bytes(self) -> int:
        return int(self._sink.tell())

    def add(self, block: Block) -> Remarks:
        batch, remarks, _ = self._layout.convert(block, self._partition)
        self._batches.append(batch)
        self._waiting_bytes += batch.get_total_buffer_size()
        if self._waiting_bytes >= _ROW_GROUP_BYTES:
            self._write_row_group()
        return remarks

    def _write_row_group(self) -> None:
        if self._batches:
            self._writer.write_table(pa.Table.from_batches(self._batches))
        self._batches, self._waiting_bytes = [], 0

    def finish(self) -> bytes:
        self._write_row_group()
        self._writer.close()
        return bytes(self._sink.getvalue())
