"""The options and the exit status of `segments restore`."""

import re
import time
from typing import TYPE_CHECKING, Any

import click

from logparse.advice.words import TOOLS, Tools
from logparse.answers import SavedOffsets
from logparse.broker.clock import choose_clock
from logparse.broker.model import Inspection, Origin
from logparse.broker.purposes import Purpose
from logparse.buckets.urls import absolute
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting, offsets_option
from logparse.cli.progress import Stage, stages
from logparse.cli.record_filters import query_of, record_filters
from logparse.errors import InputError
from logparse.extras import require
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.output.rows import document, iter_json
from logparse.output.streams import write
from logparse.units import listing

if TYPE_CHECKING:
    from logparse.features.export.saved import SavedExport
    from logparse.features.restore.inputs import Inputs
    from logparse.features.restore.kafka.cluster import RunningCluster

_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


@inspecting("restore", formats=("table", "json"))
@click.option(
    "--bootstrap-server", "address", metavar="HOST:PORT", required=True, help="Write to this cluster."
)
@click.option(
    "--command-config", metavar="FILE", help="Take TLS and SASL from this file, as Kafka's tools do."
)
@click.option("--into", metavar="NAME", help="Write to a topic of this name. Default: the name that it had.")
@click.option("--execute", is_flag=True, help="Do it. Without this option, nothing is changed.")
@click.option("--topic-id", metavar="ID", help="Of several topics that had the name, restore this one.")
@record_filters
@click.option(
    "--include-deleted",
    is_flag=True,
    help="Also restore .deleted files and records below the log start. Prefer a deleted topic to a live one.",
)
@click.option(
    "--include-uncommitted",
    is_flag=True,
    help="Also restore open transactions and the records above the high watermark.",
)
@offsets_option
def command(
    run: Invocation, address: str, command_config: str | None, into: str | None, execute: bool, **options: Any
) -> None:
    """Put these records back into a running cluster.

    It is the only command that connects to Kafka. PATH is what `export` takes, or what it wrote. It
    recreates the --topic, writes each record once, reads it back, and moves the groups to where they were.
    After a kill, run the same command again to resume. The exit status is 1 if a record that should be
    there is not, and 2 if the target cannot take the records.

    \b
      segments restore rescued /var/lib/kafka --topic orders --bootstrap-server localhost:9092
      segments restore exported --topic orders --into orders-2 --bootstrap-server localhost:9092 --execute
    """
    topic = _one_topic(run, into)
    if not address.strip():
        raise InputError("--bootstrap-server is empty. Give HOST:PORT")
    require("restore", "restoring")
    # Imported here, because `segments --help` loads every command.
    from logparse.cli.stopping import signals_as_exceptions
    from logparse.features.restore import rows, text
    from logparse.features.restore.restoring import Restorer

    exports, inspection = _read_paths(run)
    TOOLS.set(Tools(TOOLS.get().suffix, needs_login=bool(command_config)))  # for the target, not the source
    cluster = _connect(run, address, command_config, into or topic)
    with signals_as_exceptions(), stages(is_quiet=run.is_quiet) as stage:
        target = cluster.look()
        began_ms = target.notes.began_ms if target.notes and inspection.clock.source == "clock" else None
        inputs = _inputs(run, exports, inspection, options, began_ms, stage)
        restorer = Restorer(cluster, target, inputs, stage)
        result = restorer.execute() if execute else restorer.show()

    if run.format == "json":
        write(iter_json(document(inspection, rows.body(result), result.findings)))
    else:
        write([run.render(inspection, lambda say: text.draw(say, result))])
        relevant = (f for f in inspection.findings if f.code != Code.OLD_COPY)  # here that is the usual case
        run.warn(inspection, [*result.findings, *relevant])
    if result.plan.obstacles or not result.is_complete:
        raise click.exceptions.Exit(2 if result.plan.obstacles else 1)


def _one_topic(run: Invocation, into: str | None) -> str:
    from logparse.features.export.outputs import KAFKAS_TOPICS

    topics = run.request.topics
    if len(topics) != 1 or not _TOPIC_NAME.fullmatch(topics[0]):
        raise click.UsageError("name exactly one topic with --topic, without a glob")
    if into is not None and not _TOPIC_NAME.fullmatch(into):
        raise click.UsageError("--into takes a topic's name: letters, digits, '.', '_' and '-'")
    if (into or topics[0]) in KAFKAS_TOPICS:
        raise InputError(
            f"only Kafka itself may write to {into or topics[0]}. Choose another name with --into"
        )
    return topics[0]


def _read_paths(run: Invocation) -> "tuple[list[SavedExport], Inspection]":
    """Beside an export, log dirs give only the topic's settings and commits."""
    from logparse.config.topic_file import read_topic_files
    from logparse.features.export.saved import find_export
    from logparse.sources.base import STDIN

    request = run.request
    found = {path: None if path == STDIN else find_export(path) for path in request.paths}
    exports, others = list(filter(None, found.values())), [path for path in found if not found[path]]
    if others or not exports:
        rest = Invocation(request._replace(paths=others), run.format, run.show_all, is_quiet=run.is_quiet)
        return exports, rest.inspect(Purpose.RESTORING)
    clock = choose_clock(request.now, [], time.time_ns() // 1_000_000)
    origin = Origin(topic_file=read_topic_files(list(request.topic_configs)))
    return exports, Inspection(
        clock, (), (), False, request.limits, request.selects, request.selects_topic, origin=origin
    )


def _connect(run: Invocation, address: str, command_config: str | None, topic: str) -> "RunningCluster":
    from logparse.features.restore.client_config import read_client_config
    from logparse.features.restore.kafka.client import Connection
    from logparse.features.restore.kafka.cluster import RunningCluster
    from logparse.output.screen import escape

    settings, left_out = read_client_config(command_config) if command_config else ({}, [])
    if left_out:
        run.remark(escape(f"warning: {command_config}: not carried over: {listing(left_out)}"))
    return RunningCluster(Connection(address, settings), topic)


def _inputs(
    run: Invocation,
    exports: "list[SavedExport]",
    inspection: Inspection,
    options: dict[str, Any],
    began_ms: int | None,
    stage: Stage,
) -> "Inputs":
    """`--since -1h` counts from `began_ms`, so that the same command resumes."""
    from logparse.features.export.model import Selection
    from logparse.features.restore.inputs import Inputs
    from logparse.features.restore.sources import sources_in_export, sources_in_log_dirs

    request, findings = run.request, list[Finding]()
    (topic,), query = request.topics, query_of(inspection, options, began_ms)
    selection = Selection(
        records=query.records,
        broker_id=query.broker_id,
        include_deleted=options["include_deleted"],
        include_uncommitted=options["include_uncommitted"],
    )
    if exports:
        sources = [
            s for each in exports for s in sources_in_export(each, selection, topic, request.partitions)
        ]
    else:
        named = set(map(absolute, request.paths))
        sources = sources_in_log_dirs(inspection, selection, topic, named, request.jobs, stage, findings)
    if not sources:
        raise InputError(f"the {'export holds' if exports else 'PATHs hold'} no partition of {topic}")
    return Inputs(
        inspection,
        selection,
        sources,
        findings,
        topic_id=options["topic_id"],
        partitions=request.partitions,
        overrides=request.overrides,
        listed=SavedOffsets(options["offsets_files"]).commits,
    )
