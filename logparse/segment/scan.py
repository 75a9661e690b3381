"""Reads every batch of a log, checks its CRC, and keeps only the totals."""

import gc
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from logparse.errors import FormatError, LimitError
from logparse.findings.codes import Code
from logparse.limits import Limits
from logparse.segment import fast
from logparse.segment.batch import NO_TIMESTAMP, Batch, Record
from logparse.segment.holes import NOTE_BYTES, Holes
from logparse.segment.index import (
    OFFSET_ENTRY_BYTES,
    TIME_ENTRY_BYTES,
    OffsetEntry,
    TimeEntry,
    parse_offset_entries,
    parse_time_entries,
)
from logparse.segment.records import read_records
from logparse.segment.walk import NO_END, Damage, Walk, skipped

_SPLIT_BYTES = 64 << 20
_NOTES_AT_ONCE = 2048
_NO_ENTRIES = memoryview(b"")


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

    def __init__(self, walk: "Walk | _Start", offset_index: bytes = b"", time_index: bytes = b"") -> None:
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

    def _add_natively(self, walk: Walk, notes: bytearray | None) -> None:
        def scan_window(window: fast.Window) -> fast.Advance[fast.Scanned | None]:
            return fast.scan(
                window, self.max_timestamp_ms, self._base_offset, self._offset_index, self._time_index, notes
            )

        scanned = walk.advance_natively(scan_window, mapped=True)
        if scanned is None:
            walk.stop_mapping()
            return
        if notes and scanned.noted_bytes:
            self.damage.add_notes(notes[: scanned.noted_bytes], scanned.bad_bytes)
        self._add_scanned(scanned)

    def _add_pieces(self, walk: Walk, jobs: int, report: Callable[[], None]) -> None:
        """Goes as far as the pieces give what a scan from the start would have given."""
        from logparse.segment.split import scan_pieces

        with closing(scan_pieces(walk, self._offset_index, self._time_index, jobs)) as pieces:
            for (window, offsets, times), (position, next_offset, scanned) in pieces:
                guess = window.position, window.next_offset, len(offsets), len(times)
                truth = walk.position, walk.next_offset, len(self._offset_index), len(self._time_index)
                # The piece has held its time index against its own timestamps alone.
                is_outdone = bool(times) and int.from_bytes(times[:8], signed=True) < self.max_timestamp_ms
                if scanned is None or guess != truth or is_outdone:
                    return
                self._add_scanned(scanned)
                walk.position, walk.next_offset = position, next_offset
                report()

    def _add_scanned(self, scanned: fast.Scanned) -> None:
        if scanned.first_offset >= 0 and self.first_offset is None:
            self.first_offset = scanned.first_offset
        self.batches += scanned.batches
        self.records += scanned.records
        self.max_timestamp_ms = max(self.max_timestamp_ms, scanned.max_timestamp_ms)
        self._offset_index, self._time_index = scanned.offset_index_left, scanned.time_index_left
        for producer in scanned.producers:
            if producer.has_ended_a_transaction:
                self._end_transaction(producer.producer_id)
            if producer.first_offset >= 0:
                opened = OpenTransaction(
                    producer.producer_id, producer.epoch, producer.first_offset, producer.timestamp_ms
                )
                self.transactions_open.setdefault(producer.producer_id, opened)

    def _end_transaction(self, producer_id: int) -> None:
        self.transactions_ended.add(producer_id)
        self.transactions_open.pop(producer_id, None)

    def _count(self, batch: Batch, records: int) -> None:
        self.batches += 1
        self.records += records
        self.max_timestamp_ms = max(self.max_timestamp_ms, batch.max_timestamp_ms)

    def _add_batch(self, batch: Batch, walk: Walk, least_offset: int) -> None:
        first_offset, count = batch.base_offset, batch.num_records
        if batch.magic < 2 and batch.codec != "none":
            inner = try_records(batch, walk.limits)
            if isinstance(inner, Damage):
                self._add_damage(inner)
                return
            first_offset, count = inner[0].offset, len(inner)
        self._count(batch, count)
        if self.first_offset is None:
            self.first_offset = first_offset
        if batch.is_transactional and batch.is_control:
            self._end_transaction(batch.producer_id)
        elif batch.is_transactional:
            opened = OpenTransaction(
                batch.producer_id, batch.producer_epoch, first_offset, batch.max_timestamp_ms
            )
            self.transactions_open.setdefault(batch.producer_id, opened)
        self._confirm_indexes(batch, least_offset)

    def _confirm_indexes(self, batch: Batch, least_offset: int) -> None:
        """These rules hold for the index styles of every Kafka version; see formats/."""
        while self._offset_index:
            [entry] = parse_offset_entries(self._offset_index[:OFFSET_ENTRY_BYTES], self._base_offset)
            if entry.position >= batch.position + batch.size_bytes:
                break
            self._offset_index = self._offset_index[OFFSET_ENTRY_BYTES:]
            if entry.position != batch.position or entry.offset < least_offset:
                self.bad_offset_entry, self._offset_index = entry, _NO_ENTRIES
        while self._time_index:
            [stamp] = parse_time_entries(self._time_index[:TIME_ENTRY_BYTES], self._base_offset)
            if stamp.offset > batch.last_offset:
                break
            self._time_index = self._time_index[TIME_ENTRY_BYTES:]
            if stamp.timestamp_ms != self.max_timestamp_ms:
                self.bad_time_entry, self._time_index = stamp, _NO_ENTRIES

    def _add_damage(self, damage: Damage) -> None:
        if damage.batch:
            self._count(damage.batch, max(damage.batch.num_records, 0))
        if damage.code != Code.TORN_TAIL:  # index entries cannot be checked after a hole
            self._offset_index = self._time_index = _NO_ENTRIES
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
            [self.bad_offset_entry] = parse_offset_entries(
                self._offset_index[:OFFSET_ENTRY_BYTES], self._base_offset
            )
        if self._time_index:
            [self.bad_time_entry] = parse_time_entries(self._time_index[:TIME_ENTRY_BYTES], self._base_offset)
        self._offset_index = self._time_index = _NO_ENTRIES


