"""The words that shell commands are made of, and how Kafka's tools are called."""

import shlex
from contextvars import ContextVar
from typing import NamedTuple

_LOGIN = '--command-config "${COMMAND_CONFIG:-/dev/null}"'
"""An empty file serves for a listener that speaks plain text."""
_ZOOKEEPER = '--zookeeper "$ZOOKEEPER"'

Command = list[str]
"""Each word is already quoted. A line may be broken between any two words."""


class Tools(NamedTuple):
    """How Kafka's tools are called on one cluster."""

    suffix: str = ".sh"
    needs_login: bool = False
    """Whether a listener may want more than plain text."""
    through_zookeeper: frozenset[str] = frozenset()
    has_get_offsets_script: bool = True
    reads_pipes: bool = True


_USUAL_TOOLS = Tools()
TOOLS = ContextVar("tools", default=_USUAL_TOOLS)
"""Each inspection sets this, so commands are spelled for the cluster that was read last."""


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


def reaching_brokers() -> list[str]:
    return ['--bootstrap-server "$BOOTSTRAP"', *([_LOGIN] if TOOLS.get().needs_login else [])]


def kafka_tool(name: str, *arguments: str) -> Command:
    """The one place that knows what the tools are called, and how they find the cluster."""
    tools = TOOLS.get()
    words = _call(tools, name, arguments)
    if tools.reads_pipes or not any("/dev/stdin" in word for word in arguments):
        return words
    script, *rest, last = (word.replace("/dev/stdin", '"$json"') for word in words)
    saving = "(json=$(mktemp)", "&& trap 'rm \"$json\"' EXIT", '&& cat > "$json"'
    return [*saving, NewLine(f"&& {script}"), *rest, f"{last})"]


def _call(tools: Tools, name: str, arguments: tuple[str, ...]) -> Command:
    script = f"kafka-{name}{tools.suffix}"
    brokers = reaching_brokers()
    if name == "storage":
        return [script, *arguments]
    if name == "get-offsets" and not tools.has_get_offsets_script:
        script = f"kafka-run-class{tools.suffix} kafka.tools.GetOffsetShell"
        return [script, '--broker-list "$BOOTSTRAP"', *arguments]
    if name not in tools.through_zookeeper:
        return [script, *brokers, *arguments]
    if name == "reassign-partitions":  # it asks the brokers to choose a log dir, and runs one move at a time
        return [script, _ZOOKEEPER, *brokers, *(word.removesuffix(" --additional") for word in arguments)]
    return [script, _ZOOKEEPER, *(map(_for_old_configs, arguments) if name == "configs" else arguments)]


def _for_old_configs(word: str) -> str:
    if word.startswith("--topic"):
        return word.replace("--topic", "--entity-type topics --entity-name", 1)
    return "--describe" if word == "--describe --all" else word


def can_ask_for_offsets() -> bool:
    """GetOffsetShell could not log in before it had a script."""
    tools = TOOLS.get()
    return tools.has_get_offsets_script or not tools.needs_login


def piped(source: Command, sink: Command) -> Command:
    return [*source, NewLine(f"| {sink[0]}"), *sink[1:]]


def in_turn(first: Command, *others: Command) -> Command:
    """Each runs only if the one before it has succeeded."""
    return [*first, *(word for head, *rest in others for word in (NewLine(f"&& {head}"), *rest))]
