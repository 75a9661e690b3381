"""What the producer snapshots of the copies know, and their batches do not."""

from bisect import bisect_left
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from logparse.errors import FormatError, LimitError
from logparse.logdir import names
from logparse.records.lineage import SharedHistory
from logparse.records.model import Log, LogCopy
from logparse.records.scanning import Hole
from logparse.segment.producers import Producer, read_producers


class Snapshot(NamedTuple):
    """A sound file with the producers' state before an offset."""

    name: str
    data: bytes
    in_transaction: dict[int, Producer]
    """By id, the producers that had a transaction open."""


def find_snapshot(log: Log, offset: int) -> Snapshot | None:
    """From any copy of the same lineage."""
    copies = (copy for copy in log.copies if SharedHistory(log.best, copy).shared_end >= offset)
    return next(filter(None, (_read(copy, offset) for copy in copies)), None)


class LaterSnapshots:
    """Those of the best copy, which can show that a hole did not end a transaction. Ask in offset order."""

    def __init__(self, log: Log) -> None:
        self._best = log.best
        self._current: tuple[int, Snapshot | None] = -1, None

    def show_open_after(self, hole: Hole, producer_id: int, last_offset: int) -> bool:
        """Only damaged bytes count. At a plain gap, a broker may have rebuilt them without the marker."""
        snapshot = self._first_from(hole.end_offset) if hole.position is not None else None
        producer = snapshot.in_transaction.get(producer_id) if snapshot else None
        return producer is not None and producer.current_txn_first_offset <= last_offset

    def _first_from(self, offset: int) -> Snapshot | None:
        if self._current[0] < offset:
            later = self._offsets[bisect_left(self._offsets, offset) :]
            sound = ((at, snapshot) for at in later if (snapshot := _read(self._best, at)))
            self._current = next(sound, (max([offset, *later]), None))
        return self._current[1]

    @cached_property
    def _offsets(self) -> list[int]:
        with suppress(OSError):  # the inspection has reported it
            listed = self._best.partition.evidence.folder.listing().files
            files = filter(None, map(names.parse_file_name, listed))
            return sorted(file.base_offset for file in files if file.kind == "snapshot" and not file.state)
        return []


def _read(copy: LogCopy, offset: int) -> Snapshot | None:
    folder, name = copy.partition.evidence.folder, f"{offset:020}.snapshot"
    with suppress(OSError, FormatError, LimitError), folder.open(name) as blob:
        producers = read_producers(blob, folder.limits)
        in_transaction = {each.producer_id: each for each in producers if each.current_txn_first_offset >= 0}
        return Snapshot(name, blob.read(0, blob.size), in_transaction)
    return None
