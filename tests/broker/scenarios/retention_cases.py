"""Cases for the three retention passes. Each takes a Stage; all work on every version."""

from tests.broker.messages import CODECS, NO_TIMESTAMP, any_timestamp, segment_bytes
from tests.broker.waiting import now_ms, sleep_until

YEAR_MS = 365 * 86_400_000
ROLL_BY_TIME = {"segment.ms": 1000}


def by_time(stage):
    topic = stage.topic("time-plain", "three segments expire in turn, the active one last")
    stage.fill_expiring(topic, [15, 25, 35])

    topic = stage.topic("time-unordered", "an expired segment waits behind a newer one")
    stage.fill_expiring(topic, [15, 35, -100, 25, 500])

    topic = stage.topic(
        "time-newest-inside", "the newest timestamp is in neither the first nor the last batch"
    )
    stage.client.alter_topics({topic: segment_bytes(stage.broker.version, 100_000)})
    stage.fill_expiring(topic, [-50, 30, 15])

    topic = stage.topic("time-index-lags", "the active time index is empty", {"index.interval.bytes": 4096})
    stage.fill_expiring(topic, [25])

    topic = stage.topic("time-lowered", "retention.ms lowered just before the snapshot")
    stage.fill_expiring(topic, [200, 250, 500])
    stage.last_configs[topic] = {"retention.ms": 300_000}

    topic = stage.topic("time-unlimited", "year-old data and no limit", {"retention.ms": -1})
    stage.fill(topic, [now_ms() - YEAR_MS] * 2)

    topic = stage.topic("marked", "a segment is .deleted and still on disk", {"file.delete.delay.ms": 90_000})
    stage.fill_expiring(topic, [-30, 25, 500])

    topic = stage.topic("a.b-c-1", "dots, dashes and digits in the name; partition 2 is empty", partitions=3)
    stage.fill_expiring(topic, [15, 500])
    stage.fill_expiring(topic, [25], partition=1)


def odd_timestamps(stage):
    topic = stage.topic(
        "future", "next year's timestamp blocks the rest", any_timestamp(stage.broker.version)
    )
    stage.fill(topic, [stage.expiring(15), now_ms() + YEAR_MS, stage.expiring(20)])

    topic = stage.topic("far-future", "a timestamp in microseconds", any_timestamp(stage.broker.version))
    stage.fill(topic, [now_ms() * 1000, stage.expiring(20)])

    topic = stage.topic("no-timestamps", "every timestamp is -1, so mtime counts", stage.retention_ending(25))
    stage.fill(topic, [NO_TIMESTAMP] * 2)

    topic = stage.topic("some-timestamps", "one batch with a timestamp is enough to ignore mtime")
    for timestamp in (NO_TIMESTAMP, stage.expiring(20), NO_TIMESTAMP, NO_TIMESTAMP):
        stage.client.produce(topic, stage.batch(timestamp))

    config = {"message.timestamp.type": "LogAppendTime"} | stage.retention_ending(30)
    topic = stage.topic("append-time", "the broker replaces year-old timestamps", config)
    stage.fill(topic, [now_ms() - YEAR_MS] * 2)


def by_size(stage):
    topic = stage.topic("bytes-lowered", "size retention stops above the limit", {"retention.ms": -1})
    stage.fill(topic, [None] * 5)
    stage.last_configs[topic] = {"retention.bytes": 1100}

    topic = stage.topic("bytes-zero", "retention.bytes=0 takes the active segment too")
    stage.fill(topic, [None] * 2)
    stage.last_configs[topic] = {"retention.bytes": 0}

    topic = stage.topic("bytes-then-time", "size takes the first segment, time the next")
    stage.fill_expiring(topic, [500, 25, 500])
    stage.last_configs[topic] = {"retention.bytes": 700}

    config = {"preallocate": "true", "retention.bytes": 5000} | ROLL_BY_TIME
    topic = stage.topic("preallocated", "the zeros of a preallocated log do not count as size", config)
    stage.client.alter_topics({topic: segment_bytes(stage.broker.version, 65_536)})
    stage.fill_expiring(topic, [20, 400, 500])


def by_log_start(stage):
    for name, scenario, offset in [
        ("cut-inside", "DeleteRecords past two segments and into the third", 14),
        ("cut-boundary", "DeleteRecords to a segment's base", 6),
        ("cut-to-end", "DeleteRecords to the log end leaves the active segment", 24),
    ]:
        stage.fill(stage.topic(name, scenario), [None] * 4)
        stage.last_cuts[name, 0] = offset


def order_of_passes(stage):
    """Kafka 2.8 tries time, size, log start; later versions the reverse."""
    topic = stage.topic("order-all-three", "time, size and log start all want the first segment")
    stage.fill_expiring(topic, [200, 200, 200, 500])
    stage.last_configs[topic] = {"retention.ms": 300_000, "retention.bytes": 700}
    stage.last_cuts[topic, 0] = 6

    topic = stage.topic("order-size-or-start", "size and log start both want the first segment")
    stage.fill(topic, [None] * 4)
    stage.last_configs[topic] = {"retention.bytes": 1200}
    stage.last_cuts[topic, 0] = 12

    topic = stage.topic("order-blocker", "size removes the segment that held back expired ones")
    stage.fill_expiring(topic, [500, -100, -100, 500])
    stage.last_configs[topic] = {"retention.bytes": 1200}


def codecs(stage):
    for codec in CODECS:
        java = stage.topic(f"java-{codec}", f"the Java client, compression {codec}", ROLL_BY_TIME)
        native = stage.topic(f"rdkafka-{codec}", f"librdkafka, compression {codec}", ROLL_BY_TIME)
        for seconds in (20, 500):
            stage.client.produce(java, stage.batch(stage.expiring(seconds)), codec=codec)
            stage.rdkafka.produce(native, stage.batch(stage.expiring(seconds)), codec=codec)


def replaced_topics(stage):
    """Comes last, so that the deleted topic's directory is still there at the snapshot."""
    topic = stage.topic("recreated", "its first life", {"retention.ms": -1, "retention.bytes": 100_000})
    stage.fill(topic, [None] * 2)
    stage.client.commit("g-old-incarnation", topic, 9)
    sleep_until(stage.snapshot_ms - 4000)
    stage.client.delete_topics(topic)
    stage.broker.await_topic_deletion(topic)
    stage.topic(topic, "deleted and created again; the overrides of its first life are void")
    stage.fill_expiring(topic, [20, 500])

    topic = stage.topic("override-removed", "an override set and removed again", {"retention.ms": -1})
    stage.fill_expiring(topic, [20, 500])
    stage.client.alter_topics({topic: {"retention.ms": None}})
