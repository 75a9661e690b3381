"""Folders of schemas as people have them, and a compiler that cannot work."""

import json

import pytest

from tests.support.cli import run
from tests.support.encoder import batch
from tests.support.registry import framed, record_schema

ORDER = json.dumps(record_schema("Order", total="int"))
PROTO = 'syntax = "proto3";\n// Größe\nimport "common/part.proto";\nmessage Order { Part part = 1; }\n'
PART = 'syntax = "proto3";\nmessage Part { int32 total = 1; }\n'
MAC_ATTRIBUTES = b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2\0\0\0\x09\0\0\0\x32\0\0\x0e\xb0\xff\xfe\x81"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "schemas"


@pytest.fixture
def dump(logs, folder):
    """Schema 1 is Avro, and schema 2 is Protobuf."""
    logs.partition("orders").segment(batch(value=framed(1, b"\x0e")))
    logs.partition("parts").segment(batch(value=framed(2, b"\0\x0a\2\x08\7")))
    logs.write()
    return lambda topic: run("dump", logs.path, "--topic", topic, "--schemas", folder, "--format", "jsonl")


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def decoded(result):
    assert (result.exit_code, result.stderr) == (0, "")
    return result.rows[0]["decoded_value"]


def test_a_mounted_config_map(dump, folder):
    save(folder / "..2026_09_20.1", {"1.avsc": ORDER, "2.proto": PROTO, "common/part.proto": PART})
    (folder / "..data").symlink_to("..2026_09_20.1")
    for name in "1.avsc", "2.proto", "common":
        (folder / name).symlink_to(f"..data/{name}")
    (folder / "loop").symlink_to(".")
    assert decoded(dump("orders")) == {"total": 7}
    assert decoded(dump("parts")) == {"part": {"total": 7}}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_files_from_windows(dump, folder, encoding):
    files = {"1.JSON": json.dumps({"schema": ORDER}), "2.proto": PROTO, "common/part.proto": PART}
    save(folder, {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})
    assert decoded(dump("orders")) == {"total": 7}
    assert decoded(dump("parts")) == {"part": {"total": 7}}


def test_files_that_no_record_needs_do_no_harm(dump, folder):
    save(folder, {"1.avsc": ORDER, "old/1.avsc": ORDER, "2.proto": PROTO, "common/part.proto": PART})
    save(folder, dict.fromkeys(["._1.avsc", "__MACOSX/._2.proto", "junk.proto", "3.json"], MAC_ATTRIBUTES))
    save(folder, {"todo.proto": "later", "2026-01-notes.json": "[1]", "2026-02-notes.json": "[2]"})
    assert decoded(dump("orders")) == {"total": 7}
    assert decoded(dump("parts")) == {"part": {"total": 7}}


@pytest.mark.parametrize("name", ["1.avsc", "1.json"])
def test_comments_as_avros_own_tools_allow_them(dump, folder, name):
    schema = json.dumps(record_schema("Order", total="int") | {"doc": 'see "https://wiki" /* or ask'})
    save(folder, {name: f'/* Licensed "as is\n */\n// orders\n{schema} // end'})
    assert decoded(dump("orders")) == {"total": 7}


def test_a_slip_in_the_only_schema_is_refused_with_its_place(dump, folder):
    save(folder, {"1.avsc": '/* one\n two */\n{"type" "int"}'})
    result = dump("orders")
    assert result.exit_code == 2 and f"{folder}/1.avsc is not valid JSON" in result.stderr
    assert "line 3" in result.stderr


def test_a_bad_file_is_named_when_a_record_needs_it(dump, folder):
    save(folder, {"2.proto": PART})
    (folder / "1.avsc").symlink_to("gone")
    [row] = dump("orders").rows
    assert f"{folder}/1.avsc cannot be read: no such file" in row["decode_error"]


def test_without_temporary_space_records_stay_raw_and_the_log_is_not_blamed(dump, folder, monkeypatch):
    save(folder, {"2.proto": PART + "// not compiled by any other test"})
    monkeypatch.setenv("TMPDIR", str(folder / "absent"))
    result = dump("parts")
    assert result.exit_code == 0 and ".log" not in result.stderr
    assert "cannot be compiled in a temporary folder" in result.rows[0]["decode_error"]
