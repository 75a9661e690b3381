"""The leader epochs of a log, which tell who wrote each offset."""

from bisect import bisect_right
from typing import NamedTuple

from logparse.segment.walk import NO_END

NO_EPOCH = -1


class EpochEntry(NamedTuple):
    """One line of leader-epoch-checkpoint."""

    epoch: int
    start_offset: int


class LeaderEpochs(tuple[EpochEntry, ...]):
    """The entries of leader-epoch-checkpoint, oldest first. It is empty if they are not known."""

    __slots__ = ()

    @property
    def first_offset(self) -> int | None:
        return self[0].start_offset if self else None

    @property
    def last_epoch(self) -> int:
        return self[-1].epoch if self else NO_EPOCH

    def at(self, offset: int) -> int | None:
        """The epoch in which this offset was written."""
        index = bisect_right(self, offset, key=lambda entry: entry.start_offset)
        return self[index - 1].epoch if index else None

    def below(self, offset: int) -> "LeaderEpochs":
        """What is left after a truncation to this offset."""
        return LeaderEpochs(entry for entry in self if entry.start_offset < offset)

    def with_epoch(self, epoch: int, start_offset: int) -> "LeaderEpochs":
        """A new epoch replaces those in which nothing was written (LeaderEpochFileCache.assign)."""
        return LeaderEpochs([*self.below(start_offset), EpochEntry(epoch, start_offset)])

    def shared_end(self, other: "LeaderEpochs", start: int = 0) -> int:
        """The first offset from `start` on that the two logs give to different leaders, or `NO_END`.

        One leader writes each offset once, so the logs hold the same records below it.
        """
        changes = {entry.start_offset for entry in (*self, *other) if entry.start_offset > start}
        offsets = sorted({start, *changes}) if self and other else []
        return next((at for at in offsets if self._denies(other, at) or other._denies(self, at)), NO_END)

    def _denies(self, other: "LeaderEpochs", offset: int) -> bool:
        ours, theirs = self.at(offset), other.at(offset)
        if theirs is None:
            return False
        # A log forgets the epochs below its start, but none of them was later than its first.
        return theirs > self[0].epoch if ours is None else theirs != ours


NO_EPOCHS = LeaderEpochs()
