"""Each text file, as a real broker's tools wrote it, means the same however it was saved or pasted."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from logparse.config.broker_file import read_broker_file
from logparse.config.offsets_file import read_offsets_file
from logparse.config.text import decode
from logparse.config.topic_file import read_topic_files
from tests.support.cli import run

FIXTURES = Path(__file__).parents[2] / "fixtures"
RECORDINGS = ["kafka-2.8", "kafka-3.9", "kafka-4.3-edges"]
OPTIONS = ["--broker-config", "--topic-config", "--offsets"]
WARNINGS = """Defaulted container "kafka" out of: kafka, init (init)
SLF4J: Class path contains multiple SLF4J bindings.
[2026-03-01 12:00:00,000] WARN [AdminClient clientId=adminclient-1] Connection to node -1 was lost
"""
FORMS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "crlf through a tty": lambda text: text.replace("\n", "\r\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": lambda text: f"# café\n{text}".encode("cp1252"),
    "gb18030": lambda text: f"# 日志保留时间\n{text}".encode("gb18030"),
    "shift jis": lambda text: f"# ログの保持期間\n{text}".encode("shift_jis"),
    "colour on every line": lambda text: re.sub(r"(?m)^(.+)$", "\x1b[36m\\1\x1b[0m", text).encode(),
    "tabs as spaces": lambda text: text.expandtabs().encode(),
    "blanks collapsed": lambda text: re.sub(r"[ \t]+", " ", text).encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "indented": lambda text: re.sub(r"(?m)^", "    ", text).encode(),
    "trailing blanks": lambda text: text.replace("\n", "  \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "code fence": lambda text: f"```\n{text}```\n".encode(),
    "prompt": lambda text: f"\x1b[32mops@kafka-0\x1b[0m:~$ ./describe.sh\n{text}ops@kafka-0:~$ ".encode(),
    "windows prompt": lambda text: f"PS C:\\users\\ops> .\\describe.bat\n{text}".encode(),
    "warnings": lambda text: (WARNINGS + text).encode(),
    "twice": lambda text: (text + text).encode(),
}


@pytest.fixture(params=FORMS)
def resaved(request, tmp_path):
    def save(path):
        (tmp_path / path.name).write_bytes(FORMS[request.param](path.read_text()))
        return str(tmp_path / path.name)

    return save


def truth(recording):
    return json.loads((FIXTURES / recording / "truth.json").read_text())


def test_server_properties(resaved):
    file = read_broker_file(resaved(FIXTURES / "kafka-3.9/server.properties"))
    assert (file.node_id, file.log_dirs) == (1, ("/tmp/kafka-logs", "/tmp/kafka-logs-2"))
    assert file.values["log.retention.minutes"] == "600000"
    assert file.values["log.retention.check.interval.ms"] == "5000"


@pytest.mark.parametrize("name", ["kafka-topics.txt", "kafka-configs.txt", "kafka-configs-all.txt"])
def test_topic_descriptions(resaved, name):
    own = read_topic_files([resaved(FIXTURES / "tutorial" / name)]).own
    assert own["events"]["retention.ms"] == "60000"
    assert own["events"]["segment.ms"] == "10000"
    assert own["__consumer_offsets"]["cleanup.policy"] == "compact"
    assert set(own) == {"orders", "events", "payments", "__consumer_offsets"}


@pytest.mark.parametrize("recording", RECORDINGS)
def test_consumer_groups(resaved, recording):
    listed = read_offsets_file(resaved(FIXTURES / recording / "kafka-consumer-groups.txt"))
    committed = {
        (g["group"], g["topic"], g["partition"], g["committed_offset"]) for g in truth(recording)["groups"]
    }
    assert set(listed) == committed


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("name", ["kafka-topics.txt", "kafka-configs.txt", "kafka-configs-all.txt"])
def test_each_release_gives_the_overrides_that_its_admin_api_does(recording, name):
    own = read_topic_files([str(FIXTURES / recording / name)]).own
    expected = {
        (partition["topic"], key): value
        for partition in truth(recording)["partitions"]
        for key, value in partition["config"].items()
        if partition["config_source"][key] == "DYNAMIC_TOPIC_CONFIG"
    }
    assert len(expected) >= 40
    assert {(topic, key): own[topic].get(key) for topic, key in expected} == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("first_line", ["# ½ ¾ ± § ¶ © ® ° ¿¡", "# “new” … €5", "\x1b[32m# green\x1b[0m"])
def test_symbols_do_not_make_a_short_file_binary(tmp_path, encoding, first_line):
    (tmp_path / "saved").write_text(f"{first_line}\nlog.retention.ms=5\n", encoding=encoding)
    assert read_broker_file(str(tmp_path / "saved")).values == {"log.retention.ms": "5"}


@pytest.mark.parametrize("mention", ["-Dfile.encoding=ISO-8859-1", "charset: cp1251", "coding=utf-16"])
def test_an_encoding_that_a_file_mentions_is_not_taken_for_its_own(mention):
    text = f"KAFKA_OPTS={mention}\nKAFKA_LOG_DIRS=/données/kafka\n"
    assert decode("saved", text.encode()) == text


@pytest.mark.parametrize("padding", range(4))
def test_the_environment_of_a_process_is_not_taken_for_utf_16(saved, padding):
    text = f"HOME=/{'a' * padding}\0TERM=xterm\0KAFKA_NODE_ID=1\0KAFKA_LOG_RETENTION_MS=5\0"
    assert read_broker_file(saved(text)).values == {"log.retention.ms": "5"}


def test_a_value_in_an_environment_is_literal_and_may_span_lines(saved):
    text = "KAFKA_NODE_ID=1\0NOTE=it's\nKAFKA_LOG_RETENTION_MS=9\0KAFKA_LOG_DIRS=/a b\0"
    file = read_broker_file(saved(text))
    assert (file.node_id, file.log_dirs, file.values) == (1, ("/a b",), {})


def test_a_log_dir_with_an_accent_under_an_ascii_locale(logs, tmp_path):
    logs.partition("orders")
    logs.write().rename(tmp_path / "données")
    (tmp_path / "saved").write_bytes(f"log.dirs={tmp_path}/données\n".encode())
    command = [sys.executable, "-m", "logparse", "ls", "--broker-config", tmp_path / "saved"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(command, env=os.environ | locale, capture_output=True)
    assert done.returncode == 0 and b"orders" in done.stdout


def test_a_pipe_will_do():
    reader, writer = os.pipe()
    os.write(writer, b"log.retention.ms=5\n")
    os.close(writer)
    assert read_broker_file(f"/dev/fd/{reader}").values == {"log.retention.ms": "5"}
    os.close(reader)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "line 1: found no"),
        (b"\n\nError while executing command: timed out\n", "line 3: found no"),
        (bytes(4096), "line 1: "),
        ((FIXTURES / "tutorial/snapshot.tar.gz").read_bytes(), "line 1: it is binary"),
    ],
    ids=["empty", "an error", "zeros", "an archive"],
)
def test_when_nothing_is_understood_the_message_has_the_file_line_and_cause(logs, option, content, cause):
    logs.partition("orders")
    path = logs.path.parent / "saved.txt"
    path.write_bytes(content)
    result = run("groups", logs.write(), option, path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"{path}, {cause}" in result.stderr


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize(("name", "cause"), [("absent", "no such file"), ("logs", "is a directory")])
def test_a_file_that_cannot_be_read(logs, tmp_path, option, name, cause):
    logs.partition("orders")
    result = run("groups", logs.write(), option, tmp_path / name)
    assert result.exit_code == 2
    assert f"{tmp_path / name} cannot be read: {cause}" in result.stderr
