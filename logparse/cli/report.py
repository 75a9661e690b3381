"""The options and the exit status of `segments report`."""

from collections.abc import Sequence

import click

from logparse.cli.invocation import Invocation
from logparse.cli.options import disk_size_option, inspecting, offsets_option
from logparse.cli.summary import iter_inputs, purpose_of
from logparse.output.files import save


@inspecting("report", formats=())
@click.option(
    "-o", "--output", metavar="FILE", required=True, help="Write the page to this file. Use - for stdout."
)
@disk_size_option
@offsets_option
def command(run: Invocation, output: str, disk_size: int | None, offsets_files: Sequence[str]) -> None:
    """Write the answers as one HTML page, to attach to an incident.

    The page loads nothing from the network. It holds names, paths, offsets and sizes, but no
    record's key, value or headers.

    \b
      segments report /var/lib/kafka -o report.html
      segments report broker-1.tar.gz --disk-size 2TiB --offsets groups.txt -o report.html
    """
    # Imported here, because `segments --help` loads every command.
    from logparse.features.report.contents import Contents
    from logparse.features.report.page import page

    answers = run.answers_for_file(output, offsets_files, disk_size, purpose_of(run.request))
    contents = Contents(
        inspection=answers.inspection,
        summary=answers.summary(list(iter_inputs(run.request, offsets_files))),
        forecast=answers.forecast,
        estimates=answers.estimates,
        explanation=answers.explanation,
        groups=answers.groups,
        cleanings=answers.cleanings,
        replicas=answers.replicas,
        history=answers.history,
        lanes=answers.lanes,
        disk_advice=answers.disk_advice,
        group_advice=answers.group_advice,
        overrides=run.request.overrides,
        filters=run.request.filters,
        show_all=run.show_all,
    )
    save(output, [page(contents)])
    run.warn(answers.inspection, contents.findings)
