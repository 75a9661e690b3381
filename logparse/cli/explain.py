"""The options and the exit status of `segments explain`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from logparse.broker.purposes import Purpose
from logparse.cli import conditions
from logparse.cli.fail_on import Condition, exit_if, fail_on_option
from logparse.cli.invocation import Invocation
from logparse.cli.options import OFFSET, disk_size_option, inspecting, offsets_option
from logparse.features.capacity.rows import capacity_row
from logparse.features.explain import rows, text
from logparse.features.explain.listings import ORDERS, Order, in_order
from logparse.output.screen import escape
from logparse.units import parse_instant

_JUDGES = {"held": conditions.held, "leftovers": conditions.leftovers, "overdue": conditions.overdue}


@inspecting("explain")
@click.option("--offset", type=OFFSET, metavar="N", help="Tell the story of this record.")
@click.option("--time", metavar="TIME", help="Like --offset, for the first record at or after this time.")
@click.option("--key", help="Find every copy of the records with this key, as it is stored or as it decodes.")
@click.option("--key-hex", metavar="HEX", help="Like --key, but give the key in hexadecimal.")
@click.option("--grep", metavar="TEXT", help="Find the records with this text in a value, a key or a header.")
@click.option(
    "--header",
    "headers",
    metavar="NAME[=VALUE]",
    multiple=True,
    help="Find the records with this header. If you repeat this option, they must have each.",
)
@click.option("--since", metavar="TIME", help="Find only records with this timestamp or a later one.")
@click.option("--until", metavar="TIME", help="Find only records with this timestamp or an earlier one.")
@click.option("--schemas", metavar="DIR|URL", help="Decode with these schemas. Default: the topic _schemas.")
@click.option(
    "--sort",
    "order",
    type=click.Choice(ORDERS),
    help="Order the partitions by name, or put the largest or the soonest first. Default: the worst first.",
)
@disk_size_option
@offsets_option
@fail_on_option("held:SIZE", "leftovers:SIZE", "overdue", "found", "partial")
def command(
    run: Invocation,
    offset: int | None,
    time: str | None,
    order: Order | None,
    disk_size: int | None,
    offsets_files: Sequence[str],
    fail_on: list[Condition],
    **search: Any,
) -> None:
    """What uses the disk, and why is it still here?

    It shows how much space each kind of file uses. For each partition, it shows why retention has
    not deleted the data. For topics that are being written, it estimates the steady size, whether
    that fits the volume, and the longest retention that fits.

    With --offset, --key, --grep or --header, it tells what happened to a record: who wrote it, how its
    transaction ended, which groups have read it, and when its last copy leaves the disk. It shows no value.

    \b
      segments explain /var/lib/kafka
      segments explain /var/lib/kafka --topic orders --partition 0 --offset 4711
      segments explain /var/lib/kafka --key order-4711
      segments explain /var/lib/kafka --grep ada@example.org --fail-on found
    """
    if offset is not None and time is not None:
        raise click.UsageError("give --offset or --time, not both")
    if order and (offset is not None or time is not None):
        raise click.UsageError("--sort cannot be combined with --offset or --time")
    if search["headers"] or any(search[name] is not None for name in ("key", "key_hex", "grep")):
        if order or offset is not None or time is not None:
            raise click.UsageError("--offset, --time and --sort cannot be combined with a search")
        _answer_search(run, search, offsets_files, fail_on)
        return
    if any(search.values()) or any(condition.name in ("found", "partial") for condition in fail_on):
        raise click.UsageError(
            "--since, --until, --schemas and --fail-on found or partial need --key, --grep or --header"
        )
    is_general = offset is None and time is None
    answers = run.answers(offsets_files, disk_size, Purpose.STATE if is_general else Purpose.LOCATING)
    inspection, explanation = answers.inspection, answers.explanation
    if is_general:
        listed = (
            replace(explanation, diagnoses=in_order(explanation.diagnoses, order)) if order else explanation
        )
        run.answer(
            inspection,
            body=lambda: {
                **rows.body(listed, answers.disk_advice),
                "capacity": capacity_row(answers.capacity),
            },
            table_rows=lambda: rows.partition_rows(listed, answers.disk_advice),
            draw=lambda say: text.draw(say, explanation, answers.disk_advice, answers.capacity, order),
            screen=run.screen()._replace(height=text.LINES),
            findings=explanation.findings,
        )
    else:
        from logparse.features.story import place_text
        from logparse.features.story.rows import place_row

        places = answers.places(offset, None if time is None else parse_instant(time, inspection.now_ms))
        run.answer(
            inspection,
            body=lambda: {
                "records": map(place_row, places),
                **rows.body(explanation, answers.disk_advice),
            },
            table_rows=lambda: map(place_row, places),
            draw=lambda say: place_text.draw(say, places),
            findings=explanation.findings,
        )
    findings = [*inspection.findings, *explanation.findings]
    exit_if(fail_on, answers, _JUDGES, findings, lambda _: inspection.unseen)


def _answer_search(
    run: Invocation, options: dict[str, Any], offsets_files: Sequence[str], fail_on: list[Condition]
) -> None:
    from logparse.cli.record_filters import search_of
    from logparse.features.story import rows as story_rows
    from logparse.features.story import text as story_text

    answers = run.answers(offsets_files, purpose=Purpose.SEARCHING)
    inspection = answers.inspection
    account = answers.account(search_of(options, inspection.now_ms), options["schemas"], run.request.jobs)
    is_for_erasure = any(condition.name == "found" for condition in fail_on)
    run.answer(
        inspection,
        body=lambda: story_rows.account_fields(account),
        table_rows=lambda: story_rows.record_rows(account),
        draw=lambda say: story_text.draw(say, account, is_for_erasure=is_for_erasure),
        findings=account.findings,
    )
    if run.format in ("jsonl", "csv"):  # rows alone would pass for the whole truth
        for sentence in account.unseen:
            run.remark(escape(sentence))
    judges = _JUDGES | {
        "found": lambda *_: conditions.found(account),
        "partial": lambda *_: conditions.partly_searched(account),
    }
    exit_if(fail_on, answers, judges, [*inspection.findings, *account.findings], lambda _: account.unseen)
