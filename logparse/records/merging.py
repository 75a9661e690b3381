"""Puts one log together: the best copy, with its holes filled from the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from logparse.cluster.ranking import rank
from logparse.errors import InputError
from logparse.records.currency import iter_doubts
from logparse.records.ledger import settle
from logparse.records.lineage import SharedHistory, find_diverged_tails
from logparse.records.model import DivergedTail, Log, MergedLog, MergeOptions, Stretch
from logparse.records.scanning import Hole, Piece, Scanner, sound_end
from logparse.records.stretches import folder_of, iter_batches
from logparse.segment.walk import NO_END
from logparse.sources.failures import describe_error

STRETCH_BYTES = 4 << 20
_COMMITTED = MergeOptions()

Progress = Callable[[int], object]
"""Is told how many more bytes were scanned."""


def merge(log: Log, options: MergeOptions = _COMMITTED, on_progress: Progress | None = None) -> MergedLog:
    """Reads every batch of the best copy. Raises `InputError` if a broker removes a file meanwhile."""
    merger = Merger(log, on_progress)
    start = max(merger.start_offset, options.from_offset)
    try:
        pieces = list(_joined(merger.iter_pieces(start)))
        end = max(merger.end_offset, merger.start_offset)
        merged = settle(log, pieces, range(start, end), merger.committed_end, options)
    except OSError as error:
        path = error.filename or log.best.partition.path
        raise InputError(f"{path} cannot be read: {describe_error(path, error)}") from None
    doubts = (*merged.doubts, *iter_doubts(log))
    return replace(merged, diverged_tails=find_diverged_tails(log, end), doubts=doubts)


def merge_tail(
    log: Log, tail: DivergedTail, options: MergeOptions = _COMMITTED, on_progress: Progress | None = None
) -> MergedLog:
    """A diverged tail as a log of its own. The high watermark does not limit it."""
    alone = replace(log, copies=(replace(log.copies[tail.copy], committed_end=NO_END),))
    options = options._replace(from_offset=max(options.from_offset, tail.from_offset))
    return replace(merge(alone, options, on_progress), doubts=())


class Merger:
    """Gives the stretches and the holes of a log, in order."""

    def __init__(self, log: Log, on_progress: Progress | None) -> None:
        self._log, self._best = log, log.best
        self._scanners = [Scanner(log.best, 0, on_progress)]
        self._scanners += (Scanner(copy, number) for number, copy in enumerate(log.copies) if number)
        self._lineages = [SharedHistory(log.best, copy) for copy in log.copies]
        self._log_start = self._find_log_start()
        self.start_offset = self._scan_start = self._log_start
        if log.include_deleted:
            bases = (copy.segments[0].base_offset for copy in log.copies if copy.segments)
            self.start_offset = min([self._log_start, *bases])
        self.end_offset = 0

    @property
    def committed_end(self) -> int:
        """What lies below any replica's high watermark is committed, and checkpoints differ in age."""
        copies = zip(self._log.copies, self._lineages, strict=True)
        known = (
            min(c.committed_end, lineage.shared_end) for c, lineage in copies if c.committed_end < NO_END
        )
        return max([self._best.committed_end, *known])

    def _find_log_start(self) -> int:
        """Records that were deleted on purpose stay deleted, even if another copy still has them."""
        leader = rank(scanner.copy.partition for scanner in self._scanners)[0]
        leaders = (scanner for scanner in self._scanners if scanner.copy.partition is leader)
        return max(scanner.absences.start_offset for scanner in (self._scanners[0], *leaders))

    def iter_pieces(self, start: int) -> Iterator[Piece]:
        scanner, self._scan_start, reached = self._scanners[0], start, start
        for piece in scanner.scan(start, NO_END, may_begin_inside=True):
            if isinstance(piece, Hole):
                yield from self._fill(piece)
                reached = piece.end_offset
            else:
                yield piece
                reached = piece.last_offset + 1
        reached = max([reached, *(segment.base_offset for segment in self._best.segments[-1:])])
        self.end_offset = reached if reached > start else min(start, self._best.partition.log_end_offset)
        if hole := self._hole_at_end(reached, scanner.damage_at_end):
            yield from self._fill(hole)
            self.end_offset = hole.end_offset

    def _hole_at_end(self, reached: int, damage: Hole | None) -> Hole | None:
        """A log that ends before it should goes on as far as any copy of its lineage does."""
        best = self._best
        has_lost_a_file = any(base >= reached for base in best.missing_bases)
        end = max(best.promised_end, self.committed_end if self.committed_end < NO_END else 0)
        if not damage and end <= reached and not has_lost_a_file:
            return None
        for copy, lineage in zip(self._log.copies[1:], self._lineages[1:], strict=True):
            end = max(end, min(sound_end(copy, reached), lineage.shared_end))
        hole = damage or Hole(reached, end, "the log ends before them", file=best.partition.path)
        if end <= reached and hole.header and hole.header.base_offset == reached:
            is_plausible = hole.header.last_offset - reached < hole.header.num_records
            end = hole.header.last_offset + 1 if is_plausible else end
        if end <= reached:
            hole = hole._replace(reason=f"{hole.reason}, and nothing shows how many offsets followed")
        return hole._replace(first_offset=reached, end_offset=max(end, reached + 1))

    def _fill(self, hole: Hole, number: int = 1) -> Iterator[Piece]:
        """Fills what it can from the copy of this number, and the rest from those after it."""
        if number == len(self._scanners):
            yield from self._name_cause(hole)
            return
        lineage = self._lineages[number]
        first, end = hole.first_offset, min(hole.end_offset, lineage.shared_end)
        if first >= end or not lineage.may_fill(first, end):
            yield from self._fill(hole, number + 1)
            return
        scanner = self._scanners[number]
        pieces = list(_joined(scanner.scan(first, end, may_begin_inside=first == self._scan_start)))
        if self._would_undo_compaction(hole, number, pieces):
            remark = f"; {scanner.copy.owner} has them, with records that the cleaner had removed here"
            hole = hole._replace(reason=hole.reason + remark)
            pieces = self._only_the_same_batch(hole, pieces, end)
        reached = first
        for piece in [*pieces, hole._replace(first_offset=end)]:
            if reached < piece.first_offset:
                yield Hole(reached, piece.first_offset, "the cleaner removed them", "compacted", copy=number)
            reached = piece.last_offset + 1 if isinstance(piece, Stretch) else piece.end_offset
            if isinstance(piece, Stretch):
                yield piece
            elif piece.first_offset < piece.end_offset:
                rest = hole._replace(first_offset=piece.first_offset, end_offset=piece.end_offset)
                yield from self._fill(rest, number + 1)

    def _would_undo_compaction(self, hole: Hole, number: int, pieces: list[Piece]) -> bool:
        """A copy that was cleaned less far may hold a key whose tombstone the best copy has removed."""
        ours, theirs = self._best.cleaned_below, self._log.copies[number].cleaned_below or 0
        if hole.end_offset <= self._log_start:
            return False
        if ours is None:  # then it may have cleaned all but the active segment
            has_checkpoints = self._best.committed_end < NO_END
            ours = 0 if has_checkpoints or not self._best.segments else self._best.segments[-1].base_offset
        if hole.first_offset >= ours or theirs >= ours or not self._scanners[0].absences.may_be_compacted:
            return False
        size_bytes = sum(piece.size_bytes for piece in pieces if isinstance(piece, Stretch))
        return size_bytes > hole.size_bytes

    def _only_the_same_batch(self, hole: Hole, pieces: list[Piece], end: int) -> list[Piece]:
        """The other copy may still have the one damaged batch just as it was, which its CRC shows."""
        header = hole.header
        if header and header.size_bytes == hole.size_bytes:
            for stretch in (piece for piece in pieces if isinstance(piece, Stretch)):
                for batch in iter_batches(folder_of(self._log, stretch), stretch):
                    if (batch.base_offset, batch.crc, batch.magic) == (header.base_offset, header.crc, 2):
                        place = batch.position, batch.position + batch.size_bytes
                        offsets = batch.base_offset, batch.last_offset, batch.num_records
                        same = Stretch(*stretch[:3], *place, *offsets, batch.is_transactional)
                        rest = hole._replace(first_offset=batch.last_offset + 1, end_offset=end)
                        is_more_lost = rest.first_offset < end and self._scanners[0].lacks_a_segment(
                            rest.first_offset
                        )
                        return [same, rest] if is_more_lost else [same]
        return [hole._replace(end_offset=end)]

    def _name_cause(self, hole: Hole) -> Iterator[Hole]:
        """Not all that is absent is lost: it may lie below the log start, or in remote storage."""
        partition, first, end = self._best.partition, hole.first_offset, hole.end_offset
        is_tiered = partition.config.is_tiered or partition.tiering_sign is not None
        local_start = self._best.segments[0].base_offset if is_tiered and self._best.segments else 0
        if first < self._log_start and hole.position is None:
            yield Hole(first, first := min(end, self._log_start), "they are below the log start", "deleted")
        if first < min(end, local_start):
            yield Hole(first, first := min(end, local_start), "they are only in remote storage", "remote")
        if first < end:
            yield hole._replace(first_offset=first)


def _joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Joins the stretches that follow each other in a file, up to `STRETCH_BYTES`."""
    held: Piece | None = None
    for piece in pieces:
        if isinstance(held, Stretch) and isinstance(piece, Stretch) and _may_join(held, piece):
            held = held._replace(
                end_position=piece.end_position,
                last_offset=piece.last_offset,
                records=held.records + piece.records,
                has_transactions=held.has_transactions or piece.has_transactions,
            )
            continue
        if held:
            yield held
        held = piece
    if held:
        yield held


def _may_join(stretch: Stretch, later: Stretch) -> bool:
    is_next = (stretch.copy, stretch.file, stretch.end_position) == (
        later.copy,
        later.file,
        later.start_position,
    )
    return is_next and later.end_position - stretch.start_position <= STRETCH_BYTES
