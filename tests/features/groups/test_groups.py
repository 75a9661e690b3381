"""Positions, from a replay of __consumer_offsets."""

import subprocess

import pytest

import logparse
from logparse.system_topics.commits import coordinator_partition
from tests.support import FIXTURES
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, batch_of, marker, metadata, offsets
from tests.support.logdir import DAY, MINUTE, LogDir


@pytest.fixture
def logs(logs):
    """Offsets 10 to 19 of `t`, in two segments that go after one and two minutes."""
    partition = logs.partition("t", config={"retention.ms": MINUTE})
    partition.segment(batch(5), base_offset=10)
    partition.segment(batch(5, timestamp=T0 + MINUTE))
    return logs


def positions(logs, *args):
    return ask("groups", logs.write(), "--now", T0, *args)["positions"]


def commits(logs):
    return {position["group"]: position["committed_offset"] for position in positions(logs)}


def screen(*args):
    return " ".join(run("groups", *args, "--now", T0).stdout.split())


def in_transaction(record, producer_id=7):
    return batch_of(record, producer_id=producer_id, producer_epoch=0, transactional=True)


def test_the_tutorials_payments():
    answer = ask("groups", FIXTURES / "tutorial/snapshot.tar.gz", "--group", "g-latest")
    [position] = answer["positions"]
    assert [position[name] for name in ("lag", "lost", "readable", "skips")] == [
        11,
        6,
        5,
        {"earliest": 6, "latest": 11},
    ]


@pytest.mark.parametrize(
    ("commit", "status", "lag", "lost", "loses_at_ms", "latest"),
    [
        (9, "lost", 11, 1, T0 + MINUTE + 1, 11),
        (10, "at-risk", 10, 0, T0 + MINUTE + 1, 0),
        (14, "at-risk", 6, 0, T0 + MINUTE + 1, 0),
        (15, "at-risk", 5, 0, T0 + 2 * MINUTE + 1, 0),
        (20, "caught-up", 0, 0, None, 0),
        (21, "ahead", 0, 0, None, 0),
    ],
)
def test_each_side_of_each_edge(logs, commit, status, lag, lost, loses_at_ms, latest):
    logs.commit("g", "t", 0, commit)
    [found] = positions(logs)
    assert [found[name] for name in ("status", "lag", "lost", "loses_at_ms")] == [
        status,
        lag,
        lost,
        loses_at_ms,
    ]
    assert found["skips"] == {"earliest": lost, "latest": latest}


def test_every_value_version_and_the_last_commit_wins(logs):
    for version in offsets.COMMIT_VERSIONS:
        logs.commit(f"v{version}", "t", 0, 19, version=version)
        logs.commit(f"v{version}", "t", 0, 10 + version, version=version)
    logs.commit("gone", "t", 0, 12)
    logs.offsets_partition("gone").append(batch_of(offsets.tombstone("gone", "t", 0)))
    assert commits(logs) == {"v0": 10, "v1": 11, "v2": 12, "v3": 13, "v4": 14}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([], 11),
        ([marker(7)], 12),
        ([marker(7, commit=False)], 11),
        ([marker(8)], 11),
        ([batch_of(offsets.commit("g", "t", 0, 13)), marker(7)], 13),
        ([batch_of(offsets.tombstone("g", "t", 0)), marker(7)], None),
    ],
)
def test_a_transactional_commit_counts_only_once_committed(logs, after, expected):
    logs.commit("g", "t", 0, 11)
    logs.offsets_partition("g").append(in_transaction(offsets.commit("g", "t", 0, 12)), *after)
    assert commits(logs).get("g") == expected


def test_a_commit_for_an_earlier_topic_of_the_name_is_void(logs):
    logs.commit("old", "t", 0, 3, topic_id=metadata.id_for("an earlier t"))
    logs.commit("new", "t", 0, 12, topic_id=metadata.id_for("t"))
    assert commits(logs) == {"new": 12}


