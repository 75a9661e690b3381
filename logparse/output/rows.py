"""JSON, JSON Lines and CSV. Rows are streamed, so a long answer is never held twice."""

import re
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from logparse.broker.model import Inspection, Partition
from logparse.findings.model import Finding, one_by_one

Row = dict[str, Any]
SCHEMA = 1
_FORMULA = re.compile(r"(?!-[0-9]+$)(['\t\r\n]|[\s\ufeff\u200b]*[-=+@])")


@cache
def _encoder() -> Callable[[object], str]:
    import json  # slow to import, and a table needs none

    return json.JSONEncoder(check_circular=False).encode


def _encode(value: object) -> str:
    return _encoder()(value)


class Encoded(str):
    """A row that is JSON already."""

    __slots__ = ()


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
            yield f"{opening}\n    {row if isinstance(row, Encoded) else _encode(row)}"
            opening = ","
        yield "[]" if opening == "[" else "\n  ]"
    yield "\n}\n"


def iter_jsonl(rows: Iterable[Row]) -> Iterator[str]:
    return (_encode(row) + "\n" for row in rows)


def could_be_formula(text: str) -> bool:
    """A spreadsheet may trim a cell first. An apostrophe counts too, or it would pass for a guard."""
    return _FORMULA.match(text) is not None


def csv_cell(value: object) -> str:
    """Null is an empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return _encode(value)
    text = value if isinstance(value, str) else _encode(value)
    if could_be_formula(text):
        text = f"'{text}"
    return csv_quoted(text) if not text or any(special in text for special in ',"\r\n') else text


def csv_quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def iter_csv(rows: Iterable[Row]) -> Iterator[str]:
    """The first row names the columns. Anything nested is a cell of JSON."""
    for number, row in enumerate(rows):
        if not number:
            yield ",".join(row) + "\n"
        yield ",".join(map(csv_cell, row.values())) + "\n"
