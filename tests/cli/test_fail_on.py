"""An exit status of 0 must not pass for an all-clear."""

from types import SimpleNamespace

import pytest

from logparse.sources.host import Host
from tests.support.cli import run
from tests.support.disks import BrokersDisk
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, set_mtime


def volume(free_percent):
    status = SimpleNamespace(
        f_frsize=1 << 30, f_blocks=100, f_bfree=free_percent, f_bavail=free_percent, f_flag=0
    )
    return Host(disk=BrokersDisk(statvfs=lambda _: status))


@pytest.mark.parametrize("free_percent", [0, 2, 3])
@pytest.mark.parametrize(
    ("options", "with_room"),
    [(["--now", T0], 0), (["--now", T0 + DAY], 3), (["--now", T0, "--topic", "orders"], 3)],
)
def test_a_volume_that_is_all_but_full_needs_no_growth_rate(logs, orders, options, free_percent, with_room):
    set_mtime(logs.path / "meta.properties", T0 - DAY)
    result = run("predict", logs.path, *options, "--fail-on", "full:1h", host=volume(free_percent))
    is_full = free_percent <= 2
    assert result.exit_code == (1 if is_full else with_room)
    assert result.stdout.startswith("The volume of logs is full") == is_full


@pytest.fixture
def lagging(logs):
    """A topic without settings, whose second segment is older than its first, and a group that stopped."""
    partition = logs.partition("t")
    for age_ms in DAY, 2 * DAY, 0:
        partition.segment(batch(5, timestamp=T0 - age_ms))
    logs.commit("billing", "t", 0, 1, timestamp=T0 - DAY)
    return logs.write()


@pytest.mark.parametrize(
    ("command", "condition", "assumed", "known"),
    [
        ("groups", "loss:1h", 3, 0),
        ("groups", "loss:8d", 3, 1),
        ("groups", "lost", 0, 0),
        ("groups", "expiry:1h", 3, 0),
        ("groups", "expiry:8d", 3, 1),
        ("predict", "loss:1h", 3, 0),
        ("predict", "deletion:1h", 3, 0),
        ("predict", "deletion:8d", 3, 1),
        ("predict", "error", 0, 0),
        ("explain", "held", 3, 0),
        ("explain", "held:1MiB", 0, 0),
        ("explain", "overdue", 3, 0),
        ("explain", "leftovers", 0, 0),
        ("summary", "warning", 3, 0),
        ("summary", "error", 0, 0),
        ("replicas", "behind", 0, 0),
    ],
)
def test_an_assumed_setting_decides_nothing(lagging, known_defaults, command, condition, assumed, known):
    question = command, lagging, "--now", T0, "--fail-on", condition
    result = run(*question)
    assert (result.exit_code, run(*question, *known_defaults).exit_code) == (assumed, known)
    assert (f"--fail-on {condition}: cannot tell." in result.stderr) == (assumed == 3)


def test_a_condition_that_is_shown_beats_one_that_is_open(lagging):
    question = "predict", lagging, "--now", T0, "--set", "t:retention.ms=1h"
    assert run(*question, "--fail-on", "full:1h").exit_code == 3
    assert run(*question, "--fail-on", "full:1h,loss:1m").exit_code == 1


@pytest.mark.parametrize(
    ("command", "condition"),
    [
        ("groups", "lost"),
        ("groups", "loss:1h"),
        ("groups", "expiry:1h"),
        ("predict", "deletion:1h"),
        ("explain", "held"),
        ("explain", "leftovers"),
        ("explain", "overdue"),
        ("replicas", "diverged"),
    ],
)
@pytest.mark.parametrize("harm", ["link to nowhere", "no batch"])
def test_a_file_that_cannot_be_read_rules_nothing_out(lagging, known_defaults, command, condition, harm):
    file = lagging / f"t-0/{10:020}.log"
    file.unlink()
    if harm == "no batch":
        file.write_bytes(b"\xff" * 200)
    else:
        file.symlink_to("nowhere")
    assert run(command, lagging, "--now", T0, *known_defaults, "--fail-on", condition).exit_code == 3


@pytest.mark.parametrize("options", [[], ["--topic", "t"]])
def test_a_damaged_commit_may_hide_a_loss(logs, options):
    logs.partition("t").segment(batch(5), base_offset=5)
    file = logs.commit("billing", "t", 0, 1).file()
    logs.commit("billing", "elsewhere", 0, 2)
    logs.write()
    file.write_bytes(file.read_bytes().replace(b"billing", b"BILLING", 1))
    assert run("groups", logs.path, "--now", T0, *options, "--fail-on", "lost").exit_code == 3


@pytest.mark.parametrize("question", [["groups", "--fail-on", "lost"], ["predict", "--fail-on", "loss:1h"]])
def test_what_was_not_seen_goes_to_stderr(logs, question):
    logs.partition("t").segment(batch(5))
    logs.commit("billing", "t", 0, 5)
    offsets_topic = metadata.id_for("__consumer_offsets")
    logs.metadata.append(metadata.partition(offsets_topic, 49, replicas=[2]))
    result = run(*question, logs.write(), "--now", T0, "--format", "json")
    assert (result.exit_code, "other groups may exist" in result.stderr) == (0, True)


def test_complete_evidence_is_silent(logs):
    logs.partition("t").segment(batch(5))
    logs.partition("__consumer_offsets", config={"cleanup.policy": "compact"})
    result = run("groups", logs.write(), "--now", T0, "--fail-on", "lost,partial", "--format", "json")
    assert (result.exit_code, result.stderr) == (0, "")


def test_an_offsets_partition_that_is_out_of_sync_is_not_coverage(logs):
    logs.partition("__consumer_offsets", config={"cleanup.policy": "compact"})
    change = metadata.partition_change(
        metadata.id_for("__consumer_offsets"), 0, leader=2, replicas=[1, 2], isr=[2]
    )
    logs.metadata.append(change)
    assert run("groups", logs.write(), "--now", T0, "--fail-on", "partial").exit_code == 1
