"""The metrics and docs/alerts.yml, as Prometheus' own promtool reads them."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.cli import run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import HOUR, LogDir

ROOT = Path(__file__).parents[2]
RULES = ROOT / "docs/alerts.yml"
RECORDINGS = sorted((ROOT / "fixtures").glob("*/snapshot.tar.gz"))
GIB = 2**30


def promtool(*args, stdin=""):
    """Its complaints, or None."""
    assert shutil.which("promtool"), "promtool is not on PATH; it comes with Prometheus"
    result = subprocess.run(["promtool", *args], input=stdin, capture_output=True, text=True, check=False)
    return result.stdout + result.stderr if result.returncode else None


def disagreement(tmp_path, scrapes, alert, expected):
    """`scrapes` are each instance's lines, unchanged for two hours. Then `expected` should be firing."""
    series = []
    for instance, lines in enumerate(scrapes):
        for name, value in (line.rsplit(" ", 1) for line in lines if not line.startswith("#")):
            name = (
                f'{name[:-1]},instance="{instance}"}}' if "{" in name else f'{name}{{instance="{instance}"}}'
            )
            series.append({"series": name, "values": f"{value}+0x120"})
    alerts = [{"exp_labels": labels, "exp_annotations": {"summary": summary}} for labels, summary in expected]
    case = {"eval_time": "2h", "alertname": alert, "exp_alerts": alerts}
    tests = [{"interval": "1m", "input_series": series, "alert_rule_test": [case]}]
    (file := tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    return promtool("test", "rules", file)


def test_the_rules_are_valid():
    assert promtool("check", "rules", RULES) is None


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.parent.name)
@pytest.mark.parametrize("options", [(), ("--by-partition",)])
def test_a_recording_passes_the_linter(recording, options):
    text = run("metrics", recording, "--disk-size", "1GiB", *options).stdout
    assert "kafka_segments_held_bytes{" in text
    assert promtool("check", "metrics", stdin=text) is None


def test_hostile_names_pass_the_linter(logs):
    logs.partition("events").segment(batch(5))
    for name in ('a"b\\', "a\nb", "<script>", "=1+1", "\r\x1b"):
        logs.commit(name, "events", 0, 1)
    text = run("metrics", logs.write(), "--now", T0).stdout
    assert text.count("\nkafka_segments_group_lost_offsets{") == 5
    assert promtool("check", "metrics", stdin=text) is None


def fleet(tmp_path, *, is_split):
    """Three brokers' real output. promtool's clock starts in 1970, so the records do too."""
    scrapes = []
    for broker_id in (1, 2, 3):
        logs = LogDir(tmp_path / str(broker_id), broker_id=broker_id, kraft=False, written_at=2 * HOUR)
        if broker_id < 3 or not is_split:
            events = logs.partition("events", log_start=4)
            for hours in (1, 2):
                events.segment(batch(10, timestamp=hours * HOUR))
        if broker_id == 3 or not is_split:
            for group, offset in (("late", 1), ("slow", 9), ("ahead-of-it", 10)):
                logs.commit(group, "events", 0, offset)
        # The first segment goes at 7h30m, and the second at 8h30m: over six hours after the evaluation.
        options = ["--now", 2 * HOUR, "--set", "retention.ms=6h30m", *["--by-partition"] * is_split]
        scrapes.append(run("metrics", logs.write(), *options).stdout.splitlines())
    return scrapes


def about(group, severity):
    return {"cluster_id": metadata.id_for("cluster"), "group": group, "topic": "events", "severity": severity}


@pytest.mark.parametrize("is_split", [False, True], ids=["on every broker", "commits apart from data"])
def test_a_fleet_alerts_once_for_a_group(tmp_path, is_split):
    scrapes = fleet(tmp_path, is_split=is_split)
    lost = [(about("late", "critical"), "late has lost at least 3 offsets of events")]
    near = [
        (about(group, "warning"), f"{group} loses unread data in events within 6h")
        for group in ("late", "slow")
    ]
    unseen = {"cluster_id": metadata.id_for("cluster"), "severity": "warning"}
    summary = "No scan reads 47 of the offsets partitions; their groups are invisible"
    assert disagreement(tmp_path, scrapes, "KafkaGroupLostData", lost) is None
    assert disagreement(tmp_path, scrapes, "KafkaGroupAboutToLoseData", near) is None
    assert disagreement(tmp_path, scrapes, "KafkaGroupsUnseen", [(unseen, summary)]) is None


