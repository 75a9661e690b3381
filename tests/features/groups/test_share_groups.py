"""The positions of share groups, from a replay of __share_group_state."""

import random

import pytest

import logparse
from logparse.system_topics.share_state import read_share_states
from tests.support.cli import ask, run
from tests.support.encoder import T0, Record, batch, batch_of, metadata, share_state
from tests.support.encoder.share_state import ACKNOWLEDGED, ARCHIVED, AVAILABLE, snapshot, tombstone, update
from tests.support.logdir import MINUTE, LogDir

T = metadata.id_for("t")


@pytest.fixture
def logs(logs):
    """Offsets 10 to 19 of `t`, in two segments that go after one and two minutes."""
    partition = logs.partition("t", config={"retention.ms": MINUTE})
    partition.segment(batch(5), base_offset=10)
    partition.segment(batch(5, timestamp=T0 + MINUTE))
    return logs


def store(logs, *records, index=0):
    logs.partition(share_state.TOPIC, index).segment(*map(batch_of, records))
    return logs


def groups(logs, *args):
    return ask("groups", logs.write(), "--now", T0, *args)


def screen(logs, *args, command="groups"):
    return " ".join(run(command, logs.write(), "--now", T0, *args).stdout.split())


def exit_code(logs, condition):
    return run("groups", logs.write(), "--now", T0, "--fail-on", condition).exit_code


def accepted(first, last):
    return first, last, ACKNOWLEDGED, 1


def add_partition_elsewhere(logs):
    logs.metadata.append(metadata.partition(metadata.id_for(share_state.TOPIC), 1, replicas=[2]))


@pytest.mark.parametrize(
    ("start", "batches", "expected"),
    [
        (4, [], (4, "lost", 6, 10, 16, 1)),
        (0, [accepted(0, 19)], (20, "caught-up", 0, 0, 0, None)),
        (0, [accepted(0, 5), (6, 9, ARCHIVED, 5)], (10, "at-risk", 0, 10, 10, 1)),
        (0, [accepted(0, 2), (3, 3, AVAILABLE, 1), accepted(4, 14)], (3, "lost", 1, 5, 6, 2)),
        (0, [accepted(2, 19)], (0, "lost", 2, 0, 2, None)),
        (14, [accepted(15, 19)], (14, "at-risk", 0, 1, 1, 1)),
        (15, [accepted(15, 24)], (25, "ahead", 0, 0, 0, None)),
        (-1, [], (None, "unknown", None, 10, 10, None)),
    ],
)
def test_finished_offsets_are_neither_lost_nor_at_risk(logs, start, batches, expected):
    store(logs, snapshot("g", T, -1), update("g", T, start, *batches))
    [found] = groups(logs)["positions"]
    *figures, minutes = expected
    assert [found[name] for name in ("committed_offset", "status", "lost", "readable", "lag")] == figures
    assert found["loses_at_ms"] == (None if minutes is None else T0 + minutes * MINUTE + 1)
    assert (found["group_type"], found["commit_expires_at_ms"]) == ("share", None)


def test_the_replay_agrees_with_a_model_that_keeps_each_offset(logs):
    chance, records, expected = random.Random(1), [], {}
    for group in map(str, range(150)):
        start, offsets = 0, {}
        records.append(snapshot(group, T, start))
        for _ in range(chance.randrange(8)):
            first = start + chance.randrange(6)
            last, state, count = first + chance.randrange(6), chance.randrange(5), chance.randrange(1, 3)
            write = chance.choice([update, update, update, snapshot])
            start += (step := chance.choice([0, 0, 1, 3]))
            offsets = offsets if write is update else {}
            stored_start = start if step or write is snapshot else -1
            records.append(write(group, T, stored_start, (first, last, state, count)))
            offsets |= {n: max(offsets.get(n, (0, 0)), (count, state)) for n in range(first, last + 1)}
        finished = {n for n, (_, state) in offsets.items() if state in (ACKNOWLEDGED, ARCHIVED)}
        while start in finished:
            start += 1
        expected[group] = start, {n for n in finished if n > start}
    [log] = logparse.inspect(store(logs, *records).write(), topics=share_state.TOPIC).partitions
    assert expected == {
        state.group: (state.start_offset, {n for pair in state.finished for n in range(*pair)})
        for state in read_share_states(log.evidence)
    }


def test_a_reset_a_deleted_group_and_a_deleted_topic(logs):
    store(
        logs,
        *(update("reset", T, 12, accepted(12, 19)), snapshot("reset", T, 11)),
        *(snapshot("deleted", T, 3), update("deleted", T, 4), tombstone("deleted", T)),
        snapshot("earlier", metadata.id_for("an earlier t"), 3),
    )
    assert [(p["group"], p["committed_offset"]) for p in groups(logs)["positions"]] == [("reset", 11)]


def test_a_loss_is_silent_and_needs_no_reset(logs):
    store(logs, snapshot("g", T, 4, accepted(6, 7)))
    logs.offsets_partition("g").append(batch_of(share_state.member("g", "m", "t")))
    answer = groups(logs, "--group", "g", "--topic", "t")
    [found] = answer["positions"]
    assert (found["skips"], found["members"]) == ({"earliest": 4, "latest": 4}, 1)
    assert (answer["uncommitted"], answer["share_coverage"]) == ([], {"seen": 1, "total": 1})
    text = screen(logs, "--group", "g")
    assert "The group skips 4 unacknowledged offsets without an error" in text
    assert "g is a share group." in text
    assert "1 of 1 partitions of __share_group_state were read" in text
    assert "kafka-consumer-groups" not in text
    assert "OffsetOutOfRange" not in text


