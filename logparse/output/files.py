"""Writes the one file of `--output`, and keeps any output away from the inputs."""

import os
from collections.abc import Iterable

from logparse.buckets.urls import absolute, is_url, parent_and_name, refuse_unusable_url
from logparse.errors import PathError
from logparse.output.atomic import Readers, replace_file
from logparse.output.streams import write, write_bytes


def _identity(path: str) -> tuple[int, int] | None:
    """A value that stays the same through a symbolic link or a bind mount."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def refuse_among_inputs(output: str, inputs: Iterable[str]) -> None:
    if output == "-":
        return
    from pathlib import Path  # slow to import

    refuse_unusable_url(output)
    target = Path(os.path.realpath(output))
    around = {_identity(str(path)) for path in (target, *target.parents)} - {None}
    for path in inputs:
        if f"{output}/".startswith(f"{absolute(path)}/") if is_url(output) else _identity(path) in around:
            raise PathError(f"will not write {output}: {path} is only ever read; choose a place outside it")


def save(output: str, pieces: Iterable[str], readers: Readers = "umask") -> None:
    if output == "-":
        write(pieces)
    else:
        save_bytes(output, (piece.encode() for piece in pieces), readers)


def save_bytes(output: str, pieces: Iterable[bytes], readers: Readers = "umask") -> None:
    """Replaces the file in one step, so that a reader never sees a part of it."""
    if output == "-":
        write_bytes(pieces)
        return
    if is_url(output):
        from logparse.output.destinations import open_destination  # slow to import

        folder, name = parent_and_name(output)
        open_destination(folder).publish(name, b"".join(pieces))
        return
    try:
        if os.path.exists(output) and not os.path.isfile(output):  # a rename would replace /dev/null
            with open(output, "wb") as stream:
                stream.writelines(pieces)
        else:
            replace_file(os.path.realpath(output), pieces, readers)
    except OSError as error:
        raise PathError(f"cannot write {output}: {error.strerror}") from None
