"""What the producer snapshots of the copies know, and their batches do not."""

from contextlib import suppress

from logparse.errors import FormatError, LimitError
from logparse.logdir import names
from logparse.records.lineage import SharedHistory
from logparse.records.model import Copy, HarmedTransaction, MergedLog
from logparse.segment.producers import Producer, read_producers


def snapshot_name(offset: int) -> str:
    return f"{offset:020}.snapshot"


def snapshot_at(merged: MergedLog, offset: int) -> bytes | None:
    """A sound snapshot of the producers' state before this offset, from any copy of the same lineage."""
    for copy in merged.log.copies:
        if (
            SharedHistory(merged.log.best, copy).shared_end >= offset
            and _producers_at(copy, offset) is not None
        ):
            with copy.partition.evidence.folder.open(snapshot_name(offset)) as blob:
                return blob.read(0, blob.size)
    return None


def find_continued(merged: MergedLog) -> list[HarmedTransaction]:
    """The transactions that were still open after the damage in which their marker was supposed to be.

    Only damaged bytes count. At a plain gap, a broker may have rebuilt its snapshots without the marker.
    """
    damaged = {gap.from_offset for gap in merged.gaps if gap.position is not None}
    doubtful = [t for t in merged.transactions if t.outcome == "unknown" and t.marker_offsets]
    doubtful = [t for t in doubtful if t.marker_offsets.start in damaged]
    best = merged.log.best
    continued: list[HarmedTransaction] = []
    for offset in _snapshot_offsets(best) if doubtful else ():
        earlier = [t for t in doubtful if t.marker_offsets.stop <= offset]
        producers = _producers_at(best, offset) if earlier else None
        if producers is not None:
            began = {producer.producer_id: producer.current_txn_first_offset for producer in producers}
            continued += (t for t in earlier if 0 <= began.get(t.producer_id, -1) <= t.last_offset)
            doubtful = [t for t in doubtful if t.marker_offsets.stop > offset]
    return continued


def _snapshot_offsets(copy: Copy) -> list[int]:
    with suppress(OSError):  # the inspection has reported it
        files = filter(None, map(names.parse_file_name, copy.partition.evidence.folder.listing().files))
        return sorted(file.base_offset for file in files if file.kind == "snapshot" and not file.state)
    return []


def _producers_at(copy: Copy, offset: int) -> list[Producer] | None:
    folder = copy.partition.evidence.folder
    with suppress(OSError, FormatError, LimitError), folder.open(snapshot_name(offset)) as blob:
        return read_producers(blob, folder.limits)
    return None
