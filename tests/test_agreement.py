"""Wherever two commands state the same fact about a damaged cluster, they state the same.

For a longer hunt: SEGMENTS_CLUSTERS=200 pytest tests/test_agreement.py
"""

import os
import re
from collections import Counter

import pytest

import logparse
from logparse.units import format_size
from tests.support.captures import assert_same_answers
from tests.support.generated_cluster import PLAIN, GeneratedCluster
from tests.support.statements import Statements, column, copy_of, generated, offsets_by_topic

DAMAGE = "bad-crc", "bad-framing", "bad-offset", "torn-tail"
LEFTOVERS = {"deleted": ".deleted files", "delete-dirs": "-delete folders", "stray-dirs": "-stray folders"}


@pytest.fixture(scope="module", params=range(int(os.environ.get("SEGMENTS_CLUSTERS", "6"))))
def said(request, tmp_path_factory):
    cluster = GeneratedCluster(tmp_path_factory.mktemp("cluster"), seed=request.param)
    return Statements(cluster, tmp_path_factory.mktemp("output"))


def best_brokers(said):
    return column(said.topics("replicas", "partitions"), "best_broker_id")


def compared_copies(said):
    sets = said.topics("replicas", "partitions")
    return {(topic, copy["broker_id"]): copy for topic, row in sets.items() for copy in row["copies"]}


def copies_with_known_ends(said):
    return {
        copy: row
        for copy, row in said.copies("ls", "partitions").items()
        if row["log_end_offset"] is not None
    }


def judged_positions(said):
    """A group's position is unknown only where no copy has a known end."""
    positions = {topic: row for topic, row in said.topics("groups", "positions").items() if row["broker_id"]}
    assert set(positions) == {topic for topic, _ in copies_with_known_ends(said)}
    return positions


def of_best_copies(said, values):
    return {topic: values.get((topic, broker)) for topic, broker in best_brokers(said).items()}


def first_copies(manifest_rows):
    return {topic: row["copies"][0]["broker_id"] for topic, row in manifest_rows.items()}


def offsets_on(broker, messages):
    return offsets_by_topic(
        (m.partition.topic, m.offset) for m in messages if m.partition.broker_id == broker
    )


def assert_outrun(replica_set, broker):
    """Consumers stay with a leader, even where a follower's files hold more of the leader's log."""
    copies = {copy["broker_id"]: copy for copy in replica_set["copies"]}
    assert replica_set["leader_id"] in (broker, None)
    assert broker in (replica_set["isr"] or copies)
    assert copies[broker]["would_lose"] == 0
    assert copies[broker]["log_end_offset"] < copies[replica_set["best_broker_id"]]["log_end_offset"]


def test_the_best_copy(said):
    best = best_brokers(said)
    assert set(best) == set(said.cluster.topics)
    for topic, position in judged_positions(said).items():
        if position["broker_id"] != best[topic] and (topic, best[topic]) in copies_with_known_ends(said):
            assert_outrun(said.topics("replicas", "partitions")[topic], position["broker_id"])
    assert first_copies(said.exported()[0]) == best
    assert first_copies(said.repaired).items() <= best.items()
    assert {each.topic: each.best_broker_id for each in logparse.replicas(said.inspection).partitions} == best


@pytest.mark.parametrize("field", ["log_start_offset", "log_end_offset"])
def test_the_bounds_of_each_log(said, field):
    listed = column(copies_with_known_ends(said), field)
    live = (each for each in said.inspection.partitions if each.state == "live")
    inspected = {(each.topic, each.broker_id): getattr(each, field) for each in live}
    for stated in column(compared_copies(said), field), inspected:
        assert {copy: stated.get(copy) for copy in listed} == listed
    assert {copy_of(row): row[field] for row in judged_positions(said).values()}.items() <= listed.items()


def test_where_reading_starts(said):
    starts = column(said.copies("ls", "partitions"), "log_start_offset")
    assert starts.items() <= said.gauge("log_start_offset", "topic", "broker").items()
    served = column(judged_positions(said), "log_start_offset")
    expected = {
        topic: max(start, served.get(topic, 0)) for topic, start in of_best_copies(said, starts).items()
    }
    assert column(said.exported()[0], "start_offset") == expected
    for broker in said.cluster.log_dirs:
        assert [t for t, offsets in said.dumped(broker).items() if offsets[0] < starts[t, broker]] == []


def test_lag_and_loss(said):
    positions = judged_positions(said)
    for topic, position in positions.items():
        copy = said.copies("ls", "partitions")[copy_of(position)]
        assert position["lag"] == max(0, copy["high_watermark"] - position["committed_offset"]), topic
        assert position["lost"] == max(0, copy["log_start_offset"] - position["committed_offset"]), topic
    lost = column(positions, "lost")
    assert said.gauge("group_lost_offsets", "topic") == lost
    in_library = logparse.groups(said.inspection).positions
    assert {each.topic: each.lag for each in in_library if each.replica} == column(positions, "lag")
    told = [f["message"] for f in said.json("summary")["findings"] if f["code"] == "group-lost-data"]
    assert [int(message.split()[4]) for message in told] == [sum(lost.values())] * any(lost.values())


