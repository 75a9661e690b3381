"""The public library: what the commands give, as typed values."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from logparse.answers import Answers, SavedOffsets
from logparse.broker.kept import sort_out_kept
from logparse.broker.load import Loader
from logparse.broker.model import Inspection, Partition
from logparse.broker.purposes import Purpose
from logparse.broker.request import Request
from logparse.errors import InputError, PathError, SegmentsError
from logparse.extras import require
from logparse.features.capacity.model import Capacity
from logparse.features.dump.messages import BatchHeader, Message, read_batch_headers, read_messages
from logparse.features.dump.query import Query
from logparse.features.explain.explanation import Explanation
from logparse.features.groups.consumers import Groups
from logparse.features.history.model import History
from logparse.features.plan.goals import PlanOptions
from logparse.features.plan.planner import Plans
from logparse.features.predict.forecast import Deletion, Forecast, RemoteDeletion
from logparse.features.repair import model as repair_model
from logparse.features.replicas.model import Replicas
from logparse.features.story.model import Account
from logparse.features.summary.concerns import Summary
from logparse.features.top.model import DEFAULT_SAMPLE_BYTES, Top, TopOptions
from logparse.features.verify.verification import Verification
from logparse.findings.model import Finding
from logparse.limits import DEFAULT_LIMITS, Limits
from logparse.logdir.model import Segment
from logparse.reprs import shorten_reprs
from logparse.rules.cleaner import Cleaning
from logparse.segment.record_filter import RecordFilter
from logparse.segment.walk import NO_END

if TYPE_CHECKING:
    import pyarrow

__all__ = [
    "BatchHeader",
    "Deletion",
    "Finding",
    "Forecast",
    "InputError",
    "Inspection",
    "Limits",
    "Message",
    "Partition",
    "PathError",
    "RemoteDeletion",
    "Segment",
    "SegmentsError",
    "capacity",
    "compaction",
    "explain",
    "find_records",
    "groups",
    "history",
    "inspect",
    "iter_batches",
    "iter_messages",
    "iter_record_batches",
    "plan",
    "predict",
    "repair",
    "replicas",
    "summary",
    "top",
    "verify",
]

_Path = str | os.PathLike[str]


def _names(*paths: _Path | None) -> list[str]:
    return [os.fspath(path) for path in paths if path is not None]


def _many(values: str | Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def _encoded(text: bytes | str | None) -> bytes | None:
    return text.encode() if isinstance(text, str) else text


def _answers(
    inspection: Inspection,
    offsets: _Path | None = None,
    disk_bytes: int | None = None,
    purpose: Purpose = Purpose.STATE,
    group_names: Sequence[str] = (),
) -> Answers:
    if disk_bytes is not None and disk_bytes <= 0:
        raise InputError(f"disk_bytes must be more than 0, not {disk_bytes}")
    saved = SavedOffsets(_names(offsets))
    return Answers(sort_out_kept(inspection, purpose), saved, group_names=group_names, disk_bytes=disk_bytes)


def inspect(
    *paths: _Path,
    now: int | str | None = None,
    topics: str | Sequence[str] = (),
    partitions: Sequence[int] = (),
    broker_config: _Path | None = None,
    topic_config: _Path | None = None,
    broker_logs: Sequence[_Path] = (),
    overrides: str | Sequence[str] = (),
    kafka_version: str | None = None,
    private_keys: Sequence[_Path] = (),
    deep: bool = False,
    jobs: int | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Inspection:
    """`segments ls`, and where every other answer starts. The arguments are the commands' options."""
    request = Request(
        paths=_names(*paths),
        topics=_many(topics),
        partitions=partitions,
        now=now,
        broker_configs=_names(broker_config),
        topic_configs=_names(topic_config),
        broker_logs=_names(*broker_logs),
        overrides=_many(overrides),
        kafka_version=kafka_version,
        deep=deep,
        jobs=jobs,
        limits=limits,
        purpose=Purpose.ANY,
        private_keys=_names(*private_keys),
    )
    return Loader(request).load()


def predict(inspection: Inspection) -> Forecast:
    """`segments predict`."""
    return _answers(inspection).forecast


def explain(inspection: Inspection) -> Explanation:
    """`segments explain`."""
    return _answers(inspection).explanation


def find_records(
    inspection: Inspection,
    *,
    key: bytes | str | None = None,
    grep: bytes | str | None = None,
    headers: Mapping[str, bytes | str | None] | None = None,
    since_ms: int | None = None,
    until_ms: int | None = None,
    offsets: _Path | None = None,
    schemas: _Path | None = None,
) -> Account:
    """`segments explain --key`, `--grep` and `--header`. A header whose value is None may have any."""
    wanted = RecordFilter(
        since_ms=since_ms,
        until_ms=until_ms,
        key=_encoded(key),
        is_key_text=isinstance(key, str),
        text=_encoded(grep),
        headers=tuple((name.encode(), _encoded(value)) for name, value in (headers or {}).items()),
    )
    return _answers(inspection, offsets, purpose=Purpose.SEARCHING).account(
        wanted, next(iter(_names(schemas)), None), None
    )


def capacity(inspection: Inspection, *, disk_bytes: int | None = None) -> Capacity:
    """The capacity estimate of `segments explain`. `disk_bytes` is --disk-size."""
    return _answers(inspection, None, disk_bytes).capacity


