"""Tests the guards that are about a running cluster, against what one of Kafka's tools has printed.

A tool that fails prints nothing, a part, or an error. So a guard holds only if the lines show that it does.
"""

import re
from functools import cached_property
from typing import assert_never

from logparse.advice import guards
from logparse.config.keys import DEFAULTS, KEYS
from logparse.config.offsets_file import parse_offsets
from logparse.config.topic_file import Described, ListedAssignment, parse_topics
from logparse.errors import InputError
from logparse.rules.limits import deletes_more
from logparse.units import broker_list, counted

_INPUT = "the tool's output"
_NO_COMMITS = re.compile(
    r"[Cc]onsumer group '.*' (does not exist|has no active members)|GroupIdNotFoundException"
)


class Told:
    """What a tool has printed."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = [line.strip() for line in lines]

    def why_false(self, guard: guards.ClusterGuard) -> str | None:
        """A sentence, or None if the guard holds."""
        try:
            return self._why_false(guard)
        except InputError:
            last = next((line for line in self._lines if re.search("Error|Exception", line)), None)
            said = f" It said: {last}" if last else ""
            if not isinstance(guard, guards.BrokerGuard):
                return f"Kafka's tool did not describe {guard.topic}, so it could not be tested.{said}"
            subject = f"broker {guard.broker_id}" if isinstance(guard, guards.BrokerGives) else "every broker"
            return (
                f"Kafka's tool did not describe {subject}, so its retention could not be tested. A broker"
                " may be down: wait until it is back. Only if the tool refuses --all, as before Kafka 2.5,"
                f" test that yourself and run only the last part of this command.{said}"
            )

    def _why_false(self, guard: guards.ClusterGuard) -> str | None:
        match guard:
            case guards.SameTopic():
                return self._topic(guard)
            case guards.Deletable() | guards.Uploading():
                return self._storage(guard)
            case guards.SameReplicas() | guards.LedBy():
                return self._assignment(guard)
            case guards.InSync():
                return self._in_sync(guard)
            case guards.GivenUp():
                return self._given_up(guard)
            case guards.SamePartitions():
                return self._partitions(guard)
            case guards.OwnSetting() | guards.InForce() | guards.LimitAtMost():
                return self._setting(guard)
            case guards.BrokerGives():
                return self._default(guard)
            case guards.BrokersKeep():
                return self._all_defaults(guard)
            case guards.AllOlder() | guards.NotAllOlder():
                return self._times(guard)
            case guards.SameTransaction():
                return self._transaction(guard)
            case guards.SameCommits():
                return self._commits(guard)
            case _:
                assert_never(guard)

    @cached_property
    def _described(self) -> Described:
        return parse_topics(_INPUT, self._lines)

    def _id_of(self, topic: str) -> str | None:
        _require(topic in self._described.ids)
        return self._described.ids[topic]

    def _topic(self, guard: guards.SameTopic) -> str | None:
        if (found := self._id_of(guard.topic)) == guard.topic_id:
            return None
        if guard.topic_id is None:
            return (
                f"Topic {guard.topic} has id {found}, and its folders had none, as is usual on Kafka 2.8."
                " So it may have been made again. Give the output of `kafka-topics.sh --describe` with"
                " --topic-config."
            )
        return (
            f"Topic {guard.topic} is not the one that was read: its id is {found or 'none'}, and was"
            f" {guard.topic_id}. It was made again, or this is another cluster."
        )

    def _storage(self, guard: guards.Deletable | guards.Uploading) -> str | None:
        _require(guard.topic in self._described.ids)
        settings = DEFAULTS | self._described.topics.own[guard.topic]  # kafka-topics leaves out the defaults
        is_tiered = settings["remote.storage.enable"] == "true"
        if isinstance(guard, guards.Uploading):
            uploads = is_tiered and settings["remote.log.copy.disable"] == "false"
            return None if uploads else f"Topic {guard.topic} no longer uploads its segments."
        if is_tiered or settings["confluent.tier.enable"] == "true":
            return f"Topic {guard.topic} is tiered, so it would lose its remote data too."
        if "delete" not in settings["cleanup.policy"].split(","):
            return f"The cleanup.policy of {guard.topic} no longer includes delete."
        return None

    def _assignment(self, guard: guards.SameReplicas | guards.LedBy) -> str | None:
        name, key = f"{guard.topic}-{guard.partition}", (guard.topic, guard.partition)
        _require(key in self._described.topics.assignments)
        found = self._described.topics.assignments[key]
        if isinstance(guard, guards.LedBy):
            is_led = found.leader in guard.brokers
            return None if is_led else f"{name} is no longer led by {broker_list(guard.brokers)}."
        if found.replicas != guard.brokers:
            now, then = (",".join(map(str, brokers)) for brokers in (found.replicas, guard.brokers))
            return f"The replicas of {name} are {now}, and were {then}."
        return None if set(found.isr) >= set(found.replicas) else f"A replica of {name} is out of sync."

    def _assignments_of(self, wanted: str) -> list[ListedAssignment]:
        topics = self._described.topics
        found = [each for (topic, _), each in topics.assignments.items() if topic == wanted]
        _require(len(found) == topics.partition_counts.get(wanted))
        return found

    def _given_up(self, guard: guards.GivenUp) -> str | None:
        found = self._assignments_of(guard.topic)
        if not any(each.leader is not None and guard.broker_id in each.isr for each in found):
            return None
        return (
            f"Broker {guard.broker_id} still counts as in sync for {guard.topic}, so it could come to lead"
            " with an empty log. Wait until the cluster has noticed that it is down."
        )

    def _in_sync(self, guard: guards.InSync) -> str | None:
        found = self._assignments_of(guard.topic)
        away = {node for each in found for node in each.replicas if not _is_up(node, each)}
        if not away:
            return None
        return (
            f"Topic {guard.topic} is offline or out of sync on {broker_list(sorted(away))}. A broker that is"
            " down cannot be asked for its settings."
        )

    def _partitions(self, guard: guards.SamePartitions) -> str | None:
        _require(guard.topic in self._described.topics.partition_counts)
        if (count := self._described.topics.partition_counts[guard.topic]) == guard.count:
            return None
        return f"Topic {guard.topic} has {counted(count, 'partition')}, and had {guard.count}."

    def _given_by(self, broker_id: str, key: str) -> str:
        settings = self._described.topics.brokers.get(broker_id, {})
        values = [settings[name] for name, _ in KEYS[key].synonyms if name in settings]
        _require(bool(values))
        return values[0]

    def _default(self, guard: guards.BrokerGives) -> str | None:
        if (given := self._given_by(str(guard.broker_id), guard.key)) == guard.value:
            return None
        return (
            f"Broker {guard.broker_id} gives topics {guard.key}={given}, and this command expects"
            f" {guard.value}. Plan again with its --broker-config."
        )

    def _all_defaults(self, guard: guards.BrokersKeep) -> str | None:
        """The tool describes the cluster's defaults last, so their heading shows that none is left out."""
        _require(any(line.startswith("Default config") for line in self._lines))
        broker_ids = list(filter(None, self._described.topics.brokers))
        _require(bool(broker_ids))
        holders = {node for each in self._described.topics.assignments.values() for node in each.replicas}
        if silent := sorted(node for node in holders if str(node) not in broker_ids):
            return f"Kafka's tool passed over {broker_list(silent)}, whose settings may delete more."
        for broker_id in broker_ids:
            given = self._given_by(broker_id, guard.key)
            if deletes_more(guard.key, given, guard.value):
                return (
                    f"Broker {broker_id} gives topics {guard.key}={given}, and the stated loss is for"
                    f" {guard.value}."
                )
        return None

    def _setting(self, guard: guards.SettingGuard) -> str | None:
        topic, key = guard.topic, guard.key
        own = self._described.topics.own.get(topic, {}).get(key)
        in_force = own or self._described.topics.inherited.get(topic, {}).get(key, "")
        is_from_zookeeper = any(line.startswith(f"Configs for topic '{topic}' are") for line in self._lines)
        _require(bool(in_force) or is_from_zookeeper)  # ZooKeeper has only a topic's own settings
        if isinstance(guard, guards.LimitAtMost):
            if guard.value >= 0 and not in_force:
                return (
                    f"Before Kafka 2.5, the tool does not show the brokers' {key}. If theirs is not above"
                    f" {guard.value}, run only the last part of this command."
                )
            if guard.value < 0 or not deletes_more(key, str(guard.value), in_force):
                return None
            return f"The {key} of {topic} is {in_force}, so {guard.value} would keep less."
        tested = in_force if isinstance(guard, guards.InForce) else own
        if tested == guard.value:
            return None
        found, expected = (value or "the broker's" for value in (tested, guard.value))
        return f"The {key} of {topic} is {found}, and this command expects {expected}."

    def _times(self, guard: guards.AllOlder | guards.NotAllOlder) -> str | None:
        """GetOffsetShell prints the first offset at or after the time, or else no number or no line.

        A dry run of kafka-consumer-groups prints the same offset, or else the end of the log. Some
        releases put its row on the line of its heading.
        """
        start = f"{guard.topic}:{guard.partition}:"
        answers = [line.removeprefix(start) for line in self._lines if line.startswith(start)]
        if any("NEW-OFFSET" in line for line in self._lines):
            rows = map(str.split, self._lines)
            answers = [row[-1] for row in rows if row[-3:-1] == [guard.topic, str(guard.partition)]]
        _require(len(answers) == 1 and re.fullmatch("[0-9]{0,19}", answers[0]) is not None)
        are_all_older = not answers[0] or int(answers[0]) >= guard.offset
        if are_all_older == isinstance(guard, guards.AllOlder):
            return None
        return (
            f"The records of {guard.topic}-{guard.partition} below offset {guard.offset} are not those that"
            " were read: their times differ."
        )

    def _transaction(self, guard: guards.SameTransaction) -> str | None:
        rows = [line.split() for line in self._lines]
        wanted = "ProducerId", "CurrentTransactionStartOffset", "LastTimestamp"
        columns = next((row for row in rows if set(wanted) <= set(row)), [])
        _require(bool(columns))
        whose = f"Producer {guard.producer_id}"
        for row in (row for row in rows if len(row) == len(columns)):
            producer, first_offset, last_ms = (row[columns.index(name)] for name in wanted)
            if (producer, first_offset) == (str(guard.producer_id), str(guard.first_offset)):
                _require(re.fullmatch("-?[0-9]{1,19}", last_ms) is not None)
                has_written = int(last_ms) > guard.last_ms
                return f"{whose} has written again, so its transaction may be alive." if has_written else None
        return f"{whose} no longer has a transaction open from offset {guard.first_offset}."

    def _commits(self, guard: guards.SameCommits) -> str | None:
        """The table is of one group, whose name it may garble."""
        found = {}
        if any("CURRENT-OFFSET" in line for line in self._lines):
            found = {
                (listed.topic, listed.partition): listed.offset
                for listed in parse_offsets(_INPUT, self._lines)
            }
        else:
            _require(any(map(_NO_COMMITS.search, self._lines)))
        for partition, offset in guard.offsets:
            if (now := found.get((guard.topic, partition))) not in (offset, None):
                return f"Group {guard.group} has since committed offset {now} in {guard.topic}-{partition}."
        return None


def _is_up(broker_id: int, partition: ListedAssignment) -> bool:
    """The last replica stays in the ISR when it goes down. An observer is never in it."""
    return partition.leader is not None and broker_id in (*partition.isr, *partition.observers)


def _require(is_shown: bool) -> None:
    if not is_shown:
        raise InputError(f"{_INPUT} does not show it")
