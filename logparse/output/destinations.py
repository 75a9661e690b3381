"""A place for many result files: a local folder, or a prefix in a bucket."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Protocol

from logparse.buckets.store import ObjectStore
from logparse.buckets.urls import absolute, is_url, split_url
from logparse.errors import PathError
from logparse.output.atomic import PRIVATE_FOLDER, UNFINISHED, replace_file


class Destination(Protocol):
    """Names are relative, with `/` between their parts. A failure is a `PathError`. It can be pickled."""

    location: str
    """The absolute path, or the URL."""
    local_path: str | None
    """None for a bucket."""

    def publish(self, name: str, data: bytes) -> None:
        """Makes or replaces a file. No reader, kill or full disk ever meets a part of it under this name."""

    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""

    def names(self) -> list[str]:
        """Every file at any depth, in order. A destination that does not exist yet has none."""

    def remove(self, name: str) -> None:
        """Does nothing if there is no such file."""

    def tidy(self) -> None:
        """Removes what unfinished writes have left. Call it only while nothing is being published."""


def open_destination(path_or_url: str) -> Destination:
    """Creates nothing until the first file is published. On a disk, only the owner can read the files."""
    location = absolute(path_or_url)
    return _Prefix(location) if is_url(location) else _Folder(location)


def _below(top: str, name: str) -> str:
    """A name can come from a folder or a manifest that was read, so it must not lead anywhere else."""
    if "\0" in name or not {"", ".", "..", UNFINISHED}.isdisjoint(name.split("/")):
        raise PathError(f"{name!r} cannot be the name of a file in {top}")
    return f"{top}/{name}"


@contextmanager
def _trying(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise PathError(f"cannot {action} {path}: {cause[:1].lower()}{cause[1:]}") from None


class _Folder:
    def __init__(self, path: str) -> None:
        self.location = path
        self.local_path: str | None = path
        self._unfinished = f"{path}/{UNFINISHED}"

    def publish(self, name: str, data: bytes) -> None:
        path = _below(self.location, name)
        with _trying("write", path):
            for folder in self.location, self._unfinished, os.path.dirname(path):
                os.makedirs(folder, PRIVATE_FOLDER, exist_ok=True)
            replace_file(path, [data], "owner", self._unfinished)

    def read(self, name: str) -> bytes | None:
        path = _below(self.location, name)
        with _trying("read", path), suppress(FileNotFoundError), open(path, "rb") as file:
            return file.read()
        return None

    def names(self) -> list[str]:
        with _trying("list", self.location), suppress(FileNotFoundError):
            return sorted(self._iter_names(""))
        return []

    def _iter_names(self, prefix: str) -> Iterator[str]:
        with os.scandir(f"{self.location}/{prefix}") as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield prefix + entry.name
                elif entry.name != UNFINISHED:
                    yield from self._iter_names(f"{prefix}{entry.name}/")

    def remove(self, name: str) -> None:
        path = _below(self.location, name)
        with _trying("remove", path), suppress(FileNotFoundError):
            os.unlink(path)

    def tidy(self) -> None:
        with _trying("remove", self._unfinished), suppress(FileNotFoundError):
            shutil.rmtree(self._unfinished)


class _Prefix:
    def __init__(self, url: str) -> None:
        self.location = url
        self.local_path: str | None = None

    def __reduce__(self) -> tuple[type["_Prefix"], tuple[str]]:
        """Another process connects with its own credentials. None travel with the pickle."""
        return _Prefix, (self.location,)

    @cached_property
    def _store(self) -> ObjectStore:
        return ObjectStore(split_url(self.location)[0])

    def publish(self, name: str, data: bytes) -> None:
        url = _below(self.location, name)
        with _trying("write", url):
            self._store.write(split_url(url)[1], data)

    def read(self, name: str) -> bytes | None:
        url = _below(self.location, name)
        with _trying("read", url), suppress(FileNotFoundError):
            return self._store.read(split_url(url)[1])
        return None

    def names(self) -> list[str]:
        prefix = split_url(self.location)[1]
        with _trying("list", self.location):
            found = [stored.key.removeprefix(prefix).lstrip("/") for stored in self._store.iter_tree(prefix)]
        return sorted(filter(None, found))  # a console marks a new folder with an object of the folder's name

    def remove(self, name: str) -> None:
        url = _below(self.location, name)
        with _trying("remove", url), suppress(FileNotFoundError):
            try:
                self._store.remove(split_url(url)[1])
            except (
                PermissionError
            ):  # a writer often has no right to delete, and readers pass over an empty one
                self._store.write(split_url(url)[1], b"")

    def tidy(self) -> None:
        """An unfinished upload is no object, and only the bucket's lifecycle rules can find it."""
