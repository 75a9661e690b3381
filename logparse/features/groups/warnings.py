"""The warnings about the positions of groups, and about a group's name that was not found."""

from collections.abc import Iterator
from dataclasses import replace

from logparse.broker.model import Partition
from logparse.features.groups.positions import Position
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.records.absences import Absences
from logparse.units import counted


def iter_warnings(positions: list[Position]) -> Iterator[Finding]:
    if remote := {
        position.group for position in positions if position.reads_remotely and position.remote_gap
    }:
        who = min(remote) if len(remote) == 1 else f"{len(remote):,} groups"
        message = f"Unread data of {who} is only in remote storage, and its age there cannot be seen."
        yield Finding(Code.REMOTE_BACKLOG, "warning", message)
    if unseen := {p.replica.name: p.remote_gap for p in positions if p.replica and p.remote_gap}:
        message = (
            f"Remote deletions cannot be dated in {counted(len(unseen), 'tiered partition')}."
            f" For {min(unseen)}, {unseen[min(unseen)]}."
        )
        yield Finding(Code.REMOTE_UNSEEN, "warning", message)
    furthest_back = sorted(positions, key=lambda position: -position.first_unread)
    for replica, position in {p.replica.path: (p.replica, p) for p in furthest_back if p.replica}.values():
        yield from _iter_gaps(replica, position)


def _iter_gaps(replica: Partition, position: Position) -> Iterator[Finding]:
    """A consumer passes over these without an error. Only a deep read shows where a segment ends."""
    for loss in Absences(replica).iter_losses():
        if loss.end_offset > position.first_unread:
            yield replace(loss.finding(f", so {position.group} will not get them"), severity="warning")


def suggest_group(name: str, known: set[str]) -> Iterator[Finding]:
    from difflib import get_close_matches

    for close in get_close_matches(name, sorted(known - {name}), n=1, cutoff=0.85):
        yield Finding(
            Code.SIMILAR_GROUP, "warning", f"Group {name} has no commit here. Did you mean {close}?"
        )
