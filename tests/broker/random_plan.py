"""Seeded random topics for the differential test: what to configure and write, without doing it.

Times are relative. A batch's `due_ms` says when, after retention is switched on, its timestamp expires, so a
plan means the same however long the writing takes.
"""

import itertools
import random
from dataclasses import dataclass, field

from tests.broker.messages import CODECS, FORMAT_VERSIONS, any_timestamp, segment_bytes

HOUR_MS = 3_600_000
INHERITED_AGE_MS = 5 * HOUR_MS

POLICIES = ("inherited", "delete", "delete", "delete", "compact,delete", "delete,compact", "compact")
LIMITS = ("time", "time", "size", "both", "both", "neither", "inherited")
TIMESTAMPS = ("ordered", "ordered", "unordered", "old", "future", "absent", "some-absent", "append-time")
WRITERS = (
    *itertools.product(("java", "librdkafka"), CODECS),
    ("transactions", "none"),
    ("transactions", "zstd"),
    ("open-transaction", "none"),
)
EXTRAS = ("plain", "plain", "preallocated", "cut", "cut", "recreated", "rolled-by-time", "dense-index")


@dataclass
class Batch:
    keys: list[bytes]
    value_size: int
    due_ms: int | None  # None: no timestamp
    aborted: bool  # where the writer uses transactions


@dataclass
class TopicPlan:
    name: str
    policy: str
    limit: str
    timestamps: str
    writer: str
    codec: str
    extra: str
    magic: int
    cleaned: bool = False
    age_ms: int = 0  # retention.ms, less the time from the first write to switching retention on
    config: dict = field(default_factory=dict)  # at creation
    final_config: dict = field(default_factory=dict)  # on switching retention on, but for retention.ms
    partitions: list[list[Batch]] = field(default_factory=list)
    cuts: dict[int, int] = field(default_factory=dict)  # partition: offset for DeleteRecords

    def __str__(self):
        return (
            f"policy {self.policy!r}, limit {self.limit}, {self.timestamps} timestamps, {self.writer}, "
            f"{self.codec}, format {self.magic}, {self.extra}{', cleaned' * self.cleaned}"
        )


class Planner:
    """`soon_ms` is the range of expiries that will be seen to happen."""

    def __init__(self, seed, version, soon_ms):
        self.random, self.version, self.soon_ms = random.Random(seed), version, soon_ms
        self._decks = {}

    def topics(self, count):
        return [self._topic(f"t{number:03}") for number in range(count)]

    def _deal(self, *cards):
        """A random one of the cards, but each comes once before any comes twice."""
        deck = self._decks.setdefault(cards, [])
        if not deck:
            deck += self.random.sample(cards, len(cards))
        return deck.pop()

    def _topic(self, name):
        policy = self._deal(*POLICIES, *([""] if self.version.startswith("4.") else []))
        writer, codec = self._deal(*WRITERS)
        old_format = self.version.startswith("2.") and writer in ("java", "librdkafka") and codec != "zstd"
        magic = self._deal(0, 1, 2) if old_format else 2
        timestamps = self._deal(*TIMESTAMPS)
        plan = TopicPlan(
            name, policy, self._deal(*LIMITS), timestamps, writer, codec, self._deal(*EXTRAS), magic
        )
        plan.cleaned = "compact" in policy and writer != "open-transaction" and self._deal(True, False)
        plan.age_ms = self._age(plan)
        plan.partitions = [self._batches(plan) for _ in range(2)]
        self._configure(plan)
        self._limit_size(plan)
        if plan.extra == "cut":
            self._cut(plan)
        return plan

    def _age(self, plan):
        if plan.limit == "inherited":
            return INHERITED_AGE_MS
        by_clock = plan.timestamps in ("absent", "some-absent", "append-time")
        if by_clock or plan.magic == 0 or plan.writer == "transactions":
            return self.random.randint(*self.soon_ms)
        return self.random.randint(HOUR_MS, 1000 * HOUR_MS)

    def _batches(self, plan):
        count = 14 if plan.cleaned else self.random.choice([0, 1, 4, 7, 9, 11, 14, 16])
        return [
            Batch(
                keys=[b"k%d" % self.random.randrange(12) for _ in range(self.random.randint(1, 4))],
                value_size=self.random.randint(20, 80),
                due_ms=due_ms,
                aborted=self.random.random() < 0.4,
            )
            for due_ms in self._expiries(plan.timestamps, count)
        ]

    def _expiries(self, kind, count):
        def one():
            past, later = (
                -self.random.randint(1, 100 * HOUR_MS),
                self.random.randint(HOUR_MS // 6, HOUR_MS // 2),
            )
            weights = (8, 1, 0) if kind == "old" else (2, 12, 1)
            return self.random.choices([past, self.random.randint(*self.soon_ms), later], weights)[0]

        expiries = [one() for _ in range(count)]
        if kind != "unordered":
            expiries.sort()
        if kind == "future" and count:
            expiries[self.random.randrange(count)] = self.random.choice([10**4 * HOUR_MS, 10**15])
        absent_share = {"absent": 1, "some-absent": 0.6}.get(kind, 0)
        return [None if self.random.random() < absent_share else due_ms for due_ms in expiries]

    def _configure(self, plan):
        config = segment_bytes(self.version, self.random.randint(600, 900)) | any_timestamp(self.version)
        config["retention.bytes"] = -1
        config["min.cleanable.dirty.ratio"] = 0.01 if plan.cleaned else 1.0
        config |= {
            "preallocated": {"preallocate": "true"},
            "rolled-by-time": {"segment.ms": 2000},
            "dense-index": {"index.interval.bytes": 64},
        }.get(plan.extra, {})
        if plan.policy != "inherited":
            config["cleanup.policy"] = plan.policy
        if plan.timestamps == "append-time":
            config["message.timestamp.type"] = "LogAppendTime"
        if plan.magic != 2:
            config["message.format.version"] = FORMAT_VERSIONS[plan.magic]
        if self.random.random() < 0.6:
            config["file.delete.delay.ms"] = self.random.randint(0, 4000)
        plan.config = config

    def _limit_size(self, plan):
        if plan.limit in ("size", "both"):
            plan.final_config["retention.bytes"] = self._deal(0, 1, 300, 500, 700, 900, 1200)
        elif plan.limit == "inherited":
            plan.final_config["retention.bytes"] = None

    def _cut(self, plan):
        for number, batches in enumerate(plan.partitions):
            records = sum(len(batch.keys) for batch in batches)
            plan.cuts[number] = self.random.choice([records, self.random.randint(records // 2, records)])
        if plan.policy == "compact":  # which refuses DeleteRecords, so it takes that policy afterwards
            plan.config["cleanup.policy"] = "compact,delete"
            plan.final_config["cleanup.policy"] = "compact"
