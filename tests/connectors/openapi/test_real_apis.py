import subprocess
import sys
import time

import jsonschema_rs
import pytest
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.security import APIKeyHeader
from pydantic import BaseModel

import toolcrib
from tests.support import node_file, program, shared
from tests.support.openapi import serving
from toolcrib.catalog import Catalog, declarations

pytestmark = pytest.mark.anyio


class Fields(BaseModel):
    title: str
    done: bool


class Changes(BaseModel):
    title: str | None = None
    done: bool | None = None


class Task(Fields):
    id: int


def task_app(tasks, received):
    async def record(request: Request, key=Depends(APIKeyHeader(name="X-Key"))):  # noqa: B008
        body = await request.json() if await request.body() else None
        received.append((request.method, request.url.path, key, body))

    app = FastAPI(dependencies=[Depends(record)])

    @app.get("/tasks/{task_id}")
    def read_task(task_id: int) -> Task:
        if task_id not in tasks:
            raise HTTPException(404, "No such task")
        return Task(id=task_id, **tasks[task_id])

    @app.put("/tasks/{task_id}")
    def replace_task(task_id: int, fields: Fields) -> Task:
        tasks[task_id] = fields.model_dump()
        return read_task(task_id)

    @app.patch("/tasks/{task_id}")
    def update_task(task_id: int, changes: Changes) -> Task:
        tasks[task_id] |= changes.model_dump(exclude_unset=True)
        return read_task(task_id)

    @app.delete("/tasks/{task_id}")
    def delete_task(task_id: int):
        del tasks[task_id]

    return app


@pytest.fixture
async def api(tmp_path, monkeypatch):
    tasks, received = {1: {"title": "Sweep", "done": False}}, []
    monkeypatch.setenv("TASKS_KEY", "key-of-tasks")
    with serving(task_app(tasks, received)) as url:
        config = tmp_path / "toolcrib.toml"
        config.write_text(
            f'[connectors.tasks]\nopenapi = "{url}/openapi.json"\nidentities.APIKeyHeader.env = "TASKS_KEY"\n'
        )
        async with toolcrib.open(config) as gateway:
            yield gateway, tasks, received


def script(query, arguments):
    return f'hits = await codemode.search("{query}")\nawait codemode.call(hits["results"][0]["path"], {arguments!r})'


@pytest.mark.parametrize(
    ("query", "method", "change", "restore"),
    [
        ("replace task", "PUT", {"title": "Mop", "done": True}, {"title": "Sweep", "done": False}),
        ("update task", "PATCH", {"done": True}, {"done": False}),
    ],
)
async def test_a_fastapi_app_is_found_called_updated_and_undone(api, query, method, change, restore):
    gateway, tasks, received = api
    read = await gateway.execute(script("read task", {"task_id": 1}))
    assert read.result == {"id": 1, "title": "Sweep", "done": False}
    assert received == [("GET", "/tasks/1", "key-of-tasks", None)]

    written = (await gateway.execute(script(query, {"task_id": 1, "body": change}))).to_dict()
    assert (written["status"], tasks[1]["done"]) == ("completed", True)
    undone = await gateway.execute(f"await codemode.undo({written['writes'][0]['id']!r})")
    assert (undone.status, tasks[1]) == ("completed", {"title": "Sweep", "done": False})
    writes = [request for request in received if request[0] != "GET"]
    assert writes == [(method, "/tasks/1", "key-of-tasks", body) for body in (change, restore)]


async def test_a_delete_waits_and_an_http_error_can_be_caught(api):
    gateway, _, received = api
    call = "await tasks.read_task_tasks__task_id__get(task_id=2)"
    caught = await gateway.execute(f"try:\n    {call}\nexcept Exception as error:\n    return str(error)")
    assert 'HTTP 404 Not Found: {"detail":"No such task"}' in caught.result
    assert (await gateway.execute(script("delete task", {"task_id": 1}))).status == "paused"
    assert {request[0] for request in received} == {"GET"}


PUBLISHED = {
    "box.json": 296,
    "discord.json": 242,
    "docker-engine.yaml": 108,
    "museum.yaml": 8,
    "okta-management.yaml": 732,
    "petstore.yaml": 19,
}


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_every_published_operation_loads_with_declarations_that_compile(connect, tmp_path):
    folder = shared("data/openapi")
    for file, count in PUBLISHED.items():
        name = file.partition(".")[0].replace("-", "_")
        started = time.process_time()
        api = await connect(openapi=str(folder / file))
        print(f"{file}: {count} operations in {time.process_time() - started:.2f} s of CPU")
        assert (len(api.tools), api.problems) == (count, {})
        for spec in api.tools.values():
            for schema in (spec.input_schema, spec.output_schema or {}):
                jsonschema_rs.Draft202012Validator(schema, offline=True)
        tools = [spec.definition for spec in api.tools.values()]
        (service,) = Catalog.from_dict({"name": name, "tools": tools}).services
        (tmp_path / f"{name}.ts").write_text(declarations(service, "typescript"), encoding="utf-8")
        (tmp_path / f"{name}.pyi").write_text(declarations(service, "python"), encoding="utf-8")
    tsc = [program("node"), node_file("typescript/bin/tsc"), "--strict", "--noEmit", *tmp_path.glob("*.ts")]
    for command in (tsc, [sys.executable, "-m", "mypy", "--strict", *tmp_path.glob("*.pyi")]):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout[:4000]
