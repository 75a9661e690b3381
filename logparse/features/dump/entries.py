"""A record as it may be shown: decoded if it is Kafka's own, and without its secrets."""

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from logparse.errors import FormatError
from logparse.features.dump.query import DumpFile, Query
from logparse.logdir.names import METADATA_TOPIC
from logparse.segment.batch import Batch, Record
from logparse.segment.scan import try_records
from logparse.segment.walk import Damage, Walk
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


class Presenter:
    """Decodes and redacts the records of one file."""

    def __init__(self, file: DumpFile, walk: Walk, query: Query) -> None:
        topic = _internal_topic(file, walk)
        self._decoder = DECODERS.get(query.decode_as or topic or "")
        self.is_plain = self._decoder is None
        self.has_secrets = METADATA_TOPIC in (topic, query.decode_as) and not query.show_secrets

    def entries(self, batch: Batch, records: list[Record], *, is_damaged: bool) -> list[Entry]:
        if self.has_secrets and (is_damaged or not batch.is_control):
            return [_without_secrets(record, is_damaged) for record in records]
        decoder = decode_control if batch.is_control else self._decoder
        return [_decoded(record, decoder) for record in records] if decoder else list(map(Entry, records))


def _decoded(record: Record, decoder: Decoder) -> Entry:
    try:
        return Entry(record, decoder(record.key, record.value))
    except FormatError as error:
        return Entry(record, None, str(error))


def _without_secrets(record: Record, is_damaged: bool) -> Entry:
    """A damaged batch is hidden whole, because a secret could have moved into any of its fields."""
    entry = Entry(record, None, "its batch is damaged") if is_damaged else _decoded(record, decode_metadata)
    redacted = redact(entry.decoded) if entry.decoded else None
    if entry.decoded and not redacted:
        return entry
    hidden = record._replace(key=None, value=REDACTED.encode(), headers=())
    return Entry(hidden, redacted, entry.fault, len(record.value or b""))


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
            if (decoded := _decoded(record, decode_metadata).decoded) and decoded.type != UNKNOWN:
                return True
    return False
