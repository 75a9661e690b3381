"""The words for one record and its copies, which every view of them shares."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from logparse.features.story.model import Cause, GroupStatus, Reading, RecordCopy, Search, Story
from logparse.output import phrases
from logparse.output.blocks import Blocks, Heading, Paragraph
from logparse.records.outcomes import TransactionState
from logparse.segment.record_filter import RecordFilter
from logparse.units import broker_list, counted, format_duration

WORST_FIRST: tuple[GroupStatus, ...] = "lost", "skipped", "unread", "read"
_LONGEST_KEY = 40
_MOST_GROUPS = 4
_TRANSACTIONS: dict[TransactionState, str] = {
    "committed": "Committed.",
    "aborted": "Aborted. A read_committed consumer never gets this record, although its commit passes it.",
    "open": "Still open. A read_committed consumer waits before this record.",
    "unknown": "Unknown, because its marker is not in these files.",
}
_WHY_IT_STAYS: dict[Cause, str] = {
    "current-value": "stays, because it is the current value",
    "no-cleaning-due": "needs a cleaning, but none is coming",
    "needs-roll": "needs a roll, then a cleaning",
    "later-cleaning": "is removed by a later cleaning",
    "behind-cleaner": "stays until the key is written again",
    "cleaning-first": "has no date: a cleaning will change the log's size",
    "cleaner-stuck": "has no date, because the cleaner is stuck",
    "damaged-batch": "has no date, because its batch is damaged",
    "damaged-log": "has no date: damage may stop the cleaner",
    "unused-log-dir": "stays: the broker does not use this log dir",
    "cleaner-file": "is the cleaner's copy, and may replace the segment",
    "future-folder": "stays: this folder will replace the replica",
    "stray-folder": "stays until someone removes the folder",
    "kept-folder": "stays until someone removes the kept files",
    "orphan": "stays: the broker does not serve this folder",
    "partition-moving": "stays while the partition is being moved",
    "cleaner-disabled": "stays, because the cleaner is disabled",
    "high-watermark": "stays until the high watermark passes it",
    "unlimited-retention": "stays, because retention is unlimited",
    "future-timestamp": "stays: a timestamp lies far in the future",
    "compact-only": "stays: cleanup.policy does not delete",
    "unreadable": "has no date, because a segment cannot be read",
}


def describe_wanted_key(wanted: RecordFilter) -> str:
    key = wanted.key or b""
    return os.fsdecode(key) if wanted.is_key_text else f"0x{key.hex()}"


def describe_departure(say: phrases.Phrases, search: Search) -> str:
    """When the last copy goes."""
    flags = sorted({copy.fate.settled_by for copy in search.copies if copy.fate.settled_by})
    if search.gone_by_ms is not None:
        last = "the last of these" if search.unseen else "the last"
        outlook = f"{last} leaves the disk {say.when(search.gone_by_ms)}"
    elif going := sum(copy.removed_by_ms is not None for copy in search.copies):
        outlook = f"{going:,} of the {len(search.copies):,} copies will be removed"
    else:
        outlook = "none will be removed"
    return f"Without more writes, {outlook}.{phrases.assumed(flags)}"


def draw_caveats(say: phrases.Phrases, search: Search) -> Blocks:
    yield from (Paragraph(sentence, "warning") for sentence in search.unseen)
    stopped = {log_dir.path for log_dir in say.inspection.log_dirs if log_dir.was_stopped_cleanly}
    dated = [copy.partition for copy in search.copies if copy.removed_by_ms]
    if any(partition.log_dir in stopped for partition in dated):
        yield Paragraph("A stopped broker removes nothing. The dates suppose that it starts now.", "warning")
    if not all(partition.has_file_times for partition in dated):
        yield Paragraph(
            "The dates are for the broker's disks. No broker removes anything from a backup.", "warning"
        )


def describe_place(copy: RecordCopy) -> str:
    """It is empty for a copy in its ordinary place."""
    if not copy.segment.is_live:
        return f".{copy.segment.state} file"
    if copy.partition.state != "live":
        return f"-{copy.partition.state} folder"
    if copy.is_diverged:
        return "diverged tail"
    return "deleted range" if copy.state == "below-log-start" else ""


def describe_fate(say: phrases.Phrases, copy: RecordCopy) -> str:
    fate = copy.fate
    if fate.removed_by_ms is not None:
        by = ", by retention" if fate.cause == "retention" else ""
        return phrases.noting_assumed(
            f"leaves the disk {say.relative(fate.removed_by_ms)}{by}", fate.settled_by
        )
    if fate.removable_at_ms:
        return f"is removed by a cleaning after {phrases.instant(fate.removable_at_ms)}"
    if fate.cause == "tombstone":
        keep_ms = copy.partition.config.number("delete.retention.ms")
        return f"needs two cleanings, {format_duration(keep_ms)} apart"
    return _WHY_IT_STAYS.get(fate.cause, f"stays ({fate.cause})")


def name(say: phrases.Phrases, story: Story) -> str:
    folders = (copy.partition for copy in story.copies)
    return say.name_copies(sorted(folders, key=lambda folder: folder.broker_id or 0))


def brief_state(story: Story) -> str:
    """One word for what matters most."""
    if story.transaction in ("aborted", "open"):
        return story.transaction
    if all(copy.is_diverged for copy in story.copies):
        return "diverged"
    if not any(copy.state == "live" for copy in story.copies):
        return "deleted"
    return "replaced" if story.replaced_by else story.kind


def draw_story(say: phrases.Phrases, story: Story) -> Blocks:
    tombstone = ", a tombstone" if story.is_tombstone else ""
    yield Heading(f"{name(say, story)}, offset {story.offset}, {_describe_key(story.key)}{tombstone}")
    yield from draw_facts(say, story)


def draw_facts(say: phrases.Phrases, story: Story) -> Blocks:
    facts = {
        "Written": [_describe_writing(say, story)],
        "Transaction": [_TRANSACTIONS[story.transaction]] if story.transaction else [],
        "Replaced": list(_iter_replacement(story)),
        "Groups": list(_iter_groups(say, story)),
        "Copies": list(_iter_copies(say, story)),
    }
    for label, lines in facts.items():
        yield from _labelled(label, lines)


def draw_readings(say: phrases.Phrases, readings: Sequence[Reading]) -> Blocks:
    return _labelled("Groups", _iter_readings(say, readings, "read"))


def _labelled(label: str, lines: Iterable[str]) -> Blocks:
    return (Paragraph(line, lead=f"  {'' if number else label:<13}") for number, line in enumerate(lines))


def _describe_key(key: bytes | None) -> str:
    if key is None:
        return "no key"
    text = key.decode(errors="surrogateescape")
    text = text if text and text.isprintable() else f"0x{key.hex()}"
    return f"key {text if len(text) <= _LONGEST_KEY else text[:_LONGEST_KEY] + '…'}"


def _describe_writing(say: phrases.Phrases, story: Story) -> str:
    when = "Without a timestamp" if story.timestamp_ms is None else say.dated(story.timestamp_ms)
    if story.producer_id is None:
        return f"{when}, by a producer without an id."
    known_as = f" (transactional id {story.transactional_id})" if story.transactional_id else ""
    return f"{when}, by producer {story.producer_id}{known_as}."


def _iter_replacement(story: Story) -> Iterator[str]:
    if later := story.replaced_by:
        when = "" if later.timestamp_ms is None else f", written {phrases.instant(later.timestamp_ms)}"
        yield f"By {'a tombstone' if later.is_tombstone else 'a later value'} at offset {later.offset}{when}."


def _iter_groups(say: phrases.Phrases, story: Story) -> Iterator[str]:
    if not story.is_in_log:
        yield "Unknown: this record is not in the log that consumers now read."
    elif not story.groups:
        yield "None was seen to commit in this partition."
    yield from _iter_readings(say, story.groups, "passed" if story.transaction == "aborted" else "read")


def _iter_readings(say: phrases.Phrases, readings: Sequence[Reading], verb: str) -> Iterator[str]:
    readings = sorted(readings, key=lambda reading: WORST_FIRST.index(reading.status))
    if len(readings) <= _MOST_GROUPS or say.wants_detail:
        yield from (f"{each.group} {_describe_reading(each, verb)}." for each in readings)
        return
    for status in WORST_FIRST:
        if groups := [reading.group for reading in readings if reading.status == status]:
            label = "read, or past it" if status == "read" else status
            yield f"{counted(len(groups), 'group')} {label}: {say.listing(groups)}."


def _describe_reading(reading: Reading, verb: str) -> str:
    when = None if reading.at_ms is None else phrases.instant(reading.at_ms)
    if reading.status == "unread":
        return "has not come to it yet"
    if reading.status == "lost":
        return f"lost it unread{f', at or before {when}' if when else ''}"
    if reading.status == "skipped":
        if reading.is_certain:
            return f"jumped over it at {when}, while it had no members"
        return f"may have jumped over it at {when}, after its next records were deleted"
    if not reading.is_certain:
        return "is past it, but no commit shows whether it began before it"
    return f"{verb} it, and committed at {when}" if when else f"has {verb} it"


def _iter_copies(say: phrases.Phrases, story: Story) -> Iterator[str]:
    alike: defaultdict[tuple[str, str], list[RecordCopy]] = defaultdict(list)
    for copy in story.copies:
        fate = describe_fate(say, copy)
        if copy.is_diverged:
            fate = f"is dropped when the replica rejoins. Otherwise it {fate}"
        alike[describe_place(copy), fate].append(copy)
    for (place, fate), copies in alike.items():
        brokers = broker_list(copy.partition.broker_id for copy in copies)
        yield f"In {f'a {place}' if place else 'the log'}{f' on {brokers}' if brokers else ''}: it {fate}."
