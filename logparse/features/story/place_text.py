"""`segments explain --offset` and `--time`."""

from collections.abc import Hashable, Iterator, Sequence
from typing import assert_never

from logparse.advice.model import Advice
from logparse.features.predict.text import rule
from logparse.features.story import story_text
from logparse.features.story.model import RecordCopy, worst_case_ms
from logparse.features.story.places import Absence, Missing, Place, Presence
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fix
from logparse.output.blocks import GAP, Blocks, Excerpt, Heading, Paragraph
from logparse.rules.retention import KeptCause
from logparse.rules.rolling import Roll, roll_limit_ms
from logparse.units import format_duration


def _why_kept(cause: KeptCause) -> str:
    match cause:
        case "orphan":
            return "the broker does not serve this folder"
        case "partition-moving":
            return "retention waits until the partition has moved to another log dir"
        case "compact-only":
            return "only compaction removes records from this topic"
        case "unlimited-retention":
            return "no time limit applies"
        case "future-timestamp":
            return "its segment is not due before the year 10000"
        case "high-watermark":
            return "its segment reaches above the high watermark"
        case "cleaner-disabled":
            return "the cleaner is off"
        case "unreadable":
            return "an earlier segment cannot be read"
        case "empty":
            return "its segment is empty"
        case _:
            assert_never(cause)


def describe_roll(say: phrases.Phrases, roll: Roll, now_ms: int) -> str:
    if roll.after_ms is not None and roll.after_ms < now_ms:
        return "The active segment rolls at the next write."
    by_size = f"or when {phrases.size(roll.bytes_left)} more is written"
    if roll.after_ms is None:
        return f"The active segment rolls at the first write after segment.ms has passed, {by_size}."
    jitter = f" (up to {format_duration(roll.jitter_ms)} sooner, by jitter)" if roll.jitter_ms else ""
    when = phrases.instant(roll.after_ms)
    return f"The active segment rolls at the first write after {when}{jitter}, {by_size}."


def _describe_missing(missing: Missing) -> str:
    match missing.cause:
        case "damaged":
            return f"has no record, because the log is damaged: {missing.detail}. Run `segments verify`."
        case "lost":
            return f"is among missing offsets: {missing.detail}. `segments verify` lists them."
        case "compacted" if missing.detail:
            return f"has no record. Compaction may have removed it. {missing.detail}"
        case "compacted":
            return "has no record: compaction removed it."
        case _:
            assert_never(missing.cause)


def _absence(absence: Absence) -> str:
    partition, subject = absence.partition, f"Offset {absence.offset}"
    start, end = partition.log_start_offset, partition.log_end_offset
    if absence.offset is None:
        if absence.state == "remote":
            return "No local record is older than that time. The record may be in remote storage."
        if absence.state == "gone":
            return f"Every record has been deleted: the log starts at {start}."
        return "No record has a timestamp at or after that time."
    if absence.missing:
        return f"{subject} {_describe_missing(absence.missing)}"
    match absence.state:
        case "gone":
            return f"{subject} is not here: the log starts at {start}."
        case "remote":
            return f"{subject} is only in remote storage. `segments predict` lists the remote deletions."
        case "marker":
            return f"{subject} is the marker that ends a transaction. No consumer gets it."
        case "missing":
            return f"{subject} has no record."
        case "not-written":
            return f"{subject} is not here: the log ends at {end}."
        case _:
            assert_never(absence.state)


def _headline(say: phrases.Phrases, found: Presence | Absence) -> str:
    if isinstance(found, Absence):
        return _absence(found)
    copy, partition = found.copy, found.copy.partition
    subject, rescue = f"Offset {copy.offset}", "`segments dump --include-deleted` still reads it"
    match copy.state:
        case "live":
            return f"{subject} is in the log. {_deletion_date(say, copy, say.inspection.now_ms)}"
        case "set-aside" if partition.is_kept:
            return f"{subject} is among the kept files. {rescue}."
        case "deleted":
            return f"{subject} was deleted. {rescue}, until the broker removes the file or is restarted."
        case "cleaner-file":
            return f"{subject} is in a .{copy.segment.state} file of the cleaner. {rescue}."
        case "set-aside":
            return f"{subject} is in a -{partition.state} folder. {rescue}, until the folder is removed."
        case "below-log-start":
            start = partition.log_start_offset
            return f"{subject} is below the log start {start}, so no consumer can read it. {rescue}."
        case _:
            assert_never(copy.state)


