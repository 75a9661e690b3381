"""The facts that a command rests on, and that it tests again when it runs.

`checks.py` prints each as an option of `segments confirm`, and `features/confirm/` tests it.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stopped:
    """The broker of a log dir is not running, and has not run since the log dir was read."""

    log_dir: str
    mark: str


@dataclass(frozen=True)
class Unchanged:
    """Those files of a folder whose names match a glob are still the ones that were read."""

    folder: str
    pattern: str
    mark: str


@dataclass(frozen=True)
class Unused:
    """Nothing would be overwritten at a path."""

    path: str


@dataclass(frozen=True)
class Before:
    """It is not yet so late that more records have reached an age than the stated loss allows for."""

    time_ms: int


@dataclass(frozen=True)
class SameTopic:
    """The topic of this name has not been deleted and made again."""

    topic: str
    topic_id: str | None
    """None if the topic has no id, as before Kafka 2.8."""


@dataclass(frozen=True)
class Deletable:
    """The topic's cleanup.policy includes delete, and it is not tiered."""

    topic: str


@dataclass(frozen=True)
class Uploading:
    """The topic uploads its segments to remote storage."""

    topic: str


@dataclass(frozen=True)
class SameReplicas:
    """A partition has these replicas, in this order, and all of them are in sync."""

    topic: str
    partition: int
    brokers: tuple[int, ...]


@dataclass(frozen=True)
class InSync:
    """Every partition of a topic has a leader, and all its replicas are in sync. So their brokers are up."""

    topic: str


@dataclass(frozen=True)
class SamePartitions:
    """No partition has been added to a topic."""

    topic: str
    count: int


@dataclass(frozen=True)
class LedBy:
    """One of these brokers leads a partition."""

    topic: str
    partition: int
    brokers: tuple[int, ...]


@dataclass(frozen=True)
class GivenUp:
    """A broker is in the ISR of no partition of a topic that has a leader, so it is not next to lead."""

    topic: str
    broker_id: int


@dataclass(frozen=True)
class OwnSetting:
    """The value that a topic itself has for a setting."""

    topic: str
    key: str
    value: str | None
    """None if it takes the broker's."""


@dataclass(frozen=True)
class InForce:
    """The value that a topic has for a setting, be it its own or the broker's."""

    topic: str
    key: str
    value: str


@dataclass(frozen=True)
class BrokerGives:
    """The value that a broker gives to each topic that has none of its own."""

    broker_id: int
    key: str
    """The topic's name for the setting."""
    value: str


@dataclass(frozen=True)
class BrokersKeep:
    """No broker gives its topics a retention limit or a cleanup.policy that deletes more than this one.

    The tool passes over a broker that is down. So every broker that holds a topic of the same command must
    be among those described.
    """

    key: str
    value: str


@dataclass(frozen=True)
class LimitAtMost:
    """The retention limit that is in force for a topic keeps no more than this one would."""

    topic: str
    key: str
    value: int


@dataclass(frozen=True)
class AllOlder:
    """Every record below an offset is older than a time. This stands in for a topic id."""

    topic: str
    partition: int
    offset: int
    time_ms: int
    has_newer: bool = field(default=True, kw_only=True)
    """Whether the log has a record that is not older. It only decides which tool is asked."""


@dataclass(frozen=True)
class NotAllOlder:
    """Some record below an offset is not older than a time. This tells a log by a future timestamp."""

    topic: str
    partition: int
    offset: int
    time_ms: int


@dataclass(frozen=True)
class SameTransaction:
    """A producer's transaction is still open from this offset, and has no record after this time."""

    topic: str
    partition: int
    producer_id: int
    first_offset: int
    last_ms: int


@dataclass(frozen=True)
class SameCommits:
    """A group has committed nothing new in these partitions of a topic."""

    group: str
    topic: str
    offsets: tuple[tuple[int, int | None], ...]
    """Each partition's number and commit."""


LocalGuard = Stopped | Unchanged | Unused | Before
"""These are tested against this machine's files and clock."""
TopicGuard = SameTopic | Deletable | Uploading | SameReplicas | InSync | SamePartitions | LedBy | GivenUp
"""These are tested against what kafka-topics prints."""
SettingGuard = OwnSetting | InForce | LimitAtMost
"""These are tested against what kafka-configs prints of a topic."""
BrokerGuard = BrokerGives | BrokersKeep
"""These are tested against what kafka-configs prints of brokers."""
ClusterGuard = (
    TopicGuard | SettingGuard | BrokerGuard | AllOlder | NotAllOlder | SameTransaction | SameCommits
)
Guard = LocalGuard | ClusterGuard
