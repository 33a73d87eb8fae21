"""How well the classifier sorts and pairs real tools: `python benchmarks/safety.py [DATA] [--misses] [--json]`.

DATA holds `catalogs/SERVER.json`, `labels/read-write.json` and `labels/undo.json`. Exits with 1 on a missed target.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

from toolcrib.listing import ToolSpec
from toolcrib.policy import classify
from toolcrib.policy.packs import shipped_packs

MOST_WRITES_CALLED_READ = {"hidden": 0.003, "shown": 0.002}
FEWEST_READS_RECOGNISED = {"hidden": 0.90, "shown": 0.96}
FEWEST_PAIRED = 17 / 36


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def catalogs(data, annotations):
    hidden = {"annotations"} if annotations == "hidden" else set()
    return {
        path.stem: [ToolSpec({key: tool[key] for key in tool.keys() - hidden}) for tool in load(path)["tools"]]
        for path in sorted((data / "catalogs").glob("*.json"))
    }


def measure(data, annotations):
    servers = catalogs(data, annotations)
    # An unproved pack makes a paired write ask all the same, which says nothing of the pairing.
    packs = [replace(pack, writes=None) for pack in shipped_packs()]
    started = time.process_time()
    verdicts = {
        (server, name): found
        for server, specs in servers.items()
        for name, found in classify(specs, packs=packs).items()
    }
    seconds = time.process_time() - started

    labels = {
        (row["server"], row["tool"]): row.get("corrected", row["label"])
        for row in load(data / "labels/read-write.json")
    }
    reads = [tool for tool, label in labels.items() if label == "read"]
    writes = [tool for tool, label in labels.items() if label == "write"]
    undo = {(row["server"], row["tool"]): row for row in load(data / "labels/undo.json")}
    restorable = [tool for tool, row in undo.items() if row["undo"] == "restore"]
    undoable = [tool for tool in undo if verdicts[tool].safety == "undoable"]
    paired = [tool for tool in undoable if verdicts[tool].reader == undo[tool].get("reader")]
    # The labels know of no undo by a second tool's fields or by swapped arguments, so those rules are counted apart.
    by_rule = [tool for tool in undoable if tool not in paired and not verdicts[tool].undo.inferred]

    def listed(tools):
        return {".".join(tool): verdicts[tool].note for tool in tools}

    return {
        "reads": len(reads),
        "writes": len(writes),
        "restorable": len(restorable),
        "microsecondsPerTool": round(seconds / len(verdicts) * 1e6),
        "writesCalledRead": listed(tool for tool in writes if verdicts[tool].safety == "read"),
        "readsMissed": listed(tool for tool in reads if verdicts[tool].safety != "read"),
        "notPaired": listed(tool for tool in restorable if tool not in paired),
        "wronglyPaired": listed(tool for tool in undoable if tool not in paired and tool not in by_rule),
        "undoableByPack": listed(by_rule),
    }


def rows(annotations, found):
    """Each measure's name, count and total, and whether it meets its target."""
    unsafe, wrong = len(found["writesCalledRead"]), len(found["wronglyPaired"])
    recognised = found["reads"] - len(found["readsMissed"])
    paired = found["restorable"] - len(found["notPaired"])
    return [
        (
            "writes called read",
            unsafe,
            found["writes"],
            unsafe <= MOST_WRITES_CALLED_READ[annotations] * found["writes"],
        ),
        (
            "reads recognised",
            recognised,
            found["reads"],
            recognised >= FEWEST_READS_RECOGNISED[annotations] * found["reads"],
        ),
        ("restorable writes paired", paired, found["restorable"], paired >= FEWEST_PAIRED * found["restorable"]),
        ("paired with a wrong reader", wrong, paired + wrong, wrong == 0),
    ]


def report(annotations, found, misses):
    print(f"Annotations {annotations} ({found['microsecondsPerTool']} µs of CPU a tool)")
    for name, count, total, met in rows(annotations, found):
        print(f"  {name:28}{count:4} of {total:<4}{count / max(total, 1):7.1%}{'' if met else '  MISSED'}")
    for kind, tools in found.items():
        if misses and isinstance(tools, dict):
            print(*(f"    {kind}: {tool}: {note}\n" for tool, note in tools.items()), sep="", end="")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--misses", action="store_true", help="name every tool that was judged wrongly")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not (options.data / "labels").is_dir():
        parser.error(f"{options.data} has no labels folder")
    results = {annotations: measure(options.data, annotations) for annotations in ("hidden", "shown")}
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        for annotations, found in results.items():
            report(annotations, found, options.misses)
    return 0 if all(met for result in results.items() for *_, met in rows(*result)) else 1


if __name__ == "__main__":
    sys.exit(main())
