"""Finds the aborted transactions that a .txnindex does not list. A broker goes by that file alone."""

from collections.abc import Iterator

from logparse.broker.model import Broker, Partition
from logparse.cluster.model import Replica
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.cursor import Cursor
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.logdir.names import sibling
from logparse.loops.columns import have_bits
from logparse.records.logs import alone
from logparse.records.model import Cause
from logparse.records.traces import Traces
from logparse.records.transactions import TransactionPart, Transactions
from logparse.segment.batch import CONTROL
from logparse.segment.blocks import Block
from logparse.segment.pipeline import Pipeline
from logparse.segment.runs import Run
from logparse.units import counted

_ABORT_KEY, _ANY_CODEC = bytes(4), 0x07  # a marker is never compressed
_ABORT_KEY = bytes(4)  # version 0, type 0


def check_aborts(broker: Broker, partition: Partition, present: set[str]) -> Iterator[Finding]:
    """A start rebuilds this file only with a missing .index, or for the active segment after a crash."""
    was_stopped_cleanly = broker.log_dir_of(partition).was_stopped_cleanly
    suspects = {
        segment.file
        for segment in partition.live_segments
        if segment.totals and segment.totals.transactions_ended
        if (segment.state == "closed" or was_stopped_cleanly)
        if _unlisted(partition, segment, _find_abort_markers(partition, segment))
    }
    for segment, markers in _iter_aborts(broker, partition) if suspects else ():
        unlisted = sorted(_unlisted(partition, segment, markers)) if segment.file in suspects else []
        if unlisted and not Traces(partition).was_replaced(segment):
            file = sibling(segment.file, "txnindex")
            message = (
                f"This index {'lacks' if file in present else 'is missing, and should list'}"
                f" {counted(len(unlisted), 'aborted transaction')}, of which the first ends at offset"
                f" {unlisted[0]}. The broker takes their records for committed."
            )
            yield Finding(Code.UNINDEXED_ABORT, "error", message, f"{partition.path}/{file}")


def _find_abort_markers(partition: Partition, segment: Segment) -> set[int]:
    """This is quick, so the transactions have to be followed only in a log that is suspect."""

    def markers_of(run: Run) -> Run:
        return run.only(have_bits(run.batches.attributes, CONTROL, CONTROL))

    def aborts_of(block: Block) -> list[int]:
        return block.only(block.keys.equal(_ABORT_KEY)).records.offsets.tolist()

    cursor = Cursor(partition.evidence.folder, [])
    return set(cursor.read(segment, lambda walk: Pipeline(walk, aborts_of, markers_of).results()))


def _iter_aborts(broker: Broker, partition: Partition) -> Iterator[tuple[Segment, set[int]]]:
    """Each segment with its abort markers. One whose transaction has no records left needs no entry."""
    aborted: list[TransactionPart] = []

    def note(shares: list[TransactionPart], cause: Cause, _reason: str | None) -> None:
        aborted.extend(shares if cause == "aborted" else ())

    transactions = Transactions(alone(Replica(broker, partition)), note)
    for segment in partition.live_segments:
        totals, markers = segment.totals, set()
        if not totals or not (totals.transactions_ended or totals.transactions_open):
            continue
        for _, batch in required(partition.evidence.batches([], partition.log_start_offset, [segment])):
            if batch.is_transactional and batch.num_records:
                share = TransactionPart(
                    0, batch.base_offset, batch.base_offset, batch.last_offset + 1, batch.num_records
                )
                transactions.take(batch, share, 0)
                if aborted:
                    markers.add(batch.base_offset)
                    aborted.clear()
        if markers:
            yield segment, markers


def _unlisted(partition: Partition, segment: Segment, markers: set[int]) -> set[int]:
    listed = Traces(partition).listed_aborts(segment)
    return set() if listed is None else markers - listed
