"""One topic, as a metadata log has followed it up to its deletion or to the present."""

from dataclasses import dataclass, field

from logparse.system_topics.assignments import Assignment
from logparse.system_topics.metadata import TOPIC
from logparse.system_topics.metadata_events import (
    Change,
    ConfigChange,
    PartitionAdded,
    PartitionChange,
    Replay,
    TopicChange,
)
from logparse.system_topics.metadata_past import MetadataPast


@dataclass
class TopicLife:
    created_ms: int | None
    """None if it is older than the log."""
    deleted_ms: int | None = None
    partitions: set[int] = field(default_factory=set)
    replicas: int | None = None
    """Of the partition that has fewest. One that is being moved lists more."""
    settings: dict[str, str] = field(default_factory=dict)
    """Its own, as they last were."""
    changes: list[ConfigChange] = field(default_factory=list)
    """Since it was made, oldest first."""


def find_life(past: MetadataPast, topic: str, topic_id: str) -> TopicLife | None:
    """None if this copy of the log never saw the whole topic."""
    life: TopicLife | None = None
    snapshot = MetadataPast(past.snapshot, 0, None, 0, [], [])
    for part in snapshot, past:
        for change in Replay().changes(part):
            if change == TopicChange(change.at_ms, topic_id, "created"):
                life = TopicLife(change.at_ms if part is past else None)
            elif life and life.deleted_ms is None:
                _follow(life, change, topic, topic_id, is_dated=part is past)
    if life:
        records = (record.fields for record in (*past.snapshot, *past.records))
        own = (fields for fields in records if fields.get("topicId") == topic_id and fields.get("replicas"))
        counts = {fields["partitionId"]: len(fields["replicas"]) for fields in own}
        life.replicas = min(counts.values(), default=None)
    return life


def find_deleted_assignments(past: MetadataPast) -> dict[tuple[str, int], Assignment]:
    """By topic id and partition, the last replicas of the topics that this copy of the log deletes."""
    replay = Replay()
    topics = (change for change in replay.changes(past) if isinstance(change, TopicChange))
    deleted = {change.topic_id for change in topics if change.what == "deleted"}
    return {key: assignment for key, assignment in replay.assignments.items() if key[0] in deleted}


def _follow(life: TopicLife, change: Change, topic: str, topic_id: str, *, is_dated: bool) -> None:
    match change:
        case TopicChange() if change.topic_id == topic_id:
            life.deleted_ms = change.at_ms
        case PartitionAdded() | PartitionChange() if change.topic_id == topic_id:
            life.partitions.add(change.partition)
        case ConfigChange() if (change.resource_type, change.resource) == (TOPIC, topic):
            life.settings.pop(change.key, None)
            if change.new is not None:
                life.settings[change.key] = change.new
            if is_dated and change.at_ms > (life.created_ms or 0):
                life.changes.append(change)
