"""The phrases that every screen shares, so that the commands read like one tool."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from logparse.broker.model import Broker, Inspection, Partition
from logparse.broker.release import ReleaseSource
from logparse.config.keys import KEYS, LONG_MAX
from logparse.config.layers import Config
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.output.blocks import NBSP, Blocks, Column, Excerpt, Paragraph, Tone, figures, more
from logparse.rules.assumptions import describe_assumed
from logparse.rules.check_clock import CheckClock, Evidence
from logparse.units import (
    DAY,
    YEAR,
    broker_list,
    counted,
    format_duration,
    format_instant,
    format_size,
    listing,
    zone_name,
)

if TYPE_CHECKING:
    from logparse.broker_log.events import LoggedDeletion

_RELEASE_SOURCES: dict[ReleaseSource, str] = {
    "metadata-log": "metadata",
    "directory": "meta.properties",
    "flag": "--kafka-version",
    "assumed": "assumed; set it with --kafka-version",
}
_EVIDENCE: dict[Evidence, str] = {
    "log-start-offset-checkpoint": "a checkpoint",
    "replication-offset-checkpoint": "a checkpoint",
    "metadata-log": "the metadata log",
    "meta.properties": "meta.properties",
    "broker-log": "the broker's log",
    "deletions": "the last deletions",
}
_CAVEATS = (Code.COMPACTION_PENDING,)
"""No fault, but shown like one, because the dates on the screen rest on it."""
MOST_NAMES = 3
"""In a sentence, on a terminal or in the report."""
SEVERITY_TONES: dict[str, Tone] = {"error": "bad", "warning": "warning", "info": "note"}


def size(size_bytes: float) -> str:
    return format_size(int(size_bytes)).replace(" ", NBSP)


def rate(bytes_per_second: float) -> str:
    return f"{size(bytes_per_second)}/s" if bytes_per_second >= 1 else f"{size(3600 * bytes_per_second)}/h"


def instant(instant_ms: int) -> str:
    return format_instant(instant_ms).replace(" ", NBSP)


def setting_value(config: Config, name: str) -> str:
    """`7d` or `1.0 GiB` for what Kafka prints as a bare number."""
    value, kind = config[name].value, KEYS[name].kind
    if kind not in ("ms", "bytes") or not value:
        return value or "(empty)"
    if int(value) == -1 or int(value) == LONG_MAX:
        return "unlimited"
    if int(value) < 0:
        return value
    return format_duration(int(value)) if kind == "ms" else size(int(value))


def setting(config: Config, name: str) -> str:
    return f"{name}={setting_value(config, name)}"


def limit(config: Config, name: str) -> str:
    return setting(config, config.local_limit(name))


_Item = TypeVar("_Item")


class Alike(NamedTuple, Generic[_Item]):
    """One row of a table, which stands for the same item on several brokers."""

    name: str
    items: list[_Item]

    @property
    def first(self) -> _Item:
        return self.items[0]


def _by_broker(partition: Partition) -> int:
    return partition.broker_id or 0


class Phrases:
    """Phrases that depend on the inspection's clock and brokers, and on how much the reader wants."""

    def __init__(self, inspection: Inspection, *, wants_detail: bool = False, show_all: bool = False) -> None:
        self.inspection = inspection
        self.wants_detail = wants_detail
        """Whether --all was given. That also undoes roll-ups and adds sections, which a pipe does not."""
        self.show_all = show_all
        """Whether nothing is left out to save room, as with --all or in a pipe."""
        self._clock = inspection.clock
        self.is_partly_read = inspection.is_partly_read
        self._has_many_clusters = len({broker.cluster_id for broker in inspection.brokers} - {None}) > 1
        self.has_many_brokers = len(inspection.brokers) > 1

    def listing(self, items: Sequence[str], most: int = MOST_NAMES) -> str:
        return listing(items, None if self.show_all else most)

    def name(self, partition: Partition) -> str:
        return self.name_copies([partition])

    def name_copies(self, copies: Sequence[Partition]) -> str:
        """`orders-0@1,2,3`, for copies of one partition. One broker alone needs no `@`."""
        first = copies[0]
        if not self.has_many_brokers:
            return first.name
        brokers = (os.path.basename(c.log_dir) if c.broker_id is None else str(c.broker_id) for c in copies)
        return f"{first.name}@{','.join(dict.fromkeys(brokers))}{self.cluster_suffix(first.cluster_id)}"

    def cluster_suffix(self, cluster_id: str | None) -> str:
        return f"/{cluster_id[:6]}" if self._has_many_clusters and cluster_id else ""

    def name_log_dir(self, path: str) -> str:
        """Brokers usually give their log dirs the same name, so among several the broker is named too."""
        if not self.has_many_brokers:
            return short_path(path)
        owner = next(b for b in self.inspection.brokers if any(d.path == path for d in b.log_dirs))
        if owner.id is None:
            return path
        return f"{short_path(path)} on broker {owner.id}{self.cluster_suffix(owner.cluster_id)}"

    def once(
        self,
        items: Iterable[_Item],
        partition_of: Callable[[_Item], Partition],
        facts_of: Callable[[_Item], Hashable],
    ) -> list[Alike[_Item]]:
        """Joins the items about one partition whose facts are the same on several brokers. Order is kept."""
        joined: dict[Hashable, list[_Item]] = {}
        for number, item in enumerate(items):
            partition = partition_of(item)
            key: Hashable = number
            if self.has_many_brokers:
                key = partition.cluster_id, partition.name, partition.state, facts_of(item)
            joined.setdefault(key, []).append(item)
        return [
            Alike(self.name_copies(sorted(map(partition_of, alike), key=_by_broker)), alike)
            for alike in joined.values()
        ]

    def where(self, partitions: Sequence[Partition]) -> str:
        """The name of a single partition, or the number of several."""
        count = len({(partition.cluster_id, partition.name) for partition in partitions})
        return self.name_copies(partitions) if count == 1 else counted(count, "partition")

    def relative(self, instant_ms: int) -> str:
        distance_ms = instant_ms - self._clock.now_ms
        distance = format_duration(distance_ms)
        is_capture = self._clock.source == "capture"
        if distance_ms > 0:
            return f"{distance} after capture" if is_capture else f"in {distance}"
        if distance_ms < 0:
            return f"{distance} before capture" if is_capture else f"{distance} ago"
        return "at capture" if is_capture else "now"

    def when(self, instant_ms: int) -> str:
        return f"{self.relative(instant_ms)} ({instant(instant_ms)})"

    def headline_when(self, instant_ms: int) -> str:
        """The first time on a screen also says how old a capture is."""
        if self._clock.source != "capture":
            return self.when(instant_ms)
        return f"{self.relative(instant_ms)} ({self._taken()}), at {instant(instant_ms)}"

    def at_check(self, check_ms: int) -> str:
        """`at 14:05:31 UTC, in 3m12s`, for an instant that is known to the second."""
        is_soon = abs(check_ms - self._clock.now_ms) < DAY // 2 and self._clock.source == "clock"
        time = instant(check_ms).partition(NBSP)[2] if is_soon else instant(check_ms)
        taken = f" ({self._taken()})" if self._clock.source == "capture" else ""
        return f"at {time}, {self.relative(check_ms)}{taken}"

    def logged_deletion(self, deletion: "LoggedDeletion") -> str:
        """To follow what was deleted."""
        return f"was deleted {self.when(deletion.at_ms)} because of {deletion.reason}, says the broker's log"

    def _is_stopped(self, partition: Partition) -> bool:
        return any(d.path == partition.log_dir and d.was_stopped_cleanly for d in self.inspection.log_dirs)

    def next_check(self, partition: Partition, latest_ms: int) -> str:
        if self._is_stopped(partition):
            return "at the first retention check after the broker is started"
        since = f" of capture ({self._taken()})" if self._clock.source == "capture" else ""
        return f"at the next retention check, within {format_duration(latest_ms - self._clock.now_ms)}{since}"

    def dated(self, instant_ms: int) -> str:
        """Like `when`, to follow a preposition."""
        return f"{instant(instant_ms)} ({self.relative(instant_ms)})"

    def _taken(self) -> str:
        return f"taken {format_duration(max(0, self._clock.wall_ms - self._clock.now_ms) // 1000 * 1000)} ago"

    def time_columns(self, title: str) -> list[Column]:
        distance = "CAPTURE+" if self._clock.source == "capture" else "IN"
        return [Column(f"{title} ({zone_name()})"), *figures(distance)]

    def distance_cell(self, instant_ms: int | None) -> str:
        """How far an instant is from now, for a table."""
        if instant_ms is None:
            return "-"
        distance_ms = instant_ms - self._clock.now_ms
        if not distance_ms:
            return "now"
        sign = "-" if distance_ms < 0 else ""
        return sign + format_duration(distance_ms)

    def time_cells(self, instant_ms: int | None) -> list[str]:
        """The cells under `time_columns`. A date within half a year is shown without its year."""
        if instant_ms is None:
            return ["-", "-"]
        date = format_instant(instant_ms, zone=False)
        if abs(instant_ms - self._clock.now_ms) < YEAR // 2 and date[4] == "-":
            date = date[5:]
        return [date, self.distance_cell(instant_ms)]

    def footer(self, *, explains_brokers: bool = True) -> str:
        source = {"clock": "the clock", "given": "--now", "capture": f"capture, {self._taken()}"}
        versions = dict.fromkeys(broker.release for broker in self.inspection.brokers)
        rules = ", ".join(
            f"Kafka{NBSP}{version} ({_RELEASE_SOURCES[version.source]})" for version in versions
        )
        brokers = " Broker ids follow the @." if self.has_many_brokers and explains_brokers else ""
        now = f"Now: {instant(self._clock.now_ms)} ({source[self._clock.source]})."
        if any(log_dir.last_record_ms for log_dir in self.inspection.log_dirs):
            now += " A bucket has no file times, so the last record dates this copy."
        return f"{now} {rules}.{brokers}" if rules else now


