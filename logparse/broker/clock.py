"""What time it is for a directory, and what its file times are worth."""

from collections.abc import Iterator, Sequence

from logparse.broker.model import Clock
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir import names
from logparse.logdir.folder import FolderSizes
from logparse.logdir.model import LogDir
from logparse.logdir.segment_list import as_segments
from logparse.units import DAY, MINUTE, format_duration, format_instant, parse_instant

STALE_AFTER_MS = 10 * MINUTE


def choose_clock(now: int | str | None, log_dirs: Sequence[LogDir], wall_ms: int) -> Clock:
    if isinstance(now, int):
        return Clock(now, "given", wall_ms)
    log_dirs = [log_dir for log_dir in log_dirs if not log_dir.is_remote_storage]
    is_captured = bool(log_dirs) and all(log_dir.folder.source.is_snapshot for log_dir in log_dirs)
    if now == "capture":
        default = Clock(_last_seen_ms(log_dirs) or wall_ms, "capture", wall_ms)
    elif is_captured and (now is None or now.startswith(("+", "-"))):
        default = Clock(_taken_at_ms(log_dirs) or wall_ms, "capture", wall_ms)
    else:
        default = Clock(wall_ms, "clock", wall_ms)
    if now is None or now == "capture":
        return default
    return Clock(wall_ms if now == "now" else parse_instant(now, default.now_ms), "given", wall_ms)


def _last_seen_ms(log_dirs: Sequence[LogDir]) -> int:
    """If a copy has reset the file times, the records have to tell."""
    return max((copied_at_ms([log_dir]) or _newest_file_ms([log_dir]) for log_dir in log_dirs), default=0)


def _taken_at_ms(log_dirs: Sequence[LogDir]) -> int:
    """A capture says when it was taken. For an archive, its files have to tell."""
    moments = [log_dir.folder.source.moment for log_dir in log_dirs]
    undated = [log_dir for log_dir, moment in zip(log_dirs, moments, strict=True) if not moment]
    return max([_last_seen_ms(undated), *(moment.now_ms for moment in moments if moment)])


def read_at_ms(log_dir: LogDir) -> int | None:
    """For a capture of a disk, the real time at which the files were read."""
    moment = log_dir.folder.source.moment
    return moment.read_at_ms if moment else None


def iter_older_captures(log_dirs: Sequence[LogDir], wall_ms: int) -> Iterator[Finding]:
    """Inputs are compared as if they were of one moment."""
    moments = {d.path: d.folder.source.moment.now_ms for d in log_dirs if d.folder.source.moment}
    newest_ms = wall_ms if any(d.is_local for d in log_dirs) else max(moments.values(), default=0)
    for path, taken_ms in moments.items():
        if newest_ms - taken_ms > STALE_AFTER_MS:
            message = (
                f"This capture is {format_duration(newest_ms - taken_ms)} older than the newest input, so its"
                " copies may only seem to be behind, and its segments to be due."
            )
            yield Finding(Code.OLDER_CAPTURE, "warning", message, path)


def _newest_file_ms(log_dirs: Sequence[LogDir]) -> int:
    folders, times = [], []
    for log_dir in log_dirs:
        if log_dir.last_record_ms:
            times.append(log_dir.last_record_ms)
        elif log_dir.was_used_by_broker:
            folders.append(log_dir.folder)
        else:  # it may hold any other files
            folders += (partition.folder for partition in log_dir.partitions)
    times += (FolderSizes(folder, []).newest_mtime_ms() for folder in folders)
    return max(times, default=0)


def describe_reset(log_dirs: Sequence[LogDir], copied_ms: int, clock: Clock) -> Finding:
    """Without a metadata log, nothing shows when the broker last ran, so "now" may be that of the copy."""
    message, path = "Copying seems to have reset the file times.", log_dirs[0].path
    if clock.source == "capture":
        lasts = (
            last for d in log_dirs for partition in d.partitions for last in partition.live_segments[-2:]
        )
        newest_ms = max((last.max_timestamp_ms or 0 for last in lasts), default=0)
        if 0 < newest_ms < copied_ms - DAY:
            when = format_instant(newest_ms, zone=False).replace(" ", "T")
            message += f" So now is the time of the copy. For that of the last record, give --now {when}."
            return Finding(Code.MTIMES_RESET, "warning", message, path)
    return Finding(
        Code.MTIMES_RESET, "info", f"{message} Only the answers marked 'mtime' depend on them.", path
    )


def last_checkpoint_ms(log_dirs: Sequence[LogDir]) -> int | None:
    written = (checkpoint.mtime_ms for log_dir in log_dirs for checkpoint in log_dir.checkpoints.values())
    return max(written, default=None)


def copied_at_ms(log_dirs: Sequence[LogDir]) -> int | None:
    """If the files were copied without their mtimes, the best guess at when; otherwise None."""
    if log_dirs[0].is_remote_storage:
        return None
    if last_record_ms := max(log_dir.last_record_ms or 0 for log_dir in log_dirs):
        return last_record_ms
    formatted_ms = [log_dir.folder.mtime_ms(names.META_PROPERTIES) or 0 for log_dir in log_dirs]
    partitions = [partition for log_dir in log_dirs for partition in log_dir.partitions]
    # The broker stamps the metadata log itself, twice a second, long after meta.properties was written.
    stamped = [
        segment
        for partition in partitions
        if partition.topic == names.METADATA_TOPIC
        for segment in partition.live_segments[-1:]
        if segment.max_timestamp_ms
    ]
    for segment in stamped:
        if min(segment.mtime_ms, *formatted_ms) > segment.largest_timestamp_ms + 2000:
            return segment.largest_timestamp_ms
    # Without that witness: a broker's life takes longer than it takes to copy a small directory.
    if any(partition.topic == names.METADATA_TOPIC for partition in partitions):
        return None
    mtimes = list(filter(None, [*formatted_ms, last_checkpoint_ms(log_dirs)]))
    for partition in partitions:
        own = sorted(as_segments(partition.segments).column("mtime_ms"))
        mtimes += own[:1] + own[1:][-2:]  # the first, the last, and whether there are more than two
    return max(mtimes) if len(mtimes) > 2 and max(mtimes) - min(mtimes) < 1000 else None
