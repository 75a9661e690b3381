"""`segments predict` as JSON and CSV."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from heapq import merge
from operator import itemgetter

from logparse.features.predict.entries import Entry, entries_of
from logparse.features.predict.estimates import Estimates, Growth
from logparse.features.predict.forecast import Deletion, Forecast, Kept, RemoteDeletion
from logparse.output.rows import BLANK, Filled, Form, Row, about


def _form(deletion: Deletion, *, is_timed: bool) -> Row:
    return {
        **about(deletion.partition),
        "reason": deletion.reason,
        "rolls_active": deletion.rolls_active,
        "with_writes": deletion.with_writes,
        "local_only": deletion.is_local_only,
        "role": deletion.partition.role,
        "settled_by": deletion.settled_by,
        "reset_mtime": deletion.rests_on_reset_mtime,
        "base_offset": BLANK,
        "size_bytes": BLANK,
        "due_at_ms": BLANK,
        "latest_at_ms": BLANK,
        "expected_at_ms": BLANK if is_timed else None,
        "removed_by_ms": BLANK,
        "log_start_offset_after": BLANK,
    }


def _iter_rows(entries: Iterable[Entry], **last_fields: str) -> Iterator[Filled]:
    forms: dict[tuple[int, bool], tuple[Form, int, int]] = {}
    for entry in entries:
        like, base_offset, size_bytes, due_ms, log_start = entry
        expected_ms = entry.expected_at_ms
        kind = id(like), expected_ms is None
        if kind not in forms:
            form = Form(_form(like, is_timed=expected_ms is not None) | last_fields)
            forms[kind] = form, like.latest_at_ms - like.due_at_ms, like.removed_by_ms - like.due_at_ms
        form, to_latest_ms, to_removal_ms = forms[kind]
        expected = () if expected_ms is None else (expected_ms,)
        dates_ms = due_ms, due_ms + to_latest_ms, *expected, due_ms + to_removal_ms
        yield Filled(form, (base_offset, size_bytes, *dates_ms, log_start))


def _kept_row(kept: Kept) -> Row:
    fields = {"base_offset": kept.segment.base_offset, "size_bytes": kept.segment.size_bytes}
    return {**about(kept.partition), **fields, "cause": kept.cause, "with_writes": kept.with_writes}


def _remote_row(deletion: RemoteDeletion) -> Row:
    return {
        **about(deletion.partition),
        "base_offset": deletion.base_offset,
        "end_offset": deletion.end_offset,
        "size_bytes": deletion.size_bytes,
        "max_timestamp_ms": deletion.max_timestamp_ms,
        "uploaded": deletion.is_uploaded,
        "reason": deletion.reason,
        "due_at_ms": deletion.due_at_ms,
        "latest_at_ms": deletion.latest_at_ms,
        "log_start_offset_after": deletion.log_start_offset_after,
        "with_writes": deletion.with_writes,
        "settled_by": deletion.settled_by,
    }


def schedule_rows(forecast: Forecast) -> Iterator[Row | Filled]:
    """Local and remote deletions, soonest first. All rows have the same columns."""
    local = _iter_rows(entries_of(forecast.deletions), tier="local")
    if not forecast.remote_deletions:
        return local
    remote = map(_as_schedule_row, forecast.remote_deletions)
    return merge(map(Filled.as_row, local), remote, key=itemgetter("due_at_ms"))


def _as_schedule_row(deletion: RemoteDeletion) -> Row:
    return {
        **about(deletion.partition),
        "reason": deletion.reason,
        "rolls_active": False,
        "with_writes": deletion.with_writes,
        "local_only": False,
        "role": deletion.partition.role,
        "settled_by": deletion.settled_by,
        "reset_mtime": False,
        "base_offset": deletion.base_offset,
        "size_bytes": deletion.size_bytes,
        "due_at_ms": deletion.due_at_ms,
        "latest_at_ms": deletion.latest_at_ms,
        "expected_at_ms": None,
        "removed_by_ms": None,
        "log_start_offset_after": deletion.log_start_offset_after,
        "tier": "remote",
    }


def _remote_coverage(forecast: Forecast) -> Row:
    return {
        "seen": forecast.tiered_partitions - len(forecast.remote_gaps),
        "total": forecast.tiered_partitions,
        "unseen": [{**about(gap.partition), "reason": gap.reason} for gap in forecast.remote_gaps],
    }


def _growth_row(growth: Growth, next_roll_at_ms: int) -> Row:
    first = growth.size_deletions[0] if growth.size_deletions else None
    return {
        **about(growth.partition),
        "bytes_per_second": round(growth.bytes_per_second, 3),
        "next_roll_at_ms": next_roll_at_ms,
        "size_deletion_at_ms": first.at_ms if first else None,
        "size_deletion_base_offset": first.segment.base_offset if first else None,
        "steady_bytes": growth.steady_bytes,
    }


def _check_rows(forecast: Forecast) -> Iterator[Row]:
    for timetable in dict.fromkeys(forecast.timetables.values()):
        clock = timetable.clock
        yield {
            "broker_id": timetable.broker.id,
            "next_at_ms": timetable.next_check_ms,
            "period_ms": timetable.broker.config.number("log.retention.check.interval.ms"),
            "evidence": list(clock.evidence) if clock else [],
        }


def body(forecast: Forecast, estimates: Estimates, next_rolls: Mapping[str, int]) -> Row:
    return {
        "next": next(map(Filled.as_row, _iter_rows(entries_of(forecast.deletions[:1]))), None),
        "deletions": _iter_rows(entries_of(forecast.deletions)),
        "kept": map(_kept_row, forecast.kept),
        "checks": _check_rows(forecast),
        "remote_deletions": map(_remote_row, forecast.remote_deletions),
        "remote_coverage": _remote_coverage(forecast),
        "estimates": (
            _growth_row(growth, next_rolls[growth.partition.path]) for growth in estimates.partitions
        ),
        "volumes": [asdict(volume) for volume in estimates.volumes],
    }
