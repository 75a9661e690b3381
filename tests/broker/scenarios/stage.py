"""Set up hand-written cases on a broker so that they all play out shortly after one planned snapshot."""

from tests.broker.messages import Topic, numbered, segment_bytes
from tests.broker.recorder import Recorder
from tests.broker.waiting import now_ms, sleep_until

RETENTION_MS = 600_000  # the broker's own, from server.properties
BROKER_SETTINGS = {
    "log.retention.check.interval.ms": 5000,
    "log.cleaner.backoff.ms": 5000,
    "log.index.interval.bytes": 128,
}


class Stage:
    def __init__(self, broker, client, rdkafka, folder, set_up_seconds):
        self.broker, self.client, self.rdkafka = broker, client, rdkafka
        self.recorder = Recorder(broker, client, folder)
        self.snapshot_ms = now_ms() + set_up_seconds * 1000
        self.last_configs = {}  # topic: change, applied between the last check and the snapshot
        self.last_cuts = {}  # (topic, partition): new log start, likewise
        self._messages = 0

    def topic(self, name, scenario, config=None, partitions=1):
        """Create a topic whose segments hold two of `fill`'s batches each."""
        small = segment_bytes(self.broker.version, 560)
        self.client.create_topics(Topic(name, small | (config or {}), partitions))
        self.recorder.scenarios[name] = scenario
        return name

    def expiring(self, seconds):
        """The timestamp that the broker's retention time catches `seconds` after the snapshot."""
        return self.snapshot_ms + seconds * 1000 - RETENTION_MS

    def retention_ending(self, seconds):
        """The retention.ms under which what is written now goes about `seconds` after the snapshot."""
        return {"retention.ms": self.snapshot_ms + seconds * 1000 - now_ms()}

    def batch(self, timestamp=None):
        self._messages += 3
        return numbered(3, timestamp, first=self._messages)

    def fill(self, topic, timestamps, **producer):
        """Two batches of three messages for each timestamp: a segment, when uncompressed."""
        for timestamp in timestamps:
            for _ in range(2):
                self.client.produce(topic, self.batch(timestamp), **producer)

    def fill_expiring(self, topic, seconds, **producer):
        self.fill(topic, [self.expiring(after) for after in seconds], **producer)

    def record(self, observe_seconds):
        if now_ms() > self.snapshot_ms:
            raise RuntimeError("setting up overran the planned snapshot; try again on a quieter machine")
        sleep_until(self.snapshot_ms)
        self.broker.await_check()
        self.client.alter_topics(self.last_configs)
        self.client.delete_records(self.last_cuts)
        self.broker.await_checkpoint("log-start-offset-checkpoint")
        self.recorder.snapshot()
        self.recorder.observe(observe_seconds)
        self.recorder.save_tool_output()