@pytest.mark.parametrize(
    ("topics", "expires_at_ms"), [(None, T0 + 8 * DAY), (["t"], None), (["other"], T0 + 7 * DAY)]
)
def test_a_commit_expires_unless_a_member_subscribes(logs, topics, expires_at_ms):
    logs.commit("g", "t", 0, 12)
    logs.offsets_partition("g").append(
        batch_of(offsets.classic_group("g", topics=topics, timestamp=T0 + DAY))
    )
    assert positions(logs)[0]["commit_expires_at_ms"] == expires_at_ms


@pytest.mark.parametrize(("group", "partition"), [("my-group", 12), ("polygenelubricants", 0)])
def test_the_coordinators_partition(group, partition):
    assert coordinator_partition(group, 50) == partition


def two_brokers(tmp_path):
    """Both hold `t`; each holds one of the two offsets partitions, which has one group."""
    brokers = [LogDir(tmp_path / f"kafka-{number}", broker_id=number) for number in (1, 2)]
    for index, logs in enumerate(brokers):
        logs.partition("t", config={"retention.ms": -1}).segment(batch(5))
        own = logs.partition(offsets.TOPIC, index, config={"cleanup.policy": "compact"})
        own.append(batch_of(offsets.commit(f"g{index}", "t", 0, 5)))
        logs.metadata.append(
            metadata.partition(metadata.id_for(offsets.TOPIC), 1 - index, replicas=[2 - index])
        )
    return [logs.write() for logs in brokers]


def test_part_of_the_cluster_is_never_an_all_clear(tmp_path):
    first, second = two_brokers(tmp_path)
    assert screen(first).startswith(
        "No loss was found, but a loss is still possible. Only 1 of the 2 partitions of __consumer_offsets"
    )
    assert run("groups", first, "--fail-on", "partial").exit_code == 1
    assert screen(first, second).startswith("No group has lost data, and none is about to.")
    answer = ask("groups", tmp_path, "--fail-on", "partial")
    assert (answer["coverage"], [p["group"] for p in answer["positions"]]) == (
        {"seen": 2, "total": 2},
        ["g0", "g1"],
    )


def test_a_size_limit_is_never_an_all_clear(logs):
    logs.commit("g", "t", 0, 20)
    assert "a loss is still possible" in screen(logs.write(), "--set", "retention.bytes=1GiB")


def test_a_local_deletion_is_no_loss(tmp_path):
    logs = LogDir(tmp_path)
    logs.partition("t", config={"remote.storage.enable": "true"}, log_start=0).segment(
        batch(5), base_offset=10
    )
    logs.commit("g", "t", 0, 3)
    [found] = positions(logs)
    assert [found[name] for name in ("lost", "readable", "loses_at_ms", "status")] == [0, 12, None, "unknown"]


def test_a_group_that_has_not_moved_yet(logs):
    answer = ask("groups", logs.write(), "--now", T0, "--group", "newcomer")
    [start] = answer["uncommitted"]
    assert (start["log_start_offset"], start["skips"], start["loses_at_ms"]) == (
        10,
        {"earliest": 0, "latest": 10},
        T0 + MINUTE + 1,
    )
    assert answer["commands"] == [
        'kafka-consumer-groups.sh --bootstrap-server "$BOOTSTRAP" --describe --group newcomer 2>&1'
        " | segments confirm --commits newcomer:t:0=none"
        ' && kafka-consumer-groups.sh --bootstrap-server "$BOOTSTRAP" --group newcomer --topic t:0'
        " --reset-offsets --to-earliest --execute"
    ]


def test_offsets_from_a_file(logs, tmp_path):
    (tmp_path / "offsets.txt").write_text(
        "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG\nfar t 0 4 20 16\n"
    )
    [found] = positions(logs, "--offsets", tmp_path / "offsets.txt")
    assert (found["group"], found["lost"], found["source"]) == ("far", 6, "offsets-file")


