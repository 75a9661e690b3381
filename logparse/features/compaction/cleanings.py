"""The next cleaning of every compacted partition, and what to do where none is coming."""

from dataclasses import replace

from logparse.advice import actions
from logparse.advice.model import Advice
from logparse.broker.model import Broker
from logparse.cluster.model import Cluster
from logparse.features.safety.transactions import Coordinators
from logparse.rules.cleaner import Cleaning, next_cleaning
from logparse.units import LAST_DATE_MS


def cleanings(clusters: list[Cluster], now_ms: int) -> list[Cleaning]:
    """The stuck ones come first, then the others by date, then by the bytes that wait."""
    found = []
    for cluster in clusters:
        coordinators = Coordinators(cluster, now_ms)
        for broker in cluster.brokers:
            for partition in broker.partitions:
                is_compacted = partition.is_retained and partition.config.compacts
                if partition.is_selected and is_compacted and partition.live_segments:
                    found.append(_with_advice(next_cleaning(broker, partition, now_ms), broker, coordinators))
    return sorted(found, key=_rank)


def _rank(cleaning: Cleaning) -> tuple[bool, int, int]:
    waiting_bytes = cleaning.dirty_bytes + cleaning.uncleanable_bytes
    return not cleaning.is_stuck, cleaning.due_at_ms or LAST_DATE_MS, -waiting_bytes


def _with_advice(cleaning: Cleaning, broker: Broker, coordinators: Coordinators) -> Cleaning:
    partition = cleaning.partition
    if cleaning.cause == "open-transaction" and cleaning.transaction:
        advice = coordinators.advise_abort(broker, partition, cleaning.transaction)
        is_hanging = advice is not None and not advice.is_withheld
        return replace(cleaning, advice=advice, cause="hanging-transaction" if is_hanging else cleaning.cause)
    if cleaning.cause == "dirty-ratio" and cleaning.dirty_ratio > 0.01:
        just_below = int(cleaning.dirty_ratio * 90) / 100
        action = actions.AlterTopic(partition.topic, "min.cleanable.dirty.ratio", just_below)
        return replace(cleaning, advice=Advice(action))
    return cleaning
