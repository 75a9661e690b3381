"""The capacity estimate, as a part of `segments explain` and of `segments predict --set`."""

from collections.abc import Callable, Iterator, Sequence
from typing import assert_never

from logparse.cluster.disk_use import NEARLY_FULL
from logparse.features.capacity.levels import BASES, GROWING, Basis
from logparse.features.capacity.model import (
    ANY_RETENTION,
    Capacity,
    Fit,
    SteadyTopicSize,
    TopicCapacity,
    VolumeCapacity,
    VolumeSize,
)
from logparse.output import phrases
from logparse.output.blocks import GAP, Block, Blocks, Column, Paragraph, Table, Tone, figures, more
from logparse.units import SECOND, YEAR, broker_list, counted, format_duration, listing

_TONES: dict[Fit, Tone] = {"too-large": "bad", "grows": "warning", "tight": "warning"}
_KEPT_FREE = f"{1 - NEARLY_FULL:.0%}"


def draw_capacity(say: phrases.Phrases, capacity: Capacity) -> Blocks:
    """For `explain`: every topic that is written."""
    if not capacity.topics:
        return
    yield GAP
    yield _title(say, capacity.topics, capacity.earliest_rate_ms)
    if not any(topic.bytes_per_second for topic in capacity.topics):
        return
    yield from _draw_volumes(
        say, capacity, 3, lambda volume: describe_volume(say, volume) + _describe_longest(volume)
    )
    yield _topic_table(say, capacity.topics, 6)
    notes = [*_notes(say, capacity, capacity.topics)]
    if any(volume.sized_topics and volume.outcome.fit != "fits" for volume in capacity.volumes):
        notes.append("A shorter retention deletes data: see who loses it with `segments predict --set`.")
    if capacity.settled_by:
        notes.append("The sizes rest on assumed settings.")
    yield Paragraph(" ".join(notes), "note")
    yield GAP


def draw_changed_capacity(say: phrases.Phrases, capacity: Capacity) -> Blocks:
    """For what-if, which shares its screen with the schedule: the topics that --set applies to."""
    changed = [topic for topic in capacity.topics if topic.with_set]
    if not changed:
        return
    # A verdict on a volume rests on all of its topics, and not only on those in the table.
    judged = capacity.topics if capacity.volumes else changed
    yield GAP
    yield _title(say, judged, capacity.earliest_rate_ms)
    if any(topic.bytes_per_second for topic in judged):
        yield from _draw_volumes(say, capacity, 1, lambda volume: describe_volume(say, volume))
        yield _topic_table(say, changed, 2)
        yield Paragraph(" ".join(_notes(say, capacity, judged)), "note")
    yield GAP


def _title(say: phrases.Phrases, topics: Sequence[TopicCapacity], rate_at_ms: int | None) -> Paragraph:
    if any(topic.bytes_per_second for topic in topics):
        rate = f"the rate last seen {say.relative(rate_at_ms)}" if rate_at_ms else "their recent rate"
        return Paragraph(f"Capacity (an estimate, if writes go on at {rate}):", "strong")
    if all(topic.today.basis == "unknown" for topic in topics):
        return Paragraph(
            "No steady size can be estimated: the files do not show when the broker ran.", "note"
        )
    return Paragraph("No steady size can be estimated: no steady writes were seen.", "note")


def _draw_volumes(
    say: phrases.Phrases, capacity: Capacity, most: int, describe: Callable[[VolumeCapacity], str]
) -> Blocks:
    shown = capacity.volumes if say.show_all else capacity.volumes[:most]
    for volume in shown:
        yield Paragraph(describe(volume), _TONES.get(volume.outcome.fit, ""), hangs=True)
    yield more(len(capacity.volumes) - len(shown), "volume")


def describe_volume(say: phrases.Phrases, volume: VolumeCapacity) -> str:
    where = phrases.short_path(volume.log_dirs[0])
    if say.has_many_brokers and volume.broker_ids:
        where += f" on {broker_list(volume.broker_ids)}"
    text = (
        f"The volume of {where} ({phrases.size(volume.size_bytes)}) {_describe_size(volume, volume.today)}."
    )
    if volume.with_set is None:
        return text
    if volume.with_set == volume.today:
        return f"{text} --set does not change that."
    return f"{text} With --set it {_describe_size(volume, volume.with_set)}."


def _describe_longest(volume: VolumeCapacity) -> str:
    """A sentence with its leading space, or nothing."""
    names, longest_ms = volume.sized_topics, volume.longest_retention_ms
    if not names or longest_ms == ANY_RETENTION:
        return ""
    topics = listing(names) if len(names) <= 2 else f"its {len(names):,} written topics"
    if longest_ms is None:
        return f" No retention.ms for {topics} is short enough to leave {_KEPT_FREE} free."
    return (
        f" The longest retention.ms for {topics} that leaves {_KEPT_FREE} free is {_retention(longest_ms)}."
    )


