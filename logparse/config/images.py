"""Which environment variables an image turns into settings (KafkaDockerWrapper, Bitnami's libkafka.sh)."""

import re
from dataclasses import dataclass
from typing import Literal, assert_never

from logparse.config.entries import Section, SettingEntry
from logparse.config.keys import SYNONYMS
from logparse.config.names import CLUSTER_ID_VARIABLES, of_variable

Family = Literal["bitnami", "plain-prefix", "no-variables", "unknown"]

_BROKER_IMAGE = re.compile(
    r"(\w+-)?kafka(-native|-kraft|-broker)?|cp-server|cp-enterprise-kafka|confluent-local"
)
_PLAIN_PREFIX_IMAGE = re.compile(r"(^|/)(apache/kafka|confluentinc/|wurstmeister/|debezium/)")
_TAGGED_WITH_KAFKA = (
    re.compile(
        r"(^|/)(apache|bitnami|bitnamilegacy)/kafka(-native)?:(?P<release>[0-4](\.\d{1,2}){1,2})(?![\d.])"
    ),
    re.compile(r"(^|/)strimzi/kafka:[\w.-]*kafka-(?P<release>[0-4](\.\d{1,2}){2})"),
    re.compile(r"(^|/)wurstmeister/kafka:2\.1\d-(?P<release>[0-4](\.\d{1,2}){2,3})"),
)
_TAGGED_WITH_PLATFORM = re.compile(r"(^|/)confluentinc/[\w-]+:(?P<major>\d)\.(?P<minor>\d)(?!\d)")
_FIRST_KAFKA_OF_PLATFORM = {5: (2, 0), 6: (2, 6), 7: (3, 0), 8: (4, 0)}
_WRAPS_CLUSTER_ID = re.compile(r"(^|/)apache/kafka:3\.7\.0(?!\d)")
_NO_VARIABLES_IMAGE = re.compile(r"(^|/)strimzi/")
_BITNAMI_ALIASES = {
    "KAFKA_LOGS_DIRS": "log.dirs",
    "KAFKA_SEGMENT_BYTES": "log.segment.bytes",
    "KAFKA_BROKER_ID": "broker.id",
    "KAFKA_NODE_ID": "node.id",
    "KAFKA_PROCESS_ROLES": "process.roles",
    "KAFKA_LOG_DIRS": "log.dirs",
    "KAFKA_LOG_RETENTION_BYTES": "log.retention.bytes",
    "KAFKA_LOG_RETENTION_HOURS": "log.retention.hours",
    "KAFKA_LOG_SEGMENT_BYTES": "log.segment.bytes",
    "KAFKA_ZOOKEEPER_CONNECT": "zookeeper.connect",
}
"""Of those that matter here. Each overwrites its KAFKA_CFG_ twin, and a later one an earlier one."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What becomes of one variable."""

    name: str
    strength: int = 0
    """Of two variables for one setting, the stronger holds."""
    yields_to_file: bool = False
    ignored_because: str | None = None
    doubt: str | None = None


def is_broker_image(image: str) -> bool:
    name = re.split("[:@]", image.rpartition("/")[2])[0]
    return _BROKER_IMAGE.fullmatch(name) is not None


def release_of_image(image: str) -> tuple[int, ...] | None:
    """The Kafka release in an image, if its tag tells. Confluent Platform has numbers of its own."""
    if not is_broker_image(image):
        return None
    for pattern in _TAGGED_WITH_KAFKA:
        if tagged := pattern.search(image):
            return tuple(map(int, tagged["release"].split(".")))
    platform = _TAGGED_WITH_PLATFORM.search(image)
    if platform and (first := _FIRST_KAFKA_OF_PLATFORM.get(int(platform["major"]))):
        return first[0], first[1] + int(platform["minor"])
    return None


def wraps_cluster_id(image: str) -> bool:
    """Whether it formats with the text Some(ID) in place of CLUSTER_ID (KAFKA-16473)."""
    return _WRAPS_CLUSTER_ID.search(image) is not None


