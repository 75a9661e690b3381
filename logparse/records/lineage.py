"""Whether another copy holds the same records as the best copy, so that it may fill a hole."""

from bisect import bisect_left
from functools import cached_property

from logparse.logdir.evidence import if_available
from logparse.records.model import DivergedTail, Log, LogCopy
from logparse.records.scanning import sound_end
from logparse.segment.walk import NO_END


class SharedHistory:
    """One leader writes each offset once. So two logs with one epoch at an offset are equal up to there."""

    def __init__(self, best: LogCopy, other: LogCopy) -> None:
        self._best, self._other = best, other
        self._have_epochs = bool(best.partition.leader_epochs and other.partition.leader_epochs)

    @cached_property
    def shared_end(self) -> int:
        """The first offset at which the leader epochs differ, or `NO_END`."""
        best, other = self._best, self._other
        if not self._have_epochs and best is not other:
            return self._first_different_batch()
        ours, theirs = best.partition.leader_epochs, other.partition.leader_epochs
        end = ours.shared_end(theirs)
        is_later = (theirs.at(end) or 0) > (ours.at(end) or 0)
        is_continuation = is_later and end >= max(best.promised_end, best.partition.log_end_offset)
        return NO_END if is_continuation else end

    def _first_different_batch(self) -> int:
        both = self._best.partition, self._other.partition
        offsets = range(max(p.log_start_offset for p in both), min(p.log_end_offset for p in both))
        index = bisect_left(offsets, True, key=lambda offset: self._has_same_batch(offset) is False)
        return offsets[index] if index < len(offsets) else NO_END

    def may_fill(self, first_offset: int, end_offset: int) -> bool:
        """A checkpoint can be stale or missing, so the batches around the hole have to agree too."""
        if end_offset <= self._confirmed_end:
            return True
        after = self._has_same_batch(end_offset) if end_offset < self.shared_end else None
        if after is not None:
            return after
        before = self._has_same_batch(first_offset - 1)
        if self._have_epochs:
            return before is not False
        return bool(before) and end_offset >= self._best.partition.log_end_offset

    @cached_property
    def _confirmed_end(self) -> int:
        """One comparison near the end usually serves for all holes."""
        end = min(self._best.partition.log_end_offset, self._other.partition.log_end_offset, self.shared_end)
        return end if self._has_same_batch(end - 1) else 0

    def _has_same_batch(self, offset: int) -> bool | None:
        """None unless both have a sound batch there."""
        partitions = self._best.partition, self._other.partition
        ours, theirs = (if_available(partition.evidence.batch_at(offset)) for partition in partitions)
        if not ours or not theirs:
            return None
        if ours.last_offset != theirs.last_offset:
            return False if max(ours.base_offset, theirs.base_offset) <= offset else None
        if ours.crc != theirs.crc and any(partition.was_compacted for partition in partitions):
            return ours.leader_epoch == theirs.leader_epoch  # each replica compacts by itself
        return ours.crc == theirs.crc


def find_diverged_tails(log: Log, end_offset: int) -> list[DivergedTail]:
    """What other copies hold that the merged log, which ends at `end_offset`, does not. Each comes once."""
    tails: dict[tuple[int, int | None], DivergedTail] = {}
    for number, copy in enumerate(log.copies[1:], 1):
        partition = copy.partition
        first = min(SharedHistory(log.best, copy).shared_end, end_offset)
        first = max(first, partition.log_start_offset)
        last = sound_end(copy, first) - 1 if first < partition.log_end_offset else -1
        known = tails.get((first, partition.leader_epochs.at(last)))
        if first <= last and (not known or known.to_offset < last):
            tails[first, partition.leader_epochs.at(last)] = DivergedTail(number, first, last)
    return list(tails.values())
