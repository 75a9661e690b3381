"""How keys and values are spelled in lines of JSON and CSV, and the call that writes the lines of a block."""

import json
import re
from collections.abc import Callable, Iterator, Mapping

from logparse.loops import lines
from logparse.loops.lines import Template
from logparse.loops.spelling import Spelling
from logparse.output.rows import could_be_formula, csv_quoted, json_bytes, to_base64
from logparse.segment.blocks import Block

OwnTexts = Mapping[int, Mapping[str, str]]
"""By row and by name, the texts that replace the `OwnText` parts of a template."""

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_JSON_ESCAPES = tuple((byte, json.dumps(chr(byte))[1:-1].encode()) for byte in (*range(0x20), *b'"\\'))
_NOT_ASCII = tuple((byte, None) for byte in range(0x7F, 0x100))


def write_lines(
    block: Block,
    template_for: Callable[[int], Template],
    own_texts: OwnTexts,
    *,
    with_empty_batches: bool = False,
) -> Iterator[memoryview]:
    """`template_for` is given the attributes of a batch."""
    tables = block.batches, block.records, block.headers
    return lines.write(block.payload, tables, template_for, own_texts, with_empty_batches)


def _csv_cells(data: bytes) -> bytes:
    """Text is encoded if a spreadsheet would run it as a formula, or if a CSV reader would change it."""
    text = json_bytes(data)
    if isinstance(text, str) and not could_be_formula(text) and not _CONTROL_CHARACTER.search(text):
        return f"{csv_quoted(text)},utf-8".encode()
    encoded = to_base64(data)
    return (f"{data.hex()},hex" if encoded.startswith("+") else f"{encoded},base64").encode()


def _ascii_json(data: bytes) -> bytes:
    return json.dumps(data.decode(errors="replace")).encode()


JSON_BYTES = Spelling(b"null", (b'"', b'"'), _JSON_ESCAPES, (b'{"base64":"', b'"}'))
JSON_NAME = JSON_BYTES._replace(binary=None, rare=_ascii_json)
JSON_TEXT = JSON_BYTES._replace(binary=b"null")
JSON_BASE64 = Spelling(b"null", None, _JSON_ESCAPES, (b'"', b'"'))
JSON_IN_CSV = Spelling(
    null=b"null",
    text=(b'""', b'""'),
    escapes=(*((byte, escape.replace(b'"', b'""')) for byte, escape in _JSON_ESCAPES), *_NOT_ASCII),
    binary=(b'{""base64"": ""', b'""}'),
    rare=lambda data: json.dumps(data.decode()).replace('"', '""').encode(),
)
CSV_CELLS = Spelling(
    null=b",null",
    text=(b'"', b'",utf-8'),
    escapes=((ord('"'), b'""'), *((b, None) for b in range(0x80) if _CONTROL_CHARACTER.match(chr(b)))),
    binary=(b"", b",base64"),
    rare=_csv_cells,
    # These may begin a formula, white space beyond ASCII, or base64 that begins with a plus.
    rare_starts=bytes(b for b in range(0x80) if could_be_formula(f"{b:c}="))
    + b"\xc2\xe1\xe2\xe3\xef\xf8\xf9\xfa\xfb",
)
"""Two cells: the bytes, and their encoding."""
