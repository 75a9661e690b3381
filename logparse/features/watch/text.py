"""`segments watch`."""

from collections.abc import Hashable
from typing import NamedTuple

from logparse.features.predict.forecast import Deletion, RemoteDeletion
from logparse.features.watch.events import Period, SegmentEvent
from logparse.features.watch.remote import window_of
from logparse.features.watch.watcher import Watcher
from logparse.logdir.model import Segment
from logparse.output import phrases
from logparse.output.blocks import Blocks, Column, Line, Paragraph, Table, Tone, figures, names
from logparse.units import DAY, counted, format_duration, format_instant, zone_name

_TONES: dict[str, Tone] = {"hit": "good", "miss": "bad"}
_SUBJECT_WIDTH = 40


def tally_text(watcher: Watcher) -> str:
    tally = watcher.tally
    text = f"Deletions: {counted(tally['hit'], 'hit')}, {counted(tally['miss'], 'miss', 'misses')}"
    return text + (f", {tally['unforeseen']:,} caused by writes or requests" if tally["unforeseen"] else "")


def _clock(instant_ms: int) -> str:
    return format_instant(instant_ms, zone=False)[-8:]


def _span(window: Period, now_ms: int) -> str:
    if abs(window.start_ms - now_ms) >= DAY:
        return format_instant(window.start_ms, zone=False)[:16]
    return f"{_clock(window.start_ms)}-{_clock(window.end_ms)}"


def draw_event(say: phrases.Phrases, event: SegmentEvent, width: int) -> Blocks:
    now_ms = event.observed.end_ms
    lead = f"{_clock(now_ms)}  {event.kind:<9}  "
    tail = f"  predicted {_span(event.predicted, now_ms)}" if event.predicted else ""
    tail += f"  {event.outcome}" if event.outcome else ""
    room = max(16, width - len(lead) - len("  predicted 00:00:00-00:00:00  miss"))
    offset = f" {event.segment.base_offset}"
    subject = say.name(event.partition).ljust(min(room, _SUBJECT_WIDTH) - len(offset)) + offset
    yield Line([(lead + subject + tail, _TONES.get(event.outcome or "", ""))])


class _Upcoming(NamedTuple):
    window: Period
    name: str
    what: Segment | RemoteDeletion
    rule: str
    copies: int


def _rule(deletion: Deletion | RemoteDeletion) -> str:
    return f"{deletion.reason} *" if deletion.settled_by else deletion.reason


def _countdown(window: Period, now_ms: int) -> str:
    if now_ms < window.start_ms:
        return format_duration(-((now_ms - window.start_ms) // 1000) * 1000)
    return "now" if now_ms <= window.end_ms + 2000 else "overdue"


def draw_countdown(say: phrases.Phrases, watcher: Watcher, now_ms: int, most: int | None) -> Blocks:
    deletions, remote = watcher.forecast.deletions, watcher.remote.deletions
    most = most or len(deletions) + len(remote)

    def facts(deletion: Deletion) -> Hashable:
        segment = deletion.segment
        return (
            segment.base_offset,
            segment.size_bytes,
            deletion.reason,
            deletion.settled_by,
            watcher.window(deletion),
        )

    local = say.once(deletions[: most * len(watcher.inspection.brokers)], lambda d: d.partition, facts)[:most]
    upcoming = [
        *(
            _Upcoming(watcher.window(c.first), c.name, c.first.segment, _rule(c.first), len(c.items))
            for c in local
        ),
        *(_Upcoming(window_of(d), say.name(d.partition), d, f"remote {_rule(d)}", 1) for d in remote[:most]),
    ]
    shown = sorted(upcoming, key=lambda each: each.window.start_ms)[:most]
    rows = [
        [
            _countdown(window, now_ms),
            _span(window, now_ms),
            name,
            what.base_offset,
            phrases.size(what.size_bytes),
            rule,
        ]
        for window, name, what, rule, _ in shown
    ]
    columns = [*figures("IN"), Column(f"WINDOW ({zone_name()})"), names("PARTITION")]
    yield Table([*columns, *figures("SEGMENT", "SIZE"), Column("RULE")], rows)
    if not rows:
        yield Paragraph("No deletion is scheduled yet.")
    hidden = len(deletions) + len(remote) - sum(each.copies for each in shown)
    later = f"{hidden:,} more follow. " if hidden else ""
    phase = (
        "The windows follow the broker's retention checks."
        if watcher.knows_phase
        else "The first deletion will narrow the windows."
    )
    interval = watcher.inspection.brokers[0].config["log.retention.check.interval.ms"]
    assumed = (
        " * and the check interval are assumed; give them with --broker-config."
        if interval.settled_by
        else ""
    )
    yield Paragraph(f"{later}{phase}{assumed}", "note")
    if unseen := watcher.remote.unseen_partitions:
        yield Paragraph(
            f"The remote segments of {counted(unseen, 'tiered partition')} are not seen.", "warning"
        )
    yield Paragraph(f"{tally_text(watcher)}. Press Ctrl-C to stop.", "note")
