"""The file systems that log dirs lie on."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from logparse.logdir.model import LogDir

_LEAST_FREE_BYTES = 32 << 20


class Space(NamedTuple):
    """One volume, as `df` shows it."""

    log_dirs: list[str]
    used_bytes: int
    free_bytes: int
    """What a user other than root can still write."""

    @property
    def used_share(self) -> float:
        return self.used_bytes / max(1, self.used_bytes + self.free_bytes)

    @property
    def has_no_room(self) -> bool:
        """Whether it may lack even the space that a start of the broker needs."""
        return self.free_bytes < _LEAST_FREE_BYTES


def find_volumes(log_dirs: Iterable[LogDir]) -> list[Space]:
    """Leaves out a log dir whose volume is not known, such as one in an archive."""
    volumes: dict[Hashable, Space] = {}
    for log_dir in log_dirs:
        if volume := log_dir.folder.source.volume(log_dir.path):
            space = volumes.setdefault(volume.identity, Space([], volume.used_bytes, volume.free_bytes))
            space.log_dirs.append(log_dir.path)
    return list(volumes.values())
