"""Which source a setting comes from."""

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import metadata
from tests.support.logdir import LogDir

SOURCES = [
    "broker-config-file",
    "dynamic-default",
    "dynamic-broker",
    "topic-override",
    "topic-config-file",
    "set",
]


def setting(logs, *options, key="retention.ms", topic="orders"):
    [partition] = ask("ls", logs.write(), "--topic", topic, *options)["partitions"]
    return partition["config"][key]["value"], partition["config"][key]["source"]


@pytest.mark.parametrize("top", range(len(SOURCES)), ids=SOURCES)
def test_each_layer_beats_all_below_it(logs, saved, top):
    logs.partition("orders")
    logs.metadata += [
        metadata.broker_config("log.retention.ms", 1),
        metadata.broker_config("log.retention.ms", 2, broker_id=1),
        metadata.topic_config("orders", "retention.ms", 3),
    ][:top]
    logs.metadata.append(metadata.broker_config("log.retention.ms", 99, broker_id=2))
    options = [
        f"--topic-config={saved('''Configs for topic 'orders' are retention.ms=4''', 'topics')}",
        "--set=retention.ms=5",
    ][: max(0, top - 3)]
    assert setting(logs, "--broker-config", saved("log.retention.ms=0"), *options) == (str(top), SOURCES[top])


def test_a_default_is_only_assumed_until_every_layer_is_known(logs, saved):
    logs.partition("orders")
    assert setting(logs) == ("604800000", "assumed-default")
    assert setting(logs, "--broker-config", saved("node.id=1")) == ("604800000", "default")


def test_under_zookeeper_that_takes_the_topic_file_too(tmp_path, saved):
    logs = LogDir(tmp_path / "logs", kraft=False)
    logs.partition("orders")
    broker = "--broker-config", saved("broker.id=1")
    topics = "--topic-config", saved("Dynamic configs for topic orders are:", "topics")
    assert setting(logs, *broker) == ("604800000", "assumed-default")
    assert setting(logs, *broker, *topics) == ("604800000", "default")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("log.retention.ms=5\nlog.retention.minutes=2\nlog.retention.hours=1", "5"),
        ("log.retention.minutes=2\nlog.retention.hours=1", "120000"),
        ("log.retention.hours=1", "3600000"),
        ("log.retention.hours=-1", "-1"),
    ],
)
def test_the_finest_unit_wins(logs, saved, text, value):
    logs.partition("orders")
    assert setting(logs, "--broker-config", saved(text)) == (value, "broker-config-file")


def test_a_removed_override_uncovers_the_layer_below(logs):
    logs.partition("orders", config={"retention.ms": 5})
    logs.metadata.append(metadata.topic_config("orders", "retention.ms", None))
    assert setting(logs) == ("604800000", "assumed-default")


def test_each_broker_gets_the_file_with_its_id(tmp_path, saved):
    options = []
    for node in (1, 2):
        logs = LogDir(tmp_path / f"cluster/kafka-{node}", broker_id=node)
        logs.partition("orders")
        logs.write()
        options += "--broker-config", saved(f"node.id={node}\nlog.retention.ms={node}00", f"{node}.conf")
    partitions = ask("ls", tmp_path / "cluster", "--topic", "orders", *options)["partitions"]
    assert {p["broker_id"]: p["config"]["retention.ms"]["value"] for p in partitions} == {1: "100", 2: "200"}


@pytest.mark.parametrize(
    ("texts", "key", "value"),
    [
        (["retention.ms=7d"], "retention.ms", "604800000"),
        (["retention.ms = 1h30m"], "retention.ms", "5400000"),
        (["retention.ms=-1"], "retention.ms", "-1"),
        (["log.retention.hours=2"], "retention.ms", "7200000"),
        (["ord*:retention.ms=1", "retention.ms=2"], "retention.ms", "1"),
        (["retention.bytes=100GiB"], "retention.bytes", "107374182400"),
        (["retention.bytes=5GB"], "retention.bytes", "5000000000"),
        (["cleanup.policy=[compact,delete]"], "cleanup.policy", "compact,delete"),
    ],
)
def test_what_ifs(logs, texts, key, value):
    logs.partition("orders")
    assert setting(logs, *(f"--set={text}" for text in texts), key=key) == (value, "set")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("retension.ms=1d", "did you mean retention.ms?"),
        ("RETENTION_BYTES=1", "did you mean retention.bytes?"),
        ("KAFKA_LOG_RETENTION_HOURS=1", "did you mean log.retention.hours?"),
        ("zzz=1", "zzz is no setting"),
        ("retention.ms", "expected [TOPIC:]KEY=VALUE"),
        ("retention.ms=", "is not a duration"),
        ("retention.ms=5GiB", "is not a duration"),
        ("retention.bytes=7d", "is not a size"),
        ("retention.ms=-2", "must be from -1"),
        ("cleanup.policy=compacted", "must be delete, compact or both"),
        ("orders:log.cleaner.threads=2", "belongs to the broker"),
        ("order:retention.ms=1d", "no topic here matches order"),
    ],
)
def test_mistaken_what_ifs(logs, text, message):
    logs.partition("orders")
    result = run("predict", logs.write(), "--set", text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("key", "value"), [("log.cleaner.backoff.ms", "1000"), ("log.retention.check.interval.ms", "300000")]
)
def test_only_a_reconfigurable_setting_is_taken_from_the_metadata_log(logs, key, value):
    logs.partition("orders")
    logs.metadata.append(metadata.broker_config(key, 1000))
    assert setting(logs, key=key)[0] == value
