"""What the running cluster has, and the notes that a restore keeps there."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from logparse.errors import ClusterError
from logparse.system_topics.commits import RESTORE_GROUP_PREFIX

TopicState = Literal["absent", "empty", "begun", "finished", "taken"]

_MOST_MOVED_GROUPS = 250
"""By default a broker keeps 4096 characters with a commit."""


class Hold(NamedTuple):
    """A setting that has another value while the records are written."""

    value: str
    lasting: str | None
    """None stands for taking the broker's."""


class Noted(NamedTuple):
    """A commit, with the text that it carries."""

    offset: int
    text: str


@dataclass(frozen=True)
class Notes:
    """What shows that a restore began a topic. They are commits, so Kafka removes them with the topic.

    They do not say how far it got. The records in the topic do, and cannot be out of date.
    """

    topic_id: str | None
    began_ms: int
    first_offsets: Mapping[int, int]
    holds: Mapping[str, Hold] = field(default_factory=dict)
    fingerprint: str | None = None
    """Of the records, once they are all there and compared."""
    moved: tuple[str, ...] = ()
    """A checksum of each group that was moved. It may have read on since."""

    def has_moved(self, group: str) -> bool:
        return _checksum(group) in self.moved

    def with_moved(self, groups: list[str]) -> "Notes":
        return replace(self, moved=(*self.moved, *map(_checksum, groups))[:_MOST_MOVED_GROUPS])

    def as_commits(self, offsets: Mapping[int, int]) -> dict[int, Noted]:
        shared = {name: value for name, value in vars(self).items() if name != "first_offsets"}
        return {
            number: Noted(
                offsets.get(number, first), json.dumps({"first": first} | ({} if number else shared))
            )
            for number, first in self.first_offsets.items()
        }


def _checksum(group: str) -> str:
    return f"{zlib.crc32(group.encode(errors='replace')):08x}"


def notes_group(topic: str) -> str:
    return RESTORE_GROUP_PREFIX + topic


def read_notes(topic: str, topic_id: str | None, commits: Mapping[int, Noted]) -> Notes | None:
    """None also if they are about an earlier topic of this name."""
    if 0 not in commits:
        return None
    try:
        fields = {number: json.loads(commit.text) for number, commit in commits.items()}
        shared = fields[0]
        notes = Notes(
            shared["topic_id"],
            int(shared["began_ms"]),
            {number: int(each["first"]) for number, each in fields.items()},
            {key: Hold(*values) for key, values in shared["holds"].items()},
            shared["fingerprint"],
            tuple(shared["moved"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ClusterError(
            f"group {notes_group(topic)} has commits that no restore wrote. Choose another name with --into"
        ) from None
    return notes if notes.topic_id == topic_id else None


@dataclass(frozen=True)
class TargetTopic:
    id: str | None
    replicas: int
    offsets: list[range]
    """For each partition, from its log start to its high watermark."""
    own: Mapping[str, str]
    in_force: Mapping[str, str]
    notes: Notes | None = None


@dataclass(frozen=True)
class Target:
    name: str
    cluster_id: str | None
    brokers: int
    broker_settings: Sequence[Mapping[str, str]]
    """Of each broker. It is empty if the user may not describe them."""
    topic: TargetTopic | None

    @property
    def notes(self) -> Notes | None:
        return self.topic.notes if self.topic else None

    @property
    def state(self) -> TopicState:
        if not self.topic:
            return "absent"
        if self.notes:
            return "finished" if self.notes.fingerprint else "begun"
        return "taken" if any(self.topic.offsets) else "empty"

    def first_offset(self, partition: int) -> int:
        """The offset that a partition's first restored record gets. A topic that was emptied is not at 0."""
        if self.notes and partition in self.notes.first_offsets:
            return self.notes.first_offsets[partition]
        return self.offsets(partition).stop

    def offsets(self, partition: int) -> range:
        known = self.topic.offsets if self.topic else []
        return known[partition] if partition < len(known) else range(0)


class TargetGroup(NamedTuple):
    members: int = 0
    commits: Mapping[int, int] = {}
    """In the target topic, by partition."""
