"""Writes whole folders into a directory that held nothing before."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress

from logparse.buckets.credentials import has_scheme, shown
from logparse.errors import PathError
from logparse.logdir.names import marks_log_dir
from logparse.output.atomic import PRIVATE_FOLDER, UNFINISHED, appearing_at, write_new
from logparse.units import format_size


class NewDirectory:
    """It is made at the first write. Only the owner can read the records in it."""

    def __init__(self, path: str) -> None:
        if path == "-" or has_scheme(path):
            raise PathError(f"will not write to {shown(path)}: give a folder on this machine")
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
        try:
            os.makedirs(self.path, PRIVATE_FOLDER, exist_ok=True)
            with appearing_at(f"{self.path}/{name}") as folder:
                os.mkdir(folder, PRIVATE_FOLDER)
                for file, pieces, mtime_ms in files:
                    write_new(f"{folder}/{file}", pieces, "owner")
                    if mtime_ms:
                        os.utime(f"{folder}/{file}", ns=(mtime_ms * 1_000_000,) * 2)
        except OSError as error:
            cause = error.strerror or error
            about = f"{error.filename}: " if error.filename and UNFINISHED not in error.filename else ""
            raise PathError(f"cannot write {self.path}/{name}: {about}{cause}") from None
