"""From the PATHs that a user gives to the log dirs and partitions that they mean."""

import os
import re
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, assert_never

from logparse.buckets.urls import absolute, parent_and_name
from logparse.errors import PathError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.limits import over_limit
from logparse.logdir import names
from logparse.logdir.folder import Folder
from logparse.logdir.names import PartitionName
from logparse.sources.base import STDIN, Listing, Source
from logparse.sources.failures import describe_error, ignored_specials, unreadable
from logparse.sources.registry import Location, SourceOptions, locate

if TYPE_CHECKING:
    from logparse.sources.bucket import Bucket

_ARCHIVE_NAME = re.compile(r"\.(tar(\.\w+)?|tgz|zip|capture)$")
_FOREIGN_FORMATS = {
    Code.KAFKA_0_7: "holds .kafka segments of Kafka 0.7 or older; only 0.8 and later can be read",
    Code.REDPANDA: "holds Redpanda segments, whose format is not Kafka's",
}

RemoteFolders = dict[Folder, list[str] | None]
"""The folders of tiered storage, each with the files that were named as PATH, or None for all."""


class Site:
    """A folder that holds partitions, and which of them were asked for."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.is_whole = False
        self.partitions: dict[str, list[str] | None] = {}
        """By folder name: the files that were named as PATH, or None for all."""
        self.root_files: list[str] = []
        """Files of the log dir itself that were named as PATH."""


def name_of(folder: str, *, in_log_dir: bool) -> PartitionName:
    """A copy may be called anything. Inside a log dir, though, the broker would not load it."""
    return names.parse_partition_name(folder) or PartitionName(folder, -1, "stray" if in_log_dir else "live")


class KafkaFileRoles:
    """Tells a source what Kafka's file names mean."""

    def __init__(
        self,
        needs_records_of: Callable[[PartitionName], bool],
        may_need_records_of: Callable[[PartitionName], bool] = lambda _: True,
    ) -> None:
        self._needs_records_of, self._may_need_records_of = needs_records_of, may_need_records_of

    def is_partition_file(self, name: str) -> bool:
        return names.is_partition_file(name) or names.is_remote_segment(name)

    def log_base_offset(self, name: str) -> int | None:
        parsed = names.parse_file_name(name)
        return parsed.base_offset if parsed and parsed.kind == "log" else None

    def needs_records(self, folder: str) -> bool:
        return self._needs_records_of(name_of(os.path.basename(folder), in_log_dir=False))

    def may_need_records(self, folder: str) -> bool:
        return self._may_need_records_of(name_of(os.path.basename(folder), in_log_dir=False))

    def missing_logs(self, folder: str, files: Sequence[str]) -> list[str] | None:
        """An index shows that its log was there, and every partition has at least one log."""
        name = name_of(os.path.basename(folder), in_log_dir=False)
        is_lone_file = len(files) == 1 and files[0][:20].isdecimal()  # it may have been packed for `dump`
        if name.state != "live" or is_lone_file:
            return None
        logs = [file for file in files if ".log" in file and names.parse_file_name(file)]
        has_live_log = any(not file.endswith((".deleted", ".cleaned")) for file in logs)
        indexed = {file[:20] for file in files if file[20:] in (".index", ".timeindex")}
        orphans = indexed.difference(file[:20] for file in logs)
        missing = sorted(f"{base}.log" for base in orphans if base.isdecimal())
        if missing or (not has_live_log and any(map(names.is_partition_file, files))):
            return missing
        return None


