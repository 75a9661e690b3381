"""What the first remote check after a start deletes from remote storage."""

from collections.abc import Iterator, Sequence

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import find_clusters
from logparse.features.predict.forecast import RemoteDeletion, RemoteGap
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import NotAvailable
from logparse.logdir.names import LEADER_EPOCHS
from logparse.units import counted, format_size


def find_remote_losses(inspection: Inspection) -> Iterator[Finding]:
    if not any(partition.config.is_tiered for partition in inspection.partitions):
        return
    from logparse.features.predict.remote import describe_gaps, iter_tiered, remote_deletions_of

    now_ms, tiered, gaps = inspection.now_ms, list(iter_tiered(find_clusters(inspection))), []
    for cluster, held in tiered:
        deletions = remote_deletions_of(cluster, held, now_ms)
        if isinstance(deletions, NotAvailable):
            gaps.append(RemoteGap(held.partition, deletions.reason))
            continue
        due = [deletion for deletion in deletions if deletion.due_at_ms == now_ms and deletion.is_uploaded]
        # On a running broker, what is due is routine, and has nothing to do with a start.
        if due and not held.broker.is_running and (lost := _lost_offsets(held.partition, due)):
            yield _describe(held.partition, due, lost)
    yield from describe_gaps(gaps, len(tiered))


def _lost_offsets(partition: Partition, due: Sequence[RemoteDeletion]) -> range:
    """Without a checkpoint of the log start offset, the oldest remote segment shows where the log starts."""
    start = partition.log_start_offset if partition.is_start_known else due[0].base_offset
    return range(start, due[-1].log_start_offset_after)


def _describe(partition: Partition, due: Sequence[RemoteDeletion], lost: range) -> Finding:
    reasons = dict.fromkeys(deletion.reason for deletion in due)
    cause = f"of {' and '.join(reasons)}"
    if "leader-epochs" in reasons:
        cause = f"{LEADER_EPOCHS} lacks their epochs"
    message = (
        f"as soon as this broker leads the partition, it deletes {counted(len(due), 'remote segment')}"
        f" ({format_size(sum(deletion.size_bytes for deletion in due))}) because {cause}. Offsets"
        f" {lost[0]} to {lost[-1]} are then lost"
    )
    return Finding(Code.START_DELETES_REMOTE, "warning", message, partition.path)
