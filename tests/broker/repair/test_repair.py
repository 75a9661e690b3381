"""Each partition gets another injury. The broker is then started after the commands that `repair` printed.

Half are hurt after a clean stop and half after a crash. The third start must leave the first half as it was.
What it must serve comes from the broker before the damage, and how a transaction ended from its real marker.
"""

import json
import os
import random
import shutil
import subprocess
from itertools import takewhile
from types import SimpleNamespace

import pytest

from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import CODECS, Topic, numbered, segment_bytes
from tests.broker.repair.injuries import INJURIES, Victim, clone, stored_in
from tests.broker.shell import commands_in
from tests.support.product import SEGMENTS

TOPIC = "events"
SEED = int(os.environ.get("SEGMENTS_SEED", 1))
WITH_BACKUP = "bits-in-five-batches", "abort-marker-and-index", "last-segment-missing", "first-log-missing"
VARIANTS = [
    *((injury, "alone") for injury in INJURIES),
    *((injury, "backup") for injury in WITH_BACKUP),
]
CASES = [(stop, *variant) for stop in ("stopped", "crashed") for variant in VARIANTS]
CASES.remove(("crashed", "zeros-after-the-end", "alone"))  # that is preallocation, which recovery trims
NUMBERS = {case: number for number, case in enumerate(CASES, 1)}  # partition 0 is the model


def fill(client):
    """Two producers whose transactions overlap, among plain batches in each codec."""
    for number, codec in enumerate([*CODECS, "none"]):
        client.produce(TOPIC, numbered(4, first=10 * number, size=200), codec=codec)
        first, second = client.begin("first"), client.begin("second")
        for transaction in (first, second, first):
            transaction.produce(TOPIC, numbered(2, first=number, size=200))
        (first.abort if number % 2 else first.commit)()
        (second.commit if number % 3 else second.abort)()
        client.await_markers(TOPIC)
    client.produce(TOPIC, numbered(3, size=200))


def served(client, isolation):
    """By partition and offset."""
    rows = client.consume("reader", TOPIC, commit=False, config={"isolation.level": isolation})
    records = {number: {} for number in range(len(CASES) + 1)}
    for row in rows:
        records[row["partition"]][row["offset"]] = row["timestamp"], row["key"], row["value"]
    return records


def bash(command):
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True, timeout=60)


def repair(broker, output, numbers, *args):
    """The manifest's rows by partition, and the commands on the screen."""
    chosen = [word for number in numbers for word in ("--partition", str(number))]
    command = [SEGMENTS, "repair", *broker.log_dirs, *args, "--topic", TOPIC, *chosen, "--output", output]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    manifest = json.loads((output / "manifest.json").read_text())
    assert done.returncode == (not manifest["complete"])
    return {row["partition"]: row for row in manifest["partitions"]}, commands_in(done.stdout)


def true_endings(outcome, rows):
    """Answers, from the log as it was written, for each transaction whose outcome `repair` cannot tell."""
    for number, row in rows.items():
        for asked in (each for each in row["transactions"] if each["outcome"] == "unknown"):
            own = (b for b in outcome.batches if int.from_bytes(b.data[43:51]) == asked["producer_id"])
            later = (batch for batch in own if batch.offsets.start > asked["last_offset"])
            lost = takewhile(lambda batch, n=number: batch.offsets.start in outcome.destroyed[n], later)
            ending = next((batch.kind for batch in lost if batch.kind in ("commit", "abort")), "none")
            yield f"--lost-markers={TOPIC}-{number}:{asked['first_offset']}={ending}"


