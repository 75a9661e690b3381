"""What a restore would do, and what it has done."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from logparse.advice.model import Advice, Loss
from logparse.features.restore.past import Past
from logparse.features.restore.settings import Misfit
from logparse.features.restore.sources import Source
from logparse.features.restore.survey import Survey
from logparse.features.restore.target import Hold, Target, TopicState
from logparse.findings.model import Finding

GroupStatus = Literal["to-move", "moved", "in-place", "has-members", "has-commits"]


class Mapped(NamedTuple):
    partition: int
    old_offset: int
    new_offset: int
    unread: int
    expired: int
    """How many of the unread records are older than the lasting retention.ms."""


class GroupMove(NamedTuple):
    group: str
    commits: list[Mapped]
    status: GroupStatus
    advice: Advice | None = None


class Filling(NamedTuple):
    """One partition of the target."""

    survey: Survey
    first_offset: int
    present: int
    """How many of its records an earlier run has written."""

    @property
    def partition(self) -> int:
        return self.survey.log.partition

    @property
    def end_offset(self) -> int:
        return self.first_offset + self.survey.records


@dataclass(frozen=True)
class Plan:
    source: Source
    past: Past
    target: Target
    partitions: int
    replicas: int
    lasting: Mapping[str, str]
    """The topic's own settings, once the hold has ended."""
    holds: Mapping[str, Hold]
    misfits: list[Misfit]
    batch_limit_bytes: int
    fillings: list[Filling]
    absent_partitions: list[int]
    groups: list[GroupMove]
    loss: Loss
    """What ending the hold deletes."""
    obstacles: list[str]
    """Why nothing may be written, in sentences."""
    remarks: list[str]

    @property
    def records(self) -> int:
        return sum(filling.survey.records for filling in self.fillings)

    @property
    def present(self) -> int:
        return sum(filling.present for filling in self.fillings)

    @property
    def state(self) -> TopicState:
        return self.target.state

    @property
    def held_values(self) -> dict[str, str]:
        return {key: hold.value for key, hold in self.holds.items()}

    @property
    def changes(self) -> dict[str, str]:
        """The settings that the topic does not have yet."""
        own = self.target.topic.own if self.target.topic else {}
        wanted = {**self.lasting, **self.held_values}
        return {key: value for key, value in wanted.items() if own.get(key) != value}


@dataclass(frozen=True)
class Restoration:
    plan: Plan
    is_executed: bool
    written: int
    is_input_whole: bool
    end_of_hold: Advice | None
    findings: list[Finding]

    @property
    def is_complete(self) -> bool:
        """Whether the source has every record that it should."""
        surveys = (filling.survey for filling in self.plan.fillings)
        return self.is_input_whole and not self.plan.absent_partitions and all(s.is_complete for s in surveys)
