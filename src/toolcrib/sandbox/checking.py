"""Checking a script once, however often it is sent, and off the event loop when it is long."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

from toolcrib.sandbox.base import Bindings
from toolcrib.sandbox.limits import exceeded
from toolcrib.sandbox.source import clean

T = TypeVar("T")

_INLINE_CODE = 2_000
_CACHED_CODE = 50_000
_CACHED_SCRIPTS = 128


class Namespaces:
    """The bindings, with a note of each answer that they gave. A checked script is good while those answers hold."""

    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self.answers: dict[tuple[str, str | None], bool] = {}

    def has(self, name: str, member: str | None = None) -> bool:
        answer = name in self._bindings and (member is None or member in self._bindings[name])
        self.answers[name, member] = answer
        return answer


class Checker(Generic[T]):
    def __init__(self, check: Callable[[str, Namespaces], T]) -> None:
        self._check = check
        self._recent: OrderedDict[str, tuple[T, dict[tuple[str, str | None], bool]]] = OrderedDict()

    async def check(self, code: str, bindings: Bindings) -> T:
        if code in self._recent:
            script, answers = self._recent[code]
            current = Namespaces(bindings)
            if all(current.has(*question) == answer for question, answer in answers.items()):
                self._recent.move_to_end(code)
                return script
        namespaces = Namespaces(bindings)
        if len(code) <= _INLINE_CODE:
            script = self._run(code, namespaces)
        else:
            script = await asyncio.to_thread(self._run, code, namespaces)
        if len(code) <= _CACHED_CODE:
            self._recent[code] = script, namespaces.answers
            if len(self._recent) > _CACHED_SCRIPTS:
                self._recent.popitem(last=False)
        return script

    def _run(self, code: str, namespaces: Namespaces) -> T:
        try:
            return self._check(clean(code), namespaces)
        except (RecursionError, MemoryError):
            raise exceeded("The script is nested too deeply. Break long expressions into several statements.") from None
