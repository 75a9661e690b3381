"""Commands are spelled for the operator's cluster. tests/broker runs them against a SASL listener."""

import re

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, LogDir

LOGIN = '--command-config "${COMMAND_CONFIG:-/dev/null}"'


def cut(logs, *options):
    """The command that deletes the older of two segments, with its guards."""
    partition = logs.partition("t")
    partition.topic_id = partition.topic_id if logs.kraft else None
    for age in (DAY, 0):
        partition.segment(batch(10, timestamp=T0 - age))
    answer = ask("plan", logs.write(), "--now", T0, "--free", 1, "--topic", "t", *options)
    return answer["steps"][0]["command"]


def scripts(command):
    return re.findall(r"kafka-[\w.-]+", command)


@pytest.fixture
def zookeeper_options(tmp_path):
    def options(settings=""):
        (tmp_path / "server.properties").write_text(f"broker.id=1\n{settings}\n")
        (tmp_path / "topics").write_text(
            "Topic: t PartitionCount: 1 ReplicationFactor: 1 Configs:\n"
            "Topic: t Partition: 0 Leader: 1 Replicas: 1 Isr: 1\n"
        )
        return "--broker-config", tmp_path / "server.properties", "--topic-config", tmp_path / "topics"

    return options


@pytest.mark.parametrize(("protocols", "logins"), [([0], 0), ([3], 2), ([0, 1], 2)])
def test_a_registered_listener_tells_whether_to_log_in(logs, known_defaults, protocols, logins):
    logs.metadata.append(metadata.broker_registration(1, 33, protocols=protocols))
    assert cut(logs, *known_defaults).count(LOGIN) == logins


def test_the_variable_asks_for_a_login_too(logs, known_defaults, monkeypatch):
    monkeypatch.setenv("COMMAND_CONFIG", "client.properties")
    assert LOGIN in cut(logs, *known_defaults)


@pytest.mark.parametrize(
    ("setting", "is_secured"),
    [
        ("listeners=SSL://:9093", True),
        ("listener.security.protocol.map=INSIDE:PLAINTEXT,OUTSIDE:SASL_SSL", True),
        ("listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL", False),
    ],
)
def test_before_3_0_a_guard_that_cannot_log_in_is_replaced(tmp_path, zookeeper_options, setting, is_secured):
    command = cut(LogDir(tmp_path / "logs", kraft=False), *zookeeper_options(setting))
    assert (LOGIN in command, "--dry-run" in command) == (is_secured, is_secured)
    assert ("GetOffsetShell" in command) != is_secured


@pytest.mark.parametrize(
    ("release", "words"),
    [
        ("2.1", 'kafka-topics.sh --zookeeper "$ZOOKEEPER" --describe'),
        ("2.2", 'kafka-topics.sh --bootstrap-server "$BOOTSTRAP" --describe'),
        ("2.4", 'kafka-delete-records.sh --bootstrap-server "$BOOTSTRAP" --offset-json-file "$json")'),
        ("3.7", 'kafka-get-offsets.sh --bootstrap-server "$BOOTSTRAP" --topic t'),
    ],
)
def test_each_release_gets_its_own_flags(tmp_path, zookeeper_options, release, words):
    logs = LogDir(tmp_path / "logs", kraft=False)
    assert words in cut(logs, *zookeeper_options(), "--kafka-version", release)


@pytest.mark.parametrize(("release", "tool"), [("2.8", "GetOffsetShell"), ("3.7", "--dry-run")])
def test_a_time_after_every_record_is_asked_of_a_tool_that_answers(
    tmp_path, zookeeper_options, release, tool
):
    logs = LogDir(tmp_path / "logs", kraft=False)
    partition = logs.partition("t")
    partition.topic_id = None
    for _ in range(2):
        partition.segment(batch(10, timestamp=T0 - DAY))
    options = "--free", 1, "--topic", "t", *zookeeper_options(), "--kafka-version", release
    assert tool in ask("plan", logs.write(), "--now", T0, *options)["steps"][0]["command"]


def test_confluents_scripts_have_no_suffix(logs, known_defaults):
    logs.metadata.append(metadata.topic("_confluent-telemetry-metrics"))
    assert scripts(cut(logs, *known_defaults)) == ["kafka-topics", "kafka-delete-records"]


def test_the_installed_scripts_decide(logs, known_defaults, tmp_path, monkeypatch):
    (tmp_path / "kafka-topics").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert scripts(cut(logs, *known_defaults)) == ["kafka-topics", "kafka-delete-records"]


@pytest.mark.parametrize(
    ("settings", "guard", "exit_code"),
    [
        ("", "--own=t:retention.ms=none", 0),
        ("retention.ms=5", "--own=t:retention.ms=none", 1),
        ("retention.ms=5", "--at-most=t:retention.ms=9", 0),
        ("", "--at-most=t:retention.ms=9", 1),
    ],
)
def test_a_guard_reads_what_zookeeper_holds(settings, guard, exit_code):
    assert run("confirm", guard, stdin=f"Configs for topic 't' are {settings}\n").exit_code == exit_code
