"""The config that `scan --rules` leaves for a person to finish."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from toolcrib.cli.showing import wrapped
from toolcrib.config import connector_table, toml_table
from toolcrib.config.credentials import map_literal_credentials
from toolcrib.config.model import Config, ConnectorConfig, Rule
from toolcrib.config.references import Reference
from toolcrib.config.rendering import changed_fields
from toolcrib.errors import InputError
from toolcrib.gateway import Entry, Front, Section, View, names_tool
from toolcrib.policy.packs import arguments_of, digest_of, route_of
from toolcrib.rules import PACK_VERSION
from toolcrib.text import printable

_HEADING = """\
# Drafted by `toolcrib scan --rules`. It does not load until each open decision below is made or its line deleted.
#   safety:    "gated" waits for a person. "read" runs unasked, so choose it only for a tool that changes nothing.
#   approval:  "always" asks each time. "never" lets a gated tool run unasked.
#   undo:      a suggested one was not sure enough to apply. If it is right, use it in place of `safety`.
"""


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    decisions: int
    variables: list[str]
    """What stands in for the secrets that the config spells out."""


def draft_config(front: Front, view: View) -> Draft:
    config, variables = front.config, list[str]()
    parts = [_HEADING + toml_table((), {"version": 1, **_settings(config, variables)})]
    for name, table in (("limits", changed_fields(config.limits)), ("team", _team(config, variables))):
        parts += [toml_table([name], table)] if table else []
    parts += [_connector(each, variables) for each in config.connectors if not front.source.catalog]
    parts += _rules([], config.rules)
    for name, profile in config.profiles.items():
        parts += [toml_table(["profiles", name], {"connectors": profile.connectors})]
        parts += _rules(["profiles", name], profile.rules)
    decisions = [text for section in view.sections.values() for text in _decisions(section)]
    return Draft("\n".join([*parts, *decisions]), len(decisions), variables)


def draft_pack(view: View) -> str:
    """A pack that knows the tools of the one connector, and as yet says nothing of them."""
    if len(view.sections) != 1:
        raise InputError("A pack is for one server. Name it after --, or give a config with that connector alone.")
    [section] = view.sections.values()
    specs = [tool.spec for tool, _ in section.ruled.values()]
    definitions = {
        spec.name: {"route": route_of(spec), "arguments": arguments_of(spec)} if spec.http_method else digest_of(spec)
        for spec in specs
    }
    heading = (
        "# Save this in the `packs` folder beside your toolcrib.toml, and add a [tools.NAME] table for each rule.\n"
    )
    about = toml_table((), {"version": PACK_VERSION, "name": section.link.name})
    return f"{heading}{about}\n{toml_table(['definitions'], definitions)}"


def _settings(config: Config, variables: list[str]) -> dict[str, object]:
    fields = changed_fields(config)
    settings: dict[str, object] = {
        key: fields[key] for key in ("language", "elicitation", "semantic", "protect") if key in fields
    }
    if config.store and "://" in config.store:
        return {**settings, "store": _masked(ConnectorConfig("store", url=config.store), variables).url}
    if config.store and not config.store.startswith(("$", "~")):
        return {**settings, "store": str(config.sources[-1].parent / config.store)}
    return {**settings, "store": config.store}


def _team(config: Config, variables: list[str]) -> dict[str, object]:
    team = changed_fields(config.team)
    if config.team.webhook and not re.fullmatch(r"\$\{[^}]*\}", config.team.webhook):
        team["webhook"] = str(_variable("team webhook", variables))  # Whoever knows such an address can post to it.
    return team


def _connector(connector: ConnectorConfig, variables: list[str]) -> str:
    if connector.error:
        return _comment(f"{connector.name} is left out: {connector.error}")
    known = len(variables)
    table = toml_table(["connectors", connector.name], connector_table(_masked(connector, variables)))
    new = ", ".join(variables[known:])
    return (_comment(f"Set {new} in the environment: secrets are not copied here.") if new else "") + table


def _masked(connector: ConnectorConfig, variables: list[str]) -> ConnectorConfig:
    def reference(label: str, _: str) -> Reference:
        return _variable(f"{connector.name} {label.removeprefix('env.')}", variables)

    return map_literal_credentials(connector, reference)


def _variable(about: str, variables: list[str]) -> Reference:
    name = re.sub(r"^(?=\d)|[^A-Z\d]+", "_", about.upper(), flags=re.ASCII)
    while name in variables:
        name += "_"
    variables.append(name)
    return Reference("env", name)


def _rules(prefix: list[str], rules: Sequence[Rule]) -> list[str]:
    merged: dict[str, dict[str, object]] = {}
    for rule in rules:  # A client's file and the user's own may both have a rule for one pattern.
        merged[rule.pattern] = merged.pop(rule.pattern, {}) | changed_fields(rule)
    return [toml_table([*prefix, "tools", pattern], table) for pattern, table in merged.items()]


def _decisions(section: Section) -> Iterator[str]:
    """One for each gated tool that no rule speaks of yet."""
    for tool in section.members.values():
        ruled = (rule for rule in section.rules if names_tool(rule.pattern, tool))
        if (
            tool.safety == "gated"
            and not tool.verdict.sql
            and not any(rule.pattern == tool.path or rule.safety or rule.approval for rule in ruled)
        ):
            yield _decision(section.entry(tool.method))


def _decision(entry: Entry) -> str:
    verdict = entry.tool.verdict
    in_doubt = verdict.unreadable or verdict.demoted or verdict.suggestions
    table = toml_table(["tools", entry.tool.path], {"safety" if in_doubt else "approval": "TODO"})
    suggestions = (f"# {printable(toml_table((), {'undo': undo}).rstrip())}\n" for undo in verdict.suggestions)
    return _comment(verdict.note) + table + "".join(suggestions)


def _comment(text: str) -> str:
    return wrapped(text, "# ") + "\n"
