"""Accounts for every offset of a merged log: which records are kept, and why the others are not."""

from array import array
from collections import defaultdict
from collections.abc import Iterator

from logparse.logdir.evidence import if_available
from logparse.loops.columns import have_bits, total
from logparse.records.gaps import Gaps
from logparse.records.model import Cause, Gap, Log, MergedLog, MergeOptions, Stretch
from logparse.records.scanning import Hole, Piece
from logparse.records.stretches import folder_of, iter_runs
from logparse.records.transactions import TransactionPart, Transactions
from logparse.segment.batch import CONTROL, TRANSACTIONAL, Batch
from logparse.segment.blocks import both, negated
from logparse.segment.runs import Run
from logparse.segment.splitting import try_records
from logparse.segment.walk import NO_END, Damage

_ABOVE_WATERMARK = "they are above the high watermark"
_LEFT_OPEN = (
    "A transaction of producer {producer_id} was left open at offset {offset} of {name}, and holds back every"
    " record from there on. To export them, add --include-uncommitted and choose a new folder."
)


def settle(
    log: Log, pieces: list[Piece], offsets: range, committed_end: int, options: MergeOptions
) -> MergedLog:
    """`pieces` cover `offsets`, but for what was compacted away."""
    start, end = min(offsets.start, offsets.stop), min(offsets.stop, options.to_offset + 1)
    if options.every_batch or options.include_uncommitted:
        committed_end = NO_END
    stable_end, reason = min(end, committed_end), _ABOVE_WATERMARK
    ledger = _Ledger(log, range(start, stable_end), committed_end, options).read(pieces)
    doubts: tuple[str, ...] = ()
    if not (options.every_batch or options.include_uncommitted):
        opened = [*ledger.transactions.still_open, *_open_earlier(log, options)]
        producer_id, open_offset = min(opened, key=lambda each: each[1], default=(-1, NO_END))
        is_held = max(start, open_offset) < stable_end
        decided_records = ledger.records - ledger.transactions.waiting_records
        wait = min(
            (ledger.cut_batch_offset, reason),
            (open_offset, f"a transaction of producer {producer_id} is open at {open_offset}"),
        )
        if wait[0] < stable_end:  # this is the last stable offset, which shows only at the end
            stable_end, reason = wait
            ledger = _Ledger(log, range(start, stable_end), committed_end, options).read(pieces)
        if is_held and not _is_in_flight(log, open_offset, hides_others=ledger.records < decided_records):
            doubts = (_LEFT_OPEN.format(producer_id=producer_id, offset=open_offset, name=log.name),)
    ledger.gaps.add_range(max(start, stable_end), end, "withheld", reason)
    found = ledger.stretches(), ledger.gaps.in_order(), ledger.transactions.harmed
    return MergedLog(log, start, max(start, end), *found, diverged_tails=[], doubts=doubts)


def _open_earlier(log: Log, options: MergeOptions) -> list[tuple[int, int]]:
    """The transactions that began before the first offset that was asked for."""
    if not options.from_offset:
        return []
    found = if_available(log.best.partition.evidence.all_open_transactions) or []
    return [(t.producer_id, t.first_offset) for t in found if t.first_offset < options.from_offset]


def _is_in_flight(log: Log, first_offset: int, *, hides_others: bool) -> bool:
    """A young transaction on a running broker only marks the end of what can be read so far.

    Any other may be committed without its marker, and no later run on these files gets what is behind it.
    """
    broker, partition = log.best.broker, log.best.partition
    age_ms = (broker.last_checkpoint_ms or 0) - (partition.evidence.written_at_ms(first_offset) or 0)
    is_young = age_ms <= partition.config.actual.number("transaction.max.timeout.ms")
    return is_young and broker.is_running and log.is_current and (log.may_grow or not hides_others)


def _parts(run: Run, stretch: int) -> Iterator[TransactionPart]:
    """For batches that are wanted whole."""
    columns = run.batches.base_offsets, run.batches.last_offsets, run.batches.record_counts
    return (
        TransactionPart(stretch, first, first, last + 1, count)
        for first, last, count in zip(*columns, strict=True)
    )


