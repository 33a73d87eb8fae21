"""The tasks of tasks.txt, through the `execute` tool and the three reference servers."""

import json
import re
from pathlib import Path

import pytest

import toolcrib
from tests.support import reference_server, workspace
from tests.support.desk import connector_toml

pytestmark = pytest.mark.anyio

TASKS = {
    section.partition("\n")[0]: re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", section)
    for section in Path(__file__).with_name("tasks.txt").read_text("utf-8").split("\n## ")[1:]
}


@pytest.fixture(scope="module")
async def gateway(folder):
    (folder / "files").mkdir()
    config = folder / "toolcrib.toml"
    config.write_text(
        connector_toml("files", reference_server("filesystem", folder / "files"))
        + connector_toml("everything", reference_server("everything"))
        + connector_toml("memory", reference_server("memory"))
        + f"\nenv.MEMORY_FILE_PATH = {json.dumps(str(folder / 'graph.jsonl'))}\n"
    )
    async with toolcrib.open(config) as opened:
        yield opened


async def finish(gateway, code, language, person):
    tool = gateway.execute_tool()
    outcome = await tool(code=code, language=language)
    assert outcome["status"] == ("paused" if person else "completed"), outcome
    while outcome["status"] == "paused":
        await {"approves": gateway.approve, "denies": gateway.deny}[person](outcome["runId"])
        outcome = await tool(resume=outcome["runId"])
    assert outcome["status"] == "completed", outcome
    return outcome


@pytest.mark.parametrize("language", ["python", "javascript"])
@pytest.mark.parametrize("name", TASKS)
async def test_a_task_is_done_by_the_script_that_a_model_first_wrote(gateway, folder, name, language):
    root, expected = folder / "files", json.loads(TASKS[name][0][1])
    workspace.reset(root, folder / "graph.jsonl")
    outcome = {}
    for code in (code for kind, code in TASKS[name] if kind == language):
        for write in outcome.get("writes", []):
            code = code.replace("WRITE", write["id"])
        outcome = await finish(gateway, code.replace("ROOT", root.as_posix()), language, expected.get("person"))
    if "result" in expected:
        assert outcome["result"] == expected["result"]
    assert expected.get("shows", "completed") in json.dumps(outcome)
    assert len(json.dumps(outcome)) < expected.get("under", 5_000)
    for path, text in expected.get("files", {}).items():
        assert not (root / path).exists() if text is None else text in (root / path).read_text()
