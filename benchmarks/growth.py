"""How time and memory grow with the catalog, the journal, a result and use: `python -m benchmarks.growth [PART...]`."""

import contextlib
import json
import os
import subprocess
import sys
import time
from functools import partial

from benchmarks.support import catalogs
from benchmarks.support.client import Client
from benchmarks.support.journals import fill_journal
from benchmarks.support.rig import TOOLCRIB, echo_through_toolcrib, new_rig, search_through_toolcrib
from benchmarks.support.timing import Goal, Row, medians, ms, run, timed, wait_until_idle

FLAT = Goal("≤", 1.2)
MEGABYTE = 2**20
FULL_POOL_DESCRIPTORS = 5 * 2 + 1  # Five connections, each to the database and its log, and their shared index.

_DELETE = {"name": "delete_everything", "annotations": {"destructiveHint": True}}
_WRITE = {"name": "send_message", "inputSchema": catalogs.ECHO["inputSchema"]}


def tools():
    few, some, many = 1_000, 10_000, 100_000
    with contextlib.ExitStack() as stack:
        firsts, clients, queries = {}, {}, {}
        for count in (few, some, many):
            listed = catalogs.generated_tools(count)
            rig = stack.enter_context(new_rig()).add_mock("mock", listed)
            queries[count] = catalogs.queries(listed, 50)
            firsts[count] = _first_start(rig.toolcrib, queries[count][0])
            clients[count] = rig.keep(rig.toolcrib())
            search_through_toolcrib(clients[count], *queries[count][0])
            _read(clients[count], 0)
            wait_until_idle(clients[count])

        def search(count, number):
            return timed(search_through_toolcrib, clients[count], *queries[count][number])

        searches = medians({count: partial(search, count) for count in clients}, 49)
        reads = medians({count: partial(_read, client) for count, client in clients.items()}, 300, warm_up=30)
        memory = {count: client.megabytes() for count, client in clients.items()}

    def grown(what, by_count, goal, show=ms):
        """The ratio is of the last step, where fixed costs hide the least."""
        beside = f"{few:,}: {show(by_count[few])}; {some:,}: {show(by_count[some])}"
        return Row(f"{what}, {many:,} tools", show(by_count[many]), beside, by_count[many] / by_count[some], goal)

    linear = Goal("≤", many / some)
    yield grown("First start to first search", firsts, linear)
    yield grown("Search", searches, linear)
    yield grown("`execute` with one read", reads, FLAT)
    yield grown("Memory", memory, linear, _mib)


def starts():
    """From a second start to the first search's answer, for each way that tools can come."""
    few = 1_000
    goals = {10_000: Goal("≤", 1.3), 100_000: Goal("≤", 3)}
    for what, add in {"a server": _as_server, "a recorded catalog": _as_recorded, "OpenAPI": _as_openapi}.items():
        with contextlib.ExitStack() as stack:
            starters = {}
            for count in (few, *goals):
                listed, rig = catalogs.generated_tools(count), stack.enter_context(new_rig())
                start, query = (
                    partial(Client, [*TOOLCRIB, "serve", *add(rig, listed)], rig.env),
                    catalogs.queries(listed, 1)[0],
                )
                _first_start(start, query)
                starters[count] = partial(_later_start, start, query)
            took = medians(starters, 5)
        for count, goal in goals.items():
            yield _grown(
                f"{count:,} tools", f"{few:,}", f"Second start to first search, {what}", took[count], took[few], goal
            )


def _as_server(rig, listed):
    return "--config", str(rig.add_mock("mock", listed).config)


def _as_recorded(rig, listed):
    (file := rig.folder / "catalog.json").write_text(json.dumps({"name": "mock", "tools": listed}))
    return "--catalog", str(file)


def _as_openapi(rig, listed):
    (rig.folder / "api.json").write_text(json.dumps(catalogs.as_openapi(listed)))
    (file := rig.folder / "api.toml").write_text('[connectors.mock]\nopenapi = "api.json"\n')
    return "--config", str(file)


def _first_start(start, query):
    began = time.perf_counter()
    with start() as client:
        client.greet()
        # A search answers without a server that takes long to list, and says so.
        while "not answered yet" in str(client.call("execute", {"code": "await codemode.search('echo')"}, expect="")):
            time.sleep(0.1)
        search_through_toolcrib(client, *query)
        return time.perf_counter() - began


def _later_start(start, query, _):
    began = time.perf_counter()
    with start() as client:
        client.greet()
        search_through_toolcrib(client, *query)
        return time.perf_counter() - began


