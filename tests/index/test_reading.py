import asyncio
import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cli, cli_json
from tests.support.caps import capped
from tests.support.index import entry, index_of, serving, write_files, write_index
from toolcrib.errors import InputError
from toolcrib.index import PackageIndexError, download, index_schema, search_index, select_package, validate_index
from toolcrib.index.firedrill import admits_engine
from toolcrib.index.format import parse_json

pytestmark = pytest.mark.anyio

INDEX = json.dumps(index_of(entry())).encode()
TWO_MIB = 2 * 1024 * 1024


async def refusal(**options):
    with pytest.raises(PackageIndexError) as caught:
        await search_index(**options)
    return caught.value


@pytest.fixture
def server():
    over = threading.Event()

    def stall(request):
        request.reply(200)
        while not over.wait(0.02):
            request.wfile.write(b" ")

    routes = {
        "/ok": lambda request: request.reply(200, INDEX),
        "/redirect": lambda request: request.reply(302, Location="/ok"),
        "/broken": lambda request: request.reply(500),
        "/page": lambda request: request.reply(200, b"<html>"),
        "/declared-big": lambda request: request.reply(200, Content_Length=TWO_MIB + 1),
        "/big": lambda request: request.reply(200, INDEX.ljust(TWO_MIB + 1)),
        "/stall": stall,
    }
    with serving(lambda request: routes[request.path](request)) as served:
        yield served
        over.set()


async def test_a_url_gets_one_request_with_no_credentials(server, home):
    url, seen = server
    (home.parent / ".netrc").write_text("default login someone password secret")
    page = await search_index(index=f"{url}/ok")
    assert (page["source"]["kind"], page["total"]) == ("loopback", 1)
    assert [(request.headers["Accept"], request.headers["Authorization"]) for request in seen] == [
        ("application/json", None)
    ]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("redirect", "REDIRECT"),
        ("broken", "READ_FAILED"),
        ("page", "INVALID"),
        ("declared-big", "TOO_LARGE"),
        ("big", "TOO_LARGE"),
    ],
)
async def test_a_bad_answer_is_neither_followed_nor_retried(server, path, code):
    url, seen = server
    assert ((await refusal(index=f"{url}/{path}")).code, len(seen)) == (f"TOOL_INDEX_{code}", 1)


async def test_the_deadline_covers_a_body_that_trickles(server, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.3)
    assert (await refusal(index=f"{server[0]}/stall")).code == "TOOL_INDEX_TIMEOUT"


async def test_a_download_can_be_cancelled(server):
    url, seen = server
    cancel = asyncio.Event()
    waiting = asyncio.create_task(refusal(index=f"{url}/stall", cancel=cancel))
    while not seen:
        await asyncio.sleep(0.01)
    cancel.set()
    assert (await waiting).code == "TOOL_INDEX_CANCELLED"


@pytest.mark.parametrize(
    "form",
    [
        "http://{}/ok#a",
        "http://{}/ok?",
        "http://{}/ok?key=hunter2",
        "http://u:hunter2@{}/ok",
        "file://{}/ok",
        "http://[",
    ],
)
async def test_a_forbidden_url_is_neither_requested_nor_repeated(server, form):
    url, seen = server
    error = await refusal(index=form.format(url.removeprefix("http://")))
    assert (error.code, seen) == ("TOOL_INDEX_URL_INVALID", [])
    assert "hunter2" not in error.message


async def test_plain_http_is_for_loopback_by_its_exact_names(server):
    url, seen = server
    error = await refusal(index=url.replace("127.0.0.1", "127.1") + "/ok")
    assert (error.code, seen) == ("TOOL_INDEX_URL_INVALID", [])


async def test_the_limits_are_exact(tmp_path):
    path = write_index(tmp_path, *(entry(f"p{number}") for number in range(1000)))
    path.write_bytes(path.read_bytes().ljust(TWO_MIB))
    assert (await search_index(index=path))["total"] == 1000
    path.write_bytes(path.read_bytes() + b" ")
    assert (await refusal(index=path)).code == "TOOL_INDEX_TOO_LARGE"
    write_index(tmp_path, *(entry(f"p{number}") for number in range(1001)))
    assert (await refusal(index=path)).details["errorPaths"] == ["packages"]


