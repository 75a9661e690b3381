"""Asks every command about one cluster, each once, and keeps what it said."""

import json
import re
from collections import defaultdict
from functools import cached_property

import logparse

from .captures import steady_host
from .cli import run
from .encoder import T0
from .exports import rows_of

PREFIX = "topic"
"""Begins the name of each topic that is compared. Such a topic has one partition."""


class Statements:
    def __init__(self, cluster, scratch, now_ms=T0):
        self.cluster, self.scratch, self.now_ms = cluster, scratch, now_ms
        self._results = {}

    def _run(self, command, *options):
        if (command, options) not in self._results:
            result = run(
                command, self.cluster.path, "--now", self.now_ms, *options, host=steady_host(self.now_ms)
            )
            assert result.exit_code in (0, 1), result.stderr
            self._results[command, options] = result
        return self._results[command, options]

    def json(self, command, *options):
        return json.loads(self._run(command, *options, "--json").stdout)

    def copies(self, command, field, *options):
        """By topic and broker, the rows of this field that are about the generated topics."""
        rows = generated(self.json(command, *options)[field])
        return {copy_of(row): row for row in rows if row.get("state", "live") == "live"}

    def topics(self, command, field, *options):
        return {row["topic"]: row for row in generated(self.json(command, *options)[field])}

    def gauge(self, name, *labels, **wanted):
        """The sum of the samples that have the `wanted` labels, for each value of `labels`."""
        sums = defaultdict(float)
        text = self._run("metrics", "--by-partition").stdout
        for pairs, value in re.findall(rf"(?m)^kafka_segments_{name}{{(.*)}} (.*)$", text):
            found = dict(re.findall(r'(\w+)="(.*?)"', pairs))
            is_compared = "topic" not in labels or found["topic"].startswith(PREFIX)
            if is_compared and wanted.items() <= found.items():
                key = tuple(int(found[label]) if label == "broker" else found[label] for label in labels)
                sums[key if len(key) > 1 else key[0]] += float(value)
        return dict(sums)

    def dumped(self, broker_id, *options):
        """By topic, the offsets that `dump` prints of one broker."""
        rows = self._run("dump", "--broker", broker_id, "--format", "jsonl", *options).rows
        return offsets_by_topic((row["topic"], row["offset"]) for row in generated(rows))

    def exported(self, *options):
        """The manifest's rows and the offsets in the files, each by topic."""
        output = self.scratch / "-".join(map(str, ("export", *options)))
        self._run("export", "--topic", f"{PREFIX}*", "--format", "jsonl", "--output", output, *options)
        rows = {row["topic"]: row for row in json.loads((output / "manifest.json").read_text())["partitions"]}
        folders = {topic: output / topic for topic, row in rows.items() if row["records"]}
        return rows, {topic: [row["offset"] for row in rows_of(folder)] for topic, folder in folders.items()}

    @cached_property
    def repaired(self):
        return self.topics(
            "repair", "partitions", "--topic", f"{PREFIX}*", "--output", self.scratch / "repaired"
        )

    @cached_property
    def inspection(self):
        return logparse.inspect(self.cluster.path, now=self.now_ms, topics=f"{PREFIX}*")


def generated(rows):
    return [row for row in rows if row["topic"].startswith(PREFIX)]


def copy_of(row):
    return row["topic"], row["broker_id"]


def offsets_by_topic(pairs):
    offsets = defaultdict(list)
    for topic, offset in pairs:
        offsets[topic].append(offset)
    return dict(offsets)


def column(rows, field):
    return {key: row[field] for key, row in rows.items()}
