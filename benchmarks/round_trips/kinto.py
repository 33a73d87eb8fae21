"""Kinto: a JSON store with nested collections, ids that the caller may choose, and merging patches."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import httpx2

from benchmarks.round_trips import Case, Service, installed, serving
from tests.support import free_port

_SETTINGS = """
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = {port}
[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = benchmark
kinto.bucket_create_principals = system.Authenticated
multiauth.policies = basicauth
[loggers]
keys = root
[handlers]
keys =
[formatters]
keys =
[logger_root]
handlers =
"""
_LOGIN = "Basic YWRhOmJlbmNobWFyaw=="


@contextlib.contextmanager
def running():
    program, port = installed("kinto", "26.5.0"), free_port()
    url = f"http://127.0.0.1:{port}/v1"
    with (
        tempfile.TemporaryDirectory(prefix="toolcrib-kinto-") as folder,
        httpx2.Client(base_url=url, headers={"Authorization": _LOGIN}, timeout=60, trust_env=False) as http,
    ):
        (settings := Path(folder, "kinto.ini")).write_text(_SETTINGS.format(port=port))
        with serving([program, "start", "--ini", settings], Path(folder), {}, http, "/"):
            toml = f'[connectors.api]\nopenapi = "{url}/__api__"\nbase_url = "{url}"\n'
            toml += f'headers = {{ Authorization = "{_LOGIN}" }}\n'
            yield Service(http, toml, frozenset({"last_modified"}))


def cases(service):
    names = (f"thing-{number}" for number in itertools.count())
    service.api("PUT", "/buckets/main")
    service.api("PUT", "/buckets/main/collections/notes")
    places = {
        "record": ("/buckets/main/collections/notes/records", {"bucket_id": "main", "collection_id": "notes"}),
        "collection": ("/buckets/main/collections", {"bucket_id": "main"}),
        "bucket": ("/buckets", {}),
    }
    for thing, (route, parents) in places.items():

        def case(kind, verb, name=None, thing=thing, route=route, parents=parents, **body):
            arguments = parents | ({"id": name} if name else {}) | ({"body": body} if body else {})
            views = [f"{route}?_sort=id", f"{route}/{name}", f"{route}/{name}/records", f"{route}/{name}/collections"]
            return Case(kind, f"{verb}_{thing}", arguments, views)

        def new(route=route):
            return service.api("PUT", f"{route}/{next(names)}", {"data": {"title": "One", "done": False}})["data"]["id"]

        yield case("create", "create", data={"title": "New"})
        yield case("create", "update", next(names), data={"title": "New"})
        yield case("edit", "patch", new(), data={"title": "Two"})
        yield case("edit", "patch", new(), data={"colour": "red"})
        yield case("edit", "update", new(), data={"title": "Two"})
        yield case("delete", "delete", new())
        yield case("harmful", "patch", new(), permissions={"read": ["system.Everyone"]})
        yield case("harmful", "create", data={"id": new()})
    service.api("PUT", "/buckets/main/collections/notes/records/kept", {"data": {"title": "One"}})
    yield Case(
        "delete", "delete_collection", {"bucket_id": "main", "id": "notes"}, ["/buckets/main/collections/notes/records"]
    )
