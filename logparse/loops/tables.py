"""The columns that the loops fill and read. This module is never compiled."""

from array import array
from collections.abc import Sequence
from typing import ClassVar, Self, overload

from logparse.loops.memory import unfilled

_NUMBER_BYTES = 8


def numbers(count: int) -> memoryview:
    """A column that is not filled yet."""
    return unfilled(_NUMBER_BYTES * count).cast("q")


class Column:
    """On a table, it gives a view of that table's 64-bit numbers."""

    def __set_name__(self, table: type["Table"], name: str) -> None:
        table.columns = {**table.columns, name: len(table.columns)}
        self.owner, self.number = table, table.columns[name]

    @overload
    def __get__(self, table: None, _: object) -> Self: ...

    @overload
    def __get__(self, table: "Table", _: object) -> memoryview: ...

    def __get__(self, table: "Table | None", _: object) -> Self | memoryview:
        if table is None:
            return self
        start = self.number * table.stride
        return table.cells[start : start + table.count]


class Table:
    """Columns of equal length, one after the other in `cells`. Lowering `count` drops the last rows."""

    __slots__ = ("cells", "count", "stride")
    columns: ClassVar[dict[str, int]] = {}

    def __init__(self, count: int, cells: memoryview | None = None, stride: int = 0) -> None:
        self.count = count
        self.stride = count if cells is None else stride
        self.cells = numbers(count * len(self.columns)) if cells is None else cells

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        cells = array("q", [number for column in zip(*rows, strict=True) for number in column])
        return cls(len(rows), memoryview(cells), len(rows))

    def __len__(self) -> int:
        return self.count

    def part(self, start: int, stop: int | None = None) -> Self:
        """These rows, without a copy."""
        return type(self)((self.count if stop is None else stop) - start, self.cells[start:], self.stride)

    def row(self, number: int) -> list[int]:
        return self.cells[number :: self.stride].tolist()


class Batches(Table):
    """The headers of some batches, in the order of the fields of `Batch`. A position is one in the file."""

    __slots__ = ()
    positions = Column()
    sizes = Column()
    magics = Column()
    base_offsets = Column()
    last_offsets = Column()
    leader_epochs = Column()
    crcs = Column()
    attributes = Column()
    base_timestamps = Column()
    max_timestamps = Column()
    producer_ids = Column()
    producer_epochs = Column()
    base_sequences = Column()
    record_counts = Column()


class Spans(Table):
    """Where the records of each batch lie in a payload."""

    __slots__ = ()
    starts = Column()
    ends = Column()


class Records(Table):
    """Keys and values are ranges of a payload. The size of a null is -1."""

    __slots__ = ()
    batches = Column()
    """The row of each record's batch."""
    offsets = Column()
    timestamps = Column()
    sizes = Column()
    key_starts = Column()
    key_sizes = Column()
    value_starts = Column()
    value_sizes = Column()
    first_headers = Column()
    header_counts = Column()
    crcs = Column()
    """Only a record in format 0 or 1 has its own CRC. It is -1 for any other."""


class Headers(Table):
    __slots__ = ()
    key_starts = Column()
    key_sizes = Column()
    value_starts = Column()
    value_sizes = Column()