@pytest.mark.parametrize(
    "name", ['it\'s "x"', "a\nb\x1b[2J", "$(touch pwned)`id`", "=1+1", "<script>", "é\\ {}"]
)
def test_a_hostile_name_stays_text(logs, tmp_path, name):
    logs.commit(name, "t", 0, 3)
    table = run("groups", logs.write(), "--now", T0).stdout
    assert "\x1b" not in table
    command = table[table.rindex("kafka-consumer-groups.sh") :].replace(
        "kafka-consumer-groups.sh", "printf '%s\\0'"
    )
    words = subprocess.run(
        ["bash", "-c", command], capture_output=True, check=True, cwd=tmp_path
    ).stdout.split(b"\0")
    assert words[2:4] == [b"--group", name.encode()]
    assert not run("groups", logs.path, "--format", "csv").stdout.split("\n", 1)[1].startswith("=")


def test_a_tiered_topic_still_loses_data_at_its_total_limit(tmp_path):
    logs = LogDir(tmp_path)
    config = {"remote.storage.enable": "true", "local.retention.ms": 0}
    logs.partition("t", config=config, log_start=0).segment(batch(5, timestamp=T0 - DAY))
    logs.commit("g", "t", 0, 3)
    assert [positions(logs)[0][name] for name in ("loses_at_ms", "remote_loss_at_ms")] == [
        None,
        T0 + 6 * DAY + 1,
    ]
    change = ask("predict", logs.path, "--now", T0, "--set", "retention.ms=1h")["what_if"]
    assert change["victims"] == [{"group": "g", "offsets": 2}]


def test_uploads_turned_off_do_not_lose_what_is_remote(tmp_path):
    logs = LogDir(tmp_path)
    config = {"remote.storage.enable": "true", "remote.log.copy.disable": "true"}
    logs.partition("t", config=config, log_start=0).segment(batch(5), base_offset=100)
    logs.commit("g", "t", 0, 20)
    assert positions(logs)[0]["lost"] == 0


def test_a_consumer_that_commits_while_we_read_is_not_ahead(logs):
    logs.commit("g", "t", 0, 20)
    inspection = logparse.inspect(logs.write(), now=T0)
    logs.partitions[0].append(batch(2))
    logs.commit("g", "t", 0, 22)
    logs.write()
    assert [position.status for position in logparse.groups(inspection).positions] == ["caught-up"]


def test_no_reset_is_advised_on_a_followers_word(logs):
    logs.metadata.append(metadata.partition_change(metadata.id_for("t"), 0, leader=2, replicas=[2, 1]))
    logs.commit("g", "t", 0, 25)
    answer = ask("groups", logs.write(), "--now", T0)
    assert (answer["positions"][0]["status"], answer["commands"]) == ("unknown", [])


def test_a_dead_leaders_copy_gives_way_to_a_current_one(tmp_path):
    dead, alive = (LogDir(tmp_path / str(number), broker_id=number) for number in (1, 3))
    dead.partition("t").segment(batch(50))
    alive.partition("t").segment(batch(5), base_offset=90)
    alive.commit("g", "t", 0, 5)
    alive.metadata.append(metadata.partition_change(metadata.id_for("t"), 0, leader=2, replicas=[1, 2, 3]))
    assert ask("groups", dead.write(), alive.write(), "--now", T0)["positions"][0]["lost"] == 85


def test_a_cleaners_swap_in_progress_is_no_loss(tmp_path):
    logs = LogDir(tmp_path)
    partition = logs.partition("t", config={"cleanup.policy": "compact"}, leader_epochs=[(0, 0)])
    partition.segment(batch(5), state="deleted")
    partition.segment(batch(5), base_offset=0, state="swap")
    partition.segment(batch(5))
    logs.commit("g", "t", 0, 2)
    assert positions(logs)[0]["lost"] == 0
    assert len(run("dump", logs.path, "--topic", "t", "--format", "jsonl").rows) == 10


