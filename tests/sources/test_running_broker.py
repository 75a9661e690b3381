"""Finding the broker. Each test builds its own process table, in the layout of /proc."""

import os
import shutil

import pytest

from logparse.sources.host import Host
from logparse.sources.processes import ProcessTable
from tests.support.cli import ask, run
from tests.support.encoder import T0, batch
from tests.support.logdir import LogDir, write_file

JAVA = "/usr/bin/java", "-Xmx1G", "-cp", "/opt/kafka/libs/*", "kafka.Kafka"
SECRET = "hunter2-secret"


class Machine:
    def __init__(self, folder):
        self.folder, self.table = folder, folder / "proc"
        self.host = Host(default_log_dir=str(folder / "default"), processes=ProcessTable(str(self.table)))
        self.start(1, "/sbin/init")
        (self.table / "stat").write_text(f"cpu 1 2 3\nbtime {T0 // 1000}\n")
        (self.table / "self").symlink_to("1")

    def start(self, pid, *arguments, environment=(), root="/", cwd="/"):
        """The process began when the machine booted, at T0."""
        entry = self.table / str(pid)
        entry.mkdir(parents=True)
        (entry / "cmdline").write_text("".join(f"{word}\0" for word in arguments))
        (entry / "environ").write_text("".join(f"{word}\0" for word in environment))
        (entry / "stat").write_text(f"{pid} (a) b) S" + " 0" * 40)
        (entry / "mountinfo").write_text(f"mounts of {root}")
        (entry / "root").symlink_to(root)
        (entry / "cwd").symlink_to(cwd)

    def log_dir(self, name="logs", broker_id=1):
        logs = LogDir(self.folder / name, broker_id=broker_id)
        logs.partition("orders").segment(batch(3))
        path = logs.write()
        (path / ".lock").touch()
        return path

    def properties(self, *lines, name="server.properties", mtime=T0 + 5000):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_file(self.folder / name, "\n".join(lines).encode(), mtime)
        return self.folder / name

    def ls(self, *args):
        return ask("ls", *args, "--topic=orders", host=self.host)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def data(machine):
    return machine.log_dir()


@pytest.fixture
def file(machine, data):
    return machine.properties(f"log.dirs={data}", "log.retention.ms=1000", f"ssl.key.password={SECRET}")


def retention(answer):
    settings = (partition["config"]["retention.ms"] for partition in answer["partitions"])
    return [(setting["value"], setting["source"], setting.get("settled_by")) for setting in settings]


def known(value):
    return value, "broker-config-file", None


def assumed(value):
    return value, "broker-config-file", "--broker-config"


UNKNOWN = "604800000", "assumed-default", "--broker-config"


def messages(answer, code):
    return [finding["message"] for finding in answer["findings"] if finding["code"] == code]


def test_the_suite_does_not_see_this_machines_processes():
    with pytest.raises(FileNotFoundError):
        next(Host().processes.with_word(b""))


def test_without_a_path_the_broker_is_found_and_named(machine, data, file):
    machine.start(42, *JAVA, file)
    answer = machine.ls()
    assert (answer["partitions"][0]["log_dir"], retention(answer)) == (str(data), [known("1000")])
    said = f"process 42, with its logs in {data}. Its settings come from {file}"
    assert said in messages(answer, "running-broker")[0]
    assert said in run("predict", host=machine.host).stderr
    assert said in run("watch", "--for=1ms", "--interval=1ms", host=machine.host).stderr
    assert run("predict", "--quiet", host=machine.host).stderr == ""


@pytest.mark.parametrize("words", [["--override", "log.retention.ms=2"], ["--override=log.retention.ms=2"]])
def test_an_override_beats_the_file(machine, file, words):
    machine.start(42, *JAVA, file, *words)
    answer = machine.ls()
    assert (retention(answer), messages(answer, "setting-not-applied")) == ([known("2")], [])


def test_the_native_image(machine, file):
    machine.start(42, "/opt/kafka/kafka.Kafka", "start", "--config", file, "-Dkafka.logs.dir=/x")
    assert retention(machine.ls()) == [known("1000")]


def test_the_environment_neither_beats_nor_adds_to_the_file(machine, file):
    variables = "KAFKA_LOG_RETENTION_MS=5", "KAFKA_LOG_RETENTION_BYTES=6", f"KAFKA_SSL_KEY_PASSWORD={SECRET}"
    machine.start(42, *JAVA, file, environment=variables)
    answer = machine.ls()
    assert retention(answer) == [known("1000")]
    assert answer["partitions"][0]["config"]["retention.bytes"]["value"] == "-1"
    assert len(messages(answer, "setting-not-applied")) == 2
    assert SECRET not in str(answer)


def test_the_environment_fills_in_a_config_provider(machine, data):
    provider = "config.providers.e.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider"
    file = machine.properties("config.providers=e", provider, "log.dirs=${e:D}", "log.retention.ms=${e:MS}")
    machine.start(42, *JAVA, file, environment=[f"D={data}", "MS=7"])
    assert retention(machine.ls()) == [known("7")]


