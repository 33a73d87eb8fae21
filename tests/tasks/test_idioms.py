"""What models commonly write gives what CPython or Node gives, or is refused before anything runs.

Each line of the two lists is a script that ends in an expression. ⏎ is a line break, and ⇒ comes before a part of the
advice that its refusal must give.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import program
from tests.support.sandbox import prepare, run
from toolcrib.sandbox import create_sandbox
from toolcrib.sandbox.base import ScriptError

pytestmark = pytest.mark.anyio

IDIOMS = [
    (language, *line.replace(" ⏎ ", "\n").partition(" ⇒ ")[::2])
    for language in ("python", "javascript")
    for line in Path(__file__).with_name(f"{language}_idioms.txt").read_text("utf-8").splitlines()
]
REFUSED = [idiom for idiom in IDIOMS if idiom[2]]


def working(language):
    return [code for each, code, advice in IDIOMS if each == language and not advice]


@pytest.fixture(scope="module")
async def sandboxes(folder):
    opened = {language: create_sandbox(language) for language in ("python", "javascript")}
    yield opened
    for sandbox in opened.values():
        await sandbox.close()


@pytest.fixture(scope="module")
def by_node():
    scripts = working("javascript")
    calls = ["(async () => {{{}\nreturn {}}})()".format(*code.rpartition("\n")[::2]) for code in scripts]
    source = f"Promise.all([{','.join(calls)}]).then((results) => console.log(JSON.stringify(results)))"
    environment = os.environ | {"TZ": "UTC", "LC_ALL": "en_US.UTF-8"}
    printed = subprocess.check_output([program("node")], input=source, encoding="utf-8", env=environment)
    # Some versions of Node put a narrow space before AM and PM.
    return dict(zip(scripts, json.loads(printed.splitlines()[-1].replace("\u202f", " ")), strict=True))


@pytest.mark.filterwarnings("ignore:Possible nested set")
@pytest.mark.parametrize("code", working("python"))
async def test_python_gives_what_cpython_gives(sandboxes, code):
    body, _, last = code.rpartition("\n")
    scope = {"__name__": "__main__"}
    exec(body, scope)
    assert (await run(sandboxes["python"], code)).result == json.loads(json.dumps(eval(last, scope)))


@pytest.mark.parametrize("code", working("javascript"))
async def test_javascript_gives_what_node_gives(sandboxes, by_node, code):
    assert (await run(sandboxes["javascript"], code)).result == by_node[code]


@pytest.mark.parametrize(("language", "code", "advice"), REFUSED)
async def test_a_gap_is_refused_beforehand_with_what_to_write(sandboxes, language, code, advice):
    with pytest.raises(ScriptError) as refusal:
        await prepare(sandboxes[language], code)
    assert (refusal.value.code, advice in refusal.value.message.partition(". ")[2]) == ("unsupported", True)


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        ("python", "from zoneinfo import ZoneInfo\nZoneInfo('Mars/Olympus')", "No time zone"),
        ("python", "from zoneinfo import ZoneInfo\nZoneInfo('../UTC')", "must refer to subdirectories"),
        ("javascript", "new Date().toLocaleString('en', {timeZone: 'Mars/Olympus'})", "Unknown time zone"),
        ("javascript", "const locale = 'de'; (1).toLocaleString(locale)", "no locale de"),
        ("javascript", "const options = {notation: 'compact'}; (1).toLocaleString('en', options)", "notation"),
    ],
)
async def test_a_format_that_cannot_be_honoured_fails_and_is_not_ignored(sandboxes, language, code, message):
    assert message in (await run(sandboxes[language], code)).error.message
