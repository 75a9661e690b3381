"""The real client, against a stand-in for S3 on loopback that gives the answers of the S3 API reference."""

import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from logparse.buckets.store import ObjectStore
from tests.support.cli import run

STAMP = "<LastModified>2026-01-01T00:00:00Z</LastModified><ETag>1</ETag>"


class S3(BaseHTTPRequestHandler):
    """Nobody has the right to delete. It also serves as a proxy to itself."""

    @property
    def key(self):
        return unquote(urlsplit(self.path).path).removeprefix("/vault/")

    def answer(self, status, body=b"", **headers):
        self.server.requests.append(f"{self.path} {self.headers['Authorization']}")
        self.send_response(status)
        always = {"Content-Length": len(body), "ETag": "1", "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        for name, value in (always | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def listing(self, query):
        prefix, entries = query.get("prefix", ""), {}
        for key, data in sorted(self.server.objects.items()):
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if key.startswith(prefix) and slash and "delimiter" in query:
                entries[f"<CommonPrefixes><Prefix>{prefix}{name}/</Prefix></CommonPrefixes>"] = None
            elif key.startswith(prefix):
                entries[f"<Contents><Key>{key}</Key><Size>{len(data)}</Size>{STAMP}</Contents>"] = None
        return f"<ListBucketResult>{''.join(sorted(entries))}</ListBucketResult>".encode()

    def do_GET(self):
        query, data = dict(parse_qsl(urlsplit(self.path).query)), self.server.objects.get(self.key)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if "list-type" in query:
            self.answer(200, self.listing(query))
        elif data is None or not wanted:
            self.answer(404 if data is None else 200, data or b"")
        elif part := data[int(wanted[1]) : int(wanted[2]) + 1]:
            last = int(wanted[1]) + len(part) - 1
            self.answer(206, part, **{"Content-Range": f"bytes {wanted[1]}-{last}/{len(data)}"})
        else:
            self.answer(416, b"<Error><Code>InvalidRange</Code></Error>")

    def do_HEAD(self):
        self.do_GET()

    def do_PUT(self):
        self.server.objects[self.key] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200)

    def do_DELETE(self):
        self.answer(403, b"<Error><Code>AccessDenied</Code></Error>")

    def do_POST(self):
        """DeleteObjects tells of each key by itself."""
        [key] = re.findall(rb"<Key>.*?</Key>", self.rfile.read(int(self.headers["Content-Length"])))
        refusal = b"<Code>AccessDenied</Code><Message>Access Denied</Message>"
        self.answer(200, b"<DeleteResult><Error>" + key + refusal + b"</Error></DeleteResult>")

    def log_message(self, *_):
        pass


@pytest.fixture
def s3(monkeypatch, tmp_path, logs, orders):
    with ThreadingHTTPServer(("127.0.0.1", 0), S3) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        files = filter(os.path.isfile, logs.path.rglob("*"))
        server.objects = {f"logs/{file.relative_to(logs.path)}": file.read_bytes() for file in files}
        for name in [name for name in os.environ if re.match("(?i)AWS_|.*_proxy$", name)]:
            monkeypatch.delenv(name)
        for name, value in {
            "HOME": str(tmp_path),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_METADATA_ENDPOINT": server.url,
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
        }.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_profile_gives_what_the_variables_do_not(s3, monkeypatch, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text("[profile night]\nregion = eu-north-1\n")
    (tmp_path / ".aws/credentials").write_text(
        "[night]\naws_access_key_id = owl\naws_secret_access_key = x\n"
    )
    monkeypatch.setenv("AWS_PROFILE", "night")
    for key in ("dummy", "owl"):
        assert "orders" in run("ls", "s3://vault/logs").stdout
        assert re.search(rf"Credential={key}/\d+/eu-north-1/", s3.requests[-1])
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_PROFILE", "day")
    assert "cannot use the AWS profile" in run("ls", "s3://vault/logs").stderr


def test_the_clients_variables_hold(s3, monkeypatch):
    monkeypatch.setenv("AWS_PROXY_URL", s3.url)
    assert "orders" in run("ls", "s3://vault/logs").stdout
    assert s3.requests[0].startswith("http://")  # only a proxy is sent a whole URL
    monkeypatch.setenv("AWS_CA_BUNDLE", "/no/such.pem")
    assert "certificate authority in /no/such.pem" in run("ls", "s3://vault/logs").stderr


@pytest.mark.parametrize("name", ["RANDOMIZE_ADDRESSES", "HTTP2_KEEP_ALIVE_INTERVAL", "HTTP2_MAX_FRAME_SIZE"])
def test_a_variable_reaches_the_client(s3, monkeypatch, name):
    monkeypatch.setenv(f"AWS_{name}", "nonsense")
    assert "nonsense" in run("ls", "s3://vault/logs").stderr


def test_an_object_that_shrinks_harms_only_itself(s3):
    store = ObjectStore("s3://vault")
    listed = store.describe("logs/meta.properties")
    s3.objects[listed.key] = b"x"
    with pytest.raises(OSError, match="was replaced"):
        store.read_range(listed, 5, 10)


@pytest.mark.parametrize("key", ["logs//notes", "logs/./notes"])
def test_an_odd_key_stops_only_the_listing_that_meets_it(s3, key):
    s3.objects[key] = b"x"
    assert run("dump", "s3://vault/logs/orders-0", "--format", "jsonl").rows
    assert key in run("ls", "s3://vault/logs").stderr


def test_a_marked_folder_within_another_path_is_a_folder(s3):
    s3.objects |= {"logs/": b"", "logs/orders-0/": b""}
    done = run("ls", "s3://vault/logs", "s3://vault/logs/orders-0")
    assert (done.exit_code, "error" in done.stderr) == (0, False)


def test_an_export_needs_no_right_to_delete(s3, logs):
    for _ in range(2):
        done = run("export", logs.path, "--format", "jsonl", "--output", "s3://vault/out")
        assert done.exit_code == 0, done.stderr
        assert json.loads(s3.objects["out/manifest.json"])["partitions"]
        assert s3.objects["out/unfinished.json"] == b""


@pytest.mark.parametrize(
    ("name", "value", "fault"),
    [
        *(
            ("AWS_ENDPOINT_URL", value, "is no URL")
            for value in ("{host}", "http://{host} ", '"http://{host}"', "http://{host}x", "http://me:hush@")
        ),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:99999", "is no URL"),
        ("AWS_ENDPOINT_URL_S3", "http:/{host}", "is no URL"),
        ("AWS_ACCESS_KEY_ID", "hush\n", "holds a space, a line break"),
        ("AWS_SESSION_TOKEN", "hush\r", "holds a space, a line break"),
        ("AWS_REGION", "eu-north-1\n", "holds a space, a line break"),
    ],
)
def test_a_malformed_variable_is_named_before_the_client_can_panic(
    s3, monkeypatch, capfd, name, value, fault
):
    monkeypatch.setenv(name, value.format(host=s3.url.removeprefix("http://")))
    result = run("ls", "s3://vault/logs")
    assert result.exit_code == 2 and result.stderr.startswith(f"segments: {name} {fault}")
    assert "hush" not in result.stderr and capfd.readouterr().err == "" and s3.requests == []


def test_a_malformed_endpoint_in_a_profile_is_named(s3, monkeypatch, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text(f"[default]\nendpoint_url = {s3.url.removeprefix('http://')}\n")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert "endpoint_url in the AWS profile is no URL" in run("ls", "s3://vault/logs").stderr
