import contextlib
import json

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cli, mock_server
from tests.support.upstream import tool
from toolcrib.cli.inputs import json_arguments, pair_arguments
from toolcrib.cli.options import AGE, DURATION
from toolcrib.cli.showing import exact
from toolcrib.errors import InputError

SCHEMA = {
    "type": "object",
    "properties": {
        "message": {"type": "string"},
        "count": {"type": "integer"},
        "urgent": {"type": "boolean"},
        "zip": {"anyOf": [{"$ref": "#/$defs/text"}, {"type": "null"}]},
        "level": {"enum": ["1", "2"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "filter": {"type": "object"},
    },
    "$defs": {"text": {"type": "string"}},
}


def test_pairs_take_their_types_from_the_schema(shell, desk):
    desk.offer({"name": "get_ticket", "inputSchema": SCHEMA})
    pairs = "message=true", "count=3", "urgent=true", "zip=10115", "level=1", "tags=7", "tags=a=b", 'filter={"a":1}'
    assert shell.json("call", "desk.get_ticket", *pairs, *desk.option)["result"] == {
        "message": "true",
        "count": 3,
        "urgent": True,
        "zip": "10115",
        "level": "1",
        "tags": ["7", "a=b"],
        "filter": {"a": 1},
    }


def test_a_schema_that_refers_to_itself_still_gives_a_type():
    tree = {"anyOf": [{"$ref": "#/$defs/tree"}, {"type": "array", "items": {"$ref": "#/$defs/tree"}}]}
    assert pair_arguments(["a=1"], {"properties": {"a": tree}, "$defs": {"tree": tree}}) == {"a": [1]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (['{"count": 1, "count": 2}'], "'count' twice"),
        (['{"count": NaN}'], "NaN"),
        (['{"count": 1e999}'], "not plain JSON"),
        (["{count: 1}"], "line 1, column 2"),
        (["[1]"], "not a JSON object"),
        (['{"count":', "1}"], "quotes"),
        (["[" * 100_000], "nested too deeply"),
        (["count=many"], "count:"),
        (["message=a", "message=b"], "given twice"),
    ],
)
def test_wrong_arguments_name_their_cause_and_reach_no_server(shell, desk, words, cause):
    desk.offer({"name": "get_ticket", "inputSchema": SCHEMA})
    assert cause in shell.json("call", "desk.get_ticket", *words, *desk.option, status=2)["error"]["message"]
    assert desk.calls == []


def test_an_unknown_tool_is_bad_input_in_a_call_and_a_failure_in_a_script(shell, desk, tmp_path):
    assert "desk.get_ticket" in shell("call", "desk.get_tiket", "id=1", *desk.option, status=2).err
    (tmp_path / "script.py").write_text("\nawait desk.get_tiket()")
    assert "line 2" in shell("run", "script.py", *desk.option, status=1).err


def test_arguments_and_scripts_come_from_standard_input(desk):
    assert json.loads(cli("call", "desk.get_ticket", "-", *desk.option, input='\ufeff{"a": "é"}').stdout) == {"a": "é"}
    assert cli("run", "-", *desk.option, input="print('hi')\n6 * 7").stdout == "hi\n42\n"


def test_a_tools_text_cannot_act_on_the_terminal(shell, desk):
    failure = {"isError": True, "content": [{"type": "text", "text": "no\nApproved \x1b[2J"}]}
    desk.offer(tool("get_title", text="\x1b]0;owned\x07"), tool("get_error", result=failure))
    assert shell("call", "desk.get_title", *desk.option).out == "\\x1b]0;owned\\x07\n"
    assert "\n  | Approved \\x1b[2J" in shell("call", "desk.get_error", *desk.option, status=1).err


def test_progress_goes_to_standard_error_and_silence_times_out(shell, desk):
    desk.offer(tool("get_report", progress=2, delay=0.02), tool("get_nothing", delay=60))
    printed = shell("call", "desk.get_report", "--json", *desk.option)
    assert (json.loads(printed.out)["status"], "[2/2] step 2" in printed.err) == ("completed", True)
    outcome = shell.json("call", "desk.get_nothing", "--timeout", "50ms", *desk.option, status=1)
    assert outcome["error"]["code"] == "timeout"


def test_a_long_result_says_that_it_was_cut_and_can_be_had_whole(shell, desk, tmp_path):
    desk.offer(tool("get_dump", size=50_000))
    (tmp_path / "dump.py").write_text("await desk.get_dump()")
    run_id = shell.json("run", "dump.py", *desk.option)["runId"]
    assert f"toolcrib resume {run_id} --full" in shell("resume", run_id).err
    assert shell("resume", run_id, "--full").out == "x" * 50_000 + "\n"
    assert len(desk.calls) == 1


def test_the_extension_or_the_flag_picks_the_language(shell, tmp_path):
    for name in ("sum.TS", "sum.txt"):
        (tmp_path / name).write_text("const n: number = 40; return n + 2;", encoding="utf-16")
    assert shell("run", "sum.TS").out == shell("run", "sum.txt", "--language", "JavaScript").out == "42\n"


def test_a_snippet_is_found_run_and_removed(shell, desk, tmp_path):
    (tmp_path / "one.py").write_text("await desk.get_ticket(id=input['id'])\n")
    (tmp_path / "use.py").write_text("await codemode.run('triage', {'id': 7})")
    shell("snippet", "save", "triage", "one.py", "--description", "Sort out a complaint", *desk.option)
    assert shell.json("search", "complaint", *desk.option)["results"][0]["kind"] == "snippet"
    assert shell.json("run", "use.py", *desk.option)["result"] == {"id": 7}
    assert shell("snippet", "show", "triage").out == (tmp_path / "one.py").read_text()
    assert "triage  python  Sort out a complaint" in shell("snippet", "list").out
    shell("snippet", "remove", "triage")
    assert "snippet list" in shell("snippet", "show", "triage", status=2).err


def test_from_the_second_start_on_discovery_launches_no_server(shell, desk):
    assert "desk.delete_ticket" not in shell("search", "ticket", "--safety", "read", *desk.option).out
    assert shell.json("search", "get", "ticket", *desk.option)["results"][0]["path"] == "desk.get_ticket"
    assert "Promise<" in shell("describe", "desk.get_ticket", "--language", "typescript", *desk.option).out
    assert "Try desk" in shell("search", "ticket", "--connector", "dsk", *desk.option, status=2).err
    assert (len(mock_server.launches(desk.log)), desk.calls) == (1, [])


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("0.5", 0.5), ("1h30m", 5400), ("2 W", 1_209_600)])
def test_durations(text, seconds):
    assert DURATION.convert(text, None, None) == seconds


@pytest.mark.parametrize(
    ("kind", "text"), [(AGE, "30"), *((DURATION, text) for text in ("", "0", "-1", "nan", "1h30", "3mo", "999999w"))]
)
def test_a_doubtful_duration_is_refused(kind, text):
    with pytest.raises(click.BadParameter):
        kind.convert(text, None, None)


@given(st.text('{}[]":,=.-01NaInfty hms\\\n', max_size=20).filter(lambda text: text != "-"))
def test_any_text_is_read_or_refused_clearly(text):
    with contextlib.suppress(click.BadParameter):
        assert DURATION.convert(text, None, None) > 0
    with contextlib.suppress(InputError):
        assert isinstance(json_arguments([text]), dict | None)
    assert pair_arguments([f"message={text}"], SCHEMA) == {"message": text}


@given(st.text() | st.text("\x7f\x9b\u00a0\u202e\u3164\ufe0f\U000e0041\\u"))
def test_shown_arguments_are_exact_and_wholly_visible(text):
    shown = exact({text: text})
    assert json.loads(shown) == {text: text}
    assert shown.isprintable() and not set(shown) & {"\u3164", "\ufe0f"}
