"""The truncations that `replicas` predicts are those that the brokers then make.

SEGMENTS_SEED=N tries other fail-overs.
"""

import json
import os
import subprocess
from collections import Counter

import pytest

from tests.broker.replication.failovers import PREFIX, STEP_MS, Failovers, value_at
from tests.support.product import SEGMENTS, segments

SEED = int(os.environ.get("SEGMENTS_SEED", "1"))


@pytest.fixture(scope="module")
def failovers(trio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("failovers")
    print(f"seed {SEED}; the log dirs before each return are in {folder}")
    return Failovers(trio, SEED, folder).play()


def lost_offsets(outcome):
    """A batch may begin below the log start, and a writer here leaves no gaps."""
    if not outcome.lost:
        return range(0)
    return range(max(outcome.log_start, outcome.lost[0].base_offset), outcome.lost[-1].end_offset)


def lost_stamps(outcome):
    stamps = [ms for batch in outcome.lost for ms in range(batch.first_ms, batch.max_ms + 1, STEP_MS)]
    return stamps[-len(lost_offsets(outcome)) :]


def what_happened(outcome):
    lost = outcome.lost
    if outcome.fell_short and lost:  # it has made the cut, but may not yet have dropped the rest
        return {
            "would_lose_to_ms": lost[-1].max_ms,
            "differs_at_offset": max(outcome.log_start, min(outcome.cuts)),
        }
    return {
        "would_lose": len(lost_offsets(outcome)),
        "would_lose_records": len(lost_offsets(outcome)),
        "would_lose_from_ms": lost_stamps(outcome)[0] if lost else None,
        "would_lose_to_ms": lost[-1].max_ms if lost else None,
        "differs_at_offset": max(outcome.log_start, min(outcome.cuts)) if outcome.cuts and lost else None,
        "restarts_at_offset": outcome.restarted_at,
    }


def iter_mismatches(row, outcomes):
    copies = {copy["broker_id"]: copy for copy in row["copies"]}
    for outcome in outcomes:
        expected = what_happened(outcome)
        said = {field: copies[outcome.broker_id][field] for field in expected}
        if said != expected:
            yield f"broker {outcome.broker_id} under {outcome.leader_id}: said {said}, but {expected}"
    if len(outcomes) == len(copies) - 1:
        offsets = {what_happened(outcome)["differs_at_offset"] for outcome in outcomes} - {None}
        if row["diverges_at_offset"] != min(offsets, default=None):
            yield f"said to diverge at {row['diverges_at_offset']}, but was cut at {offsets}"


@pytest.mark.parametrize("options", [(), ("--deep",)], ids=["epochs", "deep"])
def test_each_replica_drops_what_was_predicted(failovers, options):
    mismatches = []
    for before, _, outcomes in failovers.returns:
        answer = segments("replicas", before, "--topic", f"{PREFIX}*", *options)
        rows = {(row["topic"], row["partition"]): row for row in answer["partitions"]}
        assert sorted(rows) == failovers.partitions
        for topic, partition in failovers.partitions:
            own = [o for o in outcomes if (o.topic, o.partition) == (topic, partition)]
            found = iter_mismatches(rows[topic, partition], own)
            mismatches += (f"{before}, {topic}-{partition}: {mismatch}" for mismatch in found)
    assert not mismatches, "\n".join([f"seed {SEED}", *mismatches])


def test_the_failovers_cover_every_kind_of_truncation(failovers):
    outcomes = [(outcome, back.broker_id) for back in failovers.returns for outcome in back.outcomes]
    losses = [(outcome, returned) for outcome, returned in outcomes if outcome.lost]
    counts = failovers.counts + Counter(
        {
            "partitions": len({outcome[:2] for outcome, _ in outcomes}),
            "partitions that lost records": len({outcome[:2] for outcome, _ in losses}),
            "rejoins": len(outcomes),
            "rejoins that lost records": len(losses),
            "records lost": sum(len(lost_offsets(outcome)) for outcome, _ in losses),
            "cut in several steps": sum(len(outcome.cuts) > 1 for outcome, _ in losses),
            "cut below the leader's log start": sum(outcome.fell_short for outcome, _ in losses),
            "behind the log start": sum(outcome.restarted_at is not None for outcome, _ in losses),
            "cut by a returning leader": sum(outcome.leader_id == returned for outcome, returned in losses),
        }
    )
    print(f"seed {SEED}: {dict(counts)}")
    assert counts["partitions"] >= 200
    assert counts["partitions that lost records"] >= 100
    for kind in ("lost tails", "unclean elections", "behind the log start", "cut by a returning leader"):
        assert counts[kind] > 0, kind


def test_the_command_that_verify_prints_saves_the_dropped_records(failovers, tmp_path):
    before, _, outcomes = failovers.returns[-1]
    command = [SEGMENTS, "verify", before, "--format", "json"]
    findings = json.loads(subprocess.run(command, capture_output=True, timeout=120, check=False).stdout)
    warned = {f["file"]: f for f in findings["findings"] if f["code"] == "rejoin-truncates"}

    def folder(outcome):
        return str(before / f"broker-{outcome.broker_id}" / f"{outcome.topic}-{outcome.partition}")

    assert [folder(outcome) in warned for outcome in outcomes] == [bool(o.lost) for o in outcomes]
    kinds = {
        (
            outcome.restarted_at is None,
            outcome.log_start > outcome.lost[0].base_offset,
            len(outcome.cuts),
        ): outcome
        for outcome in outcomes
        if outcome.lost and not outcome.fell_short
    }
    assert len(kinds) > 1
    environment = os.environ | {"PATH": f"{SEGMENTS.parent}{os.pathsep}{os.environ['PATH']}"}
    for number, outcome in enumerate(kinds.values()):
        (workplace := tmp_path / str(number)).mkdir()
        printed = warned[folder(outcome)]["remedy"]["command"]
        subprocess.run(["bash", "-c", printed], cwd=workplace, env=environment, check=True, timeout=120)
        (saved,) = workplace.iterdir()
        records = [json.loads(line) for line in saved.read_text().splitlines()]
        expected = zip(lost_offsets(outcome), map(value_at, lost_stamps(outcome)), strict=True)
        assert [(record["offset"], record["value"].encode()) for record in records] == list(expected)