def _deletion_date(say: phrases.Phrases, copy: RecordCopy, now_ms: int) -> str:
    deletion = copy.outlook.deletion
    if copy.cause == "cleaning":
        return "The next cleaning removes it."
    if not deletion:
        return f"No deletion is scheduled: {_why_kept(copy.plan.cause)}."
    when = "at the next retention check" if deletion.due_at_ms == now_ms else say.when(deletion.due_at_ms)
    if deletion.expected_at_ms:
        when = f"{say.at_check(deletion.expected_at_ms)},"
    cause = phrases.noting_assumed(rule(deletion), deletion.settled_by)
    if deletion.is_local_only:
        return f"Its local copy will be deleted {when} because of {cause}, but not before it is uploaded."
    return f"It will be deleted {when} because of {cause}."


def _iter_reasons(say: phrases.Phrases, copy: RecordCopy, now_ms: int) -> Iterator[str]:
    """Why retention takes a live record no sooner."""
    segment, config, policy = copy.segment, copy.partition.config, copy.plan.policy
    if not config.deletes:
        return
    if earlier := copy.outlook.waits_for:
        yield (
            f"Retention deletes segments in order, so this record waits for segment {earlier.base_offset}."
            f" The age of that segment counts from {say.dated(earlier.largest_timestamp_ms)}."
            " To see why, run `segments explain` without --offset."
        )
        return
    if policy.retention_ms >= 0:
        has_expired = copy.expires_at_ms is not None and copy.expires_at_ms <= now_ms
        lead = (
            f"The record is older than {format_duration(policy.retention_ms)}, but retention"
            if has_expired
            else "Retention"
        )
        basis = "the file's mtime" if segment.age_source == "mtime" else "their newest record"
        yield (
            f"{lead} deletes whole segments, by {basis}. Segment {segment.base_offset} holds offsets up to"
            f" {segment.end_offset - 1}, and its age counts from {say.dated(segment.largest_timestamp_ms)}."
        )
    if copy.outlook.deletion and config.compacts:
        yield (
            "Compaction can make that date earlier or later. It removes a record if a newer one has the same"
            " key. It also merges segments, and the age of a merged segment counts from its newest record."
        )
    if next_roll := copy.outlook.roll:
        yield f"Each write to this segment delays the deletion. {describe_roll(say, next_roll, now_ms)}"
    if (worst_ms := worst_case_ms(copy.partition, copy.plan)) is not None:
        terms = worst_ms, roll_limit_ms(config), policy.retention_ms, policy.period_ms
        worst, roll, retention, period = map(format_duration, terms)
        yield (
            f"If timestamps are correct, a record is kept for at most {worst}: segment.ms {roll}"
            f" + retention.ms {retention} + the check interval {period}."
        )


def _facts(say: phrases.Phrases, place: Place) -> Hashable:
    """A record is told once for all its replicas, and so is an absence."""
    return id(place.found.story) if isinstance(place.found, Presence) else _headline(say, place.found)


def _draw_place(say: phrases.Phrases, alike: phrases.Alike[Place]) -> Blocks:
    place, found = alike.first, alike.first.found
    if isinstance(found, Presence):
        found = Presence(found.story, found.story.copies[0])
    yield from (GAP, Heading(f"{alike.name}: {_headline(say, found)}"))
    if logged := next(filter(None, (each.logged for each in alike.items)), None):
        yield Paragraph(f"Its segment {say.logged_deletion(logged)}.")
    if isinstance(found, Absence):
        yield from story_text.draw_readings(say, found.groups)
        return
    if place.earlier_are_gone:
        yield Paragraph(
            f"The records from that time may be gone. The offsets below {found.copy.offset} have been"
            " deleted, and the oldest record that is left is not older than that time."
        )
    yield from story_text.draw_facts(say, found.story)
    if found.copy.state == "live":
        for reason in _iter_reasons(say, found.copy, say.inspection.now_ms):
            yield from (GAP, Paragraph(reason))


def draw(say: phrases.Phrases, places: Sequence[Place]) -> Blocks:
    if not places:
        yield Paragraph("No partition here holds that record.", "strong")
    rows = say.once(places, lambda place: place.partition, lambda place: _facts(say, place))
    yield Excerpt(rows, lambda shown: (b for row in shown for b in _draw_place(say, row)), 2, "partition")
    yield GAP
    yield Paragraph(say.footer(), "note")
    if places and isinstance(first := places[0].found, Presence) and (action := first.copy.fix):
        within = format_duration(int(action.value))
        purpose = f"To delete future records within {within} after they expire, roll segments sooner"
        yield from draw_fix(Fix(purpose, Advice(action)))
