"""Which schema an id stands for: from the topic _schemas, from a folder, and from a registry."""

import json
import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from logparse.broker.load import Loader
from logparse.broker.purposes import Purpose
from logparse.broker.request import Request
from logparse.errors import InputError
from logparse.schemas.load import Catalogs
from logparse.schemas.model import Misfit
from logparse.schemas.records import RecordDecoder
from tests.support.columns import decode
from tests.support.encoder import Record, batch
from tests.support.logdir import LogDir
from tests.support.registry import (
    NOOP,
    about_subject,
    add_schemas_topic,
    framed,
    record_schema,
    registered,
    tombstone,
)


def catalogs(*paths, location=None):
    """The catalog of each copy of the topic orders, and the findings."""
    inspection = Loader(
        Request([str(path) for path in paths], topics=["orders"], purpose=Purpose.COMPARING)
    ).load()
    findings = []
    chosen = Catalogs(inspection, location and str(location), findings)
    return [pickle.loads(pickle.dumps(chosen.of(p))) for p in inspection.partitions], findings


def write(logs, *records, **options):
    logs.partition("orders").segment(batch())
    topic = add_schemas_topic(logs, *records, **options) if records else None
    logs.write()
    return topic


def replay(logs, *records):
    write(logs, *records)
    (catalog,), findings = catalogs(logs.path)
    return catalog, [finding.message for finding in findings]


def test_deleted_schemas_still_serve_and_other_records_are_passed_over(logs):
    catalog, messages = replay(
        logs,
        NOOP,
        about_subject("CONFIG", None, compatibilityLevel="FULL"),
        about_subject("MODE", "a", mode="IMPORT"),
        registered(1, "soft", "int"),
        about_subject("DELETE_SUBJECT", "soft", version=1),
        about_subject("CLEAR_SUBJECT", "soft"),
        registered(2, "hard", "long"),
        registered(2, "hard", "long", deleted=True),
        tombstone("hard"),
        tombstone("compacted-away"),
        Record(b'{"keytype":"CONTEXT","tenant":"default","context":".a","magic":0}', b'{"context":".a"}'),
    )
    assert ([catalog.schema(n).text for n in (1, 2)], messages) == (['"int"', '"long"'], [])
    with pytest.raises(Misfit, match=r"^schema 3 is not in the topic _schemas$"):
        catalog.schema(3)


def test_records_in_another_format_are_counted(logs):
    broken = Record(b'{"keytype":"SCHEMA"}', b'{"subject":"a","version":1,"id":"1","schema":""}')
    catalog, (message,) = replay(logs, NOOP, Record(None, b"x"), broken, registered(1, "a", "int"))
    assert catalog.schema(1).text == '"int"'
    assert message.startswith("skipped 2 of its records") and message.endswith("at offset 1")


@pytest.mark.parametrize(
    ("between", "served"),
    [
        ([], '"int"'),
        ([about_subject("DELETE_SUBJECT", "a", version=1)], '"int"'),
        ([about_subject("CLEAR_SUBJECT", "a")], '"int"'),
        ([about_subject("DELETE_SUBJECT", "a", version=1), about_subject("CLEAR_SUBJECT", "a")], '"long"'),
        ([tombstone("a")], '"long"'),
    ],
)
def test_an_id_changes_hands_only_after_a_hard_delete(logs, between, served):
    catalog, (message,) = replay(logs, registered(1, "a", "int"), *between, registered(1, "b", "long"))
    assert catalog.schema(1).text == served
    assert message.startswith("more than one schema has had the id 1;")


def test_a_reference_keeps_its_meaning_when_versions_start_again_and_may_point_ahead(logs):
    catalog, _ = replay(
        logs,
        registered(1, "part", "int"),
        registered(2, "old", "Part", references={"Part": ("part", 1), "Later": ("later", -1)}),
        tombstone("old"),
        tombstone("part"),
        registered(3, "part", "long"),
        registered(4, "new", "Part", references={"Part": ("part", 1), "Itself": ("new", 1)}),
        registered(5, "later", "float", version=7),
    )
    assert [schema.text for _, schema in catalog.schema(2).references] == ['"int"', '"float"']
    assert catalog.schema(4).references[0].schema.text == '"long"'


def test_the_topics_subject_chooses_among_contexts(logs):
    catalog, messages = replay(
        logs,
        registered(1, "orders-old-value", "int"),
        registered(1, ":.east:orders-value", "long", references={"Part": ("part", 1)}),
        registered(2, ":.east:part", "float"),
        registered(2, ":.west:part", "double"),
        registered(3, "part", "string"),
    )
    assert (catalog.schema(1).text, catalog.for_topic("other").schema(1).text) == ('"long"', '"int"')
    assert (catalog.schema(1).references[0].schema.text, messages) == ('"float"', [])
    with pytest.raises(Misfit, match=r"schema 2 differs between the contexts \.east and \.west"):
        catalog.schema(2)


def test_another_replica_fills_a_hole_in_the_best_copy(tmp_path):
    records = [registered(1, "a", "int"), registered(2, "b", "long"), NOOP]
    write(LogDir(tmp_path / "1", broker_id=1), *records[:2])
    file = write(LogDir(tmp_path / "2", broker_id=2), *records).segments[0].file()
    file.write_bytes(file.read_bytes().replace(b"int", b"inn"))
    (_, catalog), findings = catalogs(tmp_path)
    assert catalog.schema(1).text == '"int"'
    assert [(finding.code, finding.severity) for finding in findings] == [("bad-crc", "warning")]


