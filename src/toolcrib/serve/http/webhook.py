"""Telling the team's webhook that calls wait for a decision."""

import asyncio
import contextlib
import json
import logging
from collections.abc import AsyncIterator

from toolcrib.config import expand
from toolcrib.environment import Environment
from toolcrib.errors import ToolcribError
from toolcrib.gateway import Caller, Front
from toolcrib.listing import Json
from toolcrib.tasks import Tasks
from toolcrib.text import counted

log = logging.getLogger(__name__)

_DELAYS = (0, 1, 5, 30)
_ATTEMPT_SECONDS = 10
_CLOSING_SECONDS = 2
_MOST_UNDER_WAY = 200
_NAMED_PATHS = 5


@contextlib.asynccontextmanager
async def announcing(front: Front) -> AsyncIterator[None]:
    """No run waits for the webhook, and one that is down loses no approval."""
    deliveries = Tasks()

    def on_pause(caller: Caller, outcome: Json) -> None:
        if front.config.team.webhook is None:
            return
        if len(deliveries) < _MOST_UNDER_WAY:
            deliveries.start(_announce(front, caller, outcome["runId"]))
        else:
            log.warning("The webhook was not told of %s: too many notices wait for it.", outcome["runId"])

    try:
        with front.listening(paused=on_pause):
            yield
    finally:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(deliveries.settle(), _CLOSING_SECONDS)
        await deliveries.cancel()


async def _announce(front: Front, caller: Caller, run_id: str) -> None:
    for delay in _DELAYS:
        await asyncio.sleep(delay)
        try:
            # From the journal, where secrets are already redacted.
            if waiting := await front.acting_as(caller).waiting_in(run_id):
                await _post(
                    expand(str(front.config.team.webhook), front.config.sources[-1].parent, front.config.environment),
                    _notice(front, waiting),
                    front.config.environment,
                )
            return
        except ToolcribError as error:
            fault = error.message
    log.warning("The webhook was not told of %s. %s", run_id, fault)


def _notice(front: Front, waiting: list[Json]) -> Json:
    first, url = waiting[0], f"{front.console_url}/approvals"
    keys = ("id", "path", "reviewerRole", *(["arguments"] if front.config.team.webhook_arguments else []))
    paths = list(dict.fromkeys(call["path"] for call in waiting))
    return {
        "event": "approval.pending",
        # Chat services render this, so it holds only paths, which are plain identifiers.
        "text": f"Waiting for approval: {counted(len(waiting), 'call')} of {', '.join(paths[:_NAMED_PATHS])}. {url}",
        "url": url,
        **{key: first[key] for key in ("runId", "caller", "expires")},
        "pending": [{key: call.get(key) for key in keys} for call in waiting],
    }


async def _post(url: str, notice: Json, environment: Environment) -> None:
    """Errors never quote the URL, which is often the webhook's only secret."""
    import httpx2

    from toolcrib.connectors.web import new_client

    body, headers = json.dumps(notice), {"Content-Type": "application/json"}
    try:
        async with (
            asyncio.timeout(_ATTEMPT_SECONDS),
            new_client(environment) as client,
            client.stream("POST", url, content=body, headers=headers) as reply,
        ):
            if not reply.is_success:
                raise ToolcribError(f"It answered {reply.status_code}.")
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        raise ToolcribError(f"It could not be reached ({type(error).__name__}).") from None
