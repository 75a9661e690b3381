"""Sizes, durations and instants."""

import pytest

from logparse import units
from logparse.errors import InputError


@pytest.mark.parametrize(
    ("text", "expected"),
    [("-1", -1), ("90000", 90_000), ("7d", 604_800_000), ("1h30m", 5_400_000), ("1.5s", 1500)],
)
def test_durations(text, expected):
    assert units.parse_duration(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("100GiB", 107_374_182_400), ("5GB", 5 * 10**9), ("1.5 k", 1536), ("7B", 7)]
)
def test_sizes(text, expected):
    assert units.parse_size(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1700000000000", 1_700_000_000_000),
        ("2023-11-14T22:13:20.001Z", 1_700_000_000_001),
        ("2023-11-14 23:13:20+01:00", 1_700_000_000_000),
        ("2023-11-14 22:13:20 UTC", 1_700_000_000_000),
        ("+2h", 7_200_005),
        ("-1ms", 4),
    ],
)
def test_instants(text, expected):
    assert units.parse_instant(text, 5) == expected


@pytest.mark.parametrize("text", ["", "7 dogs", "1e3", "--1", "0x10"])
def test_nonsense_is_refused(text):
    for parse in (units.parse_duration, units.parse_size):
        with pytest.raises(InputError):
            parse(text)


def test_formatting():
    assert [units.format_size(n) for n in (1023, 1024, 1_048_575, 107_374_182_400)] == [
        "1023 B",
        "1.0 KiB",
        "1.0 MiB",
        "100 GiB",
    ]
    assert [units.format_duration(n) for n in (0, 250, 65_000, 604_799_999)] == [
        "0s",
        "250ms",
        "1m5s",
        "6d23h",
    ]
    assert units.format_instant(253_402_300_799_999) == "9999-12-31 23:59:59 UTC"
    assert units.format_instant(2**63 - 1) == "year 292,278,994"
