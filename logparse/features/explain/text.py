"""`segments explain`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, assert_never

from logparse.broker.model import Partition
from logparse.features.capacity.model import Capacity
from logparse.features.capacity.text import draw_capacity
from logparse.features.compaction.text import describe as describe_cleaning
from logparse.features.explain import disk_usage_text as usage_view
from logparse.features.explain.advice import DiskAdvice
from logparse.features.explain.causes import Blocker, Diagnosis, guess_unit
from logparse.features.explain.explanation import FEW_PARTITIONS, Explanation
from logparse.features.explain.listings import Order, in_order
from logparse.features.story.place_text import describe_roll
from logparse.findings.codes import Code
from logparse.logdir.model import Segment
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fixes
from logparse.output.blocks import GAP, Block, Blocks, Column, Excerpt, Paragraph, Table, figures, names
from logparse.rules.assumptions import assumption, unsettled
from logparse.rules.retention import BY_SIZE, BY_TIME
from logparse.units import counted

LINES = 40
"""On a terminal, the lists give way until the screen fits this."""

_Part = Literal["capacity", "use", "partitions", "commands"]
_LEFT_OUT: tuple[tuple[_Part, ...], ...] = (
    ("capacity", "use", "partitions", "commands"),
    ("capacity", "commands"),
    ("commands",),
    ("capacity", "use", "partitions"),
    ("capacity", "partitions"),
    ("capacity",),
    (),
)
"""Then whole parts do. The last of these versions that fits is shown. A command is never cut."""


def _held(diagnosis: Diagnosis) -> str:
    return f"{counted(len(diagnosis.held), 'expired segment')} ({_on_disk(diagnosis.held)})"


def _on_disk(segments: Iterable[Segment]) -> str:
    return phrases.size(sum(segment.allocated_bytes for segment in segments))


def _describe_blocker(say: phrases.Phrases, diagnosis: Diagnosis, blocker: Blocker, now_ms: int) -> str:
    segment, timestamp_ms = blocker.segment, blocker.segment.largest_timestamp_ms
    text = f"segment {segment.base_offset}" if blocker.offset is None else f"offset {blocker.offset}"
    if blocker.producer_id is not None:
        text += f" from producer {blocker.producer_id}"
    text += " has no timestamp, and an mtime of" if segment.age_source == "mtime" else " has the timestamp"
    text += f" {phrases.instant(timestamp_ms)}"
    if unit := guess_unit(timestamp_ms, now_ms):
        text += f" (probably {unit})"
    if diagnosis.held:
        text += f". This blocks the deletion of {_held(diagnosis)}"
    else:
        text += ". This will block the deletion of all later segments"
    until_ms = next(
        (verdict.due_at_ms for verdict in diagnosis.plan.taken if verdict.segment == segment), None
    )
    text += f". The block ends {say.relative(until_ms)}." if until_ms else ", and the block will not end."
    if diagnosis.cause == "future-timestamp" and segment.state == "active":
        text += " DeleteRecords can free this segment only after it has rolled."
    return text


def _describe_due(diagnosis: Diagnosis) -> str:
    partition = diagnosis.partition
    due = f"{counted(len(diagnosis.due), 'segment')} ({_on_disk(diagnosis.due)})"
    if partition.config.uploads:
        return f"the broker will delete the local copy of {due} at the next retention check."
    if diagnosis.overdue:
        return f"{due} should have been deleted long ago. The broker may be using other settings."
    check = phrases.noting_assumed("the next retention check", unsettled([partition]))
    return f"{due} will be deleted at {check}."


def _describe_awaiting_upload(diagnosis: Diagnosis) -> str:
    text = "the oldest local data is due, but the broker deletes it only after its upload."
    if diagnosis.uploads is None:
        text += " It is not known whether that has happened."
    elif diagnosis.held:
        text = f"uploads have stalled. This blocks the deletion of {_held(diagnosis)}."
    if opened := diagnosis.partition.open_transactions:
        text += f" Uploads stop at the open transaction at offset {opened[0].first_offset}."
    return text


def describe(say: phrases.Phrases, diagnosis: Diagnosis, now_ms: int) -> str:
    """Why the data is still on disk, in sentences that follow the name of the partition."""
    partition, plan, config = diagnosis.partition, diagnosis.plan, diagnosis.partition.config
    limit = phrases.noting_assumed(phrases.limit(config, BY_TIME), assumption(partition, BY_TIME))
    match diagnosis.cause:
        case "future-timestamp" | "newer-segment-first":
            assert diagnosis.blocker is not None
            return _describe_blocker(say, diagnosis, diagnosis.blocker, now_ms)
        case "high-watermark":
            blocks = f" This blocks the deletion of {_held(diagnosis)}." if diagnosis.held else ""
            return (
                f"the high watermark is stuck at {partition.high_watermark}, below the log end"
                f" {partition.log_end_offset}.{blocks} A replica is not keeping up."
            )
        case "awaiting-upload":
            return _describe_awaiting_upload(diagnosis)
        case "due":
            return _describe_due(diagnosis)
        case "not-yet-due":
            text = f"no segment is older than {limit}."
            if plan.taken:
                text += f" The first will be deleted {say.relative(plan.taken[0].due_at_ms)}."
            return text
        case "unlimited-retention" if plan.policy.retention_bytes >= 0:
            size_limit = phrases.limit(config, BY_SIZE)
            return f"no time limit applies, and {size_limit} is not exceeded by a whole segment."
        case "unlimited-retention":
            return f"retention deletes nothing: {limit if config.deletes else 'cleanup.policy is empty'}."
        case "compact-only" if diagnosis.cleaning:
            return (
                "the topic is only compacted, so nothing is deleted by age."
                f" {describe_cleaning(say, diagnosis.cleaning)}"
            )
        case "orphan":
            return "the broker does not serve this folder, so retention never deletes from it."
        case "partition-moving":
            return "the partition is moving to another log dir, and retention waits until the move ends."
        case "cleaner-disabled":
            return "the cleaner is off, and only the cleaner applies retention to a compacted topic."
        case "unreadable":
            return "a segment cannot be read, so its age is unknown."
        case "empty" | "compact-only":
            if partition.is_unlisted:
                return "its folder cannot be read."
            is_remote = partition.is_remote(partition.log_start_offset)
            return "all data is in remote storage." if is_remote else "the partition holds no data."
        case _:
            assert_never(diagnosis.cause)


def verdict(say: phrases.Phrases, explanation: Explanation) -> str:
    allocated, diagnoses = explanation.total.allocated, explanation.diagnoses
    parts = []
    if holders := [diagnosis.partition for diagnosis in diagnoses if diagnosis.held]:
        parts.append(
            f"{phrases.size(allocated['held'])} has expired but cannot be deleted, in {say.where(holders)}"
        )
    if leftover := explanation.total.leftover_bytes:
        parts.append(f"{phrases.size(leftover)} is in leftover files")
    if allocated["due"]:
        is_late = any(diagnosis.overdue for diagnosis in diagnoses)
        overdue = ", and some of it is overdue" if is_late else ""
        parts.append(f"{phrases.size(allocated['due'])} is due for deletion{overdue}")
    total = f"{phrases.size(allocated.total())} on disk"
    text = f"{total}: {'; '.join(parts)}."
    if not parts:
        blocked = [diagnosis.partition for diagnosis in diagnoses if diagnosis.blocker]
        why = f", but retention is blocked in {say.where(blocked)}" if blocked else ": the settings keep it"
        text = f"{total}. Nothing has expired{why}."
        if waiting := [d.partition for d in diagnoses if d.cause == "awaiting-upload"]:
            text = f"{total}. Data in {say.where(waiting)} is due, but is not known to be uploaded."
    if say.is_partly_read:
        text += " A part of the input could not be read."
    return text + phrases.assumed(unsettled(diagnosis.partition for diagnosis in diagnoses))


def draw(
    say: phrases.Phrases,
    explanation: Explanation,
    advice: Sequence[DiskAdvice],
    capacity: Capacity,
    order: Order | None = None,
) -> Blocks:
    fixes = [fix_for(say, entry) for entry in advice]
    reasons = [
        *_reasons(say, explanation, say.inspection.now_ms),
        *usage_view.describe_other_files(say, explanation),
    ]
    head = [
        Paragraph(verdict(say, explanation), "strong"),
        *(Paragraph(text, "bad") for text in usage_view.describe_volumes(say, explanation)),
    ]
    diagnoses = in_order(explanation.diagnoses, order) if order else explanation.diagnoses
    parts: dict[_Part, list[Block]] = {
        "use": list(usage_view.draw_use(say, explanation.brokers)),
        "partitions": list(_draw_partitions(say, diagnoses)) if len(diagnoses) > FEW_PARTITIONS else [],
        "capacity": list(draw_capacity(say, capacity)),
        "commands": list(draw_fixes(say, fixes)) if fixes else [],
    }
    clutter = list(usage_view.draw_clutter(explanation))

    def version(fitting: Sequence[tuple[_Part, ...]]) -> Blocks:
        left_out = [part for part in fitting[-1] if parts[part]]
        shown = {part: [] if part in left_out else blocks for part, blocks in parts.items()}
        yield from (*head, *shown["use"], *clutter, *shown["partitions"], GAP)
        yield from (Paragraph(text, hangs=True) for text in reasons)
        yield from (*shown["capacity"], GAP)
        if "commands" in left_out:
            yield Paragraph(f"{fixes[0].purpose}, add --all: the advice is too long to fit.", "action")
        elif left_out:
            yield Paragraph("Add --all to show more tables.", "note")
        yield Paragraph(say.footer(), "note")
        yield from shown["commands"]

    yield Excerpt(_LEFT_OUT, version, len(_LEFT_OUT), is_last_resort=True)


def _partition_of(diagnosis: Diagnosis) -> Partition:
    return diagnosis.partition


def _reasons(say: phrases.Phrases, explanation: Explanation, now_ms: int) -> Iterator[str]:
    """Describes each of a few partitions. Of many, it describes only the worst one for each cause."""
    diagnoses = explanation.diagnoses
    is_few = len(diagnoses) <= FEW_PARTITIONS
    worst = {d.cause: d for d in reversed(diagnoses) if d.blocker or d.overdue}
    if say.wants_detail or is_few:
        told = diagnoses
    else:
        told = [d for d in diagnoses if worst.get(d.cause) is d] or diagnoses[:1]

    def reason(diagnosis: Diagnosis) -> str:
        text, roll = describe(say, diagnosis, now_ms), explanation.rolls.get(diagnosis.partition.path)
        return f"{text} {describe_roll(say, roll, now_ms)}" if roll else text

    if say.show_all:
        yield from (f"{say.name(diagnosis.partition)}: {reason(diagnosis)}" for diagnosis in told)
    else:
        named = {diagnosis.partition.name for diagnosis in told}
        for copies in say.once((d for d in diagnoses if d.partition.name in named), _partition_of, reason):
            if any(copy is diagnosis for copy in copies.items for diagnosis in told):
                yield f"{copies.name}: {reason(copies.first)}"
    ceilings = [finding for finding in explanation.findings if finding.code == Code.SIZE_LIMIT_PER_PARTITION]
    yield from (finding.message for finding in ceilings[: None if say.show_all else 1])


def _cells(say: phrases.Phrases, diagnosis: Diagnosis) -> tuple[str, ...]:
    taken = diagnosis.plan.taken
    return (
        _on_disk(diagnosis.partition.live_segments),
        _on_disk(diagnosis.held) if diagnosis.held else "-",
        diagnosis.cause,
        say.distance_cell(taken[0].due_at_ms if taken else None),
    )


def _draw_partitions(say: phrases.Phrases, diagnoses: list[Diagnosis]) -> Blocks:
    def table(shown: Sequence[phrases.Alike[Diagnosis]]) -> Blocks:
        yield Table(
            [names("PARTITION"), *figures("ON DISK", "HELD"), Column("CAUSE"), *figures("DELETION IN")],
            shown,
            lambda copies: [copies.name, *_cells(say, copies.first)],
            tone=lambda copies: "warning" if copies.first.blocker else "",
        )

    merged = say.once(diagnoses, _partition_of, lambda diagnosis: _cells(say, diagnosis))
    yield Excerpt(merged, table, 6, "partition", gives_way=True)


def fix_for(say: phrases.Phrases, entry: DiskAdvice) -> Fix:
    name, freed = say.name(entry.partition), phrases.size(entry.allocated_bytes)
    match entry.goal:
        case "pass-future-timestamp":
            purpose = f"To free {freed} in {name}"
        case "find-slow-replica":
            purpose = f"To see which replica of {name} is behind"
        case "end-transaction":
            purpose = f"To end the transaction that blocks the compaction of {name}"
        case "check-settings":
            purpose = f"To see the settings that are really in force for {entry.partition.topic}"
        case "remove-stray":
            purpose = f"Kafka never removes a -stray folder. To free the {freed} of {name}"
        case _:
            assert_never(entry.goal)
    return Fix(purpose, entry.advice)
