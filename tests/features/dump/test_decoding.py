"""`dump --decode`, and the search in decoded keys and in headers."""

import csv
import json
import sys

import pytest

import logparse
from tests.support.cli import run
from tests.support.encoder import Record, batch, batch_of, marker
from tests.support.registry import add_schemas_topic, avro, framed, record_schema, registered

KEY = record_schema("Key", id="long")
ORDER = record_schema(
    "Order",
    id={"type": "string", "logicalType": "uuid"},
    day={"type": "int", "logicalType": "date"},
    n="double",
)
ID = "123e4567-e89b-12d3-a456-426614174000"
VALUE = avro(2, ORDER, {"id": ID, "day": 1, "n": float("inf")})
DECODED = {"id": ID, "day": "1970-01-02", "n": "Infinity"}
NOT_TEXT = framed(2, b"\2\xff\2" + bytes(8))  # an id that is not UTF-8, day 1 and 0.0
RECORDS = (
    Record(avro(1, KEY, {"id": 7}), VALUE, headers=(("trace", b"a=b"), ("retry", None))),
    Record(avro(1, KEY, {"id": 1}), NOT_TEXT, headers=(("trace", b""),)),
    Record(b"7", None),
    Record(avro(3, "string", "\x1b7"), b"plain"),
)


def write_orders(logs):
    batches = [batch_of(*RECORDS[:2], codec="zstd"), *map(batch_of, RECORDS[2:]), marker(9)]
    logs.partition("orders").segment(*batches)
    return logs.write()


@pytest.fixture
def path(logs):
    schemas = (
        registered(1, "orders-key", KEY),
        registered(2, "orders-value", ORDER),
        registered(3, "s", "string"),
    )
    add_schemas_topic(logs, *schemas)
    return write_orders(logs) / "orders-0"


def offsets(path, *options):
    result = run("dump", path, "--format", "jsonl", *options)
    assert result.exit_code == 0
    return [row["offset"] for row in result.rows]


def words(text):
    return " ".join(text.split())


def test_json_has_the_decoded_parts_beside_the_raw_ones(path):
    result = run("dump", path, "--decode", "--format", "jsonl")
    raw = run("dump", path, "--format", "jsonl").rows
    misfit = "value: it does not fit schema 2: id: b'\\xff' is not UTF-8"
    assert result.rows == [
        raw[0]
        | {"key_schema_id": 1, "decoded_key": {"id": 7}, "value_schema_id": 2, "decoded_value": DECODED},
        raw[1] | {"key_schema_id": 1, "decoded_key": {"id": 1}, "decode_error": misfit},
        raw[2],
        raw[3] | {"key_schema_id": 3, "decoded_key": "\x1b7"},
    ]
    assert "could not decode 1 value that names a schema: at offset 1, it does not fit" in words(
        result.stderr
    )
    assert result.exit_code == 0


def test_the_table_and_csv_show_them_too(path):
    lines = run("dump", path, "--decode", "--skip-record-metadata").stdout.splitlines()
    assert lines[0] == '{"id":7} = {"id":"' + ID + '","day":"1970-01-02","n":"Infinity"}'
    assert lines[1].endswith("(not decoded: value: it does not fit schema 2: id: b'\\xff' is not UTF-8)")
    assert lines[3] == '"\\u001b7" = "plain"'
    first, _, third, _ = csv.DictReader(run("dump", path, "--decode", "--format", "csv").stdout.splitlines())
    assert (json.loads(first["decoded"]), third["decoded"]) == ({"key": {"id": 7}, "value": DECODED}, "")
    assert run("dump", path, "--decode", "--format", "kafka").exit_code == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--key", "7"], [0, 2]),
        (["--key", '{"id": 1}'], [1]),
        (["--key", "\x1b7"], [3]),
        (["--key", "true"], []),
        (["--key", "7", "--grep", ID], [0]),
        (["--key-hex", "37"], [2]),
        (["--grep", "1970-01-02"], []),
        (["--grep", '"day":"1970-01-02"', "--decode"], [0]),
        (["--grep", '"id":1', "--decode"], [1]),
        (["--grep", "plain", "--decode"], [3]),
        (["--header", "trace"], [0, 1]),
        (["--header", "trace="], [1]),
        (["--header", "trace=a=b"], [0]),
        (["--header", "retry="], []),
        (["--header", "trace", "--header", "retry", "--decode"], [0]),
        (["--header", "trace", "--key", "1"], [1]),
    ],
)
def test_searches(path, options, expected):
    assert offsets(path, *options) == expected


def test_the_library_finds_a_decoded_key_too(path):
    findings = []
    messages = logparse.iter_messages(logparse.inspect(path), findings, key="7")
    assert ([message.offset for message in messages], findings) == ([0, 2], [])


def test_a_key_search_without_the_schemas_warns(logs):
    result = run("dump", write_orders(logs), "--key", "8", "--format", "jsonl")
    assert words(result.stderr) == (
        "warning: orders-0: could not decode 3 keys that name a schema,"
        " so the search may have missed records:"
        " at offset 0, schema 1 is unknown, as no _schemas topic of this cluster was read"
    )


def test_without_the_extra_a_key_search_warns_and_decoding_is_refused(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    search, refusal = run("dump", path, "--key", "7"), run("dump", path, "--decode")
    assert (search.exit_code, refusal.exit_code, refusal.stdout) == (0, 2, "")
    assert "the search may have missed records" in words(search.stderr)
    assert all("pip install '.[export]'" in words(each.stderr) for each in (search, refusal))


def test_numeric_keys_and_kafkas_own_keys_raise_no_alarm(logs):
    logs.partition("counts").segment(batch(key=(5).to_bytes(8)))
    logs.partition("__consumer_offsets").segment(batch(key=framed(65536, b""), value=None))
    assert run("dump", logs.write(), "--key", "5", "--format", "jsonl").stderr == ""


def test_schemas_from_a_folder_imply_decoding(logs, tmp_path):
    (folder := tmp_path / "schemas").mkdir()
    (folder / "2.avsc").write_text(json.dumps(ORDER))
    (row,) = run(
        "dump", write_orders(logs) / "orders-0", "--schemas", folder, "--offset", 0, "--format", "jsonl"
    ).rows
    assert (row["decoded_value"], row["decode_error"]) == (DECODED, f"key: schema 1 is not in {folder}")
    assert run("dump", logs.path, "--schemas", folder / "gone").exit_code == 2
