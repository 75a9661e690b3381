"""Streams the batches and records that a query asks for, and keeps a list of the holes."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from logparse.broker.model import Inspection
from logparse.dump.query import Query, Source
from logparse.dump.shortcut import JsonShortcut
from logparse.errors import FormatError
from logparse.findings import Finding
from logparse.internal.decode import DECODERS, UNKNOWN, Decoded, Decoder, decode_control, decode_metadata
from logparse.internal.secrets import REDACTED, redact
from logparse.internal.transactions import Outcomes
from logparse.logdir.batches import iter_batches, seek
from logparse.logdir.model import Segment
from logparse.logdir.names import METADATA_TOPIC
from logparse.logdir.segments import describe_damage
from logparse.logdir.tree import unreadable
from logparse.segment import backend
from logparse.segment.batch import Batch, Record
from logparse.segment.scan import try_records
from logparse.segment.walk import NO_END, Damage, Walk, merge_damage


class Entry(NamedTuple):
    record: Record
    decoded: Decoded | None = None
    fault: str | None = None
    """Why it could not be decoded."""
    redacted_bytes: int | None = None
    """If the value held a secret and has been replaced, its real size."""


class Chunk(NamedTuple):
    batch: Batch
    entries: list[Entry]
    damage: Damage | None = None


class Reader:
    def __init__(self, inspection: Inspection, query: Query, findings: list[Finding]) -> None:
        self.query = query
        self.findings = findings
        self.torn_bytes = 0
        """At the end of the file that was read last."""
        self._stable_ends: dict[str, int] = {}
        self._outcomes: tuple[str, Outcomes] | None = None
        log_dirs = (log_dir for broker in inspection.brokers for log_dir in broker.log_dirs)
        self._stopped_cleanly = {log_dir.path for log_dir in log_dirs if log_dir.was_stopped_cleanly}

    def read(
        self, source: Source, *, with_records: bool = True, shortcut: JsonShortcut | None = None
    ) -> Iterator[Chunk | bytes | memoryview]:
        """Given a `shortcut`, ordinary records may come as finished JSON Lines instead."""
        query, segment = self.query, source.segment
        start, self.torn_bytes = max(query.from_offset, source.log_start_offset), 0
        if (
            segment
            and not source.is_named
            and not _may_hold(segment, query, start, self._last_offset(source))
        ):
            return
        try:
            with _open(source) as walk:
                topic = self._internal_topic(source, walk)
                if query.max_bytes is not None:
                    walk.blob.size = min(walk.blob.size, query.max_bytes)
                if segment:
                    seek(walk, source.folder, segment, start, query.since_ms)
                is_plain = not (topic or query.decode_as or query.committed or query.include_control)
                yield from self._read(
                    source, walk, start, topic, with_records, shortcut if is_plain else None
                )
        except OSError as error:
            gone = [Finding("unreadable", "error", "the broker removed it before it was read", source.path)]
            self.findings += unreadable(source.path, error) or gone

    def _read(
        self,
        source: Source,
        walk: Walk,
        start: int,
        topic: str | None,
        with_records: bool,
        shortcut: JsonShortcut | None,
    ) -> Iterator[Chunk | bytes | memoryview]:
        query, holes = self.query, list[Damage]()
        decoder = DECODERS.get(query.decode_as or topic or "")
        is_sensitive = METADATA_TOPIC in (topic, query.decode_as) and not query.show_secrets
        is_unbounded = query.to_offset == NO_END and not query.filters_records
        shortcut = shortcut if backend.use_native and is_unbounded else None
        try:
            for item in self._iter_items(walk, start, shortcut, may_skip=not is_sensitive):
                if isinstance(item, memoryview):
                    yield item
                    continue
                damage, batch = (item, item.batch) if isinstance(item, Damage) else (None, item)
                if _least_offset(item) > self._last_offset(source):
                    return
                if damage:
                    if (damage.end_offset or NO_END) > start:
                        merge_damage(holes, damage)
                    if not (batch and batch.data and query.include_damaged):
                        continue
                if (
                    not batch
                    or (batch.last_offset < start and not damage)
                    or not self._is_visible(source, batch)
                ):
                    continue
                if not with_records and not query.filters_records:
                    yield Chunk(batch, [], damage)
                elif (
                    shortcut
                    and not damage
                    and batch.base_offset >= start
                    and (lines := shortcut.batch(batch, walk.limits)) is not None
                ):
                    yield lines
                elif isinstance(records := try_records(batch, walk.limits), Damage):
                    if not damage:
                        merge_damage(holes, records)
                else:
                    last = self._last_offset(source)
                    wanted = (
                        records
                        if damage
                        else [record for record in records if start <= record.offset <= last]
                    )
                    entries = [
                        _entry(
                            record,
                            decode_control if batch.is_control else decoder,
                            is_sensitive and not batch.is_control,
                        )
                        for record in wanted
                    ]
                    if query.filters_records:
                        entries = [entry for entry in entries if query.matches(entry.record)]
                    if entries or not (records or query.filters_records):
                        yield Chunk(batch, entries, damage)
                    if records and not damage and records[-1].offset >= last:
                        return
        finally:
            self._report(source, walk, holes)

    def _iter_items(
        self, walk: Walk, start: int, shortcut: JsonShortcut | None, *, may_skip: bool
    ) -> Iterator[Batch | Damage | memoryview]:
        query = self.query
        skips = may_skip and backend.use_native and query.filters_records
        if not shortcut and not skips:
            yield from walk
            return
        since_ms, until_ms = query.time_range
        while walk.next_offset <= query.to_offset:
            position = walk.position
            if skips:
                walk.speed(
                    lambda window: backend.native.skip(window, since_ms, until_ms, query.key, query.text)
                )
            elif shortcut and walk.next_offset >= start and (lines := shortcut.run(walk)):
                yield lines
            if walk.position == position:
                if not (item := walk.step()):
                    return
                yield item

    def _report(self, source: Source, walk: Walk, holes: list[Damage]) -> None:
        segment, partition = source.segment, source.partition
        is_open = bool(
            segment
            and partition
            and segment.state == "active"
            and partition.log_dir not in self._stopped_cleanly
        )
        is_open &= bool(segment and source.file[:20].isdigit())
        for damage in holes:
            if damage.code == "torn-tail":
                if walk.blob.size == self.query.max_bytes:
                    continue
                self.torn_bytes = damage.size_bytes
            self.findings.append(describe_damage(damage, source.path, is_open))

    def _internal_topic(self, source: Source, walk: Walk) -> str | None:
        """Metadata is also known by its content, so that renaming a file cannot bare its secrets."""
        partition = source.partition
        if source.kind == "checkpoint" or not partition:
            return METADATA_TOPIC
        if (source.is_named or not partition.role) and _looks_like_metadata(walk):
            return METADATA_TOPIC
        return partition.topic if partition.topic in DECODERS else None

    def _last_offset(self, source: Source) -> int:
        """A read_committed consumer stops at the high watermark, or at the first open transaction."""
        partition = source.partition
        if not self.query.committed or not partition or source.kind != "log":
            return self.query.to_offset
        if partition.path not in self._stable_ends:
            opened = (transaction.first_offset for transaction in partition.files.open_transactions)
            self._stable_ends[partition.path] = min([partition.high_watermark, *opened])
        return min(self.query.to_offset, self._stable_ends[partition.path] - 1)

    def _is_visible(self, source: Source, batch: Batch) -> bool:
        if batch.is_control:
            return self.query.include_control and not self.query.committed
        partition = source.partition
        if not self.query.committed or not batch.is_transactional or not partition:
            return True
        # A .deleted segment may repeat offsets of live ones, so each gets a look-ahead of its own.
        scope = (
            partition.path
            if source.segment and source.segment.is_live and not source.is_named
            else source.path
        )
        if not self._outcomes or self._outcomes[0] != scope:
            self._outcomes = scope, Outcomes(_iter_ahead(source, batch.base_offset), source.folder.limits)
        outcome = self._outcomes[1].of(batch)
        if outcome is None:
            self._stable_ends[partition.path] = batch.base_offset
        return outcome == "COMMIT"


def _least_offset(item: Batch | Damage) -> int:
    if isinstance(item, Damage):
        return item.first_offset
    return 0 if item.magic < 2 and item.codec != "none" else item.base_offset  # a wrapper has only its last


def _iter_ahead(source: Source, offset: int) -> Iterator[Batch]:
    if source.partition:
        files = source.partition.files
        live_from = min((segment.base_offset for segment in files.live_segments), default=NO_END)
        own = (
            s
            for s in files.segments
            if s.is_live or s == source.segment or (s.state == "deleted" and s.base_offset < live_from)
        )
        yield from (batch for _, batch in iter_batches(files, [], offset, among=list(own)))


def _may_hold(segment: Segment, query: Query, start: int, last: int) -> bool:
    if segment.base_offset > last or (segment.state == "closed" and segment.end_offset <= start):
        return False
    newest_ms = segment.max_timestamp_ms
    return segment.state != "closed" or newest_ms is None or newest_ms >= (query.since_ms or 0)


@contextmanager
def _open(source: Source) -> Iterator[Walk]:
    if source.segment:
        with source.folder.walk(source.segment) as walk:
            yield walk
    else:
        with source.folder.open(source.file) as blob:
            yield Walk(blob, limits=source.folder.limits)


def _looks_like_metadata(walk: Walk) -> bool:
    probe = Walk(walk.blob, limits=walk.limits)
    batches = (item for item in iter(probe.step, None) if isinstance(item, Batch))
    for batch in islice(batches, 1):
        if batch.is_control:
            return not batch.is_transactional  # only KRaft writes control records outside a transaction
        records = try_records(batch, walk.limits) if batch.codec == "none" and batch.producer_id < 0 else []
        if not isinstance(records, Damage) and records and records[0].key is None:
            decoded = _entry(records[0], decode_metadata, False).decoded
            return decoded is not None and decoded.type != UNKNOWN
    return False


def _entry(record: Record, decoder: Decoder | None, is_sensitive: bool) -> Entry:
    if is_sensitive:
        entry = _entry(record, decode_metadata, False)
        redacted = entry.decoded and redact(entry.decoded)
        if entry.decoded and not redacted:
            return entry
        return Entry(
            record._replace(value=REDACTED.encode()), redacted, entry.fault, len(record.value or b"")
        )
    try:
        return Entry(record, decoder(record.key, record.value) if decoder else None)
    except FormatError as error:
        return Entry(record, None, str(error))
