"""Records as they may be shown: decoded if they are Kafka's own, and without their secrets."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from logparse.errors import FormatError
from logparse.features.dump.query import DumpFile, Query
from logparse.logdir.names import METADATA_TOPIC
from logparse.loops.columns import flagged_rows
from logparse.segment.batch import CONTROL, Batch, Record
from logparse.segment.blocks import Block, Flags
from logparse.segment.splitting import try_records
from logparse.segment.walk import Damage, Walk
from logparse.system_topics.credentials import without_credentials
from logparse.system_topics.decode import (
    DECODERS,
    UNKNOWN,
    DecodedRecord,
    Decoder,
    decode_control,
    decode_metadata,
)
from logparse.system_topics.secrets import REDACTED, redact

if TYPE_CHECKING:
    from logparse.schemas.records import Datum

_PROBED_BATCHES = 50
_decode_control = lru_cache(4)(decode_control)  # nearly all the markers of a log are alike


class Entry(NamedTuple):
    record: Record
    decoded: DecodedRecord | None = None
    fault: str | None = None
    """Why the record could not be decoded."""
    redacted_bytes: int | None = None
    """The real size of a value that has been replaced because it may hold a secret."""
    decoded_key: "Datum | None" = None
    """This and the next are decoded with a schema. `decoded` is for Kafka's own records."""
    decoded_value: "Datum | None" = None
    is_control: bool = False


class Chunk(NamedTuple):
    """The records of a block that the query asks for."""

    block: Block
    entries: Mapping[int, Entry] = {}
    """By row, for the records about which there is more to say than the block holds."""
    damage: Damage | None = None
    """With it, the block is one damaged batch."""
    lines: Iterable[memoryview] | None = None
    """What the format makes of it, if another thread has begun that."""

    def only(self, flags: Flags) -> "Chunk":
        if 0 not in flags:
            return self
        rows = enumerate(flagged_rows(flags) if self.entries else ())
        entries = {new: self.entries[old] for new, old in rows if old in self.entries}
        return Chunk(self.block.only(flags), entries, self.damage)

    def entries_at(self, flags: Flags) -> Iterator[tuple[int, Entry]]:
        rows = flagged_rows(flags)
        picked = self.block.take(rows)
        for row, record, is_control in zip(
            rows, picked.record_list(), picked.have_attributes(CONTROL), strict=True
        ):
            yield row, self.entries.get(row) or Entry(record, is_control=bool(is_control))

    def changed(self, flags: Flags, change: Callable[[Entry], Entry]) -> "Chunk":
        """`change` is given the entry of each flagged record."""
        if 1 not in flags:
            return self
        pairs = ((row, entry, change(entry)) for row, entry in self.entries_at(flags))
        new = {row: after for row, before, after in pairs if after is not before}
        block = self.block
        if any(entry.redacted_bytes is not None for entry in new.values()):
            records = [new[row].record if row in new else old for row, old in enumerate(block.record_list())]
            block = Block.of(block.run, block.records.batches, records)
        return Chunk(block, {**self.entries, **new}, self.damage)

    def every_entry(self) -> list[Entry]:
        entries = list(map(Entry, self.block.record_list()))
        for row, entry in self.entries.items():
            entries[row] = entry
        return entries


class Presenter:
    """Decodes and redacts Kafka's own records in one file."""

    def __init__(self, file: DumpFile, walk: Walk, query: Query) -> None:
        topic = _internal_topic(file, walk)
        self._decoder = DECODERS.get(query.decode_as or topic or "")
        self.is_plain = self._decoder is None
        self.has_secrets = METADATA_TOPIC in (topic, query.decode_as) and not query.show_secrets

    def presented(self, chunk: Chunk) -> Chunk:
        def present(entry: Entry) -> Entry:
            if self.has_secrets and (chunk.damage or not entry.is_control):
                return _without_secrets(entry, is_damaged=chunk.damage is not None)
            return _decoded(
                entry, _decode_control if entry.is_control or not self._decoder else self._decoder
            )

        return chunk.changed(chunk.block.have_attributes(CONTROL if self.is_plain else 0), present)


def without_connect_secrets(entry: Entry) -> Entry:
    """The topics of Kafka Connect and ksqlDB may have any name, so each record is judged alone."""
    record = entry.record
    value = without_credentials(record.key, record.value)
    if value is None:
        return entry
    return Entry(
        record._replace(value=value), redacted_bytes=len(record.value or b""), is_control=entry.is_control
    )


def _decoded(entry: Entry, decoder: Decoder) -> Entry:
    try:
        return entry._replace(decoded=decoder(entry.record.key, entry.record.value))
    except FormatError as error:
        return entry._replace(fault=str(error))


def _without_secrets(entry: Entry, *, is_damaged: bool) -> Entry:
    """A damaged batch is hidden whole, because a secret could have moved into any of its fields."""
    entry = entry._replace(fault="its batch is damaged") if is_damaged else _decoded(entry, decode_metadata)
    redacted = redact(entry.decoded) if entry.decoded else None
    if entry.decoded and not redacted:
        return entry
    hidden = entry.record._replace(key=None, value=REDACTED.encode(), headers=())
    return entry._replace(record=hidden, decoded=redacted, redacted_bytes=len(entry.record.value or b""))


def _internal_topic(file: DumpFile, walk: Walk) -> str | None:
    """Metadata is also known by its content, so that a renamed file does not reveal its secrets."""
    partition = file.partition
    if file.kind == "checkpoint" or not partition:
        return METADATA_TOPIC
    if (file.is_named or not partition.role) and _looks_like_metadata(walk):
        return METADATA_TOPIC
    return partition.topic if partition.topic in DECODERS else None


def _looks_like_metadata(walk: Walk) -> bool:
    probe = Walk(walk.blob, limits=walk.limits)
    batches = (item for item in iter(probe.step, None) if isinstance(item, Batch))
    for batch in islice(batches, _PROBED_BATCHES):
        if batch.is_control:
            return not batch.is_transactional  # only KRaft writes control records outside a transaction
        if batch.magic < 2 or batch.codec != "none" or batch.producer_id >= 0:
            return False
        records = try_records(batch, walk.limits)
        if isinstance(records, Damage):
            continue
        for record in records:
            if record.key is not None or not (record.value or b"").startswith(b"\1"):
                return False
            if (decoded := _decoded(Entry(record), decode_metadata).decoded) and decoded.type != UNKNOWN:
                return True
    return False
