"""`--topic-config`: the saved output of `kafka-configs --describe` or `kafka-topics --describe`.

It also takes the KafkaTopic resources of Kubernetes operators.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from logparse.config.keys import SYNONYMS, TOPIC_KEYS, normalise
from logparse.config.text import error_at, nothing_understood, read_lines
from logparse.errors import InputError

_TOPIC_HEADING = re.compile(r"(?:Dynamic|All) configs for topic '?([\w.-]+)'? are:")
_BROKER_HEADING = re.compile(r"(?:(?:Dynamic|All) c|C)onfigs for broker (\d+) are:")
_DEFAULT_HEADING = re.compile(r"Default configs? for brokers in the cluster are:")
_OTHER_HEADING = re.compile(r"[Cc]onfigs for [\w-]+ .* are")
_ONE_LINE = re.compile(r"Configs for topics?[ :]'?([\w.-]+)'? are\s*(.*)")  # through ZooKeeper
_TOPIC_LINE = re.compile(r"Topic:\s*([\w.-]+)\s.*PartitionCount:.*?Configs:\s*(\S*)")
_TOPIC_ID = re.compile(r"\sTopicId:\s*(?!A{22})([\w-]{22})\s")
_RESOURCE_KIND = re.compile(r"""\bkind"?: *["']?KafkaTopic\b""")
_SETTING = re.compile(r"([\w.-]+)=(.*?)(?:(?<!\s)\s+sensitive=\w+(?:\s+synonyms=\{?(\w*).*)?)?")
_PARTITION_LINE = re.compile(
    r"Topic:\s*(?P<topic>[\w.-]+)\s+(?:TopicId:\s*\S+\s+)?Partition:\s*(?P<partition>\d{1,10})\s+"
    r"Leader:\s*(?P<leader>-?\d{1,10}|none)\s+Replicas:\s*(?P<replicas>\d{1,10}(?:,\d{1,10})*)\s+"
    r"Isr: ?(?P<isr>\d{1,10}(?:,\d{1,10})*)?(?:\s|$)"
)


@dataclass(frozen=True, slots=True)
class ListedAssignment:
    """A partition's line in `kafka-topics --describe`. A reassignment lists old and new replicas."""

    leader: int | None
    replicas: tuple[int, ...]
    isr: tuple[int, ...]
    adding: tuple[int, ...] = ()
    observers: tuple[int, ...] = ()


class TopicFile(NamedTuple):
    own: dict[str, dict[str, str]]
    """By topic. `kafka-topics` does not tell a topic's own values from inherited ones, so all are here."""
    inherited: dict[str, dict[str, str]]
    brokers: dict[str, dict[str, str]]
    """By node id; the cluster's default is under the empty name."""
    assignments: dict[tuple[str, int], ListedAssignment]
    """By topic and partition. Of two lines for one partition the later holds; a cut line is left out."""
    ids: Mapping[str, str | None] = MappingProxyType({})
    """For each topic that `kafka-topics` lists. None if it has no id."""
    partition_counts: Mapping[str, int] = MappingProxyType({})
    """For the same topics."""


class Described(NamedTuple):
    topics: TopicFile
    ids: dict[str, str | None]
    """For each topic that `kafka-topics` lists. None if it has no id."""


def read_topic_files(paths: list[str]) -> TopicFile:
    result = TopicFile({}, {}, {}, {})
    ids: dict[str, str | None] = {}
    counts: dict[str, int] = {}
    for path in paths:
        parser = _Parser(path, result)
        lines = read_lines(path)
        if any(map(_RESOURCE_KIND.search, lines)):
            parser.parse_resources(lines)
        else:
            parser.parse(lines)
        ids |= parser.ids
        counts |= parser.partition_counts
    return result._replace(ids=ids, partition_counts=counts)


def parse_topics(name: str, lines: list[str]) -> Described:
    """`name` stands for the lines in an error."""
    result = TopicFile({}, {}, {}, {})
    parser = _Parser(name, result)
    parser.parse(lines)
    return Described(result._replace(partition_counts=parser.partition_counts), parser.ids)


