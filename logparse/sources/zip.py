"""A zip archive as a `Source`.

A stored member is read in place. A deflated one is unpacked when it is opened. It is kept in the spool if
there is room or if it is opened again, so no member is unpacked more than twice.
"""

import errno
import os
import stat
import struct
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import IO, Any

from logparse.errors import PathError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.segment.blob import Blob
from logparse.sources.archive import Archive, in_whole_blocks
from logparse.sources.base import FileInfo
from logparse.sources.spool import CHUNK_BYTES
from logparse.units import counted, instant_in_zone, zone_name

_MAX_DIRECTORY_BYTES = 256 << 20
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LOCAL_MAGIC = b"PK\3\4"
_ENCRYPTED = 1
_MADE_ON_WINDOWS = 0

_NTFS_FIELD, _EXTENDED_TIMESTAMP_FIELD, _UNIX_FIELDS = 0x000A, 0x5455, (0x000D, 0x5855)
_NTFS_TIMES = b"\1\0\x18\0"
_MS_FROM_1601_TO_1970 = 11_644_473_600_000


class _BoundedFile:
    """Refuses a huge list of members, which zipfile would take into memory in one read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek, self.tell, self.seekable = file, file.seek, file.tell, file.seekable

    def read(self, length: int = -1) -> bytes:
        if length > _MAX_DIRECTORY_BYTES:
            raise zipfile.BadZipFile("its list of members is larger than 256 MiB")
        return self._file.read(length)


def _extra_fields(extra: bytes) -> dict[int, bytes]:
    fields, position = {}, 0
    while position + 4 <= len(extra):
        kind, length = struct.unpack_from("<HH", extra, position)
        fields[kind] = extra[position + 4 : position + 4 + length]
        position += 4 + length
    return fields


def _universal_mtime_ms(info: zipfile.ZipInfo) -> int | None:
    """From the most exact of the optional fields that hold a time in UTC."""
    fields = _extra_fields(info.extra)
    ntfs = fields.get(_NTFS_FIELD, b"")
    if ntfs[4:8] == _NTFS_TIMES and len(ntfs) >= 16 and any(ntfs[8:16]):
        return int.from_bytes(ntfs[8:16], "little") // 10_000 - _MS_FROM_1601_TO_1970
    extended = fields.get(_EXTENDED_TIMESTAMP_FIELD, b"")
    if len(extended) >= 5 and extended[0] & 1:
        return int.from_bytes(extended[1:5], "little") * 1000
    for kind in _UNIX_FIELDS:
        if len(times := fields.get(kind, b"")) >= 8:  # the time of the last access comes first
            return int.from_bytes(times[4:8], "little") * 1000
    return None


def _local_mtime_ms(info: zipfile.ZipInfo) -> int:
    """The time that every member has. Some programs write a month or a day of 0."""
    year, month, day, hour, minute, second = info.date_time
    since_first = timedelta(days=max(day, 1) - 1, hours=hour, minutes=minute, seconds=second)
    return instant_in_zone(datetime(year, min(max(month, 1), 12), 1) + since_first)


def _why_unreadable(info: zipfile.ZipInfo) -> str | None:
    if info.flag_bits & _ENCRYPTED:
        return "it is encrypted; unpack the archive first"
    # With the other methods, zipfile puts no bound on what one read can expand to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return f"it is compressed with zip method {info.compress_type}, not deflate; unpack the archive first"
    return None


class ZipArchive(Archive):
    def _read_members(self) -> None:
        self._members: dict[int, zipfile.ZipInfo] = {}
        self._unpacked_once: set[int] = set()
        self._local_times = 0
        bounded: Any = _BoundedFile(self._file)
        try:
            self._zip = zipfile.ZipFile(bounded)
            self._check_places()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, OSError) as error:
            raise PathError(
                f"{self._path} is not a readable zip archive: {error}. It may be cut short; fetch it again"
            ) from None
        for count, info in enumerate(self._zip.infolist()):
            if self._is_over_limit(count):
                break
            self._add(info)
        if self._local_times:
            message = (
                f"this zip gives no time zone for {counted(self._local_times, 'file')}, so their times are"
                f" read as {zone_name()}. If it was made in another zone, give that zone with --tz, or else"
                " the capture time and the file times are wrong by hours"
            )
            self.findings.append(Finding(Code.ARCHIVE_LOCAL_TIMES, "warning", message, self._path))

    def _check_places(self) -> None:
        """Members that share their bytes could make a small file expand without bound."""
        places = sorted((info.header_offset, info.compress_size) for info in self._zip.infolist())
        for (start, length), (following, _) in pairwise([*places, (self._size_bytes, 0)]):
            if start < 0 or start + _LOCAL_HEADER.size + length > following:
                raise zipfile.BadZipFile("its members overlap, or lie outside the file")

    def _add(self, info: zipfile.ZipInfo) -> None:
        name = info.filename.replace("\\", "/") if info.create_system == _MADE_ON_WINDOWS else info.filename
        path = self._member_path(name)
        if path is None or path == self._path:
            return
        if name.endswith("/"):
            self._add_folder(path)
            return
        if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
            self._add_file(path, None)
            return
        mtime_ms = _universal_mtime_ms(info)
        if mtime_ms is None:
            mtime_ms = _local_mtime_ms(info)
            self._local_times += 1
        self._members[info.header_offset] = info
        allocated_bytes = in_whole_blocks(info.file_size)
        self._add_file(path, FileInfo(info.file_size, allocated_bytes, mtime_ms, info.header_offset))

    def _stored_start(self, info: zipfile.ZipInfo) -> int:
        header = os.pread(self._file.fileno(), _LOCAL_HEADER.size, info.header_offset)
        magic, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(header)
        start: int = info.header_offset + _LOCAL_HEADER.size + name_bytes + extra_bytes
        is_inside = start + info.file_size <= self._size_bytes
        if magic != _LOCAL_MAGIC or info.file_size != info.compress_size or not is_inside:
            raise zipfile.BadZipFile("its header is wrong")
        return start

    def _pieces(self, info: zipfile.ZipInfo) -> Iterator[tuple[int, bytes]]:
        position = 0
        with self._zip.open(info) as member:
            while piece := member.read(CHUNK_BYTES):
                yield position, piece
                position += len(piece)
        if position != info.file_size:
            raise zipfile.BadZipFile("it ends early")

    def _unpack(self, info: zipfile.ZipInfo, file: FileInfo) -> Blob:
        if file.inode not in self._spool:
            has_room = self._spool.used_bytes + file.size_bytes <= self._most_spooled_bytes
            if not has_room and file.inode not in self._unpacked_once:
                self._unpacked_once.add(file.inode)
                return self._space.blob_of(self._pieces(info), file.size_bytes, file.inode)
            self._spool.keep(self._pieces(info), file.size_bytes, file.inode)
        return self._spool.open(file.inode)

    def open(self, path: str) -> Blob:
        file = self.stat(path)
        info = self._members[file.inode]
        if reason := _why_unreadable(info):
            raise OSError(errno.EIO, reason, path)
        try:
            if info.compress_type == zipfile.ZIP_STORED:
                return self._in_place(self._stored_start(info), file)
            with self._lock:
                return self._unpack(info, file)
        except (PathError, OSError):
            raise
        except Exception as error:  # zipfile and zlib have errors of their own
            raise OSError(errno.EIO, f"the archive is damaged here: {error}", path) from None
