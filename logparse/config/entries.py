"""What a `--broker-config` file says, before the rules of Kafka and of the images are applied to it."""

import re
from dataclasses import dataclass, field
from typing import Literal

Origin = Literal["chart", "property", "variable", "argument", "reported"]
"""A key that a chart translates, a line of server.properties, an environment variable, an `--override`,
or a value that the running broker has reported."""

NumberedLines = list[tuple[int, str]]

NO_LINE = 0
"""The line of an entry that comes from a running process, and not from a file."""

_CONFIG_FILE = re.compile(r"(server|broker|kafka)\.properties\b")
_CONFIG_FOLDER = re.compile(r"(/mnt/shared/config|/bitnami/kafka/config)/?($|[:,])")


@dataclass(frozen=True, slots=True)
class SettingEntry:
    line: int
    name: str
    """As the file spells it."""
    value: str | None = field(repr=False)
    """None if the file names the setting and takes its value from elsewhere. It may be a secret."""
    origin: Origin
    is_inherited: bool = False
    """From `envFrom` or `extends`, which a container's own variable replaces."""
    part: int = 0
    """Tells one embedded properties file from another: the line at which it begins."""

    @property
    def place(self) -> str:
        if self.line != NO_LINE:
            return f"line {self.line}"
        return "the command line" if self.origin == "argument" else "the environment"


@dataclass(frozen=True, slots=True)
class SettingsReference:
    """The file points to more settings, which it does not hold."""

    line: int
    kind: Literal["variables", "mounted-file", "mounted-folder", "started-file"]
    name: str
    """The key or option that points there."""


@dataclass(slots=True)
class Section:
    """The part of a file that is about one process, or else what stands outside any container."""

    is_container: bool = False
    image: str = ""
    entries: list[SettingEntry] = field(default_factory=list)
    references: list[SettingsReference] = field(default_factory=list)
    starts_kafka_directly: bool = False
    """Its command is kafka-server-start, so no script of an image turns variables into settings."""
    runs_client: bool = False
    """Its command is a tool such as kafka-topics."""
    is_logged: bool = False
    """It comes from the broker's log, which lists every setting unless it was cut."""

    def add_mount(self, line: int, mount: str) -> None:
        if _CONFIG_FILE.search(mount):
            self.references.append(SettingsReference(line, "mounted-file", "the mounted server.properties"))
        elif folder := _CONFIG_FOLDER.search(mount):
            self.references.append(
                SettingsReference(line, "mounted-folder", f"the mounted folder {folder[1]}")
            )

    def variables(self) -> dict[str, str | None]:
        found = [entry for entry in self.entries if entry.origin == "variable"]
        found.sort(key=lambda entry: not entry.is_inherited)
        return {entry.name: entry.value for entry in found}
