"""`segments history`."""

from collections.abc import Sequence
from typing import NamedTuple

from logparse.features.history.model import Event, History
from logparse.output import phrases
from logparse.output.blocks import GAP, Blocks, Excerpt, Paragraph, more
from logparse.units import MINUTE, counted, format_instant, listing, zone_name

_MOST_LINES = 15
_FOLDED_WITHIN_MS = MINUTE
_HIDDEN_KINDS = "isr", "broker-unfenced", "broker-shutting-down"
_FOLDED_KINDS = "leader", "topic-created", "broker-started", "segment-deleted", "reassignment", "truncated"


class EventRun(NamedTuple):
    """One event, or a run of routine ones."""

    first: Event
    text: str


def fold(say: phrases.Phrases, events: Sequence[Event]) -> list[EventRun]:
    """Routine events of one kind that follow each other closely become one line."""
    runs: list[list[Event]] = []
    for event in (event for event in events if event.kind not in _HIDDEN_KINDS):
        last = runs[-1][-1] if runs else None
        is_close = (
            last is not None
            and (last.kind, last.source) == (event.kind, event.source)
            and event.at_ms - last.at_ms <= _FOLDED_WITHIN_MS
        )
        if is_close and last and _is_routine(last) and _is_routine(event):
            runs[-1].append(event)
        else:
            runs.append([event])
    return [EventRun(run[0], run[0].message if len(run) == 1 else _describe_run(say, run)) for run in runs]


def _is_routine(event: Event) -> bool:
    return event.kind in _FOLDED_KINDS and not event.is_loss and event.cause_at_ms is None


def _topics(say: phrases.Phrases, events: list[Event]) -> str:
    return say.listing(list(dict.fromkeys(event.topic or "" for event in events)))


def _partitions(say: phrases.Phrases, events: list[Event]) -> str:
    names = {f"{event.topic}-{event.partition}" for event in events}
    return names.pop() if len(names) == 1 else f"{len(names):,} partitions of {_topics(say, events)}"


def _describe_elections(say: phrases.Phrases, run: list[Event]) -> str:
    sentences = []
    if offline := [event for event in run if event.broker_id is None]:
        sentences.append(f"{_partitions(say, offline)} went offline, with no leader.")
    if elected := [event for event in run if event.broker_id is not None]:
        sentences.append(f"{_partitions(say, elected)} got a new leader.")
    return " ".join(sentences)


def _describe_run(say: phrases.Phrases, run: list[Event]) -> str:
    match run[0].kind:
        case "topic-created":
            return f"Topics {_topics(say, run)} were created."
        case "broker-started":
            brokers = list(dict.fromkeys(str(event.broker_id) for event in run))
            subject = "Broker" if len(brokers) == 1 else "Brokers"
            times = f", {len(run):,} times in all" if len(run) > len(brokers) else ""
            return f"{subject} {listing(brokers)} started{times}."
        case "segment-deleted":
            return f"Old segments were deleted from {_partitions(say, run)}."
        case "truncated":
            return f"Replicas of {_partitions(say, run)} were truncated, with no known loss."
        case "reassignment":
            return f"A reassignment changed {_partitions(say, run)}."
        case _:
            return _describe_elections(say, run)


def describe_reach(history: History) -> str:
    if history.metadata_since_ms is None:
        text = "No metadata records are on disk."
    else:
        text = f"The metadata log reaches back to {phrases.instant(history.metadata_since_ms)}."
    if history.commits_since_ms is not None:
        text += " A group's skip is seen only until the cleaner compacts its commits."
    if logged := next((event for event in history.events if event.source == "broker-log"), None):
        return f"{text} [log] marks what a broker's log says, from {phrases.instant(logged.at_ms)} on."
    return f"{text} The files show only each partition's latest deletion."


def verdict(history: History) -> str:
    if not history.events:
        return "No event was found."
    if losses := [event for event in history.events if event.is_loss]:
        return (
            f"{len(losses):,} of {counted(len(history.events), 'event')} may have cost data. A ! marks them."
        )
    return f"{counted(len(history.events), 'event')} found. None is known to have cost data."


def draw(say: phrases.Phrases, history: History) -> Blocks:
    yield Paragraph(verdict(history), "strong")
    yield GAP
    lines = (
        [EventRun(event, event.message) for event in history.events]
        if say.wants_detail
        else fold(say, history.events)
    )
    # If there are too many, a loss outranks other events, and a newer event an older one.
    ranked = sorted(range(len(lines)), key=lambda index: (lines[index].first.is_loss, index), reverse=True)

    def draw_lines(chosen: Sequence[int]) -> Blocks:
        shown, day = [lines[index] for index in sorted(chosen)], None
        for event, text in shown:
            date, _, time = format_instant(event.at_ms, zone=False).partition(" ")
            if date != day:
                yield Paragraph(f"{(day := date)} ({zone_name()})", "note")
            lead = f"{'   ' if event.is_exact else 'by '}{time} {'!' if event.is_loss else ' '} "
            text += " [log]" if event.source == "broker-log" else ""
            yield Paragraph(text, "bad" if event.is_loss else "", lead)
        yield more(len(lines) - len(shown), "event")
        yield GAP
        if not all(line.first.is_exact for line in shown):
            yield Paragraph('A time after "by" is the latest at which the event can have happened.', "note")

    yield Excerpt(ranked, draw_lines, _MOST_LINES)
    if len(lines) < len(history.events):
        yield Paragraph("Routine events are folded. Add --all to show each of them.", "note")
    yield Paragraph(describe_reach(history), "note")
    yield Paragraph(say.footer(explains_brokers=False), "note")
