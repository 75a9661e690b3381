"""Avro columns. fastavro writes the good records, and the bad ones are literal bytes."""

import pickle
from datetime import UTC, date, datetime, time
from decimal import Decimal
from unittest import mock
from uuid import UUID

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logparse.schemas.arrow import ColumnDecoder, UnfitValues, schema_ids_in
from logparse.schemas.column_types import python_values
from logparse.schemas.values import json_text, with_underlying
from tests.support.columns import catalog_of, decode, decode_column, schema
from tests.support.portable import both_ways
from tests.support.registry import avro, framed, record_schema

ID = "123e4567-e89b-12d3-A456-426614174000"
NOON = datetime(2024, 2, 29, 12, 0, 0, 123000, UTC)
COLOUR = {"type": "enum", "name": "Colour", "symbols": ["RED", "GREEN"]}
LIST = record_schema("Link", next=["null", "Link"])


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


PRICE = logical("bytes", "decimal", precision=5, scale=2)
FIELDS = {
    "flag": ("boolean", True, pa.bool_()),
    "small": ("int", -(2**31), pa.int32()),
    "large": ("long", 2**63 - 1, pa.int64()),
    "single": ("float", 1.5, pa.float32()),
    "double": ("double", -0.1, pa.float64()),
    "text": ({"type": "string", "avro.java.string": "String"}, "서울", pa.string()),
    "data": ("bytes", b"\xff\0", pa.binary()),
    "nothing": ("null", None, pa.string()),
    "hash": ({"type": "fixed", "name": "Hash", "size": 2}, b"\1\xff", pa.binary()),
    "colour": (COLOUR, "GREEN", pa.string()),
    "again": (["Colour", "null"], "RED", pa.string()),
    "absent": (["null", "long"], None, pa.int64()),
    "list": ({"type": "array", "items": ["null", "int"]}, [1, None, 3], pa.list_(pa.int32())),
    "day": (logical("int", "date"), date(1, 1, 1), pa.date32()),
    "clock": (logical("int", "time-millis"), time(23, 59, 59, 999000), pa.time32("ms")),
    "fine_clock": (logical("long", "time-micros"), time(0, 0, 0, 1), pa.time64("us")),
    "at": (logical("long", "timestamp-millis"), NOON, pa.timestamp("ms", "UTC")),
    "fine_at": (logical("long", "timestamp-micros"), NOON, pa.timestamp("us", "UTC")),
    "local": (logical("long", "local-timestamp-micros"), datetime(1969, 1, 1, 1), pa.timestamp("us")),
    "id": (logical("string", "uuid"), ID, pa.string()),
    "price": (PRICE, Decimal("-999.99"), pa.decimal128(5, 2)),
    "wide": (
        logical("fixed", "decimal", name="Wide", size=16, precision=38),
        Decimal(10**37),
        pa.decimal128(38),
    ),
    "unknown": (logical("long", "io.example.Money"), 7, pa.int64()),
}
EVERYTHING = record_schema("shop.Everything", **{name: field[0] for name, field in FIELDS.items()})
VALUE = {name: field[1] for name, field in FIELDS.items()}


def one_field(kind, *payloads):
    return decode(catalog_of(schema(record_schema("R", f=kind))), [framed(1, each) for each in payloads])


def test_every_type_has_its_value_and_its_column_type():
    array, misfits = decode_column(catalog_of(schema(EVERYTHING)), [avro(1, EVERYTHING, VALUE)] * 2)
    assert (array.to_pylist(), misfits) == ([VALUE] * 2, {})
    assert {field.name: field.type for field in array.type} == {name: f[2] for name, f in FIELDS.items()}


@pytest.mark.parametrize(
    ("kind", "good", "bad", "reason"),
    [
        ("string", b"\2a", b"\2\xe9", "f: b'\\xe9' is not UTF-8"),
        ("string", b"\2a", b"\4a", "f: the bytes end too soon"),
        ("string", b"\2a", b"\1a", "f: a length is negative"),
        ("string", b"\2a", b"\2ab", "the schema accounts for only 2 of 3 bytes"),
        ("boolean", b"\1", b"\2", "f: 2 is not a boolean"),
        ("int", b"\xfe\xff\xff\xff\x0f", b"\x80\x80\x80\x80\x10", "f: 2147483648 is out of range for int"),
        ("long", b"\xff" * 9 + b"\1", b"\xff" * 9 + b"\2", "f: a number needs more than 64 bits"),
        (["null", "long"], b"\2\4", b"\1\4", "f: the union has no branch -1"),
        (["null", "long"], b"\0", b"\4\4", "f: the union has no branch 2"),
        (COLOUR, b"\2", b"\1", "f: -1 is out of range for Colour"),
        ({"type": "array", "items": "null"}, b"\4\0", b"\xfe" * 8 + b"\1\0", "f: it has far more values"),
    ],
)
def test_a_bad_record_gives_a_reason_and_spares_its_neighbours(kind, good, bad, reason):
    values, misfits = one_field(kind, good, bad, good)
    assert [value is None for value in values] == [False, True, False]
    assert list(misfits) == [1]
    assert misfits[1].startswith(f"it does not fit schema 1: {reason}")


