"""Making imports cheap, since they are nearly all of a command's start-up time.

Without any one of these, plain `serve` does not start twice as fast as FastMCP.
"""

import contextlib
import gc
import importlib.util
import sys
from collections.abc import Callable, Iterator
from typing import Any


def with_roomy_stack(work: Callable[[], int]) -> int:
    """CPython keeps frames in 16 KB blocks, and maps and unmaps one for every call that crosses an edge.

    Nested imports cross it thousands of times. One large frame takes a block with room for all that follow.
    """

    def call() -> int:
        return work()

    call.__code__ = call.__code__.replace(co_stacksize=2**15)
    return call()


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """Imports make many objects and no garbage, so the collector need not look at them, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextlib.contextmanager
def models_deferred() -> Iterator[None]:
    """Models defined inside build their validators at first use. The MCP SDK has 550, and we use 20 to start."""
    from pydantic import BaseModel, TypeAdapter

    # An adapter of a union takes no default from outside. Should pydantic rename this switch, only time is lost.
    switch = getattr(TypeAdapter, "_defer_build", False)
    BaseModel.model_config["defer_build"] = True
    TypeAdapter._defer_build = True  # type: ignore[assignment, method-assign]
    try:
        yield
    finally:
        TypeAdapter._defer_build = switch  # type: ignore[assignment, method-assign]
        del BaseModel.model_config["defer_build"]


def defer_package(name: str) -> None:
    """Let a package's modules be imported one by one. Its `__init__` runs once a name of its own is asked for."""
    if name in sys.modules or (spec := importlib.util.find_spec(name)) is None or (loader := spec.loader) is None:
        return
    package = sys.modules[name] = importlib.util.module_from_spec(spec)

    def load(attribute: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
