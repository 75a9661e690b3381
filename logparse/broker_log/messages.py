"""The messages that we know, as Kafka 2.8 to 4.4 word them."""

import re
from collections.abc import Callable, Iterable

from logparse.broker_log.events import Kind, LoggedEvent

KEYWORDS = (
    "Deleting segment",
    "Incremented log start",
    "runcating to offset",
    "Non-monotonic update",
    "with deleted partitions",
    "is scheduled for deletion",
    "]: Startup complete",
    "]: Stabilized group",
    " log cleanup",
    "-cleaner-thread-",
    "as uncleanable",
    "atal ",
    "startTimeMs",
    "] started",
    "Kafka Server started",
    "Stopping serving logs",
    "Shutdown broker because",
)
"""Each message that we know has one of these."""

_NUMBER = r"(\d{1,19})"
_OF_PARTITION = r"partition=([\w.-]{1,260}), dir=.{0,1000}?\] "
_PARTITION = re.compile(r"(?<![\w.-])[\w.-]{1,249}-\d{1,10}(?![\w-])")
_SEGMENT = re.compile(rf"LogSegment\(baseOffset={_NUMBER}, size={_NUMBER}")
_BREACH = re.compile(r"due to (local )?(?:log )?(retention time|retention size|start offset) ")
_REASONS = {
    "retention time": "retention.ms",
    "retention size": "retention.bytes",
    "start offset": "log-start-offset",
}
_EXCEPTION = re.compile(r"(?<![\w.$])(?:[a-z]\w*\.)+([A-Z][\w$]*(?:Exception|Error))(:.*|$)")
_MAY_BE_SECRET = re.compile(r"(?i)passw|secret|jaas|token|credential|private|\bkey\b|://\S*@")
_MOST_CAUSE_LENGTH = 240

_Reader = Callable[[int, re.Match[str]], list[LoggedEvent]]


def _deleted(at_ms: int, match: re.Match[str]) -> list[LoggedEvent]:
    if not (breach := _BREACH.search(match.string)):
        return []
    reason = _REASONS[breach[2]]
    if breach[1] and reason.startswith("retention"):  # the records stay in remote storage
        reason = f"local.{reason}"
    return [
        LoggedEvent(at_ms, "segment-deleted", match[1], int(base), int(size), reason)
        for base, size in _SEGMENT.findall(match.string)
    ]


def _raised(at_ms: int, match: re.Match[str]) -> list[LoggedEvent]:
    kind: Kind = "records-deleted" if match[3] else "start-raised"
    return [LoggedEvent(at_ms, kind, match[1], int(match[2]))]


def _truncated(reason: str) -> _Reader:
    return lambda at_ms, match: [LoggedEvent(at_ms, "truncated", match[1], int(match[2]), reason=reason)]


def _lowered(at_ms: int, match: re.Match[str]) -> list[LoggedEvent]:
    return [LoggedEvent(at_ms, "watermark-lowered", match[1], int(match[3]), int(match[2]))]


def _with_amount(kind: Kind) -> _Reader:
    return lambda at_ms, match: [LoggedEvent(at_ms, kind, amount=int(match[1]))]


def _with_reason(kind: Kind) -> _Reader:
    return lambda at_ms, match: [LoggedEvent(at_ms, kind, reason=match[1][:_MOST_CAUSE_LENGTH])]


def _plain(kind: Kind) -> _Reader:
    return lambda at_ms, _: [LoggedEvent(at_ms, kind)]


def _with_partition(kind: Kind) -> _Reader:
    return lambda at_ms, match: [LoggedEvent(at_ms, kind, match[1])]


def _partitions_deleted(at_ms: int, match: re.Match[str]) -> list[LoggedEvent]:
    deleted = (LoggedEvent(at_ms, "partition-deleted", name) for name in _PARTITION.findall(match[1]))
    return [LoggedEvent(at_ms, "coordinator-heard"), *deleted]


_MESSAGES: list[tuple[re.Pattern[str], _Reader]] = [
    (re.compile(pattern), read)
    for pattern, read in (
        (rf"{_OF_PARTITION}Deleting segments? ", _deleted),
        (rf"{_OF_PARTITION}Incremented log start offset to {_NUMBER}( due to client delete)?", _raised),
        (rf"{_OF_PARTITION}Truncating to offset {_NUMBER}", _truncated("")),
        (
            rf"{_OF_PARTITION}Corruption found in segment .*?truncating to offset {_NUMBER}",
            _truncated("damage"),
        ),
        (
            rf"{_OF_PARTITION}Non-monotonic update of high watermark from \(offset={_NUMBER}\b"
            rf".{{0,100}}? to \(offset={_NUMBER}",
            _lowered,
        ),
        (r"offsets associated with deleted partitions: (.*)", _partitions_deleted),
        (r"/([\w.-]{1,255}-delete) and is scheduled for deletion", _with_partition("folder-dropped")),
        (r"\[GroupCoordinator \d+\]: (?:Startup complete|Stabilized group)", _plain("coordinator-heard")),
        (rf"Starting log cleanup with a period of {_NUMBER} ms", _with_amount("logs-loaded")),
        (r"Beginning log cleanup", _plain("check")),
        # Each client inside the broker logs this too, such as a reporter of metrics.
        (rf"Kafka startTimeMs: {_NUMBER}", _with_amount("time-told")),
        (r"\[KafkaServer id=\d+\] started|Kafka Server started", _plain("started")),
        (rf"\[kafka-log-cleaner-thread-{_NUMBER}\]:? Starting", _with_amount("cleaner-started")),
        (rf"\[kafka-log-cleaner-thread-{_NUMBER}\]:? Error due to", _with_amount("cleaner-died")),
        (r"Stopping serving logs in dir (.*?)(?: \([\w.$]+\))?\s*$", _with_reason("log-dir-failed")),
        (r"Marking its partition \(([\w.-]{1,260})\) as uncleanable", _with_partition("uncleanable")),
        (r"Shutdown broker because (.*?)(?: \([\w.$]+\))?\s*$", _with_reason("failed")),
        (
            r"Fatal error during \w+ startup|Exiting Kafka due to fatal|Encountered fatal fault",
            _plain("failed"),
        ),
    )
]
FAULTS: tuple[Kind, ...] = "cleaner-died", "uncleanable", "failed"
"""A stack trace follows these."""


def read_message(at_ms: int, text: str) -> list[LoggedEvent]:
    for pattern, read in _MESSAGES:
        if match := pattern.search(text):
            return read(at_ms, match)
    return []


def root_cause(trace: Iterable[str]) -> str:
    """The innermost exception. An error about a setting may quote its value, so that is left out."""
    cause = ""
    for line in trace:
        if (not cause or "Caused by" in line) and (match := _EXCEPTION.search(line.rstrip())):
            cause = match[1] if _MAY_BE_SECRET.search(match[2]) else match[1] + match[2]
    return cause[:_MOST_CAUSE_LENGTH].rstrip(".")
