"""Writes one file of JSON Lines, in memory. A field has one JSON type throughout, or is null."""

import json
from binascii import b2a_base64
from datetime import datetime, time
from json.encoder import encode_basestring_ascii
from typing import TYPE_CHECKING, Any

from logparse.features.export.model import Remarks
from logparse.features.export.reading import Block, Headers, headers_of, items_of
from logparse.schemas.values import jsonable
from logparse.segment.batch import NO_TIMESTAMP

if TYPE_CHECKING:
    from logparse.features.export.arrow import TopicColumns


def _as_text(value: Any) -> Any:
    """Every time has its fraction, because pandas parses a column by the form of its first value."""
    return value.isoformat(timespec="microseconds") if isinstance(value, datetime | time) else jsonable(value)


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_as_text).encode


def _fields(name: str, data: bytes | None) -> str:
    """The bytes as text, if they are UTF-8, and in Base64."""
    if data is None:
        return f'"{name}":null,"{name}_base64":null'
    try:
        text = encode_basestring_ascii(data.decode())
    except UnicodeDecodeError:
        text = "null"
    return f'"{name}":{text},"{name}_base64":"{b2a_base64(data, newline=False).decode()}"'


def _headers(headers: Headers) -> str:
    return ",".join(
        f'{{"key":{encode_basestring_ascii(name.decode(errors="replace"))},{_fields("value", value)}}}'
        for name, value in headers
    )


def _decoded(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:  # JSON has no NaN or infinity, and as text they would give the field a second type
        return _encode(json.loads(json.dumps(value, default=_as_text), parse_constant=lambda _: None))


class JsonLinesFile:
    def __init__(self, layout: "TopicColumns | None", partition: int) -> None:
        """Without a layout nothing is decoded, and no extra is needed."""
        self._layout, self._partition = layout, partition
        self._pieces: list[bytes] = []
        self.size_bytes = 0

    def add(self, block: Block) -> Remarks:
        columns = block.columns
        offsets, times = columns.offsets.cast("q").tolist(), columns.timestamps_ms.cast("q").tolist()
        keys, values, headers = items_of(columns.keys), items_of(columns.values), headers_of(columns)
        partition = self._partition if self._partition >= 0 else "null"
        endings, remarks = self._decoded_fields(block)
        lines = "".join(
            f'{{"partition":{partition},"offset":{offsets[row]},'
            f'"timestamp_ms":{"null" if times[row] == NO_TIMESTAMP else times[row]},'
            f"{_fields('key', keys[row])},{_fields('value', values[row])},"
            f'"headers":[{_headers(headers[row]) if headers[row] else ""}]{ending}}}\n'
            for row, ending in zip(block.rows or range(columns.count), endings, strict=True)
        )
        self._pieces.append(lines.encode())
        self.size_bytes += len(lines)
        return remarks

    def _decoded_fields(self, block: Block) -> tuple[list[str], Remarks]:
        endings = [""] * block.records
        if not self._layout or not self._layout.decoded_names:
            return endings, Remarks()
        from logparse.schemas.column_types import python_values  # it needs the extra

        batch, remarks = self._layout.convert(block, self._partition)
        for name in self._layout.decoded_names:
            values = python_values(batch[name])
            endings = [f'{ending},"{name}":{_decoded(v)}' for ending, v in zip(endings, values, strict=True)]
        return endings, remarks

    def finish(self) -> bytes:
        return b"".join(self._pieces)
