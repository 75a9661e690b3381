"""What `dump` gives, and what it finds."""

import base64
import csv
import io
import json
import subprocess
import sys
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import strategies
from tests.support.cli import ask, run
from tests.support.encoder import T0, Record, batch, batch_of, encode_log, marker
from tests.support.logdir import LogDir

PAYLOADS = [
    None,
    b"",
    b"plain",
    "한글 🙂".encode(),
    b'"\\\n\r\t\x00\x1f\x7f',
    b"\xff\xfe",
    b"\xed\xa0\x80",
    b"\xc0\x80",
]
PAYLOADS += [b"=cmd()", b"-5", b"\xfb\xff", b"a,b", b"12345678\xf4\x90\x80\x80", b"1234567\xe2\x82"]


def raw(field):
    if isinstance(field, dict):
        return base64.b64decode(field["base64"])
    return None if field is None else field.encode()


def offsets(logs, *args, topic="t"):
    result = run("dump", logs.write(), "--topic", topic, "--format", "jsonl", *args)
    assert result.exit_code == 0, result.stderr
    return [row["offset"] for row in result.rows]


def transactional(producer_id, count=1):
    return batch(count, producer_id=producer_id, producer_epoch=0, transactional=True)


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_json_lines_keep_every_byte(logs, codec):
    records = [Record(data, data, T0, (("h", data),)) for data in PAYLOADS]
    logs.partition("t").segment(batch_of(*records, codec=codec))
    rows = run("dump", logs.write(), "--topic", "t", "--format", "jsonl").rows
    assert [(raw(r["key"]), raw(r["value"]), raw(r["headers"][0]["value"])) for r in rows] == [
        (d, d, d) for d in PAYLOADS
    ]
    assert rows[3] == {
        "topic": "t",
        "partition": 0,
        "broker_id": 1,
        "log_dir": str(logs.path),
        "file": "t-0/00000000000000000000.log",
        "position": 0,
        "offset": 3,
        "timestamp_ms": T0,
        "key": "한글 🙂",
        "value": "한글 🙂",
        "headers": [{"key": "h", "value": "한글 🙂"}],
    }
    assert rows[5]["value"] == {"base64": "//4="}


def test_csv_keeps_every_byte_and_starts_no_formula(logs):
    logs.partition("t").segment(batch_of(*(Record(None, data) for data in PAYLOADS)))
    text = run("dump", logs.write(), "--topic", "t", "--format", "csv").stdout_bytes.decode()
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    decode = {"null": lambda _: None, "utf-8": str.encode, "base64": base64.b64decode, "hex": bytes.fromhex}
    assert [decode[row["value_encoding"]](row["value"]) for row in rows] == PAYLOADS
    assert [row["value"] for row in rows if row["value"].startswith(("=", "+", "-", "@"))] == ["-5"]


def test_csv_encodes_a_formula_after_white_space(logs):
    values = [" =1+1", "\xa0 @A1", "\u3000-1", "\ufeff+1", " a=b", " "]
    logs.partition("t").segment(batch_of(*(Record(None, value.encode()) for value in values)))
    text = run("dump", logs.write(), "--topic", "t", "--format", "csv").stdout
    encodings = [row["value_encoding"] for row in csv.DictReader(io.StringIO(text, newline=""))]
    assert encodings == ["base64"] * 4 + ["utf-8"] * 2


def test_the_table_escapes_control_characters(logs):
    logs.partition("t").segment(batch(key=b"", value=b"\x1b[2J\xff\n", headers=[("h", None)]))
    assert run("dump", logs.write(), "--topic", "t").stdout.splitlines()[1:] == [
        '         0  2023-11-14 22:13:20.000Z  "" = "\\x1b[2J\\xff\\n"',
        '            header "h" = null',
    ]


