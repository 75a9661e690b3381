"""Whether an open transaction hangs, and so may be aborted.

Only the coordinator knows. It ends every transaction that it has as unfinished, at the latest when the
timeout passes (TransactionStateManager.timedOutTransactions). Record timestamps play no part in that.
"""

from functools import cached_property
from itertools import chain, islice
from typing import Literal, NamedTuple

from logparse.advice import actions, guards
from logparse.advice.model import Advice, Loss, Precondition
from logparse.broker.model import Broker, Partition
from logparse.broker.placement import why_maybe_unserved
from logparse.cluster.model import Cluster
from logparse.features.safety.guarding import same_topic
from logparse.logdir.evidence import NotAvailable, TransactionExtent, if_available
from logparse.logdir.names import HIGH_WATERMARKS, TRANSACTIONS_TOPIC
from logparse.segment.scan import OpenTransaction
from logparse.system_topics.transaction_state import CoordinatorEntry, read_coordinator_entries
from logparse.units import MINUTE, counted

_Opinion = Literal["will-end-it", "has-forgotten-it", "not-seen"]
_MOST_LATER_BATCHES = 1000


class _StatePartition(NamedTuple):
    entries: list[CoordinatorEntry]
    current_at_ms: int


class Coordinators:
    """The transaction coordinators of one cluster, as far as their partitions were read."""

    def __init__(self, cluster: Cluster, now_ms: int) -> None:
        self._cluster, self._now_ms = cluster, now_ms

    @cached_property
    def _partitions(self) -> list[_StatePartition]:
        found = []
        for (topic, _), (broker, partition) in self._cluster.best_replicas.items():
            if topic == TRANSACTIONS_TOPIC and _is_whole(broker, partition):
                entries = read_coordinator_entries(partition.evidence)
                if not isinstance(entries, NotAvailable):
                    found.append(_StatePartition(entries, broker.seen_running_at_ms(self._now_ms)))
        return found

    def _opinion(self, partition: Partition, transaction: OpenTransaction, since_ms: int) -> _Opinion:
        """Only state that is newer than `since_ms` can show that the transaction was forgotten."""
        for state in self._partitions:
            for entry in state.entries:
                if transaction.producer_id not in entry.producer_ids:
                    continue
                if (partition.topic, partition.partition) in entry.unfinished_in:
                    return "will-end-it"
                return "has-forgotten-it" if state.current_at_ms > since_ms else "not-seen"
        # The log does not name the transactional id, so its entry could be in any partition.
        total = self._cluster.metadata.partition_count(TRANSACTIONS_TOPIC) if self._cluster.metadata else 0
        current = sum(state.current_at_ms > since_ms for state in self._partitions)
        return "has-forgotten-it" if current >= total > 0 else "not-seen"

    def advise_abort(
        self, broker: Broker, partition: Partition, transaction: OpenTransaction
    ) -> Advice | None:
        """None unless the transaction may be hanging."""
        timeout_ms = partition.config.actual.number("transaction.max.timeout.ms")
        overdue_before_ms = broker.seen_running_at_ms(self._now_ms) - timeout_ms
        began_by_ms = _began_by_ms(partition, transaction, overdue_before_ms)
        if began_by_ms >= overdue_before_ms:
            return None
        opinion = self._opinion(partition, transaction, began_by_ms)
        if opinion == "will-end-it":
            return None

        check = actions.FindHangingTransactions(partition.topic, partition.partition)
        coordinator_doubt = producer_doubt = replica_doubt = None
        loss, last_ms = Loss("The records of the transaction are lost."), transaction.timestamp_ms
        if opinion == "not-seen":
            coordinator_doubt = (
                f"Its coordinator's partition of {TRANSACTIONS_TOPIC} was not seen, so the transaction may"
                " still be alive."
            )
        elif isinstance(extent := partition.evidence.transaction_extent(transaction), NotAvailable):
            producer_doubt = f"The producer's last write is unknown, because {extent.reason}."
        elif partition.mtimes_were_reset or extent.last_segment.mtime_ms >= overdue_before_ms:
            producer_doubt = "The file times do not show that the producer has stopped writing."
        else:
            loss, last_ms = _loss_of(transaction, extent), extent.last_segment.largest_timestamp_ms
        if partition.is_out_of_sync:
            replica_doubt = "This replica is out of sync, so the leader may already have the marker."
        where = partition.topic, partition.partition
        still_open = guards.SameTransaction(
            *where, transaction.producer_id, transaction.first_offset, last_ms
        )
        tests = same_topic(self._cluster, partition), still_open
        return Advice(
            actions.AbortTransaction(*where, transaction.first_offset, guards=tests),
            (
                Precondition("the coordinator will never end the transaction", coordinator_doubt, check),
                Precondition("the producer has stopped writing", producer_doubt, check),
                Precondition("this replica has every marker that the leader has", replica_doubt, check),
            ),
            loss,
        )


def _began_by_ms(partition: Partition, transaction: OpenTransaction, overdue_before_ms: int) -> int:
    """A segment's mtime says little while others write to it, so then a later batch dates the transaction.

    A marker has the broker's time. Other batches count only if the newest timestamp agrees with the mtime.
    Such a date can raise the alarm, but never allows an abort: that needs an old mtime too.
    """
    first = next((s for s in partition.live_segments if s.end_offset > transaction.first_offset), None)
    if partition.mtimes_were_reset or not first:
        return transaction.timestamp_ms
    if first.mtime_ms < overdue_before_ms or transaction.timestamp_ms >= overdue_before_ms:
        return first.mtime_ms
    keeps_time = abs(first.largest_timestamp_ms - first.mtime_ms) <= MINUTE
    found = if_available(partition.evidence.batches([], transaction.first_offset)) or ()
    later = [batch for _, batch in islice(found, _MOST_LATER_BATCHES)]
    markers = (batch for batch in later if batch.is_control)
    plain = (batch for batch in later if keeps_time and not batch.is_transactional)
    witness = next(chain(markers, plain), None)
    return witness.max_timestamp_ms if witness and witness.max_timestamp_ms > 0 else first.mtime_ms


def _is_whole(broker: Broker, state: Partition) -> bool:
    """A replica that lags, or a copy that lacks files, may miss the record that began the transaction."""
    if not state.assignment or state.is_out_of_sync or why_maybe_unserved(broker, state):
        return False
    watermark = broker.log_dir_of(state).checkpointed(HIGH_WATERMARKS, state.topic, state.partition) or 0
    return state.log_start_offset == 0 and state.log_end_offset >= watermark


def _loss_of(transaction: OpenTransaction, extent: TransactionExtent) -> Loss:
    """The offsets are one range only if no other producer wrote in between."""
    span = range(transaction.first_offset, extent.last_offset + 1)
    return Loss(
        f"It aborts the transaction of producer {transaction.producer_id}. Its"
        f" {counted(extent.records, 'record')} between offsets {span.start} and {extent.last_offset} will"
        " never reach a read_committed consumer, even if the producer committed the same transaction in"
        " other partitions. The cleaner then removes them for every other consumer too.",
        span if span.stop - span.start == extent.records else None,
    )
