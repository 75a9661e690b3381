"""Chooses where the schemas come from."""

from functools import cached_property

from logparse.broker.model import Inspection, Partition
from logparse.cluster.model import Cluster, find_clusters
from logparse.errors import InputError
from logparse.findings.model import Finding
from logparse.schemas.catalog import Catalog
from logparse.schemas.folder import read_schema_folder
from logparse.schemas.topic import read_schemas_topic


def _read_given(location: str) -> Catalog:
    if not location.lower().startswith(("http://", "https://")):
        return read_schema_folder(location)
    from logparse.schemas.registry import Registry  # slow to import

    registry = Registry(location)
    return Catalog(f"the registry at {registry.url}", remote=registry)


class Catalogs:
    """A catalog for each cluster, because an id means something else in each. None needs an extra.

    The inspection must be for a purpose that reads schemas or records. `location` is the value of --schemas.
    """

    def __init__(self, inspection: Inspection, location: str | None, findings: list[Finding]) -> None:
        self._inspection, self._findings = inspection, findings
        self._given = None if location is None else _read_given(location)
        self._read: dict[Cluster, Catalog] = {}
        if location is not None and len({p.cluster_id for p in inspection.partitions} - {None}) > 1:
            raise InputError("--schemas is for one cluster, and these PATHs hold several. Give one at a time")

    @cached_property
    def _clusters(self) -> dict[str, Cluster]:
        """By log dir."""
        return {
            log_dir.path: cluster
            for cluster in find_clusters(self._inspection)
            for broker in cluster.brokers
            for log_dir in broker.log_dirs
        }

    def of(self, partition: Partition) -> Catalog:
        if self._given is not None:
            return self._given.for_topic(partition.topic)
        cluster = self._clusters[partition.log_dir]
        if cluster not in self._read:
            self._read[cluster] = read_schemas_topic(cluster, self._findings)
        return self._read[cluster].for_topic(partition.topic)
