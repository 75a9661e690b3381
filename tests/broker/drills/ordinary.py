"""Ordinary life. None of it may raise an alarm, refuse a write or lose a record."""

import signal
import subprocess
import time

from tests.broker.drills import judges
from tests.broker.drills.stage import NEWCOMER, NODES
from tests.broker.drills.traffic import GROUP, MOVING, ORDERS, PAYMENTS, ClickCounter
from tests.broker.waiting import wait_for


def steady_writes(drill):
    for _ in range(3):
        drill.judge_silence()


def transactions(drill):
    transaction = drill.client.begin("teller")
    drill.stage.save_topic_settings()
    drill.traffic.write(transaction.produce, PAYMENTS, 2)
    drill.judge_silence()
    getattr(transaction, drill.choose(["commit", "abort"]))()
    drill.client.await_markers(PAYMENTS)


def streams_application(drill):
    """It then runs until the drill ends."""
    if not drill.streams:
        drill.streams = drill.stage.stack.enter_context(ClickCounter(drill.stage)).start()
        drill.stage.save_topic_settings()
    partitions = [(ClickCounter.REPARTITION, number) for number in range(2)]

    def purged():
        return sum(offsets.start for offsets in drill.client.offsets(partitions).values())

    earlier = purged()
    wait_for(lambda: purged() > earlier, "Streams to purge its repartition topic", timeout=300)


def assigning_consumer(drill):
    """Besides the one that always reads, one that never joins its group commits and leaves."""
    topic = drill.choose(["clicks", "profiles"])
    drill.client.commit(f"{GROUP}-by-hand", topic, drill.client.offsets_of(topic).end)


def rolling_restart(drill):
    for node in drill.random.sample(NODES, len(NODES)):
        drill.stage.brokers[node].restart()
        drill.stage.settle()


def failover(drill):
    """The screen is read at once, when the new leader may not have written yet."""
    key = drill.choose([ORDERS, PAYMENTS, "sessions", "profiles", "__consumer_offsets"]), 0
    state = drill.stage.states()[key]
    chosen = drill.random.choice(sorted(set(state.replicas) - {state.leader}))
    drill.client.elect_preferred({key: [chosen, *(node for node in state.replicas if node != chosen)]})
    drill.judge_silence()


def reassignment(drill):
    old = set(drill.stage.states()[MOVING, 0].replicas)
    replicas = drill.choose(pair for pair in ([1, 2], [2, 3], [3, 1]) if set(pair) != old)
    drill.client.reassign(MOVING, replicas)
    drill.stage.settle(lambda states: set(states[MOVING, 0].replicas) == set(replicas))


def clean_stop(drill):
    stage = drill.stage
    states = stage.states()
    stage.stop_all()
    moved = judges.moved_topics(stage)
    for inputs in stage.inputs(), *([log_dir] for log_dir in stage.log_dirs.values()):
        drill.record("silence", judges.quiet_screen([*inputs, "--disk-size", "1TiB"], drill.removed, moved))
    drill.judge_agreement(states)
    stage.start_all()


def empty_broker(drill):
    if NEWCOMER not in drill.stage.brokers:
        drill.stage.add_newcomer()
    inputs = drill.stage.log_dirs[NEWCOMER], "--disk-size", "1TiB"
    drill.record("silence", judges.quiet_screen(inputs, drill.removed))


def plain_copy(drill):
    """The brokers run on meanwhile. A slow copy stands for that of a large broker."""
    tool, is_slow = drill.choose(["cp -a", "cp -r", "tar"]), drill.choose(["fast", "slow"]) == "slow"
    (folder := drill.new_folder("copy")).mkdir()
    removed, moved = drill.removed, judges.moved_topics(drill.stage)
    for node, log_dir in drill.stage.log_dirs.items():
        target = folder / f"broker-{node}{'.tar' if tool == 'tar' else ''}"
        packing = ["tar", "-C", log_dir.parent, "-Scf", target, log_dir.name]
        _copy(packing if tool == "tar" else [*tool.split(), log_dir, target], is_slow)
    copies = sorted(folder.iterdir())
    for inputs in copies, [drill.random.choice(copies)]:
        drill.record("silence", judges.quiet_screen([*inputs, "--disk-size", "1TiB"], removed, moved))


def _copy(command, is_slow):
    """Each tool complains of the files that change or go under it, and carries on."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        for _ in range(4 if is_slow else 0):
            time.sleep(0.004)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.6)
            process.send_signal(signal.SIGCONT)


WEIGHTS = {
    steady_writes: 4,
    transactions: 6,
    streams_application: 3,
    assigning_consumer: 3,
    rolling_restart: 0.5,
    failover: 8,
    reassignment: 5,
    clean_stop: 0.5,
    empty_broker: 0.5,
    plain_copy: 4,
}
