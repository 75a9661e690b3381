"""The options and the exit status of `segments ls`."""

import click

from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting
from logparse.features.ls import rows, text
from logparse.features.ls.topics import ORDERS, Order, in_order


@inspecting("ls")
@click.option(
    "--sort",
    "order",
    type=click.Choice(ORDERS),
    help="Order the rows by name, or put the largest first. Default for a table: name.",
)
def command(run: Invocation, order: Order | None) -> None:
    """What is here, and which settings are in force?

    It prints a line for each topic, and with --all for each partition. If you choose a topic, a
    partition or a file, it lists the segments, and each setting with its source.

    \b
      segments ls /var/lib/kafka --sort size
      segments ls /var/lib/kafka --topic orders --deep
    """
    inspection = run.inspect(Purpose.LISTING)
    is_broad = len(inspection.remote_partitions) > 1 or any(d.is_whole for d in inspection.log_dirs)
    by_segment = bool(run.request.filters) or not is_broad
    partitions = [*inspection.partitions, *inspection.remote_partitions]
    partitions = in_order(partitions, order) if order else partitions
    run.answer(
        inspection,
        body=lambda: {"partitions": rows.partition_rows(partitions, inspection.is_deep)},
        table_rows=lambda: (
            rows.flat_rows(partitions, inspection.is_deep, by_segment)
            if run.format == "csv"
            else rows.partition_rows(partitions, inspection.is_deep)
        ),
        draw=lambda say: text.draw(say, by_segment, order or "name"),
    )
