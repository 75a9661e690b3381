"""The leader epochs of a repaired log, from its checkpoint and its batches."""

from logparse.logdir.epochs import NO_EPOCH
from logparse.loops.columns import are_between, flagged_rows
from logparse.records.model import MergedLog
from logparse.records.stretches import folder_of, iter_batches
from logparse.segment.batch import FRAME_BYTES, NO_END, NO_TIMESTAMP
from logparse.segment.runs import Run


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

    def take(self, run: Run) -> memoryview:
        """Returns these batches, with any impossible epoch mended. A follower would refuse such a batch."""
        batches, start = run.batches, run.batches.positions[0]
        data = run.data[start - run.position : run.end_position - run.position]
        self.has_format_2 = run.magic == 2
        if not self.has_format_2:
            return data
        self.last_timestamp_ms = batches.max_timestamps[-1]
        for row in flagged_rows(are_between(batches.leader_epochs, self.entries.last_epoch + 1, NO_END)):
            epoch, base_offset = batches.leader_epochs[row], batches.base_offsets[row]
            if epoch > self.entries.last_epoch and epoch > self._highest:
                data = memoryview(bytearray(data)) if data.readonly else data
                place = batches.positions[row] - start + FRAME_BYTES
                data[place : place + 4] = self.at(base_offset).to_bytes(4, signed=True)
                self.mended += 1
            elif epoch > self.entries.last_epoch and base_offset >= self._last_start():
                self.entries = self.entries.with_epoch(epoch, base_offset)
        return data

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
