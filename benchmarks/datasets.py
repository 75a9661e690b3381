"""The directories that the benchmarks read, each as a running broker would have it at `NOW`."""

import itertools
import random
import shutil
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import hard_cases
from benchmarks.avro_orders import write_avro_orders
from benchmarks.bulk import SEGMENT_BYTES, Block, write_segments
from benchmarks.compressed import CODECS, write_orders
from benchmarks.skewed import write_skewed
from tests.support.encoder import T0, Batch, Record, batch, batch_of, metadata, offsets
from tests.support.logdir import DAY, HOUR, SECOND, LogDir

NOW = T0
KIB, MIB, GIB = 2**10, 2**20, 2**30
SEGMENTS_PER_PARTITION = 25
PARTITIONS_PER_TOPIC = 20
WORDS = "order paid cart item user shipped refund warehouse pending invoice north total café".split()  # noqa: SIM905

#: Fills an empty folder, with sizes multiplied by the scale.
Generator = Callable[[Path, float], None]


def _add_partition(
    logs: LogDir,
    topic: str,
    index: int,
    blocks: Iterable[Block],
    *active: Batch,
    segment_bytes: int = SEGMENT_BYTES,
    config: dict[str, object] | None = None,
) -> None:
    """The blocks go in closed segments, and the `active` batches after them."""
    partition = logs.partition(topic, index, config=config, leader_epochs=[(0, 0)])
    partition.segment(*active, base_offset=write_segments(partition.path, blocks, segment_bytes))


def _json_value(rng: random.Random, size: int) -> bytes:
    head = f'{{"id":{rng.randrange(100, 1000)},"note":"'.encode()
    text = " ".join(rng.choices(WORDS, k=size)).encode()[: size - len(head) - 2]
    return (head + text.decode(errors="ignore").encode()).ljust(size - 2) + b'"}'


