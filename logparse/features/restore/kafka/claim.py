"""Keeps a second restore away from the topic. The one that writes is the only member of the notes' group."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from logparse.errors import ClusterError
from logparse.features.restore.kafka.client import Consumer, KafkaError, KafkaException, TopicPartition
from logparse.features.restore.kafka.cluster import RunningCluster
from logparse.features.restore.target import Notes, Target, notes_group
from logparse.units import DAY

_SESSION_MS = 6000
"""The shortest that a broker allows by default. A killed restore keeps its claim for so long."""


class ClaimLost(ClusterError):
    """The coordinator has not heard from us, so another restore may have begun."""


class Claim:
    def __init__(self, cluster: RunningCluster, session_ms: int) -> None:
        self._cluster, self._group = cluster, notes_group(cluster.topic)
        self._has_joined = self._is_lost = False
        own = {
            "group.id": self._group,
            "enable.auto.commit": False,
            "session.timeout.ms": session_ms,
            "max.poll.interval.ms": DAY,  # skipping what is written already can take long
            "heartbeat.interval.ms": 500,
        }
        self._member = Consumer(cluster.connection.config(own))

    def _on_assign(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        member.assign(partitions)
        member.pause(partitions)
        self._has_joined = True

    def _on_lost(self, _member: Consumer, _partitions: list[TopicPartition]) -> None:
        self._is_lost = True

    def join(self) -> None:
        self._member.subscribe([self._cluster.topic], on_assign=self._on_assign, on_lost=self._on_lost)
        self._cluster.connection.patiently(f"join group {self._group}", lambda: self.renew() or None)

    def renew(self) -> bool:
        """Call it between any two steps. It returns whether the group has been joined."""
        event = self._member.poll(0)
        if self._is_lost:
            raise ClaimLost(
                f"lost the connection to the coordinator of {self._group}. Run this again to resume"
            )
        error = event.error() if event is not None else None
        if error and error.code() in (
            KafkaError.GROUP_AUTHORIZATION_FAILED,
            KafkaError.INVALID_SESSION_TIMEOUT,
        ):
            raise ClusterError(f"cannot join group {self._group}: {error.str()}")
        return self._has_joined

    def keep(self, notes: Notes, offsets: Mapping[int, int]) -> None:
        """The coordinator takes them only from a member."""
        commits = [
            TopicPartition(self._cluster.topic, n, *noted) for n, noted in notes.as_commits(offsets).items()
        ]

        def commit() -> bool:
            self.renew()
            for each in self._member.commit(offsets=commits, asynchronous=False):
                if each.error:
                    raise KafkaException(each.error)
            return True

        self._cluster.connection.patiently(f"keep notes in group {self._group}", commit)

    def leave(self) -> None:
        self._member.close()


@contextmanager
def claimed(cluster: RunningCluster, target: Target) -> Iterator[Claim]:
    """Of two that join at once, the later sees the other and gives way, and at worst both do."""
    group = notes_group(cluster.topic)
    rival = ClusterError(f"another restore is writing to {cluster.topic}: group {group} has a member")
    floors_ms = (int(settings.get("group.min.session.timeout.ms", 0)) for settings in target.broker_settings)
    session_ms = max([_SESSION_MS, *floors_ms])
    deadline = time.monotonic() + 2.5 * session_ms / 1000
    while cluster.members(group):
        if time.monotonic() > deadline:
            raise rival
        time.sleep(0.2)
    claim = Claim(cluster, session_ms)
    try:
        claim.join()
        if cluster.members(group) > 1:
            raise rival
        yield claim
    finally:
        claim.leave()
