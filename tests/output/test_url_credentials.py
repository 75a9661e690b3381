"""The credentials in a URL work where they can, and are never repeated. Every server is on loopback."""

import json
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from logparse.buckets.store import _RETRIES as RETRIES
from tests.support.cli import run
from tests.support.encoder import batch
from tests.support.registry import framed

PASSWORDS = ["hush", "hush/hush+9=", "hush#hush", "hush?hush", "hush@hush", "1/hush", "hush/a#b?c@d+hush"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        body = json.dumps({"schema": '"long"'}).encode()
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.status, server.host = [], 200, f"127.0.0.1:{server.server_port}"
        for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
            monkeypatch.setenv(name, "dummy")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.host}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def log_dir(logs):
    logs.partition("orders").segment(batch(value=framed(1, b"\x0e")))
    return logs.write()


def refused(*arguments):
    result = run(*arguments)
    assert result.exit_code == 2 and "hush" not in result.stdout + result.stderr
    return result.stderr


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_registry_gets_the_password_as_it_was_typed(log_dir, server, password):
    url = f"http://localhost:{password}@{server.host}"
    command = "dump", log_dir, "--topic", "orders", "--format", "jsonl", "--schemas", url
    assert run(*command).rows[0]["decoded_value"] == 7
    assert server.seen[0][1] == "Basic " + b64encode(f"localhost:{password}".encode()).decode()
    server.status = 403
    assert f"the registry at http://{server.host} answered with status 403" in refused(*command)


def test_a_query_is_sent_and_is_in_no_export(log_dir, server, tmp_path):
    server.status, url = 404, f"http://me:hush@{server.host}/api/?key=hush/+ 1"
    result = run("export", log_dir, "--format", "jsonl", "--output", tmp_path / "out", "--schemas", url)
    assert server.seen[-1][0] == "/api/schemas/ids/1?key=hush/+%201"
    said = result.stdout + result.stderr + (tmp_path / "out/manifest.json").read_text()
    assert f"http://{server.host}/api" in said and "hush" not in said


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost:hush",
        "http://localhost/?key=a@hush",
        "htp://me:hush/1@localhost",
        "me:hush@localhost",
    ],
)
def test_a_registrys_url_that_cannot_be_used(log_dir, url):
    assert "--schemas" in refused("dump", log_dir, f"--schemas={url}")


@pytest.mark.parametrize(
    "url",
    [
        *(f"s3://KEY:{password}@backups/logs" for password in PASSWORDS),
        "s3://backups/logs?X-Amz-Signature=hush",
        "https://me:hush/1@localhost/logs.tar.gz",
        "https://localhost/logs.tar.gz?token=hush",
    ],
)
def test_no_other_url_carries_credentials(log_dir, server, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "URL" in refused("ls", url)
    for command in "export", "repair", "capture":
        refused(command, log_dir, "--output", url)
    for option in "--broker-config", "--now", "--jobs":
        refused("ls", log_dir, option, url)
    assert server.seen == [] and list(tmp_path.iterdir()) == [log_dir]


@pytest.mark.parametrize("status", [400, 403])
def test_the_password_of_a_stores_endpoint(server, monkeypatch, status):
    server.status = status
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://me:hush@{server.host}")
    assert str(status) in refused("ls", "s3://backups/logs")


def test_an_endpoint_that_does_not_answer_is_named_without_its_password(server, monkeypatch):
    monkeypatch.setattr("logparse.buckets.store._RETRIES", {**RETRIES, "max_retries": 0})
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://me:hush@{server.host}")
    monkeypatch.setattr(Handler, "do_GET", lambda _: None)
    monkeypatch.setattr(Handler, "do_HEAD", lambda _: None)
    assert f"http://{server.host} does not answer" in refused("ls", "s3://backups/logs")
