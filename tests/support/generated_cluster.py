"""A small cluster with a past and with damage, both made from a seed. Nothing here uses the product."""

import os
from dataclasses import replace
from random import Random

from . import damage
from .cluster import Cluster
from .encoder import T0, AbortedTxn, Producer, batch, marker, metadata
from .logdir import DAY, HOUR, write_file

TOPICS = tuple(f"topic{number}" for number in range(10))
"""Each has one partition."""
GROUP = "readers"
PLAIN = "plain"
"""This is in the value of each record that belongs to no transaction."""

_PRODUCERS = 7, 8
_CONFIGS = (
    {},
    {"retention.ms": 2 * DAY},
    {"retention.ms": -1},
    {"retention.bytes": 600},
    {"retention.ms": 5 * DAY, "retention.bytes": 1500},
)


class GeneratedCluster:
    def __init__(self, path, seed):
        self._random = Random(seed)
        self._cluster = Cluster(path, range(1, self._random.choice((1, 2, 2, 3, 3)) + 1))
        self.path, self.topics = path, TOPICS
        self.log_dirs = {number: logs.path for number, logs in self._cluster.brokers.items()}
        self.damaged_topics = set()
        """Those of which a copy has lost bytes or files."""

        is_kraft = seed % 3 > 0
        for logs in self._cluster.brokers.values():
            logs.kraft, logs.running = is_kraft, self._chance(0.5)
        copies = [copy for topic in TOPICS for copy in self._add_topic(topic)]
        self._cluster.write()
        for copy in copies:
            self._disturb(copy)
        for file in path.rglob("*"):
            if file.stat().st_mtime * 1000 != T0:
                os.utime(file, (T0 / 1000,) * 2)

    def _chance(self, share):
        return self._random.random() < share

    def _add_topic(self, topic):
        random = self._random
        replicas = list(self._cluster.brokers)
        random.shuffle(replicas)
        shared = self._write_batches([], random.randint(4, 12), epoch=0)
        leading = self._write_batches(shared, random.randint(0, 5), epoch=1)
        logs = {replicas[0]: leading}
        for follower in replicas[1:]:
            behind = leading[: random.randint(1, len(leading))]
            diverged = self._write_batches(shared, random.randint(1, 8), epoch=0, text=b"dropped")
            logs[follower] = random.choice((leading, leading, behind, diverged))

        in_sync = [broker for broker in replicas if logs[broker] == leading]
        leader = -1 if self._chance(0.2) else replicas[0]
        config = random.choice(_CONFIGS)
        copies = self._cluster.topic(
            topic, [], on=replicas, config=config, leader=leader, isr=in_sync, leader_epoch=1
        )
        for broker, copy in zip(replicas, copies, strict=True):
            self._lay_out(copy, logs[broker], is_in_sync=broker in in_sync)
        copies[0].leader_epochs = [(0, 0), (1, shared[-1].last_offset + 1)]
        self._cluster.commit(GROUP, topic, random.randint(0, leading[-1].last_offset + 1))
        if self._chance(0.3):
            logs = self._cluster.brokers[random.choice(replicas)]
            state = random.choice(("delete", "stray"))
            logs.partition(f"old-{topic}", state=state, topic_id=metadata.id_for("old")).segment(batch(3))
        return copies

    def _write_batches(self, earlier, count, *, epoch, text=b"value"):
        """Goes on after `earlier`, with plain batches and transactions. Some of those stay open."""
        random, batches = self._random, list(earlier)
        for _ in range(count):
            offset = batches[-1].last_offset + 1 if batches else 0
            last_ms = batches[-1].max_timestamp if batches else T0 - 10 * DAY
            fields = {
                "offset": offset,
                "leader_epoch": epoch,
                "timestamp": min(T0 - HOUR, last_ms + random.randint(1, 36) * HOUR),
            }
            producer = random.choice((*_PRODUCERS, None, None, None))
            opened = _open_transactions(batches)
            if opened and self._chance(0.6):
                batches.append(marker(random.choice(list(opened)), commit=self._chance(0.6), **fields))
                continue
            if producer:
                sent = sum(len(b.records) for b in batches if b.producer_id == producer and not b.control)
                fields |= {"producer_id": producer, "producer_epoch": 0, "base_sequence": sent}
            codec = random.choice(("none", "none", "gzip", "lz4"))
            value = b"%s %s %d" % (text, b"transactional" if producer else PLAIN.encode(), offset)
            batches.append(
                batch(random.randint(1, 3), value=value, codec=codec, transactional=bool(producer), **fields)
            )
        return batches

    def _lay_out(self, copy, batches, *, is_in_sync):
        """Each replica rolls its segments, and deletes them, at its own times."""
        for number, each in enumerate(batches):
            opened = _open_transactions(batches[:number])
            if not number or self._chance(0.35):
                producers = tuple(Producer(p, txn_first_offset=first) for p, first in opened.items())
                segment = copy.segment(base_offset=each.base_offset, producers=producers if number else None)
            segment.batches.append(each)
            if each.control and each.records[0].key == bytes(4):
                first = opened.pop(each.producer_id)
                stable = min(opened.values(), default=each.last_offset + 1)
                segment.aborted += (AbortedTxn(each.producer_id, first, each.last_offset, stable),)
        starts = {each.leader_epoch: each.base_offset for each in reversed(batches)}
        copy.leader_epochs = sorted(starts.items())
        if len(copy.segments) > 1 and self._chance(0.3):
            copy.segments[0] = replace(copy.segments[0], state="deleted")
        first, last = copy.live_segments[0].base_offset, batches[-1].base_offset
        if first < last and self._chance(0.2):
            # A capture holds no records, so it cannot count those of a dropped batch that is cut in two.
            whole = [each.base_offset for each in batches if each.base_offset > first]
            copy.log_start = self._random.choice(range(first + 1, last + 1) if is_in_sync else whole)

    def _disturb(self, copy):
        random = self._random
        logs = [segment.file() for segment in copy.live_segments]
        if self._chance(0.15):
            write_file(copy.path / "notes.txt", "not Kafka's", T0)
        if len(logs) > 2 and self._chance(0.3):
            random.choice(_INTERRUPTED_CLEANINGS)(*logs[:2])
        elif self._chance(0.35):
            self.damaged_topics.add(copy.topic)
            log = random.choice(logs)
            harms = (*_HARMS, _lose_segment) if log in logs[1:-1] else _HARMS
            random.choice(harms)(log, random.randrange(len(damage.batch_positions(log))))


