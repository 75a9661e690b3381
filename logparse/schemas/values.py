"""A decoded value as JSON.

A decoded value is made of dicts, lists, None, numbers, text, bytes, decimals, dates and times.
"""

import json
from base64 import b64encode
from datetime import date, time
from decimal import Decimal
from math import isfinite
from typing import Any

from logparse.schemas.model import Unfit

_PLAIN = frozenset((str, int, bool, type(None)))
_MOST_BRACKETS = 200


def jsonable(value: Any) -> Any:
    """What JSON lacks becomes text: bytes in base64, times in ISO 8601, decimals, NaN and infinity."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, dict):
        return {name: jsonable(item) for name, item in value.items()}
    if isinstance(value, Unfit):
        return jsonable(value.underlying)
    if isinstance(value, float):
        return value if isfinite(value) else json.dumps(value)
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return [jsonable(item) for item in value]


def with_underlying(stored: Any, decoded: Any) -> Any:
    """A column has null for a value that does not fit its logical type. This puts such values back."""
    if isinstance(decoded, Unfit):
        return decoded.underlying if stored is None else stored
    if isinstance(stored, dict) and isinstance(decoded, dict):
        return {name: with_underlying(item, decoded.get(name)) for name, item in stored.items()}
    if isinstance(stored, list) and isinstance(decoded, list):
        return list(map(with_underlying, stored, decoded))
    return stored


_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"), default=jsonable
).encode


def json_text(value: Any) -> str:
    """Raises `RecursionError` for a value so deep that Python code could not walk it."""
    try:
        text = _encode(value)
    except ValueError:  # NaN or infinity
        return _encode(jsonable(value))
    if len(text) > 2 * _MOST_BRACKETS and text.count("[") + text.count("{") > _MOST_BRACKETS:
        jsonable(value)
    return text
