"""A tar archive as a `Source`.

A plain archive's members are read in place. A compressed one can only be read front to back, and is
decompressed at most twice. The first pass copies to the spool what the question is known to need, and more
while the spool holds less than `spool_bytes`; of each other log it keeps the totals and the first header.
If more of such a log is needed after all, a second pass goes as far as that log. It keeps what it passes and
the question could still ask for, so that it never has to go back.
"""

import errno
import os
import sys
import tarfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import IO, Any, NamedTuple

from logparse.errors import PathError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.segment.batch import HEADER_BYTES
from logparse.segment.blob import Blob
from logparse.segment.scan import Totals, scan
from logparse.segment.walk import Walk
from logparse.sources.archive import MAX_SEGMENT_BYTES, Archive, in_whole_blocks
from logparse.sources.base import FileInfo, Permissions
from logparse.sources.deferred_blob import DeferredBlob
from logparse.sources.spool import CHUNK_BYTES

_MAX_HEADER_BYTES = 16 << 20
_HEAD_BYTES = 2 * HEADER_BYTES


class _Summary(NamedTuple):
    """What is kept of a log that is not in the spool."""

    totals: Totals
    head: bytes


class _Stream:
    """Refuses the huge reads that a damaged extended header makes tarfile ask for."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.last_read = b""

    def read(self, length: int) -> bytes:
        if not 0 <= length <= _MAX_HEADER_BYTES:
            raise tarfile.ReadError("a member's header is impossibly long")
        self.last_read = self._stream.read(length)
        return self.last_read


def _is_tar_header(start: bytes) -> bool:
    """The oldest tar format has no magic number, so its checksum decides."""
    try:
        tarfile.TarInfo.frombuf(start[: tarfile.BLOCKSIZE], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def _decompressor(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    if _is_tar_header(start):  # a member's name may begin like a codec's magic number
        return None
    if start.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.open
    if start.startswith(b"BZh"):
        import bz2

        return bz2.open
    if start.startswith(b"\xfd7zXZ\0"):
        import lzma

        return lzma.open
    # pzstd begins with a skippable frame, which may have any of sixteen magic numbers.
    is_skippable_frame = start[1:4] == b"\x2a\x4d\x18" and 0x50 <= start[0] <= 0x5F
    if start.startswith(b"\x28\xb5\x2f\xfd") or is_skippable_frame:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        return zstd.open
    return None


def _check_sizes(info: Any) -> None:
    """tarfile takes any number, and a negative size sends it back to read the same members again."""
    if not (0 <= info.size < 2**63 and abs(info.mtime) < 2**53):
        raise tarfile.ReadError("a member's size or time is impossible")
    if any(not 0 <= start <= start + length <= info.size for start, length in info.sparse or ()):
        raise tarfile.ReadError("a sparse member's map is damaged")


def is_archive(start: bytes) -> bool:
    """Whether a file that begins with these 512 bytes may be a tar archive."""
    return start[257:262] == b"ustar" or _is_tar_header(start) or _decompressor(start) is not None


def _mtime_ms(info: Any) -> int:
    seconds, _, fraction = info.pax_headers.get("mtime", str(int(info.mtime))).partition(".")
    return int(seconds) * 1000 + int(fraction[:3].ljust(3, "0"))  # a float would lose a millisecond


_shared_permissions = lru_cache(Permissions)
"""There can be a million members, and nearly all have the same."""


class TarArchive(Archive):
    """A member's inode is where its data starts in the tar stream."""

    def _read_members(self) -> None:
        self._extents: dict[int, list[tuple[int, int]]] = {}  # of the sparse members
        self._permissions: dict[str, Permissions] = {}
        self._summaries: dict[int, _Summary] = {}
        self._for_second_pass: deque[FileInfo] = deque()
        decompressor = _decompressor(os.pread(self._file.fileno(), tarfile.BLOCKSIZE, 0))
        self._is_compressed = decompressor is not None
        self._stream = _Stream(decompressor(self._file) if decompressor else self._file)
        try:
            self._read_headers()
        except PathError:
            raise
        except Exception as error:  # tarfile and each codec have errors of their own
            if not self._files:
                hint = "; if it is one compressed file, decompress it" if self._is_compressed else ""
                raise PathError(f"{self._path} is not a readable tar archive: {error}{hint}") from None
            message = f"it is damaged, so only its first {len(self._files):,} files were read: {error}"
            self.findings.append(Finding(Code.BAD_ARCHIVE, "error", message, self._path))

    def _read_headers(self) -> None:
        source: Any = self._stream
        archive: Any = tarfile.TarFile(fileobj=source)
        for count, info in enumerate(iter(archive.next, None)):
            archive.members.clear()  # tarfile would keep them all
            if self._is_over_limit(count):
                return
            self._add(info)
        # tarfile takes a cut or garbled header for the end.
        if self._stream.last_read != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it ends early, or a header is damaged")
        if self._is_compressed:
            self._stream.read(_MAX_HEADER_BYTES)  # a codec's own checksum comes last

    def _add(self, info: Any) -> None:
        _check_sizes(info)
        path = self._member_path(info.name)
        if path is None or path == self._path:
            return
        is_huge_and_sparse = info.sparse is not None and info.size > MAX_SEGMENT_BYTES
        if info.isdir() or info.isreg():
            self._permissions[path] = _shared_permissions(info.uid, info.gid, info.mode)
        if info.isdir():
            self._add_folder(path)
            self._folder_mtimes_ms[path] = _mtime_ms(info)
        elif is_huge_and_sparse and self._roles.is_partition_file(os.path.basename(path)):
            self._ignore(
                Code.BAD_ARCHIVE, f"ignored {info.name[:200]!r}, whose holes exceed any segment's size"
            )
        elif info.isreg():
            self._add_file(path, self._take(info, path))
        elif info.islnk():
            self._add_file(path, self._files.get(self._member_path(info.linkname) or ""))
        else:
            self._add_file(path, None)

    def _take(self, info: Any, path: str) -> FileInfo:
        stored = info.size
        if info.sparse is not None:
            stored = sum(length for _, length in info.sparse)
            self._extents[info.offset_data] = info.sparse
        file = FileInfo(info.size, in_whole_blocks(stored), _mtime_ms(info), inode=info.offset_data)
        if not self._is_compressed:
            if info.offset_data + stored > self._size_bytes:
                raise tarfile.ReadError("it ends early")
            return file
        folder, _, name = path.rpartition("/")
        base_offset = self._roles.log_base_offset(name)
        if base_offset is None:
            is_needed = self._roles.is_partition_file(name) or info.size <= CHUNK_BYTES
        else:
            is_needed = self._roles.needs_records(folder)
        has_room = self._spool.used_bytes + stored <= self._most_spooled_bytes
        if is_needed or (has_room and info.size <= MAX_SEGMENT_BYTES):
            return file._replace(allocated_bytes=in_whole_blocks(self._keep(file)))
        if base_offset is not None:
            with self._unpack(file) as blob:
                totals = scan(Walk(blob, base_offset, limits=self._limits))
                self._summaries[file.inode] = _Summary(totals, blob.read(0, _HEAD_BYTES))
            if self._roles.may_need_records(folder):
                self._for_second_pass.append(file)
        return file

    def _pieces(self, file: FileInfo) -> Iterator[tuple[int, bytes]]:
        self._stream.seek(file.inode)
        for position, length in self._extents.get(file.inode, [(0, file.size_bytes)]):
            for done in range(0, length, CHUNK_BYTES):
                piece = self._stream.read(min(CHUNK_BYTES, length - done))
                if len(piece) < min(CHUNK_BYTES, length - done):
                    raise tarfile.ReadError("it ends early")
                yield position + done, piece

    def _keep(self, file: FileInfo) -> int:
        return self._spool.keep(self._pieces(file), file.size_bytes, file.inode)

    def _unpack(self, file: FileInfo) -> Blob:
        return self._space.blob_of(self._pieces(file), file.size_bytes, file.inode)

    def _fetch(self, path: str, file: FileInfo) -> Blob:
        """For a member that can neither be read in place nor was kept by the first pass."""
        try:
            with self._lock:
                if not self._is_compressed:
                    return self._unpack(file)
                while self._for_second_pass and self._for_second_pass[0].inode <= file.inode:
                    self._keep(self._for_second_pass.popleft())
                if file.inode not in self._spool:
                    self._keep(file)
                return self._spool.open(file.inode)
        except (PathError, OSError):
            raise
        except Exception as error:  # tarfile and each codec have errors of their own
            raise OSError(errno.EIO, str(error), path) from None

    def open(self, path: str) -> Blob:
        file = self.stat(path)
        if file.inode in self._spool:
            return self._spool.open(file.inode)
        if not self._is_compressed and file.inode not in self._extents:
            return self._in_place(file.inode, file)
        if summary := self._summaries.get(file.inode):
            return DeferredBlob(file, summary.head, lambda: self._fetch(path, file))
        return self._fetch(path, file)

    def permissions(self, path: str) -> Permissions | None:
        return self._permissions.get(path)

    def known_totals(self, path: str) -> Totals | None:
        summary = self._summaries.get(self.stat(path).inode)
        return summary.totals if summary else None
