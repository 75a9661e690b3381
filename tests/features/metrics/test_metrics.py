"""`segments metrics`, and the -o that it shares with `report`."""

import os
import re
import stat
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import FIXTURES, ROOT
from tests.support.cli import run
from tests.support.encoder import T0, batch, metadata, offsets
from tests.support.logdir import DAY, HOUR, MINUTE, LogDir

RECORDINGS = sorted(FIXTURES.glob("*/snapshot.tar.gz"))
HOURLY = {"retention.ms": HOUR}


class Scrape:
    def __init__(self, text):
        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]
        series = [(sample.name, *sorted(sample.labels.items())) for sample in self.samples]
        assert len(series) == len(set(series))

    def find(self, name, **labels):
        named = (sample for sample in self.samples if sample.name == f"kafka_segments_{name}")
        return [sample for sample in named if labels.items() <= sample.labels.items()]

    def __call__(self, name, **labels):
        return [sample.value for sample in self.find(name, **labels)]


def scrape(*args):
    result = run("metrics", *args, "--now", T0)
    assert (result.exit_code, result.stderr) == (0, "")
    return Scrape(result.stdout)


def add(logs, topic, index, minutes_ago, **options):
    partition = logs.partition(topic, index, **{"config": HOURLY, **options})
    for minutes in minutes_ago:
        partition.segment(batch(10, timestamp=T0 - minutes * MINUTE), mtime=min(T0, T0 - minutes * MINUTE))
    return partition


def seconds(minutes_ahead):
    """A segment expires a millisecond after its retention."""
    return (T0 + minutes_ahead * MINUTE + 1) / 1000


@pytest.fixture
def events(logs):
    add(logs, "events", 0, [40, 30], log_start=4)
    add(logs, "events", 1, [50, 20], log_start=7)
    logs.commit("billing", "events", 0, 1)
    logs.commit("billing", "events", 1, 2)
    return logs.write()


def test_a_topic_has_its_earliest_date_and_its_total(events):
    metrics = scrape(events)
    assert metrics("next_deletion_timestamp_seconds", topic="events", basis="schedule") == [seconds(10)]
    assert metrics("group_lost_offsets", group="billing") == [3 + 5]
    assert metrics("group_loss_timestamp_seconds", group="billing") == [seconds(10)]
    assert metrics("partitions", topic="events", cause="not-yet-due") == [2]
    assert not metrics("log_start_offset")


def test_lag_and_write_rate(logs):
    busy = add(logs, "busy", 0, [2, 1, 0])
    add(logs, "idle", 0, [40, 30])
    logs.commit("billing", "busy", 0, 4)
    metrics = scrape(logs.write())
    assert metrics("group_lag_offsets", group="billing") == [26]
    rate = 2 * busy.segments[0].size / 120
    assert metrics("write_bytes_per_second", topic="busy") == [pytest.approx(rate, abs=0.001)]
    assert metrics("write_bytes_per_second", topic="idle") == [0]


def test_by_partition(events):
    metrics = scrape(events, "--by-partition")
    assert metrics("next_deletion_timestamp_seconds", topic="events") == [seconds(20), seconds(10)]
    assert metrics("group_lost_offsets") == [3, 5]
    assert metrics("group_committed_offset") == [1, 2]
    assert metrics("log_start_offset", topic="events") == [4, 7]
    assert metrics("next_log_start_offset", topic="events") == [10, 10]


def test_held_and_leftover_bytes(logs):
    held = add(logs, "held", 0, [-600, 200, 100, 10])
    stray = add(logs, "gone", 0, [10], state="stray", config=None)
    metrics = scrape(logs.write())
    assert metrics("held_bytes", topic="held") == [held.segments[1].size + held.segments[2].size]
    assert metrics("leftover_bytes", topic="gone") == [
        sum(512 * f.stat().st_blocks for f in stray.path.iterdir())
    ]
    files = [path for path in logs.path.rglob("*") if path.is_file()]
    assert sum(metrics("disk_bytes")) == sum(512 * file.stat().st_blocks for file in files)


def test_no_date_is_no_series(logs):
    add(logs, "forever", 0, [10], config={"retention.ms": -1})
    metrics = scrape(logs.write())
    assert metrics("next_deletion_timestamp_seconds") == []
    assert metrics("held_bytes") == [0]


