"""What makes a connector the same one: a keyed hash of each part of how it is reached."""

import json
from collections.abc import Sequence
from itertools import zip_longest

from toolcrib.config.model import ConnectorConfig
from toolcrib.environment import Root
from toolcrib.errors import ConflictError
from toolcrib.store.vault import Vault

_PARTS = ("command", "arguments", "directory", "URL", "environment", "roots")


def fingerprint(config: ConnectorConfig, vault: Vault) -> str:
    """For a resolved config. The parts are hashed apart, so that a difference can be named and not shown."""
    local_file = config.python or (config.openapi and "://" not in config.openapi)
    parts = (
        [config.name, config.command, config.python],
        [config.args, config.tags, config.paths],
        str(config.directory) if local_file else config.cwd,
        [config.url, config.openapi, config.base_url],
        [dict(config.env), dict(config.headers), dict(config.identity_secrets)],
    )
    return ".".join(vault.keyed_hash(json.dumps(part, sort_keys=True))[:12] for part in parts)


def with_roots(launch: str, roots: Sequence[Root] | None, vault: Vault) -> str:
    """Their order counts, as servers resolve relative paths against the first."""
    return f"{launch}.{vault.keyed_hash(json.dumps([root.uri for root in roots]))[:12]}" if roots else launch


def differing_parts(recorded: str, current: str) -> list[str]:
    return [part for part, old, new in zip_longest(_PARTS, recorded.split("."), current.split(".")) if old != new]


def require_same(connector: str, recorded: str, current: str, *, remedy: str) -> None:
    if recorded == current:
        return
    differing = differing_parts(recorded, current)
    hint = "A terminal needs the variables that its client had. " if differing == ["environment"] else ""
    if "roots" in differing:
        hint = f"In a terminal, `toolcrib {remedy}` uses the roots that the run recorded. "
    raise ConflictError(
        f"The connector {connector} is no longer the one that this run used: its {' and '.join(differing)} changed. "
        f"{hint}"
        f"Put it back, or a person can overrule this with `toolcrib {remedy} --force`.",
        code="connector_changed",
    )
