"""Finds a marker that the cleaner of one copy has removed, while another copy still has its transaction.

A cleaner keeps a marker for as long as its own log has any batch of the transaction, even an empty one
(CleanedTransactionMetadata). So only a log that is put together from several copies can lack one.
"""

from typing import NamedTuple

from logparse.logdir.evidence import if_available
from logparse.records.lineage import SharedHistory
from logparse.records.model import Log, LogCopy
from logparse.records.scanning import Hole, Scanner
from logparse.records.stretches import folder_of, iter_batches
from logparse.system_topics.transactions import marker_of


class MarkerPlace(NamedTuple):
    offset: int
    """The marker is not below this."""
    kind: str | None = None
    """`COMMIT` or `ABORT`, if it was found at that very offset."""


def find_marker(log: Log, number: int, producer_id: int, start: int) -> MarkerPlace:
    """Reads the copy of this number from `start` on, up to the producer's marker or the first hole."""
    copy = log.copies[number]
    limits = copy.partition.evidence.folder.limits
    reached = start
    for piece in Scanner(copy, number).scan(
        start, SharedHistory(log.best, copy).shared_end, may_begin_inside=True
    ):
        if isinstance(piece, Hole):
            break
        for batch in iter_batches(folder_of(log, piece), piece) if piece.has_transactions else ():
            if batch.is_control and batch.producer_id == producer_id:
                return MarkerPlace(batch.base_offset, marker_of(batch, limits))
        reached = piece.last_offset + 1
    return MarkerPlace(reached)


def has_batch_at(copy: LogCopy, offset: int) -> bool:
    batch = if_available(copy.partition.evidence.batch_at(offset))
    return batch is not None and batch.base_offset <= offset
