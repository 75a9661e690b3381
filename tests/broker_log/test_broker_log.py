"""--broker-log: the forms in which people bring a broker's log, and what the commands make of it."""

import gzip
import json
import re
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import FIXTURES
from tests.support.captures import take
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import LogDir, set_mtime

NOW = T0 + 3_600_000
SEGMENT = "LogSegment(baseOffset={}, size=692, lastModifiedTime=1, largestRecordTimestamp=1)"
ORDERS = "INFO [UnifiedLog partition=orders-0, dir=/data] "
BY_TIME = "due to log retention time 20000ms breach based on the largest record timestamp in the segment"
DELETED_MS = T0 + 330_004
START = [
    (T0, "INFO [BrokerServer id=1] Starting broker (kafka.server.BrokerServer)"),
    (T0, "INFO Starting log cleanup with a period of 300000 ms. (kafka.log.LogManager)"),
    (T0 + 500, f"INFO Kafka startTimeMs: {T0 + 499} (org.apache.kafka.common.utils.AppInfoParser)"),
    (T0 + 501, "INFO [KafkaRaftServer nodeId=1] Kafka Server started (kafka.server.KafkaRaftServer)"),
]
DELETION = [
    (DELETED_MS - 2, f"{ORDERS}Incremented log start offset to 12 due to segment deletion"),
    (DELETED_MS, f"{ORDERS}Deleting segment {SEGMENT.format(0)} {BY_TIME}"),
    (DELETED_MS, f"{ORDERS}Deleting segment {SEGMENT.format(6)} {BY_TIME}"),
]
DEATH = (
    "ERROR [kafka-log-cleaner-thread-0]: Error due to (kafka.log.LogCleaner)\n"
    "java.lang.RuntimeException: outer\n\tat kafka.log.Cleaner.clean(LogCleaner.scala:1)\n"
    "Caused by: java.lang.OutOfMemoryError: Java heap space"
)


def text_of(messages, hours_ahead=0):
    def stamp(at_ms):
        local = datetime(1970, 1, 1) + timedelta(milliseconds=at_ms, hours=hours_ahead)
        return local.isoformat(" ", "milliseconds").replace(".", ",")

    return "".join(f"[{stamp(at_ms)}] {message}\n" for at_ms, message in messages)


@pytest.fixture
def root(tmp_path):
    log_dir = LogDir(tmp_path / "logs", written_at=NOW)
    log_dir.partition("orders").segment(batch(value=b"v", timestamp=NOW), base_offset=12)
    compacted = log_dir.partition("state", config={"cleanup.policy": "compact"})
    for _ in range(2):
        compacted.segment(batch(key=b"k", value=b"v", timestamp=NOW))
    path = log_dir.write()
    for name in (".lock", "meta.properties", "cleaner-offset-checkpoint"):
        (path / name).touch()
        set_mtime(path / name, T0 - 1000)
    (path / "orders-0/leader-epoch-checkpoint").write_text("0\n1\n0 12\n")
    set_mtime(path / "orders-0/leader-epoch-checkpoint", NOW - 77_000)
    return path


def options(root, content):
    path = root.parent / "server.log"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root, "--now", NOW, "--broker-log", path


def logged(*arguments):
    events = (event for event in ask("history", *arguments)["events"] if event["source"] == "broker-log")
    return [(e["at_ms"], e["kind"], e["first_offset"], e["end_offset"]) for e in events if e["topic"]]


def messages(answer):
    return {finding["code"]: finding["message"] for finding in answer["findings"]}


def prefixed(prefix, text):
    return re.sub(r"(?m)^(?=.)", prefix, text)


