"""The only importer of confluent-kafka: its clients as a restore needs them, and their errors as ours."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import Consumer as Consumer
from confluent_kafka import ConsumerGroupTopicPartitions as ConsumerGroupTopicPartitions
from confluent_kafka import KafkaError as KafkaError
from confluent_kafka import KafkaException as KafkaException
from confluent_kafka import Message as Message
from confluent_kafka import Producer as Producer
from confluent_kafka import TopicCollection as TopicCollection
from confluent_kafka import TopicPartition as TopicPartition
from confluent_kafka import admin as _admin

from logparse.errors import ClusterError

admin: Any = _admin
"""Its type stubs export few of its public names."""
PATIENCE_SECONDS = 60
REQUEST_SECONDS = 10
_PASSING = {
    *(KafkaError._TIMED_OUT, KafkaError._TIMED_OUT_QUEUE, KafkaError._TRANSPORT, KafkaError._WAIT_COORD),
    *(KafkaError.REQUEST_TIMED_OUT, KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_PARTITION),
    *(KafkaError.LEADER_NOT_AVAILABLE, KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.OFFSET_NOT_AVAILABLE),
    *(KafkaError.NOT_COORDINATOR, KafkaError.COORDINATOR_NOT_AVAILABLE, KafkaError.NOT_CONTROLLER),
    *(KafkaError.COORDINATOR_LOAD_IN_PROGRESS, KafkaError.REBALANCE_IN_PROGRESS),
}
"""A cluster gives these while a leader or a coordinator changes, and just after a topic was made."""
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)

_Answer = TypeVar("_Answer")


def error_of(exception: KafkaException) -> KafkaError:
    error: KafkaError = exception.args[0]
    return error


class Connection:
    def __init__(self, address: str, settings: Mapping[str, str]) -> None:
        """`settings` are from --command-config."""
        self.address, self.settings = address, settings
        self.last_trouble = ""
        """What the client last said of a connection. A request that times out does not say why."""

    def config(self, own: Mapping[str, object]) -> dict[str, Any]:
        fixed = {
            "bootstrap.servers": self.address,
            "allow.auto.create.topics": False,
            "enable.metrics.push": False,
            "socket.nagle.disable": True,
            "reconnect.backoff.max.ms": 1000,
            "logger": _SILENT,
            "error_cb": self._note,
        }
        return {"client.id": "segments-restore", **self.settings, **fixed, **own}

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self.last_trouble = error.str()

    @contextmanager
    def trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            raise ClusterError(f"cannot {action}: {error_of(exception).str()}") from None

    def gave_up(self, action: str) -> ClusterError:
        said = f" The client last said: {self.last_trouble}" if self.last_trouble else ""
        return ClusterError(
            f"cannot {action} within {PATIENCE_SECONDS} s. When the cluster is well, run this again.{said}"
        )

    def patiently(self, action: str, ask: Callable[[], _Answer | None]) -> _Answer:
        """Asks again while the answer is None, or an error that passes."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self.trying(action):
            while time.monotonic() < deadline:
                try:
                    if (answer := ask()) is not None:
                        return answer
                except KafkaException as exception:
                    if error_of(exception).code() not in _PASSING:
                        raise
                    self.last_trouble = error_of(exception).str()
                time.sleep(0.05)
        raise self.gave_up(action)