def test_a_deleted_schemas_topic_still_serves(logs):
    write(logs, registered(1, "a", "int"), state="delete")
    assert catalogs(logs.path)[0][0].schema(1).text == '"int"'


def test_clusters_are_never_mixed(tmp_path):
    write(LogDir(tmp_path / "1", broker_id=1), registered(1, "a", "int"))
    write(LogDir(tmp_path / "2", broker_id=2))
    (tmp_path / "2" / "meta.properties").write_text(f"version=1\nnode.id=2\ncluster.id={'Q' * 22}\n")
    (first, second), _ = catalogs(tmp_path)
    assert (first.schema(1).text, bool(second)) == ('"int"', False)
    (tmp_path / "1.avsc").write_text('"int"')
    with pytest.raises(InputError, match="--schemas is for one cluster"):
        catalogs(tmp_path, location=tmp_path)


def test_a_folder_replaces_the_topic_and_its_files_refer_to_each_other(logs, tmp_path):
    write(logs, registered(7, "a", "string"))
    (folder := tmp_path / "schemas" / "common").mkdir(parents=True)
    (folder / "part.avsc").write_text(json.dumps(record_schema("Part", n="int")))
    (folder / "broken.avsc").write_text("{")
    with pytest.raises(InputError, match="no file is named after a schema id"):
        catalogs(logs.path, location=folder.parent)
    (folder.parent / "7-orders.avsc").write_text(json.dumps(record_schema("Order", part="Part")))
    (catalog,), _ = catalogs(logs.path, location=folder.parent)
    assert decode(catalog, [framed(7, b"\2")])[0] == [{"part": {"n": 1}}]
    (folder / "7.json").write_text("{}")
    with pytest.raises(InputError, match="both claim the schema id 7"):
        catalogs(logs.path, location=folder.parent)


class MockRegistry(BaseHTTPRequestHandler):
    def do_GET(self):
        part = {"name": "Part", "subject": "a/part", "version": 2}
        answer = {
            "/schemas/ids/1": {"schema": '"Part"', "references": [part]},
            "/subjects/a%2Fpart/versions/2?deleted=true": {
                "schema": json.dumps(record_schema("Part", n="int"))
            },
            "/schemas/ids/2?subject=orders-value": {"schema": "{}", "schemaType": "JSON"},
            "/schemas/ids/4": ["something else"],
            "/schemas/ids/6": {"subject": ":.east:t-value", "schema": '"Part"', "references": [part]},
            "/subjects/%3A.east%3Aa%2Fpart/versions/2?deleted=true": {
                "schema": json.dumps(record_schema("Part", east="int"))
            },
            "/schemas/guids/00000000-0000-0000-0000-000000000007": {"schema": '"int"'},
        }.get(self.path)
        if self.server.refusals:
            self.send_error(self.server.refusals.pop())
            return
        is_allowed = self.headers["Authorization"] == "Basic bWU6cEBzcw=="  # me:p@ss
        self.send_response((200 if answer else 404) if is_allowed else 401)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), MockRegistry) as server:
        server.refusals = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def remote(logs, registry):
    write(logs)
    (catalog,), _ = catalogs(logs.path, location=f"http://me:p%40ss@127.0.0.1:{registry.server_port}")
    return catalog


def test_a_reference_is_in_its_parents_context(remote):
    assert decode(remote, [framed(6, b"\2")]) == ([{"east": 1}], {})


def test_a_busy_registry_is_asked_again_and_also_for_a_guid(remote, registry):
    registry.refusals += [429, 503]
    assert RecordDecoder(remote).decode(b"\2", b"\1" + (7).to_bytes(16))[:2] == (None, "1")


def test_a_schema_in_other_text_is_the_same_schema(logs):
    part = record_schema("Part", n="int")
    write(
        logs,
        registered(1, "first", part),
        registered(1, "second", dict(sorted(part.items()))),
        registered(2, "top", "Part", references={"Part": ("second", 1)}),
    )
    (catalog,), findings = catalogs(logs.path)
    assert (decode(catalog, [framed(2, b"\2")]), findings) == (([{"n": 1}], {}), [])


def test_a_registry_is_asked_by_id_and_its_failure_is_no_misfit(logs, registry):
    write(logs)
    host = f"127.0.0.1:{registry.server_port}"
    (catalog,), _ = catalogs(logs.path, location=f"http://me:p%40ss@{host}/")
    assert decode(catalog, [framed(1, b"\2"), framed(3, b"")]) == (
        [{"n": 1}, None],
        {1: f"schema 3 is not in the registry at http://{host}"},
    )
    assert catalog.schema(2).kind == "JSON"
    with pytest.raises(InputError, match="/schemas/ids/4 did not answer with a schema"):
        catalog.schema(4)
    with pytest.raises(InputError, match=f"^the registry at http://{host} answered with status 401"):
        catalogs(logs.path, location=f"http://me:wrong@{host}")[0][0].schema(1)
    registry.shutdown()
    registry.server_close()
    with pytest.raises(InputError, match="does not answer"):
        catalog.schema(5)
