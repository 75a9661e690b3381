"""Draws the answer of `segments compaction --key`."""

from collections.abc import Sequence

from logparse.features.compaction.text import describe, draw_advice
from logparse.features.story.model import Search
from logparse.features.story.story_text import (
    describe_departure,
    describe_fate,
    describe_place,
    describe_wanted_key,
    draw_caveats,
)
from logparse.output import phrases
from logparse.output.blocks import GAP, Block, Blocks, Column, Excerpt, Paragraph, Table, figures, names, some
from logparse.rules.cleaner import Cleaning
from logparse.units import counted

_MOST_COPIES = 12
_MOST_CLEANINGS = 3


def draw(say: phrases.Phrases, result: Search, cleanings: Sequence[Cleaning]) -> Blocks:
    yield Paragraph(_verdict(say, result), "strong")
    yield from draw_caveats(say, result)
    if not result.copies:
        yield Paragraph(
            "Only whole keys were compared. To search inside values, use `segments explain --grep`."
        )
    yield Excerpt(result.copies, lambda shown: [_table(say, result, len(shown))], _MOST_COPIES, "record")

    holders = {copy.partition.path for copy in result.copies if not copy.is_leftover}
    concerned = [cleaning for cleaning in cleanings if cleaning.partition.path in holders]
    states = [Paragraph(f"{say.name(each.partition)}: {describe(say, each)}") for each in concerned]
    yield GAP
    yield some(states, _MOST_CLEANINGS, "compacted partition")
    yield GAP
    yield Paragraph(say.footer(), "note")
    yield from draw_advice(say, concerned)


def _verdict(say: phrases.Phrases, result: Search) -> str:
    key = describe_wanted_key(result.wanted)
    searched = counted(result.coverage.partition_folders, "partition folder")
    if not result.copies and result.unseen:
        return f"The key {key} was not found in {searched}, but that does not show that it is gone."
    if not result.copies:
        return f"The key {key} is in no file of the {searched} searched."
    files = counted(len({copy.path for copy in result.copies}), "file")
    found = f"The key {key} is still on disk, as {counted(len(result.copies), 'record')} in {files}."
    return f"{found} {describe_departure(say, result)}"


def _table(say: phrases.Phrases, result: Search, count: int) -> Block:
    """If they do not all fit, those come first that stay longest."""
    copies, kinds = result.copies, [story.kind for story in result.stories for _ in story.copies]

    def staying_power(index: int) -> tuple[bool, int, int]:
        removed_by_ms = copies[index].fate.removed_by_ms
        return removed_by_ms is None, removed_by_ms or 0, copies[index].offset

    shown = [
        (copies[index], kinds[index])
        for index in sorted(sorted(range(len(copies)), key=staying_power)[-count:])
    ]
    return Table(
        [
            names("PARTITION"),
            Column("IN"),
            *figures("OFFSET"),
            Column("RECORD"),
            Column("WHAT HAPPENS TO IT"),
        ],
        [
            [say.name(copy.partition), describe_place(copy), copy.offset, kind, describe_fate(say, copy)]
            for copy, kind in shown
        ],
    )
