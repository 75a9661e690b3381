"""What to do about data that stays on disk for longer than it should."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from logparse.advice import actions
from logparse.advice.model import Advice
from logparse.broker.model import Partition
from logparse.features.explain.causes import Diagnosis
from logparse.features.explain.explanation import Explanation
from logparse.features.safety.records import RecordAdvisor

Goal = Literal[
    "pass-future-timestamp", "find-slow-replica", "end-transaction", "check-settings", "remove-stray"
]


@dataclass(frozen=True)
class DiskAdvice:
    """Advice for one partition."""

    goal: Goal
    partition: Partition
    advice: Advice
    allocated_bytes: int = 0
    """What it frees."""


def advise(explanation: Explanation, advisor: RecordAdvisor) -> list[DiskAdvice]:
    found = list(filter(None, (_for_blocker(diagnosis, advisor) for diagnosis in explanation.diagnoses)))
    overdue = {d.partition.topic: d.partition for d in explanation.diagnoses if d.overdue}
    for topic, partition in overdue.items():
        found.append(DiskAdvice("check-settings", partition, Advice(actions.DescribeSettings(topic))))
    return [*found, *_for_strays(explanation)]


def _for_blocker(diagnosis: Diagnosis, advisor: RecordAdvisor) -> DiskAdvice | None:
    partition, cleaning = diagnosis.partition, diagnosis.cleaning
    if unblocking := diagnosis.unblocking:
        lost = range(advisor.oldest_offset(partition), unblocking.log_start_offset_after)
        advice = advisor.delete_records(partition, unblocking.offset, lost)
        freed_bytes = sum(segment.allocated_bytes for segment in unblocking.freed)
        return DiskAdvice("pass-future-timestamp", partition, advice, freed_bytes)
    if diagnosis.cause == "high-watermark":
        return DiskAdvice("find-slow-replica", partition, Advice(actions.DescribeReplicas(partition.topic)))
    if cleaning and cleaning.transaction and cleaning.advice:
        return DiskAdvice("end-transaction", partition, cleaning.advice)
    return None


def _for_strays(explanation: Explanation) -> Iterator[DiskAdvice]:
    for stray in explanation.strays:
        if stray.partition.evidence.is_local:
            yield DiskAdvice("remove-stray", stray.partition, stray.removal, stray.allocated_bytes)
