"""What someone who uses an export has to know about it."""

from collections.abc import Iterator
from functools import reduce

from logparse.broker.model import Inspection
from logparse.features.export.model import Exported, Omissions, Remarks
from logparse.features.export.outputs import KAFKAS_TOPICS
from logparse.findings.codes import Code
from logparse.findings.model import Finding
from logparse.records.currency import describe_unvouched, said_once
from logparse.schemas.load import Catalogs
from logparse.schemas.model import describe_unfit, spelled
from logparse.schemas.records import RecordDecoder
from logparse.units import counted, listing


def is_input_cut_short(inspection: Inspection) -> bool:
    """Then whole partitions may be absent, which no gap can show."""
    return any(finding.leaves_unread("files") for finding in inspection.origin.findings)


def iter_findings(partitions: list[Exported], omissions: Omissions, catalogs: Catalogs) -> Iterator[Finding]:
    yield from _about_omissions(omissions)
    yield from _about_doubts(partitions)
    if unvouched := unvouched_topics(partitions):
        yield Finding(Code.LEADERS_UNSEEN, "info", describe_unvouched(unvouched))
    by_topic: dict[str, Remarks] = {}
    for exported in partitions:
        topic = exported.output.merged.log.topic
        by_topic[topic] = reduce(
            Remarks.joined, (r for _, r in exported.parts), by_topic.get(topic, Remarks())
        )
        yield from _about_copies(exported)
        yield from _about_records(exported, catalogs)
    for topic, remarks in by_topic.items():
        yield from about_unfit_values(topic, remarks)


def unvouched_topics(partitions: list[Exported]) -> list[str]:
    """A log that is in doubt has an error, which says more."""
    merged = (exported.output.merged for exported in partitions)
    return [each.log.topic for each in merged if each.log.is_unvouched and not each.doubts]


def _about_doubts(partitions: list[Exported]) -> Iterator[Finding]:
    merged = [exported.output.merged for exported in partitions]
    for doubt in said_once((each.log.name, doubt) for each in merged for doubt in each.doubts):
        yield Finding(Code.INCOMPLETE, "error", doubt)


def about_unfit_values(topic: str, remarks: Remarks) -> Iterator[Finding]:
    for field, count in (remarks.unfit or {}).items():
        message = (
            f"In {topic}, {describe_unfit(field, count)}. Text and JSON Lines have the underlying value, and"
            " a column of times or decimals has null."
        )
        yield Finding(Code.UNFIT_VALUE, "warning", message)


def _about_copies(exported: Exported) -> Iterator[Finding]:
    log = exported.output.merged.log
    best = log.best.partition
    if exported.uncompared_key:
        message = (
            f"--key may have missed records of {log.name}, as a key could not be decoded:"
            f" {exported.uncompared_key}. If the keys have no schema, use --key-hex."
        )
        yield Finding(Code.NOT_DECODED, "error", message)
    if exported.missing_records:
        message = (
            f"An earlier run wrote {exported.output.directory} without"
            f" {counted(exported.missing_records, 'record')} of {log.name} that can now be read, and they"
            " cannot be added to its files. Export to a new folder."
        )
        yield Finding(Code.NOT_EXPORTED, "error", message, best.path)


def _about_records(exported: Exported, catalogs: Catalogs) -> Iterator[Finding]:
    remarks = reduce(Remarks.joined, (remarks for _, remarks in exported.parts), Remarks())
    log = exported.output.merged.log
    if remarks.undecoded:
        message = (
            f"{counted(remarks.undecoded, 'key or value', 'keys or values')} could not be decoded,"
            f" and only the raw bytes were kept. The first is {remarks.first_undecoded}"
        )
        yield Finding(Code.NOT_DECODED, "warning", message, log.best.partition.path)
    unknown = {"keys": remarks.unknown_key_schema_id, "values": remarks.unknown_schema_id}
    for parts, schema_id in unknown.items():
        if schema_id and log.topic not in KAFKAS_TOPICS:
            reason = RecordDecoder(catalogs.of(log.best.partition)).why_unusable(schema_id) or (
                f"an earlier run wrote them without {spelled(schema_id)}."
                " To decode them, export to a new folder."
            )
            message = (
                f"The {parts} of {log.topic} seem to name schemas, and only their raw bytes were exported"
            )
            yield Finding(Code.NOT_DECODED, "warning", f"{message}: {reason}")
    if remarks.holds_credentials:
        message = (
            f"The export of {log.topic} holds credentials of Kafka Connect or ksqlDB in clear text."
            " Keep it private."
        )
        yield Finding(Code.HOLDS_SECRETS, "warning", message)


def _about_omissions(omissions: Omissions) -> Iterator[Finding]:
    if absent := omissions.absent_partitions:
        message = f"No copy was given of {counted(len(absent), 'partition')}: {listing(absent)}."
        yield Finding(Code.NOT_EXPORTED, "error", message)
    if unlisted := omissions.unlisted_files:
        message = (
            f"An earlier run wrote {counted(len(unlisted), 'file')}, such as {unlisted[0]}, from partitions"
            " that were not given this time. The manifest omits them."
        )
        yield Finding(Code.NOT_EXPORTED, "error", message)
    for glob in omissions.idle_globs:
        yield Finding(Code.NOT_EXPORTED, "error", f"Nothing was exported for --topic {glob}.")
