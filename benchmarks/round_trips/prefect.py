"""Prefect's server: FastAPI, with UUIDs, lists by POST, and creates that give back what exists."""

import contextlib
import itertools
import os
import tempfile
from pathlib import Path

import httpx2

from benchmarks.round_trips import Case, Service, installed, serving
from tests.support import free_port


@contextlib.contextmanager
def running():
    program, port = installed("prefect", "3.9.8"), free_port()
    url = f"http://127.0.0.1:{port}/api"
    command = [program, "server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui", "--no-services"]
    env = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1", "PATH": os.defpath}
    with (
        tempfile.TemporaryDirectory(prefix="toolcrib-prefect-") as folder,
        httpx2.Client(base_url=url, timeout=60, trust_env=False) as http,
        serving(command, Path(folder), env, http, "/health"),
    ):
        toml = f'[connectors.api]\nopenapi = "{url}/openapi.json"\nbase_url = "{url}"\n'
        yield Service(http, toml, frozenset({"created", "updated", "estimated_start_time_delta"}))


def cases(service):
    document, numbers = service.api("GET", "/openapi.json"), itertools.count()

    def case(kind, method, route, body=None, no_op=False, **place):
        tool = document["paths"][route][method.lower()]["operationId"]
        things = "/v2/concurrency_limits" if route.startswith("/v2") else f"/{route.split('/')[1]}"
        return Case(kind, tool, place | ({} if body is None else {"body": body}), [("POST", f"{things}/filter")], no_op)

    def name():
        return f"thing-{next(numbers)}"

    def new(things, **fields):
        return service.api("POST", f"/{things}/", fields)

    flow = new("flows", name=name(), tags=["a"])
    yield case("create", "POST", "/flows/", {"name": name()})
    yield case("harmful", "POST", "/flows/", {"name": flow["name"]}, no_op=True)
    yield case("edit", "PATCH", "/flows/{id}", {"tags": ["b", "c"]}, id=flow["id"])
    yield case("delete", "DELETE", "/flows/{id}", id=new("flows", name=name())["id"])

    run = new("flow_runs", flow_id=flow["id"], name=name(), tags=["a"], parameters={"size": 1})
    yield case("create", "POST", "/flow_runs/", {"flow_id": flow["id"], "name": name()})
    for body in ({"name": name()}, {"tags": []}, {"parameters": {"size": 2}}, {"flow_version": "2"}):
        yield case("edit", "PATCH", "/flow_runs/{id}", body, id=run["id"])
    task = {"flow_run_id": run["id"], "task_key": "load", "dynamic_key": "0", "name": name()}
    made = new("task_runs", **task)
    yield case("create", "POST", "/task_runs/", task | {"dynamic_key": "1"})
    yield case("edit", "PATCH", "/task_runs/{id}", {"name": name()}, id=made["id"])
    yield case("delete", "DELETE", "/task_runs/{id}", id=made["id"])

    variable = new("variables", name=name(), value="one", tags=["a"])
    yield case("create", "POST", "/variables/", {"name": name(), "value": {"a": 1}})
    for body in ({"value": "two"}, {"value": [1, 2], "tags": ["b"]}, {"name": name()}):
        yield case("edit", "PATCH", "/variables/{id}", body, id=variable["id"])
        yield case("edit", "PATCH", "/variables/name/{name}", body, name=variable["name"])
    yield case("delete", "DELETE", "/variables/name/{name}", name=variable["name"])

    artifact = new("artifacts", key=name(), type="markdown", data="# One", description="First")
    yield case("create", "POST", "/artifacts/", {"key": name(), "type": "markdown", "data": "# New"})
    for body in ({"data": "# Two"}, {"description": "Second"}, {"metadata_": {"a": "b"}}):
        yield case("edit", "PATCH", "/artifacts/{id}", body, id=artifact["id"])
    yield case("delete", "DELETE", "/artifacts/{id}", id=artifact["id"])

    limit = new("v2/concurrency_limits", name=name(), limit=3)
    yield case("create", "POST", "/v2/concurrency_limits/", {"name": name(), "limit": 1})
    for key, body in (("id", {"limit": 5}), ("name", {"limit": 6}), ("name", {"name": name()})):
        yield case("edit", "PATCH", "/v2/concurrency_limits/{id_or_name}", body, id_or_name=limit[key])
    yield case("delete", "DELETE", "/v2/concurrency_limits/{id_or_name}", id_or_name=limit["name"])

    pool = new("work_pools", name=name(), type="process", description="First")
    yield case("create", "POST", "/work_pools/", {"name": name(), "type": "process"})
    for body in ({"description": "Second"}, {"concurrency_limit": 2}):
        yield case("edit", "PATCH", "/work_pools/{name}", body, name=pool["name"])
    yield case("harmful", "PATCH", "/work_pools/{name}", {"is_paused": True}, name=pool["name"])

    kind = new("block_types", name=name(), slug=name(), description="First")
    yield case("create", "POST", "/block_types/", {"name": name(), "slug": name()})
    yield case("edit", "PATCH", "/block_types/{id}", {"description": "Second"}, id=kind["id"])

    deployment = new("deployments", name=name(), flow_id=flow["id"], entrypoint="a.py:main", description="First")
    yield case("create", "POST", "/deployments/", {"name": name(), "flow_id": flow["id"]})
    yield case("edit", "PATCH", "/deployments/{id}", {"description": "Second"}, id=deployment["id"])
    yield case("harmful", "PATCH", "/deployments/{id}", {"entrypoint": "b.py:main"}, id=deployment["id"])
    yield case("harmful", "POST", "/deployments/{id}/pause_deployment", id=deployment["id"])
