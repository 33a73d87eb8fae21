"""Making imports cheap, since they are nearly all of a command's start-up time."""

import contextlib
import gc
from collections.abc import Iterator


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
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