class ContainerImage:
    def __init__(self, section: Section) -> None:
        variables = section.variables()
        self._family = _family(section.image, variables)
        self._has_cfg_variables = any(name.startswith("KAFKA_CFG_") for name in variables)
        self._starts_directly = section.starts_kafka_directly
        self._mounts = {reference.kind for reference in section.references}
        self._has_properties = any(
            entry.origin == "property" and entry.name in SYNONYMS for entry in section.entries
        )

    def read(self, variable: SettingEntry) -> Reading | None:
        """None for a variable that is not meant for the broker's configuration."""
        written, name = variable.name, of_variable(variable.name)
        if written in CLUSTER_ID_VARIABLES:
            is_own = (written == "CLUSTER_ID") != (self._family == "bitnami")
            return Reading(name, strength=1 if is_own else 0)
        if not written.startswith(("KAFKA_", "CONFLUENT_")):
            if name not in SYNONYMS:
                return None
            prefix = "KAFKA_CFG_" if self._family == "bitnami" else "KAFKA_"
            return Reading(name, ignored_because=f"the image reads only {prefix}{_as_variable(name)}")
        match self._family:
            case "bitnami":
                return self._read_as_bitnami(written, name)
            case "no-variables":
                return Reading(name, ignored_because="Strimzi's image takes no setting from a variable")
            case "plain-prefix" if written.startswith("KAFKA_CFG_"):
                reason = f"only Bitnami's image reads KAFKA_CFG_; this one reads KAFKA_{_as_variable(name)}"
                return Reading(name, ignored_because=reason)
            case "unknown" if self._has_cfg_variables:
                return self._read_as_probably_bitnami(written, name)
            case "plain-prefix" | "unknown":
                doubt = "kafka-server-start is run directly, and only an image's script reads variables"
                return Reading(name, doubt=doubt if self._starts_directly else None)
            case _:
                assert_never(self._family)

    def _read_as_bitnami(self, written: str, name: str) -> Reading | None:
        if written == "KAFKA_LOG_DIR":  # the image's own variable, for the broker's log files
            return None
        name = _BITNAMI_ALIASES.get(written, name)
        if not written.startswith("KAFKA_CFG_") and written not in _BITNAMI_ALIASES:
            return Reading(name, ignored_because=f"Bitnami's image reads only KAFKA_CFG_{_as_variable(name)}")
        with_file = "Bitnami's image reads no variable when a server.properties is mounted"
        if "mounted-file" in self._mounts:
            return Reading(name, ignored_because=with_file)
        if self._has_properties or "mounted-folder" in self._mounts:
            return Reading(name, _alias_strength(written), yields_to_file=True, doubt=with_file)
        return Reading(name, _alias_strength(written))

    def _read_as_probably_bitnami(self, written: str, name: str) -> Reading | None:
        if written.startswith("KAFKA_CFG_") or written in _BITNAMI_ALIASES:
            return self._read_as_bitnami(written, name)
        doubt = f"other variables suggest Bitnami's image, which reads only KAFKA_CFG_{_as_variable(name)}"
        return Reading(name, yields_to_file=self._has_properties, doubt=doubt)


def _family(image: str, variables: dict[str, str | None]) -> Family:
    if "bitnami" in image or "BITNAMI_APP_NAME" in variables or "BITNAMI_IMAGE_VERSION" in variables:
        return "bitnami"
    if _PLAIN_PREFIX_IMAGE.search(image):
        return "plain-prefix"
    return "no-variables" if _NO_VARIABLES_IMAGE.search(image) else "unknown"


def _alias_strength(written: str) -> int:
    return list(_BITNAMI_ALIASES).index(written) + 2 if written in _BITNAMI_ALIASES else 1


def _as_variable(name: str) -> str:
    return name.upper().replace(".", "_")
