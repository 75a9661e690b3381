"""The sizes and times of files, as a capture keeps them."""

from collections.abc import Iterable
from contextlib import suppress

from logparse.capture.format import SUMMED_INDEXES, SUMMED_SNAPSHOTS, SavedFile
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.folder import Folder, FolderSizes, Sizes
from logparse.logdir.model import LogDir, PartitionDir


def files_of_log_dir(
    log_dir: LogDir, counted: set[str], findings: list[Finding]
) -> tuple[dict[str, SavedFile], dict[str, SavedFile | None]]:
    """Its files and its folders. `counted` are the paths of all log dirs and partitions in the capture."""
    if not (log_dir.is_whole or log_dir.was_used_by_broker):
        return {}, {}  # someone's own folder, in which a partition was put
    folders = {
        # Only root may read lost+found, so failing to read it is no finding.
        name: _total(log_dir.folder.below(name), counted, [] if name == "lost+found" else findings)
        for name in sorted(log_dir.folders)
    }
    return _stat(log_dir.folder, sorted(log_dir.files)), folders


def files_of_partition(
    partition: PartitionDir, findings: list[Finding]
) -> tuple[dict[str, SavedFile], dict[str, SavedFile]]:
    """Its files and its folders. The closed logs are left out, because the segments describe them."""
    folder, live = partition.folder, partition.live_segments
    survey = FolderSizes(folder, findings).survey()
    if not survey:
        return {}, {}
    closed = {segment.file for segment in live[:-1]}
    newest_indexes = [names.sibling(s.file, kind) for s in live[-2:] for kind in ("index", "timeindex")]
    is_own = partition.partition >= 0 or not partition.focus
    files = _stat(folder, sorted(set(survey.rest.files if is_own else ()).union(partition.focus) - closed))
    for name, total, newest in (
        (SUMMED_INDEXES, survey.indexes, newest_indexes),
        (SUMMED_SNAPSHOTS, survey.snapshots, filter(None, [partition.last_snapshot])),
    ):
        suffixes = (".index", ".timeindex") if name == SUMMED_INDEXES else (".snapshot",)
        files |= _stat(folder, newest)
        apart = [file for other, file in files.items() if other[20:] in suffixes and other[:20].isdecimal()]
        files[name] = _remainder(total, apart)
    below = {name: _total(folder.below(name), set(), findings) for name in survey.rest.folders if is_own}
    return files, {name: total for name, total in below.items() if total}


def _stat(folder: Folder, file_names: Iterable[str]) -> dict[str, SavedFile]:
    files = {}
    for name in file_names:
        with suppress(OSError):  # a running broker may have removed it
            file = folder.stat(name)
            files[name] = SavedFile(file.size_bytes, file.allocated_bytes, file.mtime_ms)
    return files


def _remainder(total: Sizes, apart: list[SavedFile]) -> SavedFile:
    return SavedFile(
        size_bytes=max(0, total.apparent - sum(file.size_bytes for file in apart)),
        allocated_bytes=max(0, total.allocated - sum(file.allocated_bytes for file in apart)),
        mtime_ms=0,
    )


def _total(folder: Folder, counted: set[str], findings: list[Finding]) -> SavedFile | None:
    if folder.path in counted:
        return None
    sizes = FolderSizes(folder, findings)
    return SavedFile(*sizes.of_tree(skip=counted), sizes.newest_mtime_ms())