def hurt_and_repair(broker, stop, outcome):
    home = broker.home / stop
    for variant in ("alone", "backup"):
        cases = [case for case in CASES if case[::2] == (stop, variant)]
        for case in cases:
            clone(broker.home / "model", folder := broker.partition_dir(TOPIC, NUMBERS[case]))
            if variant == "backup":
                shutil.copytree(folder, home / "copies" / folder.name)
            INJURIES[case[1]](Victim(folder, random.Random(f"{SEED} {case}")))
            gone = (batch for batch in outcome.batches if variant != "backup" and not batch.is_in(folder))
            outcome.destroyed[NUMBERS[case]] = {offset for batch in gone for offset in batch.offsets}
        options = [home / "copies"] * (variant == "backup") + ["--stopped"] * (stop == "crashed")
        rows, printed = repair(broker, home / variant, map(NUMBERS.get, cases), *options)
        if choices := list(true_endings(outcome, rows)):
            outcome.withheld += len(cases) - len(printed)
            assert len(cases) - len(printed) == len({choice.partition(":")[0] for choice in choices})
            shutil.rmtree(home / variant)
            rows, printed = repair(broker, home / variant, map(NUMBERS.get, cases), *options, *choices)
        outcome.promised |= rows
        assert len(printed) == len(cases), [n for n, row in rows.items() if not row["damaged"]]
        for command in printed:
            assert (done := bash(command)).returncode == 0, f"{command}\n{done.stderr}"
    for number in (NUMBERS[case] for case in CASES if case[0] == stop):
        logs = broker.partition_dir(TOPIC, number).glob("*.log")
        outcome.installed[number] = {log: log.read_bytes() for log in logs}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    outcome = SimpleNamespace(destroyed={}, promised={}, installed={}, withheld=0)
    settings = {"broker.session.timeout.ms": 4000, "log.index.size.max.bytes": 4096}
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("repair"), settings) as broker:
        with JavaClient(broker) as client:
            client.create_topics(Topic(TOPIC, segment_bytes(KAFKA_4, 2600), len(CASES) + 1))
            fill(client)
            outcome.everything = served(client, "read_uncommitted")[0]
            outcome.committed = served(client, "read_committed")[0]
        broker.stop()
        outcome.batches = stored_in(shutil.copytree(broker.partition_dir(TOPIC), broker.home / "model"))
        hurt_and_repair(broker, "stopped", outcome)

        INJURIES["magic"](Victim(broker.partition_dir(TOPIC), random.Random(SEED)))
        _, [unused] = repair(broker, broker.home / "unused", [0])
        clone(broker.home / "model", broker.partition_dir(TOPIC))
        broker.start()
        outcome.refusals = [bash(unused)]
        broker.await_checkpoint("replication-offset-checkpoint")
        broker.kill()
        outcome.refusals.append(bash(unused))
        hurt_and_repair(broker, "crashed", outcome)

        broker.start()
        with JavaClient(broker) as client:
            outcome.offsets = client.offsets([(TOPIC, number) for number in NUMBERS.values()])
            outcome.served = {
                level: served(client, f"read_{level}") for level in ("uncommitted", "committed")
            }
            outcome.written = {n: client.produce(TOPIC, numbered(1), partition=n) for n in NUMBERS.values()}
            transaction = client.begin("first")
            outcome.transacted = {n: transaction.produce(TOPIC, numbered(1), n) for n in NUMBERS.values()}
            transaction.commit()
        outcome.log = broker.log.text()
    return outcome


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_the_broker_serves_every_intact_record_as_before_and_takes_writes(outcome, case):
    number, end = NUMBERS[case], outcome.batches[-1].offsets.stop
    promised, start = outcome.promised[number], int(case[1] == "log-start-inside-a-batch")
    lost = {offset for gap in promised["gaps"] for offset in range(gap["from_offset"], gap["to_offset"] + 1)}
    assert lost == outcome.destroyed[number]
    assert promised["damaged"]

    kept = {offset: r for offset, r in outcome.everything.items() if offset >= start and offset not in lost}
    assert outcome.served["uncommitted"][number] == kept
    assert promised["records"] == len(kept)
    assert outcome.served["committed"][number] == {o: r for o, r in kept.items() if o in outcome.committed}

    assert outcome.offsets[TOPIC, number][:2] == (start, end)
    assert (outcome.written[number], outcome.transacted[number]) == ([end], [end + 1])
    for log, content in outcome.installed[number].items():
        assert log.read_bytes().startswith(content)


def test_the_injuries_reach_each_fate_of_a_transaction(outcome):
    transactions = [transaction for row in outcome.promised.values() for transaction in row["transactions"]]
    fates = {(each["harm"], each["outcome"]) for each in transactions}
    assert fates >= {("records-lost", "committed"), ("marker-lost", "aborted"), ("marker-lost", "unknown")}
    assert outcome.withheld


def test_the_broker_cuts_nothing(outcome):
    assert "Could not find offset index file" in outcome.log
    for complaint in ("Found invalid messages", "Corruption found", "Found invalid offset", "-stray"):
        assert complaint not in outcome.log


def test_a_command_does_nothing_while_the_broker_runs_or_after_it_has_run(outcome):
    assert [(done.returncode, "Nothing was changed" in done.stderr) for done in outcome.refusals] == [
        (1, True)
    ] * 2
    assert outcome.served["uncommitted"][0] == outcome.everything
