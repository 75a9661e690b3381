"""The options and the exit status of `segments summary`, which `segments PATH` runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from logparse.broker.purposes import Purpose
from logparse.broker.request import Request
from logparse.cli import conditions
from logparse.cli.fail_on import Condition, exit_if, fail_on_option
from logparse.cli.invocation import Invocation
from logparse.cli.options import disk_size_option, inspecting, offsets_option
from logparse.features.summary import rows, text
from logparse.findings.model import one_by_one
from logparse.output.phrases import Phrases
from logparse.output.rows import finding_row


@inspecting("summary")
@disk_size_option
@offsets_option
@fail_on_option()
def command(
    run: Invocation, disk_size: int | None, offsets_files: Sequence[str], fail_on: list[Condition]
) -> None:
    """What is wrong here, and what do I run next?

    It shows on one screen how full the volumes are, what uses them, the next deletion, and all that
    needs attention: data that was just deleted, what stops a start, groups, replicas and leftovers.
    It reads no records, so it finds damage inside a file only with --deep.

    \b
      segments /var/lib/kafka
      segments summary /mnt/brokers --fail-on error
    """
    answers = run.answers(offsets_files, disk_size, purpose_of(run.request))
    inspection = answers.inspection
    summary = answers.summary(list(iter_inputs(run.request, offsets_files)))

    say = Phrases(inspection, wants_detail=run.show_all, show_all=run.show_all)
    screen = run.screen()._replace(show_all=run.show_all, height=text.LINES, margin=text.COLUMNS)

    # Here the findings are the answer, so they go to stderr in no format.
    run.answer(
        replace(inspection, findings=()),
        body=lambda: rows.body(summary, answers.estimates),
        table_rows=lambda: map(finding_row, one_by_one(summary.findings)),
        draw=lambda _: text.draw(say, summary, answers.forecast, answers.estimates),
        screen=screen._replace(width=min(screen.width, text.COLUMNS)),
        findings=summary.findings if run.format == "json" else (),
    )
    judges = {
        "warning": lambda *_: conditions.warning_in_summary(answers, summary.findings),
        "error": lambda *_: conditions.error_in_summary(answers, summary.findings),
    }
    exit_if(fail_on, answers, judges, summary.findings, lambda _: summary.unseen)


def purpose_of(request: Request) -> Purpose:
    """A deep read is that of `verify`."""
    return Purpose.RECORDING_VERDICT if request.deep else Purpose.RECORDING


def iter_inputs(request: Request, offsets_files: Sequence[str]) -> Iterator[str]:
    """The arguments that make another command read the same files, at the same time."""
    yield from request.paths
    options = {
        "--broker-config": request.broker_configs,
        "--topic-config": request.topic_configs,
        "--broker-log": request.broker_logs,
        "--offsets": offsets_files,
        "--set": request.overrides,
        "--now": [] if request.now is None else [str(request.now)],
        "--kafka-version": [request.kafka_version] if request.kafka_version else [],
    }
    for flag, values in options.items():
        for value in values:
            yield from (flag, value)
