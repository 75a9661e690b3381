"""Reads every batch of a log, checks its CRC, and keeps only the totals."""

from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from logparse.findings.codes import Code
from logparse.limits import Limits
from logparse.loops import frames
from logparse.loops.memory import IS_COMPILED, guarded, keep_freed_buffers
from logparse.loops.tables import Batches
from logparse.segment.batch import NO_END, NO_TIMESTAMP, Batch
from logparse.segment.holes import Holes, pass_lone_faults
from logparse.segment.index import (
    OFFSET_ENTRY_BYTES,
    TIME_ENTRY_BYTES,
    OffsetEntry,
    TimeEntry,
    parse_offset_entries,
    parse_time_entries,
)
from logparse.segment.runs import Run, Window
from logparse.segment.walk import Damage, Walk

_LEAST_MAP_BYTES, _MAP_BYTES = 1 << 20, 16 << 20
_SPLIT_BYTES = 64 << 20
_NOTHING = memoryview(b"")


class OpenTransaction(NamedTuple):
    producer_id: int
    producer_epoch: int
    first_offset: int
    timestamp_ms: int


class _Start(NamedTuple):
    position: int
    base_offset: int
    next_offset: int


class Totals:
    """What a scan saw. Like kafka-dump-log, it counts damaged batches too, if their header is whole."""

    are_indexes_sound = False
    """True if both indexes are known to be whole, trimmed and right. False says nothing."""

    def __init__(
        self,
        walk: "Walk | _Start",
        offset_index: bytes | memoryview = b"",
        time_index: bytes | memoryview = b"",
    ) -> None:
        self.start = walk.position
        self.batches = 0
        self.records = 0
        self.first_offset: int | None = None
        self.next_offset = walk.next_offset
        self.max_timestamp_ms = NO_TIMESTAMP
        self.data_bytes = walk.position
        """The size of the log without zero padding and without an incomplete last batch."""
        self.damage = Holes()
        self.transactions_ended: set[int] = set()
        self.transactions_open: dict[int, OpenTransaction] = {}
        self.bad_offset_entry: OffsetEntry | None = None
        self.bad_time_entry: TimeEntry | None = None
        self._base_offset = walk.base_offset
        self._offset_index = memoryview(offset_index)
        self._time_index = memoryview(time_index)

    @property
    def crc_ok(self) -> bool:
        return Code.BAD_CRC not in self.damage.extents and Code.BAD_FRAMING not in self.damage.extents

    def _add(self, batches: Batches, least_offset: int) -> None:
        """Adds sound batches, before which the log had reached `least_offset`."""
        if self.first_offset is None:
            self.first_offset = batches.base_offsets[0]
        if self._offset_index or self._time_index:
            self._confirm_indexes(batches, least_offset)
        if self._count(batches):
            ended, opened = frames.follow_transactions(batches)
            facts = (
                batches.producer_ids,
                batches.producer_epochs,
                batches.base_offsets,
                batches.max_timestamps,
            )
            self._add_transactions(
                ended,
                {
                    producer: OpenTransaction(*(fact[row] for fact in facts))
                    for producer, row in opened.items()
                },
            )

    def _count(self, batches: Batches) -> bool:
        """Returns whether any of them is in a transaction."""
        records, self.max_timestamp_ms, has_transactions = frames.add_up(batches, self.max_timestamp_ms)
        self.batches += len(batches)
        self.records += records
        return has_transactions

    def _add_transactions(self, ended: set[int], opened: dict[int, OpenTransaction]) -> None:
        self.transactions_ended |= ended
        for producer_id in ended:
            self.transactions_open.pop(producer_id, None)
        for producer_id, transaction in opened.items():
            self.transactions_open.setdefault(producer_id, transaction)

    def _confirm_indexes(self, batches: Batches, least_offset: int) -> None:
        used, is_wrong = frames.confirm_offsets(self._offset_index, self._base_offset, least_offset, batches)
        self._offset_index = self._offset_index[used:]
        if is_wrong:
            self._blame_offset_entry()
        used, is_wrong = frames.confirm_times(
            self._time_index, self._base_offset, self.max_timestamp_ms, batches
        )
        self._time_index = self._time_index[used:]
        if is_wrong:
            self._blame_time_entry()

    def _blame_offset_entry(self) -> None:
        [self.bad_offset_entry] = parse_offset_entries(
            self._offset_index[:OFFSET_ENTRY_BYTES], self._base_offset
        )
        self._offset_index = _NOTHING

    def _blame_time_entry(self) -> None:
        [self.bad_time_entry] = parse_time_entries(self._time_index[:TIME_ENTRY_BYTES], self._base_offset)
        self._time_index = _NOTHING

    def _add_window(self, window: Window) -> Window:
        """Adds the batches at its start that need no judgement, and returns the rest."""
        for run in window.iter_sound_runs():
            self._add(run.batches, window.next_offset)
            window = window.after(run)
        return window

    def _add_mapped(self, walk: Walk) -> bool:
        """Returns whether it got far."""
        window = walk.window_of(walk.blob.map(walk.position, _MAP_BYTES))
        with guarded(window.data):
            rest = self._add_window(window)
        walk.position, walk.next_offset = rest.position, rest.next_offset
        return rest.position - window.position > _LEAST_MAP_BYTES

    def _add_pieces(self, walk: Walk, jobs: int, report: Callable[[], None]) -> None:
        """Goes as far as the pieces give what a scan from the start would have given."""
        from logparse.segment.pieces import MOST_JOBS, Piece, iter_pieces
        from logparse.segment.threads import ordered_map

        def scan_piece(piece: Piece) -> tuple[Piece, Totals, Window]:
            """What it returns keeps nothing mapped."""
            window, offsets, times = piece
            totals = Totals(_Start(window.position, walk.base_offset, window.next_offset), offsets, times)
            with guarded(window.data):
                rest = totals._add_window(window)
            return Piece(window._replace(data=_NOTHING), offsets, times), totals, rest._replace(data=_NOTHING)

        jobs = min(jobs, MOST_JOBS)
        pieces = iter_pieces(walk, self._offset_index, self._time_index, jobs)
        with closing(ordered_map(scan_piece, pieces, jobs)) as scanned:
            for (window, offsets, times), totals, rest in scanned:
                guess = window.position, window.next_offset, len(offsets), len(times)
                truth = walk.position, walk.next_offset, len(self._offset_index), len(self._time_index)
                # The piece has held its time index against its own timestamps alone.
                is_outdone = bool(times) and int.from_bytes(times[:8], signed=True) < self.max_timestamp_ms
                if guess != truth or is_outdone or totals.bad_offset_entry or totals.bad_time_entry:
                    return
                self._extend(totals)
                walk.position, walk.next_offset = rest.position, rest.next_offset
                report()

    def _extend(self, later: "Totals") -> None:
        if self.first_offset is None:
            self.first_offset = later.first_offset
        self.batches += later.batches
        self.records += later.records
        self.max_timestamp_ms = max(self.max_timestamp_ms, later.max_timestamp_ms)
        self._offset_index, self._time_index = later._offset_index, later._time_index
        self._add_transactions(later.transactions_ended, later.transactions_open)

    def _add_lone_faults(self, walk: Walk) -> bool:
        """Returns whether it met any."""
        least_offset = walk.next_offset
        if not (passed := pass_lone_faults(walk)):
            return False
        sound, bad = passed
        self.damage.add_bad_batches(bad)
        self._count(bad.batches)
        self._add(sound.batches, least_offset)
        return True

    def _add_wrapper(self, batch: Batch, limits: Limits, least_offset: int) -> None:
        """Only the messages inside it tell its first offset, and how many they are."""
        from logparse.segment.splitting import try_records

        inner = try_records(batch, limits)
        if isinstance(inner, Damage):
            self._add_damage(inner)
        else:
            self._add(
                Run.of(batch._replace(base_offset=inner[0].offset, num_records=len(inner))).batches,
                least_offset,
            )

    def _add_damage(self, damage: Damage) -> None:
        if damage.batch:
            self._count(Run.of(damage.batch._replace(num_records=max(damage.batch.num_records, 0))).batches)
        if damage.code != Code.TORN_TAIL:  # index entries cannot be checked after a hole
            self._offset_index = self._time_index = _NOTHING
        self.damage.add(damage)

    def _finish(self, walk: Walk) -> None:
        damage = self.damage.last
        self.data_bytes = walk.position
        if damage and damage.code == Code.TORN_TAIL:
            self.data_bytes = min(walk.position, damage.position)
        self.next_offset = walk.next_offset
        # A last batch with a bad CRC still took its offsets, as far as the broker knows.
        last = damage.batch if damage else None
        if damage and last and last.base_offset == damage.first_offset and last.last_offset < walk.end_offset:
            self.next_offset = max(self.next_offset, last.last_offset + 1)
        if self._offset_index:
            self._blame_offset_entry()
        if self._time_index:
            self._blame_time_entry()


