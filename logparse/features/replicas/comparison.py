"""Holds the copies of each partition against the one that leads, or would."""

from collections.abc import Iterator
from dataclasses import replace

from logparse.advice import actions
from logparse.advice.model import Advice
from logparse.broker.model import Partition
from logparse.cluster.model import Cluster, Replica
from logparse.cluster.ranking import rank, with_latest_first
from logparse.cluster.rejoining import iter_marks, lacks_epochs, predict_rejoining
from logparse.config.roles import is_repartition
from logparse.features.replicas.contents import compare
from logparse.features.replicas.dropped import measure_dropped
from logparse.features.replicas.lag import is_lagging
from logparse.features.replicas.model import STATUSES, ComparedCopy, Dropped, LogDirLoad, Replicas, ReplicaSet
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.logdir.names import HIGH_WATERMARKS
from logparse.records.absences import Absences
from logparse.units import SECOND, counted, format_instant

_SHUTDOWN_MS = 30 * SECOND
_HANDOVER_MS = 10 * SECOND


def compare_replicas(clusters: list[Cluster], *, compare_contents: bool) -> Replicas:
    sets = [
        _compare(cluster, replicas, compare_contents)
        for cluster in clusters
        for replicas in cluster.comparable_copies.values()
        if any(replica.partition.is_selected for replica in replicas)
    ]
    sets.sort(key=_gravity)
    findings = [finding for replica_set in sets for finding in _iter_findings(replica_set)]
    return Replicas(sets, list(_iter_balance(clusters)), findings)


def _gravity(replica_set: ReplicaSet) -> tuple[object, ...]:
    lost = sum(copy.would_lose for copy in replica_set.copies)
    is_healthy = not (replica_set.is_offline or replica_set.is_under_replicated)
    is_diverged = replica_set.status == "diverged"
    return (
        not is_diverged,
        -lost,
        not replica_set.is_offline,
        is_healthy,
        STATUSES.index(replica_set.status),
        replica_set.topic,
        replica_set.partition,
    )


def _compare(cluster: Cluster, replicas: list[Replica], compare_contents: bool) -> ReplicaSet:
    copies = [replica.partition for replica in replicas]
    read = {copy.broker_id for copy in copies}
    unseen = [broker_id for broker_id in cluster.unseen_brokers(copies[0]) or [] if broker_id not in read]
    best = with_latest_first(rank(copies))[0]
    judged = [ComparedCopy(copy) if copy is best else _judge(copy, best, compare_contents) for copy in copies]
    judged = [
        replace(copy, is_lagging=True) if is_lagging(cluster, copy.partition, best) else copy
        for copy in judged
    ]
    judged = [
        replace(copy, was_in_flight=_was_in_flight(copy, replica), is_handing_over=_hands_over(copy, replica))
        if copy.dropped
        else copy
        for copy, replica in zip(judged, replicas, strict=True)
    ]
    if compare_contents:
        judged = [_with_losses(copy, copies) for copy in judged]
    return ReplicaSet(best, judged, unseen)


def _was_in_flight(copy: ComparedCopy, replica: Replica) -> bool:
    """A leader that shuts down hands over at once. Its last checkpoint shows what it had committed."""
    dropped, partition = copy.dropped, copy.partition
    if not dropped or dropped.from_ms is None or copy.restarts_at_offset is not None:
        return False
    log_dir = replica.broker.log_dir_of(partition)
    committed = log_dir.checkpointed(HIGH_WATERMARKS, partition.topic, partition.partition)
    if not log_dir.was_stopped_cleanly or committed != dropped.offsets.start:
        return False
    return abs(log_dir.checkpoints[HIGH_WATERMARKS].mtime_ms - dropped.from_ms) <= _SHUTDOWN_MS


def _hands_over(copy: ComparedCopy, replica: Replica) -> bool:
    """After an election, the old leader runs on with its last writes until it has fetched from the new."""
    dropped, partition = copy.dropped, copy.partition
    if not dropped or dropped.from_ms is None or copy.differs_at_offset != dropped.offsets.start:
        return False
    log_dir = replica.broker.log_dir_of(partition)
    committed = log_dir.checkpointed(HIGH_WATERMARKS, partition.topic, partition.partition)
    if committed is None or committed > dropped.offsets.start or partition.is_out_of_sync:
        return False
    is_recent = abs(log_dir.checkpoints[HIGH_WATERMARKS].mtime_ms - dropped.from_ms) <= _HANDOVER_MS
    return is_recent and (log_dir.is_locked or bool(log_dir.copying and log_dir.copying.was_running))


def _with_losses(copy: ComparedCopy, copies: list[Partition]) -> ComparedCopy:
    """A hole is a difference if another copy has records in it, unless that copy's cleaner is only behind."""
    losses = tuple(Absences(copy.partition).iter_losses())
    others = [other for other in copies if other is not copy.partition]
    cleaned_below = max((other.cleaned_below or 0 for other in others), default=0)
    differences = [
        loss.first_offset
        for loss in losses
        if loss.is_certain or loss.end_offset > cleaned_below
        if any(next(iter_marks(other, loss.first_offset, loss.end_offset), None) for other in others)
    ]
    if copy.differs_at_offset is not None:
        differences.append(copy.differs_at_offset)
    return replace(copy, losses=losses, differs_at_offset=min(differences, default=None))


