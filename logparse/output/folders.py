"""Writes whole folders into a directory that held nothing before."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress

from logparse.buckets.urls import is_url
from logparse.errors import PathError
from logparse.logdir.names import marks_log_dir
from logparse.units import format_size

_UNFINISHED = ".segments-unfinished"


class NewDirectory:
    """It is made at the first write. Only its owner may enter it, as the records may be private."""

    def __init__(self, path: str) -> None:
        if path == "-" or is_url(path):
            raise PathError(f"will not write to {path}: give a folder on this machine")
        self.path = os.path.abspath(path)
        try:
            if os.path.lexists(self.path) and set(os.listdir(self.path)) - {"lost+found"}:
                raise PathError(f"will not write to {path}: it is not empty; give a new folder")
        except OSError as error:
            raise PathError(f"cannot write to {path}: {error.strerror}") from None
        above = os.path.realpath(self.path)
        while above != (above := os.path.dirname(above)):
            with suppress(OSError):
                if marks_log_dir(os.listdir(above)):
                    raise PathError(
                        f"will not write to {path}: {above} is a log dir; choose a place outside it"
                    )

    def require_space(self, size_bytes: int) -> None:
        """Filling the disk would also harm a broker that shares it."""
        existing = self.path
        while not os.path.exists(existing):
            existing = os.path.dirname(existing)
        usage = shutil.disk_usage(existing)
        if usage.total and usage.free < size_bytes:
            raise PathError(
                f"cannot write {format_size(size_bytes)} to {self.path}: only {format_size(usage.free)} are"
                " free. Choose another disk, or fewer partitions with --topic and --partition"
            )

    def write_folder(self, name: str, files: Iterable[tuple[str, Iterable[bytes], int | None]]) -> None:
        """Each file is a name, its pieces, and perhaps an mtime. The folder appears only when it is whole."""
        unfinished = f"{self.path}/{_UNFINISHED}"
        try:
            os.makedirs(self.path, mode=0o700, exist_ok=True)
            os.mkdir(unfinished)
            try:
                for file, pieces, mtime_ms in files:
                    _write(f"{unfinished}/{file}", pieces, mtime_ms)
                os.rename(unfinished, f"{self.path}/{name}")
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
        except OSError as error:
            cause = error.strerror or error
            about = f"{error.filename}: " if error.filename and _UNFINISHED not in error.filename else ""
            raise PathError(f"cannot write {self.path}/{name}: {about}{cause}") from None


def _write(path: str, pieces: Iterable[bytes], mtime_ms: int | None) -> None:
    with open(path, "xb") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())
    if mtime_ms:
        os.utime(path, ns=(mtime_ms * 1_000_000,) * 2)
