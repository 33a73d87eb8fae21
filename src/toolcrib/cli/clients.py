"""`init` and `connect`: moving the servers of MCP clients behind the gate, and back."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from toolcrib.cli.advice import completed, note
from toolcrib.cli.compiling import compile_sandbox_or_warn
from toolcrib.cli.options import profile_option, yes_option
from toolcrib.cli.output import advise, interactive, json_option, print_json, print_table, say, tell
from toolcrib.config import load_config, shown_connector
from toolcrib.config.backups import Reversal, apply_connection, apply_reversal, plan_reversals
from toolcrib.config.connecting import Connection, plan_connections
from toolcrib.config.dialects import CLIENTS, Dialect
from toolcrib.config.editing import own_document
from toolcrib.config.importing import ImportPlan, Server, apply_import, plan_import
from toolcrib.config.loading import config_path
from toolcrib.config.sources import input_file
from toolcrib.config.variables import ACCOUNT, KEYRING, NETWORK
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError, InputError
from toolcrib.gateway import Source, spelled
from toolcrib.home import Home
from toolcrib.listing import Json
from toolcrib.text import counted, printable, shorten

_USUAL_VARIABLES = frozenset((*NETWORK, *KEYRING, *ACCOUNT))
_file = click.Path(path_type=Path)
_own_config_option = click.option(
    "--config", "config_file", type=_file, metavar="FILE", callback=note, help="Our TOML."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the preview and change nothing.")


@click.command("init")
@_own_config_option
@click.option("--from", "sources", type=_file, metavar="FILE", multiple=True, help="Import only this client's file.")
@_dry_run_option
@yes_option
@json_option
def init_command(config_file: Path | None, sources: tuple[Path, ...], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Import the servers of the MCP clients on this machine into toolcrib.toml.

    It only adds, starts no server, and leaves the clients' files alone.
    """
    environment = Environment.current()
    path = config_path(config_file, Home.find(), environment)
    plan = plan_import(path, environment, sources)
    asks = interactive() and not (yes or as_json)
    if not as_json:
        _show_import(plan)
    writes = not dry_run and (bool(plan.new or plan.rules) or not path.exists())
    secrets: list[Path] = []
    if writes:
        if asks and (plan.new or plan.rules):
            rules = f" and {counted(len(plan.rules), 'rule')}" if plan.rules else ""
            _confirm(f"Add {counted(len(plan.new), 'server')}{rules} to {path}?")
        secrets = apply_import(plan, _ask_inputs(plan) if asks else {})
    if not dry_run:
        compile_sandbox_or_warn()
    notices = [
        f"VS Code keeps the value of its input {name}. For other clients, put it in {input_file(name, path.parent)}."
        for name in plan.unanswered_inputs()
    ]
    if as_json:
        print_json(_import_json(plan, writes, secrets, notices))
        return
    _show_notices(notices)
    say(f"\nWrote {path}." if writes else f"\nNothing was written to {path}.")
    if secrets:
        say(f"It refers to {counted(len(secrets), 'secret')} kept in private files in {secrets[0].parent}.")
    client = next((name for server in plan.servers for name in server.clients if name in CLIENTS), "CLIENT")
    if plan.servers and not dry_run:
        advise(
            f"Next: `toolcrib doctor` checks the servers, and `toolcrib connect {client}` puts them behind the gate."
        )


