"""The options and the exit status of `segments repair`."""

from dataclasses import replace

import click

from logparse.buckets.urls import absolute
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting


@inspecting("repair", formats=("table", "json"))
@click.option(
    "--output", metavar="DIR", required=True, help="Write the partitions to this new or empty folder."
)
@click.option(
    "--lost-markers",
    type=click.Choice(["commit", "abort"]),
    help="End each transaction in this way whose marker may be lost, and whose outcome no file shows.",
)
@click.option("--stopped", is_flag=True, help="The broker is down, although it did not stop cleanly.")
@click.option("--last-copy", is_flag=True, help="No replica that was not given has the lost records.")
def command(run: Invocation, output: str, lost_markers: str | None, stopped: bool, last_copy: bool) -> None:
    """Write a copy that a broker will start on.

    A broker's own recovery drops everything after the first bad batch. This command keeps every
    intact batch at its offset, and fills holes from the other replicas that you give it. It says
    what is still missing, and prints the commands that put the copy in place. It never changes PATH.
    The exit status is 1 if records are missing from the copy.

    \b
      segments repair /var/lib/kafka --topic orders --partition 3 --output /mnt/repaired
      segments repair /var/lib/kafka broker-2.tar.gz --topic orders --output /mnt/repaired
    """
    from logparse.features.repair import model, repairing, rows, text  # `segments --help` loads every command
    from logparse.output.folders import NewDirectory

    directory = NewDirectory(output)
    run.request = run.request._replace(deep=True, check_indexes=True, reads_records=True, remote="spare")
    answers = run.answers_for_file(output, (), None)
    inspection, named = answers.inspection, list(map(absolute, run.request.paths))
    wishes = model.Wishes(model.DECISIONS[lost_markers], stopped, last_copy)
    with run.progress() as on_progress:
        result = repairing.repair(inspection, answers.verification, directory, wishes, named, on_progress)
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
