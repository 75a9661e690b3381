"""Small logs of a known shape, for experiments."""

from tests.broker.messages import Message, Topic, numbered, segment_bytes
from tests.broker.waiting import wait_for


def four_segments(client, version, name, config=None, replicas=(1,), timestamp=None, **producer):
    """A new topic with segments 0, 6, 12 and 18, each of two batches of three messages."""
    client.create_topics(Topic(name, segment_bytes(version, 560) | (config or {}), replicas=replicas))
    for first in range(0, 24, 3):
        client.produce(name, numbered(3, timestamp, first), **producer)


def segment_for_each(client, version, name, timestamps, config):
    """A new topic with a segment of ten offsets for each timestamp. A deleted one's files go at once."""
    client.create_topics(Topic(name, segment_bytes(version, 30_000) | {"file.delete.delay.ms": 0} | config))
    for timestamp in timestamps:
        client.produce(name, numbered(10, timestamp, size=2000))


def compacted_head(client, broker, name):
    """A new topic on `broker` whose first records the cleaner has removed. Returns the first offset left."""
    config = segment_bytes(broker.version, 560) | {
        "cleanup.policy": "compact",
        "min.cleanable.dirty.ratio": 0.01,
    }
    client.create_topics(Topic(name, config, replicas=(broker.node_id,)))
    for _ in range(6):
        client.produce(name, [Message(b"key", b"." * 150)], idempotent=False)
    return wait_for(
        lambda: client.consume(f"reader-of-{name}", name, limit=1, commit=False)[0]["offset"],
        f"a cleaning of {name}",
    )
