"""Moves replicas to volumes that have room. No record is lost."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from logparse.advice import actions
from logparse.advice.guards import BrokerGives, Guard, OwnSetting
from logparse.advice.model import Advice, Precondition
from logparse.broker.clock import STALE_AFTER_MS
from logparse.broker.model import Broker, Partition
from logparse.broker.placement import silent_for_ms
from logparse.cluster.model import Cluster
from logparse.features.explain.causes import Diagnosis
from logparse.features.plan.goals import Ledger, PlanOptions
from logparse.features.plan.steps import Step, sizes_of
from logparse.features.safety.guarding import same_topic
from logparse.logdir.model import LogDir
from logparse.logdir.names import RECOVERY_POINTS
from logparse.rules.assumptions import BROKER_CONFIG, POLICY, assumed_of_broker
from logparse.rules.limits import deletes_more, keeping_keys
from logparse.system_topics.metadata import BROKER
from logparse.units import listing

_ROOMY_SHARE = 0.8
"""No move fills a volume beyond this."""
_ERASES_WITHIN = "max.compaction.lag.ms"
"""A lower one compacts sooner, and a higher one keeps what had to be erased."""


class _Destination(NamedTuple):
    broker: Broker
    log_dir: LogDir


def find_moves(
    cluster: Cluster, diagnoses: Sequence[Diagnosis], ledger: Ledger, options: PlanOptions
) -> Iterator[Step]:
    """Enters each move in the ledger, unless it is withheld. At most one replica of a partition is moved."""
    moved: set[str] = set()
    yield from _iter_moves(_Mover(cluster, ledger, options, moved, needs_proof=True), diagnoses, ledger)
    trial = ledger.copy()
    yield from _iter_moves(_Mover(cluster, trial, options, moved, needs_proof=False), diagnoses, trial)


def _iter_moves(mover: "_Mover", diagnoses: Sequence[Diagnosis], ledger: Ledger) -> Iterator[Step]:
    candidates: dict[str, list[Step]] = {}
    for diagnosis in diagnoses:
        partition = diagnosis.partition
        step = Step("move", partition, *sizes_of(partition.live_segments[len(diagnosis.due) :]), None)
        if step.allocated_bytes and partition.log_dir in ledger.volumes and mover.can_move(partition):
            candidates.setdefault(partition.log_dir, []).append(step)
    while neediest := ledger.neediest(candidates):
        log_dir = max(neediest, key=ledger.used_share)
        if move := mover.move_one(candidates[log_dir], ledger.missing_bytes(log_dir)):
            yield move
        else:
            del candidates[log_dir]


class _Mover:
    def __init__(
        self, cluster: Cluster, ledger: Ledger, options: PlanOptions, moved: set[str], *, needs_proof: bool
    ) -> None:
        """With `needs_proof`, a replica goes only where its records are known to be kept as long."""
        self._cluster, self._ledger, self._options = cluster, ledger, options
        self._moved, self._needs_proof = moved, needs_proof
        self._destinations = [
            _Destination(broker, log_dir)
            for broker in cluster.brokers
            for log_dir in broker.log_dirs
            if broker.is_running and broker.liveness.state != "stalled" and broker.id is not None
            if log_dir.path in ledger.volumes and _takes_replicas(broker, log_dir)
        ]

    def can_move(self, partition: Partition) -> bool:
        """A reassignment of a partition that is not healthy may never end."""
        assignment = partition.assignment
        if not assignment or not partition.role or set(assignment.isr) != set(assignment.replicas):
            return False
        is_ordinary = not partition.topic.startswith("__") and not partition.tiering_doubt
        is_at_rest = partition.is_current and not partition.is_moving and not partition.config.is_tiered
        return is_ordinary and is_at_rest and self._cluster.broker_of(partition).is_running

    def move_one(self, candidates: list[Step], missing_bytes: int) -> Step | None:
        """The smallest replica that is enough, or else the largest one for which there is room."""

        def preference(step: Step) -> tuple[bool, int]:
            return step.allocated_bytes < missing_bytes, abs(step.allocated_bytes - missing_bytes)

        for step in sorted(candidates, key=preference):
            partition, size_bytes = step.partition, step.allocated_bytes
            if partition.name in self._moved:
                continue
            possible = [place for place in self._destinations if self._suits(place, partition, size_bytes)]
            if possible:
                place = min(possible, key=lambda p: self._ledger.used_share(p.log_dir.path, size_bytes))
                self._moved.add(partition.name)
                self._ledger.add({partition.log_dir: size_bytes})
                self._ledger.receive(place.log_dir.path, size_bytes)
                return Step("move", partition, step.size_bytes, size_bytes, self._advise(partition, place))
        return None

    def _advise(self, partition: Partition, place: _Destination) -> Advice:
        doubt = _doubt_about_retention(place.broker, self._cluster.broker_of(partition), partition)
        guards = tuple(self._guards(partition, place))
        if doubt is None:
            defaults = _same_defaults(place.broker, self._cluster.broker_of(partition), partition)
            return Advice(_action(partition, place, (*guards, *defaults)))
        keeps = Precondition("the new broker keeps the records as long as the old one", doubt)
        return Advice(_action(partition, place, guards), (keeps,))

    def _guards(self, partition: Partition, place: _Destination) -> Iterator[Guard]:
        """Without its own retention, a topic would take the new broker's."""
        yield same_topic(self._cluster, partition)
        for key in keeping_keys(partition.config.actual) if place.broker.id != partition.broker_id else ():
            if (setting := partition.config.actual[key]).source == "topic-override":
                yield OwnSetting(partition.topic, key, setting.value)

    def _suits(self, place: _Destination, partition: Partition, size_bytes: int) -> bool:
        ledger, path, free_share = self._ledger, place.log_dir.path, self._options.free_share
        if ledger.volumes[path] is ledger.volumes[partition.log_dir]:
            return False
        if ledger.used_share(path, size_bytes) > min(_ROOMY_SHARE, 1 - (free_share or 0)):
            return False
        if place.broker.id == partition.broker_id:
            # For a size, which is per broker, this helps only if the one volume is the trouble.
            is_useful = free_share is not None or ledger.used_share(partition.log_dir) > _ROOMY_SHARE
            return is_useful and _configured_path(place) is not None
        if partition.assignment is None or place.broker.id in partition.assignment.replicas:
            return False
        source = self._cluster.broker_of(partition)
        if _deletes_sooner(place.broker, source, partition) or _loses_a_rack(place.broker, partition):
            return False
        if self._needs_proof and _doubt_about_retention(place.broker, source, partition):
            return False
        is_addressable = len(place.broker.log_dirs) == 1 or _configured_path(place) is not None
        return is_addressable and (free_share is not None or path not in ledger.goals)


