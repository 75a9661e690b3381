"""The positions of each group, added up, and the orders in which they can be listed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple, assert_never, get_args

from logparse.features.groups.positions import STATES, GroupType, Position, State

Order = Literal["risk", "name", "lag", "lost", "deadline"]
ORDERS: tuple[Order, ...] = get_args(Order)


class Total(NamedTuple):
    known: int | None
    """None if the number is known for no position."""
    is_complete: bool


class CommitExpiry(NamedTuple):
    at_ms: int
    group: str


@dataclass(frozen=True)
class GroupSummary:
    """One group, over all the partitions that it reads."""

    name: str
    group_type: GroupType
    positions: tuple[Position, ...]
    """Worst first."""

    @property
    def state(self) -> State:
        return self.positions[0].state

    @property
    def topics(self) -> list[str]:
        """Worst first."""
        return list(dict.fromkeys(position.topic for position in self.positions))

    @property
    def members(self) -> int | None:
        return _greatest([position.members for position in self.positions])

    @property
    def lost(self) -> Total:
        return _total([position.lost for position in self.positions])

    @property
    def readable(self) -> Total:
        return _total([position.readable for position in self.positions])

    @property
    def next_loss(self) -> Position | None:
        return next_loss(self.positions)


def _greatest(numbers: Sequence[int | None]) -> int | None:
    return max((number for number in numbers if number is not None), default=None)


def _total(numbers: Sequence[int | None]) -> Total:
    known = [number for number in numbers if number is not None]
    return Total(sum(known) if known else None, len(known) == len(numbers))


def first_deadline(positions: Iterable[Position]) -> Position | None:
    dated = (position for position in positions if position.deadline_ms is not None)
    return min(dated, key=lambda position: position.deadline_ms or 0, default=None)


def next_loss(positions: Iterable[Position]) -> Position | None:
    """The first deadline of a group that is not keeping up."""
    dated = (position for position in positions if position.deadline_ms is not None)
    by_date = sorted(dated, key=lambda position: position.deadline_ms or 0)
    return next((position for position in by_date if not position.is_keeping_up), None)


def first_expiry(positions: Iterable[Position]) -> CommitExpiry | None:
    expiries = (CommitExpiry(p.commit_expires_at_ms, p.group) for p in positions if p.commit_expires_at_ms)
    return min(expiries, default=None)


def in_state(positions: Iterable[Position], state: State) -> list[Position]:
    return [position for position in positions if position.state == state]


def total_lost(positions: Iterable[Position]) -> int:
    return sum(position.lost or 0 for position in positions)


def total_readable(positions: Iterable[Position]) -> int:
    return sum(position.readable or 0 for position in positions)


def roll_up(positions: Iterable[Position], order: Order = "risk") -> list[GroupSummary]:
    found: defaultdict[tuple[str, GroupType], list[Position]] = defaultdict(list)
    for position in in_order(positions, "risk"):
        found[position.group, position.group_type].append(position)
    groups = (GroupSummary(*key, tuple(own)) for key, own in found.items())
    return sorted(groups, key=lambda group: (_rank(group.positions, order), group.name))


def in_order(positions: Iterable[Position], order: Order) -> list[Position]:
    return sorted(positions, key=lambda p: (_rank([p], order), p.group, p.topic, p.partition))


def _rank(positions: Sequence[Position], order: Order) -> tuple[float, ...]:
    match order:
        case "risk":
            worst = min(STATES.index(position.state) for position in positions)
            return worst, -total_lost(positions), *_rank(positions, "deadline")
        case "name":
            return ()
        case "lag":
            return (-sum(position.lag or 0 for position in positions),)
        case "lost":
            return (-total_lost(positions),)
        case "deadline":
            first = next_loss(positions)
            return (inf if first is None else first.deadline_ms or 0,)
        case _:
            assert_never(order)
