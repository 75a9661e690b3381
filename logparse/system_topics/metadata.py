"""Rebuilds the cluster's metadata from the newest KRaft snapshot and the log after it."""

from collections.abc import Collection, Iterable, Iterator

from logparse._kaitai.kraft_snapshot import KraftSnapshot
from logparse.errors import FormatError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.cursor import Cursor
from logparse.logdir.evidence import PartitionEvidence, if_available
from logparse.logdir.folder import Folder
from logparse.logdir.model import PartitionDir
from logparse.logdir.names import parse_snapshot_name
from logparse.loops.columns import are_between
from logparse.segment.batch import CONTROL, KAITAI_ERRORS, NO_END, Record, parse
from logparse.segment.blocks import Block, both
from logparse.segment.splitting import read_records
from logparse.segment.walk import Damage, Walk
from logparse.sources.failures import describe_error
from logparse.system_topics.assignments import PARTITION, PARTITION_CHANGE, Assignment, Assignments
from logparse.system_topics.decode import control_type, decode_metadata, is_later_metadata
from logparse.system_topics.wire import Message, format_uuid

TOPIC, BROKER = 2, 4  # the resource types of a config record

_REGISTER_BROKER, _TOPIC, _CONFIG = 0, 2, 4
_REMOVE_TOPIC, _FEATURE_LEVEL, _ZK_MIGRATION_STATE, _BEGIN, _END, _ABORT = 9, 12, 21, 23, 24, 25
_FENCE, _UNFENCE, _BROKER_CHANGE = 7, 8, 17
FENCED, UNFENCED = 1, -1  # BrokerRegistrationFencingChange
_NEEDED = {
    _FENCE,
    _UNFENCE,
    _REGISTER_BROKER,
    _BROKER_CHANGE,
    _TOPIC,
    _CONFIG,
    _REMOVE_TOPIC,
    _FEATURE_LEVEL,
    _ZK_MIGRATION_STATE,
}
_KNOWN_CHANGES = bytes(version for version in range(256) if not is_later_metadata(PARTITION_CHANGE, version))
_ROUTINE = bytes(set(range(256)) - {*_NEEDED, PARTITION, _BEGIN, _END, _ABORT})
_IS_CHANGE = bytes(kind == PARTITION_CHANGE for kind in range(256))

NO_MIGRATION, TOPICS_NOT_COPIED, MIGRATION_FINISHED = 0, 2, 3  # ZkMigrationState


