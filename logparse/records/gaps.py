"""Collects gaps in bounded memory."""

from collections import defaultdict
from itertools import pairwise

from logparse.records.model import Cause, Gap

MOST_GAPS_OF_A_CAUSE = 1000


class Gaps:
    """Takes gaps in any order. If a cause has too many, the nearest are folded, and their count is kept."""

    def __init__(self) -> None:
        self._by_cause: defaultdict[Cause, list[Gap]] = defaultdict(list)
        self._folded: set[Cause] = set()

    def add_range(self, first_offset: int, end_offset: int, cause: Cause, reason: str | None = None) -> None:
        self.add(Gap(first_offset, end_offset - 1, cause, end_offset - first_offset, reason))

    def add(self, gap: Gap) -> None:
        if gap.offsets <= 0:
            return
        gaps = self._by_cause[gap.cause]
        if gaps and gaps[-1].to_offset + 1 == gap.from_offset and gaps[-1].reason == gap.reason:
            gaps[-1] = _join(gaps[-1], gap)
            return
        gaps.append(gap)
        if len(gaps) > MOST_GAPS_OF_A_CAUSE:
            self._by_cause[gap.cause] = _fold(gaps)
            self._folded.add(gap.cause)

    def is_folded(self, cause: Cause) -> bool:
        return cause in self._folded

    def in_order(self) -> list[Gap]:
        every = (gap for gaps in self._by_cause.values() for gap in gaps)
        return sorted(every, key=lambda gap: gap.from_offset)


def _join(gap: Gap, later: Gap) -> Gap:
    to_offset = max(gap.to_offset, later.to_offset)
    return Gap(gap.from_offset, to_offset, gap.cause, gap.offsets + later.offsets, *gap[4:])


def _fold(gaps: list[Gap]) -> list[Gap]:
    """Joins neighbours that are no further apart than the median, which leaves at most half."""
    gaps.sort(key=lambda gap: gap.from_offset)
    distances = [later.from_offset - gap.to_offset for gap, later in pairwise(gaps)]
    median = sorted(distances)[len(distances) // 2]
    folded = gaps[:1]
    for gap, distance in zip(gaps[1:], distances, strict=True):
        if distance <= median:
            folded[-1] = _join(folded[-1], gap)
        else:
            folded.append(gap)
    return folded
