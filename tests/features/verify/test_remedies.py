"""A repair is printed only if the disk shows that it is safe. tests/broker/start runs these commands."""

import os
import shutil
import subprocess

import pytest

from tests.features.verify.bench import BATCH, Bench
from tests.support import damage
from tests.support.encoder import metadata

FORMAT = "missing-meta-properties"


@pytest.fixture
def new_disk(stopped):
    (path := stopped.home / "new").mkdir()
    return path


def assert_withheld(advice, reason):
    assert (advice["withheld"], advice["command"], advice["loss"]) == (True, None, None)
    assert any(reason in (precondition["doubt"] or "") for precondition in advice["preconditions"])


def test_a_new_disk_of_a_complete_node_may_be_formatted(stopped, new_disk):
    option = stopped.configure(stopped.first, new_disk)
    assert stopped.verify(*option).remedy(FORMAT)["command"].rpartition(" && ")[2] == (
        "kafka-storage.sh format --ignore-formatted --no-initial-controllers "
        f"--cluster-id {metadata.id_for('cluster')} --config {option[1]}"
    )


def test_a_log_dir_with_data_is_not_formatted(stopped):
    ((second := stopped.add_second()) / "meta.properties").unlink()
    assert_withheld(
        stopped.verify(*stopped.configure(stopped.first, second)).remedy(FORMAT), "There are files"
    )


def test_a_disk_that_is_not_mounted_is_not_formatted(stopped):
    shutil.rmtree(second := stopped.add_second())
    second.mkdir()
    assert_withheld(
        stopped.verify(*stopped.configure(stopped.first, second)).remedy(FORMAT), "lacks 1 partition"
    )


def test_the_place_of_the_metadata_log_is_not_formatted(stopped, new_disk):
    for log_dirs in ([new_disk], [new_disk, stopped.first]):
        assert_withheld(
            stopped.verify(*stopped.configure(*log_dirs)).remedy(FORMAT), "no complete metadata log"
        )


def test_nothing_is_formatted_on_a_part_of_the_evidence(stopped, new_disk):
    option = stopped.configure(stopped.first, new_disk, "/elsewhere/data")
    assert_withheld(stopped.verify(stopped.home, *option).remedy(FORMAT), "on the node")
    assert "kafka-storage" not in stopped.screen(stopped.home, *option)


def spoil_index(bench):
    os.truncate(index := bench.logs[1].with_suffix(".index"), 7)
    return index


def test_the_indexes_of_a_sound_log_may_be_rebuilt(stopped):
    index = spoil_index(stopped)
    before = set(index.parent.iterdir())
    subprocess.run(["bash", "-c", stopped.verify().remedy("bad-index")["command"]], check=True)
    assert before - set(index.parent.iterdir()) == {index, index.with_suffix(".timeindex")}
    assert "events 0 0" in (index.parent.parent / "recovery-point-offset-checkpoint").read_text().splitlines()


@pytest.mark.parametrize("segment", [1, 2])
def test_no_index_is_rebuilt_in_a_damaged_partition(stopped, segment):
    spoil_index(stopped)
    damage.bad_crc(stopped.logs[segment])
    assert_withheld(stopped.verify().remedy("bad-index"), "truncates")


def test_no_index_is_removed_under_a_running_broker(crashed):
    spoil_index(crashed)
    assert_withheld(crashed.verify().remedy("bad-index"), "Stop the broker")


@pytest.mark.parametrize("option", [(), ("--kafka-version", "1.1")])
def test_no_index_is_removed_if_the_release_may_not_rebuild_it(tmp_path, option):
    bench = Bench(tmp_path, running=False, kraft=False)
    (bench.folder / "partition.metadata").unlink()
    spoil_index(bench)
    assert_withheld(bench.verify(bench.first, *option).remedy("bad-index"), "before Kafka 2.3")


def test_preallocated_space_is_no_loss(crashed):
    os.truncate(crashed.logs[3], 20 * BATCH.size)
    answer = crashed.verify()
    assert (answer.files("start-trims", "info"), answer.files("start-truncates", "info")) == (
        crashed.logs[3:],
        [],
    )
