"""A short fixed set of drills, or new ones.

SEGMENTS_DRILLS=5-9 hunts with those seeds instead, as root. SEGMENTS_STEPS is the length of each drill, or
the names of its steps, as in `kill,50*steady_writes`. Run it with -s to see each step.
"""

import os
import random

import pytest

from tests.broker.drills import judges, ordinary, trouble
from tests.broker.drills.drill import running_drill
from tests.broker.drills.stage import NODES
from tests.broker.drills.traffic import ORDERS
from tests.broker.jars import KAFKA_4, VERSIONS
from tests.broker.waiting import now_ms

WEIGHTS = ordinary.WEIGHTS | trouble.WEIGHTS
FIXED = (
    ordinary.streams_application,
    ordinary.transactions,
    ordinary.failover,
    trouble.freed_space,
    trouble.damaged_files,
    trouble.deleted_topic,
)


def script(seed, version):
    wanted = os.environ.get("SEGMENTS_STEPS", "40")
    if not wanted.isdigit():
        steps = {step.__name__: step for step in (*WEIGHTS, trouble.wiped_controller)}
        parts = (part.rpartition("*") for part in wanted.split(","))
        return [steps[name] for times, _, name in parts for _ in range(int(times or 1))]
    is_kraft = not version.startswith("2.")
    weights = {step: weight for step, weight in WEIGHTS.items() if is_kraft or step != trouble.changed_voters}
    chance = random.Random(seed)
    steps = chance.choices(list(weights), list(weights.values()), k=int(wanted))
    return [*steps[:-1], trouble.wiped_controller] if is_kraft and chance.random() < 0.4 else steps


if seeds := os.environ.get("SEGMENTS_DRILLS"):
    first, _, last = seeds.partition("-")

    @pytest.mark.parametrize("seed", range(int(first), int(last or first) + 1))
    def test_a_new_drill_finds_nothing(seed, tmp_path):
        version = VERSIONS[seed % len(VERSIONS)]
        with running_drill(version, tmp_path, seed, hunts=True) as drill:
            try:
                for step in script(seed, version):
                    drill.take(step)
            finally:
                print(f"seed {seed}, Kafka {version}: {dict(drill.counts)}")
        assert not drill.finds


@pytest.fixture(scope="module")
def drill(tmp_path_factory):
    with running_drill(KAFKA_4, tmp_path_factory.mktemp("drill"), seed=1) as started:
        yield started


def test_a_false_alarm_would_be_found(drill):
    (foreign := drill.stage.log_dirs[2] / "lost+found").mkdir()
    raised = list(judges.silence(drill.stage, 2))
    foreign.rmdir()
    assert any("first screen" in each and "foreign-directory" in each for each in raised)
    assert any(each.startswith("summary exited with 1") for each in raised)


def test_a_hidden_or_understated_loss_would_be_found(drill):
    topic = drill.new_victim(NODES)
    screen = drill.look()
    drill.client.delete_records({(topic, 0): 30})
    lost = drill.traffic.losses()
    drill.traffic.forget(topic)
    assert lost == {topic: set(range(30))}
    assert len(list(judges.candour(screen, failed=[2], lost=lost))) == 2
    assert list(judges.safety(lost, {topic: range(29)}))
    assert not list(judges.safety(lost, {topic: range(30)}))


def test_a_partition_that_is_left_out_would_be_found(drill):
    states, folder = drill.stage.states(), drill.stage.snapshot(drill.new_folder("snapshot"))
    (folder / "broker-3" / f"{ORDERS}-0").rename(drill.new_folder("hidden"))
    found = list(judges.agreement(folder, now_ms(), states, [], []))
    assert found == [f"{command} leaves out {ORDERS}-0 on brokers [3]" for command in ("ls", "replicas")]


@pytest.mark.parametrize("step", FIXED, ids=lambda step: step.__name__)
def test_the_fixed_drill_finds_nothing(drill, step):
    drill.finds.clear()
    drill.take(step)
    assert not drill.finds