def journal():
    few, many = 10_000, 1_000_000
    with contextlib.ExitStack() as stack:
        rigs, clients = {}, {}
        for rows in (few, many):
            rig = rigs[rows] = stack.enter_context(new_rig()).add_mock("mock", [catalogs.ECHO, _DELETE, _WRITE])
            fill_journal(rig.env["TOOLCRIB_HOME"], rows)
            clients[rows] = rig.keep(rig.toolcrib())
            clients[rows].call("execute", {"code": "await mock.delete_everything()"}, expect='"paused"')
            _command(rig, "allow", "mock.send_message", "--config", rig.config)
        wait_until_idle(*clients.values())
        grown = partial(_grown, f"{many:,} journal rows", f"{few:,}")
        for name in ("log", "approvals"):
            took = medians({rows: lambda _, rig=rig, name=name: _command(rig, name) for rows, rig in rigs.items()}, 7)
            yield grown(f"`toolcrib {name}`", took[many], took[few], FLAT)
        for what, call in {"`execute` with one read": _read, "`execute` with one write": _write}.items():
            took = medians({rows: partial(call, client) for rows, client in clients.items()}, 300, warm_up=30)
            yield grown(what, took[many], took[few], FLAT)
        yield grown("Memory", clients[many].megabytes(), clients[few].megabytes(), FLAT, _mib)


def results():
    small, large = 2, 32
    listed = [
        {"name": f"get_{size}", "annotations": {"readOnlyHint": True}, "does": {"size": size * MEGABYTE}}
        for size in (small, large)
    ]
    with new_rig() as rig:
        rig.add_mock("mock", listed)
        code, direct = rig.keep(rig.toolcrib()), rig.keep(rig.toolcrib("direct"))

        def into_script(size, _):
            script = f"len(await mock.get_{size}())"
            return timed(code.call, "execute", {"code": script}, expect=f'"result":{size * MEGABYTE},')

        def to_client(size, _):
            return timed(direct.call, f"mock__get_{size}", {}, expect="x" * size * MEGABYTE)

        for what, route in {"A result into a script": into_script, "A result on the direct surface": to_client}.items():
            took = medians({size: partial(route, size) for size in (small, large)}, 7)
            # Twice linear, as the small one fits in the processor's cache. Quadratic would be 256.
            yield _grown(f"{large} MB", f"{small} MB", what, took[large], took[small], Goal("≤", 2 * large / small))


def leaks():
    """Half of the calls come one to a request on the direct surface, and half in scripts of five."""
    warm_up, total = 10_000, 100_000
    with new_rig() as rig:
        rig.add_mock("mock", [catalogs.ECHO])
        clients = code, direct = rig.keep(rig.toolcrib()), rig.keep(rig.toolcrib("direct"))

        def holdings_after(calls):
            for number in range(calls // 10):
                echo_through_toolcrib(code, number, connector="mock", reads=5)
                for _ in range(5):
                    direct.call("mock__echo", {"message": "hello"}, expect="hello")
            wait_until_idle(*clients)
            processes = [each for client in clients for each in (client.process, *client.process.children(True))]
            descriptors = sum(each.num_handles() if os.name == "nt" else each.num_fds() for each in processes)
            on_store = sum("toolcrib.db" in file.path for each in processes for file in each.open_files())
            return {
                "Memory": sum(client.megabytes() for client in clients),
                "Descriptors on the store": on_store,
                "Other descriptors": descriptors - on_store,
                "Processes": len(processes),
            }

        before, after = holdings_after(warm_up), holdings_after(total)
    grown = partial(_grown, f"{total:,} calls later", "before")
    yield grown("Memory of two gateways", after["Memory"], before["Memory"], Goal("≤", 1.05), _mib)
    for what in ("Other descriptors", "Processes"):
        yield grown(what, after[what], before[what], Goal("≤", 1), str)
    # A connection is opened when a thread first finds all the others busy, so their number may rise to a full pool.
    held = after["Descriptors on the store"]
    full = len(clients) * FULL_POOL_DESCRIPTORS
    yield Row(
        f"Descriptors on the store, {total:,} calls later", str(held), f"full pools: {full}", held / full, Goal("≤", 1)
    )


def _read(client, number):
    return timed(echo_through_toolcrib, client, number, connector="mock")


def _write(client, number):
    code = f"await mock.send_message(message='hello {number}')"
    return timed(client.call, "execute", {"code": code}, expect='"status":"completed"')


def _command(rig, *words):
    return timed(subprocess.run, [*TOOLCRIB, *words], env=rig.env, check=True, capture_output=True)


def _grown(more, less, what, large, small, goal, show=ms):
    return Row(f"{what}, {more}", show(large), f"{less}: {show(small)}", large / small, goal)


def _mib(megabytes):
    return f"{megabytes:.0f} MiB"


if __name__ == "__main__":
    sys.exit(run(__doc__, {part.__name__: part for part in (tools, starts, journal, results, leaks)}))
