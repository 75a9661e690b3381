"""The volumes that brokers write to, as far as they are known."""

from collections.abc import Iterable

from logparse.broker.model import Broker
from logparse.logdir.model import LogDir
from logparse.logdir.volumes import Space, find_volumes


def volumes_of(brokers: Iterable[Broker], disk_bytes: int | None) -> list[Space]:
    """With `disk_bytes`, each log dir is taken to lie alone on a volume of that size."""
    if disk_bytes is None:
        return find_volumes(d for broker in brokers for d in broker.log_dirs if is_on_own_volume(broker, d))
    used = (entry for broker in brokers for entry in broker.allocated_bytes.items())
    return [Space([path], size, max(0, disk_bytes - size)) for path, size in used]


def is_on_own_volume(broker: Broker, log_dir: LogDir) -> bool:
    """Whether the file system that holds a log dir is the broker's, and not the one that it was copied to.

    A `chown` after the broker's last write looks like `cp -a`. Kubernetes runs one at each attempt to start
    on a full disk, so a volume without any room counts as the broker's.
    """
    if broker.mtimes_were_reset:
        return False
    is_configured = any(c.log_dir is log_dir and c.state == "in-place" for c in broker.configured_dirs)
    if is_configured or log_dir.was_written_here or log_dir.is_locked:
        return True
    return any(space.has_no_room for space in find_volumes([log_dir]))