def scan_healthy(
    log: bytes, base_offset: int, end_offset: int, limits: Limits, offset_index: bytes, time_index: bytes
) -> Totals | None:
    """A quick `scan` of a small log that is in memory. It gives None unless all is well with it."""
    if end_offset > NO_END:
        return None
    totals = Totals(_Start(0, base_offset, base_offset), offset_index, time_index)
    rest = totals._add_window(Window(memoryview(log), 0, base_offset, end_offset, limits))
    if (
        rest.data
        or totals._offset_index
        or totals._time_index
        or totals.bad_offset_entry
        or totals.bad_time_entry
    ):
        return None
    totals.data_bytes, totals.next_offset = rest.position, rest.next_offset
    totals._offset_index = totals._time_index = _NOTHING
    return totals


def scan(
    walk: Walk,
    *,
    offset_index: bytes = b"",
    time_index: bytes = b"",
    on_progress: Callable[[int], object] | None = None,
    jobs: int = 1,
) -> Totals:
    """Reads to the end of the log. Any index entries that are given are compared with the batches."""
    totals = Totals(walk, offset_index, time_index)
    reported = walk.position

    def report() -> None:
        nonlocal reported
        if on_progress and walk.position - reported > 1 << 20:
            on_progress(walk.position - reported)
            reported = walk.position

    may_map = IS_COMPILED and walk.blob.size - walk.position > _LEAST_MAP_BYTES
    if may_map:
        keep_freed_buffers()
    if may_map and jobs > 1 and walk.blob.size - walk.position > _SPLIT_BYTES:
        totals._add_pieces(walk, jobs, report)
    while True:
        while (
            may_map and walk.is_healthy_so_far and walk.position < walk.blob.size and totals._add_mapped(walk)
        ):
            report()
        least_offset = walk.next_offset
        if (item := walk.next_run()) is None:
            break
        if isinstance(item, Damage):
            totals._add_damage(item)
            while item.code == Code.BAD_CRC and totals._add_lone_faults(walk):
                report()
        elif item.magic < 2 and (batch := item.batch(0)).is_wrapper:
            totals._add_wrapper(batch, walk.limits, least_offset)
        else:
            totals._add(item.batches, least_offset)
        report()
    totals._finish(walk)
    if on_progress:
        on_progress(max(0, walk.blob.size - reported))
    return totals
