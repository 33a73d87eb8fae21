import json

from hypothesis import given
from hypothesis import strategies as st

from toolcrib.gateway.sizes import compact, cut

LONG_TEXT = st.builds(lambda text, times: text * times, st.text(max_size=5), st.integers(0, 400))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | LONG_TEXT,
    lambda inner: st.lists(inner, max_size=30) | st.dictionaries(st.text(max_size=20), inner, max_size=30),
)


@given(VALUES, st.integers(300, 3000))
def test_a_cut_value_is_json_of_the_same_type_within_its_room_and_says_so(value, chars):
    shorter = cut(value, chars)
    assert type(json.loads(compact(shorter))) is type(value)
    assert len(compact(shorter)) <= chars + 100
    assert shorter == value if len(compact(value)) <= chars else " cut" in compact(shorter)
