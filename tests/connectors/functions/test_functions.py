import asyncio
import datetime
import enum
import functools
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from typing import Annotated, NotRequired, TypedDict

import jsonschema_rs
import pydantic
import pytest

from toolcrib.catalog import ConnectorDescription, ConnectorTool
from toolcrib.connectors.base import CallContext
from toolcrib.connectors.functions import Functions, ToolContext, as_connector, tool
from toolcrib.errors import ConfigError, DeniedError, InvalidArgumentsError
from toolcrib.results import error_text

pytestmark = pytest.mark.anyio


class Size(enum.Enum):
    SMALL = "s"


@dataclass
class Slot:
    day: datetime.date
    size: Size


class Guest(pydantic.BaseModel):
    name: str


class Table(TypedDict):
    seats: int
    joined: NotRequired[list["Table"]]


def book(
    slot: Slot, guests: list[Guest], table: Table | None = None, hours: Annotated[int, pydantic.Field(ge=1)] = 2
) -> Slot:
    """Book a table.

    Args:
        hours: How long to stay.
    """
    assert isinstance(guests[0], Guest)
    return replace(slot, day=slot.day + datetime.timedelta(days=hours))


def connector_of(*functions, secrets=None):
    config, factory = as_connector(Functions("app", functions))
    return factory(replace(config, identity_secrets=secrets or {}))


async def call(function, arguments=None, **context):
    connector = connector_of(function)
    (spec,) = (await connector.list_tools()).tools
    return await connector.call(spec.name, arguments or {}, CallContext(**context))


async def test_schemas_come_from_hints_and_docstrings_and_arguments_become_their_types():
    (spec,) = (await connector_of(book).list_tools()).tools
    assert spec.description == "Book a table."
    hours = {"type": "integer", "minimum": 1, "default": 2, "description": "How long to stay."}
    assert (spec.input_schema["properties"]["hours"], spec.input_schema["required"]) == (hours, ["slot", "guests"])
    arguments = {"slot": {"day": "2030-01-01", "size": "s"}, "guests": [{"name": "A"}]}
    takes = jsonschema_rs.validator_for(spec.input_schema).is_valid
    assert takes({**arguments, "table": {"seats": 2, "joined": [{"seats": 4}]}})
    assert not takes({**arguments, "table": {"seats": 2, "joined": [{}]}})
    result = (await call(book, arguments))["structuredContent"]
    assert result == {"day": "2030-01-03", "size": "s"}
    assert jsonschema_rs.validator_for(spec.output_schema).is_valid(result)


async def test_a_value_that_only_the_type_can_refuse_never_reaches_the_function():
    with pytest.raises(InvalidArgumentsError, match=r"slot\.day"):
        await call(book, {"slot": {"day": "soon", "size": "s"}, "guests": []})


async def test_every_kind_of_parameter_and_callable_works():
    def odd(first, /, schema, _id=1, *rest, function=2, **others):
        return [first, schema, _id, function, others]

    class Counter:
        def add(self, n: int):
            yield from range(n)

    async def stream(n: int):
        yield n

    given = {"first": 0, "schema": "s", "function": 3, "more": 4}
    assert (await call(odd, given))["structuredContent"] == [0, "s", 1, 3, {"more": 4}]
    assert (await call(tool(name="count")(Counter().add), {"n": 2}))["structuredContent"] == [0, 1]
    assert (await call(functools.partial(stream, 7)))["structuredContent"] == [7]


IMAGE = {"type": "image", "data": "AA==", "mimeType": "image/png"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, {"content": [], "structuredContent": None}),
        ("[1]", {"content": [], "structuredContent": "[1]"}),
        (b"\xff\xfe", {"content": [], "structuredContent": "//4="}),
        (
            {"a": (1, float("nan")), 2: Ellipsis},
            {"content": [], "structuredContent": {"a": [1, None], "2": "Ellipsis"}},
        ),
        (IMAGE, {"content": [IMAGE]}),
    ],
)
async def test_any_result_becomes_json(value, expected):
    assert await call(lambda: value) == expected


@pytest.mark.parametrize("error", [ValueError("no"), SystemExit("no"), DeniedError("no"), StopIteration("no")])
async def test_a_functions_own_exception_is_a_failed_result(error):
    def fail():
        raise error

    result = await call(fail)
    assert result["isError"]
    assert error_text(result).endswith(("no", "StopIteration"))


