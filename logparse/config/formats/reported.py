"""What a running broker says of itself: "KafkaConfig values" in its log, and `kafka-configs --describe`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from logparse.config.entries import NumberedLines, Section, SettingEntry
from logparse.config.formats.log_lines import TIME, unwrap
from logparse.config.names import USED_NAMES

_HEADING = "KafkaConfig values:"
_LOGGED = re.compile(r"(?<![\w.-])([a-z][\w.-]*) =(?: |$)")
_LOGGER_AT_END = re.compile(r"\((org\.apache\.)?kafka\.[\w.$]+\)$")
_DESCRIBED = re.compile(r"(?<!\S)([\w.-]+)=(.*?)(?<!\s)\s+sensitive=\w+\s+synonyms=")
_DESCRIBED_BROKER = re.compile(r"[Cc]onfigs for broker (\d+) are:")
_MAX_LINE_LENGTH = 4096


def is_log(lines: NumberedLines) -> bool:
    """It has the heading or, as grep leaves it, settings behind a time or a container's name."""
    for _, line in lines:
        if line.lstrip().startswith(("#", "!")):
            continue
        if _HEADING in line:
            return True
        if " = " in line and (match := _LOGGED.search(line[:_MAX_LINE_LENGTH])) and match[1] in USED_NAMES:
            prefix = line[: match.start()]
            if "#" not in prefix and (TIME.search(prefix) or prefix.rstrip().endswith(("|", "]"))):
                return True
    return False


def read_log(lines: NumberedLines) -> list[Section]:
    """One section for each node. Containers' lines may be interleaved, and a later listing wins."""
    listings: list[dict[str, SettingEntry]] = []
    current: dict[str, dict[str, SettingEntry]] = {}
    for number, line in _messages(lines):
        matches = list(_LOGGED.finditer(line))
        source = "".join(TIME.sub("", line[: matches[0].start()]).split()) if matches else ""
        for match, following in pairwise([*matches, None]):
            if match is None or match[1] not in USED_NAMES:
                continue
            name, value = match[1], line[match.end() : following.start() if following else None].strip()
            if source not in current or (name in ("broker.id", "node.id") and name in current[source]):
                current[source] = {}
                listings.append(current[source])
            current[source][name] = SettingEntry(
                number, name, _LOGGER_AT_END.sub("", value).strip(), "reported"
            )
    by_node: dict[str | None, dict[str, SettingEntry]] = {}
    node = None
    for listing in listings:
        ids = (listing[name].value for name in ("node.id", "broker.id") if name in listing)
        node = next((value for value in ids if value != "-1"), node)
        by_node.setdefault(node, {}).update(listing)
    return [Section(entries=list(listing.values()), is_logged=True) for listing in by_node.values()]


def _messages(lines: NumberedLines) -> Iterator[tuple[int, str]]:
    """The lines that may hold a setting."""
    for number, line in lines:
        if " =" in line:
            for text in unwrap(line):
                if not text.lstrip().startswith("#"):
                    yield number, text


def described_entry(number: int, line: str) -> SettingEntry | None:
    match = _DESCRIBED.search(line[:_MAX_LINE_LENGTH]) if "sensitive=" in line else None
    if not match or line.lstrip().startswith("#"):
        return None
    return SettingEntry(number, match[1], match[2], "reported")


def split_described(lines: NumberedLines) -> list[NumberedLines]:
    """The lines of each broker, where `kafka-configs` has described several."""
    parts: dict[str, NumberedLines] = {"": []}
    node = ""
    for number, line in lines:
        if heading := _DESCRIBED_BROKER.search(line):
            node = heading[1]
        parts.setdefault(node, []).append((number, line))
    return list(parts.values()) if len(parts) > 2 else [lines]