@pytest.mark.parametrize(("seen", "missing"), [(["01", "12"], 0), (["01", "01"], 1), (["", ""], 3)])
@pytest.mark.parametrize(
    ("alert", "log"), [("KafkaGroupsUnseen", "offsets"), ("KafkaShareGroupsUnseen", "share_state")]
)
def test_coverage_counts_each_partition_once(tmp_path, seen, missing, alert, log):
    scrapes = [
        [
            f"kafka_segments_{log}_partitions 3",
            *(f'kafka_segments_{log}_partition_seen{{partition="{n}"}} 1' for n in own),
        ]
        for own in seen
    ]
    summary = f"No scan reads {missing} of the {log.replace('_', ' ')} partitions; their groups are invisible"
    expected = [({"severity": "warning"}, summary)] if missing else []
    assert disagreement(tmp_path, scrapes, alert, expected) is None


@pytest.mark.parametrize(
    ("alert", "series", "quiet", "loud", "labels", "summary"),
    [
        (
            "KafkaVolumeFilling",
            'volume_full_timestamp_seconds{broker="1",log_dir="/d"}',
            27 * 3600,
            25 * 3600,
            {"broker": "1", "log_dir": "/d", "instance": "0", "severity": "critical"},
            "At this rate, /d of broker 1 is full within a day",
        ),
        (
            "KafkaExpiredDataHeld",
            'held_bytes{topic="t"}',
            GIB,
            2 * GIB,
            {"topic": "t", "severity": "warning"},
            "2GiB of t has expired and cannot go; run segments explain",
        ),
        (
            "KafkaLeftovers",
            'leftover_bytes{broker="1",topic="t"}',
            10 * GIB,
            11 * GIB,
            {"broker": "1", "severity": "warning"},
            "Broker 1 has 11GiB of leftovers; run segments explain",
        ),
        (
            "KafkaCleanerStuck",
            'stuck_cleanings{topic="t",cause="cleaner-disabled"}',
            0,
            1,
            {"topic": "t", "cause": "cleaner-disabled", "severity": "warning"},
            "t is not being compacted (cleaner-disabled); run segments compaction",
        ),
        (
            "KafkaLogDirDamaged",
            'findings{severity="error",code="bad-crc"}',
            0,
            1,
            {"code": "bad-crc", "instance": "0", "severity": "critical"},
            "bad-crc on 0; run segments verify",
        ),
        (
            "KafkaSegmentsSettingsAssumed",
            'assumed_partitions{broker="1",topic="t"}',
            0,
            1,
            {"broker": "1", "severity": "warning"},
            "Retention settings of broker 1 are assumed; give the scan --broker-config",
        ),
        (
            "KafkaSegmentsScanStale",
            "last_success_timestamp_seconds",
            91 * 60,
            89 * 60,
            {"instance": "0", "severity": "warning"},
            "No scan has succeeded on 0 for 30m",
        ),
    ],
)
def test_both_sides_of_a_threshold(tmp_path, alert, series, quiet, loud, labels, summary):
    assert disagreement(tmp_path, [[f"kafka_segments_{series} {quiet}"]], alert, []) is None
    assert disagreement(tmp_path, [[f"kafka_segments_{series} {loud}"]], alert, [(labels, summary)]) is None


def test_no_metrics_at_all(tmp_path):
    alert, expected = (
        "KafkaSegmentsScanMissing",
        [({"severity": "warning"}, "No broker exports segments metrics")],
    )
    assert disagreement(tmp_path, [["up 1"]], alert, expected) is None
    assert disagreement(tmp_path, [["kafka_segments_last_success_timestamp_seconds 0"]], alert, []) is None
