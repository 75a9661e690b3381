"""Every way of listing deletions gives the same ones, in the same order."""

import csv
import io
import random

import pytest

import logparse
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, LogDir


def scattered(path, seed):
    """More partitions than a terminal has rows, with many equal dates. It returns the expected deletions."""
    rng, logs, expected = random.Random(seed), LogDir(path), []
    for number in range(40):
        partition, due_ms = logs.partition("t", number), T0
        for offset in range(rng.randint(1, 4)):
            stamp = T0 - 7 * DAY + rng.randint(-1, 20) * HOUR
            partition.segment(batch(timestamp=stamp))
            due_ms = max(due_ms, stamp + 7 * DAY + 1)
            expected.append((due_ms, number, offset))
    logs.write()
    return sorted(expected)


@pytest.mark.parametrize("seed", range(3))
def test_indexing_iterating_and_each_format_agree(tmp_path, seed):
    expected = scattered(tmp_path, seed)
    deletions = logparse.predict(logparse.inspect(tmp_path, now=T0)).deletions
    for listed in [deletions[index] for index in range(len(deletions))], deletions:
        assert [(d.due_at_ms, d.partition.partition, d.segment.base_offset) for d in listed] == expected

    question = "predict", tmp_path, "--now", T0
    spreadsheet = csv.DictReader(io.StringIO(run(*question, "--format", "csv").stdout))
    for rows in ask(*question)["deletions"], run(*question, "--format", "jsonl").rows, spreadsheet:
        fields = "due_at_ms", "partition", "base_offset", "log_start_offset_after", "removed_by_ms"
        found = [tuple(int(row[field]) for field in fields) for row in rows]
        assert found == [(*each, each[2] + 1, each[0] + 360_000) for each in expected]

    lines = (line.split() for line in run(*question, piped=True).stdout.splitlines())
    shown = [(words[3], words[4]) for words in lines if words[3:] and words[3].startswith("t-")]
    assert shown == [(f"t-{number}", str(offset)) for _, number, offset in expected]


def test_a_path_is_never_taken_for_a_blank(tmp_path):
    logs = LogDir(tmp_path / '100%d, "full" %s')
    logs.partition("t").segment(batch(timestamp=T0))
    question = "predict", logs.write(), "--now", T0
    [row] = csv.DictReader(io.StringIO(run(*question, "--format", "csv").stdout))
    assert row["log_dir"] == ask(*question)["deletions"][0]["log_dir"] == str(logs.path)
