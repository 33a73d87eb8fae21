"""The functions that `world.wit` exports."""

import gc
import json
import random
from typing import Any

from . import host, library, runtime, tasks
from .compiler import compile_script, serve

library.install()
tasks.install()
runtime.install()

_SAMPLE = 'row = await files.read({"n": [1, 1.5]}, path=f"{input}")\n[row["text"], None]'
_REHEARSAL = json.dumps({"code": compile_script(_SAMPLE, {})["code"], "now": 0.5, "seed": str(2**47), "input": None})
_seed = random.seed


class WitWorld:
    def warm(self, message: str) -> None:
        random.seed = _seed
        runtime.rehearse(_REHEARSAL, host.exchange)

    def run(self, message: str) -> None:
        opening = json.loads(message)
        del message
        host.limits.update(opening["limits"])
        if "check" in opening:
            serve(opening)
        runtime.run(opening)


def _fill_gaps() -> list[Any]:
    """Use up the heap's free gaps, or a script's first objects would be spread over hundreds of pages."""
    filler: list[Any] = [None] * 100_000
    top, count = id(bytes(1 << 22)), 0
    for size in (4000, 400, 100, 40, 10):
        while count < len(filler) and id(item := bytes(size)) < top:
            filler[count] = item
            count += 1
    return filler


for _ in range(100):  # The interpreter stops rewriting code once it has specialised it.
    runtime.rehearse(_REHEARSAL, lambda report: host.decode(host.encode(report))[0])
    compile_script(_SAMPLE, {})
# Before the first export, componentize-py calls this to draw fresh entropy. A run brings its own seed.
random.seed = lambda: None  # type: ignore[assignment, misc]
gc.collect()
_FILLER = _fill_gaps()
gc.freeze()  # The collector would otherwise write to, and so copy, every page of the image.
