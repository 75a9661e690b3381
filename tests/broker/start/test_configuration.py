"""Starts in which the configuration or the release does not fit the log dirs, and the printed repairs."""

import os
import re
import shutil

import pytest

from tests.broker import tools
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_2, KAFKA_3, KAFKA_4, KAFKA_4_3
from tests.broker.server import CLUSTER_ID
from tests.broker.shell import Shell
from tests.broker.start.lab import LOG_END, PARTITIONS, TOPIC, Lab
from tests.broker.waiting import wait_for
from tests.support.damage import set_property

OTHER_CLUSTER = "YW5vdGhlci1jbHVzdGVyLQ"
UNKNOWN_LEVEL = r"No MetadataVersion with (feature|metadata) (level|version) {0}|featureLevel={0}\b"


@pytest.fixture(scope="module")
def shell(lab):
    return Shell(lab.broker)


def blockers(answer):
    assert answer["will_start"] is False
    return {blocker["code"] for blocker in answer["blockers"]}


def remedy(answer, code):
    (found,) = [finding["remedy"] for finding in answer["findings"] if finding["code"] == code]
    return found


def empty_dir(lab, name):
    (path := lab.first.parent / name).mkdir()
    return path


def name_twice(lab):
    (link := lab.first.parent / "link").symlink_to(lab.second)
    lab.use_log_dirs(lab.first, lab.second, link)


