"""Brokers that hold the same data share a panel, although their files are never quite the same."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from logparse.features.report.contents import Contents

_Item = TypeVar("_Item")
_TOLERANCE = 0.01


def are_close(one: float, other: float, whole: float = 0) -> bool:
    """Whether they differ by a hundredth at most, of the larger one or of `whole`."""
    return abs(one - other) <= _TOLERANCE * max(one, other, whole)


def group_alike(
    contents: Contents, items: Iterable[_Item], are_alike: Callable[[_Item, _Item], bool]
) -> list[list[_Item]]:
    """Any two in a group are alike. With --all, each item is alone."""
    groups: list[list[_Item]] = []
    for item in items:
        fitting = (group for group in groups if all(are_alike(member, item) for member in group))
        if not contents.show_all and (group := next(fitting, None)):
            group.append(item)
        else:
            groups.append([item])
    return groups
