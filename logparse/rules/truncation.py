"""Where a returning follower truncates its log (AbstractFetcherThread, LeaderEpochFileCache).

Kafka compares leader epochs and offsets. It never compares the records themselves.
"""

from collections.abc import Callable
from typing import NamedTuple

from logparse.logdir.epochs import LeaderEpochs


class EpochLog(NamedTuple):
    """All that the replication protocol knows of one replica."""

    epochs: LeaderEpochs
    start_offset: int
    end_offset: int
    high_watermark: int

    @property
    def last_epoch(self) -> int:
        return self.epochs.last_epoch

    def truncated_to(self, offset: int) -> "EpochLog":
        """Loading a log does the same with its own end, so an epoch without records is forgotten."""
        return self._replace(epochs=self.epochs.below(offset), end_offset=min(self.end_offset, offset))

    def elected(self, epoch: int) -> "EpochLog":
        """A new leader begins its epoch at its log end (Partition.makeLeader)."""
        if epoch <= self.last_epoch:
            return self
        return self._replace(epochs=self.epochs.with_epoch(epoch, self.end_offset))


class EpochEnd(NamedTuple):
    epoch: int
    end_offset: int


class Rejoining(NamedTuple):
    keeps_below: int
    """The follower drops every offset from this one on."""
    diverges_at: int | None
    """The lowest offset that the leader has it cut to. The cut takes the whole batch that holds it."""
    restarts_at: int | None
    """If it has fallen behind the leader's log start, it drops its whole log and begins again there."""


def end_of_epoch(log: EpochLog, epoch: int) -> EpochEnd | None:
    """LeaderEpochFileCache.endOffsetFor. None if the log knows nothing so new."""
    if epoch == log.last_epoch:
        return EpochEnd(epoch, log.end_offset)
    later = next((entry for entry in log.epochs if entry.epoch > epoch), None)
    if later is None:
        return None
    known = max((entry.epoch for entry in log.epochs if entry.epoch <= epoch), default=epoch)
    return EpochEnd(known, later.start_offset)


def rejoin(follower: EpochLog, leader: EpochLog, batch_start: Callable[[int], int]) -> Rejoining:
    """Follows the fetches until the leader accepts one (Partition.readRecords).

    `batch_start` gives the first offset of the follower's batch that holds an offset.
    """
    log, diverges_at = follower.truncated_to(follower.end_offset), None
    if not log.epochs:  # it fetches the rest again, so this cut shows no divergence
        log = log.truncated_to(log.high_watermark)
    while (cut := _next_cut(log, leader)) is not None:
        log, diverges_at = log.truncated_to(batch_start(cut)), max(cut, follower.start_offset)
    return Rejoining(
        keeps_below=max(follower.start_offset, log.end_offset),
        diverges_at=None if diverges_at == follower.end_offset else diverges_at,
        restarts_at=leader.start_offset if log.end_offset < leader.start_offset else None,
    )


def _next_cut(log: EpochLog, leader: EpochLog) -> int | None:
    """AbstractFetcherThread.getOffsetTruncationState. None if the leader has the follower cut nothing."""
    if log.end_offset < leader.start_offset:
        return None
    cut = leader.end_offset  # a fetch from beyond it is out of range
    theirs = end_of_epoch(leader, log.last_epoch) if log.epochs else None
    if theirs and (ours := end_of_epoch(log, theirs.epoch)):
        # Told of an epoch that it never had, the follower cuts only that far, and asks again.
        is_shared = ours.epoch == theirs.epoch
        cut = min(ours.end_offset, theirs.end_offset, cut) if is_shared else ours.end_offset
    return cut if cut < log.end_offset else None
