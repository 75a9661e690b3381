"""Clusters of any shape, for the sweep."""

import random
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tests.support import damage, registry
from tests.support.encoder import (
    T0,
    AbortedTxn,
    Batch,
    Producer,
    Record,
    batch,
    batch_of,
    marker,
    metadata,
    remote_log,
    share_state,
)
from tests.support.logdir import HOUR, LogDir

USUAL_SIZES = {
    "partitions": 100,
    "segments": 100,
    "topics": 60,
    "brokers": 2,
    "records": 10_000,
    "groups": 100,
    "share-groups": 200,
    "transactions": 3000,
    "producers": 300,
    "schemas": 30,
    "holes": 200,
    "damaged-segments": 30,
    "leftovers": 50,
    "remote-segments": 300,
}
"""Each is large enough that a quadratic path shows at ten times its size."""
POLICIES = {}, {"retention.ms": 48 * HOUR}, {"cleanup.policy": "compact"}, {"retention.bytes": 8192}
VALUES = {
    "JSON": b'{"order":"9e0380caeedbcc41","items":[{"sku":"SKU-73487","price":17.06}],"city":"Pune"}' * 3,
    "accented": "Zażółć gęślą jaźń, s'il vous plaît. ".encode() * 5,
    "binary": random.Random(0).randbytes(200),
}
HARMS = damage.bad_crc, damage.lose_index, damage.OF_A_LOG["torn-tail"], damage.OF_A_LOG["unknown-magic"]


class Shape(NamedTuple):
    sizes: dict[str, int]
    is_kraft: bool
    is_running: bool
    codec: str
    records_in_batch: int
    values: str
    has_headers: bool

    @classmethod
    def drawn(cls, seed: int, dimension: str) -> "Shape":
        """It has a usual size along `dimension`, and of all else a few, or none.

        Half the dimensions get KRaft, and the next seed gives it to the other half.
        """
        rng = random.Random(f"{seed} {dimension}")
        sizes = {name: rng.choice([0, 3]) for name in USUAL_SIZES}
        sizes |= {"partitions": 3, "segments": 3, "brokers": rng.choice([1, 1, 2])}
        sizes[dimension] = round(USUAL_SIZES[dimension] * rng.uniform(0.6, 1.4))
        return cls(
            sizes,
            is_kraft=(seed + list(USUAL_SIZES).index(dimension)) % 2 == 1,
            is_running=rng.random() < 0.5,
            codec=rng.choice(["none", "gzip", "snappy", "lz4", "zstd"]),
            records_in_batch=rng.choice([1, 5, 30]),
            values=rng.choice(list(VALUES)),
            has_headers=rng.random() < 0.5,
        )

    def tenfold(self, dimension: str) -> "Shape":
        return self._replace(sizes=self.sizes | {dimension: 10 * self.sizes[dimension]})

    def __str__(self) -> str:
        kinds = (
            f"{'running' if self.is_running else 'stopped'} {'KRaft' if self.is_kraft else 'ZooKeeper'}",
            f"{self.values} values{' with headers' * self.has_headers}",
            f"codec {self.codec}, {self.records_in_batch} in a batch",
        )
        return ", ".join([*kinds, *(f"{size} {name}" for name, size in self.sizes.items() if size)])

    def batch(self, age_hours: float = 1, **fields: object) -> Batch:
        headers = (("trace", b"4bf92f35"),) * self.has_headers
        record = Record(None, VALUES[self.values], T0 - round(age_hours * HOUR), headers)
        records = (replace(record, key=b"key-%d" % n) for n in range(self.records_in_batch))
        return batch_of(*records, codec=self.codec, **fields)


def write_cluster(folder: Path, shape: Shape) -> None:
    """Every broker has every partition, and the last has all the damage."""
    replicas = range(1, shape.sizes["brokers"] + 1)
    for number in replicas:
        logs = LogDir(folder / f"b{number}", broker_id=number, kraft=shape.is_kraft, running=shape.is_running)
        for name, add in _ADDERS.items():
            if shape.sizes[name]:
                add(logs, shape, shape.sizes[name])
        if logs.kraft:
            live = (partition for partition in logs.partitions if not partition.state)
            logs.metadata += (metadata.partition(p.topic_id, p.index, replicas=replicas) for p in live)
        logs.write()
    for log in logs.path.glob("holed-0/*.log"):
        for position in damage.batch_positions(log)[1::4]:
            damage.overwrite(log, position + 62, b"\xde\xad")
    for number, log in enumerate(sorted(logs.path.glob("damaged-0/*.log"))):
        HARMS[number % len(HARMS)](log)


def _add_partitions(logs: LogDir, shape: Shape, count: int) -> None:
    for index in range(count):
        logs.partition("wide", index).segment(shape.batch(2 + index / 60))


def _add_segments(logs: LogDir, shape: Shape, count: int) -> None:
    long = logs.partition("long", config={"cleanup.policy": "compact,delete"})
    for number in range(count):
        long.segment(shape.batch(200 * (1 - number / count)))


