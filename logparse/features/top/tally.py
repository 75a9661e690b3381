"""Adds up the blocks of one topic, and scales the sums to the whole of it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from itertools import accumulate
from operator import add, attrgetter
from typing import NamedTuple

from logparse.features.top import model
from logparse.features.top.periods import coarser
from logparse.features.top.rebatching import Rebatcher
from logparse.logdir.names import OFFSETS_TOPIC
from logparse.logdir.sampling import Stretch
from logparse.loops import sums
from logparse.loops.tables import numbers
from logparse.segment.batch import CODEC, HEADER_BYTES, codec_name
from logparse.segment.blocks import Block
from logparse.system_topics.decode import DECODERS
from logparse.units import HOUR, LAST_DATE_MS, MINUTE, SECOND

_MOST_LISTED = 100
_FORMATS = {
    sums.NULL: "null",
    sums.EMPTY: "empty",
    sums.JSON: "json",
    sums.TEXT: "text",
    sums.BINARY: "binary",
}
_MOST_SCHEMAS = 200
"""With more ids than this, the values are no frames, but other bytes that begin with a zero."""
_STEPS_MS = SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR
_MOST_PERIODS = 5000
_SIZE_CLASSES = 1024
"""Enough for a record of 64 GiB."""


class _Row(NamedTuple):
    """Of a sketch."""

    code: int
    weight: int
    forgotten: int
    size: int
    first_ms: int
    last_ms: int
    label_start: int
    label_size: int

    @property
    def times(self) -> tuple[int | None, int | None]:
        return (self.first_ms, self.last_ms) if self.last_ms >= 0 else (None, None)


def _rows(sketch: sums.Sketch) -> list[_Row]:
    return sorted(map(_Row._make, sketch.rows()), key=lambda row: (-row.weight, row.code))


def _zeros(count: int) -> memoryview:
    return memoryview(bytearray(8 * count)).cast("q")


class Tally:
    """All its sums are in units of which a whole batch has `whole`."""

    def __init__(self, whole: int, rebatcher: Rebatcher, topic: str) -> None:
        self._whole, self._rebatcher = whole, rebatcher
        self._may_have_frames = topic not in DECODERS
        self._batch_sums, self._record_sums, self._largest = [0] * 3, [0] * 5, 0
        self._codecs, self._size_classes = _zeros(CODEC + 1), _zeros(_SIZE_CLASSES)
        self._producers, self._forms = sums.Sketch(13), sums.Sketch(9)
        self._keys, self._names = sums.Sketch(12, True), sums.Sketch(10, True)
        self._groups = sums.Sketch(13, True) if topic == OFFSETS_TOPIC else None
        self._step_ms, self._times = _STEPS_MS[0], dict[int, int]()
        self.by_partition = Counter[int]()

    def add(self, partition: int, stretch: Stretch, block: Block) -> None:
        weights = numbers(len(block.run))
        sums.weigh(block.batches, *stretch, self._whole, weights)
        of_batches = sums.add_batches(
            block.batches, weights, self._codecs, self._producers, self._step_ms, self._times
        )
        sketches = self._keys, self._names, self._forms
        *of_records, largest = sums.add_records(
            block.payload, block.records, block.headers, weights, self._size_classes, *sketches
        )
        if self._groups:
            sums.add_groups(block.payload, block.records, weights, self._groups)
        self._batch_sums = [*map(add, self._batch_sums, of_batches)]
        self._record_sums = [*map(add, self._record_sums, of_records)]
        self._largest = max(self._largest, largest)
        self.by_partition[partition] += of_batches[0]
        self._rebatcher.add(block, weights, of_batches[0] / self._whole, of_records[1])
        while len(self._times) > _MOST_PERIODS and self._step_ms < HOUR:
            self._step_ms = _STEPS_MS[_STEPS_MS.index(self._step_ms) + 1]
            self._times = coarser(self._times.items(), self._step_ms)

    def makeup(self, scale: float) -> model.Makeup:
        """`scale` turns a sum into a figure for the whole topic."""

        def scaled(weight: float) -> int:
            return round(weight * scale)

        _, batches, markers = map(scaled, self._batch_sums)
        records, record_bytes, *contents = map(scaled, self._record_sums)
        codecs = sorted(enumerate(self._codecs), key=lambda codec: -codec[1])
        producers, groups = _rows(self._producers), self._groups
        marker_bytes = markers * (HEADER_BYTES + 17)  # the one record of a marker has a fixed size
        return model.Makeup(
            records=records,
            batches=batches,
            markers=markers,
            key_bytes=contents[0],
            value_bytes=contents[1],
            header_bytes=contents[2],
            overhead_bytes=record_bytes - sum(contents) + batches * HEADER_BYTES + marker_bytes,
            zstd_bytes=scaled(self._rebatcher.packed_bytes()) + marker_bytes,
            record_sizes=self._record_sizes(),
            codecs={codec_name(number): scaled(weight) for number, weight in codecs if weight},
            producers=[
                model.ProducerShare(row.code, scaled(row.weight), *row.times)
                for row in producers[:_MOST_LISTED]
            ],
            producer_count=None if self._producers.floor() else sum(row.code >= 0 for row in producers),
            keys=[
                model.KeyShare(_label(self._keys, row), row.label_size, scaled(row.weight), scaled(row.size))
                for row in self._heavy_keys()
            ],
            headers=[
                model.HeaderShare(_label(self._names, row), scaled(row.weight))
                for row in _rows(self._names)[:_MOST_LISTED]
            ],
            groups=[
                model.GroupShare(_label(groups, row).decode(errors="replace"), scaled(row.weight))
                for row in _rows(groups)[:_MOST_LISTED]
            ]
            if groups
            else [],
            formats=[share._replace(records=scaled(share.records)) for share in self._iter_formats()],
            undercounts=model.Undercounts(
                scaled(self._keys.floor()),
                scaled(self._producers.floor()),
                scaled(self._names.floor()),
                scaled(groups.floor()) if groups else 0,
            ),
            step_ms=self._step_ms,
            periods=[
                model.Period(at_ms, scaled(weight))
                for at_ms, weight in sorted(self._times.items())
                if weight and 0 <= at_ms <= LAST_DATE_MS
            ],
        )

    def _heavy_keys(self) -> list[_Row]:
        """Those with the most records, and after them any others that have the most bytes."""
        rows = _rows(self._keys)
        by_bytes = set(nlargest(_MOST_LISTED // 10, rows, key=attrgetter("size")))
        return rows[:_MOST_LISTED] + [row for row in rows[_MOST_LISTED:] if row in by_bytes]

    def _iter_formats(self) -> Iterator[model.FormatShare]:
        rows = _rows(self._forms)
        if not self._may_have_frames or self._forms.floor() or len(rows) > _MOST_SCHEMAS:
            rows = [row for row in rows if sums.BINARY < row.code <= 0]
            rest = self._record_sums[0] - sum(row.weight for row in rows)
            rows = sorted([*rows, _Row(sums.BINARY, rest, 0, 0, -1, -1, 0, 0)], key=lambda row: -row.weight)
        for row in filter(attrgetter("weight"), rows):
            schema_id = row.code if row.code > 0 else None
            yield model.FormatShare(_FORMATS.get(row.code, "schema"), schema_id, row.weight, *row.times)

    def _record_sizes(self) -> model.RecordSizes | None:
        below = list(accumulate(self._size_classes))
        if not below[-1]:
            return None
        p50, p90, p99 = (sums.least_size(bisect_left(below, below[-1] * p / 100)) for p in (50, 90, 99))
        return model.RecordSizes(p50, p90, p99, self._largest)


def _label(sketch: sums.Sketch, row: _Row) -> bytes:
    return sketch.label(row.label_start, row.label_size)