def _describe_size(volume: VolumeCapacity, size: VolumeSize) -> str:
    amount = f"{phrases.size(size.least_bytes)} ({size.least_bytes / max(1, volume.size_bytes):,.0%})"
    match size.fit:
        case "fits":
            return f"levels off at {amount}, which fits"
        case "tight":
            return f"levels off at {amount}, which only just fits"
        case "too-large":
            return f"is too small: it needs {amount if size.is_steady else f'at least {amount}'}"
        case "grows":
            left_ms = int((volume.size_bytes - size.least_bytes) / size.growth_bytes_per_second * SECOND)
            return (
                f"never levels off: it needs {amount}, and a further"
                f" {phrases.rate(size.growth_bytes_per_second)} fills the rest in {_retention(left_ms)}"
            )
        case "unknown":
            return f"has no known steady size; what is known comes to {amount}"
        case _:
            assert_never(size.fit)


def _retention(duration_ms: int) -> str:
    return "over 10y" if duration_ms > 10 * YEAR else format_duration(duration_ms)


def _size_cell(size: SteadyTopicSize | None) -> str:
    if size is None:
        return ""
    if size.steady_bytes is None:
        return "grows" if size.basis in GROWING else "unknown"
    return phrases.size(size.steady_bytes)


def _longest_cell(topic: TopicCapacity) -> str:
    if not topic.is_sized:
        return ""
    if topic.longest_retention_ms is None:
        return "none"
    return "any" if topic.longest_retention_ms == ANY_RETENTION else _retention(topic.longest_retention_ms)


def _topic_table(say: phrases.Phrases, topics: Sequence[TopicCapacity], most: int) -> Block:
    listed = [t for t in topics if say.show_all or t.bytes_per_second or t.outcome != t.today]

    def row(topic: TopicCapacity) -> list[object]:
        return [
            topic.topic,
            topic.broker_id if say.has_many_brokers and topic.broker_id is not None else "",
            phrases.rate(topic.bytes_per_second) if topic.bytes_per_second else "-",
            phrases.size(topic.size_bytes),
            _size_cell(topic.today),
            _size_cell(topic.with_set),
            _longest_cell(topic),
        ]

    titles = "BROKER", "WRITES", "NOW", "STEADY", "WITH --set", "LONGEST"
    return Table([Column("TOPIC"), *figures(*titles)], listed, row, most, is_attached=True)


def _notes(say: phrases.Phrases, capacity: Capacity, topics: Sequence[TopicCapacity]) -> Iterator[str]:
    if any(topic.is_sized for topic in topics):
        yield f"LONGEST is the retention that leaves {_KEPT_FREE} free, if only that topic changes."
        if any(topic.outcome.steady_bytes is None for topic in topics):
            yield "It allows for a year of writes to each other topic that has no steady size."
    for basis in BASES:
        names = [topic.topic for topic in topics if topic.outcome.basis == basis and topic.bytes_per_second]
        if names and (caveat := _caveat(basis)):
            yield f"{say.listing(list(dict.fromkeys(names)))}: {caveat}"
    if idle_bytes := sum(topic.idle_bytes for topic in topics):
        yield f"{phrases.size(idle_bytes)} had no recent writes, so its estimate rests on its size today."
    if capacity.unmeasured_log_dirs:
        if all(log_dir.is_whole for log_dir in say.inspection.log_dirs):
            which = (
                f" on {counted(len(capacity.unmeasured_log_dirs), 'more log dir')}"
                if capacity.volumes
                else ""
            )
            yield f"To see whether it fits{which}, give --disk-size."
        else:
            yield "To see whether it fits, read whole log dirs, without --topic or --partition."
    if say.inspection.is_partly_read:
        yield "A part of the input could not be read, so the sizes may be too small."


def _caveat(basis: Basis) -> str:
    match basis:
        case "unknown":
            return "no steady size is known, because the settings of its tiered storage were not seen."
        case "blocked":
            return "there is no steady size while retention is blocked."
        case "unlimited":
            return "there is no steady size, because nothing limits it."
        case "compacted":
            return "compacted, so the size holds only if no new keys are written."
        case "compacted-and-deleted":
            return "compaction can keep it smaller."
        case "tiered":
            return "the size and the retention are local, and hold only while uploads keep up."
        case "retention" | "idle":
            return ""
        case _:
            assert_never(basis)
