"""JSON, JSON Lines and CSV. Rows are streamed, so a long answer is never held twice."""

import re
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from itertools import starmap
from typing import Any, NamedTuple

from logparse.broker.model import Inspection, Partition
from logparse.findings.model import Finding, one_by_one

Row = dict[str, Any]
SCHEMA = 1
_FORMULA = re.compile(r"(?!-[0-9]+$)(['\t\r\n]|[\s\ufeff\u200b]*[-=+@])")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
BLANK = object()
"""In a `Form`, the place of a whole number that each row has for itself."""


@cache
def _encoder() -> Callable[[object], str]:
    import json  # slow to import, and a table needs none

    return json.JSONEncoder(check_circular=False).encode


def _encode(value: object) -> str:
    return _encoder()(value)


class Encoded(str):
    """A row that is JSON already."""

    __slots__ = ()


class Form:
    """The fields of many rows that differ only in some numbers. It is encoded once for them all."""

    def __init__(self, fields: Row) -> None:
        self.fields = fields

    @cached_property
    def json(self) -> str:
        return f"{{{', '.join(starmap(_json_in_form, self.fields.items()))}}}"

    @cached_property
    def csv(self) -> str:
        return ",".join(map(_csv_in_form, self.fields.values()))


@lru_cache(maxsize=1024, typed=True)
def _json_in_form(name: str, value: object) -> str:
    return f"{_encode(name)}: {'%d' if value is BLANK else _encode(value).replace('%', '%%')}"


@lru_cache(maxsize=1024, typed=True)
def _csv_in_form(value: object) -> str:
    return "%d" if value is BLANK else csv_cell(value).replace("%", "%%")


class Filled(NamedTuple):
    """A row: a form, and a number for each of its blanks."""

    form: Form
    numbers: tuple[int, ...]

    def as_row(self) -> Row:
        numbers = iter(self.numbers)
        return {name: next(numbers) if each is BLANK else each for name, each in self.form.fields.items()}


def _encode_row(row: Row | Filled | Encoded) -> str:
    if isinstance(row, Filled):
        return row.form.json % row.numbers
    return row if isinstance(row, Encoded) else _encode(row)


def about(partition: Partition) -> Row:
    """What every row about a partition starts with."""
    return {
        "topic": partition.topic,
        "partition": partition.partition if partition.partition >= 0 else None,
        "broker_id": partition.broker_id,
        "log_dir": partition.log_dir,
    }


def json_bytes(data: bytes | None) -> str | dict[str, str] | None:
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        return {"base64": to_base64(data or b"")}


def to_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def finding_row(finding: Finding) -> Row:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        "file": finding.file,
        "position": finding.position,
        "broker_id": finding.broker_id,
        "advice": finding.advice,
        "remedy": _remedy_row(finding),
    }


def _remedy_row(finding: Finding) -> Row | None:
    if not finding.remedy:
        return None
    from logparse.output.advice import advice_row  # most runs give no advice, and need not import it

    return advice_row(finding.remedy)


def document(inspection: Inspection, body: Row, findings: Iterable[Finding] = ()) -> Row:
    brokers = [
        {
            "broker_id": broker.id,
            "cluster_id": broker.cluster_id,
            "log_dirs": [log_dir.path for log_dir in broker.log_dirs],
            "kafka_version": str(broker.release),
            "kafka_version_source": broker.release.source,
            "running": broker.is_running,
            "state": broker.liveness.state,
        }
        for broker in inspection.brokers
    ]
    return {
        "schema": SCHEMA,
        "now_ms": inspection.now_ms,
        "now_source": inspection.clock.source,
        "brokers": brokers,
        **body,
        "findings": _finding_rows(inspection, findings),
    }


def _finding_rows(inspection: Inspection, findings: Iterable[Finding]) -> Iterator[Row]:
    """This is lazy, because writing the earlier rows can add findings."""
    yield from map(finding_row, one_by_one(inspection.attribute([*inspection.findings, *findings])))


def iter_json(fields: Mapping[str, Any]) -> Iterator[str]:
    """One object, with a line for each field and for each row of a list."""
    for number, (name, value) in enumerate(fields.items()):
        yield f"{',' if number else '{'}\n  {_encode(name)}: "
        if not isinstance(value, list | Iterator):
            yield _encode(value)
            continue
        opening = "["
        for row in value:
            yield f"{opening}\n    {_encode_row(row)}"
            opening = ","
        yield "[]" if opening == "[" else "\n  ]"
    yield "\n}\n"


def iter_jsonl(rows: Iterable[Row | Filled]) -> Iterator[str]:
    return (_encode_row(row) + "\n" for row in rows)


def could_be_formula(text: str) -> bool:
    """A spreadsheet may trim a cell first. An apostrophe counts too, or it would pass for a guard."""
    return _FORMULA.match(text) is not None


def csv_cell(value: object) -> str:
    """Null is an empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, float):
        return _encode(value)
    text = value if isinstance(value, str) else _encode(value)
    if could_be_formula(text):
        text = f"'{text}"
    return csv_quoted(text) if not text or _NEEDS_QUOTES.search(text) else text


def csv_quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def iter_csv(rows: Iterable[Row | Filled]) -> Iterator[str]:
    """The first row names the columns. Anything nested is a cell of JSON."""
    for number, row in enumerate(rows):
        if not number:
            yield ",".join(row.form.fields if isinstance(row, Filled) else row) + "\n"
        if isinstance(row, Filled):
            yield row.form.csv % row.numbers + "\n"
        else:
            yield ",".join(map(csv_cell, row.values())) + "\n"
