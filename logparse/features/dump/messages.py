"""The records that a query asks for, as the library gives them."""

from collections.abc import Iterator
from dataclasses import dataclass

from logparse.broker.model import Inspection, Partition
from logparse.features.dump.query import Query, find_files
from logparse.features.dump.reader import Reader
from logparse.findings.model import Finding


@dataclass(frozen=True, slots=True)
class Message:
    """One record, as a consumer gets it."""

    partition: Partition
    offset: int
    timestamp_ms: int | None
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[bytes, bytes | None], ...]
    producer_id: int | None = None
    producer_epoch: int | None = None


@dataclass(frozen=True, slots=True)
class BatchHeader:
    """One batch, as its header describes it. What a batch or its format lacks is None."""

    partition: Partition
    file: str
    position: int
    size_bytes: int
    magic: int
    codec: str
    base_offset: int | None
    last_offset: int
    records: int | None
    max_timestamp_ms: int | None
    leader_epoch: int | None
    producer_id: int | None
    producer_epoch: int | None
    base_sequence: int | None
    is_transactional: bool
    is_control: bool


def _known(number: int) -> int | None:
    """Kafka writes -1 for none."""
    return None if number == -1 else number


def read_batch_headers(
    inspection: Inspection, query: Query, findings: list[Finding]
) -> Iterator[BatchHeader]:
    reader = Reader(inspection, query, findings)
    for file in find_files(inspection, (), query, whole_files=False):
        if not file.partition or not file.holds_records:
            continue
        for batch in (chunk.batch for chunk in reader.chunks(file, with_records=False)):
            hides_records = batch.magic < 2 and batch.codec != "none"  # an old wrapper names only its last
            yield BatchHeader(
                partition=file.partition,
                file=file.name,
                position=batch.position,
                size_bytes=batch.size_bytes,
                magic=batch.magic,
                codec=batch.codec,
                base_offset=None if hides_records else batch.base_offset,
                last_offset=batch.last_offset,
                records=None if hides_records else batch.num_records,
                max_timestamp_ms=_known(batch.max_timestamp_ms),
                leader_epoch=_known(batch.leader_epoch),
                producer_id=_known(batch.producer_id),
                producer_epoch=_known(batch.producer_epoch),
                base_sequence=_known(batch.base_sequence),
                is_transactional=batch.is_transactional,
                is_control=batch.is_control,
            )


def read_messages(inspection: Inspection, query: Query, findings: list[Finding]) -> Iterator[Message]:
    reader = Reader(inspection, query, findings)
    for file in find_files(inspection, (), query, whole_files=False):
        if not file.partition or not file.holds_records:
            continue
        for chunk in reader.chunks(file):
            producer = _known(chunk.batch.producer_id), _known(chunk.batch.producer_epoch)
            for record in (entry.record for entry in chunk.entries):
                content = record.key, record.value, record.headers
                yield Message(file.partition, record.offset, _known(record.timestamp_ms), *content, *producer)
