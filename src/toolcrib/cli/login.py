"""`toolcrib login`."""

import sys
import threading
import webbrowser
from functools import partial
from pathlib import Path

import click

from toolcrib.cli.options import config_option
from toolcrib.cli.output import interactive, json_option, print_json, say, tell
from toolcrib.config import Config, ConnectorConfig, load_config, resolve
from toolcrib.connectors.mcp.oauth.callback import Callback
from toolcrib.connectors.mcp.oauth.flow import log_in
from toolcrib.connectors.mcp.oauth.vault import Vault
from toolcrib.errors import InputError, NotFoundError
from toolcrib.home import Home
from toolcrib.listing import Json
from toolcrib.text import printable


@click.command("login")
@click.argument("connector")
@config_option
@click.option("--no-browser", is_flag=True, help="Print the address, and open nothing.")
@click.option("--port", type=click.IntRange(0, 65_535), metavar="PORT", help="The port of the redirect address.")
@click.option("--logout", is_flag=True, help="Forget the saved login.")
@json_option
def login_command(
    connector: str, config_file: Path | None, no_browser: bool, port: int | None, logout: bool, as_json: bool
) -> None:
    """Log in to a remote server with OAuth. Running gateways pick the login up, and keep it fresh."""
    home = Home.find()
    config = _remote_server(load_config(config_file, home), connector)
    vault, name = Vault(config, home), printable(config.name)
    report: Json
    if logout:
        report = {"loggedIn": False, "removed": vault.erase()}
        summary = f"Logged out of {name}." if report["removed"] else f"{name} had no saved login."
    else:
        report = _log_in(config, vault, no_browser, port)
        place = "the keyring" if report["storage"] == "keyring" else vault.path
        summary = f"Logged in to {name}. The tokens are in {place}."
    if as_json:
        print_json({"connector": config.name, **report})
    else:
        say(summary)


def _remote_server(config: Config, name: str) -> ConnectorConfig:
    found = next((one for one in config.connectors if one.name == name), None)
    if found is None:
        remote = ", ".join(one.name for one in config.connectors if one.url) or "none"
        raise NotFoundError(
            f"{config.path or 'The config'} has no connector {name} (its remote servers: {remote})."
            " If it is in another file, give that with --config."
        )
    if found.url is None:
        raise InputError(found.error or f"{name} is not a remote MCP server. Give it its credentials in the config.")
    return resolve(found)


def _log_in(config: ConnectorConfig, vault: Vault, no_browser: bool, port: int | None) -> Json:
    if any(header.lower() == "authorization" for header in config.headers):
        raise InputError(f"{config.name} has an Authorization header, which is used in place of a login. Remove it.")
    login = log_in(config, vault, partial(_present, no_browser), port)
    with vault.locked():
        storage = "keyring" if vault.save(login) else "file"
    return {"loggedIn": True, "issuer": login.client.issuer, "scopes": login.scopes, "storage": storage}


def _present(no_browser: bool, address: str, callback: Callback) -> None:
    tell(f"To log in, open this address:\n\n  {address}\n")
    if not no_browser:
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    if interactive():
        tell("If the browser is on another machine, it ends at a page that fails to load. Paste that address here.")
        threading.Thread(target=_take_pasted, args=(callback,), daemon=True).start()


def _take_pasted(callback: Callback) -> None:
    # Unbuffered, because Python cannot exit while a thread waits inside `sys.stdin`.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as terminal:
        for line in terminal:
            if callback.offer(line.decode("utf-8", "replace")):
                return
            tell("That is not the answer to this login. Paste the whole address.")
