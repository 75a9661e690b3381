"""A repair ends no transaction otherwise, ages no segment, and leaves no replica to cut another."""

import json
import os
import random
import shutil
import struct
import subprocess

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import NO_TIMESTAMP, T0, AbortedTxn, Batch, Producer, batch, encode_log, marker
from tests.support.logdir import DAY, HOUR
from tests.support.rescue import in_transaction, numbered, plain, replica, spoil, written

BATCHES = numbered(*plain(8))
GARBAGE = {"at": 0, "data": b"\xa5" * 61}
OLD, NEW = T0 - 8 * DAY, T0 - HOUR
WEEK = {"retention.ms": str(7 * DAY)}


@pytest.fixture
def repair(tmp_path):
    def answer(*options, exit_code=1):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        arguments = tmp_path / "in", "-o", tmp_path / "out", "--last-copy", "--now", T0 + HOUR, *options
        return ask("repair", *arguments, exit_code=exit_code)

    return answer


def logs_in(folder):
    return {int(log.stem): log.read_bytes() for log in sorted(folder.glob("*.log"))}


def doubts(step):
    assert step["command"] is None
    return " ".join(each["doubt"] for each in step["advice"]["preconditions"] if not each["holds"])


def bash(command):
    return subprocess.run(["bash", "-c", command], capture_output=True, timeout=20).returncode


@pytest.mark.parametrize("was_committed", [True, False])
@pytest.mark.parametrize("has_another", [True, False])
def test_a_transaction_is_not_left_to_its_producers_next_marker(tmp_path, repair, was_committed, has_another):
    later = [in_transaction(7), marker(7, commit=not was_committed)] * has_another
    batches = numbered(in_transaction(7), marker(7, commit=was_committed), *later, batch())
    written(leader := replica(tmp_path / "in", 1, batches))
    spoil(leader, 2)
    assert "--lost-markers t-0:0=commit" in doubts(repair()["steps"][0])
    [step] = repair("--lost-markers", "t-0:0=commit" if was_committed else "abort")["steps"]
    assert step["command"]
    assert logs_in(tmp_path / "out/t-0") == {0: encode_log(batches)}


def test_each_transaction_in_a_hole_gets_its_own_outcome(tmp_path, repair):
    begun = in_transaction(7), in_transaction(8), in_transaction(9)
    batches = numbered(*begun, marker(7), marker(8, commit=False), marker(9))
    written(leader := replica(tmp_path / "in", 1, batches))
    for offset in (6, 7):
        spoil(leader, offset, **GARBAGE)
    assert "transaction at offset 4" in doubts(repair("--lost-markers", "abort")["steps"][0])
    choices = "commit", "t-0:2=abort", "t-0:4=none"
    [step] = repair(*(f"--lost-markers={choice}" for choice in choices))["steps"]
    assert step["command"]
    assert logs_in(tmp_path / "out/t-0") == {0: encode_log(batches)}


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (["maybe"], "must be commit, abort or none"),
        (["commit", "abort"], "contradicts"),
        (["t-0:1=commit"], "begins at offset 1 of t-0"),
        (["t-1:0=commit"], "t-1, which is not being repaired"),
    ],
)
def test_a_choice_that_fits_no_transaction_is_refused(tmp_path, choices, message):
    written(leader := replica(tmp_path / "in", 1, numbered(in_transaction(7), marker(7), batch())))
    spoil(leader, 2)
    result = run("repair", tmp_path / "in", "-o", tmp_path / "out", *(f"--lost-markers={c}" for c in choices))
    assert (result.exit_code, message in " ".join(result.stderr.split())) == (2, True)


def test_a_transaction_that_outlived_one_hole_can_lose_its_marker_in_the_next(tmp_path, repair):
    batches = numbered(in_transaction(7), batch(), batch(), batch(), marker(7), batch())
    leader = replica(tmp_path / "in", 1, batches, rolls=[3])
    leader.segments[1].producers = [Producer(7, last_offset=1, txn_first_offset=0)]
    written(leader)
    spoil(leader, 2, **GARBAGE)
    assert repair()["steps"][0]["command"]
    spoil(leader, 5, **GARBAGE)
    assert "transaction at offset 0" in doubts(repair()["steps"][0])


@pytest.mark.parametrize("is_indexed", [True, False])
def test_a_transaction_in_remote_storage_keeps_its_outcome(tmp_path, repair, is_indexed):
    batches = numbered(in_transaction(7), batch(), marker(7, commit=False), batch())[1:]
    leader = replica(tmp_path / "in", 1, batches, config={"remote.storage.enable": "true"}, log_start=0)
    leader.segments[0].producers = [Producer(7, last_offset=1, txn_first_offset=0)]
    leader.segments[0].aborted = [AbortedTxn(7, 0, 3, 4)] * is_indexed
    written(leader)
    spoil(leader, 3)
    [step] = repair()["steps"]
    assert (step["command"] is not None) == is_indexed
    assert logs_in(tmp_path / "out/t-0") == {2: encode_log(batches if is_indexed else batches[::2])}


