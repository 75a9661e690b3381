"""A serializer may name the schema in a header, and then writes no frame."""

import hashlib

import pytest

import logparse
from tests.support.cli import run
from tests.support.encoder import Record, batch_of
from tests.support.exports import export, rows_of
from tests.support.registry import add_schemas_topic, framed, registered

ROWS = 'syntax = "proto3"; message First { int32 a = 1; } message Second { int32 b = 1; }'
KEY = "__key_schema_id", b"\1" + hashlib.md5(b'"string"').digest()
SECOND_MESSAGE = b"\2\2"
BY_GUID = "__value_schema_id", b"\1" + hashlib.md5(ROWS.encode()).digest() + SECOND_MESSAGE
BY_ID = "__value_schema_id", framed(2, SECOND_MESSAGE)
UNKNOWN = "__value_schema_id", b"\1" + bytes(16)


@pytest.fixture
def path(logs):
    add_schemas_topic(logs, registered(1, "t-key", "string"), registered(2, "t-value", ROWS, kind="PROTOBUF"))
    records = [
        Record(b"\2a", b"\x08\1", headers=(KEY, UNKNOWN, BY_GUID)),
        Record(b"\2b", b"\x08\2", headers=(KEY, BY_ID)),
        Record(framed(1, b"\2a"), framed(2, SECOND_MESSAGE + b"\x08\3")),
        Record(b"\2c", None, headers=(KEY, BY_GUID)),
        Record(b"\2d", b"\x08\5", headers=(KEY, UNKNOWN)),
        Record(b"\2e", b"\x08\6", headers=(KEY, ("__value_schema_id", b"?"))),
    ]
    logs.partition("t").segment(*map(batch_of, records))
    return logs.write()


VALUES = [{"b": 1}, {"b": 2}, {"b": 3}, None, None, None]


def test_dump_decodes_them_or_says_why_not(path):
    rows = run("dump", path, "--topic", "t", "--decode", "--format", "jsonl").rows
    assert [row.get("decoded_value") for row in rows] == VALUES
    assert (rows[0]["key_schema_id"], rows[0]["value_schema_id"]) == (1, 2)
    assert "schema 00000000-0000-0000-0000-000000000000 is not in" in rows[4]["decode_error"]
    assert "neither a schema's id nor a GUID" in rows[5]["decode_error"]


def test_export_and_the_library_decode_them(path, tmp_path):
    manifest = export(path, tmp_path / "out", "--topic", "t")
    rows = rows_of(tmp_path / "out/t")
    assert [row["decoded"] for row in rows] == VALUES
    assert [row["decoded_key"]["value"] for row in rows] == list("abacde")
    assert manifest["partitions"][0]["undecoded"] == 2
    batches = logparse.iter_record_batches(logparse.inspect(path, topics="t"), findings=[])
    assert [value for batch in batches for value in batch["decoded"].to_pylist()] == VALUES


def test_a_key_is_found_in_either_form(path, tmp_path):
    found = run("dump", path, "--topic", "t", "--key", "a", "--format", "jsonl").rows
    export(path, tmp_path / "out", "--topic", "t", "--key", "a")
    assert [[row["offset"] for row in rows] for rows in (found, rows_of(tmp_path / "out/t"))] == [[0, 2]] * 2
