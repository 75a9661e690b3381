"""Which records are wanted. `dump`, `export` and the library all choose by this."""

from typing import NamedTuple

from logparse.loops import columns
from logparse.segment.batch import NO_END
from logparse.segment.blocks import Block, Flags, both, either
from logparse.segment.runs import Run

SCHEMA_HEADERS = {"key": b"__key_schema_id", "value": b"__value_schema_id"}
"""Confluent's serializers can name a schema in these, and then write no frame."""


def may_name_key_schemas(block: Block) -> Flags:
    return either(block.keys.begin_with(b"\0"), block.have_header(SCHEMA_HEADERS["key"]))


def may_name_schemas(block: Block) -> Flags:
    values = either(block.values.begin_with(b"\0"), block.have_header(SCHEMA_HEADERS["value"]))
    return either(may_name_key_schemas(block), values)


class RecordFilter(NamedTuple):
    """A range of offsets or times includes both of its ends."""

    from_offset: int = 0
    to_offset: int = NO_END
    since_ms: int | None = None
    until_ms: int | None = None
    key: bytes | None = None
    is_key_text: bool = False
    """Whether `key` was given as text. Then it also matches a key that decodes to that text.

    Only a decoder can judge that, so every key that may name a schema is let through.
    """
    text: bytes | None = None
    """What the value must contain."""
    headers: tuple[tuple[bytes, bytes | None], ...] = ()
    """A record must have all of these. A value of None stands for any value."""
    is_text_anywhere: bool = False
    """Whether `text` may also be in the key or in a header."""

    @property
    def has_times(self) -> bool:
        return self.since_ms is not None or self.until_ms is not None

    @property
    def looks_at_records(self) -> bool:
        """Whether it can leave out a record within its range of offsets."""
        return self.has_times or self.key is not None or self.text is not None or bool(self.headers)

    @property
    def time_range(self) -> tuple[int, int]:
        """A record without a timestamp is in no range of times."""
        since_ms = max(0, min(self.since_ms or 0, NO_END))
        return since_ms, NO_END if self.until_ms is None else max(-1, min(self.until_ms, NO_END))

    def within(self, start: int, end: int) -> "RecordFilter":
        """Only the offsets from `start` to below `end`."""
        return self._replace(from_offset=max(self.from_offset, start), to_offset=min(self.to_offset, end - 1))

    def batches_of(self, run: Run) -> Run:
        """Judges by the headers alone. Before format 2, those hold only the last offset."""
        batches, (first, last) = run.batches, self._offsets
        if not run or (first <= batches.last_offsets[0] and batches.base_offsets[-1] <= last):
            return run
        flags: Flags = columns.are_between(batches.last_offsets, first, NO_END)
        if run.magic == 2:
            flags = both(flags, columns.are_between(batches.base_offsets, -NO_END, last))
        return run.only(flags)

    def matches(self, block: Block) -> Flags:
        records = block.records
        flags: Flags = columns.are_between(records.offsets, *self._offsets)
        if self.has_times:
            flags = both(flags, columns.are_between(records.timestamps, *self.time_range))
        if self.key is not None:
            equal = block.keys.equal(self.key)
            flags = both(flags, either(equal, may_name_key_schemas(block)) if self.is_key_text else equal)
        for name, value in self.headers:
            flags = both(flags, block.have_header(name, value))
        return flags if self.text is None else both(flags, self._hold_text(block, self.text))

    def _hold_text(self, block: Block, text: bytes) -> Flags:
        flags = block.values.contain(text)
        if not self.is_text_anywhere:
            return flags
        headers = either(block.header_keys.contain(text), block.header_values.contain(text))
        in_headers = columns.any_in_ranges(headers, block.records.first_headers, block.records.header_counts)
        return either(flags, either(block.keys.contain(text), in_headers))

    @property
    def _offsets(self) -> tuple[int, int]:
        return min(self.from_offset, NO_END), min(self.to_offset, NO_END)


EVERY_RECORD = RecordFilter()
