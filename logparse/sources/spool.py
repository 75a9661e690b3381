"""Temporary space for what cannot be read in place. Its files have no name, so none is ever left behind."""

import errno
import os
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from typing import IO, NamedTuple

from logparse.errors import PathError
from logparse.segment.blob import Blob
from logparse.segment.salvage import is_zeros
from logparse.sources.file_blob import FileBlob
from logparse.temporary import temporary_folder

CHUNK_BYTES = 1 << 20

Pieces = Iterable[tuple[int, bytes]]
"""A file's content, each piece with its position. What lies between the pieces is zeros."""


class _Place(NamedTuple):
    start: int
    size_bytes: int


class TemporarySpace(NamedTuple):
    """Makes and fills temporary files. If it cannot, the error says what needed them and what to do."""

    subject: str
    other_way: str
    """What to do instead of setting TMPDIR."""

    def new_file(self) -> IO[bytes]:
        try:
            return tempfile.TemporaryFile(dir=temporary_folder())
        except OSError:
            raise self._lacking(f"{temporary_folder()} cannot be written") from None

    def write(self, file: IO[bytes], start: int, pieces: Pieces) -> int:
        """Leaves holes for zeros, and returns the bytes written."""
        written = 0
        for position, piece in pieces:
            if is_zeros(piece):
                continue
            data = piece.rstrip(b"\0")
            try:
                if os.pwrite(file.fileno(), data, start + position) < len(data):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            except OSError as error:
                raise self._lacking(str(error.strerror).lower()) from None
            written += len(data)
        return written

    def file_of(self, pieces: Pieces) -> IO[bytes]:
        """A file that ends where the last piece does."""
        with ExitStack() as on_failure:
            file, size_bytes = on_failure.enter_context(self.new_file()), 0
            for position, piece in pieces:
                self.write(file, 0, [(position, piece)])
                size_bytes = position + len(piece)
            os.ftruncate(file.fileno(), size_bytes)
            on_failure.pop_all()
        return file

    def blob_of(self, pieces: Pieces, size_bytes: int, inode: int) -> Blob:
        """The space is free again as soon as the blob is closed."""
        with self.new_file() as file:
            self.write(file, 0, pieces)
            os.ftruncate(file.fileno(), size_bytes)
            return FileBlob(os.dup(file.fileno()), 0, size_bytes, inode)

    def _lacking(self, cause: str) -> PathError:
        problem = f"reading {self.subject} needs temporary space ({cause})"
        return PathError(f"{problem}. Set TMPDIR to a folder that has room, or {self.other_way}")


class Spool:
    """An archive's unpacked members, one after the other in one file. Each is known by its inode."""

    def __init__(self, space: TemporarySpace) -> None:
        self.used_bytes = 0
        self._space = space
        self._file: IO[bytes] | None = None
        self._places: dict[int, _Place] = {}
        self._end = 0

    def __contains__(self, inode: int) -> bool:
        return inode in self._places

    def keep(self, pieces: Pieces, size_bytes: int, inode: int) -> int:
        """Returns the bytes written."""
        if self._file is None:
            self._file = self._space.new_file()
            weakref.finalize(self, self._file.close)
        try:
            written = self._space.write(self._file, self._end, pieces)
        except Exception:
            os.ftruncate(self._file.fileno(), self._end)  # the next member's holes must read as zeros
            raise
        self._places[inode] = _Place(self._end, size_bytes)
        self._end += size_bytes
        os.ftruncate(self._file.fileno(), self._end)
        self.used_bytes += written
        return written

    def open(self, inode: int) -> Blob:
        assert self._file
        start, size_bytes = self._places[inode]
        return FileBlob(os.dup(self._file.fileno()), start, size_bytes, inode)
