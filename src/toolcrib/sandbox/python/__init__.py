"""Python scripts, rewritten into what Monty can run and run in its worker processes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from toolcrib.sandbox.base import Bindings, Program, Session, StaticCall
from toolcrib.sandbox.checking import Checker
from toolcrib.sandbox.limits import Limits
from toolcrib.sandbox.python.compiler import Script, compile_script
from toolcrib.sandbox.python.pool import Pool
from toolcrib.sandbox.python.session import PythonSession


@dataclass(frozen=True, slots=True)
class _Program:
    pool: Pool
    script: Script
    limits: Limits

    @property
    def calls(self) -> Sequence[StaticCall]:
        return self.script.calls

    def session(self, *, seed: int, inputs: Any = None) -> Session:
        return PythonSession(self.pool, self.script, self.limits, seed, inputs)


class PythonSandbox:
    def __init__(self) -> None:
        self._checker = Checker(compile_script)
        self._pool = Pool()

    async def prepare(self, code: str, bindings: Bindings, *, seconds: float, memory_mb: int) -> Program:
        return _Program(self._pool, await self._checker.check(code, bindings), Limits(seconds, memory_mb))

    async def close(self) -> None:
        await self._pool.close()
