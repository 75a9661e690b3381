"""Keeps each repaired segment as young as it was.

A broker dates a segment by its newest batch when it rebuilds the time index. If that batch is lost, retention
would take the intact ones sooner. Less than the time between two retention checks counts for nothing.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from logparse.features.repair.layout import MOST_IN_A_SEGMENT, NewSegment, OffsetSpan
from logparse.features.repair.model import Expiry
from logparse.logdir.model import Segment
from logparse.logdir.names import sibling
from logparse.records.model import MergedLog, Stretch
from logparse.records.stretches import folder_of, iter_batches, newest_timestamp_ms
from logparse.rules import retention
from logparse.segment.batch import NO_TIMESTAMP
from logparse.segment.index import TIME_ENTRY_BYTES, TimeEntry, TimeIndex

_MARKER_BYTES = 78


class Ages:
    def __init__(self, merged: MergedLog) -> None:
        self._merged, self._best = merged, merged.log.best
        self._partition = self._best.partition
        self._period_ms = retention.policy_of(self._partition.config).period_ms
        self._old = self._best.segments
        self._newest: dict[Stretch, int] = {}
        self._lost: dict[int, range] = {}  # by old segment, from its first lost offset to its last
        for gap in (gap for gap in merged.gaps if gap.cause == "lost"):
            for number in _numbers_at(self._old, gap.from_offset, gap.to_offset):
                earlier = self._lost.get(number)
                first = earlier.start if earlier else max(gap.from_offset, self._old[number].base_offset)
                self._lost[number] = range(first, gap.to_offset + 1)

    def mtime_ms(self, segment: NewSegment) -> int | None:
        """Retention counts from it where no record has a timestamp, so it is the latest of any copy's."""
        if not (stretches := segment.stretches):
            return None
        offsets = stretches[0].first_offset, stretches[-1].last_offset
        copies = (copy.segments for copy in self._merged.log.copies if copy.partition.has_file_times)
        return max((old[n].mtime_ms for old in copies for n in _numbers_at(old, *offsets)), default=None)

    def keep(self, laid_out: list[NewSegment]) -> list[NewSegment]:
        """A segment that has become older is joined with those after it, until one is as young as it was.

        A new batch with the lost timestamp comes second: a search by time stops in the first segment that
        claims to be late enough, and finds nothing if no record there is.
        """
        if not self._partition.config.deletes:
            return laid_out
        segments = list(laid_out)
        filled = (
            _numbers_at(self._old, s.first_offset, s.last_offset) for s in self._merged.stretches if s.copy
        )
        for number in sorted(set(self._lost).union(*filled)):
            age_ms, base_offset = self._old_age_ms(number), self._old[number].base_offset
            at = max(0, bisect_right(segments, base_offset, key=lambda each: each.base_offset) - 1)
            while self._is_older(segments[at], age_ms) and (joined := self._join(segments[at : at + 2])):
                segments[at : at + 2] = [joined]
            if self._is_older(segments[at], age_ms) and number in self._lost:
                segments[at : at + 2] = self._date(segments[at : at + 2], self._lost[number].start, age_ms)
        return segments

    def expiry(self, segments: list[NewSegment], now_ms: int) -> Expiry:
        """What retention does to these segments, against what it would have done to the old ones."""
        if self._partition.config.uploads or not self._old:  # it removes only what remote storage has
            return Expiry()
        segments = [segment for segment in segments if segment.stretches]
        old = [replace(s, largest_timestamp_ms=self._old_age_ms(n)) for n, s in enumerate(self._old)]
        before = [verdict.due_at_ms for verdict in self._schedule(old, now_ms)]
        after = self._schedule(list(map(self._as_loaded, segments)), now_ms)
        due, hastened = [], []
        for segment, verdict in zip(segments, after, strict=False):
            if verdict.reason != retention.BY_TIME:
                continue
            last_offset = segment.stretches[-1].last_offset
            due += [segment] if verdict.due_at_ms <= now_ms else []
            for number in _numbers_at(self._old, last_offset, last_offset):
                if number >= len(before) or verdict.due_at_ms + self._period_ms < before[number]:
                    hastened.append((segment, verdict.due_at_ms))
        return Expiry(_span(due), _span([each for each, _ in hastened]), hastened[0][1] if hastened else None)

    def _schedule(self, segments: list[Segment], now_ms: int) -> Sequence[retention.Verdict]:
        """Of a broker that has started, and has every one of these segments below its high watermark."""
        loaded = [
            replace(segment, state="closed", age_source="index", size_bytes=max(1, segment.size_bytes))
            for segment in segments
        ]
        end = max((segment.end_offset for segment in loaded), default=0)
        partition = replace(self._partition, segments=tuple(loaded), log_end_offset=end, high_watermark=end)
        return retention.schedule(partition, now_ms).taken

    def _as_loaded(self, segment: NewSegment) -> Segment:
        """The cleaner removes an empty batch, so in a compacted topic its timestamp does not last."""
        lasting = segment
        if self._partition.config.compacts:
            lasting = segment._replace(parts=[part for part in segment.parts if part.content])
        return replace(
            self._old[0],
            base_offset=segment.base_offset,
            end_offset=segment.end_offset,
            size_bytes=segment.size_bytes,
            largest_timestamp_ms=self._age_ms(lasting),
            mtime_ms=self.mtime_ms(segment) or 0,
        )

    def _old_age_ms(self, number: int) -> int:
        """If no index vouches for it, a lost batch may have been as new as the last write to its file."""
        segment, lost = self._old[number], self._lost.get(number)
        entry = self._last_time_entry(segment) if lost or segment.age_source == "index" else None
        if entry and segment.mtime_ms + self._period_ms < entry.timestamp_ms != segment.max_timestamp_ms:
            entry = None  # no checksum covers an index, and nothing else shows a time in the future
        if lost:
            is_final = segment.state == "closed" or not self._best.may_be_written
            if entry and (is_final or entry.offset >= lost[-1]):
                return entry.timestamp_ms
            return max(segment.mtime_ms, entry.timestamp_ms if entry else 0)
        if segment.age_source == "mtime" and segment.totals and segment.totals.batches:
            return segment.mtime_ms
        return entry.timestamp_ms if entry else 0  # its records give the same age in the copy

    def _last_time_entry(self, segment: Segment) -> TimeEntry | None:
        folder = self._partition.evidence.folder
        with suppress(OSError), folder.open(sibling(segment.file, "timeindex")) as blob:
            times = TimeIndex(blob, segment.base_offset)
            end_offset = max(segment.end_offset, self._merged.end_offset)
            if times and segment.base_offset <= times[-1].offset < end_offset and times[-1].timestamp_ms > 0:
                return times[-1]
        return None

    def _is_older(self, segment: NewSegment, age_ms: int) -> bool:
        return bool(segment.stretches) and self._age_ms(segment) + self._period_ms < age_ms

    def _age_ms(self, segment: NewSegment) -> int:
        newest_ms = max(self._iter_timestamps(segment), default=NO_TIMESTAMP)
        return newest_ms if newest_ms >= 0 else self.mtime_ms(segment) or 0

    def _iter_timestamps(self, segment: NewSegment) -> Iterator[int]:
        yield from (part.timestamp_ms for part in segment.parts if part.timestamp_ms)
        for stretch in segment.stretches:
            if stretch not in self._newest:
                self._newest[stretch] = newest_timestamp_ms(folder_of(self._merged.log, stretch), stretch)
            yield self._newest[stretch]

    def _join(self, pair: list[NewSegment]) -> NewSegment | None:
        """None unless both hold records, and the indexes of one segment have room for them."""
        if len(pair) < 2 or not pair[1].stretches:
            return None
        joined, config = (
            NewSegment(pair[0].base_offset, pair[0].parts + pair[1].parts),
            self._partition.config,
        )
        entries = config.number("segment.index.bytes") // TIME_ENTRY_BYTES - 1
        most_bytes = min(MOST_IN_A_SEGMENT, entries * max(1, config.number("index.interval.bytes")))
        size_bytes = joined.size_bytes + _MARKER_BYTES * (len(joined.parts) + 1)
        fits = size_bytes <= most_bytes and joined.end_offset - joined.base_offset <= MOST_IN_A_SEGMENT
        return joined if fits else None

    def _date(self, pair: list[NewSegment], lost_from: int, age_ms: int) -> list[NewSegment]:
        """The first gets the timestamp, in a batch that is new anyway or in an empty one at a lost offset."""
        segment, *following = pair
        first = segment.stretches[0]
        if next(iter_batches(folder_of(self._merged.log, first), first)).magic < 2:
            return pair  # the older formats have no empty batch
        free = max(lost_from, segment.base_offset)
        for part in segment.parts:
            free = part.last_offset + 1 if part.first_offset <= free <= part.last_offset else free
        new = (part for part in segment.parts if not isinstance(part.content, Stretch))
        dated = next(new, OffsetSpan(free, free, None))
        ends = (part.first_offset for later in following for part in later.parts[:1])
        if dated.first_offset >= min(ends, default=self._merged.end_offset):
            return pair
        parts = [*(part for part in segment.parts if part is not dated), dated._replace(timestamp_ms=age_ms)]
        segment = segment._replace(parts=sorted(parts, key=lambda part: part.first_offset))
        moved = (each._replace(base_offset=max(each.base_offset, segment.end_offset)) for each in following)
        return [segment, *moved]


def _numbers_at(segments: Sequence[Segment], first_offset: int, last_offset: int) -> range:
    """Of the segments that these offsets belong in."""
    first, last = (
        bisect_right(segments, at, key=lambda s: s.base_offset) for at in (first_offset, last_offset)
    )
    return range(max(0, first - 1), last)


def _span(segments: list[NewSegment]) -> range:
    return range(segments[0].base_offset, segments[-1].end_offset) if segments else range(0)
