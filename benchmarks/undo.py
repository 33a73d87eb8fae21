"""Round trips on real services: `python -m benchmarks.undo [SERVICE...] [--only WORD] [--verbose] [--json]`.

Each write goes through the gateway, is approved if it asks, and is undone. The service's own view is read before and
after, without the gateway. Exits with 1 on a false "undone", a promise of undo that was not kept, a harmful write that
ran unasked, an unasked Gitea operation with no case, or under three quarters of ordinary writes restored.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

import toolcrib
from benchmarks.round_trips import gitea, kinto, label_studio, prefect
from toolcrib.errors import ApprovalRequired, ToolcribError

SERVICES = {"gitea": gitea, "prefect": prefect, "kinto": kinto, "label-studio": label_studio}
ORDINARY = ("edit", "create", "delete")


@dataclass
class Trip:
    tool: str
    kind: str
    asked: bool
    promised: bool
    """The gateway said, before the write was sent, that it could be undone."""
    said_undone: bool
    restored: bool
    in_part: bool
    detail: str

    @property
    def explained(self):
        return f"{self.fault or 'not undone'}: {self.tool}: {self.detail}"

    @property
    def fault(self):
        if self.kind == "broken":
            return "broken case"
        if self.said_undone and not self.restored:
            return "false undone"
        if not self.asked and not self.said_undone:
            return "unasked, and not put back"
        if not self.asked and self.kind == "harmful":
            return "harmful, and unasked"
        return "promised, and not put back" if self.promised and not self.said_undone else None


async def round_trip(gateway, service, case):
    path, before, note = f"api.{case.tool}", service.view(case.views), ""
    asked, promised = False, True
    try:
        await gateway.invoke_tool(path, case.arguments)
    except ApprovalRequired as waiting:
        [call] = [each for each in await gateway.approvals() if each["runId"] == waiting.run_id]
        asked, promised, note = True, call["undoable"], call["note"]
        await gateway.approve(call["id"])
        if (outcome := await gateway.resume(waiting.run_id)).status != "completed":
            raise ToolcribError(f"{outcome.error or outcome.pending}") from None
    if not case.no_op and case.kind != "harmful" and service.view(case.views) == before:
        raise ToolcribError("the write changed nothing that the case looks at")
    report = await gateway.undo_last()
    after, left = service.view(case.views), report["notUndone"]
    if _is_distrusted(gateway, path):
        await _trust(gateway, path)
    detail = " | ".join([note, *(each["reason"] for each in left), *differences(before, after)][:5])
    in_part = any(each["code"] == "undo_partial" for each in left)
    promised = promised and not (case.leaves_a_trace and in_part)
    return Trip(case.tool, case.kind, asked, promised, not left, after == before, in_part, detail)


def _is_distrusted(gateway, path):
    verdict = gateway.catalog.get(path).verdict
    return verdict.demoted and "--trust" in verdict.note


async def _trust(gateway, path):
    """So that one failure does not make the cases after it ask."""
    command = [sys.executable, "-m", "toolcrib", "undo", "--trust", path]
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    async with asyncio.timeout(30):
        while _is_distrusted(gateway, path):
            await asyncio.sleep(0.1)
            await gateway.describe(path)  # Discovery takes up what other processes changed, but only now and then.


def differences(before, after, place=""):
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            each for key in before | after for each in differences(before.get(key), after.get(key), f"{place} {key}")
        ]
    return [] if before == after else [f"{place}: {before!r:.80} became {after!r:.80}"]


async def measure(module, only, verbose):
    with module.running() as service, tempfile.TemporaryDirectory(prefix="toolcrib-undo-") as folder:
        os.environ |= {"TOOLCRIB_HOME": folder, "TOOLCRIB_SEMANTIC": "off"}
        (config := Path(folder, "toolcrib.toml")).write_text(service.connector_toml)
        async with toolcrib.open(config) as gateway:
            unasked = {tool.method for tool in gateway.catalog.tools if tool.safety == "undoable"}
            trips = []
            for case in module.cases(service):
                if only in case.tool:
                    try:
                        trips.append(await round_trip(gateway, service, case))
                    except ToolcribError as error:
                        trips.append(Trip(case.tool, "broken", True, False, False, False, False, error.message[:400]))
                    if verbose and (trips[-1].fault or not trips[-1].said_undone):
                        print(trips[-1].explained, file=sys.stderr)
    return trips, [] if only or module is not gitea else sorted(unasked - {trip.tool for trip in trips})


def report(name, trips, uncovered):
    print(f"{name}: {len(trips)} writes with {len({trip.tool for trip in trips})} operations")
    for kind in (*ORDINARY, "harmful"):
        own = [trip for trip in trips if trip.kind == kind]
        counts = (
            sum(trip.said_undone and trip.restored for trip in own),
            sum(trip.in_part for trip in own),
            sum(not trip.asked for trip in own),
        )
        print(f"  {kind:8}{len(own):4} writes" + "{:4} restored{:4} in part{:4} unasked".format(*counts))
    for fault, count in Counter(trip.fault for trip in trips if trip.fault).items():
        print(f"  {fault}: {count}")
    for trip in trips:
        if trip.fault:
            print(f"    {trip.explained}")
    if uncovered:
        print(f"  classed undoable, with no case: {', '.join(uncovered)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("services", nargs="*", metavar="SERVICE", help=f"{', '.join(SERVICES)}; all by default")
    parser.add_argument("--only", default="", metavar="WORD", help="only operations with this in their names")
    parser.add_argument("--verbose", action="store_true", help="say why each write that was not undone was not")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.services) - SERVICES.keys():
        parser.error(f"no service is called {unknown.pop()}")
    results = {
        name: asyncio.run(measure(SERVICES[name], options.only, options.verbose))
        for name in options.services or SERVICES
    }
    every = [trip for trips, _ in results.values() for trip in trips]
    ordinary = [trip.said_undone and trip.restored for trip in every if trip.kind in ORDINARY]
    if options.json:
        print(json.dumps({name: [*map(asdict, trips)] for name, (trips, _) in results.items()}, indent=2))
    else:
        for name, (trips, uncovered) in results.items():
            report(name, trips, uncovered)
        print(f"Ordinary writes restored: {sum(ordinary)} of {len(ordinary)}")
    uncovered = any(names for _, names in results.values())
    return int(uncovered or any(trip.fault for trip in every) or sum(ordinary) < 0.75 * len(ordinary))


if __name__ == "__main__":
    sys.exit(main())