def groups(
    inspection: Inspection, *, offsets: _Path | None = None, names: str | Sequence[str] = ()
) -> Groups:
    """`segments groups`."""
    return _answers(inspection, offsets, group_names=_many(names)).groups


def plan(
    inspection: Inspection,
    free_bytes: int = 0,
    *,
    offsets: _Path | None = None,
    stopped: bool = False,
    free_share: float | None = None,
    protect: str | Sequence[str] = (),
    keep_ms: int | None = None,
    broker_ids: Sequence[int] = (),
    disk_bytes: int | None = None,
) -> Plans:
    """`segments plan`. A `free_share` of 0.2 is `--free 20%`."""
    options = PlanOptions(free_bytes, free_share, tuple(_many(protect)), keep_ms, tuple(broker_ids), stopped)
    return _answers(inspection, offsets, disk_bytes).plans(options)


def summary(
    inspection: Inspection, *, offsets: _Path | None = None, disk_bytes: int | None = None
) -> Summary:
    """`segments summary`."""
    paths = dict.fromkeys(d.folder.source.input_path(d.path) for d in inspection.log_dirs)
    return _answers(inspection, offsets, disk_bytes, Purpose.RECORDING).summary(list(paths))


def compaction(inspection: Inspection) -> list[Cleaning]:
    """`segments compaction`."""
    return _answers(inspection).cleanings


def replicas(inspection: Inspection) -> Replicas:
    """`segments replicas`."""
    return _answers(inspection).replicas


def history(inspection: Inspection, *, offsets: _Path | None = None) -> History:
    """`segments history`."""
    return _answers(inspection, offsets).history


def top(
    inspection: Inspection,
    *,
    sample_bytes: int | None = DEFAULT_SAMPLE_BYTES,
    since_ms: int | None = None,
    until_ms: int | None = None,
    offsets: _Path | None = None,
    disk_bytes: int | None = None,
) -> Top:
    """`segments top`. It reads everything if `sample_bytes` is None, or the inspection is deep."""
    options = TopOptions(None if inspection.is_deep else sample_bytes, since_ms, until_ms)
    return _answers(inspection, offsets, disk_bytes).top(options)


def verify(inspection: Inspection) -> Verification:
    """`segments verify`."""
    return Answers(sort_out_kept(inspection, Purpose.VERIFYING), needs_broker=False).verification


def repair(
    inspection: Inspection,
    output: _Path,
    *,
    lost_markers: str | Sequence[str] | None = None,
    stopped: bool = False,
    last_copy: bool = False,
    allow_expiry: bool = False,
) -> repair_model.Repair:
    """`segments repair`."""
    from logparse.features.repair import outcomes, repairing, rows
    from logparse.output.files import refuse_among_inputs
    from logparse.output.folders import NewDirectory

    decisions = outcomes.parse_decisions(_many(lost_markers or ()))
    if not inspection.is_deep:
        raise InputError("repair needs every byte: use inspect(..., deep=True)")
    directory = NewDirectory(os.fspath(output))
    refuse_among_inputs(directory.path, (p.path for broker in inspection.brokers for p in broker.partitions))
    options = repair_model.RepairOptions(decisions, stopped, last_copy, allow_expiry)
    result = repairing.repair(inspection, Answers(inspection).verification, directory, options)
    rows.save_manifest(inspection, result)
    return result


def iter_messages(
    inspection: Inspection,
    findings: list[Finding],
    *,
    from_offset: int = 0,
    to_offset: int | None = None,
    key: bytes | str | None = None,
    committed: bool = False,
    include_deleted: bool = False,
) -> Iterator[Message]:
    """`segments dump`. It reads past damage, and appends each hole to `findings`."""
    last = NO_END if to_offset is None else to_offset
    records = RecordFilter(from_offset, last, key=_encoded(key), is_key_text=isinstance(key, str))
    query = Query(records, committed=committed, include_deleted=include_deleted, redacts_credentials=False)
    yield from read_messages(inspection.for_reading_records(), query, findings)


def iter_batches(
    inspection: Inspection,
    findings: list[Finding],
    *,
    from_offset: int = 0,
    to_offset: int | None = None,
    include_deleted: bool = False,
) -> Iterator[BatchHeader]:
    """`segments dump --batches`. It reads past damage, and appends each hole to `findings`."""
    last = NO_END if to_offset is None else to_offset
    query = Query(RecordFilter(from_offset, last), include_deleted=include_deleted, include_control=True)
    yield from read_batch_headers(inspection.for_reading_records(), query, findings)


def iter_record_batches(
    inspection: Inspection,
    findings: list[Finding],
    *,
    from_offset: int = 0,
    to_offset: int | None = None,
    include_deleted: bool = False,
    include_uncommitted: bool = False,
    schemas: _Path | None = None,
) -> "Iterator[pyarrow.RecordBatch]":
    """`segments export`, as Arrow. It appends to `findings` what is missing, or could not be decoded."""
    require("export", "Arrow")
    from logparse.features.export.model import Selection
    from logparse.features.export.record_batches import read_record_batches

    wanted = RecordFilter(from_offset, NO_END if to_offset is None else to_offset)
    selection = Selection(wanted, include_deleted=include_deleted, include_uncommitted=include_uncommitted)
    return read_record_batches(
        inspection.for_reading_records(), selection, next(iter(_names(schemas)), None), findings
    )


shorten_reprs([globals()[name] for name in __all__])
