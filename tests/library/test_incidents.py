"""The functions that say who is hurt, what happened and what to do."""

import json
import shlex

import pytest

import logparse
from tests.library.shared import KIB, TRUTH, codes, corrupt_last_byte
from tests.support.encoder import T0, batch, batch_of, metadata, share_state
from tests.support.logdir import HOUR, MINUTE, SECOND


def test_groups_agree_with_the_broker(tutorial):
    answer = logparse.groups(tutorial)
    assert (answer.coverage.seen, answer.coverage.total, answer.coverage.is_complete) == (1, 1, True)
    positions = {position.group: position for position in answer.positions}
    assert sorted(positions) == [recorded["group"] for recorded in TRUTH["groups"]]
    for recorded in TRUTH["groups"]:
        position = positions[recorded["group"]]
        assert (position.topic, position.partition) == (recorded["topic"], recorded["partition"])
        assert position.committed_offset == recorded["committed_offset"]
    late, billing = positions["g-latest"], positions["billing"]
    assert (late.status, late.lag, late.lost, late.skips) == ("lost", 11, 6, {"earliest": 6, "latest": 11})
    assert (billing.status, billing.lag, billing.lost, billing.loses_at_ms) == ("caught-up", 0, 0, None)
    assert (list(answer.uncommitted), list(answer.findings)) == ([], [])


def test_groups_take_saved_offsets_and_names(logs, events, offsets_file):
    inspection = logparse.inspect(logs.write(), now=T0 + 3 * MINUTE)
    [position] = logparse.groups(inspection, offsets=offsets_file, names="saved").positions
    assert (position.group, position.status, position.loses_at_ms) == ("saved", "at-risk", T0 + HOUR + 1)


def test_groups_include_share_groups(logs, events):
    logs.commit("billing", "events", 0, 2)
    state = share_state.snapshot("workers", metadata.id_for("events"), 3)
    logs.partition(share_state.TOPIC).segment(batch_of(state))
    answer = logparse.groups(logparse.inspect(logs.write(), now=T0))
    assert (answer.share_coverage.seen, answer.share_coverage.total) == (1, 1)
    found = {p.group: (p.group_type, p.committed_offset) for p in answer.positions}
    assert found == {"billing": ("consumer", 2), "workers": ("share", 3)}


def test_groups_report_a_named_group_that_has_no_commit(tutorial):
    answer = logparse.groups(tutorial, names=["newcomer"])
    assert list(answer.positions) == []
    rows = {(row.group, row.topic, row.committed_offset, row.lost) for row in answer.uncommitted}
    assert ("newcomer", "payments", None, 0) in rows


def test_plan_gives_steps_with_victims_and_a_command(logs, events, offsets_file):
    inspection = logparse.inspect(logs.write(), now=T0 + 3 * MINUTE)
    [plan] = logparse.plan(inspection, free_bytes=60 * KIB, offsets=offsets_file).plans
    [step] = plan.steps
    assert step.allocated_bytes == events.segments[0].file().stat().st_blocks * 512
    assert (plan.is_reached, plan.freed_bytes) == (True, step.allocated_bytes)
    assert (step.kind, step.partition.name) == ("unread", "events-0")
    assert [(victim.group, victim.offsets) for victim in step.victims] == [("saved", 3)]

    # The words are quoted already, so joining them with spaces gives a line for a shell.
    assert isinstance(step.command, list)
    words = shlex.split(" ".join(step.command).rpartition("&&")[2])
    assert words[0] == "echo"
    request = json.loads(" ".join(words[1 : words.index("|")]))
    assert request == {"version": 1, "partitions": [{"topic": "events", "partition": 0, "offset": 5}]}
    assert words[words.index("|") + 1] == "kafka-delete-records.sh"


def test_plan_for_a_stopped_broker_needs_no_broker(logs, events):
    logs.running = False
    inspection = logparse.inspect(logs.write(), now=T0 + 3 * MINUTE)
    [plan] = logparse.plan(inspection, KIB**3, stopped=True).plans
    assert plan.is_reached is False
    [step] = plan.steps
    line = " ".join(step.command)
    assert str(events.path) in line
    assert "--bootstrap-server" not in line


def test_plan_is_steered_by_its_arguments(logs, events):
    inspection = logparse.inspect(logs.write(), now=T0 + 3 * MINUTE)

    def log_starts(**options):
        [plan] = logparse.plan(inspection, **options).plans
        return [step.log_start_offset_after for step in plan.steps]

    assert log_starts(free_bytes=100 * KIB, broker_ids=[1]) == [10]
    assert log_starts(free_bytes=100 * KIB, keep_ms=150 * SECOND) == [5]
    assert log_starts(free_bytes=100 * KIB, protect="ev*") == []
    assert log_starts(free_share=0.2, disk_bytes=KIB**3) == []
    assert logparse.plan(inspection, free_share=0.99, disk_bytes=256 * KIB).is_reached is False


