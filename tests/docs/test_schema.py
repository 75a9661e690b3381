"""Every command's JSON fits docs/schema.json, and has no field that the schema leaves out."""

import json

import pytest
from jsonschema import Draft202012Validator, ValidationError

from tests.support import FIXTURES, ROOT
from tests.support.capped import NEW_FOLDER, run_once
from tests.support.cli import run
from tests.support.encoder import batch

QUESTIONS = [
    ["ls"],
    ["ls", "--deep"],
    ["predict", "--disk-size", "1GiB"],
    ["predict", "--set", "retention.ms=1s"],
    ["explain"],
    ["explain", "--offset", "3"],
    ["groups"],
    ["groups", "--group", "newcomer"],
    ["plan", "--free", "1GiB"],
    ["compaction", "--key", "key-a"],
    ["verify"],
    ["repair", "-o", NEW_FOLDER],
    ["replicas"],
    ["history"],
    ["top", "--sample", "4KiB", "--disk-size", "1MiB"],
    ["summary"],
    ["dump", "--include-control"],
    ["dump", "--batches"],
]


def closed(schema):
    """The published schema allows new fields; ours must all be in it."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {name: closed(part) for name, part in schema.items()} | (
        {"additionalProperties": False} if "required" in schema else {}
    )


def validate(document, definition):
    schema = closed(json.loads((ROOT / "docs/schema.json").read_text()))
    Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{definition}"}).validate(document)


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
@pytest.mark.parametrize("recording", ["kafka-4.3-edges", "kafka-2.8"])
def test_answers_fit_the_schema(unpacked, recording, question):
    result = run_once(*question, unpacked(recording), "--now", "capture", "--format", "json")
    assert result.exit_code == 0
    validate(json.loads(result.stdout), question[0])


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_so_do_those_about_a_damaged_directory(logs, question):
    partition = logs.partition("t", recovery_point=0)
    damaged = partition.segment(batch(), batch())
    partition.segment(batch())
    (logs.write() / "lost+found").mkdir()
    damaged.file().write_bytes(b"\xa5" * 100)
    validate(json.loads(run_once(*question, logs.path, "--format", "json").stdout), question[0])


@pytest.mark.parametrize("recording", ["kafka-4.3-edges", "kafka-2.8"])
def test_so_does_a_search(unpacked, recording):
    result = run_once("explain", unpacked(recording), "--grep", "key", "--now", "capture", "--format", "json")
    answer = json.loads(result.stdout)
    assert answer["records"]
    validate(answer | {"records": answer["records"][::20]}, "explain_search")


def test_the_schema_refuses_a_wrong_answer():
    answer = json.loads(run("predict", FIXTURES / "tutorial/snapshot.tar.gz", "--format", "json").stdout)
    answer["next"]["due_at_ms"] = None
    with pytest.raises(ValidationError):
        validate(answer, "predict")
