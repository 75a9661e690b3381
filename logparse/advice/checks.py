"""Turns guards into the commands that test them. `cli/confirm.py` reads what this writes."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import assert_never

from logparse.advice import guards
from logparse.advice.words import TOOLS, Command, can_ask_for_offsets, in_turn, kafka_tool, option, piped
from logparse.units import LAST_DATE_MS


def checks_for(wanted: Sequence[guards.Guard]) -> list[Command]:
    """One command for each question to a tool. The files come last, so they are tested just in time."""
    topics = dict.fromkeys(guard.topic for guard in wanted if isinstance(guard, guards.TopicGuard))
    options: dict[tuple[str, ...], list[str]] = {}
    for guard in sorted(dict.fromkeys(wanted), key=lambda guard: isinstance(guard, guards.LocalGuard)):
        options.setdefault(tuple(_question(guard, list(topics))), ["segments confirm"]).append(_option(guard))
    return [piped(list(question), confirm) if question else confirm for question, confirm in options.items()]


def _question(guard: guards.Guard, topics: list[str]) -> Command:
    if isinstance(guard, guards.LocalGuard):
        return []
    if isinstance(guard, guards.TopicGuard):
        return _describe(topics)
    if isinstance(guard, guards.BrokerGives):
        return kafka_tool("configs", "--describe --all", f"--broker {guard.broker_id}")
    if isinstance(guard, guards.BrokersKeep):
        return _settings_of_brokers(topics)
    topic = option("--topic", guard.topic)
    match guard:
        case guards.OwnSetting() | guards.InForce() | guards.LimitAtMost():
            # Without --all, a tool that fails after its heading looks like a topic with no settings.
            return kafka_tool("configs", "--describe --all", topic)
        case guards.AllOlder() | guards.NotAllOlder() if not can_ask_for_offsets():
            return _offset_by_dry_run(guard)
        case guards.AllOlder(has_newer=False) if TOOLS.get().has_get_offsets_script:
            # Where no record is new enough, the script prints nothing, just as if it had failed.
            return _offset_by_dry_run(guard)
        case guards.AllOlder() | guards.NotAllOlder():
            return kafka_tool(
                "get-offsets", topic, f"--partitions {guard.partition}", f"--time {guard.time_ms}"
            )
        case guards.SameTransaction():
            return kafka_tool("transactions", "describe-producers", topic, f"--partition {guard.partition}")
        case guards.SameCommits():  # some releases tell of a group without commits on standard error
            return kafka_tool("consumer-groups", "--describe", option("--group", guard.group), "2>&1")
        case _:
            assert_never(guard)


def _describe(topics: list[str]) -> Command:
    return kafka_tool("topics", "--describe", option("--topic", "|".join(topics)))


def _settings_of_brokers(topics: list[str]) -> Command:
    """The topics' replicas come first, and show which brokers must not be missing."""
    settings = kafka_tool("configs", "--describe --all", "--entity-type brokers")
    if not topics:
        return settings
    first, *others, last = in_turn(_describe(topics), settings)
    return [f"({first}", *others, f"{last})"]


def _offset_by_dry_run(guard: guards.AllOlder | guards.NotAllOlder) -> Command:
    """Asks where a group that does not exist would be reset to. That commits nothing."""
    instant = datetime(1970, 1, 1) + timedelta(milliseconds=min(guard.time_ms, LAST_DATE_MS))
    return kafka_tool(
        "consumer-groups",
        "--group segments-confirm",
        option("--topic", f"{guard.topic}:{guard.partition}"),
        "--reset-offsets --dry-run",
        f"--to-datetime {instant.isoformat(timespec='milliseconds')}Z",
    )


def _option(guard: guards.Guard) -> str:
    match guard:
        case guards.Stopped(log_dir, mark):
            return option("--stopped", f"{log_dir}={mark}")
        case guards.Unchanged(folder, pattern, mark):
            return option("--unchanged", f"{folder}/{pattern}={mark}")
        case guards.Unused(path):
            return option("--unused", path)
        case guards.Before(time_ms):
            return option(
                "--before",
                f"{datetime.fromtimestamp(min(time_ms, LAST_DATE_MS) // 1000, UTC):%Y-%m-%dT%H:%M:%SZ}",
            )
        case guards.SameTopic(topic, topic_id):
            return option("--id", f"{topic}={topic_id or 'none'}")
        case guards.Deletable(topic):
            return option("--deletable", topic)
        case guards.InSync(topic):
            return option("--in-sync", topic)
        case guards.GivenUp(topic, broker_id):
            return option("--given-up", f"{topic}={broker_id}")
        case guards.Uploading(topic):
            return option("--uploads", topic)
        case guards.SameReplicas(topic, partition, brokers) | guards.LedBy(topic, partition, brokers):
            flag = "--led-by" if isinstance(guard, guards.LedBy) else "--replicas"
            return option(flag, f"{topic}:{partition}={','.join(map(str, brokers))}")
        case guards.OwnSetting(topic, key, value):
            return option("--own", f"{topic}:{key}={value or 'none'}")
        case guards.InForce(topic, key, value):
            return option("--in-force", f"{topic}:{key}={value}")
        case guards.BrokerGives(broker_id, key, value):
            return option("--broker-gives", f"{broker_id}:{key}={value}")
        case guards.BrokersKeep(key, value):
            return option("--brokers-keep", f"{key}={value}")
        case guards.SamePartitions(topic, count):
            return option("--partitions", f"{topic}={count}")
        case guards.LimitAtMost(topic, key, limit):
            return option("--at-most", f"{topic}:{key}={limit}")
        case guards.AllOlder() | guards.NotAllOlder():
            flag = "--older" if isinstance(guard, guards.AllOlder) else "--not-older"
            return option(flag, f"{guard.topic}:{guard.partition}:{guard.offset}@{guard.time_ms}")
        case guards.SameTransaction(topic, partition, producer_id, first_offset, last_ms):
            return option("--open", f"{topic}:{partition}:{producer_id}:{first_offset}@{last_ms}")
        case guards.SameCommits(group, topic, offsets):
            listed = ",".join(f"{number}={'none' if at is None else at}" for number, at in offsets)
            return option("--commits", f"{group}:{topic}:{listed}")
        case _:
            assert_never(guard)
