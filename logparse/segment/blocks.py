"""The records of some batches, split once into columns. Whatever reads records reads these."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from logparse.loops import columns
from logparse.loops.tables import Batches, Headers, Records
from logparse.segment.batch import Batch, Header, Record
from logparse.segment.runs import Run

Flags = bytes | bytearray
"""A byte for each row, which is 1 or 0."""


def both(first: Flags, second: Flags) -> bytes:
    return (int.from_bytes(first) & int.from_bytes(second)).to_bytes(len(first))


def either(first: Flags, second: Flags) -> bytes:
    return (int.from_bytes(first) | int.from_bytes(second)).to_bytes(len(first))


def negated(flags: Flags) -> Flags:
    return flags.translate(b"\1" + bytes(255))


class Items(NamedTuple):
    """A column of keys or of values."""

    payload: memoryview
    starts: memoryview
    sizes: memoryview

    def to_list(self) -> list[bytes | None]:
        return columns.items(*self)

    def equal(self, wanted: bytes) -> Flags:
        return columns.begin_with(*self, wanted, True)

    def begin_with(self, wanted: bytes) -> Flags:
        return columns.begin_with(*self, wanted, False)

    def contain(self, wanted: bytes) -> Flags:
        return columns.contain(*self, wanted)

    def are_null(self) -> Flags:
        return columns.are_between(self.sizes, -1, -1)

    def bytes_at(self, place: int, absent: int) -> bytearray:
        return columns.bytes_at(*self, place, absent)


class Block:
    """Its records are in order. A batch of `run` may have none of them, but each has its batch there."""

    __slots__ = ("headers", "payload", "records", "run")

    def __init__(self, run: Run, payload: memoryview, records: Records, headers: Headers) -> None:
        self.run, self.payload, self.records, self.headers = run, payload, records, headers

    @classmethod
    def of(cls, run: Run, owners: Sequence[int], records: Sequence[Record]) -> "Block":
        """For records that no loop has split: those of an old format, and those that were changed."""
        payload, rows, headers = bytearray(), [], list[tuple[int, ...]]()

        def placed(data: bytes | None) -> tuple[int, int]:
            payload.extend(data or b"")
            return (0, -1) if data is None else (len(payload) - len(data), len(data))

        for owner, record in zip(owners, records, strict=True):
            facts = owner, record.offset, record.timestamp_ms, record.size_bytes
            crc = -1 if record.crc is None else record.crc
            rows.append(
                (*facts, *placed(record.key), *placed(record.value), len(headers), len(record.headers), crc)
            )
            headers += ((*placed(key), *placed(value)) for key, value in record.headers)
        return cls(run, memoryview(payload), Records.of(rows), Headers.of(headers))

    def __len__(self) -> int:
        return self.records.count

    @property
    def batches(self) -> Batches:
        return self.run.batches

    @property
    def keys(self) -> Items:
        return Items(self.payload, self.records.key_starts, self.records.key_sizes)

    @property
    def values(self) -> Items:
        return Items(self.payload, self.records.value_starts, self.records.value_sizes)

    @property
    def header_keys(self) -> Items:
        return Items(self.payload, self.headers.key_starts, self.headers.key_sizes)

    @property
    def header_values(self) -> Items:
        return Items(self.payload, self.headers.value_starts, self.headers.value_sizes)

    def only(self, flags: Flags) -> "Block":
        return self.take(columns.flagged_rows(flags)) if 0 in flags else self

    def take(self, rows: memoryview) -> "Block":
        return Block(self.run, self.payload, columns.take(self.records, rows), self.headers)

    def part(self, start: int, stop: int | None = None) -> "Block":
        return Block(self.run, self.payload, self.records.part(start, stop), self.headers)

    def have_attributes(self, mask: int, bits: int | None = None) -> Flags:
        """Whether each record's batch has all the attributes in `mask`, or else exactly `bits` of them."""
        flags = columns.have_bits(self.batches.attributes, mask, mask if bits is None else bits)
        return columns.flags_at(flags, self.records.batches) if 1 in flags else bytes(len(self))

    def have_header(self, name: bytes, value: bytes | None = None) -> Flags:
        fitting = self.header_keys.equal(name)
        fitting = fitting if value is None else both(fitting, self.header_values.equal(value))
        return columns.any_in_ranges(fitting, self.records.first_headers, self.records.header_counts)

    def last_headers(self, name: bytes) -> list[bytes | None] | None:
        """For each record, the value of its last header of this name. None if no record has one."""
        if 1 not in self.header_keys.equal(name):
            return None
        return [dict(headers).get(name) for headers in self.header_lists()]

    def with_own_headers(self) -> "Block":
        """Its table of headers holds those of its records alone, end to end. Read only that table."""
        rows = columns.rows_in_ranges(self.records.first_headers, self.records.header_counts)
        return Block(self.run, self.payload, self.records, columns.take(self.headers, rows))

    def header_lists(self) -> list[tuple[Header, ...]]:
        if not self.headers:
            return [()] * len(self)
        own = self.with_own_headers()
        pairs = tuple(zip(own.header_keys.to_list(), own.header_values.to_list(), strict=True))
        ends = columns.positions_of(self.records.header_counts)
        return list(map(pairs.__getitem__, map(slice, ends, ends[1:])))  # type: ignore[arg-type]

    def record_list(self) -> list[Record]:
        table, crcs = self.records, self.records.crcs if self.run and self.run.magic < 2 else repeat(None)
        contents = self.keys.to_list(), self.values.to_list(), self.header_lists()
        rows = zip(table.offsets, table.timestamps, *contents, table.sizes, crcs, strict=False)
        return list(map(tuple.__new__, repeat(Record), rows))  # as `Record._make`, in half the time

    def iter_rows_by_batch(self) -> Iterator[range]:
        """For each batch, the rows of its records."""
        owners, start = self.records.batches.tolist(), 0
        for batch in range(1, len(self.run) + 1):
            end = bisect_left(owners, batch, start)
            yield range(start, end)
            start = end

    def iter_batches(self) -> Iterator[tuple[Batch, list[Record]]]:
        records = self.record_list()
        for batch, rows in zip(self.run, self.iter_rows_by_batch(), strict=True):
            yield batch, records[rows.start : rows.stop]
