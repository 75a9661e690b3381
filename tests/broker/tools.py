"""Kafka's command-line tools, run from their classes."""

import subprocess
from pathlib import Path

from tests.broker import jars

JAVA_SOURCES = Path(__file__).parent / "java"

# Each tool's class, after the first major version that has it under that name.
_CLASSES = {
    "kafka-configs": {2: "kafka.admin.ConfigCommand"},
    "kafka-consumer-groups": {
        2: "kafka.admin.ConsumerGroupCommand",
        3: "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    },
    "kafka-dump-log": {2: "kafka.tools.DumpLogSegments", 4: "org.apache.kafka.tools.DumpLogSegments"},
    "kafka-storage": {3: "kafka.tools.StorageTool"},
    "kafka-topics": {2: "kafka.admin.TopicCommand", 3: "org.apache.kafka.tools.TopicCommand"},
    "docker-wrapper": {3: "kafka.docker.KafkaDockerWrapper"},
}


def main_class(version, tool):
    names = _CLASSES[tool]
    return names[max(major for major in names if major <= int(version.split(".")[0]))]


def run(version, tool, *args, env=None):
    """A tool's standard output. Any exit status but 0 raises."""
    command = jars.java_command(jars.classpath(version), main_class(version, tool), *args)
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=env, timeout=300)
    if done.returncode:
        raise RuntimeError(f"{tool} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def ask(broker, tool, *args):
    """Run a tool of the broker's own version against it."""
    return run(broker.version, tool, "--bootstrap-server", broker.address, *args)


def dump_each(version, jobs, cwd):
    """Run kafka-dump-log once for each (output stem, arguments), all in one JVM.

    Standard output goes to STEM.txt; standard error, when there is any, to STEM.stderr.txt.
    """
    class_path = jars.compile_java(version, JAVA_SOURCES / "DumpEach.java")
    command = jars.java_command(class_path, "DumpEach", main_class(version, "kafka-dump-log"))
    lines = "".join("\t".join(map(str, [stem, *args])) + "\n" for stem, args in jobs)
    subprocess.run(command, input=lines, text=True, cwd=cwd, check=True, timeout=600)
