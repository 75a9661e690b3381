"""Walks the batches of one log file, and goes on after damage.

The loops pass sound batches, a run at a time. Whatever they stop at is judged here.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from logparse.findings.codes import Code
from logparse.limits import DEFAULT_LIMITS, Limits, over_limit
from logparse.loops.tables import Batches
from logparse.segment.batch import HEADER_BYTES, Batch, parse_header
from logparse.segment.batch import NO_END as NO_END
from logparse.segment.blob import Blob
from logparse.segment.checksum import RangeChecker, crc_holds
from logparse.segment.runs import RUN_BYTES, Run, Window
from logparse.segment.salvage import is_zeros, iter_candidates, padding_start

BAD_CRC_REASON = "a batch's CRC does not hold"
_FIRST_RUN_BYTES = 8 << 10  # the caller may want only one batch, or the next damage may be near
_LONGEST_RUN_BYTES = 8 << 20
_NO_RUN = Run(memoryview(b""), 0, Batches(0))


class Damage(NamedTuple):
    """Bytes that could not be taken as a batch."""

    code: Code
    position: int
    size_bytes: int
    reason: str
    first_offset: int
    """The least offset that can have been lost here."""
    end_offset: int | None
    """The first offset after the loss, when that is known."""
    batch: Batch | None = None
    """The batch that these bytes claim to be, if they have a batch's header and length."""


