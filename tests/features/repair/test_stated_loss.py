"""What a step says that it costs, beyond the gaps. tests/broker/repair/test_afterwards.py measures it."""

import shutil

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, Producer, batch, marker
from tests.support.logdir import DAY
from tests.support.rescue import in_transaction, numbered, plain, replica, spoil, written

BATCHES = numbered(*plain(6))


@pytest.fixture
def repair(tmp_path):
    def answer(*options, exit_code=1):
        arguments = tmp_path / "in", "-o", tmp_path / "out", "--last-copy", "--now", T0 + DAY, *options
        return ask("repair", *arguments, exit_code=exit_code)

    return answer


def loss(step):
    return step["advice"]["loss"]["summary"]


@pytest.mark.parametrize(("policy", "expired"), [("delete", "offsets 0 to 14"), ("compact", None)])
def test_records_that_were_past_retention_anyway_are_said_to_expire(tmp_path, repair, policy, expired):
    old, new = batch(5, timestamp=T0 - 9 * DAY), batch(5, timestamp=T0)
    config = {"retention.ms": str(7 * DAY), "cleanup.policy": policy}
    written(leader := replica(tmp_path / "in", 1, numbered(old, old, old, new), rolls=[3], config=config))
    spoil(leader, 5)
    [step] = repair()["steps"]
    assert f"The broker deletes {expired} soon" in loss(step) if expired else "retention" not in loss(step)


def test_a_step_names_the_replicas_that_were_not_read(tmp_path, repair):
    written(*(replicas := [replica(tmp_path / "in", number, BATCHES) for number in (1, 2)]))
    spoil(replicas[0], 5)
    [step] = repair(exit_code=0)["steps"]
    assert step["advice"]["unseen"] == ["Not read: broker 3. A follower drops whatever its leader lacks."]


def test_a_terminal_shows_every_command(tmp_path, monkeypatch):
    monkeypatch.setattr("logparse.cli.invocation._is_piped", lambda _: False)
    written(*(replicas := [replica(tmp_path / "in", number, BATCHES) for number in (1, 2, 3)]))
    for each, offset in zip(replicas, (5, 10, 15), strict=True):
        spoil(each, offset)
    assert run("repair", tmp_path / "in", "-o", tmp_path / "out").stdout.count("&& (cd ") == 3


def test_a_damaged_backup_is_told_apart_from_the_replica(tmp_path):
    written(leader := replica(tmp_path / "in", 1, BATCHES))
    spoil(leader, 5)
    backup = shutil.copytree(leader.log_dir, tmp_path / "backup")
    screen = run("repair", leader.log_dir, backup, "-o", tmp_path / "out", "--last-copy").stdout.split()
    assert {f"{leader.path},", f"{backup}/t-0,"} <= set(screen)
    assert {f"{tmp_path}/out/replaced/broker-1.", f"{tmp_path}/out/replaced/broker-1-2."} <= set(screen)


def test_a_replica_is_told_that_it_gives_up_its_oldest_records(tmp_path, repair):
    leader = replica(tmp_path / "in", 1, BATCHES[2:], leader_epochs=[(0, 10)])
    written(leader, follower := replica(tmp_path / "in", 2, BATCHES))
    spoil(follower, 15)
    [step] = repair(exit_code=0)["steps"]
    assert "gives up its records below offset 10" in loss(step)


def test_a_tail_that_the_leader_has_lost_is_not_given_up(tmp_path, repair):
    follower = replica(tmp_path / "in", 2, BATCHES, isr=[1], high_watermark=20)
    written(replica(tmp_path / "in", 1, BATCHES[:4], isr=[1]), follower)
    spoil(follower, 5)
    [step] = repair(exit_code=0)["steps"]
    assert (step["command"], "At offset 20, this replica has records" in str(step)) == (None, True)


def test_a_false_last_offset_is_not_taken_for_a_tail(tmp_path, repair):
    written(replica(tmp_path / "in", 1, BATCHES), follower := replica(tmp_path / "in", 2, BATCHES, isr=[1]))
    spoil(follower, 5)
    spoil(follower, 25, at=7, data=bytes([89]))
    [step] = repair(exit_code=0)["steps"]
    assert "gives up" not in loss(step)


@pytest.mark.parametrize(("open_since", "new_markers"), [(0, []), (-1, [2])])
def test_a_transaction_that_outlived_the_gap_gets_no_marker(tmp_path, repair, open_since, new_markers):
    leader = replica(tmp_path / "in", 1, numbered(in_transaction(7), *plain(3)), rolls=[3])
    leader.segments[1].producers = [Producer(7, last_offset=1, txn_first_offset=open_since)]
    written(leader)
    spoil(leader, 2, at=0, data=b"\xa5" * 61)
    answer = repair("--lost-markers", "abort")
    assert [each["offset"] for each in answer["partitions"][0]["new_markers"]] == new_markers
    assert ("markers hide 2 records" in loss(answer["steps"][0])) == bool(new_markers)


@pytest.mark.parametrize("has_snapshot", [True, False])
def test_a_tiered_copy_needs_the_producers_state_at_its_start(tmp_path, repair, has_snapshot):
    batches = numbered(in_transaction(7), marker(7, commit=False), *plain(2))
    leader = replica(tmp_path / "in", 1, batches[1:], config={"remote.storage.enable": "true"}, log_start=0)
    leader.segments[0].producers = [Producer(7, last_offset=1, txn_first_offset=0)] if has_snapshot else None
    written(leader)
    spoil(leader, 3)
    [step] = repair()["steps"]
    snapshots = [
        [file.read_bytes() for file in f.glob("*.snapshot")] for f in (leader.path, tmp_path / "out/t-0")
    ]
    assert (step["command"] is not None, snapshots[1]) == (has_snapshot, snapshots[0])