async def test_what_is_not_a_file_is_refused(tmp_path):
    codes = [(await refusal(index=place)).code for place in (tmp_path, tmp_path / "absent.json", "")]
    assert codes == ["TOOL_INDEX_READ_FAILED", "TOOL_INDEX_READ_FAILED", "TOOL_DISCOVERY_OPTIONS_INVALID"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
async def test_an_index_reads_as_windows_saves_it(tmp_path, encoding):
    text = json.dumps(index_of(entry(title="Notizbücher")), indent=2, ensure_ascii=False)
    (tmp_path / "index.json").write_text(text, encoding=encoding, newline="\r\n")
    assert (await select_package("notes", index="index.json", root=tmp_path))["title"] == "Notizbücher"


@pytest.mark.parametrize("text", ["", "[" * 100_000, '{"schemaVersion": NaN}', '{"schemaVersion": "\\ud800"}'], ids=len)
async def test_odd_json_gets_a_message(tmp_path, text):
    (tmp_path / "index.json").write_text(text)
    assert (await refusal(index=tmp_path / "index.json")).code == "TOOL_INDEX_INVALID"


@pytest.mark.parametrize(
    ("version", "source", "faults"),
    [
        ("1.0rc1", {"kind": "pypi"}, []),
        ("1.*", {"kind": "pypi"}, ["packageVersion"]),
        ("1.0rc1", {"kind": "npm"}, ["packageVersion"]),
        ("1.0.0", {"kind": "remote", "url": "https://example.org/mcp"}, []),
        ("1.0.0", {"kind": "remote", "url": "http://example.org/mcp"}, ["source.url"]),
        ("1.0.0", {"kind": "remote"}, ["source.url"]),
    ],
)
def test_pypi_and_remote_sources_are_ours_alone(version, source, faults):
    def paths(**options):
        try:
            validate_index(index_of(entry(version=version, source=source)), **options)
        except PackageIndexError as error:
            return [path.removeprefix("packages.0.") for path in error.details["errorPaths"]]
        return []

    assert paths() == faults
    assert ("source.kind" in paths(portable=True)) == (source["kind"] != "npm")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "id", "args", "x"]), inner),
    max_leaves=6,
)


@given(st.sampled_from([*entry(), "source", "toolcrib", "keywords", "title"]), JSON)
@capped()
def test_any_value_in_any_field_is_accepted_or_named(key, value):
    try:
        validate_index(index_of({**entry(), key: value}))
    except PackageIndexError as error:
        assert all(path.startswith(f"packages.0.{key}") for path in error.details["errorPaths"])


@given(st.integers(0, 400), st.integers(0, 3), st.binary(max_size=4) | st.sampled_from([b"[" * 5000, b"9" * 5000]))
@capped()
def test_damage_to_the_bytes_of_an_index_is_harmless_or_named(cut, length, noise):
    data = json.dumps(index_of(entry())).encode()
    try:
        validate_index(parse_json(data[:cut] + noise + data[cut + length :], "The index"))
    except InputError as error:
        assert "The index" in error.message


@pytest.mark.parametrize(
    "spec", ["*", "", "0.1.x", "^0.1.0", "~0.1", ">= 0.1.0 <0.2", "0.0.1 - 0.1", "1 || 0", ">0.1.0-beta", "<=0.1"]
)
def test_engine_ranges_that_admit(spec):
    assert admits_engine(spec)


@pytest.mark.parametrize("spec", ["^0.0.1", "^0.1.1", "~0.0", ">0.1", "<0.1.0", "0.1.0-beta", "latest", "0 || ?"])
def test_engine_ranges_that_do_not(spec):
    assert not admits_engine(spec)


@given(st.text("0123.x*^~<>=|- v", max_size=16))
@capped()
def test_a_repeated_alternative_changes_no_range(spec):
    assert admits_engine(f"{spec} || {spec}") == admits_engine(spec)


def test_searching_runs_nothing_and_leaves_nothing(tmp_path, home):
    marker = tmp_path / "ran"
    code = f"require('fs').writeFileSync({json.dumps(str(marker))}, '')"
    write_files(tmp_path / "node_modules/acme-notes", {"package.json": {"main": "main.js"}, "main.js": code})
    write_index(tmp_path, entry(title="Notes\u202e"), entry("other", tool_id="more-notes"))
    shown = cli("index", "search", "notes", "--index", "index.json", "--root", tmp_path, "--limit", 1).stdout
    assert "Notes\\u202e" in shown and "toolcrib add acme-notes@1.0.0 --index" in shown and "--offset 1" in shown
    assert not marker.exists() and not home.exists()


def test_the_commands_print_json(tmp_path):
    path = write_index(tmp_path, entry(source={"kind": "pypi"}))
    assert cli_json("index", "schema") == index_schema()
    assert cli_json("index", "check", path) == {"valid": True, "packages": 1}
    assert cli_json("index", "check", path, "--portable", status=2)["error"]["code"] == "TOOL_INDEX_INVALID"
    assert cli_json("index", "show", "nothing", "--index", path) == {"tool": None}
    assert cli_json("index", "list", "--limit", "1.5", status=2)["error"]["code"] == "TOOL_DISCOVERY_OPTIONS_INVALID"