def test_a_decimal_of_64_digits_is_a_decimal_as_far_as_38_digits_go():
    versions = [logical("bytes", "decimal", precision=64, scale=scale) for scale in (2, 3)]
    numbers = Decimal("-1.25"), Decimal(10**35), Decimal(10**50)
    catalog = catalog_of(*map(schema, [["null", version] for version in versions]))
    for number in numbers[1:]:
        records = [avro(1, ["null", versions[0]], each) for each in (numbers[0], number)]
        values, misfits = decode(catalog, [*records, framed(2, b"\0")])
        assert (values, misfits) == ([{"value": numbers[0]}, {"value": None}, {"value": None}], {})


LONG = logical("bytes", "decimal", precision=64, scale=2)
TEN_TO_THE_40 = b"\x22" + bytes.fromhex("1d6329f1c35ca4bfabb9f5610000000000")


@pytest.mark.parametrize(
    ("kind", "payload", "stored"),
    [
        (LONG, TEN_TO_THE_40, None),
        (["null", LONG], b"\2" + TEN_TO_THE_40, None),
        (["int", LONG], b"\2" + TEN_TO_THE_40, {"int": None, "bytes": None}),
        ({"type": "array", "items": LONG}, b"\4\2\1" + TEN_TO_THE_40 + b"\0", [Decimal("0.01"), None]),
        ({"type": "map", "values": LONG}, b"\2\2k" + TEN_TO_THE_40 + b"\0", [("k", None)]),
    ],
)
def test_a_decimal_too_long_for_its_column_spares_the_rest_of_its_record(kind, payload, stored):
    catalog, unfit = catalog_of(schema(record_schema("R", f=kind, id="int"))), UnfitValues()
    array, misfits = ColumnDecoder(catalog, [1]).decode(pa.array([framed(1, payload + b"\x0e")]), None, unfit)
    assert (array.to_pylist(), misfits, unfit.counts) == ([{"f": stored, "id": 7}], [], {"R.f": 1})
    assert f'"{10**38}.00"' in json_text(with_underlying(python_values(array)[0], unfit.rows[0]))


def test_blocks_with_a_size_and_maps():
    assert one_field({"type": "array", "items": "int"}, b"\3\4\2\4\2\6\0")[0] == [{"f": [1, 2, 3]}]
    values, _ = one_field({"type": "map", "values": ["null", "int"]}, b"\4\2a\2\2\2b\0\0", b"\0")
    assert values == [{"f": [("a", 1), ("b", None)]}, {"f": []}]
    assert one_field({"type": "map", "values": "int"}, b"\4\2a\2\2a\4\0")[0] == [{"f": [("a", 2)]}]


def test_types_that_fastavro_lacks():
    fixed = {"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"}
    assert one_field(fixed, UUID(ID).bytes)[0] == [{"f": ID.lower()}]
    catalog = catalog_of(schema(logical("long", "timestamp-nanos")))
    values = decode_column(catalog, [framed(1, b"\6")])[0].field("value")
    assert (values.type, values.cast(pa.int64())[0].as_py()) == (pa.timestamp("ns", "UTC"), 3)


def test_a_union_has_a_field_for_each_branch():
    union = ["null", "long", "string", record_schema("a.Made", id="int"), record_schema("a.Gone", id="int")]
    values, _ = one_field(union, b"\0", b"\2\x0a", b"\4\x025", b"\x08\2")
    empty = dict.fromkeys(["long", "string", "Made", "Gone"])
    chosen = [{"long": 5}, {"string": "5"}, {"Gone": {"id": 1}}]
    assert values == [{"f": None}, *({"f": empty | each} for each in chosen)]


def test_a_recursive_type_goes_on_as_json_and_endless_depth_is_a_misfit():
    values, misfits = decode(catalog_of(schema(LIST)), [framed(1, b"\2\2\0"), framed(1, b"\2" * 99_999)])
    assert values == [{"next": '{"next":{"next":null}}'}, None]
    assert misfits == {1: "it does not fit schema 1: it is nested too deeply"}