def _judge(copy: Partition, best: Partition, compare_contents: bool) -> ComparedCopy:
    rejoining = predict_rejoining(copy, best)
    differs_at, uncompared = rejoining.diverges_at, range(0)
    if compare_contents or lacks_epochs(copy) or lacks_epochs(best):
        found, uncompared = compare(copy, best, min(rejoining.keeps_below, best.log_end_offset))
        differs_at = differs_at if found is None else found
    # A follower that is in sync has kept up, so the leader's log start passed it only after it was copied.
    has_kept_up = copy.assignment is not None and not copy.is_out_of_sync and rejoining.diverges_at is None
    restarts_at = None if has_kept_up else rejoining.restarts_at
    first_lost = rejoining.keeps_below if restarts_at is None else copy.log_start_offset
    dropped = measure_dropped(copy, first_lost) if first_lost < copy.log_end_offset else None
    return ComparedCopy(copy, dropped, restarts_at, differs_at, uncompared)


def _iter_findings(replica_set: ReplicaSet) -> Iterator[Finding]:
    best = replica_set.best
    for copy in replica_set.copies:
        partition, dropped = copy.partition, copy.dropped
        was_purged = copy.restarts_at_offset is not None and is_repartition(partition.topic)
        if dropped and not was_purged:
            output = f"{partition.name}-broker-{partition.broker_id}-from-{dropped.offsets.start}.jsonl"
            path = partition.evidence.input_path
            broker_id = None if path == partition.path else partition.broker_id
            save = actions.SaveRecords(
                path, partition.topic, partition.partition, dropped.offsets.start, output, broker_id
            )
            message = _describe_loss(replica_set, copy, dropped)
            severity: Severity = "info" if copy.was_in_flight or copy.is_handing_over else "warning"
            yield Finding(Code.REJOIN_TRUNCATES, severity, message, partition.path, remedy=Advice(save))
        differs_at = copy.differs_at_offset
        yield from (loss.finding(f" from {partition.name} on {_owner(partition)}") for loss in copy.losses)
        is_told = any(differs_at == loss.first_offset for each in replica_set.copies for loss in each.losses)
        if differs_at is not None and not is_told and (not dropped or differs_at < dropped.offsets.start):
            message = (
                f"From offset {differs_at}, this copy of {partition.name} differs from the one on"
                f" {_owner(best)}, although their leader epochs do not show it."
            )
            yield Finding(Code.REPLICAS_DIFFER, "warning", message, partition.path)
        if copy.uncompared:
            message = (
                f"Offsets {copy.uncompared.start} to {copy.uncompared.stop - 1} of {partition.name} were not"
                f" compared with the copy on {_owner(best)}, because a capture holds too little about them."
            )
            yield Finding(Code.NOT_COMPARED, "warning", message, partition.path)


def _owner(partition: Partition) -> str:
    return partition.log_dir if partition.broker_id is None else f"broker {partition.broker_id}"


def _describe_loss(replica_set: ReplicaSet, copy: ComparedCopy, dropped: Dropped) -> str:
    name, best = copy.partition.name, replica_set.best
    amount = (
        counted(copy.would_lose, "offset") if dropped.records is None else counted(dropped.records, "record")
    )
    if dropped.from_ms is not None and dropped.to_ms is not None:
        first, last = format_instant(dropped.from_ms), format_instant(dropped.to_ms)
        amount += f" dated {last}" if first == last else f" dated from {first} to {last}"
    text = (
        f"When {_owner(copy.partition)} rejoins, it drops offsets {dropped.offsets.start} to"
        f" {dropped.offsets.stop - 1} of {name} ({amount})."
    )
    if copy.restarts_at_offset is not None:
        return f"{text} The log on {_owner(best)} starts later, at {copy.restarts_at_offset}."
    text += f" The log on {_owner(best)} does not have these records."
    if copy.was_in_flight:
        text += " They came as the broker shut down, and only a producer with acks=1 takes them for written."
    if copy.is_handing_over:
        text += " They came as the leader changed, and only a producer with acks=1 takes them for written."
    elif copy.would_lose_committed:
        text += f" Consumers may already have read {copy.would_lose_committed:,} of these offsets."
    if best.role != "leader":
        text += " This assumes that the leader, which is not known or was not read, has that log."
    return text


def _iter_balance(clusters: list[Cluster]) -> Iterator[LogDirLoad]:
    for broker in (broker for cluster in clusters for broker in cluster.brokers):
        for log_dir in broker.log_dirs:
            held = [
                p for p in broker.partitions if p.log_dir == log_dir.path and p.is_selected and p.is_retained
            ]
            held = [partition for partition in held if partition.is_current]
            leaders = sum(partition.role == "leader" for partition in held)
            yield LogDirLoad(broker.id, log_dir.path, len(held), leaders, sum(p.size_bytes for p in held))
