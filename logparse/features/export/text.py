"""Draws what `segments export` has written, and what it could not."""

from collections import Counter, defaultdict

from logparse.features.export.caveats import unvouched_topics
from logparse.features.export.model import Export, Exported, Omissions
from logparse.output import phrases
from logparse.output.blocks import GAP, Block, Blocks, Paragraph, Table, figures, names, some
from logparse.records.absences import POLICY_IS_UNKNOWN, SEGMENT_MAY_BE_GONE
from logparse.records.currency import describe_unvouched
from logparse.records.model import Cause, Gap, MergedLog
from logparse.units import counted

_MOST_ROWS, _MOST_GAPS, _MOST_NAMES = 20, 10, 3
_SHOWN_CAUSES: tuple[Cause, ...] = "lost", "remote", "withheld", "aborted", "compacted", "deleted"


def draw(say: phrases.Phrases, export: Export) -> Blocks:
    yield _verdict(export)
    yield _directories(export)
    yield GAP
    yield from _draw_missing(export)
    yield from _draw_left_out(say, export)
    yield from _draw_compaction_doubts(say, export)
    yield from _draw_omissions(say, export.omissions)
    yield GAP
    yield Paragraph(f"{export.location}/manifest.json accounts for every offset of these partitions.", "note")


def _verdict(export: Export) -> Block:
    records = counted(sum(partition.records for partition in export.partitions), "record")
    partitions = counted(sum(not p.output.is_diverged_tail for p in export.partitions), "partition")
    text = f"Exported {records} of {partitions} to {export.location}."
    if export.resumed_records:
        text += f" An earlier run had written {export.resumed_records:,} of them."
    incomplete = [partition for partition in export.partitions if not partition.is_complete]
    doubtful = sum(partition.is_only_in_doubt for partition in incomplete)
    if lacking := len(incomplete) - doubtful:
        text += f" Records are missing from {counted(lacking, 'partition')}."
    if doubtful:
        text += f" Records may be missing from {counted(doubtful, 'partition')}."
    if absent := len(export.omissions.absent_partitions):
        text += f" The PATHs have no copy of {counted(absent, 'other partition')}."
    if unvouched := unvouched_topics(export.partitions):
        text += f" {describe_unvouched(unvouched)}"
    if not export.is_input_whole:
        text += " Only a part of the input could be read, so partitions may be missing."
    return Paragraph(text, "strong" if export.is_complete else "bad")


def _directories(export: Export) -> Block:
    """The columns after RECORDS count offsets that have no record in the export."""
    by_directory: defaultdict[str, list[Exported]] = defaultdict(list)
    for partition in sorted(export.partitions, key=lambda partition: partition.is_complete):
        by_directory[partition.output.directory].append(partition)
    rows = []
    for directory, partitions in by_directory.items():
        offsets = Counter[Cause]()
        for gap in (gap for partition in partitions for gap in partition.gaps):
            offsets[gap.cause] += gap.offsets
        left_out = [
            *(offsets[cause] for cause in _SHOWN_CAUSES),
            sum(p.unmatched_records for p in partitions),
        ]
        records = sum(partition.records for partition in partitions)
        rows.append([directory, len(partitions), f"{records:,}", *(f"{n:,}" if n else "" for n in left_out)])
    titles = "PARTITIONS", "RECORDS", *map(str.upper, _SHOWN_CAUSES), "UNMATCHED"
    return Table([names("DIRECTORY"), *figures(*titles)], rows, most=_MOST_ROWS, noun="topic")


def describe_gap(name: str, gap: Gap) -> str:
    span = f"offsets {gap.from_offset} to {gap.to_offset}"
    if gap.from_offset == gap.to_offset:
        span = f"offset {gap.from_offset}"
    part = span if gap.offsets > gap.to_offset - gap.from_offset else f"{gap.offsets:,} of {span}"
    return f"{name} lacks {part}: {gap.reason or gap.cause}."


def _draw_missing(export: Export) -> Blocks:
    lines: list[str] = []
    for partition in export.partitions:
        merged = partition.output.merged
        lines += (describe_gap(merged.log.name, g) for g in partition.gaps if g.cause in ("lost", "remote"))
        lines += (
            f"{merged.log.name} has lost the marker of producer {transaction.producer_id}'s transaction at"
            f" offsets {transaction.first_offset} to {transaction.last_offset}, so its outcome is unknown."
            for transaction in merged.transactions
            if transaction.outcome == "unknown"
        )
    yield some([Paragraph(line, hangs=True) for line in lines], _MOST_GAPS, "gap")
    if any(partition.output.merged.count("remote") for partition in export.partitions):
        yield Paragraph(
            "Run this again with the folder or URL of the remote storage as one more PATH.", "action"
        )
    elif lines:
        yield Paragraph(
            "Another replica may have these. Run this again with its log dir as one more PATH.", "action"
        )


def _draw_left_out(say: phrases.Phrases, export: Export) -> Blocks:
    whole = [p.output.merged for p in export.partitions if not p.output.is_diverged_tail]
    if any(merged.count("withheld") for merged in whole):
        yield Paragraph(
            "Withheld records are not committed, so no read_committed consumer gets them."
            " To export them too, add --include-uncommitted and choose a new folder."
        )
    diverged = [merged.log.name for merged in whole if merged.diverged_tails]
    if diverged and len(whole) == len(export.partitions):
        yield Paragraph(
            f"A replica of {say.listing(diverged)} ends in records that the best copy does not have."
            " To export them too, add --include-diverged and choose a new folder."
        )


def _doubt_about_compacted(merged: MergedLog) -> str | None:
    best = merged.log.best
    ends = {gap.to_offset + 1 for gap in merged.gaps if gap.cause == "compacted"}
    if ends and best.partition.config["cleanup.policy"].settled_by and not best.partition.was_compacted:
        return POLICY_IS_UNKNOWN
    return SEGMENT_MAY_BE_GONE if any(segment.base_offset in ends for segment in best.segments) else None


def _draw_compaction_doubts(say: phrases.Phrases, export: Export) -> Blocks:
    doubted: defaultdict[str, list[str]] = defaultdict(list)
    for merged in (partition.output.merged for partition in export.partitions):
        if doubt := _doubt_about_compacted(merged):
            doubted[doubt].append(merged.log.name)
    for doubt, partitions in doubted.items():
        yield Paragraph(f"Gaps in {say.listing(partitions)} are taken for compaction. {doubt}", "note")


def _draw_omissions(say: phrases.Phrases, omissions: Omissions) -> Blocks:
    if uncounted := omissions.uncounted_topics:
        topics = say.listing(uncounted) if len(uncounted) <= _MOST_NAMES else counted(len(uncounted), "topic")
        yield Paragraph(
            f"The files do not show the number of partitions of {topics}."
            " A broker that was not given may have more."
        )
    kinds = []
    if omissions.deleted_topics:
        kinds.append(f"deleted or stray folders of {say.listing(omissions.deleted_topics)}")
    if omissions.trimmed_topics:
        kinds.append(f"records below the log start of {say.listing(omissions.trimmed_topics)}")
    if kinds:
        yield Paragraph(
            f"The PATHs also hold {', and '.join(kinds)}."
            " To export them too, add --include-deleted and choose a new folder."
        )
