"""What `verify` did not see. An all-clear needs this to be nothing."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from logparse.features.verify.nodes import Node
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.units import counted

CUT_CODES = Code.BAD_ARCHIVE, Code.ARCHIVE_OVER_LIMIT

_GAPS = {
    Code.BAD_ARCHIVE: ("archive", "could not be read to the end"),
    Code.ARCHIVE_OVER_LIMIT: ("archive", "had more members than the limit"),
    Code.BAD_MEMBER_NAME: ("archive", "had members that were ignored"),
    Code.UNREADABLE: ("path", "could not be read"),
    Code.NOT_A_FILE: ("path", "led to no file or folder"),
    Code.NOT_A_LOG: ("file", "held no Kafka log"),
    Code.GIT_LFS_POINTER: ("file", "held only a Git LFS pointer"),
    Code.BATCH_OVER_LIMIT: ("file", "had a batch over a limit"),
    Code.TOO_DEEP: ("folder", "lay deeper than --max-depth"),
    Code.KAFKA_0_7: ("folder", "held segments of another format"),
    Code.REDPANDA: ("folder", "held segments of another format"),
}

_ABSENCES = frozenset(
    (
        Code.CHECKPOINT_AHEAD,
        Code.COMPACTION_GAP,
        Code.METADATA_INCOMPLETE,
        Code.MISSING_INDEX,
        Code.MISSING_TIME_INDEX,
        Code.NO_SEGMENTS,
        Code.NOT_A_REPLICA,
        Code.ORPHAN_INDEX,
        Code.SEEMS_COMPACTED,
        Code.SEGMENT_GAP,
        Code.TIME_INDEX_UNUSABLE,
        Code.UNKNOWN_TOPIC,
    )
)
"""The findings that a file causes by not being there."""


def is_cut_short(node: Node) -> bool:
    """Whether one of its log dirs is in an archive of which only a part could be read."""
    return any(f.code in CUT_CODES for log_dir in node.log_dirs for f in log_dir.folder.source.findings)


def without_absences(findings: Iterable[Finding], nodes: Sequence[Node]) -> list[Finding]:
    """What is missing from a part of an archive may be in the rest of it."""
    cut = tuple(f"{log_dir.path}/" for node in nodes if is_cut_short(node) for log_dir in node.log_dirs)
    return [
        finding
        for finding in findings
        if not (cut and finding.code in _ABSENCES and (not finding.file or finding.file.startswith(cut)))
    ]


def describe_unread(findings: Iterable[Finding]) -> list[str]:
    """A sentence for each kind of file that was skipped, wholly or in part."""
    files: defaultdict[tuple[str, str], set[str | None]] = defaultdict(set)
    for finding in filter(_leaves_a_gap, findings):
        files[_GAPS[finding.code]].add(finding.file)
    return [f"{counted(len(paths), noun)} {fact}." for (noun, fact), paths in files.items()]


def _leaves_a_gap(finding: Finding) -> bool:
    if finding.code != Code.NOT_A_FILE:
        return finding.code in _GAPS and not (
            finding.code == Code.BAD_MEMBER_NAME and finding.severity == "info"
        )
    name = os.path.basename(finding.file or "")  # a broker passes over a FIFO or a link with any other name
    return bool(
        names.is_partition_file(name) or names.parse_partition_name(name) or names.marks_log_dir([name])
    )


def describe_not_given(nodes: Sequence[Node]) -> list[str]:
    """A sentence if the input is less than all log dirs of each node."""
    partial = [log_dir for node in nodes for log_dir in node.log_dirs if not log_dir.is_whole]
    if partial:
        return [f"Only a part of {counted(len(partial), 'log dir')} was asked for."]
    if configured := [entry for node in nodes for entry in node.unseen_dirs]:
        return [f"The PATHs lack {counted(len(configured), 'log dir')} that the configuration names."]
    if gathered := [node for node in nodes if not node.started_dirs]:
        return [f"{gathered[0].log_dirs[0].path} has neither meta.properties nor checkpoint files."]
    return []
