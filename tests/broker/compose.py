"""Start the broker of compose.yaml from Kafka's jars, configured by the image's own set-up class."""

import contextlib
import re
from pathlib import Path

import yaml

from tests.broker import tools
from tests.broker.cluster import LOOPBACK, free_port
from tests.broker.server import Broker

COMPOSE_FILE = Path(__file__).parents[2] / "compose.yaml"


def kafka_service():
    return yaml.safe_load(COMPOSE_FILE.read_text())["services"]["kafka"]


@contextlib.contextmanager
def running_compose_broker(home):
    service = kafka_service()
    version = service["image"].rpartition(":")[2]
    defaults, mounted, final = (home / "config" / name for name in ("defaults", "mounted", "final"))
    for folder in (defaults, mounted, final):
        folder.mkdir(parents=True)
    (final / "server.properties").touch()  # the image ships one there, which the set-up overwrites
    folders = [
        "--default-configs-dir",
        defaults,
        "--mounted-configs-dir",
        mounted,
        "--final-configs-dir",
        final,
    ]
    tools.run(
        version, "docker-wrapper", "setup", *folders, env=_outside_container(service["environment"], home)
    )
    lines = (final / "server.properties").read_text().split()
    with Broker(version, home, sorted(line.split("=", 1) for line in lines)) as broker:
        yield broker.start()


def _outside_container(environment, home):
    """The same variables, with every address on a free loopback port and the data under `home`."""
    ports = {"9092": free_port(), "9093": free_port()}
    moved = {
        name: re.sub(r"[\w.]*:(909[23])\b", lambda found: f"{LOOPBACK}:{ports[found[1]]}", str(value))
        for name, value in environment.items()
    }
    return moved | {"KAFKA_LOG_DIRS": str(home / "kafka-data")}
