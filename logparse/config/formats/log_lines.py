"""What Docker, Kubernetes and syslog put around a line of a broker's log."""

import json
import re

TIME = re.compile(r"\b[A-Z][a-z]{2} +\d+\b|\d+[-:/.]\d[-+:/.,\dTZ]*|^\s*\d+[-:\s]")
_CONTAINER = re.compile(r"\s*(?:([\w.-]+) +\|(?: |$)|\[(pod/[^\]]+)\])")
_MESSAGE_FIELDS = ("log", "message", "MESSAGE", "msg", "textPayload")


def unwrap(line: str) -> list[str]:
    """Its lines, taken out of any JSON record and of syslog's escapes. Each keeps its prefix."""
    return _message_of(line).replace("#011", "\t").replace("#012", "\n").split("\n")


def container_of(line: str) -> str:
    """The name that `docker compose logs` or `kubectl logs --prefix` gives, or else nothing."""
    match = _CONTAINER.match(line)
    return match[1] or match[2] if match else ""


def _message_of(line: str) -> str:
    prefix, brace, rest = line.partition('{"')
    if not brace:
        return line
    try:
        record = json.loads(brace + rest)
    except (ValueError, RecursionError):
        return line
    message = next((record[name] for name in _MESSAGE_FIELDS if isinstance(record.get(name), str)), "")
    return "\n".join(prefix + text for text in message.split("\n"))
