"""When retention takes the first offset that a group has not read."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import Cluster, Replica
from logparse.features.predict.estimates import EstimatedDeletion, Growth, grow, next_deletion
from logparse.features.predict.forecast import (
    Deletion,
    RemoteDeletion,
    WithWrites,
    cleaning_caveat,
    deletions_of,
)
from logparse.findings.model import Finding
from logparse.logdir.evidence import NotAvailable
from logparse.rules.timetable import timetables_of


class LossDates(NamedTuple):
    """The fields of the same names in a `Position`."""

    deletion: Deletion | None = None
    remote_deletion: RemoteDeletion | None = None
    remote_gap: str | None = None
    estimated_loss_at_ms: int | None = None
    remote_loss_at_ms: int | None = None
    latest_loss_at_ms: int | None = None
    with_writes: WithWrites = "same"


class _Future(NamedTuple):
    deletions: Sequence[Deletion]
    """The local deletions that raise the log start offset."""
    growth: Growth | None
    remote: list[RemoteDeletion] | NotAvailable
    remote_bounds: Sequence[Deletion]
    """If the remote segments were not seen: when the offsets that are still local are lost."""


def _first_to_take(deletions: Sequence[Deletion], offset: int) -> Deletion | None:
    return next((deletion for deletion in deletions if deletion.segment.end_offset > offset), None)


class LossCalendar:
    """Dates the losses in one cluster. It makes the schedule of each partition only once."""

    def __init__(self, cluster: Cluster, inspection: Inspection, findings: list[Finding]) -> None:
        self._cluster, self._now_ms, self._findings = cluster, inspection.now_ms, findings
        self._timetables = timetables_of(cluster.brokers, inspection.clock)
        self._futures: dict[str, _Future] = {}

    def dates(self, held: Replica | None, offset: int | None) -> LossDates:
        """For a consumer whose next offset is `offset`. With `None`, it starts at the log start offset."""
        if not held:
            return LossDates()
        partition = held.partition
        if partition.path not in self._futures:
            self._futures[partition.path] = self._future(held)
        future, unread = self._futures[partition.path], max(offset or 0, partition.log_start_offset)
        dates = _local_dates(future, unread)
        if isinstance(future.remote, NotAvailable):
            dates = _without_remote_segments(dates, partition, future, unread, future.remote.reason)
        elif first := next((d for d in future.remote if d.log_start_offset_after > unread), None):
            dates = _with_remote_deletion(dates, partition, first, unread)
        is_limited = partition.config.deletes or partition.config.is_tiered
        if is_limited and partition.config.number("retention.bytes") >= 0:
            return dates._replace(with_writes="sooner")
        return dates

    def _future(self, held: Replica) -> _Future:
        (broker, partition), now_ms = held, self._now_ms
        future = _Future([], None, [], [])
        if not partition.config.uploads:  # if it does, its local deletions lose nothing
            timetable = self._timetables[partition.log_dir]
            plan = timetable.schedule(partition)
            future = _Future(
                deletions_of(partition, plan, timetable), grow(broker, partition, plan, now_ms), [], []
            )
            self._findings += cleaning_caveat(broker, partition, future.deletions, now_ms)
        if not partition.config.may_have_remote_data:
            return future
        from logparse.features.predict.remote import remote_deletions_of
        from logparse.rules.tiering import schedule_from_local_segments

        remote = remote_deletions_of(self._cluster, held, now_ms)
        if isinstance(remote, NotAvailable) and partition.config.uploads:
            bounds = deletions_of(partition, schedule_from_local_segments(partition, now_ms))
            return future._replace(remote=remote, remote_bounds=bounds)
        return future._replace(remote=remote)


def _local_dates(future: _Future, unread: int) -> LossDates:
    deletion = _first_to_take(future.deletions, unread)
    estimates = future.growth.size_deletions if future.growth else ()
    first = next_deletion(deletion, islice((d for d in estimates if d.segment.end_offset > unread), 1))
    return LossDates(
        deletion=deletion,
        estimated_loss_at_ms=first.at_ms if isinstance(first, EstimatedDeletion) else None,
        with_writes=deletion.with_writes if deletion else "same",
    )


def _with_remote_deletion(
    local: LossDates, partition: Partition, first: RemoteDeletion, unread: int
) -> LossDates:
    if first.base_offset > unread and partition.is_remote(unread):
        # The log start offset on disk trails the broker's.
        reason = f"offset {unread} is in no remote segment, so it may just have been deleted"
        return LossDates(remote_gap=reason, latest_loss_at_ms=first.due_at_ms)
    dates = local._replace(remote_loss_at_ms=first.due_at_ms)
    if local.deletion and local.deletion.due_at_ms <= first.due_at_ms:
        return dates
    if local.estimated_loss_at_ms and local.estimated_loss_at_ms >= first.due_at_ms:
        dates = dates._replace(estimated_loss_at_ms=None)
    return dates._replace(deletion=None, remote_deletion=first, with_writes=first.with_writes)


def _without_remote_segments(
    local: LossDates, partition: Partition, future: _Future, unread: int, reason: str
) -> LossDates:
    bound = _first_to_take(future.remote_bounds, unread)
    if unread < partition.live_segments[0].base_offset:  # remote segments go first, and their age is unknown
        latest = local.deletion or bound
        return LossDates(remote_gap=reason, latest_loss_at_ms=latest.due_at_ms if latest else None)
    return local._replace(remote_gap=reason, remote_loss_at_ms=bound.due_at_ms if bound else None)
