"""Turns the types of the format into JSON values, and back. A value that is read gets its declared type."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, get_args, get_origin

from cattrs import Converter
from cattrs.cols import is_namedtuple, namedtuple_dict_structure_factory, namedtuple_dict_unstructure_factory

from logparse.capture.format import SavedFile, SavedSegment
from logparse.findings.codes import Code
from logparse.findings.model import BLOCKS_START, Finding, Parts, Severity
from logparse.logdir.epochs import EpochEntry
from logparse.logdir.evidence import BatchMark, RecordMark

_ROWS = (SavedSegment, SavedFile, BatchMark, RecordMark, EpochEntry)
"""There are many of these, so each is a list of values, without the names of its fields."""
_MOST_PARTS = 1000
_QUOTES_ITS_FILE = Code.BAD_CHECKPOINT


@dataclass(frozen=True)
class SavedFinding:
    """A finding without its remedy, because that command was right only there and then."""

    code: Code
    severity: Severity
    message: str
    file: str | None
    position: int | None
    broker_id: int | None
    count: int
    parts: "list[SavedFinding]"
    """The first of those that it sums up."""


def _without_quotes(message: str) -> str:
    """A file that is not what it should be may hold anything."""
    return f"it cannot be parsed. {BLOCKS_START}" if message.endswith(BLOCKS_START) else "it cannot be parsed"


def _saved(finding: Finding) -> SavedFinding:
    return SavedFinding(
        code=finding.code,
        severity=finding.severity,
        message=_without_quotes(finding.message) if finding.code == _QUOTES_ITS_FILE else finding.message,
        file=finding.file,
        position=finding.position,
        broker_id=finding.broker_id,
        count=finding.count,
        parts=list(map(_saved, islice(finding.each(), _MOST_PARTS))) if finding.parts else [],
    )


def _restored(saved: SavedFinding, root: str) -> Finding:
    parts = [_restored(part, root) for part in saved.parts]
    return Finding(
        code=saved.code,
        severity=saved.severity,
        message=saved.message,
        file=saved.file and f"{root}/{saved.file.removeprefix('/')}",
        position=saved.position,
        broker_id=saved.broker_id,
        parts=Parts(saved.count, lambda: iter(parts)) if parts else None,
    )


def _has_named_fields(kind: Any) -> bool:
    return is_namedtuple(kind) and kind not in _ROWS


def _has_pairs_as_keys(kind: Any) -> bool:
    """JSON has no such keys, so the mapping becomes a list of keys with their values."""
    return get_origin(kind) is dict and get_origin(get_args(kind)[0]) is tuple


def _as_items(kind: Any) -> Any:
    key, value = get_args(kind)
    return list[tuple[key, value]]  # type: ignore[valid-type]


def make_converter(root: str = "") -> Converter:
    """`root` is put before the path of each finding that is read."""
    converter = Converter(
        detailed_validation=False, unstruct_collection_overrides={set: sorted, frozenset: sorted}
    )

    def write_items(kind: Any) -> Callable[[Any], Any]:
        return lambda mapping: converter.unstructure(list(mapping.items()), _as_items(kind))

    def read_items(kind: Any) -> Callable[[Any, Any], Any]:
        return lambda items, _: dict(converter.structure(items, _as_items(kind)))

    converter.register_unstructure_hook_factory(_has_named_fields, namedtuple_dict_unstructure_factory)
    converter.register_structure_hook_factory(_has_named_fields, namedtuple_dict_structure_factory)
    converter.register_unstructure_hook_factory(_has_pairs_as_keys, write_items)
    converter.register_structure_hook_factory(_has_pairs_as_keys, read_items)
    converter.register_unstructure_hook_func(lambda kind: kind in _ROWS, lambda row: row)
    converter.register_unstructure_hook(Finding, lambda finding: converter.unstructure(_saved(finding)))
    converter.register_structure_hook(
        Finding, lambda value, _: _restored(converter.structure(value, SavedFinding), root)
    )
    return converter
