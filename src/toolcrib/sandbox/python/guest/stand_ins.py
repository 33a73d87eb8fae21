"""Stand-ins for the results of calls that were not made. `sandbox/stand_ins.py` describes their markers."""

import asyncio
import json
import re
import textwrap
from collections.abc import Callable
from typing import Any, NoReturn

from . import host

_WHOLE, _END, _AS_TEXT = "\ue000", "\ue001", "\ue002"


def _unforeseeable(*_: Any, **__: Any) -> NoReturn:
    host.fail("unforeseeable")


class StandIn:
    __slots__ = ("_tc_path",)

    def __init__(self, path: tuple[int | str, ...]) -> None:
        object.__setattr__(self, "_tc_path", path)

    def __getitem__(self, key: Any) -> "StandIn":
        if type(known(key)) not in (int, str):
            _unforeseeable()
        return StandIn((*self._tc_path, key))

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("__", "_asyncio")):
            raise AttributeError(name)
        return self[name]

    def __call__(self, *args: Any) -> "StandIn":
        if self._tc_path[-1] != "get" or not args:
            _unforeseeable()
        return StandIn(self._tc_path[:-1])[args[0]]

    def __repr__(self) -> str:
        return _AS_TEXT + json.dumps(self._tc_path) + _END

    def __format__(self, spec: str) -> str:
        return repr(self) if spec in ("", "s", "d") else _unforeseeable()

    def __add__(self, other: Any) -> str:
        return repr(self) + other if isinstance(other, str) else _unforeseeable()

    def __radd__(self, other: Any) -> str:
        return other + repr(self) if isinstance(other, str) else _unforeseeable()


_OPERATORS = "sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or".split()  # noqa: SIM905
_OTHERS = """
    bool eq ne lt le gt ge hash len iter aiter reversed contains int float complex index round trunc floor ceil neg
    pos abs invert bytes fspath setitem delitem setattr delattr enter exit
""".split()  # noqa: SIM905
for _name in (*_OPERATORS, *(f"r{name}" for name in _OPERATORS), *_OTHERS):
    setattr(StandIn, f"__{_name}__", _unforeseeable)


def whole(stand_in: StandIn) -> str:
    return _WHOLE + repr(stand_in)[1:]


def known(value: Any) -> Any:
    """Put around what a script tests, compares, iterates or slices, where no special method would tell."""
    if type(value) is StandIn or (type(value) is str and _AS_TEXT in value):
        _unforeseeable()
    return value


# These only carry a value along. Any other function of the library would compute on the marker.
_CARRIERS = (print, str, repr, format, dict, super, getattr, locals, globals, textwrap.dedent, asyncio.Queue.put)
_CARRYING_METHODS = frozenset({"append", "insert", "setdefault", "update", "get", "format", "strip", "write"})


def guarded(function: Any) -> Any:
    """Put around what a script calls."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if (
        type(function) is StandIn
        or getattr(function, "__module__", None) in ("__main__", f"{__package__}.runtime")
        or (isinstance(function, type) and issubclass(function, BaseException))
        or any(getattr(function, "__func__", function) is each for each in _CARRIERS)
        or (owner is not None and name in _CARRYING_METHODS)
    ):
        return function
    if function is json.dumps:
        return _dumps
    if isinstance(owner, str) and name == "join":
        return lambda items: function([repr(item) if type(item) is StandIn else item for item in items])
    if isinstance(owner, str) and name == "replace":
        return lambda old, new, *rest: known(owner).replace(known(old), _text(new), *rest)
    known(owner)
    return _checking(function)


def _text(value: Any) -> Any:
    return repr(value) if type(value) is StandIn else value


def _checking(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*args: Any, **kwargs: Any) -> Any:
        for each in (*args, *kwargs.values()):
            known(each)
        return function(*args, **kwargs)

    return checked


def _dumps(value: Any, *, default: Any = None, **options: Any) -> str:
    """A stand-in's marker takes the place of its whole JSON, and markers inside strings stay unescaped."""

    def stand_in_or_default(item: Any) -> Any:
        return whole(item) if type(item) is StandIn else (default or json.JSONEncoder().default)(item)

    def unescape(found: re.Match[str]) -> str:
        return _AS_TEXT + str(json.loads(f'"{found[1] or found[2]}"')) + _END

    start, end, as_text = (rf"(?:{mark}|\\u{ord(mark):x})" for mark in (_WHOLE, _END, _AS_TEXT))
    text = json.dumps(value, default=stand_in_or_default, **options)
    return re.sub(f'"{start}(.+?){end}"|{as_text}(.+?){end}', unescape, text)