@pytest.mark.parametrize(
    "options", [{"free_share": 20}, {"free_bytes": -1}, {"disk_bytes": 0}, {"keep_ms": -1}]
)
def test_plan_refuses_a_figure_that_is_out_of_range(tutorial, options):
    with pytest.raises(logparse.InputError, match=next(iter(options))):
        logparse.plan(tutorial, **options)


def test_summary_gives_the_overview_and_the_gravest_finding_first(logs, events, offsets_file):
    events.log_start = 3
    inspection = logparse.inspect(logs.write(), now=T0 + 3 * MINUTE)
    summary = logparse.summary(inspection, offsets=offsets_file, disk_bytes=KIB)
    assert codes(summary.findings) == ["volume-filling", "group-lost-data"]
    assert summary.findings[1].message == "Group saved has lost 1 unread offset of events."
    [volume], largest = summary.overview.volumes, summary.overview.topics[0]
    assert (volume.space.log_dirs, volume.space.free_bytes) == ([str(logs.path)], 0)
    assert (volume.space.used_bytes > 3 * 63 * KIB, volume.full_at_ms) == (True, inspection.now_ms)
    assert largest.topic == "events"
    assert largest.allocated_bytes == sum(s.file().stat().st_blocks * 512 for s in events.segments)
    assert summary.unseen == ["Some retention settings are assumed. Give --broker-config."]


def test_replicas_finds_what_the_stopped_broker_alone_holds(failover):
    answer = logparse.replicas(failover)
    orders = answer.partitions[0]
    assert (orders.topic, orders.partition, orders.status) == ("orders", 0, "diverged")
    assert (orders.leader_id, orders.isr, orders.best_broker_id) == (3, [3], 3)
    assert (orders.diverges_at_offset, orders.unseen_brokers) == (10, [])
    assert [
        (
            copy.broker_id,
            copy.log_start_offset,
            copy.log_end_offset,
            copy.would_lose,
            copy.would_lose_committed,
        )
        for copy in orders.copies
    ] == [(2, 0, 18, 8, 8), (3, 0, 25, 0, 0)]
    assert codes(answer.findings) == ["rejoin-truncates"]
    stopped = answer.balance[1]
    assert (stopped.broker_id, stopped.replicas, stopped.leaders) == (2, 4, 0)
    assert stopped.log_dir.endswith("broker-2.tar.gz/kafka-logs")
    held = [p for p in failover.partitions if p.broker_id == 2 and p.topic != "__cluster_metadata"]
    assert stopped.size_bytes == sum(segment.size_bytes for p in held for segment in p.segments)


def test_history_links_a_lowered_retention_to_the_loss(failover):
    history = logparse.history(failover)
    [change] = [event for event in history.events if event.kind == "config" and event.topic == "clicks"]
    assert (change.key, change.old, change.new, change.is_exact) == (
        "retention.ms",
        "604800000",
        "1000",
        True,
    )
    deletion, deleted_topic, election = (event for event in history.events if event.is_loss)
    assert (deletion.partition, deletion.offsets, deletion.group) == (0, range(20), None)
    assert deletion.cause_at_ms == change.at_ms > history.since_ms
    assert "Group billing had not read 17 of them." in deletion.message
    assert (deleted_topic.kind, deleted_topic.topic) == ("topic-deleted", "drafts")
    assert (election.kind, election.topic, election.broker_id) == ("unclean-election", "orders", 3)
    assert history.findings == []


def test_history_names_a_group_from_saved_offsets(logs, events, offsets_file):
    events.log_start = 7
    history = logparse.history(logparse.inspect(logs.write(), now=T0), offsets=offsets_file)
    assert "Group saved had not read 5 of them." in history.events[-1].message


def test_repair_writes_what_can_be_saved(logs, tmp_path):
    segment = logs.partition("events").segment(batch(3), batch(2))
    logs.write()
    corrupt_last_byte(segment)
    inspection = logparse.inspect(logs.path, now=T0, deep=True)
    result = logparse.repair(
        inspection,
        output=tmp_path / "out",
        lost_markers="abort",
        stopped=True,
        last_copy=True,
        allow_expiry=False,
    )
    [repaired], [step] = result.partitions, result.steps
    assert (repaired.topic, repaired.partition, repaired.records, result.is_complete) == (
        "events",
        0,
        3,
        False,
    )
    assert [(gap.from_offset, gap.to_offset, gap.cause) for gap in repaired.gaps] == [(3, 4, "lost")]
    assert f"cp -Rp {repaired.path} new" in step.command
    with pytest.raises(logparse.PathError, match="is a log dir"):
        logparse.repair(inspection, logs.path / "out")
