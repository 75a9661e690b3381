"""A value that does not fit its logical type falls back to the underlying type, and is counted."""

import pytest

from tests.support.cli import run
from tests.support.encoder import batch
from tests.support.exports import rows_of
from tests.support.registry import add_schemas_topic, framed, record_schema, registered

UUID = "123e4567-e89b-12d3-a456-426614174000"
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 2}
KINDS = {
    # The type, the bytes of a good value and of a bad one, and the bad one in JSON and in Parquet.
    "uuid": ({"type": "string", "logicalType": "uuid"}, b"\x48" + UUID.encode(), b"\0", "", ""),
    "date": ({"type": "int", "logicalType": "date"}, b"\2", b"\xc2\x82\xe6\2", 2_932_897, None),
    "time": ({"type": "int", "logicalType": "time-millis"}, b"\2", b"\1", -1, None),
    "decimal": (PRICE, b"\2\x63", b"\2\x64", "ZA==", None),
}


@pytest.mark.parametrize("name", KINDS)
def test_the_record_is_decoded_and_its_field_counted_once(logs, tmp_path, name):
    kind, good, bad, in_json, in_parquet = KINDS[name]
    add_schemas_topic(logs, registered(1, "t-value", record_schema("Row", odd=["null", kind], cents="int")))
    for index, values in enumerate([(bad, good), (bad,)]):
        logs.partition("t", index).segment(*(batch(value=framed(1, b"\2" + v + b"\x0e")) for v in values))
    question = logs.write(), "--topic", "t"

    dumped = run("dump", *question, "--decode", "--format", "jsonl")
    assert dumped.rows[0]["decoded_value"] == {"odd": in_json, "cents": 7}
    assert " ".join(dumped.stderr.split()).count("2 values of Row.odd do not fit") == 1
    for form, expected in (("jsonl", in_json), ("parquet", in_parquet)):
        done = run("export", *question, "--format", form, "--output", tmp_path / form)
        first, second, _ = (row["decoded"] for row in rows_of(tmp_path / form / "t"))
        assert (done.exit_code, first) == (0, {"odd": expected, "cents": 7})
        assert second["odd"] not in (None, expected)
        assert " ".join(done.stderr.split()).count("2 values of Row.odd do not fit") == 1
