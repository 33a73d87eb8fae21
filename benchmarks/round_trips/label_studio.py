"""Label Studio: Django REST framework, with numbered things, computed counts and routes that end in a slash."""

import contextlib
import os
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path

import httpx2

from benchmarks.round_trips import Case, Service, installed, serving
from tests.support import free_port

_OFFLINE = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
_STAMPS = frozenset({"created_at", "updated_at", "created_ago", "last_activity", "updated_by"})


@contextlib.contextmanager
def running():
    program, port, token = installed("label-studio", "1.23.2"), free_port(), secrets.token_hex(20)
    url, login = f"http://127.0.0.1:{port}", f"Token {token}"
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
    command += ["--username", "ada@example.com", "--password", secrets.token_hex(), "--user-token", token]
    with (
        tempfile.TemporaryDirectory(prefix="toolcrib-label-studio-") as folder,
        httpx2.Client(base_url=url, headers={"Authorization": login}, timeout=120, trust_env=False) as http,
        serving(
            [*command, "--enable-legacy-api-token"], Path(folder), _OFFLINE | {"PATH": os.defpath}, http, "/health/"
        ),
    ):
        (document := Path(folder, "openapi.json")).write_bytes(http.get("/docs/api/schema/json/").content)
        toml = f'[connectors.api]\nopenapi = "{document}"\nbase_url = "{url}"\n'
        yield Service(http, toml + f'headers = {{ Authorization = "{login}" }}\n', _STAMPS)


def _config(*choices):
    options = "".join(f'<Choice value="{each}"/>' for each in choices)
    return f'<View><Text name="text" value="$text"/><Choices name="mood" toName="text">{options}</Choices></View>'


def _result(choice):
    return [{"id": "a1", "from_name": "mood", "to_name": "text", "type": "choices", "value": {"choices": [choice]}}]


class Project:
    """A new project with one task. Its cases look at all that it holds."""

    def __init__(self, service):
        self.service = service
        fields = {"title": _name(), "description": "First", "label_config": _config("Good", "Bad")}
        self.id = self.new("projects/", **fields)
        self.task = self.new("tasks/", project=self.id, data={"text": "One", "source": "mail"})

    def new(self, route, **fields):
        return self.service.api("POST", f"/api/{route}", fields)["id"]

    def case(self, kind, tool, body=None, also=(), **place):
        views = [f"/api/projects/{self.id}/", f"/api/projects/{self.id}/exports/", f"/api/tasks/{self.task}/"]
        views += [f"/api/{things}/?project={self.id}" for things in ("predictions", "dm/views")]
        views += [f"/api/tasks/?project={self.id}&fields=all", "/api/labels/", "/api/label_links/", *also]
        if tool.startswith(("tasks", "dm_views")) and not tool.endswith("create"):
            place["id"] = str(place["id"])  # As its document has them.
        return Case(kind, f"api_{tool}", place | ({} if body is None else {"body": body}), views)


def _name():
    return f"thing-{secrets.token_hex(4)}"


def cases(service):
    for part in (projects, tasks, annotations, predictions, tabs, labels, accounts):
        yield from part(service)


def projects(service):
    yield Project(service).case("create", "projects_create", {"title": _name()}, ["/api/projects/"])
    for kind, body in (
        ("edit", {"title": _name()}),
        ("edit", {"description": "Second", "color": "#112233"}),
        ("edit", {"expert_instruction": "Read it twice", "show_instruction": True}),
        ("edit", {"label_config": _config("Good", "Bad", "Mixed")}),
        ("edit", {"maximum_annotations": 3}),
        ("edit", {"sampling": "Uniform sampling"}),
        ("edit", {"pinned_at": "2026-01-02T03:04:05Z"}),
        ("harmful", {"is_published": True}),
        ("harmful", {"task_data_login": "ada", "task_data_password": "not-a-real-one"}),
    ):
        project = Project(service)
        yield project.case(kind, "projects_partial_update", body, id=project.id)
    yield project.case("create", "projects_exports_create", {"title": "Weekly"}, id=project.id)
    export = project.new(f"projects/{project.id}/exports/", title="Old")
    yield project.case("delete", "projects_exports_destroy", id=project.id, export_pk=export)
    yield project.case("delete", "projects_destroy", id=project.id)


