"""Every answer about one inspection, each computed once and only when it is asked for.

The command line and the public library both go through this class. Features are imported where they are
first needed, because start-up is most of a small run.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, TypeVar

from logparse.broker.model import Inspection
from logparse.broker.remote_segments import only_remote_error
from logparse.errors import InputError
from logparse.findings.codes import UPLOAD_CODES
from logparse.findings.model import Finding

if TYPE_CHECKING:
    from logparse.cluster.model import Cluster
    from logparse.features.capacity.model import Capacity
    from logparse.features.compaction.simulate import Removals
    from logparse.features.explain.advice import DiskAdvice
    from logparse.features.explain.causes import Diagnosis
    from logparse.features.explain.explanation import Explanation
    from logparse.features.groups.advice import GroupAdvice
    from logparse.features.groups.consumers import Groups
    from logparse.features.history.model import Event, History
    from logparse.features.plan.goals import PlanOptions
    from logparse.features.plan.planner import Plans
    from logparse.features.predict.estimates import Estimates
    from logparse.features.predict.forecast import Forecast
    from logparse.features.replicas.model import Replicas
    from logparse.features.safety.records import RecordAdvisor
    from logparse.features.story.model import Account, Search
    from logparse.features.story.places import Place
    from logparse.features.story.telling import Teller
    from logparse.features.summary.concerns import Summary
    from logparse.features.timeline.layout import Lane
    from logparse.features.top.model import Top, TopOptions
    from logparse.features.verify.verification import Verification
    from logparse.features.whatif.difference import Difference
    from logparse.logdir.deep import Progress
    from logparse.rules.cleaner import Cleaning
    from logparse.rules.tiering import Uploads
    from logparse.segment.record_filter import RecordFilter
    from logparse.system_topics.commits import Commit


class _HasFindings(Protocol):
    @property
    def findings(self) -> list[Finding]: ...


_Answer = TypeVar("_Answer", bound=_HasFindings)


class SavedOffsets:
    """The files given to --offsets. Each is read at most once, because it may be a pipe."""

    def __init__(self, paths: Sequence[str] = ()) -> None:
        self._paths = paths

    @cached_property
    def commits(self) -> list[Commit]:
        from logparse.config.offsets_file import read_offsets_file
        from logparse.system_topics.commits import Commit

        rows = (row for path in self._paths for row in read_offsets_file(path))
        return [Commit(row.group, row.topic, row.partition, row.offset) for row in rows]


class Answers:
    def __init__(
        self,
        inspection: Inspection,
        offsets: SavedOffsets | None = None,
        *,
        group_names: Sequence[str] = (),
        disk_bytes: int | None = None,
        needs_broker: bool = True,
    ) -> None:
        """`disk_bytes` is the size of each log dir's volume. By default the file system is asked."""
        if needs_broker and inspection.remote_partitions and not inspection.brokers:
            raise only_remote_error(inspection.remote_partitions[0].path)
        self.inspection = inspection
        self._offsets = offsets or SavedOffsets()
        self._group_names = group_names
        self._disk_bytes = disk_bytes

    def _attributed(self, answer: _Answer) -> _Answer:
        """Gives each finding of an answer its broker."""
        answer.findings[:] = self.inspection.attribute(answer.findings)
        return answer

    def _about(self, inspection: Inspection) -> Answers:
        return Answers(inspection, self._offsets, group_names=self._group_names, disk_bytes=self._disk_bytes)

    @cached_property
    def clusters(self) -> list[Cluster]:
        from logparse.cluster.model import find_clusters

        return find_clusters(self.inspection)

    def by_cluster(self) -> Iterator[tuple[Cluster, Answers]]:
        for cluster in self.clusters:
            yield cluster, self._about(replace(self.inspection, brokers=tuple(cluster.brokers)))

    @cached_property
    def forecast(self) -> Forecast:
        from logparse.features.predict.forecast import predict

        forecast = predict(self.inspection)
        if not self._has_tiered_topics:
            return self._attributed(forecast)
        from logparse.features.predict.remote import add_remote

        return self._attributed(add_remote(forecast, self.clusters, self.inspection.now_ms))

    @cached_property
    def _has_tiered_topics(self) -> bool:
        return any(partition.config.may_have_remote_data for partition in self.inspection.partitions)

    @cached_property
    def estimates(self) -> Estimates:
        from logparse.features.predict.estimates import estimate

        return estimate(self.inspection, self.forecast, self._disk_bytes)

    @cached_property
    def next_rolls(self) -> dict[str, int]:
        from logparse.features.predict.estimates import next_rolls

        return next_rolls(self.estimates.partitions, self.inspection.now_ms)

    @cached_property
    def capacity(self) -> Capacity:
        from logparse.features.capacity.sizing import estimate_capacity

        return estimate_capacity(self.inspection, self._disk_bytes)

    @cached_property
    def cleanings(self) -> list[Cleaning]:
        from logparse.features.compaction.cleanings import cleanings

        return cleanings(self.clusters, self.inspection.now_ms)

    def removals(self, findings: list[Finding], key: bytes | None = None) -> Removals:
        """What each cleaning removes. This reads every record, and appends any damage to `findings`."""
        from logparse.features.compaction.simulate import simulate

        return {
            cleaning.partition.path: simulate(
                cleaning, self.inspection.now_ms, findings, () if key is None else {key}
            )
            for cleaning in self.cleanings
        }

    @cached_property
    def _teller(self) -> Teller:
        from logparse.features.story.fates import Fates
        from logparse.features.story.telling import Teller

        fates = Fates(self.inspection, self.cleanings)
        return Teller(self.clusters, fates, lambda: self.groups, lambda: self.history)

    def key_copies(
        self, wanted: RecordFilter, removals: Removals, damage: list[Finding], jobs: int | None
    ) -> Search:
        """`removals` must be those for this key, and `damage` what they came across."""
        from logparse.features.story.model import Search
        from logparse.features.story.search import search_files

        for path, removal in removals.items():
            self._teller.fates.know(path, [wanted.key], removal.versions, damage)
        found, coverage, findings = search_files(self.inspection, self.clusters, wanted, None, jobs)
        return Search(wanted, self._teller.tell(found, with_groups=False), coverage, findings)

    def account(self, wanted: RecordFilter, schemas: str | None, jobs: int | None) -> Account:
        from logparse.features.story.deleted import find_deleted
        from logparse.features.story.erasure import advise_erasure
        from logparse.features.story.model import Account
        from logparse.features.story.search import search_files

        found, coverage, findings = search_files(self.inspection, self.clusters, wanted, schemas, jobs)
        stories = self._teller.tell(found)
        erasures = advise_erasure(
            [copy for story in stories for copy in story.copies],
            self.clusters,
            self._record_advisor,
            lambda: {stray.partition.path: stray.removal for stray in self.explanation.strays},
            self.inspection.now_ms,
        )
        deleted = find_deleted(self.history, self.clusters, wanted.since_ms)
        return self._attributed(
            Account(wanted, stories, coverage, findings, deleted, self.groups.unseen_groups, erasures)
        )

    def places(self, offset: int | None, timestamp_ms: int | None) -> list[Place]:
        from logparse.features.story.places import find_places

        return find_places(self.inspection, self._teller, offset, timestamp_ms)

    @cached_property
    def groups(self) -> Groups:
        from logparse.features.groups.consumers import find_groups

        return self._attributed(
            find_groups(self.inspection, self.clusters, self._offsets.commits, self._group_names)
        )

    @cached_property
    def group_advice(self) -> list[GroupAdvice]:
        from logparse.features.groups.advice import advise

        return advise(self.groups, self.clusters, self.inspection.now_ms)

    @cached_property
    def _uploads(self) -> dict[str, Uploads]:
        if not self._has_tiered_topics:
            return {}
        from logparse.features.predict.remote import uploads_by_path

        return uploads_by_path(self.clusters, self.inspection.now_ms)

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        from logparse.features.explain.causes import diagnose

        cleanings = {cleaning.partition.path: cleaning for cleaning in self.cleanings}
        now_ms, uploads = self.inspection.now_ms, self._uploads
        return [
            diagnose(broker, partition, cleanings.get(partition.path), now_ms, uploads.get(partition.path))
            for broker, partition in self.inspection.iter_partitions()
            if partition.is_retained
        ]

    @cached_property
    def explanation(self) -> Explanation:
        from logparse.features.explain.explanation import explain

        explanation = explain(self.inspection, self.clusters, self.diagnoses, self._disk_bytes)
        if self._has_tiered_topics:
            explanation.findings.extend(f for f in self.forecast.findings if f.code in UPLOAD_CODES)
        return self._attributed(explanation)

    @cached_property
    def disk_advice(self) -> list[DiskAdvice]:
        from logparse.features.explain.advice import advise

        return advise(self.explanation, self._record_advisor)

    @cached_property
    def _record_advisor(self) -> RecordAdvisor:
        from logparse.features.safety.records import RecordAdvisor

        return RecordAdvisor(self.clusters, lambda: self.groups, self.inspection.now_ms)

    @cached_property
    def difference(self) -> Difference:
        from logparse.features.whatif.difference import difference

        return difference(self.inspection, self.clusters, self.forecast, self.groups)

    @cached_property
    def lanes(self) -> list[Lane]:
        from logparse.features.timeline.layout import make_lanes

        return make_lanes(self.diagnoses, self.forecast, self.estimates, self.groups, self.inspection.now_ms)

    @cached_property
    def replicas(self) -> Replicas:
        from logparse.features.replicas.comparison import compare_replicas

        return self._attributed(compare_replicas(self.clusters, compare_contents=self.inspection.is_deep))

    @cached_property
    def metadata_events(self) -> list[Event]:
        from logparse.features.history.events import read_logged

        return [event for cluster in self.clusters for event in read_logged(cluster).events]

    @cached_property
    def history(self) -> History:
        from logparse.features.history.events import find_history

        return self._attributed(find_history(self.inspection, self.clusters, self.groups))

    def top(self, options: TopOptions, on_progress: Progress | None = None) -> Top:
        from logparse.features.top.ranking import Context, find_top

        context = Context(self.inspection, self.clusters, lambda: self.groups, self._disk_bytes)
        return self._attributed(find_top(context, options, on_progress))

    def summary(self, inputs: Sequence[str]) -> Summary:
        """`inputs` are the arguments with which its advice runs other commands."""
        from logparse.cluster.disk_use import measure_set_aside
        from logparse.features.summary.concerns import Concerns, Summary, find_unchecked
        from logparse.features.summary.incidents import find_incidents
        from logparse.features.summary.overview import make_overview
        from logparse.features.summary.readers import Readers
        from logparse.features.summary.steps import NextSteps
        from logparse.features.summary.weighing import in_order
        from logparse.features.verify.faults import find_faults

        inspection, groups = self.inspection, self.groups
        overview = make_overview(inspection, self.estimates, self._disk_bytes)
        steps = NextSteps(inspection, inputs, self._disk_bytes)
        concerns = Concerns(overview, steps)
        if concerns.is_short_of_space:  # only then is it worth looking at every file
            usages = self.explanation.brokers
        else:
            usages = [measure_set_aside(broker) for broker in inspection.brokers]
        findings = [
            *find_incidents(
                self.clusters, groups, self.forecast, steps, is_short_of_space=concerns.needs_space_now
            ),
            *concerns.of_volumes(),
            *Readers(steps).in_trouble(groups),
            *concerns.of_held_data(self.diagnoses),
            *concerns.of_leftovers(usages),
            *concerns.of_foreign_files(usages),
            *inspection.findings,
            *self.forecast.findings,
            *groups.findings,
            *(self.replicas.findings if len(inspection.brokers) > 1 else ()),
        ]
        ordered = in_order(findings, find_faults(inspection), self.clusters, steps)
        unread = groups.unseen_input + groups.unseen_groups
        return Summary(overview, ordered, groups.unseen, unread, find_unchecked(steps, self.clusters))

    def plans(self, options: PlanOptions) -> Plans:
        from logparse.features.plan.planner import as_stopped, make_plans

        about = self._about(as_stopped(self.inspection)) if options.stopped else self
        return self._attributed(
            make_plans(
                about.inspection,
                about.explanation,
                about.clusters,
                about.groups,
                options,
                self._disk_bytes,
                about.estimates.volumes,
            )
        )

    @cached_property
    def verification(self) -> Verification:
        from logparse.features.replicas.comparison import compare_replicas
        from logparse.features.verify.verification import verify

        if not self.inspection.is_deep:
            raise InputError("verify needs every byte: use inspect(..., deep=True)")
        about_replicas = compare_replicas(self.clusters, compare_contents=False).findings
        if self.inspection.origin.captures:
            from logparse.features.verify.captured import restore_verification

            return restore_verification(self.inspection, about_replicas)
        return verify(self.inspection, about_replicas)
