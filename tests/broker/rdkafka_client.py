"""librdkafka, whose batches differ from the Java client's: raw snappy, its own lz4 and zstd frames."""

import confluent_kafka


class RdkafkaClient:
    def __init__(self, *brokers):
        self._config = {
            "bootstrap.servers": ",".join(broker.address for broker in brokers),
            "enable.metrics.push": False,
            "log_level": 0,
        }
        self._producers = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._producers.clear()

    def produce(self, topic, messages, partition=0, codec="none"):
        """Append the messages, as a rule in one batch, and return their offsets."""
        if codec not in self._producers:
            batching = {"compression.type": codec, "linger.ms": 10_000}
            self._producers[codec] = confluent_kafka.Producer(self._config | batching)
        producer, reports = self._producers[codec], []
        producer.list_topics(topic, timeout=60)  # else a new topic waits for the next metadata refresh
        for message in messages:
            producer.produce(
                topic,
                message.value,
                message.key,
                partition=partition,
                timestamp=message.timestamp or 0,  # 0 stands for the clock
                headers=list(message.headers),
                on_delivery=lambda error, sent: reports.append((error, sent.offset())),
            )
        unsent = producer.flush(120)
        errors = [error for error, _ in reports if error]
        if unsent or errors:
            raise RuntimeError(f"librdkafka could not write to {topic}: {unsent} unsent, {errors}")
        return [offset for _, offset in reports]

    def commit(self, group, topic, offset, partition=0):
        consumer = confluent_kafka.Consumer(self._config | {"group.id": group})
        try:
            position = confluent_kafka.TopicPartition(topic, partition, offset)
            consumer.commit(offsets=[position], asynchronous=False)
        finally:
            consumer.close()
