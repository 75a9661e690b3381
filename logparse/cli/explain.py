"""The options and the exit status of `segments explain`."""

from collections.abc import Sequence
from dataclasses import replace

import click

from logparse.cli import conditions
from logparse.cli.fail_on import Condition, exit_if, fail_on_option
from logparse.cli.invocation import Invocation
from logparse.cli.options import OFFSET, disk_size_option, inspecting, offsets_option
from logparse.features.capacity.rows import capacity_row
from logparse.features.explain import record_fate_text, rows, text
from logparse.features.explain.listings import ORDERS, Order, in_order
from logparse.units import parse_instant


@inspecting("explain")
@click.option("--offset", type=OFFSET, metavar="N", help="Show when and why this record is deleted.")
@click.option("--time", metavar="TIME", help="Like --offset, for the first record at or after this time.")
@click.option(
    "--sort",
    "order",
    type=click.Choice(ORDERS),
    help="Order the partitions by name, or put the largest or the soonest first. Default: the worst first.",
)
@disk_size_option
@offsets_option
@fail_on_option("held:SIZE", "leftovers:SIZE", "overdue")
def command(
    run: Invocation,
    offset: int | None,
    time: str | None,
    order: Order | None,
    disk_size: int | None,
    offsets_files: Sequence[str],
    fail_on: list[Condition],
) -> None:
    """What uses the disk, and why is it still here?

    It shows how much space each kind of file uses. For each partition, it shows why retention has
    not deleted the data. For topics that are being written, it estimates the steady size, whether
    that fits the volume, and the longest retention that fits.

    \b
      segments explain /var/lib/kafka
      segments explain /var/lib/kafka --topic orders --partition 0 --offset 4711
    """
    if offset is not None and time is not None:
        raise click.UsageError("give --offset or --time, not both")
    if order and (offset is not None or time is not None):
        raise click.UsageError("--sort cannot be combined with --offset or --time")
    answers = run.answers(offsets_files, disk_size)
    inspection, explanation = answers.inspection, answers.explanation
    if offset is None and time is None:
        listed = (
            replace(explanation, diagnoses=in_order(explanation.diagnoses, order)) if order else explanation
        )
        run.answer(
            inspection,
            body=lambda: {
                **rows.body(listed, answers.disk_advice),
                "capacity": capacity_row(answers.capacity),
            },
            table_rows=lambda: rows.partition_rows(listed, answers.disk_advice),
            draw=lambda say: text.draw(say, explanation, answers.disk_advice, answers.capacity, order),
            findings=explanation.findings,
        )
    else:
        fates = answers.record_fates(offset, None if time is None else parse_instant(time, inspection.now_ms))
        run.answer(
            inspection,
            body=lambda: {
                "records": map(rows.fate_row, fates),
                **rows.body(explanation, answers.disk_advice),
            },
            table_rows=lambda: map(rows.fate_row, fates),
            draw=lambda say: record_fate_text.draw(say, fates),
            findings=explanation.findings,
        )
    judges = {"held": conditions.held, "leftovers": conditions.leftovers, "overdue": conditions.overdue}
    findings = [*inspection.findings, *explanation.findings]
    exit_if(fail_on, answers, judges, findings, lambda _: inspection.unseen)
