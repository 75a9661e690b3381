"""Disk use by class and by topic."""

from logparse.cluster.disk_use import CLASSES, LEFTOVERS, Tally, Usage, UsageClass
from logparse.features.explain.disk_usage_text import CLASS_LABELS, largest_classes
from logparse.features.report.alike import are_close, group_alike
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, Section, join, render, tag, tip
from logparse.output import phrases
from logparse.output.blocks import Block, Column, Heading, Paragraph, Table, figures, names

# Thirteen colours cannot be told apart, so classes that call for the same action share one.
_COLOURS = {
    "live": "closed",
    "due": "due",
    "held": "held",
    "awaiting-compaction": "dirty",
    **dict.fromkeys(LEFTOVERS, "leftover"),
}
_ROUTINE = "live", "awaiting-compaction", "indexes", "preallocation", "metadata"


def disk_use(contents: Contents) -> Section:
    for usages in group_alike(contents, contents.explanation.brokers, _are_alike):
        usage = max(usages, key=lambda usage: usage.total.allocated.total())
        if contents.say.has_many_brokers:
            who = phrases.each_broker([each.broker for each in usages])
            yield Heading(f"{who}: {phrases.size(usage.total.allocated.total())}")
        if usages[1:]:
            shown = phrases.broker_name(usage.broker)
            yield Paragraph(f"They differ by 1% at most. {shown} is shown, and --all shows each.", "note")
        yield _bar(usage.total, usage.total.allocated.total(), "whole")
        yield tag("div.pair", render([_classes(usage.total), _topics(usage)], show_all=contents.show_all))


def _are_alike(one: Usage, other: Usage) -> bool:
    """A class that may call for action is held against its own size, and the rest against the whole."""
    mine, theirs = one.total.allocated, other.total.allocated
    whole = mine.total()
    return (
        one.broker.cluster_id == other.broker.cluster_id
        and one.topics.keys() == other.topics.keys()
        and are_close(whole, theirs.total())
        and all(are_close(mine[kind], theirs[kind], whole if kind in _ROUTINE else 0) for kind in CLASSES)
        and all(
            are_close(tally.allocated.total(), other.topics[topic].allocated.total(), whole)
            for topic, tally in one.topics.items()
        )
    )


def _bar(tally: Tally, full_bytes: int, style: str = "") -> Html:
    parts, start = [], 0.0
    for kind in CLASSES:
        if size := tally.allocated[kind]:
            width, text = 100 * size / full_bytes, tip(CLASS_LABELS[kind], phrases.size(size))
            name = f"rect.{_COLOURS.get(kind, 'other')}"
            parts.append(tag(name, x=f"{start:.2f}%", width=f"{width:.2f}%", height="100%", data_tip=text))
            start += width
    return tag(f"svg.share.{style}", *parts, aria_hidden="true")


def _classes(total: Tally) -> Block:
    def row(kind: UsageClass) -> list[str]:
        size = total.allocated[kind]
        label = join([tag(f"i.{_COLOURS.get(kind, 'other')}"), CLASS_LABELS[kind]])
        return [label, phrases.size(size), f"{size / (total.allocated.total() or 1):.0%}"]

    return Table([Column("CLASS"), *figures("ON DISK", "SHARE")], largest_classes(total), row, len(CLASSES))


def _topics(usage: Usage) -> Block:
    topics = usage.largest_topics

    def row(item: tuple[str, Tally]) -> list[str]:
        topic, tally = item
        return [topic, phrases.size(tally.allocated.total()), _bar(tally, topics[0][1].allocated.total())]

    return Table([names("TOPIC"), *figures("ON DISK"), Column("BY CLASS")], topics, row, noun="topic")
