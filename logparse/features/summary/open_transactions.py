"""Looks for open transactions in the part of an active segment that an inspection does not read.

Nothing cheap settles that. A producer snapshot is written only at a roll or a stop, and a transaction hangs
because its coordinator's log has no more of it. So segments are read where there is a sign, or time to spare.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.features.groups.positions import PositionsByPartition
from logparse.logdir.evidence import if_available
from logparse.logdir.names import TRANSACTIONS_TOPIC
from logparse.records.traces import Traces
from logparse.units import counted

_MOST_BYTES_WITHOUT_A_SIGN = 64 << 20
_MOST_BATCHES_TO_A_MARKER = 1000


def _unread_bytes(copy: Partition) -> int:
    totals = copy.live_segments[-1].totals
    return totals.start if totals else 0


def _may_have_transactions(cluster: Cluster, copy: Partition) -> bool:
    if not copy.is_selected or not _unread_bytes(copy):
        return False
    return not cluster.metadata or TRANSACTIONS_TOPIC in cluster.metadata.topic_ids


def _beyond_the_allowance(cluster: Cluster) -> list[Partition]:
    """The shortest are read. Those in a bucket never are."""
    copies = (copy for _, copy in cluster.best_replicas.values() if _may_have_transactions(cluster, copy))
    in_turn = sorted(copies, key=_unread_bytes)
    sums = accumulate(map(_unread_bytes, in_turn))
    return [
        copy
        for copy, size_bytes in zip(in_turn, sums, strict=True)
        if size_bytes > _MOST_BYTES_WITHOUT_A_SIGN or not copy.evidence.is_local
    ]


def _seems_open_at(copy: Partition, offset: int) -> bool:
    """Whether a transaction has a batch that begins here, and no marker soon after."""
    if not copy.live_segments[-1].base_offset <= offset < copy.log_end_offset:
        return False
    batches = (batch for _, batch in if_available(copy.evidence.batches([], offset)) or ())
    first = next(batches, None)
    if not first or first.base_offset != offset or not first.is_transactional or first.is_control:
        return False
    following = islice(batches, _MOST_BATCHES_TO_A_MARKER)
    return not any(batch.is_control and batch.producer_id == first.producer_id for batch in following)


def _has_a_sign(copy: Partition, readers: PositionsByPartition) -> bool:
    """A read_committed group stops at the last stable offset, and each abort notes that in the .txnindex."""
    stops = {each.committed_offset for each in readers[copy.cluster_id, copy.topic, copy.partition]}
    noted = Traces(copy).last_stable_offset(copy.live_segments[-1])
    return any(_seems_open_at(copy, offset) for offset in stops | {noted} if offset is not None)


class OpenTransactions:
    """Those of the copies that speak for one cluster."""

    def __init__(self, cluster: Cluster, readers: PositionsByPartition) -> None:
        self._cluster, self._readers = cluster, readers
        self._costly = {copy.path for copy in _beyond_the_allowance(cluster)}

    def added_to(self, copy: Partition) -> Partition:
        is_read = _may_have_transactions(self._cluster, copy) and (
            copy.path not in self._costly or _has_a_sign(copy, self._readers)
        )
        found = if_available(copy.evidence.all_open_transactions) if is_read else None
        return copy if found is None else replace(copy, open_transactions=tuple(found))


def describe_unsearched(clusters: Sequence[Cluster]) -> Iterator[str]:
    if count := sum(len(_beyond_the_allowance(cluster)) for cluster in clusters):
        yield f"Only --deep can rule out a hanging transaction in {counted(count, 'long active segment')}."
