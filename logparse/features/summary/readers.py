"""The groups that have lost data, or are about to. Those with the same trouble share a finding."""

from collections.abc import Iterable, Iterator, Sequence

from logparse.advice.model import Advice
from logparse.features.groups.consumers import Groups
from logparse.features.groups.positions import Position
from logparse.features.groups.rollup import GroupSummary, roll_up
from logparse.features.summary.steps import NextSteps
from logparse.findings.codes import Code
from logparse.findings.model import Finding, summed_up
from logparse.units import DAY, LAST_DATE_MS, counted, format_duration, listing

_SOON_MS = DAY


class Readers:
    def __init__(self, steps: NextSteps) -> None:
        self._ask, self._now_ms = steps.ask, steps.inspection.now_ms

    def in_trouble(self, groups: Groups) -> Iterator[Finding]:
        everyone = roll_up(groups.positions)
        yield from summed_up([group for group in everyone if group.lost.known], self._have_lost)
        others = [group for group in everyone if not group.lost.known]
        yield from summed_up([group for group in others if group.state == "ahead"], self._are_ahead)
        soon = (g for g in others if g.state != "ahead" and _deadline_ms(g) <= self._now_ms + _SOON_MS)
        yield from summed_up(sorted(soon, key=_deadline_ms), self._will_lose)

    def _have_lost(self, groups: Sequence[GroupSummary]) -> Finding:
        lost = counted(sum(group.lost.known or 0 for group in groups), "unread offset")
        topics = _topics(position for group in groups for position in group.positions if position.lost)
        message = f"{_subject(groups, 'has', 'have')} lost {lost} of {topics}."
        return Finding(Code.GROUP_LOST_DATA, "error", message, remedy=self._ask_about(groups))

    def _are_ahead(self, groups: Sequence[GroupSummary]) -> Finding:
        topics, who = _topics(group.positions[0] for group in groups), "they" if groups[1:] else "it"
        message = (
            f"{_subject(groups, 'has', 'have')} committed beyond the end of {topics}, so {who} may skip new"
            " records."
        )
        return Finding(Code.GROUP_AT_RISK, "warning", message, remedy=self._ask_about(groups))

    def _will_lose(self, groups: Sequence[GroupSummary]) -> Finding:
        left_ms = _deadline_ms(groups[0]) - self._now_ms
        when = f"in {format_duration(left_ms)}" if left_ms > 0 else "at the next retention check"
        topics = _topics(group.next_loss for group in groups if group.next_loss)
        first = ", the first" if groups[1:] else ""
        message = f"{_subject(groups, 'starts', 'start')} to lose unread records of {topics}{first} {when}."
        return Finding(Code.GROUP_AT_RISK, "warning", message, remedy=self._ask_about(groups))

    def _ask_about(self, groups: Sequence[GroupSummary]) -> Advice:
        return self._ask("groups") if groups[1:] else self._ask("groups", "--group", groups[0].name)


def _subject(groups: Sequence[GroupSummary], singular: str, plural: str) -> str:
    names = listing([group.name for group in groups], 3)
    return f"Groups {names} {plural}" if groups[1:] else f"Group {names} {singular}"


def _topics(positions: Iterable[Position]) -> str:
    return listing(list(dict.fromkeys(position.topic for position in positions)), 3)


def _deadline_ms(group: GroupSummary) -> int:
    return (group.next_loss and group.next_loss.deadline_ms) or LAST_DATE_MS
