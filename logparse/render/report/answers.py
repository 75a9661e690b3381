"""What the page is made from."""

from collections.abc import Sequence
from typing import NamedTuple

from logparse.analysis.cleaner import Cleaning
from logparse.analysis.explain import Explanation
from logparse.analysis.groups import Groups
from logparse.analysis.growth import Estimates
from logparse.analysis.predict import Forecast
from logparse.broker.model import Inspection
from logparse.findings import Finding, worst_first
from logparse.render.words import Words


class Answers(NamedTuple):
    inspection: Inspection
    forecast: Forecast
    estimates: Estimates
    explanation: Explanation
    groups: Groups
    cleanings: list[Cleaning]
    overrides: Sequence[str]
    filters: Sequence[str]
    """The options that narrowed the question, as typed."""
    show_all: bool

    @property
    def say(self) -> Words:
        return Words(self.inspection)

    @property
    def findings(self) -> list[Finding]:
        sources = self.inspection, self.forecast, self.explanation, self.groups
        return worst_first(finding for source in sources for finding in source.findings)
