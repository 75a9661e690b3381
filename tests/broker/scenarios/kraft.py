"""fixtures/kafka-4.3-edges and fixtures/kafka-3.9: every case, on a KRaft broker with two log dirs."""

from tests.broker.cluster import running_broker
from tests.broker.java_client import JavaClient
from tests.broker.rdkafka_client import RdkafkaClient
from tests.broker.scenarios import content_cases, retention_cases
from tests.broker.scenarios.stage import BROKER_SETTINGS, RETENTION_MS, Stage

# Made up. They are in the metadata log so that tests can show that no output leaks them.
KEYSTORE_PASSWORD = "made-up-keystore-password"
SCRAM_USER, SCRAM_PASSWORD = "alice", "made-up-scram-password"

SETTINGS = BROKER_SETTINGS | {
    "log.retention.minutes": RETENTION_MS // 60_000,
    "metadata.log.max.record.bytes.between.snapshots": 16_000,
    "group.coordinator.rebalance.protocols": "classic,consumer",
}


def record(version, home, folder):
    with (
        running_broker(version, home, SETTINGS, log_dirs=("kafka-logs", "kafka-logs-2")) as broker,
        JavaClient(broker) as client,
        RdkafkaClient(broker) as rdkafka,
    ):
        client.alter_broker(None, {"log.retention.bytes": 200_000, "log.segment.delete.delay.ms": 30_000})
        client.alter_broker(broker.node_id, {"log.segment.delete.delay.ms": 15_000})
        client.alter_broker(
            broker.node_id, {"listener.name.plaintext.ssl.keystore.password": KEYSTORE_PASSWORD}
        )
        client.add_scram_user(SCRAM_USER, SCRAM_PASSWORD)

        stage = Stage(broker, client, rdkafka, folder, set_up_seconds=70)
        for case in (
            content_cases.payloads,
            content_cases.transactions,
            content_cases.compaction,
            content_cases.groups,
            retention_cases.by_time,
            retention_cases.odd_timestamps,
            retention_cases.by_size,
            retention_cases.by_log_start,
            retention_cases.order_of_passes,
            retention_cases.codecs,
        ):
            case(stage)
        if version.startswith("4."):
            empty_policy(stage)
        retention_cases.replaced_topics(stage)
        stage.record(observe_seconds=65)


def empty_policy(stage):
    topic = stage.topic(
        "no-policy", "an empty cleanup.policy: only the log start counts", {"cleanup.policy": ""}
    )
    stage.fill_expiring(topic, [-100, -100, -100])
    stage.last_cuts[topic, 0] = 7
