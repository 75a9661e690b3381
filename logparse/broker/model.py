"""The inspection: what the brokers have in memory, rebuilt from their files. Every answer starts here."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from logparse.broker.configured_dirs import ConfiguredDir
from logparse.broker.release import Release, ReleaseNumber
from logparse.config.layers import Config
from logparse.findings.codes import Code
from logparse.findings.model import Finding, describe_unread, worst_first
from logparse.findings.unread import PASSED_OVER
from logparse.limits import Limits
from logparse.logdir.check_signs import CheckSigns, Pulse
from logparse.logdir.epochs import LeaderEpochs
from logparse.logdir.evidence import PartitionEvidence
from logparse.logdir.loading import loaded_segments
from logparse.logdir.losses import LostOffsets
from logparse.logdir.model import LogDir, Segment, only_live, only_named
from logparse.logdir.names import METADATA_TOPIC, PartitionName, PartitionState
from logparse.logdir.segment_list import Segments
from logparse.segment.scan import OpenTransaction
from logparse.system_topics.assignments import NO_LEADER, Assignment
from logparse.system_topics.metadata import BROKER, TOPIC, Image

if TYPE_CHECKING:
    from logparse.broker_log.events import BrokerLog, LoggedEvent
    from logparse.capture.restore import Capture
    from logparse.config.broker_file import BrokerFile
    from logparse.config.topic_file import TopicFile

ClockSource = Literal["clock", "capture", "given"]
Role = Literal["leader", "follower"]
LogStartSource = Literal["first-segment", "checkpoint", "leader-epochs"]
HighWatermarkSource = Literal["checkpoint", "no-checkpoint", "busy-broker"]
"""With the last two, the high watermark is assumed to be the log end offset."""


class Clock(NamedTuple):
    now_ms: int
    source: ClockSource
    wall_ms: int
    """The real time of the inspection."""


@dataclass(frozen=True, slots=True)
class Partition:
    """One broker's copy of a partition."""

    topic: str
    partition: int
    state: PartitionState
    path: str
    log_dir: str
    broker_id: int | None
    cluster_id: str | None
    topic_id: str | None
    is_selected: bool
    """False if it was read only for what it says about other partitions."""
    focus: tuple[str, ...]
    """The files that were named as PATH. It is empty if the whole partition was asked for."""
    is_current: bool
    """False for an earlier topic's folder, another broker's partition, or a log dir that is not in use."""
    is_moving: bool
    """Whether it is being moved to another log dir of its broker."""
    assignment: Assignment | None
    """From the newest metadata or from --topic-config. None if neither tells."""
    segments: Sequence[Segment]
    """In every state, ordered by base offset."""
    first_cleaned_offset: int
    log_start_offset: int
    log_start_source: LogStartSource
    log_end_offset: int
    high_watermark: int
    high_watermark_source: HighWatermarkSource
    leader_epochs: LeaderEpochs
    open_transactions: tuple[OpenTransaction, ...]
    """Those that the inspection came across, oldest first. `evidence` can find all of them."""
    config: Config
    release: Release
    was_compacted: bool
    """Whether the cleaner may have left gaps: the topic is compacted, or has a cleaner checkpoint."""
    cleaned_below: int | None
    """Its entry in the cleaner's checkpoint, or 0 if it has none. None if no such file speaks of it."""
    captured_losses: tuple[LostOffsets, ...] | None
    tiering_sign: str | None
    """What shows that the topic is tiered, if `config` does not show Apache Kafka's tiered storage."""
    tiering_doubt: str | None
    """Why tiering cannot be ruled out. Every `tiering_sign` is also such a reason."""
    mtimes_were_reset: bool
    has_file_times: bool
    """False in a bucket and in remote storage, where a segment's `mtime_ms` is only a stand-in."""
    findings: tuple[Finding, ...]
    """What was wrong with its own files."""
    evidence: PartitionEvidence
    is_kept: bool = False
    """Whether it was saved from a deletion, in a folder from which no broker serves or removes anything."""
    live_segments: Segments = field(init=False, repr=False, compare=False)
    size_bytes: int = field(init=False, repr=False, compare=False)
    """The data of the live segments. This is what retention.bytes limits."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "live_segments", only_live(self.segments))
        object.__setattr__(self, "size_bytes", sum(self.live_segments.column("size_bytes")))

    @property
    def name(self) -> str:
        return partition_name(self.topic, self.partition)

    @property
    def role(self) -> Role | None:
        if self.assignment is None or self.assignment.leader == NO_LEADER or self.broker_id is None:
            return None
        return "leader" if self.assignment.leader == self.broker_id else "follower"

    @property
    def is_out_of_sync(self) -> bool:
        """Whether the metadata shows that this copy may lack committed records."""
        if self.assignment is None or self.broker_id is None:
            return False
        return self.broker_id not in (*self.assignment.isr, *self.assignment.eligible_leaders)

    @property
    def is_start_known(self) -> bool:
        """The first local segment of a tiered log says nothing of where the log starts."""
        is_tiered = self.config.is_tiered or self.tiering_sign is not None
        return not is_tiered or self.log_start_source != "first-segment" or self.log_start_offset == 0

    @property
    def loaded_segments(self) -> Sequence[Segment]:
        """The live segments, with any swap of the cleaner's finished."""
        return loaded_segments(self.segments, self.first_cleaned_offset)

    @property
    def focused_segments(self) -> Sequence[Segment]:
        return only_named(self.segments, self.focus)

    @property
    def is_retained(self) -> bool:
        """Whether retention and compaction apply. The metadata log is trimmed by its snapshots instead."""
        return self.state == "live" and self.topic != METADATA_TOPIC

    @property
    def is_stray(self) -> bool:
        """Whether a broker has set it aside. A misnamed folder has that state too, but no number."""
        return self.state == "stray" and self.partition >= 0

    def is_remote(self, offset: int) -> bool:
        """Whether this offset can be read, but only from tiered storage."""
        if not self.config.is_tiered or not self.live_segments:
            return False
        return self.log_start_offset <= offset < self.live_segments[0].base_offset

    @property
    def is_partly_read(self) -> bool:
        """Whether it may hold sound records that were not seen."""
        return any(finding.leaves_unread(*PASSED_OVER) for finding in self.findings)

    @property
    def is_unlisted(self) -> bool:
        """Whether its folder could not be read, so that it only seems to have no segments."""
        return not self.segments and any(finding.code == Code.UNREADABLE for finding in self.findings)

    @property
    def is_readable(self) -> bool:
        """Whether any of its live segments could be read."""
        return any(segment.age_source != "unknown" for segment in self.live_segments)

    @property
    def is_end_known(self) -> bool:
        return bool(self.live_segments) and self.live_segments[-1].age_source != "unknown"


