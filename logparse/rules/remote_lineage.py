"""Whether a remote segment belongs to the history of a log, which its leader epochs tell."""

from collections.abc import Iterable
from itertools import pairwise

from logparse.system_topics.remote_log import RemoteSegment

_Entry = tuple[int, int]
"""A leader epoch, and the offset at which it starts."""


class WrittenEpochs:
    """Leader epochs, without those in which nothing was written (buildFilteredLeaderEpochMap)."""

    def __init__(self, entries: Iterable[_Entry]) -> None:
        """`entries` must not be empty."""
        ordered = sorted(entries)
        kept = [entry for entry, following in pairwise(ordered) if entry[1] != following[1]] + ordered[-1:]
        self.first_epoch, self.last_epoch = kept[0][0], kept[-1][0]
        self.starts = dict(kept)
        self._following = {entry[0]: following for entry, following in pairwise(kept)}

    def includes(self, segment: RemoteSegment, log_end_offset: int) -> bool:
        """RemoteLogManager.isRemoteSegmentWithinLeaderEpochs."""
        own = WrittenEpochs(segment.epochs)
        shared = [epoch for epoch in own.starts if epoch >= self.first_epoch]
        if not shared or segment.end_offset > log_end_offset:
            return False
        if any(epoch not in self.starts for epoch in shared):
            return False
        first, last = shared[0], shared[-1]
        if first > self.first_epoch and own.starts[first] < self.starts[first]:
            return False
        if last in self._following and segment.end_offset > self._following[last][1]:
            return False
        return all(self._following.get(epoch) == own._following[epoch] for epoch in shared[:-1])
