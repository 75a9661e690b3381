"""The options and the exit status of `segments repair`."""

from dataclasses import replace

import click

from logparse.broker.purposes import Purpose
from logparse.buckets.urls import absolute
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting


@inspecting("repair", formats=("table", "json"))
@click.option(
    "--output", metavar="DIR", required=True, help="Write the partitions to this new or empty folder."
)
@click.option(
    "--lost-markers",
    metavar="[PARTITION:OFFSET=]commit|abort|none",
    multiple=True,
    help="How a transaction ended whose marker may be lost: all such, or the one that begins at this offset,"
    " as in orders-3:1200=commit. With none, it went on after the hole.",
)
@click.option("--stopped", is_flag=True, help="The broker is down, although it did not stop cleanly.")
@click.option("--last-copy", is_flag=True, help="The replicas that were not given are gone for good.")
@click.option(
    "--allow-expiry", is_flag=True, help="Go on even if retention would take the copy's records sooner."
)
def command(
    run: Invocation,
    output: str,
    lost_markers: tuple[str, ...],
    stopped: bool,
    last_copy: bool,
    allow_expiry: bool,
) -> None:
    """Write a copy that a broker will start on.

    A broker's own recovery drops everything after the first bad batch. This command keeps every
    intact batch at its offset, and fills holes from the other replicas that you give it. It says
    what is still missing, and prints the commands that put the copy in place. It never changes PATH.
    The exit status is 1 unless the copy is proven to have every record.

    \b
      segments repair /var/lib/kafka --topic orders --partition 3 --output /mnt/repaired
      segments repair /var/lib/kafka broker-2.tar.gz --topic orders --output /mnt/repaired
    """
    from logparse.features.repair import model, outcomes, repairing, rows, text  # --help loads every command
    from logparse.output.folders import NewDirectory

    options = model.RepairOptions(outcomes.parse_decisions(lost_markers), stopped, last_copy, allow_expiry)
    directory = NewDirectory(output)
    answers = run.answers_for_file(output, (), None, Purpose.REPAIRING)
    inspection, named = answers.inspection, list(map(absolute, run.request.paths))
    with run.progress() as on_progress:
        result = repairing.repair(inspection, answers.verification, directory, options, named, on_progress)
    rows.save_manifest(inspection, result)
    if run.format == "table":
        inspection = replace(inspection, findings=text.without_damage(inspection.findings))
    run.answer(
        inspection,
        body=lambda: rows.body(result),
        table_rows=list,
        draw=lambda say: text.draw(say, result),
    )
    if not result.is_complete:
        raise click.exceptions.Exit(1)
