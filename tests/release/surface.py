"""Everything that is public, one line each. `python -m tests.release.surface` prints it."""

import dataclasses
import inspect

import click

import toolcrib
import toolcrib.index
import toolcrib.testing
from toolcrib.cli.app import toolcrib as root
from toolcrib.config import model, native
from toolcrib.gateway.runs.messages import EXECUTE_SCHEMA
from toolcrib.gateway.runs.scripts import MEMBERS
from toolcrib.serve.http.operations import OPERATIONS

CONFIG_TABLES = {
    "connectors.NAME.identities.NAME": model.IdentityConfig,
    "connectors.NAME.oauth": model.OAuthConfig,
    "tools.PATTERN": model.Rule,
    "limits": model.Limits,
    "team": model.TeamConfig,
    "team.jwt": model.JwtConfig,
}


def surface():
    for module in (toolcrib, toolcrib.index, toolcrib.testing):
        for name in module.__all__:
            yield from _python(f"{module.__name__}.{name}", getattr(module, name))
    yield from _commands("toolcrib", root)
    yield from (f"config {key}" for key in native.TOP_KEYS)
    yield from (f"config connectors.NAME.{key}" for key in native.CONNECTOR_KEYS)
    for table, kind in CONFIG_TABLES.items():
        yield from (f"config {table}.{key}" for key in native.keys_of(kind, "name", "pattern"))
    yield from (f"route {each.method} {each.path} {' '.join(each.takes)}".strip() for each in OPERATIONS)
    yield from (f"execute {name}" for name in EXECUTE_SCHEMA["properties"])
    yield from (f"script codemode.{name}" for name in MEMBERS)


def _python(name, value):
    if not inspect.isclass(value):
        yield f"python {name}{_parameters(value)}"
        return
    yield f"python {name}"
    members = {each.name: None for each in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else {}
    for member, attribute in sorted((dict(vars(value)) | members).items()):
        if not member.startswith("_"):
            function = getattr(value, member) if inspect.isroutine(attribute) else None
            yield f"python {name}.{member}{_parameters(function) if callable(function) else ''}"


def _parameters(function):
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "?")


def _commands(name, command):
    context = click.Context(command)
    options = sorted(flag for each in command.params if isinstance(each, click.Option) for flag in each.opts)
    yield f"command {name} {' '.join(options)}".strip()
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            yield from _commands(f"{name} {each}", command.get_command(context, each))


if __name__ == "__main__":
    print("\n".join(surface()))