async def test_one_unusable_function_does_not_take_out_the_others():
    def lock(held: threading.Thread): ...

    listing = await connector_of(lock, book, book).list_tools()
    assert ([spec.name for spec in listing.tools], [each.name for each in listing.problems]) == (
        ["book"],
        ["lock", "book"],
    )


async def test_blocking_functions_run_side_by_side_and_print_to_standard_error(capsys):
    everyone = threading.Barrier(50, timeout=30)

    def meet():
        print("tool")
        everyone.wait()

    stdout = sys.stdout
    calls = asyncio.gather(*(call(meet) for _ in range(49)))
    while everyone.n_waiting < 49:
        await asyncio.sleep(0.005)
    print("host")
    everyone.wait()
    assert not any(result.get("isError") for result in await calls)
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("tool"), sys.stdout) == ("host\n", 49, stdout)


def blocking(ctx):
    return ctx.invoke_tool("other", {"a": 1}, timeout_ms=5)


async def awaiting(context: ToolContext):
    return await context.invoke_tool("other", {"a": 1}, timeout_ms=5)


@pytest.mark.parametrize("function", [blocking, awaiting])
async def test_the_context_asks_the_gateway_and_its_errors_pass_unchanged(function):
    async def echo(name, given):
        return [name, given]

    async def deny(name, given):
        raise DeniedError("No.")

    asked = ["invoke_tool", {"functionName": "other", "parameters": {"a": 1}, "timeoutMs": 5}]
    assert (await call(function, binding=echo))["structuredContent"] == asked
    with pytest.raises(DeniedError):
        await call(function, binding=deny)


async def test_a_cancelled_blocking_tool_cannot_catch_that_or_call_again():
    asked, ended, seen = asyncio.Event(), threading.Event(), []

    async def wait(name, given):
        seen.append(name)
        asked.set()
        await asyncio.Event().wait()

    def stubborn(ctx):
        try:
            ctx.list_tool_names()
        except Exception:
            seen.append("caught")
        finally:
            try:
                ctx.list_tool_categories()
            finally:
                ended.set()

    running = asyncio.ensure_future(call(stubborn, binding=wait))
    await asked.wait()
    running.cancel()
    assert await asyncio.to_thread(ended.wait, 30)
    assert (seen, running.cancelled()) == (["list_tool_names"], True)


async def test_the_context_gives_progress_and_secrets():
    def work(ctx):
        ctx.progress(1, 2, "half")
        return [ctx.secret("mail"), ctx.secret("other")]

    reports = []
    context = CallContext(progress=lambda *report: reports.append(report))
    result = await connector_of(work, secrets={"mail": "s"}).call("work", {}, context)
    assert (result["structuredContent"], reports) == (["s", None], [(1, 2, "half")])


async def test_a_description_runs_its_tools_and_leaves_the_arguments_alone():
    tools = {"take": ConnectorTool(execute=lambda arguments: arguments["items"].pop(), requires_approval=True)}
    config, factory = as_connector(ConnectorDescription("pile", tools, "A pile."))
    connector, arguments = factory(config), {"items": [1]}
    listing = await connector.list_tools()
    assert (listing.instructions, listing.tools[0].safety) == ("A pile.", "gated")
    assert (await connector.call("take", arguments, CallContext()))["structuredContent"] == 1
    assert arguments == {"items": [1]}


@pytest.mark.parametrize(
    "declare",
    [
        lambda: tool("name"),
        lambda: tool(safety="safe"),
        lambda: tool(safety="read", undo={"reader": "x"}),
        lambda: tool(identities=[1]),
        lambda: as_connector(book),
        lambda: as_connector(Functions("app", ["book"])),
    ],
)
def test_a_wrong_declaration_is_refused_at_once(declare):
    with pytest.raises(ConfigError):
        declare()


def test_declaring_a_tool_loads_no_third_party_module():
    code = (
        "import sys; before = set(sys.modules)\n"
        "from toolcrib.connectors.functions import tool; tool(lambda: 1)\n"
        "print({name.partition('.')[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'toolcrib'}"
