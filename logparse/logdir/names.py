"""What Kafka's file and directory names say."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, cast

from logparse.findings.codes import Code

METADATA_TOPIC = "__cluster_metadata"
OFFSETS_TOPIC = "__consumer_offsets"
TRANSACTIONS_TOPIC = "__transaction_state"
SHARE_STATE_TOPIC = "__share_group_state"
REMOTE_LOG_TOPIC = "__remote_log_metadata"
SCHEMAS_TOPIC = "_schemas"
REMOTE_CACHE = "remote-log-index-cache"

META_PROPERTIES = "meta.properties"
LOCK = ".lock"
CLEAN_SHUTDOWN = ".kafka_cleanshutdown"
HIGH_WATERMARKS = "replication-offset-checkpoint"
RECOVERY_POINTS = "recovery-point-offset-checkpoint"
LOG_STARTS = "log-start-offset-checkpoint"
CLEANER_OFFSETS = "cleaner-offset-checkpoint"
CHECKPOINTS = (HIGH_WATERMARKS, RECOVERY_POINTS, LOG_STARTS, CLEANER_OFFSETS)
LEADER_EPOCHS = "leader-epoch-checkpoint"
PARTITION_METADATA = "partition.metadata"
BOOTSTRAP = "bootstrap.checkpoint"
MOVED_OUT = ".moved-out"
"""After a log dir's name, the folder that keeps what the command of `verify` took out of it."""
KEPT = "-kept"
"""After a log dir's name, the folder in which the first screen's command keeps deleted files."""

_PARTITION = re.compile(r"(?s)(.+)-([0-9]{1,10})(?:\.[^.]*-(delete|future|stray))?")
_SEGMENT_FILE = re.compile(
    r"([0-9]{1,20})\.(log|index|timeindex|txnindex|snapshot)(?:\.(deleted|cleaned|swap))?"
)
_REMOTE_SEGMENT = re.compile(r"[0-9]{1,20}-[A-Za-z0-9_-]{22}\.(?:log|rsm-manifest)")
_SNAPSHOT = re.compile(r"([0-9]{20})-([0-9]{10})\.checkpoint(?:\.(deleted|part))?")

PartitionState = Literal["live", "delete", "future", "stray", "remote"]
"""`remote` is for a folder of tiered storage, which belongs to no broker."""
LeftoverState = Literal["deleted", "cleaned", "swap"]
FileKind = Literal["log", "index", "timeindex", "txnindex", "snapshot"]


class PartitionName(NamedTuple):
    topic: str
    partition: int
    """-1 for a folder of segments whose name does not tell."""
    state: PartitionState


class FileName(NamedTuple):
    base_offset: int
    kind: FileKind
    state: LeftoverState | None


class SnapshotName(NamedTuple):
    end_offset: int
    epoch: int
    state: str | None


def parse_partition_name(name: str) -> PartitionName | None:
    """As LocalLog.parseTopicPartitionName does."""
    match = _PARTITION.fullmatch(name)
    if not match:
        return None
    return PartitionName(match[1], int(match[2]), cast("PartitionState", match[3] or "live"))


def parse_file_name(name: str) -> FileName | None:
    match = _SEGMENT_FILE.fullmatch(name)
    if not match:
        return None
    return FileName(int(match[1]), cast("FileKind", match[2]), cast("LeftoverState | None", match[3]))


def parse_snapshot_name(name: str) -> SnapshotName | None:
    match = _SNAPSHOT.fullmatch(name)
    return SnapshotName(int(match[1]), int(match[2]), match[3]) if match else None


def sibling(log_name: str, kind: str) -> str:
    """`5.log.deleted` and `index` give `5.index.deleted`."""
    return log_name.replace(".log", f".{kind}", 1)


def log_name(name: str) -> str:
    """The inverse of `sibling`."""
    parsed = parse_file_name(name)
    return name.replace(f".{parsed.kind}", ".log", 1) if parsed else name


def only_deleted(files: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(file for file in files if file.endswith(".deleted") and parse_file_name(file)))


def marks_log_dir(files: Iterable[str]) -> bool:
    """True if a broker has used the folder that holds these."""
    return any(name == META_PROPERTIES or name in CHECKPOINTS for name in files)


def is_partition_file(name: str) -> bool:
    """True for a name that marks its folder as a partition. A bare `1.log` could be anything."""
    if name in (LEADER_EPOCHS, PARTITION_METADATA):
        return True
    return name[:20].isdigit() and bool(parse_file_name(name) or parse_snapshot_name(name))


def is_remote_segment(name: str) -> bool:
    """Tiered storage names a log, and Aiven's manifest of it, by its base offset and the id of the upload."""
    return bool(_REMOTE_SEGMENT.fullmatch(name))


def foreign_format(name: str) -> Code | None:
    """The finding code for a segment of something that only resembles Kafka 0.8 and later."""
    if name.endswith(".kafka") and name[:-6].isdigit():
        return Code.KAFKA_0_7
    if name.endswith("-v1.log") and re.fullmatch(r"\d+-\d+-v1\.log", name):
        return Code.REDPANDA
    return None


def is_internal(topic: str) -> bool:
    """Kafka names its own topics so."""
    return topic.startswith("__")
