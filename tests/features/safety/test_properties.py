"""On any directory, every command that prints advice prints a destructive one only where it is safe.

Each directory is built from facts, and those facts alone decide what may be printed.
"""

import html
import json
import re
import tempfile
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logparse.advice import actions
from logparse.advice.model import Advice, Loss, Precondition
from tests.support.cli import run
from tests.support.encoder import T0, Producer, batch, batch_of, metadata, remote_log, transaction_state
from tests.support.logdir import DAY, HOUR, LogDir

DESTRUCTIVE = (
    r"kafka-delete-records|\babort --topic|rm -r|xargs rm|-delete$"
    r"|add-config local\.retention|config retention\.ms=3599000|format "
)
QUESTIONS = (
    ["explain"],
    ["plan", "--free", "1GiB"],
    ["plan", "--free", "1GiB", "--stopped"],
    ["compaction"],
    ["groups"],
    ["verify"],
)


@dataclass
class Facts:
    kind: str
    ages: list
    is_replicated: bool
    commit: int | None


KINDS = [
    "plain",
    "tiered",
    "confluent",
    "compacted",
    "orphan",
    "only copy",
    "deleted",
    "live transaction",
    "hanging",
]
MAY_BE_DESTROYED = {
    "plain": "kafka-delete-records|xargs rm|config retention.ms",
    "tiered": "local.retention",
    "deleted": "rm -r",
    "hanging": "abort",
}
facts = st.builds(
    Facts,
    st.sampled_from(KINDS),
    st.lists(st.sampled_from([-365 * DAY, HOUR, 30 * DAY]), min_size=2, max_size=4),
    st.booleans(),
    st.none() | st.integers(0, 140),
)


def build(folder, topics, is_running):
    logs = LogDir(folder, running=is_running)
    coordinator = logs.partition(transaction_state.TOPIC, config={"cleanup.policy": "compact"})
    uploads = logs.partition(remote_log.TOPIC)
    for number, fact in enumerate(topics):
        name, is_transactional = f"topic{number}", fact.kind in ("live transaction", "hanging")
        config = {"cleanup.policy": "compact" if is_transactional or fact.kind == "compacted" else "delete"}
        config |= {
            "tiered": {"remote.storage.enable": "true", "segment.bytes": 100},
            "confluent": {"confluent.tier.enable": "true"},
        }.get(fact.kind, {})
        state = "stray" if fact.kind in ("only copy", "deleted") else None
        partition = logs.partition(
            name, config=config, state=state, log_start=0 if fact.kind == "tiered" else None
        )
        producer = (
            {"producer_id": number, "producer_epoch": 0, "transactional": True} if is_transactional else {}
        )
        for index, age in enumerate(fact.ages):
            records = batch(10, key=b"k", timestamp=T0 - age, **(producer if index == 0 else {}))
            snapshot = (
                [Producer(number, last_offset=109, txn_first_offset=100)] if producer and index else None
            )
            partition.segment(records, base_offset=100 + 10 * index, mtime=T0 - HOUR, producers=snapshot)
        if fact.kind == "tiered":
            started = remote_log.segment(name, name, 0, 109, size=1000, timestamp=T0, epochs=[(0, 0)])
            uploads.append(batch_of(started, remote_log.update(name, name, remote_log.COPY_FINISHED)))
        topic_id = metadata.id_for(name)
        if fact.is_replicated and state is None:
            logs.metadata.append(metadata.partition_change(topic_id, 0, replicas=[1, 2], isr=[1, 2]))
        if fact.kind in ("orphan", "deleted"):
            logs.metadata += [metadata.topic(name), metadata.remove_topic(topic_id)]
        status = "ongoing" if fact.kind == "live transaction" else "committed"
        coordinator.append(batch_of(transaction_state.entry(name, number, status, [(name, 0)])))
        if fact.commit is not None:
            logs.commit("readers", name, 0, fact.commit)
    return logs.write()


def iter_objects(value):
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from iter_objects(child)


def check_command(command, topics):
    """Returns the facts of the topics that a destructive command touches."""
    touched = [topics[int(number)] for number in set(re.findall(r"topic(\d)", command))]
    assert touched
    for fact in touched:
        assert re.search(MAY_BE_DESTROYED.get(fact.kind, "^$"), command), f"{fact.kind}: {command}"
    return touched


@settings(max_examples=30)
@given(st.lists(facts, min_size=1, max_size=4), st.booleans())
def test_a_destructive_command_is_safe_and_states_its_loss(topics, is_running):
    with tempfile.TemporaryDirectory() as folder:
        path = build(folder, topics, is_running)
        for question in QUESTIONS:
            answer = json.loads(run(*question, path, "--now", T0, "--format", "json").stdout)
            screen = run(*question, path, "--now", T0, "--all", env={"COLUMNS": "1000"}).stdout
            rows = [row for row in iter_objects(answer) if "withheld" not in row and row.get("command")]
            stated = {
                row["command"]: row.get("advice") for row in rows if re.search(DESTRUCTIVE, row["command"])
            }
            stated |= {row["command"]: row for row in iter_objects(answer) if row.get("loss")}
            batches = answer["commands"] if question[0] == "plan" else []
            files = [row["steps"] for row in batches if len(row["steps"]) > 1]
            numbers = {number for file in files for number in file}
            joined = {row["command"] for row in answer.get("steps", ()) if row["step"] in numbers}
            for command, advice in stated.items():
                fact, *others = check_command(command, topics)
                assert advice["preconditions"] and all(entry["holds"] for entry in advice["preconditions"])
                loss = advice["loss"]
                assert loss["summary"] in " ".join(screen.split()) or command in joined
                if fact.kind == "plain" and not others and "retention.ms" not in command:
                    unread = loss["end_offset"] - max(loss["first_offset"], fact.commit or 0)
                    if fact.commit is not None and fact.commit <= 100 + 10 * len(fact.ages):
                        assert loss["victims"] == (
                            [{"group": "readers", "offsets": unread}] if unread > 0 else []
                        )
                    assert ("broker 2" in " ".join(advice["unseen"])) == fact.is_replicated
            printed = {
                " ".join(line.split())
                for line in screen.replace("\\\n", "").splitlines()
                if line.startswith("  ") and re.search(DESTRUCTIVE, line)
            }
            assert printed == set(stated) - joined
        page = run("report", path, "--now", T0, "--all", "-o", "-").stdout
        for command in map(html.unescape, re.findall(r"<pre>(.*?)</pre>", page)):
            if re.search(DESTRUCTIVE, command):
                check_command(command, topics)


@pytest.mark.parametrize("kind", MAY_BE_DESTROYED)
def test_the_property_meets_each_kind_of_command(tmp_path, kind):
    path = build(tmp_path, [Facts(kind, [HOUR] * 3, is_replicated=False, commit=None)], is_running=True)
    screens = "".join(run(*question, path, "--now", T0, "--all").stdout for question in QUESTIONS)
    assert re.search(MAY_BE_DESTROYED[kind], screens)


def test_a_destructive_action_cannot_be_advised_bare():
    with pytest.raises(ValueError, match="needs preconditions"):
        Advice(actions.RemoveFolder("/data/t-0"))
    with pytest.raises(ValueError, match="needs guards"):
        Advice(actions.RemoveFolder("/data/t-0"), (Precondition("it is a stray"),), Loss("It is lost."))
