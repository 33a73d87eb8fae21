"""JavaScript with TypeScript annotations, run by QuickJS under WebAssembly in a worker process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from toolcrib.sandbox.base import Bindings, Program, Session, StaticCall
from toolcrib.sandbox.checking import Checker
from toolcrib.sandbox.javascript.compiler import compile_script
from toolcrib.sandbox.javascript.link import Link
from toolcrib.sandbox.javascript.session import JavaScriptSession
from toolcrib.sandbox.limits import Limits


@dataclass(frozen=True, slots=True)
class _Program:
    link: Callable[[], Link]
    limits: Limits
    code: str
    calls: Sequence[StaticCall]

    def session(self, *, seed: int, inputs: Any = None) -> Session:
        return JavaScriptSession(self.link, self.code, self.limits, seed, inputs)


class JavaScriptSandbox:
    def __init__(self) -> None:
        self._checker = Checker(compile_script)
        self._link: Link | None = None

    async def prepare(self, code: str, bindings: Bindings, *, seconds: float, memory_mb: int) -> Program:
        return _Program(self._connect, Limits(seconds, memory_mb), *await self._checker.check(code, bindings))

    async def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            await link.close()

    def _connect(self) -> Link:
        if self._link is None or not self._link.alive:
            self._link = Link()
        return self._link
