"""The options and the exit status of `segments plan`."""

from collections.abc import Sequence
from typing import Any

import click

from logparse.cli.invocation import Invocation
from logparse.cli.options import DURATION, SIZE, disk_size_option, inspecting, offsets_option
from logparse.features.plan import rows, text
from logparse.features.plan.goals import PlanOptions

_PERCENT = click.FloatRange(0, 100, min_open=True, max_open=True)


def _size_or_share(ctx: click.Context, param: click.Parameter, value: Any) -> int | float:
    """Bytes as an int, or a share of the volume as a float."""
    if not value.strip().endswith("%"):
        return SIZE.convert(value, param, ctx)
    percent: float = _PERCENT.convert(value.strip().removesuffix("%"), param, ctx)
    if not percent > 0:
        raise click.BadParameter(f"{value!r} is not a number")
    return percent / 100


@inspecting("plan")
@click.option(
    "--free",
    metavar="SIZE|PERCENT",
    callback=_size_or_share,
    required=True,
    help="The space to free on each broker, such as 100GiB. With 20%, free space until that share of each"
    " volume is free.",
)
@click.option(
    "--protect", metavar="GLOB", multiple=True, help="Never touch these topics. You can repeat this option."
)
@click.option(
    "--keep", "keep_ms", type=DURATION, help="Delete no record that is younger than this, such as 1d."
)
@click.option(
    "--broker",
    "broker_ids",
    type=int,
    metavar="ID",
    multiple=True,
    help="Free space only for this broker. You can repeat this option.",
)
@click.option("--stopped", is_flag=True, help="Plan to remove files by hand, because the broker is down.")
@disk_size_option
@offsets_option
def command(
    run: Invocation,
    free: int | float,
    protect: Sequence[str],
    keep_ms: int | None,
    broker_ids: Sequence[int],
    stopped: bool,
    disk_size: int | None,
    offsets_files: Sequence[str],
) -> None:
    """What is the least harmful way to get space back?

    The plan begins with leftover files, and with moves that lose nothing. Then it takes what
    retention would take soonest. It spares unread data, unless that is about to expire. Topics that
    no known group reads, compacted topics and topics that are kept for ever come last. It prints
    the commands, and never runs them.

    \b
      segments plan /var/lib/kafka --free 100GiB
      segments plan /var/lib/kafka --free 20% --protect 'audit*' --keep 1d
    """
    options = PlanOptions(
        free_bytes=free if isinstance(free, int) else 0,
        free_share=free if isinstance(free, float) else None,
        protect=tuple(glob.strip() for globs in protect for glob in globs.split(",")),
        keep_ms=keep_ms,
        broker_ids=tuple(broker_ids),
        stopped=stopped,
    )
    answers = run.answers(offsets_files, disk_size)
    plans = answers.plans(options)
    run.answer(
        answers.inspection,
        body=lambda: rows.body(plans),
        table_rows=lambda: rows.step_rows(plans),
        draw=lambda say: text.draw(say, plans),
        findings=plans.findings,
    )