class Walk:
    """A cursor over a file whose offsets must rise from `base_offset` and stay below `end_offset`."""

    def __init__(
        self,
        blob: Blob,
        base_offset: int = 0,
        end_offset: int = NO_END,
        *,
        position: int = 0,
        limits: Limits = DEFAULT_LIMITS,
        trust_padding: bool = False,
    ) -> None:
        """With `trust_padding`, a zero header ends the data, and what follows is not looked at."""
        self.blob = blob
        self.limits = limits
        self.position = position
        self.base_offset = self.next_offset = min(base_offset, NO_END)
        self.end_offset = min(end_offset, NO_END)
        self._trust_padding = trust_padding
        self.has_ended = False
        self._run_bytes = _FIRST_RUN_BYTES
        self._ranges: RangeChecker | None = None
        self._resumption: Batch | None = None
        self._lost_up_to = 0  # the first offset after the last damage
        self._padding_start: int | None = None  # known once no sound batch is left

    def __iter__(self) -> Iterator[Batch | Damage]:
        while item := self.next_run():
            yield from [item] if isinstance(item, Damage) else item

    def next_run(self, stop_offset: int = NO_END) -> Run | Damage | None:
        """The next sound batches, or the next damage. A batch that reaches `stop_offset` comes alone."""
        if run := self.sound_run(stop_offset):
            return run
        item = self.step()
        self.has_ended = item is None
        return Run.of(item) if isinstance(item, Batch) else item

    def sound_run(self, stop_offset: int = NO_END) -> Run:
        """It passes the batches that need no judgement, which may be none."""
        run = self.unchecked_run(stop_offset).sound_part()
        if run:
            self.pass_over(run)
        return run

    def unchecked_run(self, stop_offset: int = NO_END) -> Run:
        return next(self.iter_unchecked_runs(lambda: self._run_bytes, stop_offset), _NO_RUN)

    def iter_unchecked_runs(self, usual_bytes: Callable[[], int], stop_offset: int = NO_END) -> Iterator[Run]:
        """The batches from here on, as far as their headers follow each other. It does not move the walk."""
        position, next_offset, needed_bytes = self.position, self.next_offset, 1
        most_bytes = _LONGEST_RUN_BYTES if self.is_healthy_so_far else 4 * self._run_bytes  # a length can lie
        while 0 < needed_bytes <= most_bytes and position < self.blob.size:
            size = max(usual_bytes(), needed_bytes)
            data = memoryview(self.blob.read(position, size))
            end_offset = max(0, min(stop_offset, self.end_offset))
            run, needed_bytes = Window(data, position, next_offset, end_offset, self.limits).frame()
            if run:
                yield run
                position, next_offset = run.end_position, run.next_offset
            elif len(data) < size or needed_bytes <= size:
                return

    def pass_over(self, run: Run) -> None:
        self.position, self.next_offset = run.end_position, run.next_offset
        self._run_bytes = min(2 * self._run_bytes, RUN_BYTES)

    def expect_health(self) -> None:
        """For a part of a file that has been scanned before."""
        self._run_bytes = RUN_BYTES

    def window_of(self, data: memoryview) -> Window:
        """`data` begins at the walk's position."""
        return Window(data, self.position, self.next_offset, self.end_offset, self.limits)

    @property
    def is_healthy_so_far(self) -> bool:
        """Whether so much has needed no judgement that it pays to read far ahead."""
        return self._run_bytes == RUN_BYTES

    @property
    def is_past_damage(self) -> bool:
        """Whether the damage so far has no bearing on how the next is judged."""
        return self._lost_up_to <= self.next_offset and self._padding_start is None

    def step(self) -> Batch | Damage | None:
        """The next batch or damage. At the end of the file, `position` stays where any padding begins."""
        self._run_bytes = _FIRST_RUN_BYTES
        if self.position >= self.blob.size:
            return None
        batch = self.sound_batch(self.position)
        if batch is None:
            return self._step_over_damage()
        if not self._is_in_order(batch):
            reason = f"a batch claims offset {batch.base_offset}, which does not belong here"
            return self._skip(Code.BAD_OFFSET, batch.position + batch.size_bytes, reason, batch)
        self.position += batch.size_bytes
        self.next_offset = batch.last_offset + 1
        if batch.magic == 2:
            self._run_bytes = max(_FIRST_RUN_BYTES, min(batch.size_bytes, RUN_BYTES))
        if batch.size_bytes > self.limits.max_batch_bytes:
            reason = over_limit("a batch's size", "max_batch_bytes", self.limits)
            return skipped(batch, Code.BATCH_OVER_LIMIT, reason)
        return batch

    def _header(self, position: int) -> Batch | None:
        return parse_header(self.blob.read(position, HEADER_BYTES), position)

    def _with_data(self, header: Batch) -> Batch:
        if header.size_bytes > self.limits.max_batch_bytes:
            return header
        return header._replace(data=self.blob.read(header.position, header.size_bytes))

    def sound_batch(self, position: int) -> Batch | None:
        """The whole batch that starts here, if its CRC holds."""
        header = self._header(position)
        if not header or position + header.size_bytes > self.blob.size:
            return None
        if header.last_offset < header.base_offset or header.num_records < 0:
            return None
        if header.size_bytes > (RUN_BYTES if self._ranges else self.limits.max_batch_bytes):
            self._ranges = self._ranges or RangeChecker(self.blob)
            return self._with_data(header) if self._ranges.holds(header) else None
        batch = header._replace(data=self.blob.read(position, header.size_bytes))
        return batch if len(batch.data) == batch.size_bytes and crc_holds(batch) else None

    def _is_in_order(self, batch: Batch) -> bool:
        if batch.base_offset < self.next_offset or batch.last_offset >= self.end_offset:
            return False
        if batch.base_offset == self.next_offset:
            return True
        # A gap is compaction, or an offset that was damaged upwards. If the next batch contradicts
        # this one, and leaves room for it, believe the next; unless a third batch supports this one.
        second = self.sound_batch(batch.position + batch.size_bytes)
        if not second or not self.next_offset + _span(batch) <= second.base_offset <= batch.last_offset:
            return True
        third = self.sound_batch(second.position + second.size_bytes)
        return third is not None and third.base_offset > batch.last_offset + _span(second)

    def _step_over_damage(self) -> Batch | Damage | None:
        start = self.position
        self.blob.notice_truncation()
        if start >= self.blob.size:
            return None
        if self._trust_padding and is_zeros(self.blob.read(start, HEADER_BYTES)):
            return None
        self._ranges = self._ranges or RangeChecker(self.blob)
        header = self._header(start)
        resumption = self._find_resumption(header)
        if self.sound_batch(start):  # a live broker was writing into preallocated space
            self._padding_start = self._ranges = None
            return self.step()

        end = resumption.position if resumption else self.blob.size
        claimed_end = start + header.size_bytes if header else NO_END
        if not resumption:
            data_end = self._padding_start or 0
            if data_end <= start:
                return None
            was_cut = claimed_end > end or (data_end + 8 <= claimed_end < end)
            if was_cut and (header or data_end - start < HEADER_BYTES) and not self._only_length_is_wrong():
                return self._skip(Code.TORN_TAIL, end, "the last batch is incomplete")
        if header and claimed_end <= end:
            return self._skip(Code.BAD_CRC, claimed_end, BAD_CRC_REASON, self._with_data(header))
        return self._skip(Code.BAD_FRAMING, end, "no batch starts here")

    def _only_length_is_wrong(self) -> bool:
        header = self._header(self.position)
        if not header or not self._ranges:
            return False
        return self._ranges.holds(header._replace(size_bytes=self.blob.size - self.position))

    def _find_resumption(self, damaged: Batch | None) -> Batch | None:
        """The next sound batch. It is remembered, so that no byte is searched twice."""
        if self._padding_start is not None:
            return None
        if self._resumption and self._resumption.position > self.position:
            return self._resumption
        # A batch that reaches into a sound one cannot be real, and checking its CRC would be slow.
        following = damaged and self.sound_batch(damaged.position + damaged.size_bytes)
        found = self._search(self.position + 1, following.position if following else self.blob.size)
        if found and damaged and self._is_payload_of(damaged, found):
            found = None
        found = found or following
        self._resumption = found
        if not found:
            self._padding_start = padding_start(self.blob)
        return found

    def _search(self, start: int, end: int) -> Batch | None:
        return next(filter(None, map(self.sound_batch, iter_candidates(self.blob, start, end))), None)

    def _is_payload_of(self, outer: Batch, inner: Batch) -> bool:
        """A record's value can itself be a batch. Only real batches follow each other up to `outer`'s end."""
        end = outer.position + outer.size_bytes
        if inner.position >= end or not (end == self.blob.size or self.sound_batch(end)):
            return False
        position = inner.position
        while position < end and (header := self._header(position)):
            position += header.size_bytes
        return position != end

    def _skip(self, code: Code, end: int, reason: str, batch: Batch | None = None) -> Damage:
        start, self.position = self.position, end
        following = self.sound_batch(end)
        first_offset = max(self.next_offset, self._lost_up_to)
        end_offset = None
        if following and following.base_offset >= self.next_offset:
            first_offset, end_offset = min(first_offset, following.base_offset), following.base_offset
        elif not following and batch and self._is_confirmed_by_neighbours(batch, first_offset):
            end_offset = self._lost_up_to = batch.last_offset + 1
        return Damage(code, start, end - start, reason, first_offset, end_offset, batch)

    def _is_confirmed_by_neighbours(self, damaged: Batch, first_offset: int) -> bool:
        """Whether a damaged batch's offsets fit exactly between those before it and the next header's."""
        after = self._header(damaged.position + damaged.size_bytes)
        if not after or damaged.base_offset != first_offset:
            return False
        return first_offset < after.base_offset == damaged.last_offset + 1


def skipped(batch: Batch, code: Code, reason: str) -> Damage:
    """The damage for a batch whose CRC is correct, but whose records cannot be read."""
    return Damage(
        code, batch.position, batch.size_bytes, reason, batch.base_offset, batch.last_offset + 1, batch
    )


def _span(batch: Batch) -> int:
    return batch.last_offset - batch.base_offset + 1
