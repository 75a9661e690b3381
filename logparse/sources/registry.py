"""Chooses the source that can read a PATH."""

import os
import stat
from typing import IO, TYPE_CHECKING, Literal, NamedTuple

from logparse.buckets.urls import is_url, split_url
from logparse.limits import Limits
from logparse.sources.base import CAPTURE_FOLDER, STDIN, STDIN_NAME, FileRoles, Source
from logparse.sources.host import Host

if TYPE_CHECKING:
    from logparse.sources.archive import Archive
    from logparse.sources.bucket import Bucket
    from logparse.sources.capture import CaptureFile


class SourceOptions(NamedTuple):
    host: Host
    limits: Limits
    roles: FileRoles


class Location(NamedTuple):
    """Where a PATH leads."""

    source: Source
    path: str
    kind: Literal["folder", "file", "container", "capture", "special"]
    """A container is a file that is read as a folder. A special file is a FIFO, a socket or a device."""
    link_target: str | None = None


_ZIP_STARTS = b"PK\3\4", b"PK\5\6"  # a member, or the end of an empty archive
_ZIP_NAME_POSITION = 30


def _archive_type(start: bytes) -> "type[Archive | CaptureFile] | None":
    """Judges a file by its first 512 bytes."""
    if start.startswith(CAPTURE_FOLDER.encode(), _ZIP_NAME_POSITION):
        from logparse.sources.capture import CaptureFile

        return CaptureFile
    from logparse.sources import tar  # slow to import

    if tar.is_archive(start):
        return tar.TarArchive
    if start.startswith(_ZIP_STARTS):
        from logparse.sources.zip import ZipArchive

        return ZipArchive
    return None


def _open_archive(
    archive_type: "type[Archive | CaptureFile]",
    path: str,
    options: SourceOptions,
    file: IO[bytes] | None = None,
) -> Location:
    from logparse.sources.archive import Archive

    host, limits, roles = options.host, options.limits, options.roles
    if not issubclass(archive_type, Archive):
        return Location(archive_type(path, limits, file), path, "capture")
    archive = archive_type(
        path, limits, roles, host.spool_bytes, releases_cache=host.disk.releases_cache, file=file
    )
    return Location(archive, path, "container")


def _open_stdin(options: SourceOptions) -> Location:
    from logparse.sources.stdin import stdin_as_file  # slow to import

    file, archive_type = stdin_as_file(_archive_type)
    return _open_archive(archive_type, STDIN_NAME, options, file)


def _open_url(url: str, options: SourceOptions, buckets: "dict[str, Bucket]") -> Location:
    from logparse.sources.bucket import Bucket  # slow to import

    bucket_url = split_url(url)[0]
    bucket = buckets[bucket_url] = buckets.get(bucket_url) or Bucket(bucket_url, options.limits)
    if bucket.is_folder(url):
        return Location(bucket, url, "folder")
    if archive_type := _archive_type_at(bucket, url, options.roles):
        return _open_archive(archive_type, url, options, bucket.download(url))
    return Location(bucket, url, "file")


def _archive_type_at(source: Source, path: str, roles: FileRoles) -> "type[Archive | CaptureFile] | None":
    if roles.is_partition_file(os.path.basename(path)):
        return None
    with source.open(path) as blob:
        return _archive_type(blob.read(0, 512))


def locate(path: str, options: SourceOptions, buckets: "dict[str, Bucket] | None" = None) -> Location:
    """Raises `OSError` if there is nothing readable at the path. `buckets` keeps each one that was opened."""
    if path == STDIN:
        return _open_stdin(options)
    if is_url(path):
        return _open_url(path, options, {} if buckets is None else buckets)
    disk, mode = options.host.disk, os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        return Location(disk, path, "folder", disk.link_target(path))
    if not stat.S_ISREG(mode):
        return Location(disk, path, "special")
    if archive_type := _archive_type_at(disk, path, options.roles):
        return _open_archive(archive_type, path, options)
    return Location(disk, path, "file")
