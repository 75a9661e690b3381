"""Write closed segments at the speed of the disk.

A batch's CRC leaves out its base offset, so a block of batches is encoded once and written many times, with
only the offsets stamped anew.
"""

import struct
import sys
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from crc32c import crc32c

from tests.support.encoder import Batch, encode_log, producer_snapshot
from tests.support.encoder.sidecars import INDEX_INTERVAL
from tests.support.logdir import set_mtime, write_file

SEGMENT_BYTES = 2**30
EMPTY_SNAPSHOT = producer_snapshot()
CRC_FIELD = slice(17, 21)


@dataclass(frozen=True)
class Block:
    """Format 2 batches that share their size, their number of records and their timestamp."""

    data: bytes
    batch_size: int
    batch_records: int
    timestamp: int

    @classmethod
    def of(cls, batches: Sequence[Batch], repeat: int = 1) -> Self:
        (shape,) = {(batch.size, len(batch.records), batch.max_timestamp) for batch in batches}
        return cls(encode_log(batches) * repeat, *shape)

    @property
    def batches(self) -> int:
        return len(self.data) // self.batch_size

    def with_text(self, old: bytes, new: bytes) -> Self:
        """A block of one batch with each `old` in it replaced by a `new` as long, and the CRC made good."""
        data = bytearray(self.data.replace(old, new))
        data[CRC_FIELD] = crc32c(data[CRC_FIELD.stop :]).to_bytes(4, "big")
        return replace(self, data=bytes(data))

    def numbered_from(self, offset: int) -> bytearray:
        offsets = array("q", range(offset, offset + self.batches * self.batch_records, self.batch_records))
        if sys.byteorder == "little":
            offsets.byteswap()
        packed = offsets.tobytes()
        data = bytearray(self.data)
        for byte in range(8):
            data[byte :: self.batch_size] = packed[byte::8]
        return data


class _SegmentWriter:
    """Timestamps must not fall from one block to the next."""

    def __init__(self, directory: Path, base_offset: int) -> None:
        self.stem = directory / f"{base_offset:020}"
        self.base_offset = self.next_offset = base_offset
        self.size = self.last_indexed = 0
        self.offset_index = bytearray()
        self.time_index: dict[int, int] = {}
        #: The maximum timestamp, and the relative last offset of the first batch that has it.
        self.newest = (-1, 0)
        self.log = self.stem.with_suffix(".log").open("wb")

    def append(self, block: Block) -> None:
        self.log.write(block.numbered_from(self.next_offset))
        first_end = self.next_offset - self.base_offset + block.batch_records - 1
        if block.timestamp > self.newest[0]:
            self.newest = (block.timestamp, first_end)
        first_indexed = max(0, (self.last_indexed + INDEX_INTERVAL - self.size) // block.batch_size + 1)
        for index in range(first_indexed, block.batches, INDEX_INTERVAL // block.batch_size + 1):
            self.last_indexed = self.size + index * block.batch_size
            self.offset_index += struct.pack(
                ">ii", first_end + index * block.batch_records, self.last_indexed
            )
            self.time_index.setdefault(*self.newest)
        self.size += len(block.data)
        self.next_offset += block.batches * block.batch_records

    def close(self) -> None:
        self.log.close()
        self.time_index.setdefault(*self.newest)
        mtime = self.newest[0]
        set_mtime(self.stem.with_suffix(".log"), mtime)
        write_file(self.stem.with_suffix(".index"), self.offset_index, mtime)
        entries = b"".join(struct.pack(">qi", *entry) for entry in self.time_index.items())
        write_file(self.stem.with_suffix(".timeindex"), entries, mtime)
        # A broker takes a producer snapshot at every roll.
        write_file(self.stem.with_name(f"{self.next_offset:020}.snapshot"), EMPTY_SNAPSHOT, mtime)


def write_segments(directory: Path, blocks: Iterable[Block], segment_bytes: int = SEGMENT_BYTES) -> int:
    """Write the blocks from offset 0, rolling before one that does not fit. Returns the next offset."""
    directory.mkdir(parents=True)
    segment = _SegmentWriter(directory, 0)
    for block in blocks:
        if segment.size and segment.size + len(block.data) > segment_bytes:
            segment.close()
            segment = _SegmentWriter(directory, segment.next_offset)
        segment.append(block)
    segment.close()
    return segment.next_offset