def test_estimates_are_labelled(logs):
    size = add(logs, "busy", 0, [3, 2, 1, 0], config=None).segments[0].size
    logs.metadata.append(metadata.topic_config("busy", "retention.bytes", 10 * size))
    logs.commit("slow", "busy", 0, 0)
    metrics = scrape(logs.write())
    # A segment a minute, and seven more must follow the three.
    expected = [pytest.approx((T0 + 7 * MINUTE) / 1000, abs=1)]
    assert metrics("next_deletion_timestamp_seconds", basis="estimate") == expected
    assert metrics("group_loss_timestamp_seconds", basis="estimate") == expected
    assert metrics("next_deletion_timestamp_seconds", basis="schedule")[0] > (T0 + 6 * DAY) / 1000


def test_a_volume_that_fills(logs):
    size = add(logs, "busy", 0, [3, 2, 1, 0], config={"retention.ms": -1}).segments[0].size
    used = sum(512 * path.stat().st_blocks for path in logs.write().rglob("*") if path.is_file())
    metrics = scrape(logs.path, "--disk-size", used + 100 * size)
    assert metrics("volume_free_bytes", log_dir=str(logs.path)) == [100 * size]
    assert metrics("volume_full_timestamp_seconds") == [pytest.approx((T0 + 100 * MINUTE) / 1000, abs=60)]


def test_coverage_names_the_partitions_that_were_read(tmp_path):
    logs = LogDir(tmp_path, kraft=False)
    add(logs, "events", 0, [10], config=None)
    logs.commit("billing", "events", 0, 1)
    logs.commit("billing", "elsewhere", 0, 1)
    logs.commit("damaged", "events", 0, 1)
    damaged = logs.commit("damaged", "events", 0, 2)
    logs.write()
    content = bytearray(damaged.file().read_bytes())
    content[70] ^= 0xFF
    damaged.file().write_bytes(content)
    metrics = scrape(tmp_path)
    assert (metrics("offsets_partitions_seen"), metrics("offsets_partitions")) == ([1], [50])
    seen = [sample.labels["partition"] for sample in metrics.find("offsets_partition_seen")]
    assert seen == [str(offsets.partition_for("billing"))]
    assert metrics("findings", code="partial-coverage", severity="warning") == [1]
    assert metrics("group_unknown_positions", topic="elsewhere") == [1]
    assert metrics("group_lost_offsets", topic="elsewhere") == []
    assert metrics("assumed_partitions", topic="events") == [1]


def test_the_last_success_is_by_the_clock(events):
    before = time.time()
    metrics = scrape(events)
    assert before - 0.01 <= metrics("last_success_timestamp_seconds")[0] <= time.time()
    assert 0 <= metrics("scan_duration_seconds")[0] <= time.time() - before + 0.01


@pytest.mark.parametrize("options", [(), ("--by-partition",)])
def test_several_brokers_and_log_dirs(tmp_path, options):
    for name, broker_id, index in (("a", 1, 0), ("b", 1, 1), ("c", 2, 0)):
        logs = LogDir(tmp_path / name, broker_id=broker_id, kraft=False)
        add(logs, "events", index, [10], log_start=4)
        add(logs, "events", index, [10], state="delete")
        if index == 0:
            logs.commit("billing", "events", 0, 1)
        logs.write()
    metrics = scrape(tmp_path, *options)
    assert [sum(metrics("partitions", topic="events", broker=broker)) for broker in "12"] == [2, 1]
    assert metrics("group_lost_offsets") == [3]


def test_two_clusters_stay_apart(tmp_path):
    for name in "ab":
        logs = LogDir(tmp_path / name, kraft=False)
        add(logs, "events", 0, [10], log_start=4)
        logs.commit("billing", "events", 0, 1)
        (logs.write() / "meta.properties").write_text(f"version=0\nbroker.id=1\ncluster.id={name}\n")
    lost = scrape(tmp_path).find("group_lost_offsets")
    assert [(sample.labels["cluster_id"], sample.value) for sample in lost] == [("a", 3), ("b", 3)]


@pytest.mark.parametrize("name", ['a"b\\', "a\nb 1\n# c", "<script>x<", "=1+1", 'x"} 1', "é,ü"])
def test_names_stay_text(logs, name):
    add(logs, "events", 0, [10])
    logs.commit(name, "events", 0, 1)
    copy = logs.write().parent / "copies" / name  # a partition's copy may be called anything
    copy.parent.mkdir()
    add(LogDir(copy.parent), "other", 0, [10]).write().rename(copy)
    assert [s.labels["group"] for s in scrape(logs.path).find("group_lost_offsets")] == [name]
    assert [s.labels["topic"] for s in scrape(copy).find("held_bytes")] == [name]


