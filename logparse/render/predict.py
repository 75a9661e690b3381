"""`segments predict`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from logparse.analysis.growth import Estimates, Growth
from logparse.analysis.predict import Deletion, Forecast, Kept, assumption
from logparse.analysis.retention import BY_LOG_START, BY_SIZE, BY_TIME
from logparse.broker.model import Inspection
from logparse.render import words
from logparse.render.data import Row, about
from logparse.render.screen import Column, Screen, figures, names
from logparse.units import counted, format_duration

if TYPE_CHECKING:
    from logparse.analysis.whatif import Difference

_SCREEN_LINES = 23
_KEPT_CAUSES = {
    "compact-only": "compact only",
    "unlimited-retention": "with no time limit",
    "future-timestamp": "not due before year 10000",
    "high-watermark": "above the high watermark",
    "cleaner-disabled": "with the cleaner off",
    "unreadable": "unreadable, or behind such",
}


def deletion_row(deletion: Deletion) -> Row:
    partition, segment, reason, due_at_ms, _ = deletion
    row = about(partition)
    row["base_offset"] = segment.base_offset
    row["size_bytes"] = segment.size_bytes
    row["reason"] = reason
    row["due_at_ms"] = due_at_ms
    row["latest_at_ms"] = deletion.latest_at_ms
    row["removed_by_ms"] = deletion.removed_by_ms
    row["rolls_active"] = deletion.rolls_active
    row["log_start_offset_after"] = deletion.log_start_offset_after
    row["with_writes"] = deletion.with_writes
    row["local_only"] = deletion.is_local_only
    row["role"] = partition.role
    row["settled_by"] = deletion.settled_by
    row["reset_mtime"] = deletion.rests_on_reset_mtime
    return row


def _kept_row(kept: Kept) -> Row:
    fields = {"base_offset": kept.segment.base_offset, "size_bytes": kept.segment.size_bytes}
    return {**about(kept.partition), **fields, "cause": kept.cause, "with_writes": kept.with_writes}


def _growth_row(growth: Growth) -> Row:
    segment, at_ms = growth.size_deletions[0] if growth.size_deletions else (None, None)
    return {
        **about(growth.partition),
        "bytes_per_second": round(growth.bytes_per_second, 3),
        "next_roll_at_ms": growth.next_roll_at_ms,
        "size_deletion_at_ms": at_ms,
        "size_deletion_base_offset": segment and segment.base_offset,
        "steady_bytes": growth.steady_bytes,
    }


def body(forecast: Forecast, estimates: Estimates) -> Row:
    return {
        "next": forecast.next and deletion_row(forecast.next),
        "deletions": map(deletion_row, forecast.deletions),
        "kept": map(_kept_row, forecast.kept),
        "estimates": map(_growth_row, estimates.partitions),
        "volumes": [volume._asdict() for volume in estimates.volumes],
    }


def rule(deletion: Deletion) -> str:
    config = deletion.partition.config
    if deletion.reason == BY_LOG_START:
        return f"log start {deletion.partition.log_start_offset}"
    is_local = config.uploads and config.number(f"local.{deletion.reason}") != -2
    return words.setting(config, f"local.{deletion.reason}" if is_local else deletion.reason)


def headline(say: words.Words, forecast: Forecast, estimates: Estimates, now_ms: int) -> str:
    first = forecast.next
    sooner = min(
        (g for g in estimates.partitions if g.size_deletions),
        key=lambda g: g.size_deletions[0][1],
        default=None,
    )
    if sooner and (not first or sooner.size_deletions[0][1] < first.due_at_ms):
        (segment, at_ms), partition = sooner.size_deletions[0], sooner.partition
        return (
            f"Next, an estimate: at {words.size(sooner.bytes_per_second)}/s, {words.setting(partition.config, BY_SIZE)}"
            f" deletes segment {segment.base_offset} of {say.name(partition)} ({words.size(segment.size_bytes)})"
            f" {say.headline_when(at_ms)}."
        )
    if not first:
        if any(kept.with_writes == "sooner" for kept in forecast.kept):
            return "No deletion is scheduled, but more writes would bring one on: retention.bytes is set."
        if any(kept.cause == "unreadable" for kept in forecast.kept):
            return "No deletion can be predicted: some segments cannot be read."
        return "No deletion is scheduled."
    cause = rule(first) + (" (assumed)" if first.settled_by else "")
    what = f"segment {first.segment.base_offset} of {say.name(first.partition)} ({words.size(first.segment.size_bytes)})"
    when = say.headline_when(first.due_at_ms)
    if first.is_local_only:
        return f"Next: {cause} deletes the local copy of {what}, not before its upload and not before {when.removeprefix('in ')}."
    if first.due_at_ms == now_ms:
        when = f"at the next check; it is due {when}"
    return f"Next: {cause} deletes {what} {when}; the log start becomes {first.log_start_offset_after}."


def draw(
    screen: Screen,
    inspection: Inspection,
    forecast: Forecast,
    estimates: Estimates,
    difference: "Difference | None",
    lines_taken: int,
) -> None:
    """`lines_taken` are those of the warnings, which share the screen."""
    say = words.Words(inspection)
    if difference:
        from logparse.render.whatif import draw_difference

        draw_difference(screen, say, difference)
    screen.say(headline(say, forecast, estimates, inspection.now_ms), "bold")
    screen.gap()

    # The table gets the room that the prose leaves.
    deletions, start = forecast.deletions, len(screen.lines)
    shown = len(deletions) if screen.show_all else min(len(deletions), 10)
    while True:
        _draw_schedule(screen, say, forecast, estimates, shown)
        excess = len(screen.lines) + lines_taken - _SCREEN_LINES
        if screen.show_all or excess <= 0 or shown <= 2:
            return
        del screen.lines[start:]
        shown = max(2, shown - excess)


def _marks(deletion: Deletion) -> str:
    flags = deletion.rolls_active, deletion.settled_by, deletion.is_local_only, deletion.rests_on_reset_mtime
    return "".join(mark for mark, flag in zip("+*~?", flags, strict=True) if flag)


def _draw_schedule(
    screen: Screen, say: words.Words, forecast: Forecast, estimates: Estimates, count: int
) -> None:
    shown, rest = forecast.deletions[:count], forecast.deletions[count:]
    rows = (
        [
            *say.time_cells(deletion.due_at_ms),
            say.name(deletion.partition),
            deletion.segment.base_offset,
            words.size(deletion.segment.size_bytes),
            f"{'log start' if deletion.reason == BY_LOG_START else deletion.reason} {_marks(deletion)}".strip(),
        ]
        for deletion in shown
    )
    screen.table(
        [*say.time_columns("DUE"), names("PARTITION"), figures("SEGMENT"), figures("SIZE"), Column("RULE")],
        rows,
    )
    if rest:
        total = words.size(sum(deletion.segment.size_bytes for deletion in rest))
        screen.say(
            f"… and {len(rest):,} more ({total}), the last {say.relative(rest[-1].due_at_ms)}; see --all.",
            "dim",
        )
    screen.gap()
    _draw_kept(screen, say, forecast)
    for sentence in _estimates(say, estimates):
        screen.say(sentence, hang="  ")
    if screen.show_all and estimates.partitions:
        _draw_estimates(screen, say, estimates)
    screen.say(" ".join([*_notes(forecast, shown), say.footer()]), "dim")


def _draw_kept(screen: Screen, say: words.Words, forecast: Forecast) -> None:
    sizes, counts = Counter[str](), Counter[str]()
    for _, segment, cause, _ in forecast.kept:
        if cause != "empty":
            sizes[cause] += segment.size_bytes
            counts[cause] += 1
    parts = [
        f"{words.size(size)} {_KEPT_CAUSES[cause]} ({counted(counts[cause], 'segment')})"
        for cause, size in sizes.most_common()
    ]
    if parts:
        screen.say(f"Kept: {'; '.join(parts)}. `segments explain` says why.", hang="  ")
    if screen.show_all and forecast.kept:
        rows = (
            [say.name(k.partition), k.segment.base_offset, words.size(k.segment.size_bytes), k.cause]
            for k in forecast.kept
        )
        screen.table([names("PARTITION"), figures("SEGMENT"), figures("SIZE"), Column("KEPT BECAUSE")], rows)
        screen.gap()


def _estimates(say: words.Words, estimates: Estimates) -> Iterator[str]:
    if not estimates.partitions:
        return
    rate = words.size(sum(growth.bytes_per_second for growth in estimates.partitions))
    parts = [f"{counted(len(estimates.partitions), 'partition')} growing by {rate}/s"]
    if dates := [growth.size_deletions[0][1] for growth in estimates.partitions if growth.size_deletions]:
        parts.append(f"a deletion by size {say.relative(min(dates))}")
    if filling := [volume for volume in estimates.volumes if volume.full_at_ms]:
        first = min(filling, key=lambda volume: volume.full_at_ms or 0)
        parts.append(f"{words.short_path(first.log_dirs[0])} is full {say.relative(first.full_at_ms or 0)}")
    elif estimates.volumes:
        parts.append("no volume is full within a year")
    yield f"Estimated: {'; '.join(parts)}."


def _draw_estimates(screen: Screen, say: words.Words, estimates: Estimates) -> None:
    rows = (
        [
            say.name(growth.partition),
            f"{words.size(growth.bytes_per_second)}/s",
            say.time_cells(growth.next_roll_at_ms)[1],
            say.time_cells(growth.size_deletions[0][1] if growth.size_deletions else None)[1],
            "never" if growth.steady_bytes is None else words.size(growth.steady_bytes),
        ]
        for growth in estimates.partitions
    )
    screen.table(
        [names("PARTITION"), *map(figures, ("RATE", "ROLLS IN", "SIZE DELETION IN", "LEVELS OFF AT"))], rows
    )
    screen.gap()


def _notes(forecast: Forecast, shown: list[Deletion]) -> Iterator[str]:
    if any(deletion.rolls_active for deletion in shown):
        yield "+ Active: a write puts it off."
    flags = {deletion.settled_by for deletion in shown}
    flags |= {
        assumption(p, BY_TIME) or assumption(p, BY_SIZE)
        for p, plan in forecast.schedules
        if plan.policy.is_checked and not p.config.compacts
    }
    flags |= {deletion.partition.config["log.retention.check.interval.ms"].settled_by for deletion in shown}
    settle = " and ".join(sorted(filter(None, flags)))
    if any(deletion.settled_by for deletion in shown):
        yield f"* Assumed default; settle with {settle}."
    elif settle:
        yield f"Kafka's defaults are assumed; settle with {settle}."
    if any(deletion.is_local_only for deletion in shown):
        yield "~ Tiered: only the local copy goes, and not before its upload."
    if any(deletion.rests_on_reset_mtime for deletion in shown):
        yield "? From an mtime that a copy seems to have reset."
    if any(deletion.partition.role == "follower" for deletion in shown):
        yield "A follower may lose a segment earlier, with its leader."
    if any(plan.policy.retention_bytes >= 0 for _, plan in forecast.schedules):
        yield "Under retention.bytes, writes bring deletions forward."
    if shown:
        period, delay = (
            format_duration(shown[0].policy.period_ms),
            format_duration(shown[0].policy.delete_delay_ms),
        )
        yield f"The first goes within {period} of its date, and leaves the disk {delay} later."