def test_the_records_that_a_broker_loads(said):
    messages = [m for m in logparse.iter_messages(said.inspection, []) if PLAIN.encode() in m.value]
    for broker in said.cluster.log_dirs:
        dumped = said.dumped(broker, "--grep", PLAIN)
        assert all(offsets == sorted(set(offsets)) for offsets in dumped.values())
        assert said.exported("--broker", broker, "--include-uncommitted", "--grep", PLAIN)[1] == dumped
        assert offsets_on(broker, messages) == dumped


def test_the_committed_offsets(said):
    messages = list(logparse.iter_messages(said.inspection, [], committed=True))
    for broker in said.cluster.log_dirs:
        assert offsets_on(broker, messages) == said.dumped(broker, "--committed")
    tables = logparse.iter_record_batches(said.inspection, [])
    rows = (row for table in tables for row in table.select(["topic", "offset"]).to_pylist())
    assert offsets_by_topic((row["topic"], row["offset"]) for row in rows) == said.exported()[1]


def test_dump_and_export_judge_transactions_alike(said):
    for broker in said.cluster.log_dirs:
        assert said.dumped(broker, "--committed") == said.exported("--broker", broker)[1]


def holes(findings):
    return {(f["file"], f["position"], f["code"]) for f in findings if f["code"] in DAMAGE}


def test_the_holes(said):
    verified = holes(said.json("verify")["findings"])
    assert holes(said.json("ls", "--deep")["findings"]) == verified
    findings = []
    for _ in logparse.iter_batches(said.inspection, findings, include_deleted=True):
        pass
    assert holes(vars(part) for finding in findings for part in finding.each()) == verified
    with_holes = {re.sub(r"-0(\..*)?$", "", file.split("/")[-2]) for file, _, _ in verified}
    assert with_holes <= said.cluster.damaged_topics


def lost_offsets(row):
    return [(gap["from_offset"], gap["to_offset"]) for gap in row["gaps"] if gap["cause"] == "lost"]


def test_what_no_copy_can_fill(said):
    exported, _ = said.exported("--include-uncommitted")
    for topic, row in said.repaired.items():
        assert lost_offsets(row) == lost_offsets(exported[topic]), topic
    assert {topic for topic, row in exported.items() if lost_offsets(row)} <= said.cluster.damaged_topics


def test_the_size_of_each_log(said):
    listed = said.copies("ls", "partitions")
    sizes = column(listed, "size_bytes")
    assert column(said.copies("explain", "partitions"), "size_bytes") == sizes
    assert column(compared_copies(said), "size_bytes").items() <= sizes.items()
    forecast, scheduled = said.json("predict"), Counter()
    for row in generated([*forecast["deletions"], *forecast["kept"]]):
        scheduled[copy_of(row)] += row["size_bytes"]
    assert scheduled == Counter(sizes)


def test_disk_use_and_leftovers(said):
    explained = said.json("explain")
    classes = explained["allocated_bytes"]
    files = [file.stat() for file in said.cluster.path.rglob("*") if file.is_file()]
    assert sum(explained["bytes"].values()) == sum(file.st_size for file in files)
    assert said.gauge("disk_bytes", "class") == classes
    assert sum(said.gauge("leftover_bytes", "broker").values()) == sum(classes[kind] for kind in LEFTOVERS)

    told = "".join(f["message"] for f in said.json("summary")["findings"] if f["code"] == "leftovers")
    plan = said.json("plan", "--free", "1TiB")
    for kind, place in LEFTOVERS.items():
        assert (f"{format_size(classes[kind])} in {place}" in told) == bool(classes[kind]), told
        steps = (step for step in [*plan["steps"], *plan["withheld"]] if step["kind"] == kind.rstrip("s"))
        assert sum(step["allocated_bytes"] for step in steps) == classes[kind]


def test_the_times_of_deletions(said):
    deletions = generated(said.json("predict")["deletions"])
    first_ms = {copy_of(row): row["due_at_ms"] for row in reversed(deletions)}
    explained = column(said.copies("explain", "partitions"), "due_at_ms")
    assert {copy: at_ms for copy, at_ms in explained.items() if at_ms} == first_ms
    seconds = said.gauge("next_deletion_timestamp_seconds", "topic", "broker", basis="schedule")
    assert {copy: round(1000 * at) for copy, at in seconds.items()} == first_ms
    in_library = logparse.predict(said.inspection).deletions
    assert [each.due_at_ms for each in in_library] == [row["due_at_ms"] for row in deletions]
    if first_ms:
        assert said.json("summary")["next_deletion"]["at_ms"] <= min(first_ms.values())


def test_when_a_group_loses_records(said):
    deletions, positions = said.json("predict")["deletions"], judged_positions(said)
    for position in positions.values():
        unread = max(position["committed_offset"], position["log_start_offset"])
        own = (row for row in deletions if copy_of(row) == copy_of(position))
        expected = next((row["due_at_ms"] for row in own if row["log_start_offset_after"] > unread), None)
        assert position["loses_at_ms"] == expected, position
    seconds = said.gauge("group_loss_timestamp_seconds", "topic", basis="schedule")
    assert seconds == {topic: at / 1000 for topic, at in column(positions, "loses_at_ms").items() if at}


@pytest.mark.parametrize("deep", [False, True], ids=["quick", "deep"])
def test_directories_and_their_captures(said, tmp_path, deep):
    assert_same_answers(
        list(said.cluster.log_dirs.values()), tmp_path, said.now_ms, deep=deep, in_order=False
    )
