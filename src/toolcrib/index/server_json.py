"""From a `server.json`, the MCP Registry's description of a server, to an index entry."""

import re
from typing import Any

from toolcrib.index.entry import EXTRA_KEY, Entry
from toolcrib.index.errors import PackageIndexError
from toolcrib.index.format import validate_entry
from toolcrib.index.installers.base import spell_integrity
from toolcrib.index.spelling import default_id, one_line, slug
from toolcrib.listing import Json

REGISTRY_META = "io.modelcontextprotocol.registry/official"
_LIFECYCLES = {"deprecated": "deprecated", "deleted": "revoked"}
_TRANSPORTS = {"streamable-http": "http", "sse": "sse"}
_VARIABLE = re.compile(r"\{([^{}]+)\}")


def entry_from_server_json(document: Any, name: str) -> Entry:
    """The first npm or PyPI package that speaks over stdio; failing that, the first remote."""
    try:
        entry = _convert(document, name)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else f"a field has the wrong form ({error})"
        raise PackageIndexError(f"{name} is not a server.json: {fault}. For an index, use --index.") from None
    validate_entry(entry, f"The entry made from {name}")
    return entry


def _convert(document: Json, name: str) -> Entry:
    # The registry's API wraps the file, and says beside it whether it was withdrawn.
    server = document.get("server", document)
    status = (document.get("_meta") or {}).get(REGISTRY_META, {}).get("status", server.get("status"))
    tool_id = default_id(server["name"])
    package = next(filter(_is_installable, server.get("packages") or ()), None)
    remote = next((remote for remote in server.get("remotes") or () if _remote_type(remote) in _TRANSPORTS), None)
    if package:
        release = _from_package(package, server)
    elif remote:
        release = _from_remote(remote, server)
    else:
        raise PackageIndexError(
            f"{name} offers no npm or PyPI package that runs over stdio, and no remote."
            " Write its connector into the config yourself."
        )
    return Entry(
        {
            **release,
            "title": one_line(server.get("title") or server["name"], 160),
            "description": one_line(server.get("description") or server["name"], 2048),
            "lifecycle": _LIFECYCLES.get(status, "active"),
            "tool": {"id": tool_id, "operations": [], "compatibility": [{"limitations": _ignored(package or {})}]},
        }
    )


def _field(item: Json, name: str, default: Any = None) -> Any:
    """Revisions before September 2025 spell their keys in snake case."""
    return item.get(name, item.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))) or default


def _registry(package: Json) -> Any:
    return _field(package, "registryType") or _field(package, "registryName")


def _remote_type(remote: Json) -> Any:
    return _field(remote, "type") or _field(remote, "transportType")


def _is_installable(package: Json) -> bool:
    return _registry(package) in ("npm", "pypi") and _field(package, "transport", {}).get("type", "stdio") == "stdio"


def _from_package(package: Json, server: Json) -> Json:
    inputs = _Inputs()
    arguments = enumerate(_field(package, "packageArguments", ()), 1)
    launch: Json = {
        "args": [inputs.argument(argument, position) for position, argument in arguments],
        "env": inputs.table(_field(package, "environmentVariables", ())),
        "settings": list(inputs.settings.values()),
    }
    kind, name = _registry(package), package.get("identifier") or package["name"]
    if digest := _field(package, "fileSha256"):
        launch["integrity"] = spell_integrity("sha256", bytes.fromhex(digest))
    return {
        "packageName": name.lower() if kind == "pypi" else name,
        "packageVersion": package.get("version") or server["version"],
        "source": {"kind": kind},
        EXTRA_KEY: launch,
    }


def _from_remote(remote: Json, server: Json) -> Json:
    inputs = _Inputs()
    variables = {name: {**variable, "isRequired": True} for name, variable in _field(remote, "variables", {}).items()}
    url = inputs.template({"value": remote["url"], "variables": variables}, "url")
    headers = inputs.table(_field(remote, "headers", ()))
    # A remote is not fetched by its version, which the registry lets be any text.
    numbers = re.fullmatch(r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}", str(server.get("version")))
    return {
        "packageName": slug(server["name"]),
        "packageVersion": numbers[0] if numbers else "0.0.0",
        "source": {"kind": "remote", "url": url, "transport": _TRANSPORTS[_remote_type(remote)]},
        EXTRA_KEY: {"headers": headers, "settings": list(inputs.settings.values())},
    }


def _ignored(package: Json) -> list[str]:
    notes = []
    if registry := _field(package, "registryBaseUrl"):
        notes.append(one_line(f"It names the registry {registry}; the one in your own settings is used.", 2048))
    if _field(package, "runtimeArguments"):
        notes.append("Its runtimeArguments are left out, since it is started without npx or uvx.")
    return notes


class _Inputs:
    """Turns the file's inputs into templates, and gathers the settings that those need."""

    def __init__(self) -> None:
        self.settings: dict[str, Json] = {}

    def table(self, items: list[Json]) -> dict[str, str]:
        return {item["name"]: self.template(item, item["name"]) for item in items}

    def argument(self, item: Json, position: int) -> list[str]:
        if item.get("type") != "named":
            return [self.template(item, _field(item, "valueHint") or item.get("name") or f"argument_{position}")]
        flag = item["name"]
        if not flag.startswith("-"):
            flag = f"--{flag}"
        if item.get("value") == "":
            return [flag]
        return [flag, self.template(item, flag)]

    def template(self, item: Json, label: str) -> str:
        if item.get("value") is None:
            return self._declare(label, item)
        variables = _field(item, "variables", {})

        def declare(match: re.Match[str]) -> str:
            # What is said of the whole value holds for its parts, unless they say otherwise.
            whole = {key: _field(item, key) for key in ("isRequired", "isSecret", "description")}
            if match[1] not in variables:
                return match[0]
            part = variables[match[1]]
            return self._declare(match[1], {**part, **{key: _field(part, key, said) for key, said in whole.items()}})

        return _VARIABLE.sub(declare, str(item["value"]))

    def _declare(self, label: str, item: Json) -> str:
        name = re.sub(r"^(?=[0-9])|\W+", "_", label.lstrip("-"), flags=re.ASCII)
        optional = {
            "description": one_line(_field(item, "description", ""), 2048),
            "secret": bool(_field(item, "isSecret")),
            "path": item.get("format") == "filepath",
            "default": _text(item.get("default")),
            "choices": [_text(choice) for choice in _field(item, "choices", ())],
        }
        setting = {"name": name, "required": bool(_field(item, "isRequired"))}
        self.settings.setdefault(name, setting | {key: value for key, value in optional.items() if value})
        return f"{{{name}}}"


def _text(value: object) -> str:
    """Published files give numbers and booleans where the schema asks for strings."""
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)
