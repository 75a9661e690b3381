"""What an operator would write without `restore`: `plain_restore.py LOG_DIR HOST:PORT TOPIC`.

It keeps each record's partition, order, timestamp and headers. It cannot resume, and reads nothing back.
"""

import sys

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

import logparse


def main(log_dir: str, address: str, topic: str) -> None:
    config = {"bootstrap.servers": address, "enable.metrics.push": False}
    admin = AdminClient(config)
    admin.create_topics([NewTopic(topic, 1, config={"retention.ms": "-1"})])[topic].result()
    producer = Producer(config | {"enable.idempotence": True, "compression.type": "zstd"})
    for message in logparse.iter_messages(logparse.inspect(log_dir), [], committed=True):
        while True:
            try:
                producer.produce(
                    topic,
                    value=message.value,
                    key=message.key,
                    partition=message.partition.partition,
                    timestamp=message.timestamp_ms,
                    headers=[(name.decode(), value) for name, value in message.headers],
                )
                break
            except BufferError:
                producer.poll(0.01)
        producer.poll(0)
    sys.exit(producer.flush())


if __name__ == "__main__":
    main(*sys.argv[1:])