def scan_healthy(
    log: bytes, base_offset: int, end_offset: int, limits: Limits, offset_index: bytes, time_index: bytes
) -> Totals | None:
    """A fast `scan` of a log that is in memory. It gives None unless the native reader accepts every byte."""
    if not fast.use_native or end_offset > NO_END:
        return None
    bounds = limits.max_batch_bytes, limits.max_batch_records, limits.max_batch_headers
    window = fast.Window(memoryview(log), 0, base_offset, end_offset, *bounds)
    position, next_offset, scanned = fast.scan(
        window, NO_TIMESTAMP, base_offset, memoryview(offset_index), memoryview(time_index)
    )
    if not scanned or position < len(log) or scanned.offset_index_left or scanned.time_index_left:
        return None
    totals = Totals(_Start(0, base_offset, next_offset))
    totals._add_scanned(scanned)
    totals.data_bytes, totals._offset_index, totals._time_index = position, _NO_ENTRIES, _NO_ENTRIES
    return totals


def try_records(batch: Batch, limits: Limits) -> list[Record] | Damage:
    try:
        return read_records(batch, limits)
    except FormatError as error:
        code = Code.BATCH_OVER_LIMIT if isinstance(error, LimitError) else Code.BAD_RECORDS
        damage = skipped(batch, code, f"a batch cannot be read: {error}")
    gc.collect(0)  # a parser that failed halfway could not be taken apart, and holds a copy of the batch
    return damage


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

    if fast.use_native and jobs > 1 and walk.blob.size - walk.position > _SPLIT_BYTES:
        totals._add_pieces(walk, jobs, report)
    notes = None  # there is room for them only after the first bad CRC, which ends the check of the indexes
    while walk.position < walk.blob.size:
        start = walk.position
        if fast.use_native:
            if not notes and Code.BAD_CRC in totals.damage.extents:
                notes = bytearray(_NOTES_AT_ONCE * NOTE_BYTES)
            totals._add_natively(walk, notes if walk.is_past_damage else None)
        if walk.position == start:
            least_offset = walk.next_offset
            item = walk.step()
            if item is None:
                break
            if isinstance(item, Damage):
                totals._add_damage(item)
            else:
                totals._add_batch(item, walk, least_offset)
        report()
    totals._finish(walk)
    if on_progress:
        on_progress(max(0, walk.blob.size - reported))
    return totals
