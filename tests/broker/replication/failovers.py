"""Seeded fail-overs. Whenever a broker returns, the files and then every truncation are noted."""

import random
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from tests.broker.jars import KAFKA_4
from tests.broker.messages import Topic, segment_bytes
from tests.broker.replication import files
from tests.broker.replication.trio import BROKER_IDS
from tests.broker.waiting import now_ms

PREFIX = "failover-"
STEP_MS = 7
"""From the timestamp of one record to that of the next."""
_TOPICS, _PARTITIONS = 12, 18
_CUT = re.compile(r"partition=([\w.-]+), dir=\S+\] Truncating to offset (\d+)")
_RESTART = re.compile(r"Truncate fully and reset fetch offset for partition (\S+) .* start offset (\d+)")


def value_at(timestamp_ms):
    return b"%d" % timestamp_ms * 4


class Outcome(NamedTuple):
    """What one follower did, by its log lines and its files."""

    topic: str
    partition: int
    broker_id: int
    leader_id: int
    log_start: int
    cuts: list[int]
    restarted_at: int | None
    lost: list[files.Batch]
    fell_short: bool
    """The cut took a batch that begins below the leader's log start, and the follower did not start anew.

    It then stalls, or goes on after a gap and drops the rest of its log only with the next write.
    """


class Return(NamedTuple):
    before: Path
    """The three log dirs, just before the broker started."""
    broker_id: int
    outcomes: list[Outcome]


