"""The options and the exit status of `segments export`."""

from typing import Any

import click

from logparse.broker.model import Inspection
from logparse.broker.purposes import Purpose
from logparse.buckets.urls import absolute
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting
from logparse.cli.progress import stages
from logparse.cli.record_filters import query_of, record_filters, schemas_option
from logparse.errors import InputError
from logparse.extras import require
from logparse.findings.codes import Code
from logparse.logdir.names import METADATA_TOPIC
from logparse.output.rows import document, iter_json
from logparse.output.streams import write
from logparse.units import listing


@inspecting("export", formats=("parquet", "jsonl"))
@click.option(
    "--output",
    metavar="DIR",
    required=True,
    help="Write to this folder or bucket URL. It must be new or empty, or hold an export to resume.",
)
@record_filters
@click.option(
    "--include-deleted",
    is_flag=True,
    help="Also export deleted topics, .deleted files, -stray folders, and records below the log start.",
)
@click.option(
    "--include-uncommitted",
    is_flag=True,
    help="Also export open transactions and the records above the high watermark.",
)
@click.option(
    "--include-diverged",
    is_flag=True,
    help="Also export the records that a replica would drop on rejoining. They get a directory of their own.",
)
@click.option(
    "--committed", is_flag=True, hidden=True, expose_value=False
)  # as for `dump`; it is the default
@schemas_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the work on this Dask cluster.")
def command(run: Invocation, output: str, schemas: str | None, scheduler: str | None, **options: Any) -> None:
    """Give me the records, each once, decoded, as Parquet or JSON Lines.

    It exports what a read_committed consumer of the best copy would get, and fills holes from other
    replicas. Each topic gets a directory, and manifest.json accounts for every offset. After a kill
    or a full disk, run the same command again to resume. Kafka's own topics are exported only if
    --topic or PATH names them. The exit status is 1 if a record that should be there is not.

    \b
      segments export broker-1 broker-2 broker-3 --topic orders --output rescued
      segments export /var/lib/kafka --topic dropped --include-deleted --format jsonl -o rescued
    """
    # Imported here, because `segments --help` loads every command.
    from logparse.features.export import rows, text
    from logparse.features.export.exporter import Exporter
    from logparse.features.export.model import Format, Selection
    from logparse.features.export.outputs import choose_logs
    from logparse.features.export.resuming import ExportProgress, first_run_ms
    from logparse.features.export.workers import open_workers
    from logparse.output.destinations import open_destination

    form: Format = "parquet" if run.format == "parquet" else "jsonl"
    if form == "parquet" or schemas:
        require("export", "writing Parquet" if form == "parquet" else "decoding")
    if output == "-":
        raise InputError(
            "an export is several files. To write records to standard output, use `segments dump`"
        )
    request = run.request
    inspection = run.answers_for_file(output, (), None, Purpose.EXPORTING).inspection
    destination, began_ms = open_destination(output), None
    if inspection.clock.source == "clock" and (options["since"] or options["until"]):
        began_ms = first_run_ms(destination) or inspection.now_ms
    query = query_of(inspection, options, began_ms)
    selection = Selection(
        records=query.records,
        broker_id=query.broker_id,
        include_deleted=options["include_deleted"],
        include_uncommitted=options["include_uncommitted"],
        include_diverged=options["include_diverged"],
    )
    named = set(map(absolute, request.paths))
    logs = choose_logs(inspection, selection, named=named, topics=request.topics)
    if not logs:
        raise InputError(f"found no partition to export{_hint(inspection, selection.include_deleted)}")

    chosen = rows.options_row(selection, form, request.topics, request.partitions) | {
        "first_run_ms": began_ms
    }
    earlier = ExportProgress(destination, chosen)
    exporter = Exporter(inspection, selection, form, schemas, destination, earlier)
    with open_workers(scheduler, request.jobs) as workers, stages(is_quiet=run.is_quiet) as stage:
        export = exporter.run(logs, request.topics, workers, request.jobs, stage)
    manifest = document(inspection, rows.body(export, chosen, earlier.directories), export.findings)
    earlier.finish("".join(iter_json(manifest)).encode(errors="backslashreplace"))

    write([run.render(inspection, lambda say: text.draw(say, export))])
    relevant = (f for f in inspection.findings if f.code != Code.OLD_COPY)  # here that is the usual case
    run.warn(inspection, [*export.findings, *relevant], most_lines=8)
    if not export.is_complete:
        raise click.exceptions.Exit(1)


def _hint(inspection: Inspection, include_deleted: bool) -> str:
    """What the PATHs hold that another option or command would give."""
    from logparse.features.export.omissions import deleted_topics
    from logparse.features.export.outputs import KAFKAS_TOPICS

    topics = {partition.topic for partition in inspection.partitions}
    if not include_deleted and (deleted := deleted_topics(inspection, ())):
        return f". For the deleted or stray folders of {listing(deleted)}, add --include-deleted"
    if topics.intersection(KAFKAS_TOPICS):
        return ". For one of Kafka's own topics, name it with --topic"
    return ". For the metadata log, use `segments dump`" if METADATA_TOPIC in topics else ""
