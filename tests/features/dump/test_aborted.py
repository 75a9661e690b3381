"""`dump` marks the records of aborted transactions, and its shortcut for them agrees with `export`."""

import csv
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from tests.support.cli import run
from tests.support.encoder import batch, marker
from tests.support.exports import export, offsets_in
from tests.support.logdir import LogDir


def sent(producer_id):
    return batch(producer_id=producer_id, producer_epoch=0, transactional=True)


def marks_in(output_format, text):
    if output_format == "csv":
        return {int(row["offset"]): "aborted" in row["flags"] for row in csv.DictReader(text.splitlines())}
    if output_format == "table":
        return {int(line.split()[0]): "[aborted]" in line for line in text.splitlines() if '"value"' in line}
    rows = json.loads(text)["records"] if output_format == "json" else map(json.loads, text.splitlines())
    return {row["offset"]: row.get("aborted") is True for row in rows}


@pytest.mark.parametrize("output_format", ["jsonl", "json", "csv", "table"])
def test_each_format_marks_what_was_aborted(logs, output_format):
    logs.partition("orders").segment(sent(1), sent(2), batch(), marker(1, commit=False), marker(2), sent(1))
    result = run("dump", logs.write(), "--topic=orders", "--format", output_format)
    assert marks_in(output_format, result.stdout) == {0: True, 1: False, 2: False, 5: False}


@settings(max_examples=15, phases=[Phase.explicit, Phase.generate])
@given(
    st.lists(st.tuples(st.integers(1, 2), st.sampled_from("sssca")), min_size=12, max_size=40),
    st.integers(1, 11),
)
@example([(1, step) for step in "sasascsassacsc"], 1)
def test_transactions_between_others_of_their_producer(steps, roll):
    """A step sends, commits or aborts. In the end all is committed."""
    steps = [*steps, (1, "s"), (2, "s"), (1, "c"), (2, "c")]
    written = [sent(who) if step == "s" else marker(who, commit=step == "c") for who, step in steps]
    is_aborted = {
        offset: next(end for other, end in steps[offset:] if other == who and end != "s") == "a"
        for offset, (who, step) in enumerate(steps)
        if step == "s"
    }
    with tempfile.TemporaryDirectory() as folder:
        logs = LogDir(Path(folder, "logs"), kraft=False)
        partition = logs.partition("orders")
        partition.segment(*written[:roll])
        partition.segment(*written[roll:])
        assert marks_in("jsonl", run("dump", logs.write(), "--format=jsonl").stdout) == is_aborted
        committed = [row["offset"] for row in run("dump", logs.path, "--committed", "--format=jsonl").rows]
        export(logs.path, Path(folder, "out"), "--format=jsonl")
        assert committed == offsets_in(Path(folder, "out/orders"))
    assert committed == [offset for offset in is_aborted if not is_aborted[offset]]
