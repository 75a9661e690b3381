"""What data is worth, as far as the disk can tell. A plan takes the least valuable first."""

from typing import Literal, NamedTuple, get_args

from logparse.broker.model import Partition
from logparse.config.roles import is_repartition
from logparse.features.plan.shares import Share
from logparse.logdir.model import Segment
from logparse.rules.assumptions import assumption
from logparse.rules.retention import BY_TIME, age_basis_ms, policy_of
from logparse.units import DAY, LAST_DATE_MS, YEAR

Readership = Literal["due", "read", "unread", "no-group"]
LastResort = Literal["no-known-reader", "compacted", "kept-for-ever"]
LAST_RESORTS: tuple[LastResort, ...] = get_args(LastResort)
"""In the order in which they are taken."""

_AS_GOOD_AS_FOR_EVER_MS = 10 * YEAR
_LAST_SHARE_OF_LIFE = 0.25
"""Data is about to expire in this last part of its retention.ms, but not before its last day."""
_READERSHIPS: tuple[Readership, ...] = "due", "read", "unread", "no-group"


class Worth(NamedTuple):
    """Compares as a tuple."""

    is_kept_for_ever: bool
    is_compacted: bool
    is_trifle: bool
    has_no_reader: bool
    is_lasting: bool
    """False if a known limit is about to take it. Then even unread data goes before read data that stays."""
    readership: int
    is_second_choice: bool
    """False for a closed segment of a large topic. An active one goes only by a change to its whole topic."""
    expires_at_ms: int
    unread_per_byte: float
    written_ms: int


def worst(*readerships: Readership) -> Readership:
    return max(readerships, key=_READERSHIPS.index)


def is_kept_for_ever(partition: Partition) -> bool:
    """A repartition topic has no limit only because its application deletes what it has read."""
    if is_repartition(partition.topic):
        return False
    policy = policy_of(partition.config)
    return policy.retention_bytes < 0 and not 0 <= policy.retention_ms < _AS_GOOD_AS_FOR_EVER_MS


def last_resorts(partition: Partition, readership: Readership) -> tuple[LastResort, ...]:
    """The reasons why this data is taken only after all other."""
    reasons: dict[LastResort, bool] = {
        "kept-for-ever": is_kept_for_ever(partition),
        "compacted": partition.config.compacts,
        "no-known-reader": readership == "no-group",
    }
    return tuple(reason for reason, applies in reasons.items() if applies and readership != "due")


def worth_of(
    partition: Partition, segment: Segment, readership: Readership, unread: int, share: Share, now_ms: int
) -> Worth:
    written_ms, retention_ms = age_basis_ms(partition, segment), policy_of(partition.config).retention_ms
    if written_ms > now_ms:  # a producer's wrong clock makes no record more valuable
        written_ms = min(now_ms, segment.mtime_ms)
    reasons = last_resorts(partition, readership)
    expires_at_ms = written_ms + retention_ms if retention_ms >= 0 else LAST_DATE_MS
    is_spent = readership == "read" and is_repartition(partition.topic)
    is_near_the_end = expires_at_ms - now_ms <= min(DAY, retention_ms * _LAST_SHARE_OF_LIFE)
    is_about_to_expire = is_near_the_end and not assumption(partition, BY_TIME)
    is_lasting = readership != "due" and not (is_about_to_expire or is_spent)
    return Worth(
        is_kept_for_ever="kept-for-ever" in reasons,
        is_compacted="compacted" in reasons,
        is_trifle=is_lasting and share == "trifle",
        has_no_reader="no-known-reader" in reasons,
        is_lasting=is_lasting,
        readership=_READERSHIPS.index(readership),
        is_second_choice=is_lasting and (share != "large" or segment.state == "active"),
        expires_at_ms=0 if is_spent else expires_at_ms,
        unread_per_byte=unread / max(1, segment.allocated_bytes),
        written_ms=written_ms,
    )
