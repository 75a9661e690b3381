"""Reads log files of any size. It looks only at the lines that hold a keyword."""

import gzip
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from logparse.broker_log.events import LoggedEvent
from logparse.broker_log.messages import FAULTS, KEYWORDS, read_message, root_cause
from logparse.broker_log.stamps import STAMP, Witness, read_stamp, witness_of
from logparse.config.formats.log_lines import container_of, unwrap
from logparse.config.text import open_large, split_lines, unreadable
from logparse.errors import InputError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.units import counted

_CHUNK_LENGTH = 1 << 20
_MOST_LINE_LENGTH = 1 << 20
_TRACE_LENGTH = 64 << 10
_ID_SAMPLE_LENGTH = 256 << 10
_NODE_ID = re.compile(
    r"\[(?:(?:Kafka|Broker)Server id|ReplicaFetcher replicaId|Partition \S+ broker)=(\d{1,10})"
)
_FILE_OF_BROKER = re.compile(r"server\.log|log-cleaner\.log|kafkaServer\.out")


@dataclass
class Stream:
    """What one broker wrote, as far as the names of files and containers tell."""

    name: str
    events: list[LoggedEvent] = field(default_factory=list)
    """Their times are as written, read as if they were UTC."""
    witnesses: list[Witness] = field(default_factory=list)
    node_ids: set[int] = field(default_factory=set)


class LogReader:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self._streams: defaultdict[str, dict[str, Stream]] = defaultdict(dict)

    @property
    def stream_groups(self) -> list[list[Stream]]:
        """For each file, or folder of one broker's files, the streams in it that have events."""
        return [[each for each in group.values() if each.events] for group in self._streams.values()]

    def read(self, path: str, last_bytes: int | None = None) -> None:
        """Raises `InputError` if the file cannot be opened, or is no log. A pipe will do."""
        folder, name = os.path.split(os.path.abspath(path))
        file = _File(path, self._streams[folder if _FILE_OF_BROKER.match(name) else path])
        try:
            with open_large(path, last_bytes) as text:
                file.read(text)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            message = f"It is cut short or damaged after line {file.lines:,}, so later events are missing."
            self.findings.append(Finding(Code.BROKER_LOG_UNUSED, "warning", message, path))
        except OSError as error:
            raise unreadable(path, error) from None
        if file.lines and not file.has_stamps:
            raise InputError(
                f"{path} is no broker's log: expected text, plain or gzipped, whose lines have times such as"
                " [2026-03-01 12:00:00,000]"
            )
        skipped = file.lines - file.known_lines
        message = (
            f"Of its {counted(file.lines, 'line')}, {skipped:,} say nothing that we use, and were skipped."
        )
        self.findings.append(Finding(Code.BROKER_LOG_READ, "info", message, path))


def _iter_chunks(text: IO[str]) -> Iterator[str]:
    while chunk := text.read(_CHUNK_LENGTH):
        yield (chunk + text.readline(_MOST_LINE_LENGTH)).replace("\xa0", " ")  # as pasted from a web page


def _iter_line_starts(chunk: str, keyword: str) -> Iterator[int]:
    position = 0
    while (position := chunk.find(keyword, position)) >= 0:
        yield chunk.rfind("\n", 0, position) + 1
        position = _line_end(chunk, position)


def _line_end(chunk: str, position: int) -> int:
    end = chunk.find("\n", position)
    return len(chunk) if end < 0 else end


def _clean(line: str) -> str:
    return line if line.isprintable() else split_lines(line)[0]


class _File:
    def __init__(self, path: str, streams: dict[str, Stream]) -> None:
        self._path, self._streams = path, streams
        self.lines = self.known_lines = 0
        self.has_stamps = False
        self._traced: list[tuple[str, int, str]] = []
        """The faults in this chunk: the container, the index of the event, and the text from its line on."""

    def _stream(self, container: str) -> Stream:
        if container not in self._streams:
            self._streams[container] = Stream(f"{container} in {self._path}" if container else self._path)
        return self._streams[container]

    def read(self, text: IO[str]) -> None:
        for number, chunk in enumerate(_iter_chunks(text)):
            self._add_causes(chunk[:_TRACE_LENGTH])
            self.lines += chunk.count("\n") + (not chunk.endswith("\n"))
            self.has_stamps = self.has_stamps or bool(STAMP.search(chunk))
            if number % 16 == 0:
                self._note_node_ids(chunk)
            for start in sorted({start for word in KEYWORDS for start in _iter_line_starts(chunk, word)}):
                self._read_line(chunk, start)
        self._add_causes("")

    def _note_node_ids(self, chunk: str) -> None:
        for match in _NODE_ID.finditer(chunk, 0, _ID_SAMPLE_LENGTH):
            prefix = chunk[chunk.rfind("\n", 0, match.start()) + 1 : match.start()]
            self._stream(container_of(_clean(prefix))).node_ids.add(int(match[1]))

    def _read_line(self, chunk: str, start: int) -> None:
        line = _clean(chunk[start : _line_end(chunk, start)])
        text = unwrap(line)[0]
        stamp = read_stamp(text, line)
        if not stamp or not (events := read_message(stamp.local_ms, text)):
            return
        self.known_lines += 1
        container, first = container_of(line), events[0]
        stream = self._stream(container)
        witness = witness_of(first.at_ms, first.amount) if first.kind == "time-told" else stamp.witness
        stream.witnesses += [witness] if witness else []
        if first.kind in FAULTS and not first.reason:
            self._traced.append((container, len(stream.events), chunk[start : start + _TRACE_LENGTH]))
        stream.events += events

    def _add_causes(self, following: str) -> None:
        """A stack trace may reach into the next chunk."""
        for container, index, text in self._traced:
            events = self._streams[container].events
            trace = _iter_trace(text + following if len(text) < _TRACE_LENGTH else text, container)
            events[index] = events[index]._replace(reason=root_cause(trace))
        self._traced.clear()


def _iter_trace(text: str, container: str) -> Iterator[str]:
    """The lines up to the broker's next message, which has a time without a zone."""
    own = (line for line in map(_clean, text.split("\n")) if container_of(line) == container)
    for number, line in enumerate(part for whole in islice(own, 500) for part in unwrap(whole)):
        if number and any(not zone for _, zone in STAMP.findall(line[:120])[:2]):
            return
        yield line
