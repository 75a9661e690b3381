"""Thousands of small transactions are settled a run at a time, with the outcomes that their markers give."""

import json
import random

import pytest

from tests.support.cli import run
from tests.support.encoder import T0, batch, marker


@pytest.mark.parametrize("seed", [1, 2])
def test_export_and_dump_give_the_committed_records(logs, tmp_path, seed):
    rng, batches, committed, aborted = random.Random(seed), [], [], []
    waiting = {producer_id: [] for producer_id in (7, 8, 9)}

    def end(producer_id):
        commits = rng.random() < 0.7
        (committed if commits else aborted).extend(waiting[producer_id])
        waiting[producer_id] = []
        batches.append(marker(producer_id, commit=commits))

    while len(batches) < 12_000:
        producer_id = rng.choice([None, *waiting])
        if producer_id is None:
            committed.append(len(batches))
            batches.append(batch())
        elif waiting[producer_id] and rng.random() < 0.6:
            end(producer_id)
        else:
            waiting[producer_id].append(len(batches))
            batches.append(batch(producer_id=producer_id, transactional=True))
    for producer_id in waiting:
        end(producer_id)
    logs.partition("pay").segment(*batches)
    options = logs.write(), "--topic=pay", "--format=jsonl", "--now", T0

    assert run("export", *options, "-o", tmp_path / "out").exit_code == 0
    lines = (line for file in sorted(tmp_path.glob("out/pay/*")) for line in file.read_text().splitlines())
    assert [json.loads(line)["offset"] for line in lines] == sorted(committed)
    [partition] = json.loads((tmp_path / "out/manifest.json").read_text())["partitions"]
    left_out = {
        cause: sum(g["offsets"] for g in partition["gaps"] if g["cause"] == cause)
        for cause in ("aborted", "marker")
    }
    assert left_out == {"aborted": len(aborted), "marker": len(batches) - len(committed) - len(aborted)}
    assert [row["offset"] for row in run("dump", *options, "--committed").rows] == sorted(committed)
    assert [row["offset"] for row in run("dump", *options).rows if "aborted" in row] == sorted(aborted)
