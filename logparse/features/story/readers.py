"""Which groups have read a record, have yet to, jumped over it, or lost it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.features.groups.positions import Position, by_partition, victims_of
from logparse.features.history.from_files import commit_skip
from logparse.features.history.model import Event, History
from logparse.features.story.model import Reading
from logparse.logdir.names import OFFSETS_TOPIC
from logparse.system_topics.commit_jumps import CommitJump, read_every_jump

Offsets = Mapping[tuple[str, int], Sequence[int]]
"""By topic and partition, in ascending order."""


class Readers:
    """The groups of one cluster. It keeps only the commits that passed one of `offsets`."""

    def __init__(
        self,
        cluster: Cluster,
        positions: Sequence[Position],
        history: Callable[[], History],
        offsets: Offsets,
    ) -> None:
        self._cluster, self._history, self._offsets = cluster, history, offsets
        self._positions = by_partition(positions)

    def of(self, log: Partition, offset: int, *, is_compacted_away: bool) -> list[Reading]:
        """`log` is the copy that speaks for the partition."""
        positions = self._positions[log.cluster_id, log.topic, log.partition]
        return sorted(self._reading(position, log, offset, is_compacted_away) for position in positions)

    def _reading(self, position: Position, log: Partition, offset: int, is_compacted_away: bool) -> Reading:
        group = position.group
        is_deleted = offset < log.log_start_offset
        if not is_deleted and victims_of([position], offset, offset + 1):
            return Reading(group, "lost" if is_compacted_away else "unread")
        deletion = self._deletion(log) if log.log_start_offset else None
        lost = Reading(group, "lost", deletion.at_ms if deletion else None)
        if offset >= (position.committed_offset or 0) and position.count_unread(offset, offset + 1):
            return Reading(group, "read") if position.is_purged else lost
        jump = self._passes.get((group, log.topic, log.partition, offset))
        if not jump:  # it may have begun after the record, unless it is a share group that acknowledged it
            return Reading(group, "read", is_certain=not position.count_unread(offset, offset + 1))
        skip = commit_skip(jump, deletion)
        if not skip:
            return Reading(group, "read", jump.at_ms)
        if skip.cause_at_ms is not None and is_deleted:
            return lost
        # A consumer that was overtaken may have gone on from the log start, and so have read it.
        return Reading(group, "skipped", jump.at_ms, is_certain=jump.had_no_members)

    def _deletion(self, log: Partition) -> Event | None:
        return self._deletions.get((log.topic, log.partition, log.log_start_offset))

    @cached_property
    def _deletions(self) -> dict[tuple[str | None, int | None, int], Event]:
        """By the offset at which each ends. Of several replicas that have logged one, the first counts."""
        events = (e for e in self._history().events if e.kind in ("segment-deleted", "records-deleted"))
        best_last = sorted(events, key=lambda event: (event.source != "broker-log", -event.at_ms))
        return {(e.topic, e.partition, e.offsets.stop): e for e in best_last if e.offsets}

    @cached_property
    def _passes(self) -> dict[tuple[str, str, int, int], CommitJump]:
        """A group that went back has passed a record twice. A pass that may have been a read counts most."""
        found: defaultdict[tuple[str, str, int, int], list[CommitJump]] = defaultdict(list)
        logs = (best for (topic, _), best in self._cluster.best_replicas.items() if topic == OFFSETS_TOPIC)
        for _, log in logs:
            for jump in read_every_jump(log.evidence, self._offsets):
                offsets = self._offsets.get((jump.topic, jump.partition), ())
                first, end = bisect_left(offsets, jump.from_offset), bisect_left(offsets, jump.to_offset)
                for offset in offsets[first:end]:
                    found[jump.group, jump.topic, jump.partition, offset].append(jump)
        return {name: min(jumps, key=lambda j: (j.had_no_members, j.at_ms)) for name, jumps in found.items()}
