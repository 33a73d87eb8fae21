"""From a selector to one entry, over the whole index."""

from toolcrib.index.entry import SERVER_NAME_KEY, Entry
from toolcrib.index.errors import PackageIndexError
from toolcrib.index.reader import Index

_NAMED = 5


def select(index: Index, selector: str) -> Entry | None:
    """The one active entry with this id, package name, `name@version`, `id@version` or install source."""
    entries = index.entries
    matches = [entry for entry in entries if selector in entry.selectors]
    if matches:
        # Another publisher's package may be named like this server.
        named = [entry for entry in matches if entry.data.get(SERVER_NAME_KEY) == selector]
        return _only_active(named or matches, selector)
    tool_id, _, version = selector.rpartition("@")
    same_id = [entry for entry in entries if entry.id == tool_id]
    exact = [entry for entry in same_id if entry.version == version]
    offered = [entry for entry in same_id if entry.active]
    if offered and not any(entry.active for entry in exact):
        state = exact[0].lifecycle if exact else "not in the index"
        raise PackageIndexError(
            f"{selector} is {state}. Choose an exact version that is offered: {_names(offered)}.",
            code="TOOL_INDEX_VERSION_UNAVAILABLE",
        )
    return _only_active(exact, selector) if exact else None


def unavailable(entry: Entry) -> PackageIndexError:
    return PackageIndexError(
        f"{entry.release} is {entry.lifecycle}, so it is not offered. `toolcrib index search` may find another.",
        code="TOOL_INDEX_ENTRY_UNAVAILABLE",
    )


def _only_active(matches: list[Entry], selector: str) -> Entry:
    active = [entry for entry in matches if entry.active]
    if not active:
        raise unavailable(matches[-1])
    if len(active) > 1:
        raise PackageIndexError(
            f"{selector} names {len(active)} entries. Choose one: {_names(active)}.", code="TOOL_INDEX_AMBIGUOUS"
        )
    return active[0]


def _names(entries: list[Entry]) -> str:
    return ", ".join(entry.unique_name for entry in entries[:_NAMED]) + (", and more" if len(entries) > _NAMED else "")
