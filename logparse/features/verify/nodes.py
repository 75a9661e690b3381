"""Works out which log dirs would be started together, and what the start would read in each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from logparse.broker.configured_dirs import ConfiguredDir
from logparse.broker.model import Broker, Partition
from logparse.broker.release import Release, ReleaseNumber
from logparse.features.verify.quorum_state import last_voters
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.system_topics.metadata import Image

if TYPE_CHECKING:
    from logparse.config.broker_file import BrokerFile

METADATA_FOLDER = f"{names.METADATA_TOPIC}-0"


class Node(NamedTuple):
    """One process that would be started: a broker, a controller, or both."""

    broker: Broker
    strangers: list[Broker]
    """Its log dirs whose ids are wrong or lost. An inspection counts each as a broker of its own."""
    config: "BrokerFile | None" = None
    """--broker-config, if that is known to be this node's, and not only a source of settings for it."""

    @property
    def is_kraft(self) -> bool:
        return self.broker.is_kraft

    @property
    def configured_dirs(self) -> tuple[ConfiguredDir, ...]:
        return self.broker.configured_dirs if self.config else ()

    @property
    def knows_its_dirs(self) -> bool:
        """Whether the configuration names its log dirs, and the state of each of them is known."""
        return bool(self.configured_dirs) and all(d.state != "not-seen" for d in self.configured_dirs)

    @property
    def log_dirs(self) -> list[LogDir]:
        """Everything that was found, including what a start would not read."""
        return [log_dir for broker in (self.broker, *self.strangers) for log_dir in broker.log_dirs]

    @property
    def partitions(self) -> list[Partition]:
        return [partition for broker in (self.broker, *self.strangers) for partition in broker.partitions]

    @property
    def started_dirs(self) -> list[LogDir]:
        """The log dirs that a start reads. A folder in which a person gathered some partitions is not one."""
        return [
            log_dir
            for log_dir in self.log_dirs
            if self.entry_for(log_dir) or (log_dir.was_used_by_broker and not self.is_left_out(log_dir))
        ]

    @property
    def unseen_dirs(self) -> list[ConfiguredDir]:
        """The configured folders that a start reads, and that were not found under the PATHs."""
        unseen = [entry for entry in self.configured_dirs if entry.state == "not-seen"]
        if self.is_kraft:
            return unseen
        # A ZooKeeper broker treats all of log.dirs alike, so it does not matter which copy is which.
        unseen = [entry for entry in unseen if entry.holds_partitions]
        unmatched = [log_dir for log_dir in self.started_dirs if not self.entry_for(log_dir)]
        return unseen if len(unseen) > len(unmatched) else []

    @property
    def metadata_log(self) -> Partition | None:
        """The metadata log that a start replays. A ZooKeeper broker ignores or deletes the one it has."""
        left_out = {log_dir.path for log_dir in self.log_dirs if self.is_left_out(log_dir)}
        logs = (log for log in _metadata_logs(self.broker) if log.log_dir not in left_out)
        return next(logs, None) if self.is_kraft else None

    @property
    def image(self) -> Image | None:
        """The metadata that decides which folders the node keeps, if all of it is known."""
        image = self.broker.metadata
        return image if self.is_kraft and image and image.is_authoritative else None

    @property
    def has_metadata_records(self) -> bool:
        """Formatting leaves at most a folder with a first snapshot."""
        log = self.metadata_log
        return log is not None and bool(log.size_bytes or log.log_end_offset)

    @property
    def begins_a_new_cluster(self) -> bool:
        """The only voter has no metadata records. It asks no other node, whatever those still have."""
        is_only_voter = self.config is not None and self.config.voters == (self.broker.id,)
        return is_only_voter and self.knows_its_dirs and not self.has_metadata_records

    def release_to_start(self, given: ReleaseNumber | None) -> Release:
        """--kafka-version, or else the tag of its image, or else the release that last ran."""
        if given:
            return Release(given, "flag")
        if self.config and self.config.image_release:
            return Release(self.config.image_release, "image")
        return self.broker.release

    @property
    def is_only_a_controller(self) -> bool:
        return self.config is not None and self.config.process_roles == ("controller",)

    def entry_for(self, log_dir: LogDir) -> ConfiguredDir | None:
        return next((d for d in self.configured_dirs if d.log_dir and d.log_dir.path == log_dir.path), None)

    def is_left_out(self, log_dir: LogDir) -> bool:
        """Whether the configuration is known not to name this log dir."""
        is_in_place = any(entry.state == "in-place" for entry in self.configured_dirs)
        return (is_in_place or self.knows_its_dirs) and not self.entry_for(log_dir)

    def takes_partitions(self, log_dir: LogDir) -> bool:
        """Whether a start searches this log dir for partitions. It searches only those in log.dirs."""
        if self.is_left_out(log_dir) or self.is_only_a_controller:
            return False
        if entry := self.entry_for(log_dir):
            return entry.holds_partitions
        # A broker creates the checkpoint files in each of its log.dirs before it loads anything.
        has_partitions = any(partition.topic != names.METADATA_TOPIC for partition in log_dir.partitions)
        has_checkpoints = not log_dir.files.isdisjoint(names.CHECKPOINTS)
        return METADATA_FOLDER not in log_dir.folders or has_checkpoints or has_partitions

    def loads(self, log_dir: LogDir, partition: Partition) -> bool:
        if partition.topic == names.METADATA_TOPIC:
            return self.is_kraft and not self.is_left_out(log_dir)
        return self.takes_partitions(log_dir)


def is_formatted(log_dir: LogDir) -> bool:
    """Whether `kafka-storage format` has written to it."""
    return log_dir.identity.version == 1 or names.BOOTSTRAP in log_dir.files


def _metadata_logs(broker: Broker) -> list[Partition]:
    return [p for p in broker.partitions if p.topic == names.METADATA_TOPIC and p.state == "live"]


def find_nodes(brokers: Sequence[Broker]) -> list[Node]:
    """Every KRaft node has a metadata log, so a log dir without one is a part of some other node."""
    heads = [Node(broker, []) for broker in brokers if _metadata_logs(broker)]
    nodes = list(heads)
    for broker in (broker for broker in brokers if not _metadata_logs(broker)):
        owners = [head for head in heads if _may_own(head.broker, broker)]
        if len(owners) == 1 and not _is_in_place(broker):
            owners[0].strangers.append(broker)
        else:
            nodes.append(Node(broker, []))
    return [node._replace(config=_own_config(node.broker, is_alone=len(nodes) == 1)) for node in nodes]


def _is_in_place(broker: Broker) -> bool:
    return any(entry.state == "in-place" for entry in broker.configured_dirs)


def _own_config(broker: Broker, *, is_alone: bool) -> "BrokerFile | None":
    """One file may stand for a whole cluster's settings, but its ids and folders are one node's."""
    has_its_id = broker.id is not None and broker.id == broker.configured_id
    return broker.config_file if is_alone or has_its_id or _is_in_place(broker) else None


def _may_own(head: Broker, broker: Broker) -> bool:
    image, log_dir = head.metadata, broker.log_dirs[0]
    if not image or not log_dir.was_used_by_broker:
        return False
    if not is_formatted(log_dir):
        return broker.id is None and any(p.topic_id in image.topic_names for p in broker.partitions)
    if None in (head.id, broker.id) or head.id == broker.id:
        return True
    if any(broker.id in last_voters(log) for log in _metadata_logs(head)):
        return False
    # A node that never registered cannot have been given partitions.
    is_unregistered = image.is_complete and broker.id not in image.newest_supported
    return head.cluster_id == broker.cluster_id and is_unregistered
