"""Puts together all that the PATHs and the options tell. It asks no cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from logparse.broker.model import Inspection, partition_name
from logparse.cluster.model import Cluster, find_clusters
from logparse.config.keys import TOPIC_KEYS
from logparse.config.overrides import parse_override
from logparse.errors import InputError
from logparse.features.export.caveats import is_input_cut_short
from logparse.features.export.model import Selection
from logparse.features.groups.consumers import Groups, find_groups
from logparse.features.history.events import find_history
from logparse.features.restore.past import Lifetime, Past, before_skips, find_past, last_commits
from logparse.features.restore.planning import Surveyed
from logparse.features.restore.settings import Settings
from logparse.features.restore.sources import Source, SourceLog, Stage, choose_source
from logparse.features.restore.survey import Survey
from logparse.features.restore.target import Target
from logparse.findings.model import Finding
from logparse.records.model import Gap
from logparse.rules.retention import BY_TIME
from logparse.segment.batch import NO_END
from logparse.system_topics.commits import Commit
from logparse.units import listing


class Inputs:
    def __init__(
        self,
        inspection: Inspection,
        selection: Selection,
        sources: list[Source],
        findings: list[Finding],
        *,
        topic_id: str | None = None,
        partitions: Sequence[int] = (),
        overrides: Sequence[str] = (),
        listed: Sequence[Commit] = (),
    ) -> None:
        """The last four are from --topic-id, --partition, --set and --offsets."""
        self._inspection, self._selection, self._sources = inspection, selection, sources
        self._topic_id, self._partitions, self._listed = topic_id, partitions, listed
        self._overrides = list(map(parse_override, overrides))
        self._clusters = find_clusters(inspection)
        self.findings, self.wall_ms = findings, inspection.clock.wall_ms
        self.is_whole = not is_input_cut_short(inspection)

    def choose(self, target: Target) -> Source:
        return choose_source(self._sources, target, self._topic_id, self._selection.include_deleted)

    def chosen_settings(self, into: str) -> dict[str, str]:
        names = into, self._sources[0].topic
        return {
            each.key: each.value
            for each in self._overrides
            if each.key in TOPIC_KEYS and not each.is_broker_level
            if any(fnmatchcase(name, each.topic or "*") for name in names)
        }

    def _cluster_of(self, source: Source) -> Cluster | None:
        """Rescued folders name no cluster. The topic's id, or else its name, links them to a log dir."""
        fitting = (
            each
            for each in self._clusters
            if None in (each.id, source.cluster_id) or each.id == source.cluster_id
        )
        return max(fitting, key=lambda cluster: cluster.id is not None, default=None)

    def past_of(self, source: Source) -> Past:
        return find_past(self._inspection, self._cluster_of(source), source)

    def survey(
        self, source: Source, past: Past, target: Target, settings: Settings, stage: Stage
    ) -> Surveyed:
        cluster = self._cluster_of(source)
        numbers = {log.partition for log in source.logs}
        lifetime = self._lifetime(source, past, target)
        groups = find_groups(self._inspection, [cluster]) if cluster else None
        every = last_commits(cluster, lifetime, self._listed, self.findings)
        commits = [commit for commit in every if commit.partition in numbers]
        remarks = [*self._about_other_records(source), *self._about_unseen_groups(cluster, groups)]
        if cluster and groups and commits and source.is_current and not lifetime.has_successor:
            events = find_history(self._inspection, [cluster], groups).events
            commits, skips = before_skips(commits, events, lifetime.until_ms)
            remarks += skips
        retention_ms = int(settings.known(BY_TIME) or -1)
        expired_before_ms = self.wall_ms - retention_ms if retention_ms >= 0 else None
        advance = stage("Reading", sum(log.size_bytes for log in source.logs))
        surveys = []
        for log in source.logs:
            own = [commit for commit in commits if commit.partition == log.partition]
            judged = log if source.is_current else _held_against(log, own)
            surveys.append(survey := Survey(judged, [commit.offset for commit in own], expired_before_ms))
            for found in log.read(survey.key_failures):
                if isinstance(found, Gap):
                    survey.unreadable.append(found)
                else:
                    survey.add(found)
                    advance(log.size_bytes * len(found) // log.records)
        if not any(survey.records for survey in surveys):
            hint = " Some lie below the log start: add --include-deleted." if source.has_older_records else ""
            raise InputError(f"the PATHs hold no records of {source.topic} to restore.{hint}")
        return Surveyed(source, past, commits, surveys, self._partitions, remarks)

    def _lifetime(self, source: Source, past: Past, target: Target) -> Lifetime:
        cluster = self._cluster_of(source)
        partitions = (p for broker in (cluster.brokers if cluster else ()) for p in broker.partitions)
        ids = {p.topic_id for p in partitions if p.topic == source.topic and p.state == "live"}
        if cluster and cluster.metadata and source.topic in cluster.metadata.topic_ids:
            ids.add(cluster.metadata.topic_ids[source.topic])
        has_successor = (
            bool(ids - {source.topic_id, None}) if source.topic_id else bool(ids) and not source.is_current
        )
        is_reused = target.name == source.topic and cluster and cluster.id in (None, target.cluster_id)
        return Lifetime(
            source, past, has_successor, target.notes.began_ms if target.notes and is_reused else NO_END
        )

    def _about_other_records(self, source: Source) -> Iterator[str]:
        if source.has_older_records:
            yield "Records below the log start are left out. To restore them too, add --include-deleted."
        rivals = (each for each in self._sources if each.incarnation != source.incarnation)
        if others := [each.incarnation for each in rivals if any(log.records for log in each.logs)]:
            yield f"Another topic had this name too. To restore that one, give --topic-id {listing(others)}."

    def _about_unseen_groups(self, cluster: Cluster | None, groups: Groups | None) -> Iterator[str]:
        if cluster and groups and (groups.coverage.seen or cluster.metadata):
            yield from groups.unseen_groups
        elif not self._listed:
            yield "The PATHs show no commits, so no group is moved. Add the log dirs, or give --offsets."
        if groups and (shared := sorted({p.group for p in groups.positions if p.source == "share-state"})):
            yield f"Share groups are not moved: {listing(shared)}."


def _held_against(log: SourceLog, commits: Sequence[Commit]) -> SourceLog:
    """No checkpoint tells where a deleted topic ended, but a group may have read beyond what is left."""
    furthest = max(commits, key=lambda commit: commit.offset, default=None)
    if not furthest or furthest.offset <= log.longest_copy_end:
        return log
    doubt = (
        f"The copies of {partition_name(furthest.topic, log.partition)} end at offset {log.longest_copy_end},"
        f" but group {furthest.group} had read up to {furthest.offset}."
    )
    return replace(log, doubts=(*log.doubts, doubt), is_complete=False)
