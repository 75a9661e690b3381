"""From PATHs and options to an `Inspection`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from logparse.advice.words import TOOLS
from logparse.broker.assemble import assemble_broker
from logparse.broker.clock import choose_clock, iter_older_captures
from logparse.broker.configured_dirs import configured_paths, match_configured_dirs
from logparse.broker.grouping import group_by_broker
from logparse.broker.kept import sort_out_kept
from logparse.broker.liveness import judge, take_pulse
from logparse.broker.mode import check_migration
from logparse.broker.model import Broker, Clock, Inspection, Origin, OwnMetadata
from logparse.broker.purposes import Purpose
from logparse.broker.release import parse_release
from logparse.broker.remote_segments import add_remote_segments
from logparse.broker.request import Request
from logparse.broker.running import RunningBroker, brokers_using, find_running_brokers
from logparse.broker.shared_metadata import BrokerDirs, choose_image, find_other_clusters
from logparse.broker.tools import tools_for
from logparse.config.layers import SettingSources
from logparse.config.overrides import parse_override
from logparse.errors import InputError, PathError
from logparse.findings.codes import Code
from logparse.findings.model import Finding, worst_first
from logparse.logdir.discover import Discovery, KafkaFileRoles, RemoteFolders, Site, name_of
from logparse.logdir.evidence import PartitionEvidence
from logparse.logdir.model import LogDir, PartitionDir
from logparse.logdir.names import (
    METADATA_TOPIC,
    PartitionName,
)
from logparse.logdir.read import CachingPartitionReader, PartitionReader, read_log_dir
from logparse.logdir.undated import date_by_records
from logparse.sources.base import STDIN
from logparse.sources.registry import SourceOptions
from logparse.system_topics.metadata import Image, read_metadata

if TYPE_CHECKING:
    from logparse.broker.logs import BrokerLogs
    from logparse.capture.restore import Capture
    from logparse.config.broker_file import BrokerFile
    from logparse.logdir.deep import Progress

_MOST_FOLDERS_NAMED = 3
_NO_CAUSES = Code.BAD_CHECKPOINT, Code.NOTHING_FOUND
"""These findings do not explain why no segment could be read."""


class _Found(NamedTuple):
    """What lies under the PATHs."""

    log_dirs: list[LogDir]
    sites: list[Site]
    remote_folders: RemoteFolders
    missing: list[str]
    """The configured folders that do not exist."""
    findings: list[Finding]
    hint: str


class Loader:
    """With `is_repeated`, each `load` reads again only what has changed since the last."""

    def __init__(self, request: Request, *, is_repeated: bool = False) -> None:
        if is_repeated and STDIN in request.paths:
            raise InputError("an archive on standard input does not change; try `segments predict -`")
        self._request = request
        self._reader = CachingPartitionReader() if is_repeated else PartitionReader()
        self._images: dict[str, Image] = {}
        self._captures: dict[str, Capture] = {}  # by the path of each log dir in it
        self._captured_evidence: dict[str, PartitionEvidence] = {}  # by the path of a partition
        self._overrides = [parse_override(text) for text in request.overrides]
        self._release = parse_release(request.kafka_version) if request.kafka_version else None
        self._broker_files: list[BrokerFile] = []
        self._topic_file = None
        if request.broker_configs:
            from logparse.config.broker_file import read_broker_file, read_broker_files

            for path in request.broker_configs:
                self._broker_files += read_broker_files(path) if request.paths else [read_broker_file(path)]
        if request.topic_configs:
            from logparse.config.topic_file import read_topic_files

            self._topic_file = read_topic_files(list(request.topic_configs))
        for file in () if request.paths else self._broker_files:
            if "log.dirs" in file.unresolved and not file.log_dirs:
                raise InputError(f"{file.path} leaves log.dirs unknown; give a PATH")
        configured = [path for file in self._broker_files for path in configured_paths(file)]
        self._paths = list(request.paths) or configured
        self._running: list[RunningBroker] | None = None  # they are looked for only once
        self._running_findings: list[Finding] = []
        self._found_running: list[RunningBroker] = []
        self._logs: BrokerLogs | None = None
        if not self._paths and request.host.disk.exists(request.host.default_log_dir):
            self._paths = [request.host.default_log_dir]
        elif not self._paths:
            found = find_running_brokers(request.host, self._running_findings)
            self._paths = [path for broker in found for path in configured_paths(broker.file)]
            self._adopt(found)

    def _adopt(self, running: list[RunningBroker]) -> None:
        """--broker-config replaces the settings of the running brokers."""
        uses_settings = not self._request.broker_configs
        self._running_findings += (broker.announcement(uses_settings=uses_settings) for broker in running)
        self._found_running = running
        self._running = running if uses_settings else []
        self._broker_files += (broker.file for broker in self._running)

    def load(self, on_progress: "Progress | None" = None) -> Inspection:
        request = self._request
        discovery, missing = self._discover()
        sites = discovery.sites
        log_dirs = [
            read_log_dir(site, self._reader, request.selects, request.context_topics) for site in sites
        ]
        origin_findings = [*discovery.findings]
        self._captures = {}
        for capture in self._open_captures(discovery):
            captured = capture.read_log_dirs(request.selects, request.context_topics)
            self._captures |= dict.fromkeys((log_dir.path for log_dir in captured), capture)
            self._captured_evidence.update(capture.evidence)
            log_dirs += captured
            sites += capture.sites
            origin_findings += capture.overview.findings
        found = _Found(log_dirs, sites, discovery.remote_folders, missing, origin_findings, discovery.hint)
        inspection = self._inspect(found, request, on_progress)
        TOOLS.set(tools_for(inspection.brokers))
        if request.purpose.remote != "apart" or not found.remote_folders:
            return inspection
        joined = request._replace(purpose=Purpose.DUMPING)
        return replace(inspection, with_remote_segments=partial(self._inspect, found, joined, None))

    def _inspect(self, found: _Found, request: Request, on_progress: "Progress | None") -> Inspection:
        log_dirs, sites, remote_folders, missing, *_ = found
        origin_findings = list(found.findings)
        log_dirs = add_remote_segments(log_dirs, remote_folders, request, origin_findings)
        findings = [*origin_findings, *(finding for log_dir in log_dirs for finding in log_dir.findings)]
        log_dirs = [date_by_records(log_dir, request.host.now_ms()) for log_dir in log_dirs]
        self._require_something(log_dirs, found, findings)
        findings += self._running_findings
        clock = choose_clock(request.now, log_dirs, request.host.now_ms())
        findings += iter_older_captures(log_dirs, clock.wall_ms)
        if request.is_deep:
            from logparse.logdir.deep import deepen  # threads are slow to import

            log_dirs = deepen(
                log_dirs, request.jobs, on_progress, check_indexes=request.purpose.checks_indexes
            )
        for log_dir in log_dirs:
            findings += (
                f for partition in log_dir.partitions if partition.is_selected for f in partition.findings
            )

        groups = group_by_broker(log_dirs, self._broker_files)
        nodes = [BrokerDirs(group, self._read_metadata(group, findings)) for group in groups]
        findings += filter(None, [find_other_clusters(nodes)])
        brokers = [self._assemble(node, nodes, clock, missing, findings) for node in nodes]
        brokers = self._with_logs(brokers, findings)
        kept = [p for broker in brokers for p in broker.partitions if p.is_kept and p.is_selected]
        origin_findings += (f for f in self._running_findings if f.code != Code.RUNNING_BROKER)
        is_broad = any(site.is_whole for site in sites)
        named = {name_of(folder, in_log_dir=False) for site in sites for folder in site.partitions}
        remote = [p for broker in brokers if broker.log_dirs[0].is_remote_storage for p in broker.partitions]
        named |= {PartitionName(partition.topic, partition.partition, "live") for partition in remote}
        is_apart = request.purpose.remote == "apart"
        inspection = Inspection(
            clock=clock,
            brokers=tuple(b for b in brokers if not (is_apart and b.log_dirs[0].is_remote_storage)),
            remote_partitions=tuple(remote) if is_apart else (),
            kept_partitions=tuple(kept),
            findings=tuple(findings),
            is_deep=request.is_deep,
            limits=request.limits,
            selects=lambda name: request.selects(name) and (is_broad or name in named),
            selects_topic=lambda topic: (
                request.selects_topic(topic) and (is_broad or any(name.topic == topic for name in named))
            ),
            given_release=self._release,
            origin=Origin(origin_findings, self._topic_file, list(dict.fromkeys(self._captures.values()))),
        )
        inspection = sort_out_kept(inspection, request.purpose)
        self._require_overrides_to_match(inspection)
        return replace(inspection, findings=tuple(inspection.attribute(inspection.findings)))

    def _with_logs(self, brokers: list[Broker], findings: list[Finding]) -> list[Broker]:
        request = self._request
        running = [] if request.reads_records else [each for each in self._found_running if each.logs_folder]
        if not (request.broker_logs or running):
            return brokers
        from logparse.broker.logs import BrokerLogs  # slow to import

        self._logs = self._logs or BrokerLogs(request.broker_logs)
        return self._logs.attach(brokers, running, findings)

    def _open_captures(self, discovery: Discovery) -> "Iterator[Capture]":
        for source in discovery.captures:
            from logparse.capture.restore import Capture  # slow to import

            capture = Capture(source)
            if self._request.is_deep and not capture.overview.verification:
                raise InputError(
                    f"this question needs every batch, and {capture.path} was captured without them."
                    " Ask it on the broker. For verify, ls and replicas, `segments capture --deep` will do"
                )
            yield capture

    def _discover(self) -> tuple[Discovery, list[str]]:
        """Also returns the configured folders that do not exist."""
        request = self._request
        host = request.host
        if request.is_deep or request.reads_records:
            host = host._replace(disk=host.disk.for_scanning())
        options = SourceOptions(host, request.limits, KafkaFileRoles(self._needs_records_of, request.selects))
        if not request.includes_unformatted:
            return self._search(self._paths, options), []
        # If none of the configured folders exists, the configuration is probably another machine's.
        paths = request.paths or list(filter(request.host.disk.exists, self._paths)) or self._paths
        discovery, missing = self._search(paths, options), []
        for file in self._broker_files:
            missing += discovery.add_configured(configured_paths(file), are_the_paths=not request.paths)
        return discovery, missing

    def _search(self, paths: Sequence[str], options: SourceOptions) -> Discovery:
        discovery = Discovery(paths, options)
        if self._running is None and not self._request.broker_configs:
            self._adopt(brokers_using([site.folder for site in discovery.sites], self._request.host))
        return discovery

    def _needs_records_of(self, name: PartitionName) -> bool:
        request = self._request
        return name.topic in request.context_topics or (request.reads_records and request.selects(name))

    def _require_something(self, log_dirs: list[LogDir], found: _Found, findings: list[Finding]) -> None:
        selected = [
            partition for log_dir in log_dirs for partition in log_dir.partitions if partition.is_selected
        ]
        findings = [*findings, *(finding for partition in selected for finding in partition.findings)]
        # Without its logs, an archive may still hold some .log.deleted files. They answer no question.
        lacks_logs = any(finding.code == Code.LOGS_LEFT_OUT for finding in findings)
        segments = (s for partition in selected for s in partition.segments if s.is_live or not lacks_logs)
        if any(segment.age_source != "unknown" or segment.totals for segment in segments):
            return
        request, where = self._request, ", ".join(self._paths)
        has_partitions = any(site.partitions for site in found.sites) or (
            found.remote_folders and not findings
        )
        if request.needs_match and not selected and has_partitions:
            folders = {folder for site in found.sites for folder in site.partitions}
            meant = (name_of(glob, in_log_dir=False) for glob in request.topics if glob in folders)
            meant_hint = next(
                (f"; try --topic {name.topic} --partition {name.partition}" for name in meant), ""
            )
            raise PathError(f"no partition in {where} matches {' '.join(request.filters)}{meant_hint}")
        is_usable = selected or any(
            log_dir.identity.version is not None or log_dir.focus for log_dir in log_dirs
        )
        if request.includes_unformatted and self._broker_files:
            is_usable = is_usable or any(log_dir.is_whole for log_dir in log_dirs)
        is_emptied = all(d.is_whole and d.checkpoints and not d.partitions for d in log_dirs)
        accepts_empty = request.accepts_empty or (is_emptied and not request.reads_records)
        causes = [f for f in worst_first(findings) if f.severity != "info" and f.code not in _NO_CAUSES]
        if is_usable and not causes and (accepts_empty or any(partition.focus for partition in selected)):
            return
        if causes:
            raise PathError(f"nothing readable: {causes[0].file}: {causes[0].message}")
        if selected and request.filters:
            where = ", ".join(partition.folder.path for partition in selected[:_MOST_FOLDERS_NAMED])
        raise PathError(f"found no Kafka segments in {where}{found.hint}")

    def _require_overrides_to_match(self, inspection: Inspection) -> None:
        topics = {partition.topic for broker in inspection.brokers for partition in broker.partitions}
        for override in self._overrides:
            if override.topic and not any(fnmatchcase(topic, override.topic) for topic in topics):
                raise InputError(
                    f"--set {override.topic}:{override.key}: no topic here matches {override.topic}"
                )

    def _read_metadata(self, log_dirs: list[LogDir], findings: list[Finding]) -> OwnMetadata | None:
        for log_dir in log_dirs:
            for log in (p for p in log_dir.partitions if p.topic == METADATA_TOPIC and p.state == "live"):
                path, capture = log.folder.path, self._captures.get(log_dir.path)
                if not capture:
                    own: list[Finding] = []
                    image = self._images[path] = read_metadata(log, own, self._images.get(path))
                elif path in capture.images:
                    image, own = capture.images[path]
                else:
                    continue
                findings += own
                check_migration(image, log_dirs, path, findings)
                return OwnMetadata(path, image, own)
        return None

    def _assemble(
        self,
        node: BrokerDirs,
        nodes: list[BrokerDirs],
        clock: Clock,
        missing: list[str],
        findings: list[Finding],
    ) -> Broker:
        """An option beats what a capture has saved."""
        own: list[Finding] = []
        image = choose_image(node, nodes, own)
        topic_file, release = self._topic_file, self._release
        if capture := self._captures.get(node.log_dirs[0].path):
            topic_file = topic_file or capture.overview.topic_file
            release = release or capture.overview.kafka_version
        sources = SettingSources(node.id, image, self._broker_file(node, own), topic_file, self._overrides)
        broker = assemble_broker(node.log_dirs, self._evidence_of, sources, release, clock, own)
        configured_dirs = match_configured_dirs(sources.broker_file, node.log_dirs, missing)
        signs = capture.check_signs(node.log_dirs[0]) if capture else None
        broker = replace(
            broker, configured_dirs=configured_dirs, own_metadata=node.metadata, captured_signs=signs
        )
        pulse = capture.pulse(node.log_dirs[0]) if capture else take_pulse(broker, self._request.host)
        broker = replace(broker, pulse=pulse, liveness=judge(broker, pulse, clock))
        still_true = (finding for finding in own if not (broker.is_running and finding.code == Code.OLD_COPY))
        findings += (replace(finding, broker_id=node.id) for finding in still_true)
        return broker

    def _evidence_of(self, files: PartitionDir) -> PartitionEvidence:
        return self._captured_evidence.get(files.folder.path) or PartitionEvidence(files)

    def _broker_file(self, node: BrokerDirs, findings: list[Finding]) -> "BrokerFile | None":
        capture = self._captures.get(node.log_dirs[0].path)
        if capture and not self._request.broker_configs:
            saved = capture.broker_file(node.log_dirs[0])
            findings += saved.findings if saved else ()
            return saved
        if self._running:  # a running broker's settings are for its own folders alone
            file = next((broker.file for broker in self._running if broker.owns(node.log_dirs)), None)
            findings += file.findings if file else ()
            return file
        if not self._broker_files:
            return None
        from logparse.config.broker_file import file_for_node

        return file_for_node(self._broker_files, node.id, [d.path for d in node.log_dirs], findings)
