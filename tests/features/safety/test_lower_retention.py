"""A lower retention.ms reaches every partition, and goes on deleting until it is restored."""

from dataclasses import replace

import pytest

from logparse.sources.host import Host
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, batch_of, metadata
from tests.support.logdir import DAY, HOUR, MINUTE

IDLE_SINCE = T0 - 3 * HOUR


def fill(logs, number, *timestamps, **options):
    """A segment of ten offsets for each timestamp."""
    partition = logs.partition("t", number, **options)
    for timestamp in timestamps:
        partition.segment(batch(10, timestamp=timestamp), mtime=min(T0, timestamp))
    return partition


@pytest.fixture
def logs(logs):
    """Only a lower retention.ms frees t-0, and --keep leaves nothing else to take."""
    fill(logs, 0, IDLE_SINCE)
    logs.commit("g", "t", 0, 10)
    return logs


def plan(logs, *options, wall_ms=T0):
    question = "--now", T0, "--free", "1GiB", "--keep", "179m", *options
    return ask("plan", logs.write(), *question, host=Host(now_ms=lambda: wall_ms))


def lowering(answer):
    (advice,) = (command["advice"] for command in answer["commands"] if command["advice"]["afterwards"])
    return advice


def log_starts(answer):
    return {step["partition"]: step["log_start_offset_after"] for step in answer["steps"]}


def doubts(answer):
    (step,) = (step for step in answer["withheld"] if step["partition"] == 0)
    assert answer["steps"] == []
    return [each["statement"] for each in step["advice"]["preconditions"] if not each["holds"]]


@pytest.mark.parametrize(
    ("own", "restoring"),
    [(None, "--delete-config retention.ms"), (DAY, "--add-config retention.ms=86400000")],
)
def test_the_setting_is_restored_to_what_the_topic_had(logs, own, restoring):
    logs.metadata.append(metadata.topic_config("t", "retention.ms", own))
    advice = lowering(plan(logs))
    assert advice["command"].endswith("--topic t --add-config retention.ms=10799000")
    assert advice["afterwards"].endswith(f"--topic t {restoring}")


def test_what_reaches_the_age_before_the_restore_is_lost_but_not_counted_as_freed(logs):
    fill(logs, 1, IDLE_SINCE + 30 * MINUTE, IDLE_SINCE + 2 * HOUR)
    logs.commit("g", "t", 1, 4)
    answer = plan(logs)
    (late,) = (step for step in answer["steps"] if step["partition"] == 1)
    assert log_starts(answer) == {0: 10, 1: 10}
    assert (late["bytes"], late["newest_lost_ms"]) == (0, IDLE_SINCE + 30 * MINUTE)
    assert late["victims"] == lowering(answer)["loss"]["victims"] == [{"group": "g", "offsets": 6}]
    screen = run("plan", logs.path, "--now", T0, "--free", "1GiB", "--keep", "179m").stdout
    assert "No group" not in screen


def test_the_loss_includes_what_a_cut_in_the_same_plan_uncovers(logs):
    fill(logs, 1, T0 + DAY, IDLE_SINCE, T0)
    fill(logs, 2, T0 + DAY, IDLE_SINCE)
    answer = ask("plan", logs.write(), "--now", T0, "--free", "1GiB")
    assert log_starts(answer) == {0: 10, 1: 20, 2: 20}
    assert "up to 50 offsets" in lowering(answer)["loss"]["summary"]


@pytest.mark.parametrize("hindrance", ["high watermark", "move"])
def test_a_partition_that_retention_cannot_reach_just_now_loses_its_records_later(logs, hindrance):
    fill(logs, 1, IDLE_SINCE, IDLE_SINCE, T0, **{"high_watermark": 0} if hindrance != "move" else {})
    if hindrance == "move":
        logs.partition("t", 1, state="future")
    logs.commit("g", "t", 1, 0)
    answer = plan(logs)
    assert log_starts(answer) == {0: 10, 1: 20}
    assert "up to 30 offsets" in lowering(answer)["loss"]["summary"]


