"""Measures what a topic would take in large zstd batches, by making some."""

from logparse.loops import sums
from logparse.segment.batch import HEADER_BYTES
from logparse.segment.blocks import Block
from logparse.segment.codecs import compress_frame

BATCH_BYTES = 128 << 10
LINGER_MS = 100
PRODUCER_SETTINGS = f"compression.type=zstd linger.ms={LINGER_MS} batch.size={BATCH_BYTES}"


class Rebatcher:
    """It begins a batch once in `step_bytes` of the files. That stands for all records until the next."""

    def __init__(self, step_bytes: float) -> None:
        self._step_bytes, self._bytes_since = step_bytes, 0.0
        self._batch, self._records = bytearray(), 0
        self._content_since = self._packed = 0.0

    def add(self, block: Block, weights: memoryview, size_bytes: float, record_bytes: float) -> None:
        """The block takes `size_bytes` on disk, and its records take `record_bytes` uncompressed."""
        if len(self._batch) >= BATCH_BYTES and self._bytes_since >= self._step_bytes:
            self._packed = self.packed_bytes()
            self._batch, self._records, self._bytes_since, self._content_since = bytearray(), 0, 0, 0
        if (room := BATCH_BYTES - len(self._batch)) > 0:
            data, count = sums.rebatch(
                block.payload, block.records, block.headers, weights, self._records, room
            )
            self._batch += data
            self._records += count
        self._bytes_since += size_bytes
        self._content_since += record_bytes

    def packed_bytes(self) -> float:
        if not self._batch:
            return self._packed
        size = HEADER_BYTES + len(compress_frame("zstd", bytes(self._batch)))
        return self._packed + self._content_since * size / len(self._batch)
