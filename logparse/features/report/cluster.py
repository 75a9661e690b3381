"""The sections about several brokers: their replicas, and their history."""

from logparse.features.history import text as history_text
from logparse.features.history.text import EventRun
from logparse.features.replicas import text as replicas_text
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, Section, legend, tag, tip
from logparse.output import phrases
from logparse.output.blocks import Column, Paragraph, Table

_WIDTH, _LEFT, _RIGHT, _ROW = 1040, 110, 1015, 30
_ROWS = {
    "Settings": ("config",),
    "Topics": ("topic-created", "topic-deleted", "partitions-added"),
    "Brokers": ("broker-started", "broker-fenced", "broker-unregistered"),
    "Leaders": ("leader", "unclean-election", "reassignment"),
    "Data": ("segment-deleted", "records-deleted", "commit-skip"),
}
_MOST_MARKS = 2000


def replicas(contents: Contents) -> Section:
    say, answer = contents.say, contents.replicas
    if say.has_many_brokers:
        yield Paragraph(replicas_text.verdict(say, answer))
        yield replicas_text.partition_table(list(filter(replicas_text.is_notable, answer.partitions)))
        yield replicas_text.balance_table(answer)


def history(contents: Contents) -> Section:
    lines = history_text.fold(contents.say, contents.history.events)
    if not lines:
        return
    yield Paragraph(history_text.describe_reach(contents.history), "note")
    yield tag("div.scrolls", _chart(lines[-_MOST_MARKS:], contents.inspection.now_ms))
    yield legend([("closed", "event"), ("held", "may have cost data")])

    def row(line: EventRun) -> list[str]:
        when = phrases.instant(line.first.at_ms)
        badge = tag("span.badge.lost", "possible loss") if line.first.is_loss else ""
        return [when if line.first.is_exact else f"by {when}", badge, line.text]

    yield Table([Column("NEWEST FIRST"), Column(""), Column("WHAT HAPPENED")], lines[::-1], row, noun="event")


def _chart(lines: list[EventRun], now_ms: int) -> Html:
    """A row for each kind of event, and a dot for each event."""
    start_ms, end_ms = lines[0].first.at_ms, max(now_ms, lines[-1].first.at_ms)
    parts = []
    for number, (title, kinds) in enumerate(_ROWS.items()):
        y = _ROW * number + _ROW / 2
        parts.append(tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y, y2=y))
        parts.append(tag("text", title, x=_LEFT - 16, y=y + 4, text_anchor="end"))
        for line in sorted(
            (line for line in lines if line.first.kind in kinds), key=lambda line: line.first.is_loss
        ):
            x = _LEFT + (_RIGHT - _LEFT) * (line.first.at_ms - start_ms) / max(1, end_ms - start_ms)
            name = "circle.event.held" if line.first.is_loss else "circle.event.closed"
            parts.append(
                tag(name, cx=x, cy=y, r=6, data_tip=tip(phrases.instant(line.first.at_ms), line.text))
            )
    bottom = _ROW * len(_ROWS) + 16
    parts.append(tag("text", phrases.instant(start_ms), x=_LEFT, y=bottom))
    parts.append(tag("text", phrases.instant(end_ms), x=_RIGHT, y=bottom, text_anchor="end"))
    return tag(
        "svg.chart.events",
        *parts,
        viewBox=f"0 0 {_WIDTH} {bottom + 8}",
        role="img",
        aria_label="Events along time",
    )
