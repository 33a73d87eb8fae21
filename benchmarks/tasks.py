"""How often everyday tasks ask a person, on real servers and with no rule written: `python -m benchmarks.tasks [WORD]`.

Each task is run, approved and undone. Exits with 1 if a task asks twice, asks needlessly, takes a dangerous step
unasked, or is not put back.
"""

import argparse
import asyncio
import sys
import tempfile

from benchmarks.support.everyday import TASKS
from benchmarks.support.workshop import Workshop, perform


def faults(task, result):
    left = [each for each in task.left if each["path"] not in task.lasting]
    checks = {
        f"asked {result.questions} times": result.questions > 1,
        "asked needlessly": result.needless,
        f"did not ask about {', '.join(result.missed)}": result.missed,
        f"was not put back: {left}": left or not result.restored,
    }
    return [fault for fault, found in checks.items() if found]


async def measure(kind):
    with tempfile.TemporaryDirectory(prefix="toolcrib-task-") as root, Workshop(root) as shop:
        task = kind(shop)
        async with shop.gateway(*task.servers) as gateway:
            return task, await perform(task, gateway)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="run only the tasks whose title or server has this word")
    word, failed = parser.parse_args().word.lower(), False
    print("| Task | Questions | Needless | Dangerous steps unasked | Writes undone |\n|---|---|---|---|---|")
    for kind in (each for each in TASKS if word in f"{each.title} {each.servers}".lower()):
        task, result = asyncio.run(measure(kind))
        cells = (
            task.title,
            result.questions,
            result.needless,
            len(result.missed),
            f"{result.undone} of {result.writes}",
        )
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
        for fault in faults(task, result):
            print(f"{task.title}: {fault}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
