"""Inspects the same log dirs again and again, and costs little while nothing in them changes."""

import os
from collections.abc import Hashable

from logparse.broker.load import Loader
from logparse.broker.model import Inspection
from logparse.broker.request import Request
from logparse.logdir import names
from logparse.logdir.folder import Folder
from logparse.logdir.model import LogDir
from logparse.logdir.partitions import read_partition
from logparse.system_topics.metadata import read_metadata
from logparse.units import MINUTE

_LONGEST_REST_MS = 2 * MINUTE
"""Time alone can change an inspection: a broker that writes no checkpoints has stopped."""


class Follower:
    """Even an idle broker rewrites its checkpoints and adds to its metadata log, so those go by content."""

    def __init__(self, request: Request) -> None:
        self._request, self._loader = request, Loader(request, is_repeated=True)
        self._mark: Hashable | None = None
        self._load()

    def _load(self) -> None:
        self.inspection = self._loader.load()
        self._watched = [(log_dir, _paths_that_change(log_dir)) for log_dir in self.inspection.log_dirs]
        # Only the time of the next checkpoints will tell whether such a watermark is stuck.
        self._is_settled = all(p.high_watermark_source != "busy-broker" for p in self.inspection.partitions)

    def news(self) -> Inspection | None:
        """A new inspection, or None if the last one still holds."""
        # The mark is taken before the read, so that a change during the read shows at the next one.
        earlier, self._mark = self._mark, self._take_mark() if self._is_settled else None
        rest_ms = self._request.host.now_ms() - self.inspection.clock.wall_ms
        if self._mark is not None and self._mark == earlier and 0 <= rest_ms < _LONGEST_REST_MS:
            return None
        self._load()
        return self.inspection

    def _take_mark(self) -> Hashable | None:
        """A value that stays equal while nothing that matters changes; None if that cannot be promised."""
        disk, marks = self._request.host.disk, list[Hashable]()
        try:
            for log_dir, paths in self._watched:
                if (mark := log_dir.folder.source.change_mark(paths)) is None:
                    return None
                marks += mark, _own_files(log_dir.folder), self._last_metadata_change(log_dir)
            log_dirs = {log_dir.path for log_dir, _ in self._watched}
            marks += (disk.change_mark([path]) for path in _folders_above(self._request, log_dirs))
        except OSError:
            return None
        return tuple(marks)

    def _last_metadata_change(self, log_dir: LogDir) -> Hashable:
        """This brings the broker's image up to date, in place."""
        images = {own.path: own.image for b in self.inspection.brokers if (own := b.own_metadata)}
        for log in log_dir.partitions:
            if log.topic == names.METADATA_TOPIC and (image := images.get(log.folder.path)):
                name = names.PartitionName(log.topic, log.partition, log.state)
                fresh = read_partition(log.folder, name, was_stopped_cleanly=False)
                return fresh and read_metadata(fresh, [], image).last_change_offset
        return None


def _paths_that_change(log_dir: LogDir) -> list[str]:
    """Each partition's folder, and its active log."""
    return [
        path
        for partition in log_dir.partitions
        if partition.topic != names.METADATA_TOPIC
        for path in (
            partition.folder.path,
            *(f"{partition.folder.path}/{segment.file}" for segment in partition.live_segments[-1:]),
        )
    ]


def _own_files(root: Folder) -> Hashable:
    listing = root.listing()
    checkpoints = tuple(root.read_text(name) for name in names.CHECKPOINTS if name in listing.files)
    lasting = frozenset(name for name in listing.files if not name.endswith(".tmp"))
    return frozenset(listing.folders), lasting, checkpoints, root.mtime_ms(names.LOCK)


def _folders_above(request: Request, log_dirs: set[str]) -> list[str]:
    """The PATHs in which a new log dir could appear."""
    return [path for path in map(os.path.abspath, request.paths) if path not in log_dirs]
