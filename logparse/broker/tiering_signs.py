"""Signs on disk that a topic is tiered although its known settings do not say so.

Raising the log start offset of a tiered topic destroys its remote data too, so these signs matter.
"""

from collections.abc import Sequence
from typing import NamedTuple

from logparse.config.layers import Config
from logparse.logdir import names
from logparse.logdir.model import LogDir, PartitionDir
from logparse.system_topics.metadata import Image

_CONFLUENT_STATE_TOPIC = "_confluent-tier-state"


class TieringFolders(NamedTuple):
    """Whether a broker has the folders that each kind of tiered storage leaves."""

    of_kafka: bool
    of_confluent: bool


def find_tiering_folders(log_dirs: Sequence[LogDir]) -> TieringFolders:
    folders = [folder for log_dir in log_dirs for folder in log_dir.folders]
    return TieringFolders(
        of_kafka=any(folder.startswith((names.REMOTE_CACHE, names.REMOTE_LOG_TOPIC)) for folder in folders),
        of_confluent=any(folder.startswith(_CONFLUENT_STATE_TOPIC) for folder in folders),
    )


def sure_sign(log_dir: LogDir, files: PartitionDir, config: Config) -> str | None:
    """A sentence that says what shows it, for a topic whose `remote.storage.enable` is not known to be on."""
    if config.is_tiered:
        return None
    if config.is_on("confluent.tier.enable"):
        return "confluent.tier.enable is true for this topic."
    if files.has_confluent_tier_state:
        return "The partition's folder holds a tier state file of Confluent's tiered storage."
    # LogManager.checkpointLogStartOffsetsInDir writes no such entry for a log that is not tiered.
    start = log_dir.checkpointed(names.LOG_STARTS, files.topic, files.partition)
    if start is None or files.state != "live" or not files.live_segments or _knows_topic(config):
        return None
    if start == 0 or (log_dir.was_stopped_cleanly and start <= files.live_segments[0].base_offset):
        return f"{names.LOG_STARTS} has an entry for it that a broker writes only for a tiered log."
    return None


def weak_sign(
    folders: TieringFolders, log_dir: LogDir, files: PartitionDir, config: Config, image: Image | None
) -> str | None:
    """A sentence that says why tiering cannot be ruled out."""
    if config.is_tiered:
        return None
    if config["confluent.tier.enable"].settled_by and _has_confluent_tiering(folders, config, image):
        return (
            "This cluster uses Confluent's tiered storage, and the topic's confluent.tier.enable is unknown."
        )
    if (image and image.is_authoritative and _knows_topic(config)) or not (live := files.live_segments):
        return None
    first_base = live.number("base_offset", 0)
    start = log_dir.checkpointed(names.LOG_STARTS, files.topic, files.partition)
    if _knows_topic(config):  # but only from a saved description
        if start is not None and start <= first_base and (start == 0 or _has_tiering(folders, config)):
            return f"--topic-config may be out of date: {names.LOG_STARTS} lists this log as a tiered one."
        return None
    unknown = "The topic's settings are unknown, and"
    if _has_tiering(folders, config):
        return f"{unknown} this broker has run with tiered storage."
    if any(
        offset is not None and offset < first_base for offset in (start, files.leader_epochs.first_offset)
    ):
        return f"{unknown} its log seems to start below its first local segment."
    if first_base > 0 and files.topic_id and names.LOG_STARTS not in log_dir.checkpoints:
        return f"{unknown} no checkpoint shows that the offsets below {first_base} are gone."
    return None


def _knows_topic(config: Config) -> bool:
    return config.actual["remote.storage.enable"].settled_by is None


def _has_tiering(folders: TieringFolders, config: Config) -> bool:
    return config.is_on("remote.log.storage.system.enable") or folders.of_kafka


def _has_confluent_tiering(folders: TieringFolders, config: Config, image: Image | None) -> bool:
    if config.is_on("confluent.tier.feature"):
        return True
    if image and image.is_authoritative:
        return _CONFLUENT_STATE_TOPIC in image.topic_ids
    return folders.of_confluent
