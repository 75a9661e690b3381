"""What is on disk, as it was found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from logparse.findings.model import Finding
from logparse.logdir.checkpoints import Checkpoint, Copying, Identity
from logparse.logdir.epochs import NO_EPOCHS, LeaderEpochs
from logparse.logdir.folder import Folder, FolderSizes
from logparse.logdir.folder import Sizes as Sizes
from logparse.logdir.folder import Survey as Survey
from logparse.logdir.loading import loaded_segments
from logparse.logdir.losses import LostOffsets
from logparse.logdir.names import CLEAN_SHUTDOWN, KEPT, LOCK, PartitionState, log_name, marks_log_dir
from logparse.logdir.segment_list import Segment as Segment
from logparse.logdir.segment_list import Segments, as_segments
from logparse.segment.scan import OpenTransaction
from logparse.segment.walk import NO_END
from logparse.units import MINUTE

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def only_live(segments: Sequence[Segment]) -> Segments:
    return as_segments(segments).only_live()


def only_named(segments: Sequence[Segment], files: Sequence[str]) -> Sequence[Segment]:
    """The segments that these files belong to. With no files, all of them."""
    if not files:
        return segments
    logs = {log_name(file) for file in files}
    return [segment for segment in segments if segment.file in logs]


class PartitionDir(NamedTuple):
    folder: Folder
    topic: str
    partition: int
    state: PartitionState
    topic_id: str | None = None
    segments: Sequence[Segment] = ()
    """In every state, ordered by base offset."""
    leader_epochs: LeaderEpochs = NO_EPOCHS
    last_snapshot: str | None = None
    first_cleaned_offset: int = NO_END
    deleted_files: tuple[str, ...] = ()
    """Logs, indexes and snapshots that the broker has renamed, and has yet to remove."""
    has_confluent_tier_state: bool = False
    open_transactions: tuple[OpenTransaction, ...] = ()
    findings: tuple[Finding, ...] = ()
    is_selected: bool = True
    """False if it was read only for what it says about other partitions."""
    focus: tuple[str, ...] = ()
    """The files that were named as PATH. It is empty if the whole partition was asked for."""
    captured_losses: tuple[LostOffsets, ...] | None = None
    """A capture keeps the verdict on absent offsets, in place of the indexes and batches that it rests on."""
    remote_end_offset: int = 0
    """Where the remote segments among `segments` end. Only committed records are ever uploaded."""
    remote_copy: "PartitionDir | None" = None
    """The remote segments as a log of their own, with those that repeat local segments."""

    @property
    def loaded_segments(self) -> Sequence[Segment]:
        return loaded_segments(self.segments, self.first_cleaned_offset)

    @property
    def live_segments(self) -> Segments:
        return only_live(self.segments)

    @property
    def focused_segments(self) -> Sequence[Segment]:
        return only_named(self.segments, self.focus)


class LogDir(NamedTuple):
    folder: Folder
    identity: Identity
    files: frozenset[str]
    folders: frozenset[str]
    checkpoints: dict[str, Checkpoint]
    partitions: tuple[PartitionDir, ...]
    is_whole: bool
    """False if only some of its partitions were asked for."""
    focus: tuple[str, ...]
    """Its own files that were named as PATH."""
    findings: tuple[Finding, ...]
    is_remote_storage: bool = False
    """True for a folder of tiered storage, which is no broker's."""
    last_record_ms: int | None = None
    """Only if its source has no file times: the time of its last write, which then stands in for them all."""
    copying: Copying | None = None

    @property
    def path(self) -> str:
        return self.folder.path

    @property
    def is_local(self) -> bool:
        """Whether a shell command on this machine could reach its files."""
        return self.folder.source.local_path(self.path) is not None

    @property
    def captured_path(self) -> str | None:
        """Where it was on the machine on which it was captured."""
        return self.folder.source.captured_path(self.path)

    @property
    def was_used_by_broker(self) -> bool:
        """False for a folder in which a person has only gathered some partitions."""
        return marks_log_dir(self.files)

    @property
    def is_kept(self) -> bool:
        """Each run of the command that keeps deleted files makes a folder that then passes for a log dir."""
        return not self.was_used_by_broker and self.path.rpartition("/")[0].endswith(KEPT)

    @property
    def was_stopped_cleanly(self) -> bool:
        return CLEAN_SHUTDOWN in self.files

    @property
    def is_locked(self) -> bool:
        """True only if its broker is certainly running. A broker in another container may not show."""
        return self.folder.source.is_locked(f"{self.path}/{LOCK}")

    @property
    def was_written_here(self) -> bool:
        """False for a copy, if that shows."""
        return self.has_own_file_times and not self.copying

    @property
    def has_own_file_times(self) -> bool:
        """False for a copy that has kept its file times. A checkpoint is renamed just after it is written."""
        delay_ms = self.folder.source.arrival_delay_ms
        newest = max(self.checkpoints, key=lambda name: self.checkpoints[name].mtime_ms, default=None)
        return not delay_ms(self.path) and (newest is None or delay_ms(f"{self.path}/{newest}") < MINUTE)

    def sizes(self, findings: list[Finding]) -> FolderSizes:
        return FolderSizes(self.folder, findings)

    def checkpointed(self, file: str, topic: str, partition: int) -> int | None:
        checkpoint = self.checkpoints.get(file)
        return checkpoint.offsets.get((topic, partition)) if checkpoint else None


def map_reading(
    log_dirs: Iterable[LogDir], read: Callable[[_Item], _Result], items: Sequence[_Item]
) -> Iterator[_Result]:
    """Like `map`, for work that only reads small files of these log dirs. It may run in other processes."""
    from logparse.sources.forks import map_in_processes  # slow to import

    return (
        map_in_processes(read, items) if all(log_dir.is_local for log_dir in log_dirs) else map(read, items)
    )
