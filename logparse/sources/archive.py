"""What tar and zip archives share: the tree of members, and its bounds.

Nothing is extracted under a member's own name.
"""

import errno
import os
import threading
import weakref
from collections.abc import Hashable
from contextlib import ExitStack
from typing import IO

from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.limits import Limits, over_limit
from logparse.segment.blob import Blob
from logparse.sources.base import STDIN, STDIN_NAME, FileInfo, FileRoles, Listing, Source
from logparse.sources.file_blob import FileBlob
from logparse.sources.page_cache import BorrowedPages
from logparse.sources.spool import Spool, TemporarySpace
from logparse.units import counted

MAX_SEGMENT_BYTES = 2**31  # Kafka's positions have 31 bits
_BLOCK_BYTES = 512
_MAX_IGNORED = 20


def in_whole_blocks(size_bytes: int) -> int:
    return (size_bytes + _BLOCK_BYTES - 1) // _BLOCK_BYTES * _BLOCK_BYTES


class Archive(Source):
    """Its paths are the archive's own path, then the member's name. A member's inode is its position."""

    def __init__(
        self,
        path: str,
        limits: Limits,
        roles: FileRoles,
        spool_bytes: int,
        *,
        releases_cache: bool = False,
        file: IO[bytes] | None = None,
    ) -> None:
        """If `file` is given, the archive reads that and closes it, and `path` is only its name."""
        self.is_snapshot = True
        self.has_payloads = True
        self.findings: list[Finding] = []
        self._path, self._limits, self._roles = path, limits, roles
        self._most_spooled_bytes = spool_bytes
        self._releases_cache = releases_cache
        self._listings = {path: Listing([], [], [])}
        self._files: dict[str, FileInfo] = {}
        self._folder_mtimes_ms: dict[str, int] = {}
        self._left_out: set[str] = set()
        self._space = TemporarySpace(path, "ask about fewer topics with --topic")
        self._spool = Spool(self._space)
        self._lock = threading.Lock()
        self._open_files = ExitStack()
        weakref.finalize(self, self._open_files.close)

        self._file = self._open_files.enter_context(file or open(path, "rb"))  # noqa: SIM115
        self._size_bytes = os.fstat(self._file.fileno()).st_size
        if releases_cache:
            borrowed = BorrowedPages(self._file.fileno(), 0, self._size_bytes)
            borrowed.before_reading(0, self._size_bytes, is_scan=True)
            self._open_files.callback(borrowed.release)
        self._read_members()
        is_read_to_the_end = not any(finding.severity == "error" for finding in self.findings)
        if is_read_to_the_end:  # otherwise the logs may be in the rest, and a finding says so
            self._note_left_out_logs()

    def _read_members(self) -> None:
        """Adds every member to the tree. Raises `PathError` if there is none to be read."""
        raise NotImplementedError

    def _is_over_limit(self, members_read: int) -> bool:
        if members_read < self._limits.max_archive_members:
            return False
        message = over_limit("the number of members", "max_archive_members", self._limits)
        self.findings.append(Finding(Code.ARCHIVE_OVER_LIMIT, "error", message, self._path))
        return True

    def _ignore(self, code: Code, message: str) -> None:
        """Only the first few members are named: there can be millions."""
        if len(self.findings) < _MAX_IGNORED:
            self.findings.append(Finding(code, "warning", message, self._path))

    def _member_path(self, name: str) -> str | None:
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts:
            self._ignore(Code.BAD_MEMBER_NAME, f"ignored {name[:200]!r}, whose name leads out of the archive")
            return None
        if len(parts) > self._limits.max_depth + 1:
            self._ignore(Code.TOO_DEEP, over_limit(f"the depth of {name[:60]!r}", "max_depth", self._limits))
            return None
        if name.startswith("/") and not any(finding.severity == "info" for finding in self.findings[:1]):
            message = "members with absolute names are read as if they were relative"
            self.findings.insert(0, Finding(Code.BAD_MEMBER_NAME, "info", message, self._path))
        return "/".join([self._path, *parts])

    def _add_folder(self, path: str) -> Listing:
        if path not in self._listings:
            parent, _, name = path.rpartition("/")
            self._add_folder(parent).folders.append(name)
            self._listings[path] = Listing([], [], [])
        return self._listings[path]

    def _add_file(self, path: str, file: FileInfo | None) -> None:
        """`file` is None for a link, a FIFO or a device."""
        parent, _, name = path.rpartition("/")
        if file is None:
            self._add_folder(parent).others.append(name)
            return
        if path not in self._files:
            self._add_folder(parent).files.append(name)
        self._files[path] = file

    def _note_left_out_logs(self) -> None:
        """Lists each such log as a file that cannot be read, so that no answer takes it for deleted."""
        folders = []
        for folder, listing in self._listings.items():
            missing = self._roles.missing_logs(folder, [*listing.files, *listing.others])
            if missing is not None:
                folders.append(folder)
                listing.files.extend(missing)
                self._left_out.update(f"{folder}/{name}" for name in missing)
        if not folders:
            return
        example = min(self._left_out or folders).removeprefix(f"{self._path}/")
        message = (
            f".log files are missing from this archive in {counted(len(folders), 'partition')}, such as"
            f" {example}. Their sizes, offsets and deletion times are unknown. Make the archive again with"
            " the .log files, or use `segments capture`, which saves no message content"
        )
        self.findings.append(Finding(Code.LOGS_LEFT_OUT, "error", message, self._path))

    def _in_place(self, start: int, file: FileInfo) -> Blob:
        descriptor = os.dup(self._file.fileno())
        return FileBlob(descriptor, start, file.size_bytes, file.inode, releases_cache=self._releases_cache)

    def listing(self, path: str) -> Listing:
        if path not in self._listings:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return self._listings[path]

    def stat(self, path: str) -> FileInfo:
        if path in self._files:
            return self._files[path]
        if path in self._left_out:
            raise OSError(errno.EIO, "the archive has its index, but not this file", path)
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)

    def folder_mtime_ms(self, path: str) -> int | None:
        return self._folder_mtimes_ms.get(path)

    def packed_at_ms(self) -> int:
        return os.fstat(self._file.fileno()).st_mtime_ns // 1_000_000

    def exists(self, path: str) -> bool:
        return path in self._files or path in self._listings or path in self._left_out

    def identity(self, path: str) -> Hashable:
        return path

    def input_path(self, path: str) -> str:
        return STDIN if self._path == STDIN_NAME else self._path

    def local_path(self, path: str) -> None:
        return None
