"""One drill: a cluster under load, the steps that it takes, and what the judges found."""

import contextlib
import itertools
import random
import shutil
import time
from collections import Counter
from functools import partial

from tests.broker.drills import judges
from tests.broker.drills.screen import Screen
from tests.broker.drills.stage import CONTROLLER, running_stage
from tests.broker.drills.traffic import GROUP, KEPT, PAYMENTS, RATES, Traffic, lasting_topics
from tests.broker.messages import Topic, segment_bytes
from tests.broker.shell import Shell
from tests.broker.steady_load import steady_producer
from tests.broker.waiting import now_ms, wait_for


@contextlib.contextmanager
def running_drill(version, home, seed, hunts=False):
    """A hunt counts every alarm, and has disks to fill. Otherwise only an alarm that lasts is a find."""
    with running_stage(version, home, own_disks=hunts) as stage:
        stage.client.create_topics(*lasting_topics(version))
        with contextlib.closing(Traffic(stage)) as traffic, steady_producer(traffic, RATES, tick_ms=250):
            traffic.write(stage.client.produce, PAYMENTS, 1)
            traffic.await_commits()
            stage.settle()
            stage.save_topic_settings()
            yield Drill(stage, traffic, seed, hunts)


class Drill:
    def __init__(self, stage, traffic, seed, hunts):
        self.stage, self.traffic, self.client = stage, traffic, stage.client
        self.random, self.shell = random.Random(seed), Shell(stage.brokers[CONTROLLER])
        self.finds, self.counts, self.notes = [], Counter(), []
        self.streams, self.victims = None, []
        self._hunts, self._serial, self._deleted = hunts, itertools.count(), set()
        self._comparisons = itertools.cycle(
            self.random.sample(list(judges.COMPARISONS), len(judges.COMPARISONS))
        )
        self._has_compared = False

    def take(self, step):
        """The step judges its own trouble, and ends it. Then all must be well again."""
        began, earlier, self.notes, self._has_compared = time.monotonic(), len(self.finds), [], False
        before = self.look(deeply=False)
        step(self)
        if not self.traffic.has_ended:
            self._remove_victims()
            self.stage.settle()
            self.judge_service(before)
            self.judge_silence()
            if not self._has_compared:
                self.judge_agreement(self.stage.states())
        self.counts["steps"] += 1
        finds = self.finds[earlier:]
        title = f"{self.stage.version} {step.__name__} {', '.join(self.notes)}"
        print(f"{'FIND' if finds else 'fine'} {title} ({time.monotonic() - began:.0f} s)", flush=True)
        for find in finds:
            print(f"    {find}", flush=True)

    def choose(self, options):
        """A seeded choice, which the step's line of output names."""
        chosen = self.random.choice(list(options))
        self.notes.append(str(chosen))
        return chosen

    def new_folder(self, kind):
        return self.stage.home / f"{kind}-{next(self._serial)}"

    def new_victim(self, replicas, name=None, read=True):
        """A topic for this step alone, with four segments of eight batches."""
        name = name or f"{KEPT}-victim{next(self._serial):03}"
        self.client.create_topics(Topic(name, segment_bytes(self.stage.version, 13_000), replicas=replicas))
        self.traffic.write(partial(self.client.produce, idempotent=False), name, 32)
        self.client.commit(GROUP, name, 96 if read else 0)
        self.victims.append(name)
        return name

    def delete(self, *topics):
        self.client.delete_topics(*topics)
        for topic in topics:
            self.victims.remove(topic)
            folders = [log_dir / f"{topic}-0" for log_dir in self.stage.log_dirs.values()]
            wait_for(lambda folders=folders: not any(f.exists() for f in folders), f"{topic} to go")
            self._deleted.add(topic)

    def _remove_victims(self):
        """A folder that lost its topic id has become a stray. That is a true alarm until it is removed."""
        if victims := list(self.victims):
            self.delete(*victims)
            for topic in victims:
                self.traffic.forget(topic)
                for log_dir in self.stage.log_dirs.values():
                    for stray in log_dir.glob(f"{topic}-0.*-stray"):
                        shutil.rmtree(stray)

    @property
    def removed(self):
        """The deleted topics whose files a broker may have. One that was down removes them later."""
        folders = [folder for log_dir in self.stage.log_dirs.values() for folder in log_dir.glob("*-delete")]
        return [topic for topic in self._deleted if any(f.name.startswith(f"{topic}-0.") for f in folders)]

    def look(self, deeply=True):
        return Screen(self.stage.inputs(), deeply)

    def follow(self, commands, times=1):
        """Paste each. A guard may refuse, and that is no fault. Returns whether all ran the first time."""
        pasted = [self.shell.paste(command) for _ in range(times) for command in commands]
        refusals = [
            " ".join(done.stderr.split())[-300:] for done in pasted[: len(commands)] if done.returncode
        ]
        self.counts["commands pasted"] += len(commands) * times
        self.notes += [f"pasted with statuses {[done.returncode for done in pasted]}", *refusals]
        return not refusals

    def record(self, property_name, sentences):
        self.finds += [f"{property_name}: {sentence}" for sentence in sentences]

    def judge_silence(self):
        """A run counts only if the brokers call the cluster healthy, and unchanged, before and after it."""
        for _ in range(1 if self._hunts else 4):
            raised = wait_for(self._run_while_healthy, "a healthy spell", timeout=600)["alarms"]
            if not raised:
                break
            self.stage.await_checkpoints()
        self.counts["runs on a healthy cluster"] += 1
        self.record("silence", raised)

    def _run_while_healthy(self):
        if not (before := self.stage.health()):
            return None
        node = 1 + self.counts["runs on a healthy cluster"] % len(self.stage.brokers)
        raised = list(judges.silence(self.stage, node, self.removed))
        return {"alarms": raised} if self.stage.health() == before else None

    def judge_service(self, screen, failed=(), stated=None):
        """Write to every partition, and read every acknowledged record. Advice has `stated` its losses."""
        refused = self.traffic.refusals(self.stage.states())
        lost = self.traffic.losses(self.victims)
        if self.stage.up != set(self.stage.brokers):  # what has no leader is not lost yet
            states = self.stage.states()
            lost = {topic: offsets for topic, offsets in lost.items() if states[topic, 0].leader}
        if refused and screen.asks_for_leaders:
            described = Screen(
                [*self.stage.log_dirs.values(), "--topic-config", self.stage.describe_topics()], deeply=False
            )
            screen.alarms += described.alarms
        self.judge_candour(screen, failed=failed, refused=refused, lost=() if stated is not None else lost)
        if stated is not None:
            self.counts["advice followed"] += 1
            self.record("safety", judges.safety(lost, stated))

    def judge_candour(self, screen, **outcomes):
        for kind, each in outcomes.items():
            self.counts[kind] += len(each)
            self.notes += [f"{kind} {sorted(each)}"] if each else []
        self.record("candour", judges.candour(screen, **outcomes))

    def judge_agreement(self, states, comparisons=None):
        """The comparisons take turns. A snapshot that shows a disagreement is kept."""
        self._has_compared = True
        injured = [*self.victims, *self.removed]
        folder = self.stage.snapshot(self.new_folder("snapshot"))
        chosen = list(itertools.islice(self._comparisons, 2)) if comparisons is None else comparisons
        found = list(judges.agreement(folder, now_ms(), states, injured, chosen))
        self.record("agreement", (f"{sentence} ({folder})" for sentence in found))
        if not found:
            shutil.rmtree(folder)
