"""What a capture holds. This is a stored format: see docs/capture.md before changing any type it names.

Nothing reaches a capture but through these types, so they are also the list of what may leave a broker.
"""

from dataclasses import dataclass
from typing import NamedTuple

from logparse.config.broker_file import BrokerFile
from logparse.config.topic_file import TopicFile
from logparse.findings.model import Finding
from logparse.logdir.check_signs import CheckSigns, Pulse
from logparse.logdir.checkpoints import Checkpoint, Copying, Identity
from logparse.logdir.epochs import EpochEntry
from logparse.logdir.evidence import BatchMark, DigestName, IndexEntries, NewestRecord
from logparse.logdir.losses import LostOffsets
from logparse.logdir.names import PartitionState
from logparse.logdir.segment_list import AgeSource, SegmentState
from logparse.segment.scan import OpenTransaction
from logparse.sources.base import Moment
from logparse.system_topics.assignments import Assignment
from logparse.system_topics.commit_jumps import CommitJumps
from logparse.system_topics.commits import Coordinated
from logparse.system_topics.metadata_past import MetadataPast
from logparse.system_topics.remote_log import RemotePartition
from logparse.system_topics.share_state import ShareState
from logparse.system_topics.transaction_state import CoordinatorEntry

OVERVIEW = "overview.json"
PARTITIONS = "partitions.jsonl"

SUMMED_INDEXES, SUMMED_SNAPSHOTS = "9" * 20 + ".index", "9" * 20 + ".snapshot"
"""A partition's older indexes and producer snapshots are kept as one file of each kind."""
SUMMED_FILES = "*"
"""All the files below a folder that is not a partition."""


def batches_member(number: int) -> str:
    return f"batches/{number}.jsonl"


def records_member(number: int) -> str:
    return f"records/{number}.jsonl"


class SavedFile(NamedTuple):
    size_bytes: int
    allocated_bytes: int
    mtime_ms: int


class SavedTotals(NamedTuple):
    batches: int
    records: int
    next_offset: int
    crc_ok: bool


class SavedSegment(NamedTuple):
    base_offset: int
    offset_count: int
    state: SegmentState
    file: str | None
    """None for the usual name of a live log."""
    size_bytes: int
    allocated_bytes: int
    mtime_ms: int
    max_timestamp_ms: int | None
    aged_from_ms: int | None
    """None if retention counts from `max_timestamp_ms`."""
    age_source: AgeSource


@dataclass(frozen=True)
class SavedExtent:
    records: int
    last_offset: int
    last_file: str


@dataclass(frozen=True)
class SavedEvidence:
    """The answers that `PartitionEvidence` gave. The keys that are strings are the names of log files."""

    first_timestamps_ms: dict[str, int | None]
    index_entries: dict[str, IndexEntries]
    newest_records: dict[str, NewestRecord]
    all_open_transactions: list[OpenTransaction] | None
    transaction_extents: dict[int, SavedExtent]
    """By the first offset of the transaction."""
    batches_at: dict[int, BatchMark | None]
    """By offset: the batch that holds it, or else the next."""
    tail_from_offset: int
    tail: list[BatchMark]
    """Every batch from that offset on."""
    has_all_batches: bool
    has_all_records: bool
    """Whether the capture has a member with the `BatchMark`s, or the `RecordMark`s, of the whole log."""
    losses: list[LostOffsets] | None = None
    """Each `file` is what follows the path of the partition's folder."""


@dataclass(frozen=True)
class SavedImage:
    """The fields of `Image`. A setting that may be secret has its name, and not its value."""

    topic_ids: dict[str, str]
    assignments: dict[str, dict[int, Assignment | None]]
    configs: dict[tuple[int, str], dict[str, str]]
    config_changed_ms: dict[tuple[int, str], int]
    metadata_version: int | None
    newest_supported: dict[int, int]
    zk_migration_state: int
    migrating_brokers: set[int]
    next_offset: int
    last_change_offset: int
    last_epoch: int
    last_written_ms: int | None
    is_complete: bool
    findings: list[Finding]
    cordoned_dirs: dict[int, list[str]] | None = None
    has_secured_listener: bool = False
    fenced_at_ms: dict[int, int] | None = None
    racks: dict[int, str | None] | None = None


@dataclass(frozen=True)
class Digests:
    """What the records of a system topic came to. Each topic has only some of these."""

    unavailable: dict[DigestName, str]
    """Why a digest could not be made."""
    image: SavedImage | None = None
    metadata_past: MetadataPast | None = None
    removed_topic_ids: list[str] | None = None
    commits: Coordinated | None = None
    commit_jumps: CommitJumps | None = None
    share_states: tuple[ShareState, ...] | None = None
    transactions: list[CoordinatorEntry] | None = None
    remote_log: tuple[RemotePartition, ...] | None = None


@dataclass(frozen=True)
class SavedPartition:
    """One line of partitions.jsonl."""

    log_dir: str
    folder: str
    topic: str
    partition: int
    state: PartitionState
    topic_id: str | None
    is_selected: bool
    focus: tuple[str, ...]
    segments: list[SavedSegment]
    totals: dict[str, SavedTotals]
    files: dict[str, SavedFile]
    """All but the closed logs."""
    folders: dict[str, SavedFile]
    leader_epochs: tuple[EpochEntry, ...]
    has_confluent_tier_state: bool
    open_transactions: tuple[OpenTransaction, ...]
    findings: tuple[Finding, ...]
    evidence: SavedEvidence
    digests: Digests | None


@dataclass(frozen=True)
class SavedVolume:
    identity: str
    """It is equal for two log dirs on one volume, also in two captures from one machine."""
    used_bytes: int
    free_bytes: int


@dataclass(frozen=True)
class SavedLogDir:
    path: str
    identity: Identity
    is_whole: bool
    is_locked: bool
    volume: SavedVolume | None
    files: dict[str, SavedFile]
    folders: dict[str, SavedFile | None]
    """None for one whose files are counted elsewhere."""
    checkpoints: dict[str, Checkpoint]
    findings: tuple[Finding, ...]
    broker_file: BrokerFile | None
    last_record_ms: int | None = None
    check_signs: CheckSigns | None = None
    """Those of its whole broker."""
    pulse: Pulse | None = None
    copying: Copying | None = None


@dataclass(frozen=True)
class SavedTruncation:
    partition_path: str
    file: str
    position: int
    offset: int
    end_offset: int
    size_bytes: int
    removed_files: list[str]


@dataclass(frozen=True)
class SavedVerification:
    """The fields of `Verification`. A partition is named by its path."""

    will_start: bool | None
    blockers: list[Finding]
    truncations: list[SavedTruncation]
    removals: dict[str, list[str]]
    log_ends: dict[str, int]
    findings: list[Finding]
    set_aside: dict[str, bool]
    unread: list[str]
    not_given: list[str]


@dataclass(frozen=True)
class Overview:
    """The one line of overview.json."""

    made_by: str
    moment: Moment
    log_dirs: list[SavedLogDir]
    findings: list[Finding]
    """Those that belong to no log dir."""
    topic_file: TopicFile | None
    kafka_version: tuple[int, ...] | None
    verification: SavedVerification | None
    """Only a capture that was taken with --deep has one."""
    faults: tuple[Finding, ...] = ()
    """What the checks of `verify` add to the summary."""
