"""Writes one file of JSON Lines, in memory. A field has one JSON type throughout, or is null."""

import io
import json
from datetime import datetime, time
from typing import TYPE_CHECKING, Any

from logparse.features.export.model import Remarks
from logparse.loops.lines import EachHeader, Number, OwnText, Part, Spelled, Template, line
from logparse.loops.tables import Column, Headers, Records
from logparse.loops.text import as_ascii
from logparse.output.lines import JSON_BASE64, JSON_NAME, JSON_TEXT, OwnTexts, write_lines
from logparse.schemas.values import jsonable, with_underlying
from logparse.segment.blocks import Block

if TYPE_CHECKING:
    from logparse.features.export.arrow import TopicColumns


def _as_text(value: Any) -> Any:
    """Every time has its fraction, because pandas parses a column by the form of its first value."""
    return value.isoformat(timespec="microseconds") if isinstance(value, datetime | time) else jsonable(value)


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_as_text).encode


def _fields(name: str, starts: Column) -> tuple[str | Part, ...]:
    """The bytes as text, if they are UTF-8, and in Base64."""
    return f',"{name}":', Spelled(starts, JSON_TEXT), f',"{name}_base64":', Spelled(starts, JSON_BASE64)


def _template(partition: int) -> Template:
    header = line(
        '{"key":', Spelled(Headers.key_starts, JSON_NAME), *_fields("value", Headers.value_starts), "}"
    )
    record = line(
        *(f'{{"partition":{partition if partition >= 0 else "null"},"offset":', Number(Records.offsets)),
        *(',"timestamp_ms":', Number(Records.timestamps, "null")),
        *_fields("key", Records.key_starts),
        *_fields("value", Records.value_starts),
        *(',"headers":', EachHeader(header, "[", ",", "]"), OwnText("decoded"), "}\n"),
    )
    return Template(line(), record)


def _decoded(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:  # JSON has no NaN or infinity, and as text they would give the field a second type
        return _encode(json.loads(json.dumps(value, default=_as_text), parse_constant=lambda _: None))


class JsonLinesFile:
    def __init__(self, layout: "TopicColumns | None", partition: int) -> None:
        """Without a layout nothing is decoded, and no extra is needed."""
        self._layout, self._partition, self._template = layout, partition, _template(partition)
        self._text = io.BytesIO()

    @property
    def size_bytes(self) -> int:
        return self._text.tell()

    def add(self, block: Block) -> Remarks:
        own_texts, remarks = self._decoded_fields(block)
        for lines in write_lines(block, lambda _: self._template, own_texts):
            self._text.write(as_ascii(str(lines, "utf-8")).encode())  # some readers end a line at U+2028
        return remarks

    def _decoded_fields(self, block: Block) -> tuple[OwnTexts, Remarks]:
        if not self._layout or not self._layout.decoded_names:
            return {}, Remarks()
        from logparse.schemas.column_types import python_values  # it needs the extra

        batch, remarks, unfit_rows = self._layout.convert(block, self._partition)
        endings = [""] * len(block)
        for name in self._layout.decoded_names:
            values = python_values(batch[name])
            for row, decoded in unfit_rows[name].items():
                values[row] = with_underlying(values[row], decoded)
            endings = [f'{ending},"{name}":{_decoded(v)}' for ending, v in zip(endings, values, strict=True)]
        return {row: {"decoded": ending} for row, ending in enumerate(endings)}, remarks

    def finish(self) -> bytes:
        return self._text.getvalue()
