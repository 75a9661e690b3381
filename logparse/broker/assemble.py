"""Joins one broker's log dirs with its configuration."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from logparse.broker import liveness, placement, tiering_signs
from logparse.broker.clock import copied_at_ms, describe_reset, last_checkpoint_ms, read_at_ms
from logparse.broker.forgotten_units import without_forgotten_units
from logparse.broker.mode import runs_kraft
from logparse.broker.model import Broker, Clock, Partition
from logparse.broker.offsets import find_high_watermark, find_log_start
from logparse.broker.release import Release, ReleaseNumber
from logparse.broker.release_detection import detect_release
from logparse.config.keys import INTERNAL_TOPICS
from logparse.config.layers import Config, Resolver, SettingSources
from logparse.config.roles import usual_settings
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.logdir.copying import was_copied_before
from logparse.logdir.evidence import EvidenceOf
from logparse.logdir.model import LogDir, PartitionDir
from logparse.logdir.names import CLEANER_OFFSETS, HIGH_WATERMARKS, LOCK
from logparse.units import format_duration, format_instant


def assemble_broker(
    log_dirs: Sequence[LogDir],
    evidence_of: EvidenceOf,
    sources: SettingSources,
    given_release: ReleaseNumber | None,
    clock: Clock,
    findings: list[Finding],
) -> Broker:
    tagged = sources.broker_file.image_release if sources.broker_file else None
    release = detect_release(log_dirs, evidence_of, sources.metadata, given_release, findings, tagged)
    sources_in_force = without_forgotten_units(sources, release, given_release or tagged, findings)
    resolver = Resolver(sources_in_force, release.older_defaults, findings)
    copied_ms = copied_at_ms(log_dirs)
    unloaded = placement.find_unloaded(log_dirs, sources.broker_file)
    findings += placement.describe_unloaded(log_dirs, unloaded, sources.broker_file)
    tiering_folders = tiering_signs.find_tiering_folders(log_dirs)
    assembly = _Assembly(
        tiering_folders, evidence_of, sources, resolver, release, copied_ms, unloaded, findings
    )
    partitions = [assembly.partition(log_dir, files) for log_dir in log_dirs for files in log_dir.partitions]
    if moving := {
        partition.name
        for partition in partitions
        if partition.state == "future" and partition.log_dir not in unloaded
    }:
        partitions = [replace(p, is_moving=p.state == "live" and p.name in moving) for p in partitions]
    partitions.sort(key=lambda partition: (partition.topic, partition.partition, partition.state != "live"))

    alive_ms = copied_ms or last_checkpoint_ms(log_dirs)
    read_ms = read_at_ms(log_dirs[0]) or clock.wall_ms
    is_fresh = liveness.is_fresh(alive_ms, read_ms, clock)
    if alive_ms and not is_fresh and (clock.source != "capture" or clock.now_ms >= read_ms):
        when = "capture" if copied_ms is None else format_instant(alive_ms, zone=False).replace(" ", "T")
        age = format_duration(read_ms - alive_ms)
        message = (
            f"This log dir was last written {age} ago, so it is a copy or its broker is stopped."
            f" For a copy, try --now {when}."
        )
        findings.append(Finding(Code.OLD_COPY, "warning", message, log_dirs[0].path))
    if copied_ms and any(log_dir.last_record_ms for log_dir in log_dirs):
        message = (
            f"A bucket keeps no file times, so the last record ({format_instant(copied_ms)}) is taken for the"
            " time of the copy. Only the answers marked 'mtime' depend on file times."
        )
        findings.append(Finding(Code.NO_FILE_TIMES, "info", message, log_dirs[0].path))
    elif copied_ms is not None:
        findings.append(describe_reset(log_dirs, copied_ms, clock))
    if len({log_dir.identity.directory_id or log_dir.path for log_dir in log_dirs}) < len(log_dirs):
        message = "One log dir was given twice, under different paths, so it is counted twice."
        findings.append(Finding(Code.TWO_COPIES, "warning", message, log_dirs[-1].path))
    identity = log_dirs[0].identity
    return Broker(
        id=identity.node_id,
        cluster_id=identity.cluster_id,
        log_dirs=tuple(log_dirs),
        partitions=tuple(partitions),
        config=resolver.broker,
        release=release,
        metadata=sources.metadata,
        last_checkpoint_ms=alive_ms,
        started_ms=log_dirs[0].folder.mtime_ms(LOCK),
        liveness=liveness.by_files(log_dirs, are_fresh=is_fresh),
        mtimes_were_reset=copied_ms is not None,
        configured_id=sources.broker_file.node_id if sources.broker_file else None,
        config_file=sources.broker_file,
        topic_file=sources.topic_file,
        is_kraft=runs_kraft(log_dirs, sources.metadata, sources.broker_file),
    )


class _Assembly(NamedTuple):
    """What all the partitions of one broker have in common."""

    tiering_folders: tiering_signs.TieringFolders
    evidence_of: EvidenceOf
    sources: SettingSources
    resolver: Resolver
    release: Release
    copied_ms: int | None
    """If the files were copied without their times, the best guess at when."""
    unloaded: set[str]
    findings: list[Finding]

    def partition(self, log_dir: LogDir, files: PartitionDir) -> Partition:
        image = self.sources.metadata
        assignment = placement.find_assignment(files, image, self.sources.topic_file)
        orphaned = placement.why_orphaned(log_dir, files, image, assignment)
        is_current = files.state == "live" and not orphaned and log_dir.path not in self.unloaded
        config = self.resolver.for_topic(files.topic, is_in_metadata=placement.is_in_metadata(files, image))
        cleaned_below = log_dir.checkpointed(CLEANER_OFFSETS, files.topic, files.partition)
        was_cleaned = cleaned_below is not None
        has_cleaner_checkpoint = files.state == "live" and CLEANER_OFFSETS in log_dir.checkpoints
        tiering_sign = tiering_signs.sure_sign(log_dir, files, config)
        if files.is_selected and files.state == "live":
            found = [orphaned, _has_no_segments(files), _doubt_about_settings(files, config, was_cleaned)]
            if is_current:
                found.append(_lost_tail(log_dir, files))
                found.append(placement.doubt_about_topic_id(files, image, self.sources.topic_file))
                found.append(placement.doubt_about_replica(log_dir, files, assignment))
            if tiering_sign:
                message = f"Topic {files.topic} is tiered, so its dates may be wrong. {tiering_sign}"
                found.append(Finding(Code.SEEMS_TIERED, "warning", message))
            self.findings.extend(filter(None, found))

        live, evidence = files.live_segments, self.evidence_of(files)
        is_replicated = assignment is not None and len(assignment.replicas) > 1
        is_alone = assignment is not None and not is_replicated
        start, start_source = find_log_start(
            log_dir, files, evidence, config, trust_mtimes=self.copied_ms is None, is_replicated=is_replicated
        )
        watermark, watermark_source = find_high_watermark(
            log_dir, files, evidence, config, start, self.copied_ms, is_alone=is_alone
        )
        return Partition(
            topic=files.topic,
            partition=files.partition,
            state=files.state,
            path=files.folder.path,
            log_dir=log_dir.path,
            broker_id=log_dir.identity.node_id,
            cluster_id=log_dir.identity.cluster_id,
            topic_id=files.topic_id,
            is_selected=files.is_selected,
            focus=files.focus,
            is_current=is_current,
            is_moving=False,
            assignment=assignment,
            segments=files.segments,
            log_start_offset=start,
            log_start_source=start_source,
            log_end_offset=live[-1].end_offset if live else start,
            high_watermark=watermark,
            high_watermark_source=watermark_source,
            first_cleaned_offset=files.first_cleaned_offset,
            leader_epochs=files.leader_epochs,
            open_transactions=files.open_transactions,
            config=config,
            release=self.release,
            was_compacted=config.compacts or was_cleaned,
            cleaned_below=(cleaned_below or 0) if has_cleaner_checkpoint else None,
            captured_losses=files.captured_losses,
            tiering_sign=tiering_sign,
            tiering_doubt=tiering_sign
            or tiering_signs.weak_sign(self.tiering_folders, log_dir, files, config, image),
            mtimes_were_reset=self.copied_ms is not None,
            has_file_times=not (log_dir.last_record_ms or log_dir.is_remote_storage),
            findings=files.findings,
            evidence=evidence,
            is_kept=log_dir.is_kept,
        )


def _has_no_segments(files: PartitionDir) -> Finding | None:
    if files.segments or files.findings:
        return None
    return Finding(Code.NO_SEGMENTS, "info", "This folder holds no .log file.", files.folder.path)


def _doubt_about_settings(files: PartitionDir, config: Config, was_cleaned: bool) -> Finding | None:
    """For a topic whose own settings are unknown, and that probably does not have Kafka's defaults."""
    if config["cleanup.policy"].settled_by != "--topic-config" or files.topic in INTERNAL_TOPICS:
        return None
    if usual := usual_settings(files.topic):
        settings = ", ".join(f"{key}={value}" for key, value in usual.items())
        message = (
            f"Topic {files.topic} is assumed to have {settings}, as the tool that uses this name sets it."
        )
        return Finding(Code.SETTINGS_FROM_NAME, "warning", message)
    if was_cleaned and not config.compacts:
        message = f"Topic {files.topic} has been compacted, so its assumed cleanup.policy may be wrong."
        return Finding(Code.SEEMS_COMPACTED, "warning", message)
    return None


def _lost_tail(log_dir: LogDir, files: PartitionDir) -> Finding | None:
    """This is only a warning, because the parts of a copy differ in age, and a follower may truncate."""
    watermark = log_dir.checkpointed(HIGH_WATERMARKS, files.topic, files.partition) or 0
    live = files.live_segments
    end = live[-1].end_offset if live else 0
    if watermark <= end or (live and live[-1].age_source == "unknown"):
        return None
    if any(
        finding.code == Code.UNREADABLE and finding.file == files.folder.path for finding in files.findings
    ):
        return None
    message = f"The checkpointed high watermark is {watermark}, but the log ends at {end}"
    if was_copied_before(log_dir, files, HIGH_WATERMARKS):
        message += ". The broker went on writing while these files were copied."
        return Finding(Code.CHECKPOINT_AHEAD, "info", message, files.folder.path)
    return Finding(Code.CHECKPOINT_AHEAD, "warning", f"{message}, so offsets are missing.", files.folder.path)
