"""Cases for what the logs hold: payloads, transactions, compaction and consumer groups."""

from tests.broker.messages import Message
from tests.broker.waiting import wait_for

COMPACT = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0.01}
NEVER_DIRTY = {"min.cleanable.dirty.ratio": 1.0}


def payloads(stage):
    topic = stage.topic("payloads", "headers; binary, empty and null keys and values")
    headers = (("trace", b"4bf92f35"), ("trace", b"again"), ("raw", b"\xff\x00"), ("unset", None), ("é", b""))
    batches = [
        [Message(b"plain", b'{"n": 1}'), Message(b"headers", b"five", headers=headers)],
        [Message(None, b"no key"), Message(b"no value", None), Message(None, None), Message(b"", b"")],
        [Message(b"\x00\x01\xfe\xff", bytes(range(256)))],
        [Message("clé".encode(), "日本語 ✓".encode()), Message(b"lines", b"one\ntwo\t\x1b[31mred")],
    ]
    for batch in batches:
        stage.client.produce(topic, batch)
    stage.rdkafka.produce(topic, batches[0], codec="gzip")


def transactions(stage):
    topic = stage.topic(
        "txn-mixed", "committed, aborted and interleaved transactions", stage.retention_ending(30)
    )
    first, second = stage.client.begin("txn-a"), stage.client.begin("txn-b", codec="lz4")
    for transaction in (first, second, first):
        transaction.produce(topic, stage.batch())
    first.commit()
    second.abort()
    stage.client.await_markers(topic)
    stage.client.produce(topic, stage.batch())

    topic = stage.topic("txn-backfill", "a marker carries broker time and keeps old records alive")
    transaction = stage.client.begin("txn-a")
    transaction.produce(topic, stage.batch(stage.expiring(15)))
    transaction.commit()

    topic = stage.topic("txn-open", "an open transaction does not hold retention back")
    transaction = stage.client.begin("txn-left-open")
    for seconds in (20, 20, 500):
        transaction.produce(topic, stage.batch(stage.expiring(seconds)))


def compaction(stage):
    topic = stage.topic(
        "compact-cleaned", "cleaned once: gaps, tombstones with a horizon", COMPACT | NEVER_DIRTY
    )
    _updates(stage, topic, rounds=5)
    _clean_once(stage, topic)
    _updates(stage, topic, rounds=3)

    config = COMPACT | NEVER_DIRTY | {"delete.retention.ms": 1000}
    topic = stage.topic("compact-horizon-passed", "tombstones outlive their horizon on a quiet log", config)
    _updates(stage, topic, rounds=5)
    _clean_once(stage, topic)

    topic = stage.topic("compact-txn", "cleaned once, with aborted data and markers", COMPACT | NEVER_DIRTY)
    for ending in ("commit", "abort", "commit"):
        transaction = stage.client.begin("txn-a")
        transaction.produce(topic, _round(0))
        getattr(transaction, ending)()
    stage.client.await_markers(topic)
    _updates(stage, topic, rounds=3)
    _clean_once(stage, topic)

    config = COMPACT | {"min.compaction.lag.ms": 600_000}
    topic = stage.topic("compact-lag", "min.compaction.lag.ms ends after the snapshot", config)
    _updates(stage, topic, rounds=5, timestamp=stage.expiring(25))

    config = COMPACT | NEVER_DIRTY | {"max.compaction.lag.ms": 600_000}
    topic = stage.topic(
        "compact-max-lag", "max.compaction.lag.ms forces a cleaning after the snapshot", config
    )
    _updates(stage, topic, rounds=5, timestamp=stage.expiring(35))

    topic = stage.topic("compact-blocked", "an open transaction stops the cleaner", COMPACT)
    stage.client.begin("txn-blocking").produce(topic, _round(0))
    _updates(stage, topic, rounds=5)

    config = {"cleanup.policy": "compact,delete"} | NEVER_DIRTY
    topic = stage.topic("compact-delete", "retention on the cleaner's thread", config)
    stage.fill_expiring(topic, [15, 25, 35])

    topic = stage.topic("compact-delete-cleaned", "retention of merged segments", config)
    _updates(stage, topic, rounds=5, timestamp=stage.expiring(25))
    _clean_once(stage, topic)
    stage.fill_expiring(topic, [500])


def groups(stage):
    topic = stage.topic("read", "consumer groups stand before, in and after what goes")
    stage.fill_expiring(topic, [-100, 20, 30, 500])
    wait_for(lambda: stage.client.offsets_of(topic).start == 6, "the first segment to go")
    stage.client.consume("g-caught-up", topic)
    stage.client.consume("g-about-to-lose", topic, limit=2)
    stage.client.commit("g-behind-start", topic, 2)
    stage.client.commit("g-past-end", topic, 99)
    stage.client.commit("g-rewound", topic, 22)
    stage.client.commit("g-rewound", topic, 13)
    stage.rdkafka.commit("g-librdkafka", topic, 18)
    if not stage.broker.uses_zookeeper:
        stage.client.consume("g-new-protocol", topic, limit=9, config={"group.protocol": "consumer"})

    for ending in ("commit", "abort", "pending"):
        stage.client.commit(f"g-txn-{ending}", topic, 7)
        transaction = stage.client.begin(f"txn-offsets-{ending}")
        transaction.commit_offset(f"g-txn-{ending}", topic, 20)
        if ending != "pending":
            getattr(transaction, ending)()


def _round(number, timestamp=None):
    """New values for two keys, and one key of this round's own; round 2 deletes a key instead."""
    value = (b"round-%d " % number).ljust(45, b".")
    second = Message(b"key-b", value, timestamp) if number != 2 else Message(b"only-0", None, timestamp)
    return [Message(b"key-a", value, timestamp), second, Message(b"only-%d" % number, value, timestamp)]


def _updates(stage, topic, rounds, timestamp=None):
    for number in range(rounds):
        stage.client.produce(topic, _round(number, timestamp))


def _clean_once(stage, topic):
    stage.client.alter_topics({topic: {"min.cleanable.dirty.ratio": 0.01}})
    wait_for(lambda: stage.broker.log.events("deletion", directory=f"{topic}-0"), f"a cleaning of {topic}")
    stage.client.alter_topics({topic: NEVER_DIRTY})
