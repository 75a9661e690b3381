"""Reads the records once before anything is written, for all that the plan has to know of them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable
from operator import add, sub

import xxhash

from logparse.features.restore.columns import content_bytes, header_name
from logparse.features.restore.sources import SourceLog
from logparse.loops.columns import are_between, gather, positions_of
from logparse.records.model import Gap
from logparse.segment.batch import HEADER_BYTES, NO_END, codec_name
from logparse.segment.blocks import Block

_NO_TIMESTAMP = -1
_RECORD_FRAME_BYTES, _HEADER_FRAME_BYTES = 18, 6
"""The most that lengths and flags add to the first record of a batch, and to a header."""


class Survey:
    """Of one partition."""

    def __init__(self, log: SourceLog, commits: Collection[int], expired_before_ms: int | None) -> None:
        self.log = log
        self.records = self.size_bytes = self.null_keys = self.zero_timestamps = self.expired = 0
        self.largest_batch_bytes = 0
        """Of a batch that holds one record, without compression."""
        self.oldest_ms, self.newest_ms = NO_END, -NO_END
        self.has_odd_header_names = False
        self.codecs = Counter[str]()
        self.unreadable: list[Gap] = []
        self.key_failures: list[str] = []
        self._expired_before_ms = expired_before_ms
        self._waiting = sorted(set(commits), reverse=True)
        self._below: dict[int, tuple[int, int]] = {}
        self._hashes = [xxhash.xxh3_128() for _ in range(6)]

    @property
    def is_complete(self) -> bool:
        return self.log.is_complete and not (self.unreadable or self.key_failures)

    @property
    def gaps(self) -> list[Gap]:
        return sorted([*self.log.gaps, *self.unreadable], key=lambda gap: gap.from_offset)

    def records_below(self, commit: int) -> int:
        return self._below.get(commit, (self.records, 0))[0]

    def expired_from(self, commit: int) -> int:
        return self.expired - self._below.get(commit, (0, self.expired))[1]

    def add(self, block: Block) -> None:
        records = block.records
        self._count_by_commit(block)
        self.records += len(block)
        self.size_bytes += content_bytes(block)
        self.null_keys += block.keys.are_null().count(1)
        self.zero_timestamps += are_between(records.timestamps, 0, 0).count(1)
        if times := set(records.timestamps) - {_NO_TIMESTAMP}:
            self.oldest_ms, self.newest_ms = min(self.oldest_ms, min(times)), max(self.newest_ms, max(times))
        self.codecs[codec_name(block.batches.attributes[0])] += len(block)
        self._measure(block)
        # Each column has a hash of its own, so that it does not matter where the blocks end.
        contents = records.key_sizes, records.value_sizes, gather(*block.keys), gather(*block.values)
        for hashed, column in zip(
            self._hashes, (records.offsets, records.timestamps, *contents), strict=True
        ):
            hashed.update(column)

    def _count_by_commit(self, block: Block) -> None:
        offsets, expired = block.records.offsets, bytearray()
        if self._expired_before_ms is not None:
            expired = are_between(block.records.timestamps, -NO_END, self._expired_before_ms - 1)
        while self._waiting and self._waiting[-1] <= offsets[-1]:
            row = bisect_left(offsets, commit := self._waiting.pop())
            self._below[commit] = self.records + row, self.expired + expired.count(1, 0, row)
        self.expired += expired.count(1)

    def _measure(self, block: Block) -> None:
        sizes = map(add, block.records.key_sizes, block.records.value_sizes)
        if block.headers:
            own = block.with_own_headers()
            names, values = positions_of(own.header_keys.sizes), positions_of(own.header_values.sizes)
            rows = positions_of(block.records.header_counts)
            ends = [names[row] + values[row] + row * _HEADER_FRAME_BYTES for row in rows]
            sizes = map(add, sizes, map(sub, ends[1:], ends))
            spellings = set(own.header_keys.to_list())
            self.has_odd_header_names |= any(header_name(name).encode() != name for name in spellings)
        self.largest_batch_bytes = max(
            self.largest_batch_bytes, HEADER_BYTES + _RECORD_FRAME_BYTES + max(sizes)
        )

    def digest(self) -> bytes:
        return b"".join([b"%d:" % self.log.partition, *(hashed.digest() for hashed in self._hashes)])


def fingerprint(surveys: Iterable[Survey]) -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(survey.digest() for survey in surveys if survey.records))
