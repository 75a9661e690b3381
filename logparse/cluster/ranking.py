"""The one ranking of the copies of a partition."""

from collections.abc import Iterable

from logparse.broker.model import Partition
from logparse.cluster.rejoining import was_only_read_later


def rank(copies: Iterable[Partition]) -> list[Partition]:
    """The copy that leads, or would, comes first. It speaks for the partition: consumers read from it."""
    return sorted(copies, key=lambda copy: (*_standing(copy), *_claim_to_lead(copy)), reverse=True)


def with_latest_first(ranked: list[Partition]) -> list[Partition]:
    """For a question about records: a follower that was only read later has more of the leader's log."""
    leader, *others = ranked
    peers = (copy for copy in others if _standing(copy) == _standing(leader))
    later = [copy for copy in peers if was_only_read_later(copy, leader)]
    latest = max(later, key=lambda copy: copy.log_end_offset, default=leader)
    return [latest, *(copy for copy in ranked if copy is not latest)]


def _standing(copy: Partition) -> tuple[bool, bool, bool]:
    """A replica that its broker serves comes before any other folder."""
    return copy.is_readable, copy.is_current, copy.state == "live"


def _claim_to_lead(copy: Partition) -> tuple[bool, bool, int, int, int]:
    """Without its leader, a partition is led by a replica that is in sync, which has the newest epoch."""
    in_charge = copy.role == "leader", not copy.is_out_of_sync
    return *in_charge, copy.leader_epochs.last_epoch, copy.log_end_offset, copy.log_start_offset
