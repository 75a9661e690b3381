"""The records that a query asks for, as the library gives them."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.features.dump.query import Query, find_files
from logparse.features.dump.reader import Reader
from logparse.findings.model import Finding
from logparse.segment.blocks import Block


class Message(NamedTuple):
    """One record, as a consumer gets it."""

    partition: Partition
    offset: int
    timestamp_ms: int | None
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[bytes, bytes | None], ...]
    producer_id: int | None = None
    producer_epoch: int | None = None


class BatchHeader(NamedTuple):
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
    for file in reader.each(find_files(inspection, (), query, whole_files=False)):
        if not file.partition or not file.holds_records:
            continue
        for batch in (
            batch for chunk in reader.chunks(file, with_records=False) for batch in chunk.block.run
        ):
            yield BatchHeader(
                partition=file.partition,
                file=file.name,
                position=batch.position,
                size_bytes=batch.size_bytes,
                magic=batch.magic,
                codec=batch.codec,
                base_offset=None if batch.is_wrapper else batch.base_offset,
                last_offset=batch.last_offset,
                records=None if batch.is_wrapper else batch.num_records,
                max_timestamp_ms=_known(batch.max_timestamp_ms),
                leader_epoch=_known(batch.leader_epoch),
                producer_id=_known(batch.producer_id),
                producer_epoch=_known(batch.producer_epoch),
                base_sequence=_known(batch.base_sequence),
                is_transactional=batch.is_transactional,
                is_control=batch.is_control,
            )


def read_messages(inspection: Inspection, query: Query, findings: list[Finding]) -> Iterator[Message]:
    return chain.from_iterable(_iter_by_block(inspection, query, findings))


def _iter_by_block(
    inspection: Inspection, query: Query, findings: list[Finding]
) -> Iterator[Iterator[Message]]:
    reader = Reader(inspection, query, findings)
    for file in reader.each(find_files(inspection, (), query, whole_files=False)):
        if file.partition and file.holds_records:
            yield from (_messages(file.partition, chunk.block) for chunk in reader.chunks(file))


def _messages(partition: Partition, block: Block) -> Iterator[Message]:
    """No Python code runs for a record."""
    records, batches = block.records, block.batches
    contents = block.keys.to_list(), block.values.to_list(), block.header_lists()
    producers = (
        map(_all_known(column).__getitem__, records.batches)
        for column in (batches.producer_ids, batches.producer_epochs)
    )
    rows = zip(
        repeat(partition),
        records.offsets,
        _all_known(records.timestamps),
        *contents,
        *producers,
        strict=False,
    )
    return map(tuple.__new__, repeat(Message), rows)


def _all_known(column: memoryview) -> Sequence[int | None]:
    numbers = column.tolist()
    return [None if number == -1 else number for number in numbers] if -1 in numbers else numbers
