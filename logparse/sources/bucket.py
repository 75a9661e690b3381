"""A bucket as a `Source`. Its paths are URLs, and each `/` in a key ends the name of a folder.

A listing is asked for once and kept, so that all answers are about the same objects.
"""

import errno
import os
import threading
import zlib
from collections.abc import Hashable, Iterable
from functools import partial
from typing import IO

from logparse.buckets.store import ObjectStore, StoredObject
from logparse.buckets.urls import split_url
from logparse.errors import PathError
from logparse.limits import Limits, over_limit
from logparse.segment.blob import Blob
from logparse.sources.base import REQUESTS_IN_FLIGHT, FileInfo, Listing, Source
from logparse.sources.ranged_blob import RangedBlob
from logparse.sources.spool import CHUNK_BYTES, TemporarySpace

_PADDED_INDEX_BYTES = 10_485_760, 10_485_756
"""An active segment's indexes have these sizes. On a broker they are mostly holes, which uploads fill."""
_BLOCK_BYTES = 4096


class Bucket(Source):
    """An object's inode is a checksum of its key and its version."""

    reads_in_flight = REQUESTS_IN_FLIGHT

    def __init__(self, url: str, limits: Limits, is_listed: bool = True) -> None:
        """Without `is_listed`, an object is looked up by itself, and not in the listing of its folder."""
        self.is_snapshot = True
        self.has_payloads = True
        self.findings = ()
        self._url, self._limits, self._is_listed = url, limits, is_listed
        self._store = ObjectStore(url)
        self._objects: dict[str, StoredObject] = {}
        self._listings: dict[str, Listing | OSError] = {}
        self._trees: list[str] = []  # the folders of which every object is known, each with a final slash
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Bucket"], tuple[str, Limits, bool]]:
        """Another process needs only a few objects, and connects with its own credentials."""
        return Bucket, (self._url, self._limits, False)

    def is_folder(self, path: str) -> bool:
        """False for an object. Raises `OSError` if the path is neither.

        It lists all that is below the folder, which takes far fewer requests than a listing for each folder.
        """
        # The object that marks a folder has the folder's path.
        if path != self._url and path in self._objects and not isinstance(self._listings.get(path), Listing):
            return False
        try:
            self._list_tree(path)
            self.listing(path)
        except OSError as refusal:  # the right to read an object can come without the right to list
            if path == self._url:
                raise
            try:
                self._keep(self._store.describe(split_url(path)[1]))
            except OSError:
                raise refusal from None
            return False
        return True

    def _list_tree(self, top: str) -> None:
        if f"{top}/".startswith(tuple(self._trees)):
            return
        files: dict[str, list[str]] = {}
        folders: dict[str, set[str]] = {top: set()} if top == self._url else {}
        for count, stored in enumerate(self._store.iter_tree(split_url(top)[1])):
            if count >= self._limits.max_archive_members:
                what = over_limit(f"the number of objects in {top}", "max_archive_members", self._limits)
                raise PathError(f"{what}, or give a longer prefix")
            if f"{self._url}/{stored.key}" == top:  # a console marks a new folder with an empty object
                continue
            folder, _, name = self._keep(stored).rpartition("/")
            files.setdefault(folder, []).append(name)
            folders.setdefault(folder, set())
            while folder != top:
                folder, _, name = folder.rpartition("/")
                folders.setdefault(folder, set()).add(name)
        for folder, below in folders.items():
            self._listings[folder] = _listing(files.get(folder, ()), below)
        if folders:
            self._trees.append(f"{top}/")
        else:
            self._listings[top] = _absent(top)

    def _keep(self, stored: StoredObject) -> str:
        path = f"{self._url}/{stored.key}"
        self._objects.setdefault(path, stored)
        return path

    def _list_folder(self, path: str) -> Listing | OSError:
        """For a folder above PATH, which may hold the checkpoints and the metadata log."""
        if not f"{path}/".startswith(f"{self._url}/") or path.startswith(tuple(self._trees)):
            return _absent(path)
        key = split_url(path)[1]
        try:
            objects, folders = self._store.list_folder(key)
        except OSError as error:
            return error
        files = [os.path.basename(self._keep(stored)) for stored in objects if stored.key != key]
        return _listing(files, set(map(os.path.basename, folders))) if files or folders else _absent(path)

    def listing(self, path: str) -> Listing:
        with self._lock:
            if path not in self._listings:
                self._listings[path] = self._list_folder(path)
        if isinstance(listing := self._listings[path], OSError):
            raise OSError(listing.errno, listing.strerror, path)
        return listing

    def _find(self, path: str) -> StoredObject:
        if path not in self._objects and self._is_listed:
            self.listing(path.rpartition("/")[0])
        elif path not in self._objects:
            self._keep(self._store.describe(split_url(path)[1]))
        if path not in self._objects:
            raise _absent(path)
        return self._objects[path]

    def stat(self, path: str) -> FileInfo:
        stored = self._find(path)
        is_sparse = stored.size_bytes in _PADDED_INDEX_BYTES and path.endswith("index")
        inode = zlib.crc32(f"{stored.key} {stored.etag}".encode())
        return FileInfo(stored.size_bytes, _BLOCK_BYTES if is_sparse else stored.size_bytes, 0, inode)

    def open(self, path: str) -> Blob:
        file = self.stat(path)
        return RangedBlob(file.size_bytes, file.inode, partial(self._store.read_range, self._find(path)))

    def download(self, path: str) -> IO[bytes]:
        """An archive is read from a temporary copy, as most kinds have to be read from end to end anyway."""
        space = TemporarySpace(path, "unpack the archive into the bucket")
        with self.open(path) as blob:
            positions = range(0, blob.size, CHUNK_BYTES)
            return space.file_of((position, blob.read(position, CHUNK_BYTES)) for position in positions)

    def exists(self, path: str) -> bool:
        parent, _, name = path.rpartition("/")
        if path in self._objects or isinstance(self._listings.get(path), Listing):
            return True
        try:
            listing = self.listing(parent)
        except OSError:
            return False
        return name in listing.files or name in listing.folders

    def identity(self, path: str) -> Hashable:
        return path

    def local_path(self, path: str) -> None:
        return None

    def has_file_times(self) -> bool:
        return False


def _listing(files: Iterable[str], folders: set[str]) -> Listing:
    """An object with the name of a folder only marks that folder."""
    return Listing([name for name in files if name not in folders], list(folders), [])


def _absent(path: str) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
