"""The first screen, and the commands to which it points. They run in this process."""

import json
import shlex
from functools import cached_property

from tests.support.cli import run

_OF_ABSENCE = (
    "broker-silent",
    "brokers-stopped",
    "below-min-isr",
    "no-leader",
    "old-copy",
    "older-metadata",
    "unclean-shutdown",
    "under-replicated",
)
"""Any broker that is down causes these, so they foretell neither a failed start nor a loss."""
_OF_WRITES = "below-min-isr", "no-leader", "volume-filling", "volume-full"


def answer(*words):
    result = run(*words, "--json")
    assert result.exit_code in (0, 1), f"{words} exited with {result.exit_code}: {result.stderr}"
    return json.loads(result.stdout)


def alarms(findings):
    return [finding for finding in findings if finding["severity"] != "info"]


def describe(findings):
    return "; ".join(f"{f['severity']} {f['code']} on {f['broker_id']}: {f['message']}" for f in findings)


def is_about(finding, topic):
    return topic in f"{finding['message']} {finding['file']}"


class Screen:
    """What was said at one moment. `deeply` also runs the command that it names for the rest."""

    def __init__(self, inputs, deeply=True):
        self.summary = answer("summary", *inputs)
        self.verification = {"findings": []}
        if deeply and (unchecked := self.summary["unchecked"]):
            self.verification = answer(*shlex.split(unchecked["command"])[1:])

    @cached_property
    def alarms(self):
        return alarms([*self.summary["findings"], *self.verification["findings"]])

    @property
    def asks_for_leaders(self):
        return any(finding["code"] == "leaders-unseen" for finding in self.summary["findings"])

    def foretells_failed_start(self, node):
        """What stops a start is cheap to see, or else `verify` must not promise one."""
        faults = [f for f in self.alarms if f["code"] not in _OF_ABSENCE and f["broker_id"] in (node, None)]
        return bool(faults) and self.verification.get("will_start") is not True

    def foretells_refusal(self, topic):
        """A message lists only the first few partitions."""
        return any(f["code"] in _OF_WRITES or is_about(f, topic) for f in self.alarms)

    def foretells_loss(self, topic):
        faults = [finding for finding in self.alarms if finding["code"] not in _OF_ABSENCE]
        fields = "truncations", "set_aside"
        rows = [row for field in fields for row in self.verification.get(field, [])]
        if any(fault["code"] == "metadata-reset" for fault in faults):  # it says that no topic is left
            return True
        return any(is_about(fault, topic) for fault in faults) or any(row["topic"] == topic for row in rows)

    def remedies(self):
        """The commands that change something, each once, those of the ordered fixes first."""
        fixes = [step for fix in self.verification.get("fixes", []) for step in fix["steps"]]
        advised = [step["advice"] for step in fixes] + [finding["remedy"] for finding in self.alarms]
        commands = [advice["command"] for advice in advised if advice and advice["command"]]
        return [c for c in dict.fromkeys(commands) if " && " in c or not c.startswith("segments ")]
