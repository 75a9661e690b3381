"""The settings with which a running broker was started.

A broker reads one properties file, and then its `--override` arguments. It reads no setting from its
environment: an image's script writes those into the file first. So the environment counts only where the
file points to it, or as a guess when the file cannot be read.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from logparse.config.broker_file import BrokerFile, from_outcome
from logparse.config.entries import NO_LINE, Section, SettingEntry
from logparse.config.formats.properties import read_properties
from logparse.config.keys import SYNONYMS
from logparse.config.names import USED_NAMES
from logparse.config.precedence import Outcome
from logparse.config.text import LineError
from logparse.findings.codes import Code
from logparse.findings.model import Finding

_PROVIDED = re.compile(r"\$\{([^:{}]+):(\w+)\}")
_IMAGE_PREFIXES = "KAFKA_", "BITNAMI_"


def settings_from_file(
    path: str, content: bytes, overrides: Mapping[str, str], environment: Mapping[str, str]
) -> BrokerFile:
    """Raises `LineError` if a broker could not have started with this file."""
    lines = re.split(r"\r\n|\r|\n", content.decode("latin_1"))  # as java.util.Properties reads bytes
    properties = [
        entry for entry in read_properties(list(enumerate(lines, 1))) if entry.name not in overrides
    ]
    entries = _with_provided_values([*properties, *_arguments(overrides)], environment)
    file = from_outcome(path, Outcome(path, Section(entries=entries)))
    unused = (
        Finding(
            Code.SETTING_NOT_APPLIED,
            "warning",
            f"the environment's {name}={value} is not applied: the broker takes its settings from this file",
            path,
        )
        for name, value in _from_variables(path, {}, environment).values.items()
        if name in SYNONYMS and file.values.get(name) != value and name not in {*overrides, *file.unresolved}
    )
    return replace(file, findings=(*file.findings, *unused))


def settings_without_file(
    path: str, cause: str, overrides: Mapping[str, str], environment: Mapping[str, str]
) -> BrokerFile:
    file = from_outcome(path, _from_variables(path, overrides, environment))
    return only_assumed(file, overrides, f"{cause}, so the broker's environment is used instead")


def only_assumed(file: BrokerFile, overrides: Mapping[str, str], cause: str) -> BrokerFile:
    """What the command line says is still certain."""
    message = f"{cause}. The settings that its command line does not give are assumed"
    return replace(
        file,
        unresolved=file.unresolved | USED_NAMES.difference(overrides),
        findings=(Finding(Code.SETTING_UNKNOWN, "warning", message, file.path), *file.findings),
    )


def _arguments(overrides: Mapping[str, str]) -> list[SettingEntry]:
    return [SettingEntry(NO_LINE, name, value, "argument") for name, value in overrides.items()]


def _with_provided_values(entries: list[SettingEntry], environment: Mapping[str, str]) -> list[SettingEntry]:
    """Fills in what Kafka's EnvVarConfigProvider does, as in `${env:RETENTION_MS}`."""
    values = {entry.name: entry.value or "" for entry in entries}
    providers = {
        name
        for name in map(str.strip, values.get("config.providers", "").split(","))
        if values.get(f"config.providers.{name}.class", "").strip().endswith(".EnvVarConfigProvider")
    }

    def provided(match: re.Match[str]) -> str:
        return environment.get(match[2], match[0]) if match[1] in providers else match[0]

    return [
        replace(entry, value=_PROVIDED.sub(provided, entry.value or ""))
        if entry.name in USED_NAMES
        else entry
        for entry in entries
    ]


def _from_variables(path: str, overrides: Mapping[str, str], environment: Mapping[str, str]) -> Outcome:
    variables = [
        SettingEntry(NO_LINE, name, value, "variable")
        for name, value in environment.items()
        if name.startswith(_IMAGE_PREFIXES)
    ]
    for entries in ([*variables, *_arguments(overrides)], _arguments(overrides)):
        try:
            return Outcome(path, Section(entries=entries))
        except LineError:  # the broker has started, so it did not get this value
            continue
    return Outcome(path, Section())