@pytest.mark.parametrize("piped", [False, True])
def test_the_table_shows_only_utf8_as_text(logs, piped):
    values = (
        "é\\\u202e".encode(),
        "é\\".encode() + b"\xff\t\x7f",
        b'a\\"\x00',
        "żя".encode(),
        "\x9b\u061c".encode(),
    )
    logs.partition("t").segment(*(batch(value=value) for value in values))
    result = run("dump", logs.write(), "--topic", "t", "--skip-record-metadata", piped=piped)
    assert result.stdout.splitlines() == [
        r'null = "é\\\u202e"',
        r'null = "\xc3\xa9\\\xff\t\x7f"',
        r'null = "a\\"\x00"',
        'null = "żя"',
        r'null = "\x9b\u061c"',
    ]


def test_the_table_has_each_time_in_the_zone_that_was_asked_for(logs):
    """Berlin's clocks went back at 01:00 UTC on 29 October 2023. There is enough for other threads."""
    change = 1_698_541_200_000
    shown = {
        change - 1: "2023-10-29 02:59:59.999+02:00",
        change: "2023-10-29 02:00:00.000+01:00",
        change + 59_007: "2023-10-29 02:00:59.007+01:00",
        change + 60_000: "2023-10-29 02:01:00.000+01:00",
        -1: "no timestamp            ",
        0: "1970-01-01 01:00:00.000+01:00",
        change - 55_950: "2023-10-29 02:59:04.050+02:00",
    }
    logs.partition("t").segment(*[batch_of(*(Record(None, b"x" * 2000, time) for time in shown))] * 150)
    lines = run("dump", logs.write(), "--topic", "t", "--tz", "Europe/Berlin").stdout.splitlines()[1:]
    expected = [f"{offset:>10}  {time}" for offset, time in enumerate([*shown.values()] * 150)]
    assert [line.partition("  null = ")[0] for line in lines] == expected


def test_by_default_only_what_a_consumer_would_get(logs):
    partition = logs.partition("t", log_start=5)
    partition.segment(batch(3), state="deleted")
    live = partition.segment(batch(3), transactional(7), marker(7))
    logs.partition("t", state="delete").segment(batch(1), base_offset=90)
    assert offsets(logs) == [5, 6]
    assert offsets(logs, "--include-control") == [5, 6, 7]
    assert offsets(logs, "--include-deleted") == [0, 1, 2, 3, 4, 5, 6, 90]
    assert (
        "the broker removes .deleted files when it starts"
        in run("dump", logs.path, "--include-deleted").stderr
    )
    assert [row["offset"] for row in run("dump", live.file(), "--format", "jsonl").rows] == [3, 4, 5, 6]


def test_a_renamed_log_is_known_by_its_content(logs, tmp_path):
    segment = logs.partition("t").segment(batch(2), base_offset=40)
    logs.write()
    segment.file().rename(tmp_path / "evidence.bin")
    assert [row["offset"] for row in run("dump", tmp_path / "evidence.bin", "--format", "jsonl").rows] == [
        40,
        41,
    ]


def test_ranges_keys_and_text(logs):
    partition = logs.partition("t")
    stamps = [T0 + n for n in range(60)]
    stamps[50] = T0 + 5  # timestamps may go backwards
    for start in (0, 30):
        records = [Record(b"k%d" % (n % 20), b"value %d." % n, stamps[n]) for n in range(start, start + 30)]
        partition.segment(*(batch_of(*records[n : n + 3]) for n in range(0, 30, 3)), index_interval=100)
    assert offsets(logs, "--offset", 44) == [44]
    assert offsets(logs, "--from-offset", 28, "--to-offset", 31) == [28, 29, 30, 31]
    assert offsets(logs, "--since", T0 + 4, "--until", T0 + 6) == [4, 5, 6, 50]
    assert offsets(logs, "--since", T0 + 58) == [58, 59]
    assert offsets(logs, "--key", "k1") == [1, 21, 41]
    assert offsets(logs, "--grep", "e 3.") == [3]
    assert offsets(logs, "--key", "k1", "--limit", 2) == [1, 21]


def test_a_wrong_index_is_only_a_hint(logs):
    segment = logs.partition("t").segment(*[batch(1)] * 10, index_interval=0)
    logs.write()
    segment.file(".index").write_bytes(bytes.fromhex("00000002") + (8 * batch(1).size).to_bytes(4))
    assert [
        row["offset"] for row in run("dump", segment.file(), "--offset", 4, "--format", "jsonl").rows
    ] == [4]


