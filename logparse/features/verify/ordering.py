"""Puts what has to be done before a broker can start into one order."""

import os
from typing import NamedTuple

from logparse.advice.actions import MoveOut
from logparse.advice.model import Advice
from logparse.broker.model import Inspection
from logparse.features.verify.verification import Verification
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.units import listing

_MOST_NAMES = 5
_COSTS_OF_A_START = (
    Code.START_TRUNCATES,
    Code.START_KEEPS_DAMAGE,
    Code.START_SETS_ASIDE,
    Code.START_DELETES_REMOTE,
    Code.REJOIN_TRUNCATES,
    Code.LOG_DIR_OFFLINE,
)
_NOT_YET = (
    "Do not start the broker yet, because a start would cost data. Run `verify` again, and deal with what it"
    " still reports."
)


class FixStep(NamedTuple):
    text: str
    """One or more sentences. Before a command it is that command's purpose, without a full stop."""
    advice: Advice | None = None


class StartFix(NamedTuple):
    broker_id: int | None
    steps: list[FixStep]
    findings: list[Finding]
    """Those that the steps deal with."""


def order_fixes(inspection: Inspection, result: Verification) -> list[StartFix]:
    """One for each broker that will not start."""
    by_broker: dict[int | None, list[Finding]] = {}
    for blocker in inspection.attribute(result.blockers):
        by_broker.setdefault(blocker.broker_id, []).append(blocker)
    for finding in inspection.attribute(f for f in result.findings if f.code == Code.WRONG_OWNER):
        by_broker.get(finding.broker_id, []).insert(0, finding)
    costs = (f for f in result.findings if f.code in _COSTS_OF_A_START and f.severity != "info")
    losers = {finding.broker_id for finding in inspection.attribute(costs) if finding not in result.blockers}
    return [
        StartFix(broker_id, _steps(findings, has_costs=not losers.isdisjoint({broker_id, None})), findings)
        for broker_id, findings in by_broker.items()
    ]


def _steps(findings: list[Finding], *, has_costs: bool) -> list[FixStep]:
    """What a person has to put right comes first, because the commands are right only for a sound setup."""
    by_hand = dict.fromkeys(finding.advice for finding in findings if _needs_a_person(finding))
    commands: dict[object, FixStep] = {}
    for finding in findings:
        if finding.remedy:
            commands.setdefault(finding.remedy.wanted, FixStep(purpose_of(finding), finding.remedy))
    is_complete = not by_hand and not any(
        step.advice and step.advice.is_withheld for step in commands.values()
    )
    last = "Start the broker." if is_complete else "Run `verify` again, and start the broker if it agrees."
    return [*map(FixStep, by_hand), *commands.values(), FixStep(_NOT_YET if has_costs else last)]


def _needs_a_person(finding: Finding) -> bool:
    return not finding.remedy or (finding.remedy.is_withheld and not finding.remedy.moves_out)


def purpose_of(finding: Finding) -> str:
    """Of its remedy."""
    if finding.remedy and isinstance(action := finding.remedy.wanted, MoveOut):
        moved = [os.path.basename(path) for path, _ in action.moves]
        rest = [f"{len(moved) - _MOST_NAMES} more"] if len(moved) > _MOST_NAMES else []
        return f"To move {listing([*moved[:_MOST_NAMES], *rest])} out"
    if finding.code == Code.MISSING_META_PROPERTIES:
        return "To format the log dirs that have no meta.properties"
    if finding.code == Code.WRONG_OWNER:
        return "To give the files back, run this as root while the broker is stopped"
    if finding.code == Code.REJOIN_TRUNCATES:
        return "To save these records first"
    folder, file = os.path.split(finding.file or "")
    return f"To have {os.path.basename(folder)}/{file} rebuilt"
