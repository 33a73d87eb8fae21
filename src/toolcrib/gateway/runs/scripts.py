"""Running a script, and answering what it asks of `codemode` and of the connectors."""

import inspect
import re
import zlib
from collections import ChainMap
from collections.abc import Awaitable, Callable
from typing import Any

from toolcrib.catalog import discovery
from toolcrib.errors import InputError, InvalidArgumentsError, LimitError, UnknownTargetError
from toolcrib.gateway import finding
from toolcrib.gateway.calls.call import MAX_NESTING
from toolcrib.gateway.calls.requests import CallRequest, invocation
from toolcrib.gateway.history import whole_result
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.runs.messages import BINDINGS
from toolcrib.gateway.runs.precheck import call_arguments, precheck, tool_arguments, unknown_binding
from toolcrib.gateway.runs.replay import Course
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.session import Session
from toolcrib.gateway.sizes import rough_size
from toolcrib.gateway.upstreams.views import View
from toolcrib.listing import Json, Language, Safety
from toolcrib.sandbox.base import ORDINARY, SLEEP, Mode, Program, Request, ScriptError
from toolcrib.suggest import nearest_names

_VIEWS = tuple(name for name in discovery.INPUT_SCHEMAS if name != "invoke_tool")
_OWN = ("search", "describe", "call", "run", "result", "undo")
MEMBERS = (*_OWN, *_VIEWS, "invoke_tool")


async def prepare(
    hub: Hub, view: View, code: str, language: Language, mode: Mode = ORDINARY, seconds: float | None = None
) -> Program:
    bindings = ChainMap({"codemode": MEMBERS}, view)  # type: ignore[arg-type]
    limits = hub.limits
    return await hub.sandbox(language).prepare(
        code, bindings, seconds=seconds or limits.script_seconds, memory_mb=limits.script_memory_mb, mode=mode
    )


async def warm_sandbox(session: Session) -> None:
    """Run a script that does nothing, so that the first real one need not wait."""
    script = (await prepare(session.hub, session.view, "0", session.config.language)).session(seed=0)
    try:
        await script.start(0)
    finally:
        await script.close()


class Script:
    """One script in a run: the one that was sent, or a snippet that it runs."""

    def __init__(self, run: Run, code: str, language: Language, course: Course, scope: str = "") -> None:
        self._run, self._code, self._language, self._course, self._scope = run, code, language, course, scope

    async def execute(self, inputs: Any = None) -> Any:
        run, course = self._run, self._course
        mode = Mode(look_ahead=course.looks_ahead, monty=run.payload.engine is None)
        program = await prepare(run.hub, run.view, self._code, self._language, mode, course.seconds)
        if not course.replays(self._scope):  # A replay goes by its record, whatever the catalog has become.
            await precheck(run, program.calls, MEMBERS)
        session = program.session(seed=run.payload.seed ^ zlib.crc32(self._scope.encode()), inputs=inputs)
        try:
            return await course.play(self._scope, session, self._answer)
        finally:
            course.logs += session.logs
            await session.close()

    async def _answer(self, key: str, request: Request) -> Any:
        course = self._course
        if request.name == SLEEP:
            return await course.sleep(min(max(request.args[0], 0), 2 * self._run.hub.limits.run_seconds))
        namespace, _, member = request.name.partition(".")
        if namespace != "codemode":
            arguments = tool_arguments(request.name, request.args, request.kwargs)
            return await course.call(CallRequest(key, request.name, arguments, request.line))
        if member == "invoke_tool":
            return await course.call(invocation(key, _input(request), request.line))
        if member in _VIEWS:
            view = await self._run.session.settled_view()
            return discovery.answer(view.catalog, member, _input(request))
        if member not in _OWN:
            raise unknown_binding(member, MEMBERS)
        codemode = _Codemode(self._run, key, request.line, self._language, course)
        return await _apply(getattr(codemode, member), request)


