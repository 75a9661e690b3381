"""The partitions' timelines. They go into the page as data, and the script draws a pageful at a time."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from logparse.features.explain.text import describe
from logparse.features.groups.positions import Position
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, legend, plain, tag
from logparse.features.timeline import cells
from logparse.features.timeline.layout import Lane, Span, Timeline
from logparse.output import phrases
from logparse.rules.retention import Verdict
from logparse.units import format_instant

_SLOTS = 60
"""The slots in each zone. What shares a slot is drawn as one, which limits the size of the page."""
_MOST_NAMES = 6


def timelines(contents: Contents) -> Iterator[Html]:
    say, now_ms = contents.say, contents.inspection.now_ms
    data = {
        "labels": cells.STATE_LABELS,
        "lanes": [_lane(say, name, lane, now_ms) for name, lane in cells.once(say, contents.lanes)],
    }
    yield tag(
        "p.note",
        "The worst partition comes first. Each row has its own scale, so that the retention horizon and now"
        " line up. Point at a segment or a group for details. ~ marks an estimate, * marks an assumed"
        " setting, and // marks time that is left out.",
    )
    yield tag(
        "div.controls",
        tag(
            "input", id="search", type="search", placeholder="Partition, group or cause", aria_label="Filter"
        ),
        legend([*cells.STATE_LABELS.items(), ("reader", "group")]),
    )
    scale = tag(
        "div.track", tag("span.zone0", "expired"), tag("span.zone1", "horizon"), tag("span.zone2", "now")
    )
    titles = (
        tag("span", "Partition"),
        tag("span", "Oldest"),
        scale,
        *(tag("span", t) for t in ("Size", "Keeps", "Next")),
    )
    yield tag("div.scrolls", tag("div.lane.titles", *titles), tag("div", id="lanes"))
    yield tag(
        "p.pager",
        tag("button", "Previous", id="previous"),
        tag("button", "Next", id="next"),
        tag("span", id="count", role="status"),
    )
    yield tag("noscript", tag("p", "The timelines need JavaScript; the rest of the page does not."))
    # Inside a script, only `<` can end the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    yield tag("script", Html(text), id="data", type="application/json")


def _lane(say: phrases.Phrases, name: str, lane: Lane, now_ms: int) -> dict[str, Any]:
    diagnosis, partition = lane.diagnosis, lane.diagnosis.partition
    layout = lane.layout
    texts = (
        cells.oldest_cell(layout, now_ms),
        phrases.size(partition.size_bytes),
        cells.keeps_cell(diagnosis),
        cells.next_cell(say, lane),
    )
    why = describe(say, diagnosis, now_ms)
    return {
        "name": plain(name),
        "cause": diagnosis.cause,
        "why": plain(why[:1].upper() + why[1:]),
        "blocked": bool(diagnosis.blocker),
        "cells": [plain(cell) for cell in texts],
        "horizon": layout.axis.has_horizon,
        "cut": layout.axis.is_cut and bool(layout.spans),
        "bars": list(_bars(lane, layout)),
        "readers": list(_readers(say, lane, layout)),
        "groups": [plain(position.group) for position in lane.positions],
    }


def _bars(lane: Lane, layout: Timeline) -> Iterator[list[object]]:
    """In the order of the script's `describeBar`. Offsets are text, as they can outgrow its numbers."""
    verdicts: dict[str, Verdict] = {verdict.segment.file: verdict for verdict in lane.diagnosis.plan.taken}
    slots: defaultdict[tuple[str, str | None, int], list[Span]] = defaultdict(list)
    for span in layout.spans:
        verdict = verdicts.get(span.segment.file)
        slots[span.state, verdict.reason if verdict else None, int(span.end * _SLOTS)].append(span)
    for (state, reason, _), spans in slots.items():
        first, last = spans[0].segment, spans[-1].segment
        yield [
            state,
            _rounded(min(span.start for span in spans)),
            _rounded(max(span.end for span in spans)),
            len(spans),
            str(first.base_offset),
            str(last.end_offset - 1),
            sum(span.segment.size_bytes for span in spans),
            format_instant(max(span.stamp_ms for span in spans)),
            reason,
            format_instant(verdicts[first.file].due_at_ms) if reason else None,
        ]


def _readers(say: phrases.Phrases, lane: Lane, layout: Timeline) -> Iterator[list[object]]:
    slots: defaultdict[int, list[Position]] = defaultdict(list)
    for position in lane.positions:
        slots[int(layout.place_of(position) * _SLOTS)].append(position)
    for positions in slots.values():
        lines = [
            plain(f"{p.group}{_at_offset(p)} {cells.describe_position(say, p)}")
            for p in positions[:_MOST_NAMES]
        ]
        if len(positions) > _MOST_NAMES:
            lines.append(f"and {len(positions) - _MOST_NAMES:,} more")
        yield [positions[0].status, _rounded(layout.place_of(positions[0])), lines]


def _rounded(place: float) -> float:
    """Rounds down, so that the place stays in its zone."""
    return int(place * 1000) / 1000


def _at_offset(position: Position) -> str:
    return "" if position.committed_offset is None else f", at {position.committed_offset},"
