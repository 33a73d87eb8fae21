"""Client settings for the webhook and the identity provider."""

from typing import Any

import httpx2

from toolcrib.connectors.network import Router
from toolcrib.environment import Environment


def client_options() -> dict[str, Any]:
    return {"transport": Router(Environment.current().variables, httpx2.Limits()), "trust_env": False}