class _Ledger:
    """Keeps the offsets in `wanted`. It reads on to `committed_end`, for the markers that decide them."""

    def __init__(self, log: Log, wanted: range, committed_end: int, options: MergeOptions) -> None:
        self._log, self._wanted, self._committed_end, self._options = log, wanted, committed_end, options
        self.gaps = Gaps()
        self.transactions = Transactions(log, self._leave_out)
        if options.every_batch and options.from_offset:
            self.transactions.inherit(wanted.start)
        self.cut_batch_offset = NO_END
        """Where the batch begins that the high watermark falls in. A consumer gets none of it."""
        self._next_offset = wanted.start
        self._reached = wanted.start  # unlike the next offset, this goes on beyond those that are wanted
        self._kept: list[Stretch] = []
        self._left_out: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self._records_left_out: defaultdict[int, int] = defaultdict(int)

    def read(self, pieces: list[Piece]) -> "_Ledger":
        for piece in pieces:
            is_beyond = piece.first_offset >= self._wanted.stop
            if piece.first_offset >= self._committed_end or (is_beyond and not self.transactions.are_waiting):
                break
            self._pass_removed(0, piece.first_offset)  # another copy's gaps between pieces come as holes
            if isinstance(piece, Hole):
                self._take_hole(piece)
            elif self._bears_on_transactions(piece) or (not is_beyond and self._needs_a_closer_look(piece)):
                rest: Stretch | None = piece
                while rest:
                    rest = self._take_batches(rest)
            elif not is_beyond:
                self._account(piece.first_offset, piece.last_offset + 1, piece.records)
                self._kept.append(piece)
            self._reached = piece.end_offset if isinstance(piece, Hole) else piece.last_offset + 1
        self._account(self._wanted.stop, self._wanted.stop, 0)
        return self

    @property
    def records(self) -> int:
        return sum(stretch.records for stretch in self._kept) - sum(self._records_left_out.values())

    def stretches(self) -> list[Stretch]:
        for index, base_offsets in self._left_out.items():
            records = self._kept[index].records - self._records_left_out[index]
            self._kept[index] = self._kept[index]._replace(records=records, left_out=base_offsets.tobytes())
        return [stretch for stretch in self._kept if stretch.records or self._options.every_batch]

    def _bears_on_transactions(self, stretch: Stretch) -> bool:
        return stretch.has_transactions or not self.transactions.are_held_by(stretch.copy)

    def _pass_removed(self, copy: int, end_offset: int) -> bool:
        """Whether a transaction ends in the gap that this copy has before `end_offset`."""
        if end_offset <= self._reached:
            return False
        offsets, self._reached = range(self._reached, min(end_offset, self._committed_end)), end_offset
        return self.transactions.pass_removed(copy, offsets)

    def _needs_a_closer_look(self, stretch: Stretch) -> bool:
        is_inside = stretch.first_offset in self._wanted and stretch.last_offset in self._wanted
        is_dense = stretch.records > stretch.last_offset - stretch.first_offset
        return not is_inside or not (is_dense or self.gaps.is_folded("compacted"))

    def _account(self, first_offset: int, end_offset: int, present: int) -> None:
        """What came in no piece before these offsets, and what is not present among them, was compacted."""
        if self._next_offset < first_offset:
            self.gaps.add_range(self._next_offset, first_offset, "compacted")
        if present < end_offset - first_offset:
            self.gaps.add(Gap(first_offset, end_offset - 1, "compacted", end_offset - first_offset - present))
        self._next_offset = end_offset

    def _take_hole(self, hole: Hole) -> None:
        if hole.cause == "compacted":
            self._pass_removed(hole.copy, hole.end_offset)
            return
        first, end = hole.first_offset, min(hole.end_offset, self._wanted.stop)
        if first < end:
            self._account(first, end, end - first)
            self.gaps.add(Gap(first, end - 1, hole.cause, end - first, hole.reason, hole.file, hole.position))
        self.transactions.pass_hole(hole)

    def _take_batches(self, stretch: Stretch) -> Stretch | None:
        """Stops where a marker was removed, so that `repair` can put one there, and returns the rest."""
        index, wanted, every_batch = len(self._kept), self._wanted, self._options.every_batch
        end_position = records = 0
        rest = None

        def iter_unsettled() -> Iterator[Batch]:
            nonlocal end_position, records
            for run in iter_runs(folder_of(self._log, stretch), stretch):
                if self._is_routine(run, stretch):
                    records += self._take_routine(run, index, stretch.copy)
                    end_position = run.end_position
                else:
                    yield from run

        for batch in iter_unsettled():
            if rest := self._after_removed_marker(stretch, batch):
                break
            if batch.last_offset >= self._committed_end:
                self.cut_batch_offset = batch.base_offset
                break
            first, end, count = self._take_offsets(batch)
            if first < end:
                end_position = batch.position + batch.size_bytes
            if not batch.is_control:
                records += count
            elif count and not every_batch:
                self.gaps.add_range(first, end, "marker")
            if batch.is_transactional and batch.num_records:
                self.transactions.take(
                    batch, TransactionPart(index, batch.base_offset, first, end, count), stretch.copy
                )
        if end_position:
            kept = stretch._replace(
                end_position=end_position,
                first_offset=max(stretch.first_offset, wanted.start),
                last_offset=self._next_offset - 1,
                records=records,
                drops_markers=stretch.has_transactions and not every_batch,
            )
            self._kept.append(kept)
        return rest

    def _is_routine(self, run: Run, stretch: Stretch) -> bool:
        """Whether every offset is there and is wanted, and markers are no longer listed singly as gaps."""
        offsets = range(run.batches.base_offsets[0], run.next_offset)
        is_next = run.magic == 2 and offsets.start == self._reached == self._next_offset
        is_dense = total(run.batches.record_counts) == len(offsets) and 0 not in run.batches.record_counts
        is_wanted = offsets.stop <= min(self._wanted.stop, self._committed_end)
        is_folded = self._options.every_batch or self.gaps.is_folded("marker")
        return is_next and is_dense and is_wanted and is_folded and stretch.has_transactions

    def _take_routine(self, run: Run, index: int, copy: int) -> int:
        """The same as taking each batch, for logs of very many small transactions. Returns the records."""
        settled, aborted = self.transactions.settle_inner(run)
        are_control = have_bits(run.batches.attributes, CONTROL, CONTROL)
        are_transactional = have_bits(run.batches.attributes, TRANSACTIONAL, TRANSACTIONAL)
        self._leave_out(list(_parts(run.only(both(aborted, negated(are_control))), index)), "aborted", None)
        others = run.only(both(are_transactional, negated(settled)))
        for batch, part in zip(others, _parts(others, index), strict=True):
            self.transactions.take(batch, part, copy)
        markers = run.only(are_control).batches
        if markers and not self._options.every_batch:
            self.gaps.add(
                Gap(markers.base_offsets[0], markers.last_offsets[-1], "marker", total(markers.record_counts))
            )
        self._reached = self._next_offset = run.next_offset
        return total(run.batches.record_counts) - total(markers.record_counts)

    def _after_removed_marker(self, stretch: Stretch, batch: Batch) -> Stretch | None:
        """The rest of the stretch, if a transaction ends in the gap before this batch, or in its place."""
        if self._pass_removed(stretch.copy, batch.base_offset):
            return stretch._replace(start_position=batch.position, first_offset=batch.base_offset)
        self._reached = batch.last_offset + 1
        if batch.is_control and not batch.num_records and batch.last_offset < self._committed_end:
            offsets = range(batch.base_offset, self._reached)
            if self.transactions.pass_removed(stretch.copy, offsets, batch.producer_id):
                position = batch.position + batch.size_bytes
                return stretch._replace(start_position=position, first_offset=self._reached)
        return None

    def _take_offsets(self, batch: Batch) -> tuple[int, int, int]:
        """The range of the wanted offsets that a batch covers, and the number of its records in there."""
        wanted = self._wanted
        first, end = max(batch.base_offset, wanted.start), min(batch.last_offset + 1, wanted.stop)
        if first >= end and not batch.is_wrapper:
            return first, end, 0
        is_whole = end - first > batch.last_offset - batch.base_offset and not batch.is_wrapper
        is_plain = is_whole and (batch.num_records == end - first or self.gaps.is_folded("compacted"))
        found = None if is_plain else try_records(batch, self._log.best.partition.evidence.folder.limits)
        if found is None or isinstance(found, Damage):  # whoever reads the records reports that damage
            count = max(0, min(batch.num_records, end - first))
            self._account(first, end, count)
            return first, end, count
        offsets = [record.offset for record in found if record.offset in wanted]
        if batch.is_wrapper and not offsets:
            return first, first, 0
        for offset in offsets:
            self._account(offset, offset + 1, 1)
        self._account(end, end, 0)
        return min([first, *offsets[:1]]), end, len(offsets)

    def _leave_out(self, shares: list[TransactionPart], cause: Cause, reason: str | None) -> None:
        if self._options.every_batch or (cause == "withheld" and self._options.include_uncommitted):
            return
        for share in shares:
            if share.records:
                self._left_out[share.stretch].append(share.base_offset)
                self._records_left_out[share.stretch] += share.records
                self.gaps.add(Gap(share.first_offset, share.end_offset - 1, cause, share.records, reason))
