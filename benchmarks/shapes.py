"""Clusters of any shape, for the sweep."""

import random
from pathlib import Path
from typing import NamedTuple

from tests.support import registry
from tests.support.encoder import T0, AbortedTxn, Record, batch, batch_of, marker, metadata
from tests.support.logdir import HOUR, LogDir

POLICIES = {}, {"retention.ms": 48 * HOUR}, {"cleanup.policy": "compact"}, {"retention.bytes": 8192}


class Shape(NamedTuple):
    partitions: int
    """Of the widest topic."""
    segments: int
    """Of the longest partition."""
    topics: int
    brokers: int
    groups: int
    transactions: int
    schemas: int

    @classmethod
    def drawn(cls, seed: int) -> "Shape":
        """Each is large enough that a quadratic path shows at ten times its size."""
        rng = random.Random(seed)
        usual = cls(partitions=40, segments=40, topics=30, brokers=1, groups=40, transactions=500, schemas=20)
        return cls(*(max(1, round(size * rng.uniform(0.6, 1.4))) for size in usual))

    def tenfold(self, dimension: str) -> "Shape":
        return self._replace(**{dimension: 10 * getattr(self, dimension)})


def write_cluster(folder: Path, shape: Shape, *, is_kraft: bool) -> Path:
    """Every broker has every partition. With one more broker, there is one more copy of all."""
    brokers = [LogDir(folder / f"b{n}", broker_id=n, kraft=is_kraft) for n in range(1, shape.brokers + 1)]
    for logs in brokers:
        _fill(logs, shape, [broker.broker_id for broker in brokers])
        logs.write()
    return folder


def _records(age_hours: float) -> object:
    stamp = T0 - round(age_hours * HOUR)
    return batch_of(*(Record(b"key-%d" % n, b"x" * 100, stamp) for n in range(10)))


def _fill(logs: LogDir, shape: Shape, replicas: list[int]) -> None:
    old, young = _records(100), _records(1)
    for index in range(shape.partitions):
        logs.partition("wide", index).segment(_records(2 + index / 60))
    long = logs.partition("long", config={"cleanup.policy": "compact,delete"})
    for number in range(shape.segments):
        long.segment(_records(200 * (1 - number / shape.segments)))
    for number in range(shape.topics):
        partition = logs.partition(f"topic-{number}", config=POLICIES[number % len(POLICIES)])
        partition.segment(old)
        partition.segment(young)
    for number in range(shape.groups):
        for index in range(3):
            logs.commit(f"group-{number}", "wide", index, number % 10)
        logs.commit(f"group-{number}", "long", 0, number)
    _add_transactions(logs, shape.transactions)
    _add_schemas(logs, shape.schemas)
    if logs.kraft:
        logs.metadata += (metadata.partition(p.topic_id, p.index, replicas=replicas) for p in logs.partitions)


def _add_transactions(logs: LogDir, count: int) -> None:
    batches, aborted = [], []
    for number in range(count):
        producer_id, commits = number % 7, number % 10 > 0
        batches += batch(producer_id=producer_id, transactional=True), marker(producer_id, commit=commits)
        if not commits:
            aborted.append(AbortedTxn(producer_id, 2 * number, 2 * number + 1, 2 * number + 2))
    logs.partition("paid").segment(*batches, aborted=tuple(aborted))


def _add_schemas(logs: LogDir, count: int) -> None:
    versions = range(1, count + 1)
    schemas = (registry.record_schema("Order", total="int", **{f"extra{n}": "null"}) for n in versions)
    registered = (registry.registered(n, "typed-value", s, version=n) for n, s in enumerate(schemas, 1))
    registry.add_schemas_topic(logs, *registered)
    logs.partition("typed").segment(*(batch(20, value=registry.framed(n, b"\2")) for n in versions))