def _open_transactions(batches):
    """The first offset of each, by producer."""
    opened = {}
    for each in batches:
        if each.control:
            del opened[each.producer_id]
        elif each.transactional:
            opened.setdefault(each.producer_id, each.base_offset)
    return opened


def _lose_segment(log, _):
    for file in log.parent.glob(f"{log.stem}.*"):
        file.unlink()


def _swap_in(first, second, *, renamed):
    """The cleaner has merged two segments, and has renamed so many of the originals."""
    damage.copy_as(first, "swap", second)
    aborted = b"".join(
        f.read_bytes() for log in (first, second) for f in log.parent.glob(f"{log.stem}.txnindex")
    )
    if aborted:
        first.with_suffix(".txnindex.swap").write_bytes(aborted)
    for log in (first, second)[:renamed]:
        for file in log.parent.glob(f"{log.stem}.*index"):
            file.rename(f"{file}.deleted")
        log.rename(f"{log}.deleted")


_HARMS = (
    damage.bad_crc,
    damage.bad_crc,
    damage.zero_from,
    lambda log, number: damage.add_to_field(log, number, 8, 4, 2**30),
    lambda log, number: os.truncate(log, damage.batch_positions(log)[number] + 30),
)
_INTERRUPTED_CLEANINGS = (
    lambda first, second: damage.copy_as(first, "cleaned", second),
    lambda first, second: _swap_in(first, second, renamed=0),
    lambda first, second: _swap_in(first, second, renamed=1),
    lambda first, second: _swap_in(first, second, renamed=2),
)
