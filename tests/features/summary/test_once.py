"""The screens say a thing once, and stay one screen."""

import tarfile

import pytest

from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import DAY, HOUR, LogDir


def messages(path, code):
    return [f["message"] for f in ask("summary", path, "--now", T0)["findings"] if f["code"] == code]


def test_groups_with_the_same_trouble_share_a_finding(cluster):
    for topic, left_ms in ("orders", 2 * HOUR), ("clicks", HOUR):
        cluster.topic(topic, [7 * DAY - left_ms, 0])
    for copy in cluster.topic("audit", [HOUR, 0]):
        copy.log_start = 10
    for group, topic in ("a", "orders"), ("b", "orders"), ("c", "clicks"), ("d", "audit"), ("e", "audit"):
        cluster.commit(group, topic, 3)
    text = " ".join(run("summary", cluster.write(), "--now", T0).stdout.split())
    assert text.count("Group") == 2
    assert "Groups c, a and b start to lose unread records of clicks and orders, the first in 1h." in text
    assert "Groups d and e have lost 14 unread offsets of audit." in text
    each = [f"Group {group} has lost 7 unread offsets of audit." for group in "de"]
    assert messages(cluster.path, "group-lost-data") == each


def test_a_transaction_that_hangs_in_several_partitions_is_told_once(logs):
    for number in range(3):
        opened = batch(timestamp=T0 - DAY, producer_id=7, transactional=True)
        logs.partition("pay", number).segment(opened, mtime=T0 - DAY)
    text = " ".join(run("summary", logs.write(), "--now", T0, "--deep").stdout.split())
    assert (text.count("hanging."), "The same goes for pay-1 and pay-2." in text) == (1, True)


@pytest.mark.parametrize(("own", "is_told"), [({}, True), ({"retention.ms": DAY}, False)])
def test_only_a_changelog_with_its_own_limit_is_meant_to_expire(logs, own, is_told):
    logs.partition("app-store-changelog", config={"cleanup.policy": "delete", **own}).segment(batch())
    assert bool(messages(logs.write(), "state-expires")) == is_told


def test_an_archive_shows_a_wrong_owner(logs, tmp_path):
    def owned(member):
        return member.replace(uid=0 if "orders-0" in member.name else 1000, gid=0, mode=0o755, deep=False)

    logs.partition("orders").segment(batch())
    with tarfile.open(tmp_path / "logs.tar", "w") as archive:
        archive.add(logs.write(), "logs", filter=owned)
    (message,) = messages(tmp_path / "logs.tar", "wrong-owner")
    assert "user 1000, who cannot use orders-0" in message


@pytest.mark.parametrize("command", ["ls", "predict", "explain", "groups", "replicas", "metrics"])
def test_a_broker_without_partitions_is_an_answer(tmp_path, command):
    assert run(command, LogDir(tmp_path, kraft=False).write()).exit_code == 0


@pytest.mark.parametrize(("name_length", "has_command"), [(5, True), (240, False)])
def test_explain_fits_its_screen_with_a_command(cluster, name_length, has_command):
    for number in range(8):
        cluster.topic(f"topic-{number}", [9 * DAY, DAY, HOUR, 0], on=[1 + number % 3])
    cluster.topic("f" * name_length, [-900 * DAY, 9 * DAY, 0])
    question = "explain", cluster.write(), "--now", T0, "--disk-size", cluster.disk_size(0.95)
    screen = run(*question, env={"COLUMNS": "80" if has_command else "40"})
    assert (screen.stdout + screen.stderr).count("\n") <= 40
    assert ("kafka-delete-records" in screen.stdout) == has_command
    assert "kafka-delete-records" in run(*question, "--all").stdout
