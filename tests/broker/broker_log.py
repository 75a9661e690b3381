"""What a broker says it did: rolls, deletions and their reasons, cleanings and retention checks."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

# JVM properties that make slf4j-simple write the lines parsed here.
LOG_FORMAT = {
    "user.timezone": "UTC",
    "org.slf4j.simpleLogger.showDateTime": "true",
    "org.slf4j.simpleLogger.dateTimeFormat": "[yyyy-MM-dd HH:mm:ss,SSS]",
    "org.slf4j.simpleLogger.log.kafka.log.LogManager": "debug",  # the start and end of each check
    "org.slf4j.simpleLogger.log.org.apache.kafka.storage.internals.log.LogManager": "debug",  # since 4.4
    "org.slf4j.simpleLogger.log.state.change.logger": "warn",
}

_LINE = re.compile(r"\[(\d{4}-[\d-]+ [\d:,]+)\] \[(.*?)\] [A-Z]+ \S+ - (.*)")
_PARTITION = re.compile(r"partition=([\w.-]+),")
_SEGMENT = re.compile(r"LogSegment\(baseOffset=(\d+), size=(\d+)")
_ROLL = re.compile(r"Rolled new log segment at offset (\d+)")
_LOG_START = re.compile(r"Incremented log start offset to (\d+)")
_BREACH = re.compile(
    r"Deleting segments? .*?due to (?:local )?(?:log )?(retention time|retention size|start offset)"
)
_SWAP = re.compile(r"Swapping in cleaned segment .* for segment\(s\) (.*) in log .*?dir=\S*/([\w.-]+),")
_REMOVAL = re.compile(r"Deleted log \S*/([\w.-]+)/(\d{20})\.log\.deleted")
_DIR_REMOVAL = re.compile(r"Deleted log for partition \S+ in \S*/([\w.-]+)\.$")
_REASONS = {
    "retention time": "retention.ms",
    "retention size": "retention.bytes",
    "start offset": "log-start-offset",
}


@dataclass(frozen=True)
class Event:
    """`kind` is roll, log-start, deletion, removal, dir-removal, check-start or check-end."""

    kind: str
    at_ms: int
    thread: str
    line: str
    directory: str | None = None  # the partition's, such as "events-0"
    offset: int | None = None  # a segment's base, or the new log start
    reason: str | None = None  # of a deletion: as `segments` names it, or "compaction"
    size: int | None = None  # of a deleted segment

    @property
    def by_cleaner(self):
        return "cleaner" in self.thread

    @property
    def by_retention(self):
        return self.by_cleaner or "scheduler" in self.thread

    @property
    def by_local_limit(self):
        """Of a deletion: the broker uploads this topic, and dropped only its own copy."""
        return "due to local log" in self.line


class BrokerLog:
    """A broker's output file, read as it grows and across restarts."""

    def __init__(self, path):
        self.path = path
        self._events = []
        self._position = 0

    def text(self):
        return self.path.read_text(errors="replace") if self.path.exists() else ""

    def events(self, *kinds, directory=None, since_ms=0):
        self._catch_up()
        return [
            event
            for event in self._events
            if (not kinds or event.kind in kinds)
            and directory in (None, event.directory)
            and event.at_ms >= since_ms
        ]

    def checks(self):
        """(start, end) of each finished run of the retention task."""
        finished, started = [], None
        for event in self.events("check-start", "check-end"):
            if event.kind == "check-start":
                started = event.at_ms
            else:
                finished.append((started, event.at_ms))
        return finished

    def _catch_up(self):
        with self.path.open("rb") as file:
            file.seek(self._position)
            fresh = file.read()
        whole_lines = fresh[: fresh.rfind(b"\n") + 1]
        self._position += len(whole_lines)
        for line in whole_lines.decode(errors="replace").splitlines():
            self._events += parse_line(line)


def parse_line(line):
    """The events in one line: none for most, several where it names several segments."""
    match = _LINE.match(line)
    if not match:
        return []
    stamp, thread, message = match.groups()
    facts = _facts(message)
    if not facts:
        return []
    at = datetime.strptime(stamp, "%Y-%m-%d %H:%M:%S,%f").replace(tzinfo=UTC)
    return [Event(kind, round(at.timestamp() * 1000), thread, line, *rest) for kind, *rest in facts]


def _facts(message):
    if message.startswith("Beginning log cleanup"):
        return [("check-start",)]
    if message.startswith("Log cleanup completed"):
        return [("check-end",)]
    if found := _REMOVAL.search(message):
        return [("removal", found[1], int(found[2]))]
    if found := _DIR_REMOVAL.search(message):
        return [("dir-removal", found[1])]
    if found := _SWAP.search(message):
        return _deletions(found[2], "compaction", found[1])
    if not (partition := _PARTITION.search(message)):
        return []
    if found := _ROLL.search(message):
        return [("roll", partition[1], int(found[1]))]
    if found := _LOG_START.search(message):
        return [("log-start", partition[1], int(found[1]))]
    if found := _BREACH.search(message):
        return _deletions(partition[1], _REASONS[found[1]], message)
    return []


def _deletions(directory, reason, text):
    return [("deletion", directory, int(base), reason, int(size)) for base, size in _SEGMENT.findall(text)]
