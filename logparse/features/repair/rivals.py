"""The replicas that could come to lead a partition, and then cut a repaired copy back to their own end."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from logparse.broker.model import Partition
from logparse.cluster.rejoining import predict_rejoining
from logparse.features.repair.model import Rival
from logparse.records.model import MergedLog
from logparse.system_topics.assignments import NO_LEADER


def iter_rivals(merged: MergedLog, damaged: list[Partition], ends: Mapping[str, int]) -> Iterator[Rival]:
    """`ends` has, by path, where a start cuts a replica's log."""
    repaired = replace(merged.log.best.partition, log_end_offset=merged.end_offset)
    intact_end = merged.stretches[-1].last_offset + 1 if merged.stretches else 0
    for replica in filter(_may_lead, damaged):
        started = replace(replica, log_end_offset=ends.get(replica.path, replica.log_end_offset))
        keeps_below = predict_rejoining(repaired, started).keeps_below
        if keeps_below < intact_end:
            yield Rival(replica, keeps_below)


def _may_lead(replica: Partition) -> bool:
    """One that is out of sync counts too: the election may be unclean, and the metadata old."""
    return replica.broker_id is not None and replica.state == "live" and replica.is_current


def unread_brokers(merged: MergedLog) -> set[int] | None:
    """Those with a replica that was not given. None if the files do not tell."""
    copies = [copy.partition for copy in merged.log.copies]
    assignment = next((copy.assignment for copy in copies if copy.assignment), None)
    read = {copy.broker_id for copy in copies}
    return None if assignment is None else {broker for broker in assignment.replicas if broker not in read}


def unread_leaders(merged: MergedLog, replica: Partition) -> set[int]:
    """The leader, or without one all that may be elected, as far as they were not given."""
    if not (assignment := replica.assignment):
        return set()
    electable = assignment.isr + assignment.eligible_leaders or assignment.replicas
    leaders = electable if assignment.leader == NO_LEADER else [assignment.leader]
    return (unread_brokers(merged) or set()).intersection(leaders)
