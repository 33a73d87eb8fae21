"""Checking a script once, however often it is sent."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from toolcrib.sandbox.base import Bindings, Mode
from toolcrib.sandbox.source import clean

T = TypeVar("T")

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
    def __init__(self, check: Callable[[str, Namespaces, Mode], Awaitable[T]]) -> None:
        self._check = check
        self._recent: OrderedDict[tuple[str, Mode], tuple[T, dict[tuple[str, str | None], bool]]] = OrderedDict()

    async def check(self, code: str, bindings: Bindings, mode: Mode) -> T:
        key = code, mode
        if key in self._recent:
            script, answers = self._recent[key]
            current = Namespaces(bindings)
            if all(current.has(*question) == answer for question, answer in answers.items()):
                self._recent.move_to_end(key)
                return script
        namespaces = Namespaces(bindings)
        script = await self._check(clean(code), namespaces, mode)
        if len(code) <= _CACHED_CODE:
            self._recent[key] = script, namespaces.answers
            if len(self._recent) > _CACHED_SCRIPTS:
                self._recent.popitem(last=False)
        return script
