"""Carry out random topic plans on a broker: write with retention off, then switch it on all at once."""

from tests.broker.checkpoints import first_epoch_offset
from tests.broker.messages import NO_TIMESTAMP, Message, Topic, numbered
from tests.broker.random_plan import INHERITED_AGE_MS
from tests.broker.waiting import now_ms, wait_for

# What a topic inherits comes from a different layer for each key, over a decoy in the layer below.
STATIC_LAYER = {"log.retention.hours": 1, "log.retention.bytes": 1000, "log.segment.delete.delay.ms": 1}
CLUSTER_LAYER = {"log.retention.ms": -1, "log.segment.delete.delay.ms": 50_000}
BROKER_LAYER = {"log.segment.delete.delay.ms": 12_000}


class RandomLoad:
    def __init__(self, broker, client, rdkafka, plans):
        self.broker, self.client, self.rdkafka, self.plans = broker, client, rdkafka, plans
        self._began_ms = now_ms()
        self._origins = {}  # topic: the instant from which its timestamps are counted back
        self._left_open = None

    def write(self):
        self.client.alter_broker(None, CLUSTER_LAYER)
        self.client.alter_broker(self.broker.node_id, BROKER_LAYER)
        self._create_and_delete([plan.name for plan in self.plans if plan.extra == "recreated"])
        self.client.create_topics(
            *(Topic(plan.name, plan.config, len(plan.partitions)) for plan in self.plans)
        )
        self._await_inherited_retention(-1)

        # No retention schedule foresees a cleaning, so all cleaning ends well before the snapshot.
        cleaned = [plan for plan in self.plans if plan.cleaned]
        others = [plan for plan in self.plans if not plan.cleaned]
        for plan in cleaned + others[::2]:
            self._fill(plan)
        wait_for(lambda: self.broker.log.events("deletion"), "a first cleaning")
        self.client.alter_topics({plan.name: {"min.cleanable.dirty.ratio": 1.0} for plan in cleaned})
        for plan in others[1::2]:
            self._fill(plan)

        self._create_and_delete(["deleted"])
        self.broker.await_checkpoint("replication-offset-checkpoint")

    def switch_retention_on(self):
        """Call just after a check, so that what is due at once is still there for the snapshot."""
        at_ms = now_ms()
        cuts = {(plan.name, number): offset for plan in self.plans for number, offset in plan.cuts.items()}
        self.client.delete_records(cuts)
        inherited = INHERITED_AGE_MS + at_ms - self._began_ms
        self.client.alter_broker(None, {"log.retention.ms": inherited})
        self.client.alter_topics({plan.name: self._final_config(plan, at_ms) for plan in self.plans})
        self._await_inherited_retention(inherited)
        self._await_cuts_on_disk(cuts)

    def _final_config(self, plan, at_ms):
        by_time = plan.age_ms + at_ms - self._origins[plan.name]
        retention = {"time": by_time, "both": by_time, "inherited": None}.get(plan.limit, -1)
        return plan.final_config | {"retention.ms": retention}

    def _await_inherited_retention(self, value):
        name = next(plan.name for plan in self.plans if plan.limit == "inherited")
        wait_for(
            lambda: self.client.topic_configs([name])[name]["retention.ms"]["value"] == str(value),
            "the cluster's default to apply",
        )

    def _await_cuts_on_disk(self, cuts):
        if self.broker.uses_zookeeper:  # formats 0 and 1 have no leader epochs
            self.broker.await_checkpoint("log-start-offset-checkpoint")
            return
        self.broker.await_checkpoint("replication-offset-checkpoint")
        wait_for(
            lambda: all(
                first_epoch_offset(self.broker.partition_dir(*key)) >= at for key, at in cuts.items()
            ),
            "DeleteRecords to show in leader-epoch-checkpoint",
        )

    def _create_and_delete(self, names):
        overrides = {"retention.ms": 123_456_789, "segment.ms": 77_000, "cleanup.policy": "compact"}
        self.client.create_topics(*(Topic(name, overrides) for name in names))
        for name in names:
            self.client.produce(name, numbered(3))
        self.client.delete_topics(*names)
        for name in names:
            self.broker.await_topic_deletion(name)

    def _fill(self, plan):
        origin = self._origins[plan.name] = self._began_ms if plan.limit == "inherited" else now_ms()
        for number, batches in enumerate(plan.partitions):
            for batch in batches:
                stamp = NO_TIMESTAMP if batch.due_ms is None else origin - plan.age_ms + batch.due_ms
                messages = [Message(key, key.ljust(batch.value_size, b"."), stamp) for key in batch.keys]
                self._send(plan, number, messages, batch.aborted)
            if plan.writer == "transactions":
                self.client.await_markers(plan.name, number)

    def _send(self, plan, number, messages, aborted):
        if plan.writer == "java":
            self.client.produce(plan.name, messages, number, plan.codec, idempotent=plan.magic == 2)
        elif plan.writer == "librdkafka":
            self.rdkafka.produce(plan.name, messages, number, plan.codec)
        elif plan.writer == "open-transaction":
            self._left_open = self._left_open or self.client.begin("left-open")
            self._left_open.produce(plan.name, messages, number)
        else:
            transaction = self.client.begin(f"finished-{plan.codec}", plan.codec)
            transaction.produce(plan.name, messages, number)
            (transaction.abort if aborted else transaction.commit)()