class Failovers:
    def __init__(self, trio, seed, folder):
        self.returns, self.counts = [], Counter()
        self._trio, self._client, self._folder = trio, trio.client, folder
        self._random = random.Random(seed)
        self._clock_ms = now_ms()
        self._min_isr, self._states = {}, {}

    @property
    def partitions(self):
        """Each (topic, partition) that the brokers name, in order."""
        return list(self._states)

    def play(self):
        self._create_topics()
        for level in (1, 0):
            self._client.set_feature("eligible.leader.replicas.version", level)
            self._lose_every_broker()
        return self

    def _lose_every_broker(self):
        """They go one after the other and return in the same order, so the stalest is back first."""
        first, second, last = self._random.sample(BROKER_IDS, 3)
        brokers = self._trio.brokers
        self._churn()
        self._trio.await_checkpoints()
        brokers[first].stop()
        self._settle()
        self._churn()
        self._delete_records()

        self._trio.await_checkpoints()
        with brokers[last].frozen():  # its pending fetch may still take the first write
            for _ in range(3):
                self._write(second)
            self._crash(second)
        self._settle()
        self._elect_uncleanly(0.8)
        self._churn()
        self._trio.await_checkpoints()
        self._crash(last)

        for node in (first, second):
            self._bring_back(node)
            self._elect_uncleanly(0.55)
            self._churn()
            self._delete_records()
        self._bring_back(last)
        self._elect_uncleanly(1)

    def _create_topics(self):
        topics = []
        for number in range(_TOPICS):
            replicas = tuple(self._random.sample(BROKER_IDS, 2 if number % 4 == 3 else 3))
            name = f"{PREFIX}{number}"
            self._min_isr[name] = 1 + number % 2 if number < _TOPICS // 2 else 2 - number % 2
            config = {"min.insync.replicas": self._min_isr[name], "retention.ms": -1}
            config |= segment_bytes(KAFKA_4, 2048) if number % 3 == 0 else {}
            topics.append(Topic(name, config, _PARTITIONS, replicas))
        self._client.create_topics(*topics)
        self._settle()

    def _settle(self, also=lambda states: True):
        states = self._trio.settle(also)
        self._states = {key: states[key] for key in sorted(states) if key[0].startswith(PREFIX)}

    def _some(self, share, is_fit):
        """Every partition gets a draw, so that the draws depend little on timing."""
        drawn = [key for key in self._states if self._random.random() < share]
        return [key for key in drawn if is_fit(self._states[key])]

    def _churn(self):
        for _ in range(2):
            for node in sorted(self._trio.up):
                self._write(node)
            self._elect_cleanly()

    def _write(self, leader):
        """One batch, for about half of the partitions that this broker leads."""
        producer, _ = self._trio.producer(leader, **{"linger.ms": 100})
        errors = []
        for topic, partition in self._some(0.55, lambda state: state.leader == leader):
            for _ in range(self._random.randint(1, 5)):
                self._clock_ms += STEP_MS
                producer.produce(
                    topic,
                    value_at(self._clock_ms),
                    partition=partition,
                    timestamp=self._clock_ms,
                    on_delivery=lambda error, _: errors.append(error),
                )
        assert producer.flush(120) == 0
        assert not any(errors), errors

    def _elect_cleanly(self):
        orders = {}
        for key in self._some(0.3, lambda state: state.leader is not None and len(state.isr) > 1):
            state = self._states[key]
            chosen = self._random.choice(sorted(state.isr - {state.leader}))
            orders[key] = [chosen, *(node for node in state.replicas if node != chosen)]
        if orders:
            self.counts["clean elections"] += self._client.elect_preferred(orders)
            self._settle(lambda states: all(states[key].replicas[0] == orders[key][0] for key in orders))

    def _elect_uncleanly(self, share):
        up = self._trio.up
        if keys := self._some(share, lambda state: state.leader is None and up.intersection(state.replicas)):
            self.counts["unclean elections"] += self._client.elect_uncleanly(keys)
            self._settle(lambda states: all(states[key].leader for key in keys))

    def _delete_records(self):
        """The request waits for every running replica, even one that has stalled.

        Under its min ISR, a new leader may refuse to tell its offsets.
        """
        up = self._trio.up
        led = self._some(0.15, lambda state: state.leader and state.isr == up.intersection(state.replicas))
        may_stall = {outcome[:2] for back in self.returns for outcome in back.outcomes if outcome.fell_short}
        keys = [
            key for key in led if key not in may_stall and len(self._states[key].isr) >= self._min_isr[key[0]]
        ]
        cuts = {
            key: self._random.choice(possible)
            for key, offsets in self._client.offsets(keys).items()
            if (possible := self._between_batches(key, (offsets.start + offsets.end) // 2, offsets.end))
        }
        self._client.delete_records(cuts)
        self.counts["raised log starts"] += len(cuts)

    def _between_batches(self, key, lowest, highest):
        """On every replica. One that later truncates to a log start inside its batch may stall for good."""
        folders = (self._trio.brokers[node].partition_dir(*key) for node in self._states[key].replicas)
        batches = [batch for folder in folders for batch in files.batches(folder)]
        inside = {offset for batch in batches for offset in range(batch.base_offset + 1, batch.end_offset)}
        return [offset for offset in range(lowest, highest + 1) if offset not in inside]

    def _crash(self, node):
        broker = self._trio.brokers[node]
        broker.kill()
        for key in self._some(0.35, lambda state: state.leader == node):
            self.counts["lost tails"] += files.lose_unflushed_tail(broker.partition_dir(*key), self._random)

    def _bring_back(self, node):
        brokers = self._trio.brokers
        self._trio.await_checkpoints()
        before = self._trio.copy(self._folder / f"before-return-{len(self.returns)}")
        logged = {other: len(broker.log.text()) for other, broker in brokers.items()}
        stalled_before = set(self._trio.stalled)
        brokers[node].start()
        self._settle()
        outcomes = [
            outcome
            for other in sorted(self._trio.up)
            for outcome in self._iter_outcomes(
                other, node, before, brokers[other].log.text()[logged[other] :]
            )
            if (other, f"{outcome.topic}-{outcome.partition}") not in stalled_before
        ]
        self.returns.append(Return(before, node, outcomes))

    def _iter_outcomes(self, node, returned, before, log_text):
        """For each partition in which `node` has just begun to follow, because a broker returned."""
        cuts = defaultdict(list)
        for name, offset in _CUT.findall(log_text):
            cuts[name].append(int(offset))
        restarts = {name: int(offset) for name, offset in _RESTART.findall(log_text)}
        for (topic, number), state in self._states.items():
            if (
                state.leader in (None, node)
                or node not in state.replicas
                or returned not in (node, state.leader)
            ):
                continue
            name = f"{topic}-{number}"
            old = before / f"broker-{node}" / name
            kept = set(files.batches(self._trio.brokers[node].partition_dir(topic, number)))
            start = files.log_start(old)
            # Once it follows again, it also deletes the segments below the leader's log start.
            leader_start = files.log_start(before / f"broker-{state.leader}" / name)
            lowest = start if name in restarts else max(start, min([leader_start, *cuts[name]]))
            gone = [batch for batch in files.batches(old) if batch not in kept]
            lost = [batch for batch in gone if batch.end_offset > lowest]
            is_below_start = name not in restarts and any(
                batch.base_offset < leader_start <= cut < batch.end_offset
                for batch in gone
                for cut in cuts[name]
            )
            fell_short = is_below_start or (node, name) in self._trio.stalled
            yield Outcome(
                topic, number, node, state.leader, start, cuts[name], restarts.get(name), lost, fell_short
            )
