import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click

from logparse.broker.model import Inspection
from logparse.cli.common import Invocation, disk_size_option, inspecting, offsets_option, write
from logparse.errors import PathError
from logparse.findings import worst_first
from logparse.logdir.names import META_PROPERTIES


@inspecting("metrics", formats=())
@click.option(
    "-o", "--output", metavar="FILE", default="-", help="Replace this file, atomically. Default: stdout."
)
@click.option("--by-partition", is_flag=True, help="A series for each partition, and its offsets.")
@disk_size_option
@offsets_option
def command(
    run: Invocation, output: str, by_partition: bool, disk_size: int | None, offsets_files: Sequence[str]
) -> None:
    """All of it for Prometheus.

    Run it from cron on each broker, for node_exporter's textfile collector. A run that fails
    leaves the file as it was.

    \b
      segments metrics /var/lib/kafka -o /var/lib/node_exporter/kafka_segments.prom
    """
    # Imported here, as `segments --help` loads every command.
    from logparse.analysis.explain import explain
    from logparse.analysis.groups import groups
    from logparse.analysis.growth import estimate
    from logparse.analysis.predict import predict
    from logparse.analysis.replicas import split_by_cluster
    from logparse.render.metrics import Metrics

    started = time.monotonic()
    inspection = inspect_apart_from(output, run, offsets_files)
    metrics, findings = Metrics(by_partition=by_partition), list(inspection.findings)
    for brokers in split_by_cluster(inspection):
        cluster = inspection._replace(brokers=tuple(brokers))
        forecast, explanation, answer = predict(cluster), explain(cluster), groups(cluster, offsets_files)
        metrics.add_storage(brokers, forecast, estimate(cluster, forecast, disk_size), explanation)
        metrics.add_groups(brokers, answer)
        findings += (*forecast.findings, *explanation.findings, *answer.findings)
    # Findings are counted and not printed: cron would mail them every few minutes.
    metrics.add_scan(worst_first(findings), time.monotonic() - started, time.time_ns() // 1_000_000)
    save(output, metrics, mode=0o644)  # node_exporter runs as another user


def inspect_apart_from(output: str, run: Invocation, offsets_files: Sequence[str]) -> Inspection:
    """Refuses an output among the inputs: as far as possible, before a long scan."""
    request = run.request
    _refuse_within(output, [*request.paths, *request.broker_configs, *request.topic_configs, *offsets_files])
    inspection = run.inspect()
    _refuse_within(output, _iter_folders(inspection))
    return inspection


def _iter_folders(inspection: Inspection) -> Iterator[str]:
    for log_dir in (log_dir for broker in inspection.brokers for log_dir in broker.log_dirs):
        # With neither checkpoints nor an id, a partition's parent may be anyone's folder.
        if log_dir.is_whole or log_dir.checkpoints or META_PROPERTIES in log_dir.files:
            yield log_dir.path
            yield from (f"{log_dir.path}/{folder}" for folder in log_dir.folders)  # any may be a symlink
        yield from (partition.folder.path for partition in log_dir.partitions)


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same through a symlink or a bind mount."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _refuse_within(output: str, inputs: Iterable[str]) -> None:
    if output == "-":
        return
    target = Path(os.path.realpath(output))
    around = {_identity(path) for path in (target, *target.parents)} - {None}
    for path in inputs:
        if _identity(path) in around:
            raise PathError(f"will not write {output}: {path} is only ever read; choose a place outside it")


def save(output: str, pieces: Iterable[str], mode: int | None = None) -> None:
    """A reader sees the old file or the new one, never a part."""
    if output == "-":
        write(pieces)
        return
    try:
        if os.path.exists(output) and not os.path.isfile(output):  # a rename would replace /dev/null
            with open(output, "w", encoding="utf-8") as stream:
                stream.writelines(pieces)
        else:
            _replace(os.path.realpath(output), pieces, mode)
    except OSError as error:
        raise PathError(f"cannot write {output}: {error.strerror}") from None


def _replace(target: str, pieces: Iterable[str], mode: int | None) -> None:
    temporary = f"{os.path.dirname(target)}/.segments-{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "x", encoding="utf-8") as stream:
            stream.writelines(pieces)
            stream.flush()
            if mode is not None:
                os.fchmod(stream.fileno(), mode)
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
