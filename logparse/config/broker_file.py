"""`--broker-config`: server.properties, or a container's environment."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from logparse.config.keys import SYNONYMS, normalise
from logparse.config.text import error_at, nothing_understood, read_lines
from logparse.errors import InputError

# As `env`, `export -p`, `docker inspect`, a compose file or a Dockerfile would show it.
_VARIABLE = re.compile(
    r"""\s*(?:export\s+|declare\s+-x\s+|set\s+|ENV\s+|-e\s+|--env[ =]|-\s+|\$env:)?"""
    r"""(?P<quote>["']?)KAFKA_(?P<name>[A-Z0-9_]+)(?:(?P=quote)\s*:|\s*=)\s*(?P<value>.*)"""
)
# Several on a line: `docker run -e A=1 -e B=2`, or `docker inspect` with a --format.
_INLINE_VARIABLE = re.compile(
    r"""["']KAFKA_([A-Z0-9_]+)=([^"']*)["']|(?<![^\s\[=])KAFKA_([A-Z0-9_]+)=("[^"]*"|'[^']*'|[^\s\];]*)"""
)
_MANIFEST_NAME = re.compile(r"""[- ]*"?name"?: ?["']?(KAFKA_\w+)""")  # Kubernetes, in YAML or JSON
_MANIFEST_VALUE = re.compile(r"""\s*"?value"?:(.*)""")
_DESCRIBED = re.compile(r"\s*([\w.-]+)=(.*?)(?<!\s)\s+sensitive=\w+\s+synonyms=")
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
    environment = _environment(lines)
    _require_one_broker(path, environment)
    # The images write the environment after any mounted file, so it wins.
    entries = {name: (line, text) for line, name, text in (*_properties(path, lines), *environment)}
    if not any(_KAFKA_LIKE.fullmatch(name) for name in entries):
        raise nothing_understood(
            path,
            lines,
            "found no broker setting; expected lines like log.retention.hours=168 or KAFKA_NODE_ID=1",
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
        node_id=int(node) if node.isdecimal() and len(node) <= 10 else None,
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


def _environment(lines: list[str]) -> list[_Entry]:
    found = []
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        for variable, value in _variables(line, following):
            name = variable.removeprefix("CFG_").lower()
            name = name.replace("___", "-").replace("__", "\0").replace("_", ".").replace("\0", "_")
            found.append((variable.startswith("CFG_"), (number, name, value.strip("\"' "))))
    # Bitnami's KAFKA_CFG_ names come last, and win.
    return [entry for _, entry in sorted(found, key=lambda pair: pair[0])]


def _variables(line: str, following: str) -> list[tuple[str, str]]:
    """Each name without its KAFKA_, and its value."""
    line = " ".join(line.split())
    if (named := _MANIFEST_NAME.match(line)) and (valued := _MANIFEST_VALUE.match(following)):
        line = f"{named[1]}={valued[1].strip()}"
    match = _VARIABLE.match(line)
    inline = _INLINE_VARIABLE.findall("" if line.startswith(("#", "!")) else line.split(" #")[0])
    if len(inline) > 1 or not match:
        return [(quoted or bare, inside or value) for quoted, inside, bare, value in inline]
    return [(match["name"], re.sub(r"""( #.*| ?[\\;]|(?<=["']),)$""", "", match["value"]))]


def _require_one_broker(path: str, environment: list[_Entry]) -> None:
    """A compose file can hold a whole cluster, whose settings must not be mixed."""
    ids = [(line, text) for line, name, text in environment if name in ("node.id", "broker.id")]
    for (_, first), (line, second) in pairwise(entry for entry in ids if entry[1].isdecimal()):
        if first != second:
            cause = f"node {second} follows node {first}; give each broker a --broker-config of its own"
            raise error_at(path, line, cause)
