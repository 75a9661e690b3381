"""Follows the transactions of a merged log to their markers, and notes what the holes do to them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from logparse.errors import FormatError
from logparse.logdir.names import sibling
from logparse.loops.columns import have_bits
from logparse.loops.frames import settle_inner_transactions
from logparse.records.lineage import SharedHistory
from logparse.records.model import Cause, HarmedTransaction, Log, Outcome
from logparse.records.removed_markers import MarkerPlace, find_marker, has_batch_at
from logparse.records.scanning import Hole
from logparse.records.snapshots import LaterSnapshots, find_snapshot
from logparse.segment.batch import CONTROL, Batch
from logparse.segment.blocks import Block, Flags
from logparse.segment.producers import AbortedTransaction, iter_aborted
from logparse.segment.runs import Run
from logparse.segment.splitting import Splitter
from logparse.system_topics.transactions import marker_of

_OUTCOMES: dict[str | None, Outcome] = {"COMMIT": "committed", "ABORT": "aborted"}
_LARGEST_MARKER_BYTES = 90
_NO_PRODUCER = -1


class TransactionPart(NamedTuple):
    """One batch of a transaction, and those of its offsets that are wanted."""

    stretch: int
    base_offset: int
    first_offset: int
    end_offset: int
    records: int


@dataclass
class _Open:
    producer_id: int
    producer_epoch: int
    first_offset: int
    last_offset: int
    records: int = 0
    is_partial: bool = False
    shares: list[TransactionPart] = field(default_factory=list)
    last_copy: int = 0
    holders: set[int] = field(default_factory=set)
    """The copies that are known to have a batch of it. Their cleaners have kept its marker."""
    marker: MarkerPlace | None = None
    """What `last_copy` shows of its marker, once that was asked."""


class _LastSeen(NamedTuple):
    offset: int
    epoch: int
    next_sequence: int

    def sequence_due_in(self, epoch: int) -> int:
        """Each epoch counts from 0, and since Kafka 4.0 each transaction may have its own."""
        return self.next_sequence if epoch == self.epoch else 0


class Transactions:
    """Give it the transactional batches and the holes in order. It calls `leave_out` once it knows."""

    def __init__(
        self, log: Log, leave_out: Callable[[list[TransactionPart], Cause, str | None], None]
    ) -> None:
        self.harmed: list[HarmedTransaction] = []
        self._log, self._leave_out = log, leave_out
        self._limits = log.best.partition.evidence.folder.limits
        self._splitter = Splitter(self._limits)
        self._open: dict[int, _Open] = {}
        self._without_marker: defaultdict[int, list[int]] = defaultdict(list)  # indexes into `harmed`
        self._last_seen: dict[int, _LastSeen] = {}
        self._last_loss: dict[int | None, int] = {}  # by producer, or under None if it may be anyone's
        self._snapshots = LaterSnapshots(log)

    def inherit(self, offset: int) -> None:
        """Follows those too that began before this offset, such as in remote storage."""
        snapshot = find_snapshot(self._log, offset)
        for producer_id, producer in snapshot.in_transaction.items() if snapshot else ():
            extent = producer.current_txn_first_offset, producer.last_offset
            self._open[producer_id] = _Open(producer_id, producer.epoch, *extent, holders={0})
            next_sequence = producer.last_sequence + 1
            self._last_seen[producer_id] = _LastSeen(producer.last_offset, producer.epoch, next_sequence)

    @property
    def still_open(self) -> list[tuple[int, int]]:
        """Each producer whose transaction has no marker yet, with its first offset."""
        return [(producer_id, found.first_offset) for producer_id, found in self._open.items()]

    @property
    def are_waiting(self) -> bool:
        return any(found.shares for found in self._open.values())

    @property
    def waiting_records(self) -> int:
        return sum(share.records for found in self._open.values() for share in found.shares)

    def are_held_by(self, copy: int) -> bool:
        """Whether this copy is known to have a batch of every open transaction."""
        return all(copy in found.holders for found in self._open.values())

    def settle_inner(self, run: Run) -> tuple[Flags, Flags]:
        """Flags the batches that `take` need not be given, and those of them that were aborted.

        They are the transactions that lie between two others of their producer. No hole may be among them.
        """
        control = run.only(have_bits(run.batches.attributes, CONTROL, CONTROL))
        blocks = (item for item in self._splitter.iter_blocks(control) if isinstance(item, Block))
        markers = b"".join(
            block.keys.bytes_at(3, 0xFF) for block in blocks
        )  # the last byte of each one's type
        are_ordinary = len(markers) == len(control) == markers.count(0) + markers.count(1)
        if run.magic < 2 or not are_ordinary or 0 in control.batches.record_counts:
            return bytes(len(run)), bytes(len(run))
        return settle_inner_transactions(run.batches, markers)

    def take(self, batch: Batch, share: TransactionPart, copy: int) -> None:
        producer_id = batch.producer_id
        seen = self._last_seen.get(producer_id, _LastSeen(-1, -1, 0))
        follows_a_loss = (
            max(self._last_loss.get(producer_id, -1), self._last_loss.get(None, -1)) > seen.offset
        )
        found = self._open.get(producer_id)
        if not found:
            found = _Open(producer_id, batch.producer_epoch, batch.base_offset, batch.last_offset)
        if batch.is_control:
            self._last_seen[producer_id] = seen._replace(offset=batch.last_offset)
            found.is_partial |= follows_a_loss and (
                bool(found.records) or producer_id not in self._without_marker
            )
            self._end(found, _OUTCOMES.get(marker_of(batch, self._limits), "unknown"))
            return
        next_sequence = batch.sequence_at(batch.last_offset + 1)
        self._last_seen[producer_id] = _LastSeen(batch.last_offset, batch.producer_epoch, next_sequence)
        begins_anew = batch.base_sequence == 0 and not found.records
        is_due = batch.base_sequence == seen.sequence_due_in(batch.producer_epoch)
        found.is_partial |= follows_a_loss and not is_due and not begins_anew
        found.last_offset = batch.last_offset
        found.records += batch.num_records
        found.last_copy, found.marker = copy, None
        found.holders.add(copy)
        if share.records:
            found.shares.append(share)
        self._open[producer_id] = found

    def _end(self, found: _Open, outcome: Outcome) -> None:
        self._open.pop(found.producer_id, None)
        for index in self._without_marker.pop(found.producer_id, ()):
            self.harmed[index] = self.harmed[index]._replace(next_marker=outcome)
        if outcome == "aborted":
            self._leave_out(found.shares, "aborted", None)
        elif outcome == "unknown":
            self._withhold(found, range(0))
        elif found.is_partial:
            self._note(found, "records-lost", outcome, range(0))

    def pass_hole(self, hole: Hole) -> None:
        batches = hole.batches
        if hole.cause == "lost":
            owners = [lost.producer_id for lost in batches if lost.is_transactional and not lost.is_control]
            self._last_loss |= dict.fromkeys(owners if batches else [None], hole.first_offset)
        for found in list(self._open.values()):
            aborted = self._indexed_as_aborted(found)
            if aborted and aborted.last_offset < hole.end_offset:
                self._leave_out(found.shares, "aborted", None)
                self._note(
                    found, "marker-lost", "aborted", range(aborted.last_offset, aborted.last_offset + 1)
                )
            elif aborted or self._snapshots.show_open_after(hole, found.producer_id, found.last_offset):
                continue
            elif self._may_hold_marker(hole, batches, found.producer_id):
                self._withhold(found, range(hole.first_offset, hole.end_offset))
            else:
                continue
            self._close_without_marker(found)

    def pass_removed(self, copy: int, offsets: range, producer_id: int | None = None) -> bool:
        """Takes offsets that the cleaner of this copy has removed, and says whether a transaction ends there.

        `producer_id` is given if an empty batch shows whose marker it was.
        """
        before = len(self._open)
        for found in list(self._open.values()) if offsets else ():
            if copy not in found.holders and producer_id in (None, found.producer_id):
                self._look_for_removed_marker(found, copy, offsets)
        return len(self._open) < before

    def _look_for_removed_marker(self, found: _Open, copy: int, offsets: range) -> None:
        if not found.marker:
            aborted = self._indexed_as_aborted(found)
            found.marker = (
                MarkerPlace(aborted.last_offset, "ABORT")
                if aborted
                else find_marker(self._log, found.last_copy, found.producer_id, found.last_offset + 1)
            )
        offset, kind = found.marker
        if offset >= offsets.stop:
            return
        if kind in _OUTCOMES:
            if kind == "ABORT":
                self._leave_out(found.shares, "aborted", None)
            self._note(found, "marker-lost", _OUTCOMES[kind], range(offset, offset + 1))
        elif any(has_batch_at(self._log.copies[copy], at) for at in (found.first_offset, found.last_offset)):
            found.holders.add(copy)
            return
        else:
            self._withhold(found, range(max(offset, offsets.start), offsets.stop))
        self._close_without_marker(found)

    def _close_without_marker(self, found: _Open) -> None:
        del self._open[found.producer_id]
        self._without_marker[found.producer_id].append(len(self.harmed) - 1)

    def _may_hold_marker(self, hole: Hole, batches: list[Batch], producer_id: int) -> bool:
        """The headers rule it out only if they account for the whole hole, and none can be a marker's."""
        are_sizes_right = sum(header.size_bytes for header in hole.headers) == hole.size_bytes

        def may_be_marker(lost: Batch) -> bool:
            if lost.last_offset > lost.base_offset:
                return False
            is_plain = lost.producer_id == _NO_PRODUCER and not (lost.is_transactional or lost.is_control)
            if are_sizes_right and (is_plain or lost.size_bytes > _LARGEST_MARKER_BYTES):
                return False
            return lost.producer_id == producer_id or lost.producer_id not in self._open

        return not batches or any(map(may_be_marker, batches))

    def _withhold(self, found: _Open, marker_offsets: range) -> None:
        reason = f"the marker of this transaction of producer {found.producer_id} may be lost"
        self._leave_out(found.shares, "withheld", reason)
        self._note(found, "marker-lost", "unknown", marker_offsets)

    def _note(
        self, found: _Open, harm: Literal["marker-lost", "records-lost"], outcome: Outcome, marker: range
    ) -> None:
        extent = found.first_offset, found.last_offset, found.records
        self.harmed.append(
            HarmedTransaction(found.producer_id, found.producer_epoch, *extent, harm, outcome, marker)
        )

    def _indexed_as_aborted(self, found: _Open) -> AbortedTransaction | None:
        entries = self._aborted.get(found.producer_id, [])
        at = bisect_right(entries, found.last_offset, key=lambda entry: entry.last_offset)
        return next((e for e in entries[at : at + 1] if e.first_offset <= found.last_offset), None)

    @cached_property
    def _aborted(self) -> dict[int, list[AbortedTransaction]]:
        """An entry in a .txnindex proves an abort. Its absence proves nothing, as the file may be stale."""
        entries: defaultdict[int, list[AbortedTransaction]] = defaultdict(list)
        for copy in self._log.copies:
            shared_end = SharedHistory(self._log.best, copy).shared_end
            folder = copy.partition.evidence.folder
            files = [sibling(segment.file, "txnindex") for segment in copy.segments]
            for file in [*files, *(f"{base:020}.txnindex" for base in copy.missing_bases)]:
                with suppress(OSError, FormatError), folder.open(file) as blob:
                    for entry in iter_aborted(blob):
                        if entry.last_offset < shared_end:
                            entries[entry.producer_id].append(entry)
        for own in entries.values():
            own.sort(key=lambda entry: (entry.last_offset, entry.first_offset))
        return entries
