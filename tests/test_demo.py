import os

from tests.support import cli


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
        "paused: desk.delete_ticket",
        "toolcrib approve run_",
        "completed: [1, 2]",
    ]
    rest = done.stdout
    for step in story:
        assert step in rest
        rest = rest.partition(step)[2]
    assert (done.stderr, list(scratch.iterdir()), list(home.parent.iterdir())) == ("", [], [])
