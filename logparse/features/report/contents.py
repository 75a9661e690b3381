"""What the page is made from."""

from collections.abc import Sequence
from typing import NamedTuple

from logparse.broker.model import Inspection
from logparse.features.explain.advice import DiskAdvice
from logparse.features.explain.explanation import Explanation
from logparse.features.groups.advice import GroupAdvice
from logparse.features.groups.consumers import Groups
from logparse.features.history.model import History
from logparse.features.predict.estimates import Estimates
from logparse.features.predict.forecast import Forecast
from logparse.features.replicas.model import Replicas
from logparse.features.summary.concerns import Summary
from logparse.features.timeline.layout import Lane
from logparse.findings.model import Finding, worst_first
from logparse.output.phrases import Phrases
from logparse.rules.cleaner import Cleaning


class Contents(NamedTuple):
    inspection: Inspection
    summary: Summary
    forecast: Forecast
    estimates: Estimates
    explanation: Explanation
    groups: Groups
    cleanings: list[Cleaning]
    replicas: Replicas
    history: History
    lanes: list[Lane]
    disk_advice: list[DiskAdvice]
    group_advice: list[GroupAdvice]
    overrides: Sequence[str]
    filters: Sequence[str]
    """The options that narrowed the question, as typed."""
    show_all: bool

    @property
    def say(self) -> Phrases:
        return Phrases(self.inspection)

    @property
    def findings(self) -> list[Finding]:
        """Those of the summary, and the remarks that only `explain` makes."""
        told = {finding.subject for finding in self.summary.findings}
        remarks = (finding for finding in self.explanation.findings if finding.subject not in told)
        return worst_first([*self.summary.findings, *remarks])
