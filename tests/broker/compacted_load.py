"""Seeded partitions for the cleaner, each built around one of its rules.

Topics are written under cleanup.policy=delete, which keeps the cleaner away and admits records with no key.
"""

import random
from dataclasses import dataclass

from tests.broker.checkpoints import base_offsets, checkpointed
from tests.broker.messages import CODECS, Message, Topic, segment_bytes
from tests.broker.waiting import now_ms, wait_for

HOUR = 3_600_000
SOON_MS, LATER_MS = 13_000, 22_000  # after the switch to compaction
MAP_KEYS = 174  # what the broker's key map must hold, for `full-map` to fill it

#: Each kind, with the numbers of earlier cleanings that it may have had. A marker goes in its third.
KINDS = {
    "first": (0,),
    "again": (2, 3),
    "above-ratio": (1, 2),
    "below-ratio": (1, 2),
    "min-lag-ends": (0, 1),
    "min-lag-splits": (0, 1),
    "min-lag-holds": (0, 1),
    "max-lag-ends": (1, 2),
    "max-lag-passed": (1, 3),
    "max-lag-far": (1,),
    "open-midway": (0, 2),
    "open-first": (0,),
    "all-active": (0,),
    "log-start": (0, 1),
    "retention": (2,),
    "full-map": (0,),
}
#: A marker bears the broker's time, which would spoil the ages that these kinds depend on.
_WITHOUT_TRANSACTIONS = ("min-lag", "retention", "all-active")


@dataclass
class Plan:
    name: str
    kind: str
    earlier_cleanings: int
    random: random.Random


def plans_for(seed, each):
    plans = []
    for kind, earlier in KINDS.items():
        for number in range(each):
            name = f"{kind}.{number}"
            plans.append(Plan(name, kind, earlier[number % len(earlier)], random.Random(f"{seed}/{name}")))
    return plans


