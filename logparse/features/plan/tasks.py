"""Joins the steps of all brokers into what the operator has to do, so that no command is given twice."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from logparse.advice import actions
from logparse.advice.model import Advice, Loss, Victim
from logparse.features.plan.steps import Step
from logparse.features.plan.worth import LAST_RESORTS
from logparse.features.safety.records import describe_victims
from logparse.units import counted


@dataclass(frozen=True)
class Task:
    """One command, or one wait, with a step for each replica that it frees."""

    steps: list[Step]

    @property
    def advice(self) -> Advice | None:
        return self.steps[0].advice

    @property
    def cluster_id(self) -> str | None:
        return self.steps[0].partition.cluster_id

    @property
    def gravity(self) -> int:
        """0 unless it is a last resort. The greater it is, the later the task comes."""
        reasons = (reason for step in self.steps for reason in step.last_resorts)
        return max((1 + LAST_RESORTS.index(reason) for reason in reasons), default=0)

    @property
    def partitions(self) -> list[list[Step]]:
        """The steps of each partition."""
        by_name: dict[str, list[Step]] = {}
        for step in self.steps:
            by_name.setdefault(step.partition.name, []).append(step)
        return list(by_name.values())


def join_steps(steps: Iterable[Step]) -> list[Task]:
    tasks: dict[Hashable, Task] = {}
    for step in steps:
        what = step.advice.wanted if step.advice else (step.kind, step.partition.name)
        tasks.setdefault((step.partition.cluster_id, what), Task([])).steps.append(step)
    return list(tasks.values())


def as_batches(tasks: Sequence[Task]) -> list[tuple[list[int], Advice]]:
    """The commands to run, each with the numbers of its tasks, which start at 1.

    A cluster's moves are one reassignment, and its DeleteRecords requests are one file.
    """
    batches: dict[Hashable, dict[int, Advice]] = {}
    for number, task in enumerate(tasks, start=1):
        if advice := task.advice:
            can_join = isinstance(advice.wanted, actions.MoveReplica | actions.DeleteRecords)
            key = (task.cluster_id, type(advice.wanted).__name__) if can_join else number
            batches.setdefault(key, {})[number] = advice
    return [(list(batch), _join(tasks, batch)) for batch in batches.values()]


def _join(tasks: Sequence[Task], batch: dict[int, Advice]) -> Advice:
    parts = list(batch.values())
    if len(parts) == 1:
        return parts[0]
    wanted = [advice.wanted for advice in parts]
    if moves := tuple(action for action in wanted if isinstance(action, actions.MoveReplica)):
        return Advice(actions.MoveReplicas(moves))

    losses = [advice.loss for advice in parts if advice.loss]
    offsets = sum(
        max(0, loss.offsets.stop - loss.offsets.start) for loss in losses if loss.offsets is not None
    )
    unread = Counter[str]()
    for victim in chain.from_iterable(loss.victims for loss in losses):
        unread[victim.group] += victim.offsets
    victims = tuple(Victim(group, count) for group, count in unread.most_common())
    summary = (
        f"It deletes {counted(offsets, 'offset')} of {counted(len(parts), 'partition')} from every replica,"
        " for ever."
    )
    if any(tasks[number - 1].steps[0].partition.config.compacts for number in batch):
        summary += " In a compacted topic, a key that has no later record loses its current value."
    return Advice(
        actions.DeleteManyRecords(
            tuple(action for action in wanted if isinstance(action, actions.DeleteRecords))
        ),
        tuple(dict.fromkeys(chain.from_iterable(advice.preconditions for advice in parts))),
        Loss(f"{summary} {describe_victims(victims)}".strip(), None, victims),
        tuple(dict.fromkeys(chain.from_iterable(advice.unseen for advice in parts))),
    )
