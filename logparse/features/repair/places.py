"""What the command that replaces a folder needs to know about this machine's disks."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from logparse.advice.guards import Guard
from logparse.broker.model import Partition
from logparse.features.safety.guarding import still_stopped, unchanged
from logparse.records.model import LogCopy
from logparse.units import format_size


class Room(NamedTuple):
    moves_old_first: bool = False
    """Whether the log dir has room for the new folder only once the old one has left."""
    doubt: str | None = None


def take_guards(copies: Iterable[LogCopy]) -> dict[str, tuple[Guard, ...]]:
    """By the folder's path. They are taken before the records are read, so that no later write is missed."""
    return {
        copy.partition.path: (
            still_stopped(copy.broker.log_dir_of(copy.partition)),
            unchanged(copy.partition),
        )
        for copy in copies
        if not copy.partition.evidence.ends_in_remote_storage
    }


class Disks:
    """Counts the room that each command takes, after those before it."""

    def __init__(self, output: str) -> None:
        self._output = output
        self._free: dict[Hashable, float] = {}

    def reserve(self, partition: Partition, new_bytes: int) -> Room:
        """The new folder goes into the log dir, and the old one into the output."""
        log_disk, output_disk = (self._disk_of(partition, path) for path in (partition.log_dir, self._output))
        moved_bytes = 0 if log_disk == output_disk else partition.size_bytes
        if self._free[log_disk] + moved_bytes < new_bytes:
            return Room(doubt=_no_room(partition.log_dir, new_bytes, "the repaired copy"))
        if self._free[output_disk] < moved_bytes:
            return Room(doubt=_no_room(self._output, moved_bytes, "the damaged folder"))
        room = Room(moves_old_first=self._free[log_disk] < new_bytes)
        self._free[log_disk] -= new_bytes - moved_bytes
        self._free[output_disk] -= moved_bytes
        return room

    def _disk_of(self, partition: Partition, path: str) -> Hashable:
        """A file system that reports no size is taken to have room."""
        volume = partition.evidence.folder.source.volume(path)
        disk = volume.identity if volume else None
        self._free.setdefault(disk, volume.free_bytes if volume else float("inf"))
        return disk


def _no_room(path: str, size_bytes: int, what: str) -> str:
    return (
        f"{path} has no room for the {format_size(size_bytes)} of {what}. Make room, or repair again with the"
        " output on another disk, which must hold the partition twice."
    )