class Image:
    """As much of the metadata as bears on a log dir."""

    def __init__(self) -> None:
        self.topic_ids: dict[str, str] = {}
        self.topic_names: dict[str, str] = {}
        self.configs: dict[tuple[int, str], dict[str, str]] = {}
        self.config_changed_ms: dict[tuple[int, str], int] = {}
        self.metadata_version: int | None = None
        self.newest_supported: dict[int, int] = {}
        """By broker: the highest metadata.version that its release knows."""
        self.broker_epochs: dict[int, int] = {}
        self.zk_migration_state = NO_MIGRATION
        self.migrating_brokers: set[int] = set()
        """Those whose last registration was as a ZooKeeper broker that is being migrated."""
        self.cordoned_dirs: dict[int, list[str]] = {}
        """By broker: the directory ids of the log dirs that take no new replica."""
        self.fenced_at_ms: dict[int, int] = {}
        """By broker, for those that have not come back since. A snapshot does not keep this time."""
        self.racks: dict[int, str | None] = {}
        self.has_secured_listener = False
        """Whether a broker has registered a listener that does not speak plain text."""
        self.later_record: str | None = None
        """Describes a record that was left out because its version is not known."""
        self.next_offset = 0
        self.last_change_offset = -1
        """Of the last record that changed a topic, a partition or a setting."""
        self.last_epoch = 0
        self.last_written_ms: int | None = None
        self.is_complete = True
        """False if a part of the log is missing or cannot be decoded."""
        self.is_abandoned = False
        """True if its broker has gone on without it, as after a migration that was rolled back."""
        self._assignments = Assignments()
        self._pending: list[Record] | None = None

    def partition_numbers(self, topic: str) -> Collection[int]:
        return self._assignments.partition_numbers(self.topic_ids.get(topic, ""))

    def partition_count(self, topic: str) -> int:
        return len(self.partition_numbers(topic))

    @property
    def is_authoritative(self) -> bool:
        """Whether a topic that is not in it does not exist. A migration begins with no topics in the log."""
        awaits_topics = self.zk_migration_state == TOPICS_NOT_COPIED or (
            self.zk_migration_state == NO_MIGRATION and bool(self.migrating_brokers)
        )
        return self.is_complete and not self.is_abandoned and not awaits_topics

    def assignment(self, topic: str, partition: int) -> Assignment | None:
        return self._assignments.find(self.topic_ids.get(topic, ""), partition)

    def assignment_at_deletion(self, topic_id: str, partition: int) -> Assignment | None:
        """None if the topic exists, or was deleted before the newest snapshot."""
        return None if topic_id in self.topic_names else self._assignments.find(topic_id, partition)

    def replay(self, record: Record) -> None:
        """Records between a transaction's begin and end take effect at its end (MetadataBatchLoader)."""
        value = record.value or b""
        if len(value) < 3 or value[0] != 1:
            raise FormatError("it is not a metadata record of Kafka 3.0 or later")
        if value[1] in (_TOPIC, PARTITION, _CONFIG, PARTITION_CHANGE, _REMOVE_TOPIC):
            self.last_change_offset = record.offset
        if value[1] in (*_NEEDED, PARTITION, PARTITION_CHANGE) and is_later_metadata(value[1], value[2]):
            self.later_record = f"a record of type {value[1]} has version {value[2]}, which is not known"
        elif value[1] == _BEGIN:
            self._pending = []
        elif value[1] in (_END, _ABORT):
            for pending in (self._pending or ()) if value[1] == _END else ():
                self._apply(pending.value or b"", pending.timestamp_ms)
            self._pending = None
        elif self._pending is None:
            self._apply(value, record.timestamp_ms)
        else:
            self._pending.append(record)

    def replay_block(self, block: Block) -> str | None:
        """Returns what is wrong with it. Most blocks hold only partition changes and idle ticks."""
        values, batches = block.values, block.batches
        kinds = values.bytes_at(1, _TOPIC)
        is_whole = batches.base_offsets[0] == self.next_offset == block.run.next_offset - len(block)
        is_routine = is_whole and self._pending is None and not kinds.translate(None, _ROUTINE)
        is_routine = is_routine and not values.bytes_at(2, 0).translate(None, _KNOWN_CHANGES)
        if is_routine and 0 not in both(
            both(values.begin_with(b"\1"), are_between(values.sizes, 3, NO_END)),
            block.have_attributes(CONTROL, 0),
        ):
            if changes := block.only(kinds.translate(_IS_CHANGE)):
                self.last_change_offset = changes.records.offsets[-1]
                self._assignments.add_changes([value or b"" for value in changes.values.to_list()])
            trouble = None
        else:
            trouble = self._replay_each(block)
        self.next_offset = block.run.next_offset
        self.last_epoch, self.last_written_ms = batches.leader_epochs[-1], batches.max_timestamps[-1]
        return trouble

    def _replay_each(self, block: Block) -> str | None:
        trouble, records, batches = None, block.record_list(), block.batches
        columns = batches.base_offsets, batches.last_offsets, batches.attributes, block.iter_rows_by_batch()
        for base_offset, last_offset, attributes, rows in zip(*columns, strict=True):
            if base_offset > self.next_offset:
                trouble = f"offsets {self.next_offset} to {base_offset - 1} are in no log or snapshot"
            for record in () if attributes & CONTROL else records[rows.start : rows.stop]:
                try:
                    if record.offset >= self.next_offset:
                        self.replay(record)
                except FormatError as error:
                    trouble = f"offset {record.offset} cannot be decoded: {error}"
            self.next_offset = last_offset + 1
        return trouble

    def _apply(self, value: bytes, timestamp_ms: int) -> None:
        kind = value[1]
        if kind == PARTITION:
            self._assignments.add_partition(value)
        elif kind == PARTITION_CHANGE:
            self._assignments.add_changes([value])
        if kind not in _NEEDED:
            return
        fields = decode_metadata(None, value).value or {}
        if kind in (_REGISTER_BROKER, _FENCE, _UNFENCE, _BROKER_CHANGE):
            self._apply_to_broker(kind, fields, timestamp_ms)
        elif kind == _TOPIC:
            self.topic_ids[fields["name"]] = fields["topicId"]
            self.topic_names[fields["topicId"]] = fields["name"]
        elif kind == _REMOVE_TOPIC:
            name = self.topic_names.pop(fields["topicId"], "")
            self.topic_ids.pop(name, None)
            self.configs.pop((TOPIC, name), None)
        elif kind == _CONFIG:
            resource = fields["resourceType"], fields["resourceName"]
            self.config_changed_ms[resource] = timestamp_ms
            if fields["value"] is None:
                self.configs.get(resource, {}).pop(fields["name"], None)
            else:
                self.configs.setdefault(resource, {})[fields["name"]] = fields["value"]
        elif kind == _FEATURE_LEVEL and fields["name"] == "metadata.version":
            self.metadata_version = fields["featureLevel"]
        elif kind == _ZK_MIGRATION_STATE:
            self.zk_migration_state = fields["zkMigrationState"]

    def _apply_to_broker(self, kind: int, fields: Message, timestamp_ms: int) -> None:
        broker_id: int = fields["brokerId"] if "brokerId" in fields else fields["id"]
        change = fields.get("fenced") if kind == _BROKER_CHANGE else None
        if kind == _FENCE or change == FENCED:
            self.fenced_at_ms[broker_id] = timestamp_ms
        elif kind != _BROKER_CHANGE or change == UNFENCED:
            self.fenced_at_ms.pop(broker_id, None)
        if kind == _BROKER_CHANGE and fields.get("cordonedLogDirs") is not None:
            self.cordoned_dirs[broker_id] = fields["cordonedLogDirs"]
        elif kind == _REGISTER_BROKER:
            self.racks[broker_id] = fields["rack"]
            self.cordoned_dirs[broker_id] = fields.get("cordonedLogDirs") or []
            self.has_secured_listener |= any(each["securityProtocol"] for each in fields["endPoints"] or ())
            self.broker_epochs[broker_id] = fields["brokerEpoch"]
            self.migrating_brokers.discard(broker_id)
            if fields.get("isMigratingZkBroker"):
                self.migrating_brokers.add(broker_id)
            for feature in fields["features"] or ():
                if feature["name"] == "metadata.version":
                    self.newest_supported[broker_id] = feature["maxSupportedVersion"]


