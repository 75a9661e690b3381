"""Producer state snapshots and the index of aborted transactions."""

from collections.abc import Iterator
from typing import NamedTuple

from logparse._kaitai.producer_snapshot import ProducerSnapshot
from logparse._kaitai.txn_index import TxnIndex
from logparse.errors import FormatError, LimitError
from logparse.limits import Limits, over_limit
from logparse.segment.batch import KAITAI_ERRORS, parse, take_apart
from logparse.segment.blob import Blob
from logparse.segment.crc32c import crc32c

EMPTY_SNAPSHOT_BYTES = 10
_ABORTED_BYTES = 34


class Producer(NamedTuple):
    producer_id: int
    epoch: int
    last_sequence: int
    last_offset: int
    offset_delta: int
    timestamp: int
    coordinator_epoch: int
    current_txn_first_offset: int


class AbortedTransaction(NamedTuple):
    producer_id: int
    first_offset: int
    last_offset: int
    last_stable_offset: int


def read_producers(blob: Blob, limits: Limits) -> list[Producer]:
    if blob.size > limits.max_batch_bytes:
        raise LimitError(over_limit("its size", "max_batch_bytes", limits))
    data = blob.read(0, blob.size)
    try:
        snapshot = parse(ProducerSnapshot, data)
    except KAITAI_ERRORS:
        raise FormatError("it is not a whole producer snapshot of version 1") from None
    if crc32c(memoryview(data)[6:]) != snapshot.crc:
        raise FormatError("its CRC does not hold")
    entries = snapshot.producers
    producers = [Producer._make(getattr(entry, name) for name in Producer._fields) for entry in entries]
    take_apart(snapshot)
    return producers


def iter_aborted(blob: Blob) -> Iterator[AbortedTransaction]:
    """Like the broker, this ignores a part of an entry at the end."""
    page = 4096 * _ABORTED_BYTES
    for position in range(0, blob.size, page):
        data = blob.read(position, page)
        if len(data) >= _ABORTED_BYTES and not any(data[:_ABORTED_BYTES]):
            raise FormatError("an entry is all zeros")
        try:
            entries = parse(TxnIndex, data[: len(data) - len(data) % _ABORTED_BYTES]).entries
        except KAITAI_ERRORS:
            raise FormatError("an entry has a version other than 0") from None
        for entry in entries:
            yield AbortedTransaction._make(getattr(entry, name) for name in AbortedTransaction._fields)
