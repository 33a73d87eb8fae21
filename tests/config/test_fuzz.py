import json
import tomllib
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.caps import capped
from tests.support.config import load, write
from toolcrib.config import ConnectorConfig, expand, jsonc, resolve, shown_connector, toml_table
from toolcrib.config.documents import toml_statements
from toolcrib.config.native import CONNECTOR_KEYS
from toolcrib.config.references import Reference, join
from toolcrib.errors import ConfigError


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=10).map("".join)


TRICKY = soup(
    *"${}\"'\\,:=#@*[] \n\x7f\u202e😀", "${", "//", "/*", "*/", "V", ":-", "env:", "--token", "http://", '"""'
)
KEYS = st.sampled_from(
    [*CONNECTOR_KEYS, "type", "disabled", "auth", "env_vars", "path", "tools", "scope", "settings", "mcpServers"]
)
VALUES = st.recursive(
    st.booleans() | st.integers(-5, 5000) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | TRICKY, inner, max_size=3),
    max_leaves=5,
)
ENTRIES = st.builds(
    dict.__or__, st.sampled_from([{}, {"command": "x"}, {"url": "http://h"}]), st.dictionaries(KEYS, VALUES, max_size=2)
)


def use(path, content):
    """Anything may be refused, but only with our own error."""
    with suppress(ConfigError):
        for connector in load(path, content).connectors:
            assert "\n" not in shown_connector(connector)
            with suppress(ConfigError):
                assert resolve(connector).name == connector.name


@settings(max_examples=150)
@given(
    section=st.sampled_from(["mcpServers", "servers", "context_servers", "mcp"]),
    extra=st.dictionaries(st.sampled_from(["mcp", "tools", "projects", "inputs", "permission"]), VALUES, max_size=1),
    entry=ENTRIES,
)
@capped()
def test_no_shape_of_entry_crashes_a_reader(tmp_path, section, extra, entry):
    use(tmp_path / "a.json", {**extra, section: {"a": entry}})
    use(tmp_path / "a.toml", toml_table(["connectors", "a"], entry))
    use(tmp_path / "a.toml", toml_table(["mcp_servers", "a"], entry))


@given(cut=st.integers(0, 60), length=st.integers(0, 3), noise=TRICKY)
@capped()
def test_no_damage_crashes_a_parser(tmp_path, cut, length, noise):
    for text in (
        '{"servers": {/* c */ "a": {"command": "x", "args": 1,},}}',
        '[connectors.a]\ncommand = "x"\nargs = 1',
    ):
        use(tmp_path / "a", text[:cut] + noise + text[cut + length :])
    write(tmp_path / ".env", f"A={noise}\nB=1")
    with suppress(ConfigError):
        assert resolve(ConnectorConfig("a", tmp_path, command="x", env_file=".env")).env["B"] == "1"


@given(before=TRICKY, after=TRICKY)
@capped()
def test_any_literal_survives_beside_a_reference(tmp_path, before, after):
    assert expand(join([before, Reference("env", "NO_SUCH", "-"), after]), tmp_path) == f"{before}-{after}"


@given(name=TRICKY, table=st.dictionaries(TRICKY, VALUES, max_size=3))
@capped()
def test_any_text_stays_text_in_toml(name, table):
    text = toml_table(["tools", name], table)
    assert tomllib.loads(text) == {"tools": {name: table}}
    assert [keys[2:] for _, keys, _ in toml_statements(text)] == [(), *((key,) for key in table)]
    assert text.replace("\n", "").isprintable()


@settings(max_examples=150)
@given(
    members=st.dictionaries(TRICKY, VALUES, min_size=1, max_size=3),
    gap=st.sampled_from(["", "\n  ", "\r\n", " /* , } */ ", " // , }\n"]),
    comma=st.sampled_from(["", ","]),
    data=st.data(),
)
@capped()
def test_edits_of_json_keep_the_other_members_and_the_comments(members, gap, comma, data):
    body = ",".join(f"{gap}{json.dumps(key)}:{json.dumps(value)}{gap}" for key, value in members.items())
    text = f'{{"s":{{{body}{comma}{gap}}}}}'
    gone = data.draw(st.sampled_from(list(members)))
    edited = jsonc.put(jsonc.remove(text, ["s", gone]), ["s", "new", "deep"], {"a": 1})
    parse = jsonc.loads if comma or "/" in gap else json.loads
    assert parse(edited) == {"s": {key: members[key] for key in members if key != gone} | {"new": {"deep": {"a": 1}}}}
    assert edited.count("/* , } */") + edited.count("// , }") == text.count("/* , } */") + text.count("// , }")
