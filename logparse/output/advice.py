"""Advice as text and as JSON. A command is always shown with what it destroys, or with why it is withheld."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from logparse.advice.actions import Action
from logparse.advice.model import Advice
from logparse.advice.shell import check_line, command_for, command_line
from logparse.output.blocks import GAP, Blocks, Command, Paragraph, more
from logparse.output.phrases import Phrases


class Fix(NamedTuple):
    purpose: str
    """What the advice is for, without a full stop: "To free 2 GiB in orders-0"."""
    advice: Advice
    done_when: str = "the space is free"
    """When a setting that was changed for a while can be put back."""


def describe(fix: Fix) -> str:
    """The paragraph above the command."""
    advice = fix.advice
    if advice.is_withheld:
        doubts = " ".join(precondition.doubt or "" for precondition in advice.unmet)
        check = " This command changes nothing, and shows what is missing:" if advice.action else ""
        return f"{fix.purpose}, no safe command can be given. {doubts}{check}"
    if not advice.loss:
        return f"{fix.purpose}:"
    return " ".join([f"{fix.purpose}, run the command below.", advice.loss.summary, *advice.unseen])


def draw_fix(fix: Fix) -> Blocks:
    yield GAP
    yield Paragraph(describe(fix))
    if action := fix.advice.action:
        yield Command(command_for(action))
    if restoring := _afterwards(fix.advice):
        yield Paragraph(f"As soon as {fix.done_when}, restore the setting:")
        yield Command(command_for(restoring))


def draw_fixes(say: Phrases, fixes: Sequence[Fix], most: int = 1) -> Blocks:
    """Advice that several fixes share is printed once, with the first purpose."""
    firsts: dict[object, Fix] = {}
    for fix in fixes:
        firsts.setdefault(fix.advice.wanted, fix)
    shown = list(firsts.values())[: None if say.show_all else most]
    for fix in shown:
        yield from draw_fix(fix)
    yield more(len(firsts) - len(shown), "command")


def _afterwards(advice: Advice) -> Action | None:
    return None if advice.is_withheld else advice.afterwards


def advice_fields(advice: Advice | None) -> dict[str, Any]:
    """For a row that gives the command by itself too, as a script most often wants only that."""
    row = advice_row(advice)
    return {"command": row["command"] if row else None, "advice": row}


def advice_row(advice: Advice | None) -> dict[str, Any] | None:
    if advice is None:
        return None
    loss = None
    if advice.loss and not advice.is_withheld:
        offsets = advice.loss.offsets
        loss = {
            "summary": advice.loss.summary,
            "first_offset": None if offsets is None else offsets.start,
            "end_offset": None if offsets is None else offsets.stop,
            "victims": [{"group": victim.group, "offsets": victim.offsets} for victim in advice.loss.victims],
        }
    return {
        "command": command_line(advice.action),
        "check": check_line(advice.action),
        "afterwards": command_line(_afterwards(advice)),
        "withheld": advice.is_withheld,
        "preconditions": [
            {"statement": precondition.statement, "holds": precondition.holds, "doubt": precondition.doubt}
            for precondition in advice.preconditions
        ],
        "loss": loss,
        "unseen": list(advice.unseen),
    }
