"""The options and the exit status of `segments top`."""

from collections.abc import Sequence

import click

from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import SIZE, disk_size_option, inspecting, offsets_option
from logparse.units import parse_instant


@inspecting("top")
@click.option(
    "--sample", type=SIZE, help="Read at most about this much. Default: 1GiB. --deep reads everything."
)
@click.option("--since", metavar="TIME", help="Count only the batches from this time on, such as -6h.")
@click.option("--until", metavar="TIME", help="Count only the batches up to this time.")
@disk_size_option
@offsets_option
def command(
    run: Invocation,
    *,
    sample: int | None,
    since: str | None,
    until: str | None,
    disk_size: int | None,
    offsets_files: Sequence[str],
) -> None:
    """What are the bytes made of, and who is writing them?

    It ranks the topics by size and write rate. For the worst, it shows when the rate changed, the
    producer, the hot key, and what batching and compression would save. --topic tells more.

    \b
      segments top /var/lib/kafka
      segments top /mnt/brokers --topic clicks --since -6h --deep
    """
    # Imported here, because `segments --help` loads every command.
    from logparse.features.top import rows, text
    from logparse.features.top.model import DEFAULT_SAMPLE_BYTES, TopOptions

    request = run.request
    if sample and request.deep:
        raise click.UsageError("give --sample or --deep, not both")
    answers = run.answers(offsets_files, disk_size, Purpose.SAMPLING)
    inspection = answers.inspection
    since_ms, until_ms = (
        None if time is None else parse_instant(time, inspection.now_ms) for time in (since, until)
    )
    sample_bytes = None if request.deep else sample or DEFAULT_SAMPLE_BYTES
    with run.progress(is_slow=request.deep) as on_progress:
        top = answers.top(TopOptions(sample_bytes, since_ms, until_ms, request.jobs), on_progress)
    run.answer(
        inspection,
        body=lambda: rows.body(top),
        table_rows=lambda: map(rows.topic_row if run.format == "csv" else rows.whole_row, top.topics),
        draw=lambda say: text.draw(say, top, is_detailed=bool(request.topics) or run.show_all),
        findings=top.findings,
    )
