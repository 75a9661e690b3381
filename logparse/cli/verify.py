"""The options and the exit status of `segments verify`."""

from dataclasses import replace

import click

from logparse.answers import Answers
from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting
from logparse.features.verify import rows, text
from logparse.findings.model import one_by_one
from logparse.output.rows import finding_row


@inspecting("verify")
@click.option("--records", is_flag=True, help="Also decompress every batch, and check each record in it.")
def command(run: Invocation, records: bool) -> None:
    """Is anything damaged? Will the broker start?

    This command checks every CRC, the indexes, the snapshots, the checkpoint files and the ids. It
    says what a start would destroy, and it repairs nothing. The exit status is 1 if it finds an error.

    Give it all of the broker's log dirs. With --broker-config, it also compares them with log.dirs
    and the configured ids. With --kafka-version, it checks that this release can read the metadata.

    \b
      segments verify /var/lib/kafka
      segments verify /var/lib/kafka --topic orders --records
      segments verify --broker-config /etc/kafka/server.properties
    """
    inspection = run.inspect(Purpose.VERIFYING)
    if records:
        from logparse.features.verify.payloads import check_records

        with run.progress() as on_progress:
            found = tuple(check_records(inspection, run.request.jobs, on_progress))
        inspection = replace(inspection, findings=(*inspection.findings, *found))
    result = Answers(inspection, needs_broker=False).verification
    # Here the findings are the answer, so they go to stderr in no format. JSON has one list for them.
    run.answer(
        replace(inspection, findings=()),
        body=lambda: rows.body(inspection, result),
        table_rows=lambda: map(finding_row, one_by_one(result.findings)),
        draw=lambda say: text.draw(say, result, has_read_records=records),
        findings=result.findings if run.format == "json" else (),
    )
    if any(finding.severity == "error" for finding in result.findings):
        raise click.exceptions.Exit(1)
