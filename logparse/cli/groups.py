"""The options and the exit status of `segments groups`."""

from collections.abc import Sequence
from dataclasses import replace

import click

from logparse.answers import Answers, SavedOffsets
from logparse.cli import conditions
from logparse.cli.fail_on import Condition, exit_if, fail_on_option
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting, offsets_option
from logparse.features.groups import rows, text
from logparse.features.groups.rollup import ORDERS, Order, in_order


@inspecting("groups")
@click.option(
    "--group",
    "names",
    metavar="NAME",
    multiple=True,
    help="Show only this group. If it has no committed offset, show where it would start."
    " You can repeat this option.",
)
@click.option(
    "--sort",
    "order",
    type=click.Choice(ORDERS),
    help="Order the rows by name, or put the worst first. Default for a table: risk.",
)
@offsets_option
@fail_on_option("loss:DURATION", "lost", "expiry:DURATION", "partial")
def command(
    run: Invocation,
    names: Sequence[str],
    order: Order | None,
    offsets_files: Sequence[str],
    fail_on: list[Condition],
) -> None:
    """Which consumer group has lost data, and which is next?

    It prints a line for each group. With --group, --topic, --partition or --all, it prints a line
    for each partition that a group reads.

    A broker holds only some partitions of __consumer_offsets, so give every broker's log dir, or
    add --offsets. The answer says how many were read.

    \b
      segments groups /var/lib/kafka --fail-on loss:6h
      segments groups /var/lib/kafka --group billing --topic orders
    """
    answers = Answers(run.inspect(), SavedOffsets(offsets_files), group_names=names)
    inspection, groups = answers.inspection, answers.groups
    if order:
        groups = replace(
            groups,
            positions=in_order(groups.positions, order),
            uncommitted=in_order(groups.uncommitted, order),
        )
    by_partition = bool(names or run.request.filters or run.show_all)
    run.answer(
        inspection,
        body=lambda: rows.body(groups, answers.group_advice),
        table_rows=lambda: map(rows.position_row, [*groups.positions, *groups.uncommitted]),
        draw=lambda say: text.draw(
            say,
            answers.groups,
            answers.group_advice,
            order or "risk",
            by_partition=by_partition,
        ),
        findings=groups.findings,
    )
    judges = {
        "loss": conditions.loss,
        "lost": conditions.lost,
        "expiry": conditions.expiry,
        "partial": conditions.partial,
    }
    exit_if(fail_on, answers, judges, [*inspection.findings, *groups.findings], lambda _: groups.unseen)
