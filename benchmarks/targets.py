"""The kinds of target, and how each is judged."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.commands import Command
from benchmarks.datasets import MIB
from benchmarks.measure import Bench


class Verdict(NamedTuple):
    target: str
    measured: str
    holds: bool


def _name(peer: Command, subject: Command) -> str:
    return peer.label if peer.dataset == subject.dataset else f"{peer.label} on {peer.dataset}"


@dataclass(frozen=True)
class TimeAtMost:
    factor: float
    peer: Command

    def judge(self, bench: Bench, subject: Command) -> Verdict:
        ours, theirs = bench.measure(subject).seconds, bench.measure(self.peer).seconds
        target = f"at most {self.factor:g}x {_name(self.peer, subject)}"
        return Verdict(target, f"{ours / theirs:.2f}x of {theirs:.3f} s", ours <= self.factor * theirs)


@dataclass(frozen=True)
class FasterBy:
    factor: float
    peer: Command

    def judge(self, bench: Bench, subject: Command) -> Verdict:
        ours, theirs = bench.measure(subject).seconds, bench.measure(self.peer).seconds
        target = f"{self.factor:g}x faster than {_name(self.peer, subject)}"
        return Verdict(
            target, f"{theirs / ours:.1f}x faster than {theirs:.3f} s", ours * self.factor <= theirs
        )


@dataclass(frozen=True)
class MemoryUnder:
    mib: int
    peer = None

    def judge(self, bench: Bench, subject: Command) -> Verdict:
        used = bench.measure(subject).peak_rss / MIB
        return Verdict(f"under {self.mib} MiB", f"{used:.0f} MiB", used < self.mib)


@dataclass(frozen=True)
class ShareOfCoreAtMost:
    """Of the time by which the subject runs longer than the peer. That leaves out what both do first."""

    percent: float
    peer: Command

    def judge(self, bench: Bench, subject: Command) -> Verdict:
        long, short = bench.measure(subject), bench.measure(self.peer)
        percent = 100 * (long.cpu_seconds - short.cpu_seconds) / (long.seconds - short.seconds)
        return Verdict(f"at most {self.percent:g}% of a core", f"{percent:.1f}%", percent <= self.percent)


@dataclass(frozen=True)
class OpensNoClosedLog:
    peer = None

    def judge(self, bench: Bench, subject: Command) -> Verdict:
        opened, watched = bench.closed_logs_opened(subject)
        return Verdict("opens no closed `.log`", f"{opened} of {watched:,} watched", opened == 0)


@dataclass(frozen=True)
class SecondsAtMost:
    seconds: float
    peer = None

    def judge(self, bench: Bench, subject: Command) -> Verdict:
        ours = bench.measure(subject)
        measured = f"{ours.cpu_seconds:.1f} s of processor time"
        return Verdict(f"at most {self.seconds:g} s", measured, ours.seconds <= self.seconds)


@dataclass(frozen=True)
class SharesWithin:
    """Both commands print the JSON of `top`. The peer's is exact."""

    points: float
    peer: Command

    def judge(self, bench: Bench, subject: Command) -> Verdict:
        ours, exact = (_shares(bench.output(command)) for command in (subject, self.peer))
        points = 100 * max(abs(ours.get(name, 0) - share) for name, share in exact.items())
        return Verdict(f"within {self.points:g} points", f"{points:.1f} points", points <= self.points)


def _shares(answer: bytes) -> dict[object, float]:
    topic = json.loads(answer)["topics"][0]
    size, records = topic["size_bytes"], topic["records"]
    return {
        **{("producer", row["producer_id"]): row["size_bytes"] / size for row in topic["producers"]},
        **{("hour", row["at_ms"]): row["size_bytes"] / size for row in topic["hours"]},
        **{("key", row["key"]): row["records"] / records for row in topic["keys"]},
    }


Target = (
    SecondsAtMost | SharesWithin | TimeAtMost | FasterBy | MemoryUnder | OpensNoClosedLog | ShareOfCoreAtMost
)
