"""`segments predict --timeline`."""

from collections.abc import Generator, Sequence
from functools import partial
from itertools import groupby

from logparse.features.explain.text import describe
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import Position
from logparse.features.groups.text import describe_coverage
from logparse.features.predict.estimates import Estimates
from logparse.features.predict.forecast import Forecast
from logparse.features.predict.text import headline
from logparse.features.timeline.cells import (
    STATE_LABELS,
    describe_position,
    keeps_cell,
    next_cell,
    oldest_cell,
    once,
)
from logparse.features.timeline.layout import LEAST_SHARE, Lane, Timeline
from logparse.output import phrases
from logparse.output.blocks import GAP, NBSP, Block, Blocks, Drawing, Excerpt, Line, Paragraph, Tone, more
from logparse.output.screen import escape, width_of

_GLYPHS = dict(zip(STATE_LABELS, "=>x#?!", strict=True))
_TONES: dict[str, Tone] = {"x": "warning", "#": "bad", "?": "bad", "!": "bad", "|": "note", "/": "note"}
_MOST_LANES = 23


class _Ruler:
    """Maps places on an axis to the cells of a line. The horizon and now take one cell each."""

    def __init__(self, width: int) -> None:
        expired, future = max(2, width // 4), 3
        self.width, self.horizon, self.now = width, expired, width - future - 1
        self._zones = (0, expired), (expired + 1, self.now - expired - 1), (self.now + 1, future)

    def cell(self, place: float) -> int:
        first, count = self._zones[int(place)]
        return first + int(place % 1 * count)

    def title(self) -> str:
        left = "expired" if self.horizon > 7 else ""
        middle = "horizon" if self.now - self.horizon > 11 else ""
        return f"{left:<{self.horizon}}|{middle:<{self.now - self.horizon - 4}}now|".ljust(self.width)

    def picture(self, layout: Timeline) -> str:
        cells, order = [" "] * self.width, list(STATE_LABELS)
        if layout.axis.is_cut and layout.spans:
            cut = self.cell(1.5 - LEAST_SHARE / 2)
            cells[cut : cut + 2] = "//"
        for span in sorted(layout.spans, key=lambda span: order.index(span.state)):
            state, first, last = span.state, self.cell(span.start), self.cell(span.end)
            if first < last and cells[first] not in " /":
                first += 1  # that cell shows the end of the previous segment
            cells[first : last + 1] = _GLYPHS[state] * (last + 1 - first)
            if last > first and state not in ("active", "blocker"):
                cells[last] = "]"
        cells[self.now] = "|"
        if layout.axis.has_horizon:
            cells[self.horizon] = "|"
        return "".join(cells)


def draw_timeline(
    say: phrases.Phrases, forecast: Forecast, estimates: Estimates, lanes: Sequence[Lane], groups: Groups
) -> Blocks:
    now_ms = say.inspection.now_ms
    if any(partition.config.is_supposed for partition, _ in forecast.schedules):
        yield Paragraph("What if: this timeline uses the settings from --set.", "warning")
    yield Paragraph(headline(say, forecast, estimates, now_ms), "strong")
    yield GAP

    offsets, shares = groups.coverage, groups.share_coverage
    seen = f"{describe_coverage(offsets, shares)}. " if offsets.total or shares.total else ""
    named = once(say, lanes)

    def draw(shown: Sequence[tuple[str, Lane]], width: int) -> Blocks:
        glyphs = (yield from _draw_lanes(say, shown, width)) if shown else set()
        yield more(len(named) - len(shown), "partition")
        yield GAP
        blocked = [lane.diagnosis for _, lane in shown if lane.diagnosis.blocker]
        for diagnosis in blocked if say.show_all else blocked[:1]:
            yield Paragraph(
                f"{say.name(diagnosis.partition)}: {describe(say, diagnosis, now_ms)}", hangs=True
            )
        yield Paragraph(_legend(glyphs), "note")

    yield Excerpt(named, lambda shown: [Drawing(partial(draw, shown))], _MOST_LANES, gives_way=True)
    yield Paragraph(f"{seen}Scales differ by row.", "note")
    yield Paragraph(say.footer(), "note")


def _draw_lanes(
    say: phrases.Phrases, shown: Sequence[tuple[str, Lane]], width: int
) -> Generator[Block, None, set[str]]:
    """Returns the characters that it drew with."""
    now_ms, rows = say.inspection.now_ms, [["PARTITION", "OLDEST", "KEEPS", "NEXT"]]
    rows += (
        [escape(name), oldest_cell(lane.layout, now_ms), keeps_cell(lane.diagnosis), next_cell(say, lane)]
        for name, lane in shown
    )
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    if not say.show_all:
        widths[0] = min(widths[0], width // 4)
    ruler = _Ruler(max(12, min(width, 160) - sum(widths) - 8))

    def sides(row: list[str]) -> tuple[str, str]:
        name = row[0] if width_of(row[0]) <= widths[0] else ""
        oldest, keeps, due = map(str.rjust, row[1:], widths[1:])
        return f"{name}{' ' * (widths[0] - width_of(name))}  {oldest}  ", f"  {keeps}  {due}"

    yield Line([(ruler.title().join(sides(rows[0])), "note")])
    glyphs, margin = set[str](), widths[0] + widths[1] + 4
    for row, (_, lane) in zip(rows[1:], shown, strict=True):
        picture, (left, right) = ruler.picture(lane.layout), sides(row)
        if width_of(row[0]) > widths[0]:
            yield Line([(row[0], "")])
        runs = (("".join(run), _TONES.get(glyph, "")) for glyph, run in groupby(picture))
        yield Line([(left, ""), *runs, (right, "")])
        glyphs.update(picture, row[2], row[3], "^" if lane.positions else "")
        if readers := [(p, margin + ruler.cell(lane.layout.place_of(p))) for p in lane.positions]:
            for together in [[reader] for reader in readers] if say.show_all else [readers]:
                yield from _draw_readers(say, together, width)
    return glyphs


def _draw_readers(say: phrases.Phrases, readers: list[tuple[Position, int]], width: int) -> Blocks:
    """Draws a caret for each group, and names the worst one on the side that hides fewer carets."""
    (worst, own), columns = readers[0], {column for _, column in readers}
    carets = "".join("^" if column in columns else " " for column in range(max(columns) + 1))
    fate = describe_position(say, worst)
    if len(readers) > 1:
        fate += f" (+{len(readers) - 1:,} more)"
    label, before, after = f"{escape(worst.group)} {fate}", own - 1, width - own - 2
    tone: Tone = "bad" if worst.lost else "action"
    if not say.show_all and width_of(label) > max(before, after):
        yield Line([(carets, tone)])
        yield Paragraph(f"{worst.group} {fate}", tone, lead="  ")
        return
    start, end = own - width_of(label) - 1, own + width_of(label) + 3
    hides_fewer = carets[max(0, start - 1) : own].count("^") < carets[own + 1 : end].count("^")
    if start >= 0 and (width_of(label) > after or hides_fewer):
        text = f"{carets[: max(0, start - 1)]:<{start}}{label} {carets[own:]}"
    else:
        text = f"{carets[: own + 1]} {label} {carets[end:]}".rstrip()
    yield Line([(text, tone)])


def _legend(glyphs: set[str]) -> str:
    entries = {_GLYPHS[state]: label for state, label in STATE_LABELS.items()}
    entries |= {"]": "segment end", "^": "group", "/": "time left out", "~": "estimate", "*": "assumed"}
    return "  ".join(
        f"{glyph} {label}".replace(" ", NBSP) for glyph, label in entries.items() if glyph in glyphs
    )
