"""The leader epochs of a repaired log, from its checkpoint and its batches."""

import struct

from logparse.logdir.epochs import NO_EPOCH
from logparse.records.model import MergedLog
from logparse.records.stretches import folder_of, iter_batches
from logparse.segment.batch import FRAME_BYTES, NO_TIMESTAMP

_HEAD = struct.Struct(">qiib")  # base offset, length, leader epoch, magic
_MAX_TIMESTAMP = struct.Struct(">35xq")


class Epochs:
    """Give it every batch, in order."""

    def __init__(self, merged: MergedLog) -> None:
        self.entries = merged.log.best.partition.leader_epochs.below(merged.end_offset + 1)
        self.mended = 0
        self.has_format_2 = not merged.stretches
        self.last_timestamp_ms = NO_TIMESTAMP
        self._highest = _highest_epoch(merged)

    def at(self, offset: int) -> int:
        epoch = self.entries.at(offset)
        return NO_EPOCH if epoch is None else epoch

    def take(self, data: bytes) -> bytes:
        """Returns these batches, with any impossible epoch mended. A follower would refuse such a batch."""
        mended: bytearray | None = None
        position, latest = 0, self.entries.last_epoch
        while position < len(data):
            base_offset, length, epoch, magic = _HEAD.unpack_from(data, position)
            if length <= 0:
                raise OSError("a log changed while it was being copied")
            if epoch > latest and magic == 2 and epoch > self._highest:
                mended = mended or bytearray(data)
                struct.pack_into(">i", mended, position + FRAME_BYTES, self.at(base_offset))
                self.mended += 1
            elif epoch > latest and magic == 2 and base_offset >= self._last_start():
                self.entries, latest = self.entries.with_epoch(epoch, base_offset), epoch
            last_position, position = position, position + FRAME_BYTES + length
        self.has_format_2 = magic == 2
        if self.has_format_2:
            [self.last_timestamp_ms] = _MAX_TIMESTAMP.unpack_from(data, last_position)
        return bytes(mended) if mended else data

    def _last_start(self) -> int:
        return self.entries[-1].start_offset if self.entries else 0

    def checkpoint(self) -> bytes:
        rows = [0, len(self.entries), *(f"{epoch} {offset}" for epoch, offset in self.entries)]
        return "".join(f"{row}\n" for row in rows).encode()


def _highest_epoch(merged: MergedLog) -> int:
    """Epochs never fall. After a crash, the last batch may be newer than any checkpoint or metadata."""
    partitions = [copy.partition for copy in merged.log.copies]
    known = [entry.epoch for partition in partitions for entry in partition.leader_epochs]
    known += (partition.assignment.leader_epoch for partition in partitions if partition.assignment)
    if not known or not merged.stretches:
        return 2**31
    last = merged.stretches[-1]
    if merged.log.copies[last.copy].may_be_written:
        *_, last_epoch = (batch.leader_epoch for batch in iter_batches(folder_of(merged.log, last), last))
        known.append(last_epoch)
    return max(known)
