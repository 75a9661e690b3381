"""Finds the aborted transactions that a .txnindex does not list. A broker goes by that file alone."""

from collections.abc import Iterator
from contextlib import suppress

from logparse.broker.model import Broker, Partition
from logparse.cluster.model import Replica
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.logdir.names import sibling
from logparse.logdir.segment_files import walk_log
from logparse.records.logs import alone
from logparse.records.model import Cause
from logparse.records.traces import Traces
from logparse.records.transactions import Share, Transactions
from logparse.segment.batch import Batch
from logparse.segment.job import Job, Layout
from logparse.segment.pipeline import run_pipeline
from logparse.segment.record_filter import RecordFilter
from logparse.units import counted

_ABORT_KEY, _ANY_CODEC = bytes(4), 0x07  # a marker is never compressed
_ABORT_MARKERS = Job(Layout.HAND_BACK, wanted=RecordFilter(key=_ABORT_KEY), skipped_attributes=_ANY_CODEC)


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
    """The native reader does this, so that Python follows the transactions only of a log that is suspect."""
    with suppress(OSError), walk_log(partition.evidence.folder, segment) as walk:
        batches = (item for item in run_pipeline(walk, _ABORT_MARKERS) if isinstance(item, Batch))
        return {batch.base_offset for batch in batches if batch.is_control}
    return set()


def _iter_aborts(broker: Broker, partition: Partition) -> Iterator[tuple[Segment, set[int]]]:
    """Each segment with its abort markers. One whose transaction has no records left needs no entry."""
    aborted: list[Share] = []

    def note(shares: list[Share], cause: Cause, _reason: str | None) -> None:
        aborted.extend(shares if cause == "aborted" else ())

    transactions = Transactions(alone(Replica(broker, partition)), note)
    for segment in partition.live_segments:
        totals, markers = segment.totals, set()
        if not totals or not (totals.transactions_ended or totals.transactions_open):
            continue
        for _, batch in required(partition.evidence.batches([], partition.log_start_offset, [segment])):
            if batch.is_transactional and batch.num_records:
                share = Share(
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
