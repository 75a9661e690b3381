"""The half of `segments explain` that says what uses the disk."""

from collections.abc import Iterator

from logparse.cluster.disk_use import CLASSES, Usage
from logparse.features.explain.explanation import Explanation
from logparse.features.explain.listings import find_clutter, nearly_full
from logparse.output import phrases
from logparse.output.blocks import Blocks, Column, Table, figures, names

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


def draw_table(say: phrases.Phrases, usage: Usage) -> Blocks:
    """One table, with the classes of usage on the left and the largest topics on the right."""
    total = usage.total
    kinds = sorted(
        (kind for kind in CLASSES if total.allocated[kind]), key=lambda kind: -total.allocated[kind]
    )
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
    for usage in explanation.brokers:
        if usage.total.allocated["delete-dirs"]:
            delay = phrases.setting_value(usage.broker.config, "file.delete.delay.ms")
            event = "a topic is deleted or moved" if usage.broker.is_running else "it starts"
            who = phrases.broker_name(usage.broker) if say.has_many_brokers else "The broker"
            yield f"{who} removes -delete folders {delay} after {event}."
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
