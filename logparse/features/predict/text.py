"""`segments predict`."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress, takewhile
from typing import assert_never

from logparse.features.predict.entries import Entry, entries_of
from logparse.features.predict.estimates import EstimatedDeletion, Estimates, Volume
from logparse.features.predict.forecast import Deletion, Deletions, Forecast, Kept
from logparse.logdir.lazy import Mapped
from logparse.logdir.model import Segment
from logparse.output import phrases
from logparse.output.blocks import GAP, NBSP, Block, Blocks, Column, Excerpt, Paragraph, Table, figures, names
from logparse.rules.assumptions import describe_assumed, unsettled
from logparse.rules.retention import BY_LOG_START, BY_SIZE, KeptCause
from logparse.units import DAY, counted, format_duration, format_size

_LABEL_WIDTH = 10
_SAMPLE = 100
"""A table gives the times of checks if one of its first so many rows has one."""
_RULES = {BY_LOG_START: "log start"}
_MARKS = {
    "+": "active segment: each write delays this",
    "*": "assumed",
    "~": "local copy only, after its upload",
    "?": "from an mtime that seems reset",
}
_Note = tuple[str, str]


def _why_kept(cause: KeptCause) -> str:
    """What follows a size."""
    match cause:
        case "orphan":
            return "is in folders that the broker does not serve"
        case "partition-moving":
            return "waits for a move between log dirs"
        case "compact-only":
            return "is only compacted"
        case "unlimited-retention":
            return "has no time limit"
        case "future-timestamp":
            return "is not due before the year 10000"
        case "high-watermark":
            return "is above the high watermark"
        case "cleaner-disabled":
            return "stays because the cleaner is off"
        case "unreadable":
            return "is in or after an unreadable segment"
        case "empty":
            return "is in empty segments"
        case _:
            assert_never(cause)


def rule(deletion: Deletion) -> str:
    config = deletion.partition.config
    if deletion.reason == BY_LOG_START:
        return f"log start {deletion.partition.log_start_offset}"
    return phrases.limit(config, deletion.reason)


def _subject(name: str, segment: Segment) -> str:
    return f"segment {segment.base_offset} of {name} ({phrases.size(segment.size_bytes)})"


def _first_rows(
    say: phrases.Phrases, deletions: Sequence[Deletion], count: int
) -> Sequence[phrases.Alike[Entry]]:
    """The first deletions, each with the copies that lose the same segment at the same time."""

    def facts(entry: Entry) -> Hashable:
        return entry.base_offset, entry.size_bytes, entry.due_at_ms, entry.like.reason

    if not say.has_many_brokers:
        entries = entries_of(deletions[:count] if count < len(deletions) else deletions)
        return Mapped(lambda entry: phrases.Alike(entry.like.partition.name, [entry]), entries)
    if count < len(deletions):  # the other copies of the first rows are due at the same instants as those
        last_ms = deletions[count - 1].due_at_ms
        deletions = [*takewhile(lambda deletion: deletion.due_at_ms <= last_ms, deletions)]
    return say.once(entries_of(deletions), lambda entry: entry.like.partition, facts)[:count]


def _has_times(shown: Sequence[Deletion]) -> bool:
    return any(deletion.expected_at_ms for deletion in shown[:_SAMPLE])


def _first_check_ms(copies: phrases.Alike[Entry]) -> int | None:
    """Each broker has a clock of its own. This is when the first of them deletes, if all are known."""
    checks_ms = [entry.expected_at_ms or 0 for entry in copies.items]
    return min(checks_ms) or None


def headline(say: phrases.Phrases, forecast: Forecast, estimates: Estimates, now_ms: int) -> str:
    first = estimates.next
    if isinstance(first, EstimatedDeletion):
        rate, limit = phrases.rate(first.bytes_per_second), phrases.limit(first.partition.config, BY_SIZE)
        what = _subject(say.name(first.partition), first.segment)
        return (
            f"Next deletion (an estimate): if writes continue at {rate}, {limit} deletes {what}"
            f" {say.headline_when(first.at_ms)}."
        )
    if not first:
        if any(kept.with_writes == "sooner" for kept in forecast.kept):
            return (
                "No deletion is scheduled, but more writes would cause one, because retention.bytes is set."
            )
        if any(kept.cause == "unreadable" for kept in forecast.kept):
            return "No deletion can be predicted: some segments cannot be read."
        kind = "local deletion" if forecast.tiered_partitions else "deletion"
        return f"No {kind} is scheduled" + (" in what could be read." if say.is_partly_read else ".")

    cause = phrases.noting_assumed(rule(first), first.settled_by)
    [copies] = _first_rows(say, forecast.deletions, 1)
    what, when = _subject(copies.name, first.segment), say.headline_when(first.due_at_ms)
    if first.is_local_only:
        return f"Next deletion: {cause} deletes the local copy of {what} {when}, but not before its upload."
    if expected_ms := _first_check_ms(copies):
        when = say.at_check(expected_ms)
    elif first.due_at_ms == now_ms:
        when = say.next_check(first.partition, first.latest_at_ms)
    start = first.log_start_offset_after
    if first.reason == BY_LOG_START:
        return f"Next deletion: {what} is below the log start {start}, so the broker deletes it {when}."
    if first.rests_on_reset_mtime:
        when += ", judging by an mtime that looks reset"
    return f"Next deletion: {cause} deletes {what} {when}. The log start becomes {start}."


def describe_filling(say: phrases.Phrases, volume: Volume, now_ms: int) -> str:
    """For a volume that has a `full_at_ms`."""
    where = say.name_log_dir(volume.log_dirs[0])
    if volume.full_at_ms is None or volume.full_at_ms <= now_ms:
        left = f"only {phrases.size(volume.free_bytes)}" if volume.free_bytes else "nothing"
        return f"The volume of {where} is full: {left} is free."
    return f"At the recent write rate, the volume of {where} will be full {say.relative(volume.full_at_ms)}."


def draw(
    say: phrases.Phrases, forecast: Forecast, estimates: Estimates, next_rolls: Mapping[str, int]
) -> Blocks:
    """Only --all needs `next_rolls`."""
    now_ms = say.inspection.now_ms
    if filling := estimates.full_by(now_ms + 7 * DAY):
        yield Paragraph(describe_filling(say, filling[0], now_ms), "bad")
        if others := [say.name_log_dir(volume.log_dirs[0]) for volume in filling[1:]]:
            yield Paragraph(f"Also full now or within a week: {say.listing(others)}.", "bad")
    if forecast.tiered_partitions:
        from logparse.features.predict.remote_text import draw_remote

        yield from draw_remote(say, forecast)
    yield Paragraph(headline(say, forecast, estimates, now_ms), "strong")
    standing = [*_last_deletion(say), *_kept(forecast), *_estimates(say, estimates)]
    total_bytes = forecast.deletions.size_bytes

    def schedule(shown: Sequence[Deletion]) -> Blocks:
        yield from draw_deletions(say, forecast.deletions, total_bytes, shown)
        if say.wants_detail:
            yield _kept_table(say, forecast)
            yield _estimates_table(say, estimates, next_rolls)
        yield GAP
        for label, note in (*standing, *_notes(forecast, shown)):
            yield Paragraph(note, lead=label.ljust(_LABEL_WIDTH))

    yield Excerpt(forecast.deletions, schedule, 10, gives_way=True)
    yield Paragraph(say.footer(), "note")


def _marks(deletion: Deletion) -> str:
    flags = deletion.rolls_active, deletion.settled_by, deletion.is_local_only, deletion.rests_on_reset_mtime
    return "".join(compress(_MARKS, flags))


def draw_deletions(
    say: phrases.Phrases, deletions: Sequence[Deletion], total_bytes: int, first: Sequence[Deletion]
) -> Blocks:
    rules: dict[int, str] = {}
    has_times = _has_times(first)
    time_cells = lru_cache(maxsize=1)(say.time_cells)  # equal dates follow each other

    def row(copies: phrases.Alike[Entry]) -> tuple[object, ...]:
        name, [(like, base_offset, size_bytes, due_at_ms, _), *_] = copies
        expected_ms = _first_check_ms(copies) if has_times else None
        date, distance = time_cells(expected_ms or due_at_ms)
        if has_times and not expected_ms:
            distance = f"≥{distance}"
        if id(like) not in rules:
            rules[id(like)] = f"{_RULES.get(like.reason, like.reason)} {_marks(like)}".strip()
        return date, distance, name, base_offset, format_size(size_bytes), rules[id(like)]

    def remark(copies: phrases.Alike[Entry]) -> str:
        like = copies.first.like
        return "; ".join([rule(like), *(f"{mark}{NBSP}{_MARKS[mark]}" for mark in _marks(like))])

    shown = _first_rows(say, deletions, len(first))
    columns = [
        *say.time_columns("AT" if has_times else "DUE"),
        names("PARTITION"),
        *figures("SEGMENT", "SIZE"),
        names("RULE"),
    ]
    yield Table(columns, shown, row, noun="deletion", remark=remark)
    if len(first) < len(deletions) and (
        hidden := len(deletions) - sum(len(copies.items) for copies in shown)
    ):
        in_table = {_identity(e.like): e.size_bytes for copies in shown for e in copies.items}
        total = phrases.size(total_bytes - sum(in_table.values()))
        final = next(d for d in reversed(deletions) if _identity(d) not in in_table)
        last = say.relative(final.expected_at_ms or final.due_at_ms)
        yield Paragraph(f"… and {hidden:,} more ({total}), the last {last}. --all shows them.", "note")


def _identity(deletion: Deletion) -> tuple[str, str]:
    return deletion.partition.path, deletion.segment.file


def _kept_table(say: phrases.Phrases, forecast: Forecast) -> Block:
    def facts(kept: Kept) -> Hashable:
        return kept.segment.base_offset, kept.segment.size_bytes, kept.cause

    rows = [
        [name, kept.segment.base_offset, phrases.size(kept.segment.size_bytes), kept.cause]
        for name, (kept, *_) in say.once(forecast.kept, lambda kept: kept.partition, facts)
    ]
    return Table([names("PARTITION"), *figures("SEGMENT", "SIZE"), Column("KEPT BECAUSE")], rows)


def _estimates_table(say: phrases.Phrases, estimates: Estimates, next_rolls: Mapping[str, int]) -> Block:
    rows = [
        [
            say.name(growth.partition),
            phrases.rate(growth.bytes_per_second),
            say.distance_cell(next_rolls[growth.partition.path]),
            say.distance_cell(growth.size_deletions[0].at_ms if growth.size_deletions else None),
            "never" if growth.steady_bytes is None else phrases.size(growth.steady_bytes),
        ]
        for growth in estimates.partitions
    ]
    titles = "RATE", "ROLLS IN", "SIZE DELETION IN", "LEVELS OFF AT"
    return Table([names("ESTIMATES FOR"), *figures(*titles)], rows)


def _last_deletion(say: phrases.Phrases) -> Iterator[_Note]:
    asked = {partition.name for partition in say.inspection.partitions}
    logs = (broker.log for broker in say.inspection.brokers if broker.log)
    logged = (each for log in logs for each in log.deletions if each.partition in asked)
    if last := max((each for each in logged if each.at_ms <= say.inspection.now_ms), default=None):
        yield "Last", f"Segment {last.base_offsets[-1]} of {last.partition} {say.logged_deletion(last)}."


def _kept(forecast: Forecast) -> Iterator[_Note]:
    sizes = Counter[KeptCause]()
    for share in forecast.kept.shares:
        sizes[share.plan.cause] += share.size_bytes
    if parts := [f"{phrases.size(size)} {_why_kept(cause)}" for cause, size in (+sizes).most_common()]:
        yield "Kept", f"{', '.join(parts)}. `segments explain` says why."


def _estimates(say: phrases.Phrases, estimates: Estimates) -> Iterator[_Note]:
    if not estimates.partitions:
        return
    rate = phrases.rate(sum(growth.bytes_per_second for growth in estimates.partitions))
    parts = [f"{counted(len(estimates.partitions), 'partition grows', 'partitions grow')} by {rate}"]
    if dates := [growth.size_deletions[0].at_ms for growth in estimates.partitions if growth.size_deletions]:
        parts.append(f"retention.bytes deletes a segment {say.relative(min(dates))}")
    if (volume := estimates.first_to_fill) and volume.full_at_ms is not None:
        parts.append(f"{say.name_log_dir(volume.log_dirs[0])} is full {say.relative(volume.full_at_ms)}")
    elif estimates.volumes:
        parts.append("no volume is full within a year")
    yield "Estimate", f"{'; '.join(parts)}."


def _timing(forecast: Forecast, shown: Sequence[Deletion]) -> str:
    period, delay = map(format_duration, (shown[0].policy.period_ms, shown[0].policy.delete_delay_ms))
    if not _has_times(shown):
        return f"The broker deletes up to {period} after DUE, and frees the space {delay} later."
    evidence = phrases.check_evidence(filter(None, (each.clock for each in forecast.timetables.values())))
    text = f"AT is the check, dated by {evidence}. The space is freed {delay} later."
    if not all(deletion.expected_at_ms for deletion in shown):
        text += " ≥ means due then, and deleted at a check that is not known."
    return text


def _notes(forecast: Forecast, shown: Sequence[Deletion]) -> Iterator[_Note]:
    if shown:
        yield "Timing", _timing(forecast, shown)
    if isinstance(shown, Deletions):  # all are shown, and there can be a million
        shown = [*shown[:1], *{id(like): like for share in shown.shares for like in share.likes()}.values()]
    flags = {deletion.settled_by for deletion in shown}
    is_marked = any(flags)
    flags |= {deletion.partition.config["log.retention.check.interval.ms"].settled_by for deletion in shown}
    flags.update(unsettled(partition for partition, _ in forecast.schedules))
    for sentence in describe_assumed(sorted(filter(None, flags))):
        yield "Assumed", f"* {sentence}" if is_marked else sentence

    writes = []
    if any(deletion.rolls_active for deletion in shown):
        writes.append("+ This is an active segment. Each write delays its deletion.")
    if any(plan.policy.retention_bytes >= 0 for _, plan in forecast.schedules):
        writes.append("With retention.bytes, writes make deletions earlier.")
    if writes:
        yield "Writes", " ".join(writes)
    if any(deletion.is_local_only for deletion in shown):
        yield (
            "Tiered",
            "~ The local copy is deleted at this time or later, after its upload."
            " retention.ms applies to the remote copy.",
        )
    if any(deletion.rests_on_reset_mtime for deletion in shown):
        yield "Copy", "? This date comes from an mtime that copying seems to have reset."
    if any(deletion.partition.role == "follower" for deletion in shown):
        yield "Replica", "A follower may delete a segment earlier, when its leader does."
