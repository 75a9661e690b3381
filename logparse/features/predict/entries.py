"""Deletions as rows of numbers, for the views that list them all. There can be a million."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, starmap
from typing import NamedTuple

from logparse.features.predict.forecast import Deletion, Deletions, Share, log_starts_after
from logparse.logdir.lazy import LazySequence


class Entry(NamedTuple):
    like: Deletion
    """One that differs from it only in the numbers below. Many entries share it."""
    base_offset: int
    size_bytes: int
    due_at_ms: int
    log_start_offset_after: int

    @property
    def expected_at_ms(self) -> int | None:
        timetable = self.like.timetable
        return timetable.expected_at_ms(self.like.partition, self.due_at_ms) if timetable else None


def entry_of(deletion: Deletion) -> Entry:
    segment, start = deletion.segment, deletion.log_start_offset_after
    return Entry(deletion, segment.base_offset, segment.size_bytes, deletion.due_at_ms, start)


def entries_of(deletions: Sequence[Deletion]) -> Sequence[Entry]:
    return _Entries(deletions) if isinstance(deletions, Deletions) else [*map(entry_of, deletions)]


class _Entries(LazySequence[Entry]):
    def __init__(self, deletions: Deletions) -> None:
        def column(of_shares: Iterable[Sequence[int]]) -> Sequence[int]:
            return _packed(deletions.soonest_first(chain.from_iterable(of_shares)))

        shares = deletions.shares
        self._likes = deletions.soonest_first(chain.from_iterable(map(Share.likes, shares)))
        self._numbers = (
            column(share.column("base_offset") for share in shares),
            column(share.column("size_bytes") for share in shares),
            column(share.dates_ms for share in shares),
            column(log_starts_after(share.partition, share.column("end_offset")) for share in shares),
        )

    def __len__(self) -> int:
        return len(self._likes)

    def _item(self, index: int) -> Entry:
        return Entry(self._likes[index], *(column[index] for column in self._numbers))

    def __iter__(self) -> Iterator[Entry]:
        return starmap(Entry, zip(self._likes, *self._numbers, strict=True))


def _packed(numbers: list[int]) -> Sequence[int]:
    try:
        return array("q", numbers)
    except OverflowError:  # a file is named after an offset that no broker could reach
        return numbers