def _filled(size: int, count: int, value: Callable[[int], bytes]) -> list[Record]:
    """`count` keyed records that make a batch of exactly `size` bytes."""
    keys = [b"user-%03d" % number for number in range(count)]
    records = [Record(key, value((size - 61) // count - 17)) for key in keys]
    last = records[-1]
    spare = size - batch_of(*records).size
    return [*records[:-1], Record(last.key, value(len(last.value) + spare))]


def _stream(total_bytes: int, batch_size: int, count: int, *, text: bool = True) -> Iterator[Block]:
    """Blocks of about 1 MiB, a second apart, that end at `NOW`. Each cycles through 8 different batches."""
    rng = random.Random(batch_size)
    kinds = [
        _filled(batch_size, count, partial(_json_value, rng) if text else rng.randbytes) for _ in range(8)
    ]
    for age in range(max(1, total_bytes // MIB), 0, -1):
        timestamp = NOW - age * SECOND
        batches = [batch_of(*(Record(r.key, r.value, timestamp) for r in records)) for records in kinds]
        yield Block.of(batches, MIB // (8 * batch_size))


def _one_log(
    folder: Path, scale: float, *, size: int, batch_size: int, count: int, text: bool = True
) -> None:
    logs = LogDir(folder)
    _add_partition(logs, "events", 0, _stream(int(size * scale), batch_size, count, text=text))
    logs.write()


def _damaged_log(folder: Path, scale: float, *, batch_size: int, count: int, is_noise: bool = False) -> None:
    _one_log(folder, scale, size=256 * MIB, batch_size=batch_size, count=count)
    if is_noise:
        hard_cases.fill_with_noise(folder)
    else:
        hard_cases.spoil_every_other_batch(folder, batch_size)


def _many_segments(folder: Path, scale: float, *, partitions: int, is_kraft: bool = True) -> None:
    _fill_with_segments(LogDir(folder, kraft=is_kraft), scale, partitions).write()


def _three_brokers(folder: Path, scale: float, *, partitions: int) -> None:
    """Each holds every partition, and leads a third of them."""
    ids = [1, 2, 3]
    for broker_id in ids:
        logs = LogDir(folder / f"broker-{broker_id}", broker_id=broker_id)
        for number, held in enumerate(_fill_with_segments(logs, scale, partitions).partitions):
            change = {"replicas": ids, "isr": ids, "leader": ids[number % len(ids)]}
            logs.metadata.append(metadata.partition_change(held.topic_id, held.index, **change))
        logs.write()


def _fill_with_segments(logs: LogDir, scale: float, partitions: int) -> LogDir:
    """Small segments seven hours apart, so that a few have expired, under a mix of topic settings."""
    ages = range(SEGMENTS_PER_PARTITION - 1, 0, -1)
    blocks = [Block.of([batch(5, timestamp=NOW - age * 7 * HOUR)]) for age in ages]
    configs: list[dict[str, object]] = [
        {},
        {"retention.ms": 3 * DAY},
        {"retention.bytes": 20 * blocks[0].batch_size},
        {"retention.ms": 30 * DAY},
        {"cleanup.policy": "compact,delete"},
    ]
    active = [batch(5, timestamp=NOW - age * SECOND) for age in (3, 2, 1)]
    for number in range(max(4, int(partitions * scale))):
        topic, index = divmod(number, PARTITIONS_PER_TOPIC)
        config = configs[topic % len(configs)] if index == 0 else None
        _add_partition(logs, f"topic-{topic:04}", index, blocks, *active, segment_bytes=1, config=config)
    return logs


def _commits(folder: Path, scale: float) -> None:
    """1,000 groups, 20 in each offsets partition, that commit 10 partitions at a time and advance."""
    rounds, groups_each, partitions = 8, 20, 10
    logs = LogDir(folder)
    for index in range(partitions):
        logs.partition("events", index).segment(*[batch(10)] * rounds)

    def blocks(groups: list[str]) -> Iterator[Block]:
        for turn in range(rounds):
            commit = partial(offsets.commit, offset=turn * 10, timestamp=NOW - (rounds - turn) * SECOND)
            batches = [batch_of(*(commit(group, "events", p) for p in range(partitions))) for group in groups]
            yield Block.of(batches, max(1, round(GIB * scale / 50 / rounds / groups_each / batches[0].size)))

    for index in range(50):
        names = (f"service-{number:05}" for number in itertools.count())
        groups = list(itertools.islice((n for n in names if offsets.partition_for(n) == index), groups_each))
        config: dict[str, object] | None = {"cleanup.policy": "compact"} if index == 0 else None
        _add_partition(logs, offsets.TOPIC, index, blocks(groups), config=config)
    logs.write()


def _keys(folder: Path, scale: float, *, keys: int) -> None:
    """A compacted topic that was never cleaned. Every fifth run of 500 keys is written twice."""
    records = [Record(b"user-######-%03d" % n, b"balance=1234", NOW - HOUR) for n in range(500)]
    template = Block.of([batch_of(*records)])
    runs = range(max(1, int(keys * scale) // len(records)))
    blocks = (template.with_text(b"######", b"%06d" % run) for run in runs for _ in range(1 + (run % 5 == 0)))
    logs = LogDir(folder)
    _add_partition(logs, "accounts", 0, blocks, segment_bytes=64 * MIB, config={"cleanup.policy": "compact"})
    logs.write()


def _large_records(folder: Path, scale: float, *, magic: int, codec: str) -> None:
    """150 MiB of 100 KB records in a compacted topic, and three commits of 30 KB for each of them."""
    padding = random.Random(magic).randbytes(100_000)
    large = batch(key=b"user-1", value=padding, timestamp=NOW - HOUR, magic=magic, codec=codec)
    logs = LogDir(folder)
    events = logs.partition("events", config={"cleanup.policy": "compact"})
    count = max(1, int(150 * MIB * scale) // large.size)
    events.segment(*[large] * count)
    events.segment(batch(key=b"user-1", timestamp=NOW))
    commit = offsets.commit(
        "service", "events", 0, offset=0, timestamp=NOW - HOUR, metadata=padding.hex()[:30_000]
    )
    logs.offsets_partition("service").segment(*[batch_of(commit, magic=magic, codec=codec)] * 3 * count)
    logs.write()


def _archive(folder: Path, scale: float) -> None:
    """1.5 GiB after gzip. The payloads are random, so gzip would store them at any level; 0 is quickest."""
    logs = folder / "logs"
    _one_log(logs, scale, size=3 * GIB // 2, batch_size=16 * KIB, count=16, text=False)
    with tarfile.open(folder / "logs.tar.gz", "w:gz", compresslevel=0) as archive:
        archive.add(logs, "logs")
    shutil.rmtree(logs)


GENERATORS: dict[str, Generator] = {
    "large-batches": partial(_one_log, size=GIB, batch_size=16 * KIB, count=16),
    "small-batches": partial(_one_log, size=GIB, batch_size=100, count=1),
    "ten-gib": partial(_one_log, size=10 * GIB, batch_size=16 * KIB, count=16),
    "ten-gib-skewed": write_skewed,
    "few-partitions": partial(_many_segments, partitions=0),
    "100k-segments": partial(_many_segments, partitions=4000),
    "100k-segments-zookeeper": partial(_many_segments, partitions=4000, is_kraft=False),
    "1m-segments": partial(_many_segments, partitions=40_000),
    "three-brokers": partial(_three_brokers, partitions=1000),
    "healthy-large": partial(_one_log, size=256 * MIB, batch_size=16 * KIB, count=16),
    "healthy-small": partial(_one_log, size=256 * MIB, batch_size=100, count=1),
    "half-bad-large": partial(_damaged_log, batch_size=16 * KIB, count=16),
    "half-bad-small": partial(_damaged_log, batch_size=100, count=1),
    "random-bytes": partial(_damaged_log, batch_size=16 * KIB, count=16, is_noise=True),
    "metadata-log": hard_cases.metadata_log,
    "commits": _commits,
    "10m-keys": partial(_keys, keys=10_000_000),
    "archive": _archive,
    **{f"orders-{codec}": partial(write_orders, codec=codec) for codec in CODECS},
    "orders-avro": write_avro_orders,
    "10m-orders-zstd": lambda folder, scale: write_orders(folder, 10 * scale, codec="zstd"),
    "format-0": partial(_large_records, magic=0, codec="none"),
    "format-1": partial(_large_records, magic=1, codec="gzip"),
    "format-2": partial(_large_records, magic=2, codec="lz4"),
}


def prepare(name: str, root: Path, scale: float) -> Path:
    """The folder of a data set, generated unless an earlier run left it."""
    folder = root / f"{name}-x{scale:g}"
    if not folder.exists():
        print(f"generating {folder}", file=sys.stderr)
        unfinished = folder.with_name(f"{folder.name}.part")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        GENERATORS[name](unfinished, scale)
        unfinished.rename(folder)
    return folder
