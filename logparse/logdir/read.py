"""Reads a log dir: its own files, then its partitions."""

from collections.abc import Callable, Hashable, Iterator

from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.checkpoints import Checkpoint, Identity, is_lfs_pointer, parse_identity, parse_offsets
from logparse.logdir.copying import find_copying
from logparse.logdir.discover import Site, name_of
from logparse.logdir.folder import Folder
from logparse.logdir.model import LogDir, PartitionDir
from logparse.logdir.names import PartitionName
from logparse.logdir.partitions import read_loose_log, read_partition, read_text_file
from logparse.sources.base import Listing
from logparse.sources.failures import ignored_specials, unreadable

_FEW_FOLDERS = 64


class PartitionReader:
    def read_all(
        self, root: Folder, named: dict[str, PartitionName], *, was_stopped_cleanly: bool
    ) -> Iterator[PartitionDir | None]:
        """Reads these folders of a log dir, in order. It gives None for each that has gone."""

        def read(folder_name: str) -> PartitionDir | None:
            folder = root.below(folder_name)
            return read_partition(folder, named[folder_name], was_stopped_cleanly=was_stopped_cleanly)

        if len(named) <= _FEW_FOLDERS or root.source.local_path(root.path) is None:
            yield from map(read, named)
            return
        from logparse.sources.forks import map_in_processes  # slow to import

        for partition in map_in_processes(read, list(named)):  # another process sends a copy of the source
            yield partition and partition._replace(folder=root._replace(path=partition.folder.path))


class CachingPartitionReader(PartitionReader):
    """Reads a partition again only if a name in its folder, or its active log, has changed."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[object, PartitionDir]] = {}

    def read_all(
        self, root: Folder, named: dict[str, PartitionName], *, was_stopped_cleanly: bool
    ) -> Iterator[PartitionDir | None]:
        for folder_name, name in named.items():
            folder = root.below(folder_name)
            earlier, partition = self._known.pop(folder.path, (None, None))
            current = _change_mark(folder, partition)
            if current is None or current != earlier:
                partition = read_partition(folder, name, was_stopped_cleanly=was_stopped_cleanly)
            if partition:
                self._known[folder.path] = current, partition
            yield partition


def _change_mark(folder: Folder, partition: PartitionDir | None) -> Hashable | None:
    """It is taken before the read, so that a change during the read shows at the next one."""
    active = partition.live_segments[-1:] if partition else []
    return folder.source.change_mark([folder.path, *(f"{folder.path}/{segment.file}" for segment in active)])


def read_log_dir(
    site: Site,
    reader: PartitionReader,
    is_selected: Callable[[PartitionName], bool],
    context_topics: tuple[str, ...],
) -> LogDir:
    """Partitions of `context_topics` are read even if they were not asked for."""
    root, findings = site.folder, list[Finding]()
    try:
        listing = root.listing()
    except OSError as error:
        listing = Listing([], [], [])
        findings += unreadable(root.path, error) if site.is_whole else []
    if site.is_whole:
        findings += ignored_specials(root.path, listing)
    identity = read_text_file(root, names.META_PROPERTIES, parse_identity, findings)
    checkpoints = _read_checkpoints(root, findings)
    in_log_dir, is_clean = names.marks_log_dir(listing.files), names.CLEAN_SHUTDOWN in listing.files

    partitions, is_whole = [], site.is_whole
    wanted: dict[str, PartitionName] = {}
    choices: list[tuple[bool, tuple[str, ...]]] = []  # whether each is selected, and its files that are
    context = [folder for folder in listing.folders if folder.startswith(context_topics)]
    for folder_name in dict.fromkeys([*site.partitions, *context]):
        name = name_of(folder_name, in_log_dir=in_log_dir)
        selected = folder_name in site.partitions and is_selected(name)
        is_whole &= selected or folder_name not in site.partitions
        if not selected and name.topic not in context_topics:
            continue
        focus = site.partitions.get(folder_name) or []
        loose = [file for file in focus if not (names.is_partition_file(file) or names.parse_file_name(file))]
        if loose:
            partitions += _read_loose_logs(root.below(folder_name), loose, name, findings)
        if loose and loose == focus and name.topic not in context_topics:
            continue
        named = tuple(file for file in focus if file not in loose)
        wanted[folder_name] = name
        choices.append((selected and bool(named or not loose), named))
    found = reader.read_all(root, wanted, was_stopped_cleanly=is_clean)
    for partition, (selected, named) in zip(found, choices, strict=True):
        if partition:
            is_whole_partition = selected and not named
            partitions.append(
                partition if is_whole_partition else partition._replace(is_selected=selected, focus=named)
            )
    partitions.sort(key=lambda partition: (partition.topic, partition.partition, partition.state != "live"))
    log_dir = LogDir(
        folder=root,
        identity=identity or Identity(),
        files=frozenset(listing.files),
        folders=frozenset(listing.folders),
        checkpoints=checkpoints,
        partitions=tuple(partitions),
        is_whole=is_whole,
        focus=tuple(site.root_files),
        findings=tuple(findings),
    )
    return log_dir._replace(copying=find_copying(log_dir))


def _read_checkpoints(root: Folder, findings: list[Finding]) -> dict[str, Checkpoint]:
    checkpoints = {}
    for name in names.CHECKPOINTS:
        written_ms = root.mtime_ms(name)  # first, so that the content is at least this new
        if written_ms is None:
            continue
        if (offsets := read_text_file(root, name, parse_offsets, findings)) is not None:
            checkpoints[name] = Checkpoint(offsets, written_ms)
    return checkpoints


def _read_loose_logs(
    folder: Folder, files: list[str], name: PartitionName, findings: list[Finding]
) -> list[PartitionDir]:
    partitions = []
    for file in files:
        if partition := read_loose_log(folder, file, name):
            partitions.append(partition)
            continue
        with folder.open(file) as blob:
            start = blob.read(0, 64)
        if not start:  # a redirection leaves such a file when its command fails
            code, message = Code.NOT_A_LOG, "it is empty"
        elif is_lfs_pointer(start.decode(errors="replace")):
            code, message = Code.GIT_LFS_POINTER, "it is a Git LFS pointer, not the file itself"
        else:
            code, message = Code.NOT_A_LOG, "it is neither a Kafka log nor a tar or zip archive"
        findings.append(Finding(code, "error", message, f"{folder.path}/{file}"))
    return partitions
