"""Where the share groups of one cluster stand."""

from collections.abc import Callable, Iterator, Mapping

from logparse.cluster.model import Cluster, Replica
from logparse.features.groups.loss_dates import LossCalendar, LossDates
from logparse.features.groups.positions import Position, first_unfinished
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.evidence import NotAvailable
from logparse.logdir.names import SHARE_STATE_TOPIC
from logparse.system_topics.commits import Membership
from logparse.system_topics.share_state import ShareState, read_share_states

FindReplica = Callable[[str, int, int, int | None], Replica | None]
"""Takes a topic, a partition, and an offset that a group has reached in it."""


class ShareGroups:
    """Reads every partition of __share_group_state of which an in-sync copy is here."""

    def __init__(self, cluster: Cluster, findings: list[Finding]) -> None:
        self._cluster = cluster
        self._states: list[ShareState] = []
        self.seen: list[int] = []
        for topic, number in sorted(name for name in cluster.copies if name[0] == SHARE_STATE_TOPIC):
            states = self._read(cluster.copies[topic, number], cluster.best_replicas[topic, number], findings)
            if states is not None:
                self._states += states
                self.seen.append(number)

    @staticmethod
    def _read(copies: list[Replica], best: Replica, findings: list[Finding]) -> tuple[ShareState, ...] | None:
        """A copy that is out of sync lacks acknowledgements, so it would show losses that never happened."""
        for _, copy in sorted(copies, key=lambda held: (held is not best, -held.partition.log_end_offset)):
            if copy.is_out_of_sync:
                continue
            states = read_share_states(copy.evidence, copy.log_start_offset)
            if not isinstance(states, NotAvailable):
                return states
            message = f"the state of share groups cannot be read from this copy: {states.reason}"
            findings.append(Finding(Code.BAD_INTERNAL_RECORD, "error", message, copy.path))
        return None

    @property
    def names(self) -> set[str]:
        return {state.group for state in self._states}

    def iter_states(self) -> Iterator[tuple[str, ShareState]]:
        """Each state with the name of its topic. The state for a deleted topic is void."""
        metadata = self._cluster.metadata
        held = {copy.topic_id: copy.topic for _, copy in self._cluster.best_replicas.values()}
        for state in self._states:
            if not metadata:  # only the id of a topic on another broker is known
                yield held.get(state.topic_id, state.topic_id), state
            elif state.topic_id in metadata.topic_names:
                yield metadata.topic_names[state.topic_id], state


def share_position(
    topic: str,
    state: ShareState,
    find_replica: FindReplica,
    calendar: LossCalendar,
    memberships: Mapping[str, Membership],
) -> Position:
    furthest = state.finished[-1][1] if state.finished else state.start_offset
    held = find_replica(topic, state.partition, furthest or 0, state.written_at_ms)
    dates = LossDates()  # without a start offset, the records in the log may not be meant for this group
    if held and state.start_offset is not None:
        readable_from = max(state.start_offset, held.partition.log_start_offset)
        dates = calendar.dates(held, first_unfinished(readable_from, state.finished))
    membership = memberships.get(state.group)
    return Position(
        group=state.group,
        topic=topic,
        partition=state.partition,
        committed_offset=state.start_offset,
        replica=held.partition if held else None,
        commit_expires_at_ms=None,
        members=membership.members if membership else None,
        source="share-state",
        group_type="share",
        finished=state.finished,
        **dates._asdict(),
    )
