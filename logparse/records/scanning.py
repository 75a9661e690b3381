"""Finds the sound batches of one copy, and the holes between them.

It takes a healthy log a run at a time, and looks at single batches only near a hole.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from logparse.findings.codes import Code
from logparse.logdir.cursor import seek
from logparse.logdir.losses import LostOffsets
from logparse.logdir.model import Segment
from logparse.logdir.segment_files import walk_log
from logparse.loops import frames
from logparse.records.absences import Absences
from logparse.records.model import Cause, LogCopy, Stretch
from logparse.records.traces import is_placeholder
from logparse.segment.batch import HEADER_BYTES, NO_TIMESTAMP, Batch, parse_header
from logparse.segment.splitting import try_records
from logparse.segment.walk import NO_END, Damage, Walk
from logparse.sources.failures import describe_error

_MOST_HEADERS = 1000


class Hole(NamedTuple):
    """Offsets that a copy should have, and does not."""

    first_offset: int
    end_offset: int
    reason: str
    cause: Cause = "lost"
    file: str | None = None
    position: int | None = None
    size_bytes: int = 0
    headers: tuple[Batch, ...] = ()
    """What the damaged bytes claim to be, as far as they have headers. No CRC vouches for them."""
    copy: int = 0
    """With the cause `compacted`, the copy whose cleaner has removed these offsets."""

    @property
    def header(self) -> Batch | None:
        return self.headers[0] if self.headers else None

    @property
    def batches(self) -> list[Batch]:
        """The headers that account for every offset of the hole, if there are such."""
        found = [batch for batch in self.headers if self.first_offset <= batch.base_offset < self.end_offset]
        starts = [*(batch.base_offset for batch in found), self.end_offset]
        return found if starts == [self.first_offset, *(batch.last_offset + 1 for batch in found)] else []


Piece = Stretch | Hole


def sound_end(copy: LogCopy, start: int) -> int:
    """Where the sound batches from `start` on end. Damage can make the inspection's log end false."""
    pieces = Scanner(copy, 0).scan(start, NO_END, may_begin_inside=True)
    return max((piece.last_offset + 1 for piece in pieces if isinstance(piece, Stretch)), default=start)


def hole_at(copy: LogCopy, offset: int) -> Hole | None:
    """For an offset within the log that has no record. None if that is put down to the cleaner."""
    scanner = Scanner(copy, 0)
    first = next(scanner.scan(offset, NO_END, may_begin_inside=True), None) or scanner.damage_at_end
    return first if isinstance(first, Hole) and first.first_offset <= offset else None


