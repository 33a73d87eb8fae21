import os
import re
import signal
import subprocess
import sys

import httpx2
import pytest

from tests.support import TOOLCRIB, cli, cli_json


def test_the_demo_tells_the_whole_story_without_a_terminal_and_leaves_nothing_behind(tmp_path, home):
    scratch = tmp_path / "a ${folder}"
    scratch.mkdir()
    own_settings = {"TOOLCRIB_CONFIG": "missing.toml", "TMPDIR": str(scratch)}
    done = cli("demo", env=os.environ | own_settings, cwd=scratch)

    story = [
        "undoable",
        "async def get_ticket",
        '"status": "closed"',
        "codemode.undo",
        '"status": "open"',
        "Deletes 2 tickets and updates",
        "toolcrib approve plan_",
        'completed: {"id": 1',
    ]
    rest = done.stdout
    for step in story:
        assert step in rest
        rest = rest.partition(step)[2]
    assert (done.stderr, list(scratch.iterdir()), list(home.parent.iterdir())) == ("", [], [])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_the_console_demo_leaves_a_call_waiting_and_goes_on_once_it_is_decided(tmp_path):
    command, environment = [*TOOLCRIB, "demo", "--console"], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            link = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
            assert httpx2.get(link, trust_env=False).status_code < 400
            (scratch,) = tmp_path.glob("toolcrib-demo-*")
            there = {"env": os.environ | {"TOOLCRIB_HOME": str(scratch)}}
            (run_id,) = set(re.findall(r"run_[0-9a-f]+", str(cli_json("approvals", **there))))
            cli("approve", run_id, **there)
            assert 'completed: {"deleted": 1}' in next(filter(str.strip, demo.stdout))
        finally:
            demo.send_signal(signal.SIGINT)
    assert (demo.returncode, scratch.exists()) == (0, False)
