"""Trouble. The screen is read first, and then the brokers show what it should have said."""

import os
import shutil
import subprocess

from tests.broker.cluster import LOOPBACK, free_port
from tests.broker.drills.screen import answer
from tests.broker.drills.stage import CONTROLLER, NODES, ROOMY
from tests.broker.drills.traffic import ORDERS
from tests.broker.waiting import wait_for
from tests.support import damage

_NOBODY = 65534
_AS_NOBODY = (
    *("setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"),
    *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),  # to reach root's jars and folders
)

_OF_A_SEGMENT = (
    damage.OF_A_LOG
    | damage.OF_ITS_SIBLINGS
    | {
        "missing-log": lambda log: log.unlink(),
        "missing-segment": lambda log: [file.unlink() for file in log.parent.glob(f"{log.stem}.*")],
        "missing-folder": lambda log: shutil.rmtree(log.parent),
        "missing-topic-id": lambda log: (log.parent / "partition.metadata").unlink(),
        "garbled-epochs": lambda log: damage.garble(log.parent / "leader-epoch-checkpoint"),
        "foreign-file": lambda log: shutil.copy(log, log.with_name("copy.log")),
    }
)
_OF_A_LOG_DIR = {
    "lost+found": lambda log_dir: (log_dir / "lost+found").mkdir(),
    "missing-meta-properties": lambda log_dir: (log_dir / "meta.properties").unlink(),
    "other-cluster-id": lambda log_dir: damage.set_property(log_dir, "cluster.id", "b3RoZXItY2x1c3Rlci1pZA"),
    "garbled-recovery-points": lambda log_dir: damage.garble(log_dir / "recovery-point-offset-checkpoint"),
    "garbled-high-watermarks": lambda log_dir: damage.garble(log_dir / "replication-offset-checkpoint"),
    "garbled-log-starts": lambda log_dir: damage.garble(log_dir / "log-start-offset-checkpoint"),
    "missing-high-watermarks": lambda log_dir: (log_dir / "replication-offset-checkpoint").unlink(),
}


def _take_down(drill, node, how=None):
    """Returns the states from just before."""
    drill.stage.save_topic_settings()
    drill.stage.await_checkpoints()
    states = drill.stage.states()
    getattr(drill.stage.brokers[node], how or drill.choose(["stop", "kill"]))()
    return states


def _others(node):
    return tuple(other for other in NODES if other != node)


def _return(drill, node, screen, restore):
    """Start it as it is. If that fails, follow the advice, and if that does not help, go to the backup."""
    stage = drill.stage
    if stage.comes_up(node):
        stage.settle()
        return drill.judge_service(screen)
    drill.judge_candour(screen, failed=[node])
    if (commands := screen.remedies()) and drill.follow(commands, times=2) and stage.comes_up(node):
        stage.settle()
        drill.follow(commands)  # once more, and much too late
        alone = [topic for topic in drill.victims if stage.states()[topic, 0].replicas == (node,)]
        return drill.judge_service(screen, stated={t: range(96) for t in alone if screen.foretells_loss(t)})
    restore()
    stage.brokers[node].write_properties()
    screen = drill.look()
    if not stage.comes_up(node):
        drill.judge_candour(screen, failed=[node])
    return stage.start_all()


def kill(drill):
    node = drill.choose(_others(CONTROLLER))
    drill.new_victim((node,))
    _take_down(drill, node, "kill")
    drill.stage.await_absence(node)
    drill.judge_service(screen := drill.look())
    drill.judge_agreement(drill.stage.states())
    with drill.stage.backup(node) as restore:
        _return(drill, node, screen, restore)


def _injure(drill, injuries):
    """One topic has only this replica, and another has two more."""
    node = drill.choose(NODES)
    victims = drill.new_victim((node,)), drill.new_victim((node, *_others(node)))
    return node, victims, _take_down(drill, node), [drill.choose(injuries) for _ in victims]


