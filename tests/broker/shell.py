"""Paste the commands that `segments` prints into bash, as an operator would."""

import os
import re
import shlex
import subprocess

from tests.broker import jars, tools
from tests.broker.cluster import SASL_CLIENT
from tests.support.product import output_of

_COMMAND = re.compile(r"^  (?:kafka-[\w-]+\.sh|segments confirm) (?:.*\\\n)*.*", re.MULTILINE)


def commands_in(text):
    """The commands in a table, with their line breaks."""
    return _COMMAND.findall(text)


def stated_loss(row):
    """The offsets that a row's advice says it destroys."""
    loss = row["advice"]["loss"]
    return list(range(loss["first_offset"], loss["end_offset"]))


def missing(before, after):
    return sorted(set(before) - set(after))


class Shell:
    """Has Kafka's scripts on its PATH, and in BOOTSTRAP the broker's SASL listener, if it has one."""

    def __init__(self, broker):
        self._broker = broker
        scripts = broker.home / "bin"
        scripts.mkdir()
        for tool, main_class in tools.main_classes(broker.version).items():
            java = shlex.join(jars.java_command(jars.classpath(broker.version), main_class))
            script = scripts / f"{tool}.sh"
            script.write_text(f'#!/bin/sh\nexec {java} "$@"\n')
            script.chmod(0o755)
        run_class = shlex.join(jars.java_command(jars.classpath(broker.version), "CLASS")[:-1])
        (scripts / "kafka-run-class.sh").write_text(f'#!/bin/sh\nexec {run_class} "$@"\n')
        (scripts / "kafka-run-class.sh").chmod(0o755)
        path = f"{scripts}{os.pathsep}{os.environ['PATH']}"
        self._environment = os.environ | {"PATH": path, "BOOTSTRAP": broker.address}
        if broker.uses_zookeeper:
            self._environment["ZOOKEEPER"] = broker.settings["zookeeper.connect"]
        if secured := broker.listeners.get("SASL_PLAINTEXT"):
            (login := broker.home / "client.properties").write_text(SASL_CLIENT)
            self._environment |= {"BOOTSTRAP": secured, "COMMAND_CONFIG": str(login)}

    def printed_by(self, command, *args):
        """The commands that `segments` suggests for this broker."""
        about = *self._broker.log_dirs, "--broker-config", self._broker.properties
        return commands_in(output_of(command, *about, "--all", *args))

    def run(self, command):
        """Its standard output. Some tools report a failure only there, so check the effect as well."""
        done = self.paste(command, "-o", "pipefail")
        assert done.returncode == 0, f"{command}\nexited with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done.stdout

    def refusal(self, command):
        """Why it would not run. An operator's shell has no pipefail, so this one has none."""
        done = self.paste(command)
        assert (done.returncode, "Nothing was changed" in done.stderr) == (1, True), (command, done)
        return done.stderr

    def paste(self, command, *options):
        """The finished process, whatever its exit status."""
        return subprocess.run(
            [jars.require("bash"), *options, "-c", command],
            capture_output=True,
            text=True,
            env=self._environment,
            cwd=self._broker.home,
            timeout=300,
        )
