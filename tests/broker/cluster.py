"""Running brokers for a test: loopback only, free ports, quick timers."""

import contextlib
import random
import socket

from tests.broker.server import Broker, ZooKeeper

LOOPBACK = "127.0.0.1"

_LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"
SASL_CLIENT = f"""\
security.protocol=SASL_PLAINTEXT
sasl.mechanism=PLAIN
sasl.jaas.config={_LOGIN} username="operator" password="dummy";
"""

_QUICK = {
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "offsets.topic.num.partitions": 2,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "num.network.threads": 2,
    "num.io.threads": 4,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    "log.cleaner.backoff.ms": 1000,
    "log.retention.check.interval.ms": 1000,
    "log.flush.offset.checkpoint.interval.ms": 500,
    "log.flush.start.offset.checkpoint.interval.ms": 500,
    "replica.high.watermark.checkpoint.interval.ms": 500,
}


def free_port():
    """A free port below the ephemeral range, so that no client's socket takes it before the server binds.

    Holding the UDP port of that number keeps other test processes away, also while the server is down.
    """
    while True:
        address = LOOPBACK, random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as reservation:
            try:
                reservation.bind(address)
                probe.bind(address)
            except OSError:
                continue
            reservation.detach()  # it stays open until this process ends
            return address[1]


@contextlib.contextmanager
def running_broker(version, home, settings=None, log_dirs=("kafka-logs",), sasl=False):
    """A started single node under `home`: KRaft, or with its own ZooKeeper before Kafka 3.

    A setting of None removes one of the quick timers, so that Kafka's default applies. Before 3.8 the first
    retention check and the first log start checkpoint come 30 s after the start, whatever the settings.
    """
    with running_cluster(version, [home], settings, log_dirs, sasl=sasl) as (broker,):
        yield broker


@contextlib.contextmanager
def running_cluster(
    version,
    homes,
    settings=None,
    log_dirs=("kafka-logs",),
    node_settings=None,
    kraft=True,
    separate_controller=False,
    sasl=False,
):
    """A started broker for each home, with ids from 1. In KRaft, node 1 is also the only controller.

    With `separate_controller` node 1 is nothing else, so that every broker can be stopped.
    With `sasl` each broker has a second listener, SASL_PLAINTEXT, which admits a client with `SASL_CLIENT`.
    """
    uses_zookeeper = version.startswith("2.") or not kraft
    with contextlib.ExitStack() as stack:
        coordinator = f"{LOOPBACK}:{free_port()}"
        if uses_zookeeper:
            stack.enter_context(_zookeeper(version, homes[0] / "zookeeper", coordinator)).start()
        brokers = []
        for node_id, home in enumerate(homes, start=1):
            merged = (
                _identity(uses_zookeeper, node_id, coordinator)
                | (_controller_only(coordinator) if separate_controller and node_id == 1 else {})
                | {"log.dirs": ",".join(str(home / name) for name in log_dirs)}
                | _QUICK
                | (settings or {})
                | (node_settings or {}).get(node_id, {})
            )
            if sasl and merged["advertised.listeners"]:
                merged |= _sasl_listener(merged)
            chosen = {name: value for name, value in merged.items() if value is not None}
            brokers.append(stack.enter_context(Broker(version, home, chosen)))
            brokers[-1].launch()
        for broker in brokers:
            broker.wait_until_ready()
        yield brokers


def _zookeeper(version, home, address):
    settings = {
        "dataDir": home / "data",
        "clientPortAddress": LOOPBACK,
        "clientPort": address.rpartition(":")[2],
        "admin.enableServer": "false",
        "forceSync": "no",
    }
    return ZooKeeper(version, home, settings)


def _sasl_listener(settings):
    listener = f"SASL_PLAINTEXT://{LOOPBACK}:{free_port()}"
    return {
        "listeners": f"{settings['listeners']},{listener}",
        "advertised.listeners": f"{settings['advertised.listeners']},{listener}",
        "listener.security.protocol.map": (
            "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT"
        ),
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": f'{_LOGIN} user_operator="dummy";',
    }


def _controller_only(address):
    return {
        "process.roles": "controller",
        "listeners": f"CONTROLLER://{address}",
        "advertised.listeners": None,
    }


def _identity(uses_zookeeper, node_id, coordinator):
    listener = f"PLAINTEXT://{LOOPBACK}:{free_port()}"
    if uses_zookeeper:
        return {
            "broker.id": node_id,
            "zookeeper.connect": coordinator,
            "zookeeper.connection.timeout.ms": 120_000,
            "listeners": listener,
            "advertised.listeners": listener,
        }
    controls = node_id == 1
    return {
        "node.id": node_id,
        "process.roles": "broker,controller" if controls else "broker",
        "controller.quorum.voters": f"1@{coordinator}",
        "controller.listener.names": "CONTROLLER",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
        "listeners": f"{listener},CONTROLLER://{coordinator}" if controls else listener,
        "advertised.listeners": listener,
        "broker.heartbeat.interval.ms": 500,
        "initial.broker.registration.timeout.ms": 240_000,
        "log.initial.task.delay.ms": 500,
    }
