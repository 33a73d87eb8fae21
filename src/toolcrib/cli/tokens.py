"""`token mint`, `token list` and `token revoke`."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import click

from toolcrib.cli.options import DURATION, config_option
from toolcrib.cli.output import advise, json_option, print_json, print_table, say, tell
from toolcrib.cli.session import PERSON
from toolcrib.config import load_config
from toolcrib.config.model import Config
from toolcrib.errors import InputError, NotFoundError
from toolcrib.gateway import TOKEN_PREFIX, TokenRecord, Tokens
from toolcrib.home import Home
from toolcrib.listing import Json
from toolcrib.text import shorten, timestamp

T = TypeVar("T")

_MAX_NAME_CHARS = 100


@click.group()
def token_command() -> None:
    """Mint, list and revoke tokens for HTTP."""


@token_command.command()
@click.option(
    "--role",
    "roles",
    multiple=True,
    required=True,
    metavar="ROLE",
    help="`agent` only calls tools. A reviewer role, such as `approver`, also decides. May be repeated.",
)
@click.option("--name", help="Whose it is. Tokens of one name are one caller.")
@click.option("--profile", metavar="NAME", help="Limit it to one profile's connectors and rules.")
@click.option("--expires", type=DURATION, help="How long it lasts, such as 12h or 90d. By default, until revoked.")
@config_option
@json_option
def mint(
    roles: tuple[str, ...],
    name: str | None,
    profile: str | None,
    expires: float | None,
    config_file: Path | None,
    as_json: bool,
) -> None:
    """Make a token, and show it this once."""
    held = [_word("A role", role) for each in roles for role in each.split(",")]
    name = None if name is None else _word("The name", name)
    config = load_config(config_file, Home.find())
    if profile is not None and profile not in config.profiles:
        known = ", ".join(config.profiles) or "none"
        raise InputError(f"There is no profile {profile!r} (the config has {known}). Give the gateway's --config.")

    until = expires and time.time() + expires
    token, secret = _with_tokens(
        config, lambda tokens: tokens.mint("agent", name, held, profile=profile, expires=until)
    )
    if as_json:
        print_json({"token": secret, **_shown(token)})
    else:
        say(secret)
        tell(f"Minted {token.id} for the caller token:{token.name}. It is not shown again.")
        tell("Send it as `Authorization: Bearer TOKEN`.")


@token_command.command("list")
@click.option("--all", "everything", is_flag=True, help="Also those that are revoked or expired.")
@config_option
@json_option
def list_tokens(everything: bool, config_file: Path | None, as_json: bool) -> None:
    """Show the live tokens, without their secrets."""
    found = _with_tokens(load_config(config_file, Home.find()), Tokens.listed)
    found = [token for token in found if everything or token.state == "live"]
    if as_json:
        print_json({"tokens": [_shown(token) for token in found]})
    elif found:
        print_table([("ID", "NAME", "ROLES", "PROFILE", "EXPIRES", "STATE"), *map(_row, found)])
    else:
        advise("There are no tokens. Make one with `toolcrib token mint --role agent`.")


@token_command.command()
@click.argument("target", metavar="ID|NAME")
@config_option
@json_option
def revoke(target: str, config_file: Path | None, as_json: bool) -> None:
    """End a token, or all tokens of a name, from the next request on."""
    target = _word("The id or name", target).removeprefix("token:")

    async def work(tokens: Tokens) -> list[TokenRecord]:
        leaked = await tokens.find(target)  # Whoever finds a secret lying about knows no id.
        return await tokens.revoke(leaked.id if leaked else target, PERSON.name)

    ended = _with_tokens(load_config(config_file, Home.find()), work)
    if not ended:
        named = "with that secret" if target.startswith(TOKEN_PREFIX) else repr(target)
        raise NotFoundError(f"There is no token {named} to revoke. `toolcrib token list --all` shows them.")
    if as_json:
        print_json({"revoked": [{**_shown(token), "state": "revoked"} for token in ended]})
    else:
        for token in ended:
            say(f"Revoked {token.id} of token:{token.name}.")


def _with_tokens(config: Config, work: Callable[[Tokens], Awaitable[T]]) -> T:
    async def opened() -> T:
        async with Tokens.open(config, Home.find()) as tokens:
            return await work(tokens)

    logging.getLogger("toolcrib").setLevel(logging.ERROR)  # An outage is reported once, as the command's error.
    return asyncio.run(opened())


def _word(what: str, text: str) -> str:
    text = text.strip()
    if not (0 < len(text) <= _MAX_NAME_CHARS and text.isprintable()):
        raise InputError(f"{what} must be 1 to {_MAX_NAME_CHARS} printable characters, not {shorten(text, 40)!r}.")
    return text


def _shown(token: TokenRecord) -> Json:
    return {
        "id": token.id,
        "name": token.name,
        "caller": f"token:{token.name}",
        "roles": sorted(token.roles),
        "profile": token.profile,
        "created": timestamp(token.created),
        "expires": timestamp(token.expires),
        "state": token.state,
    }


def _row(token: TokenRecord) -> tuple[str, ...]:
    name, roles = "-" if token.name == token.id else token.name, ",".join(sorted(token.roles))
    return token.id, name, roles, token.profile or "-", timestamp(token.expires) or "never", token.state