def _add_topics(logs: LogDir, shape: Shape, count: int) -> None:
    for number in range(count):
        partition = logs.partition(f"topic-{number}", config=POLICIES[number % len(POLICIES)])
        partition.segment(shape.batch(100))
        partition.segment(shape.batch(1))


def _add_records(logs: LogDir, shape: Shape, count: int) -> None:
    logs.partition("busy").segment(*[shape.batch()] * (1 + count // shape.records_in_batch))


def _add_groups(logs: LogDir, _: Shape, count: int) -> None:
    for number in range(count):
        for index in range(3):
            logs.commit(f"group-{number}", "wide", index, number % 2)
        logs.commit(f"group-{number}", "long", 0, number % 3)


def _add_share_groups(logs: LogDir, _: Shape, count: int) -> None:
    names, done = [f"queue-{number}" for number in range(count)], (2, 2, share_state.ACKNOWLEDGED, 1)
    states = (share_state.snapshot(name, metadata.id_for("long"), 0, done) for name in names)
    logs.partition(share_state.TOPIC).segment(*map(batch_of, states))
    for name in names:
        logs.offsets_partition(name).append(batch_of(share_state.group_metadata(name)))


def _add_transactions(logs: LogDir, shape: Shape, count: int) -> None:
    batches, aborted = [], []
    for number in range(count):
        producer_id, commits, first = number % 7, number % 10 > 0, 2 * number
        data = batch(producer_id=producer_id, transactional=True, codec=shape.codec)
        batches += data, marker(producer_id, commit=commits)
        if not commits:
            aborted.append(AbortedTxn(producer_id, first, first + 1, first + 2))
    logs.partition("paid").segment(*batches, aborted=tuple(aborted))


def _add_producers(logs: LogDir, _: Shape, count: int) -> None:
    """Each has written once, and every tenth has left its transaction open."""
    partition, fields = logs.partition("crowded"), {"producer_epoch": 0, "base_sequence": 0}
    partition.segment(*(batch(producer_id=n, transactional=n % 10 == 9, **fields) for n in range(count)))
    states = (Producer(n, last_offset=n, txn_first_offset=n if n % 10 == 9 else -1) for n in range(count))
    partition.segment(batch(), producers=tuple(states))


def _add_schemas(logs: LogDir, shape: Shape, count: int) -> None:
    versions = range(1, count + 1)
    schemas = (registry.record_schema("Order", total="int", **{f"extra{n}": "null"}) for n in versions)
    registered = (registry.registered(n, "typed-value", s, version=n) for n, s in enumerate(schemas, 1))
    registry.add_schemas_topic(logs, *registered)
    batches = (batch(20, value=registry.framed(n, b"\2"), codec=shape.codec) for n in versions)
    logs.partition("typed").segment(*batches)


def _add_room_for_holes(logs: LogDir, shape: Shape, count: int) -> None:
    logs.partition("holed").segment(*[shape._replace(records_in_batch=2).batch()] * (4 * count))


def _add_segments_to_damage(logs: LogDir, shape: Shape, count: int) -> None:
    partition = logs.partition("damaged")
    for _ in range(count):
        partition.segment(*[shape.batch(50)] * 8)


def _add_leftovers(logs: LogDir, shape: Shape, count: int) -> None:
    """So many .deleted segments, and as many folders that the broker no longer uses."""
    partition = logs.partition("trimmed", log_start=count * shape.records_in_batch)
    for number in range(count):
        partition.segment(shape.batch(200), state="deleted")
        logs.partition(f"gone-{number}", state="stray" if number % 2 else "delete").segment(shape.batch(200))
    partition.segment(shape.batch())


def _add_remote_segments(logs: LogDir, shape: Shape, count: int) -> None:
    """Only the last of them is on the disk too."""
    uploads, span = logs.partition(remote_log.TOPIC, config={"retention.ms": -1}), shape.records_in_batch
    for number in range(count):
        name, first, time_ms = f"upload {number}", number * span, T0 - 100 * HOUR + number * 1000
        facts = {"size": 1 << 20, "timestamp": time_ms, "epochs": [(0, first)]}
        uploads.append(batch_of(remote_log.segment("tiered", name, first, first + span - 1, **facts)))
        uploads.append(batch_of(remote_log.update("tiered", name, remote_log.COPY_FINISHED)))
    partition = logs.partition("tiered", config={"remote.storage.enable": "true"}, log_start=0)
    partition.segment(shape.batch(50), base_offset=(count - 1) * span)
    partition.segment(shape.batch())


_ADDERS = {
    "partitions": _add_partitions,
    "segments": _add_segments,
    "topics": _add_topics,
    "records": _add_records,
    "groups": _add_groups,
    "share-groups": _add_share_groups,
    "transactions": _add_transactions,
    "producers": _add_producers,
    "schemas": _add_schemas,
    "holes": _add_room_for_holes,
    "damaged-segments": _add_segments_to_damage,
    "leftovers": _add_leftovers,
    "remote-segments": _add_remote_segments,
}
