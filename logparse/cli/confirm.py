"""The options and the exit status of `segments confirm`. `advice/checks.py` writes what this reads."""

import re
import sys
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import click

from logparse.advice import guards
from logparse.features.confirm import local
from logparse.features.confirm.cluster import Told
from logparse.output.screen import escape
from logparse.rules.limits import KEEPING_KEYS
from logparse.units import parse_instant

_TOPIC, _NUMBER = r"([^:=]+)", r"(-?[0-9]{1,20})"
_PARTITION, _BROKERS = rf"{_TOPIC}:{_NUMBER}", r"([0-9]{1,10}(?:,[0-9]{1,10})*)"
_COMMIT = r"[0-9]{1,10}=(?:[0-9]{1,19}|none)"
_LIMIT = r"(retention\.ms|retention\.bytes)"


def _guard_option(
    flag: str, form: str, pattern: str, make: Callable[..., guards.Guard], meaning: str
) -> Callable[[Any], Any]:
    """Each value must match `pattern`, whose groups `make` turns into a guard."""

    def parse(text: str) -> guards.Guard:
        if not (match := re.fullmatch(pattern, text, re.DOTALL)):
            raise ValueError(f"expected {form}, not {text!r}")
        return make(*match.groups())

    return click.option(flag, metavar=form, multiple=True, type=parse, help=meaning)


def _unless_none(text: str) -> str | None:
    return None if text == "none" else text


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


def _commits(group: str, topic: str, listed: str) -> guards.SameCommits:
    pairs = (pair.split("=") for pair in listed.split(","))
    return guards.SameCommits(
        group, topic, tuple((int(p), None if o == "none" else int(o)) for p, o in pairs)
    )


