"""What to do for a group that has lost data, is about to, or has not started."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from logparse.advice import actions, guards
from logparse.cluster.model import Cluster, cluster_of
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import Position
from logparse.features.predict.forecast import RemoteDeletion
from logparse.rules.overdue import find_overdue
from logparse.rules.retention import BY_SIZE, BY_TIME, schedule
from logparse.system_topics.metadata import BROKER, TOPIC
from logparse.units import DAY

Goal = Literal["resume", "start", "keep-longer", "keep-more"]


@dataclass(frozen=True)
class GroupAdvice:
    """One action for one group."""

    goal: Goal
    group: str
    action: actions.ResetToEarliest | actions.AlterTopic


def advise(groups: Groups, clusters: list[Cluster], now_ms: int) -> list[GroupAdvice]:
    first_at_risk: dict[str, Position] = {}
    for position in groups.positions:
        if (position.deadline_ms or 0) < now_ms + DAY and position.state == "at-risk":
            first_at_risk.setdefault(position.topic, position)
    more_time = (_more_time(position, clusters, now_ms) for position in first_at_risk.values())
    return [*_resets(groups), *filter(None, more_time)]


def _topics_read(groups: Groups) -> defaultdict[str, set[str]]:
    """By group: the topics in which it has a commit, or else the only one that was asked about."""
    topics = defaultdict[str, set[str]](set)
    for position in groups.positions:
        topics[position.group].add(position.topic)
    asked = {position.topic for position in groups.uncommitted}
    for position in groups.uncommitted if len(asked) == 1 else ():
        topics[position.group].add(position.topic)
    return topics


def _resets(groups: Groups) -> Iterator[GroupAdvice]:
    partitions: defaultdict[tuple[Goal, str, str], dict[int, int | None]] = defaultdict(dict)
    read = _topics_read(groups)
    for position in (*groups.positions, *groups.uncommitted):
        if position.group_type == "share":  # it goes on from the log start offset by itself
            continue
        is_new = position.committed_offset is None and position.group not in groups.invisible
        if position.status == "lost" or (is_new and position.topic in read[position.group]):
            goal: Goal = "resume" if position.status == "lost" else "start"
            partitions[goal, position.group, position.topic][position.partition] = position.committed_offset
    for (goal, group, topic), commits in partitions.items():
        unmoved = guards.SameCommits(group, topic, tuple(sorted(commits.items())))
        reset = actions.ResetToEarliest(group, topic, tuple(sorted(commits)), guards=(unmoved,))
        yield GroupAdvice(goal, group, reset)


def _more_time(position: Position, clusters: list[Cluster], now_ms: int) -> GroupAdvice | None:
    replica, deletion = position.replica, position.first_loss
    if not replica:
        return None
    cluster = cluster_of(clusters, replica)
    if position.estimated_loss_at_ms or (deletion and deletion.reason == BY_SIZE):
        if (limit_bytes := _highest_limit(cluster, position.topic, BY_SIZE, now_ms)) is None:
            return None
        held_bytes = deletion.log_size_bytes if isinstance(deletion, RemoteDeletion) else replica.size_bytes
        larger = actions.AlterTopic(position.topic, BY_SIZE, 2 * max(limit_bytes, held_bytes))
        return GroupAdvice("keep-more", position.group, larger)
    if not deletion or deletion.reason != BY_TIME:
        return None
    if (limit_ms := _highest_limit(cluster, position.topic, BY_TIME, now_ms)) is None:
        return None
    if isinstance(deletion, RemoteDeletion):
        age_ms = now_ms - deletion.max_timestamp_ms
    else:
        age_ms = now_ms - deletion.segment.largest_timestamp_ms
    whole_days = (max(limit_ms, age_ms) + DAY - 1) // DAY
    longer = actions.AlterTopic(position.topic, BY_TIME, (whole_days + 1) * DAY)
    return GroupAdvice("keep-longer", position.group, longer)


def _highest_limit(cluster: Cluster, topic: str, key: str, now_ms: int) -> int | None:
    """An override replaces every broker's own limit, so a "higher" one must be above them all.

    None if one of them is unlimited, or if the real one may be higher than the one that we know.
    """
    limits = []
    held = (replica for (name, _), copies in cluster.copies.items() if name == topic for replica in copies)
    for broker, partition in held:
        config = partition.config
        if config.is_supposed or config[key].settled_by or key in config.disputed:
            return None
        if find_overdue(broker, partition, schedule(partition, now_ms), now_ms):
            return None
        limits.append(config.number(key))
    if cluster.metadata and key not in cluster.metadata.configs.get((TOPIC, topic), {}):
        for (kind, _), values in cluster.metadata.configs.items():
            if kind == BROKER and f"log.{key}" in values:
                try:
                    limits.append(int(values[f"log.{key}"]))
                except ValueError:
                    return None
    return max(limits) if limits and min(limits) >= 0 else None
