"""10 GiB in one topic, most of them hard links, whose producers differ in all that could bias a sample."""

import os
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bulk import Block, write_segments
from tests.support.encoder import T0, Record, batch_of
from tests.support.logdir import MINUTE, LogDir

PARTITIONS = 40
PARTITION_MIB = 256
#: For each producer: its key, its records in a batch, their size, and its weight before and after a burst.
PRODUCERS = {
    1: (b"tiny", 1, 30, 6, 2),
    2: (b"usual", 50, 300, 3, 2),
    3: (b"hot", 1, 12_000, 0, 9),
    4: (b"huge", 1, 250_000, 1, 1),
}


def _blocks(count: int) -> Iterator[Block]:
    """Of 256 KiB each. The burst begins in the last third."""
    rng = random.Random(0)
    for number in range(count):
        weights = [before if 3 * number < 2 * count else after for *_, before, after in PRODUCERS.values()]
        [producer_id] = rng.choices(list(PRODUCERS), weights)
        key, records, size, *_ = PRODUCERS[producer_id]
        record = Record(key, rng.randbytes(size), T0 - (count - number) * MINUTE)
        one = batch_of(*[record] * records, producer_id=producer_id)
        yield Block.of([one], (256 << 10) // one.size)


def write_skewed(folder: Path, scale: float) -> None:
    logs = LogDir(folder)
    first, *others = (logs.partition("events", n, leader_epochs=[(0, 0)]) for n in range(PARTITIONS))
    end = write_segments(first.path, _blocks(max(8, int(4 * PARTITION_MIB * scale))), 64 << 20)
    for partition in others:
        partition.path.mkdir()
        for file in first.path.iterdir():
            os.link(file, partition.path / file.name)
    for partition in (first, *others):
        partition.segment(base_offset=end)
    logs.write()
