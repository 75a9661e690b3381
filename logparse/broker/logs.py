"""Gives each broker what its log says, with the times settled against its files."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from logparse.broker.check_signs import gather_check_signs
from logparse.broker.model import Broker, CleanerFaults
from logparse.broker.running import RunningBroker
from logparse.broker_log.events import BrokerLog, LoggedEvent
from logparse.broker_log.reader import LogReader, Stream
from logparse.broker_log.stamps import Witness, Zone, as_written, witness_of
from logparse.errors import InputError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.units import HOUR, MINUTE, format_duration, format_instant, instant_in_zone, listing, zone_name

_OWN_FILES = "server.log", "log-cleaner.log"
_OWN_BYTES = 4 << 20
"""So much of each is read unasked, from the newest file backwards."""
_MOST_WITNESSES = 100
_CHECK_INTERVAL = "log.retention.check.interval.ms"


class BrokerLogs:
    """It reads each file once, because that may be a pipe."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._given = LogReader()
        for path in paths:
            self._given.read(path)
        self._looks_for_logs = not paths
        self._found: dict[str, LogReader] = {}

    def attach(
        self, brokers: list[Broker], running: Sequence[RunningBroker], findings: list[Finding]
    ) -> list[Broker]:
        owned: list[list[Stream]] = [[] for _ in brokers]
        findings += self._given.findings
        for group in self._given.stream_groups:
            for stream in group:
                if (index := _owner(stream, group, brokers, findings)) is not None:
                    owned[index].append(stream)
        for process in running if self._looks_for_logs else ():
            for streams, broker in zip(owned, brokers, strict=True):
                if process.logs_folder and process.owns(broker.log_dirs):
                    reader = self._read_folder(process.logs_folder)
                    findings += reader.findings
                    own = (stream for group in reader.stream_groups for stream in group)
                    streams += (stream for stream in own if stream.node_ids <= {broker.id})
        return [
            _with_log(b, streams, findings) if streams else b
            for b, streams in zip(brokers, owned, strict=True)
        ]

    def _read_folder(self, folder: str) -> LogReader:
        if folder not in self._found:
            reader = self._found[folder] = LogReader()
            for name in _OWN_FILES:
                left_bytes = _OWN_BYTES
                with suppress(OSError, InputError):  # nobody asked for it
                    paths = filter(os.path.isfile, glob.glob(glob.escape(f"{folder}/{name}") + "*"))
                    for path in sorted(paths, key=os.path.getmtime, reverse=True):
                        if left_bytes <= 0 or path.endswith(".gz"):
                            break
                        reader.read(path, left_bytes)
                        left_bytes -= max(os.path.getsize(path), _OWN_BYTES // 8)
        return self._found[folder]


def _owner(stream: Stream, group: list[Stream], brokers: list[Broker], findings: list[Finding]) -> int | None:
    """The index of the broker that wrote it. A broker that was not given is no mistake among several."""
    ids, is_alone = stream.node_ids, len(brokers) == len(group) == 1
    owners = [index for index, broker in enumerate(brokers) if ids == {broker.id}]
    if len(owners) == 1:
        return owners[0]
    if is_alone and (not ids or (len(ids) == 1 and brokers[0].id is None)):
        return 0
    if len(ids) == 1 and not owners:
        if len(group) > 1:
            return None
        cause = f"it is the log of broker {min(ids)}, whose log dirs were not given"
    else:
        cause = "its lines do not tell which one broker wrote them. Give one broker's log dirs and its log"
    findings.append(Finding(Code.BROKER_LOG_UNUSED, "warning", f"{stream.name} is not used: {cause}."))
    return None


def _with_log(broker: Broker, streams: list[Stream], findings: list[Finding]) -> Broker:
    # One line may be in server.log and in the saved output too.
    unique = dict.fromkeys(event for stream in streams for event in stream.events)
    written = sorted((e for e in unique if not e.partition.startswith(names.METADATA_TOPIC)), key=_time_of)
    witnesses = [
        *(each for stream in streams for each in stream.witnesses),
        *_file_witnesses(broker, written),
    ]
    own: list[Finding] = []
    if witnesses:
        place = Zone(witnesses).true_ms
    else:
        place = _in_zone_in_use
        message = (
            f"The times in {streams[0].name} name no zone, and no file settles it. They are read as"
            f" {zone_name()}, so they may be off by hours. --tz gives another zone."
        )
        own.append(Finding(Code.BROKER_LOG_ZONE, "warning", message))
    events = sorted((LoggedEvent(place(event.at_ms), *event[1:]) for event in written), key=_time_of)
    broker = replace(broker, log=BrokerLog(events, is_zone_known=bool(witnesses)))
    run = _Run(broker)
    own += run.findings()
    findings += (replace(finding, broker_id=broker.id) for finding in own)
    return replace(broker, cleaner_faults=run.cleaner_faults)


def _time_of(event: LoggedEvent) -> int:
    return event.at_ms


def _in_zone_in_use(local_ms: int) -> int:
    return instant_in_zone(as_written(local_ms))


def _file_witnesses(broker: Broker, written: list[LoggedEvent]) -> list[Witness]:
    """Raising the log start rewrites the leader epochs. Where witnesses disagree, most are right."""
    if broker.mtimes_were_reset:
        return []
    raised = {
        (e.partition, e.offset): e.at_ms for e in written if e.kind in ("start-raised", "records-deleted")
    }
    dated = [p for p in broker.partitions if p.is_current and (p.name, p.log_start_offset) in raised]
    pairs = (
        (raised[p.name, p.log_start_offset], p.evidence.mtime_ms(names.LEADER_EPOCHS))
        for p in dated[:_MOST_WITNESSES]
    )
    found = [witness for local_ms, true_ms in pairs if true_ms and (witness := witness_of(local_ms, true_ms))]
    votes = Counter(witness.ahead_ms for witness in found)
    return [witness for witness in found if 2 * votes[witness.ahead_ms] > len(found)]


class _Run:
    """What the log says of the broker's latest run. A fault of an earlier run has been mended."""

    def __init__(self, broker: Broker) -> None:
        assert broker.log
        self._broker, self._log = broker, broker.log
        self._doubt_ms = 0 if self._log.is_zone_known else 14 * HOUR
        start = gather_check_signs(broker).start
        by_files_ms = (
            0 if broker.mtimes_were_reset else max(broker.started_ms or 0, start.earliest_ms if start else 0)
        )
        self._since_ms = max(by_files_ms - self._doubt_ms, self._log.last_ms("logs-loaded"))
        cleaner_since_ms = max(self._since_ms, self._log.last_ms("cleaner-started"))
        threads = broker.config.number("log.cleaner.threads")
        self._dead = {e.amount: e for e in self._log.of_kind("cleaner-died") if e.at_ms >= cleaner_since_ms}
        if len(self._dead) >= threads and self._has_cleaned_since(self._log.last_ms("cleaner-died")):
            self._dead = {}
        self._uncleanable = {
            e.partition: e for e in self._log.of_kind("uncleanable") if e.at_ms >= cleaner_since_ms
        }
        last_death = self._log.last("cleaner-died") if self._dead and len(self._dead) >= threads else None
        self.cleaner_faults = CleanerFaults(last_death, self._uncleanable)

    def _has_cleaned_since(self, at_ms: int) -> bool:
        checkpoints = (log_dir.checkpoints.get(names.CLEANER_OFFSETS) for log_dir in self._broker.log_dirs)
        return not self._broker.mtimes_were_reset and any(
            checkpoint.mtime_ms > at_ms + MINUTE + self._doubt_ms for checkpoint in checkpoints if checkpoint
        )

    def findings(self) -> Iterator[Finding]:
        if failure := self._failure():
            yield _finding(
                Code.BROKER_FAILED, "the broker stopped with an error, and has not run since", failure
            )
        for event in self._log.of_kind("log-dir-failed"):
            if event.at_ms >= self._since_ms:
                yield _finding(Code.LOG_DIR_FAILED, "a log dir failed, and is no longer served", event)
        if death := self.cleaner_faults.death:
            yield _finding(Code.CLEANER_DIED, "the cleaner died, so nothing leaves a compacted topic", death)
        else:
            for event in self._dead.values():
                yield _finding(Code.CLEANER_DIED, f"thread {event.amount} of the cleaner died", event)
        if self._uncleanable:
            fact = (
                f"the cleaner gave up on {listing(list(self._uncleanable), 3)}, so nothing is removed there"
            )
            yield _finding(Code.UNCLEANABLE, fact, next(iter(self._uncleanable.values())))
        loaded, interval_ms = (
            self._log.last("logs-loaded"),
            self._broker.config.actual.number(_CHECK_INTERVAL),
        )
        if loaded and loaded.at_ms >= self._since_ms and loaded.amount != interval_ms:
            message = (
                f"The broker's log says that retention is checked every {format_duration(loaded.amount)}, not"
                f" every {format_duration(interval_ms)}. Give that log as --broker-config too."
            )
            yield Finding(Code.SETTING_NOT_APPLIED, "warning", message)

    def _failure(self) -> LoggedEvent | None:
        """One failure is logged several times on its way up, and not always with its cause."""
        failures = [e for e in self._log.of_kind("failed") if e.at_ms > self._log.last_ms("started")]
        alive_ms = 0 if self._broker.mtimes_were_reset else self._broker.last_checkpoint_ms or 0
        if not failures or failures[-1].at_ms < self._log.last_ms("logs-loaded") - MINUTE:
            return None
        if alive_ms > failures[-1].at_ms + MINUTE + self._doubt_ms:
            return None
        last = [event for event in failures if event.at_ms > failures[-1].at_ms - MINUTE and event.reason]
        return last[-1] if last else failures[-1]


def _finding(code: Code, fact: str, event: LoggedEvent) -> Finding:
    cause = f": {event.reason}" if event.reason else ""
    return Finding(
        code, "warning", f"The broker's log says that at {format_instant(event.at_ms)} {fact}{cause}."
    )
