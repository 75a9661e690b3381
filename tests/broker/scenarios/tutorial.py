"""fixtures/tutorial: three small topics on the broker of compose.yaml."""

import json

from tests.broker.compose import running_compose_broker
from tests.broker.java_client import JavaClient
from tests.broker.messages import Message, Topic
from tests.broker.recorder import Recorder
from tests.broker.waiting import now_ms, sleep_until, wait_for

ONE_MINUTE = {"retention.ms": 60_000, "segment.ms": 10_000}
SCENARIOS = {
    "orders": "defaults: nothing goes for 7 days",
    "events": "three bursts 12 s apart; the segments go in turn, the last after a roll",
    "payments": "segment 0 is marked .deleted and still on disk; three groups committed inside it",
}


def record(home, folder):
    with running_compose_broker(home) as broker, JavaClient(broker) as client:
        client.create_topics(Topic("orders"), Topic("events", ONE_MINUTE), Topic("payments", ONE_MINUTE))
        send(client, "orders", range(5))
        client.consume("billing", "orders")

        began_ms = now_ms()
        send(client, "payments", range(10))
        for reset in ("earliest", "latest", "none"):
            client.consume(f"g-{reset}", "payments", limit=4)
        for burst in range(3):
            sleep_until(began_ms + 30_000 + burst * 12_000)
            send(client, "events", range(burst * 5, burst * 5 + 5))
        sleep_until(began_ms + 58_000)
        send(client, "payments", range(10, 15))

        wait_for(lambda: broker.log.events("deletion", directory="payments-0"), "payments to lose a segment")
        broker.await_checkpoint("replication-offset-checkpoint")
        recorder = Recorder(broker, client, folder)
        recorder.scenarios = SCENARIOS
        recorder.snapshot()
        recorder.observe(seconds=120)
        recorder.save_tool_output()


def send(client, topic, numbers):
    noun = topic.removesuffix("s")
    for number in numbers:
        value = json.dumps({noun: number, "amount": 10 + 7 * number})
        client.produce(topic, [Message(f"{noun}-{number}".encode(), value.encode())])
