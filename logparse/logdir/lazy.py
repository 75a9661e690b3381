"""The base of the sequences that keep a million items as numbers, and make an object only on request."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from operator import eq
from typing import Generic, TypeVar, overload

_Item = TypeVar("_Item")
_Source = TypeVar("_Source")


class LazySequence(Sequence[_Item]):
    """It is equal to any list or tuple of equal items. Two requests for an item may give two objects."""

    __slots__ = ()

    @abstractmethod
    def _item(self, index: int) -> _Item:
        """`index` is within the sequence, and not negative."""

    @overload
    def __getitem__(self, index: int) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[_Item]: ...
    def __getitem__(self, index: int | slice) -> _Item | Sequence[_Item]:
        chosen = range(len(self))[index]
        return self._item(chosen) if isinstance(chosen, int) else [*map(self._item, chosen)]

    def __iter__(self) -> Iterator[_Item]:
        return map(self._item, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LazySequence | list | tuple):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(map(eq, self, other)))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,}>"


class Mapped(LazySequence[_Item], Generic[_Item, _Source]):
    """Like `map`, but a sequence."""

    __slots__ = ("_make", "_sources")

    def __init__(self, make: Callable[[_Source], _Item], sources: Sequence[_Source]) -> None:
        self._make, self._sources = make, sources

    def __len__(self) -> int:
        return len(self._sources)

    def _item(self, index: int) -> _Item:
        return self._make(self._sources[index])

    def __iter__(self) -> Iterator[_Item]:
        return map(self._make, self._sources)
