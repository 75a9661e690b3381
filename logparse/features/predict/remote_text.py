"""The remote deletions on the screen of `segments predict`."""

from collections.abc import Sequence
from typing import assert_never

from logparse.features.predict.forecast import Forecast, RemoteDeletion
from logparse.output import phrases
from logparse.output.blocks import GAP, Blocks, Paragraph, Table, figures, names


def remote_rule(deletion: RemoteDeletion) -> str:
    """The subject of "deletes"."""
    match deletion.reason:
        case "retention.ms" | "retention.bytes":
            setting = phrases.setting(deletion.partition.config, deletion.reason)
            return phrases.noting_assumed(setting, deletion.settled_by)
        case "log-start-offset":
            return f"log start {deletion.log_start_offset_after}"
        case "leader-epochs":
            return "a gap in leader-epoch-checkpoint"
        case "remote.storage.enable":
            return "remote.storage.enable=false"
        case _:
            assert_never(deletion.reason)


def remote_headline(say: phrases.Phrases, forecast: Forecast) -> str:
    """For a forecast that has tiered partitions."""
    if not forecast.remote_deletions:
        if forecast.remote_gaps:
            return "Some remote deletions cannot be predicted, so a loss is possible."
        return "No remote deletion is scheduled if nothing more is written."
    first = forecast.remote_deletions[0]
    lead = "Next known remote deletion" if forecast.remote_gaps else "Next remote deletion"
    what = f"segment {first.base_offset} of {first.partition.name} ({phrases.size(first.size_bytes)})"
    when = say.headline_when(first.due_at_ms)
    if not first.is_uploaded:
        when += ", but not before its upload"
    text = f"{lead}: {remote_rule(first)} deletes {what} {when}."
    if first.log_start_offset_after > first.partition.log_start_offset:
        text += f" The log start becomes {first.log_start_offset_after}."
    return text


def draw_remote(say: phrases.Phrases, forecast: Forecast) -> Blocks:
    yield Paragraph(remote_headline(say, forecast), "strong")
    if len(forecast.remote_deletions) > 1 or say.wants_detail:
        yield remote_table(say, forecast.remote_deletions)
    yield GAP


def remote_table(say: phrases.Phrases, deletions: Sequence[RemoteDeletion]) -> Table[RemoteDeletion]:
    def row(deletion: RemoteDeletion) -> list[object]:
        return [
            *say.time_cells(deletion.due_at_ms),
            deletion.partition.name,
            deletion.base_offset,
            phrases.size(deletion.size_bytes),
            phrases.starred(deletion.reason, deletion.settled_by),
            "yes" if deletion.is_uploaded else "not yet",
        ]

    columns = [names("PARTITION"), *figures("SEGMENT", "SIZE"), names("RULE"), names("UPLOADED")]
    return Table(
        [*say.time_columns("REMOTE"), *columns], deletions, row, 3, "remote deletion", remark=remote_rule
    )
