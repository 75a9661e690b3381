"""What needs attention, as findings. Each has the command that comes next as its remedy."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from logparse.advice.actions import AskSegments
from logparse.advice.model import Advice
from logparse.broker.model import Inspection, Partition
from logparse.cluster.disk_use import LEFTOVERS, Usage, UsageClass
from logparse.features.explain.causes import Diagnosis
from logparse.features.groups.consumers import Groups
from logparse.features.groups.rollup import GroupSummary, roll_up
from logparse.features.replicas.model import Replicas
from logparse.features.summary.overview import DiskOverview, VolumeState
from logparse.findings.codes import Code
from logparse.findings.model import SEVERITIES, Finding, Severity
from logparse.units import (
    DAY,
    SECOND,
    broker_list,
    counted,
    exact_size,
    format_duration,
    format_size,
    listing,
)

_SOON_MS = DAY
_NOTABLE_SHARE = 0.1
"""Leftovers and held data are a warning from this share of the data on, or on a volume that is worrying."""

_LEFTOVER_PLACES: dict[UsageClass, str] = {
    "deleted": ".deleted files",
    "delete-dirs": "-delete folders",
    "stray-dirs": "-stray folders",
}

_GRAVEST_FIRST = (
    Code.VOLUME_FILLING,
    Code.REJOIN_TRUNCATES,
    Code.GROUP_LOST_DATA,
    Code.NO_LEADER,
    Code.GROUP_AT_RISK,
    Code.REPLICAS_DIFFER,
    Code.UNDER_REPLICATED,
    Code.EXPIRED_DATA_HELD,
    Code.OVERDUE,
    Code.FOREIGN_FILES,
    Code.LEFTOVERS,
)
"""Among findings of one severity. All others follow."""
_NO_FAULTS = Code.PARTIAL_COVERAGE, Code.SHARE_GROUPS, Code.ZOOKEEPER_GROUPS, Code.COMPACTION_PENDING
"""Other commands warn of these, because they limit the answer. A healthy broker has them too."""


@dataclass(frozen=True)
class Summary:
    """What is on the disks, and what is wrong."""

    overview: DiskOverview
    findings: list[Finding]
    """Gravest first."""
    unseen: list[str]
    """A sentence for each reason why the absence of findings is no all-clear."""
    unread: list[str]
    """Those of `unseen` that are about files or groups that were not read."""


class Concerns:
    def __init__(
        self, inspection: Inspection, overview: DiskOverview, inputs: Sequence[str], disk_bytes: int | None
    ) -> None:
        """`inputs` are the arguments that make another command read what this one has read."""
        self._inspection, self._overview, self._inputs = inspection, overview, tuple(inputs)
        self._now_ms, self._disk_bytes = inspection.now_ms, disk_bytes
        self._worrying = [volume for volume in overview.volumes if volume.is_worrying(self._now_ms)]
        self.is_short_of_space = bool(self._worrying)

    def _ask(self, command: str, *options: str) -> Advice:
        if self._disk_bytes is not None and command in ("plan", "explain"):
            options += ("--disk-size", exact_size(self._disk_bytes))
        return Advice(AskSegments(command, self._inputs, options))

    def _weight_of(self, size_bytes: int) -> Severity:
        is_large = size_bytes >= _NOTABLE_SHARE * self._overview.allocated_bytes
        return "warning" if is_large or self.is_short_of_space else "info"

    def of_volumes(self) -> Iterator[Finding]:
        """The full ones share one plan, because a deletion frees space on every replica.

        One that is only filling needs other settings, and `explain` has the longest retention that fits.
        """
        plan = self._ask("plan", *self._plan_options())
        for volume in self._worrying:
            severity: Severity = "error" if volume.is_critical(self._now_ms) else "warning"
            message, path = self._describe_volume(volume), volume.space.log_dirs[0]
            remedy = plan if volume.is_nearly_full else self._ask("explain")
            yield Finding(Code.VOLUME_FILLING, severity, message, path, remedy=remedy)

    def _plan_options(self) -> Iterator[str]:
        yield from ("--free", "20%")
        full = (volume for volume in self._worrying if volume.is_nearly_full)
        needy = {broker.id for volume in full for broker in volume.brokers if broker.id is not None}
        if len(needy) < len(self._inspection.brokers):
            for broker_id in sorted(needy):
                yield from ("--broker", str(broker_id))

    def _describe_volume(self, volume: VolumeState) -> str:
        owners = broker_list(broker.id for broker in volume.brokers)
        if owners and any(len(broker.log_dirs) > len(volume.space.log_dirs) for broker in volume.brokers):
            owners = f"{volume.space.log_dirs[0].rpartition('/')[2]} on {owners}"
        owner = f" of {owners}" if owners else ""
        space = volume.space
        text = f"The volume{owner} is {space.used_share:.0%} full, with {format_size(space.free_bytes)} free."
        if volume.full_at_ms is not None and volume.full_at_ms > self._now_ms:
            text += (
                f" At the recent write rate it fills in {format_duration(volume.full_at_ms - self._now_ms)}."
            )
        elif space.free_bytes and volume.bytes_per_second:
            left = format_duration(round(space.free_bytes / volume.bytes_per_second) * SECOND)
            text += f" That much is written in {left}."
        return text

    def of_groups(self, groups: Groups) -> Iterator[Finding]:
        for group in roll_up(groups.positions):
            remedy = self._ask("groups", "--group", group.name)
            if lost := group.lost.known:
                topics = listing(list(dict.fromkeys(p.topic for p in group.positions if p.lost)), 3)
                message = f"Group {group.name} has lost {counted(lost, 'unread offset')} of {topics}."
                yield Finding(Code.GROUP_LOST_DATA, "error", message, remedy=remedy)
            elif risk := self._describe_risk(group):
                yield Finding(Code.GROUP_AT_RISK, "warning", risk, remedy=remedy)

    def _describe_risk(self, group: GroupSummary) -> str | None:
        if group.state == "ahead":
            topic = group.positions[0].topic
            return f"Group {group.name} has committed beyond the end of {topic}, so it may skip new records."
        position = group.next_loss
        if not position or position.deadline_ms is None or position.deadline_ms > self._now_ms + _SOON_MS:
            return None
        left_ms = position.deadline_ms - self._now_ms
        when = f"in {format_duration(left_ms)}" if left_ms > 0 else "at the next retention check"
        return f"Group {group.name} starts to lose unread records of {position.topic} {when}."

    def of_replicas(self, replicas: Replicas) -> Iterator[Finding]:
        for finding in replicas.findings:
            yield replace(finding, severity="error") if finding.code == Code.REJOIN_TRUNCATES else finding

    def of_assignments(self, best_copies: Sequence[Partition]) -> Iterator[Finding]:
        """The metadata of one broker shows these too."""
        assigned = [(copy.name, copy.assignment) for copy in best_copies if copy.assignment]
        if offline := [name for name, assignment in assigned if assignment.leader < 0]:
            verb = "has" if len(offline) == 1 else "have"
            message = f"{listing(offline, 3)} {verb} no leader, so no client can read or write there."
            yield Finding(Code.NO_LEADER, "error", message, remedy=self._ask("replicas"))
        lagging = Counter(
            broker_id
            for _, assignment in assigned
            for broker_id in assignment.replicas
            if broker_id not in assignment.isr
        )
        for broker_id, count in lagging.most_common():
            message = f"Broker {broker_id} is out of sync in {counted(count, 'partition')}."
            remedy = self._ask("replicas")
            yield Finding(Code.UNDER_REPLICATED, "warning", message, remedy=remedy, broker_id=broker_id)

    def of_held_data(self, diagnoses: Iterable[Diagnosis]) -> Iterator[Finding]:
        """Expired data that only waits for the segment before it is normal, and so is left out."""
        held = Counter[tuple[str, str]]()
        overdue: dict[str, Finding] = {}
        for diagnosis in diagnoses:
            topic = diagnosis.partition.topic
            if diagnosis.overdue:
                overdue.setdefault(
                    topic, replace(diagnosis.overdue, remedy=self._ask("explain", "--topic", topic))
                )
            elif diagnosis.held and diagnosis.cause != "newer-segment-first":
                held[topic, diagnosis.cause] += diagnosis.held_bytes
        yield from overdue.values()
        for (topic, cause), size_bytes in held.most_common():
            message = f"{format_size(size_bytes)} of {topic} has expired, and cannot be deleted ({cause})."
            remedy = self._ask("explain", "--topic", topic)
            yield Finding(Code.EXPIRED_DATA_HELD, self._weight_of(size_bytes), message, remedy=remedy)

    def of_leftovers(self, usages: Iterable[Usage]) -> Iterator[Finding]:
        """A running broker soon removes all but strays, so the others matter only where space is short."""
        sizes = sum((usage.total.allocated for usage in usages), Counter[UsageClass]())
        if parts := [
            f"{format_size(size)} in {_LEFTOVER_PLACES[kind]}"
            for kind, size in sizes.most_common()
            if kind in LEFTOVERS
        ]:
            lasting_bytes = sizes["stray-dirs"]
            severity = self._weight_of(lasting_bytes) if lasting_bytes or self.is_short_of_space else "info"
            message = f"Leftovers use {listing(parts)}."
            yield Finding(Code.LEFTOVERS, severity, message, remedy=self._ask("explain"))

    def of_foreign_files(self, usages: Iterable[Usage]) -> Iterator[Finding]:
        foreign = [file for usage in usages for file in usage.foreign]
        if total := sum(file.allocated_bytes for file in foreign):
            largest = max(foreign, key=lambda file: file.allocated_bytes).path
            message = f"This is the largest of {len(foreign):,} files that are not Kafka's, and use"
            if len(foreign) == 1:
                message = "This is not Kafka's, and uses"
            message += f" {format_size(total)}."
            yield Finding(
                Code.FOREIGN_FILES, self._weight_of(total), message, largest, remedy=self._ask("explain")
            )

    def in_order(self, findings: Iterable[Finding]) -> list[Finding]:
        """Gravest first."""

        def rank(finding: Finding) -> tuple[int, int]:
            place = (
                _GRAVEST_FIRST.index(finding.code) if finding.code in _GRAVEST_FIRST else len(_GRAVEST_FIRST)
            )
            return SEVERITIES.index(finding.severity), place

        return sorted(map(self._adopt, self._inspection.attribute(findings)), key=rank)

    def _adopt(self, finding: Finding) -> Finding:
        """Gives the finding of another command its weight here, and its next step."""
        if finding.code in _NO_FAULTS:
            return replace(finding, severity="info")
        if finding.code == Code.OLDER_METADATA:
            return replace(finding, remedy=self._ask("replicas"))
        if finding.severity == "error" and not finding.remedy:
            return replace(finding, remedy=self._ask("verify"))
        return finding
