"""Looks for acknowledged records, as a consumer does."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

_OPTIONS = {
    "enable.partition.eof": True,
    "isolation.level": "read_uncommitted",
    "check.crcs": True,
    "group.id": "unused",
    "enable.auto.commit": False,
    "auto.offset.reset": "earliest",
}


def not_received(config, owed, patience_seconds=120):
    """Of {(topic, partition): {(offset, value)}}, what is left at the logs' ends, or when nothing comes."""
    unread = set(owed)
    consumer = Consumer(config | _OPTIONS)
    consumer.assign([TopicPartition(*key, OFFSET_BEGINNING) for key in unread])
    progress_at = time.monotonic()
    while unread and time.monotonic() <= progress_at + patience_seconds:
        for message in consumer.consume(1000, 0.1):
            key = message.topic(), message.partition()
            if not message.error() and (record := (message.offset(), message.value())) in owed[key]:
                owed[key].remove(record)
                progress_at = time.monotonic()
            if not owed[key] or (message.error() and message.error().code() == KafkaError._PARTITION_EOF):
                unread.discard(key)
    consumer.close()
    return owed


def not_received_from_injured(config, owed):
    """Damage can stall a consumer, and a negative length makes librdkafka abort. So each has a process."""

    def outcome(key, reading):
        try:
            return reading.result()[key]
        except BrokenProcessPool:
            return owed[key]

    readings = {}
    for key, records in owed.items():
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        readings[key] = pool, pool.submit(not_received, config, {key: records}, 10)
    left = {key: outcome(key, reading) for key, (_, reading) in readings.items()}
    for pool, _ in readings.values():
        pool.shutdown()
    return left
