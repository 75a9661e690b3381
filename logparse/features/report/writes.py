"""When the largest topics were written. It reads no record, so a capture gives the same charts."""

from collections.abc import Sequence

from logparse.cluster.model import find_clusters
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, Section, tag, tip
from logparse.features.top.periods import Chart, chart_of_segments
from logparse.features.top.ranking import iter_topics
from logparse.output import phrases
from logparse.output.blocks import Column, Paragraph, Table, figures, names
from logparse.units import format_duration

_MOST_TOPICS = 10
_MOST_COLUMNS = 72


def writes(contents: Contents) -> Section:
    topics = sorted(iter_topics(find_clusters(contents.inspection)), key=lambda topic: -topic.size_bytes)
    largest = [topic for topic in topics[:_MOST_TOPICS] if topic.size_bytes]
    logs = [topic.partitions for topic in largest]
    if not (charts := chart_of_segments(logs, _MOST_COLUMNS, contents.inspection.now_ms)):
        return
    start, end = phrases.instant(charts[0].start_ms), phrases.instant(charts[0].end_ms)
    yield Paragraph(
        f"The data that is still on disk, by when it was written, from {start} to {end}. A bar is"
        f" {format_duration(charts[0].step_ms)}, and each topic has its own scale. This is estimated from"
        " the ages of the segments of one copy of each partition. `segments top` shows who wrote it.",
        "note",
    )
    rows: list[Sequence[object]] = [
        [topic.name, phrases.size(topic.size_bytes), phrases.size(max(chart.sizes)), _bars(chart)]
        for topic, chart in zip(largest, charts, strict=True)
    ]
    yield Table([names("TOPIC"), *figures("SIZE", "HIGHEST BAR"), Column("WRITTEN")], rows, noun="topic")


def _bars(chart: Chart) -> Html:
    width, peak = 100 / len(chart.sizes), max(chart.sizes)
    bars = (
        tag(
            "rect.closed",
            x=f"{column * width:.2f}%",
            y=f"{100 - 100 * size / peak:.1f}%",
            width=f"{0.9 * width:.2f}%",
            height=f"{100 * size / peak:.1f}%",
            data_tip=tip(phrases.instant(chart.start_ms + column * chart.step_ms), phrases.size(size)),
        )
        for column, size in enumerate(chart.sizes)
        if size
    )
    return tag("svg.writes", *bars, role="img", aria_label="Bytes along time")
