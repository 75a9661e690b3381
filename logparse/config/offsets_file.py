"""`--offsets`: the saved output of `kafka-consumer-groups --describe`."""

import re
from typing import NamedTuple

from logparse.config.text import error_at, nothing_understood, read_lines

_NUMERIC_COLUMNS = ("PARTITION", "LEADER-EPOCH", "CURRENT-OFFSET", "LOG-END-OFFSET", "LAG")
_NAMED_GROUP = re.compile(
    r"""[Cc]onsumer group '(.{1,999})' (?:has no|is rebalancing)|--group[ =]["']?([^\s"']+)"""
)


class ListedOffset(NamedTuple):
    group: str
    topic: str
    partition: int
    offset: int


def read_offsets_file(path: str) -> list[ListedOffset]:
    return parse_offsets(path, [line.strip() for line in read_lines(path)])


def parse_offsets(path: str, lines: list[str]) -> list[ListedOffset]:
    found: dict[tuple[str, str, int], ListedOffset] = {}
    columns: list[str] = []
    named_group, table_group, saw_table = None, None, False
    for number, line in enumerate(lines, 1):
        words = line.split()
        if "TOPIC" in words and "CURRENT-OFFSET" in words:
            columns, saw_table = words, True
            table_group, named_group = named_group, None  # a name is good for one table
        elif words[:1] == ["GROUP"]:  # a table of --members or --state
            columns = []
        elif named := _NAMED_GROUP.search(line):
            named_group = named[1] or named[2]
        elif columns and (row := _parse_row(line, columns)):
            group = row.get("GROUP") or table_group
            if not group:
                raise error_at(
                    path, number, "the table has no GROUP column; add a line '--group NAME' above it"
                )
            if "-" in row["CURRENT-OFFSET"] + row["PARTITION"]:  # a member that has not committed
                continue
            listed = ListedOffset(group, row["TOPIC"], int(row["PARTITION"]), int(row["CURRENT-OFFSET"]))
            if (earlier := found.setdefault(listed[:3], listed)) != listed:
                cause = f"{group} is at {listed.offset} here, but at {earlier.offset} earlier; keep one"
                raise error_at(path, number, cause)
        elif columns and re.match(r"(\S+\s+)?[\w.-]+\s+\d+\s+[\d-]", line):
            raise error_at(path, number, "this row does not fit the table's columns; was it cut or wrapped?")
    if not saw_table:
        raise nothing_understood(
            path,
            lines,
            "found no table with CURRENT-OFFSET; expected the output of kafka-consumer-groups --describe",
        )
    return list(found.values())


def _parse_row(line: str, columns: list[str]) -> dict[str, str] | None:
    """A group's name may hold spaces, so a row is anchored on the run of numbers after its topic."""
    numeric = [column for column in columns if column in _NUMERIC_COLUMNS]
    names = ["GROUP", "TOPIC"] if columns[0] == "GROUP" else ["TOPIC"]
    number = r"\s+(-?\d{1,19}|-)"
    pattern = (r"(.*?\S)\s+" if len(names) == 2 else "") + r"([\w.-]+)" + number * len(numeric)
    rest = r"(?:\s+\S.*)?" if columns[-1] not in _NUMERIC_COLUMNS else ""
    match = re.fullmatch(pattern + rest, line)
    return (
        dict(zip(names + numeric, match.groups(), strict=True)) if match and "PARTITION" in numeric else None
    )
