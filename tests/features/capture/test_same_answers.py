"""A capture answers as its directory did at that moment."""

import json
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support import FIXTURES, strategies
from tests.support.captures import assert_same_answers, steady_host, take
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, batch_of, offsets
from tests.support.logdir import DAY, HOUR, MINUTE, SECOND, LogDir


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("recording", ["tutorial", "kafka-2.8", "kafka-3.9", "kafka-4.3-edges"])
def test_a_recording(unpacked, tmp_path, recording, deep):
    folder = FIXTURES / recording
    options = ["--broker-config", folder / "server.properties"]
    if recording == "kafka-2.8":
        options += ["--topic-config", folder / "topic-config.txt", "--kafka-version", "2.8"]
    now_ms = json.loads((folder / "truth.json").read_text())["snapshot_at_ms"]
    assert_same_answers([unpacked(recording)], tmp_path, now_ms, *options, deep=deep)


@pytest.mark.parametrize("deep", [False, True])
def test_three_brokers_that_are_captured_one_by_one(tmp_path, deep):
    brokers = [tmp_path / f"broker-{number}" for number in (1, 2, 3)]
    for broker in brokers:
        with tarfile.open(FIXTURES / "failover" / f"{broker.name}.tar.gz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(broker)
    now_ms = ask("ls", *brokers, "--now", "capture")["now_ms"]
    assert_same_answers(brokers, tmp_path, now_ms, deep=deep)


SETTINGS = (
    {"retention.ms": HOUR},
    {"retention.bytes": 100},
    {"cleanup.policy": "compact", "max.compaction.lag.ms": DAY},
    {"cleanup.policy": "compact,delete", "retention.ms": MINUTE},
)


@settings(max_examples=12, phases=[Phase.generate])  # shrinking takes minutes
@given(
    plan=strategies.partitions(),
    config=st.sampled_from(SETTINGS),
    behind=st.none() | st.integers(0, 5),
    is_running=st.booleans(),
    age_ms=st.sampled_from([SECOND, DAY]),
    is_damaged=st.booleans(),
)
def test_a_generated_directory(plan, config, behind, is_running, age_ms, is_damaged):
    with tempfile.TemporaryDirectory() as folder:
        logs = LogDir(Path(folder, "logs"), running=is_running)
        events = plan.add_to(logs, config=config)
        logs.partition("gone", state="delete").segment(batch(2))
        if behind is not None:
            events.high_watermark = max(plan.first_offset, events.log_end - behind)
            logs.commit("billing", "events", 0, events.high_watermark)
        if is_damaged:
            events.segments[0].tail = b"not a batch" * 9
        path = logs.write()
        (path / "backup").mkdir()
        (path / "backup" / "notes").write_text("left here by hand")
        assert_same_answers([path], Path(folder), T0 + age_ms, "--now", T0 + age_ms, deep=is_damaged)


def long_replica(path, broker_id, *, differs_at=None, **options):
    """So many batches that a capture keeps only the last of them."""
    logs = LogDir(path / f"broker-{broker_id}", broker_id=broker_id, kraft=False)
    events = logs.partition("events", **options)
    for number in range(4):
        value = b"another" if number == differs_at else b"value"
        events.segment(batch(2, key=b"key", value=value), batch(1, offset=20_000))
    return logs.write()


@pytest.mark.parametrize("options", [{}, {"cleaner_offset": 0}])
def test_only_a_deep_capture_finds_an_early_difference(tmp_path, options):
    replicas = long_replica(tmp_path, 1, **options), long_replica(tmp_path, 2, differs_at=1, **options)
    deep = [take(path, f"{path}.capture", "--deep") for path in replicas]
    (found,) = ask("replicas", *deep, "--deep")["partitions"]
    assert (found["status"], found["diverges_at_offset"]) == ("diverged", 20_003)

    shallow = run("replicas", *(take(path, f"{path}.capture") for path in replicas), "--deep")
    assert shallow.exit_code == 2
    assert "segments capture --deep" in shallow.stderr


def test_copies_without_epochs_are_not_called_equal_where_they_were_not_compared(tmp_path):
    replicas = (long_replica(tmp_path, number, differs_at=number - 1, leader_epochs=[]) for number in (1, 2))
    findings = ask("replicas", *(take(path, f"{path}.capture") for path in replicas))["findings"]
    (warning,) = (finding for finding in findings if finding["code"] == "not-compared")
    assert warning["message"].startswith("Offsets 0 to ")


def test_that_is_no_alarm_on_the_first_screen_but_is_shown(tmp_path):
    replicas = (long_replica(tmp_path, number, leader_epochs=[]) for number in (1, 2))
    captures = [take(path, f"{path}.capture") for path in replicas]
    findings = ask("summary", *captures)["findings"]
    assert [finding["severity"] for finding in findings if finding["code"] == "not-compared"] == ["info"]
    assert "segments capture --deep" in run("summary", *captures).stdout


def test_a_bad_checkpoint_still_blocks_the_start_though_its_text_is_not_kept(logs, tmp_path):
    logs.partition("t").segment(batch())
    (logs.write() / "recovery-point-offset-checkpoint").write_text("secret\n")
    screen = " ".join(run("summary", take(logs.path, tmp_path / "capture", "--quiet")).stdout.split())
    assert "it cannot be parsed. The broker will not start" in screen and "secret" not in screen


def test_a_consumer_that_keeps_up_is_told_from_batches_before_the_tail(logs, tmp_path):
    events = logs.partition("events", config={"retention.ms": DAY})
    events.segment(
        batch(1, timestamp=T0 - HOUR), batch(1, timestamp=T0 - 30 * SECOND), batch(1, offset=50_000)
    )
    for group, offset in (("stuck", 0), ("prompt", 1)):
        logs.commit(group, "events", 0, offset)
        logs.offsets_partition(group).append(batch_of(offsets.classic_group(group, topics=["events"])))
    capture = take(logs.write(), tmp_path / "capture", host=steady_host(T0))
    assert {p["group"]: p["keeping_up"] for p in ask("groups", capture)["positions"]} == {
        "stuck": False,
        "prompt": True,
    }


@pytest.mark.parametrize("last_offset", [401, 50_000])
def test_a_consumer_keeps_up_where_the_cleaner_has_removed_its_next_records(logs, tmp_path, last_offset):
    profiles = logs.partition("profiles", config={"cleanup.policy": "compact"}, cleaner_offset=398)
    profiles.segment()
    profiles.segment(batch(1, offset=400), batch(1, offset=last_offset), base_offset=398)
    logs.commit("prompt", "profiles", 0, 167)
    capture = take(logs.write(), tmp_path / "capture", host=steady_host(T0))
    assert [position["keeping_up"] for position in ask("groups", capture)["positions"]] == [True]


def test_an_option_beats_the_saved_settings(logs, tmp_path):
    logs.partition("events").segment(batch(1))
    saved, given = tmp_path / "saved.properties", tmp_path / "given.properties"
    saved.write_text("log.retention.ms=1000\n")
    given.write_text("log.retention.ms=2000\n")
    capture = take(logs.write(), tmp_path / "capture", "--broker-config", saved, host=steady_host(T0))
    assert ask("predict", capture)["next"]["due_at_ms"] == T0 + 1001
    assert ask("predict", capture, "--broker-config", given)["next"]["due_at_ms"] == T0 + 2001
    assert ask("predict", capture, "--set", "retention.ms=3000")["next"]["due_at_ms"] == T0 + 3001
