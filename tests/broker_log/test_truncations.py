"""Truncations and failed log dirs, in the words of each release."""

from dataclasses import replace

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import HOUR, MINUTE, LogDir

T = metadata.id_for("t")
AT = "[2023-11-14 22:43:20,000]"
"""Half an hour after T0."""
FETCHER = "[ReplicaFetcher replicaId=1, leaderId=2, fetcherId=0]"
LINES = {
    "2.8": {
        "no-op": "INFO [Log partition=t-0, dir=/data] Truncating to 135 has no effect as the largest offset"
        " in the log is 134 (kafka.log.Log)",
        "cut": "INFO [Log partition=t-0, dir=/data] Truncating to offset 135 (kafka.log.Log)",
        "lowered": "WARN [Log partition=t-0, dir=/data] Non-monotonic update of high watermark from"
        " (offset=140 segment=[0:2892]) to (offset={} segment=[0:2700]) (kafka.log.Log)",
        "damage": "WARN [Log partition=t-0, dir=/data] Corruption found in segment 0 of log t-0, truncating"
        " to offset 135 (kafka.log.Log)",
        "failed": "WARN Stopping serving logs in dir /mnt/disk 2/kafka (kafka.log.LogManager)",
    },
    "3.9": {
        "no-op": "INFO [UnifiedLog partition=t-0, dir=/data] Truncating to 0 has no effect as the largest"
        " offset in the log is -1 (kafka.log.UnifiedLog)",
        "cut": "INFO [UnifiedLog partition=t-0, dir=/data] Truncating to offset 135 (kafka.log.UnifiedLog)",
        "lowered": "WARN [UnifiedLog partition=t-0, dir=/data] Non-monotonic update of high watermark from"
        " (offset=140, segment=[0:2892]) to (offset={}, segment=[0:2700]) (kafka.log.UnifiedLog)",
        "damage": "WARN [LogLoader partition=t-0, dir=/data] Corruption found in segment 0, truncating to"
        " offset 135 (kafka.log.LogLoader)",
        "failed": "WARN Stopping serving logs in dir /mnt/disk 2/kafka (kafka.log.LogManager)",
    },
    "4.4": {
        "no-op": "[ReplicaFetcherThread-0-2] INFO org.apache.kafka.storage.internals.log.UnifiedLog -"
        " [UnifiedLog partition=t-0, dir=/data] Truncating to 0 has no effect as the largest offset in the"
        " log is -1",
        "cut": "[ReplicaFetcherThread-0-2] INFO org.apache.kafka.storage.internals.log.UnifiedLog -"
        " [UnifiedLog partition=t-0, dir=/data] Truncating to offset 135",
        "lowered": "[ReplicaFetcherThread-0-2] WARN org.apache.kafka.storage.internals.log.UnifiedLog -"
        " [UnifiedLog partition=t-0, dir=/data] Non-monotonic update of high watermark from (offset=140,"
        " segment=[0:2892]) to (offset={}, segment=[-1:-1])",
        "damage": "WARN [LogLoader partition=t-0, dir=/data] Corruption found in segment 0, truncating to"
        " offset 135 (org.apache.kafka.storage.internals.log.LogLoader)",
        "failed": "[LogDirFailureHandler] WARN org.apache.kafka.storage.internals.log.LogManager - Stopping"
        " serving logs in dir /mnt/disk 2/kafka",
    },
}
ANNOUNCED = (
    f"INFO {FETCHER} Truncating partition t-0 with TruncationState(offset=135, completed=true) due to local"
    " high watermark 135 (kafka.server.ReplicaFetcherThread)"
)
CLEAN = metadata.partition_change(T, 0, leader=2, isr=[2])
UNCLEAN = metadata.partition_change(T, 0, leader=3, isr=[3], recovering=True)


@pytest.fixture(params=LINES)
def lines(request):
    return LINES[request.param]


def inputs(folder, messages, *changes, kraft=True, has_snapshot=False):
    """Broker 1 led t-0 at first, with broker 2 in sync. The changes come a minute apart."""
    logs = LogDir(folder / "logs", kraft=kraft, written_at=T0 + HOUR)
    logs.partition("t").segment(batch(5))
    logs.metadata = [metadata.topic("t"), metadata.partition(T, 0, replicas=[1, 2, 3], isr=[1, 2])]
    if has_snapshot:
        logs.snapshot_metadata()
    logs.metadata += [replace(change, timestamp=T0 + n * MINUTE) for n, change in enumerate(changes, 1)]
    start = f"[2023-11-14 22:13:20,000] INFO Kafka startTimeMs: {T0}\n"
    (folder / "server.log").write_text(start + "".join(f"{AT} {message}\n" for message in messages))
    return logs.write(), "--now", T0 + HOUR, "--broker-log", folder / "server.log"


