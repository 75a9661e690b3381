"""Projected disk use: a chart for each volume, or for each broker whose volumes are unknown."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from logparse.features.predict.estimates import Volume, projection
from logparse.features.report.alike import are_close, group_alike
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, legend, tag, tip
from logparse.output import phrases
from logparse.units import DAY, HOUR, MINUTE, SECOND, format_duration

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 1040, 270, 70, 1015, 22, 240
_SAMPLES = 160
_MOST_TICKS = 8
_STEPS_MS = (
    *(n * SECOND for n in (10, 30)),
    *(n * MINUTE for n in (1, 2, 5, 10, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 5, 10, 30, 60)),
)
_EXACT, _ESTIMATE = "If nothing more is written", "Estimate, at the recent write rate"


class _Scale(NamedTuple):
    step: int
    ticks: int
    start: int
    end: int

    @property
    def reach(self) -> int:
        return self.step * self.ticks

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * value / self.reach


class _Chart(NamedTuple):
    paths: Sequence[str]
    volume: Volume | None
    bytes_per_second: float
    x: _Scale
    ahead: list[int]
    series: dict[str, list[int]]


def projections(contents: Contents) -> Iterator[Html]:
    for charts in group_alike(contents, _charts(contents), _are_alike):
        fullest = min(charts, key=lambda chart: chart.volume.free_bytes if chart.volume else 0)
        yield _figure(contents, fullest, [path for chart in charts for path in chart.paths])


def _are_alike(one: _Chart, other: _Chart) -> bool:
    if one.x != other.x or one.series.keys() != other.series.keys():
        return False
    if one.volume and other.volume:
        have_same_fate = bool(one.volume.full_at_ms) == bool(other.volume.full_at_ms)
        if not (have_same_fate and are_close(one.volume.free_bytes, other.volume.free_bytes)):
            return False
    elif one.volume or other.volume:
        return False
    peak = max(map(max, one.series.values()))
    return all(
        are_close(mine, theirs, peak)
        for name, sizes in one.series.items()
        for mine, theirs in zip(sizes, other.series[name], strict=True)
    )


def _charts(contents: Contents) -> Iterator[_Chart]:
    for broker in contents.inspection.brokers:
        paths = [log_dir.path for log_dir in broker.log_dirs]
        for volume in contents.estimates.volumes:
            if volume.log_dirs[0] in paths:
                yield from _chart(contents, volume.log_dirs, volume)
                paths = [path for path in paths if path not in volume.log_dirs]
        yield from _chart(contents, paths, None)


def _chart(contents: Contents, paths: Sequence[str], volume: Volume | None) -> Iterator[_Chart]:
    now_ms = contents.inspection.now_ms
    schedules = [entry for entry in contents.forecast.schedules if entry[0].log_dir in paths]
    if not schedules:
        return
    growths = [growth for growth in contents.estimates.partitions if growth.partition.log_dir in paths]
    curves = {"exact": projection(contents.forecast, schedules, [], now_ms)}
    if growths:
        curves["estimate"] = projection(contents.forecast, schedules, growths, now_ms)
    x = _time_scale(contents, paths, volume)
    ahead = [x.reach * sample // _SAMPLES for sample in range(_SAMPLES + 1)]
    series = {name: [used(now_ms + ms) for ms in ahead] for name, used in curves.items()}
    yield _Chart(paths, volume, sum(growth.bytes_per_second for growth in growths), x, ahead, series)


def _figure(contents: Contents, chart: _Chart, paths: Sequence[str]) -> Html:
    """`paths` are all the log dirs that the chart stands for."""
    say, now_ms = contents.say, contents.inspection.now_ms
    _, volume, rate, x, ahead, series = chart
    peak = max(map(max, series.values()))
    capacity = series["exact"][0] + volume.free_bytes if volume else None
    if capacity is not None and capacity > 3 * peak:
        capacity = None  # it would flatten the curves, and the caption has it
    y = _size_scale(max(peak, capacity or 0))
    parts = [*_grid(x, y, "capture" if contents.inspection.clock.source == "capture" else "now")]
    parts += _lines(x, y, ahead, series)
    if capacity is not None:
        parts.append(tag("line.capacity", x1=_LEFT, x2=_RIGHT, y1=y(capacity), y2=y(capacity)))
        parts.append(tag("text.alarm", "volume full", x=_LEFT + 8, y=y(capacity) - 7))
    if volume and volume.full_at_ms and capacity is not None:
        parts.append(tag("circle.held", cx=x(volume.full_at_ms - now_ms), cy=y(capacity), r=5))
    parts += _probes(x, ahead, series, lambda ms: say.when(now_ms + ms))

    caption = _caption(say, series["exact"][0], rate, volume)
    if len(paths) > len(chart.paths):
        caption += f" This is {', '.join(chart.paths)}. The others differ from it by 1% at most."
    return tag(
        "figure",
        tag("figcaption", tag("code", ", ".join(paths)), tag("p", caption)),
        tag(
            "div.scrolls",
            tag("svg.chart", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=caption),
        ),
        legend([("solid", _EXACT), ("dashed", _ESTIMATE)][: len(series)]),
    )


def _caption(say: phrases.Phrases, size: int, rate: float, volume: Volume | None) -> str:
    text = f"{phrases.size(size)} in live segments"
    text += (
        f", and {phrases.size(volume.free_bytes)} free."
        if volume
        else ". The volume's size is unknown; see --disk-size."
    )
    if not rate:
        return f"{text} No steady writes were seen."
    text += f" Estimated: growing by {phrases.size(rate)}/s"
    if volume:
        text += f"; full {say.when(volume.full_at_ms)}" if volume.full_at_ms else "; not full within a year"
    return f"{text}."


def _time_scale(contents: Contents, paths: Sequence[str], volume: Volume | None) -> _Scale:
    """Up to a full volume, or until most of what goes has gone: a stray stamp must not set the scale."""
    now_ms = contents.inspection.now_ms
    deletions = [d for d in contents.forecast.deletions if d.partition.log_dir in paths]
    freed = list(accumulate(deletion.segment.size_bytes for deletion in deletions))
    most = (d.removed_by_ms for d, size in zip(deletions, freed, strict=True) if size >= 0.9 * freed[-1])
    until_ms = volume.full_at_ms if volume and volume.full_at_ms else next(most, now_ms + 7 * DAY)
    span_ms = max(MINUTE, (until_ms - now_ms) * 1.1)
    step = next((step for step in _STEPS_MS if step * _MOST_TICKS >= span_ms), _STEPS_MS[-1])
    return _Scale(step, min(_MOST_TICKS, int(-(-span_ms // step))), _LEFT, _RIGHT)


def _size_scale(peak: int) -> _Scale:
    steps = (
        unit * n for unit in (1024**power for power in range(8)) for n in (1, 2, 5, 10, 20, 50, 100, 200, 512)
    )
    step = next(step for step in steps if step * 5 > peak)
    return _Scale(step, peak // step + 1, _BOTTOM, _TOP)


def _grid(x: _Scale, y: _Scale, origin: str) -> Iterator[Html]:
    for size in range(0, y.reach + 1, y.step):
        yield tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y(size), y2=y(size))
        yield tag("text", phrases.size(size), x=_LEFT - 8, y=y(size) + 4, text_anchor="end")
    for ms in range(0, x.reach + 1, x.step):
        yield tag(
            "text", f"+{format_duration(ms)}" if ms else origin, x=x(ms), y=_BOTTOM + 20, text_anchor="middle"
        )


def _lines(x: _Scale, y: _Scale, ahead: list[int], series: dict[str, list[int]]) -> Iterator[Html]:
    for name, sizes in series.items():
        points = " ".join(f"{x(ms):.1f},{y(size):.1f}" for ms, size in zip(ahead, sizes, strict=True))
        if name == "exact":
            yield tag("polygon.area", points=f"{_LEFT},{_BOTTOM} {points} {_RIGHT},{_BOTTOM}")
        yield tag(f"polyline.{name}", points=points)


def _probes(
    x: _Scale, ahead: list[int], series: dict[str, list[int]], when: Callable[[int], str]
) -> Iterator[Html]:
    width = (_RIGHT - _LEFT) / _SAMPLES
    for ms, *sizes in zip(ahead, *series.values(), strict=True):
        lines = (
            f"{label}: {phrases.size(size)}" for label, size in zip((_EXACT, _ESTIMATE), sizes, strict=False)
        )
        yield tag(
            "rect.probe",
            x=x(ms) - width / 2,
            y=_TOP,
            width=width,
            height=_BOTTOM - _TOP,
            data_tip=tip(when(ms), *lines),
        )