def test_an_earlier_now_makes_no_segment_younger(logs):
    fill(logs, 1, T0 - 30 * MINUTE, T0 + DAY)
    answer = plan(logs, "--now", T0 - 2 * HOUR, "--keep", "59m")
    assert "up to 20 offsets" in lowering(answer)["loss"]["summary"]


def test_it_is_withheld_if_a_partition_was_not_seen(logs):
    logs.metadata.append(metadata.partition(metadata.id_for("t"), 1, replicas=[2]))
    assert doubts(plan(logs)) == ["every partition of the topic was seen"]


def test_it_is_withheld_if_the_age_of_a_segment_is_not_known(logs):
    unreadable = fill(logs, 1, IDLE_SINCE, T0).segments[0]
    unreadable.indexes = ()
    logs.write()
    unreadable.file().write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 200\n")
    answer = ask("plan", logs.path, "--now", T0, "--free", "1GiB", "--keep", "179m")
    assert doubts(answer) == ["the age of each segment is known"]


def test_it_says_what_can_make_the_loss_greater(logs):
    def cautions(**options):
        unseen = lowering(plan(logs, **options))["unseen"]
        return [sentence.partition(".")[0] for sentence in unseen if "group" not in sentence.lower()]

    assert cautions() == []
    assert "--before 2023-11-14T23:18:20Z && " in lowering(plan(logs))["command"]  # a check, and then an hour
    assert "If you restore it by 2023-11-14 23:18:20 UTC," in lowering(plan(logs))["loss"]["summary"]
    assert cautions(wall_ms=T0 + 2 * HOUR) == ["This plan is for a time over an hour ago"]
    logs.metadata.append(metadata.partition_change(metadata.id_for("t"), 0, replicas=[1, 2], isr=[1, 2]))
    assert cautions() == ["The replica on broker 2 was not seen"]


def changed(logs, first, *later, ago_ms=10 * MINUTE):
    """The topic was made with the `first` retention.ms, and was then given the others in turn."""
    logs.metadata.append(metadata.topic_config("t", "retention.ms", first))
    log = logs.write() / "__cluster_metadata-0" / f"{0:020}.log"
    made = [(record, T0 - 30 * DAY) for record in logs.metadata]
    altered = [(metadata.topic_config("t", "retention.ms", v), T0 - ago_ms + n) for n, v in enumerate(later)]
    batches = (
        batch_of(replace(record, timestamp=at), offset=n) for n, (record, at) in enumerate(made + altered)
    )
    log.write_bytes(b"".join(each.encoded for each in batches))
    return "plan", logs.path, "--now", T0, "--free", "1GiB", "--keep", "179m"


@pytest.mark.parametrize(
    ("values", "ago_ms", "restored"),
    [
        ((30 * DAY, 8 * DAY), 10 * MINUTE, 30 * DAY),
        ((30 * DAY, 8 * DAY, DAY), 2 * DAY, 30 * DAY),
        ((-1, 8 * DAY), HOUR, -1),
        ((30 * DAY, 8 * DAY), 4 * DAY, 8 * DAY),
        ((8 * DAY, 30 * DAY), HOUR, 30 * DAY),
    ],
)
def test_a_second_plan_restores_the_lasting_value(logs, values, ago_ms, restored):
    advice = lowering(ask(*changed(logs, *values, ago_ms=ago_ms)))
    assert f"--own t:retention.ms={values[-1]} " in advice["command"]
    assert advice["afterwards"].endswith(f"--add-config retention.ms={restored}")


def test_a_hold_that_was_ended_does_not_come_back(logs, known_defaults):
    advice = lowering(ask(*changed(logs, -1, None), *known_defaults))
    assert advice["afterwards"].endswith("--delete-config retention.ms")


def test_a_topic_that_had_the_brokers_retention_gets_that_back_if_it_is_known(logs, tmp_path):
    question = changed(logs, None, 8 * DAY)
    (tmp_path / "server.properties").write_text("log.retention.hours=720\n")
    known = ask(*question, "--broker-config", tmp_path / "server.properties")
    assert lowering(known)["afterwards"].endswith("--delete-config retention.ms")
    [withheld] = ask(*question)["withheld"]
    assert any("--broker-config" in (each["doubt"] or "") for each in withheld["advice"]["preconditions"])
