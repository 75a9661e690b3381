"""What an operator can be advised to do. We print these, and never run them.

`shell.py` turns an action into a command line.
"""

from dataclasses import dataclass, field

from logparse.advice.guards import Guard, LimitAtMost, SameReplicas, Unused


@dataclass(frozen=True)
class Guarded:
    """An action that could do harm if it were run after the facts have changed."""

    guards: tuple[Guard, ...] = field(default=(), kw_only=True, compare=False)
    """Two replicas that ask for the same change ask for one action, so these play no part in equality."""


@dataclass(frozen=True)
class AlterTopic:
    """Sets one of a topic's settings to a value under which retention deletes nothing sooner."""

    topic: str
    key: str
    value: int | float


@dataclass(frozen=True)
class DescribeSettings:
    """Shows the settings that are in force for a topic."""

    topic: str


@dataclass(frozen=True)
class DescribeReplicas:
    """Shows a topic's leaders, replicas and ISR."""

    topic: str


@dataclass(frozen=True)
class FindHangingTransactions:
    """Asks the coordinators whether they still know a partition's open transactions."""

    topic: str
    partition: int


@dataclass(frozen=True)
class AskSegments:
    """Runs another of our own commands."""

    command: str
    inputs: tuple[str, ...]
    """The paths, and the options that say how to read them."""
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class SaveRecords:
    """Writes a partition's records, from an offset on, to a new file."""

    path: str
    topic: str
    partition: int
    from_offset: int
    output: str
    broker_id: int | None = None
    """Set if `path` may lead to other brokers' replicas too."""


@dataclass(frozen=True)
class KeepFiles:
    """Links files that a broker is about to remove into a folder beside their log dir, or copies them."""

    patterns: tuple[tuple[str, tuple[str, ...]], ...]
    """Each log dir, with the patterns of the paths in it. Only a * is special in them."""
    suffix: str
    """After a log dir's name, it names that folder."""


@dataclass(frozen=True)
class RestoreTopic:
    """Shows what `segments restore` would do with the files that `KeepFiles` has kept."""

    topic: str
    inputs: tuple[str, ...]
    """The paths, and the options that say how to read them."""
    topic_id: str | None = None
    """The folder may also hold what was kept of another topic of this name."""
    is_deleted: bool = False
    """Unless a deleted topic is named by its id, everything that was set aside is read."""
    into: str | None = None


@dataclass(frozen=True)
class MoveGroup(Guarded):
    """Sets a group's commits to where it was before its records were restored at other offsets."""

    group: str
    topic: str
    offsets: tuple[tuple[int, int], ...]
    """Each partition's number and new commit."""


@dataclass(frozen=True)
class ResetToEarliest(Guarded):
    """Moves a group's commits to the log start offset."""

    group: str
    topic: str
    partitions: tuple[int, ...]


@dataclass(frozen=True)
class RestoreSetting(Guarded):
    """Gives a topic's setting the value that it had before we advised a change."""

    topic: str
    key: str
    value: str | None
    """None if the topic had no value of its own."""


@dataclass(frozen=True)
class TuneTopic(Guarded):
    """Gives a topic values of its own, under which no record has a shorter life than its policy allows."""

    topic: str
    settings: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class MoveReplica(Guarded):
    """Moves one replica to another broker, or to another log dir of its broker."""

    topic: str
    partition: int
    replicas: tuple[int, ...]
    """Before the move."""
    from_broker: int
    to_broker: int
    to_log_dir: str | None
    """None lets the broker choose."""


@dataclass(frozen=True)
class MoveReplicas:
    """Several moves, as one reassignment."""

    moves: tuple[MoveReplica, ...]
    pins: tuple[TuneTopic, ...] = ()
    """These come first, so that no topic takes its retention from a new broker."""


@dataclass(frozen=True)
class DeleteRecords(Guarded):
    """Raises a partition's log start offset, on every replica."""

    topic: str
    partition: int
    offset: int


@dataclass(frozen=True)
class DeleteManyRecords:
    """Several DeleteRecords requests, each for another partition, as one."""

    requests: tuple[DeleteRecords, ...]


@dataclass(frozen=True)
class LowerRetention(Guarded):
    """Lowers one of a topic's retention limits, for all of its partitions on every broker."""

    topic: str
    key: str
    value: int


@dataclass(frozen=True)
class EndHold(Guarded):
    """Gives a restored topic its lasting settings, so that retention and compaction take their course."""

    topic: str
    settings: tuple[tuple[str, str | None], ...]
    """A value of None leaves the setting to the broker."""


