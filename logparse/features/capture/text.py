"""Tells the owner of a capture what it holds, before they send it to anyone."""

from logparse.output import phrases
from logparse.output.blocks import GAP, Blocks, Command, Paragraph
from logparse.units import counted


def draw(say: phrases.Phrases, output: str, size_bytes: int) -> Blocks:
    partitions = say.inspection.partitions
    segments = counted(sum(len(partition.segments) for partition in partitions), "segment")
    log_dirs = say.listing([log_dir.path for log_dir in say.inspection.log_dirs])
    where = "standard output" if output == "-" else output
    yield Paragraph(
        f"Captured {segments} in {counted(len(partitions), 'partition')} of {log_dirs}:"
        f" {phrases.size(size_bytes)}, written to {where}.",
        "strong",
    )
    yield GAP
    headers = "of every batch, and a checksum of each record of a compacted topic"
    if not say.inspection.is_deep:
        headers = "of each partition's last batches"
    yield Paragraph(
        "It holds the names of topics, groups, files and folders; sizes, times and offsets; settings that"
        " cannot be secret; the history of the metadata; committed offsets; and the offsets, times and"
        f" checksums {headers}."
    )
    yield Paragraph(
        "It holds no record's key, value or header, no commit's metadata, and no password or credential."
    )
    yield GAP
    name = "FILE" if output == "-" else output
    yield Paragraph("It is a zip archive of JSON. To read it before you send it, and to use it:")
    yield Command(["unzip", "-p", name])
    yield Command(["segments", name])
