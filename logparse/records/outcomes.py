"""The outcomes of one copy's transactions, for a reader that streams. `transactions.py` judges them."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from logparse.cluster.model import Replica
from logparse.logdir.model import Segment
from logparse.loops import columns
from logparse.records.logs import alone
from logparse.records.merging import Merger
from logparse.records.model import Cause, HarmedTransaction, Outcome, Stretch
from logparse.records.scanning import Hole, Piece, Scanner
from logparse.records.stretches import folder_of, iter_runs
from logparse.records.transactions import TransactionPart, Transactions
from logparse.segment.batch import CONTROL, NO_END, TRANSACTIONAL
from logparse.segment.blocks import Flags, both, negated
from logparse.segment.runs import Run

TransactionState = Literal[Outcome, "open"]
_RUNS_ASKED_AGAIN = 64
_LEAST_KEPT = 100_000


class Outcomes:
    """Ask about runs in the order of their offsets. It reads ahead only as far as their markers."""

    def __init__(
        self,
        replica: Replica,
        first: Segment,
        *,
        is_to_log_end: bool = False,
        is_known: Callable[[int], bool] | None = None,
    ) -> None:
        """`first` is the segment at which the reader begins, which may be a leftover.

        `is_known` can disown an abort, by the offset of its marker.
        """
        self._is_known, self._last_taken = is_known, 0
        self._log = alone(replica, include_deleted=True)
        self._first = first
        self.committed_end = NO_END if is_to_log_end else self._log.best.committed_end
        """No marker counts from here on."""
        self._transactions = Transactions(self._log, self._leave_out)
        self._pieces: Iterator[Piece] | None = None
        self._reached = 0
        self._aborted, self._withheld = set[int](), set[int]()
        self._recently_asked = deque[int](maxlen=_RUNS_ASKED_AGAIN)
        self._most_kept = _LEAST_KEPT

    def covers(self, segment: Segment) -> bool:
        """Whether the reader may go on to this segment."""
        segments = self._log.best.segments
        return segment == self._first or (self._first in segments and segment in segments)

    @property
    def harmed(self) -> list[HarmedTransaction]:
        return self._transactions.harmed

    @property
    def first_open(self) -> tuple[int, int] | None:
        """The first offset and the producer of the oldest transaction that the whole log does not end."""
        still_open = self._transactions.still_open if self._reached == NO_END else []
        return min(((offset, producer_id) for producer_id, offset in still_open), default=None)

    def judge(self, run: Run) -> tuple[Flags, Flags]:
        """Flags the batches that were aborted, and those whose marker may be lost."""
        batches = run.batches
        first = columns.have_bits(batches.attributes, TRANSACTIONAL | CONTROL, TRANSACTIONAL).find(1)
        if first < 0 or run.magic < 2:
            return bytes(len(run)), bytes(len(run))
        if self._pieces is None:
            self._pieces = self._iter_pieces(batches.base_offsets[first])
        self._forget_before(batches.base_offsets[0])
        self._read_on(self._pieces, run.next_offset)
        return bytes(map(self._aborted.__contains__, batches.base_offsets)), bytes(
            map(self._withheld.__contains__, batches.base_offsets)
        )

    def states(self, run: Run) -> list[TransactionState | None]:
        """For each batch, or None if it is in no transaction."""
        aborted, withheld = self.judge(run)
        batches, open_since = run.batches, dict(self._transactions.still_open)

        def state(row: int) -> TransactionState | None:
            if run.magic < 2 or not batches.attributes[row] & TRANSACTIONAL:
                return None
            if aborted[row] or withheld[row]:
                return "aborted" if aborted[row] else "unknown"
            is_open = open_since.get(batches.producer_ids[row], NO_END) <= batches.base_offsets[row]
            return "open" if is_open else "committed"

        return list(map(state, range(len(run))))

    def _iter_pieces(self, start: int) -> Iterator[Piece]:
        if self._first not in self._log.best.segments:
            leftover = replace(self._log.best, segments=(self._first,), missing_bases=(), promised_end=0)
            for piece in Scanner(leftover, 0).scan(start, NO_END, may_begin_inside=True):
                yield piece
                start = piece.end_offset if isinstance(piece, Hole) else piece.last_offset + 1
        yield from Merger(self._log, None).iter_pieces(start)

    def _read_on(self, pieces: Iterator[Piece], end_offset: int) -> None:
        """Until every transaction that begins below this offset has ended, or the log has."""
        transactions = self._transactions
        while self._reached < end_offset or any(first < end_offset for _, first in transactions.still_open):
            piece = next(pieces, None)
            if piece is None or piece.first_offset >= self.committed_end:
                self._reached = NO_END
                return
            if isinstance(piece, Hole):
                self._last_taken = piece.first_offset
                transactions.pass_hole(piece)
            elif piece.has_transactions:
                self._take(piece)
            self._reached = piece.end_offset if isinstance(piece, Hole) else piece.last_offset + 1

    def _take(self, stretch: Stretch) -> None:
        for whole in iter_runs(folder_of(self._log, stretch), stretch):
            batches = whole.batches
            are_transactional = columns.have_bits(batches.attributes, TRANSACTIONAL, TRANSACTIONAL)
            flags = both(
                are_transactional, columns.are_between(batches.last_offsets, 0, self.committed_end - 1)
            )
            run = whole.only(both(flags, columns.are_between(batches.record_counts, 1, NO_END)))
            if not run or run.magic < 2:
                continue
            if not self._is_known:
                settled, aborted = self._transactions.settle_inner(run)
                self._aborted.update(run.only(aborted).batches.base_offsets)
                run = run.only(negated(settled))
            for batch in run:
                self._last_taken = batch.base_offset
                share = TransactionPart(
                    0, batch.base_offset, batch.base_offset, batch.last_offset + 1, batch.num_records
                )
                self._transactions.take(batch, share, 0)

    def _leave_out(self, shares: list[TransactionPart], cause: Cause, _: str | None) -> None:
        if cause != "aborted":
            self._withheld.update(share.base_offset for share in shares)
        elif not self._is_known or self._is_known(self._last_taken):
            self._aborted.update(share.base_offset for share in shares)

    def _forget_before(self, offset: int) -> None:
        """After a bad CRC, a reader asks again about the runs that it had read ahead."""
        self._recently_asked.append(offset)
        if len(self._aborted) > self._most_kept:
            oldest = min(self._recently_asked)
            self._aborted = {each for each in self._aborted if each >= oldest}
            self._most_kept = _LEAST_KEPT + 2 * len(self._aborted)
