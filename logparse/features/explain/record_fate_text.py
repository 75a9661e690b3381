"""`segments explain --offset` and `--time`."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from logparse.advice.model import Advice
from logparse.features.explain.record_fate import RecordFate
from logparse.features.predict.text import rule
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
            return "the record stays until a newer one has its key. Try `segments compaction --key`"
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


def _absence(fate: RecordFate) -> str:
    """Why no consumer can read the record from this disk."""
    if fate.offset is None:
        if fate.state == "remote":
            return "No local record is older than that time. The record may be in remote storage."
        if fate.state == "gone":
            return f"Every record has been deleted: the log starts at {fate.partition.log_start_offset}."
        return "No record has a timestamp at or after that time."
    partition, subject = fate.partition, f"Offset {fate.offset}"
    start, end = partition.log_start_offset, partition.log_end_offset
    rescue = "`segments dump --include-deleted` still reads it"
    match fate.state:
        case "gone":
            return f"{subject} is not here: the log starts at {start}."
        case "remote":
            return f"{subject} is only in remote storage. `segments predict` lists the remote deletions."
        case "deleted":
            return f"{subject} was deleted. {rescue}, until the broker removes the file or is restarted."
        case "set-aside":
            return f"{subject} is in a -{partition.state} folder. {rescue}, until the folder is removed."
        case "below-log-start":
            return f"{subject} is below the log start {start}, so no consumer can read it. {rescue}."
        case "missing" if partition.was_compacted:
            return f"{subject} has no record: compaction removed it, unless `segments verify` shows damage."
        case "missing":
            return f"{subject} has no record, because the log is damaged. Run `segments verify`."
        case "not-written":
            return f"{subject} is not here: the log ends at {end}."
        case "live":
            raise AssertionError("a live record is not absent")
        case _:
            assert_never(fate.state)


def _deletion_date(say: phrases.Phrases, fate: RecordFate, now_ms: int) -> str:
    deletion = fate.deletion
    if not deletion:
        return f"No deletion is scheduled: {_why_kept(fate.plan.cause)}."
    when = "at the next retention check" if deletion.due_at_ms == now_ms else say.when(deletion.due_at_ms)
    if deletion.expected_at_ms:
        when = f"{say.at_check(deletion.expected_at_ms)},"
    cause = phrases.noting_assumed(rule(deletion), deletion.settled_by)
    if deletion.is_local_only:
        return f"Its local copy will be deleted {when} because of {cause}, but not before it is uploaded."
    return f"It will be deleted {when} because of {cause}."


def _paragraphs(say: phrases.Phrases, fate: RecordFate, now_ms: int) -> Iterator[str]:
    segment, config, policy = fate.segment, fate.partition.config, fate.plan.policy
    if fate.state != "live" or not segment:
        yield _absence(fate)
        if fate.logged:
            yield f"Its segment {say.logged_deletion(fate.logged)}."
        return
    age = (
        "has no timestamp"
        if fate.timestamp_ms is None
        else f"has the timestamp {say.dated(fate.timestamp_ms)}"
    )
    if fate.earlier_are_gone:
        yield (
            f"The records from that time may be gone. The offsets below {fate.offset} have been deleted, and"
            " the oldest record that is left is not older than that time."
        )
    yield f"Offset {fate.offset} {age}. {_deletion_date(say, fate, now_ms)}"
    if earlier := fate.waits_for:
        yield (
            f"Retention deletes segments in order, so this record waits for segment {earlier.base_offset}."
            f" The age of that segment counts from {say.dated(earlier.largest_timestamp_ms)}."
            " To see why, run `segments explain` without --offset."
        )
        return
    if policy.retention_ms >= 0:
        has_expired = fate.expires_at_ms is not None and fate.expires_at_ms <= now_ms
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
    if fate.deletion and config.compacts:
        yield (
            "Compaction can make that date earlier or later. It removes a record if a newer one has the same"
            " key. It also merges segments, and the age of a merged segment counts from its newest record."
        )
    if fate.roll:
        yield f"Each write to this segment delays the deletion. {describe_roll(say, fate.roll, now_ms)}"
    if fate.worst_case_ms is not None:
        terms = fate.worst_case_ms, roll_limit_ms(config), policy.retention_ms, policy.period_ms
        worst, roll, retention, period = map(format_duration, terms)
        yield (
            f"If timestamps are correct, a record is kept for at most {worst}: segment.ms {roll}"
            f" + retention.ms {retention} + the check interval {period}."
        )


def draw(say: phrases.Phrases, fates: Sequence[RecordFate]) -> Blocks:
    if not fates:
        yield Paragraph("No partition here holds that record.", "strong")

    def draw_fates(shown: Sequence[RecordFate]) -> Blocks:
        for fate in shown:
            first, *rest = _paragraphs(say, fate, say.inspection.now_ms)
            yield Heading(f"{say.name(fate.partition)}: {first}")
            for paragraph in rest:
                yield from (GAP, Paragraph(paragraph))
        yield GAP

    yield Excerpt(fates, draw_fates, 2, "partition")
    yield Paragraph(say.footer(), "note")
    if fates and (action := fates[0].fix):
        within = format_duration(int(action.value))
        purpose = f"To delete future records within {within} after they expire, roll segments sooner"
        yield from draw_fix(Fix(purpose, Advice(action)))
