"""The options and the exit status of `segments history`."""

from collections.abc import Sequence

import click

from logparse.answers import Answers, SavedOffsets
from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting, offsets_option
from logparse.errors import PathError
from logparse.features.history import rows, text
from logparse.units import parse_instant


@inspecting("history")
@click.option("--since", metavar="TIME", help="Show only the events at or after this time, such as -6h.")
@click.option("--until", metavar="TIME", help="Show only the events at or before this time.")
@offsets_option
def command(run: Invocation, since: str | None, until: str | None, offsets_files: Sequence[str]) -> None:
    """What happened here, and when?

    One timeline of changed settings, created and deleted topics, elections, restarts, deletions and
    commits that skipped records. A deletion names its cause, and the groups that it hurt.

    \b
      segments history /var/lib/kafka --since -6h
      segments history /mnt/brokers --topic orders --all
    """
    answers = Answers(run.inspect(Purpose.HISTORY), SavedOffsets(offsets_files))
    inspection = answers.inspection
    since_ms, until_ms = (
        None if time is None else parse_instant(time, inspection.now_ms) for time in (since, until)
    )
    if since_ms is not None and until_ms is not None and since_ms > until_ms:
        raise click.UsageError("the range ends before it begins")
    filters = " ".join(run.request.filters)
    if filters and not inspection.partitions and not any(event.topic for event in answers.history.events):
        raise PathError(f"no partition and no event matches {filters}")
    history = answers.history.between(since_ms, until_ms)
    run.answer(
        inspection,
        body=lambda: rows.body(history),
        table_rows=lambda: map(rows.event_row, history.events),
        draw=lambda say: text.draw(say, history),
        findings=history.findings,
    )