def dated(*timestamps, **fields):
    return numbered(*(batch(5, timestamp=timestamp, **fields) for timestamp in timestamps))


def with_a_lost_batch(tmp_path, batches, config=WEEK, damage=None, **options):
    """Offsets 5 to 9 are lost, and no write was later than `NEW`."""
    written(leader := replica(tmp_path / "in", 1, batches, config=config, **options))
    spoil(leader, 5, **(damage or {}))
    for segment in leader.segments:
        os.utime(segment.file(), (NEW / 1000,) * 2)
    return leader


@pytest.mark.parametrize("damage", [None, GARBAGE, {"at": 35, "data": b"\x7f"}])
@pytest.mark.parametrize("index", ["kept", "removed", "false"])
def test_an_empty_batch_keeps_the_timestamp_that_was_lost(tmp_path, repair, damage, index):
    batches = dated(OLD, NEW, OLD)
    time_index = with_a_lost_batch(tmp_path, batches, damage=damage).path / f"{0:020}.timeindex"
    if index == "removed":
        time_index.unlink()
    elif index == "false":
        time_index.write_bytes((T0 + 999 * DAY).to_bytes(8) + (9).to_bytes(4))
    [step] = repair()["steps"]
    assert step["command"] and "retention" not in step["advice"]["loss"]["summary"]
    empty = Batch((), 5, 5, empty_timestamp=NEW)
    assert logs_in(tmp_path / "out/t-0") == {0: encode_log([batches[0], empty, batches[2]])}


def test_a_closed_segment_is_joined_with_those_after_it_until_it_is_as_young(tmp_path, repair):
    batches = dated(OLD, NEW - DAY, OLD, NEW, NEW)
    with_a_lost_batch(tmp_path, batches, rolls=[2, 3, 4])
    assert repair()["steps"][0]["command"]
    expected = {0: encode_log([batches[0], *batches[2:4]]), 20: batches[4].encoded}
    assert logs_in(tmp_path / "out/t-0") == expected


def test_segments_are_not_joined_beyond_what_an_index_holds(tmp_path, repair):
    batches = dated(OLD, NEW - DAY, NEW)
    with_a_lost_batch(
        tmp_path, batches, WEEK | {"segment.index.bytes": "24", "index.interval.bytes": "9"}, rolls=[2]
    )
    assert repair()["steps"][0]["command"]
    empty = Batch((), 5, 5, empty_timestamp=NEW - DAY)
    assert logs_in(tmp_path / "out/t-0") == {0: encode_log([batches[0], empty]), 6: batches[2].encoded}


@pytest.mark.parametrize(("magic", "policy"), [(1, "delete"), (2, "compact,delete")])
def test_a_segment_that_cannot_be_kept_young_gets_no_command(tmp_path, repair, magic, policy):
    batches = numbered(*(batch(timestamp=at, magic=magic) for at in [OLD] * 5 + [NEW, OLD]))
    with_a_lost_batch(tmp_path, batches, WEEK | {"cleanup.policy": policy})
    assert "offsets 0 to 6 sooner" in doubts(repair()["steps"][0])
    [step] = repair("--allow-expiry")["steps"]
    assert "offsets 0 to 6" in step["advice"]["loss"]["summary"]


def test_a_segment_that_a_broker_dates_by_its_file_is_not_dated_by_its_records(tmp_path, repair):
    leader = with_a_lost_batch(tmp_path, dated(OLD, NEW, NEW), rolls=[1])
    (leader.path / f"{0:020}.timeindex").unlink()
    assert "offsets 0 to 4 sooner" in doubts(repair()["steps"][0])


def test_a_segment_without_timestamps_keeps_its_file_time_when_an_older_file_fills_it(tmp_path, repair):
    batches = dated(*[NO_TIMESTAMP] * 3)
    written(follower := replica(tmp_path / "in", 2, batches, config=WEEK))
    os.utime(follower.segments[0].file(), (OLD / 1000,) * 2)
    file = with_a_lost_batch(tmp_path, batches).segments[0].file()
    file.write_bytes(b"\xa5" * file.stat().st_size)
    os.utime(file, (NEW / 1000,) * 2)
    assert bash(repair(exit_code=0)["steps"][0]["command"]) == 0
    assert (file.read_bytes(), file.stat().st_mtime) == (encode_log(batches), NEW / 1000)


def test_an_emptied_segment_that_a_replica_fills_goes_by_its_records(tmp_path, repair):
    batches = dated(NEW, NEW)
    written(*(replicas := [replica(tmp_path / "in", n, batches, rolls=[1], config=WEEK) for n in (1, 2)]))
    replicas[0].segments[1].file().write_bytes(b"")
    assert repair(exit_code=0)["steps"][0]["command"]


