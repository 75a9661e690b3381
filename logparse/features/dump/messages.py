"""The records that a query asks for, as the library gives them."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.features.dump.query import Query, find_files
from logparse.features.dump.reader import Reader
from logparse.findings.model import Finding
from logparse.segment.batch import batch_of_kind
from logparse.segment.blocks import Block
from logparse.segment.runs import Run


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


def read_batch_headers(
    inspection: Inspection, query: Query, findings: list[Finding]
) -> Iterator[BatchHeader]:
    reader = Reader(inspection, query, findings)
    for file in reader.each(find_files(inspection, (), query, whole_files=False)):
        if file.partition and file.holds_records:
            for chunk in reader.chunks(file, with_records=False):
                yield from _headers(file.partition, file.name, chunk.block.run)


def _headers(partition: Partition, file: str, run: Run) -> Iterator[BatchHeader]:
    """A column at a time. What the attributes mean is worked out once for each value that they have."""
    batches = run.batches
    kinds = {attributes: batch_of_kind(run.magic, attributes) for attributes in set(batches.attributes)}

    def of_kind(name: str) -> Iterator[object]:
        return map({key: getattr(kind, name) for key, kind in kinds.items()}.get, batches.attributes)

    def unless_wrapper(column: memoryview) -> list[int | None]:
        pairs = zip(column, of_kind("is_wrapper"), strict=True)
        return [None if is_wrapper else number for number, is_wrapper in pairs]

    rows = zip(
        *(
            repeat(partition),
            repeat(file),
            batches.positions,
            batches.sizes,
            batches.magics,
            of_kind("codec"),
        ),
        *(unless_wrapper(batches.base_offsets), batches.last_offsets, unless_wrapper(batches.record_counts)),
        *map(_all_known, (batches.max_timestamps, batches.leader_epochs, batches.producer_ids)),
        *map(_all_known, (batches.producer_epochs, batches.base_sequences)),
        *(of_kind("is_transactional"), of_kind("is_control")),
        strict=False,
    )
    return map(tuple.__new__, repeat(BatchHeader), rows)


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
    """Kafka writes -1 for none."""
    numbers = column.tolist()
    return [None if number == -1 else number for number in numbers] if -1 in numbers else numbers
