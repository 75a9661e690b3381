"""The options with which `dump`, `export` and `explain` choose records."""

import os
from collections.abc import Callable
from typing import Any

import click

from logparse.broker.model import Inspection
from logparse.cli.options import OFFSET
from logparse.errors import InputError
from logparse.features.dump.query import Query
from logparse.segment.record_filter import RecordFilter
from logparse.segment.walk import NO_END
from logparse.units import parse_instant

_OPTIONS = (
    click.option("--offset", type=OFFSET, metavar="N", help="Take only this offset."),
    click.option("--from-offset", type=OFFSET, metavar="N", default=0, help="Begin at this offset."),
    click.option("--to-offset", type=OFFSET, metavar="N", help="End at this offset, and include it."),
    click.option("--since", metavar="TIME", help="Take only records with this timestamp or a later one."),
    click.option("--until", metavar="TIME", help="Take only records with this timestamp or an earlier one."),
    click.option("--key", help="Take only records with exactly this key, as it is stored or as it decodes."),
    click.option("--key-hex", metavar="HEX", help="Like --key, but give the key in hexadecimal."),
    click.option("--grep", metavar="TEXT", help="Take only records with this text in their value."),
    click.option(
        "--header",
        "headers",
        metavar="NAME[=VALUE]",
        multiple=True,
        help="Take only records with this header. If you repeat this option, they must have each.",
    ),
    click.option("--broker", "broker_id", type=int, metavar="ID", help="Read only this broker's replicas."),
)

schemas_option = click.option(
    "--schemas",
    metavar="DIR|URL",
    help="Decode with this folder of schema files, or this registry. Default: the topic _schemas under PATH.",
)


def record_filters(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def query_of(inspection: Inspection, options: dict[str, Any], now_ms: int | None = None) -> Query:
    """Relative times count from `now_ms`, or else from the inspection's own."""
    now_ms = now_ms or inspection.now_ms
    first, last = options["from_offset"], options["to_offset"]
    if options["offset"] is not None:
        first = last = options["offset"]
    wanted = search_of(options, now_ms)._replace(
        from_offset=first, to_offset=NO_END if last is None else last
    )
    query = Query(wanted, broker_id=options["broker_id"])
    if wanted.from_offset > wanted.to_offset:
        raise click.UsageError("the range ends before it begins")
    if query.broker_id not in (None, *(broker.id for broker in inspection.brokers)):
        raise InputError(f"no log dir of broker {query.broker_id} was read")
    return query


def search_of(options: dict[str, Any], now_ms: int) -> RecordFilter:
    """By time and by content."""
    wanted = RecordFilter(
        since_ms=parse_instant(options["since"], now_ms) if options["since"] else None,
        until_ms=parse_instant(options["until"], now_ms) if options["until"] else None,
        key=key_of(options["key"], options["key_hex"]),
        is_key_text=options["key"] is not None and options["key_hex"] is None,
        text=None if options["grep"] is None else os.fsencode(options["grep"]),
        headers=tuple(map(_header, options["headers"])),
    )
    if wanted.time_range[0] > wanted.time_range[1]:
        raise click.UsageError("the range ends before it begins")
    return wanted


def key_of(text: str | None, digits: str | None) -> bytes | None:
    if digits is None:
        return None if text is None else os.fsencode(text)
    try:
        return bytes.fromhex(digits)
    except ValueError:
        raise InputError(f"--key-hex {digits}: expected pairs of hexadecimal digits") from None


def _header(text: str) -> tuple[bytes, bytes | None]:
    name, equals, value = os.fsencode(text).partition(b"=")
    return name, value if equals else None