@dataclass(frozen=True)
class AbortTransaction(Guarded):
    """Writes an abort marker for the transaction that begins at an offset."""

    topic: str
    partition: int
    first_offset: int


@dataclass(frozen=True)
class RemoveFolder(Guarded):
    """Removes a partition's whole folder."""

    path: str
    link_target: str | None = None
    """If `path` is a symbolic link, the folder that holds the files. Both are removed."""


@dataclass(frozen=True)
class RemoveDeletedFiles(Guarded):
    """Removes the .deleted files in a partition's folder."""

    folder: str


@dataclass(frozen=True)
class RemoveSegments(Guarded):
    """Removes the files of every segment whose base offset is below an offset."""

    folder: str
    below_offset: int
    passed_epochs: tuple[int, ...] = ()
    """The leader epochs that begin no later than that offset."""
    later_epochs: int = 0
    """How many others there are."""


@dataclass(frozen=True)
class RemoveIndexes(Guarded):
    """Removes one segment's indexes, so that the next start rebuilds them."""

    log_dir: str
    folder: str
    name: str
    """The partition, as in orders-0."""
    files: tuple[str, ...]
    resets_recovery_point: bool
    """Whether recovery-point-offset-checkpoint vouches for some of the folder's segments."""


UNFINISHED_REPAIR, AWAITS_REPAIR = "unfinished-repair", ".awaits-repair"
"""No broker starts with a folder of the first name, or with a partition's name and then the second."""


@dataclass(frozen=True)
class HeldBack:
    """Another damaged replica, whose broker must not start until its folder has moved to `keep_in`."""

    log_dir: str
    keep_in: str


@dataclass(frozen=True)
class ReplaceFolder(Guarded):
    """Moves a partition's folder out of its log dir, and puts a copy of another folder in its place."""

    log_dir: str
    name: str
    new_folder: str
    keep_in: str
    resets_recovery_point: bool
    """Whether recovery-point-offset-checkpoint vouches for some of the folder's segments."""
    resets_cleaner: bool
    """Whether the cleaner has to forget how far it had got."""
    moves_old_first: bool
    """Whether the log dir has no room for both folders."""
    holds_back: tuple[HeldBack, ...] = ()
    may_be_held_back: bool = False
    """Whether another replica's command may have blocked the start of this broker."""


@dataclass(frozen=True)
class MoveOut(Guarded):
    """Moves files and folders out of a node's log dirs, and keeps them."""

    moves: tuple[tuple[str, str], ...]
    """Each path, and the new folder that takes it."""
    emptied_markers: tuple[str, ...] = ()
    """The files in which the broker would tell the controller that it has lost nothing since it stopped."""


@dataclass(frozen=True)
class FormatLogDirs(Guarded):
    """Formats each of a KRaft node's log dirs that has no meta.properties."""

    cluster_id: str
    config_file: str
    has_dynamic_quorums: bool
    """Whether the release's tool has to be told that this does not begin a new quorum."""


@dataclass(frozen=True)
class GiveBack(Guarded):
    """Makes a log dir, and everything in it, one user's to read and write."""

    log_dir: str
    user_id: int
    group_id: int


Harmless = (
    AlterTopic
    | DescribeSettings
    | DescribeReplicas
    | FindHangingTransactions
    | AskSegments
    | SaveRecords
    | KeepFiles
    | RestoreTopic
    | MoveGroup
    | ResetToEarliest
    | RestoreSetting
    | TuneTopic
    | MoveReplica
    | MoveReplicas
    | GiveBack
)
Destructive = (
    DeleteRecords
    | DeleteManyRecords
    | LowerRetention
    | EndHold
    | AbortTransaction
    | RemoveFolder
    | RemoveDeletedFiles
    | RemoveSegments
    | RemoveIndexes
    | ReplaceFolder
    | MoveOut
    | FormatLogDirs
)
"""`Advice` lets none of these be advised without preconditions, guards and a stated loss."""
Action = Harmless | Destructive


def guards_of(action: Action) -> tuple[Guard, ...]:
    """Those that it was given, and those that follow from what it does."""
    match action:
        case AlterTopic(topic, "retention.ms" | "retention.bytes" as key, value):
            return (LimitAtMost(topic, key, int(value)),)
        case SaveRecords():
            return (Unused(action.output),)
        case MoveReplica(topic, partition, replicas):
            return *action.guards, SameReplicas(topic, partition, replicas)
        case MoveReplicas(moves, pins):
            parts: tuple[Action, ...] = (*pins, *moves)
            return tuple(guard for part in parts for guard in guards_of(part))
        case DeleteManyRecords(requests):
            return tuple(guard for request in requests for guard in guards_of(request))
        case Guarded():
            return action.guards
    return ()