class _Codemode:
    """The bindings, as a script calls them."""

    def __init__(self, run: Run, key: str, line: int | None, language: Language, course: Course) -> None:
        self._run, self._key, self._line, self._language, self._course = run, key, line, language, course

    async def search(
        self,
        query: str,
        limit: int = 10,
        connector: str | None = None,
        safety: Safety | None = None,
        brief: bool = False,
    ) -> Json:
        run = self._run
        return await finding.search_answer(run.session, query, limit, connector=connector, safety=safety, brief=brief)

    async def describe(self, path: str | list[str], language: str | None = None) -> Json:
        if str(path).partition(".")[0] == "codemode":
            return {"path": "codemode", "kind": "connector", "description": "", "types": BINDINGS}
        described = await finding.describe(self._run.session, path, language or self._language)
        return dict(described.to_dict())

    async def call(self, path: str, /, *args: Any, **named: Any) -> Any:
        given, raw = call_arguments(self._run.view, _text(path, "path"), args, named)
        return await self._course.call(CallRequest(self._key, path, given, self._line, raw=raw))

    async def run(self, name: str, input: Any = None, /, **named: Any) -> Any:
        run = self._run
        if self._key.count("/") >= MAX_NESTING:
            raise LimitError(f"Snippets have run one another more than {MAX_NESTING} deep. Check them for a loop.")
        used = run.payload.snippets
        if _text(name, "name") not in used:
            await run.hub.freshen(now=True)
            if (snippet := run.view.snippets.get(name)) is None:
                near = nearest_names(name, run.view.snippets)
                advice = f"Did you mean {near[0]!r}?" if near else "A person saves one with `toolcrib snippet save`."
                raise UnknownTargetError(f"There is no snippet {name!r}. {advice}", suggestions=near)
            used[name] = snippet.code, snippet.language
        if input is None:
            input = named["input"] if named.keys() == {"input"} else named
        code, language = used[name]
        try:
            return await Script(run, code, language, self._course, f"{self._key}/").execute(input)
        except ScriptError as error:  # The caller's error will have the line of its own call.
            line = error.details.get("line")
            error.message = f"In the snippet {name!r}{f', line {line}' if line else ''}: {error.message}"
            raise

    async def result(self, run_id: str) -> Any:
        result = await whole_result(self._run.session, _text(run_id, "run id"))
        self._run.count_held(rough_size(result))
        return result

    async def undo(self, id: str) -> Json:
        return await self._course.undo(_text(id, "id"))


async def _apply(binding: Callable[..., Awaitable[Any]], request: Request) -> Any:
    args, kwargs = list(request.args), dict(request.kwargs)
    signature = inspect.signature(binding)
    takes_data = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    if args and isinstance(args[-1], dict) and not takes_data:  # JavaScript passes its options as an object.
        kwargs |= {_snake_case(name): value for name, value in args.pop().items()}
    elif takes_data and not args and (first := next(iter(signature.parameters))) in kwargs:
        args.append(kwargs.pop(first))
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        names = ", ".join(name for name, each in signature.parameters.items() if each.kind is not each.VAR_KEYWORD)
        raise InvalidArgumentsError(f"Wrong arguments for {request.name}: {error}. It takes {names}.") from None
    return await binding(*args, **kwargs)


def _input(request: Request) -> Json:
    """The JSON input of a discovery call. As in the library, it may be given by position and in snake case."""
    named = {re.sub(r"_([a-z])", lambda match: match[1].upper(), name): value for name, value in request.kwargs.items()}
    args = request.args
    takes = discovery.INPUT_SCHEMAS[request.name.partition(".")[2]]["properties"]
    if "functionName" in takes and 0 < len(args) <= len(takes) and isinstance(args[0], str):
        args = (dict(zip(takes, args, strict=False)),)
    given: Json = tool_arguments(request.name, args, named)
    return given


def _snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", name)


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"The {what} must be a string, not {type(value).__name__}.")
    return value