# The change, the blocker that `verify` must name, and the broker's last words.
CASES = {
    "new-disk": (
        lambda lab: lab.use_log_dirs(lab.first, lab.second, empty_dir(lab, "third")),
        "missing-meta-properties",
        "No `meta.properties` found",
    ),
    "log-dir-does-not-exist": (
        lambda lab: lab.use_log_dirs(lab.first, lab.second, lab.first.parent / "absent"),
        "missing-meta-properties",
        "No `meta.properties` found",
    ),
    "unformatted": (
        lambda lab: lab.use_log_dirs(empty_dir(lab, "third")),
        "missing-meta-properties",
        "No readable meta.properties files found",
    ),
    "metadata-log-in-second-place": (
        lambda lab: lab.use_log_dirs(lab.second, lab.first),
        "misplaced-metadata-log",
        "Found unexpected metadata location",
    ),
    "one-log-dir-under-two-names": (name_twice, "id-mismatch", "Duplicate directory ID"),
    "zookeeper-identity-without-cluster-id": (
        lambda lab: (lab.second / "meta.properties").write_text("version=0\nbroker.id=1\n"),
        "id-mismatch",
        "cluster ID not found",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_node_does_not_start(lab, case):
    change, code, last_words = CASES[case]
    lab.restore("stopped")
    change(lab)
    answer = lab.verify_configured()

    output = lab.fail_to_start()

    assert re.search(last_words, output), output[-6000:]
    assert blockers(answer) == {code}


def test_formatting_with_another_cluster_id_fails_as_it_does_in_the_images(lab):
    lab.restore("stopped")
    (variables := lab.home / "kafka.env").write_text(f"CLUSTER_ID={OTHER_CLUSTER}\nKAFKA_NODE_ID=1\n")
    assert lab.verify_configured()["will_start"] is True
    answer = lab.verify("--broker-config", variables)

    with pytest.raises(RuntimeError, match=r"Invalid cluster\.id"):
        tools.run(KAFKA_4, "kafka-storage", "format", "-g", "-t", OTHER_CLUSTER, "-c", lab.broker.properties)

    assert answer["will_start"] is None
    assert "cluster-id-differs" in {finding["code"] for finding in answer["findings"]}


@pytest.mark.parametrize("place", ["bootstrap.checkpoint", "__cluster_metadata-0"])
def test_an_older_release_fails_on_a_newer_metadata_version(lab, place):
    lab.restore("stopped")
    if place == "bootstrap.checkpoint":
        lab.use_log_dirs(empty_dir(lab, "formatted"))  # since 4.4, formatting writes no such file
        lab.verify_configured()  # it writes the properties
        tools.run(KAFKA_4_3, "kafka-storage", "format", "-t", CLUSTER_ID, "-c", lab.broker.properties)
    lab.broker.version = KAFKA_3
    answer = lab.verify_configured("--kafka-version", KAFKA_3)

    output = lab.fail_to_start()

    # In the log, it may first meet a record whose version came with that level.
    assert re.search(UNKNOWN_LEVEL.format("3[03]") + "|Can't read version", output), output[-6000:]
    assert blockers(answer) == {"unsupported-metadata-version"}
    assert all(place in blocker["file"] for blocker in answer["blockers"])


def test_a_newer_release_fails_on_a_metadata_version_that_is_too_old(lab):
    lab.restore("stopped")
    lab.use_log_dirs(empty_dir(lab, "old"))
    lab.verify_configured()
    arguments = "format", "-t", CLUSTER_ID, "-c", lab.broker.properties, "--release-version", "3.3-IV0"
    tools.run(KAFKA_3, "kafka-storage", *arguments)
    lab.broker.version = KAFKA_3
    lab.broker.start().stop()
    assert lab.verify_configured("--kafka-version", KAFKA_3)["will_start"] is True
    lab.broker.version = KAFKA_4
    answer = lab.verify_configured("--kafka-version", KAFKA_4)

    output = lab.fail_to_start()

    assert re.search(UNKNOWN_LEVEL.format(4), output), output[-6000:]
    assert blockers(answer) == {"unsupported-metadata-version"}


def test_a_migrated_broker_with_lost_and_found_beside_its_metadata_log(lab):
    lab.restore("stopped")
    metadata_dir = empty_dir(lab, "metadata")
    (metadata_dir / "lost+found").mkdir()
    shutil.move(lab.metadata, metadata_dir)
    identity = f"version=0\nbroker.id=1\ncluster.id={CLUSTER_ID}\n"
    (metadata_dir / "meta.properties").write_text(identity)
    for file in (lab.first / "meta.properties", lab.second / "meta.properties"):
        file.write_text(identity + re.search(r"directory\.id=.*", file.read_text())[0])
    (lab.partition(3) / "partition.metadata").unlink()
    lab.broker.settings["metadata.log.dir"] = metadata_dir
    answers = lab.verify_configured(), lab.verify(metadata_dir)

    ends = lab.serve([2, 3])

    assert (ends, lab.strays()) == ({2: LOG_END, 3: 0}, {f"{TOPIC}-3"})
    for answer in answers:
        assert (answer["will_start"], [row["partition"] for row in answer["set_aside"]]) == (True, [3])


def test_the_printed_format_and_rebuild_lose_nothing(lab, shell):
    lab.restore("stopped")
    lab.use_log_dirs(lab.first, lab.second, empty_dir(lab, "third"))
    index = lab.logs(5)[1].with_suffix(".index")
    sound = index.read_bytes()
    os.truncate(index, len(sound) - 1)
    answer = lab.verify_configured()

    for code in ("missing-meta-properties", "bad-index"):
        shell.run(remedy(answer, code)["command"])

    assert lab.verify_configured()["will_start"] is True
    assert lab.serve() == dict.fromkeys(range(PARTITIONS), LOG_END)
    assert (lab.strays(), index.read_bytes()) == (set(), sound)
    for code in ("missing-meta-properties", "bad-index"):
        assert "is running" in shell.refusal(remedy(answer, code)["command"])
    assert index.read_bytes() == sound


def test_a_rebuild_is_withheld_where_it_would_truncate(lab):
    lab.restore("stopped")
    log = lab.logs(5)[1]
    size = log.stat().st_size
    log.write_bytes(log.read_bytes()[:-1] + b"?")
    os.truncate(log.with_suffix(".index"), 7)
    assert remedy(lab.verify_configured(), "bad-index")["command"] is None

    log.with_suffix(".index").unlink()
    lab.serve([5])

    assert log.stat().st_size < size


def test_format_is_withheld_where_it_would_take_every_partition_offline(lab):
    lab.restore("stopped")
    kept = {f"{TOPIC}-{number}" for number in lab.numbers_in(lab.second)}
    shutil.rmtree(lab.first)  # as if the disk with the metadata log were not mounted
    lab.first.mkdir()
    advice = remedy(lab.verify_configured(), "missing-meta-properties")
    assert (advice["withheld"], advice["command"]) == (True, None)

    tools.run(KAFKA_4, "kafka-storage", "format", "-g", "-t", CLUSTER_ID, "-c", lab.broker.properties)
    answer = lab.verify_configured()
    lab.broker.start()

    assert lab.strays() == kept
    assert {f"{TOPIC}-{row['partition']}" for row in answer["set_aside"]} == kept


def test_a_zookeeper_brokers_log_dirs_under_kraft_go_offline(lab):
    lab.restore("stopped")
    shutil.rmtree(lab.metadata)
    for log_dir in (lab.first, lab.second):
        (log_dir / "meta.properties").write_text(f"version=0\nbroker.id=1\ncluster.id={CLUSTER_ID}\n")
    answer = lab.verify_configured()

    lab.broker.start()

    wait_for(lambda: len(lab.strays()) == PARTITIONS, "every folder to be set aside")
    assert (answer["will_start"], len(answer["set_aside"])) == (None, PARTITIONS)


def test_a_zookeeper_broker_refuses_other_ids_and_accepts_an_empty_log_dir(tmp_path):
    with running_broker(KAFKA_2, tmp_path, log_dirs=("data/first", "data/second")) as broker:
        broker.stop()
        lab = Lab(broker)
        file = lab.second / "meta.properties"
        identity = file.read_text()
        with lab.broker:
            set_property(lab.second, "cluster.id", OTHER_CLUSTER)
            assert blockers(lab.verify_configured()) == {"id-mismatch"}
            assert "InconsistentBrokerMetadataException" in lab.fail_to_start()

            for log_dir in (lab.first, lab.second):
                formatted = identity.replace("version=0", "version=1").replace("broker.id", "node.id")
                (log_dir / "meta.properties").write_text(formatted)
            assert blockers(lab.verify_configured()) == {"wrong-mode"}
            assert re.search(r"(?i)unexpected version|version of 0", lab.fail_to_start())

            (lab.first / "meta.properties").write_text(identity)
            shutil.rmtree(lab.second)
            assert lab.verify_configured()["will_start"] is True
            lab.broker.start()
