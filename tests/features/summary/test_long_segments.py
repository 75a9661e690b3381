"""A transaction that hangs far from the end of an active segment, which an inspection does not read."""

import pytest

from logparse.features.summary import open_transactions
from tests.features.summary.test_summary import ROOMY, flowing, kinds, notable, screen
from tests.support.cli import ask
from tests.support.encoder import T0, AbortedTxn, batch, marker, metadata
from tests.support.logdir import HOUR, SECOND, LogDir
from tests.support.rescue import in_transaction

HANGING = [("warning", "hanging-transaction")]
UNSEARCHED = "Only --deep can rule out a hanging transaction in 1 long active segment."


def payments(logs, *after, began_ms=T0 - HOUR, written_ms=T0 - HOUR, **options):
    """Producer 7 begins at offset 1. A megabyte follows `after`, and the last of it at `written_ms`."""
    if logs.kraft:
        logs.metadata.append(metadata.topic("__transaction_state"))
    filling = (batch(value=bytes(20_000), timestamp=at_ms) for at_ms in [began_ms] * 25 + [written_ms] * 25)
    opening = batch(timestamp=began_ms), in_transaction(7, timestamp=began_ms)
    logs.partition("payments").segment(*opening, *after, *filling, mtime=written_ms, **options)


def found(logs, *options):
    return [kind for kind in kinds(notable(logs.write(), *ROOMY, *options)) if "transaction" in kind[1]]


@pytest.mark.parametrize("kraft", [True, False])
@pytest.mark.parametrize("written_ms", [T0 - HOUR, T0], ids=["idle", "busy"])
def test_it_is_found_before_the_roll(tmp_path, kraft, written_ms):
    payments(logs := LogDir(tmp_path, kraft=kraft), written_ms=written_ms)
    assert found(logs) == found(logs, "--deep") == HANGING
    assert UNSEARCHED not in flowing(screen(logs.path, *ROOMY))


def test_one_that_has_ended_is_no_fault(logs):
    payments(logs, marker(7))
    assert found(logs) == []


def test_old_timestamps_do_not_make_a_young_transaction_hang(logs):
    payments(logs, marker(8, timestamp=T0 - SECOND), written_ms=T0)
    assert found(logs) == []


def test_a_record_timestamp_allows_no_abort(logs):
    payments(logs, written_ms=T0)
    logs.partition("__transaction_state").segment()
    [finding] = (f for f in ask("summary", logs.write(), *ROOMY)["findings"] if "hanging" in f["code"])
    assert (finding["severity"], "may be hanging" in finding["message"]) == ("warning", True)


@pytest.mark.parametrize("sign", [None, "a-group-stops-there", "a-later-abort"])
def test_beyond_the_allowance_it_takes_a_sign(logs, monkeypatch, sign):
    monkeypatch.setattr(open_transactions, "_MOST_BYTES_WITHOUT_A_SIGN", 0)
    if sign == "a-later-abort":
        abort = in_transaction(8), marker(8, commit=False, timestamp=T0 - HOUR)
        payments(logs, *abort, aborted=[AbortedTxn(8, 3, 5, last_stable_offset=1)])
    else:
        payments(logs)
    logs.commit("billing", "payments", 0, 1 if sign == "a-group-stops-there" else 0)
    assert found(logs) == (HANGING if sign else [])
    assert UNSEARCHED in flowing(screen(logs.path, *ROOMY))
    assert found(logs, "--deep") == HANGING
