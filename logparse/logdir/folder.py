"""One folder of a source: its files by name, and their sizes."""

import errno
import os
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from logparse.findings.model import Finding
from logparse.limits import Limits
from logparse.segment.blob import Blob
from logparse.sources.base import Description, FileFields, FileInfo, Listing, Source
from logparse.sources.failures import unreadable

_MAX_TEXT_BYTES = 64 << 20


class Sizes(NamedTuple):
    apparent: int
    """As `ls -l` shows it. This counts the holes in a sparse file."""
    allocated: int
    """As `du` shows it."""


class Folder(NamedTuple):
    """Every method raises `OSError` unless it says otherwise."""

    source: Source
    path: str
    limits: Limits

    def below(self, name: str) -> "Folder":
        return self._replace(path=os.path.join(self.path, name))

    def path_of(self, name: str) -> str:
        """Where a user finds this file. A remote segment is read as if it lay in this folder."""
        return self.source.stored_path(f"{self.path}/{name}")

    def narrowed_to(self, name: str) -> "Folder":
        """What another process needs in order to read this one file."""
        return self._replace(source=self.source.narrowed_to(f"{self.path}/{name}"))

    def listing(self) -> Listing:
        return self.source.listing(self.path)

    def stat(self, name: str) -> FileInfo:
        return self.source.stat(f"{self.path}/{name}")

    def open(self, name: str) -> Blob:
        return self.source.open(f"{self.path}/{name}")

    def read_end(self, name: str, length: int) -> tuple[int, bytes]:
        return self.source.read_end(f"{self.path}/{name}", length)

    def describe(
        self, measured: Sequence[str] = (), read: Sequence[str] = (), length: int = 0
    ) -> Description:
        """It raises no error."""
        return self.source.describe(self.path, measured, read, length)

    def small_files(self, names: Sequence[str], max_bytes: int) -> list[bytes | None]:
        """It raises no error. Any file for which it gives None has to be opened."""
        ends = self.describe(read=names, length=max_bytes).ends
        return [end[1] if end and len(end[1]) == end[0] else None for end in ends]

    def read_text(self, name: str) -> str:
        with self.open(name) as blob:
            if blob.size > _MAX_TEXT_BYTES:
                raise OSError(errno.EFBIG, os.strerror(errno.EFBIG), f"{self.path}/{name}")
            return blob.read(0, _MAX_TEXT_BYTES).decode(errors="replace")

    def mtime_ms(self, name: str) -> int | None:
        """None if the file is missing or cannot be read."""
        try:
            return self.stat(name).mtime_ms
        except OSError:
            return None


class Survey(NamedTuple):
    """A partition's folder, in which the many small files are only added up."""

    indexes: Sizes
    snapshots: Sizes
    rest: Listing


class FolderSizes:
    """Measures files without opening them. A file that has gone counts as empty."""

    def __init__(self, folder: Folder, findings: list[Finding]) -> None:
        self._folder, self._findings = folder, findings

    def of_files(self, *names: str) -> Sizes:
        return _add_up(self._stat_all(self._folder, names))

    def of_tree(self, name: str = "", skip: Container[str] = ()) -> Sizes:
        """The folder of this name, or else this whole folder, without the paths in `skip`."""
        return _add_up([*self._iter_files(self._folder.below(name) if name else self._folder, skip)])

    def newest_mtime_ms(self) -> int:
        return max((mtime_ms for _, _, mtime_ms, _ in self._iter_files(self._folder, ())), default=0)

    def survey(self) -> Survey | None:
        """None if the folder cannot be listed."""
        try:
            listing = self._folder.listing()
        except OSError as error:
            self._findings += unreadable(self._folder.path, error)
            return None
        indexes: list[str] = []
        snapshots: list[str] = []
        rest = listing._replace(files=[])
        by_suffix = {".index": indexes, ".timeindex": indexes, ".snapshot": snapshots}
        for file in listing.files:
            (by_suffix.get(file[20:], rest.files) if file[:20].isdecimal() else rest.files).append(file)
        return Survey(self.of_files(*indexes), self.of_files(*snapshots), rest)

    def _stat_all(self, folder: Folder, names: Sequence[str]) -> list[FileFields]:
        found = folder.describe(names).measured
        for name in [name for name, file in zip(names, found, strict=True) if not file]:
            try:
                found.append(folder.stat(name))
            except OSError as error:
                self._findings += unreadable(f"{folder.path}/{name}", error)
        return list(filter(None, found))

    def _iter_files(self, top: Folder, skip: Container[str]) -> Iterator[FileFields]:
        """Every file below a folder, once. A link back to a folder above it is not followed."""
        pending, seen = [top], top.source.ancestors(top.path)
        while pending:
            folder = pending.pop()
            try:
                if folder.path in skip or (identity := folder.source.identity(folder.path)) in seen:
                    continue
                seen.add(identity)
                listing = folder.listing()
            except OSError as error:
                self._findings += unreadable(folder.path, error)
                continue
            pending += map(folder.below, listing.folders)
            yield from self._stat_all(folder, listing.files)


def _add_up(files: Sequence[FileFields]) -> Sizes:
    return Sizes(sum([size for size, _, _, _ in files]), sum([allocated for _, allocated, _, _ in files]))