@click.command("connect")
@click.argument("client", type=click.Choice(list(CLIENTS), case_sensitive=False), metavar="CLIENT")
@_own_config_option
@click.option("--file", "client_file", type=_file, metavar="FILE", help="Edit this file, such as a project's.")
@profile_option
@click.option("--revert", is_flag=True, help="Take toolcrib out and put the servers back.")
@_dry_run_option
@yes_option
@json_option
def connect_command(
    client: str,
    config_file: Path | None,
    client_file: Path | None,
    profile: str | None,
    revert: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Put toolcrib in a client's config, in place of the servers that toolcrib.toml has.

    CLIENT is claude-desktop, claude-code, cursor, vscode, codex, gemini, windsurf, zed or opencode.
    """
    home, dialect, environment = Home.find(), CLIENTS[client], Environment.current()
    path = environment.locate(client_file) if client_file else None
    # Under --json, a person who is about to be asked still sees the preview.
    show = say if not as_json else (lambda text: None) if yes or dry_run else tell

    def agreed() -> bool:
        if not (dry_run or yes):
            _confirm("Go ahead?")
        return not dry_run

    if revert:
        files = _revert(plan_reversals(dialect, path, home), home, show, agreed)
    else:
        plans = _plan(dialect, config_path(config_file, home, environment), path, profile, home)
        files = _connect(plans, home, show, agreed)
        if not dry_run:
            compile_sandbox_or_warn()
    if as_json:
        print_json({"client": client, "files": files})
    elif any(file["changed"] for file in files):
        back = spelled(Source(environment.directory), "connect", client, *(["--file", str(path)] if path else []))
        say(f"Done. Restart {dialect.title}." + ("" if revert else f" `{back} --revert` goes back."))
    else:
        say("Nothing was changed.")


def _plan(client: Dialect, config_file: Path, path: Path | None, profile: str | None, home: Home) -> list[Connection]:
    if not config_file.exists():
        raise ConfigError(f"There is no {config_file} yet. Run `toolcrib init` first.")
    return plan_connections(client, load_config(own_document(config_file).path, home), path, profile)


def _connect(
    plans: list[Connection], home: Home, show: Callable[[str], None], agreed: Callable[[], bool]
) -> list[Json]:
    for plan in plans:
        lines = [f"remove  {keys[-1]} (now behind the gate)" for keys in plan.removed]
        lines.append(f"{'set ' if plan.changes else 'keep'}    {plan.gateway[-1]}: {' '.join(plan.command)}")
        named = [name for name in plan.variables if name not in _USUAL_VARIABLES]
        if usual := len(plan.variables) - len(named):
            named.append(f"{counted(usual, 'variable')} for proxies, certificates, the keyring or accounts")
        lines += [f"        with {', '.join(named)}"] if named else []
        lines += [f"keep    {name}, which bypasses the gate: {why}" for name, why in plan.remaining.items()]
        show(_preview(plan.file.document.path, lines, plan.notices))
    writes = any(plan.changes for plan in plans) and agreed()
    files = []
    for plan in plans:
        backup = apply_connection(plan, home) if writes and plan.changes else None
        if backup:
            show(f"Backed up to {backup}")
        files.append(
            {
                "path": str(plan.file.document.path),
                "changed": writes and plan.changes,
                "backup": backup and str(backup),
                "command": plan.command,
                "variables": plan.variables,
                "removed": [keys[-1] for keys in plan.removed],
                "remaining": [{"name": name, "reason": why} for name, why in plan.remaining.items()],
                "notices": plan.notices,
            }
        )
    return files


def _revert(plans: list[Reversal], home: Home, show: Callable[[str], None], agreed: Callable[[], bool]) -> list[Json]:
    for plan in plans:
        lines = ["remove   the file, which toolcrib made" if plan.text is None else "remove   toolcrib"]
        show(_preview(plan.path, lines + [f"restore  {name}" for name in plan.restored], plan.notices))
    if writes := agreed():
        for plan in plans:
            apply_reversal(plan, home)
    return [
        {"path": str(plan.path), "changed": writes, "restored": plan.restored, "notices": plan.notices}
        for plan in plans
    ]


def _preview(path: Path, lines: list[str], notices: list[str]) -> str:
    """Names only: a diff would print the secrets of the entries that go."""
    return "\n  ".join(map(printable, [str(path), *lines, *(f"Note: {completed(notice)}" for notice in notices)]))


def _confirm(question: str) -> None:
    """Ask on a terminal, or take a piped answer."""
    if interactive():
        click.confirm(printable(question), abort=True, err=True)
    elif (sys.stdin.readline() if sys.stdin else "").strip().lower() not in ("y", "yes"):
        raise InputError("Nothing was changed, as there is no terminal to ask on. Add --yes to go ahead.")


def _ask_inputs(plan: ImportPlan) -> dict[str, str]:
    answers = {}
    for name in plan.unanswered_inputs():
        prompt = f"Value of VS Code's input {printable(name)} (empty to leave it to VS Code)"
        answers[name] = click.prompt(prompt, default="", show_default=False, hide_input=True, err=True)
    return {name: answer for name, answer in answers.items() if answer}


def _show_import(plan: ImportPlan) -> None:
    if not plan.files:
        say("Found no MCP client's config. Name one with --from FILE, or add [connectors.NAME] by hand.")
    print_table((file.dialect.title, counted(len(file.entries), "server"), file.document.path) for file in plan.files)
    if plan.servers:
        say()
        print_table(
            (one.connector.name, _status(one), ", ".join(one.clients), shorten(shown_connector(one.connector), 100))
            for one in plan.servers
        )
    if plan.rules:
        say(printable(f"These will always ask, as they do now: {', '.join(rule.pattern for rule in plan.rules)}"))
    _show_notices(plan.notices)


def _show_notices(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        advise(f"Note: {printable(notice)}")


def _status(server: Server) -> str:
    return ("new" if server.is_new else "already there") + ("" if server.connector.enabled else ", off")


def _import_json(plan: ImportPlan, written: bool, secrets: list[Path], notices: list[str]) -> Json:
    return {
        "config": str(plan.target.path),
        "written": written,
        "clients": [{"name": file.dialect.name, "path": str(file.document.path)} for file in plan.files],
        "servers": [
            {
                "name": server.connector.name,
                "new": server.is_new,
                "enabled": server.connector.enabled,
                "clients": server.clients,
                "target": shown_connector(server.connector),
            }
            for server in plan.servers
        ],
        "alwaysAsk": [rule.pattern for rule in plan.rules],
        "secretFiles": [str(file) for file in secrets],
        "notices": [*dict.fromkeys(plan.notices), *notices],
    }
