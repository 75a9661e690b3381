"""The metadata log holds passwords and keys as plain text. Like Kafka, we treat unknown values as secret."""

import re

from logparse.system_topics.decode import UNKNOWN, DecodedRecord

REDACTED = "[redacted]"

_SECRET_FIELDS = {
    "USER_SCRAM_CREDENTIAL_RECORD": ("salt", "storedKey", "serverKey"),
    "DELEGATION_TOKEN_RECORD": ("tokenId",),
    "REMOVE_DELEGATION_TOKEN_RECORD": ("tokenId",),
}
_HARMLESS_NAMES = r"""(?x)
    (log\.)?(cleanup\.policy|preallocate|flush\.messages|message\.(timestamp\.type|format\.version))
    | compression\.(type|(gzip|lz4|zstd)\.level)
    | (leader|follower)\.replication\.throttled\.(replicas|rate)
    | min\.insync\.replicas | (advertised\.)?listeners | listener\.security\.protocol\.map
    | max\.connections(\.per\.ip(\.overrides)?)? | (cordoned\.)?log\.dirs | num\.replica\.fetchers
"""
_MEASURED_NAMES = r".*\.(ms|minutes|hours|bytes|size|threads|ratio|factor|rate|enable|disable|second|dir)"
_MEASURES = r"(?i)\s*(-?\d+(\.\d+)?(e-?\d+)?|true|false)\s*"


def is_harmless(name: str, value: str | None) -> bool:
    if value is None or re.fullmatch(_HARMLESS_NAMES, name):
        return True
    return bool(re.fullmatch(_MEASURED_NAMES, name) and re.fullmatch(_MEASURES, value))


def redact(record: DecodedRecord) -> DecodedRecord | None:
    """Returns the record without its secrets. None means that it has none, so its bytes may be shown."""
    fields = record.value
    if record.type == UNKNOWN or fields is None:
        return record
    secret = _SECRET_FIELDS.get(record.type, ())
    if record.type == "CONFIG_RECORD" and not is_harmless(fields["name"] or "", fields["value"]):
        secret = ("value",)
    return record._replace(value=fields | dict.fromkeys(secret, REDACTED)) if secret else None
