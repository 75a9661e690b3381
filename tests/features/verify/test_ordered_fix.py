"""What may be moved out of a broker that will not start. tests/broker/start runs the command."""

import shutil
import subprocess

import pytest

from tests.support import damage
from tests.support.cli import ask, run
from tests.support.cluster import RECORDS, Cluster
from tests.support.encoder import T0
from tests.support.logdir import HOUR


def damaged(tmp_path, **assignment):
    """The copies of orders-0. That of broker 1 stops it."""
    cluster = Cluster(tmp_path)
    copies = cluster.topic("orders", [HOUR], **assignment)
    cluster.brokers[1].running = False
    cluster.write()
    damage.garble(copies[0].path / "leader-epoch-checkpoint")
    return copies


def steps(*paths):
    (fix,) = ask("verify", *paths, "--now", T0, exit_code=1)["fixes"]
    return fix["steps"]


def test_a_folder_goes_only_while_a_sound_replica_that_was_in_sync_leads(tmp_path):
    own, second, _ = damaged(tmp_path)
    assert "--led-by orders:0=2,3 " in steps(tmp_path)[0]["command"]
    assert not steps(tmp_path)[0]["advice"]["unseen"]
    assert "were not checked" in steps(own.path.parent)[0]["advice"]["unseen"][0]
    damage.bad_crc(second.segments[0].file(), 0)
    assert "--led-by orders:0=3 " in steps(tmp_path)[0]["command"]


def test_a_broker_that_gives_up_a_replica_cannot_be_elected_with_an_empty_log(tmp_path):
    own, *_ = damaged(tmp_path)
    marker = own.path.parent / ".kafka_cleanshutdown"
    guards, _, change = steps(tmp_path)[0]["command"].partition("&& mkdir")
    assert "--given-up orders=1 " in guards and "brokerEpoch" in marker.read_text()
    subprocess.run(["bash", "-c", f"mkdir{change}"], check=True)
    assert (marker.read_text(), own.path.exists()) == ("", False)


@pytest.mark.parametrize(("second_epoch_at", "leaders"), [(0, "3"), (RECORDS - 1, "3"), (RECORDS, "2,3")])
def test_a_replica_that_wrote_committed_offsets_anew_is_not_sound(tmp_path, second_epoch_at, leaders):
    """Broker 2 has led with an empty or a shorter log, and has grown as long again."""
    _, second, _ = damaged(tmp_path)
    (second.path / "leader-epoch-checkpoint").write_text(
        f"0\n2\n0 0\n1 {second_epoch_at}\n" if second_epoch_at else "0\n1\n1 0\n"
    )
    assert f"--led-by orders:0={leaders} " in steps(tmp_path)[0]["command"]


@pytest.mark.parametrize("assignment", [{"on": [1]}, {"isr": [1]}])
def test_the_only_copy_in_sync_stays(tmp_path, assignment):
    damaged(tmp_path, **assignment)
    assert [step["command"] for step in steps(tmp_path)] == [None, None]


def test_an_archive_gets_no_command(tmp_path):
    damaged(tmp_path / "cluster")
    moving, _ = steps(shutil.make_archive(tmp_path / "copy", "tar", tmp_path / "cluster"))
    assert (moving["text"], moving["command"]) == ("To move orders-0 out", None)


def test_the_screen_gives_one_fix_and_no_word_of_a_backup(tmp_path):
    damaged(tmp_path)
    text = " ".join(run("verify", tmp_path, "--now", T0).stdout.split())
    assert "To get broker 1 started, in this order: 1. To move orders-0 out" in text
    assert "2. Start the broker." in text and "backup" not in text


def test_no_start_is_advised_while_recovery_would_destroy_records(crashed):
    (crashed.first / "old stuff").mkdir()
    assert crashed.verify()["fixes"][0]["steps"][-1]["text"] == "Start the broker."
    damage.bad_crc(crashed.logs[-1])
    assert crashed.verify()["fixes"][0]["steps"][-1]["text"].startswith("Do not start the broker yet")


def test_the_command_keeps_everything_and_runs_once(stopped):
    (stopped.first / "old stuff").mkdir()
    (stopped.folder / "copy.log").write_text("kept")
    damage.garble(stopped.first / "recovery-point-offset-checkpoint")
    command = ["bash", "-c", stopped.verify()["fixes"][0]["steps"][0]["command"]]
    assert [subprocess.run(command, capture_output=True).returncode for _ in range(2)] == [0, 1]
    assert stopped.verify()["will_start"] is True
    assert [file.read_text() for file in stopped.home.glob("first.moved-out/*/events-0/*")] == ["kept"]


def test_the_recovery_points_stay_where_recovery_would_cut_at_old_damage(crashed):
    damage.garble(crashed.first / "recovery-point-offset-checkpoint")
    damage.bad_crc(crashed.logs[0])
    assert crashed.verify().remedy("bad-checkpoint") is None


def test_a_folder_that_may_be_a_renamed_partition_stays(stopped):
    stopped.folder.rename(stopped.first / "events.bak")
    assert stopped.verify().remedy("foreign-directory") is None
