"""Runs a restore. Each step looks at the cluster anew, so a kill between any two leaves it able to go on."""

from collections.abc import Mapping
from dataclasses import replace

from logparse.errors import ClusterError
from logparse.features.restore.advice import end_of_hold
from logparse.features.restore.copying import compare, write_rest
from logparse.features.restore.inputs import Inputs
from logparse.features.restore.kafka.claim import Claim, ClaimLost, claimed
from logparse.features.restore.kafka.cluster import RunningCluster
from logparse.features.restore.kafka.reading import reading
from logparse.features.restore.model import Plan, Restoration
from logparse.features.restore.planning import make_plan
from logparse.features.restore.settings import Settings
from logparse.features.restore.sources import Stage
from logparse.features.restore.survey import fingerprint
from logparse.features.restore.target import Notes, Target
from logparse.units import listing

_MOST_ATTEMPTS = 5


class Restorer:
    def __init__(self, cluster: RunningCluster, target: Target, inputs: Inputs, stage: Stage) -> None:
        self._cluster, self._inputs, self._stage = cluster, inputs, stage
        source = inputs.choose(target)
        self._past, self._is_same = inputs.past_of(source), source.is_same_as(target)
        self._refused: list[str] = []
        self._find_refused(target)
        self._found = inputs.survey(source, self._past, target, self._settings(target), stage)
        if self._refused:
            self._found.remarks.append(f"The cluster does not take the old {listing(self._refused)}.")
        self._first_plan = self._plan(target)
        self._moved: list[str] = []
        self._written = 0

    def _settings(self, target: Target) -> Settings:
        chosen = self._inputs.chosen_settings(target.name)
        return Settings(self._past, target, chosen, self._refused, is_same=self._is_same)

    def _find_refused(self, target: Target) -> None:
        """Another release may lack an old setting, or have other bounds for it."""
        if target.state in ("finished", "taken"):
            return
        settings, own = self._settings(target), target.topic.own if target.topic else {}

        def accepts(trial: Mapping[str, str]) -> bool:
            return self._cluster.accepts(trial, exists=bool(target.topic), replicas=settings.replicas)

        carried = {
            k: v for k, v in settings.lasting.items() if k not in own and v == self._past.settings.get(k)
        }
        if accepts(carried):
            return
        accepts({})  # this raises if the topic is refused whatever its settings
        taken: dict[str, str] = {}
        for key in sorted(
            carried, key=lambda key: not key.startswith("retention.")
        ):  # others depend on these
            if accepts(taken | {key: carried[key]}):
                taken[key] = carried[key]
            else:
                self._refused.append(key)

    def _plan(self, target: Target) -> Plan:
        groups = self._cluster.groups({commit.group for commit in self._found.commits})
        return make_plan(self._found, target, self._settings(target), groups, self._inputs.wall_ms)

    def show(self) -> Restoration:
        return self._result(self._first_plan, is_executed=False)

    def execute(self) -> Restoration:
        plan = self._first_plan
        if not plan.obstacles and plan.state == "absent":
            self._cluster.create(plan.partitions, plan.replicas, plan.lasting)
        for attempt in range(1, _MOST_ATTEMPTS + 1):
            if plan.obstacles or (plan.state == "finished" and not _movable(plan)):
                break
            try:
                with claimed(self._cluster, plan.target) as claim:
                    plan = self._under(claim)
                break
            except ClaimLost:
                if attempt == _MOST_ATTEMPTS:
                    raise
        return self._result(plan, is_executed=not plan.obstacles)

    def _result(self, plan: Plan, *, is_executed: bool) -> Restoration:
        groups = [
            each._replace(status="moved") if each.group in self._moved else each for each in plan.groups
        ]
        plan, is_done = replace(plan, groups=groups), plan.state == "finished" and not plan.obstacles
        return Restoration(
            plan,
            is_executed,
            self._written,
            self._inputs.is_whole,
            end_of_hold(plan) if is_done else None,
            self._inputs.findings,
        )

    def _under(self, claim: Claim) -> Plan:
        plan = self._plan(self._settled(claim))
        if plan.obstacles:
            return plan
        notes = plan.target.notes if plan.state == "finished" else None
        notes = notes or self._fill(claim, plan)
        ends = {filling.partition: filling.end_offset for filling in plan.fillings}
        claim.keep(notes, ends)
        movable = _movable(self._plan(self._cluster.look()))
        moved = [group for group, offsets in movable.items() if self._cluster.move(group, offsets)]
        self._moved += moved
        if moved:
            claim.keep(notes.with_moved(moved), ends)
        return self._plan(self._cluster.look())

    def _settled(self, claim: Claim) -> Target:
        """A killed run's last write may still wait for the followers, and so not be counted yet."""

        def look() -> Target | None:
            target = self._cluster.look()
            if not target.topic:
                raise ClusterError(f"topic {target.name} was deleted while it was being restored")
            if target.state != "begun":
                return target
            with reading(self._cluster, claim) as reader:
                ends = {number: offsets.stop for number, offsets in enumerate(target.topic.offsets)}
                return target if reader.ends_at(ends) else None

        return self._cluster.connection.patiently("see the followers catch up", look)

    def _fill(self, claim: Claim, plan: Plan) -> Notes:
        """Returns the notes of a finished restore."""
        cluster, target = self._cluster, plan.target
        assert target.topic
        if plan.present:
            compare(cluster, claim, plan, lambda filling: filling.present, self._stage)
        if len(target.topic.offsets) < plan.partitions:
            cluster.grow(plan.partitions)
        first_offsets = {number: target.first_offset(number) for number in range(plan.partitions)}
        began_ms = target.notes.began_ms if target.notes else self._inputs.wall_ms
        notes = Notes(target.topic.id, began_ms, first_offsets, plan.holds)
        claim.keep(notes, {})  # first, because only the notes will tell what the held settings were
        if plan.changes:
            cluster.alter(plan.changes, plan.held_values)
        self._written = max(self._written, plan.records - plan.present)
        write_rest(cluster, claim, plan, self._stage)
        compare(cluster, claim, plan, lambda filling: filling.survey.records, self._stage)
        after = cluster.look()
        if not after.notes or any(after.offsets(n).start > first for n, first in first_offsets.items()):
            raise ClusterError(f"somebody deleted records of {target.name} while it was being restored")
        return replace(notes, fingerprint=fingerprint(self._found.surveys))


def _movable(plan: Plan) -> dict[str, dict[int, int]]:
    moves = (move for move in plan.groups if move.status == "to-move")
    return {move.group: {each.partition: each.new_offset for each in move.commits} for move in moves}