def test_a_replica_filled_from_a_compacted_log_has_lost_nothing(tmp_path):
    logs = LogDir(tmp_path)
    logs.partition("t", config={"cleanup.policy": "compact"}, leader_epochs=[(0, 50)]).segment(
        batch(5, offset=50)
    )
    logs.metadata.append(metadata.partition_change(metadata.id_for("t"), 0, replicas=[1, 2]))
    logs.commit("g", "t", 0, 10)
    assert positions(logs)[0]["lost"] == 0


def test_a_commit_in_a_cleaners_unfinished_swap_counts(logs):
    coordinator, commit = logs.offsets_partition("g"), batch_of(offsets.commit("g", "t", 0, 3))
    coordinator.segment(commit, state="deleted")
    coordinator.segment(commit, state="swap", base_offset=0)
    coordinator.segment(base_offset=1)
    assert commits(logs) == {"g": 3}


@pytest.mark.parametrize(("policy", "is_warned"), [("compact,delete", True), ("delete", False)])
def test_a_deadline_that_a_cleaning_can_move_is_warned_of(logs, policy, is_warned):
    logs.metadata.append(metadata.topic_config("t", "cleanup.policy", policy))
    logs.commit("g", "t", 0, 12)
    findings = ask("groups", logs.write(), "--now", T0)["findings"]
    assert ("compaction-pending" in [finding["code"] for finding in findings]) == is_warned


@pytest.mark.parametrize("is_copy_disabled", ["false", "true"])
@pytest.mark.parametrize(("commit", "is_remote"), [(99, True), (100, False)])
def test_a_remote_backlog_has_no_deadline_and_no_all_clear(
    tmp_path, known_defaults, is_copy_disabled, commit, is_remote
):
    logs = LogDir(tmp_path)
    config = {"remote.storage.enable": "true", "remote.log.copy.disable": is_copy_disabled}
    logs.partition("t", config=config, log_start=0).segment(batch(5), base_offset=100)
    for number in range(50):
        logs.partition(offsets.TOPIC, number)
    logs.commit("g", "t", 0, commit, timestamp=T0 - DAY)
    answer = ask("groups", logs.write(), "--now", T0)
    [found] = answer["positions"]
    assert (found["reads_remotely"], found["status"]) == (is_remote, "unknown" if is_remote else "at-risk")
    assert (found["loses_at_ms"] or found["remote_loss_at_ms"]) == (None if is_remote else T0 + 7 * DAY + 1)
    assert ("remote-backlog" in [finding["code"] for finding in answer["findings"]]) == is_remote
    assert (
        ("a loss is still possible" in screen(logs.path))
        == ("in 7d at the latest" in screen(logs.path))
        == is_remote
    )
    question = "groups", logs.path, "--now", T0, *known_defaults, "--fail-on"
    assert [run(*question, f"loss:{days}d").exit_code for days in (6, 8)] == [3, 1]
    assert run("groups", logs.path, "--now", T0, "--fail-on", "partial").exit_code == 1


def test_lost_offsets_that_are_still_on_disk_are_pointed_to(logs):
    logs.commit("g", "t", 0, 2)
    assert "of the lost offsets" not in screen(logs.write())
    logs.partitions[0].segment(batch(5), base_offset=5, state="deleted")
    assert "can still read 5 of the lost offsets" in screen(logs.write())


@pytest.mark.parametrize(("commit", "is_warned"), [(29, True), (30, False)])
def test_a_deep_read_warns_of_a_missing_segment_in_a_groups_way(logs, commit, is_warned):
    logs.partitions[0].segment(batch(5), base_offset=30)
    logs.commit("g", "t", 0, commit)
    warnings = " ".join(run("groups", logs.write(), "--now", T0, "--deep").stderr.split())
    assert ("offsets 20 to 29 are missing" in warnings) == is_warned


@pytest.mark.parametrize(("name", "is_asked"), [("ledgr", True), ("billing", False), ("ledger", False)])
def test_a_mistyped_group_gets_a_suggestion(logs, name, is_asked):
    logs.commit("ledger", "t", 0, 12)
    assert (
        "Did you mean ledger?" in run("groups", logs.write(), "--now", T0, "--group", name).stderr
    ) == is_asked
