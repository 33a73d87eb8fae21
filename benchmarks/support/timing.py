"""Interleaved samples, and the table that holds their ratios against a goal."""

import argparse
import operator
import os
import platform
import random
import statistics
import time
from dataclasses import dataclass

import psutil


def timed(work, *args, **kwargs):
    began = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - began


def medians(subjects, rounds, *, warm_up=1):
    """Each subject takes the round's number and gives seconds. A round runs all of them, in a shuffled order."""
    samples = {name: [] for name in subjects}
    chance = random.Random(0)
    for number in range(warm_up + rounds):
        for name in chance.sample(list(subjects), len(subjects)):
            samples[name].append(subjects[name](number))
    return {name: statistics.median(each[warm_up:]) for name, each in samples.items()}


def with_children(processes):
    return [each for process in processes for each in (process, *process.children(recursive=True))]


def wait_until_idle(*clients, daemons=(), seconds=120):
    """Until work left over from starting has ended, so that no subject is timed during another's."""
    family = with_children([*daemons, *(client.process for client in clients)])
    deadline, before = time.monotonic() + seconds, -1
    while (used := sum(sum(each.cpu_times()[:2]) for each in family)) - before > 0.05 and time.monotonic() < deadline:
        before = used
        time.sleep(1)


def ms(seconds):
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f} ms"


@dataclass(frozen=True)
class Goal:
    sign: str
    bound: float

    def holds(self, ratio):
        return {"≥": operator.ge, "≤": operator.le}[self.sign](ratio, self.bound)


@dataclass(frozen=True)
class Row:
    what: str
    ours: str
    beside: str
    ratio: float
    goal: Goal | None = None

    @property
    def missed(self):
        return self.goal is not None and not self.goal.holds(self.ratio)

    def __str__(self):
        goal = f"{self.goal.sign} {self.goal.bound:g}{', missed' if self.missed else ''}" if self.goal else ""
        return f"| {self.what} | {self.ours} | {self.beside} | {self.ratio:,.2f} | {goal} |"


def run(description, parts):
    """The command line of a benchmark. Each part yields rows, which are printed as a Markdown table."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all by default")
    parser.add_argument("--check", action="store_true", help="exit with status 1 if a goal is missed")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in parts]:
        parser.error(f"There is no part {unknown[0]!r}. Choose from {', '.join(parts)}.")
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores at a load of {psutil.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}\n\n| | toolcrib | Beside | Ratio | Goal |\n|---|---|---|---|---|"
    )
    missed = False
    for name in options.parts or parts:
        for row in parts[name]():
            print(row, flush=True)
            missed |= row.missed
    return int(options.check and missed)
