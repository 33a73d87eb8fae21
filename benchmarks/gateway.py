"""toolcrib beside FastMCP and a direct connection, as shipped: `python -m benchmarks.gateway [PART...]`."""

import importlib.util
import subprocess
import sys
import time
from functools import partial

from benchmarks.support import catalogs
from benchmarks.support.rig import (
    TOOLCRIB,
    echo_through_fastmcp,
    echo_through_toolcrib,
    new_rig,
    search_through_toolcrib,
)
from benchmarks.support.timing import Goal, Row, medians, ms, run, timed, wait_until_idle, with_children

FURTHER_READS = 40  # FastMCP allows a script 50 calls.
LARGE = 10_000
WINDOWS = 5


def commands():
    with new_rig() as rig:

        def launch(*command):
            return lambda _: timed(subprocess.run, command, env=rig.env, check=True, stdout=subprocess.DEVNULL)

        subjects = {
            "bare": launch(sys.executable, "-c", "pass"),
            "`toolcrib --help`": launch(*TOOLCRIB, "--help"),
            "`import toolcrib`": launch(sys.executable, "-c", "import toolcrib"),
        }
        took = medians(subjects, 30)
    bare = took.pop("bare")
    for name, seconds in took.items():
        yield Row(name, ms(seconds), f"bare Python {ms(bare)}", seconds / bare, Goal("≤", 7))


def start():
    def first_start(_):
        with new_rig() as fresh:
            return _until_listed(fresh.add_reference_servers().toolcrib, "code", _)

    with new_rig() as rig:
        with rig.add_reference_servers().toolcrib("direct") as first:
            first.greet()
        subjects = {
            (launch.__name__, surface): partial(_until_listed, launch, surface)
            for launch in (rig.toolcrib, rig.fastmcp)
            for surface in ("code", "direct")
        }
        took = medians({**subjects, "first": first_start}, 7)
    what = "Start to first `tools/list`"
    yield _faster(f"{what}, second start", took["toolcrib", "code"], took["fastmcp", "code"], 2)
    yield _faster(f"{what}, second start, direct surface", took["toolcrib", "direct"], took["fastmcp", "direct"], 2)
    yield _faster(f"{what}, first start", took["first"], took["fastmcp", "code"])


def calls():
    with new_rig() as rig:
        rig.add_reference_servers()
        ours, theirs = rig.keep(rig.toolcrib()), rig.keep(rig.fastmcp())
        our_direct, their_direct = rig.keep(rig.toolcrib("direct")), rig.keep(rig.fastmcp("direct"))
        direct = rig.keep(rig.direct("everything"))
        wait_until_idle(ours, theirs, our_direct, their_direct)
        subjects = {
            "ours": partial(timed, echo_through_toolcrib, ours),
            "theirs": partial(timed, echo_through_fastmcp, theirs),
            "our direct": partial(timed, _echo, our_direct, "everything__echo"),
            "their direct": partial(timed, _echo, their_direct, "everything_echo"),
            "direct": partial(timed, _echo, direct, "echo"),
        }
        took = medians(subjects, 400, warm_up=50)
        yield _faster("`execute` with one read", took["ours"], took["theirs"], 8)
        yield _faster("A read on the direct surface", took["our direct"], took["their direct"], 3)
        yield _slower("A read on the direct surface", took["our direct"], "no gateway", took["direct"])
        yield _memory("Memory, 36 tools", ours, theirs)


def reads():
    """A script's reads follow one another at once, and so do the direct calls that they are held against."""
    with new_rig() as rig:
        rig.add_reference_servers()
        ours, direct = rig.keep(rig.toolcrib()), rig.keep(rig.direct("everything"))
        wait_until_idle(ours)
        subjects = {
            "one": partial(timed, echo_through_toolcrib, ours),
            "many": partial(timed, echo_through_toolcrib, ours, reads=1 + FURTHER_READS),
            "direct": lambda number: sum(timed(_echo, direct, "echo", number) for _ in range(FURTHER_READS)),
        }
        took = medians(subjects, 100, warm_up=10)
    further, direct = (took["many"] - took["one"]) / FURTHER_READS, took["direct"] / FURTHER_READS
    yield _slower("Each further read in a script", further, "no gateway", direct, 3)


