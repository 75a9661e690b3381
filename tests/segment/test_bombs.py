"""A few bytes that claim a great deal are refused within the caps on memory and processor time."""

import pytest

from tests.support.capped import NEW_FOLDER, run_capped
from tests.support.encoder import batch
from tests.support.encoder.wire import zigzag
from tests.support.registry import add_schemas_topic, framed, record_schema, registered

each_form = pytest.mark.parametrize("portable", [False, True], ids=["compiled", "portable"])


@each_form
def test_huge_records_are_not_written_as_json_lines(logs, portable):
    huge = batch(value=bytes(120 << 20), codec="zstd")
    logs.partition("orders").segment(huge, huge, batch())
    command = ["export", logs.write(), "--topic=orders", "--format=jsonl", "-o", NEW_FOLDER]
    result = run_capped({"export": command}, portable=portable)["export"]
    assert result.exit_code == 1
    assert "--max-text-record-bytes" in result.stdout + result.stderr


def test_avro_arrays_of_nulls_are_not_expanded(logs):
    nulls = record_schema("R", f={"type": "array", "items": "null"})
    add_schemas_topic(logs, registered(1, "orders-value", nulls))
    value = framed(1, zigzag(1_000_000) + b"\0")
    assert len(value) == 9
    logs.partition("orders").segment(batch(2000, value=value))
    dump = ["dump", logs.write(), "--topic=orders", "--format=jsonl", "--decode"]
    assert run_capped({"dump": dump})["dump"].stdout.count("far more values than bytes") == 2000
