"""The options and the exit status of `segments dump`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import click

from logparse.broker.model import Inspection
from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import SIZE, inspecting
from logparse.cli.record_filters import query_of, record_filters, schemas_option
from logparse.errors import InputError
from logparse.extras import require
from logparse.features.dump.formats import Dump
from logparse.features.dump.kafka_format import Detail
from logparse.features.dump.omissions import find_left_out, find_unsearched
from logparse.features.dump.query import Query, find_files
from logparse.features.dump.reader import Reader
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.names import (
    METADATA_TOPIC,
    OFFSETS_TOPIC,
    REMOTE_LOG_TOPIC,
    SCHEMAS_TOPIC,
    SHARE_STATE_TOPIC,
    TRANSACTIONS_TOPIC,
)
from logparse.output import rows as data
from logparse.output.blocks import Paragraph
from logparse.output.streams import write, write_bytes

_DECODER_FLAGS = {
    "--offsets-decoder": OFFSETS_TOPIC,
    "--transaction-log-decoder": TRANSACTIONS_TOPIC,
    "--cluster-metadata-decoder": METADATA_TOPIC,
    "--remote-log-metadata-decoder": REMOTE_LOG_TOPIC,
    "--share-group-state-decoder": SHARE_STATE_TOPIC,
}


def _use_verify(ctx: click.Context, param: click.Parameter, is_given: bool) -> None:
    if is_given:
        raise click.UsageError(f"instead of {param.opts[0]}, run `segments verify` on the file")


def _is_string_decoder(ctx: click.Context, param: click.Parameter, name: str | None) -> bool:
    if name and not name.endswith("StringDecoder"):
        raise click.UsageError(
            f"{param.opts[0]} cannot load Java classes. Use --format jsonl to get the exact bytes"
        )
    return name is not None


def _kafka_options(function: Callable[..., None]) -> Callable[..., None]:
    hidden: dict[str, Any] = {"hidden": True, "expose_value": False}
    options = [
        click.option("--files", metavar="A,B", help="Read these PATHs too, as kafka-dump-log does."),
        click.option("--deep-iteration", is_flag=True, help="With --format kafka, print each record."),
        click.option("--print-data-log", is_flag=True, help="With --format kafka, print keys and values."),
        click.option("--skip-record-metadata", is_flag=True, help="Print only keys and values."),
        click.option("--max-bytes", type=SIZE, help="Read no more than this of each file."),
        *(
            click.option(flag, "decode_as", flag_value=topic, help=f"Decode records as those of {topic}.")
            for flag, topic in _DECODER_FLAGS.items()
        ),
        *(
            click.option(f"--{part}-decoder-class", hidden=True, callback=_is_string_decoder)
            for part in ("key", "value")
        ),
        *(
            click.option(flag, is_flag=True, callback=_use_verify, **hidden)
            for flag in ("--verify-index-only", "--index-sanity-check")
        ),
        click.option("--max-message-size", **hidden),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@inspecting("dump", formats=("table", "jsonl", "csv", "json", "kafka"))
@click.option("--batches", is_flag=True, help="Print batch headers instead of records.")
@record_filters
@click.option(
    "--decode",
    is_flag=True,
    help="Decode Avro, Protobuf and JSON Schema in Confluent's framing. --grep then searches decoded keys and"
    " values too.",
)
@schemas_option
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Stop after N records, batches or entries."
)
@click.option("--committed", is_flag=True, help="Read as a read_committed consumer does.")
@click.option(
    "--include-deleted",
    is_flag=True,
    help="Also read .deleted files, -delete and -stray folders, and records below the log start offset"
    " or above the high watermark.",
)
@click.option("--to-log-end", is_flag=True, help="Also read the records above the high watermark.")
@click.option(
    "--include-control", is_flag=True, help="Also print control records. The table always has them."
)
@click.option("--include-damaged", is_flag=True, help="Also print batches whose CRC or offset is wrong.")
@click.option("--show-secrets", is_flag=True, help="Do not redact passwords and keys.")
@_kafka_options
def command(run: Invocation, batches: bool, limit: int | None, files: str | None, **options: Any) -> None:
    """What exactly is in these files?

    Prints the records of live segments, from the log start offset to the high watermark. If PATH
    is a file, it prints the whole file. It continues after damage, lists the damaged ranges on
    stderr, and then exits with status 1.

    \b
      segments dump /var/lib/kafka --topic orders --offset 4711
      segments dump /var/lib/kafka --key user-7 --include-deleted --format jsonl
    """
    options["decode"] |= options["schemas"] is not None
    if options["decode"]:
        if run.format == "kafka":
            raise click.UsageError("--format kafka cannot show decoded records. Use --format jsonl")
        require("export", "decoding")
    paths = [*run.request.paths, *filter(None, (files or "").split(","))]
    run.request = run.request._replace(paths=paths)
    inspection = run.inspect(Purpose.DUMPING)
    query = _query(run, inspection, batches, options)
    dumped = find_files(inspection, paths, query, whole_files=run.format == "kafka")
    if run.format == "csv" and len({"log" if file.holds_records else file.kind for file in dumped}) > 1:
        raise InputError("these files have different columns. Dump one kind at a time, or use --format jsonl")
    if query.include_deleted and not all(log_dir.is_kept for log_dir in inspection.log_dirs):
        run.remark("warning: the broker removes .deleted files when it starts, so copy them first")

    omitted = (
        find_unsearched(inspection) if query.include_deleted else find_left_out(inspection, dumped, query)
    )
    reader = Reader(inspection, query, list(omitted), run.request.jobs)
    dump = Dump(reader, dumped, batches=batches, limit=limit)
    if run.format == "json":
        rows = {"batches" if batches else "records": dump.json_rows()}
        write(data.iter_json(data.document(replace(inspection, findings=()), rows, reader.findings)))
    elif run.format == "jsonl":
        write_bytes(dump.jsonl())
    elif run.format == "table":
        write(dump.table(run.screen(), with_metadata=not options["skip_record_metadata"]))
        if not dump.count and all(finding.code == Code.LEFT_OUT for finding in reader.findings):
            are_all_named = bool(dumped) and all(file.is_named for file in dumped)
            has_read_everything = query.include_deleted or are_all_named
            hint = "" if has_read_everything else " Add --include-deleted to search deleted data too."
            if query.records.text is not None and not query.decode and _has_schemas(inspection):
                hint += " Add --decode to search decoded keys and values."
            run.remark(f"Nothing matches.{hint}")
    elif run.format == "csv":
        write_bytes(dump.csv())
    else:
        write_bytes(dump.kafka(_detail(options), is_for_terminal=sys.stdout.isatty()))
    _report(run, inspection, reader.findings)


def _has_schemas(inspection: Inspection) -> bool:
    return any(p.topic == SCHEMAS_TOPIC for broker in inspection.brokers for p in broker.partitions)


def _query(run: Invocation, inspection: Inspection, batches: bool, options: dict[str, Any]) -> Query:
    prints_only_batches = batches or (run.format == "kafka" and not _detail(options).records)
    return query_of(inspection, options)._replace(
        committed=options["committed"],
        include_deleted=options["include_deleted"],
        to_log_end=options["to_log_end"],
        include_control=options["include_control"] or batches or run.format in ("table", "kafka"),
        include_damaged=options["include_damaged"] or prints_only_batches,
        marks_aborted=not batches and run.format != "kafka",
        show_secrets=options["show_secrets"],
        decode_as=options["decode_as"] or None,
        max_bytes=options["max_bytes"],
        decode=options["decode"],
        schemas=options["schemas"],
    )


def _detail(options: dict[str, Any]) -> Detail:
    has_data = any(
        options[name] for name in ("print_data_log", "decode_as", "key_decoder_class", "value_decoder_class")
    )
    return Detail(
        has_data or options["deep_iteration"],
        has_data,
        not options["skip_record_metadata"],
        options["decode_as"],
    )


def _report(run: Invocation, inspection: Inspection, findings: Sequence[Finding]) -> None:
    for note in (finding for finding in findings if finding.code == Code.LEFT_OUT):
        paragraph = Paragraph(f"note: {note.message}", "note", hangs=True)
        run.remark(run.screen(sys.stderr).render([paragraph]).rstrip())
    run.warn(inspection, findings, most_lines=200)
    if any(finding.severity == "error" for finding in findings):
        raise click.exceptions.Exit(1)