def tasks(service):
    project = Project(service)
    yield project.case("create", "tasks_create", {"project": project.id, "data": {"text": "Two"}})
    for data in ({"text": "Two", "source": "mail"}, {"text": "Two"}, {"text": "One", "source": "mail", "page": 2}):
        project = Project(service)
        yield project.case("edit", "tasks_partial_update", {"data": data}, id=project.task)
    project = Project(service)
    yield project.case("create", "projects_import_create", [{"data": {"text": "Three"}}], id=project.id)
    yield project.case("delete", "tasks_destroy", id=project.task)


def annotations(service):
    project = Project(service)
    yield project.case("create", "tasks_annotations_create", {"result": _result("Good")}, id=project.task)
    for body in ({"result": _result("Bad")}, {"ground_truth": True}, {"was_cancelled": True}, {"lead_time": 4.5}):
        project = Project(service)
        made = project.new(f"tasks/{project.task}/annotations/", result=_result("Good"))
        yield project.case("edit", "annotations_partial_update", body, id=made)
    yield project.case("delete", "annotations_destroy", id=made)


def predictions(service):
    project = Project(service)
    fields = {"result": _result("Good"), "score": 0.5, "model_version": "v1"}
    # Its delete leaves the task's `total_predictions` one too high.
    yield replace(project.case("create", "predictions_create", fields | {"task": project.task}), leaves_a_trace=True)
    for tool, body in (
        ("partial_update", {"score": 0.9}),
        ("partial_update", {"result": _result("Bad"), "model_version": "v2"}),
        ("update", {"result": _result("Bad")}),
    ):
        project = Project(service)
        made = project.new("predictions/", task=project.task, **fields)
        yield project.case("edit", f"predictions_{tool}", body | {"task": project.task}, id=made)
    yield project.case("delete", "predictions_destroy", id=made)


def tabs(service):
    project = Project(service)
    yield project.case("create", "dm_views_create", {"project": project.id, "data": {"title": "New"}})
    item = {"filter": "filter:tasks:id", "operator": "in", "type": "Number", "value": {"min": 1, "max": 9}}
    filtered = {"title": "Late", "filters": {"conjunction": "and", "items": [item]}}
    for tool, before, after in (
        ("partial_update", {"title": "All"}, {"title": "Every"}),
        ("partial_update", {"title": "All"}, filtered),
        ("partial_update", filtered, {"title": "All"}),
        ("update", {"title": "All"}, {"title": "All", "ordering": ["tasks:id"]}),
    ):
        project = Project(service)
        made = project.new("dm/views/", project=project.id, data=before)
        yield project.case("edit", f"dm_views_{tool}", {"project": project.id, "data": after}, id=made)
    other = project.new("dm/views/", project=project.id, data={"title": "Other"})
    yield project.case("edit", "dm_views_order_create", {"project": project.id, "ids": [other, made]})
    yield project.case("delete", "dm_views_destroy", id=made)


def labels(service):
    project = Project(service)

    def label():
        return {"project": project.id, "from_name": "mood", "title": _name(), "value": [_name()], "description": "A"}

    yield project.case("create", "labels_create", [label()])
    [made] = service.api("POST", "/api/labels/", [label()])
    for body in ({"title": _name()}, {"description": "B", "value": [_name()]}, {"approved": True}):
        yield project.case("edit", "labels_partial_update", body, id=made["id"])
    link = {"project": Project(service).id, "label": made["id"], "from_name": "mood"}
    yield project.case("create", "label_links_create", link)
    [own, *_] = service.api("GET", f"/api/labels/{made['id']}/")["links"]
    yield project.case("edit", "label_links_partial_update", {"from_name": "tone"}, id=own)
    yield project.case("delete", "label_links_destroy", id=own)
    yield project.case("delete", "labels_destroy", id=made["id"])


def accounts(service):
    project, me = Project(service), service.api("GET", "/api/current-user/whoami")
    user, team = f"/api/users/{me['id']}/", me["active_organization"]
    also = [user, f"/api/organizations/{team}", "/api/current-user/hotkeys/", "/api/session-policy/"]
    yield project.case("edit", "users_partial_update", {"first_name": "Ada", "last_name": "King"}, also, id=me["id"])
    yield project.case("harmful", "users_partial_update", {"allow_newsletters": True}, also, id=me["id"])
    yield project.case("edit", "organizations_partial_update", {"title": _name()}, also, id=team)
    yield project.case("harmful", "organizations_partial_update", {"token": _name()}, also, id=team)
    keys = {"custom_hotkeys": {"editor:save": {"key": "ctrl+s", "active": True}}}
    yield project.case("edit", "current_user_hotkeys_partial_update", keys, also)
    yield project.case("harmful", "session_policy_partial_update", {"max_session_age": 99_999}, also)
