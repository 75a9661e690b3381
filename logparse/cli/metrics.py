"""The options and the exit status of `segments metrics`."""

import time
from collections.abc import Sequence

import click

from logparse.cli.invocation import Invocation
from logparse.cli.options import disk_size_option, inspecting, offsets_option
from logparse.findings.model import worst_first
from logparse.output.files import save


@inspecting("metrics", formats=())
@click.option(
    "-o", "--output", metavar="FILE", default="-", help="Replace this file atomically. The default is stdout."
)
@click.option("--by-partition", is_flag=True, help="Write a series for each partition, and add its offsets.")
@disk_size_option
@offsets_option
def command(
    run: Invocation, output: str, by_partition: bool, disk_size: int | None, offsets_files: Sequence[str]
) -> None:
    """Write the answers as Prometheus metrics.

    Run it from cron on each broker, for node_exporter's textfile collector. A run that fails
    leaves the file as it was.

    \b
      segments metrics /var/lib/kafka -o /var/lib/node_exporter/kafka_segments.prom
    """
    from logparse.features.metrics.prometheus import Metrics  # `segments --help` loads every command

    started = time.monotonic()
    everything = run.answers_for_file(output, offsets_files, disk_size)
    metrics, findings = Metrics(by_partition=by_partition), list(everything.inspection.findings)
    for cluster, answers in everything.by_cluster():
        metrics.add_storage(cluster, answers.forecast, answers.estimates, answers.explanation)
        metrics.add_remote(cluster, answers.forecast, answers.inspection.now_ms)
        metrics.add_groups(cluster, answers.groups)
        metrics.add_replicas(cluster, answers.replicas)
        metrics.add_events(cluster, answers.metadata_events)
        findings += (
            *answers.replicas.findings,
            *answers.forecast.findings,
            *answers.explanation.findings,
            *answers.groups.findings,
        )
    # Findings are counted and not printed, because cron would mail them every few minutes.
    metrics.add_scan(worst_first(findings), time.monotonic() - started, run.request.host.now_ms())
    save(output, metrics, "everyone")  # node_exporter runs as another user