def _takes_replicas(broker: Broker, log_dir: LogDir) -> bool:
    """A broker checkpoints each log dir that it uses, even an empty one. A controller checkpoints none."""
    is_silent = silent_for_ms(broker.log_dirs, log_dir) > STALE_AFTER_MS
    return RECOVERY_POINTS in log_dir.checkpoints and not is_silent and not _is_cordoned(broker, log_dir)


def _is_cordoned(broker: Broker, log_dir: LogDir) -> bool:
    """It is being drained. The controller would still accept a move to a broker whose only log dir is."""
    image, paths = broker.metadata, broker.config_file.cordoned_log_dirs if broker.config_file else ()
    if image and broker.id is not None:
        if log_dir.identity.directory_id in image.cordoned_dirs.get(broker.id, ()):
            return True
        if (setting := image.configs.get((BROKER, str(broker.id)), {}).get("cordoned.log.dirs")) is not None:
            paths = tuple(path.strip() for path in setting.split(",") if path.strip())
    if paths and len(broker.log_dirs) == 1 == len(paths) and len(broker.configured_dirs) <= 1:
        return True  # the path may be a container's
    return "*" in paths or _configured_path(_Destination(broker, log_dir)) in {*map(os.path.normpath, paths)}


def _loses_a_rack(destination: Broker, partition: Partition) -> bool:
    """Whether the replicas would be on fewer racks than they are. A broker without a rack adds none."""
    assert partition.assignment and destination.id is not None
    racks, before = destination.metadata.racks if destination.metadata else {}, partition.assignment.replicas
    after = [destination.id if node == partition.broker_id else node for node in before]
    return len(set(map(racks.get, after)) - {None}) < len(set(map(racks.get, before)) - {None})


def _inherited_keys(partition: Partition) -> list[str]:
    """A replica takes from its new broker each setting that its topic does not have."""
    config = partition.config.actual
    return [key for key in keeping_keys(config) if config[key].source != "topic-override"]


def _deletes_sooner(destination: Broker, source: Broker, partition: Partition) -> bool:
    def is_worse(key: str) -> bool:
        old, new = source.config.actual[key].value, destination.config.actual[key].value
        if key == POLICY:
            return set(new.split(",")) != set(old.split(","))
        return new != old if key == _ERASES_WITHIN else deletes_more(key, new, old)

    return any(map(is_worse, _inherited_keys(partition)))


def _keeps_all(broker: Broker, key: str) -> bool:
    return key != POLICY and broker.config.actual.number(key) < 0


def _same_defaults(destination: Broker, source: Broker, partition: Partition) -> Iterator[Guard]:
    """That each value on which `_deletes_sooner` has relied is still the broker's."""
    for key in () if destination is source else _inherited_keys(partition):
        for broker in (destination,) if _keeps_all(destination, key) else (destination, source):
            assert broker.id is not None
            yield BrokerGives(broker.id, key, broker.config.actual[key].value)


def _doubt_about_retention(destination: Broker, source: Broker, partition: Partition) -> str | None:
    """`_deletes_sooner` proves nothing where it has compared an assumed value."""

    def is_in_doubt(key: str) -> bool:
        if assumed_of_broker(destination, key):
            return True
        return not _keeps_all(destination, key) and assumed_of_broker(source, key) is not None

    keys = [] if destination is source else list(filter(is_in_doubt, _inherited_keys(partition)))
    if not keys:
        return None
    return (
        f"On broker {destination.id}, {partition.topic} may get another {listing(keys)} than on broker"
        f" {source.id}. Give {BROKER_CONFIG} for each, or first set {'it' if len(keys) == 1 else 'them'} on"
        " the topic."
    )


def _configured_path(place: _Destination) -> str | None:
    """The path by which the broker knows the log dir."""
    for configured in place.broker.configured_dirs:
        if configured.log_dir is place.log_dir:
            return configured.path
    if place.broker.configured_dirs:
        return None
    return os.path.abspath(place.log_dir.path) if place.log_dir.is_local else place.log_dir.captured_path


def _action(partition: Partition, place: _Destination, guards: tuple[Guard, ...]) -> actions.MoveReplica:
    assert partition.assignment and partition.broker_id is not None and place.broker.id is not None
    return actions.MoveReplica(
        topic=partition.topic,
        partition=partition.partition,
        replicas=partition.assignment.replicas,
        from_broker=partition.broker_id,
        to_broker=place.broker.id,
        to_log_dir=_configured_path(place) if len(place.broker.log_dirs) > 1 else None,
        guards=guards,
    )
