"""Finds the credentials that Kafka Connect, MirrorMaker 2 and ksqlDB keep in ordinary topics.

Those topics may have any name, so a record is recognised by its key and the shape of its value.
"""

import json
import re
from typing import Any

from logparse.segment.blocks import Block, Flags, either
from logparse.system_topics.secrets import REDACTED

_CONNECT_KEYS = b"connector-", b"task-"
_STATUS_KEYS = b"status-connector-", b"status-task-"
_KSQL_KEYS = (
    *(b'"connector/', b'"stream/', b'"table/', b'"type/', b'"terminate/', b'"cluster/'),
    *(b"connector/", b"stream/", b"table/"),
)
KEY_PREFIXES = b"session-key", *_CONNECT_KEYS, *_STATUS_KEYS, *_KSQL_KEYS
TELLTALES = (
    (b"session-key", b""),
    *((start, b'"properties"') for start in _CONNECT_KEYS),
    *((start, b'"trace"') for start in _STATUS_KEYS),
    *((start, b'"statement"') for start in _KSQL_KEYS),
)
"""For each kind of record that may hold credentials: how its key starts, and what its value contains."""

_SECRET_NAMES = (
    r"(?i)passw|passphrase|pwd|secret|token|credential|jaas|auth|private|license|api.?key|access.?key"
)
_HARMLESS_NAMES = r"""(?ix) (.*[._])?
    (name|class|topics?|regex|prefix|converter|max|mode|type|format|host(name)?|port|user(name)?|servers|url|uri
    |enabled?|ms|size|factor|tables?|(white|black)?list|transforms|dbname|database|alias|protocol|mechanism|region)
"""
_SECRET_VALUES = r"(?i)[@?;=]|https?://[^/]+/."  # a URL can carry a password, or be a secret as a whole
_PLACEHOLDER = r"\$\{[^{}]*\}"
_SECRET_IN_TEXT = r"(?i)passw|pwd|secret|token|credential|jaas|api.?key|://[^/\s]*@"


def may_hold_credentials(block: Block) -> Flags:
    """A quick test of many records. It flags all for which `without_credentials` could change anything."""
    keys, flags = block.keys, bytes(len(block))
    firsts = keys.bytes_at(0, 0)
    for prefix in KEY_PREFIXES:
        if prefix[0] in firsts:
            flags = either(flags, keys.begin_with(prefix))
    return flags


def without_credentials(key: bytes | None, value: bytes | None) -> bytes | None:
    """The value with all that may be a credential replaced. Returns None if the record holds none."""
    if not key or not value or not key.startswith(KEY_PREFIXES):
        return None
    try:
        fields = json.loads(value)
        redacted = _redact(key, fields) if isinstance(fields, dict) else fields
    except (ValueError, RecursionError):
        is_known = any(key.startswith(start) and text in value for start, text in TELLTALES)
        return REDACTED.encode() if is_known else None
    return None if redacted == fields else json.dumps(redacted, separators=(",", ":")).encode()


def _redact(key: bytes, fields: dict[str, Any]) -> dict[str, Any]:
    if "schema" in fields and isinstance(payload := fields.get("payload"), dict):  # before Kafka 2.0
        return fields | {"payload": _redact(key, payload)}
    if key == b"session-key" and "key" in fields:
        return fields | {"key": REDACTED}
    if key.startswith(_CONNECT_KEYS) and isinstance(settings := fields.get("properties"), dict):
        shown = {name: value if _is_harmless(name, value) else REDACTED for name, value in settings.items()}
        return fields | {"properties": shown}
    is_status = key.startswith(_STATUS_KEYS) and "trace" in fields
    if is_status or (key.startswith(_KSQL_KEYS) and "statement" in fields):
        suspects = (name for name, value in fields.items() if re.search(_SECRET_IN_TEXT, str(value)))
        return fields | dict.fromkeys(suspects, REDACTED)
    return fields


def _is_harmless(name: str, value: object) -> bool:
    """A connector may call its secret anything, so a setting that is not known counts as secret."""
    text = str(value)
    if value in (None, "") or text.lower() in ("true", "false") or re.fullmatch(_PLACEHOLDER, text):
        return True
    is_known = re.fullmatch(_HARMLESS_NAMES, name) is not None and not re.search(_SECRET_NAMES, name)
    return is_known and not re.search(_SECRET_VALUES, text)
