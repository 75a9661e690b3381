"""The options and the exit status of `segments predict`."""

from collections.abc import Sequence

import click

from logparse.answers import Answers
from logparse.cli.fail_on import Condition, exit_if, fail_on_option, is_within
from logparse.cli.invocation import Invocation
from logparse.cli.options import disk_size_option, inspecting, offsets_option
from logparse.features.predict import rows, text
from logparse.features.predict.estimates import date_of
from logparse.output.blocks import Blocks
from logparse.output.phrases import Phrases
from logparse.output.rows import Row
from logparse.rules.assumptions import unsettled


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
    is_what_if, now_ms = bool(run.request.overrides), inspection.now_ms

    # The what-if and the timeline are imported only when they are asked for.
    def body() -> Row:
        if not is_what_if:
            return rows.body(forecast, estimates)
        from logparse.features.capacity.rows import capacity_row
        from logparse.features.whatif.rows import difference_row

        return {
            "what_if": difference_row(answers.difference),
            "capacity": capacity_row(answers.capacity),
            **rows.body(forecast, estimates),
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
        yield from text.draw(say, forecast, estimates)

    run.answer(
        inspection,
        body=body,
        table_rows=lambda: rows.deletion_rows(forecast.deletions),
        draw=draw,
        findings=forecast.findings,
        screen=run.screen()._replace(height=23),
    )
    deletion_dates = [date_of(estimates.next), *(d.due_at_ms for d in forecast.remote_deletions[:1])]
    tests = {
        "deletion": lambda duration_ms: is_within(deletion_dates, now_ms, duration_ms),
        "full": lambda duration_ms: is_within((v.full_at_ms for v in estimates.volumes), now_ms, duration_ms),
        "loss": lambda duration_ms: answers.groups.has_loss_by(now_ms + duration_ms),
    }
    exit_if(fail_on, tests, [*inspection.findings, *forecast.findings], lambda name: _unseen(answers, name))


def _unseen(answers: Answers, condition: str) -> list[str]:
    if condition == "loss":
        return answers.groups.unseen
    sentences = answers.inspection.unseen
    measured = {path for volume in answers.estimates.volumes for path in volume.log_dirs}
    if condition == "full" and any(log_dir.path not in measured for log_dir in answers.inspection.log_dirs):
        sentences.append(
            "It is not known when the volume fills."
            " That needs a whole log dir of a running broker, or --disk-size."
        )
    if condition == "deletion" and answers.forecast.remote_gaps:
        sentences.append("The remote segments of some tiered partitions were not seen.")
    if condition == "deletion" and (flags := unsettled(p for p, _ in answers.forecast.schedules)):
        sentences.append(f"Some retention settings are assumed. Give {' and '.join(flags)}.")
    return sentences
