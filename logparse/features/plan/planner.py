"""The least harmful way to get disk space back. Sizes are allocated bytes, as the disk counts them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from operator import itemgetter

from logparse.advice.model import Victim
from logparse.broker.model import Broker, Clock, Inspection
from logparse.cluster.model import Cluster
from logparse.errors import InputError
from logparse.features.explain.causes import Diagnosis, diagnose
from logparse.features.explain.dense_indexes import is_measured_in_place
from logparse.features.explain.explanation import Explanation
from logparse.features.groups.consumers import Coverage, Groups
from logparse.features.plan import lossless
from logparse.features.plan.deletions import CutPlanner
from logparse.features.plan.goals import Ledger, PlanOptions
from logparse.features.plan.moves import find_moves
from logparse.features.plan.offers import Offer, offer_compactions, offer_moves
from logparse.features.plan.steps import Step
from logparse.features.plan.tasks import Task, join_steps
from logparse.features.plan.timing import find_late_steps, next_check_of
from logparse.features.predict.estimates import Volume
from logparse.features.safety.records import RecordAdvisor
from logparse.findings.codes import UPLOAD_CODES, Code
from logparse.findings.model import Finding
from logparse.rules.assumptions import refuted_topics, without_assumed_age_limit
from logparse.rules.timetable import timetables_of
from logparse.units import format_size


@dataclass(frozen=True)
class Plan:
    """The steps for one broker, least harmful first."""

    broker: Broker
    wanted_bytes: int
    """It is 0 for a broker that needs no space, and only shares partitions with one that does."""
    is_reached: bool
    steps: list[Step]
    withheld: list[Step]
    """They would free space, but the disk does not show that they are safe. The largest come first."""

    @property
    def freed_bytes(self) -> int:
        return sum(step.allocated_bytes for step in self.steps)

    @property
    def freed_without_broker_bytes(self) -> int:
        return sum(step.allocated_bytes for step in self.steps if not step.needs_broker)

    @property
    def withheld_bytes(self) -> int:
        return sum(step.allocated_bytes for step in self.withheld)

    @property
    def settled_by(self) -> list[str]:
        return sorted({flag for step in self.steps for flag in step.settled_by})


@dataclass(frozen=True)
class Plans:
    """The plans, and what could be seen of the groups that they may hurt."""

    plans: list[Plan]
    """One for each broker."""
    tasks: list[Task]
    """The steps of all plans, joined by the command that takes them."""
    victims: list[Victim]
    next_check_ms: int | None
    """The retention check that acts on the steps, if they are run before it."""
    options: PlanOptions
    coverage: Coverage
    share_coverage: Coverage
    unseen: list[str]
    """A sentence for each kind of group, or part of the input, that was not seen."""
    findings: list[Finding]
    offers: Sequence[Offer] = ()
    """What to try first, if the plan deletes records or is not enough. The largest comes first."""

    @property
    def is_by_hand(self) -> bool:
        return self.options.stopped

    @property
    def is_reached(self) -> bool:
        return all(plan.is_reached for plan in self.plans)


def make_plans(
    inspection: Inspection,
    explanation: Explanation,
    clusters: list[Cluster],
    consumers: Groups,
    options: PlanOptions,
    disk_bytes: int | None,
    volumes: Sequence[Volume] = (),
) -> Plans:
    ledger = Ledger(inspection, options, disk_bytes)
    advisor = RecordAdvisor(clusters, lambda: consumers, inspection.now_ms)
    steps: list[Step] = []
    offers: list[Offer] = []
    for cluster in clusters:
        planner = _ClusterPlanner(explanation, cluster, advisor, options, inspection.clock)
        planned = planner.plan(ledger)
        steps += planned
        offers += planner.offers(planned, ledger)
    taken = [step for step in steps if not step.is_withheld]
    withheld = sorted((s for s in steps if s.is_withheld), key=lambda step: -step.allocated_bytes)
    doubts = (
        f
        for f in explanation.findings
        if f.code in (Code.OVERDUE, Code.STRAY_MAY_BE_NEEDED, Code.DENSE_INDEXES, *UPLOAD_CODES)
    )
    timetables = timetables_of(inspection.brokers, inspection.clock)
    return Plans(
        next_check_ms=next_check_of(taken, timetables, inspection.now_ms),
        plans=[_plan_of(broker, ledger, taken, withheld) for broker in inspection.brokers],
        tasks=sorted(join_steps(taken), key=lambda task: task.gravity),
        victims=_count_victims(taken, advisor),
        options=options,
        coverage=consumers.coverage,
        share_coverage=consumers.share_coverage,
        unseen=consumers.unseen_groups + consumers.unseen_input,
        findings=[
            *_find_idle_protections(options, clusters),
            *find_late_steps(taken, volumes, timetables, inspection.now_ms),
            *_describe_withheld_moves(withheld),
            *doubts,
            *consumers.findings,
        ],
        offers=sorted(offers, key=lambda offer: -offer.most_bytes),
    )


def _count_victims(steps: Sequence[Step], advisor: RecordAdvisor) -> list[Victim]:
    """Each unread offset counts once, however many replicas and steps lose it."""
    ends = sorted(((step.log_start_offset_after or 0, step.partition) for step in steps), key=itemgetter(0))
    furthest = {(partition.cluster_id, partition.name): (end, partition) for end, partition in ends if end}
    unread = Counter[str]()
    for end, partition in furthest.values():
        victims = advisor.victims(partition, range(advisor.oldest_offset(partition), end))
        unread.update({victim.group: victim.offsets for victim in victims})
    return [Victim(group, offsets) for group, offsets in unread.most_common()]


def _find_idle_protections(options: PlanOptions, clusters: list[Cluster]) -> Iterator[Finding]:
    """A mistyped name leaves the topic that was meant unprotected."""
    topics = {p.topic for cluster in clusters for broker in cluster.brokers for p in broker.partitions}
    topics.update(name for cluster in clusters if cluster.metadata for name in cluster.metadata.topic_ids)
    for glob in options.protect:
        if not any(fnmatchcase(topic, glob) for topic in topics):
            message = f"--protect {glob} matches no topic, so it protects nothing."
            yield Finding(Code.PROTECTS_NOTHING, "warning", message, None)


def _describe_withheld_moves(withheld: Sequence[Step]) -> Iterator[Finding]:
    """A plan that is enough lists nothing that it withholds, but it may delete what could have moved."""
    moves = [step for step in withheld if step.kind == "move"]
    for advice in (step.advice for step in moves[:1] if step.advice):
        size = format_size(sum(step.allocated_bytes for step in moves))
        message = f"A move could free {size}, but by itself it may lose records. {advice.unmet[0].doubt}"
        yield Finding(Code.MOVE_WITHHELD, "warning", message)


def _plan_of(broker: Broker, ledger: Ledger, taken: Sequence[Step], withheld: Sequence[Step]) -> Plan:
    paths = {log_dir.path for log_dir in broker.log_dirs}
    goals = {ledger.goals[path] for path in paths if path in ledger.goals}
    return Plan(
        broker=broker,
        wanted_bytes=sum(goal.wanted_bytes for goal in goals),
        is_reached=all(ledger.missing_bytes(path) <= 0 for path in paths),
        steps=[step for step in taken if step.partition.log_dir in paths],
        withheld=[step for step in withheld if step.partition.log_dir in paths and goals],
    )


def _as_if_kept_for_ever(broker: Broker, diagnosis: Diagnosis, now_ms: int) -> Diagnosis:
    """A default that the files refute must not make data look cheap."""
    partition = without_assumed_age_limit(diagnosis.partition)
    unlimited = diagnose(broker, partition, diagnosis.cleaning, now_ms, diagnosis.uploads)
    return replace(unlimited, overdue=diagnosis.overdue)


class _ClusterPlanner:
    def __init__(
        self,
        explanation: Explanation,
        cluster: Cluster,
        advisor: RecordAdvisor,
        options: PlanOptions,
        clock: Clock,
    ) -> None:
        self._explanation, self._cluster, self._advisor = explanation, cluster, advisor
        self._options, self._clock, self._now_ms = options, clock, clock.now_ms
        brokers = {log_dir.path: broker for broker in cluster.brokers for log_dir in broker.log_dirs}
        self._usages = [usage for usage in explanation.brokers if usage.broker.log_dirs[0].path in brokers]
        refuted = refuted_topics(cluster.brokers, clock.now_ms)
        own = [
            _as_if_kept_for_ever(brokers[diagnosis.partition.log_dir], diagnosis, clock.now_ms)
            if diagnosis.partition.topic in refuted
            else diagnosis
            for diagnosis in sorted(explanation.diagnoses, key=lambda d: -d.partition.size_bytes)
            if diagnosis.partition.log_dir in brokers and not options.protects(diagnosis.partition.topic)
        ]
        self._partitions = [diagnosis.partition for diagnosis in own]
        self._behaviours = {
            d.partition.path: d
            if options.stopped
            else lossless.as_it_behaves(brokers[d.partition.log_dir], d, clock.now_ms)
            for d in own
        }

    def plan(self, ledger: Ledger) -> list[Step]:
        """The steps that are taken, in their order, and those that are withheld."""
        steps = self._take_while_needed(list(self._leftovers()), ledger)
        moves: list[Step] = []
        if not self._options.stopped:
            steps += self._take_while_needed(list(self._due()), ledger)
            steps += self._take_while_needed(list(self._uploaded()), ledger)
            steps += self._take_while_needed(list(self._indexes()), ledger)
            moves += find_moves(self._cluster, list(self._behaviours.values()), ledger, self._options)
        deletions = CutPlanner(self._cluster, self._advisor, self._options, self._clock)
        moved = {step.partition.path for step in moves if not step.is_withheld}
        cuts = deletions.plan(self._behaviours, self._partitions, moved, ledger)
        return [*steps, *moves, *cuts, *deletions.withheld]

    def offers(self, steps: Sequence[Step], ledger: Ledger) -> Iterator[Offer]:
        """For the log dirs in which records are deleted by a command, or space is still missing."""
        if self._options.stopped:
            return
        cut = {step.partition.log_dir for step in steps if step.action and step.log_start_offset_after}
        needy = {
            path
            for path, goal in ledger.goals.items()
            if ledger.missing_bytes(path) > 0 or not cut.isdisjoint(goal.log_dirs)
        }
        moves = [step for step in steps if step.kind == "move" and step.is_withheld]
        yield from offer_moves(self._cluster, [step for step in moves if step.partition.log_dir in needy])
        diagnoses = (d for d in self._behaviours.values() if d.partition.log_dir in needy)
        yield from offer_compactions(self._cluster, diagnoses, self._now_ms)

    def _indexes(self) -> Iterator[Step]:
        usages = [usage for usage in self._usages if is_measured_in_place(usage.broker)]
        steps = lossless.shrink_indexes(self._cluster, usages)
        return (step for step in steps if not self._options.protects(step.partition.topic))

    def _leftovers(self) -> Iterator[Step]:
        for usage in self._usages:
            for step in lossless.remove_leftovers(self._explanation, usage, [self._cluster]):
                if not self._options.protects(step.partition.topic):
                    yield step

    def _due(self) -> Iterator[Step]:
        for diagnosis in self._behaviours.values():
            if not any(self._options.keeps(segment, self._now_ms) for segment in diagnosis.due):
                yield from lossless.wait_for_retention(diagnosis, self._advisor)

    def _uploaded(self) -> Iterator[Step]:
        for diagnosis in self._behaviours.values():
            yield from lossless.drop_local_copies(diagnosis, self._advisor, self._now_ms)

    @staticmethod
    def _take_while_needed(steps: list[Step], ledger: Ledger) -> list[Step]:
        """A command that is needed for one partition counts for every other that it frees."""

        def preference(step: Step) -> tuple[bool, float, int]:
            return step.advice is not None, -ledger.used_share(step.partition.log_dir), -step.allocated_bytes

        taken = [step for step in steps if step.is_withheld]
        for task in join_steps(sorted((step for step in steps if not step.is_withheld), key=preference)):
            if any(ledger.missing_bytes(step.partition.log_dir) > 0 for step in task.steps):
                taken += task.steps
                for step in task.steps:
                    ledger.add({step.partition.log_dir: step.allocated_bytes})
        return taken


def as_stopped(inspection: Inspection) -> Inspection:
    """Its commands destroy data where they are run, so they are for the broker as it is, and no other."""
    if len(inspection.brokers) > 1:
        for broker in (broker for broker in inspection.brokers if broker.id is None):
            raise InputError(
                f"{broker.log_dirs[0].path}/meta.properties gives no node id, so --stopped cannot tell whose "
                "log dir this is; restore the file, or give --broker-config with the broker's log.dirs"
            )
        raise InputError("--stopped is about one broker; for the groups on others, use --offsets")
    if not all(log_dir.is_local for log_dir in inspection.log_dirs):
        raise InputError("--stopped removes files, so give it the broker's own log dirs, not an archive")
    is_supposed = any(partition.config.is_supposed for partition in inspection.partitions)
    if is_supposed or inspection.now_ms > inspection.clock.wall_ms:
        raise InputError("--stopped takes no --set, and no --now in the future")
    return replace(inspection, brokers=(inspection.brokers[0].supposing("stopped"),))
