"""The options and the exit status of `segments compaction`."""

import click

from logparse.answers import Answers
from logparse.broker.purposes import Purpose
from logparse.cli.invocation import Invocation
from logparse.cli.options import inspecting
from logparse.cli.record_filters import key_of
from logparse.features.compaction import rows, text
from logparse.findings.model import Finding


@inspecting("compaction")
@click.option("--key", help="List every copy of this key, and when it leaves the disk. This implies --deep.")
@click.option("--key-hex", metavar="HEX", help="Like --key, but give the key in hexadecimal.")
def command(run: Invocation, key: str | None, key_hex: str | None) -> None:
    """When does compaction run, and what blocks it?

    With --deep, it also shows which records the cleaner will remove, and when it can remove each
    tombstone. With --key, it searches every topic, replica and leftover file for that key.

    \b
      segments compaction /var/lib/kafka
      segments compaction /var/lib/kafka --topic users --key user-4711
    """
    if (wanted := key_of(key, key_hex)) is not None:
        _answer_for_key(run, wanted, is_text=key_hex is None)
        return
    is_deep = run.request.deep
    answers = Answers(run.inspect(Purpose.COMPARING if is_deep else Purpose.STATE))
    inspection, cleanings, findings = answers.inspection, answers.cleanings, list[Finding]()
    removals = answers.removals(findings) if is_deep else {}
    run.answer(
        inspection,
        body=lambda: {"partitions": rows.partition_rows(cleanings, removals, has_key=False)},
        table_rows=lambda: rows.partition_rows(cleanings, removals, has_key=False),
        draw=lambda say: text.draw(say, cleanings, removals),
        findings=findings,
    )


def _answer_for_key(run: Invocation, key: bytes, *, is_text: bool) -> None:
    from logparse.features.story import key_text
    from logparse.features.story.rows import iter_leftover_findings, key_fields
    from logparse.segment.record_filter import RecordFilter

    answers = Answers(run.inspect(Purpose.SEARCHING))
    inspection, cleanings, findings = answers.inspection, answers.cleanings, list[Finding]()
    removals = answers.removals(findings, key)
    wanted = RecordFilter(key=key, is_key_text=is_text)
    result = answers.key_copies(wanted, removals, findings, run.request.jobs)
    findings += result.findings
    if run.format != "table":  # the table lists them itself
        findings += iter_leftover_findings(result)
    partitions = rows.partition_rows(cleanings, removals, has_key=True)
    run.answer(
        inspection,
        body=lambda: {"partitions": partitions, **key_fields(result)},
        table_rows=lambda: partitions,
        draw=lambda say: key_text.draw(say, result, cleanings),
        findings=findings,
    )
