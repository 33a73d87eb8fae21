"""Bounded fuzzing of what the gateway itself parses."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tests.support.caps import capped
from toolcrib.errors import CatalogError, InputError, InvalidArgumentsError
from toolcrib.gateway.calls.arguments import Checker
from toolcrib.gateway.upstreams.recorded import listing_to_json, read_catalog
from toolcrib.policy import conditions
from toolcrib.store.vault import Vault, redacted

KEYS = st.sampled_from(
    ["a", "type", "properties", "required", "items", "anyOf", "allOf", "not", "$ref", "$defs", "enum", "pattern"]
)
LEAVES = st.sampled_from([None, True, 1, "a", "object", "int", "[1]", "#", "#/$defs/a", "#/properties/a", "(a+)+$"])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=10
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)
AWKWARD = st.text('"\\nu01«»é\n{:', max_size=12)


@given(OBJECTS, VALUES, VALUES, OBJECTS)
@capped()
def test_any_schema_passes_or_refuses_any_arguments(rest, member, definition, arguments):
    checker = Checker("app.get", {"properties": {"a": member}, "$defs": {"a": definition}, **rest})
    with suppress(InvalidArgumentsError):
        assert checker.check(arguments).keys() == arguments.keys()


@given(st.sampled_from(["name", "tools", "traits", "problems", "serverInfo", "resources", "version"]), VALUES, VALUES)
@capped()
def test_any_recorded_catalog_loads_or_is_refused(tmp_path, key, value, schema):
    server = {"name": "app", "tools": [{"name": "a", "inputSchema": schema}], key: value}
    (path := tmp_path / "catalog.json").write_text(json.dumps(server))
    with suppress(CatalogError):
        [listing] = read_catalog(path).values()
        assert len(listing_to_json(listing)["tools"]) <= len(server["tools"])


@given(st.text('a.=~<>*[]1" ', max_size=10), OBJECTS)
@capped()
def test_any_condition_is_judged_or_refused_and_none_holds_without_its_argument(condition, arguments):
    with suppress(InputError):
        assert conditions.hold([condition], arguments) in (True, False)
        assert not conditions.hold([condition], {})


@given(st.text('"\\nu01é\n{:', min_size=6, max_size=8), AWKWARD, AWKWARD)
@capped()
def test_any_secret_in_any_text_is_sealed_exactly_and_never_shown(secret, before, after):
    vault, payload = Vault(b"key"), {"text": before + secret + after}
    vault.learn([secret])
    assert vault.unseal(vault.seal(payload)) == payload
    assert secret not in redacted(vault.seal(payload))["text"]
