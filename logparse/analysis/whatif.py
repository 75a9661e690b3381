"""What `--set` changes, against the configuration in force."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from logparse.analysis.groups import Coverage, Position, groups
from logparse.analysis.predict import Deletion, Forecast
from logparse.analysis.retention import schedule
from logparse.broker.model import Inspection


class Victim(NamedTuple):
    group: str
    offsets: int
    """Unread ones."""


class Difference(NamedTuple):
    freed: list[Deletion]
    """Due at the next check, and not otherwise."""
    earlier: list[Deletion]
    """Due later, but sooner than otherwise."""
    spared_segments: int
    """They would go later than otherwise, or not at all."""
    spared_bytes: int
    victims: list[Victim]
    """Of `freed`."""
    hurried: list[str]
    """Other groups whose deadline comes closer."""
    coverage: Coverage


def victims_of(positions: Sequence[Position], from_offset: int, to_offset: int) -> Counter[str]:
    """The unread offsets, by group, among those of one partition in a range."""
    unread = Counter({p.group: to_offset - max(from_offset, p.first_unread) for p in positions})
    return +unread  # drops the groups that are past it


def by_partition(positions: Sequence[Position]) -> defaultdict[tuple[str | None, str, int], list[Position]]:
    """By cluster, topic and partition."""
    found = defaultdict(list)
    for position in positions:
        if position.replica:
            found[position.replica.cluster_id, position.topic, position.partition].append(position)
    return found


def difference(inspection: Inspection, forecast: Forecast, offsets_files: Sequence[str]) -> Difference:
    now_ms = inspection.now_ms
    changed = [(p, plan) for p, plan in forecast.schedules if p.config is not p.config.actual]
    before: dict[tuple[str, int], int] = {}
    spared = []
    for partition, plan in changed:
        after = {verdict.segment.base_offset: verdict.due_at_ms for verdict in plan.taken}
        for segment, _, due_at_ms in schedule(
            partition._replace(config=partition.config.actual), now_ms
        ).taken:
            before[partition.path, segment.base_offset] = due_at_ms
            if after.get(segment.base_offset, due_at_ms + 1) > due_at_ms:
                spared.append(segment.size_bytes)

    def is_sooner(deletion: Deletion) -> bool:
        config, key = deletion.partition.config, (deletion.partition.path, deletion.segment.base_offset)
        return config is not config.actual and deletion.due_at_ms < before.get(key, deletion.due_at_ms + 1)

    sooner = list(filter(is_sooner, forecast.deletions))
    freed = [deletion for deletion in sooner if deletion.due_at_ms == now_ms]
    consumers = groups(inspection, offsets_files)
    readers, hurt = by_partition(consumers.positions), Counter[str]()
    for partition, segment, *_ in (deletion for deletion in freed if not deletion.is_local_only):
        own = [
            p
            for p in readers[partition.cluster_id, partition.topic, partition.partition]
            if p.replica is partition
        ]
        hurt += victims_of(own, segment.base_offset, segment.end_offset)
    hurried = {p.group for p in consumers.positions if p.deletion and is_sooner(p.deletion)}
    return Difference(
        freed=freed,
        earlier=sooner[len(freed) :],
        spared_segments=len(spared),
        spared_bytes=sum(spared),
        victims=[Victim(*entry) for entry in hurt.most_common()],
        hurried=sorted(hurried - set(hurt)),
        coverage=consumers.coverage,
    )
