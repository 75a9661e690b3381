"""Save what Kafka's own tools print about a recorded broker."""

import subprocess
import tempfile
from pathlib import Path

from tests.broker import tools

_DESCRIPTIONS = {
    "kafka-topics.txt": ("kafka-topics", "--describe"),
    "kafka-configs.txt": ("kafka-configs", "--describe", "--entity-type", "topics"),
    "kafka-configs-all.txt": ("kafka-configs", "--describe", "--entity-type", "topics", "--all"),
    "kafka-configs-brokers.txt": ("kafka-configs", "--describe", "--entity-type", "brokers"),
    "kafka-consumer-groups.txt": ("kafka-consumer-groups", "--describe", "--all-groups"),
}
_DUMPED_SUFFIXES = (".log", ".index", ".timeindex", ".txnindex", ".snapshot", ".checkpoint")
_DECODERS = {
    "__consumer_offsets": "--offsets-decoder",
    "__transaction_state": "--transaction-log-decoder",
    "__cluster_metadata": "--cluster-metadata-decoder",
}


def neutral(content, home):
    """The same bytes as if the broker had run in /tmp."""
    return content.replace(bytes(home.resolve()), b"/tmp").replace(bytes(home), b"/tmp")


def save_descriptions(broker, folder):
    for name, command in _DESCRIPTIONS.items():
        (folder / name).write_bytes(neutral(tools.ask(broker, *command).encode(), broker.home))
    if broker.uses_zookeeper:
        save_topic_config(broker, folder)


def save_topic_config(broker, folder):
    """The file for --topic-config."""
    (folder / "topic-config.txt").write_text(tools.ask(broker, *_DESCRIPTIONS["kafka-configs-all.txt"]))


def save_dumps(version, folder):
    """dump.tar.gz, and for Kafka 4 dump-modes.tar.gz, from a copy of the snapshot."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run(["tar", "-xzf", folder / "snapshot.tar.gz", "-C", scratch], check=True)
        files = sorted(f.relative_to(scratch) for f in scratch.glob("*/*/*") if f.suffix in _DUMPED_SUFFIXES)
        jobs = [_job("dump", file, "--print-data-log") for file in files]
        archives = {"dump.tar.gz": ["dump"]}
        if version.startswith("4."):
            jobs += _other_modes([file for file in files if file.suffix in (".log", ".checkpoint")])
            archives["dump-modes.tar.gz"] = ["plain", "deep-iteration", "decoded"]
        tools.dump_each(version, jobs, cwd=scratch)
        for output in scratch.rglob("*.txt"):
            output.write_bytes(neutral(output.read_bytes(), scratch))
        for archive, members in archives.items():
            options = ["--sort=name", "--owner=0", "--group=0", "--mtime=@0", "-I", "gzip -9n"]
            subprocess.run(["tar", *options, "-cf", folder / archive, "-C", scratch, *members], check=True)


def _other_modes(files):
    for file in files:
        yield _job("plain", file)
        yield _job("deep-iteration", file, "--deep-iteration")
        if decoder := _DECODERS.get(file.parent.name.rpartition("-")[0]):
            yield _job("decoded", file, decoder)


def _job(mode, file, *flags):
    return Path(mode, file.parent.name, file.name), ["--files", file, *flags]
