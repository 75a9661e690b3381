"""What a truncation in a broker's log has cost. Most cost nothing: they are how a follower rejoins."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from logparse.broker.model import Broker, partition_name
from logparse.features.history.model import Event
from logparse.logdir.names import METADATA_TOPIC
from logparse.units import MINUTE

if TYPE_CHECKING:
    from logparse.broker_log.events import BrokerLog, LoggedEvent


class Cost(NamedTuple):
    sentence: str
    is_loss: bool
    offsets: range | None = None
    cause_at_ms: int | None = None


class Truncations:
    """Judges those of one broker. `known` are the events of the metadata log, which begins at `since_ms`."""

    def __init__(self, broker: Broker, log: "BrokerLog", known: list[Event], since_ms: int | None) -> None:
        self._broker, self._log, self._since_ms = broker, log, since_ms
        self._partitions = {
            partition.name: partition for partition in broker.partitions if partition.is_current
        }
        self._cut_at_ms = defaultdict[str, list[int]](list)
        for cut in (cut for cut in log.of_kind("truncated") if not cut.reason):
            self._cut_at_ms[cut.partition].append(cut.at_ms)
        self._created_at_ms = {event.topic: event.at_ms for event in known if event.kind == "topic-created"}
        self._elections = defaultdict[str, list[Event]](list)
        for event in known:
            if event.kind in ("leader", "unclean-election") and event.topic and event.partition is not None:
                self._elections[partition_name(event.topic, event.partition)].append(event)

    def cost_of(self, truncation: "LoggedEvent") -> Cost:
        if truncation.reason:
            return self._of_damage(truncation)
        if truncation.partition == partition_name(METADATA_TOPIC, 0):
            return Cost("The quorum had not committed those records.", False)
        unclean = self._unclean_before(truncation)
        cause_at_ms = unclean.at_ms if unclean else None
        if committed := self._log.committed_offsets_cut_by(truncation):
            sentence = f"It dropped committed records, up to offset {committed[-1]}, which the leader lacked."
            return Cost(sentence, True, committed, cause_at_ms)
        if unclean:  # a follower's high watermark trails the leader's
            return Cost("After the unclean election, those may have been committed.", True, None, cause_at_ms)
        if not self._knows_every_election(truncation):
            return Cost(
                "Its log does not show those records as committed. Only the controller's log can tell"
                " whether an unclean election lost them.",
                False,
            )
        return Cost("The leader has all that was committed, which includes every write with acks=all.", False)

    def _of_damage(self, truncation: "LoggedEvent") -> Cost:
        leader = self._leader_at(truncation)
        if leader is None or self._broker.id in (leader, None):
            return Cost("Those records are lost, unless another replica had them.", True)
        return Cost(f"It fetches the records again from the leader, which was broker {leader}.", False)

    def _is_in_metadata(self, truncation: "LoggedEvent") -> bool:
        return self._since_ms is not None and self._since_ms <= truncation.at_ms

    def _earlier_elections(self, truncation: "LoggedEvent") -> list[Event]:
        return [event for event in self._elections[truncation.partition] if event.at_ms <= truncation.at_ms]

    def _knows_every_election(self, truncation: "LoggedEvent") -> bool:
        """Since the topic was made, or this broker led. An unclean one may be older than the metadata log."""
        earlier = self._earlier_elections(truncation)
        created_ms = self._created_at_ms.get(truncation.partition.rpartition("-")[0])
        is_new = created_ms is not None and created_ms <= truncation.at_ms
        return bool(earlier) and (is_new or any(event.broker_id == self._broker.id for event in earlier))

    def _unclean_before(self, truncation: "LoggedEvent") -> Event | None:
        """The latest that another broker won, unless this broker has rejoined or led since."""
        earlier = (
            at_ms for at_ms in self._cut_at_ms[truncation.partition] if at_ms < truncation.at_ms - MINUTE
        )
        rejoined_ms = max(earlier, default=0)
        for event in reversed(self._earlier_elections(truncation)):
            if event.at_ms < rejoined_ms or (
                event.broker_id is not None and event.broker_id == self._broker.id
            ):
                return None
            if event.kind == "unclean-election":
                return event
        return None

    def _leader_at(self, truncation: "LoggedEvent") -> int | None:
        if earlier := self._earlier_elections(truncation):
            return earlier[-1].broker_id
        partition = self._partitions.get(truncation.partition)
        if self._elections[truncation.partition] or not self._is_in_metadata(truncation) or not partition:
            return None
        return partition.assignment.leader if partition.assignment and partition.role else None
