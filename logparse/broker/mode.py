"""Works out whether a broker runs KRaft or ZooKeeper."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from logparse.broker.clock import STALE_AFTER_MS, copied_at_ms, last_checkpoint_ms
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.model import LogDir
from logparse.system_topics.metadata import MIGRATION_FINISHED, Image

if TYPE_CHECKING:
    from logparse.config.broker_file import BrokerFile


def runs_kraft(log_dirs: Sequence[LogDir], image: Image | None, file: "BrokerFile | None") -> bool:
    """A broker that was migrated from ZooKeeper keeps `version=0` in meta.properties for ever."""
    versions = {log_dir.identity.version for log_dir in log_dirs}
    if 1 in versions or (file and file.process_roles):
        return True
    if file and file.uses_zookeeper:
        return False
    if 0 not in versions:
        has_metadata_log = any(f"{names.METADATA_TOPIC}-0" in log_dir.folders for log_dir in log_dirs)
        return has_metadata_log or any(names.BOOTSTRAP in log_dir.files for log_dir in log_dirs)
    if not image:
        return False
    node_id = log_dirs[0].identity.node_id
    if node_id in image.migrating_brokers:
        return False
    return node_id in image.newest_supported or image.zk_migration_state == MIGRATION_FINISHED


def check_migration(image: Image, log_dirs: list[LogDir], path: str, findings: list[Finding]) -> None:
    """A ZooKeeper broker has a metadata log during a migration, and keeps it if that is rolled back."""
    if log_dirs[0].identity.node_id in image.migrating_brokers and image.last_written_ms:
        silence_ms = (last_checkpoint_ms(log_dirs) or 0) - image.last_written_ms
        image.is_abandoned = silence_ms > STALE_AFTER_MS and copied_at_ms(log_dirs) is None
    if image.is_abandoned:
        message = "This ZooKeeper broker has stopped following its metadata log, so its topics are ignored."
    elif image.is_complete and not image.is_authoritative:
        message = "The migration from ZooKeeper has not yet copied the topics into the metadata log."
    else:
        return
    findings.append(Finding(Code.METADATA_INCOMPLETE, "warning", message, path))
