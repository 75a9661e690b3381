"""Chooses the logs to export, merges the copies of each, and gives it a directory."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from logparse.broker.model import Inspection
from logparse.errors import InputError
from logparse.features.export.model import OutputLog, Selection
from logparse.logdir import names
from logparse.records.logs import find_logs
from logparse.records.merging import merge, merge_tail
from logparse.records.model import Log, MergeOptions
from logparse.segment.threads import ordered_map

KAFKAS_TOPICS = (
    names.OFFSETS_TOPIC,
    names.TRANSACTIONS_TOPIC,
    names.SHARE_STATE_TOPIC,
    names.REMOTE_LOG_TOPIC,
)
"""Others begin with two underscores too, such as Debezium's heartbeats."""
_OWN_NAME = re.compile(r"(manifest|unfinished.*)\.json|\.segments-unfinished")
"""Of the export's own files. A topic may have such a name too."""


def choose_logs(
    inspection: Inspection, selection: Selection, *, named: Collection[str] = (), topics: Collection[str] = ()
) -> list[Log]:
    """`named` are the absolute paths that were given as PATH, and `topics` the values of --topic."""
    logs = find_logs(inspection, include_deleted=selection.include_deleted, named=named)
    if selection.broker_id is not None:
        own = ((log, [c for c in log.copies if c.broker.id == selection.broker_id]) for log in logs)
        logs = [replace(log, copies=tuple(copies)) for log, copies in own if copies]

    def is_named(log: Log) -> bool:
        by_path = any(copy.partition.path in named or copy.partition.focus for copy in log.copies)
        return by_path or any(glob.startswith("_") and fnmatchcase(log.topic, glob) for glob in topics)

    return [log for log in logs if log.topic not in KAFKAS_TOPICS or is_named(log)]


def _incarnations(logs: list[Log]) -> Iterator[str]:
    """What tells each log's topic from another of the same name. Before Kafka 2.8, topics have no id."""
    kin: defaultdict[tuple[str | None, str, bool], list[Log]] = defaultdict(list)
    for log in logs:
        kin[log.cluster_id, log.topic, log.is_current].append(log)
    for log in logs:
        yield log.topic_id or _in_place_of_an_id(log, kin[log.cluster_id, log.topic, log.is_current])


def _in_place_of_an_id(log: Log, kin: list[Log]) -> str:
    """Partitions of one name are taken for one topic, unless a number comes twice."""
    ids = {other.topic_id for other in kin if other.topic_id}
    is_one_topic = len(ids) < 2 and len({other.partition for other in kin}) == len(kin)
    if is_one_topic and ids:
        return ids.pop()
    if log.is_current:
        return log.cluster_id or "current"
    first = kin[0] if is_one_topic else log
    return os.path.basename(first.best.partition.path).rpartition(".")[2]


def _iter_places(logs: list[Log]) -> Iterator[tuple[Log, str, str]]:
    """With its directory and incarnation. The plain name goes to the only one, or the only current one."""
    incarnations = list(zip(logs, _incarnations(logs), strict=True))
    every: defaultdict[str, set[str]] = defaultdict(set)
    current: defaultdict[str, set[str]] = defaultdict(set)
    for log, incarnation in incarnations:
        every[log.topic].add(incarnation)
        if log.is_current:
            current[log.topic].add(incarnation)
    for log, incarnation in incarnations:
        is_plain = {incarnation} in (every[log.topic], current[log.topic]) and not _OWN_NAME.fullmatch(
            log.topic
        )
        yield log, log.topic if is_plain else f"{log.topic}@{incarnation}", incarnation


def _within_named_files(log: Log, options: MergeOptions) -> MergeOptions:
    """A segment as PATH stands for its offsets. The rest of its partition still decides its transactions."""
    if any(copy.partition.broker_id is not None and not copy.partition.focus for copy in log.copies):
        return options  # a replica was given whole
    starts, ends = [], []
    for copy in (copy for copy in log.copies if copy.partition.focus):
        files = [segment.file for segment in copy.segments]
        for segment in copy.partition.focused_segments:
            if segment.file not in files:
                hint = "Add --include-deleted, or read it" if not log.include_deleted else "Read it"
                raise InputError(
                    f"{copy.partition.path}/{segment.file} is not a part of the log that a broker would load."
                    f" {hint} with `segments dump`"
                )
            following = copy.segments[files.index(segment.file) + 1 :]
            starts.append(segment.base_offset)
            ends.append(following[0].base_offset - 1 if following else options.to_offset)
    return options._replace(
        from_offset=max(options.from_offset, min(starts, default=0)),
        to_offset=min(options.to_offset, max(ends, default=options.to_offset)),
    )


def merge_logs(
    logs: list[Log],
    selection: Selection,
    jobs: int | None,
    on_progress: Callable[[int], object] | None = None,
) -> list[OutputLog]:
    """This checks the CRC of every batch, and decompresses none but the markers of transactions."""

    def merged(place: tuple[Log, str, str]) -> list[OutputLog]:
        log, directory, incarnation = place
        options = _within_named_files(log, selection.merging)
        outputs = [OutputLog(merge(log, options, on_progress), directory, incarnation)]
        for tail in outputs[0].merged.diverged_tails if selection.include_diverged else ():
            broker_id = log.copies[tail.copy].broker.id
            owner = f"copy-{tail.copy}" if broker_id is None else f"broker-{broker_id}"
            alone = merge_tail(log, tail, options)
            outputs.append(
                OutputLog(alone, f"{directory}@diverged-{owner}", incarnation, is_diverged_tail=True)
            )
        return outputs

    found = ordered_map(merged, _iter_places(logs), jobs)
    return [output for outputs in found for output in outputs]