@pytest.mark.parametrize("path", ["/absent/server.properties", "/dev/stdin"])
def test_without_the_file_the_environment_is_only_assumed(machine, data, path):
    variables = f"KAFKA_LOG_DIRS={data}", "KAFKA_LOG_RETENTION_MS=5", f"KAFKA_SSL_KEY_PASSWORD={SECRET}"
    machine.start(42, *JAVA, path, environment=variables)
    answer = machine.ls()
    assert retention(answer) == [assumed("5")]
    assert "cannot be read" in messages(answer, "setting-unknown")[0]
    assert SECRET not in str(answer)


def test_a_file_that_changed_after_the_start_is_only_assumed(machine, data):
    machine.start(42, *JAVA, machine.properties(f"log.dirs={data}", "log.retention.ms=9", mtime=T0 + 600_000))
    answer = machine.ls()
    assert retention(answer) == [assumed("9")]
    assert "changed after the broker started" in messages(answer, "setting-unknown")[0]


def test_relative_paths_start_at_the_brokers_folder(machine, data):
    file = machine.properties("log.dirs=../logs", "log.retention.ms=3", name="kafka/config/s.properties")
    machine.start(42, *JAVA, "config/s.properties", cwd=file.parents[1])
    answer = machine.ls()
    assert (answer["partitions"][0]["log_dir"], retention(answer)) == (str(data), [known("3")])


def test_containers_with_the_same_paths_keep_their_own_settings(machine):
    for number in (1, 2):
        root = machine.log_dir(f"c{number}/data", number).parent
        machine.properties("log.dirs=/data", f"log.retention.ms={number}", name=f"c{number}/opt/k-4/s.conf")
        (root / "opt/kafka").symlink_to("/opt/k-4")
        machine.start(40 + number, *JAVA, "kafka/s.conf", root=root, cwd=root / "opt")
    answer = machine.ls()
    assert retention(answer) == [known("1"), known("2")]
    assert answer["partitions"][1]["log_dir"] == f"{machine.table}/42/root/data"
    assert retention(machine.ls(machine.folder / "c2/data")) == [known("2")]


def test_a_path_gets_the_settings_only_if_it_is_the_brokers_own(machine, data, file):
    machine.start(42, *JAVA, file)
    copy, other = shutil.copytree(data, machine.folder / "copy"), machine.log_dir("other", 2)
    assert retention(machine.ls(data)) == retention(machine.ls(data / "orders-0")) == [known("1000")]
    assert retention(machine.ls(data, other)) == [known("1000"), UNKNOWN]
    answer = machine.ls(copy)
    assert (retention(answer), messages(answer, "running-broker")) == ([UNKNOWN], [])


@pytest.mark.parametrize("has_path", [False, True])
def test_options_win(machine, data, file, has_path):
    machine.start(42, *JAVA, file)
    paths, given = [data] if has_path else [], machine.properties("log.retention.hours=1", name="given")
    assert retention(machine.ls(*paths, "--broker-config", given)) == [known("3600000")]
    assert retention(machine.ls(*paths, "--set", "retention.ms=4")) == [("4", "set", None)]


def test_kafkas_default_folder_comes_first(machine, file):
    machine.start(42, *JAVA, file)
    default = machine.log_dir("default")
    assert [partition["log_dir"] for partition in machine.ls()["partitions"]] == [str(default)]


@pytest.mark.parametrize("has_our_mounts", [True, False])
def test_another_users_broker_is_read_only_if_its_paths_are_ours(machine, file, monkeypatch, has_our_mounts):
    machine.start(42, *JAVA, file, root="/" if has_our_mounts else machine.folder)
    readlink = os.readlink

    def guarded(path):
        if str(path).startswith(f"{machine.table}/42/"):
            raise PermissionError(13, "Permission denied")
        return readlink(path)

    monkeypatch.setattr(os, "readlink", guarded)
    result = run("ls", host=machine.host)
    assert result.exit_code == (0 if has_our_mounts else 2)
    assert ("Run `segments` as the broker's user" in result.stderr) != has_our_mounts


def test_a_broker_that_cannot_be_read_is_reported_beside_the_others(machine, file):
    machine.start(42, *JAVA, file)
    machine.start(43, *JAVA, "/absent/server.properties")
    assert "process 43, but its log.dirs is unknown" in messages(machine.ls(), "broker-not-read")[0]


def test_programs_that_only_mention_the_broker(machine, file):
    machine.start(40, "grep", "kafka.Kafka", file)
    machine.start(41, "sudo", *JAVA, file)
    machine.start(42, *JAVA)
    result = run("ls", host=machine.host)
    assert (result.exit_code, "No running broker was found" in result.stderr) == (2, True)


def test_without_a_process_table(machine, data):
    shutil.rmtree(machine.table)
    result = run("ls", host=machine.host)
    assert (result.exit_code, f"Finding a running broker needs {machine.table}" in result.stderr) == (2, True)
    assert retention(machine.ls(data)) == [UNKNOWN]


def test_the_brokers_own_log_is_found(machine, data, file):
    lines = (
        "[2031-01-02 03:04:05,678] ERROR [kafka-log-cleaner-thread-0]: Error due to",
        "a.b.OddException: why",
    )
    machine.properties(*lines, name="applogs/log-cleaner.log.2031-01-02-03")
    machine.start(42, JAVA[0], f"-Dkafka.logs.dir={machine.folder}/applogs", *JAVA[1:], file)
    assert messages(machine.ls(), "cleaner-died")[0].endswith("OddException: why.")
