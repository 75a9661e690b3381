"""The `segments` commands to which the findings point."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from logparse.advice.actions import AskSegments
from logparse.advice.model import Advice
from logparse.broker.model import Inspection
from logparse.units import exact_size


class NextSteps(NamedTuple):
    inspection: Inspection
    inputs: Sequence[str]
    """The arguments that make another command read what this one has read."""
    disk_bytes: int | None

    def ask(self, command: str, *options: str) -> Advice:
        if self.disk_bytes is not None and command in ("plan", "explain"):
            options += ("--disk-size", exact_size(self.disk_bytes))
        return Advice(AskSegments(command, tuple(self._inputs_for(command)), options))

    @property
    def verifies_elsewhere(self) -> bool:
        """Whether `verify` has to run on the broker, because a capture holds too little for it."""
        return any(not capture.overview.verification for capture in self.inspection.origin.captures)

    def inputs_on_the_brokers(self) -> list[str]:
        """The log dirs themselves, with the saved files that tell their settings and commits."""
        paths = dict.fromkeys(d.captured_path or d.path for d in self.inspection.log_dirs)
        pairs = (
            pair
            for pair in pairwise(self.inputs)
            if pair[0] in ("--broker-config", "--topic-config", "--offsets")
        )
        return [*paths, *chain.from_iterable(pairs)]

    def _inputs_for(self, command: str) -> list[str]:
        if command == "verify" and self.verifies_elsewhere:
            return list(dict.fromkeys(d.captured_path or d.path for d in self.inspection.log_dirs))
        if command in ("groups", "plan", "explain", "history"):
            return list(self.inputs)
        befores = ["", *self.inputs]
        return [w for before, w in zip(befores, self.inputs, strict=False) if "--offsets" not in (before, w)]
