"""Draws the answer of `segments compaction --key`."""

from collections.abc import Sequence

from logparse.features.compaction.key_copies import Cause, KeyCopies, KeyCopy
from logparse.features.compaction.text import describe, draw_advice
from logparse.output import phrases
from logparse.output.blocks import GAP, Block, Blocks, Column, Excerpt, Paragraph, Table, figures, names, some
from logparse.rules.cleaner import Cleaning
from logparse.units import counted, format_duration

_MOST_COPIES = 12
_MOST_CLEANINGS = 3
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
    "orphan": "stays: the broker does not serve this folder",
    "partition-moving": "stays while the partition is being moved",
    "cleaner-disabled": "stays, because the cleaner is disabled",
    "high-watermark": "stays until the high watermark passes it",
    "unlimited-retention": "stays, because retention is unlimited",
    "future-timestamp": "stays: a timestamp lies far in the future",
    "compact-only": "stays: cleanup.policy does not delete",
    "unreadable": "has no date, because a segment cannot be read",
}


def draw(say: phrases.Phrases, result: KeyCopies, cleanings: Sequence[Cleaning], key: str) -> Blocks:
    flags = sorted({copy.fate.settled_by for copy in result.copies if copy.fate.settled_by})
    yield Paragraph(_verdict(say, result, key) + phrases.assumed(flags), "strong")
    for sentence in result.unseen:
        yield Paragraph(sentence, "warning")
    stopped = {log_dir.path for log_dir in say.inspection.log_dirs if log_dir.was_stopped_cleanly}
    if any(copy.partition.log_dir in stopped and copy.fate.removed_by_ms for copy in result.copies):
        yield Paragraph("A stopped broker removes nothing. The dates suppose that it starts now.", "warning")
    if any(copy.fate.removed_by_ms and not copy.partition.has_file_times for copy in result.copies):
        yield Paragraph(
            "The dates are for the broker's disks. No broker removes anything from a backup.", "warning"
        )
    yield Excerpt(
        result.copies, lambda shown: [_table(say, result.copies, len(shown))], _MOST_COPIES, "record"
    )

    holders = {copy.partition.path for copy in result.copies if not copy.is_leftover}
    concerned = [cleaning for cleaning in cleanings if cleaning.partition.path in holders]
    states = [Paragraph(f"{say.name(each.partition)}: {describe(say, each)}") for each in concerned]
    yield GAP
    yield some(states, _MOST_CLEANINGS, "compacted partition")
    yield GAP
    yield Paragraph(say.footer(), "note")
    yield from draw_advice(say, concerned)


def _verdict(say: phrases.Phrases, result: KeyCopies, key: str) -> str:
    searched = counted(result.searched_partitions, "partition folder")
    if not result.copies and result.unseen:
        return f"The key {key} was not found in {searched}, but that does not show that it is gone."
    if not result.copies:
        return f"The key {key} is in no file of the {searched} searched."
    files = counted(len({copy.path for copy in result.copies}), "file")
    found = f"The key {key} is still on disk, as {counted(len(result.copies), 'record')} in {files}."
    if result.gone_by_ms is not None:
        last = "the last of these" if result.unseen else "the last"
        return f"{found} Without more writes, {last} leaves the disk {say.when(result.gone_by_ms)}."
    going = sum(copy.fate.removed_by_ms is not None for copy in result.copies)
    return f"{found} Without more writes, {going or 'none'} will be removed."


def _table(say: phrases.Phrases, copies: list[KeyCopy], count: int) -> Block:
    """If they do not all fit, those come first that stay longest."""

    def staying_power(index: int) -> tuple[bool, int, int]:
        removed_by_ms = copies[index].fate.removed_by_ms
        return removed_by_ms is None, removed_by_ms or 0, copies[index].offset

    shown = [copies[index] for index in sorted(sorted(range(len(copies)), key=staying_power)[-count:])]
    return Table(
        [
            names("PARTITION"),
            Column("IN"),
            *figures("OFFSET"),
            Column("RECORD"),
            Column("WHAT HAPPENS TO IT"),
        ],
        [
            [say.name(copy.partition), _place(copy), copy.offset, copy.kind, _fate(say, copy)]
            for copy in shown
        ],
    )


def _place(copy: KeyCopy) -> str:
    if not copy.segment.is_live:
        return f".{copy.segment.state} file"
    if copy.partition.state != "live":
        return f"-{copy.partition.state} folder"
    return "deleted range" if copy.offset < copy.partition.log_start_offset else ""


def _fate(say: phrases.Phrases, copy: KeyCopy) -> str:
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
