"""The file systems that log dirs lie on."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from logparse.logdir.model import LogDir


class Space(NamedTuple):
    """As `df` has it."""

    log_dirs: list[str]
    used_bytes: int
    free_bytes: int
    """For a user other than root."""

    @property
    def used_share(self) -> float:
        return self.used_bytes / (self.used_bytes + self.free_bytes)


def find_volumes(log_dirs: Iterable[LogDir]) -> list[Space]:
    """An archive has none. Some network file systems tell no size, and a mounted image is always full."""
    volumes: dict[int, Space] = {}
    for path in (log_dir.path for log_dir in log_dirs if not log_dir.tree.is_archive):
        with suppress(OSError):
            status = os.statvfs(path)
            used, free = status.f_blocks - status.f_bfree, status.f_bavail
            is_image = status.f_flag & os.ST_RDONLY and not status.f_bfree
            if used + free > 0 and not is_image:
                space = Space([], used * status.f_frsize, free * status.f_frsize)
                volumes.setdefault(os.stat(path).st_dev, space).log_dirs.append(path)
    return list(volumes.values())
