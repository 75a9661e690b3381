"""Archive a quiet broker's log dirs, watch what it then deletes, and write both down as a recording.

fixtures/README.md describes the files.
"""

import gzip
import json
import subprocess
from dataclasses import dataclass

from tests.broker import tool_output
from tests.broker.truth import BrokerState, build_truth
from tests.broker.waiting import now_ms, sleep_until, wait_for

_CHANGES = ("roll", "log-start", "deletion")


@dataclass
class Snapshot:
    at_ms: int
    state: BrokerState
    directories: list  # every partition directory
    marked: list  # the *.log.deleted files
    resumed_at_ms: int | None = None  # when the frozen broker ran on


class Recorder:
    """Call `snapshot`, then `observe`, then for a fixture `save_tool_output`."""

    def __init__(self, broker, client, folder):
        self.broker, self.client, self.folder = broker, client, folder
        self.scenarios = {}  # topic: what it exercises
        self.taken = None
        folder.mkdir(parents=True, exist_ok=True)

    def snapshot(self, while_frozen=None):
        """Archive the log dirs at an instant for which the broker's own answers are known.

        `while_frozen(at_ms)` runs against the live directories at that same instant; its result is returned.
        """
        archive = self.folder / "snapshot.tar"

        def capture(state, at_ms):
            self.taken = Snapshot(at_ms, state, self._glob("*/"), self._glob("*/*.log.deleted"))
            options = ["--sparse", "--format=posix", "--sort=name", "--owner=0", "--group=0"]
            names = [root.name for root in self.broker.log_dirs]
            subprocess.run(["tar", *options, "-cf", archive, "-C", self.broker.home, *names], check=True)
            return while_frozen(at_ms) if while_frozen else None

        result = self._at_rest(capture)
        self.taken.resumed_at_ms = now_ms()
        subprocess.run(["gzip", "-9nf", archive], check=True)
        return result

    def observe(self, seconds):
        """Watch until `seconds` after the snapshot, write truth.json, and return its content."""
        sleep_until(self.taken.at_ms + seconds * 1000)
        final, until_ms = self._at_rest(lambda state, at_ms: (state, at_ms))
        truth = build_truth(self.broker, self.taken, final, until_ms, self.scenarios)
        (self.folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
        properties = tool_output.neutral(self.broker.properties.read_bytes(), self.broker.home)
        (self.folder / "server.properties").write_bytes(properties)
        lines = dict.fromkeys(
            event.line + "\n" for event in self.broker.log.events() if event.at_ms < until_ms
        )
        text = tool_output.neutral("".join(lines).encode(), self.broker.home)
        (self.folder / "broker-deletions.log.gz").write_bytes(gzip.compress(text, mtime=0))
        return truth

    def save_tool_output(self):
        tool_output.save_descriptions(self.broker, self.folder)
        self.broker.kill()  # the dumps need only the archive
        tool_output.save_dumps(self.broker.version, self.folder)

    def _at_rest(self, action):
        """Question the broker, freeze it and run `action`; start over if a log changed in between."""

        def attempt():
            began_ms, segments = now_ms(), self._glob("*/*.log")
            state = BrokerState.ask(self.client)
            with self.broker.frozen():
                if self.broker.log.events(*_CHANGES, since_ms=began_ms) or segments != self._glob("*/*.log"):
                    return None
                sleep_until(now_ms() + 2)  # so that the instant is after every line logged so far
                return [action(state, now_ms())]

        return wait_for(attempt, "a moment in which the broker changes no log")[0]

    def _glob(self, pattern):
        try:
            return sorted(path for root in self.broker.log_dirs for path in root.glob(pattern))
        except FileNotFoundError:  # a deleted topic's directory went just now
            return self._glob(pattern)
