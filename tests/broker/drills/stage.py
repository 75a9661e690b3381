"""The cluster of a drill: three brokers, of which the first is also KRaft's controller."""

import contextlib
import shutil
import subprocess
import time

from tests.broker import jars, tools
from tests.broker.cluster import LOOPBACK, free_port, running_cluster
from tests.broker.java_client import JavaClient
from tests.broker.replication.files import copy_log_dir
from tests.broker.replication.trio import Trio
from tests.broker.server import Broker, StartFailed
from tests.broker.waiting import wait_for

NODES = 1, 2, 3
CONTROLLER, NEWCOMER = 1, 4
ROOMY = "64g"

_SETTINGS = {
    "broker.session.timeout.ms": 9000,
    "zookeeper.session.timeout.ms": 9000,
    "broker.heartbeat.interval.ms": 1000,
    "auto.leader.rebalance.enable": "false",
    "controlled.shutdown.retry.backoff.ms": 200,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "replica.fetch.backoff.ms": 200,
    "log.retention.check.interval.ms": 3000,
    "log.index.size.max.bytes": 65536,
    "metadata.log.max.snapshot.interval.ms": 30_000,
}


@contextlib.contextmanager
def running_stage(version, home, own_disks):
    """With `own_disks` each log dir lies on a tmpfs that can be filled. Only root can mount one."""
    homes = [home / f"node-{node}" for node in NODES]
    with contextlib.ExitStack() as stack:
        for disk in (each / "disk" for each in homes if own_disks):
            disk.mkdir(parents=True)
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", f"size={ROOMY},mode=755", "tmpfs", disk], check=True
            )
            stack.callback(subprocess.run, ["umount", disk], check=True)
        began = time.monotonic()
        brokers = stack.enter_context(running_cluster(version, homes, _SETTINGS, ("disk/kafka-logs",)))
        client = stack.enter_context(JavaClient(*brokers))
        yield Stage(home, brokers, client, stack, time.monotonic() - began)


class Stage(Trio):
    def __init__(self, home, brokers, client, stack, start_seconds):
        super().__init__(brokers[0], brokers, client)
        self.home, self.stack, self.version = home, stack, brokers[0].version
        self.uses_zookeeper = brokers[0].uses_zookeeper
        self._start_seconds = start_seconds
        self._topic_config = None

    @property
    def log_dirs(self):
        return {node: broker.home / "disk/kafka-logs" for node, broker in self.brokers.items()}

    def states(self):
        """{(topic, partition): State}, as a running broker has them."""
        return self.view(min(self.up))[1]

    def health(self):
        """The states if every broker runs and every replica is in sync, or else None."""
        if self.up != set(self.brokers):
            return None
        unfenced, states = self.view(CONTROLLER)
        is_whole = all(state.leader and state.isr == set(state.replicas) for state in states.values())
        return states if is_whole and unfenced == self.up else None

    def inputs(self, nodes=None):
        """What an operator gives to have everything judged."""
        options = [self.log_dirs[node] for node in nodes or self.brokers]
        for node in nodes or self.brokers:
            options += ["--broker-config", self.brokers[node].properties]
        if self.uses_zookeeper:
            options += ["--topic-config", self._topic_config, "--kafka-version", self.version]
        return options

    def save_topic_settings(self):
        """ZooKeeper's log dirs do not hold them."""
        if self.uses_zookeeper:
            self._topic_config = self.home / "topic-config.txt"
            self._topic_config.write_text(
                tools.ask(
                    self.brokers[min(self.up)], "kafka-configs", "--describe", "--entity-type", "topics"
                )
            )

    def describe_topics(self):
        """The file with what `kafka-topics --describe` says now."""
        (file := self.home / "topics.txt").write_text(
            tools.ask(self.brokers[min(self.up)], "kafka-topics", "--describe")
        )
        return file

    def snapshot(self, folder):
        """A copy of every log dir, all of one instant."""
        with contextlib.ExitStack() as stack:
            for node in self.up:
                stack.enter_context(self.brokers[node].frozen())
            folder.mkdir(parents=True)
            for node, log_dir in self.log_dirs.items():
                subprocess.run(["cp", "-a", log_dir, folder / f"broker-{node}"], check=True)
        return folder

    def stop_all(self):
        for node in sorted(self.up, reverse=True):
            self.brokers[node].stop()

    def start_all(self):
        down = [broker for broker in self.brokers.values() if not broker.alive]
        for broker in down:
            self._await_end_of_session(broker.node_id)
        for broker in down:
            broker.launch()
        for broker in down:
            broker.wait_until_ready()
        self.settle()

    def comes_up(self, node):
        """Whether it starts, joins and keeps its log dir. One that does not is killed."""
        broker = self.brokers[node]
        self._await_end_of_session(node)
        earlier = len(broker.log.text())
        broker.launch(formats=False)
        try:
            broker.wait_until_ready(timeout=60 + 3 * self._start_seconds)
            time.sleep(2)  # one that has lost its log dir calls itself started, and then halts
        except (StartFailed, TimeoutError):
            broker.kill()
        if "Stopping serving logs in dir" in broker.log.text()[earlier:]:
            broker.kill()
        return broker.alive

    def _await_end_of_session(self, node):
        """While ZooKeeper still lists a broker that was killed, a new start of it exits."""
        if self.uses_zookeeper:
            self.await_absence(node)

    def await_free_name(self, topic):
        """Of a deleted topic. Under ZooKeeper, any broker may be the controller."""
        if self.uses_zookeeper:
            done = f"Deletion of topic {topic} successfully completed"
            wait_for(lambda: any(done in b.log.text() for b in self.brokers.values()), f"{topic} to be free")

    def await_absence(self, node):
        wait_for(lambda: all(node not in self.view(other)[0] for other in self.up), f"{node} to be missed")

    @contextlib.contextmanager
    def backup(self, node):
        """Of a broker that is down. Yields a function that puts its files and its settings back.

        The metadata log stays: a controller that fails to start may have written to it, and been followed.
        """
        broker, log_dir = self.brokers[node], self.log_dirs[node]
        settings, folder = dict(broker.settings), self.home / "backup"
        copy_log_dir(broker, folder)

        def restore():
            broker.kill()
            broker.settings, broker.launcher = settings, ()
            if (log_dir / "__cluster_metadata-0").exists():
                shutil.rmtree(saved := folder / f"broker-{node}/__cluster_metadata-0")
                subprocess.run(["cp", "-a", log_dir / saved.name, saved], check=True)
            shutil.rmtree(log_dir)
            subprocess.run(["cp", "-a", folder / f"broker-{node}", log_dir], check=True)

        yield restore
        shutil.rmtree(folder / f"broker-{node}")

    def add_newcomer(self):
        home, listener = self.home / f"node-{NEWCOMER}", f"PLAINTEXT://{LOOPBACK}:{free_port()}"
        settings = self.brokers[NODES[-1]].settings | {
            "broker.id" if self.uses_zookeeper else "node.id": NEWCOMER,
            "listeners": listener,
            "advertised.listeners": listener,
            "log.dirs": str(home / "disk/kafka-logs"),
        }
        self.brokers[NEWCOMER] = self.stack.enter_context(Broker(self.version, home, settings)).start()

    def resize_disk(self, node, size):
        disk = self.log_dirs[node].parent
        subprocess.run([jars.require("mount"), "-o", f"remount,size={size}", disk], check=True)
