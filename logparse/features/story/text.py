"""Draws the answer of `segments explain --key`, `--grep` and `--header`."""

import os
from collections.abc import Iterator, Sequence

from logparse.features.history.model import Event
from logparse.features.story import story_text
from logparse.features.story.model import Account, Erasure, Search, Story
from logparse.output import phrases
from logparse.output.advice import Fix, draw_fixes
from logparse.output.blocks import GAP, Blocks, Column, Excerpt, Paragraph, Table, figures, names, some
from logparse.segment.record_filter import RecordFilter
from logparse.units import counted, format_instant, listing, zone_name

_MOST_STORIES = 2
_MOST_ROWS = 6
_MOST_DELETIONS = 3


def draw(say: phrases.Phrases, account: Account, *, is_for_erasure: bool) -> Blocks:
    yield Paragraph(_verdict(say, account), "strong")
    yield from story_text.draw_caveats(say, account)
    if account.stories:
        yield from _draw_stories(say, account)
    yield GAP
    yield Paragraph(_describe_search(account), "note" if account.stories else "")
    if not account.stories:
        yield from _draw_deleted(say, account)
    yield GAP
    yield Paragraph(say.footer(), "note")
    if is_for_erasure or say.wants_detail:
        yield from _draw_erasure(say, account)
    elif account.erasures or _current_values(account):
        yield Paragraph("If these records must be erased, add --fail-on found to see how.", "note")


def _describe_wanted(wanted: RecordFilter) -> str:
    parts = []
    if wanted.key is not None:
        parts.append(f"the key {story_text.describe_wanted_key(wanted)}")
    if wanted.text is not None:
        parts.append(f'the text "{os.fsdecode(wanted.text)}"')
    for name, value in wanted.headers:
        parts.append(f"the header {os.fsdecode(name if value is None else name + b'=' + value)}")
    since = "" if wanted.since_ms is None else f" from {phrases.instant(wanted.since_ms)}"
    until = "" if wanted.until_ms is None else f" until {phrases.instant(wanted.until_ms)}"
    return f"{listing(parts)}{since}{until}"


def _verdict(say: phrases.Phrases, search: Search) -> str:
    wanted, count = _describe_wanted(search.wanted), len(search.stories)
    if not count and search.unseen:
        return f"No record with {wanted} was found, but that does not show that there is none."
    if not count:
        return f"No record with {wanted} is in the files that were searched."
    files = counted(len({copy.path for copy in search.copies}), "file")
    found = f"{counted(count, 'record')} with {wanted} {'is' if count == 1 else 'are'} in {files}."
    if aborted := sum(story.transaction == "aborted" for story in search.stories):
        found += f" {'It' if count == 1 else f'{aborted:,}'} {'was' if aborted == 1 else 'were'} aborted."
    return f"{found} {story_text.describe_departure(say, search)}"


def _draw_stories(say: phrases.Phrases, account: Account) -> Blocks:
    stories = sorted(account.stories, key=lambda story: (story.timestamp_ms or 0, story.offset), reverse=True)
    told = stories
    if len(stories) > _MOST_STORIES and not say.wants_detail:
        told = stories[:1]
        columns = [names("PARTITION"), *figures("OFFSET"), Column(f"WRITTEN ({zone_name()})")]
        columns += [Column("RECORD"), Column("GROUPS"), Column("GONE IN", "figure", is_optional=True)]
        yield Table(columns, stories, lambda story: _row(say, story), _MOST_ROWS, "record")
        yield from (GAP, Paragraph("The newest follows. For another, give its --topic and --offset.", "note"))
    for story in told:
        yield GAP
        yield from story_text.draw_story(say, story)
    yield Paragraph(" ".join(account.unseen_groups), "note")


def _row(say: phrases.Phrases, story: Story) -> list[object]:
    statuses = [reading.status for reading in story.groups]
    worst = next((status for status in story_text.WORST_FIRST if status in statuses), None)
    written = "-" if story.timestamp_ms is None else format_instant(story.timestamp_ms, zone=False)
    return [
        story_text.name(say, story),
        story.offset,
        written,
        story_text.brief_state(story),
        f"{statuses.count(worst)} {worst}" if worst else "",
        say.distance_cell(story.gone_by_ms),
    ]


def _describe_search(search: Search) -> str:
    wanted, coverage = search.wanted, search.coverage
    text = (
        f"Searched {counted(coverage.files, 'log file')} ({phrases.size(coverage.size_bytes)}) of"
        f" {counted(coverage.topics, 'topic')}, leftovers included."
    )
    if wanted.text is not None:
        return (
            f"{text} The text was sought in values, keys and headers, and in what their schemas decode. Case"
            " matters, and what a producer has itself encrypted or encoded cannot match."
        )
    compared = "Only headers" if wanted.key is None else "Only whole keys"
    compared += " and headers" if wanted.key is not None and wanted.headers else ""
    return f"{text} {compared} were compared. To search inside values, use --grep."


def _draw_deleted(say: phrases.Phrases, account: Account) -> Blocks:
    def draw_events(events: Sequence[Event]) -> Iterator[Paragraph]:
        for event in events:
            when = f"{'At' if event.is_exact else 'By'} {phrases.instant(event.at_ms)}"
            yield Paragraph(f"{when}: {event.message}{_limits(say, event)}", lead="- ")

    yield GAP
    if account.deleted:
        yield Paragraph("It may have been among what is already gone:")
        yield Excerpt(account.deleted, draw_events, _MOST_DELETIONS, "deletion")
    else:
        yield Paragraph("The files show no deletion that could have taken it.")
    cleaned = (partition for partition in say.inspection.partitions if partition.was_compacted)
    if topics := sorted({partition.topic for partition in cleaned if not partition.topic.startswith("__")}):
        yield Paragraph(f"Compaction may have removed it from {say.listing(topics)}, which leaves no trace.")


def _limits(say: phrases.Phrases, event: Event) -> str:
    """The reason for a deletion that no change of a setting explains."""
    if event.kind != "segment-deleted" or event.cause_at_ms is not None:
        return ""
    own = (p for p in say.inspection.partitions if p.topic == event.topic and p.is_retained)
    limits = dict.fromkeys(
        phrases.noting_assumed(phrases.setting(partition.config, name), partition.config[name].settled_by)
        for partition in own
        for name in ("retention.ms", "retention.bytes")
        if partition.config.number(name) >= 0
    )
    return f" The topic has {listing(list(limits))}." if limits else ""


def _current_values(search: Search) -> list[Story]:
    return [story for story in search.stories if story.copies[0].cause == "current-value"]


def _draw_erasure(say: phrases.Phrases, account: Account) -> Blocks:
    partitions = dict.fromkeys(story.copies[0].partition.name for story in _current_values(account))
    tombstones = [
        Paragraph(f"To erase a current value in {name}, write a null value with its key to that partition.")
        for name in partitions
    ]
    yield from (GAP, some(tombstones, 2, "partition"))
    fixes = [Fix(_purpose(say, each), each.advice, "the records are gone") for each in account.erasures]
    yield from draw_fixes(say, fixes)


def _purpose(say: phrases.Phrases, erasure: Erasure) -> str:
    partition = erasure.partition
    return {
        "cut-log": f"To erase the closed segments of {partition.name} that hold a match, and all before them",
        "roll-sooner": f"To close the active segment of {partition.name}, so that it can be deleted",
        "clean-sooner": f"To have the cleaner come to {partition.topic} sooner",
        "remove-stray": f"To get rid of the stray folder of {say.name(partition)}",
    }[erasure.goal]