def test_control_characters_are_spelled_out(logs):
    add(logs, "events", 0, [10])
    logs.commit("a\r\x1b", "events", 0, 1)
    assert scrape(logs.write())("group_lost_offsets", group="a\\r\\x1b") == [0]


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.parent.name)
def test_a_recording_has_only_documented_metrics(recording):
    samples = Scrape(run("metrics", recording).stdout).samples
    documented = dict(re.findall(r"(?m)^\| `(\w+)` \|(.*?)\|", (ROOT / "docs/metrics.md").read_text()))
    assert "kafka_segments_next_deletion_timestamp_seconds" in {sample.name for sample in samples}
    for sample in samples:
        labels = re.findall(r"\w+", documented[sample.name.removeprefix("kafka_segments_")])
        assert set(sample.labels) == set(labels) - {"group_type"}, sample.name


def test_the_file_is_replaced_whole_and_anyone_can_read_it(events, tmp_path, monkeypatch):
    target = tmp_path / "textfiles" / "kafka.prom"
    target.parent.mkdir()
    target.write_text("old")
    renames, replace = [], os.replace

    def watch(source, destination):
        renames.append((Path(source), target.read_text()))
        replace(source, destination)

    monkeypatch.setattr(os, "replace", watch)
    umask = os.umask(0o077)
    try:
        assert run("metrics", events, "--now", T0, "-o", target)[:3] == ("", "", 0)
    finally:
        os.umask(umask)
    [(temporary, content)] = renames
    assert (temporary.parent, temporary.suffix, content) == (target.parent, "", "old")
    assert Scrape(target.read_text())("group_lost_offsets") == [8]
    assert stat.S_IMODE(target.stat().st_mode) == 0o644
    assert list(target.parent.iterdir()) == [target]


def test_a_full_disk_leaves_the_old_file(events, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    target = tmp_path / "kafka.prom"
    target.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    result = run("metrics", events, "-o", target)
    assert (result.exit_code, result.stderr) == (
        2,
        f"segments: cannot write {target}: No space left on device\n",
    )
    assert target.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [target, events]


def test_a_fifo_is_written_and_not_replaced(events, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert run("metrics", events, "-o", fifo).exit_code == 0
        assert reader.read().startswith("# HELP")
    assert fifo.is_fifo()


@pytest.mark.parametrize("command", ["metrics", "report"])
@pytest.mark.parametrize(
    ("path", "output"),
    [
        ("logs", "logs/out"),
        ("logs", "logs/events-0/out"),
        ("logs", "logs/meta.properties"),
        ("logs", "link/out"),
        ("link", "logs/out"),
        ("logs", "dangling"),
        ("logs", "moved/out"),
        ("logs/events-0", "logs/out"),
        ("logs/events-0", "moved/out"),
        (".", "out"),
        ("logs.tar", "logs.tar"),
    ],
)
def test_nothing_is_written_among_the_inputs(events, tmp_path, monkeypatch, command, path, output):
    monkeypatch.chdir(tmp_path)
    with tarfile.open("logs.tar", "w") as archive:
        archive.add("logs/meta.properties")
    Path("link").symlink_to("logs")
    Path("dangling").symlink_to("logs/new")
    (events / "events-1").rename("moved")
    (events / "events-1").symlink_to("../moved")
    before = {file: file.lstat().st_mtime_ns for file in tmp_path.rglob("*")}
    result = run(command, path, "-o", output)
    assert result.exit_code == 2
    assert f"will not write {output}" in result.stderr
    assert {file: file.lstat().st_mtime_ns for file in tmp_path.rglob("*")} == before


def test_nor_in_a_log_dir_from_the_broker_config(events, tmp_path):
    (config := tmp_path / "server.properties").write_text(f"log.dirs={events}\n")
    assert "will not write" in run("metrics", "--broker-config", config, "-o", events / "out").stderr


def test_beside_the_inputs_is_allowed(events, tmp_path):
    assert run("metrics", events, "-o", f"{events}.prom").exit_code == 0
    copy = (events / "events-0").rename(tmp_path / "events-0")
    assert run("metrics", copy, "-o", tmp_path / "copy.prom").exit_code == 0


def test_loading_the_commands_imports_no_rendering():
    code = "import sys, logparse.cli.predict, logparse.cli.report; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "logparse.cli.report" in loaded
    assert not {f"logparse.features.{name}" for name in ("metrics", "report", "timeline")} & set(loaded)