def newest_image(images: Iterable[Image | None]) -> Image | None:
    """The newest of one cluster's copies of the metadata. An authoritative copy beats any other.

    The copies differ because a broker that has been down still has what it last heard. Like a voter, this
    compares epochs before offsets: a longer copy may end in records that were never committed.
    """
    return max(
        filter(None, images),
        key=lambda image: (image.is_authoritative, image.last_epoch, image.next_offset),
        default=None,
    )


def find_removed_topic_ids(log: PartitionEvidence) -> list[str]:
    """A snapshot keeps no trace of a deleted topic, so this reads every segment."""
    return log.digest("removed_topic_ids", lambda: list(_iter_removed_topic_ids(log)))


def _iter_removed_topic_ids(log: PartitionEvidence) -> Iterator[str]:
    for _, batch, records in if_available(log.records([])) or ():
        for record in () if batch.is_control else records:
            if record.value and record.value.startswith(bytes([1, _REMOVE_TOPIC])):
                yield format_uuid(record.value[3:19])


def snapshot_files(folder: Folder) -> list[tuple[int, str]]:
    """Each snapshot's end offset and name, newest first."""
    try:
        named = ((parse_snapshot_name(file), file) for file in folder.listing().files)
        return sorted(
            ((name.end_offset, file) for name, file in named if name and not name.state), reverse=True
        )
    except OSError:
        return []


def iter_snapshot(folder: Folder, file: str) -> Iterator[Record]:
    """Its data records. Raises `FormatError`, perhaps only at the end, unless the snapshot is whole."""
    last_control = None
    with folder.open(file) as blob:
        try:
            parse(KraftSnapshot, blob.read(0, 4096))
        except KAITAI_ERRORS:
            raise FormatError("it does not start with a snapshot header") from None
        for batch in Walk(blob, limits=folder.limits):
            if isinstance(batch, Damage):
                raise FormatError(f"{batch.reason}, at byte {batch.position}")
            records = read_records(batch, folder.limits)
            last_control = control_type(records[-1].key) if batch.is_control and records else None
            if not batch.is_control:
                yield from records
    if last_control != "SnapshotFooter":
        raise FormatError("it ends without a snapshot footer")


def _load_snapshot(folder: Folder, findings: list[Finding]) -> Image:
    for end_offset, file in snapshot_files(folder):
        image, path = Image(), f"{folder.path}/{file}"
        try:
            for record in iter_snapshot(folder, file):
                image.replay(record)
        except FileNotFoundError:
            continue
        except (FormatError, OSError) as error:
            reason = describe_error(path, error) if isinstance(error, OSError) else error
            findings.append(Finding(Code.BAD_METADATA_SNAPSHOT, "error", f"cannot be loaded: {reason}", path))
        else:
            name = parse_snapshot_name(file)
            image.next_offset, image.last_epoch = end_offset, name.epoch if name else 0
            image.last_change_offset = end_offset - 1
            image.config_changed_ms.clear()  # those were the snapshot's times, not the changes'
            return image
    return Image()


def read_metadata(log: PartitionDir, findings: list[Finding], earlier: Image | None = None) -> Image:
    """Given an `earlier` image of the same log, brings it up to date in place."""
    live = log.live_segments
    can_resume = (
        earlier
        and earlier.is_complete
        and live
        and live[0].base_offset <= earlier.next_offset <= live[-1].end_offset
    )
    image = earlier if earlier and can_resume else _load_snapshot(log.folder, findings)
    trouble = None
    for _, block in Cursor(log.folder, findings, image.next_offset).blocks(log.loaded_segments):
        trouble = image.replay_block(block) or trouble
    if live and (image.next_offset < live[-1].end_offset or live[-1].age_source == "unknown"):
        trouble = f"offsets from {image.next_offset} on cannot be read"
    trouble = trouble or image.later_record
    if trouble or not image.next_offset:
        image.is_complete = False
        message = f"topic overrides may be missing: {trouble or 'it holds no records'}"
        findings.append(Finding(Code.METADATA_INCOMPLETE, "warning", message, log.folder.path))
    return image
