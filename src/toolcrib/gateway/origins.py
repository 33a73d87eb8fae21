"""Getting back to the connectors that a run used, from any process."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from toolcrib.errors import ConflictError
from toolcrib.gateway.callers import Source
from toolcrib.gateway.history import locate
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.upstreams.fingerprints import require_same
from toolcrib.gateway.upstreams.views import View
from toolcrib.store.records import CallRecord, RunRecord
from toolcrib.store.vault import REDACTED, redacted


class OutOfReach(ConflictError):
    code = "secret_changed"


def source_of(hub: Hub, run: RunRecord) -> Source:
    details = redacted(run.payload)
    target = tuple(details.get("target", ()))
    if any(REDACTED in word for word in target):
        try:
            target = tuple(hub.vault.unseal(str(run.payload))["target"])
        except ConflictError:
            raise OutOfReach(
                "This run's server was named on a command line with a secret, which is not stored. Resume or undo "
                "it through that gateway. With the server in a config file, any command can."
            ) from None
    config = Path(details.get("config", run.config)) if run.config and not target else None
    directory = Path(details.get("directory", run.directory))
    return Source(directory, config, run.profile, target=target, bare=bool(details.get("bare")))


@contextlib.asynccontextmanager
async def hub_of(hub: Hub, record_id: str) -> AsyncIterator[Hub]:
    """For a person's commands: a hub on the config, profile and directory of a run, and on the same store."""
    await hub.recorder.commit()
    run, _ = await locate(hub.store, record_id)
    source, own = source_of(hub, run), hub.source
    same_place = (source.directory, source.profile, source.target) == (own.directory, own.profile, own.target)
    # A run from another machine has no config here. Fingerprints still say whether these connectors will do.
    elsewhere = source.config is not None and not source.config.exists()
    if source.bare or elsewhere or (same_place and (source.target or source.config == hub.config.path)):
        yield hub
    else:
        async with Hub.open(source, hub.home, store_of=hub.config) as other:
            other.console_url = hub.console_url
            yield other


def require_same_connector(view: View, call: CallRecord, *, remedy: str) -> None:
    section = view.section(call.path.partition(".")[0])
    if section is None:
        raise ConflictError(
            f"The connector {call.connector} that this run used is not configured here. "
            "Go on from the gateway or program that started the run.",
            code="connector_changed",
        )
    if not section.link.fingerprint and section.link.error:
        raise section.link.error.with_traceback(None)
    if section.link.fingerprint != call.also_accepted:
        require_same(call.connector, call.fingerprint, section.link.fingerprint, remedy=remedy)
