"""The first screen of the folder that keeps deleted records."""

import shlex

import pytest

from tests.features.summary.test_first_screen import paste
from tests.features.summary.test_summary import flowing, screen
from tests.support.cli import ask
from tests.support.encoder import T0, batch, metadata
from tests.support.logdir import DAY, HOUR


@pytest.mark.parametrize("is_deleted", [True, False], ids=["deleted", "cut"])
def test_it_says_what_is_there_and_how_to_put_it_back(logs, known_defaults, is_deleted):
    if is_deleted:
        segment = logs.partition("clicks", state="delete").segment(batch(5))
        logs.metadata += [metadata.topic("clicks"), metadata.remove_topic(metadata.id_for("clicks"))]
    else:
        partition = logs.partition("clicks", config={"retention.ms": DAY}, log_start=5)
        segment = partition.segment(batch(5, timestamp=T0 - HOUR), state="deleted")
        partition.segment(batch(2))
    advised = ask("summary", logs.write(), "--now", T0, *known_defaults)["findings"][0]["remedy"]
    paste(advised["command"])
    paste(advised["command"])
    kept = f"{logs.path}-kept"
    text = flowing(screen(kept, "--now", T0))
    assert text.startswith("These are kept files, and no log dir of a broker.")
    assert (
        f"the kept files of clicks ({segment.size} B in 1 partition)" in text and "segments restore" in text
    )
    assert "0 B in" not in text and "Leftovers" not in text
    [finding] = (f for f in ask("summary", kept, "--now", T0)["findings"] if f["code"] == "kept-files")
    command = shlex.split(finding["remedy"]["command"])
    assert command[:6] == ["segments", "restore", kept, str(logs.path), "--topic", "clicks"]
    assert ("--include-deleted" in command) == (not is_deleted)