def short_path(path: str) -> str:
    """The last part of a path, with its folder if it names a file. JSON output has the whole path."""
    folder, name = os.path.split(path)
    return (
        os.path.join(os.path.basename(folder), name)
        if name[:1].isdigit() or "." in name or name.endswith("checkpoint")
        else name
    )


def merge_findings(findings: Iterable[Finding], *, name_brokers: bool) -> list[tuple[str, Finding]]:
    """Each finding after the place that it is about. One that several brokers share is given once."""
    brokers: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        path = short_path(finding.file) if finding.file else ""
        brokers.setdefault((path, finding.code, finding.message), []).append(finding)
    merged = []
    for (path, _, _), alike in brokers.items():
        on = broker_list(finding.broker_id for finding in alike) if name_brokers else ""
        merged.append((" on ".join(filter(None, [path, on])), alike[0]))
    return merged


def draw_findings(findings: Iterable[Finding], most: int, *, name_brokers: bool) -> Blocks:
    """As many warnings and errors as fit, and always the first one."""
    shown = (f for f in findings if f.severity != "info" or f.code in _CAVEATS)
    notable = merge_findings(shown, name_brokers=name_brokers)

    def draw(shown: Sequence[tuple[str, Finding]]) -> Blocks:
        for place, finding in shown:
            text = ": ".join(filter(None, [finding.severity, place, finding.message]))
            yield Paragraph(text, SEVERITY_TONES[finding.severity], hangs=True)
        yield more(sum(rest.count for _, rest in notable[len(shown) :]), "finding")

    yield Excerpt(notable, draw, most, gives_way=True)


def check_evidence(clocks: Iterable[CheckClock]) -> str:
    return listing(list(dict.fromkeys(_EVIDENCE[name] for clock in clocks for name in clock.evidence)))


def broker_name(broker: Broker) -> str:
    return broker.log_dirs[0].path if broker.id is None else f"Broker {broker.id}"


def each_broker(brokers: Sequence[Broker]) -> str:
    """`Broker 1`, or `Each of brokers 1, 2 and 3`."""
    if len(brokers) == 1:
        return broker_name(brokers[0])
    labels = [broker.log_dirs[0].path if broker.id is None else str(broker.id) for broker in brokers]
    return f"Each of brokers {listing(labels)}"


def assumed(flags: Sequence[str]) -> str:
    """A sentence to follow a verdict, with its leading space."""
    return "".join(f" {sentence}" for sentence in describe_assumed(flags))


def noting_assumed(text: str, is_assumed: object) -> str:
    return f"{text} (assumed)" if is_assumed else text


def starred(cell: str, is_assumed: object) -> str:
    """In a table, a star marks what rests on an assumed setting."""
    return f"{cell}*" if is_assumed else cell
