"""Bringing a connector up to date for a person: with what other gateways have seen of it, or by asking it now.

`restart` says that nobody else uses this gateway, so that a server may be started afresh even if it holds state.
"""

from toolcrib.config import resolve
from toolcrib.errors import ToolcribError
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.links import Link
from toolcrib.gateway.upstreams.scanning import list_live
from toolcrib.gateway.upstreams.views import View
from toolcrib.store import listings


async def current_view(session: Session, *, restart: bool) -> View:
    links = [link for link in session.hub.fleet.links.values() if restart or link.state_mark is None]
    if behind := [link.name for link in links if await _is_behind(session, link)]:
        await session.hub.renew(behind)
    return await session.settled_view()


async def check(session: Session, link: Link, *, restart: bool) -> None:
    """List it now. A process that is already running would answer for the program as it was when it started."""
    name = link.name
    if link.saved and (restart or link.state_mark is None or _is_mended(link) or await _is_behind(session, link)):
        await session.hub.renew([name])
    await list_live([each for each in session.hub.fleet.links.values() if each.name == name])


async def _is_behind(session: Session, link: Link) -> bool:
    """Whether another gateway has since saved other definitions. A running server may differ in its list alone."""
    if not link.saved or link.listing_now or (ours := link.inventory) is None:
        return False
    if await session.store.read(listings.listed_at, link.rootless_fingerprint) <= ours.listed:
        return False
    if (theirs := await session.store.read(link.shelf.load)) is None or link.inventory is not ours:
        return False
    if theirs.listing == ours.listing:
        ours.listed = theirs.listed
        return False
    redefined = any(spec != ours.specs.get(name, spec) for name, spec in theirs.specs.items())
    return not link.live or redefined or theirs.listing.instructions != ours.listing.instructions


def _is_mended(link: Link) -> bool:
    try:
        now = resolve(link.declared)
    except ToolcribError:
        return False
    return (now.env, now.secrets) != (link.config.env, link.config.secrets)
