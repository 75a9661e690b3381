"""Compares the predicted remote deletions with what the leaders record in __remote_log_metadata."""

from typing import NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import find_clusters
from logparse.features.predict.forecast import RemoteDeletion
from logparse.features.predict.remote import iter_tiered, remote_deletions_of
from logparse.features.watch.events import Outcome, Period, SegmentEvent, judge
from logparse.logdir.evidence import NotAvailable, if_available
from logparse.system_topics.remote_log import RemoteSegment

_SLACK_MS = 3000
"""A remote check waits for the end of the last one, and records its deletions through a producer."""


class _Log(NamedTuple):
    """The finished uploads of one partition."""

    partition: Partition
    is_running: bool
    segments: list[RemoteSegment]
    deletions: dict[int, RemoteDeletion]
    """By base offset."""


def window_of(deletion: RemoteDeletion) -> Period:
    """A segment that has yet to be uploaded has only an earliest date."""
    return Period(deletion.due_at_ms, deletion.latest_at_ms or deletion.due_at_ms)


class RemoteWatcher:
    def __init__(self) -> None:
        self._logs: dict[tuple[str | None, int], _Log] = {}  # by topic ID and partition
        self._overdue: set[RemoteSegment] = set()
        self.unseen_partitions = 0

    @property
    def deletions(self) -> list[RemoteDeletion]:
        """Soonest first."""
        found = (deletion for log in self._logs.values() for deletion in log.deletions.values())
        return sorted(found, key=lambda deletion: deletion.due_at_ms)

    def adopt(self, inspection: Inspection, observed: Period) -> list[SegmentEvent]:
        """Returns the deletions since the last inspection."""
        earlier, self._logs, self.unseen_partitions = self._logs, {}, 0
        is_tiered = any(partition.config.may_have_remote_data for partition in inspection.partitions)
        events: list[SegmentEvent] = []
        for cluster, held in iter_tiered(find_clusters(inspection) if is_tiered else []):
            broker, partition = held
            deletions = remote_deletions_of(cluster, held, inspection.now_ms)
            if isinstance(deletions, NotAvailable):
                self.unseen_partitions += 1
                continue
            remote = if_available(cluster.remote.segments_of(partition)) or ()
            finished = [segment for segment in remote if segment.state == "copy-finished"]
            key = partition.topic_id, partition.partition
            new = _Log(partition, broker.is_running, finished, {d.base_offset: d for d in deletions})
            self._logs[key] = new
            if old := earlier.get(key):
                _keep_first_windows(old, new, inspection.now_ms)
                left = set(finished)
                events += (self._deleted(old, new, s, observed) for s in old.segments if s not in left)
        return events

    def _deleted(self, old: _Log, new: _Log, segment: RemoteSegment, observed: Period) -> SegmentEvent:
        deletion = old.deletions.get(segment.base_offset)
        window = window_of(deletion) if deletion else None
        outcome: Outcome | None = judge(window, observed, _SLACK_MS) if window else "miss"
        if segment in self._overdue:
            self._overdue.remove(segment)
            outcome = None  # counted when its window passed
        elif outcome == "miss" and _has_other_cause(old.partition, new.partition, segment):
            outcome = "unforeseen"
        reason = deletion.reason if deletion else None
        return SegmentEvent("remote-deleted", new.partition, segment, observed, reason, window, outcome)

    def missed(self, observed: Period) -> list[SegmentEvent]:
        """Reports the segments that are still there after their window has passed."""
        events = []
        for partition, is_running, segments, deletions in self._logs.values():
            for segment in segments if is_running else ():
                deletion = deletions.get(segment.base_offset)
                if not deletion or segment in self._overdue:
                    continue
                window = window_of(deletion)
                if window.end_ms + _SLACK_MS >= observed.start_ms:
                    break  # the later ones are due no sooner
                self._overdue.add(segment)
                events.append(
                    SegmentEvent(
                        "remote-overdue", partition, segment, observed, deletion.reason, window, "miss"
                    )
                )
        return events


def _keep_first_windows(old: _Log, new: _Log, now_ms: int) -> None:
    """A segment that stays due is "due now" at every poll. It is judged by its first window."""
    for base_offset, deletion in new.deletions.items() if old.is_running else ():
        first = old.deletions.get(base_offset)
        if first and first.is_uploaded and deletion.due_at_ms == now_ms >= first.due_at_ms:
            new.deletions[base_offset] = first


def _has_other_cause(old: Partition, new: Partition, segment: RemoteSegment) -> bool:
    """A write, a new setting or DeleteRecords. Retention itself raises the log start only to a boundary."""
    has_changed = (old.log_end_offset, dict(old.config)) != (new.log_end_offset, dict(new.config))
    return has_changed or new.log_start_offset > segment.end_offset
