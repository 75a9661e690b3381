"""Which transactions a partition has open."""

from logparse.errors import FormatError
from logparse.logdir.folder import Folder
from logparse.logdir.model import PartitionDir, Segment
from logparse.logdir.segment_files import walk_log
from logparse.segment.producers import EMPTY_SNAPSHOT_BYTES, Producer, read_producers
from logparse.segment.scan import OpenTransaction, Totals, scan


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
