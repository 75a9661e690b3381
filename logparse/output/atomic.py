"""Makes a file or a folder appear whole or not at all, and never more widely readable than it was."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

Readers = Literal["owner", "umask", "everyone"]
"""Who may read a new file. Whatever holds records is for its owner alone."""

UNFINISHED = ".segments-unfinished"
"""The name of everything that is still being written begins with this."""

PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600


@contextmanager
def appearing_at(path: str, staging_folder: str | None = None) -> Iterator[str]:
    """Gives a spare name. What the block makes there is renamed to `path`, or removed if the block fails."""
    import shutil  # slow to import

    temporary = f"{staging_folder or os.path.dirname(path)}/{UNFINISHED}-{os.urandom(8).hex()}"
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        with suppress(OSError):
            os.unlink(temporary)


def write_new(path: str, pieces: Iterable[bytes], readers: Readers, *, replacing: str | None = None) -> None:
    """The rights are settled before the first byte is written, and the bytes are on the disk on return."""
    old = replacing if replacing and os.path.exists(replacing) else None
    mode = 0o666 if readers == "umask" and not old else _PRIVATE_FILE
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        with suppress(PermissionError):  # some file systems have no modes to set
            if old and readers != "owner":
                _take_over_rights(old, path)
            elif old:
                os.chmod(path, os.stat(old).st_mode & _PRIVATE_FILE)
            elif readers == "everyone":
                os.chmod(path, 0o644)
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def replace_file(
    path: str, pieces: Iterable[bytes], readers: Readers, staging_folder: str | None = None
) -> None:
    with appearing_at(path, staging_folder) as temporary:
        write_new(temporary, pieces, readers, replacing=path)


def _take_over_rights(old: str, new: str) -> None:
    """Where the old group cannot be kept, ours gets no more than everybody had."""
    import shutil

    status = os.stat(old)
    for user, group in (-1, status.st_gid), (status.st_uid, -1):
        with suppress(OSError):
            os.chown(new, user, group)
    if os.stat(new).st_gid == status.st_gid:
        shutil.copystat(old, new)  # with any access control list
        os.utime(new)
    else:
        for_everybody = status.st_mode & stat.S_IRWXO
        os.chmod(new, status.st_mode & (stat.S_IRWXU | for_everybody << 3 | for_everybody))
