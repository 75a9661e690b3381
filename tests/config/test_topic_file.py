import json
from pathlib import Path

import pytest

from logparse.config.topic_file import ListedAssignment, read_topic_files
from logparse.errors import InputError

SETTINGS = "cleanup.policy=compact,delete,retention.ms=60000"
LISTED = "Topic: orders\tPartitionCount: 1\tReplicationFactor: 1\tConfigs: "
HEADING = "Dynamic configs for topic orders are:\n"


@pytest.mark.parametrize(
    "text",
    [
        f"Topic:orders\tPartitionCount:1\tReplicationFactor:1\tConfigs:{SETTINGS}",
        f"{LISTED}{SETTINGS}\n\tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 1\tIsr: 1",
        f"{LISTED}{SETTINGS}\tMarkedForDeletion: true",
        f"{LISTED}leader.replication.throttled.replicas=0:1,1:2,{SETTINGS}\n-----",
        f"Configs for topic 'orders' are {SETTINGS}",
        f"{HEADING}  cleanup.policy=compact,delete\n  retention.ms=60000\n"
        "Quota configs for user-principal 'alice' are producer_byte_rate=1024.0",
    ],
    ids=["2.3", "2.4", "marked", "throttled", "zookeeper", "bare settings"],
)
def test_the_forms_of_older_tools(saved, text):
    own = read_topic_files([saved(text)]).own
    assert own == {"orders": {"cleanup.policy": "compact,delete", "retention.ms": "60000"}}


def test_dynamic_broker_settings():
    path = Path(__file__).parents[2] / "fixtures/kafka-3.9/kafka-configs-brokers.txt"
    assert read_topic_files([str(path)]).brokers == {
        "1": {"log.segment.delete.delay.ms": "15000"},
        "": {"log.retention.bytes": "200000", "log.segment.delete.delay.ms": "30000"},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{LISTED}retention.ms=600\n00,segment.ms=5", "line 2: .* was it wrapped"),
        (f"{LISTED}retention.ms=600\n00", "line 2: .* was it wrapped"),
        (f"{LISTED}retent", "line 1: .* was the line cut or wrapped"),
        ("Topic: orders\tPartitionCount: 1\tReplic\nationFactor: 1", "line 1: it has no 'Configs:'"),
        ("\n  retention.ms=5 sensitive=false", "line 2: retention.ms stands under no .* heading"),
        (f"{HEADING}retention.ms=5\n{HEADING}retention.ms=6", "line 4: .* is 6 here, but 5 earlier"),
        (f"{HEADING}retention.ms=soon", "line 2: retention.ms must be a whole number"),
    ],
)
def test_what_is_ambiguous_is_refused(saved, text, message):
    with pytest.raises(InputError, match=f"saved.txt, {message}"):
        read_topic_files([saved(text)])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Leader: 2\tReplicas: 2,3\tIsr: 3,2", ListedAssignment(2, (2, 3), (3, 2))),
        ("Leader: none\tReplicas: 2\tIsr: \tElr: 2\tLastKnownElr: 2", ListedAssignment(None, (2,), ())),
        ("Leader: -1 Replicas: 2 Isr:", ListedAssignment(None, (2,), ())),
        ("Leader: 1\tReplicas: 2,1\tIsr: 1\tAdding Replicas: 2", ListedAssignment(1, (2, 1), (1,), (2,))),
        ("Leader: 2\tReplicas: 2,", None),
    ],
)
def test_assignments(saved, line, expected):
    file = read_topic_files([saved(f"{LISTED}\n\tTopic: orders\tPartition: 4\t{line}")])
    assert file.assignments.get(("orders", 4)) == expected


@pytest.mark.parametrize("recording", ["kafka-2.8", "kafka-3.9", "kafka-4.3-edges"])
def test_each_release_lists_an_assignment_for_every_partition(recording):
    folder = Path(__file__).parents[2] / "fixtures" / recording
    assignments = read_topic_files([str(folder / "kafka-topics.txt")]).assignments
    partitions = json.loads((folder / "truth.json").read_text())["partitions"]
    assert {assignments[row["topic"], row["partition"]] for row in partitions} == {
        ListedAssignment(1, (1,), (1,))
    }


RESOURCE = "apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaTopic\nmetadata:\n  name: orders\nspec:\n"


def test_kafka_topic_resources(saved):
    renamed = f"{RESOURCE}  topicName: Audit_Log\n  configs:\n    cleanup.policy: [compact, delete]\n"
    text = f"{RESOURCE}  config:\n    retention.ms: 60000\n    compression.type: lz4\n---\n{renamed}"
    expected = {"orders": {"retention.ms": "60000"}, "Audit_Log": {"cleanup.policy": "compact,delete"}}
    assert read_topic_files([saved(text)]).own == expected


@pytest.mark.parametrize("config", ["{{ .Values.config }}", "\n    retention.ms: {{ .Values.age }}"])
def test_a_template_of_a_resource_is_refused(saved, config):
    with pytest.raises(InputError, match="line"):
        read_topic_files([saved(f"{RESOURCE}  config: {config}\n")])
