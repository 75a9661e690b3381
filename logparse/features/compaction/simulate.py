"""What one cleaning removes, record by record (Cleaner.doClean)."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from operator import attrgetter
from typing import Literal, NamedTuple, TypeVar, get_args

from logparse.broker.model import Partition
from logparse.findings.model import Finding
from logparse.limits import Limits
from logparse.logdir.evidence import required
from logparse.logdir.model import Segment
from logparse.records.traces import Traces
from logparse.rules.cleaner import Cleaning
from logparse.segment.batch import HEADER_BYTES, Batch, Record
from logparse.segment.key_map import KeyMap, Sifted, Superseded
from logparse.segment.scan import try_records
from logparse.segment.walk import Damage
from logparse.system_topics.transactions import Outcomes

RemovalKind = Literal["superseded", "keyless", "aborted", "tombstones", "markers"]
KINDS: tuple[RemovalKind, ...] = get_args(RemovalKind)
MAX_LISTED = 10_000
_BYTES_PER_KEY = 24  # in the broker's SkimpyOffsetMap
_Quick = TypeVar("_Quick")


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
    partition: Partition,
    shortcut: Callable[[Batch], _Quick | None],
    findings: list[Finding],
    start: int = 0,
    end: int | None = None,
) -> Iterator[tuple[Segment, Batch, list[Record] | _Quick, bool]]:
    """Yields each batch with its segment, its records, and whether its transaction was aborted.

    In place of the records of other data, it yields what `shortcut` makes of the batch, unless that is None.
    """
    ahead = (batch for _, batch in required(partition.evidence.batches([], start)))
    outcomes = Outcomes(ahead, partition.evidence.folder.limits)

    live = partition.live_segments

    @cache
    def listed_aborts(number: int) -> set[int] | None:
        """The index of an active segment may trail its log."""
        return None if live[number].state == "active" else Traces(partition).listed_aborts(live[number])

    def is_aborted(batch: Batch) -> bool:
        """The cleaner learns of an abort only from the .txnindex."""
        marker = outcomes.marker_for(batch) if batch.is_transactional and not batch.is_control else None
        if marker is None or marker[1] != "ABORT":
            return False
        listed = listed_aborts(bisect_right(live, marker[0], key=attrgetter("base_offset")) - 1)
        return listed is None or marker[0] in listed

    def open_batch(batch: Batch, limits: Limits) -> list[Record] | _Quick | Damage:
        quick = None if batch.is_control or is_aborted(batch) else shortcut(batch)
        return try_records(batch, limits) if quick is None else quick

    for segment, batch, content in required(partition.evidence.opened(open_batch, findings, start, end)):
        yield segment, batch, content, is_aborted(batch)


def _map_keys(cleaning: Cleaning) -> tuple[KeyMap, int]:
    """Only the dirty range is mapped, and only as far as the broker's buffer would reach."""
    partition, config = cleaning.partition, cleaning.partition.config
    buffer_bytes = min(
        config.number("log.cleaner.dedupe.buffer.size") // max(1, config.number("log.cleaner.threads")),
        2**31 - 1,
    )
    room = int(buffer_bytes // _BYTES_PER_KEY * float(config["log.cleaner.io.buffer.load.factor"].value))
    start, end = max(cleaning.first_dirty_offset, cleaning.start_offset), cleaning.end_offset
    keys, mapped_to = KeyMap(min(room, max(0, end - start)), partition.evidence.folder.limits), start

    def put_at_once(batch: Batch) -> list[Record] | None:
        return [] if keys.put_batch(batch, start, end) else None

    for _, batch, records, is_aborted in _iter_judged(partition, put_at_once, [], start, end):
        for record in () if batch.is_control or is_aborted else records:
            offset, key = record.offset, record.key
            if key is not None and start <= offset < end:
                if keys.is_full:
                    return keys, mapped_to
                keys.put(key, offset)
                mapped_to = offset + 1
        mapped_to = batch.last_offset + 1
    return keys, end


def simulate(cleaning: Cleaning, now_ms: int, findings: list[Finding], key: bytes | None = None) -> Removal:
    """Simulates the next cleaning. If none is coming, it simulates one that runs now."""
    partition, at_ms = cleaning.partition, cleaning.due_at_ms or now_ms
    keys, end_offset = _map_keys(cleaning)
    removal = Removal(end_offset)
    keep_ms = partition.config.number("delete.retention.ms")
    clean = [
        segment for segment in partition.live_segments if segment.base_offset < cleaning.first_dirty_offset
    ]
    legacy_horizon_ms = clean[-1].mtime_ms - keep_ms if clean else 0
    writing: set[int] = set()  # producers with data in the transaction that their next marker ends

    for segment, batch, content, is_aborted in _iter_judged(partition, lambda b: keys.sift(b, key), findings):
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

        body_bytes = batch.size_bytes - HEADER_BYTES if batch.magic == 2 else batch.size_bytes
        if not isinstance(content, Sifted):
            content = Sifted([*content], sum(record.size_bytes for record in content))
        share = body_bytes / max(1, content.payload_bytes)
        removed = 0
        kind: RemovalKind | None = None
        for record in content.rest:
            if isinstance(record, Superseded):
                if outlasts_retention:
                    kind, removed = "superseded", removed + record.last_offset - record.first_offset + 1
                    removal.remove(kind, *record)
                continue
            if is_data:
                kind = _judge(record, keys, has_expired) if record.offset < end_offset else None
            elif is_rewritten:
                kind = batch_kind
            if key is not None and record.key == key and not batch.is_control:
                brief = record._replace(value=None if record.value is None else b"", headers=())
                removal.versions.append(KeyVersion(brief, segment, kind, is_aborted, horizon_ms))
            if not outlasts_retention:
                continue
            if kind:
                removed += 1
                removal.remove(kind, record.offset, record.offset, round(record.size_bytes * share))
            elif is_data and record.value is None and record.key is not None:
                removal.keep(Tombstone(record.offset, record.key, horizon_ms))
        loses_header = batch.magic == 2 and batch.last_offset + 1 != cleaning.end_offset
        if kind and removed == batch.num_records and loses_header:
            removal.bytes[kind] += HEADER_BYTES
    return removal


def _judge(record: Record, keys: KeyMap, has_expired: bool) -> RemovalKind | None:
    if record.key is None:
        return "keyless"
    if keys.get(record.key) > record.offset:
        return "superseded"
    return "tombstones" if record.value is None and has_expired else None