def _folders_up_from(path: str) -> Iterator[str]:
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def partition_name(topic: str, partition: int) -> str:
    return f"{topic}-{partition}" if partition >= 0 else topic


class OwnMetadata(NamedTuple):
    """A broker's own copy of the metadata log."""

    path: str
    image: Image
    findings: list[Finding]


class CleanerFaults(NamedTuple):
    """Those that the broker's log shows since its last start."""

    death: "LoggedEvent | None"
    """Of the last of its threads."""
    uncleanable: "dict[str, LoggedEvent]"
    """By the name of the partition."""

    def stopping(self, partition: Partition) -> "LoggedEvent | None":
        return (self.death or self.uncleanable.get(partition.name)) if partition.config.compacts else None


class Origin(NamedTuple):
    """What went into an inspection besides the log dirs."""

    findings: Sequence[Finding] = ()
    """From the search for log dirs and for running brokers."""
    topic_file: "TopicFile | None" = None
    captures: "Sequence[Capture]" = ()


class Liveness(NamedTuple):
    """`broker/liveness.py` decides this."""

    state: Literal["running", "stalled", "unknown", "crashed", "fenced", "stopped", "old"]
    """
    - A `stalled` broker has a process, and writes nothing. A `crashed` one has none.
    - `unknown` is for a recent copy without the mark of a clean stop. It is taken to be running.
    - It is `fenced` if another node's metadata shows that the cluster has lost it since its last write.
    - `old` files are those of a copy, or of a broker that has long been down.
    """
    for_ms: int = 0
    """Since its last write, or since it was fenced."""


