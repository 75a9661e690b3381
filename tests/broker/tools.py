"""Kafka's command-line tools, run from their classes."""

import subprocess
from pathlib import Path

from tests.broker import jars

JAVA_SOURCES = Path(__file__).parent / "java"

_TOOLS = "org.apache.kafka.tools"
# Each tool's class, after the first release that has it under that name.
_CLASSES = {
    "kafka-configs": {(2, 0): "kafka.admin.ConfigCommand", (4, 4): f"{_TOOLS}.ConfigCommand"},
    "kafka-consumer-groups": {
        (2, 0): "kafka.admin.ConsumerGroupCommand",
        (3, 8): f"{_TOOLS}.consumer.group.ConsumerGroupCommand",
    },
    "kafka-delete-records": {
        (2, 0): "kafka.admin.DeleteRecordsCommand",
        (3, 6): f"{_TOOLS}.DeleteRecordsCommand",
    },
    "kafka-dump-log": {(2, 0): "kafka.tools.DumpLogSegments", (4, 3): f"{_TOOLS}.DumpLogSegments"},
    "kafka-get-offsets": {(3, 0): "kafka.tools.GetOffsetShell", (3, 7): f"{_TOOLS}.GetOffsetShell"},
    "kafka-reassign-partitions": {
        (2, 0): "kafka.admin.ReassignPartitionsCommand",
        (3, 7): f"{_TOOLS}.reassign.ReassignPartitionsCommand",
    },
    "kafka-storage": {(2, 8): "kafka.tools.StorageTool"},
    "kafka-topics": {(2, 0): "kafka.admin.TopicCommand", (3, 7): f"{_TOOLS}.TopicCommand"},
    "kafka-transactions": {(3, 0): f"{_TOOLS}.TransactionsCommand"},
    "docker-wrapper": {(3, 7): "kafka.docker.KafkaDockerWrapper"},
}


def main_classes(version):
    """The class of each tool that a release has."""
    release = jars.release_of(version)
    return {
        tool: names[max(since for since in names if since <= release)]
        for tool, names in _CLASSES.items()
        if min(names) <= release
    }


def main_class(version, tool):
    return main_classes(version)[tool]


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