class _Parser:
    def __init__(self, path: str, result: TopicFile) -> None:
        self._path, self._result = path, result
        self._section: tuple[str, str] | None = None
        self._follows_list = False
        self._lists_all = False
        self.ids: dict[str, str | None] = {}
        self.partition_counts: dict[str, int] = {}

    def parse(self, lines: list[str]) -> None:
        for number, line in enumerate(lines, 1):
            try:
                self._parse_line(line.strip())
            except InputError as error:
                raise error_at(self._path, number, error) from None
        if not self._section:
            cause = (
                "found no topic; expected the output of kafka-configs --describe or kafka-topics --describe"
            )
            raise nothing_understood(self._path, lines, cause)

    def parse_resources(self, lines: list[str]) -> None:
        """Strimzi calls the settings `config`, and Confluent's operator `configs`."""
        from logparse.config.formats.yaml_tree import parse_documents

        documents = parse_documents("\n".join(lines)) or []
        resources = (item for document in documents for item in document.get("items").children or [document])
        for resource in (resource for resource in resources if resource.get("kind").text == "KafkaTopic"):
            spec, line = resource.get("spec"), resource.line
            names = spec.get("topicName"), spec.get("name"), resource.get("metadata", "name")
            settings = spec.get("config"), spec.get("configs")
            try:
                name = next((node.text for node in names if node.kind != "null"), "")
                if not name or any(node.kind not in ("mapping", "null") for node in settings):
                    raise InputError("this KafkaTopic has no plain name or settings; is it a template?")
                self._start_topic(name)
                for setting in (setting for node in settings for setting in node.children):
                    line = setting.line
                    self._add(setting.key, ",".join(node.text for node in setting.texts()) or "?", "")
            except InputError as error:
                raise error_at(self._path, line, error) from None
        if not self._section:
            raise nothing_understood(self._path, lines, "found no KafkaTopic that is valid YAML or JSON")

    def _parse_line(self, line: str) -> None:
        if self._follows_list and re.fullmatch(r"[\w.,=:*-]+", line) and not line.startswith("-"):
            raise InputError(f"{line[:60]!r} looks like the rest of the line above; was it wrapped?")
        match = _TOPIC_LINE.search(line) or _ONE_LINE.search(line)
        self._follows_list = bool(match)
        if match:
            self._start_topic(match[1])
            # A piece without "=" belongs to the value before it, as in cleanup.policy=compact,delete.
            listed = line[match.start(2) :].split("MarkedForDeletion")[0].strip()
            for piece in filter(None, re.split(r",\s*(?=[\w.-]+=)", listed)):
                name, equals, value = piece.partition("=")
                if not equals:
                    raise InputError(f"{piece[:60]!r} is not a setting; was the line cut or wrapped?")
                self._add(name, value, "")
            self._section = "listed", match[1]
            if match.re is _TOPIC_LINE:
                topic_id = _TOPIC_ID.search(line)
                self.ids[match[1]] = topic_id[1] if topic_id else None
                if count := re.search(r"PartitionCount:\s*([0-9]{1,6})\b", line):
                    self.partition_counts[match[1]] = int(count[1])
        elif match := _PARTITION_LINE.search(line):
            self._add_assignment(match)
        elif match := _TOPIC_HEADING.search(line):
            self._start_topic(match[1])
            self._lists_all = match[0].startswith("All")
        elif match := _BROKER_HEADING.search(line):
            self._section = "broker", match[1]
        elif _DEFAULT_HEADING.search(line):
            self._section = "broker", ""
        elif _OTHER_HEADING.search(line):
            self._section = "other", ""
        elif match := _SETTING.fullmatch(line):
            # A topic's own value is its own first synonym, so one with none is listed only because of --all.
            is_default = self._lists_all and match[3] == ""
            self._add(match[1], match[2], "DEFAULT_CONFIG" if is_default else match[3] or "")
        elif re.match(r"Topic:.*PartitionCount", line):
            raise InputError("it has no 'Configs:'; was the line cut or wrapped?")

    def _add_assignment(self, match: re.Match[str]) -> None:
        def brokers(label: str) -> tuple[int, ...]:
            listed = re.search(rf"\s{label}: ?(\d{{1,10}}(?:,\d{{1,10}})*)", match.string)
            return tuple(map(int, listed[1].split(","))) if listed else ()

        leader = match["leader"]
        self._result.assignments[match["topic"], int(match["partition"])] = ListedAssignment(
            leader=int(leader) if leader.isdecimal() else None,
            replicas=tuple(int(node) for node in match["replicas"].split(",")),
            isr=tuple(int(node) for node in (match["isr"] or "").split(",") if node),
            adding=brokers("Adding Replicas"),
            observers=brokers("Observers"),
        )

    def _start_topic(self, topic: str) -> None:
        self._section = "topic", topic
        self._result.own.setdefault(topic, {})

    def _add(self, name: str, value: str, source: str) -> None:
        kind, owner = self._section or ("", "")
        if kind in ("", "listed") and (name in TOPIC_KEYS or name in SYNONYMS):
            raise InputError(f"{name} stands under no 'configs for topic' heading, so its topic is unknown")
        if value == "null" or name not in (
            SYNONYMS if kind == "broker" else TOPIC_KEYS if kind == "topic" else ()
        ):
            return
        if kind == "broker":
            layer = self._result.brokers
        else:
            layer = self._result.own if source in ("DYNAMIC_TOPIC_CONFIG", "") else self._result.inherited
        value = normalise(name, value)
        if (earlier := layer.setdefault(owner, {}).setdefault(name, value)) != value:
            raise InputError(
                f"{name} of {owner or 'the brokers'} is {value} here, but {earlier} earlier; keep one"
            )
