"""fixtures/kafka-2.8: a ZooKeeper broker, with message formats 0 and 1."""

from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_2
from tests.broker.java_client import JavaClient
from tests.broker.messages import CODECS, FORMAT_VERSIONS, segment_bytes
from tests.broker.rdkafka_client import RdkafkaClient
from tests.broker.scenarios import content_cases, retention_cases
from tests.broker.scenarios.stage import BROKER_SETTINGS, RETENTION_MS, Stage

# Not in minutes: 2.8 forgets log.retention.minutes and .hours at the first dynamic change of a log setting.
SETTINGS = BROKER_SETTINGS | {"log.retention.ms": RETENTION_MS}


def record(home, folder):
    with (
        running_broker(KAFKA_2, home, SETTINGS) as broker,
        JavaClient(broker) as client,
        RdkafkaClient(broker) as rdkafka,
    ):
        client.alter_broker(None, {"log.segment.delete.delay.ms": 15_000})
        stage = Stage(broker, client, rdkafka, folder, set_up_seconds=60)
        for case in (
            old_formats,
            changed_format,
            content_cases.payloads,
            content_cases.transactions,
            retention_cases.by_time,
            retention_cases.odd_timestamps,
            retention_cases.by_size,
            retention_cases.by_log_start,
            retention_cases.order_of_passes,
            retention_cases.codecs,
            content_cases.groups,
            retention_cases.replaced_topics,
        ):
            case(stage)
        stage.record(observe_seconds=65)


def old_formats(stage):
    for magic in (0, 1):
        for codec in CODECS[:-1]:  # zstd needs format 2
            config = {"message.format.version": FORMAT_VERSIONS[magic]} | segment_bytes(KAFKA_2, 400)
            ageing = stage.retention_ending(25) if magic == 0 else {}  # format 0 has only the mtime
            topic = stage.topic(f"v{magic}-{codec}", f"format {magic}, compression {codec}", config | ageing)
            stage.fill_expiring(topic, [20, 30, 500], codec=codec, idempotent=False)

    config = {"message.format.version": FORMAT_VERSIONS[1], "message.timestamp.type": "LogAppendTime"}
    scenario = "format 1: the wrapper's timestamp overrides those inside"
    topic = stage.topic("v1-append-time", scenario, config | stage.retention_ending(30))
    stage.fill_expiring(topic, [-100, -100], codec="gzip", idempotent=False)


def changed_format(stage):
    scenario = "formats 0, 1 and 2 in one file; the first leader epoch begins above the log start"
    config = {"message.format.version": FORMAT_VERSIONS[0]} | segment_bytes(KAFKA_2, 100_000)
    topic = stage.topic("upgraded", scenario, config)
    for version in FORMAT_VERSIONS.values():
        stage.client.alter_topics({topic: {"message.format.version": version}})
        for codec in ("none", "snappy"):
            stage.client.produce(topic, stage.batch(stage.expiring(500)), codec=codec, idempotent=False)
