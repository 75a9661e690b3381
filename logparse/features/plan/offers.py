"""Commands that lose nothing, and that a plan cannot count on. They are to be tried before any deletion."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from logparse.advice import actions
from logparse.advice.model import Advice, Loss
from logparse.broker.model import Partition
from logparse.cluster.model import Cluster
from logparse.features.explain.causes import Diagnosis
from logparse.features.plan.steps import Step
from logparse.features.safety import tuning
from logparse.rules.rolling import next_roll, roll_limit_ms
from logparse.units import HOUR, MINUTE

_NOTABLE_BYTES = 64 << 10
_ROLL_LIMITS_MS = HOUR, 10 * MINUTE, MINUTE
_PINS_FIRST = (
    "It first makes the retention that each topic inherits its own, after it has asked the brokers whether"
    " the values are right. No record is lost."
)


class Offer(NamedTuple):
    kind: Literal["move", "compaction"]
    partitions: list[Partition]
    most_bytes: int
    advice: Advice


def offer_moves(cluster: Cluster, withheld: Sequence[Step]) -> Iterator[Offer]:
    """These moves were withheld because the new broker may have another retention."""
    examples = {step.partition.topic: step.partition for step in withheld}
    pins = {topic: pin for topic, one in examples.items() if (pin := tuning.pin_retention(cluster, one))}
    steps = [step for step in withheld if step.partition.topic in pins]
    wanted = (step.advice.wanted for step in steps if step.advice)
    if moves := tuple(move for move in wanted if isinstance(move, actions.MoveReplica)):
        advice = Advice(actions.MoveReplicas(moves, tuple(pins.values())), loss=Loss(_PINS_FIRST))
        yield Offer("move", [step.partition for step in steps], sum(s.allocated_bytes for s in steps), advice)


def offer_compactions(cluster: Cluster, diagnoses: Iterable[Diagnosis], now_ms: int) -> Iterator[Offer]:
    """The cleaner never touches an active segment. Only its records show how much it would remove."""
    topics: dict[str, list[tuple[Partition, int]]] = {}
    for diagnosis in diagnoses:
        if _would_be_cleaned(diagnosis, now_ms) and (
            limit_ms := _limit_that_rolls(diagnosis.partition, now_ms)
        ):
            topics.setdefault(diagnosis.partition.topic, []).append((diagnosis.partition, limit_ms))
    for found in topics.values():
        partitions = [partition for partition, _ in found]
        advice = tuning.roll_for_cleaner(cluster, partitions[0], min(limit_ms for _, limit_ms in found))
        yield Offer(
            "compaction", partitions, sum(p.live_segments[-1].allocated_bytes for p in partitions), advice
        )


def _would_be_cleaned(diagnosis: Diagnosis, now_ms: int) -> bool:
    """Whether the cleaner would come as soon as the active segment has rolled."""
    partition, cleaning, config = diagnosis.partition, diagnosis.cleaning, diagnosis.partition.config
    if (
        not cleaning
        or config.deletes
        or cleaning.is_stuck
        or cleaning.transaction
        or not partition.is_end_known
    ):
        return False
    active, lag_ms = partition.live_segments[-1], config.number("min.compaction.lag.ms")
    if active.size_bytes < _NOTABLE_BYTES or (lag_ms and active.largest_timestamp_ms + lag_ms > now_ms):
        return False
    dirty_ratio = 1 - cleaning.clean_bytes / partition.size_bytes
    is_served = partition.is_current and not partition.is_moving
    return is_served and dirty_ratio > float(config["min.cleanable.dirty.ratio"].value)


def _limit_that_rolls(partition: Partition, now_ms: int) -> int | None:
    """A round segment.ms that the active segment has outlived. None if the next write rolls it anyway."""
    rolls_after_ms = next_roll(partition, partition.live_segments[-1]).after_ms
    if rolls_after_ms is None or rolls_after_ms < now_ms:
        return None
    age_ms = now_ms - (rolls_after_ms - roll_limit_ms(partition.config))
    return next((limit_ms for limit_ms in _ROLL_LIMITS_MS if limit_ms < age_ms), None)
