"""JSON Schema columns."""

import random

import pytest

from logparse.schemas import arrow
from logparse.schemas.json_columns import json_column
from tests.support.columns import catalog_of, decode, schema
from tests.support.registry import framed


def one_field(definition, text, references=None, **top):
    document = {"type": "object", "properties": {"f": definition}, **top}
    values, misfits = decode(
        catalog_of(schema(document, "JSON", references)), [framed(1, b'{"f":%s}' % text)]
    )
    return misfits[0] if misfits else values[0]["f"]


def has(**properties):
    return {"properties": {name: {"type": kind} for name, kind in properties.items()}}


@pytest.mark.parametrize(
    ("definition", "text", "expected"),
    [
        ({"type": "integer"}, b"3.0", 3),
        ({"type": ["null", "number", "integer"]}, b"3", 3.0),
        ({"oneOf": [{"type": "null"}, {"type": "boolean"}]}, b"true", True),
        ({"enum": ["a", "b"]}, b'"a"', "a"),
        ({"type": "array", "items": {"type": "string"}}, b'["a",null]', ["a", None]),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, b'{"a":1}', [("a", 1)]),
        (
            {"allOf": [has(a="integer"), has(b="string"), {"required": ["a"]}]},
            b'{"a":1}',
            {"a": 1, "b": None},
        ),
        (has(a="integer"), b'{"a":1,"undeclared":2}', {"a": 1}),
        ({"type": "object"}, b'{"a": ["\\ud800"]}', '{"a":["\\ud800"]}'),
        ({"type": ["string", "integer"]}, b'"5"', '"5"'),
        (True, b"NaN", '"NaN"'),
        ({"$ref": "http://127.0.0.1:1/never-fetched.json"}, b"[1]", "[1]"),
    ],
)
def test_the_schema_gives_the_type(definition, text, expected):
    value = one_field(definition, text)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("kind", "text", "reason"),
    [
        ("integer", b"true", "f: True is not an integer"),
        ("integer", b"1.5", "f: 1.5 is not an integer"),
        ("integer", b"9223372036854775808", "f: 9223372036854775808 is out of range for its column"),
        ("number", b"9007199254740993", "f: 9007199254740993 has too many digits for a double"),
        ("string", b'"\\ud800"', "f: '\\ud800' is not valid Unicode"),
        ("array", b"{}", "f: {} is not an array"),
        ("string", b'"', "it is not JSON: Unterminated string"),
    ],
)
def test_a_value_of_another_type_is_a_misfit(kind, text, reason):
    assert one_field({"type": kind}, text).startswith(f"it does not fit schema 1: {reason}")


def test_references_within_and_between_schemas():
    other = schema({"$defs": {"a/b": has(x="integer")}}, "JSON")
    assert one_field({"$ref": "other.json#/$defs/a~1b"}, b'{"x":1}', {"other.json": other}) == {"x": 1}
    tree = {"properties": {"next": {"$ref": "#/definitions/tree"}}}
    value = one_field({"$ref": "#/definitions/tree"}, b'{"next":{"next":1}}', definitions={"tree": tree})
    assert value == {"next": '{"next":1}'}


@pytest.mark.parametrize("last", [b'{"f":[{"n":2}]}', b'{"f":[{"n":true}]}', b'{"f":[]} {}'])
def test_records_of_different_shapes_keep_their_rows_whether_or_not_the_last_fits(last):
    document = {"properties": {"f": {"type": "array", "items": has(n="number")}}}
    texts = [b'{"f":[{"n":1.5},null,{}]}', b" {} ", b'{"f":[]}', last]
    values, misfits = decode(catalog_of(schema(document, "JSON")), [framed(1, text) for text in texts])
    assert values[:3] == [{"f": [{"n": 1.5}, None, {"n": None}]}, {"f": None}, {"f": []}]
    assert (values[3], list(misfits)) == (({"f": [{"n": 2.0}]}, []) if b"2" in last else (None, [3]))


ODD = [
    *b"null true 0 -0 1.0 1e2 1e400 1E-400 01 1. +1 9007199254740993 9223372036854775808".split(),
    *b"NaN -NaN Inf -Infinity Inf.5 [] [null] [[]] [{}] [1,] {}".split(),
    *b'"" "7" "\\ud800" "\\udc00" "\\u0000" "\xff" "\\x" {"n":[]}'.split(),
    *(b'"a\nb"', b'1}\n{"i":2', b'1}{"i":2', b'[{"n":1}', b"\r\n 1 ", b'1,"i":2', b'1,"\\u0069":2', b"/**/1"),
]
USUAL = {
    b"i": [b"1", b"-9223372036854775808"],
    b"d": [b"2", b"0.1", b"1.7976e-8", b"123456789.12345678901234567"],
    b"s": [b'"Info"', '"é\\ud83d\\ude00"'.encode(), b'"2026-01-01"'],
    b"b": [b"false"],
    b"o": [b'{"n":1}', b"null", b"{}"],
    b"l": [b'[{"n":1},null,{}]', b"[null,null]", b"[]", b"null", b'[null,{"n":2}]'],
    b"m": [b"[[1,null],null,[]]", b"[null]", b"[[null]]", b"null"],
}


def test_many_records_at_once_give_what_each_gives_alone(monkeypatch):
    def array_of(items):
        return {"type": "array", "items": items}

    document = has(i="integer", d="number", s="string", b="boolean")
    document["properties"] |= {"o": has(n="integer"), "l": array_of(has(n="integer"))}
    document["properties"]["m"] = array_of(array_of({"type": "number"}))
    catalog, rng, taken = catalog_of(schema(document, "JSON")), random.Random(1), []

    def record():
        names = rng.sample(list(USUAL), rng.randrange(len(USUAL)))
        fields = (b'"%s":%s' % (n, rng.choice(ODD if rng.random() < 0.08 else USUAL[n])) for n in names)
        return framed(1, b"{%s}" % b",".join(fields))

    def at_once(*arguments):
        taken.append(json_column(*arguments))
        return taken[-1]

    for _ in range(400):
        records = [record() for _ in range(3)]
        monkeypatch.setattr(arrow, "json_column", at_once)
        found = decode(catalog, records)
        monkeypatch.setattr(arrow, "json_column", lambda *_: None)
        assert str(found) == str(decode(catalog, records)), records
    assert 100 < taken.count(None) < 300


@pytest.mark.parametrize("undeclared", [b"nil", b"nan", b"[nulltrue]", b'{"\\x":1}'])
def test_a_record_is_no_json_if_an_undeclared_field_is_none(undeclared):
    records = [framed(1, b'{"n":1,"x":%s}' % text) for text in (b'[{"a":"}"}]', undeclared)]
    values, misfits = decode(catalog_of(schema(has(n="integer"), "JSON")), records)
    assert (values, list(misfits)) == ([{"n": 1}, None], [1])
