"""A check that is exponential or quadratic here would outlast the tests' timeout many times over."""

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.caps import capped
from toolcrib.errors import InvalidArgumentsError
from toolcrib.gateway.calls.arguments import Checker

TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def takes(schema, **definitions):
    checker = Checker("app.get", {"type": "object", "properties": {"a": schema}, "$defs": definitions})
    assert checker.fault is None
    return checker


def refusal(checker, value):
    with pytest.raises(InvalidArgumentsError) as caught:
        checker.check({"a": value})
    return caught.value.message


def nested(leaf, depth):
    for _ in range(depth):
        leaf = {"children": [leaf], "kind": "k7"}
    return leaf


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
@pytest.mark.parametrize(
    ("leaf", "told"),
    [({"kind": "oak"}, 'kind: "oak" is not one of ["k0", "k1"'), ({"kind": "k3", "label": 1}, "label: 1 is not of")],
)
def test_a_wrong_leaf_deep_in_a_recursive_union_is_named(union, leaf, told):
    shared = {"children": {"type": "array", "items": ref("node")}, "label": TEXT}
    kinds = [{"properties": {**shared, "kind": {"const": f"k{n}"}}, "required": ["kind"]} for n in range(8)]
    checker = takes(ref("node"), node={union: kinds})
    assert checker.check({"a": nested({"kind": "k0"}, 30)})
    assert f"a{'.children.0' * 30}.{told}" in refusal(checker, nested(leaf, 30))


def doubling(keyword, *more):
    both = [[{**ref(n + 1), "minLength": 0}, {**ref(n + 1), "maxLength": 99}, *more] for n in range(40)]
    return takes(ref(0), **{str(n): {keyword: each} for n, each in enumerate(both)}, **{"40": TEXT})


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_references_that_double_are_followed_once(keyword):
    assert doubling(keyword).check({"a": "x"}) == {"a": "x"}
    assert "a: 1 is not of type" in refusal(doubling(keyword), 1)


@pytest.mark.parametrize(
    ("checker", "value"),
    [
        (lambda: doubling("allOf", {**ref(0), "title": "back"}), "x"),
        (lambda: takes({"items": {"pattern": "^(?!b)(a|aa)+$"}}), ["a" * 80 + "!"] * 1000),
        (lambda: takes({"not": {"pattern": "^(?!b)(a|aa)+$"}}), "a" * 80 + "!"),
        (lambda: takes({"patternProperties": {"^(?!b)(a|aa)+(?=c)$": {}}}), {f"{'a' * 60}{n}": 1 for n in range(9000)}),
        (lambda: takes({"items": {"anyOf": [{"minimum": 9000 - n} for n in range(9000)]}}), [1] * 200_000),
    ],
    ids=["circles", "pattern", "negated pattern", "key pattern", "wide union"],
)
def test_a_check_that_would_take_long_is_given_up(checker, value):
    assert "take too long to check" in refusal(checker(), value)


def test_a_long_list_is_checked_to_its_end_and_only_a_few_faults_are_told():
    checker = takes({"items": ref("text")}, text=TEXT)
    assert checker.check({"a": ["long enough"] * 50_000})
    assert "a.20000: 1 is not" in refusal(checker, ["long enough"] * 20_000 + [1])
    assert refusal(checker, [1] * 300_000).count("is not of type") == 5


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^(?!\.)(?!.*\.\.)[\w.$]+@\w+$", "a.$@c", ["a..b@c", "a@c\n", "é@c"]),
        (r"^(?=\p{L})(?<one>.)\k<one>$", "éé", ["éa", "11"]),
        ("^((?!--).)*$", "a-" * 20_000, ["a--"]),
    ],
    ids=["address", "unicode", "long"],
)
def test_patterns_that_look_around_keep_their_meaning(pattern, good, bad):
    checker = takes({"pattern": pattern})
    assert checker.check({"a": good})
    assert all("does not match" in refusal(checker, each) for each in bad)


def test_a_required_argument_that_has_a_default_gets_it_at_any_depth():
    shot = {"properties": {"type": {"enum": ["png", "jpeg"], "default": "png"}, "n": TEXT}, "required": ["type"]}
    assert Checker("app.shoot", shot).check({}) == {"type": "png"}
    checker, given = takes({"type": "array", "items": ref("shot")}, shot=shot), [{"type": "jpeg"}, *[{}] * 40]
    assert checker.check({"a": given}) == {"a": [{"type": "jpeg"}, *[{"type": "png"}] * 40]}
    assert given[1] == {}
    assert checker.check({"a": "[{}]"}) == {"a": [{"type": "png"}]}
    assert "required" not in refusal(checker, [{"n": 1}])


def test_a_default_that_the_schema_refuses_is_not_sent():
    checker = takes({"properties": {"b": {**TEXT, "default": None}}, "required": ["b"]})
    assert "a.b: it is required" in refusal(checker, {})


@pytest.mark.parametrize(
    ("schema", "value", "told"),
    [
        ({"anyOf": [TEXT, {"type": "null"}]}, 1, "a: 1 is not of type string or null"),
        ({"allOf": [{"properties": {"b": TEXT}}], "unevaluatedProperties": False}, {"b": "", "c": 1}, "a.c: it is not"),
        ({"if": {"required": ["b"]}, "then": {"required": ["c"]}}, {"b": 1}, "a.c: it is required"),
        ({"prefixItems": [TEXT], "items": False}, ["", 1], "a.1: it is not allowed"),
        ({"not": TEXT}, "", 'a: it breaks the rule {"not"'),
    ],
)
def test_each_kind_of_fault_is_named(schema, value, told):
    assert told in refusal(takes(schema), value)


SCHEMAS = st.recursive(
    st.sampled_from([TEXT, {"const": {"$ref": "#"}}, {"required": ["b"]}, ref("d"), {"$ref": "#/properties/a"}, False]),
    lambda inner: st.one_of(
        st.dictionaries(st.sampled_from(["items", "not", "additionalProperties"]), inner, max_size=2),
        st.dictionaries(st.sampled_from(["anyOf", "allOf", "oneOf"]), st.lists(inner, min_size=1, max_size=2)),
        inner.map(lambda each: {"properties": {"b": each}, "unevaluatedProperties": False}),
    ),
    max_leaves=5,
)


@given(SCHEMAS, st.sampled_from([1, "x", ["x", 1], {"b": "x"}, {"b": {"b": 1}, "c": 1}, {"$ref": "#"}]), st.booleans())
@capped()
def test_the_verdict_is_that_of_the_schema_as_it_was_written(member, value, older):
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"} if older else {}
    whole = {"properties": {"a": {"items": member}}, "$defs": {"d": {"properties": {"b": ref("d")}, "maxLength": 0}}}
    try:
        passed = bool(Checker("app.get", whole | draft).check({"a": [value]}))
    except InvalidArgumentsError:
        passed = False
    assert passed == jsonschema_rs.is_valid(whole | draft, {"a": [value]})