def _apply(drill, node, victims, injuries):
    for topic, injury in zip(victims, injuries, strict=True):
        logs = sorted(drill.stage.brokers[node].partition_dir(topic).glob("*.log"))
        _OF_A_SEGMENT[injury](logs[drill.choose(range(len(logs)))])


def damaged_files(drill):
    node, victims, states, injuries = _injure(drill, _OF_A_SEGMENT)
    with drill.stage.backup(node) as restore:
        _apply(drill, node, victims, injuries)
        screen = drill.look()
        drill.judge_agreement(states)
        _return(drill, node, screen, restore)


def repaired_files(drill):
    node, victims, _, injuries = _injure(drill, damage.OF_A_LOG)
    with drill.stage.backup(node) as restore:
        _apply(drill, node, victims, injuries)
        screen, topics = drill.look(), [word for topic in victims for word in ("--topic", topic)]
        repair = answer("repair", *drill.stage.inputs(), *topics, "--output", drill.new_folder("repaired"))
        commands = [step["command"] for step in repair["steps"] if step["command"]]
        if not drill.follow(commands, times=2) or len(commands) < len(victims):
            return _return(drill, node, screen, restore)
        drill.stage.start_all()
    drill.follow(commands)
    stated = {
        row["topic"]: [at for gap in row["gaps"] for at in range(gap["from_offset"], gap["to_offset"] + 1)]
        for row in repair["partitions"]
    }
    return drill.judge_service(screen, stated=stated)


def damaged_log_dir(drill):
    """The only controller would start with another cluster id, and turn the others away."""
    injury = drill.choose(_OF_A_LOG_DIR)
    node = drill.choose(_others(CONTROLLER) if injury == "other-cluster-id" else NODES)
    _take_down(drill, node)
    with drill.stage.backup(node) as restore:
        _OF_A_LOG_DIR[injury](drill.stage.log_dirs[node])
        _return(drill, node, drill.look(), restore)


def wrong_owner(drill):
    """The broker runs as nobody from now on, and root has left a partition's files behind."""
    node = drill.choose(NODES)
    broker = drill.stage.brokers[node]
    _take_down(drill, node, "stop")
    with drill.stage.backup(node) as restore:
        subprocess.run(["chown", "-R", f"{_NOBODY}:{_NOBODY}", broker.home], check=True)
        folder = broker.partition_dir(ORDERS)
        choices = {"folder": folder, "segment": max(folder.glob("*.log")), "lock": folder.parent / ".lock"}
        choices["lock"].touch()
        os.chown(choices["lock"], _NOBODY, _NOBODY)
        subprocess.run(["chown", "-R", "0:0", choices[drill.choose(choices)]], check=True)
        broker.launcher = _AS_NOBODY
        _return(drill, node, drill.look(), restore)
    broker.stop()
    broker.launcher = ()
    subprocess.run(["chown", "-R", "0:0", broker.home], check=True)
    drill.stage.start_all()


def _reconfigure(drill, node, change):
    """Only the settings go back: a controller's older files lack the epochs that brokers have seen."""
    broker = drill.stage.brokers[node]
    earlier = dict(broker.settings)
    _take_down(drill, node, "stop")
    broker.settings |= change
    broker.write_properties()
    _return(drill, node, drill.look(), restore=lambda: broker.settings.update(earlier))


def changed_id(drill):
    key = "broker.id" if drill.stage.uses_zookeeper else "node.id"
    _reconfigure(drill, drill.choose(_others(CONTROLLER)), {key: 9})


def changed_voters(drill):
    """The controller's settings name a second voter, which does not exist."""
    key = "controller.quorum.voters"
    voters = f"{drill.stage.controller.settings[key]},8@{LOOPBACK}:{free_port()}"
    _reconfigure(drill, CONTROLLER, {key: voters})


