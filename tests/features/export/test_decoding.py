"""What `export` says about records that it cannot decode, and types that JSON lacks."""

import json

from tests.support.cli import run
from tests.support.encoder import batch
from tests.support.exports import offsets_in, rows_of
from tests.support.registry import add_schemas_topic, avro, framed, record_schema, registered


def warnings(logs, output, *options, exit_code=0):
    result = run("export", logs.write(), "--output", output, "--topic", "t", *options)
    assert result.exit_code == exit_code
    return " ".join(result.stderr.split())


def test_a_key_that_cannot_be_compared_leaves_the_export_incomplete(logs, tmp_path):
    logs.partition("t").segment(batch(key=avro(1, "long", 7)), batch(key=b"7"))
    for _ in range(2):  # the second run does not read those records again
        said = warnings(logs, tmp_path / "without", "--key", 7, exit_code=1)
        assert "--key may have missed records of t" in said
    assert offsets_in(tmp_path / "without/t") == [1]


def test_an_unusable_schema_gives_its_reason(logs, tmp_path):
    add_schemas_topic(logs, registered(1, "t-value", "Gone"))
    logs.partition("t").segment(batch(value=framed(1, b"")))
    assert "schema 1 cannot be used: it uses the type 'Gone'" in warnings(logs, tmp_path / "out")


def test_a_time_as_a_long_is_not_taken_for_a_frame(logs, tmp_path):
    logs.partition("t").segment(batch(value=(1_700_000_000_000).to_bytes(8)))
    assert warnings(logs, tmp_path / "out") == ""


def test_json_lines_keep_nanoseconds(logs, tmp_path):
    times = {"type": "map", "values": ["null", {"type": "long", "logicalType": "timestamp-nanos"}]}
    add_schemas_topic(logs, registered(1, "t-value", record_schema("R", times=times)))
    logs.partition("t").segment(batch(value=framed(1, b"\2\2a\2\6\0")), batch(value=None))
    assert warnings(logs, tmp_path / "out", "--format", "jsonl") == ""
    (file,) = (tmp_path / "out/t").iterdir()
    assert [json.loads(line)["decoded"] for line in file.read_text().splitlines()] == [
        {"times": {"a": 3}},
        None,
    ]


def test_unknown_schemas_are_noticed_in_keys_and_after_a_tombstone(logs, tmp_path):
    logs.partition("t").segment(
        batch(key=None, value=None), batch(key=framed(8, b"k"), value=framed(9, b"v"))
    )
    text = warnings(logs, tmp_path / "out")
    for parts, schema_id in (("keys", 8), ("values", 9)):
        raw = f"The {parts} of t seem to name schemas, and only their raw bytes were exported"
        assert f"{raw}: schema {schema_id} is unknown" in text


def test_schemas_that_come_after_the_export_need_a_new_folder(logs, tmp_path):
    logs.partition("t").segment(batch(value=avro(1, "long", 7)))
    warnings(logs, tmp_path / "out")
    add_schemas_topic(logs, registered(1, "t-value", "long"))
    assert "To decode them, export to a new folder." in warnings(logs, tmp_path / "out")


def test_every_time_in_json_lines_has_the_same_form(logs, tmp_path):
    schema = record_schema("R", at={"type": "long", "logicalType": "timestamp-millis"})
    add_schemas_topic(logs, registered(1, "t-value", schema))
    logs.partition("t").segment(*(batch(value=avro(1, schema, {"at": at})) for at in (1000, 1001)))
    warnings(logs, tmp_path / "out", "--format", "jsonl")
    assert [row["decoded"]["at"] for row in rows_of(tmp_path / "out/t")] == [
        "1970-01-01T00:00:01.000000+00:00",
        "1970-01-01T00:00:01.001000+00:00",
    ]


def test_a_schema_folder_may_hold_avro_and_a_registrys_answers_as_json(logs, tmp_path):
    schema = record_schema("R", id="long")
    files = {
        1: schema,
        2: {"schema": json.dumps(schema)},
        3: {"schemaType": "JSON", "schema": json.dumps({"properties": {"id": {"type": "integer"}}})},
        4: {"type": ["object", "null"], "properties": {"id": {"type": "integer"}}, "schema": "a comment"},
    }
    (tmp_path / "schemas").mkdir()
    for schema_id, content in files.items():
        (tmp_path / f"schemas/{schema_id}.json").write_text(json.dumps(content))
    values = framed(1, b"\2"), framed(2, b"\4"), framed(3, b'{"id":3}'), framed(4, b'{"id":4}')
    logs.partition("t").segment(*(batch(value=value) for value in values))
    assert warnings(logs, tmp_path / "out", "--schemas", tmp_path / "schemas") == ""
    assert [row["decoded"] for row in rows_of(tmp_path / "out/t")] == [{"id": n} for n in (1, 2, 3, 4)]
