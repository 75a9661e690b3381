"""Sizes, durations and instants, from and to the way people write them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple

from logparse.errors import InputError

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
YEAR = 31_556_952_000
LAST_DATE_MS = 253_402_300_799_999  # the end of year 9999
_FIRST_DATE_MS = -62_135_596_800_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_DURATIONS = {"ms": 1, "s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_UNIT_PAIRS = [*pairwise([(DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")])]
_PREFIXES = "kmgtp"
_NUMBER = r"\d{1,20}(?:\.\d{1,9})?"


class Zone(NamedTuple):
    name: str
    rules: tzinfo | None
    """None for the zone of this machine."""


UTC_ZONE = Zone("UTC", UTC)
_zone = ContextVar("zone", default=UTC_ZONE)


def parse_zone(text: str) -> Zone:
    if text.upper() == "UTC":
        return UTC_ZONE
    if text.lower() == "local":
        return Zone("local time", None)
    from zoneinfo import TZPATH, ZoneInfo, ZoneInfoNotFoundError

    try:
        return Zone(text, ZoneInfo(text))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if not any(map(os.path.isdir, TZPATH)):
            problem = f"this machine has no time zone database, so it cannot look up {text!r}"
            raise InputError(f"{problem}; write UTC or local") from None
        raise InputError(
            f"{text!r} is not a time zone that this machine knows; write UTC, local,"
            " or an IANA name such as Europe/Berlin"
        ) from None


@contextmanager
def using_zone(zone: Zone) -> Iterator[None]:
    """Inside, instants are written in this zone, and read in it unless they name an offset."""
    token = _zone.set(zone)
    try:
        yield
    finally:
        _zone.reset(token)


def zone_name() -> str:
    """For the title of times that are written without their zone."""
    return _zone.get().name


def _scale(number: str, factor: int) -> int:
    whole, _, fraction = number.partition(".")
    return int(whole + fraction) * factor // int(10 ** len(fraction))


def parse_duration(text: str) -> int:
    """Returns milliseconds for `90000`, `-1`, `7d` or `1h30m`."""
    cleaned = text.strip().lower().replace(" ", "")
    if re.fullmatch(r"[-+]?\d{1,20}", cleaned):
        return int(cleaned)
    part = rf"({_NUMBER})(ms|min|[smhdw])"
    if not re.fullmatch(f"(?:{part})+", cleaned):
        raise InputError(f"{text!r} is not a duration; write milliseconds, or a unit as in 90s, 6h or 7d")
    return sum(_scale(number, _DURATIONS[unit]) for number, unit in re.findall(part, cleaned))


def parse_size(text: str) -> int:
    """Returns bytes for `1048576`, `-1`, `100GiB` or `5GB`. A bare `G` is binary, as in `df -h`."""
    cleaned = text.strip().lower().replace(" ", "")
    if re.fullmatch(r"[-+]?\d{1,20}b?", cleaned):
        return int(cleaned.removesuffix("b"))
    match = re.fullmatch(rf"({_NUMBER})([{_PREFIXES}])(ib?|b|)", cleaned)
    if not match:
        raise InputError(f"{text!r} is not a size; write bytes, or a unit as in 512MiB or 100GiB")
    number, prefix, suffix = match.groups()
    return _scale(number, (1000 if suffix == "b" else 1024) ** (_PREFIXES.index(prefix) + 1))


def parse_instant(text: str, reference_ms: int) -> int:
    """Parses epoch milliseconds, ISO 8601 (in the zone in use unless it names one), `+2h` or `-1d`."""
    text = text.strip()
    if re.fullmatch(r"\d{10}", text):
        raise InputError(f"{text} looks like seconds; give milliseconds, {text}000")
    if re.fullmatch(r"\d{1,19}", text):
        return int(text)
    try:
        if text[:1] in ("+", "-"):
            return reference_ms + parse_duration(text[1:]) * (1 if text[0] == "+" else -1)
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        if text.endswith(" UTC"):
            moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        readings = {_placed(moment.replace(fold=fold)) - _EPOCH for fold in (0, 1)}
    except (InputError, ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a time; write epoch milliseconds, 2026-03-01T12:00Z, +2h or -1d"
        ) from None
    if len(readings) > 1:
        raise InputError(
            f"{text!r} occurs twice or never in {zone_name()}, because the clocks change then;"
            " add an offset such as +01:00"
        )
    return readings.pop() // timedelta(milliseconds=1)


def instant_in_zone(moment: datetime) -> int:
    """A time without an offset, read in the zone in use. Of a time that occurs twice, the first."""
    return (_placed(moment) - _EPOCH) // timedelta(milliseconds=1)


def _placed(moment: datetime) -> datetime:
    if moment.tzinfo:
        return moment
    rules = _zone.get().rules
    return moment.replace(tzinfo=rules) if rules else moment.astimezone()


def format_size(size: int) -> str:
    if abs(size) < 1024:
        return f"{size} B"
    value = float(size)
    for unit in ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB"):  # noqa: B007
        value /= 1024
        if abs(value) < 1023.5:
            break
    return f"{value:.1f} {unit}" if abs(value) < 99.95 else f"{value:.0f} {unit}"


def format_duration(duration_ms: int) -> str:
    """The two leading units: `6d23h`, `1m5s`, `250ms`."""
    duration_ms = abs(duration_ms)
    if duration_ms >= 2 * YEAR:
        decimals = 1 if duration_ms < 10 * YEAR else 0
        return f"{duration_ms / YEAR:,.{decimals}f}y"
    for (large, large_name), (small, small_name) in _UNIT_PAIRS:
        if duration_ms >= large:
            whole, rest = divmod(duration_ms, large)
            return f"{whole}{large_name}" + (f"{rest // small}{small_name}" if rest >= small else "")
    return f"{duration_ms // SECOND}s" if duration_ms >= SECOND or not duration_ms else f"{duration_ms}ms"


def format_instant(instant_ms: int, *, zone: bool = True) -> str:
    """Outside UTC the zone is written as an offset, because an abbreviation can mean several zones."""
    rules = _zone.get().rules
    margin_ms = 0 if rules is UTC else 2 * DAY  # an offset must not take the date out of range
    if not _FIRST_DATE_MS + margin_ms <= instant_ms <= LAST_DATE_MS - margin_ms:
        return f"year {1970 + instant_ms // YEAR:,}"
    text = (_EPOCH + timedelta(milliseconds=instant_ms)).astimezone(rules).isoformat(" ", "seconds")
    if not zone:
        return text[: len("2026-03-01 12:00:00")]
    return text.replace("+00:00", " UTC")


def counted(number: int, noun: str, plural: str = "") -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def exact_size(size_bytes: int) -> str:
    """As an option takes it: `100GiB`, or bare bytes if no unit divides it."""
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size_bytes % (1 << power) == 0:
            return f"{size_bytes >> power}{unit}"
    return str(size_bytes)


def listing(items: Sequence[str], most: int | None = None) -> str:
    """`a, b and c`. With a `most` of 3, a longer list becomes `a, b, c and 4 more`."""
    shown = list(items)
    if most is not None and len(items) > most + 1:
        shown[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def broker_list(ids: Iterable[int | None]) -> str:
    """`broker 1`, or `brokers 1 and 2`. It is empty if no id is known."""
    known = [str(number) for number in sorted({number for number in ids if number is not None})]
    return f"{'broker' if len(known) == 1 else 'brokers'} {listing(known)}" if known else ""