@dataclass(frozen=True)
class Broker:
    """The log dirs that carry one node id."""

    id: int | None
    cluster_id: str | None
    log_dirs: tuple[LogDir, ...]
    partitions: tuple[Partition, ...]
    """This includes those that were not asked for, but were read for what they say about the others."""
    config: Config
    release: Release
    metadata: Image | None
    """The newest copy that any broker of its cluster holds."""
    last_checkpoint_ms: int | None
    """The latest sign that the broker was running."""
    started_ms: int | None
    """When .lock was made, which is at the last start that followed a clean stop."""
    liveness: Liveness
    """At the inspection's `now` or, if that is in the future, today."""
    mtimes_were_reset: bool
    configured_id: int | None
    """The node id in --broker-config."""
    config_file: "BrokerFile | None"
    """What --broker-config says of this broker."""
    is_kraft: bool
    configured_dirs: tuple[ConfiguredDir, ...] = ()
    """The folders that --broker-config names. It is empty if they are not known."""
    own_metadata: OwnMetadata | None = None
    topic_file: "TopicFile | None" = None
    captured_signs: CheckSigns | None = None
    pulse: Pulse | None = None
    log: "BrokerLog | None" = None
    cleaner_faults: CleanerFaults = field(default_factory=lambda: CleanerFaults(None, {}))

    @property
    def is_running(self) -> bool:
        """As far as can be told."""
        return self.liveness.state in ("running", "stalled", "unknown")

    def supposing(self, state: Literal["running", "stopped"]) -> "Broker":
        return replace(self, liveness=Liveness(state))

    @cached_property
    def allocated_bytes(self) -> dict[str, int]:
        """By path, what each of its log dirs uses. This looks at every file."""
        log_dirs = (log_dir for log_dir in self.log_dirs if log_dir.was_used_by_broker or log_dir.is_whole)
        return {log_dir.path: log_dir.sizes([]).of_tree().allocated for log_dir in log_dirs}

    def log_dir_of(self, partition: Partition) -> LogDir:
        return next(log_dir for log_dir in self.log_dirs if log_dir.path == partition.log_dir)

    def seen_running_at_ms(self, now_ms: int) -> int:
        """The latest instant up to `now_ms` at which the files show that the broker was running."""
        return min(now_ms, self.last_checkpoint_ms or 0)

    def unchanged_since_ms(self, topic: str) -> int:
        """The time of the latest start, or change to this topic's settings, that the files show."""
        changes = self.metadata.config_changed_ms if self.metadata else {}
        resources = (TOPIC, topic), (BROKER, ""), (BROKER, str(self.id))
        return max(self.started_ms or 0, *(changes.get(resource, 0) for resource in resources))


@dataclass(frozen=True)
class Inspection:
    """Everything that was found under the PATHs."""

    clock: Clock
    brokers: tuple[Broker, ...]
    findings: tuple[Finding, ...]
    is_deep: bool
    limits: Limits
    selects: Callable[[PartitionName], bool]
    """Whether a partition, found here or not, is within the question."""
    selects_topic: Callable[[str], bool]
    given_release: ReleaseNumber | None = None
    """--kafka-version. A broker's own `release` is the one that last ran, if its files tell."""
    origin: Origin = field(default_factory=Origin)
    remote_partitions: tuple[Partition, ...] = ()
    """What the folders of tiered storage hold. They belong to no broker, and are not among `partitions`."""
    with_remote_segments: "Callable[[], Inspection] | None" = None
    kept_partitions: tuple[Partition, ...] = ()
    """Those that were saved from a deletion. The purpose decides whether they are among `partitions` too."""

    @property
    def now_ms(self) -> int:
        return self.clock.now_ms

    def for_reading_records(self) -> "Inspection":
        """With any remote segments as a part of each log. No other question may be asked of the result."""
        return self.with_remote_segments() if self.with_remote_segments else self

    @property
    def log_dirs(self) -> list[LogDir]:
        return [log_dir for broker in self.brokers for log_dir in broker.log_dirs]

    @property
    def partitions(self) -> list[Partition]:
        """The partitions that were asked for."""
        return [partition for _, partition in self.iter_partitions()]

    @property
    def is_partly_read(self) -> bool:
        return any(finding.leaves_unread(*PASSED_OVER, "facts") for finding in self.findings)

    @property
    def unseen(self) -> list[str]:
        """A sentence for each way in which the input was not read whole. Each rules out an all-clear."""
        sentences = describe_unread(self.findings, *PASSED_OVER, "facts")
        if any(finding.code == Code.OLD_COPY and finding.severity != "info" for finding in self.findings):
            sentences.append("The files are old, so they may lack later writes and commits.")
        return sentences

    @cached_property
    def _brokers_by_folder(self) -> dict[str, set[int | None]]:
        """For each log dir, and each folder above one, the brokers whose log dirs it holds."""
        brokers: dict[str, set[int | None]] = {}
        for broker in self.brokers:
            for log_dir in broker.log_dirs:
                for folder in _folders_up_from(log_dir.path):
                    brokers.setdefault(folder, set()).add(broker.id)
        return brokers

    def attribute(self, findings: Iterable[Finding]) -> list[Finding]:
        """Gives each finding the broker that its file belongs to, and puts the worst first."""
        return worst_first(map(self._attributed, findings))

    def _attributed(self, finding: Finding) -> Finding:
        if finding.broker_id is not None:
            return finding
        known = self._brokers_by_folder
        owners = next((known[path] for path in _folders_up_from(finding.file or "/") if path in known), set())
        return replace(finding, broker_id=next(iter(owners))) if len(owners) == 1 else finding

    def iter_partitions(self) -> Iterator[tuple[Broker, Partition]]:
        for broker in self.brokers:
            yield from ((broker, partition) for partition in broker.partitions if partition.is_selected)