def logged(*arguments, **options):
    events = ask("history", *inputs(*arguments, **options))["events"]
    return [event for event in events if event["source"] == "broker-log"]


def test_a_truncation_without_effect_is_no_event(tmp_path, lines):
    assert logged(tmp_path, [ANNOUNCED, lines["no-op"]], CLEAN) == []


@pytest.mark.parametrize("lowered_to", [None, 139], ids=["alone", "then-a-new-leaders-watermark"])
def test_a_follower_that_drops_uncommitted_records_loses_nothing(tmp_path, lines, lowered_to):
    later = [lines["lowered"].format(lowered_to)] if lowered_to else []
    [event] = logged(tmp_path, [ANNOUNCED, lines["cut"], *later], CLEAN)
    assert (event["kind"], event["at_ms"], event["loss"]) == ("truncated", T0 + 30 * MINUTE, False)
    assert event["message"].startswith("Broker 1 truncated t-0 to offset 135. The leader has all that was")


@pytest.mark.parametrize("kraft", [True, False])
def test_a_truncation_below_the_high_watermark_is_a_loss(tmp_path, lines, kraft):
    [event] = logged(tmp_path, [lines["cut"], lines["lowered"].format(135)], CLEAN, kraft=kraft)
    assert (event["loss"], event["first_offset"], event["end_offset"]) == (True, 135, 140)


@pytest.mark.parametrize("has_led_since", [False, True])
def test_after_an_unclean_election_any_truncation_may_be_a_loss(tmp_path, lines, has_led_since):
    since = [metadata.partition_change(T, 0, isr=[1, 2, 3]), metadata.partition_change(T, 0, leader=1), CLEAN]
    [event] = logged(tmp_path, [lines["cut"]], UNCLEAN, *since * has_led_since)
    assert (event["loss"], event["cause_at_ms"]) == ((False, None) if has_led_since else (True, T0 + MINUTE))


def test_an_unclean_election_costs_a_broker_only_its_first_return(tmp_path, lines):
    arguments = inputs(tmp_path, [lines["cut"]], UNCLEAN)
    with arguments[-1].open("a") as log:
        log.write(f"[2023-11-14 23:00:00,000] {lines['cut'].replace('135', '900')}\n")
    events = ask("history", *arguments)["events"]
    assert [event["loss"] for event in events if event["kind"] == "truncated"] == [True, False]


@pytest.mark.parametrize("kraft", [False, True], ids=["no-metadata", "before-the-metadata"])
def test_without_its_record_the_kind_of_election_is_unknown(tmp_path, lines, kraft):
    [event] = logged(tmp_path, [lines["cut"]], kraft=kraft)
    assert not event["loss"] and "Only the controller's log can tell" in event["message"]


def test_a_clean_election_says_nothing_of_those_before_the_metadata_log(tmp_path, lines):
    [event] = logged(tmp_path, [lines["cut"]], CLEAN, has_snapshot=True)
    assert "Only the controller's log can tell" in event["message"]


@pytest.mark.parametrize(("changes", "is_loss"), [([CLEAN], False), ([], True)], ids=["follower", "leader"])
def test_damage_is_a_loss_unless_another_broker_led(tmp_path, lines, changes, is_loss):
    [event] = logged(tmp_path, [lines["damage"]], *changes)
    assert event["loss"] == is_loss and "to offset 135, because it was damaged." in event["message"]


def test_harmless_truncations_are_folded(tmp_path, lines):
    text = " ".join(
        run(
            "history", *inputs(tmp_path, [lines["cut"], lines["cut"].replace("135", "130")], CLEAN)
        ).stdout.split()
    )
    assert "None is known to have cost data." in text and "Replicas of t-0 were truncated," in text


def test_a_failed_log_dir_is_named_once(tmp_path, lines):
    replicas = "WARN [ReplicaManager broker=1] Stopping serving replicas in dir /mnt/disk 2/kafka"
    [event] = logged(tmp_path, [replicas, lines["failed"]])
    assert event["kind"] == "log-dir-failed"
    assert event["message"] == "Broker 1 stopped serving a failed log dir: /mnt/disk 2/kafka."
