"""Python scripts, run by CPython under WebAssembly in a worker process."""

import asyncio
import json
import re
from importlib.util import find_spec
from pathlib import Path

from toolcrib.errors import InputError
from toolcrib.listing import Json
from toolcrib.sandbox.base import ORDINARY, Bindings, Mode, Program, StaticCall
from toolcrib.sandbox.checking import Checker, Namespaces
from toolcrib.sandbox.limits import Limits
from toolcrib.sandbox.link import Launch
from toolcrib.sandbox.python import image
from toolcrib.sandbox.session import Channel, Script, WorkerProgram, WorkerSandbox

_CHECKING = Limits(seconds=120, memory_mb=2048)
_SHORT_CODE = 20_000
_CHECKS_PER_INSTANCE = 500
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _image() -> Path:
    """An installed package has it. A checkout whose sources have changed since it was installed builds it again."""
    if (path := image.path()).exists():
        return path
    if not all(map(find_spec, image.TOOLS)):
        raise InputError(f"{path} is missing. Installing toolcrib builds it: run `pip install -e .` in a checkout.")
    try:
        return image.build()
    except RuntimeError as error:
        raise InputError(f"{path} could not be built: {error}") from None


class PythonSandbox(WorkerSandbox):
    engine = "cpython-3.14"

    def __init__(self) -> None:
        super().__init__(Launch("python", "cpython", _image), _encode)
        self._checker = Checker(self._check)
        self._turn = asyncio.Lock()
        self._compiler: Channel | None = None
        self._checks = 0

    async def prepare(
        self, code: str, bindings: Bindings, *, seconds: float, memory_mb: int, mode: Mode = ORDINARY
    ) -> Program:
        return WorkerProgram(self, await self._checker.check(code, bindings, mode), Limits(seconds, memory_mb))

    async def _check(self, code: str, namespaces: Namespaces, mode: Mode) -> Script:
        """Short scripts take turns in an instance that stays warm. A long one has its own, to hold up no other."""
        message = {"check": code, "lookAhead": mode.look_ahead, "monty": mode.monty}
        if len(code) <= _SHORT_CODE:
            message["bindings"] = _mentioned(code, namespaces)
            async with self._turn:
                report = await self._warm_compiler().exchange(message)
        else:
            message["bindings"] = await asyncio.to_thread(_mentioned, code, namespaces)
            compiler = Channel(self, _CHECKING)
            try:
                report = await compiler.exchange(message)
            finally:
                compiler.close()
        calls = [
            StaticCall(name, line, None if args is None else tuple(args), kwargs, guarded)
            for name, line, args, kwargs, guarded in report["calls"]
        ]
        return Script({"code": report["code"], "monty": mode.monty}, calls)

    def _warm_compiler(self) -> Channel:
        self._checks += 1
        if self._compiler is not None and self._checks % _CHECKS_PER_INSTANCE == 0:  # Its limits count over its life.
            self._compiler.close()
        if self._compiler is None or not self._compiler.is_open:
            self._compiler = Channel(self, _CHECKING)
        return self._compiler


def _mentioned(code: str, namespaces: Namespaces) -> dict[str, list[str]]:
    """The part of the bindings that the script could be naming."""
    members = set(re.findall(r"\.[\s\\]*+(\w+)", code))
    return {
        name: [member for member in members if namespaces.has(name, member)]
        for name in set(re.findall(r"\w+", code))
        if namespaces.has(name)
    }


def _encode(message: Json) -> bytes:
    text = _to_json(message)
    try:
        return text.encode()
    except UnicodeEncodeError:  # Half of a surrogate pair, which a server sends when it cuts text inside an emoji.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
