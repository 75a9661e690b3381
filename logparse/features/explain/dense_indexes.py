"""An active segment's indexes are preallocated. A file system without holes gives them real blocks."""

from collections.abc import Iterator

from logparse.broker.model import Broker, Partition
from logparse.cluster.disk_use import Usage
from logparse.findings.codes import Code
from logparse.findings.model import Finding, Severity
from logparse.logdir import names
from logparse.rules.rolling import INDEX_BYTES, sufficient_index_bytes
from logparse.units import counted, format_size

_NOTABLE_BYTES = 1 << 20
_NOTABLE_SHARE = 0.1


def is_measured_in_place(broker: Broker) -> bool:
    """An archive may have filled in the holes itself."""
    return all(log_dir.is_local or log_dir.captured_path for log_dir in broker.log_dirs)


def find_dense(usage: Usage) -> Iterator[Partition]:
    """Only a folder whose indexes take much room is looked at again."""
    for partition, tally in usage.folders:
        if partition.is_retained and tally.allocated["indexes"] > _NOTABLE_BYTES and padding_bytes(partition):
            yield partition


def padding_bytes(partition: Partition, kept_bytes: int | None = None) -> int:
    """What the active segment's indexes take beyond `kept_bytes` each, or else beyond the entries' room."""
    if not partition.live_segments:
        return 0
    active, sizes = partition.live_segments[-1], partition.evidence.sizes([])
    if kept_bytes is None:
        kept_bytes = max(_NOTABLE_BYTES // 2, active.size_bytes // 100)
    files = names.sibling(active.file, "index"), names.sibling(active.file, "timeindex")
    return sum(max(0, sizes.of_files(file).allocated - kept_bytes) for file in files)


def describe_dense(usage: Usage) -> Iterator[Finding]:
    dense, broker = list(find_dense(usage)), usage.broker
    size_bytes = sum(padding_bytes(partition, 0) for partition in dense)
    if dense and size_bytes >= _NOTABLE_SHARE * usage.total.allocated.total():
        enough = max(
            sufficient_index_bytes(p.config, max(p.live_segments.column("size_bytes"))) for p in dense
        )
        message = (
            f"The preallocated indexes of {counted(len(dense), 'active segment')} take"
            f" {format_size(size_bytes)}, because this file system, or the copy, keeps no sparse files."
            " Retention cannot free that."
        )
        if enough < min(partition.config.number(INDEX_BYTES) for partition in dense):
            message += f" A {INDEX_BYTES} of {enough} is enough for these topics."
        severity: Severity = "warning" if is_measured_in_place(broker) else "info"
        yield Finding(Code.DENSE_INDEXES, severity, message, broker.log_dirs[0].path)
