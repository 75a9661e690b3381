"""Whether a key that has a schema is the one that someone typed."""

import json
import os
from contextlib import suppress
from typing import Any

from logparse.schemas.model import Misfit
from logparse.schemas.records import RecordDecoder


class TypedKey:
    """It is compared as text and, if it is valid JSON, as that value."""

    def __init__(self, typed: bytes) -> None:
        self._typed = typed
        self.first_failure: str | None = None
        """Why `matches` could not judge a key."""
        self._readings: list[Any] = [os.fsdecode(typed)]
        with suppress(ValueError, RecursionError):
            self._readings.append(json.loads(self._readings[0]))

    def equals(self, decoded: Any) -> bool:
        """A key of one field also answers to that field's value, so `--key 7` finds {"id": 7}."""
        if any(_is_equal(decoded, reading) for reading in self._readings):
            return True
        return isinstance(decoded, dict) and len(decoded) == 1 and self.equals(*decoded.values())

    def matches(self, key: bytes | None, decoder: RecordDecoder, header: bytes | None = None) -> bool:
        """As it is stored, or as it decodes."""
        if key == self._typed:
            return True
        try:
            datum = decoder.decode(key, header)
        except Misfit as misfit:
            self.first_failure = self.first_failure or str(misfit)
            return False
        return datum is not None and self.equals(datum.json)


def _is_equal(first: Any, second: Any) -> bool:
    """Python takes true for 1, and JSON does not."""
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)
