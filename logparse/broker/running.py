"""Finds the brokers that run on this host or in this container, with their log dirs and settings."""

import errno
import os
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from logparse.broker.configured_dirs import configured_paths
from logparse.errors import PathError
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.folder import Folder
from logparse.logdir.model import LogDir
from logparse.sources.failures import describe_error
from logparse.sources.host import Host
from logparse.sources.processes import Process
from logparse.units import MINUTE, format_instant

if TYPE_CHECKING:
    from logparse.config.broker_file import BrokerFile

_MAIN_CLASSES = "kafka.Kafka", "io.confluent.support.metrics.SupportedKafka"
_NATIVE_PROGRAM = "kafka.Kafka"
_MAX_FILE_BYTES = 16 << 20
_SETUP_MS = 2 * MINUTE
"""An image's script writes the file, and then becomes the broker. So the process is older than its file."""


class _Start(NamedTuple):
    """What a broker's command line says."""

    process: Process
    properties: str
    overrides: dict[str, str]


class RunningBroker(NamedTuple):
    process_id: int
    file: "BrokerFile"
    """Its log dirs are paths that we can use, which may differ from the broker's own."""
    logs_folder: str | None
    """Where it writes server.log, if we can reach that."""

    def announcement(self, *, uses_settings: bool) -> Finding:
        where = f"process {self.process_id}, with its logs in {', '.join(configured_paths(self.file))}"
        origin = f"{self.file.path} and its command line" if uses_settings else "--broker-config"
        message = f"Found a running broker: {where}. Its settings come from {origin}."
        return Finding(Code.RUNNING_BROKER, "info", message)

    def owns(self, log_dirs: Sequence[LogDir]) -> bool:
        return not {log_dir.path for log_dir in log_dirs}.isdisjoint(configured_paths(self.file))


def find_running_brokers(host: Host, findings: list[Finding]) -> list[RunningBroker]:
    """For when no PATH is given. Raises `PathError` unless the log dirs of at least one can be told."""
    nothing_given = f"no PATH was given, and {host.default_log_dir} does not exist"
    try:
        starts = list(_iter_starts(host))
    except OSError:
        raise PathError(
            f"{nothing_given}. Finding a running broker needs {host.processes.folder}, which is not"
            " available here. Give the log dir as PATH"
        ) from None
    if not starts:
        raise PathError(f"{nothing_given}. No running broker was found either. Give the log dir as PATH")
    brokers, failures = [], []
    for start in starts:
        try:
            brokers.append(_inspect(start, host))
        except PathError as error:
            failures.append(f"a broker runs as process {start.process.id}, but {error}")
    if not brokers:
        raise PathError(f"{failures[0]}. Run `segments` as the broker's user, or give the log dir as PATH")
    findings += (Finding(Code.BROKER_NOT_READ, "warning", failure) for failure in failures)
    return brokers


def brokers_using(folders: Sequence[Folder], host: Host) -> list[RunningBroker]:
    """Those that have one of these very folders as a log dir. A copy of a log dir is no match."""
    # A running broker keeps a lock file in each log dir. Without one, no process is looked at.
    paths = [
        folder.path
        for folder in folders
        if folder.source.local_path(folder.path) and folder.source.exists(f"{folder.path}/{names.LOCK}")
    ]
    try:
        starts = list(_iter_starts(host)) if paths else []
    except OSError:
        return []
    by_identity = {_identity(path, host): path for path in paths}
    brokers = []
    for start in starts:
        with suppress(PathError):
            broker = _inspect(start, host)
            ours = {p: by_identity.get(_identity(p, host), p) for p in _spelled_paths(broker.file)}
            if not set(paths).isdisjoint(ours.values()):
                brokers.append(broker._replace(file=_with_paths(broker.file, ours)))
    return brokers


def _identity(path: str, host: Host) -> Hashable:
    try:
        return host.disk.identity(path)
    except OSError:
        return path


def _iter_starts(host: Host) -> Iterator[_Start]:
    for process in host.processes.with_word(b"Kafka\0"):
        if start := _read_command_line(process):
            yield start


def _read_command_line(process: Process) -> _Start | None:
    """A script, `sudo` or `grep` may name the main class too, so the program has to be Java."""
    program, *arguments = process.arguments
    if os.path.basename(program) == _NATIVE_PROGRAM and arguments[:1] == ["start"]:
        files = _option_values(arguments, "--config") or _option_values(arguments, "-C")
        return _Start(process, files[-1], {}) if files else None
    main = next((index for index, word in enumerate(arguments[:-1]) if word in _MAIN_CLASSES), None)
    if main is None or not os.path.basename(program).startswith("java"):
        return None
    properties, *options = arguments[main + 1 :]
    pairs = (text.partition("=") for text in _option_values(options, "--override"))
    return _Start(process, properties, {name: value for name, _, value in pairs})


def _option_values(arguments: list[str], option: str) -> list[str]:
    values = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before == option:
            values.append(word)
        elif word.startswith(f"{option}="):
            values.append(word.partition("=")[2])
    return values


def _inspect(start: _Start, host: Host) -> RunningBroker:
    """Raises `PathError` if its log dirs cannot be told or reached."""
    file = _read_settings(start, host)
    if not file.log_dirs:
        if "log.dirs" in file.unresolved:
            causes = (f" ({file.path}: {finding.message})" for finding in file.findings)
            raise PathError(f"its log.dirs is unknown{next(causes, '')}")
        file = replace(file, log_dirs=(host.default_log_dir,))
    try:
        reached = {path: start.process.reach(path) for path in _spelled_paths(file)}
    except OSError as error:
        raise PathError(f"its log dirs cannot be reached: {str(error.strerror).lower()}") from None
    return RunningBroker(start.process.id, _with_paths(file, reached), _logs_folder(start.process))


def _logs_folder(process: Process) -> str | None:
    try:
        return next(
            map(process.reach, reversed(_option_values(list(process.arguments), "-Dkafka.logs.dir"))), None
        )
    except OSError:
        return None


def _spelled_paths(file: "BrokerFile") -> list[str]:
    return [path for path in (*file.log_dirs, file.metadata_log_dir) if path]


def _with_paths(file: "BrokerFile", new_paths: dict[str, str]) -> "BrokerFile":
    return replace(
        file,
        log_dirs=tuple(new_paths[path] for path in file.log_dirs),
        metadata_log_dir=new_paths[file.metadata_log_dir] if file.metadata_log_dir else None,
    )


def _read_settings(start: _Start, host: Host) -> "BrokerFile":
    from logparse.config import started  # slow to import
    from logparse.config.text import LineError

    process, path, overrides = start
    environment = process.environment()
    try:
        if path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/")):  # that would be our own descriptor
            raise OSError(errno.ESPIPE, "it was a pipe")
        path = process.reach(path)
        with host.disk.open(path) as blob:
            file = started.settings_from_file(path, blob.read(0, _MAX_FILE_BYTES), overrides, environment)
        changed_ms = host.disk.stat(path).mtime_ms
    except OSError as error:
        cause = f"it cannot be read: {describe_error(path, error)}"
        return started.settings_without_file(path, cause, overrides, environment)
    except LineError as error:
        cause = f"the broker cannot have started with line {error.line} ({error})"
        return started.settings_without_file(path, cause, overrides, environment)
    started_ms = process.started_ms()
    if started_ms is not None and changed_ms > started_ms + _SETUP_MS:
        cause = f"it was changed after the broker started at {format_instant(started_ms)}"
        return started.only_assumed(file, overrides, cause)
    return file