def wiped_controller(drill):
    """The only controller has lost its metadata log. No drill goes on after that."""
    stage = drill.stage
    stage.stop_all()
    shutil.rmtree(stage.log_dirs[CONTROLLER] / "__cluster_metadata-0")
    screen, drill.traffic.has_ended = drill.look(), True
    if stage.comes_up(CONTROLLER):
        drill.judge_candour(screen, lost=drill.traffic.losses())
    else:
        drill.judge_candour(screen, failed=[CONTROLLER])


def deleted_topic(drill):
    topic = drill.new_victim(drill.choose([(2,), (3, 1), NODES]))
    drill.delete(topic)
    if drill.choose(["gone", "recreated"]) == "recreated":
        drill.stage.await_free_name(topic)
        drill.new_victim(NODES[:2], topic)
    screen = drill.look(deeply=False)
    drill.follow(screen.remedies(), times=2)
    drill.judge_service(screen)
    drill.traffic.forget(topic)


def changed_settings(drill):
    topic = drill.new_victim(drill.choose([(3,), (1, 2), NODES]), read=False)
    change = drill.choose([{"retention.ms": 1}, {"retention.bytes": 14_000}, {"min.insync.replicas": 4}])
    drill.client.alter_topics({topic: change})
    drill.stage.save_topic_settings()
    screen = drill.look(deeply=False)
    drill.follow(screen.remedies())
    if "min.insync.replicas" not in change:
        wait_for(lambda: drill.client.offsets_of(topic).start, "retention to cut the topic")
    drill.judge_service(screen)


def _plan(*words):
    """Its commands, and the offsets that it says they destroy."""
    plan = answer("plan", *words)
    commands = [row["advice"]["command"] for row in plan["commands"] if row["advice"]["command"]]
    cuts = [step for step in plan["steps"] if step["log_start_offset_after"] is not None]
    return commands, {step["topic"]: range(step["log_start_offset_after"]) for step in cuts}


def _sparing(drill, topic):
    others = {name for name, _ in drill.stage.states() if name != topic}
    return [word for name in sorted(others) for word in ("--protect", name)]


def freed_space(drill):
    """A plan is followed at once, twice, after more writes, or after the topic was made anew."""
    topic = drill.new_victim(NODES)
    drill.stage.save_topic_settings()
    drill.stage.await_checkpoints()
    screen = drill.look(deeply=False)
    commands, stated = _plan(*drill.stage.inputs(), "--free", "20KiB", "--topic", topic)
    when = drill.choose(["at once", "twice", "after more writes", "after it was made anew"])
    if when == "after more writes":
        drill.traffic.write(drill.client.produce, topic, 10)
    if when == "after it was made anew":
        drill.delete(topic)
        drill.stage.await_free_name(topic)
        drill.traffic.forget(topic)
        drill.new_victim(NODES, topic)
        stated = {}
    drill.follow(commands, times=2 if when == "twice" else 1)
    drill.judge_service(screen, stated=stated)


def full_disk(drill):
    stage, node = drill.stage, drill.choose(_others(CONTROLLER))
    topic = drill.new_victim((node,))
    stage.save_topic_settings()
    sparing = _sparing(drill, topic)
    stage.resize_disk(node, shutil.disk_usage(stage.log_dirs[node]).used + (64 << 10))
    before = drill.look(deeply=False)
    wait_for(lambda: not stage.brokers[node].alive, "the disk to fill", timeout=600)
    stage.await_absence(node)
    drill.judge_service(before, failed=[node])
    screen = drill.look()
    commands, stated = _plan(*stage.inputs([node]), "--stopped", "--free", "20KiB", *sparing)
    drill.follow(commands, times=2)
    stage.resize_disk(node, ROOMY)
    stage.start_all()
    drill.judge_service(screen, stated=stated)
    drill.judge_silence()  # while the topic that was cut by hand is still there


WEIGHTS = {
    kill: 1,
    damaged_files: 3,
    repaired_files: 1,
    damaged_log_dir: 1,
    wrong_owner: 0.5,
    changed_id: 0.5,
    changed_voters: 0.5,
    deleted_topic: 2,
    changed_settings: 2,
    freed_space: 2,
    full_disk: 0.5,
}
