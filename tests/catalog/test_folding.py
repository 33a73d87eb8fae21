"""Several tools in one `describe`, and what it folds."""

import ast
import json
import re

import pytest

from tests.support import shared
from toolcrib.catalog import Catalog, Snippet
from toolcrib.errors import InputError, UnknownTargetError

pytestmark = pytest.mark.parametrize("language", ["typescript", "python"])


def record(prefix, count=12, **more):
    fields = {f"{prefix}_{n}": {"type": "string", "description": "Words about this field."} for n in range(count)}
    return {"type": "object", "properties": fields | more}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def catalog_of(**servers):
    return Catalog.from_dict({"servers": [{"name": name, "tools": tools} for name, tools in servers.items()]})


DEFINITIONS = {"User": record("user", team=ref("Team")), "Team": record("team", lead=ref("User"))}
ISSUE = record("issue", author=ref("User"))


def test_a_type_is_declared_once_whether_named_or_spelled_out_and_across_connectors(language):
    point = record("point", 3)
    named = {"outputSchema": {"type": "array", "items": ref("Issue"), "$defs": DEFINITIONS | {"Issue": ISSUE}}}
    copied = {"outputSchema": ISSUE | {"$defs": DEFINITIONS}, "inputSchema": {"properties": {"at": point}}}
    catalog = catalog_of(a=[{"name": "all", **named}, {"name": "get", **copied}], b=[{"name": "get", **copied}])
    found = catalog.describe(["a.all", "a.get", "b.get", "a.get"], language)
    assert [found.types.count(field) for field in ("issue_0", "user_0", "point_0")] == [1, 1, 1]
    assert len(re.findall(r"def (?:all|get)\(|\t(?:all|get):", found.types)) == 3
    assert (found.kind, found.path) == ("list", "a.all, a.get, b.get")


def test_different_types_of_one_name_stay_apart(language):
    def tool(name):
        definitions = {"Box": {"properties": {"label": ref("Label")}}, "Label": record(name, 2)}
        return {"name": name, "inputSchema": {"properties": {"box": ref("Box")}, "$defs": definitions}}

    types = catalog_of(app=[tool("one"), tool("two")]).describe(["app.one", "app.two"], language).types
    assert all(word in types for word in ("one_0", "two_0", "Box2", "Label2"))


@pytest.mark.parametrize(
    "result", [ISSUE | {"$defs": DEFINITIONS}, record("issue", author=record("user", team=record("team")))]
)
def test_a_deep_result_is_folded_under_the_name_that_opens_it(language, result):
    catalog = catalog_of(app=[{"name": "get", "outputSchema": result}])
    found = catalog.describe("app.get", language)
    assert "user_0" in found.types and "team_0" not in found.types
    (name,) = re.findall(r"app\.get#[A-Z]\w+", found.types)
    assert "team_0" in catalog.describe(name, language).types
    assert "team_0" in catalog.describe(found.next, language).types


def test_a_deep_input_is_never_folded(language):
    found = catalog_of(app=[{"name": "set", "inputSchema": ISSUE | {"$defs": DEFINITIONS}}]).describe("set", language)
    assert "team_0" in found.types and not found.truncated


def test_long_prose_is_folded_but_for_what_it_says_of_the_parameters(language):
    text = "Reads a table. " + "It is quick. " * 80 + "\nArgs:\n  span: cells such as A1:B2\nThe very end."
    catalog = catalog_of(app=[{"name": "get", "description": text, "inputSchema": {"properties": {"span": {}}}}])
    types = catalog.describe("app.get", language).types
    assert "Reads a table." in types and "A1:B2" in types and "very end" not in types and "app.get#2" in types
    assert "very end" in catalog.describe("app.get#2", language).types


def test_a_list_may_hold_any_target_and_is_bounded(language):
    catalog = Catalog(catalog_of(app=[{"name": "get"}]).services, [Snippet("saved", "", "step(")])
    types = catalog.describe(["app.get", "saved", "app"], language).types
    assert len(re.findall(r"def get\(|\sget:", types)) == 1
    assert "step(" in types and (language != "python" or ast.parse(types))
    for wrong in ([], ["app.get"] * 51, [["app.get"]]):
        with pytest.raises(InputError):
            catalog.describe(wrong, language)


def test_a_list_declares_what_it_can_and_says_what_is_unknown(language):
    catalog = catalog_of(app=[{"name": "get"}, {"name": "put"}], other=[{"name": "put"}])
    wrong = ["app.gett", "put", "app.get#9", "no\nimport os"]
    found = catalog.describe([*wrong, "app.get"], language)
    assert (found.path, found.to_dict()["unknown"]) == ("app.get", wrong)
    assert found.types.startswith(catalog.describe(["app.get"], language).types)
    assert all(why in found.types for why in ("Did you mean app.get", "app.put, other.put", "has no part '9'"))
    assert "\nimport os" not in found.types and (language != "python" or ast.parse(found.types))
    with pytest.raises(UnknownTargetError, match=r"'app\.gett'.*'app\.putt'"):
        catalog.describe(["app.gett", "app.putt"], language)


def test_objects_that_differ_only_in_being_closed_are_declared_once(language):
    point = record("point", 3)
    takes, gives = ({"properties": {"at": each}} for each in (point, point | {"additionalProperties": False}))
    catalog = catalog_of(app=[{"name": "set", "inputSchema": takes, "outputSchema": gives}, {"name": "get"}])
    assert catalog.describe(["app.set", "app.get"], language).types.count("point_0") == 1


def test_a_tool_that_was_left_out_says_why(language):
    catalog = catalog_of(good=[{"name": "get"}], app=[{"name": "bad-one", "inputSchema": {"type": "array"}}])
    assert "bad-one: its inputSchema has type 'array'" in catalog.describe("app", language).types
    for target in ("app.bad_one", "app.bad-one", "bad-one"):
        with pytest.raises(UnknownTargetError, match="left out: its inputSchema has type 'array'"):
            catalog.describe(target, language)


@pytest.mark.slow
def test_every_name_that_real_servers_have_folded_opens(language):
    catalog = Catalog.from_dict({"servers": [json.loads(shared("data/catalogs/pagerduty.json").read_text("utf-8"))]})
    paths = [tool.path for tool in catalog.tools]
    pages = [catalog.describe(paths[start : start + 8], language).types for start in range(0, len(paths), 8)]
    folded = {each for page in pages for each in re.findall(r"pagerduty\.\w+#[A-Z]\w+", page)}
    assert folded
    for target in folded:
        assert re.match(r"(class|type) |\w+(: TypeAlias)? = ", catalog.describe(target, language).types)
