"""`--broker-config`: server.properties, or a container's environment."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from logparse.config.keys import SYNONYMS, normalise
from logparse.config.text import error_at, read_lines
from logparse.errors import InputError

# As `env`, `export -p`, `docker inspect`, a compose file or a Dockerfile would show it.
_VARIABLE = re.compile(
    r"""\s*(?:export\s+|declare\s+-x\s+|set\s+|ENV\s+|-e\s+|--env[ =]|-\s+|\$env:)?"""
    r"""(?P<quote>["']?)KAFKA_(?P<name>[A-Z0-9_]+)(?:(?P=quote)\s*:|\s*=)\s*(?P<value>.*)"""
)
_DESCRIBED = re.compile(r"\s*([\w.-]+)=(.*?)\s+sensitive=\w+\s+synonyms=")
_KAFKA_LIKE = re.compile(
    r"(log|num|node|broker|process|controller|zookeeper|offsets|transaction|group|socket|advertised|listener"
    r"|inter|auto|default|min|replica|metadata|remote|ssl|sasl|delete|message|unclean|producer)\.[\w.-]+|listeners"
)

_Entry = tuple[int, str, str]


class BrokerFile(NamedTuple):
    path: str
    values: dict[str, str]
    """Only what we use, under broker names and normalised. The rest may be secret, and is dropped."""
    node_id: int | None
    cluster_id: str | None
    log_dirs: tuple[str, ...]
    metadata_log_dir: str | None


def read_broker_file(path: str) -> BrokerFile:
    lines = read_lines(path)
    # The images write the environment after any mounted file, so it wins.
    entries = {name: (line, text) for line, name, text in (*_properties(path, lines), *_environment(lines))}
    if not any(_KAFKA_LIKE.fullmatch(name) for name in entries):
        first = next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
        raise error_at(
            path,
            first,
            "found no broker setting; expected lines like log.retention.hours=168 or KAFKA_LOG_RETENTION_HOURS=168",
        )
    values = {}
    for name, (line, text) in entries.items():
        try:
            if name in SYNONYMS and text != "null":
                values[name] = normalise(name, text)
        except InputError as error:
            raise error_at(path, line, error) from None

    def plain(*names: str) -> str:
        found = (entries[name][1].strip() for name in names if name in entries)
        return next((text for text in found if text and text != "null" and "${" not in text), "")

    node = plain("node.id", "broker.id")
    return BrokerFile(
        path=path,
        values=values,
        node_id=int(node) if node.isdecimal() else None,
        cluster_id=plain("cluster.id") or None,
        log_dirs=tuple(part.strip() for part in plain("log.dirs", "log.dir").split(",") if part.strip()),
        metadata_log_dir=plain("metadata.log.dir") or None,
    )


def _properties(path: str, lines: list[str]) -> Iterator[_Entry]:
    import javaproperties  # slow to import

    for number, line in enumerate(lines, 1):
        if described := _DESCRIBED.match(line):
            yield number, described[1], described[2]
    # In a Windows prompt or path, a backslash and a "u" start no escape.
    kept = ["" if _DESCRIBED.match(line) or _VARIABLE.match(line) else line for line in lines]
    kept = [line.replace("\\u", "/u") if re.search(r"\b[A-Za-z]:\\", line) else line for line in kept]
    number = 1
    try:
        for element in javaproperties.parse("\n".join(kept)):
            if isinstance(element, javaproperties.KeyValue):
                yield number, element.key, element.value
            number += element.source.count("\n")
    except javaproperties.InvalidUEscapeError as error:
        raise error_at(path, number, error) from None


def _environment(lines: list[str]) -> Iterator[_Entry]:
    found = []
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        named = re.match(r"""\s*-?\s*name:\s*["']?(KAFKA_\w+)""", line)  # a Kubernetes manifest
        if named and following.strip().startswith("value:"):
            line = f"{named[1]}={following.split(':', 1)[1]}"
        if match := _VARIABLE.match(line):
            value = re.sub(r"""(\s+#.*|\s*[\\;]|(?<=["']),)?\s*$""", "", match["value"]).strip("\"' ")
            name = match["name"].removeprefix("CFG_").lower()
            name = name.replace("___", "-").replace("__", "\0").replace("_", ".").replace("\0", "_")
            found.append((match["name"].startswith("CFG_"), number, name, value))
    return (entry[1:] for entry in sorted(found))  # Bitnami's KAFKA_CFG_ names come last, and win
