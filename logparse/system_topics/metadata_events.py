"""What happened to a cluster, from the records of its metadata log.

A snapshot keeps only the present state, so the history is in the segments, also in those below it. The
controller stores neither old values nor who made a change. Old values come from following the log.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from logparse.system_topics.assignments import NO_LEADER, Assignment
from logparse.system_topics.metadata import FENCED, TOPIC, UNFENCED
from logparse.system_topics.metadata_past import UNDECODABLE, MetadataPast, MetadataRecord
from logparse.system_topics.secrets import REDACTED
from logparse.system_topics.wire import Message

_RECOVERING = 1  # LeaderRecoveryState


class TopicChange(NamedTuple):
    at_ms: int
    topic_id: str
    what: Literal["created", "deleted"]


class PartitionAdded(NamedTuple):
    at_ms: int
    topic_id: str
    partition: int


class PartitionChange(NamedTuple):
    at_ms: int
    topic_id: str
    partition: int
    before: Assignment | None
    """None if the log no longer reaches back to it."""
    fields: Message

    @property
    def leader(self) -> int | None:
        """The leader that this change names, or `NO_LEADER`. None if it names none."""
        leader: int = self.fields.get("leader", -2)
        return leader if leader >= NO_LEADER else None

    @property
    def is_unclean(self) -> bool:
        """The recovery state is left out of a record if it is already set, so the ISR is checked too."""
        if self.leader in (None, NO_LEADER):
            return False
        if self.fields.get("leaderRecoveryState") == _RECOVERING:
            return True
        if self.before is None or self.fields.get("replicas") is not None:  # a reassignment adds to the ISR
            return False
        return self.fields.get("isr") == [self.leader] and self.leader not in (
            *self.before.isr,
            *self.before.eligible_leaders,
        )


class ConfigChange(NamedTuple):
    at_ms: int
    resource_type: int
    resource: str
    key: str
    old: str | None
    new: str | None
    is_old_known: bool


class BrokerChange(NamedTuple):
    at_ms: int
    broker_id: int
    what: Literal["started", "unfenced", "shutting-down", "fenced", "unregistered"]


Change = TopicChange | PartitionAdded | PartitionChange | ConfigChange | BrokerChange


class Replay:
    """Follows a metadata log, and yields what each record changes."""

    def __init__(self) -> None:
        self.topic_names: dict[str, str] = {}
        """By id. A deleted topic keeps its entry."""
        self.undecodable = 0
        self.assignments: dict[tuple[str, int], Assignment] = {}
        """By topic id and partition. A deleted topic keeps its entries."""
        self._configs: dict[tuple[int, str], dict[str, str]] = {}
        self._incarnations: dict[int, str] = {}
        self._broker_states: dict[int, str] = {}
        self._knows_all = False

    def changes(self, past: MetadataPast) -> Iterator[Change]:
        self._knows_all = past.first_offset == 0
        for record in _committed(past.records):
            if not self._knows_all and past.snapshot and record.offset >= past.snapshot_offset:
                self._load(past.snapshot)
            yield from self._apply(record)
        if not self._knows_all:
            self._load(past.snapshot)  # for the names of its topics

    def _load(self, snapshot: list[MetadataRecord]) -> None:
        for record in snapshot:
            list(self._apply(record))
        self._knows_all = True

    def _apply(self, record: MetadataRecord) -> Iterator[Change]:
        fields, at_ms = record.fields, record.timestamp_ms
        match record.kind:
            case kind if kind == UNDECODABLE:
                self.undecodable += 1
            case "TOPIC":
                self.topic_names[fields["topicId"]] = fields["name"]
                yield TopicChange(at_ms, fields["topicId"], "created")
            case "REMOVE_TOPIC":
                self._configs.pop((TOPIC, self.topic_names.get(fields["topicId"], "")), None)
                yield TopicChange(at_ms, fields["topicId"], "deleted")
            case "PARTITION":
                self.assignments[fields["topicId"], fields["partitionId"]] = Assignment.from_record(fields)
                yield PartitionAdded(at_ms, fields["topicId"], fields["partitionId"])
            case "PARTITION_CHANGE":
                key = fields["topicId"], fields["partitionId"]
                if before := self.assignments.get(key):
                    self.assignments[key] = before.changed_by(fields)
                yield PartitionChange(at_ms, *key, before, fields)
            case "CONFIG":
                yield from self._config_changes(fields, at_ms)
            case kind:
                for change in self._broker_changes(kind, fields, at_ms):
                    if change.what == "started" or self._broker_states.get(change.broker_id) != change.what:
                        yield change
                    self._broker_states[change.broker_id] = change.what

    def _config_changes(self, fields: Message, at_ms: int) -> Iterator[ConfigChange]:
        key, new = fields["name"] or "", fields["value"]
        values = self._configs.setdefault((fields["resourceType"], fields["resourceName"]), {})
        is_old_known, old = self._knows_all or key in values, values.pop(key, None)
        if new is not None:
            values[key] = new
        if old == new and is_old_known and new != REDACTED:
            return
        yield ConfigChange(
            at_ms, fields["resourceType"], fields["resourceName"] or "", key, old, new, is_old_known
        )

    def _broker_changes(self, kind: str, fields: Message, at_ms: int) -> Iterator[BrokerChange]:
        broker_id: int = fields["brokerId"] if "brokerId" in fields else fields.get("id", -1)
        # A registration with the same incarnation only amends the earlier one.
        if kind == "REGISTER_BROKER" and self._incarnations.get(broker_id) != fields["incarnationId"]:
            self._incarnations[broker_id] = fields["incarnationId"]
            yield BrokerChange(at_ms, broker_id, "started")
        elif kind == "UNREGISTER_BROKER":
            yield BrokerChange(at_ms, broker_id, "unregistered")
        elif kind == "FENCE_BROKER" or (
            kind == "BROKER_REGISTRATION_CHANGE" and fields.get("fenced") == FENCED
        ):
            yield BrokerChange(at_ms, broker_id, "fenced")
        elif kind == "UNFENCE_BROKER" or fields.get("fenced") == UNFENCED:
            yield BrokerChange(at_ms, broker_id, "unfenced")
        elif kind == "BROKER_REGISTRATION_CHANGE" and fields.get("inControlledShutdown"):
            yield BrokerChange(at_ms, broker_id, "shutting-down")


def _committed(records: Iterable[MetadataRecord]) -> Iterator[MetadataRecord]:
    """Leaves out a metadata transaction that was aborted, or has not ended."""
    begin, end, abort = "BEGIN_TRANSACTION", "END_TRANSACTION", "ABORT_TRANSACTION"
    pending: list[MetadataRecord] | None = None
    for record in records:
        if record.kind in (begin, end, abort):
            yield from (pending or ()) if record.kind == end else ()
            pending = [] if record.kind == begin else None
        elif pending is None:
            yield record
        else:
            pending.append(record)
