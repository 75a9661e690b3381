"""Reads the batches that a stretch stands for."""

import errno
import struct
from array import array
from collections.abc import Iterator
from contextlib import suppress

from logparse.logdir.folder import Folder
from logparse.records.model import Log, Stretch
from logparse.segment.batch import FRAME_BYTES, Batch
from logparse.segment.blob import Blob
from logparse.segment.scan import scan
from logparse.segment.walk import Damage, Walk

_HEAD = struct.Struct(">qi4xb5xb")  # base offset, length, magic, and the low byte of format 2's attributes
_CONTROL = 0x20


def folder_of(log: Log, stretch: Stretch) -> Folder:
    return log.copies[stretch.copy].partition.evidence.folder.narrowed_to(stretch.file)


def read_stretch(folder: Folder, stretch: Stretch) -> bytes:
    """Its batches, without those that it leaves out. Raises `OSError` if the file has changed since."""
    with _open(folder, stretch) as blob:
        data = blob.read(stretch.start_position, stretch.size_bytes)
    if len(data) < stretch.size_bytes:
        raise _changed(folder, stretch)
    if not stretch.drops_markers:
        return data
    view, left_out = memoryview(data), set(array("q", stretch.left_out))
    kept, position = [], 0
    while position + _HEAD.size <= len(data):
        base_offset, length, magic, attributes = _HEAD.unpack_from(data, position)
        if length <= 0:
            raise _changed(folder, stretch)
        if base_offset not in left_out and not (magic == 2 and attributes & _CONTROL):
            kept.append(view[position : position + FRAME_BYTES + length])
        position += FRAME_BYTES + length
    return b"".join(kept)


def iter_batches(folder: Folder, stretch: Stretch) -> Iterator[Batch]:
    """All its batches, also those that it leaves out. Raises `OSError` if the file has changed since."""
    with _open(folder, stretch) as blob:
        blob.size = min(blob.size, stretch.end_position)
        walk = Walk(blob, position=stretch.start_position, limits=folder.limits)
        for item in walk:
            if isinstance(item, Damage):
                raise _changed(folder, stretch)
            yield item
        if walk.position != stretch.end_position:
            raise _changed(folder, stretch)


def newest_timestamp_ms(folder: Folder, stretch: Stretch) -> int:
    """Negative if none of its batches has a timestamp."""
    with _open(folder, stretch) as blob:
        blob.size = min(blob.size, stretch.end_position)
        return scan(Walk(blob, position=stretch.start_position, limits=folder.limits)).max_timestamp_ms


def _open(folder: Folder, stretch: Stretch) -> Blob:
    """A live broker may have renamed the file, and given its name to another."""
    plain = stretch.file.removesuffix(".swap")
    for name in dict.fromkeys([stretch.file, plain, f"{plain}.deleted"]):
        with suppress(FileNotFoundError):
            blob = folder.open(name)
            if blob.inode == stretch.inode:
                return blob
            blob.__exit__()
    raise _changed(folder, stretch)


def _changed(folder: Folder, stretch: Stretch) -> OSError:
    reason = "the file was changed or removed while it was being read"
    return OSError(errno.ESTALE, reason, folder.path_of(stretch.file))