@pytest.mark.parametrize("seed", range(8))
def test_no_intact_batch_is_held_for_less_long_than_it_was(tmp_path, repair, seed):
    def held_until(folder):
        """By batch, the newest timestamp up to the end of its segment. Offsets must rise."""
        ages, newest, reached = {}, 0, 0
        for base, data in logs_in(folder).items():
            assert base >= reached
            offsets, reached = [], base
            while data:
                offset, length, delta, timestamp = struct.unpack_from(">qi11xi8xq", data)
                assert offset >= reached
                offsets.append(offset)
                data, newest, reached = data[12 + length :], max(newest, timestamp), offset + delta + 1
            ages |= dict.fromkeys(offsets, newest)
        return ages

    chance = random.Random(seed)
    batches = dated(*(T0 - chance.randrange(200) * HOUR for _ in range(12)))
    config = WEEK | {"segment.index.bytes": "24", "index.interval.bytes": chance.choice(["9", "700", "4096"])}
    leader = replica(tmp_path / "in", 1, batches, rolls=chance.sample(range(12), 4), config=config)
    written(leader)
    before, lost = held_until(leader.path), chance.sample(range(0, 60, 5), 4)
    for offset in lost:
        spoil(leader, offset, **chance.choice([{}, GARBAGE]))
    assert repair()["steps"][0]["command"]
    after = held_until(tmp_path / "out/t-0")
    assert [offset for offset, age in before.items() if offset not in lost and after[offset] < age] == []


@pytest.fixture
def crashed(tmp_path):
    """A start would cut the leader at offset 10, and the follower at 25."""
    replicas = [replica(tmp_path / "in", number, BATCHES, recovery_point=0) for number in (1, 2)]
    written(*replicas)
    for each, offset in zip(replicas, (10, 25), strict=True):
        (each.log_dir / ".kafka_cleanshutdown").unlink()
        spoil(each, offset)
    return replicas


@pytest.mark.parametrize("first", [0, 1])
def test_no_broker_starts_until_each_replica_that_could_cut_the_others_is_replaced(crashed, repair, first):
    def blockers():
        answers = (json.loads(run("verify", each.log_dir, "--json").stdout) for each in crashed)
        return [[blocker["code"] for blocker in answer["blockers"]] for answer in answers]

    steps = repair("--stopped", exit_code=0)["steps"]
    assert bash(steps[first]["command"]) == 0
    assert blockers() == [["unfinished-repair"] * (first == 1), ["unfinished-repair"] * (first == 0)]
    assert bash(steps[1 - first]["command"]) == 0
    assert blockers() == [[], []]
    assert [logs_in(each.path) for each in crashed] == [{0: encode_log(BATCHES)}] * 2


def test_a_follower_is_not_replaced_after_its_damaged_leader_has_run(crashed, repair):
    _, step = repair("--stopped", exit_code=0)["steps"]
    before = logs_in(crashed[1].path)
    (crashed[0].log_dir / "replication-offset-checkpoint").touch()
    assert (bash(step["command"]), logs_in(crashed[1].path)) == (1, before)


@pytest.mark.parametrize("archived", [0, 1])
def test_across_machines_the_leader_is_repaired_first(tmp_path, crashed, repair, archived):
    archive = shutil.make_archive(tmp_path / "other", "tar", crashed[archived].log_dir)
    shutil.rmtree(crashed[archived].log_dir)
    leader, follower = repair(archive, "--stopped", exit_code=0)["steps"]
    if archived:
        assert "Do not start broker 2" in leader["advice"]["loss"]["summary"]
    else:
        assert "Broker 1 would cut this copy back to offset 10" in doubts(follower)


def test_a_leader_that_cannot_be_read_at_all_is_still_repaired_first(tmp_path, crashed, repair):
    crashed[0].segments[0].file().write_bytes(b"\xa5" * 200)
    archive = shutil.make_archive(tmp_path / "other", "tar", crashed[0].log_dir)
    shutil.rmtree(crashed[0].log_dir)
    _, follower = repair(archive, "--stopped")["steps"]
    assert "Broker 1 would cut this copy back to offset 0" in doubts(follower)


def test_a_whole_copy_is_not_put_under_a_leader_that_was_not_read(tmp_path):
    written(follower := replica(tmp_path / "in", 2, BATCHES))
    backup = shutil.copytree(follower.path, tmp_path / "backup/t-0")
    spoil(follower, 5)
    [step] = ask("repair", tmp_path / "in", backup, "-o", tmp_path / "out")["steps"]
    assert "broker 1, which was not read" in doubts(step)


@pytest.mark.parametrize("content", [bytes(12), None])
def test_a_log_dir_without_sound_high_watermarks_gets_its_command(tmp_path, repair, content):
    leader = with_a_lost_batch(tmp_path, dated(NEW, NEW, NEW))
    checkpoint = leader.log_dir / "replication-offset-checkpoint"
    checkpoint.write_bytes(content) if content else checkpoint.unlink()
    [step] = repair()["steps"]
    assert bash(step["command"]) == 0
    assert ("replication-offset-checkpoint" in step["advice"]["loss"]["summary"]) == bool(content)
    assert logs_in(leader.path) == logs_in(tmp_path / "out/t-0")