FORMS = {
    "plain": lambda text: text,
    "gzip": lambda text: gzip.compress(text.encode()),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "copytruncate": lambda text: "\0" * 5000 + text,
    "compose": lambda text: prefixed("\x1b[36mkafka-1  |\x1b[0m ", text),
    "kubectl": lambda text: prefixed("[pod/kafka-0/kafka] ", text),
    "syslog": lambda text: prefixed("Jan  2 08:00:00 host kafka[17]: ", text),
    "json-file": lambda text: "".join(json.dumps({"log": line}) + "\n" for line in text.splitlines(True)),
    "two-containers": lambda text: (
        prefixed("a  | ", text) + prefixed("b  | ", text.replace("id=1", "id=2").replace("=6,", "=3,"))
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_events(root, form):
    inputs = options(root, FORMS[form](text_of([*START, *DELETION, (NOW - 9000, DEATH)], hours_ahead=5.5)))
    assert logged(*inputs) == [(DELETED_MS, "segment-deleted", 0, 12)]
    assert "OutOfMemoryError: Java heap space." in messages(ask("summary", *inputs))["cleaner-died"]


@pytest.mark.parametrize("recording", ["kafka-2.8", "kafka-3.9", "kafka-4.3-edges"])
def test_a_real_log_gives_each_deleted_segment(recording):
    log = FIXTURES / recording / "broker-deletions.log.gz"
    lines = gzip.decompress(log.read_bytes()).decode().splitlines()
    count = sum(line.count("LogSegment(") for line in lines if " breach" in line)
    events = ask("history", FIXTURES / recording / "snapshot.tar.gz", "--broker-log", log)["events"]
    told = [re.search(r"deleted (\d+) segment", e["message"]) for e in events if e["source"] == "broker-log"]
    assert sum(int(match[1]) for match in told if match) == count > 0


@pytest.mark.parametrize("line", [START[-1][1], "INFO [KafkaServer id=1] started (kafka.server.KafkaServer)"])
def test_a_client_inside_the_broker_is_no_start_of_the_broker(root, line):
    client = T0 + 9000, f"INFO Kafka startTimeMs: {T0 + 9000} (org.apache.kafka.common.utils.AppInfoParser)"
    events = ask("history", *options(root, text_of([*START[:-1], (T0 + 501, line), client])))["events"]
    assert [event["at_ms"] for event in events if event["kind"] == "broker-started"] == [T0 + 501]


@pytest.mark.parametrize(("words", "rule"), [("time 20000ms", "ms"), ("size 1024", "bytes")])
def test_a_deletion_from_the_local_tier_names_the_local_limit(root, words, rule):
    line = f"{ORDERS}Deleting segment {SEGMENT.format(0)} due to local log retention {words} breach"
    events = ask("history", *options(root, text_of([*START, (DELETED_MS, line)])))["events"]
    assert any(event["message"].endswith(f"because of local.retention.{rule}.") for event in events)


def test_the_files_settle_the_zone(root):
    set_mtime(root / "orders-0/leader-epoch-checkpoint", DELETED_MS)
    assert logged(*options(root, text_of(DELETION, hours_ahead=-8)))[0][0] == DELETED_MS


def test_a_collectors_time_settles_the_zone(root):
    collected = datetime.fromtimestamp(DELETED_MS / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z ")
    assert logged(*options(root, prefixed(collected, text_of(DELETION, hours_ahead=2))))[0][0] == DELETED_MS


def test_a_zone_that_nothing_settles_is_said_to_be_unknown(root):
    assert (
        "may be off by hours"
        in messages(ask("predict", *options(root, text_of(DELETION))))["broker-log-zone"]
    )


def test_unknown_lines_are_counted(root):
    answer = ask("ls", *options(root, text_of([*START, *DELETION]) + "noise\n"))
    assert messages(answer)["broker-log-read"].startswith("Of its 8 lines, 2 ")


def test_explain_and_predict_say_when_and_why_a_segment_went(root):
    inputs = options(root, text_of([*START, *DELETION]))
    (record,) = ask("explain", *inputs, "--topic", "orders", "--offset", 11)["records"]
    assert (record["deleted_at_ms"], record["deleted_by"]) == (DELETED_MS, "retention.ms")
    assert "Segment 6 of orders-0 was deleted 54m29s ago" in " ".join(run("predict", *inputs).stdout.split())


def test_the_log_dates_the_checks(root):
    set_mtime(root / "log-start-offset-checkpoint", NOW - 29_997)
    (checks,) = ask("predict", *options(root, text_of(START)))["checks"]
    assert (checks["next_at_ms"], checks["evidence"]) == (
        NOW + 30_003,
        ["log-start-offset-checkpoint", "broker-log"],
    )
    answer = ask("predict", *options(root, text_of(START).replace("300000 ms", "60000 ms")))
    assert answer["checks"][0]["next_at_ms"] is None
    assert "every 1m, not every 5m" in messages(answer)["setting-not-applied"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(DEATH, "cleaner-died"), ("WARN Marking its partition (state-0) as uncleanable", "uncleanable")],
)
def test_a_fault_of_the_cleaner_holds_until_the_next_start(root, fault, cause):
    (row,) = ask("compaction", *options(root, text_of([*START, (T0 + 9000, fault)])))["partitions"]
    assert (row["cause"], row["due_at_ms"]) == (cause, None)
    (row,) = ask("compaction", *options(root, text_of([(T0 - 9000, fault), *START])))["partitions"]
    assert row["cause"] == "due"


def test_a_failed_start_is_told_without_its_secret_and_stays_out_of_a_capture(root):
    failure = "ERROR Exiting Kafka due to fatal exception\norg.apache.kafka.ConfigException: {}"
    inputs = options(root, text_of([*START, (NOW + 9000, failure.format("bad password hunter2"))]))
    assert messages(ask("summary", *inputs))["broker-failed"].endswith("since: ConfigException.")
    inputs = options(root, text_of([*START, (NOW + 9000, failure.format("zebra"))]))
    assert "zebra" in messages(ask("summary", *inputs))["broker-failed"]
    with zipfile.ZipFile(take(root, root.parent / "capture", *inputs[1:])) as capture:
        assert not any(b"zebra" in capture.read(name) for name in capture.namelist())
    inputs = options(root, text_of([*START, (T0 + 9000, failure.format("a second process"))]))
    assert "broker-failed" not in messages(ask("summary", *inputs))


def test_another_brokers_log_is_not_used(root):
    inputs = options(root, text_of([*START, *DELETION]).replace("id=1", "id=2"))
    assert logged(*inputs) == []
    assert "the log of broker 2" in messages(ask("history", *inputs))["broker-log-unused"]


def test_a_cut_archive_is_reported(root):
    answer = ask("history", *options(root, gzip.compress(text_of(START).encode())[:-20]))
    assert "cut short" in messages(answer)["broker-log-unused"]


@pytest.mark.parametrize("content", [b"broker.id=1\n", bytes(range(256))])
def test_what_is_no_log_is_refused(root, content):
    result = run("history", *options(root, content))
    assert (result.exit_code, "server.log is no broker's log" in " ".join(result.stderr.split())) == (2, True)
