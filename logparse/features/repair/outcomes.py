"""Ends the transactions that have lost their marker, as the files or the user say that they ended."""

import re
from collections.abc import Iterable

from logparse.errors import InputError
from logparse.features.repair.model import Decisions, NewMarker, RepairedPartition, Verdict
from logparse.records.model import HarmedTransaction, MergedLog

_VERDICTS: dict[str, Verdict] = {"commit": "committed", "abort": "aborted", "none": "continued"}
_CHOICE = re.compile(rf"(?:(?P<partition>.+-\d+):(?P<offset>\d{{1,19}})=)?(?P<word>{'|'.join(_VERDICTS)})")


def parse_decisions(choices: Iterable[str]) -> Decisions:
    """From the values of --lost-markers."""
    decisions: Decisions = {}
    for choice in choices:
        if not (match := _CHOICE.fullmatch(choice)):
            raise InputError(
                f"a lost marker must be commit, abort or none, or a choice such as orders-3:1200=commit for"
                f" the transaction that begins at that offset, not {choice!r}"
            )
        place = (match["partition"], int(match["offset"])) if match["partition"] else None
        if decisions.setdefault(place, _VERDICTS[match["word"]]) != _VERDICTS[match["word"]]:
            raise InputError(f"the lost marker {choice!r} contradicts an earlier choice")
    return decisions


def verdict_on(merged: MergedLog, transaction: HarmedTransaction, decisions: Decisions) -> Verdict | None:
    """The files come before the user."""
    if transaction.outcome != "unknown":
        return transaction.outcome
    return decisions.get((merged.log.name, transaction.first_offset), decisions.get(None))


def choose_markers(merged: MergedLog, decisions: Decisions) -> list[NewMarker]:
    """Without its marker a transaction hangs, or shares the outcome of its producer's next one."""
    markers: dict[int, NewMarker] = {}

    def precedence(transaction: HarmedTransaction) -> tuple[int, bool]:
        """Those come first whose place is known exactly, and then those that would end wrongly."""
        is_spared = transaction.next_marker == verdict_on(merged, transaction, decisions)
        return transaction.marker_offsets.stop - transaction.marker_offsets.start, is_spared

    for transaction in sorted(merged.transactions, key=precedence):
        verdict = verdict_on(merged, transaction, decisions)
        offset = next((offset for offset in transaction.marker_offsets if offset not in markers), None)
        if verdict and verdict != "continued" and offset is not None:
            markers[offset] = NewMarker(offset, transaction, verdict)
    return sorted(markers.values(), key=lambda marker: marker.offset)


def find_unsettled(
    merged: MergedLog, markers: list[NewMarker], decisions: Decisions
) -> frozenset[HarmedTransaction]:
    """Those that a broker on the copy might end otherwise than they did end."""
    marked = {marker.transaction for marker in markers}
    last_marked = {marker.transaction.producer_id: marker.offset for marker in markers}

    def is_settled(transaction: HarmedTransaction) -> bool:
        verdict = verdict_on(merged, transaction, decisions)
        meets_a_new_marker = last_marked.get(transaction.producer_id, -1) > transaction.last_offset
        ends_rightly = verdict == transaction.next_marker and not meets_a_new_marker
        return transaction in marked or verdict == "continued" or ends_rightly

    return frozenset(each for each in merged.transactions if each.marker_offsets and not is_settled(each))


def refuse_idle_decisions(merged: MergedLog, decisions: Decisions) -> None:
    """A mistyped offset would leave its transaction to the choice that was made for all the others."""
    undecided = {each.first_offset for each in merged.transactions if each.outcome == "unknown"}
    for name, offset in filter(None, decisions):
        if name == merged.log.name and offset not in undecided:
            raise InputError(f"no transaction with an unknown outcome begins at offset {offset} of {name}")


def describe_unsettled(repaired: RepairedPartition) -> str | None:
    if not repaired.unsettled:
        return None
    first, count = min(repaired.unsettled, key=lambda each: each.first_offset), len(repaired.unsettled)
    which = f"the transaction at offset {first.first_offset}" + (
        f", and {count - 1} more" if count > 1 else ""
    )
    return (
        f"The copy has no marker for {which}, so a broker could hide committed records or serve aborted ones."
        " Add a replica that has the marker as a PATH, or say how it ended, as in --lost-markers"
        f" {repaired.merged.log.name}:{first.first_offset}=commit (or abort, or none if it went on)."
    )
