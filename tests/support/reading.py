"""What the reader finds in some bytes, as plain values, so that `portably` can return them too."""

import tempfile
from contextlib import contextmanager

from logparse.limits import DEFAULT_LIMITS
from logparse.segment.scan import scan
from logparse.segment.splitting import Splitter
from logparse.segment.walk import Damage, Walk
from logparse.sources.file_blob import FileBlob


@contextmanager
def blob_of(data):
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(data)
        yield FileBlob(file.fileno(), 0, len(data))


def iter_blocks(blob, base_offset=0, limits=DEFAULT_LIMITS):
    walk, splitter = Walk(blob, base_offset, limits=limits), Splitter(limits)
    while item := walk.next_run():
        yield from [item] if isinstance(item, Damage) else splitter.iter_blocks(item)


def contents_of(data, base_offset=0, limits=DEFAULT_LIMITS):
    """Each damage, and each batch with its records."""
    found = []
    with blob_of(data) as blob:
        for item in iter_blocks(blob, base_offset, limits):
            found += [item] if isinstance(item, Damage) else item.iter_batches()
    return found


def values_in(data, limits=DEFAULT_LIMITS):
    """For each batch, its values or the reason why it cannot be read."""
    return [
        item.reason if isinstance(item, Damage) else [record.value for record in item[1]]
        for item in contents_of(data, limits=limits)
    ]


def totals_of(data, base_offset=0, **options):
    with blob_of(data) as blob:
        totals = scan(Walk(blob, base_offset), **options)
    return {name: value for name, value in vars(totals).items() if not name.startswith("_")}
