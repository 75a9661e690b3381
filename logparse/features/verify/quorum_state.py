"""Reads `quorum-state`, in which a KRaft node keeps the last election."""

import json
from contextlib import suppress
from typing import Any

from logparse.broker.model import Partition
from logparse.errors import InputError

QUORUM_STATE = "quorum-state"


def read_quorum_state(log: Partition) -> dict[str, Any] | None:
    """None if it is damaged. Raises `OSError`."""
    line = log.evidence.folder.read_text(QUORUM_STATE).partition("\n")[0].lstrip()
    try:
        state, _ = json.JSONDecoder().raw_decode(line)
    except (ValueError, RecursionError):
        return None
    is_whole = isinstance(state, dict) and state.keys() >= {"data_version", "leaderId", "leaderEpoch"}
    return state if is_whole else None


def last_voters(log: Partition | None) -> set[int]:
    """It is empty if the file does not tell, as in a dynamic quorum."""
    with suppress(OSError, InputError):  # a capture does not keep the file
        if log:
            listed = (read_quorum_state(log) or {}).get("currentVoters")
            voters = listed if isinstance(listed, list) else []
            ids = (voter.get("voterId") for voter in voters if isinstance(voter, dict))
            return {voter_id for voter_id in ids if isinstance(voter_id, int)}
    return set()


def was_candidate(log: Partition, node_id: int) -> bool:
    """Whether this node had voted for itself, and knew of no leader."""
    with suppress(OSError, InputError):
        state = read_quorum_state(log) or {}
        return (state.get("leaderId"), state.get("votedId")) == (-1, node_id)
    return False