class Discovery:
    def __init__(self, paths: Sequence[str], options: SourceOptions) -> None:
        if paths.count(STDIN) > 1:
            raise PathError("- is given more than once, but standard input can hold only one archive")
        self._options = options
        self._folders: list[str] = []
        self.findings: list[Finding] = []
        self.captures: list[Source] = []
        """They say themselves what they hold, so they are not searched."""
        self.remote_folders: RemoteFolders = {}
        self._sites: dict[tuple[Source, Hashable], Site] = {}
        self._visited: set[tuple[Source, Hashable]] = set()
        self._fruitful: set[tuple[Source, Hashable]] = set()  # the folders that have Kafka's files below them
        self._links: list[str] = []  # the links to folders that the search has followed
        self._limits = options.limits
        self._archives: list[str] = []  # the files passed by in the search that seem to be archives
        buckets: dict[str, Bucket] = {}
        for path in dict.fromkeys(path if path == STDIN else absolute(path) for path in paths):
            try:
                self._add(locate(path, options, buckets))
            except FileNotFoundError:
                raise PathError(f"{path} does not exist") from None
            except OSError as error:
                raise PathError(f"{path} cannot be read: {describe_error(path, error)}") from None

    @property
    def sites(self) -> list[Site]:
        return list(self._sites.values())

    @property
    def hint(self) -> str:
        """What to add to the message that nothing was found."""
        if not self._archives:
            return ""
        return f"; an archive is read only if it is given as PATH, such as {self._archives[0]}"

    def add_configured(self, paths: Sequence[str], *, are_the_paths: bool) -> list[str]:
        """Takes each of these folders for a log dir, even if it is empty. Returns those that do not exist.

        Nothing outside the PATHs is looked at. If the PATHs hold only other log dirs, these paths are
        taken for those of a container or of another machine, and are left alone.
        """
        disk = self._options.host.disk
        found = {os.path.realpath(site.folder.path) for site in self.sites if site.folder.source is disk}
        if self.sites and not are_the_paths and found.isdisjoint(map(os.path.realpath, paths)):
            return []
        missing = []
        for path in (path for path in paths if are_the_paths or self._was_searched(path)):
            try:
                listing = disk.listing(path)
            except (FileNotFoundError, NotADirectoryError):
                missing.append(path)
            except OSError as error:
                self.findings += unreadable(os.path.abspath(path), error)
            else:
                site = self._site(disk, os.path.abspath(path))
                site.is_whole = True
                site.partitions |= dict.fromkeys(filter(names.parse_partition_name, sorted(listing.folders)))
        return missing

    def _was_searched(self, path: str) -> bool:
        return any(
            os.path.commonpath([spell(path), spell(folder)]) == spell(folder)
            for folder in self._folders
            for spell in (os.path.abspath, os.path.realpath)
        )

    def _site(self, source: Source, path: str) -> Site:
        return self._sites.setdefault(
            (source, source.identity(path)), Site(Folder(source, path, self._limits))
        )

    def _add(self, location: Location) -> None:
        source, path = location.source, location.path
        self.findings += source.findings
        match location.kind:
            case "folder":
                self._folders += filter(None, [source.local_path(path)])
                listing = source.listing(path)
                # A link to a partition may have any name. The folder that it leads to has Kafka's.
                is_misnamed = not names.parse_partition_name(os.path.basename(path))
                if location.link_target and is_misnamed and _holds_segments(listing):
                    path = location.link_target
                self._search(source, path, listing)
                self._report_barren(source, path)
            case "container":
                self._search(source, path, source.listing(path))
                self._add_lone_member(source, path)
                if not any(site.folder.source is source for site in self._sites.values()):
                    self._report_barren(source, path)
            case "capture":
                self.captures.append(source)
            case "file":
                self._add_file(source, path)
            case "special":
                message = "this was not read, because it is a FIFO, a socket or a device"
                self.findings.append(Finding(Code.NOT_A_FILE, "warning", message, path))
            case _:
                assert_never(location.kind)

    def _report_barren(self, source: Source, root: str) -> None:
        """Warns of a PATH, and of each link under it, that leads to none of Kafka's files."""
        for path in [root, *self._links]:
            if (source, source.identity(path)) not in self._fruitful:
                target = source.link_target(path)
                subject = (
                    f"this link leads to {target}, where" if target else "nothing was read here, because"
                )
                message = f"{subject} no log dir or segment was found"
                self.findings.append(Finding(Code.NOTHING_FOUND, "warning", message, path))
        self._links.clear()

    def _mark_fruitful(self, source: Source, path: str, depth: int) -> None:
        """Marks this folder, and those between it and the PATH."""
        for _ in range(depth + 1):
            self._fruitful.add((source, source.identity(path)))
            path = os.path.dirname(path)

    def _add_file(self, source: Source, path: str) -> None:
        folder, file = os.path.split(path)
        if names.is_remote_segment(file):
            named = self.remote_folders.setdefault(Folder(source, folder, self._limits), [])
            if named is not None:
                named.append(file)
        elif code := names.foreign_format(file):
            self.findings.append(Finding(code, "warning", _FOREIGN_FORMATS[code], folder))
        elif file in (names.META_PROPERTIES, names.BOOTSTRAP, *names.CHECKPOINTS):
            self._site(source, folder).root_files.append(file)
        else:
            self._focus_on(source, folder, file)

    def _focus_on(self, source: Source, folder: str, file: str) -> None:
        parent, name = parent_and_name(folder)
        focus = self._site(source, parent).partitions.setdefault(name, [])
        if focus is not None:
            focus.append(file)

    def _add_lone_member(self, archive: Source, path: str) -> None:
        """An archive of a single file stands for that file, whatever it is called."""
        listing = archive.listing(path)
        while len(listing.folders) == 1 and not listing.files:
            path = os.path.join(path, listing.folders[0])
            listing = archive.listing(path)
        folders = *self.remote_folders, *(site.folder for site in self._sites.values())
        is_known = any(folder.source is archive for folder in folders)
        if len(listing.files) == 1 and not (
            listing.folders or is_known or names.foreign_format(listing.files[0])
        ):
            self._focus_on(archive, path, listing.files[0])

    def _search(self, source: Source, root: str, listing: Listing) -> None:
        """Depth first. A link back to a folder above `root` would lead to what was not asked for."""
        above = source.ancestors(root)
        pending = [(path, 1) for path in reversed(self._visit(source, root, 0, listing))]
        while pending:
            path, depth = pending.pop()
            if depth > self._limits.max_depth:
                message = over_limit("its depth", "max_depth", self._limits)
                self.findings.append(Finding(Code.TOO_DEEP, "warning", message, path))
                continue
            try:
                if source.identity(path) not in above:
                    folders = self._visit(source, path, depth, source.listing(path))
                    if source.link_target(path):
                        self._links.append(path)
                    pending += ((below, depth + 1) for below in reversed(folders))
            except OSError as error:
                if os.path.basename(path) != "lost+found":  # root's alone, on every ext4 volume
                    self.findings += unreadable(path, error)

    def _visit(self, source: Source, path: str, depth: int, listing: Listing) -> list[str]:
        """Notes what a folder is, and returns those in it that remain to be searched."""
        if (identity := (source, source.identity(path))) in self._visited:
            if identity in self._fruitful:
                self._mark_fruitful(source, path, depth)
            return []
        self._visited.add(identity)
        folders = sorted(name for name in listing.folders if not name.endswith(names.MOVED_OUT))
        is_log_dir, holds_segments = names.marks_log_dir(listing.files), _holds_segments(listing)
        is_remote = not holds_segments and any(map(names.is_remote_segment, listing.files))
        if is_remote:
            self.remote_folders[Folder(source, path, self._limits)] = None
        if is_log_dir or holds_segments or is_remote:
            self._mark_fruitful(source, path, depth)
        else:  # what is odd inside a log dir or a partition is reported when that is read
            self.findings += ignored_specials(path, listing)
            if source.input_path(path) == path:  # not inside an archive
                self._archives += (
                    f"{path}/{file}" for file in sorted(listing.files) if _ARCHIVE_NAME.search(file)
                )
        if is_log_dir:
            site = self._site(source, path)
            site.is_whole = True
            site.partitions |= {name: None for name in folders if names.parse_partition_name(name)}
            folders = [name for name in folders if name not in site.partitions and name != names.REMOTE_CACHE]
        if holds_segments:
            parent, name = parent_and_name(path)
            site = self._site(source, parent)
            site.partitions[name] = None
            site.is_whole |= depth > 0
        elif code := next(filter(None, map(names.foreign_format, listing.files)), None):
            self.findings.append(Finding(code, "warning", _FOREIGN_FORMATS[code], path))
        return [os.path.join(path, name) for name in folders]


def _holds_segments(listing: Listing) -> bool:
    return any(
        map(names.is_partition_file, [*listing.others, *listing.files] if listing.others else listing.files)
    )
