"""The options and the exit status of `segments predict`."""

from collections.abc import Sequence

import click

from logparse.answers import Answers
from logparse.cli import conditions
from logparse.cli.fail_on import Condition, exit_if, fail_on_option
from logparse.cli.invocation import Invocation
from logparse.cli.options import disk_size_option, inspecting, offsets_option
from logparse.features.predict import rows, text
from logparse.output.blocks import Blocks
from logparse.output.phrases import Phrases
from logparse.output.rows import Row


@inspecting("predict")
@click.option("--timeline", is_flag=True, help="Draw each partition's segments on a timeline.")
@disk_size_option
@offsets_option
@fail_on_option("deletion:DURATION", "loss:DURATION", "full:DURATION")
def command(
    run: Invocation,
    timeline: bool,
    disk_size: int | None,
    offsets_files: Sequence[str],
    fail_on: list[Condition],
) -> None:
    """Which segment is deleted next, when and why?

    The schedule is exact if nothing more is written. The effect of more writes is an estimate,
    and is shown separately. With --set, the answer begins with what the new settings would change,
    and with an estimate of the steady size under them.

    \b
      segments predict /var/lib/kafka
      segments predict /var/lib/kafka --set orders:retention.ms=6h
    """
    answers = run.answers(offsets_files, disk_size)
    inspection, forecast, estimates = answers.inspection, answers.forecast, answers.estimates
    is_what_if = bool(run.request.overrides)

    # The what-if and the timeline are imported only when they are asked for.
    def body() -> Row:
        if not is_what_if:
            return rows.body(forecast, estimates, answers.next_rolls)
        from logparse.features.capacity.rows import capacity_row
        from logparse.features.whatif.rows import difference_row

        return {
            "what_if": difference_row(answers.difference),
            "capacity": capacity_row(answers.capacity),
            **rows.body(forecast, estimates, answers.next_rolls),
        }

    def draw(say: Phrases) -> Blocks:
        if timeline:
            from logparse.features.timeline.text import draw_timeline

            yield from draw_timeline(say, forecast, estimates, answers.lanes, answers.groups)
            return
        if is_what_if:
            from logparse.features.capacity.text import draw_changed_capacity
            from logparse.features.whatif.text import draw_difference

            yield from draw_difference(say, answers.difference)
            yield from draw_changed_capacity(say, answers.capacity)
        yield from text.draw(say, forecast, estimates, answers.next_rolls if run.show_all else {})

    run.answer(
        inspection,
        body=body,
        table_rows=lambda: rows.schedule_rows(forecast),
        draw=draw,
        findings=forecast.findings,
        screen=run.screen()._replace(height=23),
    )
    judges = {"deletion": conditions.deletion, "full": conditions.full, "loss": conditions.loss}
    findings = [*inspection.findings, *forecast.findings]
    exit_if(fail_on, answers, judges, findings, lambda name: _unseen(answers, name))


def _unseen(answers: Answers, condition: str) -> list[str]:
    if condition == "loss":
        return answers.groups.unseen
    sentences = answers.inspection.unseen
    if condition == "deletion" and answers.forecast.remote_gaps:
        sentences.append("The remote segments of some tiered partitions were not seen.")
    return sentences
