"""Disk use by class and by topic."""

from logparse.cluster.disk_use import CLASSES, LEFTOVERS, Tally, Usage, UsageClass
from logparse.features.explain.disk_usage_text import CLASS_LABELS
from logparse.features.report.contents import Contents
from logparse.features.report.markup import Html, Section, join, render, tag, tip
from logparse.output import phrases
from logparse.output.blocks import Block, Column, Heading, Table, figures, names

# Thirteen colours cannot be told apart, so classes that call for the same action share one.
_COLOURS = {
    "live": "closed",
    "due": "due",
    "held": "held",
    "awaiting-compaction": "dirty",
    **dict.fromkeys(LEFTOVERS, "leftover"),
}


def disk_use(contents: Contents) -> Section:
    for usage in contents.explanation.brokers:
        if contents.say.has_many_brokers:
            yield Heading(
                f"{phrases.broker_name(usage.broker)}: {phrases.size(usage.total.allocated.total())}"
            )
        yield _bar(usage.total, usage.total.allocated.total(), "whole")
        yield tag("div.pair", render([_classes(usage.total), _topics(usage)], show_all=contents.show_all))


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

    kinds = sorted(
        (kind for kind in CLASSES if total.allocated[kind]), key=lambda kind: -total.allocated[kind]
    )
    return Table([Column("CLASS"), *figures("ON DISK", "SHARE")], kinds, row, len(CLASSES))


def _topics(usage: Usage) -> Block:
    topics = usage.largest_topics

    def row(item: tuple[str, Tally]) -> list[str]:
        topic, tally = item
        return [topic, phrases.size(tally.allocated.total()), _bar(tally, topics[0][1].allocated.total())]

    return Table([names("TOPIC"), *figures("ON DISK"), Column("BY CLASS")], topics, row, noun="topic")