@click.command("confirm", no_args_is_help=True)
@_guard_option(
    "--stopped",
    "LOG_DIR=MARK",
    r"(.+)=(\w+)",
    guards.Stopped,
    "The broker is not running, and has not run since.",
)
@_guard_option(
    "--unchanged",
    "FOLDER/GLOB=MARK",
    r"(.*)/([^/]+)=(\w+)",
    guards.Unchanged,
    "These files have the same names, inodes, sizes and times.",
)
@_guard_option("--unused", "PATH", "(.+)", guards.Unused, "Nothing is there, or only an empty file.")
@_guard_option(
    "--before", "TIME", "(.+)", lambda text: guards.Before(parse_instant(text, 0)), "It is not yet this late."
)
@_guard_option(
    "--id",
    "TOPIC=ID",
    rf"{_TOPIC}=(.+)",
    lambda topic, topic_id: guards.SameTopic(topic, _unless_none(topic_id)),
    "kafka-topics: the topic has this id, or none.",
)
@_guard_option(
    "--deletable",
    "TOPIC",
    _TOPIC,
    guards.Deletable,
    "kafka-topics: its policy deletes, and it is not tiered.",
)
@_guard_option("--uploads", "TOPIC", _TOPIC, guards.Uploading, "kafka-topics: it uploads its segments.")
@_guard_option("--in-sync", "TOPIC", _TOPIC, guards.InSync, "kafka-topics: every replica is up and in sync.")
@_guard_option(
    "--replicas",
    "TOPIC:N=IDS",
    f"{_PARTITION}={_BROKERS}",
    lambda topic, number, ids: guards.SameReplicas(topic, int(number), _numbers(ids)),
    "kafka-topics: partition N has these replicas, all in sync.",
)
@_guard_option(
    "--partitions",
    "TOPIC=COUNT",
    f"{_TOPIC}={_NUMBER}",
    lambda topic, count: guards.SamePartitions(topic, int(count)),
    "kafka-topics: it has this many partitions.",
)
@_guard_option(
    "--led-by",
    "TOPIC:N=IDS",
    f"{_PARTITION}={_BROKERS}",
    lambda topic, number, ids: guards.LedBy(topic, int(number), _numbers(ids)),
    "kafka-topics: one of these brokers leads it.",
)
@_guard_option(
    "--given-up",
    "TOPIC=ID",
    f"{_TOPIC}={_NUMBER}",
    lambda topic, broker_id: guards.GivenUp(topic, int(broker_id)),
    "kafka-topics: no leader has this broker in its ISR.",
)
@_guard_option(
    "--own",
    "TOPIC:KEY=VALUE",
    rf"{_TOPIC}:([\w.]+)=(.+)",
    lambda topic, key, value: guards.OwnSetting(topic, key, _unless_none(value)),
    "kafka-configs: the topic's own value is this, or none.",
)
@_guard_option(
    "--in-force",
    "TOPIC:KEY=VALUE",
    rf"{_TOPIC}:([\w.]+)=(.+)",
    guards.InForce,
    "kafka-configs: the topic has this value, its own or not.",
)
@_guard_option(
    "--broker-gives",
    "ID:KEY=VALUE",
    rf"{_NUMBER}:({'|'.join(map(re.escape, KEEPING_KEYS))})=(.+)",
    lambda broker_id, key, value: guards.BrokerGives(int(broker_id), key, value),
    "kafka-configs: this is the broker's default for topics.",
)
@_guard_option(
    "--brokers-keep",
    "KEY=VALUE",
    r"(cleanup\.policy(?==[a-z,]+$)|retention\.(?:ms|bytes)(?==-?[0-9]{1,20}$))=(.+)",
    guards.BrokersKeep,
    "kafka-configs: no broker's default deletes more.",
)
@_guard_option(
    "--at-most",
    "TOPIC:KEY=VALUE",
    f"{_TOPIC}:{_LIMIT}={_NUMBER}",
    lambda topic, key, value: guards.LimitAtMost(topic, key, int(value)),
    "kafka-configs: the retention limit in force is no higher.",
)
@_guard_option(
    "--older",
    "TOPIC:N:OFFSET@MS",
    f"{_PARTITION}:{_NUMBER}@{_NUMBER}",
    lambda topic, *numbers: guards.AllOlder(topic, *map(int, numbers)),
    "GetOffsetShell: all records below OFFSET are older.",
)
@_guard_option(
    "--not-older",
    "TOPIC:N:OFFSET@MS",
    f"{_PARTITION}:{_NUMBER}@{_NUMBER}",
    lambda topic, *numbers: guards.NotAllOlder(topic, *map(int, numbers)),
    "GetOffsetShell: some record below OFFSET is not.",
)
@_guard_option(
    "--open",
    "TOPIC:N:PID:OFFSET@MS",
    f"{_PARTITION}:{_NUMBER}:{_NUMBER}@{_NUMBER}",
    lambda topic, *numbers: guards.SameTransaction(topic, *map(int, numbers)),
    "kafka-transactions: producer PID's transaction is open from OFFSET, and has no record after MS.",
)
@_guard_option(
    "--commits",
    "GROUP:TOPIC:N=OFFSET",
    f"(.+):{_TOPIC}:({_COMMIT}(?:,{_COMMIT})*)",
    _commits,
    "kafka-consumer-groups: the group has committed nothing new.",
)
def command(**options: Sequence[guards.Guard]) -> None:
    """Is a printed command still safe to run?

    The commands that `segments` prints begin with this one, and make their change only if it exits
    with 0. It exits with 1, and says why, if a test fails. It changes nothing, and connects to nothing:
    an option that names one of Kafka's tools reads that tool's output on standard input.

    \b
      kafka-topics.sh --bootstrap-server "$BOOTSTRAP" --describe --topic orders \\
        | segments confirm --deletable orders
    """
    wanted = list(chain.from_iterable(options.values()))
    failures = [local.why_false(guard) for guard in wanted if isinstance(guard, guards.LocalGuard)]
    if about_cluster := [guard for guard in wanted if isinstance(guard, guards.ClusterGuard)]:
        told = Told(sys.stdin.buffer.read().decode(errors="replace").splitlines())
        failures += map(told.why_false, about_cluster)
    if sentences := list(dict.fromkeys(filter(None, failures))):
        for sentence in (*sentences, "Nothing was changed. Ask `segments` again for a new command."):
            click.echo(f"segments: {escape(sentence)}", err=True)
        sys.exit(1)
