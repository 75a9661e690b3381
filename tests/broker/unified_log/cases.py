"""What Hypothesis varies: a log's history, configuration and high watermark, and when the question is asked.

Offsets and sizes are known only once Kafka has written the log, so a case names them by position.
"""

from dataclasses import dataclass

from hypothesis import strategies as st

from tests.support.encoder import NO_TIMESTAMP, T0
from tests.support.logdir import DAY, HOUR, MINUTE

END_OF_9999 = 253_402_300_799_999


@dataclass(frozen=True)
class Append:
    timestamps: list
    value_size: int
    codec: str
    #: The broker's clock, which LogAppendTime stamps on the batch.
    at: int


@dataclass(frozen=True)
class SegmentHistory:
    appends: list
    mtime: int
    #: A new leader epoch begins with it.
    new_leader: bool
    #: The cleaner later kept none of its records.
    emptied: bool


@dataclass(frozen=True)
class Edge:
    """Something near a segment boundary: the boundary's index, wrapped around, and the distance from it."""

    boundary: int
    distance: int

    def among(self, boundaries):
        return max(0, boundaries[self.boundary % len(boundaries)] + self.distance)


@dataclass(frozen=True)
class Case:
    segments: list
    #: The message format of the first segments. The others have format 2.
    old_magics: list
    #: The topic's settings while it was written.
    write_config: dict
    empty_active: bool
    policy: str
    #: None leaves the key unset.
    retention_ms: int | None
    retention_bytes: Edge | int | None
    #: How the configuration reaches the command: "set", "set-topic" or "broker-config".
    config_route: str
    #: "current", "stuck" at `watermark_at`, "busy" with only the checkpoint there, or "unlisted".
    watermark: str
    watermark_at: Edge
    delete_records: Edge | None
    #: Whether log-start-offset-checkpoint has been written since DeleteRecords.
    start_checkpointed: bool
    #: The question is about a cleanly stopped broker, which then starts again.
    stopped: bool
    now: int


def one_in(count):
    return st.sampled_from([False] * (count - 1) + [True])


def weighted(*choices):
    """From (weight, strategy) pairs. `st.one_of` would drop the repeats."""
    pool = [choice for weight, choice in choices for _ in range(weight)]
    return st.sampled_from(range(len(pool))).flatmap(lambda index: pool[index])


instants = weighted(
    (2, st.integers(T0 - 3, T0 + 3)),
    (2, st.integers(T0 - HOUR, T0 + HOUR)),
    (1, st.integers(T0 - 30 * DAY, T0 + 30 * DAY)),
)
odd_timestamps = st.sampled_from(
    [
        NO_TIMESTAMP,
        0,
        1,
        T0 // 1000,
        T0 + 3650 * DAY,
        END_OF_9999 - MINUTE - 1,
        END_OF_9999,
        T0 * 1000,
        2**63 - 1,
    ]
)
timestamps = weighted((14, instants), (1, odd_timestamps))
edges = st.builds(Edge, st.integers(0, 7), st.sampled_from([0, 0, -1, 1, 2]))


def _histories(timestamps):
    append = st.builds(
        Append,
        st.lists(timestamps, min_size=1, max_size=3),
        st.sampled_from([10, 0, 100, 5000]),
        st.sampled_from(["none", "none", "none", "gzip", "snappy", "lz4"]),
        instants,
    )
    return st.builds(SegmentHistory, st.lists(append, min_size=1, max_size=3), instants, one_in(4), one_in(8))


histories = weighted((5, _histories(timestamps)), (1, _histories(st.just(NO_TIMESTAMP))))

write_configs = st.fixed_dictionaries(
    {
        "message.timestamp.type": st.sampled_from(["CreateTime"] * 5 + ["LogAppendTime"]),
        "index.interval.bytes": st.sampled_from([4096, 0, 100]),
        "preallocate": one_in(5),
    }
)


def cases(*, upgraded=False):
    """With `upgraded`, the log begins in message format 0 or 1, from before leader epochs."""
    return st.builds(
        Case,
        segments=weighted(
            (1, st.lists(histories, max_size=2)), (4, st.lists(histories, min_size=2, max_size=6))
        ),
        old_magics=st.sampled_from([[0], [1], [0, 0], [0, 1], [1, 1, 1]] if upgraded else [[]]),
        write_config=write_configs,
        empty_active=one_in(4),
        policy=st.sampled_from(["delete"] * 6 + ["compact,delete", "delete,compact", "compact", ""]),
        retention_ms=weighted(
            (4, st.sampled_from([MINUTE, 0, 1, 7 * DAY])),
            (2, st.integers(1, 40 * DAY)),
            (2, st.sampled_from([-1, -1, None, 2**63 - 1])),
        ),
        retention_bytes=weighted((3, st.sampled_from([-1, None])), (3, edges), (1, st.integers(0, 20_000))),
        config_route=st.sampled_from(["set", "set-topic", "broker-config"]),
        watermark=st.sampled_from(["current", "current", "current", "stuck", "stuck", "busy", "unlisted"]),
        watermark_at=edges,
        delete_records=weighted((2, st.none()), (1, edges)),
        # Without epochs, nothing on disk shows DeleteRecords until the checkpoint does.
        start_checkpointed=st.just(True) if upgraded else st.booleans(),
        stopped=one_in(5),
        now=instants,
    )
