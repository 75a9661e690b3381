"""How the topics' own settings have changed, as far as any copy of the metadata log still tells."""

from collections import defaultdict
from collections.abc import Iterable

from logparse.system_topics.metadata import TOPIC
from logparse.system_topics.metadata_events import ConfigChange, Replay, TopicChange
from logparse.system_topics.metadata_past import MetadataPast


def changes_by_setting(pasts: Iterable[MetadataPast]) -> dict[tuple[str, str], list[ConfigChange]]:
    """By topic and key, since the topic was last made. Oldest first."""
    found = defaultdict[tuple[str, str], set[ConfigChange]](set)
    created_ms: dict[str, int] = {}
    for past in pasts:
        replay = Replay()
        for change in replay.changes(past):
            match change:
                case TopicChange(at_ms, topic_id, "created"):
                    topic = replay.topic_names[topic_id]
                    created_ms[topic] = max(created_ms.get(topic, -1), at_ms)
                case ConfigChange(_, kind, topic, key) if kind == TOPIC:
                    found[topic, key].add(change)
    return {setting: _since(created_ms.get(setting[0], -1), changes) for setting, changes in found.items()}


def _since(created_ms: int, changes: set[ConfigChange]) -> list[ConfigChange]:
    """One copy may know the value before a change, where another does not."""
    known_at = {change.at_ms for change in changes if change.is_old_known}
    best = (change for change in changes if change.is_old_known or change.at_ms not in known_at)
    return sorted((change for change in best if change.at_ms > created_ms), key=lambda change: change.at_ms)
