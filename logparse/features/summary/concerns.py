"""What needs attention, as findings. Each has the command that comes next as its remedy."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from logparse.advice.model import Advice
from logparse.cluster.disk_use import LEFTOVERS, Usage, UsageClass
from logparse.cluster.model import Cluster
from logparse.features.explain.causes import Diagnosis
from logparse.features.summary.kept import is_only_kept
from logparse.features.summary.open_transactions import describe_unsearched
from logparse.features.summary.overview import DiskOverview, VolumeState
from logparse.features.summary.steps import NextSteps
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.units import (
    SECOND,
    broker_list,
    format_duration,
    format_size,
    listing,
)

_NOTABLE_SHARE = 0.1
"""Leftovers and held data are a warning from this share of the data on, or on a volume that is worrying."""

_LEFTOVER_PLACES: dict[UsageClass, str] = {
    "deleted": ".deleted files",
    "delete-dirs": "-delete folders",
    "stray-dirs": "-stray folders",
}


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
    unchecked: "Unchecked | None"
    """None after a deep read."""


class Unchecked(NamedTuple):
    """What only a deep read can rule out, and the command that does."""

    sentence: str
    remedy: Advice


def find_unchecked(steps: NextSteps, clusters: Sequence[Cluster]) -> Unchecked | None:
    if steps.inspection.is_deep:
        return None
    where = " on the broker" if steps.verifies_elsewhere else ""
    sentence = f"Damage inside the files was not looked for. For that, run{where}:"
    return Unchecked(" ".join([*describe_unsearched(clusters), sentence]), steps.ask("verify"))


class Concerns:
    """About disk space."""

    def __init__(self, overview: DiskOverview, steps: NextSteps) -> None:
        self._inspection, self._overview, self._ask = steps.inspection, overview, steps.ask
        self._now_ms = steps.inspection.now_ms
        self._worrying = [volume for volume in overview.volumes if volume.is_worrying(self._now_ms)]
        self.is_short_of_space = bool(self._worrying)
        self.needs_space_now = any(v.is_nearly_full or v.is_critical(self._now_ms) for v in self._worrying)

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
        if self._cannot_start():
            yield "--stopped"
        full = (volume for volume in self._worrying if volume.is_nearly_full)
        needy = {broker.id for volume in full for broker in volume.brokers if broker.id is not None}
        if len(needy) < len(self._inspection.brokers):
            for broker_id in sorted(needy):
                yield from ("--broker", str(broker_id))

    def _cannot_start(self) -> bool:
        """Whether this is one broker's own disk, and it has crashed with no room left for a start."""
        broker, *others = self._inspection.brokers
        is_here = not others and all(log_dir.is_local for log_dir in broker.log_dirs)
        has_no_room = any(volume.space.has_no_room for volume in self._worrying)
        return is_here and has_no_room and broker.liveness.state == "crashed"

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
        return f"{text} `segments top` shows who fills it."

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
        served = (usage for usage in usages if not is_only_kept(usage.broker.log_dirs))
        sizes = sum((usage.total.allocated for usage in served), Counter[UsageClass]())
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
