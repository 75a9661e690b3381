"""The words that shell commands are made of, and how Kafka's tools are called."""

import shlex

Command = list[str]
"""Each word is already quoted. A line may be broken between any two words."""


class NewLine(str):
    """A word that is easier to find at the start of a line."""


def quote(word: str) -> str:
    """Control characters are spelled out, so that what is pasted is what was seen."""
    if word.isprintable():
        return shlex.quote(word)
    data = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"\\'" else f"\\x{b:02x}" for b in data) + "'"


def option(flag: str, value: object) -> str:
    text = str(value)
    return f"{flag}{'=' if text.startswith('-') else ' '}{quote(text)}"


def kafka_tool(name: str, *arguments: str) -> Command:
    """The one place that knows what the tools are called, and how they find the cluster."""
    if name == "storage":
        return ["kafka-storage.sh", *arguments]
    if name == "get-offsets":  # it is needed only for releases that have no script of that name
        return ["kafka-run-class.sh kafka.tools.GetOffsetShell", '--broker-list "$BOOTSTRAP"', *arguments]
    return [f"kafka-{name}.sh", '--bootstrap-server "$BOOTSTRAP"', *arguments]


def piped(source: Command, sink: Command) -> Command:
    return [*source, NewLine(f"| {sink[0]}"), *sink[1:]]


def in_turn(first: Command, *others: Command) -> Command:
    """Each runs only if the one before it has succeeded."""
    return [*first, *(word for head, *rest in others for word in (NewLine(f"&& {head}"), *rest))]
