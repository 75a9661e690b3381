"""The folder in which the first screen's command has kept the files of deleted records."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from logparse.advice.actions import RestoreTopic
from logparse.advice.model import Advice
from logparse.broker.model import Inspection, Partition
from logparse.features.summary.steps import NextSteps
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.model import LogDir
from logparse.logdir.names import KEPT
from logparse.units import counted, format_size, listing

_MOST_TOPICS = 3


def is_only_kept(log_dirs: Iterable[LogDir]) -> bool:
    return {log_dir.is_kept for log_dir in log_dirs} == {True}


def _kept_in(inspection: Inspection) -> dict[str, list[Partition]]:
    folders = defaultdict[str, list[Partition]](list)
    for partition in inspection.kept_partitions:
        folders[os.path.dirname(partition.log_dir)].append(partition)
    return folders


def _describe(topic: str, partitions: list[Partition]) -> str:
    """A file that two runs have kept counts once."""
    sizes = {
        (partition.topic_id, partition.partition, segment.base_offset): segment.size_bytes
        for partition in partitions
        for segment in partition.segments
    }
    count = len({partition.partition for partition in partitions})
    return f"{topic} ({format_size(sum(sizes.values()))} in {counted(count, 'partition')})"


def find_kept(steps: NextSteps) -> Iterator[Finding]:
    """The command is for the topic that was written last."""
    for folder, partitions in _kept_in(steps.inspection).items():
        by_topic = defaultdict[str, list[Partition]](list)
        for partition in sorted(partitions, key=_last_written_ms, reverse=True):
            by_topic[partition.topic].append(partition)
        topics = listing([_describe(*each) for each in by_topic.items()], _MOST_TOPICS)
        message = (
            f"This holds the kept files of {topics}. No broker serves or removes them. Restore them, or save"
            " them with `segments export --include-deleted`. Then remove the folder."
        )
        last = next(iter(by_topic.values()))[0]
        remedy = Advice(restoring(last, _inputs(steps, last), steps.inspection))
        yield Finding(Code.KEPT_FILES, "info", message, folder, remedy=remedy)


def restoring(folder: Partition, inputs: tuple[str, ...], inspection: Inspection) -> RestoreTopic:
    """A restore refuses a topic that holds records, so it then needs another name."""
    is_deleted = folder.state == "delete"
    served = [p for p in inspection.partitions if p.topic == folder.topic and p.is_retained and not p.is_kept]
    is_taken = any(p.log_start_offset < p.log_end_offset for p in served) if served else not is_deleted
    into = f"{folder.topic}-restored" if is_taken else None
    return RestoreTopic(folder.topic, inputs, folder.topic_id, is_deleted, into)


def _inputs(steps: NextSteps, kept: Partition) -> tuple[str, ...]:
    """The log dir beside the folder has the topic's settings, its ISR and its groups."""
    if not kept.evidence.is_local:
        return (kept.evidence.input_path,)
    folder = os.path.dirname(kept.log_dir)
    beside = filter(os.path.isdir, [folder.removesuffix(KEPT)])
    paths = folder, *beside
    others = (word for word in steps.inputs_on_the_brokers() if os.path.dirname(word) != folder)
    return *paths, *(word for word in others if word not in paths)


def _last_written_ms(partition: Partition) -> int:
    return max((segment.mtime_ms for segment in partition.segments), default=0)
