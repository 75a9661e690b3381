"""The capacity estimate, as a part of `segments explain` and of `segments predict --set`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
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
from logparse.output.blocks import GAP, Blocks, Column, Excerpt, Paragraph, Table, Tone, figures, names
from logparse.units import SECOND, YEAR, broker_list, counted, format_duration, listing

_TONES: dict[Fit, Tone] = {"too-large": "bad", "grows": "warning", "tight": "warning"}
_OUTCOMES: dict[Fit, str] = {
    "too-large": "too small",
    "grows": "growing without limit",
    "tight": "only just large enough",
    "unknown": "without a known steady size",
    "fits": "large enough",
}
_NEGLIGIBLE = 0.01
_KEPT_FREE = f"{1 - NEARLY_FULL:.0%}"


def draw_capacity(say: phrases.Phrases, capacity: Capacity) -> Blocks:
    """For `explain`: every topic that is written. A screen with no room for them keeps the volumes."""
    if not capacity.topics:
        return
    yield GAP
    if not any(topic.bytes_per_second for topic in capacity.topics):
        yield _title(say, capacity.topics, capacity.earliest_rate_ms)
        return
    versions = _draw_briefly, _draw_fully
    yield Excerpt(versions, lambda fitting: fitting[-1](say, capacity), len(versions), gives_way=True)
    yield GAP


def _draw_fully(say: phrases.Phrases, capacity: Capacity) -> Blocks:
    yield _title(say, capacity.topics, capacity.earliest_rate_ms)
    yield from _draw_volumes(say, capacity.volumes, with_longest=True)
    busiest = sorted(_for_screen(say, capacity.topics), key=lambda topic: -topic.bytes_per_second)
    yield Excerpt(busiest, lambda first: [_topic_table(say, first)], 6, "topic", gives_way=True)
    notes = [*_notes(say, capacity, capacity.topics)]
    if any(volume.sized_topics and volume.outcome.fit != "fits" for volume in capacity.volumes):
        notes.append("A shorter retention deletes data: see who loses it with `segments predict --set`.")
    if capacity.settled_by:
        notes.append("The sizes rest on assumed settings.")
    yield Paragraph(" ".join(notes), "note")


def _draw_briefly(say: phrases.Phrases, capacity: Capacity) -> Blocks:
    if capacity.volumes:
        yield _title(say, capacity.topics, capacity.earliest_rate_ms)
        yield from _draw_volumes(say, capacity.volumes, with_longest=False)
    yield Paragraph("Add --all to see where each topic levels off, and what that rests on.", "note")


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
        yield from _draw_volumes(say, capacity.volumes, with_longest=False)
        yield Excerpt(_for_screen(say, changed), lambda first: [_topic_table(say, first)], 2, "topic")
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


def _draw_volumes(say: phrases.Phrases, volumes: Sequence[VolumeCapacity], *, with_longest: bool) -> Blocks:
    """A terminal gets the worst volume, and any that allows a shorter retention. The rest are counted."""
    shown = list(volumes if say.show_all else volumes[:1])
    if with_longest and volumes and not say.show_all:
        strictest = min(volumes, key=_room_ms)
        if _describe_longest(strictest) != _describe_longest(volumes[0]):
            shown.append(strictest)
    rest = Counter(volume.outcome.fit for volume in volumes if volume not in shown)
    for volume in shown:
        text = describe_volume(say, volume) + (_describe_longest(volume) if with_longest else "")
        if rest and volume is shown[-1]:
            text += (
                f" Other volumes: {', '.join(f'{count} {_OUTCOMES[fit]}' for fit, count in rest.items())}."
            )
        yield Paragraph(text, _TONES.get(volume.outcome.fit, ""), hangs=True)


def _room_ms(volume: VolumeCapacity) -> float:
    return _strictness(volume.longest_retention_ms) if volume.sized_topics else inf


def _strictness(longest_ms: int | None) -> float:
    """Orders longest retentions, from none at all to any."""
    return inf if longest_ms == ANY_RETENTION else longest_ms or 0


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
    sized, longest_ms = volume.sized_topics, volume.longest_retention_ms
    if not sized or longest_ms == ANY_RETENTION:
        return ""
    topics = listing(sized) if len(sized) <= 2 else f"its {len(sized):,} written topics"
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


def _for_screen(say: phrases.Phrases, topics: Sequence[TopicCapacity]) -> list[TopicCapacity]:
    """A terminal gets a topic once: where it needs most, with the retention that fits every broker."""
    if say.show_all:
        return list(topics)
    by_name: dict[str, list[TopicCapacity]] = {}
    for topic in topics:
        by_name.setdefault(topic.topic, []).append(topic)
    folded = []
    for copies in by_name.values():
        if listed := [copy for copy in copies if copy.bytes_per_second or copy.outcome != copy.today]:
            limits = [copy.longest_retention_ms for copy in copies if copy.is_sized]
            longest_ms = min(limits, key=_strictness, default=None)
            folded.append(replace(listed[0], is_sized=bool(limits), longest_retention_ms=longest_ms))
    return folded


def _topic_table(say: phrases.Phrases, topics: Sequence[TopicCapacity]) -> Table[TopicCapacity]:
    at = "" if say.show_all else "@"

    def row(topic: TopicCapacity) -> list[object]:
        return [
            topic.topic,
            f"{at}{topic.broker_id}" if say.has_many_brokers and topic.broker_id is not None else "",
            phrases.rate(topic.bytes_per_second) if topic.bytes_per_second else "-",
            phrases.size(topic.size_bytes),
            _size_cell(topic.today),
            _size_cell(topic.with_set),
            _longest_cell(topic),
        ]

    broker = Column("BROKER" if say.show_all else "MOST ON", "figure", is_optional=True)
    columns = [names("TOPIC"), broker, *figures("WRITES", "NOW", "STEADY", "WITH --set", "LONGEST")]
    return Table(columns, topics, row, is_attached=True)


def _notes(say: phrases.Phrases, capacity: Capacity, topics: Sequence[TopicCapacity]) -> Iterator[str]:
    if any(topic.is_sized for topic in topics):
        yield f"LONGEST is the retention that leaves {_KEPT_FREE} free, if only that topic changes."
        if any(topic.outcome.steady_bytes is None for topic in topics):
            yield "It allows for a year of writes to each other topic that has no steady size."
    for basis in BASES:
        named = [topic.topic for topic in topics if topic.outcome.basis == basis and topic.bytes_per_second]
        if named and (caveat := _caveat(basis)):
            yield f"{say.listing(list(dict.fromkeys(named)))}: {caveat}"
    idle_bytes = sum(topic.idle_bytes for topic in topics)
    if idle_bytes > (0 if say.show_all else _NEGLIGIBLE * sum(topic.size_bytes for topic in topics)):
        yield f"{phrases.size(idle_bytes)} had no steady writes, so its estimate rests on its size today."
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
