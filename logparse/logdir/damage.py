"""Turns the damage in a log into findings."""

from collections.abc import Iterator
from functools import partial

from logparse.findings.codes import Code
from logparse.findings.model import Finding, Parts
from logparse.segment.holes import Extent, Holes
from logparse.segment.walk import Damage
from logparse.units import counted

_MOST_FINDINGS_OF_A_KIND = 20


def describe_holes(holes: Holes, path: str, may_be_writing: bool) -> list[Finding]:
    """A finding for each place. If a kind of damage is in many places, one finding stands for them all."""
    findings: list[Finding] = []
    for code, extent in holes.extents.items():
        each = partial(_describe_each, holes, code, path, may_be_writing)
        if extent.places <= _MOST_FINDINGS_OF_A_KIND:
            findings += each()
        else:
            parts = Parts(extent.places, each)
            findings.append(Finding(code, "error", _sum_up(extent), path, extent.first.position, parts=parts))
    return sorted(findings, key=lambda finding: finding.position or 0)


def _describe_each(holes: Holes, code: Code, path: str, may_be_writing: bool) -> Iterator[Finding]:
    return (_describe(damage, path, may_be_writing) for damage in holes.of_kind(code))


def _sum_up(extent: Extent) -> str:
    first, last = extent.first, extent.last
    places = f"{extent.places:,} {'batches' if first.batch else 'places'}"
    return (
        f"{places} cannot be read: {counted(extent.size_bytes, 'byte')} in all, between bytes"
        f" {first.position} and {last.position + last.size_bytes - 1}, among"
        f" {_offsets(first.first_offset, last.end_offset)}. At the first, {first.reason}."
        " Add --all to list each one"
    )


def _describe(damage: Damage, path: str, may_be_writing: bool) -> Finding:
    if damage.code == Code.TORN_TAIL and may_be_writing:
        message = "the last batch is incomplete: the broker is still writing it, or a crash cut it short"
        return Finding(Code.LIVE_TAIL, "info", message, path, damage.position)
    last = damage.position + damage.size_bytes - 1
    size = f"{counted(damage.size_bytes, 'byte')} ({damage.position} to {last})"
    message = f"{damage.reason}: {size}, {_offsets(damage.first_offset, damage.end_offset)}"
    return Finding(damage.code, "error", message, path, damage.position)


def _offsets(first: int, end: int | None) -> str:
    if end is None:
        return f"offsets from {first} on"
    if end - first > 1:
        return f"offsets {first} to {end - 1}"
    return f"offset {first}" if end > first else "no offsets"


def describe_gap(first_offset: int, end_offset: int) -> str:
    return f"offsets {first_offset} to {end_offset - 1} are in neither this segment nor the next"
