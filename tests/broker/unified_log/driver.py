"""A long-lived JVM that runs one of the Java classes in this folder."""

import contextlib
import json
import subprocess
from pathlib import Path

from tests.broker import jars

SOURCES = sorted(Path(__file__).parent.glob("*.java"))
LOGGING = {"org.slf4j.simpleLogger.log.org.apache.kafka.storage.internals.log.UnifiedLog": "info"}


@contextlib.contextmanager
def java_driver(main_class):
    """Yield `call(action, **arguments)`, which returns the class's answer."""
    command = jars.java_command(jars.compile_java(jars.KAFKA_4, *SOURCES), main_class, properties=LOGGING)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as jvm:

        def call(action, **arguments):
            print(json.dumps({"action": action, **arguments}, default=str), file=jvm.stdin, flush=True)
            line = jvm.stdout.readline()
            if not line:
                raise RuntimeError(f"{main_class} ended with status {jvm.wait()} during {action}")
            reply = json.loads(line)
            if "error" in reply:
                raise RuntimeError(f"{action} {arguments} failed in Kafka:\n{reply['error']}")
            return reply["result"]

        yield call