class Scanner:
    """Offsets that come in neither a stretch nor a hole were compacted away."""

    def __init__(
        self, copy: LogCopy, number: int, on_progress: Callable[[int], object] | None = None
    ) -> None:
        self.copy, self._number, self._on_progress = copy, number, on_progress
        self.absences = Absences(copy.partition)
        self.damage_at_end: Hole | None = None
        self._bases = [segment.base_offset for segment in copy.segments]
        self._folder = copy.partition.evidence.folder
        self._bookmark = "", 0, 0  # a file, a position and the next offset: where the last scan stopped
        self._next_offset = 0
        self._last_read: tuple[Segment, int] | None = None  # a segment, and the offset after its batches
        self._damage: Hole | None = None  # since the last sound batch

    def scan(self, start: int, end: int, *, may_begin_inside: bool) -> Iterator[Piece]:
        """With `end` at `NO_END` it reads to the end of the log, and leaves `damage_at_end`.

        With `may_begin_inside`, it takes a batch that begins below `start` and reaches it.
        """
        self._next_offset, self._damage, self._last_read = start, None, None
        first = max(0, bisect_right(self._bases, start) - 1)
        for index in range(first, bisect_left(self._bases, end)):
            segment = self.copy.segments[index]
            if not self._damage or self._damage.first_offset < segment.base_offset:
                yield from self._hole_before(segment.base_offset)
            self._damage = None
            next_base = self._bases[index + 1] if index + 1 < len(self._bases) else NO_END
            try:
                with walk_log(self._folder, segment) as walk:
                    yield from self._scan_file(walk, segment, min(end, next_base), may_begin_inside)
                    self._last_read = segment, walk.next_offset
            except OSError as error:
                path = self._folder.path_of(segment.file)
                reason = f"the file cannot be read: {describe_error(path, error)}"
                self._damage = self._damage or Hole(self._next_offset, NO_END, reason, file=path)
        self.damage_at_end = self._damage
        if end < NO_END:
            yield from self._hole_before(end)

    def _scan_file(self, walk: Walk, segment: Segment, end: int, may_begin_inside: bool) -> Iterator[Piece]:
        self._skip_to_start(walk, segment)
        one_by_one_below = 0
        while self._next_offset < end:
            position, least_offset = walk.position, walk.next_offset
            self._bookmark = segment.file, position, least_offset
            found = self._take_run(walk, segment, end) if position >= one_by_one_below else None
            if found and (found.first_offset < self._next_offset or self._may_hide_a_hole(found, segment)):
                one_by_one_below, found = walk.position, None
                walk.position, walk.next_offset = position, least_offset
            if not found:
                item = walk.step()
                if item is None:
                    return
                found = self._take_one(item, walk, segment)
                if found and self._stands_for_a_loss(item, segment):
                    yield from self._hole_before(min(end, found.last_offset + 1), inside=segment)
            if self._on_progress:
                self._on_progress(walk.position - position)
            if not found or found.last_offset < self._next_offset:
                self._damage = None if found else self._damage
            elif found.last_offset >= end:
                if found.first_offset >= end:
                    yield from self._hole_before(end, inside=segment)
                else:
                    self._note_damage(walk, segment, position, "its batches end at other offsets")
                return
            elif found.first_offset >= self._next_offset or may_begin_inside:
                yield from self._hole_before(found.first_offset, inside=segment)
                self._next_offset = found.last_offset + 1
                yield found
            else:
                self._note_damage(walk, segment, position, "its batches begin at other offsets")

    def _skip_to_start(self, walk: Walk, segment: Segment) -> None:
        if self._next_offset <= segment.base_offset:
            return
        seek(walk, self._folder, segment, self._next_offset)
        file, position, next_offset = self._bookmark
        if file == segment.file and position > walk.position and next_offset <= self._next_offset:
            walk.position, walk.next_offset = position, next_offset
        while walk.sound_run(self._next_offset):
            pass

    def _take_run(self, walk: Walk, segment: Segment, end: int) -> Stretch | None:
        position = walk.position
        if not (run := walk.sound_run(end)):
            return None
        records, _, has_transactions = frames.add_up(run.batches, NO_TIMESTAMP)
        stretch = self._stretch(walk, segment, position, run.batches.base_offsets[0], records)
        return stretch._replace(has_transactions=has_transactions)

    def _take_one(self, item: Batch | Damage, walk: Walk, segment: Segment) -> Stretch | None:
        if isinstance(item, Damage):
            is_unfinished = item.code == Code.TORN_TAIL and segment.state == "active"
            is_a_loss = not (is_unfinished and self.copy.may_be_written)
            if is_a_loss or self._next_offset < self.copy.promised_end:
                self._note_damage(walk, segment, item.position, item.reason)
            return None
        first_offset, count = item.base_offset, item.num_records
        if item.is_wrapper:
            inner = try_records(item, walk.limits)
            if isinstance(inner, Damage):
                return self._take_one(inner, walk, segment)
            first_offset, count = inner[0].offset, len(inner)
        if self._is_misplaced(item, first_offset, walk, segment):
            reason = f"a batch claims offset {item.base_offset}, which does not belong here"
            self._note_damage(walk, segment, item.position, reason)
            walk.next_offset = self._next_offset  # or the batches after it would seem out of order
            return None
        stretch = self._stretch(walk, segment, item.position, first_offset, count)
        return stretch._replace(has_transactions=item.is_transactional)

    def _is_misplaced(self, batch: Batch, first_offset: int, walk: Walk, segment: Segment) -> bool:
        """No CRC covers an offset, so after a gap only what follows the batch can vouch for it.

        The walk has asked the next sound batch. This asks a damaged one, and the checkpoints.
        """
        if first_offset <= self._next_offset:
            return False
        following = int.from_bytes(walk.blob.read(walk.position, 8))
        least_end = self._next_offset + batch.last_offset + 1 - first_offset
        if following == batch.last_offset + 1 or walk.sound_batch(walk.position):
            return False
        if least_end <= following <= batch.last_offset:
            return True
        promised_end = self.copy.promised_end
        is_exact = least_end == promised_end or not self.copy.may_be_written
        return segment.state == "active" and is_exact and least_end <= promised_end <= batch.last_offset

    def _stretch(self, walk: Walk, segment: Segment, position: int, first_offset: int, count: int) -> Stretch:
        place = self._number, segment.file, walk.blob.inode, position, walk.position
        return Stretch(*place, first_offset, walk.next_offset - 1, count)

    def _stands_for_a_loss(self, item: Batch | Damage, segment: Segment) -> bool:
        is_empty = isinstance(item, Batch) and is_placeholder(item)
        return is_empty and not self.absences.explains_gaps_in(segment)

    def _may_hide_a_hole(self, stretch: Stretch, segment: Segment) -> bool:
        has_gaps = stretch.records <= stretch.last_offset - stretch.first_offset
        return has_gaps and not self.absences.explains_gaps_in(segment)

    def _note_damage(self, walk: Walk, segment: Segment, position: int, reason: str) -> None:
        path = self._folder.path_of(segment.file)
        hole = self._damage or Hole(self._next_offset, NO_END, reason, "lost", path, position)
        start, headers = hole.position or 0, hole.headers
        follows = position == (headers[-1].position + headers[-1].size_bytes if headers else start)
        if follows and len(headers) < _MOST_HEADERS:
            headers += tuple(filter(None, [parse_header(walk.blob.read(position, HEADER_BYTES), position)]))
        self._damage = hole._replace(size_bytes=walk.position - start, headers=headers)

    def _hole_before(self, offset: int, inside: Segment | None = None) -> Iterator[Hole]:
        first, damage = self._next_offset, self._damage
        self._next_offset, self._damage = max(first, offset), None
        if offset <= first:
            return
        if damage:
            yield damage._replace(end_offset=offset)
        elif inside:
            yield from _as_hole(self.absences.inside(inside, first, offset), first, offset)
        elif self._last_read and self._last_read[0] is not self.copy.segments[-1]:
            yield from _as_hole(self._loss_after(*self._last_read), first, offset)
        else:
            before = self.absences.before_start()
            reason = before.reason if before and first < before.end_offset else "no segment holds them"
            yield Hole(first, offset, reason, file=self._folder.path)

    def lacks_a_segment(self, first: int) -> bool:
        """Whether more than the cleaner's work is missing between this offset and the next segment."""
        index = bisect_right(self._bases, first)
        is_between = 0 < index < len(self._bases)
        return not is_between or self._loss_after(self.copy.segments[index - 1], first) is not None

    def _loss_after(self, segment: Segment, first: int) -> LostOffsets | None:
        return self.absences.after(
            segment, first, self._bases[bisect_right(self._bases, segment.base_offset)]
        )


def _as_hole(loss: LostOffsets | None, first: int, end: int) -> Iterator[Hole]:
    if loss:
        yield Hole(first, end, loss.reason, file=loss.file)
