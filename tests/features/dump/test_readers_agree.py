"""In tiny blocks on threads, the compiled loops print what the uncompiled ones do, whatever the input."""

import itertools
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logparse.features.dump import file_reader
from logparse.segment import walk
from tests.support import strategies
from tests.support.cli import run
from tests.support.encoder import T0, Record, batch, batch_of, marker, seal
from tests.support.logdir import LogDir
from tests.support.portable import portably

RECORD_FORMATS = ["--format=jsonl", "--format=csv", "--format=kafka --print-data-log", "--format=table --all"]
FORMATS = [
    *RECORD_FORMATS,
    "--format=kafka",
    "--format=kafka --deep-iteration",
    "--format=kafka --print-data-log --skip-record-metadata",
    "--format=table",
    "--format=table --batches",
    "--format=csv --batches",
]
OPTIONS = [
    "--key=",
    "--key=k",
    "--header=0",
    "--grep=",
    "--grep=a",
    f"--since={T0}",
    f"--until={T0}",
    "--from-offset=3",
    "--to-offset=203",
    "--committed",
    "--include-control",
    "--include-damaged",
    "--max-bytes=500",
    "--max-batch-bytes=9000",
    "--max-batch-records=3",
]


def assert_agreement(path, *options):
    """Blocks are tiny here, so that the edges of blocks fall everywhere. Returns the result."""
    arguments = "dump", path, "--now", T0, "--jobs", 3, *options
    with (
        mock.patch.multiple(walk, _FIRST_RUN_BYTES=70, RUN_BYTES=140),
        mock.patch.multiple(file_reader, PAYLOAD_BYTES=1200, _SEARCHED_BYTES=0),
    ):
        native = run(*arguments)
    assert native == portably(run, *arguments)
    return native


@st.composite
def entries(draw):
    """Some are damaged, under their CRC or not."""
    written = draw(strategies.segments(magics=draw(st.sampled_from([[2], [2], [2, 1, 0]])), min_size=2))
    found = [each.encoded for each in written]
    for victim in draw(st.sets(st.integers(0, len(found) - 1), max_size=2)):
        entry = found[victim]
        if written[victim].magic == 2 and draw(st.booleans()):
            found[victim] = seal(written[victim], entry[21:57] + draw(strategies.damaged(entry[57:])))
        else:
            found[victim] = draw(strategies.damaged(entry[:100])) + entry[100:]
    return found


@settings(max_examples=settings.default.max_examples // 2)
@given(entries(), st.sampled_from(FORMATS), st.lists(st.sampled_from(OPTIONS), max_size=2))
def test_any_log(found, format_options, options):
    with tempfile.TemporaryDirectory() as folder:
        logs = LogDir(Path(folder), kraft=False)
        segment = logs.partition("orders").segment(tail=b"".join(found))
        logs.write()
        assert_agreement(segment.file(), *format_options.split(), *options)


def awkward_texts():
    """Each byte, and each edge of UTF-8, at each kind of place among sixteen that are read together."""
    edges = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF]
    leads = [0xC1, 0xC2, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5]
    yield from (bytes([byte]) + b'"\\' * 9 for byte in range(256))
    yield from (b"a" * 17 + bytes([byte]) for byte in range(128))
    for lead, second, rest in itertools.product(leads, edges, [b"", b"A", b"\x80", b"\x80A", b"\xbf\xbf"]):
        yield b"a" * (14 if second % 2 else 0) + bytes([lead, second]) + rest
    yield from (b"", b"-", b"-5", b"-5\n", b"-\n", b"-5\n\n", b"-5a", "-\u0663".encode(), b"\xf8\x01")


@pytest.mark.parametrize("format_options", RECORD_FORMATS)
def test_awkward_bytes_in_every_field(logs, format_options):
    records = [
        Record(text, text, headers=((text.decode(errors="ignore"), text), ("null", None)))
        for text in awkward_texts()
    ]
    segment = logs.partition("orders").segment(batch_of(*records, codec="lz4"), batch())
    logs.write()
    assert assert_agreement(segment.file(), *format_options.split()).stdout.count("\n") > len(records)


def test_only_committed_lines_are_printed(logs):
    def sent(producer_id):
        return batch(2, producer_id=producer_id, producer_epoch=0, transactional=True, codec="zstd")

    ends = marker(1, commit=False), marker(2)
    logs.partition("orders").segment(sent(1), sent(2), batch(), sent(1), *ends, sent(3), batch(), batch())
    result = assert_agreement(logs.write(), "--topic=orders", "--committed", "--format=jsonl")
    assert [row["offset"] for row in result.rows] == [2, 3, 4]


@pytest.mark.parametrize("format_options", RECORD_FORMATS)
def test_ordinary_records_never_become_python_objects(logs, format_options, monkeypatch):
    codecs = "none", "gzip", "snappy", "snappy-raw", "lz4", "zstd", "zstd-sized"
    logs.partition("orders").segment(*(batch(3, key=b"tasks", value=b"paid", codec=c) for c in codecs))
    monkeypatch.delattr("logparse.features.dump.entries.Chunk.entries_at")
    assert run("dump", logs.write(), "--topic=orders", *format_options.split()).stdout.count("paid") == 21


def test_lines_that_outgrow_a_block_all_come(logs):
    """The lines come half a MiB at a time, and a large batch waits for the caller's thread."""
    sizes = [*[900_000] * 10, 5_000_000, 10]
    logs.partition("orders").segment(*(batch(value=b"a" * size, codec="zstd") for size in sizes))
    rows = run("dump", logs.write(), "--topic=orders", "--format=jsonl").rows
    assert [(row["offset"], len(row["value"])) for row in rows] == list(enumerate(sizes))