def test_committed_skips_aborted_and_stops_at_an_open_transaction(logs):
    partition = logs.partition("t")
    partition.segment(transactional(1), transactional(2), batch(), marker(1, commit=False))
    partition.segment(marker(2), transactional(1), marker(1), transactional(3), batch())
    assert offsets(logs) == [0, 1, 2, 5, 7, 8]
    assert offsets(logs, "--committed") == [1, 2, 5]
    assert offsets(logs, "--committed", "--from-offset", 8) == []


def test_batch_headers(logs):
    written = batch(3, producer_id=9, producer_epoch=2, base_sequence=2**31 - 2, codec="lz4")
    logs.partition("t").segment(batch(), written)
    row = ask("dump", logs.write(), "--topic", "t", "--batches")["batches"][1]
    expected = {"base_offset": 1, "last_offset": 3, "count": 3, "last_sequence": 0, "producer_id": 9}
    expected |= {"producer_epoch": 2, "codec": "lz4", "position": batch().size, "size_bytes": written.size}
    assert {name: row[name] for name in expected} == expected


def test_batch_headers_in_a_table_and_as_csv(logs):
    logs.partition("t").segment(batch(2, magic=0, codec="gzip"), written := batch(3), base_offset=10**10)
    crc = int.from_bytes(written.encoded[17:21])
    lines = run("dump", path := logs.write(), "--topic", "t", "--batches").stdout.splitlines()
    assert lines[1].rstrip() == "to 10000000001  no timestamp"
    assert lines[-6] == "10000000002-10000000004  2023-11-14 22:13:20.000Z"
    assert lines[-1] == f"    size_bytes={written.size} magic=2 codec=none crc={crc} crc_ok=true"
    old, new = csv.DictReader(io.StringIO(run("dump", path, "--topic=t", "--batches", "--format=csv").stdout))
    names = "topic", "base_offset", "count", "max_timestamp_ms", "codec", "crc_ok", "damage"
    assert [old[name] for name in names] == ["t", "", "", "", "gzip", "true", ""]
    assert [new[name] for name in names] == ["t", "10000000002", "3", str(T0), "none", "true", ""]


def test_head_ends_it_quietly(logs):
    logs.partition("t").segment(*[batch(200)] * 50)
    command = [sys.executable, "-m", "logparse", "dump", logs.write(), "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["offset"] == 0
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@given(plan=strategies.partitions(), limited=st.booleans())
def test_every_format_and_codec_comes_out_as_written(tmp_path_factory, plan, limited):
    logs = LogDir(tmp_path_factory.mktemp("logs"), kraft=False)
    partition = plan.add_to(logs)
    written = [
        (record.offset, record.key, record.value)
        for segment in partition.live_segments
        for each in segment.batches
        if not each.control
        for record in each.delivered
    ]
    # A limit leaves the native JSON writer out, so both ways are held to the same records.
    rows = run("dump", logs.write(), "--format", "jsonl", *["--limit", 10**6] * limited).rows
    assert [(row["offset"], raw(row["key"]), raw(row["value"])) for row in rows] == written


def test_a_stuck_high_watermark_ends_the_default_dump_and_says_so(logs):
    logs.partition("t", high_watermark=2).segment(batch(2), batch(2), mtime=T0 - 60_000)
    assert offsets(logs) == [0, 1]
    assert "left out offsets 2 to 3" in run("dump", logs.path).stderr
    assert offsets(logs, "--include-deleted") == [0, 1, 2, 3]


def test_an_archive_of_one_renamed_log_is_that_log(tmp_path):
    (tmp_path / "evidence.bin").write_bytes(encode_log([batch(2, offset=40)]))
    with tarfile.open(tmp_path / "one.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "evidence.bin", "found/evidence.bin")
    assert [row["offset"] for row in run("dump", tmp_path / "one.tar.gz", "--format", "jsonl").rows] == [
        40,
        41,
    ]