class CompactedLoad:
    def __init__(self, broker, client, plans):
        self._broker, self._client, self._plans = broker, client, plans
        now = now_ms()
        self._ancient, self._old, self._young = now - 4 * HOUR, now - 2 * HOUR, now

    def write(self):
        """The earlier cleanings, then the data for the one to predict."""
        sizes = {"all-active": 100_000, "full-map": 4000}
        self._client.create_topics(
            *(
                Topic(
                    p.name,
                    segment_bytes(self._broker.version, sizes.get(p.kind, 1000)) | {"retention.ms": -1},
                )
                for p in self._plans
            )
        )
        for round_number in range(max(plan.earlier_cleanings for plan in self._plans)):
            plans = [plan for plan in self._plans if plan.earlier_cleanings > round_number]
            for plan in plans:
                self._traffic(plan, self._ancient)
            self._clean(plans)
        for plan in self._plans:
            self._last_traffic(plan)

    def switch_compaction_on(self):
        now = now_ms()
        self._client.alter_topics({plan.name: self._settings(plan, now) for plan in self._plans})

    def _clean(self, plans):
        def settings(plan):
            keep_ms = plan.random.choice([0, 0, HOUR])
            return {
                "cleanup.policy": "compact",
                "min.cleanable.dirty.ratio": 0.0,
                "delete.retention.ms": keep_ms,
            }

        def is_clean(plan):
            folder = self._broker.partition_dir(plan.name)
            return checkpointed(folder, "cleaner-offset-checkpoint") == base_offsets(folder)[-1]

        self._client.alter_topics({plan.name: settings(plan) for plan in plans})
        wait_for(lambda: all(map(is_clean, plans)), "the earlier cleanings")
        self._client.alter_topics({plan.name: {"cleanup.policy": "delete"} for plan in plans})
        self._broker.await_check()  # the logs take a setting just after the broker reports it

    def _last_traffic(self, plan):
        if plan.kind == "open-first":
            self._leave_open(plan)
        self._traffic(plan, self._young if plan.kind == "min-lag-holds" else self._old)
        if plan.kind == "open-midway":
            self._leave_open(plan)
        if plan.kind in ("open-midway", "min-lag-splits"):
            self._traffic(plan, self._young, may_transact=False)
        if plan.kind == "log-start":
            active = base_offsets(self._broker.partition_dir(plan.name))[-1]
            self._client.delete_records({(plan.name, 0): plan.random.randrange(1, active)})

    def _leave_open(self, plan):
        self._client.begin(f"open-{plan.name}").produce(plan.name, self._messages(plan, self._old))

    def _traffic(self, plan, timestamp, may_transact=True):
        """Enough batches to close a segment. Up to two transactions are open at a time."""
        chance, opened = plan.random, {}
        transacts = may_transact and not plan.kind.startswith(_WITHOUT_TRANSACTIONS)
        share = 0.5 if plan.kind == "full-map" else 0.25 * transacts
        for _ in range(60 if plan.kind == "full-map" else chance.randint(15, 20)):
            codec, messages = chance.choice(CODECS), self._messages(plan, timestamp)
            if chance.random() >= share:
                self._client.produce(plan.name, messages, codec=codec, idempotent=chance.random() < 0.5)
                continue
            if codec not in opened and len(opened) == 2:
                self._end(plan, opened.pop(chance.choice(sorted(opened))))
            if codec not in opened:
                opened[codec] = self._client.begin(f"writer-{codec}", codec)
            opened[codec].produce(plan.name, messages)
        for transaction in opened.values():
            self._end(plan, transaction)
        if opened and plan.kind != "open-first":
            self._client.await_markers(plan.name)

    def _end(self, plan, transaction):
        (transaction.abort if plan.random.random() < 0.5 else transaction.commit)()

    def _messages(self, plan, timestamp):
        chance = plan.random
        keys, most = (4 * MAP_KEYS, 20) if plan.kind == "full-map" else (40, 4)

        def message():
            key = chance.choices([b"key-%d" % chance.randrange(keys), None, b""], [30, 2, 1])[0]
            value = chance.choices([chance.randbytes(chance.randint(10, 50)), None, b""], [15, 4, 1])[0]
            return Message(key, value, timestamp)

        return [message() for _ in range(chance.randint(1, most))]

    def _settings(self, plan, now):
        policy = plan.random.choice(["compact", "compact,delete"])
        settings = {"cleanup.policy": policy, "min.cleanable.dirty.ratio": 0.01}
        by_lag = {"min.cleanable.dirty.ratio": 1.0}
        match plan.kind:
            case "above-ratio" | "below-ratio":
                margin = -0.001 if plan.kind == "above-ratio" else 0.001
                return settings | {"min.cleanable.dirty.ratio": self._threshold(plan, margin)}
            case "min-lag-ends":
                # It takes all the dirty segments to exceed this: the first may be of an earlier round.
                ratio = {"min.cleanable.dirty.ratio": self._threshold(plan, -0.001)}
                return settings | ratio | {"min.compaction.lag.ms": now + SOON_MS - self._old}
            case "min-lag-splits" | "min-lag-holds":
                return settings | {"min.compaction.lag.ms": HOUR}
            case "max-lag-ends":
                return settings | by_lag | {"max.compaction.lag.ms": now + SOON_MS - self._ancient}
            case "max-lag-passed" | "max-lag-far":
                hours = 1 if plan.kind == "max-lag-passed" else 5
                return settings | by_lag | {"max.compaction.lag.ms": hours * HOUR}
            case "retention":
                limit = {"cleanup.policy": "compact,delete", "retention.ms": now + LATER_MS - self._ancient}
                return settings | limit | {"min.cleanable.dirty.ratio": 0.99}
            case "full-map":  # so that no second cleaning follows at once
                return settings | {"min.cleanable.dirty.ratio": 0.99}
        return settings

    def _threshold(self, plan, margin):
        """Just beside the share of the closed segments' bytes that the cleaner has not been through."""
        folder = self._broker.partition_dir(plan.name)
        first_dirty = checkpointed(folder, "cleaner-offset-checkpoint") or 0
        sizes = {base: (folder / f"{base:020}.log").stat().st_size for base in base_offsets(folder)[:-1]}
        dirty = sum(size for base, size in sizes.items() if base >= first_dirty)
        return round(dirty / sum(sizes.values()) + margin, 4)