def test_versions_merge_and_keep_the_order_of_the_rows():
    millis, micros = logical("long", "timestamp-millis"), logical("long", "timestamp-micros")
    old = record_schema(
        "R", n="int", at=millis, price=PRICE, gone="string", at_home=record_schema("A", x="int")
    )
    price = logical("bytes", "decimal", precision=4, scale=3)
    new = record_schema("R", n="long", at=micros, price=price, at_home=record_schema("A", y="string"))
    first = {"n": 1, "at": NOON, "price": Decimal("999.99"), "gone": "g", "at_home": {"x": 1}}
    second = {"n": 2**40, "at": NOON, "price": Decimal("0.001"), "at_home": {"y": "y"}}
    records = [avro(2, new, second), None, avro(1, old, first), b"text", framed(9, b""), avro(2, new, second)]
    first["at_home"]["y"] = second["at_home"]["x"] = second["gone"] = None
    assert decode(catalog_of(schema(old), schema(new)), records) == (
        [second, None, first, None, None, second],
        {4: "schema 9 is not in the test"},
    )


def test_versions_may_reorder_their_fields_or_have_none():
    versions = (
        record_schema("R", a="int", b="string"),
        record_schema("R", c="int", b="string", a="long"),
        record_schema("R"),
    )
    records = framed(2, b"\2\2x\4"), framed(3, b""), framed(1, b"\6\2y")
    array, misfits = decode_column(catalog_of(*map(schema, versions)), records)
    assert not misfits
    assert python_values(array) == [
        {"a": 2, "b": "x", "c": 1},
        {"a": None, "b": None, "c": None},
        {"a": 3, "b": "y", "c": None},
    ]


def test_a_field_whose_types_conflict_becomes_json():
    old, new = record_schema("R", f="long"), record_schema("R", f="string")
    records = [avro(1, old, {"f": 5}), avro(2, new, {"f": "5"})]
    assert decode(catalog_of(schema(old), schema(new)), records)[0] == [{"f": "5"}, {"f": '"5"'}]


def test_what_is_not_a_record_becomes_the_field_value():
    assert decode(catalog_of(schema("string")), [framed(1, b"\2a")])[0] == [{"value": "a"}]
    assert decode(catalog_of(schema("bytes")), [framed(1, b"\2a")])[0] == [{"value": b"\2a"}]
    assert decode(catalog_of(schema(record_schema("Empty"))), [framed(1, b"")])[0] == [{"value": "{}"}]
    assert decode(catalog_of(), []) == ([], {})


def test_references_define_types_and_a_missing_one_is_named():
    line = schema(record_schema("shop.Line", colour="Colour"), references={"Colour": schema(COLOUR)})
    order = record_schema("shop.Order", first="Line", second="shop.Line")
    catalog = catalog_of(schema(order, references={"shop.Line": line}), schema(order))
    values, misfits = decode(catalog, [framed(1, b"\0\2"), framed(2, b"\0\2")])
    assert values == [{"first": {"colour": "RED"}, "second": {"colour": "GREEN"}}, None]
    assert misfits[1].startswith("schema 2 cannot be used: it uses the type 'shop.Line'")


@pytest.mark.parametrize("broken", [{"type": "record"}, 5, {"type": "array"}, ["int", "int"], {"type": {}}])
def test_a_broken_schema_is_a_reason(broken):
    assert decode(catalog_of(schema(broken)), [framed(1, b"")])[1][0].startswith("schema 1 cannot be used")


def test_a_decoder_can_be_pickled_and_refuses_a_schema_that_its_type_does_not_cover():
    column = pa.array([framed(1, b"\2a"), framed(2, b"\2"), bytes(8), b"\0\1", None])
    assert schema_ids_in(column) == {1, 2}
    decoder = pickle.loads(pickle.dumps(ColumnDecoder(catalog_of(schema("string"), schema("int")), [1])))
    array, misfits = decoder.decode(column)
    assert array.to_pylist() == [{"value": "a"}, None, None, None, None]
    assert misfits == [(1, "schema 2 was not in use when the column's type was chosen")]


GOOD = avro(1, EVERYTHING, VALUE)
DAMAGE = st.tuples(st.integers(5, len(GOOD)), st.integers(0, 2), st.binary(max_size=2))


def decoded_as_columns(records):
    decoded = ColumnDecoder(catalog_of(schema(EVERYTHING)), [1]).decode(pa.array(records))
    return repr(decoded.array.to_pylist()), sorted(decoded.misfits)


@given(st.lists(DAMAGE, min_size=1, max_size=4))
def test_damaged_records_are_the_same_compiled_or_not_and_as_columns_or_values(damages):
    records = [GOOD, *(GOOD[:at] + put + GOOD[at + cut :] for at, cut, put in damages)]
    as_columns = both_ways(decoded_as_columns, records)
    with mock.patch("logparse.schemas.avro_columns._suits", return_value=False) as suits:
        assert as_columns == decoded_as_columns(records)
    assert suits.called
