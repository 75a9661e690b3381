"""Records that Confluent's own serializers wrote, decoded with the schemas that they registered."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2

from logparse.broker.load import Loader
from logparse.broker.purposes import Purpose
from logparse.broker.request import Request
from logparse.schemas.load import Catalogs
from tests.support.columns import decode
from tests.support.registry import add_schemas_topic, record_schema, registered

CONTEXT = SerializationContext("orders", MessageField.VALUE)
NOON = datetime(2024, 2, 29, 12, tzinfo=UTC)


@pytest.fixture
def client():
    """It keeps the schemas in memory, and opens no connection."""
    return SchemaRegistryClient.new_client({"url": "mock://"})


def decoded(logs, client, *records):
    entries = []
    for subject in sorted(client.get_subjects()):
        for version in client.get_versions(subject):
            found = client.get_version(subject, version)
            text, kind = found.schema.schema_str, found.schema.schema_type
            references = {r.name: (r.subject, r.version) for r in found.schema.references or ()}
            definition = text if kind == "PROTOBUF" else json.loads(text)
            entries.append(
                registered(
                    found.schema_id, subject, definition, version=version, kind=kind, references=references
                )
            )
    add_schemas_topic(logs, *entries)
    inspection = Loader(Request([str(logs.write())], purpose=Purpose.COMPARING)).load()
    values, misfits = decode(Catalogs(inspection, None, []).of(inspection.partitions[0]), records)
    assert not misfits
    return values


def test_avro_with_a_reference_and_logical_types(logs, client):
    amount = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    client.register_schema("money", Schema(json.dumps(record_schema("shop.Money", amount=amount)), "AVRO"))
    order = record_schema(
        "shop.Order", total="shop.Money", at={"type": "long", "logicalType": "timestamp-micros"}
    )
    schema = Schema(json.dumps(order), "AVRO", [SchemaReference("shop.Money", "money", 1)])
    value = {"total": {"amount": Decimal("-12.30")}, "at": NOON}
    assert decoded(logs, client, AvroSerializer(client, schema)(value, CONTEXT)) == [value]


def test_avro_that_is_only_bytes(logs, client):
    assert decoded(logs, client, AvroSerializer(client, '"bytes"')(b"\4ab", CONTEXT)) == [{"value": b"\4ab"}]


def test_json_with_a_reference(logs, client):
    client.register_schema("line", Schema('{"type":"object","properties":{"n":{"type":"integer"}}}', "JSON"))
    order = {"title": "Order", "type": "object", "properties": {"line": {"$ref": "line.json"}}}
    schema = Schema(json.dumps(order), "JSON", [SchemaReference("line.json", "line", 1)])
    value = {"line": {"n": 3}}
    assert decoded(logs, client, JSONSerializer(schema, client)(value, CONTEXT)) == [value]


FILES = (
    """name: "common/tag.proto" package: "common" syntax: "proto3"
    message_type { name: "Tag" field { name: "text" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL } }""",
    """name: "order.proto" syntax: "proto3"
    dependency: ["common/tag.proto", "google/protobuf/timestamp.proto"]
    message_type { name: "Unused" field { name: "x" number: 1 type: TYPE_BOOL label: LABEL_OPTIONAL } }
    message_type {
      name: "Order"
      field { name: "notes" number: 1 type_name: ".Order.NotesEntry" label: LABEL_REPEATED }
      nested_type {
        name: "NotesEntry" options { map_entry: true }
        field { name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
        field { name: "value" number: 2 type: TYPE_INT32 label: LABEL_OPTIONAL }
      }
      nested_type {
        name: "Line"
        field { name: "tag" number: 1 type_name: ".common.Tag" label: LABEL_OPTIONAL }
        field { name: "at" number: 2 type_name: ".google.protobuf.Timestamp" label: LABEL_OPTIONAL }
      }
    }""",
)


def test_protobuf_with_imports_a_map_and_a_nested_message(logs, client):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for text in FILES:
        pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    records = []
    for name, fields in {
        "Order": {"notes": {"a": 1}},
        "Order.Line": {"tag": {"text": "t"}, "at": NOON},
    }.items():
        message_class = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
        records.append(ProtobufSerializer(message_class, client)(message_class(**fields), CONTEXT))
    assert decoded(logs, client, *records) == [
        {"notes": [("a", 1)], "tag": None, "at": None},
        {"notes": None, "tag": {"text": "t"}, "at": NOON},
    ]
