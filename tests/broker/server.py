"""One Kafka or ZooKeeper process: start, stop, kill, freeze."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.broker import jars, tools
from tests.broker.broker_log import LOG_FORMAT, BrokerLog
from tests.broker.waiting import now_ms, sleep_until, wait_for

CLUSTER_ID = "c2VnbWVudHMtdGVzdHMtMQ"


class StartFailed(RuntimeError):
    """The process ended before it was ready. The message holds the end of its log."""


class Server:
    """A JVM with its own directory, `home`. Leaving a `with` block kills it."""

    main_class: str
    ready: re.Pattern
    heap: str
    launcher = ()
    """A command that runs the JVM, as another user for example."""

    def __init__(self, version, home, settings):
        self.version, self.home, self.settings = version, Path(home), dict(settings)
        self.home.mkdir(parents=True, exist_ok=True)
        self.properties = self.home / "server.properties"
        self.log = BrokerLog(self.home / "server.log")
        self._process = None
        self._earlier_output = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def alive(self):
        return self._process is not None and self._process.poll() is None

    @property
    def process_id(self):
        return self._process.pid

    def start(self):
        """Start with the current `settings` and wait until ready, or raise StartFailed."""
        self.launch()
        self.wait_until_ready()
        return self

    def class_path(self):
        return jars.classpath(self.version)

    def write_properties(self):
        self.properties.write_text("".join(f"{name}={value}\n" for name, value in self.settings.items()))

    def launch(self, formats=True):
        self.write_properties()
        if formats:
            self._prepare()
        self._earlier_output = len(self.log.text())
        command = jars.java_command(
            self.class_path(),
            self.main_class,
            self.properties,
            heap=self.heap,
            log_level="info",
            properties=LOG_FORMAT | {"java.io.tmpdir": self.home},  # the codecs unpack native code there
        )
        with self.log.path.open("ab") as output:
            self._process = subprocess.Popen(
                [*self.launcher, *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.home,
            )

    def wait_until_ready(self, timeout=240):
        def is_ready():
            alive, output = self.alive, self.log.text()[self._earlier_output :]
            if not alive:
                raise StartFailed(f"{self.home} exited with {self._process.returncode}:\n{output[-6000:]}")
            return self.ready.search(output)

        wait_for(is_ready, f"the server in {self.home} to start", timeout)

    def stop(self):
        """A clean shutdown."""
        self._process.terminate()
        self._process.wait(timeout=180)

    def kill(self):
        """A crash: nothing is flushed, trimmed or marked clean."""
        if self.alive:
            self._process.kill()
            self._process.wait()

    def restart(self):
        self.stop()
        return self.start()

    @contextlib.contextmanager
    def frozen(self):
        """Suspend the process, so that its files stand still exactly as a running broker has them."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(self._process.pid, os.WUNTRACED)
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def _prepare(self):
        pass


class ZooKeeper(Server):
    main_class = "org.apache.zookeeper.server.ZooKeeperServerMain"
    ready = re.compile("binding to port")
    heap = "128m"


class Broker(Server):
    main_class = "kafka.Kafka"
    ready = re.compile(r"Kafka Server started|\[KafkaServer id=\d+\] started")
    heap = "512m"

    @property
    def node_id(self):
        return int(self.settings.get("node.id") or self.settings["broker.id"])

    @property
    def address(self):
        return self.listeners["PLAINTEXT"]

    @property
    def listeners(self):
        """The address of each listener that clients can use, by its name."""
        return dict(each.split("://") for each in self.settings["advertised.listeners"].split(","))

    @property
    def uses_zookeeper(self):
        return "zookeeper.connect" in self.settings

    @property
    def log_dirs(self):
        return [Path(name) for name in self.settings["log.dirs"].split(",")]

    @property
    def check_interval_ms(self):
        return int(self.settings.get("log.retention.check.interval.ms", 300_000))

    @property
    def cleaner_backoff_ms(self):
        return int(self.settings.get("log.cleaner.backoff.ms", 15_000))

    def partition_dir(self, topic, partition=0):
        (found,) = [path for root in self.log_dirs if (path := root / f"{topic}-{partition}").is_dir()]
        return found

    def await_check(self):
        """Return just after a retention check has ended."""
        since = now_ms()
        wait_for(lambda: self.log.events("check-end", since_ms=since), "a retention check")

    def await_whole_check(self):
        """Return just after a retention check that began after this call."""
        for _ in range(2):  # the first may have been under way already
            self.await_check()

    def await_checkpoint(self, name):
        """Return once each log dir's checkpoint `name` holds what was gathered after this call."""
        for _ in range(2):  # the first write may have been under way already
            self._await_rewrite([root / name for root in self.log_dirs])

    def await_settled_log_starts(self):
        """Return once log-start-offset-checkpoint is plainly newer than each leader-epoch-checkpoint."""
        sleep_until(now_ms() + 1500)  # readers allow for coarse file times
        self.await_checkpoint("log-start-offset-checkpoint")

    def await_topic_deletion(self, topic):
        """Return once partition 0 is renamed for deletion and the topic's name is free again."""
        wait_for(lambda: not any((root / f"{topic}-0").exists() for root in self.log_dirs), f"{topic} to go")
        if self.uses_zookeeper:
            done = f"Deletion of topic {topic} successfully completed"
            wait_for(lambda: done in self.log.text(), f"the controller to forget {topic}")

    def _await_rewrite(self, files):
        since_ns = now_ms() * 1_000_000
        wait_for(
            lambda: all(file.exists() and file.stat().st_mtime_ns > since_ns for file in files),
            f"the broker to write {files[0].name}",
        )

    def _prepare(self):
        if not self.uses_zookeeper and not (self.log_dirs[0] / "meta.properties").exists():
            tools.run(self.version, "kafka-storage", "format", "-t", CLUSTER_ID, "-c", self.properties)
