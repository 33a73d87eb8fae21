"""What a running Python tool can ask of the gateway."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import Mapping
from typing import Any

from toolcrib.connectors.base import CallContext
from toolcrib.errors import ConflictError, ToolcribError
from toolcrib.listing import Json, Safety


class ToolContext:
    """Given to a parameter that is annotated `ToolContext` or named `ctx`.

    Await the discovery calls in an async tool; in a blocking tool they return their answer. What they call belongs to
    the same run, and passes the same gate.
    """

    def __init__(self, call: CallContext, secrets: Mapping[str, str]) -> None:
        self.run_id = call.run_id
        self.caller = call.caller
        self._call = call
        self._secrets = secrets
        self._loop = asyncio.get_running_loop()
        self._asking: set[asyncio.Task[Any]] = set()
        self._errors: list[ToolcribError] = []
        self._closed = False

    def discover_tools(
        self,
        *,
        plugin_id: str | None = None,
        category: str | None = None,
        function_name_contains: str | None = None,
        builtin_only: bool = False,
        requires_identity: str | None = None,
        safety: Safety | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Any:
        return self._ask(
            "discover_tools",
            pluginId=plugin_id,
            category=category,
            functionNameContains=function_name_contains,
            builtinOnly=builtin_only or None,
            requiresIdentity=requires_identity,
            safety=safety,
            limit=limit,
            cursor=cursor,
        )

    def get_tool_schema(self, function_name: str) -> Any:
        return self._ask("get_tool_schema", functionName=function_name)

    def list_tool_names(self) -> Any:
        return self._ask("list_tool_names")

    def list_tool_categories(self) -> Any:
        return self._ask("list_tool_categories")

    def get_rpc_invocation_info(self, function_name: str) -> Any:
        return self._ask("get_rpc_invocation_info", functionName=function_name)

    def invoke_tool(
        self, function_name: str, parameters: Json | None = None, *, timeout_ms: float | None = None
    ) -> Any:
        return self._ask("invoke_tool", functionName=function_name, parameters=parameters, timeoutMs=timeout_ms)

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Report progress, which also restarts the call's timeout. It is never awaited."""
        if self._call.progress is not None and not self._closed:
            with contextlib.suppress(RuntimeError):  # The loop closed under a thread that was left behind.
                self._loop.call_soon_threadsafe(self._call.progress, done, total, message)

    def secret(self, identity: str) -> str | None:
        """The secret of one of this connector's identities, or None if it was not supplied."""
        return self._secrets.get(identity)

    def _ask(self, name: str, **given: Any) -> Any:
        if self._closed:
            raise asyncio.CancelledError
        question = self._answer(name, {key: value for key, value in given.items() if value is not None})
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        if loop is self._loop:
            return question
        future = asyncio.run_coroutine_threadsafe(self._answer_a_thread(question), self._loop)
        if loop is not None:
            return asyncio.wrap_future(future)
        try:
            return future.result()
        except concurrent.futures.CancelledError:
            # That one is an Exception, and a tool's `except Exception` must not outlive the end of its run.
            raise asyncio.CancelledError from None

    async def _answer_a_thread(self, question: Any) -> Any:
        task = asyncio.ensure_future(question)
        self._asking.add(task)
        task.add_done_callback(self._asking.discard)
        return await task

    async def _answer(self, name: str, input: Json) -> Any:
        if self._closed:
            raise asyncio.CancelledError
        if self._call.binding is None:
            raise ConflictError(f"{name} needs a gateway, and this tool was called without one.")
        try:
            return await self._call.binding(name, input)
        except ToolcribError as error:
            self._errors.append(error)
            raise


def passed_on(context: ToolContext, error: BaseException) -> bool:
    """Whether the gateway raised `error`, and the tool merely left it uncaught."""
    return any(error is each for each in context._errors)


def close(context: ToolContext) -> None:
    """End the call: a thread that outlives it can call nothing more."""
    context._closed = True
    for task in list(context._asking):
        task.cancel()
