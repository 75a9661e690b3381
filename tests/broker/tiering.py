"""A broker with remote storage: Kafka's own LocalTieredStorage, which keeps it in a folder."""

import re

from tests.broker import jars


def tiering_settings(version, folder):
    return {
        "remote.log.storage.system.enable": "true",
        "remote.log.storage.manager.class.name": (
            "org.apache.kafka.server.log.remote.storage.LocalTieredStorage"
        ),
        "remote.log.storage.manager.class.path": jars.storage_test_jar(version),
        "rsm.config.dir": folder,
        "remote.log.manager.task.interval.ms": 250,
        "remote.log.metadata.manager.listener.name": "PLAINTEXT",
        "rlmm.config.remote.log.metadata.topic.num.partitions": 1,
        "rlmm.config.remote.log.metadata.topic.replication.factor": 1,
        "rlmm.config.remote.log.metadata.topic.min.isr": 1,
    }


def uploaded(broker, topic):
    """The base offsets of the segments of partition 0 whose upload the broker has finished."""
    copied = re.compile(rf":{re.escape(topic)}-0\] Copied (\d{{20}})\.log to remote storage")
    return [int(base) for base in copied.findall(broker.log.text())]
