"""What the topic was like before the accident, and where its groups stood."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from logparse.broker.model import Inspection
from logparse.cluster.model import Cluster
from logparse.features.history.model import Event
from logparse.features.restore.sources import Source
from logparse.features.safety.lasting import PASSING_MS, most_lenient
from logparse.findings.model import Finding
from logparse.logdir.names import METADATA_TOPIC, OFFSETS_TOPIC
from logparse.rules.retention import BY_SIZE, BY_TIME
from logparse.system_topics.commits import RESTORE_GROUP_PREFIX, Commit, PastCommit, past_commits
from logparse.system_topics.metadata_events import ConfigChange
from logparse.system_topics.metadata_past import read_metadata_past
from logparse.system_topics.topic_life import TopicLife, find_life
from logparse.units import MINUTE

LIMITS = BY_TIME, BY_SIZE
_CLOCK_SLACK_MS = MINUTE
"""The controller dates a deletion, and another machine the commits."""


@dataclass(frozen=True)
class Past:
    partitions: int | None = None
    replicas: int | None = None
    settings: Mapping[str, str | None] = field(default_factory=dict)
    """Its own. None stands for a limit that it took from the broker, before it got a lower one."""
    are_settings_known: bool = False
    lowered: Mapping[str, str | None] = field(default_factory=dict)
    """The limits that it last had, where `settings` has the higher ones from before."""
    created_ms: int | None = None
    deleted_ms: int | None = None


def find_past(inspection: Inspection, cluster: Cluster | None, source: Source) -> Past:
    """From the metadata log, or else from --topic-config."""
    if cluster and (life := _life_of(cluster, source)):
        return _from_life(life, cluster, inspection.now_ms)
    listed = inspection.origin.topic_file
    if not listed:
        return Past()
    assigned = {number: each for (topic, number), each in listed.assignments.items() if topic == source.topic}
    return Past(
        partitions=max(assigned) + 1 if assigned else None,
        replicas=min((len(each.replicas) for each in assigned.values()), default=None),
        settings=listed.own.get(source.topic, {}),
        are_settings_known=source.topic in listed.own,
    )


def _life_of(cluster: Cluster, source: Source) -> TopicLife | None:
    """From the copy of the metadata log that follows it furthest."""
    logs = (p for broker in cluster.brokers for p in broker.partitions if p.topic == METADATA_TOPIC)
    newest_first = sorted(logs, key=lambda log: log.log_end_offset, reverse=True)
    lives = (
        find_life(read_metadata_past(log.evidence), source.topic, source.topic_id or "")
        for log in newest_first
    )
    return next(filter(None, lives), None)


def _from_life(life: TopicLife, cluster: Cluster, now_ms: int) -> Past:
    since_ms = (life.deleted_ms or now_ms) - PASSING_MS
    settings: dict[str, str | None] = dict(life.settings)
    lowered = {}
    for key in LIMITS:
        last = life.settings.get(key)
        earlier = [change.old for change in life.changes if _is_recent(change, key, since_ms)]
        if (lasting := most_lenient([last, *earlier], cluster.brokers[0].config.actual[key].value)) != last:
            settings[key], lowered[key] = lasting, last
    return Past(
        len(life.partitions), life.replicas, settings, True, lowered, life.created_ms, life.deleted_ms
    )


def _is_recent(change: ConfigChange, key: str, since_ms: int) -> bool:
    return change.key == key and change.at_ms > since_ms and change.is_old_known


class Lifetime(NamedTuple):
    """What tells the commits in the source from those in another topic of its name."""

    source: Source
    past: Past
    has_successor: bool
    """Whether the log dirs show a later topic of its name."""
    until_ms: int
    """When a restore began to reuse the name. A later commit is about restored records."""

    def owns(self, found: PastCommit) -> bool:
        (commit, removed_at_ms), past = found, self.past
        at_ms = commit.committed_at_ms or 0
        if at_ms < (past.created_ms or 0) - _CLOCK_SLACK_MS:
            return False
        if commit.topic_id and self.source.topic_id and commit.topic_id != self.source.topic_id:
            return False
        if removed_at_ms is None:
            is_named = bool(commit.topic_id and self.source.topic_id)
            return is_named or not self.has_successor or at_ms < (past.deleted_ms or 0)
        if past.deleted_ms:  # an earlier tombstone means that the commit expired, or its group was deleted
            return (
                removed_at_ms > past.deleted_ms - _CLOCK_SLACK_MS
                and at_ms < past.deleted_ms + _CLOCK_SLACK_MS
            )
        return not self.source.is_current or self.has_successor

    def distance_ms(self, found: PastCommit) -> float:
        """Of several commits that may be the source's, the one whose tombstone fits its deletion best."""
        if found.removed_at_ms is None:
            return float("inf")
        return (
            abs(found.removed_at_ms - self.past.deleted_ms) if self.past.deleted_ms else -found.removed_at_ms
        )


def last_commits(
    cluster: Cluster | None, lifetime: Lifetime, listed: Sequence[Commit], findings: list[Finding]
) -> list[Commit]:
    """`listed` are those from --offsets."""
    topic = lifetime.source.topic
    found = filter(lifetime.owns, _iter_past_commits(cluster, lifetime, findings)) if cluster else ()
    best_last = (each.commit for each in sorted(found, key=lifetime.distance_ms, reverse=True))
    commits = {commit[:3]: commit for commit in (*listed, *best_last) if commit.topic == topic}
    return sorted(c for c in commits.values() if not c.group.startswith(RESTORE_GROUP_PREFIX))


def _iter_past_commits(cluster: Cluster, lifetime: Lifetime, findings: list[Finding]) -> Iterator[PastCommit]:
    for (name, _), (_, log) in cluster.best_replicas.items():
        if name == OFFSETS_TOPIC:
            yield from past_commits(
                log.evidence, log.loaded_segments, lifetime.source.topic, findings, lifetime.until_ms
            )


def before_skips(
    commits: list[Commit], events: Sequence[Event], until_ms: int
) -> tuple[list[Commit], list[str]]:
    """A running consumer skips what is deleted under it. If it has read nothing since, it goes back there.

    Otherwise no offset gives it just what it has not read, and a sentence says so.
    """
    starts = {e.partition: e.offsets.stop for e in events if e.kind.endswith("-deleted") and e.offsets}
    by_place, remarks = {(commit.group, commit.partition): commit for commit in commits}, []
    for skip in (e for e in events if e.kind == "commit-skip" and e.cause_at_ms and e.at_ms <= until_ms):
        place = skip.group or "", skip.partition or 0
        if not (commit := by_place.get(place)) or not skip.offsets:
            continue
        if commit.offset == starts.get(skip.partition):
            by_place[place] = commit._replace(offset=skip.offsets.start)
            remarks.append(f"{skip.message} It goes on from before the jump.")
        else:
            remarks.append(f"{skip.message} It has gone on since, so it will not get those.")
    return list(by_place.values()), remarks
