"""What one cleaning removes, record by record (Cleaner.doClean)."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from operator import attrgetter
from typing import Literal, NamedTuple, get_args

from logparse.cluster.model import Replica
from logparse.findings.model import Finding
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.loops import columns
from logparse.loops.keys import KeyMap, join_neighbours
from logparse.records.outcomes import Outcomes
from logparse.records.traces import Traces
from logparse.rules.cleaner import Cleaning
from logparse.segment.batch import CONTROL, HEADER_BYTES, NO_END, Batch, Record
from logparse.segment.blocks import Block, Flags, both, either, negated
from logparse.segment.record_filter import RecordFilter

RemovalKind = Literal["superseded", "keyless", "aborted", "tombstones", "markers"]
KINDS: tuple[RemovalKind, ...] = get_args(RemovalKind)
MAX_LISTED = 10_000
_BYTES_PER_KEY = 24  # in the broker's SkimpyOffsetMap


class _Superseded(NamedTuple):
    """Records at consecutive offsets, each of which has a later one with its key."""

    first_offset: int
    last_offset: int
    size_bytes: int


class _Judged(NamedTuple):
    record: Record
    is_superseded: bool


class _Sifted(NamedTuple):
    """A batch without the records that are the last values of their keys."""

    rest: list[_Judged | _Superseded]
    share: float
    """What a byte of its records takes on disk."""


class Tombstone(NamedTuple):
    offset: int
    key: bytes
    removable_at_ms: int | None
    """A cleaning at or after this drops it. None until some cleaning has fixed its horizon."""


class KeyVersion(NamedTuple):
    """One record of a key that was asked about."""

    record: Record
    segment: Segment
    removed_as: RemovalKind | None
    """None if the cleaning keeps it."""
    is_aborted: bool
    removable_at_ms: int | None
    producer_id: int | None
    """Only if it is in a transaction."""

    def removed_by_ms(self, cleaning: Cleaning) -> int | None:
        """When the record is off the disk at the latest. None if the next cleaning does not remove it."""
        if not self.removed_as or cleaning.latest_at_ms is None:
            return None
        return cleaning.latest_at_ms + cleaning.partition.config.number("file.delete.delay.ms")


class Removal:
    """What a cleaning removes. A record in a compressed batch counts for its share of the batch."""

    def __init__(self, end_offset: int) -> None:
        self.end_offset = end_offset
        """Where the cleaning stops. That is early if the broker's key map becomes full."""
        self.records = Counter[RemovalKind]()
        self.bytes = Counter[RemovalKind]()
        self.offsets: list[list[int]] | None = []
        """First and last of each run of removed records; None if there are over `MAX_LISTED`."""
        self.tombstones: list[Tombstone] = []
        """The first `MAX_LISTED` of those that stay."""
        self.tombstone_count = 0
        self.versions: list[KeyVersion] = []

    def remove(self, kind: RemovalKind, first_offset: int, last_offset: int, size_bytes: int) -> None:
        self.records[kind] += last_offset - first_offset + 1
        self.bytes[kind] += size_bytes
        if self.offsets and self.offsets[-1][1] == first_offset - 1:
            self.offsets[-1][1] = last_offset
        elif self.offsets is not None:
            self.offsets.append([first_offset, last_offset])
            if len(self.offsets) > MAX_LISTED:
                self.offsets = None

    def keep(self, tombstone: Tombstone) -> None:
        self.tombstone_count += 1
        if len(self.tombstones) < MAX_LISTED:
            self.tombstones.append(tombstone)


Removals = Mapping[str, Removal]
"""By the partition's path."""


def _iter_judged(
    cleaning: Cleaning, findings: list[Finding], start: int = 0, end: int = NO_END
) -> Iterator[tuple[Segment, Block, Flags]]:
    """Each block, with a flag for each batch that the cleaner takes for aborted."""
    partition, live = cleaning.partition, cleaning.partition.live_segments

    @cache
    def listed_aborts(number: int) -> set[int] | None:
        """The index of an active segment may trail its log."""
        return None if live[number].state == "active" else Traces(partition).listed_aborts(live[number])

    def is_listed(marker_offset: int) -> bool:
        """The cleaner learns of an abort only from the .txnindex."""
        listed = listed_aborts(bisect_right(live, marker_offset, key=attrgetter("base_offset")) - 1)
        return listed is None or marker_offset in listed

    outcomes = None
    for segment, block in required(partition.evidence.blocks(findings, start, end)):
        replica = Replica(cleaning.broker, partition)
        outcomes = outcomes or Outcomes(replica, segment, is_to_log_end=True, is_known=is_listed)
        aborted, _ = outcomes.judge(block.run)
        yield segment, block, aborted


def _are_data(block: Block, aborted: Flags) -> Flags:
    return both(block.have_attributes(CONTROL, 0), negated(columns.flags_at(aborted, block.records.batches)))


