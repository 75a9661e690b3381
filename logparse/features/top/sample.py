"""Shares the sample among the topics, and reads one topic: all of it, or stretches spread over its bytes.

The topic's files are taken as one row of bytes, which is cut into equal parts. One stretch is read at a
random place in each. A batch counts by as much of it as lies inside, so every byte has the same chance,
however large its batch is.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import sqrt
from random import Random
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.features.top.model import Makeup, TopOptions
from logparse.features.top.rebatching import Rebatcher
from logparse.features.top.tally import Tally
from logparse.findings.model import Finding
from logparse.logdir.model import Segment
from logparse.logdir.sampling import Stretch, StretchReader
from logparse.segment.record_filter import RecordFilter

_MOST_STRETCHES = 4096
"""For all topics together. With 1,100 of them, a topic's shares are already within 3 points."""
_LEAST_STRETCH_BYTES = 2 << 10
_SPARE = 8
"""Whole batches are read, so the stretches themselves get only one part in this many of the sample."""
_FIRST_STRETCHES = 4
_WHOLE_BATCH = 1 << 16
_MOST_TRIALS = 256
"""How many batches are compressed anew, for all topics together."""


class _File(NamedTuple):
    partition: int
    reader: StretchReader
    segment: Segment
    span: Stretch


class Allowance(NamedTuple):
    """What one topic may read."""

    share: float
    most_bytes: float | None
    """None if it is read whole."""


class Reading(NamedTuple):
    makeup: Makeup
    partition_bytes: dict[int, int]
    is_sampled: bool
    read_bytes: int
    margin: float


def allot(sizes: Sequence[int], sample_bytes: int | None) -> list[Allowance]:
    """Half goes by size, and half evenly. What a small topic does not need goes to the others."""
    allowances: dict[int, Allowance] = {}
    left_bytes, left_share = sum(sizes), 1.0
    budget = None if sample_bytes is None or left_bytes <= sample_bytes else sample_bytes
    for done, number in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        size = sizes[number]
        share = left_share * (size / max(1, left_bytes) + 1 / (len(sizes) - done)) / 2
        is_whole = budget is None or size * _SPARE <= share * budget
        allowances[number] = Allowance(share, None if is_whole or not budget else share * budget)
        left_share -= size * _SPARE / budget if is_whole and budget else share
        left_bytes -= size
    return [allowances[number] for number in range(len(sizes))]


class TopicFiles:
    """The log files of one copy of each partition of a topic."""

    def __init__(self, partitions: Sequence[Partition], options: TopOptions, findings: list[Finding]) -> None:
        self._partitions, self._jobs = partitions, options.jobs
        self._times = RecordFilter(since_ms=options.since_ms, until_ms=options.until_ms)
        self._readers = [StretchReader(partition.evidence, self._times, findings) for partition in partitions]
        self._files = [
            _File(partition.partition, reader, segment, span)
            for partition, reader in zip(partitions, self._readers, strict=True)
            for segment, span in reader.within_times([s for s in partition.focused_segments if s.is_live])
        ]
        self._starts = [0, *accumulate(file.span.end - file.span.start for file in self._files)]
        self.size_bytes = self._starts[-1]

    @property
    def _read_bytes(self) -> int:
        return sum(reader.read_bytes for reader in self._readers)

    def read(self, allowance: Allowance, on_progress: Callable[[int], None]) -> Reading:
        if allowance.most_bytes is None:
            tally = self._tally(1, self.size_bytes, allowance)
            for file in self._files:
                for block in file.reader.read_all(file.segment, self._jobs):
                    tally.add(file.partition, file.span, block)
                on_progress(file.span.end - file.span.start)
            return self._reading(tally, 1, 0)
        wanted = max(1, round(_MOST_STRETCHES * allowance.share))
        length = min(self.size_bytes, max(_LEAST_STRETCH_BYTES, int(allowance.most_bytes / _SPARE / wanted)))
        tally = self._tally(_WHOLE_BATCH, wanted * length, allowance)
        done, count, chance = 0, min(wanted, _FIRST_STRETCHES), Random(0)
        while (
            count > done // 16
        ):  # each round shows what a stretch costs, and so how many more are affordable
            self._read_stretches(tally, count, length, chance)
            done += count
            affordable = (allowance.most_bytes - self._read_bytes) * done / max(1, self._read_bytes)
            count = min(wanted - done, 32 * done, int(affordable * 0.7))
        on_progress(self.size_bytes)
        return self._reading(tally, self.size_bytes / (done * length * _WHOLE_BATCH), done)

    def _tally(self, whole: int, planned_bytes: int, allowance: Allowance) -> Tally:
        rebatcher = Rebatcher(planned_bytes / max(1, _MOST_TRIALS * allowance.share))
        return Tally(whole, rebatcher, self._partitions[0].topic)

    def _read_stretches(self, tally: Tally, count: int, length: int, chance: Random) -> None:
        by_file = defaultdict[int, list[Stretch]](list)
        for part in range(count):
            start, left = int((part + chance.random()) * self.size_bytes / count), length
            while left:  # a stretch goes on in the next file, and after the last one in the first
                start %= self.size_bytes
                number = bisect_right(self._starts, start) - 1
                size = min(left, self._starts[number + 1] - start)
                position = self._files[number].span.start + start - self._starts[number]
                by_file[number].append(Stretch(position, position + size))
                start, left = start + size, left - size
        for number, stretches in by_file.items():
            file = self._files[number]
            for stretch, block in file.reader.read(file.segment, stretches):
                tally.add(file.partition, stretch, block)

    def _reading(self, tally: Tally, scale: float, stretches: int) -> Reading:
        """Without a range of times, the files' own sizes are exact, and include any damage."""
        sizes = dict.fromkeys((partition.partition for partition in self._partitions), 0)
        if self._times.has_times:
            sizes |= {number: round(weight * scale) for number, weight in tally.by_partition.items()}
        else:
            for file in self._files:
                sizes[file.partition] += file.segment.size_bytes
        useful = stretches * sum(sizes.values()) / max(1, self.size_bytes)
        margin = 1 / sqrt(max(1, useful)) if stretches else 0
        return Reading(tally.makeup(scale), sizes, stretches > 0, self._read_bytes, margin)
