"""Bytes along time, and the moment at which their rate changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import log
from typing import NamedTuple

from logparse.broker.model import Partition
from logparse.features.top.model import Period, RateChange
from logparse.units import DAY, HOUR, LAST_DATE_MS, MINUTE, SECOND

_STEPS_MS = (
    *(n * SECOND for n in (1, 2, 5, 10, 30)),
    *(n * MINUTE for n in (1, 2, 5, 10, 30)),
    *(n * HOUR for n in (1, 2, 3, 4, 6, 12)),
    *(DAY << doublings for doublings in range(20)),
)
_NOTABLE_FACTOR = 2.5
_STRAY_SHARE = 0.002
"""So much at either end may have stray timestamps, which must not set the scale of a chart."""
_LEAST_PERIODS = 3


class Chart(NamedTuple):
    start_ms: int
    step_ms: int
    sizes: list[int]

    @property
    def end_ms(self) -> int:
        return self.start_ms + self.step_ms * len(self.sizes)


def coarser(periods: Iterable[tuple[int, int]], step_ms: int) -> dict[int, int]:
    joined = Counter[int]()
    for at_ms, size in periods:
        joined[at_ms - at_ms % step_ms] += size
    return dict(joined)


def _without_strays(periods: Sequence[Period], now_ms: int) -> Sequence[Period]:
    """Only what lies further from the rest than the rest is long counts as stray, or is in the future."""
    periods = [period for period in periods if period.at_ms <= now_ms + HOUR] or periods
    below = list(accumulate(period.size_bytes for period in periods))
    first = next(p for p, size in zip(periods, below, strict=True) if size >= _STRAY_SHARE * below[-1])
    reach_ms = max(30 * DAY, periods[-1].at_ms - first.at_ms)
    return [period for period in periods if period.at_ms >= first.at_ms - reach_ms]


def chart_of(periods: Sequence[Period], least_step_ms: int, most_columns: int, now_ms: int) -> Chart | None:
    if not periods:
        return None
    periods = _without_strays(periods, now_ms)
    first_ms, last_ms = periods[0].at_ms, periods[-1].at_ms
    fitting = (
        ms for ms in _STEPS_MS if ms % least_step_ms == 0 and last_ms // ms - first_ms // ms < most_columns
    )
    step_ms = next(fitting, _STEPS_MS[-1])
    sizes, start_ms = coarser(periods, step_ms), first_ms - first_ms % step_ms
    return Chart(start_ms, step_ms, [sizes.get(at_ms, 0) for at_ms in range(start_ms, last_ms + 1, step_ms)])


def find_rate_change(periods: Sequence[Period], step_ms: int, now_ms: int) -> RateChange | None:
    """The likeliest single step in the rate, if it is a large one.

    Retention trims each partition at another moment, so the oldest tenth is not taken for a slow start.
    """
    periods = _without_strays(periods, now_ms) if periods else periods
    if len(periods) < 2 * _LEAST_PERIODS:
        return None
    start_ms = periods[0].at_ms
    end_ms = 2 * periods[-1].at_ms - periods[-2].at_ms
    below = list(accumulate(period.size_bytes for period in periods))

    def change_at(row: int) -> RateChange:
        at_ms, before = periods[row].at_ms, below[row - 1]
        rates = before / (at_ms - start_ms), (below[-1] - before) / (end_ms - at_ms)
        return RateChange(at_ms, rates[0] * SECOND, rates[1] * SECOND)

    def likelihood(row: int) -> float:
        _, before, after = change_at(row)
        return below[row - 1] * log(before or 1) + (below[-1] - below[row - 1]) * log(after or 1)

    rows = range(_LEAST_PERIODS, len(periods) - 1)
    late = (row for row in rows if periods[row].at_ms - start_ms >= max(step_ms, (end_ms - start_ms) / 10))
    if (best := max(late, key=likelihood, default=None)) is None:
        return None
    change = change_at(best)
    slower, faster = sorted(change[1:])
    return change if faster >= _NOTABLE_FACTOR * slower else None


def chart_of_segments(topics: Sequence[Sequence[Partition]], most_columns: int, now_ms: int) -> list[Chart]:
    """A chart for each topic, all on one axis. It takes no record, but only the segments' sizes and ages."""
    columns = (
        zip(p.live_segments.column("largest_timestamp_ms"), p.live_segments.column("size_bytes"), strict=True)
        for partitions in topics
        for p in partitions
    )
    dated = (pair for pairs in columns for pair in pairs if pair[1] and 0 <= pair[0] <= LAST_DATE_MS)
    periods = sorted(map(Period._make, coarser(dated, SECOND).items()))
    axis = chart_of(periods, SECOND, most_columns, now_ms)
    return [_spread_segments(partitions, axis) for partitions in topics] if axis else []


def _spread_segments(partitions: Iterable[Partition], chart: Chart) -> Chart:
    """Each segment is taken to have been written evenly since the one before it."""
    sizes = [0.0] * len(chart.sizes)
    for partition in partitions:
        live = partition.live_segments
        ends = [min(ms, chart.end_ms - 1) - chart.start_ms for ms in live.column("largest_timestamp_ms")]
        for before, end, size in zip([*ends[:1], *ends], ends, live.column("size_bytes"), strict=False):
            start = min(before, end)
            for column in range(max(0, start // chart.step_ms), end // chart.step_ms + 1):
                inside = min(end + 1, (column + 1) * chart.step_ms) - max(start, column * chart.step_ms)
                sizes[column] += size * inside / (end + 1 - start)
    return chart._replace(sizes=list(map(round, sizes)))
