"""What retention will delete from remote storage. For a tiered topic, that is the real loss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster, Replica
from logparse.features.predict.forecast import Forecast, RemoteDeletion, RemoteGap
from logparse.findings.codes import Code
from logparse.findings.model import Finding, worst_first
from logparse.logdir.epochs import NO_EPOCHS
from logparse.logdir.evidence import NotAvailable
from logparse.logdir.names import LEADER_EPOCHS
from logparse.rules.tiering import Uploads, find_uploads, may_delay_uploads_unseen, schedule_remote
from logparse.units import counted, format_duration, format_size


def remote_deletions_of(cluster: Cluster, held: Replica, now_ms: int) -> list[RemoteDeletion] | NotAvailable:
    """`held` is the copy that speaks for the leader."""
    broker, partition = held
    remote = cluster.remote.segments_of(partition)
    if isinstance(remote, NotAvailable):
        return remote
    as_leader = partition
    if not partition.leader_epochs:
        if remote and (partition.role == "follower" or not broker.log_dir_of(partition).was_stopped_cleanly):
            return NotAvailable(f"{LEADER_EPOCHS} is missing or empty, so a start may delete remote segments")
        # A clean start rebuilds no epochs. The log then knows only the one in which the broker is elected.
        newest = max((segment.epochs[-1][0] for segment in remote), default=-1)
        as_leader = replace(
            partition, leader_epochs=NO_EPOCHS.with_epoch(newest + 1, partition.log_end_offset)
        )
    plan = schedule_remote(as_leader, remote, now_ms)
    return [
        RemoteDeletion(
            partition=partition,
            base_offset=verdict.segment.base_offset,
            end_offset=verdict.segment.end_offset,
            size_bytes=verdict.segment.size_bytes,
            max_timestamp_ms=verdict.segment.max_timestamp_ms,
            reason=verdict.reason,
            due_at_ms=verdict.due_at_ms,
            latest_at_ms=verdict.latest_at_ms,
            log_start_offset_after=verdict.log_start_offset_after,
            log_size_bytes=plan.size_bytes,
        )
        for verdict in plan.taken
    ]


def uploads_of(cluster: Cluster, held: Replica, now_ms: int) -> Uploads | None:
    """None if the remote segments were not seen."""
    remote = cluster.remote.segments_of(held.partition)
    return None if isinstance(remote, NotAvailable) else find_uploads(*held, remote, now_ms)


def uploads_by_path(clusters: Sequence[Cluster], now_ms: int) -> dict[str, Uploads]:
    """For each copy of each tiered partition whose remote segments were seen."""
    found = {}
    for cluster, best in iter_tiered(clusters):
        for held in cluster.copies_of(best.partition):
            if uploads := uploads_of(cluster, held, now_ms):
                found[held.partition.path] = uploads
    return found


def iter_tiered(clusters: Sequence[Cluster]) -> Iterator[tuple[Cluster, Replica]]:
    """Each tiered partition that was asked for, once, as the copy that speaks for its leader."""
    for cluster in clusters:
        for name, held in cluster.best_replicas.items():
            is_asked_for = any(
                c.partition.is_selected and not c.partition.focus for c in cluster.copies[name]
            )
            if is_asked_for and held.partition.config.may_have_remote_data:
                yield cluster, held


def add_remote(forecast: Forecast, clusters: Sequence[Cluster], now_ms: int) -> Forecast:
    deletions: list[RemoteDeletion] = []
    gaps, findings, total = [], [], 0
    for cluster, held in iter_tiered(clusters):
        total += 1
        found = remote_deletions_of(cluster, held, now_ms)
        if isinstance(found, NotAvailable):
            gaps.append(RemoteGap(held.partition, found.reason))
            continue
        deletions += found
        uploads = uploads_of(cluster, held, now_ms)
        if uploads and uploads.stalled_since_ms is not None:
            findings.append(_describe_stall(held.partition, uploads, now_ms - uploads.stalled_since_ms))
    deletions.sort(key=attrgetter("due_at_ms"))  # stable, so offset order holds within a partition
    return replace(
        forecast,
        remote_deletions=deletions,
        remote_gaps=gaps,
        tiered_partitions=total,
        findings=worst_first([*findings, *describe_gaps(gaps, total), *forecast.findings]),
    )


def describe_gaps(gaps: Sequence[RemoteGap], total: int) -> list[Finding]:
    """One finding for them all. `total` is the number of tiered partitions."""
    if not gaps:
        return []
    message = (
        f"Remote segments were seen for {total - len(gaps):,} of {counted(total, 'tiered partition')}, so"
        f" some remote deletions are unknown. For {gaps[0].partition.name}, {gaps[0].reason}."
    )
    return [Finding(Code.REMOTE_UNSEEN, "warning", message)]


def _describe_stall(partition: Partition, uploads: Uploads, duration_ms: int) -> Finding:
    waiting = [segment for segment in partition.live_segments if segment.end_offset > uploads.end_offset]
    message = (
        f"No upload has finished for {format_duration(duration_ms)}. The"
        f" {format_size(sum(segment.size_bytes for segment in waiting))} from offset {waiting[0].base_offset}"
        " on cannot leave the disk until they are uploaded."
    )
    if partition.open_transactions:
        message += (
            f" Uploads stop at the open transaction at offset {partition.open_transactions[0].first_offset}."
        )
    if may_delay_uploads_unseen(partition):
        message += " If the broker sets log.remote.copy.lag.ms, that is on purpose. Give --broker-config."
    return Finding(Code.UPLOAD_STALLED, "warning", message, partition.path)
