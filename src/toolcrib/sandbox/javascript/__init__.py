"""JavaScript with TypeScript annotations, run by QuickJS under WebAssembly in a worker process."""

import asyncio
import json

from toolcrib.listing import Json
from toolcrib.sandbox.base import ORDINARY, Bindings, Mode, Program
from toolcrib.sandbox.checking import Checker, Namespaces
from toolcrib.sandbox.javascript import locales
from toolcrib.sandbox.javascript.compiler import compile_script
from toolcrib.sandbox.limits import Limits, too_deeply_nested
from toolcrib.sandbox.link import Launch, folder_of
from toolcrib.sandbox.session import Script, WorkerProgram, WorkerSandbox

_LAUNCH = Launch("javascript", "quickjs", lambda: folder_of("quickjs_rs") / "_guest.wasm")
_INLINE_CODE = 2_000


class JavaScriptSandbox(WorkerSandbox):
    engine = "quickjs"

    def __init__(self) -> None:
        super().__init__(_LAUNCH, _encode)
        self._checker = Checker(_check)

    async def prepare(
        self, code: str, bindings: Bindings, *, seconds: float, memory_mb: int, mode: Mode = ORDINARY
    ) -> Program:
        return WorkerProgram(self, await self._checker.check(code, bindings, mode), Limits(seconds, memory_mb))


async def _check(code: str, namespaces: Namespaces, mode: Mode) -> Script:
    if len(code) <= _INLINE_CODE and "timeZone" not in code:
        return _compile(code, namespaces, mode)
    return await asyncio.to_thread(_compile, code, namespaces, mode)


def _compile(source: str, namespaces: Namespaces, mode: Mode) -> Script:
    try:
        code, calls = compile_script(source, namespaces, mode.look_ahead)
    except (RecursionError, MemoryError):
        raise too_deeply_nested() from None
    return Script({"code": code, "zones": locales.zones_named(code) if "timeZone" in code else {}}, calls)


def _encode(message: Json) -> bytes:
    try:
        return json.dumps(message, separators=(",", ":"), allow_nan=False).encode()
    except ValueError:
        return _encode(json.loads(json.dumps(message), parse_constant=lambda _: None))
