"""Which transactions a partition has open."""

from collections.abc import Collection
from typing import NamedTuple

from logparse.errors import FormatError
from logparse.findings.model import Finding
from logparse.logdir.cursor import Cursor
from logparse.logdir.folder import Folder
from logparse.logdir.model import PartitionDir, Segment
from logparse.logdir.segment_files import walk_log
from logparse.segment.batch import NO_END
from logparse.segment.producers import EMPTY_SNAPSHOT_BYTES, Producer, read_producers
from logparse.segment.scan import OpenTransaction, Totals, scan


class TransactionExtent(NamedTuple):
    records: int
    last_offset: int
    last_segment: Segment


def last_producers(partition: PartitionDir) -> tuple[int, list[Producer]]:
    """The offset of the newest producer snapshot and its entries. Judging snapshots is left to `verify`."""
    live = partition.live_segments
    if not partition.last_snapshot or not live or int(partition.last_snapshot[:20]) > live[-1].end_offset:
        return 0, []
    try:
        with partition.folder.open(partition.last_snapshot) as blob:
            producers = (
                read_producers(blob, partition.folder.limits) if blob.size > EMPTY_SNAPSHOT_BYTES else []
            )
    except (OSError, FormatError):
        return 0, []
    return int(partition.last_snapshot[:20]), producers


def find_open_transactions(partition: PartitionDir, *, thorough: bool = False) -> tuple[OpenTransaction, ...]:
    """The transactions without a marker, from the newest producer snapshot and the batches that were scanned.

    Without `thorough`, this misses one that began after the snapshot and before a long segment's tail.
    """
    snapshot_offset, producers = last_producers(partition)
    still_open = {
        producer.producer_id: OpenTransaction(
            producer.producer_id, producer.epoch, producer.current_txn_first_offset, producer.timestamp
        )
        for producer in producers
        if producer.current_txn_first_offset >= 0
    }
    inherited = set(still_open)
    live = partition.live_segments
    for segment in (live[at] for at, end in enumerate(live.column("end_offset")) if end > snapshot_offset):
        if not segment.size_bytes:
            continue
        scans = [segment.totals] if segment.totals else []
        is_whole = bool(scans) and scans[0].start == 0
        if thorough and not is_whole:
            scans = _scan_for_markers(partition.folder, segment, None, scans)
        elif inherited and not (is_whole or (scans and inherited <= scans[0].transactions_ended)):
            scans = _scan_for_markers(partition.folder, segment, inherited, scans)
        if not scans and not inherited:
            still_open.clear()  # their markers may be in this segment, which there was no need to read
        for totals in scans:
            inherited -= totals.transactions_ended
            for producer_id in totals.transactions_ended:
                still_open.pop(producer_id, None)
            still_open = totals.transactions_open | still_open
    return tuple(sorted(still_open.values(), key=lambda transaction: transaction.first_offset))


def _scan_for_markers(
    folder: Folder, segment: Segment, producers: set[int] | None, tail: list[Totals]
) -> list[Totals]:
    """A transaction that spans a roll nearly always ends just after it, so the start is scanned first."""
    try:
        if known := folder.source.known_totals(f"{folder.path}/{segment.file}"):
            return [known]
        if producers:
            with walk_log(folder, segment, trust_padding=True) as walk:
                walk.blob.size = min(walk.blob.size, 1 << 20)
                head = scan(walk)
            if producers <= head.transactions_ended:
                head.transactions_open.clear()  # their markers would lie in the part that was not read
                return [head, *tail]
        with walk_log(folder, segment, trust_padding=True) as walk:
            return [scan(walk)]
    except OSError:
        return tail


def find_extents(
    partition: PartitionDir, transactions: Collection[OpenTransaction]
) -> dict[OpenTransaction, TransactionExtent | str]:
    """What each producer has written in its open transaction, or why that is unknown, in one pass."""
    by_producer = {transaction.producer_id: transaction for transaction in transactions}
    # The newest snapshot says where each producer last wrote, so nothing in between has to be read.
    snapshot_offset, producers = last_producers(partition)
    ends = {producer.producer_id: producer.last_offset + 1 for producer in producers}
    start = min(transaction.first_offset for transaction in transactions)
    end = min(max(ends.get(producer_id, snapshot_offset) for producer_id in by_producer), snapshot_offset)
    damage: list[Finding] = []
    found: dict[OpenTransaction, TransactionExtent | str] = {}
    for offsets in (start, end), (max(start, snapshot_offset), NO_END):
        for segment, batch in Cursor(partition.folder, damage, *offsets).batches(partition.loaded_segments):
            transaction = by_producer.get(batch.producer_id)
            known = found.get(transaction) if transaction else None
            if not transaction or batch.last_offset < transaction.first_offset or isinstance(known, str):
                continue
            extent = TransactionExtent(
                batch.num_records + (known.records if known else 0), batch.last_offset, segment
            )
            found[transaction] = (
                "the transaction has ended since the inspection" if batch.is_control else extent
            )
    if any(finding.severity == "error" for finding in damage):
        found = {transaction: known for transaction, known in found.items() if isinstance(known, str)}
    return dict.fromkeys(transactions, "the records of the transaction cannot all be read") | found