@pytest.mark.parametrize(
    ("start", "failing"), [(9, {"lost", "loss:2m"}), (10, {"loss:2m"}), (20, set()), (-1, {"partial"})]
)
def test_fail_on(logs, start, failing):
    store(logs, snapshot("g", T, start))
    assert {name for name in ("lost", "loss:2m", "partial") if exit_code(logs, name) == 1} == failing


def test_finished_offsets_have_no_victim(logs):
    store(logs, snapshot("g", T, 10, accepted(11, 13)), snapshot("idle", T, 10, accepted(10, 19)))
    victims = [{"group": "g", "offsets": 2}]
    [step] = ask("plan", logs.write(), "--now", T0, "--topic", "t", "--free", "1")["steps"]
    assert (step["kind"], step["victims"], step["advice"]["loss"]["victims"]) == ("unread", victims, victims)
    what_if = ask("predict", logs.path, "--now", T0 + 2, "--set", "t:retention.ms=1")["what_if"]
    assert (what_if["victims"], what_if["share_coverage"]) == (victims, {"seen": 1, "total": 1})


def test_the_other_views_show_share_groups(logs, tmp_path):
    store(logs, snapshot("late", T, 4), snapshot("new", T, -1))
    timeline = screen(logs, "--timeline", "--topic", "t", "--all", command="predict")
    assert "late has lost 6" in timeline
    assert "new has acknowledged nothing yet" in timeline
    metrics = screen(logs, command="metrics")
    assert 'group="late",topic="t",group_type="share"} 6' in metrics
    assert "kafka_segments_share_state_partition_seen{" in metrics
    run("report", logs.path, "--now", T0, "-o", tmp_path / "report.html")
    assert "share group" in (tmp_path / "report.html").read_text()


def test_only_incomplete_coverage_rules_out_an_all_clear(logs):
    store(logs, snapshot("g", T, 20))
    assert "No group has lost data, and none is about to." in screen(logs)
    add_partition_elsewhere(logs)
    assert "a loss is still possible. Only 1 of the 2 partitions of __share_group_state" in screen(logs)
    assert exit_code(logs, "partial") == 1
    assert "1 of 2 partitions of __share_group_state" in screen(logs, "--timeline", command="predict")
    what_if = ask("predict", logs.path, "--now", T0, "--set", "t:retention.ms=1")["what_if"]
    assert any("__share_group_state" in sentence for sentence in what_if["unseen"])


def test_a_share_group_whose_state_is_elsewhere_is_no_newcomer(logs):
    add_partition_elsewhere(store(logs))
    logs.offsets_partition("g").append(batch_of(share_state.group_metadata("g")))
    answer = groups(logs, "--group", "g")
    assert (answer["uncommitted"], answer["commands"]) == ([], [])


def test_a_name_that_no_broker_here_knows_may_be_a_share_group(logs):
    add_partition_elsewhere(store(logs))
    offsets_id = metadata.id_for("__consumer_offsets")
    logs.metadata += [metadata.topic("__consumer_offsets", offsets_id)]
    logs.metadata += [metadata.partition(offsets_id, 0, replicas=[2])]
    assert "If g is a share group, this does not apply" in screen(logs, "--group", "g")


def test_a_copy_that_is_out_of_sync_does_not_count(logs):
    store(logs, snapshot("g", T, 4))
    state_id = metadata.id_for(share_state.TOPIC)
    logs.metadata.append(metadata.partition_change(state_id, 0, replicas=[1, 2], leader=2, isr=[2]))
    answer = groups(logs)
    assert (answer["positions"], answer["share_coverage"]) == ([], {"seen": 0, "total": 1})


@pytest.mark.parametrize("spoil", [lambda value: value[:-9], lambda value: b"\0\1" + value[2:]])
def test_a_bad_record_is_named_and_the_other_partitions_are_read(logs, spoil):
    record = update("bad", T, 4)
    store(logs, snapshot("bad", T, 2), Record(record.key, spoil(record.value), T0))
    answer = groups(store(logs, snapshot("good", T, 20), index=1))
    [error] = (finding for finding in answer["findings"] if finding["severity"] == "error")
    assert error["file"].endswith("__share_group_state-0")
    assert "the record at offset 1 cannot be decoded" in error["message"]
    assert [position["group"] for position in answer["positions"]] == ["good"]
    assert answer["share_coverage"] == {"seen": 1, "total": 2}


def test_without_metadata_the_folders_name_the_topics(tmp_path):
    logs, elsewhere = LogDir(tmp_path / "bare"), metadata.id_for("elsewhere")
    logs.partition("t").segment(batch(5), base_offset=10)
    store(logs, snapshot("g", T, 4), snapshot("g", elsewhere, 4)).metadata.clear()
    answer = groups(logs)
    assert [(p["topic"], p["lost"]) for p in answer["positions"]] == [("t", 6), (elsewhere, None)]
    assert answer["share_coverage"] == {"seen": 1, "total": 50}


def test_dump_decodes_the_values(logs):
    store(logs, snapshot("g", T, 4, (5, 6, ARCHIVED, 7)))
    [row] = run("dump", logs.write(), "--topic", share_state.TOPIC, "--format", "jsonl").rows
    assert row["decoded"]["value"] == {
        "snapshotEpoch": 1,
        "stateEpoch": 2,
        "leaderEpoch": 3,
        "startOffset": 4,
        "deliveryCompleteCount": 4,
        "createTimestamp": T0,
        "writeTimestamp": T0 + 1,
        "stateBatches": [{"firstOffset": 5, "lastOffset": 6, "deliveryState": 4, "deliveryCount": 7}],
    }
