import pytest

from logparse.config.offsets_file import read_offsets_file
from logparse.errors import InputError
from tests.support.cli import ask
from tests.support.encoder import T0, batch

COLUMNS = "TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID\n"
HEADER = f"GROUP {COLUMNS}"
ROW = "billing orders 3 40 50 10 - - -\n"


@pytest.mark.parametrize(
    "text",
    [
        f"$ kafka-consumer-groups.sh --describe --group billing\n{COLUMNS}orders 3 40 50 10 - - -",
        f"Consumer group 'billing' has no active members.\n\n{COLUMNS}orders 3 40 50 10 - - -",
        f"{HEADER}billing orders 3 40 50 10 consumer-1-6f1c /10.0.0.7 consumer-1",
        f"{HEADER}billing orders 3 40 - - - - -",
        f"{HEADER}billing orders 3 40 30 -10 - - -",
        f"{HEADER}Warning: Consumer group 'other' is rebalancing.\n{ROW}",
        f"{HEADER}{ROW}billing orders 4 - 50 - c-1 /10.0.0.7 c\nbilling - - - - - c-2 /10.0.0.7 c",
        f"{HEADER}{ROW}billing orders 4 -1 50 51 - - -",
        HEADER.replace("PARTITION", "PARTITION LEADER-EPOCH") + "billing orders 3 9 40 50 10 - - -",
        f"{HEADER}{ROW}\nGROUP CONSUMER-ID HOST CLIENT-ID #PARTITIONS\nbilling c-1 /10.0.0.7 c 1",
    ],
    ids=[
        "no group column, under its command",
        "no group column, under a notice",
        "a member",
        "no log end",
        "negative lag",
        "a warning inside",
        "members without a commit",
        "a negative commit",
        "verbose",
        "a table of members too",
    ],
)
def test_tables(saved, text):
    assert read_offsets_file(saved(text)) == [("billing", "orders", 3, 40)]


def test_a_groups_name_may_hold_spaces(saved):
    assert read_offsets_file(saved(f"{HEADER}night run 2 orders 3 40 50 10 - - -")) == [
        ("night run 2", "orders", 3, 40)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{COLUMNS}orders 3 40 50 10 - - -", "line 2: the table has no GROUP column"),
        (f"{HEADER}billing orders 3 4", "line 2: this row does not fit"),
        (HEADER + ROW + ROW.replace("40", "45"), "line 3: billing is at 45 here, but at 40 earlier"),
    ],
)
def test_what_is_ambiguous_is_refused(saved, text, message):
    with pytest.raises(InputError, match=f"saved.txt, {message}"):
        read_offsets_file(saved(text))


def test_listed_commits_are_held_against_the_log(logs, saved):
    logs.partition("orders", 3).segment(batch(5), base_offset=45)
    [position] = ask("groups", logs.write(), "--offsets", saved(HEADER + ROW), "--now", T0)["positions"]
    assert (position["group"], position["committed_offset"], position["lost"]) == ("billing", 40, 5)


def test_a_name_is_not_carried_over_to_the_next_table(saved):
    """Without a GROUP column, Kafka names only a group that has no members."""
    idle = f"Consumer group 'idle' has no active members.\n{COLUMNS}orders 0 10 80 70 - - -\n"
    with pytest.raises(InputError, match="line 5: the table has no GROUP column"):
        read_offsets_file(str(saved(f"{idle}{COLUMNS}pay 0 20 80 60 c-1 /127.0.0.1 c")))
