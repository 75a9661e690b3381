"""The half of `segments explain` that says what uses the disk."""

from collections import Counter
from collections.abc import Iterator, Sequence

from logparse.broker.model import Broker
from logparse.cluster.disk_use import CLASSES, Tally, Usage, UsageClass
from logparse.features.explain.explanation import Explanation
from logparse.features.explain.listings import find_clutter, nearly_full
from logparse.output import phrases
from logparse.output.blocks import Blocks, Column, Heading, Paragraph, Table, figures, more, names

_MOST_BROKERS = 3

CLASS_LABELS = {
    "live": "live",
    "due": "due at the next check",
    "held": "expired but held",
    "awaiting-compaction": "awaiting compaction",
    "deleted": ".deleted files",
    "delete-dirs": "-delete folders",
    "stray-dirs": "-stray folders",
    "future-dirs": "-future folders",
    "cleaner-files": ".cleaned and .swap",
    "indexes": "indexes",
    "preallocation": "preallocation",
    "metadata": "metadata",
    "foreign": "not Kafka's",
}


def largest_classes(total: Tally) -> list[UsageClass]:
    return sorted(
        (kind for kind in CLASSES if total.allocated[kind]), key=lambda kind: -total.allocated[kind]
    )


def draw_use(say: phrases.Phrases, usages: Sequence[Usage]) -> Blocks:
    if say.has_many_brokers and not say.show_all:
        yield from _draw_side_by_side(say, usages)
        return
    for usage in usages:
        if say.has_many_brokers:
            yield Heading(f"{phrases.broker_name(usage.broker)}: {_size(usage.total)}")
        yield from _draw_table(say, usage)


def _size(tally: Tally) -> str:
    return phrases.size(tally.allocated.total())


def _draw_side_by_side(say: phrases.Phrases, usages: Sequence[Usage]) -> Blocks:
    """A column for each broker, or for several that have the same figures. Of many, the largest are shown."""
    total, topics = Tally(), Counter[str]()
    for usage in usages:
        total.include(usage.total)
        topics.update({topic: tally.allocated.total() for topic, tally in usage.topics.items()})
    kinds = largest_classes(total)
    alike: dict[tuple[str, ...], list[Usage]] = {}
    for usage in usages:
        sizes = (usage.total.allocated[kind] for kind in kinds)
        cells = _size(usage.total), *(phrases.size(size) if size else "-" for size in sizes)
        alike.setdefault(cells, []).append(usage)
    largest = sorted(alike, key=lambda cells: -alike[cells][0].total.allocated.total())[:_MOST_BROKERS]
    shown = {cells: brokers for cells, brokers in alike.items() if cells in largest}
    columns = [Column("CLASS"), *figures(*(_title(say, brokers) for brokers in shown.values()))]
    rows = list(zip(["all", *(CLASS_LABELS[kind] for kind in kinds)], *shown, strict=True))
    if kinds:
        yield Table(columns, rows)
    yield more(len(usages) - sum(map(len, shown.values())), "broker")
    if named := [f"{topic} ({phrases.size(size)})" for topic, size in topics.most_common(phrases.MOST_NAMES)]:
        yield Paragraph(f"The largest, with all copies: {', '.join(named)}.", hangs=True)


def _title(say: phrases.Phrases, usages: Sequence[Usage]) -> str:
    labels = [
        phrases.short_path(broker.log_dirs[0].path)
        if broker.id is None
        else f"{broker.id}{say.cluster_suffix(broker.cluster_id)}"
        for broker in (usage.broker for usage in usages)
    ]
    if len(labels) > _MOST_BROKERS:
        return f"EACH OF {labels[0]} +{len(labels) - 1}"
    return f"{'EACH OF' if labels[1:] else 'BROKER'} {','.join(labels)}"


def _draw_table(say: phrases.Phrases, usage: Usage) -> Blocks:
    """One table, with the classes of usage on the left and the largest topics on the right."""
    total = usage.total
    kinds = largest_classes(total)
    left = [[CLASS_LABELS[kind], phrases.size(total.allocated[kind])] for kind in kinds]
    topics = usage.largest_topics[: None if say.show_all else max(len(left), 5)]
    right = [[f"  {topic}", phrases.size(tally.allocated.total())] for topic, tally in topics]
    left += [["", ""]] * (len(right) - len(left))
    right += [["", ""]] * (len(left) - len(right))
    columns = [Column("CLASS"), *figures("ON DISK"), names("  TOP TOPICS"), *figures("ON DISK")]
    rows = [by_class + by_topic for by_class, by_topic in zip(left, right, strict=True)]
    yield Table(columns, rows, is_attached=say.has_many_brokers)


def draw_clutter(explanation: Explanation) -> Blocks:
    """No row is left out: on a nearly full volume, even a small file may be the room that a broker needs."""
    if clutter := find_clutter(explanation):
        yield Table(
            [*figures("ON DISK"), Column("CLASS"), names("ON A NEARLY FULL VOLUME")],
            clutter,
            lambda entry: [phrases.size(entry.allocated_bytes), CLASS_LABELS[entry.kind], entry.path],
        )


def describe_other_files(say: phrases.Phrases, explanation: Explanation) -> Iterator[str]:
    in_table = {entry.path for entry in find_clutter(explanation)}
    removers: dict[str, list[Broker]] = {}
    for usage in explanation.brokers:
        if usage.total.allocated["delete-dirs"]:
            delay = phrases.setting_value(usage.broker.config, "file.delete.delay.ms")
            event = "a topic is deleted or moved" if usage.broker.is_running else "it starts"
            removers.setdefault(f"removes -delete folders {delay} after {event}.", []).append(usage.broker)
    for text, brokers in removers.items():
        yield f"{phrases.each_broker(brokers) if say.has_many_brokers else 'The broker'} {text}"
    for usage in explanation.brokers:
        if found := [
            f"{phrases.short_path(entry.path)} ({phrases.size(entry.allocated_bytes)})"
            for entry in sorted(usage.foreign, key=lambda entry: -entry.allocated_bytes)
            if entry.path not in in_table
        ]:
            where = f"{phrases.broker_name(usage.broker)}: " if say.has_many_brokers else ""
            yield f"{where}These files are not Kafka's: {say.listing(found, 2)}."


def describe_volumes(say: phrases.Phrases, explanation: Explanation) -> Iterator[str]:
    """Describes each nearly full volume. Other data on it is mentioned if that is a tenth or more."""
    for space, elsewhere in nearly_full(explanation):
        where = say.listing([say.name_log_dir(path) for path in space.log_dirs])
        free = phrases.size(space.free_bytes)
        text = f"The volume of {where} is {space.used_share:.0%} full, with {free} free."
        if 10 * elsewhere >= space.used_bytes:
            text += (
                f" {phrases.size(elsewhere)} of the used space is not counted here. It is in other files,"
                " or in deleted files that are still open (`lsof +L1` lists those)."
            )
        yield text
