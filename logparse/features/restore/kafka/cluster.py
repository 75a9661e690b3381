"""Asks the cluster about topics and groups, and changes them."""

from collections.abc import Collection, Mapping
from typing import Any

from logparse.errors import ClusterError
from logparse.features.restore.kafka.client import (
    REQUEST_SECONDS,
    Connection,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
    admin,
    error_of,
)
from logparse.features.restore.target import Noted, Target, TargetGroup, TargetTopic, notes_group, read_notes
from logparse.logdir.names import OFFSETS_TOPIC

_REFUSALS = KafkaError.INVALID_CONFIG, KafkaError.POLICY_VIOLATION, KafkaError.INVALID_REQUEST
_IN_USE = KafkaError.UNKNOWN_MEMBER_ID, KafkaError.ILLEGAL_GENERATION, KafkaError.STALE_MEMBER_EPOCH


def _only(futures: Mapping[Any, Any]) -> Any:
    (future,) = futures.values()
    return future.result()


def _unless(codes: Collection[int], futures: Mapping[Any, Any]) -> Any:
    """False for an error of these codes."""
    try:
        return _only(futures) or True
    except KafkaException as exception:
        if error_of(exception).code() not in codes:
            raise
        return False


class RunningCluster:
    """With one topic in view."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self.connection, self.topic = connection, topic
        with connection.trying("use --command-config"):
            self._admin = admin.AdminClient(connection.config({}))
        try:
            self._admin.list_topics(timeout=REQUEST_SECONDS)
        except KafkaException as exception:
            self._admin.poll(0)
            cause = connection.last_trouble or error_of(exception).str()
            hint = "" if connection.settings else ". For TLS or SASL, give --command-config"
            raise ClusterError(f"cannot connect to {connection.address}: {cause}{hint}") from None

    def look(self) -> Target:
        return self.connection.patiently(f"describe topic {self.topic}", self._look)

    def _look(self) -> Target:
        listed = self._admin.list_topics(timeout=REQUEST_SECONDS)
        settings = list(filter(None, map(self._settings_of, sorted(listed.brokers))))
        topic = self._look_at_topic() if self.topic in listed.topics else None
        return Target(self.topic, listed.cluster_id, len(listed.brokers), settings, topic)

    def _settings_of(self, broker_id: int) -> dict[str, str]:
        broker = admin.ConfigResource("broker", str(broker_id))
        entries = _unless([KafkaError.CLUSTER_AUTHORIZATION_FAILED], self._admin.describe_configs([broker]))
        return {name: entry.value for name, entry in (entries or {}).items() if entry.value}

    def _look_at_topic(self) -> TargetTopic:
        described = _only(self._admin.describe_topics(TopicCollection([self.topic])))
        topic_id = str(described.topic_id).replace("+", "-").replace("/", "_")  # Kafka's own spelling
        known_id = topic_id if topic_id.strip("A") else None
        entries = _only(self._admin.describe_configs([admin.ConfigResource("topic", self.topic)])).values()
        own = (e for e in entries if admin.ConfigSource(e.source) is admin.ConfigSource.DYNAMIC_TOPIC_CONFIG)
        numbers = range(len(described.partitions))
        starts = self._offsets(numbers, admin.OffsetSpec.earliest())
        return TargetTopic(
            id=known_id,
            replicas=min(len(partition.replicas) for partition in described.partitions),
            offsets=list(map(range, starts, self._offsets(numbers, admin.OffsetSpec.latest()))),
            own={each.name: each.value for each in own if each.value is not None},
            in_force={each.name: each.value for each in entries if each.value},
            notes=read_notes(self.topic, known_id, self._commits(notes_group(self.topic))),
        )

    def _offsets(self, numbers: range, which: Any) -> list[int]:
        asked = {TopicPartition(self.topic, number): which for number in numbers}
        futures = self._admin.list_offsets(asked, request_timeout=REQUEST_SECONDS)
        return [futures[partition].result().offset for partition in asked]

    def _has_groups(self) -> bool:
        """Asking about a group would make a new cluster create __consumer_offsets."""
        if OFFSETS_TOPIC in self._admin.list_topics(timeout=REQUEST_SECONDS).topics:
            return True
        return bool(self._admin.list_consumer_groups(request_timeout=REQUEST_SECONDS).result().valid)

    def _commits(self, group: str) -> dict[int, Noted]:
        return self._commits_of(group) if self._has_groups() else {}

    def _commits_of(self, group: str) -> dict[int, Noted]:
        asked = [ConsumerGroupTopicPartitions(group)]
        found = _only(self._admin.list_consumer_group_offsets(asked, require_stable=True)).topic_partitions
        own = (each for each in found or () if each.topic == self.topic and each.offset >= 0)
        return {each.partition: Noted(each.offset, each.metadata or "") for each in own}

    def members(self, group: str) -> int:
        def count() -> int:
            found = _unless([KafkaError.GROUP_ID_NOT_FOUND], self._admin.describe_consumer_groups([group]))
            return len(found.members) if found else 0

        return self.connection.patiently(f"describe group {group}", count)

    def groups(self, names: Collection[str]) -> dict[str, TargetGroup]:
        if not names or not self.connection.patiently("list the groups", self._has_groups):
            return {}
        return {name: self._group(name) for name in names}

    def _group(self, name: str) -> TargetGroup:
        commits = self.connection.patiently(
            f"read the commits of group {name}", lambda: self._commits_of(name)
        )
        return TargetGroup(self.members(name), {number: each.offset for number, each in commits.items()})

    def move(self, group: str, offsets: Mapping[int, int]) -> bool:
        """False if a member has joined. The coordinator tests that as it commits."""

        def commit() -> bool:
            commits = [TopicPartition(self.topic, number, offset) for number, offset in offsets.items()]
            asked = [ConsumerGroupTopicPartitions(group, commits)]
            answer = _unless(_IN_USE, self._admin.alter_consumer_group_offsets(asked))
            error = answer and next((each.error for each in answer.topic_partitions if each.error), None)
            if error and error.code() not in _IN_USE:
                raise KafkaException(error)
            return bool(answer) and not error

        return self.connection.patiently(f"move group {group}", commit)

    def accepts(self, settings: Mapping[str, str], *, exists: bool, replicas: int) -> bool:
        """This changes nothing."""

        def ask() -> bool:
            trial = self._altering(settings, True) if exists else self._creating(1, replicas, settings, True)
            try:
                return bool(_unless(_REFUSALS if settings else (), trial))
            except KafkaException as exception:
                if error_of(exception).code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
                return True  # somebody has just made it, and it is looked at again before it is used

        action = f"{'change the settings of' if exists else 'create'} topic {self.topic}"
        return (exists and not settings) or self.connection.patiently(action, ask)

    def _creating(self, partitions: int, replicas: int, settings: Mapping[str, str], is_trial: bool) -> Any:
        topic = admin.NewTopic(self.topic, partitions, replicas, config=dict(settings))
        return self._admin.create_topics([topic], validate_only=is_trial)

    def _altering(self, settings: Mapping[str, str], is_trial: bool) -> Any:
        entries = [
            admin.ConfigEntry(key, value, incremental_operation=admin.AlterConfigOpType.SET)
            for key, value in settings.items()
        ]
        resource = admin.ConfigResource("topic", self.topic, incremental_configs=entries)
        return self._admin.incremental_alter_configs([resource], validate_only=is_trial)

    def create(self, partitions: int, replicas: int, settings: Mapping[str, str]) -> None:
        """Somebody else may be quicker. Their topic is then judged like any that exists."""
        exists = [KafkaError.TOPIC_ALREADY_EXISTS]
        self.connection.patiently(
            f"create topic {self.topic}",
            lambda: _unless(exists, self._creating(partitions, replicas, settings, False)),
        )
        self.connection.patiently(f"see topic {self.topic}", lambda: self._look().topic)

    def grow(self, partitions: int) -> None:
        def has_grown() -> bool | None:
            if len(self._look_at_topic().offsets) >= partitions:
                return True
            wanted = [admin.NewPartitions(self.topic, partitions)]
            _unless([KafkaError.INVALID_PARTITIONS], self._admin.create_partitions(wanted))
            return None

        self.connection.patiently(f"add partitions to topic {self.topic}", has_grown)

    def alter(self, settings: Mapping[str, str], awaited: Mapping[str, str]) -> None:
        """Returns once a broker shows the `awaited` values."""
        action = f"change the settings of topic {self.topic}"
        self.connection.patiently(action, lambda: _unless((), self._altering(settings, False)))
        self.connection.patiently(
            action, lambda: awaited.items() <= self._look_at_topic().own.items() or None
        )
