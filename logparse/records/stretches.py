"""Reads the batches that a stretch stands for."""

import errno
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain

from logparse.findings.codes import Code
from logparse.logdir.folder import Folder
from logparse.loops.columns import have_bits
from logparse.records.model import Log, Stretch
from logparse.segment.batch import CONTROL, Batch
from logparse.segment.blob import Blob, MemoryBlob
from logparse.segment.blocks import Block, both, negated
from logparse.segment.pipeline import Pipeline, the_block
from logparse.segment.record_filter import RecordFilter
from logparse.segment.runs import Run
from logparse.segment.scan import scan
from logparse.segment.splitting import Splitter
from logparse.segment.walk import Damage, Walk

_BLOCK_BYTES = 4 << 20


def folder_of(log: Log, stretch: Stretch) -> Folder:
    return log.copies[stretch.copy].partition.evidence.folder.narrowed_to(stretch.file)


def iter_runs(folder: Folder, stretch: Stretch) -> Iterator[Run]:
    """All its batches, also those that it leaves out. Raises `OSError` if the file has changed since."""
    with _walk(folder, stretch) as walk:
        while item := walk.next_run():
            if isinstance(item, Damage):
                raise _changed(folder, stretch)
            yield item


def iter_batches(folder: Folder, stretch: Stretch) -> Iterator[Batch]:
    return chain.from_iterable(iter_runs(folder, stretch))


def iter_blocks_of(folder: Folder, stretch: Stretch, wanted: RecordFilter) -> Iterator[Block | Damage]:
    """The batches that it keeps. Damage is a batch whose records cannot be read."""
    left_out = set(array("q", stretch.left_out))

    def kept(run: Run) -> Run:
        if stretch.drops_markers and run.magic == 2:
            is_left_out = bytes(map(left_out.__contains__, run.batches.base_offsets))
            run = run.only(both(negated(is_left_out), have_bits(run.batches.attributes, CONTROL, 0)))
        return wanted.batches_of(run)

    with _walk(folder, stretch) as walk:
        for item in Pipeline(walk, the_block, kept, 1, Splitter(folder.limits, _BLOCK_BYTES)).results():
            if isinstance(item, Damage) and item.code not in (Code.BAD_RECORDS, Code.BATCH_OVER_LIMIT):
                raise _changed(folder, stretch)
            yield item


@contextmanager
def _walk(folder: Folder, stretch: Stretch) -> Iterator[Walk]:
    """It takes one read, which in a bucket is one request."""
    with _open(folder, stretch) as blob:
        data = blob.read(stretch.start_position, stretch.size_bytes)
    walk = Walk(
        MemoryBlob(data, stretch.start_position, stretch.inode),
        position=stretch.start_position,
        limits=folder.limits,
    )
    walk.expect_health()
    yield walk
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
