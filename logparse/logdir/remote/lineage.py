"""Which uploads belong to a log. After an unclean election, remote storage also holds what was replaced."""

from collections.abc import Sequence

from logparse.logdir.epochs import LeaderEpochs
from logparse.logdir.model import PartitionDir
from logparse.logdir.remote.uploads import Upload


def choose_history(uploads: Sequence[Upload], local: PartitionDir | None) -> LeaderEpochs:
    """The local log's epochs, continued by those of the latest leader that has uploaded if the two agree."""
    newest = max(uploads, key=lambda u: (u.epochs.last_epoch, u.segment.end_offset))
    remote = newest.history()
    if not local or not local.leader_epochs:
        return remote
    own, live = local.leader_epochs, local.live_segments
    end = live[-1].end_offset if live else 0
    later = tuple(entry for entry in remote if entry.epoch > own[-1].epoch)
    is_continued = later and later[0].start_offset >= max(end, own[-1].start_offset)
    is_shared = own.shared_end(remote, own[0].start_offset) >= end
    return LeaderEpochs(own + later) if is_continued and is_shared else own