def _map_keys(cleaning: Cleaning) -> tuple[KeyMap, int]:
    """Only the dirty range is mapped, and only as far as the broker's buffer would reach."""
    config = cleaning.partition.config
    buffer_bytes = min(
        config.number("log.cleaner.dedupe.buffer.size") // max(1, config.number("log.cleaner.threads")),
        2**31 - 1,
    )
    room = int(buffer_bytes // _BYTES_PER_KEY * float(config["log.cleaner.io.buffer.load.factor"].value))
    start, end = max(cleaning.first_dirty_offset, cleaning.start_offset), cleaning.end_offset
    keys, mapped_to = KeyMap(min(room, max(0, end - start))), start
    for _, block, aborted in _iter_judged(cleaning, [], start, end):
        are_wanted = both(RecordFilter(start, end - 1).matches(block), negated(block.keys.are_null()))
        keyed = block.only(both(are_wanted, _are_data(block, aborted)))
        offsets = keyed.records.offsets
        if (count := keys.put(keyed.keys.to_list(), offsets)) < len(keyed):
            passed = [*block.batches.last_offsets[: keyed.records.batches[count]], *offsets[:count]]
            return keys, max(passed, default=mapped_to - 1) + 1
        mapped_to = block.run.next_offset
    return keys, end


def _iter_sifted(
    cleaning: Cleaning, keys: KeyMap, spared_keys: Collection[bytes | None], findings: list[Finding]
) -> Iterator[tuple[Segment, Batch, _Sifted, bool]]:
    """Each batch with its segment, what is to be judged of its records, and whether it was aborted."""
    for segment, block, aborted in _iter_judged(cleaning, findings):
        are_data, row_ranges = _are_data(block, aborted), list(block.iter_rows_by_batch())
        own_keys = block.keys.to_list()
        superseded = both(are_data, keys.are_superseded(own_keys, block.records.offsets))
        spared = bytes(map(spared_keys.__contains__, own_keys) if spared_keys else len(block))
        joined = both(superseded, negated(spared))
        are_odd = either(
            either(negated(are_data), spared), either(block.keys.are_null(), block.values.are_null())
        )
        odd_rows = columns.flagged_rows(both(are_odd, negated(joined)))

        ends, header_bytes = columns.positions_of(block.records.sizes), HEADER_BYTES * (block.run.magic == 2)
        sizes = zip(block.batches.sizes, row_ranges, strict=True)
        shares = [(size - header_bytes) / max(1, ends[rows.stop] - ends[rows.start]) for size, rows in sizes]
        by_row: dict[int, _Judged | _Superseded] = {
            row: _Superseded(*found) for row, found in join_neighbours(joined, block.records, shares).items()
        }
        for row, record in zip(odd_rows, block.take(odd_rows).record_list(), strict=True):
            by_row[row] = _Judged(record, bool(superseded[row]))
        rests: list[list[_Judged | _Superseded]] = [[] for _ in row_ranges]
        owners = block.records.batches
        for row in sorted(by_row):
            rests[owners[row]].append(by_row[row])
        for batch, rest, share, is_aborted in zip(block.run, rests, shares, aborted, strict=True):
            yield segment, batch, _Sifted(rest, share), bool(is_aborted)


def simulate(
    cleaning: Cleaning, now_ms: int, findings: list[Finding], followed: Collection[bytes | None] = ()
) -> Removal:
    """Simulates the next cleaning. If none is coming, it simulates one that runs now.

    The result has a version for each record whose key is `followed`.
    """
    partition, at_ms = cleaning.partition, cleaning.due_at_ms or now_ms
    keys, end_offset = _map_keys(cleaning)
    removal = Removal(end_offset)
    keep_ms = partition.config.number("delete.retention.ms")
    clean = [
        segment for segment in partition.live_segments if segment.base_offset < cleaning.first_dirty_offset
    ]
    legacy_horizon_ms = clean[-1].mtime_ms - keep_ms if clean else 0
    writing: set[int] = set()  # producers with data in the transaction that their next marker ends

    for segment, batch, sifted, is_aborted in _iter_sifted(cleaning, keys, followed, findings):
        # Whole segments are rewritten, even where the map filled up halfway through one.
        is_rewritten = segment.base_offset < end_offset
        outlasts_retention = segment.base_offset >= cleaning.start_offset
        horizon_ms = batch.delete_horizon_ms
        if batch.magic < 2 or not partition.release.has_delete_horizons:
            has_expired = segment.mtime_ms <= legacy_horizon_ms
        else:
            has_expired = horizon_ms is not None and horizon_ms <= at_ms
            if horizon_ms is None and is_rewritten and cleaning.due_at_ms:
                horizon_ms = at_ms + keep_ms
        is_spent_marker = batch.is_control and has_expired and batch.producer_id not in writing
        if batch.is_transactional and outlasts_retention:
            if batch.is_control:
                writing.discard(batch.producer_id)
            else:
                writing.add(batch.producer_id)
        is_data = not batch.is_control and not is_aborted
        batch_kind: RemovalKind | None = None
        if is_aborted:
            batch_kind = "aborted"
        elif is_spent_marker:
            batch_kind = "markers"

        removed = 0
        kind: RemovalKind | None = None
        for item in sifted.rest:
            if isinstance(item, _Superseded):
                if outlasts_retention:
                    kind, removed = "superseded", removed + item.last_offset - item.first_offset + 1
                    removal.remove(kind, *item)
                continue
            record = item.record
            if is_data:
                kind = _judge(item, has_expired) if record.offset < end_offset else None
            elif is_rewritten:
                kind = batch_kind
            if record.key in followed and not batch.is_control:
                brief = record._replace(value=None if record.value is None else b"", headers=())
                producer_id = batch.producer_id if batch.is_transactional else None
                removal.versions.append(KeyVersion(brief, segment, kind, is_aborted, horizon_ms, producer_id))
            if not outlasts_retention:
                continue
            if kind:
                removed += 1
                removal.remove(kind, record.offset, record.offset, round(record.size_bytes * sifted.share))
            elif is_data and record.value is None and record.key is not None:
                removal.keep(Tombstone(record.offset, record.key, horizon_ms))
        loses_header = batch.magic == 2 and batch.last_offset + 1 != cleaning.end_offset
        if kind and removed == batch.num_records and loses_header:
            removal.bytes[kind] += HEADER_BYTES
    return removal


def _judge(item: _Judged, has_expired: bool) -> RemovalKind | None:
    record = item.record
    if record.key is None:
        return "keyless"
    if item.is_superseded:
        return "superseded"
    return "tombstones" if record.value is None and has_expired else None
