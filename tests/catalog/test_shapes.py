import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import validate

from toolcrib.catalog.shapes import infer_shape, merge_shapes


@pytest.mark.parametrize(
    "value",
    [
        {"alice": 1},
        {"alice": 1, "bob": 2.5, "carol": None},
        {"alice": 1, "total": 1},
        {"alice": "admin", "bob": "guest"},
        {"alice": ["a"], "bob": []},
        {"alice": {"age": 1}, "bob": {"city": "x"}},
        {"user_alice": 1, "user_bob": 2},
        {"total": 1, "users": {"alice@example.com": {"name": "Alice"}}},
        {"ok": True, "scores": {"Alice": 1, "Bob": 2}},
        [{"alice": 1}, {"bob": 2}],
    ],
)
def test_keys_that_are_data_are_not_kept_however_often_they_come(value):
    shape = infer_shape(value)
    assert "alice" not in json.dumps(merge_shapes(shape, infer_shape(value))).lower()
    validate(value, shape)


@pytest.mark.parametrize(
    "record",
    [
        {"temperature": 21, "humidity": 40},
        {"name": "Ann", "flavour": "mint"},
        {"flavour": "mint", "scoops": 2},
        {"createdAt": "now", "is_vegan": "yes"},
        {"tickets": []},
    ],
)
def test_the_fields_of_a_record_are_kept(record):
    assert infer_shape(record)["required"] == list(record)


def test_the_columns_of_rows_are_kept():
    rows = [{"flavour": "mint", "topping": "nuts"}, {"flavour": "lime", "topping": "none"}]
    assert infer_shape(rows)["items"]["required"] == ["flavour", "topping"]


def test_a_map_keeps_the_shape_of_its_values():
    shape = infer_shape({"ann@example.com": {"name": "Ann"}})
    assert shape["additionalProperties"]["properties"] == {"name": {"type": "string"}}


def test_keys_that_never_come_twice_are_forgotten():
    merged = merge_shapes(infer_shape({"alice": 1, "bob": "x"}), infer_shape({"carol": 1, "dan": "x"}))
    assert "properties" not in merged


def test_a_field_that_one_result_lacks_is_optional():
    merged = merge_shapes(infer_shape({"id": 1, "name": "a"}), infer_shape({"id": 1.5}))
    assert (merged["required"], merged["properties"]["id"]) == (["id"], {"type": "number"})


VALUES = st.recursive(
    st.none() | st.booleans() | st.just(86753) | st.just("secret"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "name", "zed", "@", ""]), inner),
)


@given(VALUES, VALUES)
def test_no_value_is_kept(one, other):
    text = json.dumps(merge_shapes(infer_shape(one), infer_shape(other)))
    assert "secret" not in text and "86753" not in text
