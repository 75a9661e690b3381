"""Joins every trace of the past into one timeline."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from logparse.broker.model import Inspection
from logparse.cluster.model import Cluster
from logparse.cluster.ranking import rank
from logparse.config.roles import is_repartition
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import PositionsByPartition, by_partition
from logparse.features.history.from_broker_log import join_broker_logs
from logparse.features.history.from_files import commit_skip, latest_deletion
from logparse.features.history.from_metadata import describe_changes
from logparse.features.history.model import Event, History
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.names import METADATA_TOPIC, OFFSETS_TOPIC, PartitionName
from logparse.system_topics.commit_jumps import CommitJumps, read_commit_jumps
from logparse.system_topics.metadata_events import Replay
from logparse.system_topics.metadata_past import MetadataPast, read_metadata_past
from logparse.units import counted


class Logged(NamedTuple):
    """The events of the metadata log alone, which are quick to read."""

    events: list[Event]
    since_ms: int | None
    findings: list[Finding]


def find_history(inspection: Inspection, clusters: list[Cluster], groups: Groups) -> History:
    events: list[Event] = []
    findings: list[Finding] = []
    metadata_since: list[int | None] = []
    commits_since: list[int | None] = []
    readers = by_partition(groups.positions)
    for cluster in clusters:
        logged = read_logged(cluster)
        metadata_since.append(logged.since_ms)
        findings += logged.findings
        logs = (
            best.partition for (topic, _), best in cluster.best_replicas.items() if topic == OFFSETS_TOPIC
        )
        commits = [read_commit_jumps(log.evidence) for log in logs]
        findings += (finding for jumps in commits for finding in jumps.findings)
        commits_since += (jumps.since_ms for jumps in commits)
        from_files = _file_events(cluster, logged.events, readers, commits)
        events += join_broker_logs(cluster, [*logged.events, *from_files], logged.since_ms)
    asked = (event for event in events if _is_asked_for(inspection, event))
    return History(
        events=sorted(asked, key=lambda event: event.at_ms),
        metadata_since_ms=max(filter(None, metadata_since), default=None),
        commits_since_ms=min(filter(None, commits_since), default=None),
        findings=[*findings, *(f for f in groups.findings if f.code == Code.PARTIAL_COVERAGE)],
    )


def _is_asked_for(inspection: Inspection, event: Event) -> bool:
    """What happened to a broker bears on every topic."""
    if event.topic is None:
        return True
    if event.partition is not None:
        return inspection.selects(PartitionName(event.topic, event.partition, "live"))
    return inspection.selects_topic(event.topic)


def _longest_past(cluster: Cluster, findings: list[Finding]) -> MetadataPast | None:
    """The newest copy of the log, after whatever older records another copy has kept."""
    logs = [
        p
        for broker in cluster.brokers
        for p in broker.partitions
        if p.topic == METADATA_TOPIC and p.live_segments
    ]
    if not logs:
        return None
    newest = rank(logs)[0]
    past = read_metadata_past(newest.evidence)
    findings += past.findings
    adjoining = (log for log in logs if log.log_start_offset < past.first_offset <= log.log_end_offset)
    if oldest := min(adjoining, key=lambda log: log.log_start_offset, default=None):
        earlier = read_metadata_past(oldest.evidence)
        findings += earlier.findings
        before = [record for record in earlier.records if record.offset < past.first_offset]
        return earlier._replace(records=before + past.records)
    return past


def read_logged(cluster: Cluster) -> Logged:
    findings: list[Finding] = []
    if not (past := _longest_past(cluster, findings)):
        message = "No metadata log was read, so changes of settings, topics and leaders are not shown."
        return Logged([], None, [Finding(Code.NO_METADATA_LOG, "warning", message)])
    replay = Replay()
    changes = list(replay.changes(past))
    if replay.undecodable:
        message = f"{counted(replay.undecodable, 'record')} of the metadata log could not be decoded."
        findings.append(Finding(Code.BAD_INTERNAL_RECORD, "warning", message))
    # A -delete folder may still name a topic that the log knows only by its id.
    folders = (partition for broker in cluster.brokers for partition in broker.partitions)
    names = {folder.topic_id: folder.topic for folder in folders if folder.topic_id} | replay.topic_names
    return Logged(list(describe_changes(changes, names)), past.first_timestamp_ms, findings)


def setting_changes(logged: list[Event]) -> defaultdict[str | None, list[Event]]:
    """By topic, since it was last created. Those of brokers are under None."""
    settings: defaultdict[str | None, list[Event]] = defaultdict(list)
    for event in logged:
        if event.kind == "config":
            settings[event.topic].append(event)
        elif event.kind == "topic-created":
            settings.pop(event.topic, None)
    return settings


def _file_events(
    cluster: Cluster, logged: list[Event], readers: PositionsByPartition, commits: list[CommitJumps]
) -> Iterator[Event]:
    settings = setting_changes(logged)
    deletions = {}
    for (topic, number), best in cluster.best_replicas.items():
        config = best.partition.config
        inherits = all(config[key].source != "topic-override" for key in ("retention.ms", "retention.bytes"))
        changes = [*settings[topic], *(settings[None] if inherits else ())]
        own = readers[best.partition.cluster_id, topic, number]
        is_routine = topic.startswith("__") or (is_repartition(topic) and not any(p.lost for p in own))
        if not is_routine and (
            deletion := latest_deletion(best, cluster.copies[topic, number], own, changes)
        ):
            deletions[topic, number] = deletion
            yield deletion
    for jump in (jump for jumps in commits for jump in jumps.jumps):
        if skip := commit_skip(jump, deletions.get((jump.topic, jump.partition))):
            yield skip
