"""The time of a line. Kafka writes its local time, and names no zone."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from logparse.units import HOUR, MINUTE, SECOND

STAMP = re.compile(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[,.]\d{1,9})?)(Z|[+-]\d\d:?\d\d)?")
_EPOCH, _MILLISECOND = datetime(1970, 1, 1), timedelta(milliseconds=1)
_ZONE_STEP_MS = 15 * MINUTE
_WIDEST_ZONE_MS = 14 * HOUR
_SAME_MOMENT_MS = 3 * SECOND


class Witness(NamedTuple):
    """Around `local_ms`, the log's times were so much ahead of UTC."""

    local_ms: int
    ahead_ms: int


class Stamp(NamedTuple):
    local_ms: int
    """The time as written, read as if it were UTC."""
    witness: Witness | None


def witness_of(local_ms: int, true_ms: int) -> Witness | None:
    """None unless the two can be one instant, in some zone."""
    ahead_ms = round((local_ms - true_ms) / _ZONE_STEP_MS) * _ZONE_STEP_MS
    is_same = abs(local_ms - true_ms - ahead_ms) <= _SAME_MOMENT_MS and abs(ahead_ms) <= _WIDEST_ZONE_MS
    return Witness(local_ms, ahead_ms) if is_same else None


def read_stamp(text: str, line: str) -> Stamp | None:
    """`text` is the message in `line`. A collector may have put a time with a zone before or around it."""
    stamps = STAMP.findall(text[:200])[:2] or STAMP.findall(line)[:1]
    if not stamps:
        return None
    if not stamps[0][1]:
        del stamps[1:]
    zoned = next((stamp for stamp in (*reversed(stamps), *STAMP.findall(line)[:3]) if stamp[1]), None)
    try:
        local_ms = _as_utc_ms(datetime.fromisoformat(stamps[-1][0]))
        if not zoned:
            return Stamp(local_ms, None)
        moment = datetime.fromisoformat("".join(zoned))
    except ValueError:
        return None
    true_ms = _as_utc_ms(moment) - (moment.utcoffset() or timedelta()) // _MILLISECOND
    return Stamp(local_ms, witness_of(local_ms, true_ms))


def _as_utc_ms(moment: datetime) -> int:
    return (moment.replace(tzinfo=None) - _EPOCH) // _MILLISECOND


def as_written(local_ms: int) -> datetime:
    return _EPOCH + local_ms * _MILLISECOND


class Zone:
    """Each time is placed by the nearest witness, because a long log may span a change of the clocks."""

    def __init__(self, witnesses: Iterable[Witness]) -> None:
        self._witnesses = sorted(witnesses)

    def true_ms(self, local_ms: int) -> int:
        index = bisect_left(self._witnesses, (local_ms,))
        neighbours = self._witnesses[max(0, index - 1) : index + 1]
        return local_ms - min(neighbours, key=lambda witness: abs(witness.local_ms - local_ms)).ahead_ms