def large():
    tools = catalogs.generated_tools(LARGE)
    queries = catalogs.queries(tools, 200)
    with new_rig() as rig, new_rig() as small_rig:
        rig.add_mock("mock", tools)
        ours, theirs = rig.keep(rig.toolcrib()), rig.keep(rig.fastmcp())
        small = small_rig.keep(small_rig.add_mock("mock", tools[:36]).toolcrib())
        wait_until_idle(ours, theirs, small)

        def our_searches(number):
            batch = queries[number::8]
            return sorted(timed(search_through_toolcrib, ours, *each) for each in batch)[len(batch) // 2]

        def their_search(number):
            query, wanted = queries[number]
            return timed(theirs.call, "search", {"query": query}, expect=wanted)

        took = medians({"ours": our_searches, "theirs": their_search}, 7)
        yield _faster(f"Search, {LARGE:,} tools", took["ours"], took["theirs"], 200)
        echo = partial(timed, echo_through_toolcrib, connector="mock")
        took = medians({"large": partial(echo, ours), "small": partial(echo, small)}, 400, warm_up=50)
        yield _slower(f"`execute` with one read, {LARGE:,} tools", took["large"], "36 tools", took["small"], 1.2)
        yield _memory(f"Memory, {LARGE:,} tools", ours, theirs, 0.5)


def languages():
    if importlib.util.find_spec("quickjs_rs") is None:
        print("JavaScript is left out, as the `javascript` extra is not installed.", file=sys.stderr)
        return

    def script(language, number):
        code = f"await everything.echo({{'message': 'hello {number}'}})"
        ours.call("execute", {"code": code, "language": language}, expect=f"hello {number}")

    with new_rig() as rig:
        ours = rig.keep(rig.add_reference_servers().toolcrib())
        wait_until_idle(ours)
        took = medians({name: partial(timed, script, name) for name in ("python", "javascript")}, 200, warm_up=20)
    yield _slower("`execute` with one read, in JavaScript", took["javascript"], "in Python", took["python"])


def daemon():
    yield from _daemon_starts()
    yield from _daemon_calls()
    yield from _daemon_memory()


def _daemon_starts():
    def with_no_daemon(number):
        try:
            return _until_listed(cold.shared, "code", number)
        finally:
            cold.stop_daemon()

    with new_rig() as rig, new_rig() as cold:
        for each in (rig, cold):
            with each.add_reference_servers().toolcrib("direct") as first:
                first.greet()
        rig.keep(rig.shared())
        subjects = {each.__name__: partial(_until_listed, each, "code") for each in (rig.shared, rig.fastmcp)}
        took = medians({**subjects, "plain": partial(_until_listed, cold.toolcrib, "code"), "cold": with_no_daemon}, 7)
    what = "Start to first `tools/list`"
    yield _faster(f"{what}, with the daemon running", took["shared"], took["fastmcp"], 10)
    yield _slower(f"{what}, with no daemon yet", took["cold"], "plain `serve`", took["plain"], 1.2)


def _daemon_calls():
    def approve(number):
        code = f"await memory.delete_entities(entityNames=['{number}'])"
        paused = ours.call("execute", {"code": code}, expect="paused")["structuredContent"]
        return timed(rig.command, "approve", paused["runId"])

    with new_rig() as rig:
        rig.add_reference_servers()
        ours, theirs = rig.keep(rig.shared()), rig.keep(rig.fastmcp())
        wait_until_idle(ours, theirs, daemons=[rig.daemon()])
        subjects = {
            "ours": partial(timed, echo_through_toolcrib, ours),
            "theirs": partial(timed, echo_through_fastmcp, theirs),
        }
        took = medians(subjects, 400, warm_up=50)
        yield _faster("`execute` with one read, through the daemon", took["ours"], took["theirs"], 7)
        ours.call("execute", {"code": "await memory.delete_entities(entityNames=['waits'])"}, expect="paused")
        subjects = {name: lambda _, name=name: timed(rig.command, name) for name in ("--help", "approvals", "log")}
        took = medians({**subjects, "approve": approve}, 30)
    for name in ("approvals", "approve", "log"):
        yield _slower(f"`toolcrib {name}`, with the daemon running", took[name], "`--help`", took["--help"], 2)


def _daemon_memory():
    """Each window has called all three servers, so that all are running."""
    code = "await filesystem.list_allowed_directories(); await memory.read_graph(); await everything.echo(message='hi')"

    def megabytes(shared):
        with new_rig() as rig:
            rig.add_reference_servers()
            windows = [rig.keep(rig.shared() if shared else rig.toolcrib()) for _ in range(WINDOWS)]
            for window in windows:
                window.call("execute", {"code": code}, expect="Echo: hi")
            daemons = [rig.daemon()] if shared else []
            wait_until_idle(*windows, daemons=daemons)
            family = with_children([*daemons, *(window.process for window in windows)])
            return sum(each.memory_info().rss for each in family) / 2**20

    ours, plain = megabytes(shared=True), megabytes(shared=False)
    what = f"Memory of {WINDOWS} windows, with their servers"
    yield Row(what, f"{ours:.0f} MiB", f"plain `serve` {plain:.0f} MiB", ours / plain, Goal("≤", 0.4))


def _until_listed(launch, surface, _):
    began = time.perf_counter()
    with launch(surface) as client:
        client.greet()
        return time.perf_counter() - began


def _echo(client, name, number):
    client.call(name, {"message": f"hello {number}"}, expect=f"hello {number}")


def _faster(what, ours, theirs, least=None):
    return Row(what, ms(ours), f"FastMCP {ms(theirs)}", theirs / ours, least and Goal("≥", least))


def _slower(what, ours, name, theirs, most=None):
    return Row(what, ms(ours), f"{name} {ms(theirs)}", ours / theirs, most and Goal("≤", most))


def _memory(what, our_client, their_client, most=None):
    ours, theirs = our_client.megabytes(), their_client.megabytes()
    return Row(what, f"{ours:.0f} MiB", f"FastMCP {theirs:.0f} MiB", ours / theirs, most and Goal("≤", most))


if __name__ == "__main__":
    sys.exit(run(__doc__, {part.__name__: part for part in (commands, start, calls, reads, large, languages, daemon)}))
