"""The stories of records as JSON and CSV."""

from collections import defaultdict
from collections.abc import Iterator

from logparse.features.history.rows import event_row
from logparse.features.story.model import (
    Account,
    Reading,
    RecordCopy,
    Search,
    Story,
    Successor,
    worst_case_ms,
)
from logparse.features.story.places import Absence, Place
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.output.advice import advice_fields
from logparse.output.rows import Row, about, json_bytes
from logparse.units import listing

_UNKNOWN_WHEN_ABSENT = (
    *(
        "timestamp_ms",
        "base_offset",
        "segment_max_timestamp_ms",
        "expires_at_ms",
        "due_at_ms",
        "latest_at_ms",
    ),
    *("expected_at_ms", "waits_for_base_offset", "rolls_after_ms", "file", "diverged", "cause"),
    *("removed_by_ms", "removable_at_ms", "settled_by", "key", "tombstone", "producer_id"),
    *("transactional_id", "transaction", "replaced_by", "gone_by_ms"),
)


def record_rows(search: Search) -> Iterator[Row]:
    return (_record_row(story, copy) for story in search.stories for copy in story.copies)


def account_fields(account: Account) -> Row:
    coverage = account.coverage
    return {
        "records": record_rows(account),
        "gone_by_ms": account.gone_by_ms,
        "searched": {
            "topics": coverage.topics,
            "partition_folders": coverage.partition_folders,
            "files": coverage.files,
            "size_bytes": coverage.size_bytes,
        },
        "unseen": account.unseen,
        "unseen_groups": account.unseen_groups,
        "deleted": map(event_row, account.deleted),
        "erasures": (
            {**about(each.partition), "goal": each.goal, **advice_fields(each.advice)}
            for each in account.erasures
        ),
    }


def place_row(place: Place) -> Row:
    found, logged = place.found, place.logged
    row = _absence_row(found) if isinstance(found, Absence) else _record_row(*found)
    return row | {
        "missing_because": found.missing.cause if isinstance(found, Absence) and found.missing else None,
        "earlier_are_gone": place.earlier_are_gone,
        "deleted_at_ms": logged.at_ms if logged else None,
        "deleted_by": logged.reason if logged else None,
    }


def _absence_row(absence: Absence) -> Row:
    return {
        **about(absence.partition),
        "state": absence.state,
        "offset": absence.offset,
        **dict.fromkeys(_UNKNOWN_WHEN_ABSENT),
        "worst_case_ms": worst_case_ms(absence.partition, absence.plan),
        "groups": list(map(_reading_row, absence.groups)),
    }


def _record_row(story: Story, copy: RecordCopy) -> Row:
    deletion, waits_for, roll = copy.outlook
    later = story.replaced_by
    return {
        **about(copy.partition),
        "state": copy.state,
        "offset": copy.offset,
        "timestamp_ms": copy.timestamp_ms,
        "base_offset": copy.segment.base_offset,
        "segment_max_timestamp_ms": copy.segment.max_timestamp_ms,
        "expires_at_ms": copy.expires_at_ms,
        "due_at_ms": deletion.due_at_ms if deletion else None,
        "latest_at_ms": deletion.latest_at_ms if deletion else None,
        "expected_at_ms": deletion.expected_at_ms if deletion else None,
        "waits_for_base_offset": waits_for.base_offset if waits_for else None,
        "rolls_after_ms": roll.after_ms if roll else None,
        "file": copy.path,
        "diverged": copy.is_diverged,
        **copy.fate._asdict(),
        "key": json_bytes(story.key),
        "tombstone": story.is_tombstone,
        "producer_id": story.producer_id,
        "transactional_id": story.transactional_id,
        "transaction": story.transaction,
        "replaced_by": _successor_row(later) if later else None,
        "gone_by_ms": story.gone_by_ms,
        "worst_case_ms": worst_case_ms(copy.partition, copy.plan),
        "groups": list(map(_reading_row, story.groups)),
        "earlier_are_gone": False,
        "deleted_at_ms": None,
        "deleted_by": None,
    }


def _successor_row(later: Successor) -> Row:
    return {"offset": later.offset, "timestamp_ms": later.timestamp_ms, "tombstone": later.is_tombstone}


def _reading_row(each: Reading) -> Row:
    return {"group": each.group, "status": each.status, "at_ms": each.at_ms, "certain": each.is_certain}


def key_fields(search: Search) -> Row:
    """What --key adds to `segments compaction`."""
    copies = (_copy_row(story, copy) for story in search.stories for copy in story.copies)
    return {"copies": copies, "gone_by_ms": search.gone_by_ms, "unseen": search.unseen}


def _copy_row(story: Story, copy: RecordCopy) -> Row:
    return about(copy.partition) | {
        "file": copy.path,
        "folder_state": copy.partition.state,
        "segment_state": copy.segment.state,
        "offset": copy.offset,
        "timestamp_ms": copy.timestamp_ms,
        "kind": story.kind,
        **copy.fate._asdict(),
    }


def iter_leftover_findings(search: Search) -> Iterator[Finding]:
    by_file: defaultdict[str, list[RecordCopy]] = defaultdict(list)
    for copy in search.copies:
        if copy.is_leftover:
            by_file[copy.path].append(copy)
    for path, copies in by_file.items():
        partition, segment = copies[0].partition, copies[0].segment
        place = f"-{partition.state} folder" if segment.is_live else f".{segment.state} file"
        offsets = listing([str(copy.offset) for copy in copies], 3)
        message = f"The key is still on disk in this {place}, at offset {offsets}."
        yield Finding(Code.KEY_IN_LEFTOVERS, "warning", message, path)
