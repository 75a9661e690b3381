"""The first screen of the folder that keeps deleted records."""

import shlex
import shutil

import pytest

import logparse
from tests.features.summary.test_first_screen import paste
from tests.features.summary.test_summary import flowing, screen
from tests.support.cli import ask, run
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
    assert ("--into clicks-restored" in " ".join(command)) == (not is_deleted)


@pytest.fixture
def kept(logs, known_defaults):
    """A deleted topic and a cut one, after the broker has removed its own files."""
    dropped = logs.partition("clicks", state="delete")
    dropped.segment(batch(5, key=b"k"))
    logs.metadata += [metadata.topic("clicks"), metadata.remove_topic(metadata.id_for("clicks"))]
    partition = logs.partition("orders", config={"retention.ms": DAY}, log_start=5)
    cut = partition.segment(batch(5, key=b"k", timestamp=T0 - HOUR), state="deleted")
    partition.segment(batch(2, key=b"other"))
    for finding in ask("summary", logs.write(), "--now", T0, *known_defaults)["findings"][:2]:
        paste(finding["remedy"]["command"])
    shutil.rmtree(dropped.path)
    for file in cut.file().parent.glob("*.deleted"):
        file.unlink()
    return f"{logs.path}-kept"


@pytest.mark.parametrize(
    "question", [["explain"], ["predict"], ["plan", "--free", "1KiB"], ["groups"], ["replicas"], ["top"]]
)
def test_a_question_about_a_broker_leaves_it_out(logs, kept, question):
    alone = run(*question, kept)
    assert alone.exit_code == 2 and "kept files, which no broker serves or removes" in alone.stderr
    assert run(*question, kept, logs.path, "--now", T0) == run(*question, logs.path, "--now", T0)


def test_so_does_the_library(logs, kept):
    both = logparse.inspect(kept, logs.path, now=T0)
    assert {deletion.partition.log_dir for deletion in logparse.predict(both).deletions} == {str(logs.path)}
    assert [usage.broker.log_dirs[0].path for usage in logparse.explain(both).brokers] == [str(logs.path)]
    assert "kept-files" in [finding.code for finding in logparse.summary(both).findings]
    with pytest.raises(logparse.PathError, match="holds kept files"):
        logparse.plan(logparse.inspect(kept, now=T0), 1024)


def test_beside_its_log_dir_it_is_named_and_is_no_broker(logs, kept):
    answer = ask("summary", kept, logs.path, "--now", T0)
    assert [broker["broker_id"] for broker in answer["brokers"]] == [1]
    assert "kept-files" in [finding["code"] for finding in answer["findings"]]


def test_nothing_promises_that_a_broker_removes_it(logs, kept):
    found = ask("explain", kept, logs.path, "--key", "k", "--now", T0)
    copies = found["records"]
    assert {(copy["cause"], copy["removed_by_ms"]) for copy in copies} == {("kept-folder", None)}
    assert "among the kept files" in flowing(run("explain", kept, "--topic", "orders", "--offset", 3).stdout)
    assert "removes" not in run("verify", kept).stdout + run("dump", kept, "--include-deleted").stderr
    assert [line.split()[-1] for line in run("ls", kept).stdout.splitlines()[1:3]] == ["kept", "kept"]


def test_an_export_without_the_deleted_records_does_not_call_them_lost(kept, tmp_path):
    result = run("export", kept, "-o", tmp_path / "out")
    assert result.exit_code == 2 and "of clicks and orders, add --include-deleted" in result.stderr
