"""Protobuf columns, from literal bytes. tests/tools has records that Confluent's serializer wrote."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

from logparse.schemas.arrow import ColumnDecoder
from logparse.schemas.protoc import COMPILER
from tests.support.columns import catalog_of, decode, schema
from tests.support.registry import framed

SHOP = schema(
    """syntax = "proto3";
    package shop;
    message First { int32 id = 1; }
    message Click {
      map<int32, string> pages = 1;
      message Device { string id = 1; }
      enum Kind { NONE = 0; TAP = 1; }
      Kind kind = 2;
      optional uint64 count = 3;
      oneof source { string url = 4; Click cause = 5; }
      repeated sint32 steps = 6;
    }""",
    "PROTOBUF",
)


def test_the_indexes_choose_the_message_and_only_its_fields_become_columns():
    assert decode(catalog_of(SHOP), [framed(1, b"\0\x08\7"), framed(1, b"\2\0")])[0] == [{"id": 7}, {"id": 0}]
    assert decode(catalog_of(SHOP), [framed(1, b"\4\2\0\x0a\1a")])[0] == [{"id": "a"}]


def test_defaults_presence_maps_enums_and_recursion():
    full = b"\x0a\5\x08\1\x12\1a\x10\1\x18" + b"\xff" * 9 + b"\1\x2a\2\x10\x09\x32\2\1\2"
    values, _ = decode(catalog_of(SHOP), [framed(1, b"\2\2"), framed(1, b"\2\2" + full)])
    cause = '{"pages":{},"kind":"9","count":null,"url":null,"cause":null,"steps":[]}'
    assert values == [
        {"pages": [], "kind": "NONE", "count": None, "url": None, "cause": None, "steps": []},
        {
            "pages": [("1", "a")],
            "kind": "TAP",
            "count": 2**64 - 1,
            "url": None,
            "cause": cause,
            "steps": [-1, 1],
        },
    ]


def test_bad_records_give_reasons():
    records = [framed(1, payload) for payload in (b"\0\x08", b"\2\x08", b"\1", b"")]
    assert [reason.partition(": ")[2] for reason in decode(catalog_of(SHOP), records)[1].values()] == [
        "the bytes are not a valid shop.First",
        "the schema has no message at the indexes [4]",
        "the message indexes are malformed",
        "the message indexes are malformed",
    ]


def test_a_plain_id_covers_every_message_and_one_message_covers_no_other():
    column = pa.array([framed(1, b"\0\x08\7"), framed(1, b"\4\2\0\x0a\1a")])
    assert ColumnDecoder(catalog_of(SHOP), [1]).decode(column).array.field("id").to_pylist() == ["7", '"a"']
    misfits = ColumnDecoder(catalog_of(SHOP), [(1, 0)]).decode(column).misfits
    assert misfits == [(1, "shop.Click.Device was not in use when the column's type was chosen")]


def test_imports_built_in_types_and_a_map_as_a_registry_prints_it():
    common = schema('syntax = "proto3"; package common; message Tag { string name = 1; }', "PROTOBUF")
    text = """syntax = "proto3";
    import "common/tag.proto";
    import "confluent/meta.proto";
    import "confluent/type/decimal.proto";
    import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    import "google/type/date.proto";
    message Order {
      common.Tag tag = 1;
      google.protobuf.Timestamp at = 2;
      google.protobuf.Int32Value size = 3 [(confluent.field_meta) = { params: [{ key: "a", value: "b" }] }];
      confluent.type.Decimal price = 4;
      google.type.Date day = 5;
      google.protobuf.Value any = 6;
      repeated .Order.NotesEntry notes = 7;
      message NotesEntry { option map_entry = true; string key = 1; int32 value = 2; }
      message Line { bool paid = 1; }
    }"""
    catalog = catalog_of(schema(text, "PROTOBUF", {"common/tag.proto": common}))
    order = (
        b"\0\x0a\3\x0a\1t\x12\5\x08\x3c\x10\xe8\7\x1a\0\x22\5\x0a\1\xfb\x18\2\x2a\2\x10\3"
        b"\x32\3\x1a\1x\x3a\5\x0a\1k\x10\2"
    )
    assert decode(catalog, [framed(1, order)])[0] == [
        {
            "tag": {"name": "t"},
            "at": datetime(1970, 1, 1, 0, 1, 0, 1, UTC),
            "size": 0,
            "price": "-0.05",
            "day": {"year": 0, "month": 3, "day": 0},
            "any": '"x"',
            "notes": [("k", 2)],
        }
    ]
    assert decode(catalog, [framed(1, b"\4\0\2\x08\1")])[0] == [{"paid": True}]


def test_a_schema_that_does_not_compile_gives_the_compilers_reason(capfd):
    lacking = schema('syntax = "proto3"; import "gone.proto";', "PROTOBUF")
    escaping = schema('syntax = "proto3";', "PROTOBUF", {"../out.proto": SHOP})
    assert decode(catalog_of(lacking, escaping), [framed(1, b"\0"), framed(2, b"\0")])[1] == {
        0: "schema 1 cannot be used: gone.proto: File not found",
        1: "schema 2 cannot be used: its import '../out.proto' is not a plain relative path",
    }
    assert capfd.readouterr() == ("", "")


META = '(confluent.field_meta) = { params: [ { key: "connect.type", value: "int16;]" } ] }'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"message M {{ int32 n = 1 [{META}]; }}", {"n": 1}),
        (f"message M {{ int32 n = 1 [{META}, deprecated = true, (a.b).c = 1, json_name = 'x']; }}", {"n": 1}),
        ("option (mine) = { a: 1; }; message M { option (x) = true; int32 n = 1; /* [ */ }", {"n": 1}),
        ("message M { int32 user_id = 1; int32 userId = 2; }", {"user_id": 1, "userId": 0}),
        ("message M { B b = 1; enum A { NONE = 0; ON = 1; } enum B { NONE = 0; ON = 1; } }", {"b": "ON"}),
        (
            'import "confluent/type/variant.proto"; message M { int32 n = 1; confluent.type.Variant v = 2; }',
            {"n": 1, "v": None},
        ),
        ('import public "other.proto";', {"inner": 1}),
    ],
)
def test_what_a_registry_accepts_is_decoded(text, expected):
    other = schema('syntax = "proto3"; message Other { int32 inner = 1; }', "PROTOBUF")
    catalog = catalog_of(schema(f'syntax = "proto3"; {text}', "PROTOBUF", {"other.proto": other}))
    assert decode(catalog, [framed(1, b"\0\x08\1")]) == ([expected], {})


def test_messages_of_two_types_and_a_bad_one_keep_their_rows():
    text = """syntax = "proto2";
    message Order { repeated Item items = 1; optional Item gift = 2; }
    message Item { optional string sku = 1; }"""
    payloads = [
        b"\0\x0a\3\x0a\1a\x0a\0",
        b"\2\2\x0a\1b",
        b"\0\x08",
        b"\0\x12\3\x0a\1c",
        b"\2\2\x0a\1\xff",
    ]
    values, misfits = decode(catalog_of(schema(text, "PROTOBUF")), [framed(1, each) for each in payloads])
    assert values == [
        {"items": [{"sku": "a"}, {"sku": None}], "gift": None, "sku": None},
        {"items": None, "gift": None, "sku": "b"},
        None,
        {"items": [], "gift": {"sku": "c"}, "sku": None},
        None,
    ]
    assert {row: reason.partition(": ")[2] for row, reason in misfits.items()} == {
        2: "the bytes are not a valid Order",
        4: "sku: the string is not UTF-8",
    }


def test_the_compiler_goes_on_after_a_schema_that_it_refuses_and_after_it_is_stopped():
    def version(kind):
        return catalog_of(schema(f'syntax = "proto3"; message Later {{ {kind} id = 1; }}', "PROTOBUF"))

    record = [framed(1, b"\0\x08\7")]
    assert '"Missing" is not defined' in decode(version("Missing"), record)[1][0]
    assert '"Absent" is not defined' in decode(version("Absent"), record)[1][0]
    assert decode(version("int32"), record)[0] == [{"id": 7}]
    COMPILER.stop()
    assert decode(version("sint32"), record)[0] == [{"id": -4}]
