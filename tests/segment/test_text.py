"""The loops, compiled or not, write numbers, escapes and base64 as the standard library does."""

import base64
import itertools
import json

from hypothesis import given
from hypothesis import strategies as st

from logparse.loops.lines import Number, Spelled, Template, line
from logparse.loops.tables import Records
from logparse.loops.text import as_ascii
from logparse.output.lines import JSON_BYTES, write_lines
from logparse.segment.batch import Record, parse_header
from logparse.segment.blocks import Block
from logparse.segment.runs import Run
from tests.support.encoder import batch
from tests.support.portable import both_ways


def lines_of(pairs):
    """A line for each number and value."""
    records = [Record(0, number, None, value, (), 0, None) for number, value in pairs]
    block = Block.of(Run.of(parse_header(batch().encoded, 0)), [0] * len(records), records)
    parts = Number(Records.timestamps), " ", Spelled(Records.value_starts, JSON_BYTES), "\n"
    template = Template(line(), line(*parts))
    return b"".join(write_lines(block, lambda _: template, {})).split(b"\n")[:-1]


def assert_as_the_library_writes(pairs):
    def spelled(value):
        try:
            plain = value if value is None else value.decode()
        except UnicodeDecodeError:
            plain = {"base64": base64.b64encode(value).decode()}
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))

    assert both_ways(lines_of, pairs) == [f"{number} {spelled(value)}".encode() for number, value in pairs]


@given(
    st.lists(
        st.tuples(st.integers(-(2**63), 2**63 - 1), st.none() | st.binary() | st.text().map(str.encode)),
        min_size=1,
    )
)
def test_any_number_and_any_value(pairs):
    assert_as_the_library_writes(pairs)


def test_every_number_of_digits():
    edges = [sign * (10**power - less) for power in range(19) for less in (0, 1) for sign in (1, -1)]
    assert_as_the_library_writes([(number, b"") for number in (*edges, 2**63 - 1, -(2**63))])


def test_every_byte_and_every_edge_of_utf8():
    seconds = [0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0]
    tails = [b"", b"\x80", b"\xc0", b"\xbf\xbf", b"\x80\x7f", b"\x80\x80\x80"]
    values = [b"a" * before + bytes([byte]) + b"a" * 9 for byte in range(256) for before in (0, 7, 15, 40)]
    values += [bytes([byte]) for byte in range(256)]
    values += [bytes([a, b]) + tail for a, b, tail in itertools.product(range(0xBF, 0x100), seconds, tails)]
    assert_as_the_library_writes([(0, value) for value in values])


def test_escapes_that_outgrow_the_buffer():
    assert_as_the_library_writes([(0, b"\1" * 900_000), (0, b"\xff" * 900_001), (0, b'"')])


def in_ascii(text):
    return as_ascii(json.dumps(text, ensure_ascii=False))


@given(st.text(st.characters(exclude_characters="\x7f")))
def test_json_in_ascii(text):
    assert both_ways(in_ascii, text) == json.dumps(text)
