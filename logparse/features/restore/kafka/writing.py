"""Writes records so that a partition only ever holds a prefix of them, however the run ends.

A transaction would not do: what a kill left aborted, a consumer with the default isolation would still get.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, repeat

from logparse.broker.model import partition_name
from logparse.errors import ClusterError
from logparse.features.restore.columns import Columns
from logparse.features.restore.kafka.claim import Claim
from logparse.features.restore.kafka.client import (
    PATIENCE_SECONDS,
    REQUEST_SECONDS,
    KafkaError,
    KafkaException,
    Message,
    Producer,
)
from logparse.features.restore.kafka.cluster import RunningCluster

_MOST_WAITING_BYTES = 16 << 20
_CLIENT_BYTES_PER_RECORD = 250
_LARGEST_BATCH_BYTES = 1_000_000
_NO_LIMIT = 2**31 - 1


def _batching(limit_bytes: int, largest_bytes: int, codec: str) -> dict[str, object]:
    """Compression can make a batch a little larger, so it is left off where that could break the limit."""
    room_bytes = limit_bytes * 9 // 10 - 200
    return {
        "batch.size": max(1, min(_LARGEST_BATCH_BYTES, room_bytes)),
        "compression.type": codec if largest_bytes <= room_bytes else "none",
    }


class Writer:
    def __init__(self, cluster: RunningCluster, claim: Claim, batching: dict[str, object]) -> None:
        self._cluster, self._claim = cluster, claim
        self._waiting_bytes = 0
        self._failure: str | None = None
        own = {
            "enable.idempotence": True,
            # Otherwise the records after a refused batch would still be written.
            "enable.gapless.guarantee": True,
            "message.timeout.ms": 0,
            # A broker takes any sequence number as a producer's first, so a second batch could overtake it.
            "max.in.flight": 1,
            "linger.ms": 20,
            "batch.num.messages": 100_000,
            "message.max.bytes": 1_000_000_000,
            "queue.buffering.max.messages": _NO_LIMIT,
            "queue.buffering.max.kbytes": _NO_LIMIT,
        }
        self._producer = Producer(cluster.connection.config(own | batching))
        self._producer.list_topics(cluster.topic, timeout=REQUEST_SECONDS)  # or it would look a second later

    def write(self, partition: int, columns: Columns, last_offset: int, size_bytes: int) -> None:
        """Only the last record reports back. Its offset shows whether all before it arrived, and no other."""
        count = len(columns.keys)
        weight = size_bytes + count * _CLIENT_BYTES_PER_RECORD
        reports = chain(repeat(None, count - 1), [partial(self._on_report, last_offset, weight)])
        arguments = repeat(self._cluster.topic), columns.values, columns.keys, repeat(partition), reports
        self._waiting_bytes += weight
        produce: Callable[..., None] = self._producer.produce
        deque(map(produce, *arguments, repeat(None), columns.timestamps, columns.headers), maxlen=0)
        self.drain(_MOST_WAITING_BYTES)

    def _on_report(self, expected: int, weight: int, error: KafkaError | None, record: Message) -> None:
        self._waiting_bytes -= weight
        name = partition_name(self._cluster.topic, record.partition() or 0)
        if error:
            self._failure = self._failure or f"cannot write to {name}: {error.str()}"
        elif record.offset() not in (expected, None):
            self._failure = self._failure or (
                f"another producer is writing to {name}: offset {expected} became {record.offset()}."
                " Its records are now among the restored ones. Restore into a new topic, with --into NAME"
            )

    def drain(self, most_bytes: int = 0) -> None:
        deadline, seconds = time.monotonic() + PATIENCE_SECONDS, 0.0
        while True:
            before = self._waiting_bytes
            self._producer.poll(seconds)
            if self._waiting_bytes < before:
                deadline = time.monotonic() + PATIENCE_SECONDS
            if self._failure:
                raise ClusterError(self._failure)
            self._claim.renew()
            if self._waiting_bytes <= most_bytes:
                return
            if time.monotonic() > deadline:
                raise self._cluster.connection.gave_up(f"write to {self._cluster.topic}")
            seconds = 0.1

    def stop(self) -> None:
        """The claim must outlast the request that is under way."""
        with suppress(KafkaException):
            self._producer.purge(in_queue=True, in_flight=False)
            self._producer.flush(REQUEST_SECONDS)
        with suppress(KafkaException):
            self._producer.purge()
            self._producer.poll(0)


@contextmanager
def writing(
    cluster: RunningCluster, claim: Claim, limit_bytes: int, largest_bytes: int, codec: str
) -> Iterator[Writer]:
    with cluster.connection.trying(f"write to {cluster.topic}"):
        writer = Writer(cluster, claim, _batching(limit_bytes, largest_bytes, codec))
        try:
            yield writer
            writer.drain()
        finally:
            writer.stop()
